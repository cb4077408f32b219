"""`optimal_value_bound`: its premise by exact enumeration, and its coverage by simulation."""

import json
import math
from collections import namedtuple

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import binom

from riskbound import (
    KL,
    ChiSquare,
    CVaR,
    InputError,
    WorstGroup,
    minimize_risk,
    optimal_value_bound,
)

# Three decisions' losses in three scenarios. The first looks best until its rare loss is seen.
TABLE = np.array([[0.1, 0.2, 1.0], [0.45, 0.1, 0.3], [0.25, 0.35, 0.2]])
CHANCES = np.array([0.5, 0.42, 0.08])
SETS = [ChiSquare(0), ChiSquare(0.5), ChiSquare(20), KL(0.3), CVaR(0.2)]


def risks(ambiguity, counts):
    return np.array([ambiguity.worst_case(losses, counts).value for losses in TABLE])


@pytest.mark.parametrize("ambiguity", SETS, ids=repr)
def test_a_batch_is_optimistic_on_average_and_less_so_when_larger(ambiguity):
    means = []
    for size in 1, 2, 3, 5, 8:
        counts = [(i, j, size - i - j) for i in range(size + 1) for j in range(size + 1 - i)]
        ways = [math.factorial(size) / math.prod(map(math.factorial, c)) for c in counts]
        chances = ways * np.prod(CHANCES**counts, axis=1)
        means.append(chances @ [risks(ambiguity, c).min() for c in counts])
    assert (np.diff([*means, risks(ambiguity, CHANCES).min()]) >= -1e-12).all()


def test_the_worst_group_of_a_batch_is_pessimistic():
    pairs = [[a, b] for a in (0, 1) for b in (0, 1)]  # Both groups' true mean is a half.
    assert np.mean([WorstGroup().worst_case(p, subgroups=[0, 1]).value for p in pairs]) == 0.75


@pytest.mark.parametrize("ambiguity", [SETS[0], SETS[1], SETS[4]], ids=repr)
def test_coverage(ambiguity):
    truth, rng, n_runs, misses = risks(ambiguity, CHANCES), np.random.default_rng(0), 60, 0
    for _ in range(n_runs):
        found = optimal_value_bound(
            lambda s: risks(ambiguity, np.bincount(s, minlength=3)).argmin(),
            lambda x, s: TABLE[x, s],
            rng.choice(3, 100, p=CHANCES),
            ambiguity,
            bounds=(0.1, 1),
            n_batches=10,
            confidence_level=0.6,
        )
        misses += not found.lower <= truth.min() <= truth[found.x] <= found.upper
    assert misses <= binom.ppf(0.99, n_runs, 0.4)


def test_the_lower_bound_fails_as_often_as_it_may_and_no_more():
    # With one decision and batches of one coin toss, the chance of a miss is a binomial sum.
    def lower(ones):
        tosses = np.arange(40) < ones
        return optimal_value_bound(
            len, lambda x, s: 1.0 * s, tosses, bounds=(0, 1), n_batches=40
        ).lower

    lowers = np.array([lower(ones) for ones in range(41)])
    misses = [binom.pmf(np.arange(41), 40, p) @ (lowers > p) for p in lowers[1:] - 1e-9]
    assert 0.02 < max(misses) <= 0.025


DRAWS = np.random.default_rng(0).random(400)


def median_bound(scenarios=DRAWS, solve=np.median, **options):
    return optimal_value_bound(
        solve, lambda x, s: abs(s - x), scenarios, **{"bounds": (0, 1)} | options
    )


def test_the_held_out_scenarios_choose_nothing():
    solved, judged = [], []

    def solve(some, ambiguity):
        solved.append((set(some), ambiguity.radius))
        return np.median(some) + (0.2 - ambiguity.radius) ** 2 * (len(some) > 10)

    def loss(x, some):
        judged.append(set(some))
        return abs(some - x)

    found = optimal_value_bound(solve, loss, DRAWS, bounds=(0, 1), radii=[0.7, 0.2, 0.6])
    choosing, batches = solved[:16], solved[16:]
    assert (found.radius, choosing[-1][1], found.radii.tolist()) == (0.2, 0.2, [0.2, 0.6, 0.7])
    assert len(judged[15]) == found.decision.n == 200
    assert not any(judged[15] & some for some in [s for s, _ in choosing] + judged[:15])
    assert {radius for _, radius in batches} == {0}
    assert len(set().union(*(some for some, _ in batches))) == 40 * 10
    assert "chosen" in str(found)
    assert json.loads(json.dumps(found.to_dict()))["regret"] == found.upper - found.lower


def test_a_rough_minimum_lowers_the_bound_by_its_gap():
    def bound(tol):
        def solve(s):
            return minimize_risk(
                lambda x: abs(s - x),
                0,
                CVaR(0.5),
                jac=lambda x: np.sign(x - s),
                bounds=(0, 1),
                tol=tol,
            )

        return median_bound(solve=solve, ambiguity=CVaR(0.5), n_batches=10)

    assert bound(0.3).lower < bound(1e-6).lower < 0.375 < bound(1e-6).upper


@pytest.mark.parametrize(
    ("scenarios", "column"),
    [
        (pd.DataFrame({"d": DRAWS}, index=np.arange(400)[::-1]), lambda s: s["d"]),
        (pl.DataFrame({"d": DRAWS}), lambda s: s["d"]),
        ({"d": DRAWS, "e": DRAWS}, lambda s: s["d"]),
        ((DRAWS, pd.Series(DRAWS)), lambda s: s[1]),
        (DRAWS.tolist(), np.array),
    ],
)
def test_scenarios_keep_their_form(scenarios, column):
    found = optimal_value_bound(
        lambda s: np.median(column(s)), lambda x, s: abs(column(s) - x), scenarios, bounds=(0, 1)
    )
    assert found.to_dict() == median_bound().to_dict()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ambiguity": WorstGroup()}, "no lower bound"),
        ({"ambiguity": ChiSquare()}, "depends on the number"),
        ({"bounds": (0, math.inf)}, "must be finite"),
        ({"bounds": (0, 0.3)}, "outside bounds"),
        ({"solve": np.max}, "does not minimise"),
        ({"solve": lambda s: None}, "returned None"),
        ({"solve": lambda s: minimize_risk(lambda x: abs(s - x), 0)}, "the same ambiguity"),
        ({"scenarios": DRAWS[:5]}, "at least 10"),
        ({"scenarios": (DRAWS, DRAWS[1:])}, "equally long"),
        ({"n_batches": 401}, "only 400"),
        ({"radii": [-1]}, "zero or more"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        median_bound(**options)


def test_the_decision_survives_a_solver_that_overwrites_it():
    draws, model = np.random.default_rng(0).random(400), {}
    Scenarios = namedtuple("Scenarios", "draws")

    def fit(some):
        model["x"] = np.median(some.draws)
        return model

    found = optimal_value_bound(
        fit, lambda m, some: abs(some.draws - m["x"]), Scenarios(draws), bounds=(0, 1)
    )
    plain = optimal_value_bound(np.median, lambda x, some: abs(some - x), draws, bounds=(0, 1))
    assert (found.x["x"], found.lower, found.upper) == (plain.x, plain.lower, plain.upper)


def test_a_solver_that_fails_alike_on_all_small_batches_is_refused():
    def shrunken(some):
        return np.median(some) if len(some) > 50 else 0.0

    draws = np.random.default_rng(0).random(400)
    with pytest.raises(InputError, match="does not minimise"):
        optimal_value_bound(shrunken, lambda x, some: abs(some - x), draws, bounds=(0, 1))


def test_a_bad_loss_is_named_by_its_scenario():
    draws = np.where(np.arange(100) == 37, 2.0, 0.5)
    with pytest.raises(InputError, match="is 2 for scenario 37 "):
        optimal_value_bound(lambda some: 0, lambda x, some: some, draws, bounds=(0, 1))
