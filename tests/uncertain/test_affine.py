import tracemalloc

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import convolution_matrix

from riskbound.uncertain import Affine, robust_lstsq, robust_lstsq_path, worst_case_residual
from riskbound.uncertain.lstsq.affine import newton


def record(m, n, noise):
    rng = np.random.default_rng(0)
    A = convolution_matrix(rng.normal(size=m), n)[:m]
    return A, A @ rng.normal(size=n) + noise * rng.normal(size=m)


@pytest.mark.parametrize(
    ("rho", "x", "value", "plain"),
    [
        (0, [4, -3, 0], 0, 0),
        (0.1, [3.9214, -2.8676, -0.0107], 0.63324192, 0.64280857),
        (0.5, [3.1151, -1.6069, 0.0106], 2.59304870, 3.21404285),
        (1, [2.5536, -0.8273, 0.2805], 4.18969777, 6.42808569),
        (2, [2.0727, -0.5144, -0.6571], 6.59187229, 12.85617138),
    ],
)
def test_known_identification(rho, x, value, plain):
    A, b, model = convolution_matrix([1, 2, 3], 3)[:3], [4, 5, 6], Affine.toeplitz(3, 3, rho)
    fit = robust_lstsq(A, b, model)
    assert fit.converged
    assert_allclose(fit.x, x, atol=1e-3)
    assert_allclose([fit.value, fit.attained, fit.lower], value, atol=1e-7)
    assert worst_case_residual(A, b, [4, -3, 0], model).value == pytest.approx(plain, abs=1e-7)


def test_the_hard_case():
    model = Affine(np.zeros((2, 2, 1)), -np.diag([2, 1]), 1)
    audit = worst_case_residual([[0], [0]], [0, -1], [0], model)
    assert_allclose([audit.value**2, audit.attained**2], 16 / 3, rtol=1e-13)
    assert_allclose(np.abs(audit.witness.delta), [8**0.5 / 3, 1 / 3])


@pytest.mark.parametrize(("rho", "x", "value"), [(0.5, 1, 0.5), (2, 0, 1)])
def test_the_scalar_case(rho, x, value):
    fit = robust_lstsq([[1]], [1], Affine([[[1]]], None, rho))
    assert_allclose([*fit.x, fit.value, fit.lower], [x, value, value], atol=1e-7)


@settings(max_examples=40)
@given(st.integers(1, 7), st.integers(1, 4), st.integers(1, 7), st.integers(0, 999))
def test_agrees_with_the_semidefinite_program(m, n, p, seed):
    rng = np.random.default_rng(seed)
    A, b, rho = rng.normal(size=(m, n)), rng.normal(size=m), rng.uniform(0.05, 1)
    dAs, dbs = rng.normal(size=(p, m, n)), rng.normal(size=(p, m))
    x, t, s = cp.Variable(n), cp.Variable(), cp.Variable()
    side = cp.vstack([A @ x - b] + [rho * (dA @ x - db) for dA, db in zip(dAs, dbs, strict=True)])
    corner = cp.diag(cp.hstack([t - s, s * np.ones(p)]))
    matrix = cp.bmat([[corner, side], [side.T, t * np.eye(m)]])
    best = cp.Problem(cp.Minimize(t), [matrix >> 0]).solve("CLARABEL")
    fit = robust_lstsq(A, b, Affine(dAs, dbs, rho))
    assert_allclose([fit.value, fit.attained, fit.lower], best, atol=1e-6)
    assert np.linalg.norm(fit.witness.delta) <= rho * (1 + 1e-12)
    worst_A, _ = fit.witness.apply(A, b)
    assert_allclose(worst_A, A + np.tensordot(fit.witness.delta, dAs, 1), atol=1e-12)


@pytest.mark.parametrize(("m", "n"), [(3, 5), (40, 4), (120, 4)])
@pytest.mark.parametrize(("noise", "weight"), [(0, 0), (0, 0.5), (1, 2)])
def test_generated_shifts_match_stored_ones(m, n, noise, weight):
    A, b = record(m, n, noise)
    dAs = [np.eye(m, n, -i) for i in range(2 * m)]
    stored = robust_lstsq(A, b, Affine(dAs, weight * np.eye(2 * m, m, -m), 1))
    fit = robust_lstsq(A, b, Affine.toeplitz(m, n, 1, weight))
    assert fit.converged
    assert fit.value == pytest.approx(stored.value, rel=2e-8)


@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_long_record_needs_no_square_matrix(noise):
    tracemalloc.start()
    fit = robust_lstsq(*record(2000, 10, noise), Affine.toeplitz(2000, 10, 4))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (fit.converged, fit.exact) == (True, True)
    assert peak < 8 * 2000**2


def test_an_open_gap_is_reported(monkeypatch):
    problem = *record(30, 5, 0), Affine.toeplitz(30, 5, 1)
    best = robust_lstsq(*problem)
    monkeypatch.setattr(newton, "_SMOOTHED_STEPS", 2)
    fit = robust_lstsq(*problem)
    assert (fit.converged, fit.exact) == (False, True)
    assert fit.lower < best.value < fit.value


@pytest.mark.parametrize("rho", [1e-200, 1e-30, 1e-10, 1e6])
def test_extreme_radii(rho):
    fit = robust_lstsq(*record(30, 5, 1), Affine.toeplitz(30, 5, rho))
    assert (fit.converged, fit.exact) == (True, True)


@pytest.mark.parametrize(("noise", "weight"), [(0, 1), (0.3, 1), (0.3, 0)])
def test_a_path_matches_separate_fits_in_any_order(noise, weight):
    (A, b), rhos = record(20, 4, noise), [0.5, 0, 30, 0.1, 1, 0.5, 1.5, 4, 1e-9]
    path = robust_lstsq_path(A, b, rhos, structure=Affine.toeplitz(20, 4, 0, weight))
    for rho, fit in zip(rhos, path, strict=True):
        alone = robust_lstsq(A, b, Affine.toeplitz(20, 4, rho, weight))
        assert fit.converged
        assert fit.value == pytest.approx(alone.value, rel=2e-8, abs=1e-13)
        worst_A, worst_b = fit.witness.apply(A, b)
        assert np.linalg.norm(worst_A @ fit.x - worst_b) == pytest.approx(fit.value)
        assert np.linalg.norm(fit.witness.delta) <= rho * (1 + 1e-12)


def test_a_path_of_stored_directions():
    path = robust_lstsq_path([[1]], [1], [0.25, 0.5, 2], structure=Affine([[[1]]], None, 7))
    assert_allclose([fit.value for fit in path], [0.25, 0.5, 1], atol=1e-7)
    with pytest.raises(ValueError, match="describe a NormBall"):
        robust_lstsq_path([[1]], [1], [1], structure=Affine([[[1]]], None), b_weight=0)
