"""Small random fitting problems of the kinds that break solvers."""

import numpy as np

from riskbound import KL, ChiSquare, CVaR, RobustClassifier, RobustRegressor, WorstGroup
from riskbound.solver.losses import loss_class

# The losses that put the solver to different tests, each with its number of classes. The seeds of
# `random_fit` depend on this list. tests/linear/test_every_loss.py covers the whole registry.
FAMILIES = [
    ("logistic", 2),
    ("logistic", 3),
    ("hinge", 2),
    ("squared_hinge", 2),
    *((loss, 0) for loss in ("squared", "absolute", "quantile", "huber", "poisson")),
]
PENALTIES = {
    "ridge": {},
    "lasso": {"l1_ratio": 1.0},
    "elastic net": {"l1_ratio": 0.5},
    "L2 ball": {"max_norm": 0.5},
    "mixed ball": {"max_norm": 0.7, "l1_ratio": 0.5, "alpha": 0.0},
    "L1 ball": {"max_norm": 1.0, "l1_ratio": 1.0, "alpha": 0.0},
}


def estimator(loss, n_classes, ambiguity, **options):
    if n_classes:
        return RobustClassifier(ambiguity, loss=loss, **options)
    return RobustRegressor(ambiguity, loss=loss, quantile=0.8, **options)


def allowed_targets(loss, y):
    """Return values that a regression's loss allows, changing them only if it must."""
    options = y, np.abs(y), np.abs(y) + 0.01 * np.abs(y).mean()
    return next(values for values in options if loss_class(loss).allows(values).all())


def random_fit(seed, family=None):
    """Return an estimator of any kind, and awkward X, y, weights and subgroups for it."""
    loss, n_classes = family or FAMILIES[seed % len(FAMILIES)]
    X, y, weights = awkward_problem(seed, n_classes)
    rng = np.random.default_rng([seed, 1])
    y = y if n_classes else allowed_targets(loss, y)
    radius = float(rng.choice([0, 1e-3, 0.1, 0.1, 1, 5, 100]))
    ambiguity = [ChiSquare(radius), KL(radius / 5), CVaR(1 / (1 + radius)), WorstGroup()][seed % 4]
    options = {"alpha": float(rng.choice([0, 1e-4, 1e-2, 1e-2, 1]))}
    options |= PENALTIES[rng.choice([*PENALTIES, "ridge", "ridge"])]
    model = estimator(loss, n_classes, ambiguity, fit_intercept=rng.random() < 0.85, **options)
    return model, X, y, weights, rng.integers(4, size=len(X))


def awkward_problem(seed, n_classes):
    """Return X, y and weights. `n_classes` is 0 for a regression."""
    rng = np.random.default_rng(seed)
    n_rows = int(rng.choice([8, 25, 70, 200]))
    n_columns = int(rng.choice([1, 3, 8, 20]))
    X = rng.standard_t(rng.choice([1.5, 30]), size=(n_rows, n_columns))
    if rng.random() < 0.3:
        X = np.sign(X.round())
    if rng.random() < 0.3:
        X[:, -1] = X[:, 0]
    if rng.random() < 0.3:
        X[:, 0] = rng.random(n_rows) < 0.05
    if rng.random() < 0.3:
        X[n_rows // 2 :] = X[: n_rows - n_rows // 2]
    scores = X @ rng.normal(size=(n_columns, max(n_classes, 1))) * rng.choice([0.2, 1, 5])
    scores += rng.gumbel(size=scores.shape)
    if n_classes:
        y = scores.argmax(axis=1)
        y[:n_classes] = np.arange(n_classes)
    else:
        y = scores[:, 0].round(rng.choice([0, 6])) * 10.0 ** rng.integers(-3, 4)
        y[0] += y.std() + 1e-3
    if rng.random() < 0.4:
        X = (X + rng.choice([0, 100], n_columns)) * 10.0 ** rng.integers(-4, 5, n_columns)
    weights = None
    if rng.random() < 0.4:
        weights = rng.integers(0, 4, n_rows) * rng.choice([1, 0.01])
        weights[: max(n_classes, 2)] = weights.max()
    return X, y, weights
