import math

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import (
    ElasticNet,
    Lasso,
    LassoCV,
    LinearRegression,
    LogisticRegression,
    Ridge,
)

from riskbound import (
    KL,
    ChiSquare,
    CVaR,
    RobustClassifier,
    RobustRegressor,
    coefficient_radius,
    sandwich_radius,
)
from riskbound.geometry.coefficients.derivatives import Derivatives
from riskbound.geometry.coefficients.lasso import LocalLasso
from riskbound.geometry.coefficients.models import read_objective

N = 90
RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, size=(N, 2)) + np.array([0.5, 0])
Y = X @ [2, -1] + 1 + RNG.uniform(-1, 1, N) * (1 + X[:, 0])
LABELS = np.array(["low", "middle", "top"])[np.digitize(Y, [1, 2.5])]
TIGHT = {"tol": 1e-14}


def parameters(model):
    coefficients = np.atleast_2d(model.coef_)
    if model.fit_intercept:
        coefficients = np.column_stack([coefficients, np.ravel(model.intercept_)])
    return coefficients.ravel()


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (LinearRegression(), Y),
        (Ridge(20), Y),
        (Ridge(20, fit_intercept=False), Y),
        (LogisticRegression(C=0.5, solver="newton-cholesky", **TIGHT), Y > 2),
        (LogisticRegression(C=np.inf, solver="newton-cholesky", **TIGHT), Y > 2),
        (LogisticRegression(solver="newton-cholesky", **TIGHT), LABELS),
        (RobustRegressor(ChiSquare(0.3), alpha=0.1, **TIGHT), Y),
        (RobustRegressor(ChiSquare(1.5), alpha=0.1, **TIGHT), Y),
        (RobustRegressor(KL(0.3), alpha=0.1, **TIGHT), Y),
        (RobustRegressor(ChiSquare(0.1), loss="huber", huber_delta=0.7, alpha=0, **TIGHT), Y),
        (RobustRegressor(KL(0.1), loss="poisson", alpha=0.01, **TIGHT), np.abs(Y).round()),
        (RobustRegressor(ChiSquare(0.05), loss="gamma", alpha=0.01, **TIGHT), np.exp(Y / 2)),
        (RobustRegressor(ChiSquare(0.05), loss="tweedie", power=1.3, **TIGHT), np.abs(Y).round()),
        (RobustRegressor(ChiSquare(0.3), balance=True, **TIGHT), Y**2),
        (RobustRegressor(KL(0.1), loss="poisson", balance=True, **TIGHT), np.abs(Y).round()),
        (RobustClassifier(ChiSquare(0.1), alpha=0.01, **TIGHT), Y > 2),
        (RobustClassifier(ChiSquare(0.1), loss="squared_hinge", alpha=0.01, **TIGHT), Y > 2),
        (RobustClassifier(ChiSquare(0.1), alpha=0.01, **TIGHT), LABELS),
    ],
    ids=lambda value: "" if isinstance(value, np.ndarray) else " ".join(repr(value).split()),
)
def test_radius_matches_refitting_with_each_row_weighted_up(model, y, monkeypatch):
    monkeypatch.setattr(Derivatives, "leverages", lambda *_: np.zeros(N))
    fitted = parameters(clone(model).fit(X, y))
    ball = coefficient_radius(clone(model).fit(X, y), X, y)
    nudges = 1e-3 * (np.eye(N) - 1 / N)
    moves = [parameters(clone(model).fit(X, y, sample_weight=1 + w)) - fitted for w in nudges]
    influence = np.array(moves) * N / 1e-3
    assert ball.center.ravel() == pytest.approx(fitted, abs=1e-9)
    assert ball.radius == pytest.approx(
        sandwich_radius(influence, np.eye(len(fitted))).radius, 5e-3
    )
    assert ball.residual < 1e-5


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (Lasso(0.3, tol=1e-10), Y),
        (ElasticNet(0.5, tol=1e-10), Y),
        (LogisticRegression(l1_ratio=0.5, solver="saga", C=0.2, tol=1e-9, max_iter=999), Y > 2),
        (RobustRegressor(l1_ratio=0.5, alpha=0.2, **TIGHT), Y),
    ],
    ids=["lasso", "elastic net", "logistic", "robust"],
)
def test_l1_radius_matches_the_bootstrap(model, y):
    ball = coefficient_radius(clone(model).fit(X, y), X, y)
    resamples = np.random.default_rng(1).integers(N, size=(300, N))
    errors = [ball.distance(parameters(clone(model).fit(X[rows], y[rows]))) for rows in resamples]
    assert ball.residual < 1e-5
    assert ball.radius == pytest.approx(np.quantile(errors, 0.95), rel=0.2)


def test_local_lassos_are_the_fits_to_changed_targets():
    model = Lasso(0.1, tol=1e-13, max_iter=10**5)
    rows = X @ np.triu(np.ones((X.shape[1],) * 2)) * np.geomspace(0.3, 30, X.shape[1]) + 3
    objective, design = read_objective(model.fit(rows, Y), Y, N), np.c_[rows, np.ones(N)]
    derivatives, changes = (
        Derivatives(objective, design),
        np.random.default_rng(3).normal(size=(20, N)),
    )
    found = LocalLasso(objective, derivatives).solve(derivatives.gradient - changes @ design / N)
    expected = np.array([parameters(model.fit(rows, Y + change)) for change in changes])
    assert found == pytest.approx(expected, abs=1e-4)
    assert ((found == 0) == (expected == 0)).all()


def test_a_lasso_that_cannot_be_solved_gives_no_radius(monkeypatch):
    monkeypatch.setattr("riskbound.geometry.coefficients.lasso._MOST_STEPS", 500)
    twins = np.c_[X, X[:, 0] + 1e-5 * Y]
    assert coefficient_radius(Lasso(0.1, tol=1e-3).fit(twins, Y), twins, Y).vacuous


def test_least_squares_uses_leave_one_out_residuals():
    design, model = np.column_stack([X, np.ones(N)]), LinearRegression().fit(X, Y)
    residuals = (model.predict(X) - Y) / (1 - np.diag(design @ np.linalg.pinv(design)))
    expected = sandwich_radius(design * residuals[:, None], design.T @ design / N)
    radius = expected.radius - expected.residual
    assert coefficient_radius(model, X, Y).radius == pytest.approx(radius, rel=1e-4)


def test_leverages_add_up_to_the_number_of_coefficients():
    objective = read_objective(RobustClassifier(KL(0.05), alpha=0).fit(X, LABELS), LABELS, N)
    derivatives = Derivatives(objective, np.column_stack([X, np.ones(N)]))
    assert derivatives.leverages(np.linalg.inv(derivatives.hessian)).sum() == pytest.approx(6)


def test_a_robust_fit_to_few_rows_is_covered():
    rng, covered = np.random.default_rng(0), []
    for _ in range(300):
        x, y = rng.normal(size=(200, 4)), rng.normal(size=200)
        model = RobustRegressor(ChiSquare(2), alpha=0).fit(x, y)
        covered.append(coefficient_radius(model, x, y).contains(np.zeros(5)))
    assert np.mean(covered) >= 0.92


def test_exposure_is_an_offset():
    exposure, counts = np.exp(X[:, 0]), np.abs(Y).round()
    model = RobustRegressor(ChiSquare(0.05), loss="poisson", alpha=0, **TIGHT)
    without = coefficient_radius(model.fit(X, counts), X, counts)
    with pytest.raises(ValueError, match="Give exposure"):
        coefficient_radius(model, X, counts, exposure=exposure)
    ball = coefficient_radius(model.fit(X, counts, exposure=exposure), X, counts, exposure=exposure)
    assert ball.center == pytest.approx(without.center - [1, 0, 0], abs=1e-6)
    assert ball.radius == pytest.approx(without.radius, rel=1e-4)
    with pytest.raises(ValueError, match="Give exposure"):
        coefficient_radius(model, X, counts)


def test_a_slight_l1_penalty_leaves_a_balanced_radius_as_it_was():
    model = RobustRegressor(ChiSquare(0.3), alpha=1e-6, balance=True, **TIGHT)
    ridge, lasso = (
        coefficient_radius(model.set_params(l1_ratio=share).fit(X, Y**2), X, Y**2)
        for share in (0, 1)
    )
    assert lasso.radius == pytest.approx(ridge.radius, rel=0.08)


def test_a_weighted_fit_is_refused():
    with pytest.raises(ValueError, match="sample_weight"):
        coefficient_radius(RobustRegressor().fit(X, Y, sample_weight=np.arange(N)), X, Y)


@pytest.mark.parametrize("radius", [0, 0.1])
def test_medical_spending_seldom_gives_a_false_ball(radius, data_dir):
    table = pd.read_csv(data_dir / "rand_hie.csv.gz")
    x, y = table[["xage", "female", "disea", "physlm"]].to_numpy(), table["meddol"].to_numpy()
    model = RobustRegressor(ChiSquare(radius), alpha=0)
    truth, samples = parameters(model.fit(x, y)), np.random.default_rng(2).choice(len(y), (80, 250))
    balls = [coefficient_radius(model.fit(x[i], y[i]), x[i], y[i]) for i in samples]
    assert np.mean([not ball.contains(truth) for ball in balls]) <= 0.1


def test_an_all_zero_lasso_near_its_threshold_has_a_radius():
    model = Lasso(1.01 * np.abs(X.T @ Y).max() / N, fit_intercept=False).fit(X, Y)
    assert not model.coef_.any()
    assert 0.1 < coefficient_radius(model, X, Y).radius < 2


@pytest.mark.parametrize("model", [Ridge(), Lasso(0.1, tol=1e-10)])
def test_the_solvers_error_is_measured_and_included(model):
    exact = coefficient_radius(model.fit(X, Y), X, Y)
    model.intercept_ += 0.05
    rough = coefficient_radius(model, X, Y)
    assert rough.residual == pytest.approx(0.05)
    assert rough.radius == pytest.approx(exact.radius + 0.05, rel=0.03)
    assert "not their minimiser" in coefficient_radius(model, X, -Y).reason


@pytest.mark.parametrize(("n", "golden"), [(1000, 0.0582), (10_000, 0.0155)])
def test_huber_golden(n, golden):
    ones, y = np.ones((n, 1)), np.tile([-0.5, 0.5], n // 2)
    model = RobustRegressor(
        ChiSquare(0), loss="huber", huber_delta=1.345, alpha=0, fit_intercept=False
    )
    ball = coefficient_radius(model.fit(ones, y), ones, y, x_bound=1)
    assert ball.radius == pytest.approx(golden, rel=5e-3)


@pytest.mark.parametrize(
    ("model", "y_bound"),
    [(RobustRegressor(ChiSquare(0), loss="huber", alpha=0), None), (Lasso(0.05, tol=1e-9), 3)],
)
def test_finite_radius_on_a_skewed_discrete_law(model, y_bound):
    rng = np.random.default_rng(0)
    x, y = rng.choice([-1.0, 1.0], (400, 2)), rng.choice([0, 0.3, 3], 400, p=[0.6, 0.37, 0.03])
    truth = parameters(clone(model).fit(x, y))
    for rows in rng.integers(400, size=(10, 5000)):
        fit = clone(model).fit(x[rows], y[rows])
        ball = coefficient_radius(fit, x[rows], y[rows], x_bound=2**0.5, y_bound=y_bound)
        assert ball.distance(truth) < ball.radius < 0.15


def test_a_ridge_does_not_shrink_the_intercepts_radius():
    rng = np.random.default_rng(0)
    x, y = rng.uniform(-0.1, 0.1, (4000, 1)), rng.choice([-1.0, 1.0], 4000)
    ball = coefficient_radius(Ridge(1e6).fit(x, y), x, y, x_bound=0.1, y_bound=1)
    assert 1.96 / math.sqrt(4000) < ball.radius < 0.1
    assert ball.kind == "finite-sample"


@pytest.mark.parametrize(
    ("model", "features", "y", "options", "reason"),
    [
        (Ridge(), X[:29], Y[:29], {}, "3 parameters needs 30 rows"),
        (Lasso(), np.ones((20, 5000)), Y[:20], {}, "5,001 parameters"),
        (Lasso(), np.ones((20, 5000)), Y[:20], {"x_bound": 99, "y_bound": 9}, "too small"),
        (Ridge(), X, Y, {"x_bound": 9, "y_bound": 9}, "too small"),
        (LinearRegression(), X[:, [0, 0]], Y, {}, "singular"),
        (
            LinearRegression(),
            np.column_stack([X, np.arange(N) == 7]),
            Y,
            {},
            "row 7 (counting from 0) all but",
        ),
        (RobustRegressor(ChiSquare(9)), X, Y, {}, "has the weight of 9 rows"),
        (RobustRegressor(ChiSquare(0), loss="huber", huber_delta=0.03), X, Y, {}, "rests on"),
        (RobustRegressor(KL(0.1)), X, Y + 9 * (np.arange(N) == 7), {}, "variance comes from about"),
        (LinearRegression(), X, X @ [1, 2], {}, "do not vary"),
    ],
)
def test_vacuous(model, features, y, options, reason):
    ball = coefficient_radius(model.fit(features, y), features, y, **options)
    assert (ball.vacuous, ball.radius) == (True, math.inf)
    assert reason in str(ball).replace("\n", " ")


@pytest.mark.parametrize(
    ("model", "y", "options", "message"),
    [
        (LassoCV(cv=2), Y, {}, "got LassoCV"),
        (Lasso(positive=True), Y, {}, "positive=True"),
        (Ridge(), np.column_stack([Y, Y]), {}, "one number for each row"),
        (LogisticRegression(class_weight="balanced"), Y > 2, {}, "class_weight"),
        (LogisticRegression(solver="liblinear"), Y > 2, {}, "liblinear"),
        (LogisticRegression(), LABELS, {"x_bound": 3}, "two-class"),
        (RobustRegressor(CVaR(0.5)), Y, {}, "CVaR"),
        (RobustRegressor(loss="absolute"), Y, {}, "loss='absolute'"),
        (RobustRegressor(max_norm=1), Y, {}, "max_norm=1"),
        (RobustRegressor(), Y, {"x_bound": 3, "y_bound": 9}, "plain averages"),
        (Ridge(), Y, {"x_bound": 3}, "y_bound"),
        (Ridge(), Y, {"y_bound": 9}, "also needs x_bound"),
        (Ridge(), Y, {"x_bound": 1, "y_bound": 9}, r"X\[\d+\] has norm"),
        (Ridge(), Y, {"x_bound": 3, "y_bound": 1}, r"y\[\d+\] has size"),
    ],
)
def test_refusals(model, y, options, message):
    model.fit(X, y)
    with pytest.raises((TypeError, ValueError), match=message):
        coefficient_radius(model, X, y, **options)


def test_data_must_match_the_model():
    table = pd.DataFrame(X, columns=["a", "b"])
    model = LogisticRegression().fit(table, LABELS)
    ball = coefficient_radius(model, table, LABELS)
    assert ball.distance(np.column_stack([model.coef_, model.intercept_ + 7])) < 1e-9
    with pytest.raises(ValueError, match="feature names"):
        coefficient_radius(model, table[["b", "a"]], LABELS)
    with pytest.raises(ValueError, match="but the model's classes are"):
        coefficient_radius(model, table, Y)
    with pytest.raises(NotFittedError):
        coefficient_radius(Ridge(), X, Y)


def test_sandwich_with_a_penalty(monkeypatch):
    monkeypatch.setattr(Derivatives, "leverages", lambda *_: np.zeros(N))
    model = Ridge(9, fit_intercept=False).fit(X, Y)
    gradients, hessian = X * (model.predict(X) - Y)[:, None], X.T @ X / N + 0.1 * np.eye(2)
    ball = sandwich_radius(
        gradients, hessian, center=model.coef_, penalty_gradient=model.coef_ / 10
    )
    assert ball.radius == pytest.approx(coefficient_radius(model, X, Y).radius, rel=1e-6)
    assert ball.contains(model.coef_)
    assert sandwich_radius(gradients, np.diag([1, -1])).vacuous
    with pytest.raises(ValueError, match="hessian is not symmetric"):
        sandwich_radius(gradients, [[1, 1], [0, 1]])
    with pytest.raises(ValueError, match="2 columns"):
        sandwich_radius(gradients, np.eye(3))
