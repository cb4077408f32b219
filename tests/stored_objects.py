"""Objects that users pickle. Run this with a release to store them: python stored_objects.py DIR"""

import pickle
import sys
from pathlib import Path

import numpy as np

import riskbound as rb


def rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(240, 3))
    score = X @ [1.5, -1.0, 0.0] + rng.logistic(size=240)
    return X, score


def fitted_models():
    from riskbound.adapters import boosting

    X, score = rows()
    two, three = np.where(score > 0, "yes", "no"), np.digitize(score, [-1, 1])
    counts, groups = np.rint(np.exp(score / 4)), np.arange(240) % 3
    trees = {"ambiguity": rb.ChiSquare(0.1), "n_estimators": 3}
    return {
        "classifier": rb.RobustClassifier().fit(X, two),
        "classifier-softmax": rb.RobustClassifier(rb.KL(0.02)).fit(X, three),
        "classifier-hinge": rb.RobustClassifier(rb.CVaR(0.9), loss="hinge").fit(X, two),
        "classifier-groups": rb.RobustClassifier(rb.WorstGroup()).fit(X, two, subgroups=groups),
        "classifier-tuned": rb.RobustClassifierCV().fit(X, two),
        "regressor": rb.RobustRegressor(rb.ChiSquare(0.1)).fit(X, score),
        "regressor-poisson": rb.RobustRegressor(loss="poisson").fit(X, counts),
        "regressor-quantile": rb.RobustRegressor(loss="quantile", quantile=0.8).fit(X, score),
        "regressor-tuned": rb.RobustRegressorCV().fit(X, score),
        "regressor-uncertain": rb.uncertain.RobustLeastSquares(0.5).fit(X, score),
        "lightgbm-classifier": boosting.RobustLGBMClassifier(**trees).fit(X, two),
        "lightgbm-softmax": boosting.RobustLGBMClassifier(**trees).fit(X, three),
        "lightgbm-regressor": boosting.RobustLGBMRegressor(**trees).fit(X, score),
        "lightgbm-poisson": boosting.RobustLGBMRegressor(**trees, objective="poisson").fit(
            X, counts
        ),
        "xgboost-classifier": boosting.RobustXGBClassifier(**trees).fit(X, two),
        "xgboost-regressor": boosting.RobustXGBRegressor(**trees).fit(X, score),
    }


def target_of(name):
    _, score = rows()
    if "softmax" in name:
        return np.digitize(score, [-1, 1])
    if "classifier" in name:
        return np.where(score > 0, "yes", "no")
    return np.rint(np.exp(score / 4)) if "poisson" in name else score


def outputs(name, model):
    X, _ = rows()
    found = {"predict": model.predict(X[:20])}
    if hasattr(model, "predict_proba"):
        found["predict_proba"] = model.predict_proba(X[:20])
    if hasattr(model, "losses"):
        found["losses"] = model.losses(X[:20], target_of(name)[:20])
    return found


def advance(name, sequence, seed):
    """Feed a sequence more values, and return its limits."""
    a, b = np.random.default_rng(seed).beta(2, [[5], [4]], (2, 300))
    if name == "bandit":
        draws = iter(a)
        found = sequence.play(lambda arm: next(draws) * (arm + 1) / 2, 300).certificates[1]
    elif name == "comparison":
        sequence.update(a, b)
        found = sequence.difference
    else:
        sequence.update(a)
        sequence.update(0.25)
        found = sequence.certificate
    return {"limits": np.array([found.lower, found.estimate, found.upper, found.n])}


def store(folder):
    for name, model in fitted_models().items():
        stored = {"object": model, "expected": outputs(name, model)}
        (folder / f"model-{name}.pickle").write_bytes(pickle.dumps(stored))
    sequences = {
        "mixture": rb.ConfidenceSequence(bounds=(0, 1)),
        "bernstein": rb.ConfidenceSequence(bounds=(0, 1), method="empirical_bernstein"),
        "comparison": rb.SequentialComparison(bounds=(0, 1)),
        "bandit": rb.VarianceBandit(2, bounds=(0, 1)),
    }
    for name, sequence in sequences.items():
        advance(name, sequence, seed=0)
        stored = {"object": pickle.loads(pickle.dumps(sequence))}
        stored["expected"] = advance(name, sequence, seed=1)
        (folder / f"sequence-{name}.pickle").write_bytes(pickle.dumps(stored))


if __name__ == "__main__":
    store(Path(sys.argv[1]))
