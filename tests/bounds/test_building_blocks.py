"""Empirical likelihood, several samples at once, and roots."""

import itertools

import cvxpy as cp
import numpy as np
import pytest
from scipy import stats

from riskbound.bounds.methods.binomial import rate_lower
from riskbound.bounds.methods.gaffke import gaffke_lower
from riskbound.bounds.methods.likelihood import likelihood_bounds
from riskbound.bounds.methods.roots import last_positive
from riskbound.bounds.methods.samples import corners, weighted_sum_lower
from riskbound.bounds.summaries.bins import Bins

TWO = np.array([2.0])


def test_known_values():
    values = np.arange(1, 11) / 10
    assert likelihood_bounds(values, np.ones(10), 0)(TWO) == pytest.approx(0.272611, abs=1e-6)
    assert gaffke_lower(Bins.of(values), 0, stats.norm.sf(2)) == pytest.approx(0.318363, abs=1e-6)
    x, y = corners(1, 1, 0.025)
    assert (x[15], y[15]) == pytest.approx((1.484180, 1.569005), abs=1e-6)
    assert (rate_lower(18, 20, x) + rate_lower(10, 20, y) - 1).min() == pytest.approx(
        0.043096, 2e-5
    )
    hits, sizes = np.array([[18], [15], [10]]), np.full(3, 20.0)
    macro = weighted_sum_lower(lambda z: rate_lower(hits, 20, z), np.full(3, 1 / 3), sizes, 0.025)
    assert macro == pytest.approx(0.557885, abs=1e-6)


def test_the_likelihood_bound_is_the_least_mean_over_its_ball():
    values = np.array([0, 0.2, 0.3, 0.7, 0.8])
    q = cp.Variable(5)
    ball = [cp.sum(q) == 1, -cp.sum(cp.log(5 * q)) <= 2]
    least = cp.Problem(cp.Minimize(values @ q), ball).solve(cp.CLARABEL)
    found = likelihood_bounds(np.append(values[1:], 0.9), np.ones(5), 0)(TWO)[0]
    assert least - 1e-3 < found <= least + 1e-6


@pytest.mark.parametrize("n", [1, 2, 7, 60, 5000])
def test_the_likelihood_bound_is_below_gaffkes(n):
    random, z = np.random.default_rng(n), np.array([0, 0.5, 2, 4])
    for values in (random.random(n), random.lognormal(0, 2, n), (random.random(n) < 0.9) * 1.0):
        exact = [gaffke_lower(Bins.of(values), -0.1, delta) for delta in stats.norm.sf(z)]
        assert (likelihood_bounds(values, np.ones(n), -0.1)(z) <= np.add(exact, 1e-12)).all()


@pytest.mark.parametrize("delta", [1e-9, 0.025, 0.45])
@pytest.mark.parametrize("ratio", [1, 3, 1e4])
def test_some_corner_holds_with_the_stated_chance(ratio, delta):
    x, y = corners(ratio, 1, delta)
    # The other way to add up the staircase.
    missed = stats.norm.sf(y[0]) - np.diff(stats.norm.sf(y[::-1]), prepend=1) @ stats.norm.sf(
        x[::-1]
    )
    assert missed == pytest.approx(delta, rel=1e-6)
    assert missed <= delta * (1 + 1e-12)


def test_a_sum_of_three_rates_is_covered():
    sizes, shares, delta = np.array([2.0, 3, 5]), np.array([0.5, 0.3, 0.2]), 0.25
    counts = np.array(list(itertools.product(range(3), range(4), range(6))))
    bounds = [
        weighted_sum_lower(
            lambda z, k=k: rate_lower(k[:, None], sizes[:, None], z), shares, sizes, delta
        )
        for k in counts
    ]
    rates = np.random.default_rng(0).beta(0.5, 0.5, (2000, 1, 3))
    chances = stats.binom.pmf(counts, sizes, rates).prod(axis=2)
    assert (chances * (bounds > rates @ shares)).sum(axis=1).max() <= delta


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(0, 9, 3), (0, np.inf, 3), (-np.inf, 9, 3), (5, 9, 5), (0, 1, 1)],
)
def test_a_root_is_approached_from_its_safe_side(low, high, expected):
    for excess in (lambda r: 27 - r**3, lambda r: max(3 - r, 0)):
        assert expected - 1e-8 < last_positive(excess, low, high) <= expected
    assert last_positive(lambda r: -1.0, -np.inf, 0) == -np.inf


def test_samples_of_very_unequal_sizes_keep_a_weighted_sum_tight():
    sizes = np.array([100.0, 5000, 5000])
    found = weighted_sum_lower(
        lambda z: rate_lower(0.9 * sizes[:, None], sizes[:, None], z),
        np.full(3, 1 / 3),
        sizes,
        0.05,
    )
    assert 0.87 < found < 0.9 - 1.645 * np.sqrt((0.01 / sizes).sum())
