"""The computed bound against independent routes to the same number."""

import math
from functools import partial

import numpy as np
import pytest
from scipy import stats

from riskbound import mean_bound
from riskbound.bounds.methods.dirichlet import lower_quantiles

SAMPLE = np.arange(100) / 200


def exact_chance_below(points, level):
    """P(a uniformly weighted average of the points < level), as a race between two queues."""
    under, over = level - points[points < level], points[points > level] - level
    chance = np.append(0.0, np.ones(under.size))
    for diagonal in range(2, under.size + over.size + 1):
        i = np.arange(max(1, diagonal - over.size), min(under.size, diagonal - 1) + 1)
        a, b = under[i - 1], over[diagonal - i - 1]
        chance[i] = (a * chance[i] + b * chance[i - 1]) / (a + b)
    return chance[-1]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0.3], 0.9650000),
        ([0.1, 0.2, 0.3, 0.4, 0.5], 0.6235526),
        ([0] * 100, 0.0295130),
        ([1] * 3 + [0] * 97, 0.0757108),
        (SAMPLE, 0.2818202),
    ],
)
def test_reference_values(values, expected):
    assert mean_bound(values, bounds=(0, 1)).upper == pytest.approx(expected, abs=1e-7)


def test_reference_lower_bound():
    certificate = mean_bound(SAMPLE, bounds=(0, 1), side="lower")
    assert certificate.lower == pytest.approx(0.2213197, abs=1e-7)
    assert certificate.upper == 1


def test_no_errors_seen():
    assert mean_bound(np.zeros(12), bounds=(0, 1)).upper == pytest.approx(0.220922, abs=1e-6)


def test_sorted_file():
    values = np.repeat([0, 1], [1068, 122])
    assert mean_bound(values, bounds=(0, 1)).upper == pytest.approx(0.118143, abs=1e-6)


@pytest.mark.parametrize(("ones", "n"), [(0, 1), (1, 1), (0, 9), (4, 9), (9, 9), (7, 10**6)])
@pytest.mark.parametrize("level", [0.6, 0.95, 0.999999])
def test_equals_clopper_pearson_on_booleans(ones, n, level):
    interval = stats.binomtest(ones, n).proportion_ci(level)
    certificate = mean_bound(np.arange(n) < ones, confidence_level=level, side="both")
    assert (certificate.lower, certificate.upper) == pytest.approx(tuple(interval), abs=1e-11)


SHAPES = {
    "uniform": lambda rng, n: rng.random(n),
    "near zero": lambda rng, n: rng.random(n) ** 20,
    "near one": lambda rng, n: 1 - rng.random(n) ** 8,
    "many scales": lambda rng, n: 10 ** rng.uniform(-25, 0, n),
    "tight cluster": lambda rng, n: 0.5 + 1e-10 * rng.random(n),
    "cluster and outlier": lambda rng, n: np.append(0.1 + 1e-6 * rng.random(n), 1),
    "ties": lambda rng, n: rng.integers(1, 4, n) / 3,
    "heavy tail": lambda rng, n: np.abs(rng.standard_cauchy(n)),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("n", [2, 3, 12, 300])
def test_quantile_is_exact_and_errs_on_the_safe_side(shape, n):
    points = np.append(SHAPES[shape](np.random.default_rng(n), n), 0)
    gaps, counts = np.unique(points, return_counts=True)
    solve = partial(lower_quantiles, gaps[::-1], counts[::-1].astype(float))
    alone = [(one, *solve([one])) for one in (0.49, 0.05, 1e-8)]
    # Near probabilities share a path, and far ones start from the last.
    several = [0.49, 0.4, 0.3, 0.2, 0.1, 0.05, 0.02, 1e-8, 2e-8, 0.3]
    for probability, quantile in [*alone, *zip(several, solve(several), strict=True)]:
        ratio = exact_chance_below(points, quantile) / probability
        assert 1 - 1e-8 < ratio < 1 + 1e-12


@pytest.mark.parametrize("counts", [(1e8, 1), (1, 1e8), (3e7, 5e7), (40, 1e6)])
@pytest.mark.parametrize("probability", [0.4, 0.05, 1e-12])
def test_huge_counts_match_the_beta_law(counts, probability):
    # Giving one value twice hides the closed form from the algorithm.
    ones, zeros = counts
    (found,) = lower_quantiles(np.array([1.0, 1, 0]), np.array([ones, 1.0, zeros]), [probability])
    exact = stats.beta.ppf(probability, ones + 1, zeros)
    assert found == pytest.approx(exact, abs=1e-5 * stats.beta.std(ones + 1, zeros))


def test_matches_the_definition_by_simulation():
    rng = np.random.default_rng(0)
    values = rng.exponential(size=20)
    averages = rng.dirichlet(np.ones(21), size=100_000) @ np.append(values, 10)
    exceeded = np.mean(averages > mean_bound(values, bounds=(0, 10)).upper)
    assert exceeded == pytest.approx(0.05, abs=0.003)


@pytest.mark.parametrize("shape", sorted(set(SHAPES) - {"ties"}))
def test_merging_a_large_sample_is_safe_and_costs_little(shape):
    values = SHAPES[shape](np.random.default_rng(1), 60_000)
    high = 1.001 * values.max()
    gaps, counts = np.unique(np.append(high - values, 0), return_counts=True)
    exact = high - lower_quantiles(gaps[::-1], counts[::-1].astype(float), [0.05])[0]
    cost = mean_bound(values, bounds=(0, high)).upper - exact
    assert -1e-15 * high <= cost <= 0.003 * (exact - values.mean())


def test_width_tends_to_the_normal_one():
    values = np.random.default_rng(2).random(500_000)
    width = mean_bound(values, bounds=(0, 1)).upper - values.mean()
    normal = stats.norm.ppf(0.95) * values.std() / math.sqrt(values.size)
    assert 1 < width / normal < 1.005
