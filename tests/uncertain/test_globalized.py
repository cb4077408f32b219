import itertools
import json
import math

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from riskbound.uncertain import (
    Ball,
    Between,
    Box,
    Budget,
    Deviation,
    Ellipsoid,
    PolyhedralCone,
    Polytope,
    Preimage,
    SecondOrderCone,
    SemidefiniteCone,
    Vertices,
    Zero,
    globalized,
    psi,
)

inf = math.inf
rng = np.random.default_rng(0)
P, C, POINTS = rng.normal(size=(3, 3, 3))
V, BIG = rng.normal(size=(3, 3)), rng.normal(size=(14, 13))

# Each set beside its definition, written without the library.
RANGES = {
    "box": (Box([-1, 0, 1], 2), lambda z: [z >= [-1, 0, 1], z <= 2]),
    "ellipsoid": (Ellipsoid(1, P), lambda z: [cp.norm(np.linalg.inv(P) @ (z - 1)) <= 1]),
    "budget": (Budget(1.5), lambda z: [cp.abs(z) <= 1, cp.norm1(z) <= 1.5]),
    "polytope": (
        Polytope(np.r_[C, -C], [1, 2, 3, 0, 1, 1]),
        lambda z: [C @ z <= [1, 2, 3], -C @ z <= [0, 1, 1]],
    ),
    "vertices": (
        Vertices(POINTS),
        lambda z: [(w := np.linalg.inv(POINTS.T) @ z) >= 0, cp.sum(w) == 1],
    ),
}
CONES = {
    "free": ("free", lambda e: []),
    "nonpos": ("nonpos", lambda e: [e <= 0]),
    "mixed": (["nonneg", "zero", "free"], lambda e: [e[0] >= 0, e[1] == 0]),
    "polyhedral": (PolyhedralCone(C), lambda e: [C @ e >= 0]),
}


def minimum(objective, *constraints):
    problem = cp.Problem(cp.Minimize(objective), [c for group in constraints for c in group])
    problem.solve("CLARABEL")
    assert problem.status == "optimal"
    return problem.value


def production(alpha):
    y = cp.Variable(4, nonneg=True)
    cost = np.array([100, 199.9, 700, 800]) @ y
    limits = [cost <= 100_000, y[0] + y[1] <= 1000, y[2:] @ [90, 100] <= 2000]
    agent = globalized(
        np.array([-0.01, -0.02, 0.5, 0.6]) @ y,
        cp.multiply([-5e-5, -4e-4], y[:2]),
        Deviation(Box(-1, 1), cone="nonpos", norm=1, alpha=alpha),
    )
    return y, cost - y[2:] @ [6200, 6900], [*limits, y[2:] @ [40, 50] <= 800], agent


@pytest.mark.parametrize(
    ("alpha", "profit", "plan", "sensitivity"),
    [
        (None, 8294.5668, [877.7319, 0, 17.4669], 0.043887),
        (0.04, 8171.5914, [800, 38.9549, 17.4470], 0.04),
        (0.03, 6847.5, [600, 75, 14.88], 0.03),
    ],
)
def test_production_plans(alpha, profit, plan, sensitivity):
    y, loss, limits, agent = production(alpha)
    assert -minimum(loss, limits, agent) == pytest.approx(profit, abs=5e-3)
    assert_allclose(y.value[:3], plan, atol=5e-3)
    check = agent.verify()
    assert agent.exact
    assert check
    assert check.psi == pytest.approx(sensitivity, abs=1e-6)
    assert cp.Problem(cp.Minimize(loss), agent.constraints).is_lp()


def test_the_nominal_plan_has_a_counter_example():
    y, loss, limits, agent = production(None)
    nominal = np.array([-0.01, -0.02, 0.5, 0.6]) @ y <= 0
    assert -minimum(loss, limits, [nominal]) == pytest.approx(8819.6577, abs=5e-3)
    check = agent.verify()
    assert (check.status, bool(check), check.counterexample[1]) == ("violated", False, -1)
    assert_allclose([check.psi, check.violation, -check.slack], 0.175516, atol=1e-6)
    assert json.loads(json.dumps(check.to_dict(), allow_nan=False))["allowed"] == 0


@pytest.mark.parametrize(
    ("alpha", "best", "weights"),
    [
        (None, 0.0546275, [0, 0.3937, 0.4147, 0.1916]),
        (0.02, 0.0523875, [0, 0.6768, 0.2335, 0.0897]),
        (0.01, 0.0363818, [0.4769, 0.3791, 0.1061, 0.0379]),
    ],
)
def test_portfolios(alpha, best, weights):
    w, t = cp.Variable(4, nonneg=True), cp.Variable()
    floor = globalized(
        t - w @ [0.02, 0.06, 0.09, 0.12],
        -cp.multiply([0.02, 0.05, 0.1], w[1:]),
        Deviation(Ellipsoid(), "nonpos", 2, alpha),
    )
    assert -minimum(-t, floor, [cp.sum(w) == 1]) == pytest.approx(best, abs=1e-6)
    assert_allclose(w.value, weights, atol=1e-3)
    assert floor.verify().psi == pytest.approx(alpha or 0.02931, abs=1e-5)


@pytest.mark.parametrize("norm", [1, 2, inf])
@pytest.mark.parametrize("cone", CONES)
@pytest.mark.parametrize("normal", RANGES)
def test_a_row_matches_its_definition(normal, cone, norm):
    (normal, in_range), (cone, in_cone) = RANGES[normal], CONES[cone]
    t, alpha, z, e = cp.Variable(), cp.Variable(), cp.Variable(3), cp.Variable(3)
    row = globalized(-t, V[0], Deviation(normal, cone, norm, alpha))
    minimum(t + alpha, row)
    assert t.value == pytest.approx(-minimum(-V[0] @ z, in_range(z)), abs=1e-6)
    steepest = -minimum(-V[0] @ e, in_cone(e), [cp.norm(e, norm) <= 1])
    assert alpha.value == pytest.approx(steepest, abs=1e-6)
    assert row.verify().status == "holds"
    t.value, alpha.value = t.value + 3, alpha.value - 0.01
    check = row.verify()
    distance = minimum(cp.norm(e, norm), in_cone(e), in_range(z), [z + e == check.counterexample])
    assert V[0] @ check.counterexample - t.value > alpha.value * distance


@pytest.mark.parametrize(("p", "q"), list(itertools.product([1, 2, inf], repeat=2)))
@pytest.mark.parametrize("cone", ["free", "mixed"])
def test_the_least_alpha_is_psi(p, q, cone):
    cone, alpha = CONES[cone][0], cp.Variable()
    target = Between([-inf, -9, -9], [9, 9, inf])
    arguments = np.zeros(3), V, Deviation(Box(0, 0), cone, p, alpha)
    if p == q == 2:
        with pytest.raises(ValueError, match="Use norm=1"):
            globalized(*arguments, target=target, violation_norm=q, approximate=True)
        return
    rows = globalized(*arguments, target=target, violation_norm=q)
    truth = psi(V, cone=cone, norm=p, target_cone=["nonpos", "zero", "nonneg"], violation_norm=q)
    assert minimum(alpha, rows) == pytest.approx(truth.upper, abs=1e-6)


@pytest.mark.parametrize(
    ("p", "q", "cone", "target", "factor"),
    [
        (inf, 2, "free", Between(-1, 1), 1.26),
        (2, 1, "free", Between(-1, 1), 1.26),
        (inf, 1, "free", Between(-1, 1), 1.79),
        (2, 2, "free", "nonpos", 2**0.5),
        (2, 2, "free", SecondOrderCone(), 2**0.5),
        (2, 2, "nonneg", "nonpos", inf),
        (2, 2, "nonpos", "nonpos", inf),
    ],
)
def test_safe_bounds_must_be_asked_for(p, q, cone, target, factor):
    alpha = cp.Variable()
    arguments = np.zeros(14), BIG, Deviation(Box(0, 0), cone, p, alpha)
    with pytest.raises(ValueError, match="approximate=True"):
        globalized(*arguments, target=target, violation_norm=q)
    rows = globalized(*arguments, target=target, violation_norm=q, approximate=True)
    bound, check = minimum(alpha, rows), rows.verify()
    assert not rows.exact
    assert check.psi - 1e-6 <= bound <= factor * check.psi
    assert check.status == "holds"
    alpha.value = check.psi
    assert rows.verify().status == ("unknown" if bound > check.psi + 1e-4 else "holds")


@pytest.mark.parametrize(("q", "bound"), [(2, 7.115710), (1, 9.979252)])
def test_known_safe_bounds(q, bound):
    M, alpha = np.pad([[1, -2, 3], [-4, 1, 2]], [(0, 11), (0, 10)]), cp.Variable()
    deviation = Deviation(Box(0, 0), norm=inf, alpha=alpha)
    rows = globalized(np.zeros(13), M, deviation, target=Zero(), violation_norm=q, approximate=True)
    assert_allclose([minimum(alpha, rows), rows.verify().psi_upper], bound, atol=2e-6)


def test_the_euclidean_sensitivity_of_a_ball_is_exact():
    t, alpha = cp.Variable(), cp.Variable()
    deviation = Deviation(Ellipsoid(), norm=2, alpha=alpha)
    rows = globalized(np.zeros(3), V, deviation, target=Ball(t), violation_norm=2)
    minimum(t + alpha, rows)
    assert_allclose([t.value, alpha.value], np.linalg.norm(V, 2), atol=1e-6)
    alpha.value = alpha.value / 2
    check = rows.verify()
    beyond = np.linalg.norm(check.counterexample) - 1
    assert np.linalg.norm(V @ check.counterexample) - t.value > alpha.value * beyond


def test_a_list_of_expressions():
    x, y = cp.Variable(), cp.Variable()
    rows = globalized([x, y], 0.1 * np.eye(2), Deviation(Ellipsoid()), target=Ball(1))
    assert -minimum(-x - y, rows) == pytest.approx(1.2727922, abs=1e-6)
    assert rows.exact
    assert rows.verify().slack == pytest.approx(0, abs=1e-6)


def test_an_uncertain_equality_is_refused_unless_a_decision_responds():
    q, response = cp.Variable(), cp.Variable()
    with pytest.raises(ValueError, match=r"row 0 .* cannot hold: ζ moves it by 1 "):
        globalized(q + 2 - 10, 1, Deviation(Box(0, 1)), target=Zero())
    with pytest.raises(ValueError, match=r"row 1 .* cannot hold"):
        globalized([q, q], [[response], [1]], Deviation(Box(0, 1)), target=Zero())
    minimum(0, globalized(q + 2 - 10, 1 + response, Deviation(Box(0, 1)), target=Zero()))
    assert_allclose([q.value, response.value], [8, -1], atol=1e-6)


def test_blocks_add_up_and_parameters_stay_live():
    t, first, second, size = cp.Variable(), cp.Variable(), cp.Variable(), cp.Parameter(value=1.0)
    deviations = [Deviation(Box(0, 1), alpha=first), Deviation(Ellipsoid(), "nonneg", 2, second)]
    rows = globalized(t, [[size, -2], [3, -4]], deviations, target=Between(0, inf))
    for size.value, need in [(1.0, 7), (-5.0, 12)]:
        minimum(t + first + second, rows)
        expected = [need, max(2, abs(size.value)), 4]
        assert_allclose([t.value, first.value, second.value], expected, atol=1e-6)
    second.value = 3.0
    check = rows.verify()
    assert_allclose(check.psi, (5, 4))
    zeta = check.counterexample
    assert -(t.value + zeta @ [-5, -2, 3, -4]) == pytest.approx(check.violation)
    assert check.violation > 3 * (np.linalg.norm(zeta[2:]) - 1)


@pytest.mark.parametrize("size", [3, 13])
def test_a_ball_over_a_box(size):
    t, coef = cp.Variable(), BIG[:4, :size]
    rows = globalized(np.ones(4), coef, Deviation(Box(-1, 2)), target=Ball(t), approximate=True)
    corners = np.array(list(itertools.product([-1, 2], repeat=size)))
    truth = np.linalg.norm(1 + corners @ coef.T, axis=1).max()
    assert rows.exact == (size <= 12)
    assert truth - 1e-6 <= minimum(t, rows) <= truth * (1 + 1e-6 if rows.exact else 1.26)
    assert rows.verify().status == "holds"
    t.value = truth - 0.01
    assert rows.verify().slack == pytest.approx(-0.01)


def test_a_ball_over_vertices_and_an_ellipsoid_is_exact():
    t, deviations = cp.Variable(), [Deviation(Vertices(POINTS)), Deviation(Ellipsoid())]
    rows = globalized(np.zeros(3), [V, 2 * np.eye(3)], deviations, target=Ball(t))
    assert minimum(t, rows) == pytest.approx(np.linalg.norm(POINTS @ V.T, axis=1).max() + 2)
    assert rows.verify().slack == pytest.approx(0, abs=1e-6)


def test_a_second_order_cone_is_exact_when_its_sides_move_apart():
    t, x, cone = cp.Variable(), cp.Variable(), SecondOrderCone()
    coefs = [[[x, 2], [0, 0], [0, 0]], np.eye(3)[:, 1:]]
    rows = globalized([t, 3, 4], coefs, [Deviation(Budget(1)), Deviation(Ellipsoid())], target=cone)
    assert minimum(t, rows) == pytest.approx(8)
    assert rows.verify().status == "holds"
    with pytest.raises(ValueError, match="two sides"):
        globalized([t, 3, 4], V, Deviation(Ellipsoid()), target=cone)
    rows = globalized([t, 3, 4], V, Deviation(Ellipsoid()), target=cone, approximate=True)
    minimum(t, rows)
    room = rows.verify().slack
    assert room > 0
    t.value = t.value - room - 0.01
    u = np.array([t.value, 3, 4]) + V @ rows.verify().counterexample
    assert u[0] < np.linalg.norm(u[1:])


def test_a_semidefinite_target():
    t, alpha, moves = cp.Variable(), cp.Variable(), [P + P.T, C + C.T]
    deviation = Deviation(Box(-1, 1), alpha=alpha)
    rows = globalized(t * np.eye(3), moves, deviation, target=SemidefiniteCone(), violation_norm=2)
    minimum(t + alpha, rows)
    corners = np.tensordot(list(itertools.product([-1, 1], repeat=2)), moves, 1)
    assert t.value == pytest.approx(np.linalg.eigvalsh(corners).max())
    negative = np.minimum(np.linalg.eigvalsh(np.r_[moves, np.negative(moves)]), 0)
    assert alpha.value == pytest.approx(np.linalg.norm(negative, axis=1).max(), abs=1e-6)
    assert rows.verify().status == "holds"


def test_a_polyhedral_target_uses_its_recessive_cone():
    x, alpha = cp.Variable(), cp.Variable()
    deviation, target = Deviation(Box(0, 1), alpha=alpha), Preimage([[1, 1]], [100])
    rows = globalized([x, 0], [[3], [1]], deviation, target=target, violation_norm=2)
    minimum(alpha - x, rows)
    assert_allclose([x.value, alpha.value], [96, 8**0.5], atol=1e-5)
    assert rows.verify().status == "holds"


def test_a_large_row_does_not_hide_a_small_one():
    rows = globalized(
        [1e9 + 1, 0], [[1e9], [0.01]], Deviation(Box(-1, 1)), target=Between(-inf, [2e9, 0])
    )
    assert rows.verify().slack == pytest.approx(-0.01)
    assert not rows.verify()


@pytest.mark.parametrize("cone", ["zero", "nonpos"])
def test_alpha_is_never_negative(cone):
    alpha = cp.Variable()
    row = globalized(-5, [1, 2], Deviation(Box(0, 1), cone, alpha=alpha))
    assert minimum(alpha, row) == pytest.approx(0, abs=1e-7)
    assert row.verify().psi == 0


def test_a_target_left_empty_is_violated():
    t = cp.Variable()
    row = globalized(0, 1, Deviation(Box(0, 1)), target=Preimage([[1], [-1]], 1, Ball(t)))
    t.value = 1.0
    assert (row.verify().status, row.verify().violation) == ("violated", inf)


@pytest.mark.parametrize("normal", RANGES)
@pytest.mark.parametrize("decided", [[0], [2], [0, 1]])
def test_a_row_is_refused_exactly_when_no_response_is_enough(normal, decided):
    response, width = cp.Variable(len(decided)), cp.Variable()
    coef = cp.hstack([response[decided.index(j)] if j in decided else V[0, j] for j in range(3)])
    deviation, center = Deviation(RANGES[normal][0]), cp.Variable()
    sides = [globalized(sign * center - width / 2, sign * coef, deviation) for sign in (1, -1)]
    least = cp.Problem(cp.Minimize(width), sides[0] + sides[1]).solve("CLARABEL")
    assert globalized(center, coef, deviation, target=Between(0, max(1.001 * least, 0))).exact
    if least > 1e-6:
        with pytest.raises(ValueError, match="cannot hold"):
            globalized(center, coef, deviation, target=Between(0, 0.999 * least))


def test_a_response_to_one_coordinate_can_offset_another_that_moves_with_it():
    q = cp.Variable()
    flat = Polytope([[1, -1], [-1, 1], [1, 0], [-1, 0]], [0.3, -0.1 - 0.2, 1, 1])
    for line in flat, Vertices([[0, 0], [1, 1]]), Ellipsoid(0, [[1], [1]]):
        assert globalized(q, [1, q], Deviation(line), target=Zero()).exact


def test_a_ball_narrower_than_the_swing_is_refused():
    with pytest.raises(ValueError, match="cannot hold"):
        globalized(cp.Variable(2), np.eye(2), Deviation(Ellipsoid()), target=Ball(0.99))


def test_counterparts_add_like_lists():
    x = cp.Variable()
    row, cap = globalized(x, 1, Deviation(Box(-1, 1))), x <= 5
    assert ([cap] + row)[0] is cap  # noqa: RUF005
    assert (row + [cap])[-1] is cap  # noqa: RUF005


@pytest.mark.parametrize("unit", [1, 1e-9])
def test_a_verdict_does_not_depend_on_the_units(unit):
    x = cp.Variable(2)
    rows = globalized(np.diag([1, unit]) @ x, np.diag([1, unit]), Deviation(Box(-1, 1)))
    ball = globalized(unit * x, unit * np.eye(2), Deviation(Box(-1, 1)), target=Ball(4 * unit))
    slope = globalized(-9 * unit, unit * x, Deviation(Box(-1, 1), alpha=unit))
    x.value = np.array([-1, -1 + 1e-9])
    assert [check.verify().status for check in (rows, ball, slope)] == ["holds"] * 3
    x.value = np.array([-1, 5])
    assert [check.verify().status for check in (rows, ball, slope)] == ["violated"] * 3
    x.value = np.array([1e-10, 0])  # A solver's zero.
    assert globalized(unit * x[0], unit * x, Deviation(Box(-1, 1), alpha=0)).verify()
    assert globalized(0, -unit * x, Deviation(Box(-1, 0))).verify()
