"""A booster's steps are limited, and its scores are rescaled where they must be."""

import pickle

import numpy as np
import pytest
import xgboost

from riskbound import KL, ChiSquare, CollapseWarning, CVaR, WorstGroup
from riskbound.adapters.boosting import (
    RobustLGBMClassifier,
    RobustLGBMRegressor,
    RobustXGBClassifier,
    RobustXGBRegressor,
)

classifiers = pytest.mark.parametrize("kind", [RobustLGBMClassifier, RobustXGBClassifier])
REGRESSORS = [
    (RobustLGBMRegressor, "regression"),
    (RobustLGBMRegressor, "poisson"),
    (RobustXGBRegressor, "reg:squarederror"),
    (RobustXGBRegressor, "count:poisson"),
]
CLASSIFIERS = [
    (RobustLGBMClassifier, "binary"),
    (RobustLGBMClassifier, "multiclass"),
    (RobustXGBClassifier, "binary:logistic"),
    (RobustXGBClassifier, "multi:softprob"),
]


def alone(model, X):
    """Return what the library's own model predicts, once it has been saved and opened."""
    booster = pickle.loads(pickle.dumps(model.booster_))
    return booster.predict(xgboost.DMatrix(X) if isinstance(booster, xgboost.Booster) else X)


@classifiers
@pytest.mark.parametrize(("share", "edges"), [(0.1, [2.6]), (0.01, [2.6]), (0.01, [-2.6, 2.6])])
def test_rare_classes_that_can_be_separated_are(kind, share, edges):
    X = np.random.default_rng(0).normal(size=(5000, 4))
    y = np.digitize(X[:, 0], edges)
    model = kind(CVaR(share), n_estimators=50, n_jobs=1).fit(X, y)
    assert (model.predict(X) == y).all()
    assert np.abs(model.decision_function(X)).max() < 20
    assert model.shrinkage_ == 1


@pytest.mark.parametrize(("kind", "objective"), REGRESSORS + CLASSIFIERS)
@pytest.mark.parametrize("ambiguity", [ChiSquare(0.1), CVaR(0.8), KL(0.1), WorstGroup()], ids=repr)
def test_the_worst_case_ends_below_its_start_at_too_high_a_rate(kind, objective, ambiguity):
    rng = np.random.default_rng(0)
    X, groups = rng.normal(size=(300, 1)), np.arange(300) % 2
    n_levels = 2 if "binary" in objective else 3
    y = np.digitize(X[:, 0] + rng.normal(size=300), [0, 1][: n_levels - 1])
    options = {"objective": objective, "n_estimators": 1, "max_depth": 2, "n_jobs": 1}
    start, model = (
        kind(ambiguity, learning_rate=rate, max_delta_step=0.5, **options).fit(
            X, y, subgroups=groups
        )
        for rate in (1e-12, 16)
    )
    before, after = (
        ambiguity.worst_case(fitted.losses(X, y), subgroups=groups).value
        for fitted in (start, model)
    )
    assert 0 < model.shrinkage_ < 1
    assert after < before
    expected = getattr(model, "predict_proba", model.predict)(X)
    assert alone(model, X) == pytest.approx(expected[:, 1] if n_levels == 2 else expected, rel=1e-4)


@classifiers
def test_trees_that_cannot_beat_a_constant_collapse_to_it(kind):
    X = np.repeat([0.0, 1.0], 100)[:, None]
    y = np.repeat([0, 1, 0, 1], [70, 30, 30, 70])
    with pytest.warns(CollapseWarning, match="no better than a constant"):
        model = kind(CVaR(0.1), n_estimators=3).fit(X, y)
    assert model.shrinkage_ == 0
    assert model.predict_proba(X) == pytest.approx(0.5)


@classifiers
def test_losses_show_the_size_of_a_confident_mistake(kind):
    X, y = np.repeat([[0], [1]], 50, axis=0), np.arange(100) >= 50
    model = kind(ChiSquare(0), n_estimators=1, learning_rate=500).fit(X, y)
    scores = np.abs(model.decision_function(X))
    assert scores.min() > 500
    assert model.losses(X, ~y) == pytest.approx(scores)


@pytest.mark.parametrize(("kind", "objective"), REGRESSORS)
def test_balance_makes_the_predictions_sum_to_the_targets(kind, objective):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(1000, 2)), rng.integers(3, size=1000)
    y = np.exp(X[:, 0] / 2 + rng.normal(size=1000))
    model = kind(ChiSquare(0.5), objective=objective, n_estimators=20, max_depth=2)
    assert weights @ model.fit(X, y, weights).predict(X) > 1.1 * weights @ y
    predictions = model.set_params(balance=True).fit(X, y, weights).predict(X)
    assert weights @ predictions == pytest.approx(weights @ y, rel=1e-5)
    assert alone(model, X) == pytest.approx(predictions, rel=1e-5)


@pytest.mark.parametrize(("kind", "objective"), [*CLASSIFIERS, REGRESSORS[1], REGRESSORS[3]])
def test_one_tree_moves_a_score_by_at_most_two(kind, objective):
    X = np.repeat([[0], [1], [2]], [4950, 25, 25], axis=0)
    y = X[:, 0].clip(max=1 if "binary" in objective else 2)
    scores = []
    for rate in (1e-12, 0.5):
        model = kind(KL(0.1), objective=objective, n_estimators=1, learning_rate=rate).fit(X, y)
        scores.append(
            model.decision_function(X) if hasattr(model, "classes_") else np.log(model.predict(X))
        )
    assert 0 < np.abs(scores[1] - scores[0]).max() <= 2 + 1e-5
