"""Duchi and Namkoong's Theorem 5: robust minimisers keep the fast rates that curvature gives.

The loss is convex and K-Lipschitz in the parameters. Within distance r of its minimisers, the
risk exceeds its least value by at least λ·distance^γ, with γ > 1. These are population
quantities, so everything here is a calculator.
"""

import math
from collections.abc import Callable
from typing import Literal

from riskbound.checks import check_choice, check_number

from .hypotheses import at_least, count, log_inverse_chance, nonnegative, positive, require
from .tails import exponential_tail, wide_exp


def localization_radius(
    tolerance: float, *, growth: float, growth_radius: float, growth_exponent: float = 2
) -> float:
    """Return (2ε/λ)^(1/γ): how far from the minimisers an excess risk of 2ε can lie.

    ε is `tolerance`, with 0 < ε ≤ λr^γ/2. The rest is as in `fast_rate_tolerance`.

    Examples
    --------
    >>> localization_radius(0.02, growth=1, growth_radius=1)
    0.2
    """
    ratio = 2 * positive(tolerance, "tolerance") / positive(growth, "growth")
    radius = math.pow(ratio, 1 / _exponent(growth_exponent))
    reach = positive(growth_radius, "growth_radius")
    hypothesis = "tolerance ≤ growth·growth_radius^γ/2"
    require(at_least(reach, radius), hypothesis, tolerance=tolerance, growth_radius=reach)
    return radius


def localized_deviation_tail(t: float, n: int, *, lipschitz: float, radius: float) -> float:
    """Bound by exp(−nt²/(2K²·radius²)) the chance that excess risks deviate by 2R + t or more.

    The deviation is the true excess risk less the sample's, at its largest within the
    `localization_radius`. R is the expected Rademacher complexity of the excess losses there.

    Examples
    --------
    >>> round(localized_deviation_tail(0.04, 100, lipschitz=1, radius=0.2), 7)
    0.1353353
    """
    t = nonnegative(t, "t") / positive(lipschitz, "lipschitz") / positive(radius, "radius")
    return exponential_tail(t, 2 / count(n, "n"))


def fast_rate_tolerance(
    n: int,
    *,
    rho: float,
    lipschitz: float,
    growth: float,
    growth_radius: float,
    growth_exponent: float = 2,
    local_complexity: Callable[[float], float] | Literal["linear"],
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> float:
    """Return the least ε for which every ε-minimiser of Rₙ has an excess risk of at most 2ε.

    With t = ln(1/δ) and d the `localization_radius` of ε, it must meet
    ε ≥ (2(8K)^γ/λ)^(1/(γ − 1))·(ρ/n)^(γ/(2γ − 2)) and ε/2 ≥ 2R(d) + Kd√(2t/n), with d ≤ r.

    Parameters
    ----------
    n : int
    rho : float
        The size of the χ² ball of Rₙ.
    lipschitz : float
        K, for the loss as a convex function of the parameters.
    growth, growth_radius, growth_exponent : float
        λ, r and γ > 1: within r of the minimisers, the excess risk is at least λ·distance^γ.
    local_complexity : callable or "linear"
        R(d), a bound on the expected Rademacher complexity of the excess losses within distance
        d of the minimisers. If R(d)/d^γ ever rises, the result is valid but may not be least.
        "linear" is Kd/√n, which holds for linear scores with one minimiser, where K is the
        loss's largest slope times the largest ‖x‖. At γ = 2 it gives
        ε = max(128K²ρ, 8K²(2 + √(2t))²)/(λn).
    confidence_level : float, default=0.95
    failure_chance : float, optional
        δ, in place of `confidence_level`.

    Examples
    --------
    >>> risk = {"lipschitz": 1, "growth": 1, "growth_radius": 1}
    >>> round(fast_rate_tolerance(10_000, rho=2, local_complexity="linear", **risk), 7)
    0.0256
    """
    n, rho, exponent = count(n, "n"), nonnegative(rho, "rho"), _exponent(growth_exponent)
    lipschitz, growth = positive(lipschitz, "lipschitz"), positive(growth, "growth")
    noise = lipschitz * math.sqrt(2 * log_inverse_chance(confidence_level, failure_chance) / n)
    if not callable(local_complexity):
        check_choice(local_complexity, "local_complexity", ("linear",))

    def complexity(distance: float) -> float:
        if callable(local_complexity):
            return nonnegative(local_complexity(distance), f"local_complexity({distance:.7g})")
        return lipschitz * distance / math.sqrt(n)

    def suffices(distance: float) -> bool:
        """Test both conditions at ε = λd^γ/2. The first is then ε ≥ 8Kd√(ρ/n)."""
        slope = growth * wide_exp(math.log(distance) * (exponent - 1)) / 2
        covers_penalty = slope >= 8 * lipschitz * math.sqrt(rho / n)
        return covers_penalty and slope / 2 >= 2 * complexity(distance) / distance + noise

    far = positive(growth_radius, "growth_radius")
    hypothesis = "a tolerance of at most growth·growth_radius^γ/2, which takes more rows"
    require(suffices(far), hypothesis, n=n, growth_radius=far)
    # Bisect the logarithm, keeping the end at which the conditions were seen to hold. The floor
    # keeps ε above zero.
    near = min(far, math.pow(1e-300, 1 / exponent))
    for _ in range(70):
        middle = math.sqrt(near) * math.sqrt(far)
        near, far = (near, middle) if suffices(middle) else (middle, far)
    return growth * wide_exp(math.log(far) * exponent) / 2


def _exponent(growth_exponent: float) -> float:
    return check_number(growth_exponent, "growth_exponent", low=1, open_low=True)
