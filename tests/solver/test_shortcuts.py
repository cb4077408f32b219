"""Routes that shrink or reshape a table must reach the optimum of the plain route."""

import numpy as np
import pytest
from scipy.sparse import csr_array, random_array
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.svm import LinearSVC

from riskbound import (
    KL,
    ChiSquare,
    CVaR,
    InputError,
    RobustClassifier,
    RobustClassifierCV,
    RobustRegressor,
    risk_path,
)
from riskbound.linear.fitting import FitSettings, build_problem
from riskbound.linear.leave_one_out import left_out_losses
from riskbound.solver import constants, fit_linear
from riskbound.solver.design.indicators import code_indicators

PLAIN = ChiSquare(0)


def labels(X, rng, n_classes=2):
    scores = X @ rng.normal(size=(X.shape[1], n_classes))
    scores = 2 * (scores - scores.mean(axis=0)) / scores.std(axis=0)
    return (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def with_categories(n_rows, rng, *, standardise=False):
    def one_hot(n_levels):
        return np.eye(n_levels)[np.minimum(rng.geometric(0.15, n_rows), n_levels) - 1]

    numbers = rng.normal(50, 2, (2, n_rows, 1))
    X = np.hstack([one_hot(30), numbers[0], one_hot(4)[:, 1:], one_hot(12), numbers[1]])
    return (X - X.mean(axis=0)) / np.maximum(X.std(axis=0), 0.01) if standardise else X


@pytest.fixture
def code_any_size(monkeypatch):
    monkeypatch.setattr(constants, "FEWEST_CELLS_CODED", 0)
    monkeypatch.setattr(constants, "INDICATORS_PER_CODE", 4)


@pytest.mark.usefixtures("code_any_size")
@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("standardise", "intercept"), [(0, False), (0, True), (1, True)])
def test_coded_indicators_are_the_same_matrix(standardise, intercept, order, dtype):
    X = with_categories(3000, np.random.default_rng(0), standardise=standardise)
    # Rows that the pilot misses: a third value, and two levels at once.
    X[1, 3], X[2, 5:7] = 7, X[:, 5:7].max(axis=0)
    X = np.array(X, dtype, order=order)
    coded, layout = code_indicators(X, intercept=intercept)
    spelled = [one.from_nodes(np.eye(coded.grid(one)[0].n_nodes)) for one in coded.tabulated]
    spelled = [m[coded.grid(one)[0].codes] for m, one in zip(spelled, coded.tabulated, strict=True)]
    expected = (X - layout.origin)[:, layout.order]
    np.testing.assert_array_equal(np.hstack([coded.dense, *spelled]), expected)
    assert coded.dense.shape[1] < 6
    assert intercept or not layout.origin.any()


@pytest.mark.usefixtures("code_any_size")
@pytest.mark.parametrize("options", [{}, {"l1_ratio": 1, "alpha": 3e-3}, {"alpha": 1e-2}])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_coded_indicators_give_the_model_of_the_given_columns(n_classes, options):
    rng = np.random.default_rng(1)
    X = with_categories(1500, rng)
    y = labels(X, rng, n_classes)
    model = RobustClassifier(ChiSquare(0.01), warm_start=True, tol=1e-10, **options)
    expected = RobustClassifier(ChiSquare(0.01), tol=1e-10, **options).fit(csr_array(X), y)
    assert model.fit(X, y).gap_is_proved_
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-3)
    assert model.fit(X, y).n_iter_ <= 3
    path = risk_path(model, X, y, [0.01], held_out=(X, y))
    np.testing.assert_allclose(path.held_out_mean, expected.losses(X, y).mean(), rtol=1e-4)


@pytest.mark.usefixtures("code_any_size")
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200])
@pytest.mark.parametrize(("row", "column"), [(0, 2), (7, 2), (7, 29), (0, 30), (7, 30)])
def test_a_bad_cell_among_indicators_is_named(row, column, value):
    X = with_categories(1000, np.random.default_rng(2))
    X[:, 29] = 0
    X[row, column] = value
    with pytest.raises(InputError, match=f"column {column}"):
        RobustRegressor().fit(X, np.arange(1000.0))


@pytest.mark.parametrize("store", [np.asarray, csr_array])
@pytest.mark.parametrize("ambiguity", [None, CVaR(0.9), KL(0.01)], ids=repr)
def test_repeated_rows_are_merged(ambiguity, store, monkeypatch):
    rng = np.random.default_rng(3)
    X = rng.integers(4, size=(12_000, 4)) * 1.0
    y, weights = labels(X, rng), rng.integers(3, size=len(X)) * 1.0
    settings = FitSettings(loss="logistic", ambiguity=ambiguity)
    problem = build_problem(settings, store(X), y, n_classes=2, weights=weights)
    assert len(problem.merged().y) < 1500
    fit = problem.solve()
    monkeypatch.setattr(constants, "FEWEST_ROWS_MERGED", np.inf)
    expected = problem.solve()
    assert fit.gap_is_proved
    assert (fit.radius, fit.alpha) == (expected.radius, expected.alpha)
    assert fit.objective == pytest.approx(expected.objective, rel=2e-8)


@pytest.mark.parametrize("store", [np.asarray, csr_array])
def test_rows_that_only_a_tiny_column_tells_apart_are_not_merged(store):
    rng = np.random.default_rng(4)
    X = np.column_stack([rng.integers(1, 40, 12_000) * 1e20, rng.normal(size=12_000)])
    y = (X[:, 1] > 0).astype(int)
    problem = build_problem(FitSettings(loss="logistic"), store(X), y, n_classes=2)
    assert problem.merged() is problem


def test_distinct_rows_that_share_hashes_are_not_searched_for_repeats(monkeypatch):
    X = np.random.default_rng(0).normal(size=(500_000, 2))
    problem = build_problem(FitSettings(loss="logistic"), X, 1 * (X[:, 0] > 0), n_classes=2)
    monkeypatch.setattr(type(problem.objective.data), "differs_from", None)
    assert problem.merged() is problem


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("largest", [1, 1e7])
def test_a_wide_ridge_fit_matches_the_svd(largest, intercept):
    rng = np.random.default_rng(5)
    X, y = rng.normal(3, 1, (40, 3000)), rng.normal(size=40)
    X[:, 0] *= largest
    X[1] = X[0]
    model = RobustRegressor(PLAIN, alpha=1.0, fit_intercept=intercept).fit(X, y)
    peer = Ridge(40, solver="svd", fit_intercept=intercept).fit(X, y)
    optimum = np.mean((peer.predict(X) - y) ** 2) / 2 + peer.coef_ @ peer.coef_ / 2
    assert model.objective_ == pytest.approx(optimum, rel=1e-7)
    assert model.objective_ - model.gap_ <= optimum * (1 + 1e-12)
    own = model.losses(X, y).mean() + model.coef_ @ model.coef_ / 2
    assert model.objective_ == pytest.approx(own, rel=1e-9)


def test_a_wide_lasso_with_nearly_as_many_coefficients_as_rows():
    rng = np.random.default_rng(6)
    X = rng.normal(size=(60, 3000))
    y = X[:, :10].sum(axis=1) + rng.normal(size=60)
    model = RobustRegressor(PLAIN, l1_ratio=1, alpha=0.02).fit(X, y)
    peer = Lasso(0.02, tol=1e-9, max_iter=100_000).fit(X, y)
    assert model.gap_is_proved_
    np.testing.assert_allclose(model.coef_, peer.coef_, atol=1e-4)


def test_a_hinge_on_wide_sparse_rows():
    rng = np.random.default_rng(7)
    X = random_array((1500, 6000), density=0.004, rng=rng).tocsr()
    y = labels(X, rng)
    model = RobustClassifier(PLAIN, loss="hinge", fit_intercept=False).fit(X, y)
    peer = LinearSVC(loss="hinge", fit_intercept=False, tol=1e-9, max_iter=100_000).fit(X, y)
    assert model.gap_is_proved_
    np.testing.assert_allclose(model.coef_, peer.coef_, atol=1e-3)


@pytest.mark.parametrize("l1_ratio", [0, 1e-9])
def test_many_classes(l1_ratio):
    rng = np.random.default_rng(8)
    X = rng.normal(size=(1000, 40 if l1_ratio == 0 else 4))
    y = labels(X, rng, 60)
    model = RobustClassifier(PLAIN, l1_ratio=l1_ratio).fit(X, y)
    peer = LogisticRegression(tol=1e-9, max_iter=10_000).fit(X, y)
    assert model.gap_is_proved_
    np.testing.assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("ambiguity", [PLAIN, ChiSquare(0.05), KL(0.02)], ids=repr)
def test_leave_one_out_is_close_to_refitting(ambiguity):
    rng = np.random.default_rng(9)
    X = rng.normal(size=(600, 25))
    y = labels(X, rng)
    settings = FitSettings(loss="logistic", ambiguity=ambiguity, alpha=0.005)
    objective = build_problem(settings, X, y, n_classes=2).objective
    fit = fit_linear(objective, classify=True)
    own = objective.loss.evaluate(fit.scores, objective.targets)[0][:30]
    model, exact = RobustClassifier(ambiguity, alpha=0.005), []
    for row in range(30):
        model.fit(np.delete(X, row, axis=0), np.delete(y, row))
        exact.append(model.losses(X[[row]], y[[row]])[0])
    error = np.abs(left_out_losses(objective, fit)[:30] - exact).mean()
    assert error < 0.1 * np.abs(own - exact).mean()


def test_only_a_long_table_of_like_rows_is_tuned_by_leave_one_out():
    rng = np.random.default_rng(10)
    X = rng.normal(size=(1000, 3))
    y, grid = labels(X, rng), {"alphas": [1e-3], "radii": [0.01]}

    def n_folds(rows=slice(None), fit=(), **options):
        return RobustClassifierCV(**grid, **options).fit(X[rows], y[rows], *fit).tuning_.n_folds

    assert n_folds() == 1000
    assert n_folds(slice(999)) == n_folds(cv=5) == n_folds(loss="hinge") == 5
    assert n_folds(l1_ratio=0.5) == n_folds(ambiguity=CVaR(0.5)) == 5
    assert n_folds(fit=(y + 1,)) == n_folds(fit=(None, np.arange(1000) // 2)) == 5
