"""The sets' CVXPY forms, against their own exact worst cases and the oracle's dual forms."""

import cvxpy as cp
import numpy as np
import oracles
import pytest

from riskbound import KL, ChiSquare, CVaR, InputError, WorstGroup

SETS = [
    ChiSquare(),
    ChiSquare(1e-6),
    ChiSquare(3),
    KL(0.2),
    KL(5),
    CVaR(0.2),
    CVaR(1),
    WorstGroup(),
]
every_set = pytest.mark.parametrize("ambiguity", SETS, ids=repr)
rng = np.random.default_rng(0)
A, b, groups = rng.normal(size=(40, 3)), rng.standard_t(3, 40), rng.integers(4, size=40)
REPEATS = rng.poisson(1.5, 40)


@every_set
@pytest.mark.parametrize("weights", [None, REPEATS], ids=["even", "weighted"])
def test_minimum_is_the_oracles(ambiguity, weights):
    x = cp.Variable(3)
    losses = cp.abs(A @ x - b)
    problem = cp.Problem(cp.Minimize(ambiguity.expression(losses, weights, groups)))
    ours = oracles.solve(problem)
    # The solver's own optimum shows the form to be exact, whatever `value` says.
    assert problem.solution.opt_val == pytest.approx(ours, rel=1e-7)
    assert ours == pytest.approx(ambiguity.worst_case(losses.value, weights, groups).value)
    kept = np.flatnonzero(np.ones(40) if weights is None else weights)
    size = 40 if weights is None else weights.sum()
    shares = oracles.shares_of(weights, 40)[kept]
    risk, cones = oracles.conic_risk(ambiguity, losses[kept], shares, size, groups[kept])
    assert ours == pytest.approx(oracles.solve(cp.Problem(cp.Minimize(risk), cones)), rel=1e-6)


@every_set
def test_constraint_with_parameters_is_dpp_and_binds_exactly(ambiguity):
    x, target, limit = cp.Variable(3), cp.Parameter(40), cp.Parameter()
    risk = ambiguity.expression(cp.square(A @ x - target), subgroups=groups)
    problem = cp.Problem(cp.Maximize(x[0]), [risk <= limit, x[0] <= 3])
    assert problem.is_dcp(dpp=True)
    for target.value, limit.value, binds in (b / 9, 2, True), (-b / 9, 3, True), (b, 1e3, False):
        problem.solve(solver="CLARABEL", enforce_dpp=True)
        exact = ambiguity.worst_case((A @ x.value - target.value) ** 2, subgroups=groups).value
        assert risk.value == pytest.approx(exact, rel=1e-12)
        assert (exact == pytest.approx(limit.value, rel=1e-5)) == binds


def test_value_needs_no_solve_and_groups_may_overlap():
    x, columns = cp.Variable(), {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}
    risk = WorstGroup().expression([x, 2 * x, 3 * x, cp.square(x)], subgroups=columns)
    tilted = KL(0.1).expression(cp.hstack([0 * x, 500 * x]))
    assert tilted.value is None
    x.value = 2
    assert (risk.value, (1 + tilted).value) == pytest.approx((5, 720.794626))


@pytest.mark.parametrize(
    ("losses", "options", "message"),
    [
        (cp.sqrt(cp.Variable(3)), {}, "must be convex"),
        (cp.Variable((3, 2)), {}, "one entry for each row"),
        (cp.Variable(3), {"sample_weight": [1, 2]}, "has 2 values"),
        ([1, 2], {}, "use worst_case"),
    ],
)
def test_refusals(losses, options, message):
    with pytest.raises((InputError, TypeError), match=message):
        CVaR(0.5).expression(losses, **options)
