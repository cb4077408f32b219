"""Corners of budget sets and polytopes, and the safe form of a matrix inequality."""

from itertools import product

import cvxpy as cp
import numpy as np
import pytest
from scipy.spatial import ConvexHull

import riskbound.uncertain as u


def assert_spans(normal, size, scales=1.0):
    """Every linear function has the same maximum over the corners as over the set."""
    V = np.random.default_rng(0).normal(size=(60, size)) / scales
    by_set = (V * normal.maximise(V)).sum(axis=1)
    assert (V @ normal.vertices(size).T).max(axis=1) == pytest.approx(by_set, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize(
    ("gamma", "size", "count"),
    [(0, 3, 1), (0.5, 3, 6), (1, 40, 80), (2, 5, 40), (2.5, 4, 96), (3.5, 4, 64), (9, 3, 8)],
)
def test_corners_of_a_budget(gamma, size, count):
    assert len(np.unique(u.Budget(gamma).vertices(size), axis=0)) == count
    assert_spans(u.Budget(gamma), size)


@pytest.mark.parametrize("seed", range(6))
def test_corners_of_a_hull_are_its_points_in_any_units(seed):
    rng, size = np.random.default_rng(seed), 2 + seed % 3
    hull, scales = ConvexHull(rng.normal(size=(9, size)) + 20), 10.0 ** rng.integers(-3, 4, size)
    found = u.Polytope(hull.equations[:, :-1] / scales, -hull.equations[:, -1]).vertices(size)
    gaps = np.abs(found[:, None] / scales - hull.points[hull.vertices]).max(axis=2)
    assert gaps.min(axis=0).max() < 1e-8
    assert len(found) <= 3 * len(hull.vertices)


EYE, ONES = np.eye(4), np.ones((1, 4))


@pytest.mark.parametrize(
    ("C", "d", "count"),
    [
        (np.r_[-EYE, ONES, -ONES], [0, 0, 0, 0, 1, -1], 4),  # Flat.
        (list(product([-1, 1], repeat=4)), np.ones(16), 8),  # Eight rows meet at each corner.
        (np.r_[EYE, -EYE, EYE, 0 * ONES], [1, 1, 1, 0] * 2 + [1e9, 1, 1, 5, 0], 8),  # Spare rows.
        (np.r_[EYE, -EYE], np.zeros(8), 1),
        ([[1], [-1]], [3, -2], 2),
    ],
)
def test_corners_of_degenerate_polytopes(C, d, count):
    normal = u.Polytope(C, d)
    assert len(normal.vertices(normal.size)) == count
    assert_spans(normal, normal.size)


def test_too_many_corners_are_not_listed():
    assert u.Budget(500).vertices(1000) is None
    assert u.Polytope(np.r_[np.eye(30), -np.eye(30)], np.ones(60)).vertices(30) is None


@pytest.mark.parametrize("target", [u.SecondOrderCone(), u.SemidefiniteCone()])
def test_a_budget_and_its_polytope_are_exact(target):
    rng = np.random.default_rng(0)
    V, signs = rng.normal(size=(4, 3)), np.array(list(product([-1, 1], repeat=3)))
    inward = np.array([1.0, 0, 0, isinstance(target, u.SemidefiniteCone)])
    grid = np.array([p for p in product(np.arange(-4, 5) / 4, repeat=3) if np.abs(p).sum() <= 1.5])
    polytope = u.Polytope(np.r_[np.eye(3), -np.eye(3), signs], [1] * 6 + [1.5] * 8)
    for normal in u.Budget(1.5), polytope:
        t = cp.Variable()
        rows = u.globalized(t * inward, V, u.Deviation(normal), target=target)
        cp.Problem(cp.Minimize(t), rows.constraints).solve("CLARABEL")
        assert rows.exact
        assert rows.verify()
        assert t.value == pytest.approx(-target.slack(grid @ V.T).min(), rel=1e-6)


def least_shift(moves, deviations):
    """Return the least t for which t·I + Σ ζₗ·moves[l] is proved semidefinite."""
    t, order = cp.Variable(), np.shape(moves[0])[-1]
    rows = u.globalized(
        t * np.eye(order), moves, deviations, target=u.SemidefiniteCone(), approximate=True
    )
    cp.Problem(cp.Minimize(t), rows.constraints).solve("CLARABEL")
    return t, rows


def true_shift(moves, points):
    return -u.SemidefiniteCone().slack(points @ moves.reshape(len(moves), -1)).min()


@pytest.mark.parametrize("seed", range(4))
def test_the_safe_forms_lie_within_their_stated_factors(seed):
    rng = np.random.default_rng(seed)
    moves = rng.normal(size=(13, 3, 3))  # Only their symmetric parts count.
    sphere = rng.normal(size=(20_000, 3))
    sphere /= np.linalg.norm(sphere, axis=1, keepdims=True)
    for normal, points, factor in [
        (u.Box(-1, 1), np.array(list(product([-1, 1], repeat=13))), 2.73),
        (u.Ellipsoid(), sphere, 1.74),
    ]:
        some = moves[: points.shape[1]]
        (t, rows), truth = least_shift(some, u.Deviation(normal)), true_shift(some, points)
        assert truth - 1e-7 <= t.value <= factor * truth
        assert not rows.exact
        assert f"{factor} times" in str(rows)
        assert rows.verify()
        t.value = 0.99 * truth
        check = rows.verify()
        assert check.status == "violated"
        assert true_shift(some, check.counterexample[None]) > t.value


def test_where_the_safe_form_loses_the_check_says_unknown():
    pauli = np.array([[[1, 0], [0, -1]], [[0, 1], [1, 0]]])
    t, rows = least_shift(pauli, u.Deviation(u.Ellipsoid()))
    assert t.value == pytest.approx(2**0.5)  # The truth is 1.
    t.value = 1.2
    assert rows.verify().status == "unknown"


def test_blocks_and_centers_add_up_for_diagonal_matrices():
    rng = np.random.default_rng(0)
    sizes = [rng.normal(size=length) for length in (2, 14, 2)]
    normals = [u.Ellipsoid([1, 2], [[1, 0.5], [0, 2]]), u.Box(-1, 3), u.Budget(1)]
    moves = [size[:, None, None] * np.diag([1.0, 2]) for size in sizes]
    t, rows = least_shift(moves, [u.Deviation(normal) for normal in normals])
    worst = sum(-s @ n.maximise(-s[None])[0] for s, n in zip(sizes, normals, strict=True))
    assert t.value == pytest.approx(max(worst, 2 * worst), rel=1e-6)
    assert rows.verify()
