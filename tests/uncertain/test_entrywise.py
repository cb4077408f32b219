import itertools

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from riskbound.uncertain import Columnwise, Interval, robust_lstsq, worst_case_residual
from riskbound.uncertain.lstsq import columnwise

A, b = np.array([[1, 2], [2, 1], [3, 4], [4, 2]]), np.array([3, 7, 1, 3])


def test_columnwise_known_solution():
    fit = robust_lstsq(A, b, Columnwise(0.5))
    assert fit.x[0] == pytest.approx(0.969268, abs=1e-5)
    assert fit.x[1] == 0
    assert_allclose([fit.value, fit.attained, fit.lower], 6.32854208, atol=1e-8)


@given(st.integers(1, 12), st.integers(1, 20), st.booleans(), st.integers(0, 999))
def test_columnwise_agrees_with_a_cone_program(m, n, ties, seed):
    rng = np.random.default_rng(seed)
    data = rng.integers(-1, 2, (m, n + 1)) if ties else rng.normal(size=(m, n + 1))
    A, b, rho = data[:, :n], data[:, n], rng.choice([0, 0.25, 0.5], n, p=[0.05, 0.5, 0.45])
    x = cp.Variable(n)
    best = cp.Problem(cp.Minimize(cp.norm(A @ x - b) + rho @ cp.abs(x) + 0.1)).solve("CLARABEL")
    fit = robust_lstsq(A, b, Columnwise(rho, 0.1))
    assert fit.converged
    assert fit.value == pytest.approx(best, abs=1e-6)
    worst_A, worst_b = fit.witness.apply(A, b)
    assert (
        np.linalg.norm(np.c_[worst_A - A, worst_b - b], axis=0) <= np.r_[rho, 0.1] + 1e-12
    ).all()


def test_columnwise_recovers_from_a_trapped_path(monkeypatch):
    monkeypatch.setattr(columnwise, "_follow_lasso_path", lambda data, rho: (0 * rho, 0 * data.b))
    fit = robust_lstsq(A, b, Columnwise(0.5))
    assert fit.converged
    assert fit.value == pytest.approx(6.32854208, abs=1e-7)


def test_interval_known_solution_equals_the_worst_vertex():
    fit = robust_lstsq(A, b, Interval(0.25, 0.1))
    assert_allclose(fit.x, [0.930233, 0], atol=1e-5)
    assert_allclose([fit.value, fit.attained, fit.lower], 6.42907639, atol=1e-7)
    changes = np.reshape(list(itertools.product([-1, 1], repeat=12)), (-1, 4, 3)) * [
        0.25,
        0.25,
        0.1,
    ]
    residuals = (np.c_[A, b] + changes) @ np.r_[fit.x, -1]
    assert np.linalg.norm(residuals, axis=1).max() == pytest.approx(fit.value, rel=1e-12)


def test_interval_shapes_are_never_guessed():
    A, b = np.diag([2, 1]), [2, 3]
    assert robust_lstsq(A, b, Interval([[0.1, 0.5]])).value == pytest.approx(2.2627417, abs=1e-7)
    assert robust_lstsq(A, b, Interval([[0.1], [0.5]])).value == pytest.approx(2.0359464, abs=1e-7)
    with pytest.raises(ValueError, match="rows or columns"):
        Interval([0.1, 0.5])


@settings(max_examples=25)
@given(st.integers(1, 10), st.integers(1, 5), st.integers(0, 999))
def test_interval_agrees_with_a_cone_program(m, n, seed):
    rng = np.random.default_rng(seed)
    A, b, e = rng.normal(size=(m, n)), rng.normal(size=m), 0.1 * rng.random(m)
    E = 0.3 * rng.random((m, n)) * (rng.random(n) < 0.7)
    x = cp.Variable(n)
    best = cp.Problem(cp.Minimize(cp.norm(cp.abs(A @ x - b) + E @ cp.abs(x) + e))).solve("CLARABEL")
    fit = robust_lstsq(A, b, Interval(E, e))
    assert_allclose([fit.value, fit.lower], best, atol=1e-6)
    audit = worst_case_residual(A, b, rng.normal(size=n), Interval(E, e))
    worst_A, worst_b = audit.witness.apply(A, b)
    assert (np.abs(np.c_[worst_A - A, worst_b - b]) <= np.c_[E, e] + 1e-12).all()
    assert audit.lower <= fit.value + 1e-12


def test_a_tall_interval_problem_needs_no_cone_solver(monkeypatch):
    rng = np.random.default_rng(0)
    A = rng.standard_t(3, (300, 6)) * np.geomspace(1e-3, 1e3, 6)
    b, E = A @ (1 / A.std(axis=0)) + rng.normal(size=300), np.abs(A) * [0, 0.01, 0.1, 0.1, 1, 2]
    x = cp.Variable(6)
    best = cp.Problem(cp.Minimize(cp.norm(cp.abs(A @ x - b) + E @ cp.abs(x)))).solve("CLARABEL")
    monkeypatch.delattr(cp, "Problem")
    fit = robust_lstsq(A, b, Interval(E))
    assert fit.converged
    assert fit.value == pytest.approx(best, rel=1e-7)
