import math

import numpy as np
import pytest
from coverage_checks import LAWS, LEVEL, SAMPLE_A, assert_covers, samples
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from riskbound import KL, ChiSquare, CVaR, WorstGroup, mean_bound, worst_case_bound
from riskbound.bounds.methods import duality
from riskbound.bounds.methods.ranks import bracket_quantile
from riskbound.bounds.summaries.bins import Bins

INF = math.inf
SETS = [CVaR(0.2), ChiSquare(1.0), KL(0.1)]
each_set = pytest.mark.parametrize("ambiguity", SETS, ids=repr)


@pytest.mark.parametrize(
    ("ambiguity", "t", "upper"),
    [(CVaR(0.2), 0.4, 0.5369521), (ChiSquare(1.0), 0.1, 0.4633134), (KL(0.1), 0.5, 0.3704751)],
)
def test_reference_values_at_a_fixed_t(ambiguity, t, upper):
    found = duality.bound_at(ambiguity.dual(100), Bins.of(SAMPLE_A), t, 0.05)
    assert found == pytest.approx(upper, abs=1e-7)


def test_reference_values_of_the_lattice():
    assert bracket_quantile(Bins.of(np.arange(1.0, 101)), 0.8, (0, INF), 0.0025) == (68, 91)
    found = worst_case_bound(SAMPLE_A, CVaR(0.2), bounds=(0, 1))
    assert (found.upper, found.estimate) == pytest.approx((0.5807921, 0.4475), abs=1e-7)
    tuned = worst_case_bound(SAMPLE_A, CVaR(0.2), bounds=(0, 1), reference=[0.4])
    assert tuned.upper == pytest.approx(0.5369521, abs=1e-7)


@pytest.mark.parametrize("ambiguity", SETS[1:], ids=repr)
def test_the_grid_takes_the_best_of_sixteen(ambiguity):
    dual = ambiguity.dual(100)
    best = min(duality.bound_at(dual, Bins.of(SAMPLE_A), t, 0.05 / 16) for t in dual.grid(0, 1))
    assert worst_case_bound(SAMPLE_A, ambiguity, bounds=(0, 1)).upper == pytest.approx(best)


def test_the_ends_of_a_long_lattice_cover_every_point_between(monkeypatch):
    ordered = np.append(np.zeros(900), np.linspace(0.2, 0.6, 100))
    arguments = CVaR(0.1).dual(1000), Bins.of(ordered), 0.1, 0.05
    by_ends = duality.bound_by_lattice(*arguments)
    monkeypatch.setattr(duality, "_MOST_LATTICE_POINTS", INF)
    by_all = duality.bound_by_lattice(*arguments)
    assert by_all < by_ends < by_all + 0.25 * (by_all - 0.4)


@each_set
@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize(("n", "tuned"), [(5, False), (60, True), (1000, False)])
def test_coverage(ambiguity, law, n, tuned):
    truth = ambiguity.worst_case(LAWS[law]).value
    options = {"bounds": (0, 1), "confidence_level": LEVEL}
    options["reference"] = LAWS[law][::20] if tuned else None
    uppers = [worst_case_bound(row, ambiguity, **options).upper for row in samples(law, n, 25)]
    assert_covers([upper < truth for upper in uppers])


@each_set
def test_trimmed_bound_covers_its_target_on_a_heavy_tail(ambiguity):
    population = (1 - (np.arange(100_000) + 0.5) / 100_000) ** -0.7
    options = {"bounds": (-INF, INF), "confidence_level": LEVEL}
    draws = np.random.default_rng(0).choice(population, (40, 400))
    found = [worst_case_bound(row, ambiguity, **options) for row in draws]
    kept = population[: round(100_000 * (1 - found[0].excluded_share))]
    truth = ambiguity.worst_case(kept).value
    assert_covers([certificate.upper < truth for certificate in found])
    assert "leaving out the highest 0.974% of the population" in found[0].statement


@pytest.mark.parametrize("ambiguity", [CVaR(0.1), ChiSquare(share=0.1)], ids=repr)
def test_vacuous_once_half_of_the_share_is_left_out(ambiguity):
    values = np.linspace(0, 1, 104)
    assert not worst_case_bound(values, ambiguity, bounds=(0, INF)).vacuous
    short = worst_case_bound(values[1:], ambiguity, bounds=(0, INF))
    assert (short.upper, short.vacuous) == (INF, True)


@each_set
def test_values_far_above_the_lower_limit_lose_nothing(ambiguity):
    noise = np.random.default_rng(0).random(2000)
    near = worst_case_bound(noise, ambiguity, bounds=(0, 1))
    far = worst_case_bound(1000 + noise, ambiguity, bounds=(0, 1001))
    assert far.upper - 1000 == pytest.approx(near.upper)


@each_set
@given(
    values=st.lists(st.floats(0, 1), min_size=1, max_size=3), scale=st.sampled_from([1e-200, 1e200])
)
def test_lies_above_the_estimate_at_any_scale(ambiguity, values, scale):
    unit = worst_case_bound(values, ambiguity, bounds=(0, 1))
    assert unit.estimate - 1e-9 <= unit.upper <= 1
    scaled = worst_case_bound(np.multiply(values, scale)[::-1], ambiguity, bounds=(0, scale))
    assert scaled.upper / scale == pytest.approx(unit.upper)


@each_set
def test_a_reference_narrows_and_an_unlike_one_stays_true(ambiguity):
    values, other = np.random.default_rng(0).beta(0.5, 8, (2, 1000))
    alone = worst_case_bound(values, ambiguity, bounds=(0, 1))
    assert worst_case_bound(values, ambiguity, bounds=(0, 1), reference=other).upper < alone.upper
    for unlike in ([0], [1], 1 - other):
        found = worst_case_bound(values, ambiguity, bounds=(0, 1), reference=unlike)
        assert alone.estimate < found.upper <= 1


@each_set
def test_booleans_follow_from_their_rate(ambiguity):
    errors = np.arange(100) < 3
    rate = mean_bound(errors).upper
    exact = ambiguity.worst_case([0, 1], sample_weight=[1 - rate, rate]).value
    assert worst_case_bound(errors, ambiguity).upper == pytest.approx(exact)


@pytest.mark.parametrize("ambiguity", [CVaR(1), ChiSquare(0), KL(0)], ids=repr)
def test_a_set_of_one_point_gives_the_mean(ambiguity):
    assert worst_case_bound(SAMPLE_A, ambiguity, bounds=(0, 1)).upper == pytest.approx(0.2818202)


@pytest.mark.parametrize("bounds", [(0, 1), (0, INF)])
def test_worst_group_gives_each_group_the_full_level(bounds):
    values, groups = np.tile(SAMPLE_A, 3), np.arange(300) % 3
    each = [mean_bound(SAMPLE_A, bounds=bounds)]
    worst = worst_case_bound(values, WorstGroup(), bounds=bounds, subgroups=groups)
    assert worst.upper == max(c.upper for c in each)
    assert worst.excluded_share == max(c.excluded_share for c in each)
    assert worst.estimate == pytest.approx(WorstGroup().worst_case(values, subgroups=groups).value)


def test_units_give_the_worst_share_of_units():
    units = np.repeat(np.arange(100), 8)
    found = worst_case_bound(SAMPLE_A[units], CVaR(0.2), bounds=(0, 1), units=units)
    assert (found.upper, found.n) == pytest.approx((0.5807921, 100))
    assert found.target == "the mean over the worst 20% of units"


@pytest.mark.parametrize(
    ("ambiguity", "options", "error", "message"),
    [
        (0.1, {}, TypeError, "ambiguity must be a set"),
        (WorstGroup(), {}, ValueError, "needs subgroups"),
        (CVaR(0.1), {"bounds": None}, ValueError, "bounds is required"),
        (CVaR(0.1), {"reference": SAMPLE_A[::-1]}, ValueError, "the values being certified"),
        (CVaR(0.1), {"reference": [0, 2]}, ValueError, "reference is 2.0 at row 1"),
    ],
)
def test_bad_input(ambiguity, options, error, message):
    with pytest.raises(error, match=message):
        worst_case_bound(SAMPLE_A, ambiguity, **{"bounds": (0, 1)} | options)


@pytest.mark.parametrize(
    ("values", "excess"),
    [(np.linspace(0, 1, 10_000) ** 0.1, 0.0005), (np.append(0, np.full(999, 0.47)), 0.04)],
    ids=["a tail near the limit", "a tie at the quantile"],
)
def test_rounding_to_the_lattice_costs_little(values, excess):
    found = worst_case_bound(values, CVaR(0.1), bounds=(0, 1))
    assert 0 < found.upper - found.estimate < excess


def test_worst_group_divides_the_chance_of_failure_among_columns():
    columns = {"a": np.arange(300) % 3, "b": np.arange(300) // 100}
    found = worst_case_bound(np.tile(SAMPLE_A, 3), WorstGroup(), bounds=(0, 1), subgroups=columns)
    assert found.upper == pytest.approx(
        mean_bound(SAMPLE_A, bounds=(0, 1), confidence_level=0.975).upper
    )


def test_worst_group_covers_exactly_when_the_groups_seen_are_random():
    # Every outcome of six rows, from a common group and a worse one that is often unseen.
    n, rare, rates, miss = 6, 0.15, (0.7, 0.79), 0.0
    for size in range(n + 1):
        sizes = (n - size, size)
        for ones in np.ndindex(n - size + 1, size + 1):
            values = np.concatenate([np.arange(m) < k for m, k in zip(sizes, ones, strict=True)])
            groups = np.repeat([0, 1], sizes)
            found = worst_case_bound(values, WorstGroup(), subgroups=groups, confidence_level=0.7)
            chance = stats.binom.pmf(size, n, rare) * stats.binom.pmf(ones, sizes, rates).prod()
            miss += chance * (found.upper < rates[size > 0])
    assert 0.1 < miss <= 0.3


def test_a_trimmed_claim_says_whose_top_it_leaves_out_and_when():
    values, groups = np.tile(SAMPLE_A, 4), np.arange(400) % 2
    tail = worst_case_bound(values, CVaR(0.2), bounds=(0, INF))
    assert "of the population before the worst case is taken, is at most" in tail.statement
    worst = worst_case_bound(values, WorstGroup(), bounds=(0, INF), subgroups=groups)
    assert "worst subgroup seen, leaving out the highest 2.62% of each subgroup," in worst.statement


@pytest.mark.parametrize("ambiguity", [ChiSquare(), ChiSquare(9.0), KL(2.0)], ids=repr)
@pytest.mark.parametrize("n", [1000, 200_000])
def test_width_without_a_reference_shrinks_as_fast_as_with_one(ambiguity, n):
    values, others = np.random.default_rng(0).beta(8, 1, (2, n))
    alone = worst_case_bound(values, ambiguity, bounds=(0, 1))
    tuned = worst_case_bound(values, ambiguity, bounds=(0, 1), reference=others)
    assert 1 < (alone.upper - alone.estimate) / (tuned.upper - tuned.estimate) < 3
