import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskbound.uncertain import (
    Ball,
    Between,
    PolyhedralCone,
    Preimage,
    SecondOrderCone,
    SemidefiniteCone,
    dual_cone,
    psi,
    recessive_cone,
)

inf = math.inf
M = np.array([[1, -2, 3], [-4, 1, 2]])
NORMS = [(1, 1), (1, 2), (1, inf), (2, inf), (inf, inf), (2, 2), (inf, 2), (inf, 1), (2, 1)]
DUAL = {1: inf, 2: 2, inf: 1}
ENDS = {"free": (-inf, inf), "nonneg": (0, inf), "nonpos": (-inf, 0), "zero": (0, 0)}
signs = st.lists(st.sampled_from(list(ENDS)), min_size=1, max_size=5)


def transposed(M, cone, norm, target_cone, violation_norm):
    return psi(
        M.T,
        cone=dual_cone(target_cone),
        norm=DUAL[violation_norm],
        target_cone=dual_cone(cone),
        violation_norm=DUAL[norm],
    )


@pytest.mark.parametrize(
    ("cone", "target_cone", "squares"),
    [
        ("free", "zero", [25, 17, 16, 21, 49, 21, 49, 81, 35]),
        ("free", "nonpos", [25, 16, 16, 21, 49, 21, 49, 81, 35]),
        ("nonneg", "zero", [25, 17, 16, 16, 16, 17, 20, 36, 26]),
        ("nonneg", "nonpos", [25, 13, 9, 10, 16, 13, 16, 25, 25]),
    ],
)
def test_known_values(cone, target_cone, squares):
    for (p, q), square in zip(NORMS, squares, strict=True):
        lower, upper, _ = psi(M, cone=cone, norm=p, target_cone=target_cone, violation_norm=q)
        assert lower == upper == pytest.approx(square**0.5, rel=1e-12)


@given(signs, signs, st.sampled_from(NORMS), st.integers(0, 999))
def test_duality_and_the_definition(cone, target_cone, norms, seed):
    rng, (p, q) = np.random.default_rng(seed), norms
    M = rng.normal(size=(len(target_cone), len(cone)))
    found = psi(M, cone=cone, norm=p, target_cone=target_cone, violation_norm=q)
    assert transposed(M, cone, p, target_cone, q).lower == pytest.approx(found.upper, abs=1e-12)
    ends, target_ends = (np.transpose([ENDS[s] for s in names]) for names in (cone, target_cone))
    points = np.clip(np.vstack([found.direction, rng.normal(size=(500, len(cone)))]), *ends)
    points /= np.maximum(np.linalg.norm(points, p, axis=1), 1)[:, None]
    distances = np.linalg.norm(points @ M.T - np.clip(points @ M.T, *target_ends), q, axis=1)
    assert distances[0] == pytest.approx(found.lower, abs=1e-12)
    assert distances.max() <= found.upper + 1e-12


@pytest.mark.parametrize(
    "cone", [SecondOrderCone(), SemidefiniteCone(), PolyhedralCone(np.tri(4))], ids=type
)
@pytest.mark.parametrize("q", [1, 2, inf])
def test_duality_with_curved_and_polyhedral_cones(cone, q):
    M = np.random.default_rng(0).normal(size=(4, 2))
    found = psi(M, cone="nonneg", target_cone=cone, violation_norm=q)
    assert found.lower == pytest.approx(max(cone.distance(column, q) for column in M.T), abs=1e-6)
    assert transposed(M, "nonneg", 1, cone, q).upper == pytest.approx(found.lower, abs=1e-6)


@pytest.mark.parametrize(("q", "factor"), [(2, math.sqrt(math.pi / 2)), (1, 1.79)])
def test_bounds_where_there_are_too_many_vertices(q, factor):
    M = np.random.default_rng(0).normal(size=(14, 13))
    truth = np.linalg.norm(np.array(list(itertools.product([-1, 1], repeat=13))) @ M.T, q, 1).max()
    lower, upper, _ = psi(M, norm=inf, target_cone="zero", violation_norm=q)
    assert lower == pytest.approx(truth)
    assert truth < upper < factor * truth


def test_recessive_cones():
    directions = np.array([[0.0, 0], [0, -1], [0, 1], [1, -2]])
    for target, inside in [
        (Ball(3), [True, False, False, False]),
        (Between([0, -inf], [1, 5]), [True, True, False, False]),
        (Preimage([[1, 1]], [9]), [True, True, False, True]),
        (Preimage([[1, 0]], 4, Ball(1)), [True, True, True, False]),
    ]:
        assert (recessive_cone(target).slack(directions) >= 0).tolist() == inside
    cone = SecondOrderCone()
    assert recessive_cone(cone) is cone
    with pytest.raises(ValueError, match="recessive_cone"):
        psi(M, target_cone=Ball(1))


def test_different_results_are_not_equal():
    assert psi([[1]]) != psi([[5]])
