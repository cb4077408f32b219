"""Duchi and Namkoong's theorems, against the exact worst case."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from riskbound import ChiSquare
from riskbound import theory as th

UNIT = {"bounds": (0, 1)}


def robust_rate(share, rho, n):
    """Rₙ of losses that are 1 on this share of the rows, and otherwise 0."""
    return np.where(share > 0, np.minimum(share + np.sqrt(2 * rho / n * share * (1 - share)), 1), 0)


@given(
    st.lists(st.integers(-20, 20), min_size=1, max_size=30),
    st.floats(0, 30),
    st.sampled_from([1e-200, 1.0, 1e200]),
)
def test_expansion_encloses_the_worst_case(values, rho, unit):
    worst = ChiSquare(rho=rho).worst_case(values)
    found = th.variance_expansion(np.array(values) * unit, rho=rho)
    assert found.lower / unit - 1e-9 <= worst.value <= found.upper / unit + 1e-9
    if found.exact:
        assert found.upper / unit == pytest.approx(worst.value, abs=1e-9)
    else:
        assert worst.weights.min() == 0
        assert worst.value < found.upper / unit


def test_expansion_is_exact_up_to_its_edge():
    assert [th.variance_expansion([0, 1] * 6, rho=rho).exact for rho in (5, 6, 6.001)] == [
        True,
        True,
        False,
    ]
    assert th.variance_expansion([0.1] * 3, rho=99).exact


@pytest.mark.parametrize(("p", "rho"), [(0.5, 0.1), (0.5, 3), (0.1, 1), (0.9, 1), (0.95, 2)])
def test_expansion_tail_on_coins(p, rho):
    setting = {"variance": p * (1 - p), "rho": rho, **UNIT}
    n = th.expansion_sample_size(**setting)
    heads = np.arange(n + 1)
    inexact = [not th.variance_expansion(np.arange(n) < k, rho=rho).exact for k in heads]
    assert stats.binom.pmf(heads, n, p)[inexact].sum() <= th.expansion_tail(n, **setting)


@pytest.mark.parametrize("n", [300, 10**5, 10**8])
def test_risk_bounds_over_many_independent_rare_losses(n):
    rng = np.random.default_rng(0)
    rates = np.geomspace(1e-4, 0.5, 40)
    shares = rng.binomial(n, rates, size=(20, 40)) / n
    # Each model's cf has E(cf)² ≤ r, so Massart's argument and Bernstein's bound the class.
    log_size = math.log(40)
    cover = {"log_covering_number": log_size, "resolution": 0, **UNIT}
    cover["rho"] = th.covering_rho(log_covering_number=log_size)
    fixed = th.subroot_fixed_point(lambda r: math.sqrt(2 * r * math.log(41) / n) + math.log(41) / n)
    local = {"max_loss": 1, "fixed_point": fixed}
    local_rho = th.local_rho(n, oracle=True, **local)
    for setting, bound, oracle in (
        (cover, th.covering_risk_bound, th.covering_oracle_bound),
        (local | {"rho": local_rho}, th.local_risk_bound, th.local_oracle_bound),
    ):
        robust = robust_rate(shares, setting["rho"], n)
        assert all(
            rate <= bound(least, n, **setting)
            for rate, least in zip(rates, robust.min(axis=0), strict=True)
        )
        best = oracle(rates[0], n, variance=rates[0] * (1 - rates[0]), **setting)
        assert rates[robust.argmin(axis=1)].max() <= best
    for rate, column in zip(rates, shares.T, strict=True):
        assert rate <= th.local_second_moment_bound(column.min(), n, eta=9, **local)
        assert column.max() <= th.local_second_moment_bound(
            rate, n, eta=9, given="population", **local
        )


def test_second_moment_bound_has_the_corrected_constants():
    options = {"max_loss": 2, "fixed_point": 0.001, "eta": 3, "failure_chance": math.exp(-6)}
    added = 72 * 4 * 4 * 0.001 + (16 + 14 / 3) * 4 * 6 / 1000
    assert th.local_second_moment_bound(3, 1000, **options) == pytest.approx(4 + added)
    assert th.local_second_moment_bound(4, 1000, given="population", **options) == pytest.approx(
        5 + added
    )


def test_covering_bound_pays_for_its_resolution_and_takes_huge_covers():
    setting = {"log_covering_number": 5000, **UNIT}
    rho = th.covering_rho(log_covering_number=5000)
    assert rho == pytest.approx(9 * (5000 + math.log(120)))
    coarse, fine = (
        th.covering_risk_bound(0.1, 10**6, rho=rho, resolution=resolution, **setting)
        for resolution in (0.01, 0)
    )
    assert coarse - fine == pytest.approx((2 + 4 * math.sqrt(2 * rho / 9e6)) * 0.01)


def test_local_bound_is_vacuous_at_thirty_thousand_rows():
    setting = {"max_loss": 1, "fixed_point": 1e-12}
    assert th.local_risk_bound(0, 30_000, rho=th.local_rho(30_000, **setting), **setting) > 1


@given(st.floats(-30, 30), st.floats(-30, 30))
def test_subroot_fixed_point_solves_the_quadratic(log_slope, log_offset):
    slope, offset = math.exp(log_slope), math.exp(log_offset)
    found = th.subroot_fixed_point(lambda r: slope * math.sqrt(r) + offset)
    assert slope * math.sqrt(found) + offset <= found
    assert found == pytest.approx(
        ((slope + math.hypot(slope, 2 * offset**0.5)) / 2) ** 2, rel=1e-12, abs=0
    )


def test_subroot_fixed_point_of_a_kernel_class():
    def psi(r):
        return math.sqrt(2e-4 * np.minimum(r, np.arange(1.0, 500) ** -2).sum())

    assert th.subroot_fixed_point(psi) == pytest.approx(
        optimize.brentq(lambda r: psi(r) - r, 1e-9, 1)
    )


@given(st.floats(1.2, 4), st.floats(0, 50), st.floats(0.5, 5), st.floats(0, 1e-3))
def test_fast_rate_tolerance_is_the_least_that_meets_both_conditions(gamma, rho, K, complexity):
    n, growth, t = 10**6, 0.7, math.log(20)

    def slack(epsilon):
        first = (2 * (8 * K) ** gamma / growth) ** (1 / (gamma - 1)) * (rho / n) ** (
            gamma / (2 * gamma - 2)
        )
        second = 4 * complexity + 2 * K * (2 * epsilon / growth) ** (1 / gamma) * math.sqrt(
            2 * t / n
        )
        return epsilon - max(first, second)

    risk = {"growth": growth, "growth_radius": 10, "growth_exponent": gamma}
    found = th.fast_rate_tolerance(
        n, rho=rho, lipschitz=K, local_complexity=lambda d: complexity, **risk
    )
    assert slack(found * (1 - 1e-9)) < 0 < slack(found * (1 + 1e-9))
    assert growth * th.localization_radius(found, **risk) ** gamma == pytest.approx(2 * found)


def test_fast_rate_for_linear_scores_when_noise_dominates():
    found = th.fast_rate_tolerance(
        10**5, rho=0, lipschitz=3, growth=2, growth_radius=1, local_complexity="linear"
    )
    assert found == pytest.approx(8 * 9 * (2 + math.sqrt(2 * math.log(20))) ** 2 / 2e5)


def test_fast_rate_holds_for_every_near_minimiser_of_a_squared_loss():
    # The loss (θ − z)²/2 on [0, 1] has slope at most 1 and excess risk (θ − p)²/2.
    n, p, rho = 20_000, 0.3, 2
    tolerance = th.fast_rate_tolerance(
        n, rho=rho, lipschitz=1, growth=0.5, growth_radius=1, local_complexity="linear"
    )
    theta, shares = np.linspace(0, 1, 101), np.arange(1, n)[:, None] / n
    gain = (1 - 2 * theta) / 2
    robust = theta**2 / 2 + np.maximum(
        robust_rate(shares, rho, n) * gain, (1 - robust_rate(1 - shares, rho, n)) * gain
    )
    near = robust <= robust.min(axis=1, keepdims=True) + tolerance
    missed = (near & ((theta - p) ** 2 / 2 > 2 * tolerance)).any(axis=1)
    assert missed.any()
    assert stats.binom.pmf(np.arange(1, n), n, p)[missed].sum() <= 0.05


def test_localized_deviation_tail_for_a_linear_loss():
    # With loss 3θz, z = ±1 and |θ| ≤ ½, the deviation is 1.5·|average z|, and R is its mean.
    heads = np.arange(201)
    chances, deviations = stats.binom.pmf(heads, 200, 0.5), 1.5 * np.abs(heads / 100 - 1)
    for t in np.linspace(0.01, 1, 20):
        missed = deviations >= 2 * chances @ deviations + t
        assert chances[missed].sum() <= th.localized_deviation_tail(t, 200, lipschitz=3, radius=0.5)
