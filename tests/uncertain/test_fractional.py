import itertools
import json
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag

from riskbound.uncertain import (
    LFT,
    lft_matrix,
    robust_lstsq,
    s_procedure,
    s_procedure_matrix,
    scaling_faults,
    worst_case_residual,
)

J = np.array([[0, 1], [-1, 0]])


def least_eigenvalue(matrix):
    return np.linalg.eigvalsh(matrix)[0]


@pytest.mark.parametrize("kind", ["full", "repeated"])
def test_first_counter_example_needs_a_positive_scaling(kind):
    model = LFT([[1]], [[0]], 0, [[2]], [(kind, 1)], 1)
    for bound, passes in [(0.34, True), (0.33, False)]:
        printed = lft_matrix([[0]], [0], [0], model, bound=bound, S=[[-1]], G=[[0]])
        assert (least_eigenvalue(printed) > 0) == passes
    assert scaling_faults([[-1]], [[0]], [[[1]]]) == ["S is not positive definite"]
    for fit in robust_lstsq([[0]], [0], model), worst_case_residual([[0]], [0], [0], model):
        assert (fit.value, fit.converged, fit.exact) == (math.inf, False, False)
        assert "well-posedness not certified" in str(fit)
        assert json.loads(json.dumps(fit.to_dict(), allow_nan=False))["value"] is None


def test_second_counter_example_needs_a_skew_product():
    model = LFT([[1, 0]], [[0], [1]], 0, 0, [("full", 2)], 1)
    printed = lft_matrix([[1]], [0], [1], model, bound=1.5, S=0.7 * np.eye(2), G=0.7 * J)
    assert least_eigenvalue(printed) == pytest.approx(0.01898, abs=1e-5)
    assert 1 + (model.L @ J @ model.RA).item() == 2
    assert scaling_faults(0.7 * np.eye(2), 0.7 * J, [np.eye(2), J]) == [
        "GΔ is not skew for every Δ"
    ]
    assert scaling_faults(np.eye(2), J, [np.eye(2)]) == []
    assert worst_case_residual([[1]], [0], [1], model).value == pytest.approx(2)
    for bound in (1.999, 2.001):
        corrected = lft_matrix([[1]], [0], [1], model, bound=bound, S=np.eye(2), G=0 * J)
        assert (least_eigenvalue(corrected) > 0) == (bound > 2)


def test_a_full_block_is_the_unstructured_model():
    model = LFT(np.eye(4), np.eye(4, 1), np.eye(4)[1], 0, [("full", 4)], 1)
    fit = robust_lstsq([[1], [2], [3], [4]], [3, 7, 1, 3], model)
    assert fit.converged
    assert_allclose([fit.value, fit.attained], 7.233036945, atol=1e-8)


def test_interpolation_with_uncertain_nodes():
    nodes, values = np.array([1, 2, 4]), np.array([1, -0.5, 2])
    L, D = np.kron(np.eye(3), [[1, 0]]), np.kron(np.eye(3), [[0, 1], [0, 0]])
    RA = np.vstack([[[0, 1, 2 * t], [0, 0, 1]] for t in nodes])
    A, model = np.vander(nodes, increasing=True), LFT(L, RA, 0, D, [("repeated", 2)] * 3, 0.2)
    fit = robust_lstsq(A, values, model)
    assert_allclose(fit.x, [3.8468, -3.6820, 0.8031], atol=1e-3)
    assert_allclose([fit.value, fit.attained, fit.lower], 0.759186, atol=1e-6)
    grid = nodes + np.array(list(itertools.product(np.linspace(-0.2, 0.2, 9), repeat=3)))
    brute = np.linalg.norm(np.polyval(fit.x[::-1], grid) - values, axis=1).max()
    assert fit.value - 1e-7 < brute <= fit.value
    moved = nodes + fit.witness.delta.diagonal()[::2]
    assert_allclose(fit.witness.apply(A, values)[0], np.vander(moved, increasing=True))
    plain = worst_case_residual(A, values, np.linalg.solve(A, values), model)
    assert plain.value == pytest.approx(0.848973, abs=1e-6)


def test_a_real_gap_is_not_called_exact():
    L = [[1, 0.5, -0.5], [0, 3**0.5 / 2, 3**0.5 / 2]]
    model = LFT(L, np.ones((3, 1)), 0, 0, [("repeated", 1)] * 3, 1)
    audit = worst_case_residual([[0], [0]], [0, 0], [1], model)
    assert_allclose([audit.value, audit.attained], [3 / 2**0.5, 2], atol=1e-7)
    assert not audit.exact
    assert "between 2 and 2.12133" in str(audit) or "between 1.99999 and 2.12133" in str(audit)


@pytest.mark.parametrize("rho", [0, 0.5, 30])
def test_a_large_but_well_posed_loop_with_its_maximum_inside(rho):
    # The residual is 1000 + δ/2 − δ², a polynomial, so no radius makes the loop singular.
    model = LFT([[1, 0]], [[0.5], [-1]], 0, [[0, 1], [0, 0]], [("repeated", 2)], rho)
    audit = worst_case_residual([[1000]], [0], [1], model)
    assert_allclose([audit.value, audit.attained], 1000 + (rho > 0) / 16, rtol=1e-8)


def test_a_singular_loop_among_several_blocks():
    model = LFT(np.eye(2), np.eye(2), 0, [[0, 2], [0.6, 0]], [("repeated", 1)] * 2, 1)
    fit = robust_lstsq(np.eye(2), [1, 1], model)
    assert fit.value == math.inf
    assert 1000 < fit.attained < math.inf


@pytest.mark.parametrize("blocks", [None, [("repeated", 2)], [("repeated", 1), ("full", 1)]])
@pytest.mark.parametrize("seed", range(4))
def test_the_s_procedure_bounds_every_eigenvalue(blocks, seed):
    rng = np.random.default_rng(seed)
    T1, T2, T3, T4 = rng.normal(size=(4, 2, 2))
    T1, T4 = T1 + T1.T, 0.6 * T4 / np.linalg.norm(T4, 2)
    line = np.linspace(-1, 1, 401)
    if blocks is None:
        turns = np.array([math.cos(t) * np.eye(2) + math.sin(t) * J for t in np.pi * line])
        deltas = np.r_[turns, turns * [1, -1]]
    elif len(blocks) == 1:
        deltas = line[:, None, None] * np.eye(2)
    else:
        deltas = np.array([block_diag(*pair) for pair in itertools.product(line[::40], repeat=2)])
    X = T2 @ deltas @ np.linalg.inv(np.eye(2) - T4 @ deltas) @ T3
    least = np.linalg.eigvalsh(T1 + X + X.swapaxes(1, 2)).min()
    proof = s_procedure(T1, T2, T3, T4, blocks)
    assert proof.margin <= least
    assert proof.exact == (blocks is None)
    assert not proof.exact or proof.margin == pytest.approx(least, abs=2e-3)
    assert scaling_faults(proof.S, proof.G, deltas) == []
    np.linalg.cholesky(
        s_procedure_matrix(T1 - (proof.margin - 1e-9) * np.eye(2), T2, T3, T4, proof.S, proof.G)
    )


def test_the_s_procedure_at_its_boundaries():
    # With T2 = 0 no scaling reaches the true margin of zero, but they approach it.
    assert -1e-4 < s_procedure([[0]], [[0]], [[1]], [[0]]).margin < 0
    assert s_procedure([[1]], [[1]], [[0]], [[1]]).to_dict()["margin"] is None
    assert "<table>" in s_procedure([[1]], [[1]], [[0]], [[1]])._repr_html_()


def test_a_loop_too_large_for_the_solver_is_not_certified():
    D = np.random.default_rng(0).normal(size=(3, 3))
    model = LFT(np.eye(3), np.eye(3), 0, D, [("full", 1), ("repeated", 2)], 1e9)
    fit = robust_lstsq(np.eye(3), [1, 2, 3], model)
    assert (fit.value, fit.message) == (math.inf, "well-posedness not certified")
