"""Bounds over a class, on one whose largest gap has a known law: many independent coins."""

import itertools
import math

import numpy as np
import pytest
from scipy import optimize, stats

from riskbound import theory as th

UNIT = {"bounds": (0, 1)}
CLASSES = pytest.mark.parametrize(
    ("n", "p", "size"), [(30, 0.5, 1), (200, 0.01, 50), (2000, 0.5, 1000), (5000, 0.002, 10)]
)


def chance_that_any_strays(n, p, size, width):
    """Return that chance for the likelier side. `width` may depend on the share of heads."""
    heads = np.arange(n + 1)
    gaps, chances = heads / n - p, stats.binom.pmf(heads, n, p)
    return max(1 - (1 - chances[sign * gaps > width].sum()) ** size for sign in (1, -1))


def expected_complexity(n, p, size):
    """Return R exactly, without the absolute value: each signed sum has the same law."""
    law = np.fft.irfft(np.fft.rfft([p / 2, 1 - p, p / 2], 2 * n + 2) ** n)
    return float((1 - law.cumsum()[n : 2 * n].clip(0, 1) ** size).sum() / n)


@CLASSES
@pytest.mark.parametrize("delta", [0.5, 1e-6])
def test_widths_from_the_complexity_hold(n, p, size, delta):
    # Given the rows the signed sums share their signs, which can only lower their maximum.
    variance, complexity = p * (1 - p), expected_complexity(n, p, size)
    setting = {"complexity": complexity, "max_variance": variance, "failure_chance": delta, **UNIT}
    fixed_point = th.subroot_fixed_point(
        lambda r: math.sqrt(2 * r * math.log(size + 1) / n) + math.log(size + 1) / n
    )
    for width in (
        th.bousquet_width(n, **setting),
        th.uniform_bernstein_width(n, variance=variance, **setting),
        th.local_bernstein_width(
            n, second_moment=p, max_loss=1, fixed_point=fixed_point, failure_chance=delta
        ),
    ):
        assert chance_that_any_strays(n, p, size, width) <= delta


@CLASSES
def test_uniform_empirical_bernstein_holds(n, p, size):
    cover = {"log_covering_number": math.log(size), "resolution": 0, **UNIT}
    widths = [
        th.covering_bernstein_width(n, sample_variance=k * (n - k) / n / (n - 1), **cover)
        for k in range(n + 1)
    ]
    assert chance_that_any_strays(n, p, size, np.array(widths)) <= 0.05


def test_uniform_empirical_bernstein_gives_the_certificate_of_theorem_3():
    losses = np.random.default_rng(0).integers(2, size=5000)
    cover = {"log_covering_number": 20, "resolution": 0.01, **UNIT}
    rho = th.covering_rho(log_covering_number=20)
    robust = th.variance_expansion(losses, rho=rho).lower
    width = th.covering_bernstein_width(5000, sample_variance=losses.var(ddof=1), **cover)
    certificate = th.covering_risk_bound(robust, 5000, rho=rho, **cover)
    assert losses.mean() + width == pytest.approx(certificate)


def test_bousquet_width_is_at_the_best_alpha():
    n, mean, variance, t = 500, 0.03, 0.4, math.log(20)
    best = optimize.minimize_scalar(
        lambda a: (
            2 * (1 + a) * mean + math.sqrt(2 * variance * t / n) + t / n * 3 * (1 / 3 + 1 / a)
        ),
        bounds=(1e-6, 100),
    )
    width = th.bousquet_width(n, complexity=mean, max_variance=variance, bounds=(-1, 2))
    assert width == pytest.approx(best.fun)


@pytest.mark.parametrize("seed", range(5))
def test_contraction_bounds_the_hinge_losses_of_scores(seed):
    scores = np.random.default_rng(seed).normal(size=(8, 6))
    of_scores, of_losses = (
        th.rademacher_complexity(table, absolute=False).estimate
        for table in (scores, np.maximum(1 - 3 * scores, 0))
    )
    assert of_losses <= th.contraction_bound(of_scores, lipschitz=3)


@pytest.mark.parametrize(("n", "p"), list(itertools.product([1, 9, 400], [0.01, 0.5, 0.9])))
def test_convex_lipschitz_tail_on_a_length_and_a_sum(n, p):
    heads = np.arange(n + 1)
    chances = stats.binom.pmf(heads, n, p)
    for values in 2 * np.sqrt(heads), 2 * heads / math.sqrt(n):
        for gaps in values - chances @ values, chances @ values - values:
            for t in gaps[gaps > 0]:
                bound = th.convex_lipschitz_tail(t, lipschitz=1, bounds=(0, 2))
                assert chances[gaps >= t].sum() <= bound


@pytest.mark.parametrize("n", [1, 5, 1000])
@pytest.mark.parametrize("delta", [0.5, 1e-9])
def test_euclidean_mean_error_on_exponentials(n, delta):
    # An exponential of mean 1 has a ψ₁ norm of 2, and its averages are gamma variables.
    bounds = th.euclidean_mean_error(n, dimension=1, subexponential_norm=2, failure_chance=delta)
    law = stats.gamma(n, scale=1 / n)
    assert law.sf(1 + bounds.radius) + law.cdf(1 - bounds.radius) <= delta
    assert law.var() <= bounds.mean_square
