import json
import math
import pickle

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from riskbound import robust_lstsq
from riskbound.uncertain import NormBall, ls_robustness, robust_lstsq_path, worst_case_residual
from riskbound.uncertain.lstsq.norm_ball import candidates, krylov

a, b = np.array([[1], [2], [3], [4]]), [3, 7, 1, 3]
CONSISTENT = [[1, 0], [0, 2], [0, 0]], [1, 2, 0]
forms = pytest.mark.parametrize("form", [np.asarray, sparse.coo_matrix, aslinearoperator])


def regression(m, n, noise=1.0, condition=1.0, seed=0):
    rng = np.random.default_rng(seed)
    U, _, Vt = np.linalg.svd(rng.normal(size=(m, n)), full_matrices=False)
    A = U * np.geomspace(1, 1 / condition, len(Vt)) * rng.uniform(0.5, 1, len(Vt)) @ Vt
    return A, A @ rng.normal(size=n) + noise * rng.normal(size=m)


@forms
@pytest.mark.parametrize(
    ("A", "b", "model", "x", "value"),
    [
        (a, b, 0, [1.066666667], 5.819507425),
        (a, b, 1, [0.933273641], 7.233036945),
        (a, b, 2, [0.814808366], 8.560627706),
        (a, b, NormBall(1, 0), [0.869366887], 6.788360278),
        (a, b, NormBall(4, 0), [0], 68**0.5),
        (np.c_[a**0, a], b, NormBall(1, 1, [0]), [4.335799238, -0.334319695], 5.244026599),
        (np.c_[a, a], b, 1, [0.493950166] * 2, 7.055302113),
        (*CONSISTENT, 1.3, [1, 1], 2.251666050),
        (*CONSISTENT, 2, [0.577350269, 0.845299462], 3.385867926),
        ([[1, 1]], [2], 1, [1, 1], 3**0.5),
        ([[1, 1, 0]] * 5 + [[1, 0, 1]] * 5, range(10), 0, [3, -1, 4], 20**0.5),
        (0 * a, b, 1, [0], 68**0.5 + 1),
        (a, [0] * 4, 2, [0], 2),
        (a, b, NormBall(1, 1, [0]), [1.066666667], 6.819507425),
    ],
)
def test_known_solutions(form, A, b, model, x, value):
    A = form(np.array(A))
    fit = robust_lstsq(A, b, model)
    assert_allclose(fit.x, x, atol=1e-8)
    assert_allclose([fit.value, fit.attained, fit.lower], value, atol=1e-8)
    assert fit.converged
    worst_A, worst_b = fit.witness.apply(A, b)
    assert np.linalg.norm(worst_A @ fit.x - worst_b) == pytest.approx(value, abs=1e-8)


@forms
def test_how_robust_least_squares_is(form):
    assert ls_robustness(form(np.array(CONSISTENT[0])), CONSISTENT[1]) == pytest.approx(2.4**0.5)
    assert ls_robustness(form(a), b) == 0
    assert ls_robustness(form(a), [2, -1, 0, 0]) == math.inf
    A, y = regression(200, 30, noise=0, condition=10)
    edge = ls_robustness(form(A), y, exact_columns=[2])
    inside, outside = robust_lstsq_path(A, y, [0.99 * edge, 1.01 * edge], exact_columns=[2])
    assert inside.penalty == 0 < outside.penalty


@given(st.integers(1, 12), st.integers(1, 6), st.sampled_from([0, 0.5, 1]), st.integers(0, 999))
def test_agrees_with_a_cone_program(m, n, weight, seed):
    rng = np.random.default_rng(seed)
    A, y = regression(m, n, noise=seed % 2, condition=10, seed=seed)
    rho, exact = rng.uniform(0.05, 1), rng.random(n) < 0.3
    x = cp.Variable(n)
    size = cp.norm(cp.hstack([cp.multiply(~exact, x), np.array([weight])]))
    best = cp.Problem(cp.Minimize(cp.norm(A @ x - y) + rho * size)).solve("CLARABEL")
    model = NormBall(rho, weight, np.flatnonzero(exact))
    fit, audit = robust_lstsq(A, y, model), worst_case_residual(A, y, x.value + 0.1, model)
    assert fit.value == pytest.approx(best, abs=1e-6)
    assert audit.lower <= fit.value + 1e-12 <= audit.value + 2e-12
    worst_A, worst_b = audit.witness.apply(A, y)
    assert np.linalg.norm(np.c_[worst_A - A, (worst_b - y) / (weight or 1)]) <= rho * (1 + 1e-12)
    assert (worst_A == A)[:, exact].all()


@pytest.mark.parametrize("condition", [1, 1e3, 1e6, 1e12])
@pytest.mark.parametrize("noise", [0, 1e-11, 1e-6, 1])
def test_paths_match_single_fits_at_any_conditioning(condition, noise):
    A, y = regression(300, 12, noise, condition)
    rhos = [1, 0, 1e-12, 1e-7, 1e-3, 1e4]
    for rho, step in zip(rhos, robust_lstsq_path(A, y, rhos, exact_columns=[0]), strict=True):
        model = NormBall(rho, exact_columns=[0])
        fit, audit = robust_lstsq(A, y, model), worst_case_residual(A, y, step.x, model)
        rounding = 1e-14 * (1 + np.linalg.norm(fit.x))
        assert fit.converged
        assert step.converged
        assert step.value == pytest.approx(fit.value, rel=1e-8, abs=rounding)
        assert step.value >= audit.value * (1 - 1e-14) - rounding
        worst_A, worst_b = step.witness.apply(A, y)
        reached = np.linalg.norm(worst_A @ step.x - worst_b)
        assert reached == pytest.approx(step.attained, rel=1e-9, abs=rounding)


def test_a_column_with_a_huge_offset_does_not_hide_a_small_one():
    rng = np.random.default_rng(0)
    A = np.c_[np.ones(50_000), 1.7e9 + rng.normal(size=50_000), 1e-3 * rng.normal(size=50_000)]
    fit = robust_lstsq(A, 5000 * A[:, 2], NormBall(1e-3, exact_columns=[0]))
    assert fit.x[2] == pytest.approx(5000)


@pytest.mark.parametrize("unit", [1e-40, 1e40])
def test_units_do_not_matter(unit):
    fit = robust_lstsq(unit * a, unit * np.array(b), unit)
    assert_allclose([*fit.x, fit.lower / unit], [0.933273641, 7.233036945])


@pytest.mark.parametrize("shape", [(400, 150), (150, 400)])
@pytest.mark.parametrize("steps", [10, 2000], ids=["by LSQR", "in the subspace"])
def test_sparse_matches_dense(shape, steps, monkeypatch):
    monkeypatch.setattr(krylov, "MAX_STEPS", steps)
    rng = np.random.default_rng(0)
    A, y = sparse.random_array(shape, density=0.05, rng=rng), rng.normal(size=shape[0])
    paths = (robust_lstsq_path(M, y, [0.1, 1, 9], exact_columns=[-1]) for M in (A, A.toarray()))
    for fit, dense in zip(*paths, strict=True):
        assert fit.converged
        assert_allclose(fit.x, dense.x, atol=1e-5)


def test_an_operator_that_takes_only_flat_vectors():
    d = np.arange(1.0, 5)
    fit = robust_lstsq(LinearOperator((4, 4), lambda x: d * x, lambda u: d * u), b, 3)
    assert_allclose(fit.x, robust_lstsq(np.diag(d), b, 3).x)


def test_results_print_and_travel():
    fit = pickle.loads(pickle.dumps(robust_lstsq(a, b, NormBall(4, 0))))
    assert json.loads(json.dumps(fit.to_dict(), allow_nan=False))["x"] == [0]
    audit = worst_case_residual(a, b, [3], 1)
    assert (audit.exact, audit.converged) == (True, False)
    assert "not proved optimal" in str(audit)


@pytest.mark.parametrize("weight", [0, 1])
@pytest.mark.parametrize("rho", [1e-9, 0.01, 0.1])
def test_one_radius_needs_no_decomposition(weight, rho, monkeypatch):
    A, y = regression(200, 20, noise=0.1, condition=10)
    A *= np.geomspace(1e-3, 1e3, 20)
    step, _ = robust_lstsq_path(A, y, [rho, 1], b_weight=weight)
    monkeypatch.delattr(candidates, "decompose")
    fit = robust_lstsq(A, y, NormBall(rho, weight))
    assert fit.converged
    assert fit.penalty == pytest.approx(step.penalty, rel=1e-6)
    assert_allclose(fit.x, step.x, rtol=1e-6)


@pytest.mark.parametrize("exact", [[], [0]])
def test_dependent_columns_need_no_decomposition(exact, monkeypatch):
    rng = np.random.default_rng(0)
    A, y = np.c_[np.ones(200), np.eye(9)[rng.integers(8, size=200)]], rng.normal(3, size=200)
    step, _ = robust_lstsq_path(A, y, [0.5, 1], exact_columns=exact)
    monkeypatch.delattr(candidates, "compressions")
    fit = robust_lstsq(A, y, NormBall(0.5, exact_columns=exact))
    assert fit.converged
    assert_allclose(fit.x, step.x, atol=1e-10)


@pytest.mark.parametrize("shape", [(900, 600), (300, 600)])
@pytest.mark.parametrize(
    "ball", [NormBall(2), NormBall(2, 0), NormBall(9, 1, [0]), NormBall(1e4), NormBall(1e4, 0)]
)
def test_word_counts_need_no_stored_basis(shape, ball, monkeypatch):
    rng = np.random.default_rng(0)
    A = rng.poisson(5 / np.arange(1, shape[1] + 1) ** 1.3, shape)
    y = A @ rng.normal(size=shape[1]) + rng.normal(size=shape[0])
    dense = robust_lstsq(A, y, ball)
    if dense.x.any():
        monkeypatch.delattr(krylov, "Bidiagonalisation")
    fit = robust_lstsq(sparse.csr_array(A), y, ball)
    assert fit.converged
    assert np.linalg.norm(fit.x - dense.x) <= 1e-5 * np.linalg.norm(dense.x)
    assert fit.penalty == pytest.approx(dense.penalty, rel=1e-5)
