"""Duchi and Namkoong's bound (15), as a method of certify_in_sample."""

import math

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC

from riskbound import InputError, RobustClassifier, RobustRegressor, certify_in_sample

RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, size=(40_000, 2))
AMOUNTS = X @ [3, -2] + 0.5 * RNG.standard_t(2, size=len(X))
LABELS = AMOUNTS > 0


def bound(model, rows, y, **options):
    return certify_in_sample(model, rows, y, method="covering", **options).certificate


def test_the_error_rate_follows_the_printed_formula():
    model, n = LogisticRegression().fit(X, LABELS), len(X)
    error = 1 - model.score(X, LABELS)
    rho = 9 * math.log((6 * (2 * math.e * n / 3) ** 3 + 2) / 0.05)
    worst = cp.Variable()  # The weight on the errors.
    divergence = (worst - error) ** 2 / error + (worst - error) ** 2 / (1 - error)
    cp.Problem(cp.Maximize(worst), [divergence <= 2 * rho / n]).solve("CLARABEL")
    found = bound(model, X, LABELS)
    assert found.upper == pytest.approx(worst.value + 11 * rho / (3 * n), rel=1e-6)
    assert (found.kind, found.estimate) == ("finite-sample", pytest.approx(error))
    assert bound(model, sparse.csr_array(X), LABELS) == found


@pytest.mark.parametrize(
    ("model", "name", "slope", "formula"),
    [
        (Ridge(), "squared error", 2 * 3, lambda f, y: (f - y) ** 2),
        (RobustRegressor(loss="absolute"), "absolute error", 1, lambda f, y: abs(f - y)),
        (
            RobustRegressor(loss="quantile", quantile=0.8),
            "quantile loss",
            0.8,
            lambda f, y: np.maximum(0.8 * (y - f), 0.2 * (f - y)),
        ),
        (LogisticRegression(), "log-loss", 1, lambda f, y: np.logaddexp(0, -f * np.sign(y))),
        (
            RobustClassifier(loss="hinge"),
            "hinge loss",
            1,
            lambda f, y: np.maximum(1 - f * np.sign(y), 0),
        ),
    ],
)
def test_a_capped_loss_follows_the_printed_formula(model, name, slope, formula):
    y = LABELS if hasattr(model, "decision_function") else AMOUNTS
    model.fit(X[:2000], y[:2000])
    weights, n = np.append(model.coef_, model.intercept_), len(X)
    losses = np.minimum(formula(X @ weights[:2] + weights[2], AMOUNTS), 9)
    k = max(math.ceil(math.log2(np.linalg.norm(weights) * slope * math.hypot(1.5, 1) / 9)), 0)
    epsilon = 16 * 9 * 3 / n
    t = math.log((6 * (1 + 2 * 9 * 2**k / epsilon) ** 3 + 2) * (k + 1) * (k + 2) / 0.05)
    worst = losses.mean() + math.sqrt(18 * t * losses.var() / n)  # No weight reaches zero.
    found = bound(model, X, y, x_bound=1.5, cap=9)
    rest = 33 * 9 * t / n + (2 + 4 * math.sqrt(2 * t / n)) * epsilon
    assert found.upper == pytest.approx(worst + rest, rel=1e-9)
    assert found.target == f"the mean {name} (capped at 9)"


def test_exact_coverage_of_a_count_of_errors():
    """With every row at 0 the errors are binomial, so coverage can be summed exactly."""
    n, model = 3000, LogisticRegression().fit([[0.0], [0.0], [0.0]], [0, 0, 1])
    counts = np.arange(0, n + 1, 50)
    uppers = np.array([bound(model, np.zeros((n, 1)), np.arange(n) < c).upper for c in counts])
    assert (np.diff(uppers) >= 0).all()
    for rate in np.linspace(0.01, 0.99, 99):
        # The bound rises with the count, so it can miss only below the first count that covers.
        first = counts[np.argmax(uppers >= rate)]
        assert uppers[-1] >= rate
        assert stats.binom.cdf(first - 1, n, rate) <= 0.05


def test_a_small_sample_is_vacuous():
    model = RobustClassifier().fit(X[:200], LABELS[:200])
    assert bound(model, X[:200], LABELS[:200]).vacuous
    assert bound(model, X[:200], LABELS[:200], x_bound=2).upper == 10


@pytest.mark.parametrize(
    ("model", "y", "options", "message"),
    [
        (Ridge(), AMOUNTS, {}, "with a cap and x_bound"),
        (Ridge(), AMOUNTS, {"x_bound": 2}, "Pass cap="),
        (Ridge(), AMOUNTS, {"x_bound": 1, "cap": 1}, "x_bound allows at most 1"),
        (Ridge(), AMOUNTS, {"x_bound": 2, "method": "vc"}, "x_bound is for"),
        (LinearSVC(), LABELS, {"cap": 2}, "Add x_bound"),
        (LinearSVC(), LABELS, {"x_bound": 2}, "logistic model's probabilities"),
        (RobustClassifier(loss="squared_hinge"), LABELS, {"x_bound": 2}, "no bound on the slope"),
    ],
)
def test_bad_input(model, y, options, message):
    model.fit(X[:200], y[:200])
    with pytest.raises(InputError, match=message):
        certify_in_sample(model, X[:200], y[:200], **({"method": "covering"} | options))
