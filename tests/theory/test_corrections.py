"""Statements that are wrong as printed: the printed form fails, and the one here holds."""

import itertools
import math

import numpy as np
import pytest
from scipy import stats

from riskbound import ChiSquare
from riskbound import theory as th


def test_rademacher_bound_needs_the_width_of_the_range():
    # One function, ±0.999 on a fair coin, so that |g| < B = 1.
    heads, eta = np.arange(101), 0.3
    chances, gaps = stats.binom.pmf(heads, 100, 0.5), 0.999 * np.abs(heads / 50 - 1)
    complexity, printed = chances @ gaps, 2 * math.exp(-2 * 100 * eta**2)
    exact = chances[gaps >= 2 * complexity + eta].sum()
    assert (exact, printed) == pytest.approx((4.69e-6, 3.05e-8), rel=2e-3)
    ours = th.rademacher_width(
        100, complexity=complexity, bounds=(-1, 1), empirical=False, failure_chance=printed
    )
    assert chances[gaps >= ours].sum() <= printed


def test_least_squares_inverts_the_expectation():
    x = y = np.array([1.0, 2.0])
    printed, right = np.mean(1 / x**2) * np.mean(x * y), np.mean(x * y) / np.mean(x**2)
    assert printed == 1.5625
    assert np.mean((y - printed * x) ** 2) > np.mean((y - right * x) ** 2) == 0


def test_consistency_does_not_need_uniform_convergence():
    # The class holds the zero loss, and 1 + the indicator of each finite set.
    rng = np.random.default_rng(0)
    sample, population = rng.random(1000), rng.random(100_000)
    losses = [np.zeros_like, lambda z: 1 + np.isin(z, sample), lambda z: 1 + np.isin(z, [])]
    seen, true = (np.array([loss(z).mean() for loss in losses]) for z in (sample, population))
    assert true[seen.argmin()] == true.min()
    assert np.abs(seen - true).max() == 1


def test_a_unique_minimiser_does_not_make_actions_converge():
    actions = np.arange(1.0, 20)
    risks = actions**2 * np.exp(-(actions**2))
    assert (risks > 0).all()
    assert risks[-1] < 1e-100 < 1 < actions[-1]


def test_sines_have_complexity_one_not_infinity():
    frequencies = [th.sine_frequency(labels) for labels in itertools.product((-1, 1), repeat=6)]
    fitted = np.sign(np.sin(np.outer(10.0 ** -np.arange(1, 7), frequencies)))
    assert th.rademacher_complexity(fitted).estimate == pytest.approx(1)


def test_vc_formula_turns_negative_for_a_class_that_fits_anything():
    # Such a class fits ten coin tosses with no error, and then errs half the time.
    assert 4 * (60 * math.log(2 * math.e * 10 / 60) + math.log(80)) / 10 < 0
    assert th.vc_bound(0, 10, dimension=60) == 1


def test_exact_expansion_needs_a_sample_size_that_grows_with_rho():
    def inexact_chance(n, rho):
        heads = np.arange(n + 1)
        shares = heads / n
        unclipped = shares + np.sqrt(2 * rho / n * shares * (1 - shares))
        return stats.binom.pmf(heads, n, 0.5)[unclipped > 1].sum()

    assert ChiSquare(rho=200).worst_case([0, 1] * 88).value == 1
    assert inexact_chance(176, 200) > 0.999999 > 0.02 > math.exp(-176 / 44)
    setting = {"variance": 0.25, "rho": 200, "bounds": (0, 1)}
    with pytest.raises(ValueError, match="which is 35,200"):
        th.expansion_tail(176, **setting)
    n = th.expansion_sample_size(**setting)
    assert inexact_chance(n, 200) <= th.expansion_tail(n, **setting)


def test_fast_rate_needs_a_positive_tolerance():
    # For (θ − x)²/2 on [−1, 1] at ρ = 0, the fit is the average. At ε = 0 it would have to be 0.
    excess = np.random.default_rng(0).uniform(-0.5, 0.5, (1000, 2000)).mean(axis=1) ** 2 / 2
    assert (excess > 0).all()
    risk = {"growth": 0.5, "growth_radius": 2}
    with pytest.raises(ValueError, match="tolerance"):
        th.localization_radius(0, **risk)
    tolerance = th.fast_rate_tolerance(
        2000, rho=0, lipschitz=1.5, local_complexity="linear", **risk
    )
    assert (excess > 2 * tolerance).mean() <= 0.05


@pytest.mark.parametrize(("entropy", "printed_coverage"), [(1e-8, 0.06), (1e-3, 1)])
def test_entropic_radius_grows_as_the_entropy_shrinks(entropy, printed_coverage):
    # Point masses at ¼ or ¾ have a normal barycenter, of variance λ, about their average.
    n, heads = 10**6, np.arange(495_000, 505_001)
    chances = stats.binom.pmf(heads, n, 0.5)
    errors = 2 * stats.norm.cdf(np.abs(heads / n - 0.5) / 4 / math.sqrt(entropy)) - 1
    rate = math.log(20) / n
    printed = 16 * (n**-0.5 + 2 * math.sqrt(rate) + rate)
    assert chances[errors <= printed].sum() == pytest.approx(printed_coverage, abs=0.005)
    ours = th.entropic_barycenter_error(n, diameter=1, entropy=entropy)
    assert chances[errors <= ours.radius].sum() >= 0.95
    assert chances @ errors**2 <= ours.mean_square


def test_wasserstein_growth_is_one_less_the_spread():
    # Centered normals with deviations 0.6 or 1.4. The barycenter averages the deviations.
    n, variance, alpha, beta = 100, 0.4**2, 0.6, 1.4
    exact, printed_growth = variance / n, 1 / (beta - alpha - 1)
    assert printed_growth < 0
    assert 4 * variance / (n * printed_growth**2) < exact
    ours = th.wasserstein_barycenter_error(n, variance=variance, convexity=alpha, smoothness=beta)
    assert exact <= ours.mean_square


def test_eigenvector_bound_counts_the_dimension_in_its_bad_chance():
    n, dimension = 300_000, 20
    scale = math.e * (dimension + 1)
    printed = math.exp(-n / (32 * scale**2 + 8 * scale))
    ours = th.eigenvector_error(
        n, dimension=dimension, gap=1, subgaussian_norm=1, failure_chance=0.2
    )
    assert printed < 0.1
    assert ours.bad_chance == 1
    assert ours.radius == ours.mean_square == math.inf
    later = th.eigenvector_error(4 * n, dimension=dimension, gap=1, subgaussian_norm=1)
    assert later.bad_chance == pytest.approx(2 * dimension * printed**4)


def test_lasso_mean_square_falls_with_n():
    unit = {"target_moment": 1, "feature_subgaussian_norm": 1, "target_subgaussian_norm": 1}
    few, many = (
        th.lasso_error(n, feature_moments=[[1]], penalty=1, **unit) for n in (10**5, 10**6)
    )
    assert many.bad_chance**-0.5 > 1e20 * few.bad_chance**-0.5
    assert many.mean_square < few.mean_square


def test_sample_hoffman_constant_does_not_approach_the_true_one():
    truth = th.lasso_hoffman_constant(np.eye(2), penalty=0.5)
    for nudge in 1e-2, 1e-4, 1e-6:
        near = np.array([[1, nudge], [nudge, 1]])
        assert th.lasso_hoffman_constant(near, penalty=0.5) > 0.1 * truth / nudge


def test_amendment_keeps_the_floor_that_its_proof_needs():
    tails = [th.square_drop_tail(1, sensitivity=v, max_square_drop=1) for v in (0.01, 0.25)]
    assert tails == pytest.approx([math.exp(-1 / 2)] * 2)


def test_norm_of_a_length_passes_root_d_times_the_norm_of_a_projection():
    # On the unit circle every projection has the same law, and every length is 1.
    projection = np.cos(np.linspace(0, np.pi, 2000, endpoint=False))
    assert th.orlicz_norm([1]) / th.orlicz_norm(projection) > 1.03 * math.sqrt(2)
