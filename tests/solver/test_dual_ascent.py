"""Wide tables with kinks, solved through the dual."""

import numpy as np
import pytest
from oracles import conic_objective, objective
from problems import estimator
from scipy.sparse import random_array

from riskbound import ChiSquare, CollapseWarning, CVaR
from riskbound.linear.fitting import FitSettings, build_problem
from riskbound.solver import constants, fit
from riskbound.solver.dual_ascent import ascent
from riskbound.solver.dual_ascent.weights import weight_search

KINKED = [("hinge", 2), ("absolute", 0), ("quantile", 0)]
SMOOTH = [("logistic", 2), ("squared_hinge", 2), ("squared", 0), ("huber", 0), ("poisson", 0)]
SETS = [None, ChiSquare(0), ChiSquare(0.5), ChiSquare(100), CVaR(0.3)]
CASES = [(*family, ambiguity) for family in KINKED for ambiguity in SETS]
CASES += [(*family, CVaR(0.6)) for family in SMOOTH]


@pytest.fixture
def outcomes(monkeypatch):
    """Try the dual on short tables too, and keep what it returns."""
    found = []

    def solve_dual(*given):
        found.append(ascent.solve_dual(*given))
        return found[-1]

    monkeypatch.setattr(constants, "FEWEST_DUAL_ROWS", 0)
    monkeypatch.setattr(fit, "solve_dual", solve_dual)
    return found


def table(n_classes, n_rows=40, n_columns=120):
    rng = np.random.default_rng(0)
    X = random_array((n_rows, n_columns), density=8 / n_columns, rng=rng).tocsr()
    counts = rng.poisson(np.exp(X @ rng.normal(size=n_columns) / 2))
    return X, 1 * (counts > 1) if n_classes else counts + rng.random(n_rows)


@pytest.mark.parametrize(("alpha", "intercept", "weighted"), [(0.02, True, 0), (0.2, False, 1)])
@pytest.mark.parametrize(("loss", "n_classes", "ambiguity"), CASES, ids=repr)
def test_the_dual_reaches_the_conic_optimum(
    loss, n_classes, ambiguity, alpha, intercept, weighted, outcomes
):
    X, y = table(n_classes)
    weights = np.arange(len(y)) % 4 * 1.0 if weighted else None
    model = estimator(loss, n_classes, ambiguity, alpha=alpha, fit_intercept=intercept)
    model.fit(X, y, weights)
    assert outcomes[0] is not None
    assert model.gap_is_proved_
    reached = objective(model, X.toarray(), y, model.coef_, model.intercept_, weights)
    optimum = conic_objective(model, X.toarray(), y, weights)
    assert model.objective_ == pytest.approx(reached, rel=1e-12)
    assert reached == pytest.approx(optimum, rel=1e-6)
    assert reached - model.gap_ <= optimum * (1 + 1e-12)


@pytest.mark.parametrize(("loss", "n_classes", "ambiguity"), CASES, ids=repr)
def test_the_bound_holds_for_any_multipliers(loss, n_classes, ambiguity):
    X, y = table(n_classes)
    settings = FitSettings(loss=loss, ambiguity=ambiguity, alpha=0.1)
    problem = build_problem(settings, X, y, n_classes=n_classes).objective
    best = fit.fit_linear(problem, classify=bool(n_classes))
    point = problem.at(fit.as_params(problem, best.coef, best.intercept))
    search, rng = weight_search(problem, 1.0), np.random.default_rng(1)
    exact = np.linalg.lstsq(X.T.toarray(), -0.1 * best.coef[0])[0]
    for noise in np.geomspace(1e-5, 1, 30):
        search.solve(rng.exponential(size=len(y)), np.full(len(y), noise), 0.1)
        weights, losses = search.allowed_weights(), rng.exponential(size=len(y))
        for some in (losses, weights, np.ones(len(y))):
            assert weights @ some <= problem.ambiguity.worst_case(some).value * (1 + 1e-12)
        multipliers = exact + noise * rng.normal(size=len(y)) * (weights > 0)
        assert ascent.dual_bound(problem, point, weights, multipliers) <= best.objective


def test_a_dense_table_off_center_gives_the_same_model(outcomes, monkeypatch):
    monkeypatch.setattr(constants, "ROW_SPAN_BUDGET", 0)
    X, y = table(2)
    sparse, dense = (estimator("hinge", 2, None).fit(rows, y) for rows in (X, X.toarray() + 50))
    assert None not in outcomes
    np.testing.assert_allclose(dense.coef_, sparse.coef_, atol=1e-4)


def test_the_loop_takes_over_where_the_rows_are_nearly_dependent(outcomes):
    X, y = table(0, 200, 100)
    model = estimator("absolute", 0, None, alpha=1e-7).fit(X, y)
    assert outcomes == [None]
    assert model.objective_ == pytest.approx(conic_objective(model, X.toarray(), y), rel=1e-6)


def test_the_loop_also_proves_a_wide_tail(monkeypatch):
    monkeypatch.setattr(constants, "FEWEST_DUAL_ROWS", np.inf)
    rng = np.random.default_rng(0)
    X = random_array((2500, 12_500), density=0.004, rng=rng).tocsr()
    model = estimator("logistic", 2, CVaR(0.5)).fit(X, rng.integers(2, size=2500))
    assert model.gap_is_proved_
    assert model.n_iter_ <= 25


def test_a_collapse_is_left_to_the_loop(outcomes):
    X, y = table(2)
    twice = np.arange(80) % 40
    with pytest.warns(CollapseWarning):
        model = estimator("hinge", 2, CVaR(0.1)).fit(X[twice], np.append(y, 1 - y))
    assert outcomes == [None]
    assert not model.coef_.any()
