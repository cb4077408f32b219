"""Escande's bounds on the distance from empirical minimisers to the population's.

The objective exceeds its least value by at least τ·distance^β. Between two parameters, the loss
at x changes by at most a(x, y)·distance^α more than at y. The condition number is L = ‖a‖ψ₁/τ, and
γ = β − α. A sample is good if its own objective grows at least half as fast and its minimisers
lie where these hold. All of these are population quantities, so this is a set of calculators.
"""

import math

import numpy as np

from riskbound.checks import check_number

from .hypotheses import (
    allowed_failure,
    count,
    log_inverse_chance,
    nonnegative,
    positive,
    probability,
    require,
)
from .tails import wide_exp, wide_log

MAX_BAD_CHANCE = 3 / 4


def stability_distance(
    mean_smoothness: float,
    *,
    growth: float,
    growth_exponent: float = 2,
    smoothness_exponent: float = 1,
) -> float:
    """Bound by (2ā/τ)^(1/γ) the distance between the fits to two good samples (Lemma 6).

    `mean_smoothness` is ā, the mean of a(Xᵢ, Yᵢ) over paired rows, and `growth` is τ. The
    exponents are as in `minimizer_radius`.

    Examples
    --------
    >>> round(stability_distance(0.1, growth=1), 7)
    0.2
    """
    alpha, beta = _exponents(smoothness_exponent, growth_exponent)
    ratio = 2 * nonnegative(mean_smoothness, "mean_smoothness") / positive(growth, "growth")
    return wide_exp(wide_log(ratio) / (beta - alpha))


def minimizer_distance(
    mean_smoothness: float,
    *,
    growth: float,
    growth_exponent: float = 2,
    smoothness_exponent: float = 1,
) -> float:
    """Bound by (ā/τ)^(1/γ) the distance from a good sample's fit to the truth (Lemma 32).

    `mean_smoothness` is ā, the mean over rows of E a(Y, Xᵢ) for a fresh Y. The bound does not
    shrink with n. The rest is as in `stability_distance`.

    Examples
    --------
    >>> round(minimizer_distance(0.1, growth=1), 7)
    0.1
    """
    return stability_distance(
        mean_smoothness,
        growth=2 * positive(growth, "growth"),
        growth_exponent=growth_exponent,
        smoothness_exponent=smoothness_exponent,
    )


def minimizer_moment(
    n: int,
    *,
    condition: float,
    bad_chance: float = 0.0,
    diameter: float = 0.0,
    growth_exponent: float = 2,
    smoothness_exponent: float = 1,
) -> float:
    """Bound the mean of distance^β over the good samples (Lemma 7).

    At the default exponents this is 64L²/n + 4(LΔ + 8L²)√p (Corollary 8). It is infinite if
    p > ¾. The arguments are as in `minimizer_radius`.

    Examples
    --------
    >>> round(minimizer_moment(100, condition=1), 7)
    0.64
    """
    alpha, beta = _exponents(smoothness_exponent, growth_exponent)
    log_terms = _log_moment_terms(n, condition, bad_chance, diameter, alpha, beta)
    return math.inf if bad_chance > MAX_BAD_CHANCE else sum(map(wide_exp, log_terms))


def minimizer_radius(
    n: int,
    *,
    condition: float,
    bad_chance: float = 0.0,
    diameter: float = 0.0,
    growth_exponent: float = 2,
    smoothness_exponent: float = 1,
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> float:
    """Bound the distance from every empirical minimiser to the true ones (Theorem 9).

    Parameters
    ----------
    n : int
    condition : float
        L = ‖a‖ψ₁/τ. Between two parameters, the loss at x changes by at most a(x, y)·distance^α
        more than at y, and the excess of the objective is at least τ·distance^β.
    bad_chance : float, default=0
        p, the chance that the hypotheses fail on the sample. The radius is infinite if p ≥ δ.
    diameter : float, default=0
        Δ, the diameter of the set of true minimisers.
    growth_exponent, smoothness_exponent : float, default=2 and 1
        β ≥ 1 and α > 0, with 0 < β − α < 2.
    confidence_level : float, default=0.95
        The chance that the bound holds. The bad samples count against it.
    failure_chance : float, optional
        δ, in place of `confidence_level`.

    Examples
    --------
    >>> round(minimizer_radius(100, condition=1), 5)
    2.84481
    """
    alpha, beta = _exponents(smoothness_exponent, growth_exponent)
    gamma = beta - alpha
    require(gamma < 2, "growth_exponent − smoothness_exponent < 2", difference=gamma)
    log_terms = _log_moment_terms(n, condition, bad_chance, diameter, alpha, beta)
    left = allowed_failure(confidence_level, failure_chance) - float(bad_chance)
    if left <= 0:
        return math.inf
    power, root = min(gamma, 1), 1 / max(gamma, 1)
    rate = -math.log(left) / math.pow(n, 2 * root - 1)
    deviation = math.e * (2 * math.sqrt(rate) + rate)
    deviation += 4 * math.pow(n, 1 - root) * math.pow(bad_chance, power / (2 * beta))
    mean = sum(wide_exp(term * power / beta) for term in log_terms)
    return wide_exp(wide_log(mean + math.pow(2 * condition, root) * deviation) / power)


def quadratic_minimizer_radius(
    n: int,
    *,
    condition: float,
    bad_chance: float = 0.0,
    diameter: float = 0.0,
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> float:
    """Return 8L(1/√n + 2√(ℓ/n) + ℓ/n) + (14L + 2√(LΔ))p^(1/4), with ℓ = ln(1/(δ − p)).

    This is Corollary 10, which rounds up `minimizer_radius` at its default exponents.

    Examples
    --------
    >>> round(quadratic_minimizer_radius(100, condition=1), 5)
    3.80897
    """
    n, size, bad, diameter = _setting(n, condition, bad_chance, diameter)
    left = allowed_failure(confidence_level, failure_chance) - bad
    if left <= 0:
        return math.inf
    rate = -math.log(left) / n
    deviation = 8 * size * (1 / math.sqrt(n) + 2 * math.sqrt(rate) + rate)
    return deviation + (14 * size + 2 * math.sqrt(size * diameter)) * math.pow(bad, 1 / 4)


def stability_radius(
    n: int,
    *,
    smoothness: float,
    growth: float,
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> float:
    """Return A(1 + √ln(1/δ))/(2τ√(2n)), a far smaller radius than `minimizer_radius`.

    It needs more: the true objective and *every* sample's exceed their least values by at least
    τ·distance², with τ the `growth`, and a(x, y) is never above A, the `smoothness`.

    Examples
    --------
    >>> round(stability_radius(100, smoothness=2, growth=1), 6)
    0.193098
    """
    spread = 1 + math.sqrt(log_inverse_chance(confidence_level, failure_chance))
    ratio = nonnegative(smoothness, "smoothness") / positive(growth, "growth")
    return ratio * spread / math.sqrt(8 * count(n, "n"))


def _exponents(smoothness_exponent: float, growth_exponent: float) -> tuple[float, float]:
    alpha = positive(smoothness_exponent, "smoothness_exponent")
    beta = check_number(growth_exponent, "growth_exponent", low=1)
    require(beta > alpha, "growth_exponent > smoothness_exponent", difference=beta - alpha)
    return alpha, beta


def _setting(
    n: int, condition: float, bad_chance: float, diameter: float
) -> tuple[int, float, float, float]:
    return (
        count(n, "n"),
        nonnegative(condition, "condition"),
        probability(bad_chance, "bad_chance"),
        nonnegative(diameter, "diameter"),
    )


def _log_moment_terms(
    n: int, condition: float, bad_chance: float, diameter: float, alpha: float, beta: float
) -> tuple[float, float]:
    """Return the logs of Lemma 7's terms in n and in p. For small γ the terms leave the floats."""
    n, size, bad, diameter = _setting(n, condition, bad_chance, diameter)
    gamma = beta - alpha
    from_n = (beta * wide_log(4 * beta * size / gamma) - alpha * math.log(n)) / gamma
    stray = math.log(2) + alpha / gamma * wide_log(size * max(4 * alpha / gamma, 1))
    weight = (max(alpha - 1, 0) + 2) * math.log(2) + wide_log(size) + wide_log(bad) / 2
    return from_n, weight + float(np.logaddexp(alpha * wide_log(diameter), stray))
