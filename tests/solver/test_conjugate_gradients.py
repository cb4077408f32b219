import numpy as np
import pytest

from riskbound.solver.conjugate_gradients import conjugate_gradients


@pytest.fixture
def system():
    rng = np.random.default_rng(0)
    root = rng.normal(size=(40, 12))
    return root.T @ root, rng.normal(size=(12, 3))


def test_solution_and_residual_match_a_direct_solve(system):
    matrix, target = system
    given = target.copy()
    solved = conjugate_gradients(matrix.__matmul__, given, 1e-12)
    np.testing.assert_allclose(solved.x, np.linalg.solve(matrix, target), atol=1e-11)
    np.testing.assert_array_equal(given, target)
    rough = conjugate_gradients(matrix.__matmul__, target, 1e-12, max_products=3)
    assert rough.n_products == 3
    assert rough.residual == pytest.approx(np.linalg.norm(matrix @ rough.x - target))


def test_an_exact_preconditioner_needs_one_product(system):
    matrix, target = system
    inverse = np.linalg.inv(matrix)
    solved = conjugate_gradients(matrix.__matmul__, target, 1e-9, precondition=inverse.__matmul__)
    assert solved.n_products == 1
    np.testing.assert_allclose(solved.x, inverse @ target)


def test_a_tiny_target_survives_products_in_single_precision(system):
    matrix, target = system
    solved = conjugate_gradients(lambda x: matrix @ x.astype("f4"), 1e-60 * target, 1e-6)
    np.testing.assert_allclose(1e60 * solved.x, np.linalg.solve(matrix, target), atol=1e-6)


def test_no_target_or_no_curvature_gives_zero():
    assert not conjugate_gradients(np.copy, np.zeros(3), 1e-6).x.any()
    flat = conjugate_gradients(np.zeros_like, np.array([3.0, 4.0]), 1e-6)
    assert (flat.x.tolist(), flat.residual) == ([0, 0], 5)
