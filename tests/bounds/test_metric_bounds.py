"""Bounds on metrics: known values, and exact chances of failure on small laws."""

import itertools
from functools import cache

import numpy as np
import pytest
from scipy import optimize, stats

from riskbound.bounds.methods import roc
from riskbound.bounds.methods.auc import _least_shares, auc, auc_difference
from riskbound.bounds.methods.calibration import calibration_error
from riskbound.bounds.methods.estimate import Estimate, largest_gap
from riskbound.bounds.methods.mcc import mcc, mcc_by_class
from riskbound.bounds.methods.ratios import (
    Evidence,
    explained_variance,
    mean_of_first,
    ratio,
    ratio_difference,
)
from riskbound.bounds.methods.strata import Strata
from riskbound.bounds.methods.two_rates import PlausibleRates, difference_lower
from riskbound.bounds.summaries.points import Points
from riskbound.bounds.summaries.scores import Scores

POSITIVES, NEGATIVES = [2, 4, 5, 6], [1, 1, 2, 3, 4]
DELTA = 0.25


def scores(values):
    return Scores((np.array(values, dtype=float),))


@cache
def tallies(n, kinds):
    return np.array([c for c in itertools.product(range(n + 1), repeat=kinds) if sum(c) == n])


def laws(kinds, seed=0):
    """Return many laws on a few points, most of them lopsided."""
    found = np.random.default_rng(seed).dirichlet(np.full(kinds, 0.4), 1500) + 1e-9
    return found / found.sum(axis=1, keepdims=True)


def chances(law, counts):
    """Return each sample's chance under each law, with a row for each law."""
    ways = stats.multinomial.logpmf(
        counts, counts[0].sum(), np.full(law.shape[1], 1 / law.shape[1])
    )
    return np.exp(ways + np.log(law * law.shape[1]) @ counts.T)


def both(first, second):
    return (first[:, :, None] * second[:, None]).reshape(len(first), -1)


def worst_miss(estimates, weights, truths, delta=DELTA):
    """Return the greatest exact chance, over the laws, that either side misses."""
    lower, upper = np.array([(one.at_least(delta), one.at_most(delta)) for one in estimates]).T
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    misses = lower > truths[:, None] + 1e-12, upper < truths[:, None] - 1e-12
    worst = max((weights * miss).sum(axis=1).max() for miss in misses)
    assert worst > 0, "The bounds are too wide for this check to show anything."
    return worst


def test_known_values():
    def near(*values):
        return pytest.approx(values, abs=1e-6)

    many = scores(POSITIVES * 100), scores(NEGATIVES * 100)
    assert auc(scores(POSITIVES), scores(NEGATIVES)).between(0.05) == near(0.136398, 0.999551)
    assert auc(*many).between(0.05) == near(0.816146, 0.877424)
    assert roc.ks(*many).between(0.05) == near(0.388165, 0.610277)
    assert tuple(np.ravel(roc.roc_band(*many, np.array([0.25]), 0.05))) == near(0.496059, 0.802545)
    pair = np.c_[POSITIVES * 100, [3, 1, 5, 6] * 100], np.c_[NEGATIVES * 100, NEGATIVES * 100]
    assert auc_difference(*pair).between(0.05) == near(0.076387, 0.174927)
    assert mcc(np.array([[75.0, 5], [2, 18]])).between(0.05) == near(0.555965, 0.932649)
    halves = Points.of_counts([[0, 0.01], [1, 0.01]], 50)
    assert (explained_variance(halves, (0, 1), 0.1).at_least(0.025),) == near(0.942376)


def test_the_least_share_is_approached_from_below():
    counts, n = np.array([2.0, 3, 50, 999, 1000]), 1000

    def excess(q, p, z):
        return n * stats.entropy([p, 1 - p], [q, 1 - q]) - z * z / 2

    for z in (0.0, 0.3, 2.0, 7.0):
        for p, q in zip((counts - 1) / n, _least_shares(counts, n, np.array([z])), strict=True):
            exact = optimize.brentq(excess, 1e-30, p, (p, z), xtol=1e-15) if z else p
            assert exact - 2e-5 < q <= exact + 1e-12


def ranked_cases(m, n):
    of_m, of_n, first, second = tallies(m, 3), tallies(n, 3), laws(3), laws(3, 1)
    samples = [
        [scores(np.repeat([0, 1, 2], c)) for c in pair] for pair in itertools.product(of_m, of_n)
    ]
    return samples, both(chances(first, of_m), chances(second, of_n)), first, second


@pytest.mark.parametrize(("m", "n"), [(1, 8), (3, 3)])
def test_the_auc_is_covered(m, n):
    samples, weights, first, second = ranked_cases(m, n)
    truths = (first * (second.cumsum(axis=1) - second / 2)).sum(axis=1)
    assert worst_miss([auc(*one) for one in samples], weights, truths) <= DELTA


def test_ks_and_a_point_of_the_roc_curve_are_covered():
    samples, weights, first, second = ranked_cases(4, 4)
    heights = (second.cumsum(axis=1) - first.cumsum(axis=1)).max(axis=1)
    assert worst_miss([roc.ks(*one) for one in samples], weights, heights) <= DELTA
    curves = (np.pad(law[:, ::-1].cumsum(axis=1), [(0, 0), (1, 0)]) for law in (second, first))
    recalls = np.array([np.interp(0.5, *curve) for curve in zip(*curves, strict=True)])
    lower = np.array([roc.recalls_lower(*one, np.array([0.5]), DELTA)[0] for one in samples])
    assert 0 < (weights * (lower > recalls[:, None])).sum(axis=1).max() <= DELTA


def test_the_search_for_the_best_cut_is_no_tighter_than_every_cut(monkeypatch):
    random = np.random.default_rng(0)
    pair = scores(random.normal(1, size=30_000)), scores(random.normal(size=30_000))
    quick = roc.ks(*pair).at_most(0.025)
    monkeypatch.setattr(roc, "_CUT_TOLERANCE", 0)
    assert 0 <= quick - roc.ks(*pair).at_most(0.025) < 1e-4


def correlation(tn, fp, fn, tp):
    return (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))


def test_the_matthews_correlation_is_covered():
    counts, law = tallies(9, 4), laws(4)
    estimates = [mcc(one.reshape(2, 2) * 1.0) for one in counts]
    assert worst_miss(estimates, chances(law, counts), correlation(*law.T)) <= DELTA


@pytest.mark.parametrize("share", [0.05, 0.6])
def test_the_matthews_correlation_is_covered_by_class(share):
    counts, first, second, sizes = tallies(9, 2), laws(2), laws(2, 1), np.array([9.0, 9])
    strata = Strata(sizes, np.array([1 - share, share]))
    estimates = [
        mcc_by_class(np.array(pair), strata, sizes) for pair in itertools.product(counts, counts)
    ]
    truths = correlation(*(1 - share) * first.T, *share * second.T)
    assert (
        worst_miss(estimates, both(chances(first, counts), chances(second, counts)), truths)
        <= DELTA
    )


def test_a_weighted_mean_is_covered():
    rows = np.array([[0, 0.1], [0.1, 0.1], [0, 2], [2, 2]])
    counts, law, possible = tallies(4, 4), laws(4), [Points.of_counts([*rows, [0, 0]])]
    estimates = [ratio(Evidence([Points.of_counts(rows, c)], possible), (0, 1)) for c in counts]
    assert worst_miss(estimates, chances(law, counts), np.divide(*(law @ rows).T)) <= DELTA


@pytest.mark.parametrize("shares", [(0.9, 0.1), (0.5, 0.3, 0.2)])
def test_a_subgroups_mean_is_covered_by_class(shares):
    # A row is outside the subgroup, or inside with a value of 0 or 1.
    rows, k = np.array([[0, 0], [0, 1], [1, 1]]), len(shares)
    counts = tallies(3, 3) if k == 2 else np.pad(tallies(4, 2), [(0, 0), (1, 0)])
    each = [laws(3, seed) for seed in range(k)]
    if k > 2:
        each = [
            np.pad(laws(2, seed), [(0, 0), (1, 0)], constant_values=1e-300) for seed in range(k)
        ]
    strata, weights = Strata(np.full(k, counts[0].sum()), np.array(shares)), np.ones((1500, 1))
    for law in each:
        weights = both(weights, chances(law, counts))
    estimates = [
        ratio(
            Evidence([Points.of_counts(rows, c) for c in cs], [Points.of_counts(rows)] * k, strata),
            (0, 1),
        )
        for cs in itertools.product(counts, repeat=k)
    ]
    truths = np.divide(*(np.tensordot(shares, each, 1) @ rows).T)
    assert worst_miss(estimates, weights, truths, 0.4) <= 0.4


def test_a_split_that_the_model_has_learned_from_is_covered():
    """The model predicts the table's commonest class, which flatters it on a stratified holdout."""
    n_labels, size, shares = 60, 30, np.linspace(0.05, 0.95, 181)
    rows, misses = np.array([[0, 1], [1, 1]]), []
    for ones in range(n_labels + 1):
        held = np.array([size - ones // 2, ones // 2], dtype=float)
        strata = Strata(held, np.array([n_labels - ones, ones]) / n_labels, n_labels)
        wrong = int(2 * ones < n_labels)
        draws = [Points.of_counts([[at == wrong, 1]], held[at]) for at in (0, 1)]
        evidence = Evidence(draws, [Points.of_counts([*rows, [0, 0]])] * 2, strata)
        misses.append(ratio(evidence, (0, 1)).at_most(DELTA) < (shares if wrong else 1 - shares))
    weights = stats.binom.pmf(np.arange(n_labels + 1)[:, None], n_labels, shares)
    assert 0 < (weights * misses).sum(axis=0).max() <= DELTA


def test_a_difference_in_precision_is_covered():
    # True positives of both, of the first alone; false positives of the second alone.
    rows = np.array([[1, 1, 1, 1], [1, 1, 0, 0], [0, 0, 0, 1]])
    every = [[y * a, a, y * b, b] for y, a, b in itertools.product((0, 1), repeat=3)]
    counts, law = tallies(7, 3), laws(3)
    estimates = [
        ratio_difference(Evidence([Points.of_counts(rows, c)], [Points.of_counts(every)]))
        for c in counts
    ]
    top, bottom, other_top, other_bottom = (law @ rows).T
    lower = np.array([one.at_least(0.45) for one in estimates])
    missed = (
        chances(law, counts) * (lower > (top / bottom - other_top / other_bottom)[:, None])
    ).sum(axis=1)
    assert missed.max() <= 0.45
    assert lower.max() > 0


@pytest.mark.parametrize("by_class", [False, True])
def test_the_calibration_error_is_covered(by_class):
    # Forecasts are 0.1 or 0.8. A kind of row is its class and then its forecast.
    rows = np.array([[y - p, 1, y] for y in (0, 1) for p in (0.1, 0.8)])
    if by_class:
        counts, first, second = tallies(7, 2), laws(2), laws(2, 1)
        law, weights = (
            np.c_[0.7 * first, 0.3 * second],
            both(chances(first, counts), chances(second, counts)),
        )
        counts = np.array([np.append(*pair) for pair in itertools.product(counts, counts)])
        strata, parts = Strata(np.array([7.0, 7]), np.array([0.7, 0.3])), [[[0], [2]], [[1], [3]]]
    else:
        counts, law, strata, parts = tallies(9, 4), laws(4), None, [[[0, 2]], [[1, 3]]]
        weights = chances(law, counts)
    estimates = [
        calibration_error(
            [[Points.of_counts(rows[at], c[at]) for at in one] for one in parts],
            strata,
            strata and strata.sizes,
        )
        for c in counts
    ]
    masses = law * rows[:, 0]
    assert (
        worst_miss(estimates, weights, np.abs(masses[:, :2] + masses[:, 2:]).sum(axis=1)) <= DELTA
    )


@pytest.mark.parametrize("sizes", [(12, 7), (4, 4, 3)])
def test_the_largest_gap_is_covered_on_both_sides_at_once(sizes):
    counts = np.array(list(itertools.product(*(range(n + 1) for n in sizes))))
    gaps = [largest_gap(list(map(Estimate.of_rate, one, sizes))) for one in counts]
    lower, upper = np.array([one.between(DELTA) for one in gaps]).T
    rates = np.random.default_rng(0).beta(0.7, 0.7, (1000, 1, len(sizes)))
    rates[:300] = rates[:300, :, :1]
    truths, weights = np.ptp(rates, axis=2), stats.binom.pmf(counts, sizes, rates).prod(axis=2)
    assert 0 < (weights * ((lower > truths) | (upper < truths))).sum(axis=1).max() <= DELTA


@pytest.mark.parametrize(("m", "n", "delta"), [(1, 6, 0.3), (20, 7, 0.025)])
def test_the_difference_of_two_rates_is_covered_with_nothing_to_spare(m, n, delta):
    first, second = ([PlausibleRates(k, size, delta) for k in range(size + 1)] for size in (m, n))
    lower = np.array([[difference_lower(a, b, delta) for b in second] for a in first])
    rates = np.linspace(0, 1, 81)
    first, second = (stats.binom.pmf(np.arange(k + 1), k, rates[:, None]) for k in (m, n))
    missed = lower > np.subtract.outer(rates, rates)[..., None, None]
    assert 0.85 * delta < np.einsum("ak,bj,abkj->ab", first, second, missed).max() <= delta


def test_leaving_out_far_counts_keeps_the_difference_of_two_rates_covered():
    m, n, delta = 400, 3, 0.05
    first, second = ([PlausibleRates(k, size, delta) for k in range(size + 1)] for size in (m, n))
    assert first[m // 2].counts.size < 0.6 * m
    rates = np.linspace(0, 1, 41)
    many, few = (stats.binom.pmf(np.arange(k + 1), k, rates[:, None]) for k in (m, n))
    lower = np.array([[difference_lower(a, b, delta) for b in second] for a in first])
    missed = lower > np.subtract.outer(rates, rates)[..., None, None]
    assert 0.85 * delta < np.einsum("ak,bj,abkj->ab", many, few, missed).max() <= delta


def test_a_split_of_many_classes_with_unknown_shares_is_covered():
    """The model is right on the table's commonest class alone. All its labels are enumerated."""
    counts, law = tallies(15, 3), np.vstack([np.full(3, 1 / 3), laws(3)[:200]])
    possible, limits = [Points.of_counts([[0, 1], [1, 1], [0, 0]])] * 3, []
    for one in counts:
        held = 20.0 * one
        draws = [Points.of_counts([[at == one.argmax(), 1]], held[at]) for at in range(3)]
        evidence = Evidence(draws, possible, Strata(held, one / 15, 15))
        limits.append(ratio(evidence, (0, 1)).at_least(0.4))
    missed = np.array(limits) > law[:, counts.argmax(axis=1)]
    assert 0 < (chances(law, counts) * missed).sum(axis=1).max() <= 0.4


def test_many_levels_at_once_are_no_tighter_than_each_alone():
    random, z = np.random.default_rng(0), np.array([0.0, 0.7, 1.5, 2.6])
    x, w = random.beta(2, 5, 300), random.uniform(0, 3, 300)
    possible = [Points.of_counts([[0, 3], [3, 3], [0, 0]])]
    weighted = ratio(Evidence([Points.of([w * x, w])], possible), (0, 1))
    for found in (weighted, weighted.negated(), auc(scores(x[:100] + 0.2), scores(x[100:]))):
        alone = np.array([found.at_least(delta) for delta in stats.norm.sf(z)])
        assert (found.lower(z) <= alone).all()
        assert found.value - found.lower(z)[-1] < 1.15 * (found.value - alone[-1])


def test_coarse_summaries_only_widen_and_not_by_much():
    random = np.random.default_rng(0)
    x, w = random.beta(2, 5, 20_000), random.uniform(0, 3, 20_000)
    possible = [Points.of_counts([[0, 3], [3, 3], [0, 0]])]
    exact, coarse = Points.of([w * x, w]), Points.of([w[:9] * x[:9], w[:9]])
    for at in np.array_split(np.arange(9, x.size), 7):
        coarse = coarse.merge(Points.of([w[at] * x[at], w[at]]), 2048)
    assert coarse.counts.size <= 2048
    assert coarse.size == x.size
    pairs = [
        [ratio(Evidence([one], possible), (0, 1)) for one in (exact, coarse)],
        [mean_of_first(one, (0, 3)) for one in (exact, coarse)],
    ]
    whole = [scores(x + 0.1), scores(random.beta(2, 5, 30_000))]
    rounded = [one.coarsened(512) for one in whole]
    assert rounded[0].lows.values.size <= 2048
    pairs += [[bound(*whole), bound(*rounded)] for bound in (auc, roc.ks)]
    for fine, rough in pairs:
        (low, high), (wide_low, wide_high) = fine.between(0.05), rough.between(0.05)
        assert wide_low <= low < high <= wide_high
        assert wide_high - wide_low < 1.35 * (high - low)
        assert rough.value == pytest.approx(fine.value, abs=1e-3)
