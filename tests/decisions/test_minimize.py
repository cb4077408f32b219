"""`minimize_risk` against conic programmes, and on input that it must refuse."""

import json

import cvxpy as cp
import numpy as np
import oracles
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning

from riskbound import KL, ChiSquare, CVaR, InputError, Wasserstein, WorstGroup, minimize_risk

N, D = 120, 4
rng = np.random.default_rng(0)
A = rng.normal(size=(N, D)) + rng.normal(size=(N, 1))
B, GROUPS = A @ [1, -0.5, 0, 0.5] + rng.standard_t(4, N), rng.integers(4, size=N)
REPEATS, RETURNS = rng.poisson(1.5, N), 0.02 * A - 0.003
DEMAND, COSTS, MARGINS = (
    np.round(100 * np.exp(A / 3)),
    np.linspace(0.2, 0.8, D),
    -A * np.sign(B)[:, None],
)
SIMPLEX = {"bounds": (0, None), "constraints": LinearConstraint(np.ones(D), 1, 1)}

# The loss, its Jacobian and SciPy's limits; then the loss and the limits in CVXPY.
PROBLEMS = {
    "portfolio": (
        RETURNS.dot,
        lambda x: RETURNS,
        SIMPLEX,
        lambda x: (RETURNS @ x, [x >= 0, cp.sum(x) == 1]),
    ),
    "ball": (
        (A - 0.5).dot,
        lambda x: sparse.csr_matrix(A - 0.5),
        {
            "constraints": [
                NonlinearConstraint(lambda x: x @ x, -np.inf, 1),
                {"type": "ineq", "fun": lambda x, least: x.sum() - least, "args": (0.5,)},
            ]
        },
        lambda x: ((A - 0.5) @ x, [cp.norm(x) <= 1, cp.sum(x) >= 0.5]),
    ),
    "squares": (
        lambda x: (A @ x - B) ** 2,
        lambda x: 2 * (A @ x - B)[:, None] * A,
        {},
        lambda x: (cp.square(A @ x - B), []),
    ),
    "tied at the start": (
        lambda x: np.logaddexp(0, MARGINS @ x),
        lambda x: expit(MARGINS @ x)[:, None] * MARGINS,
        {"bounds": Bounds(-0.5, 0.5)},
        lambda x: (cp.logistic(MARGINS @ x), [cp.abs(x) <= 0.5]),
    ),
    "newsvendor": (
        lambda x: COSTS @ x - np.minimum(x, DEMAND).sum(axis=1),
        lambda x: COSTS - (x < DEMAND),
        {"bounds": [(0, 500)] * D, "constraints": LinearConstraint(COSTS, ub=170)},
        lambda x: (
            COSTS @ x - sum(cp.minimum(x[j], DEMAND[:, j]) for j in range(D)),
            [x >= 0, x <= 500, COSTS @ x <= 170],
        ),
    ),
}
SETS = [ChiSquare(0), ChiSquare(0.2), ChiSquare(500), KL(0.3), CVaR(0.3), WorstGroup()]


def conic_optimum(form, ambiguity, weights=None, size=D):
    losses, limits = form(cp.Variable(size))
    kept = np.flatnonzero(np.ones(losses.size) if weights is None else weights)
    shares = oracles.shares_of(weights, losses.size)[kept]
    risk, cones = oracles.conic_risk(ambiguity, losses[kept], shares, 1, GROUPS[kept % N])
    return oracles.solve(cp.Problem(cp.Minimize(risk), limits + cones))


@pytest.mark.parametrize("ambiguity", SETS, ids=repr)
@pytest.mark.parametrize("name", PROBLEMS)
def test_reaches_the_conic_optimum_within_its_gap(name, ambiguity):
    loss, jac, limits, form = PROBLEMS[name]
    for derivative, weights in (
        ({"jac": jac}, None),
        ({"vjp": lambda x, p: p @ jac(x)}, REPEATS),
        ({}, None),
    ):
        options = {"sample_weight": weights, "subgroups": GROUPS}
        found = minimize_risk(loss, np.zeros(D), ambiguity, **limits, **derivative, **options)
        best = conic_optimum(form, ambiguity, weights)
        assert found.value == pytest.approx(best, rel=1e-6)
        assert found.value == ambiguity.worst_case(loss(found.x), **options).value
        assert found.weights @ loss(found.x) == pytest.approx(found.value, rel=1e-9)
        if found.gap_is_proved:
            assert found.value - found.gap <= best + 1e-9 * abs(best)
        if "bounds" in limits or not derivative:
            assert found.gap_is_proved == bool(derivative)


@pytest.mark.parametrize("ambiguity", [ChiSquare(0.1), CVaR(0.5)], ids=repr)
def test_many_variables_need_no_hessian(ambiguity):
    M, centre = (
        sparse.random_array((300, 600), density=0.01, rng=0).tocsr(),
        np.linspace(-1, 1, 600),
    )
    found = minimize_risk(
        lambda x: M @ x + np.square(x - centre).sum() / 20,
        np.zeros(600),
        ambiguity,
        vjp=lambda x, p: p @ M + p.sum() * (x - centre) / 10,
        bounds=(0, 1),
    )
    x = cp.Variable(600)
    risk, cones = oracles.conic_risk(ambiguity, M @ x, np.full(300, 1 / 300), 300, None)
    objective = cp.Minimize(risk + cp.sum_squares(x - centre) / 20)
    best = oracles.solve(cp.Problem(objective, [x >= 0, x <= 1, *cones]))
    assert found.value == pytest.approx(best, rel=1e-6)


def test_thousands_of_free_variables_converge_past_the_rounding_of_the_value():
    M = sparse.random_array((20_000, 3000), density=10 / 3000, rng=2).tocsr()
    y = M @ np.random.default_rng(2).normal(size=3000)

    def vjp(x, weights):
        return 2 * (weights * (M @ x - y)) @ M + 2e-4 * x

    found = minimize_risk(
        lambda x: (M @ x - y) ** 2 + 1e-4 * x @ x, np.zeros(3000), ChiSquare(0.1), vjp=vjp
    )
    assert np.abs(vjp(found.x, found.weights)).sum() < 1e-5


@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(SETS[:5]), st.integers(-8, 8), st.integers(-5, 5), st.integers(0, 99))
def test_units_order_and_start_do_not_matter(ambiguity, loss_power, x_power, seed):
    rng, unit = np.random.default_rng(seed), 10.0**x_power
    L = 10.0**loss_power * rng.permutation(RETURNS) / unit
    limits = {"bounds": (0, None), "constraints": LinearConstraint(np.ones(D), unit, unit)}
    other = minimize_risk(L.dot, unit * rng.normal(size=D), ambiguity, jac=lambda x: L, **limits)
    usual = minimize_risk(RETURNS.dot, np.ones(D), ambiguity, jac=lambda x: RETURNS, **SIMPLEX)
    assert other.value == pytest.approx(usual.value * 10.0**loss_power, rel=2e-6, abs=0)
    assert other.x.min() >= 0
    assert other.x.sum() == pytest.approx(unit, rel=1e-9, abs=0)


@pytest.mark.parametrize("ambiguity", SETS[:2] + SETS[4:], ids=repr)
def test_an_exact_fit_converges(ambiguity):
    found = minimize_risk(lambda x: (A @ (x - 3)) ** 2, np.zeros(D), ambiguity, subgroups=GROUPS)
    assert found.x == pytest.approx(3, abs=1e-5)


@pytest.mark.parametrize("unit", [1, 1e8])
@pytest.mark.parametrize("ambiguity", [ChiSquare(3), KL(2), CVaR(0.1)], ids=repr)
def test_holds_cash_when_every_asset_is_too_risky(ambiguity, unit):
    L = np.column_stack([RETURNS, RETURNS[:, 0], np.zeros(N)])
    limits = {"bounds": (0, None), "constraints": [LinearConstraint(np.ones(6), unit, unit)] * 2}
    for derivative in {"jac": lambda x: L}, {"vjp": lambda x, p: p @ L}:
        found = minimize_risk(L.dot, np.ones(6), ambiguity, **derivative, **limits)
        assert found.x / unit == pytest.approx([0, 0, 0, 0, 0, 1], abs=1e-9)


def test_a_limit_that_is_always_met_does_not_block_the_start():
    limits = [SIMPLEX["constraints"], NonlinearConstraint(lambda x: x @ x, 0, 0.3)]
    found = minimize_risk(RETURNS.dot, [9, 3, 0, 0], CVaR(0.3), bounds=(0, 1), constraints=limits)
    best = conic_optimum(
        lambda x: (RETURNS @ x, [x >= 0, cp.sum(x) == 1, cp.sum_squares(x) <= 0.3]), CVaR(0.3)
    )
    assert found.value == pytest.approx(best, rel=1e-6)


def test_steps_back_from_where_the_loss_is_undefined():
    gains = np.where(np.arange(100) < 60, 1.0, -1.0)  # Kelly's bet on a 60% coin is a fifth.
    found = minimize_risk(lambda x: -np.log(1 + gains * x), -0.99, ChiSquare(0))
    assert found.x == pytest.approx([0.2], abs=1e-4)


def test_functions_may_overwrite_their_arguments_and_results():
    buffer, x0 = np.empty(N), np.ones(D)

    def loss(x):
        assert x.min() >= 0
        np.matmul(RETURNS, x, out=buffer)
        x[:] = np.nan
        return buffer

    found = minimize_risk(loss, x0, CVaR(0.3), **SIMPLEX)
    assert found.value == pytest.approx(conic_optimum(PROBLEMS["portfolio"][3], CVaR(0.3)))
    assert (x0 == 1).all()
    assert json.loads(json.dumps(found.to_dict()))["x"] == found.x.tolist()
    assert "estimated to be within" in str(found)


@pytest.mark.parametrize(
    ("loss", "options", "message"),
    [
        (PROBLEMS["squares"][0], {"max_iter": 2}, "Raise max_iter"),
        (lambda x: A[:, 0] + x.sum(), {"max_iter": 5}, "give bounds"),
        (RETURNS.dot, {"jac": lambda x: -RETURNS, **SIMPLEX}, "derivative is wrong"),
        (RETURNS.dot, {"jac": lambda x: RETURNS / 2, **SIMPLEX}, "derivative is wrong"),
        (lambda x: B - x @ x, {"jac": lambda x: 0 * A - 2 * x, "bounds": (0, 9)}, "not convex"),
    ],
)
def test_warns_when_it_falls_short(loss, options, message):
    with pytest.warns(ConvergenceWarning, match=message):
        found = minimize_risk(loss, np.ones(D), CVaR(0.3), **options)
    assert not found.converged


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": lambda x: 1.0}, "one value for each scenario"),
        ({"loss": lambda x: B * np.nan}, r"loss\(x0\) contains NaN at row 0"),
        ({"loss": lambda x: B[: 5 + (x == 1).all()]}, "6 values at x0, and 5 later"),
        ({"jac": lambda x: A.T}, r"shape \(120, 4\)"),
        ({"jac": lambda x: A * np.nan}, "jac is not finite"),
        ({"jac": A}, "jac must be a function"),
        ({"loss": lambda x: np.float32(A @ x)}, "too few digits"),
        ({"loss": (A + 9).dot}, "fall without end"),
        ({"vjp": lambda x, p: p}, "vjp returned 120"),
        ({"x0": [1, np.inf]}, "x0 contains infinity"),
        ({"bounds": [(0, 1)] * 3}, "or 4 of them"),
        ({"bounds": (1, 0)}, "allows no value"),
        ({"bounds": (0, 0.1), "constraints": SIMPLEX["constraints"]}, "No x was found"),
        ({"constraints": LinearConstraint(np.ones(3), 1, 1)}, "has 3 columns"),
        ({"constraints": [lambda x: x]}, "must be a LinearConstraint"),
        ({"ambiguity": WorstGroup()}, "needs subgroups"),
        ({"ambiguity": Wasserstein(0.1)}, "moves the features"),
    ],
)
def test_refusals(options, message):
    with pytest.raises((InputError, TypeError), match=message):
        minimize_risk(**{"loss": A.dot, "x0": np.ones(D)} | options)


@pytest.mark.parametrize("ambiguity", [ChiSquare(0.2), CVaR(0.3), WorstGroup()], ids=repr)
@pytest.mark.parametrize("name", ["portfolio", "squares"])
def test_each_variable_may_have_its_own_scale(name, ambiguity):
    (loss, jac, _, form), units = PROBLEMS[name], np.array([1e-5, 1, 1e4, 1e9])
    limits = {"bounds": (0, None), "constraints": LinearConstraint(1 / units, 1, 1)}
    for derivative in (
        {"jac": lambda x: sparse.csr_array(jac(x / units) / units)},
        {"vjp": lambda x, p: p @ jac(x / units) / units},
    ):
        options = derivative | (limits if name == "portfolio" else {}) | {"subgroups": GROUPS}
        found = minimize_risk(lambda x: loss(x / units), np.zeros(D), ambiguity, **options)
        assert found.value == pytest.approx(conic_optimum(form, ambiguity), rel=1e-6)
        assert found.value == ambiguity.worst_case(loss(found.x / units), subgroups=GROUPS).value


def test_a_start_at_one_variables_optimum_does_not_set_its_scale():
    found = minimize_risk(lambda x: (B - x[0]) ** 2 + (x[1] - 3) ** 2, [0, 3 + 1e-9], ChiSquare(0))
    assert found.x == pytest.approx([B.mean(), 3], abs=1e-3)


@pytest.mark.parametrize("ambiguity", [ChiSquare(0.2), CVaR(0.3), WorstGroup()], ids=repr)
def test_a_constraint_may_have_kinks(ambiguity):
    turnover = {"type": "ineq", "fun": lambda x: 0.2 - np.abs(x - 0.25).sum()}
    limits = [SIMPLEX["constraints"], turnover]
    found = minimize_risk(RETURNS.dot, np.ones(D), ambiguity, constraints=limits, subgroups=GROUPS)
    best = conic_optimum(
        lambda x: (RETURNS @ x, [cp.sum(x) == 1, cp.norm1(x - 0.25) <= 0.2]), ambiguity
    )
    assert found.value == pytest.approx(best, rel=2e-6)


@pytest.mark.parametrize("seed", range(4))
def test_differences_across_kinks_do_not_stop_it_early(seed):
    y = B + np.random.default_rng(seed).normal(size=N)
    found = minimize_risk(lambda x: np.abs(A @ x - y), np.zeros(D), WorstGroup(), subgroups=GROUPS)
    best = conic_optimum(lambda x: (cp.abs(A @ x - y), []), WorstGroup())
    assert found.value == pytest.approx(best, rel=2e-6)


@pytest.mark.parametrize("ambiguity", [ChiSquare(0.2), CVaR(0.3), WorstGroup()], ids=repr)
def test_the_idle_side_of_a_curved_constraint_rules_nothing_out(ambiguity):
    limit, options = NonlinearConstraint(lambda x: x @ x, 0, 1), {"subgroups": GROUPS}
    found = minimize_risk(lambda x: B**2 + x, 0.5, ambiguity, constraints=limit, **options)
    assert found.x == pytest.approx([-1], abs=1e-4)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("digits", [2, 15])
def test_a_linear_problem_under_cvar_ends_in_a_few_steps(digits, weighted):
    rng = np.random.default_rng(digits)
    L = (0.02 * rng.standard_t(4, (1000, D)) - [0, 0.005, 0.01, -0.1]).round(digits)
    weights = rng.poisson(1, 1000) if weighted else None
    found = minimize_risk(
        L.dot, np.ones(D), CVaR(0.1), jac=lambda x: L, sample_weight=weights, **SIMPLEX
    )
    best = conic_optimum(lambda x: (L @ x, [x >= 0, cp.sum(x) == 1]), CVaR(0.1), weights)
    assert found.gap_is_proved
    assert found.value - found.gap - 1e-10 <= best <= found.value + 1e-10
    assert found.n_iter <= 12
