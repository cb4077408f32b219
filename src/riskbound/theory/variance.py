"""Concentration of the sample variance V̂ (divisor n − 1) of independent, bounded values."""

import math
from typing import Literal

from riskbound.checks import InputError, check_choice

from .hypotheses import (
    Tail,
    count,
    is_upper,
    log_inverse_chance,
    nonnegative,
    range_width,
    variance_within,
)
from .tails import exponential_tail


def standard_deviation_width(
    n: int,
    *,
    bounds: tuple[float, float],
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> float:
    """Return W·√(2·ln(1/δ)/(n − 1)), by which the true standard deviation may exceed √V̂.

    The width is one-sided, and serves either side. The arguments are as in `hoeffding_width`,
    with n at least 2.

    Examples
    --------
    >>> round(standard_deviation_width(100, bounds=(0, 1)), 7)
    0.2460078
    """
    log_inverse = log_inverse_chance(confidence_level, failure_chance)
    return range_width(bounds) * math.sqrt(2 * log_inverse / (count(n, "n", least=2) - 1))


def variance_tail(
    t: float, n: int, *, variance: float, bounds: tuple[float, float], side: Tail = "lower"
) -> float:
    """Bound the chance that V̂ falls more than t below the true variance V, or rises above it.

    For a range of width 1, the lower tail is at most exp(−(n − 1)t²/(2V)), and the upper
    exp(−(n − 1)t²/(2V + t)).

    Examples
    --------
    >>> round(variance_tail(0.1, 100, variance=0.2, bounds=(0, 1)), 7)
    0.084163
    """
    width, freedom = range_width(bounds), count(n, "n", least=2) - 1
    variance = variance_within(variance, "variance", width) / width / width
    t = nonnegative(t, "t") / width / width
    return exponential_tail(t, 2 * variance / freedom, 1 / freedom if is_upper(side) else 0)


def standard_deviation_tail(
    t: float,
    n: int,
    *,
    bounds: tuple[float, float],
    side: Tail = "lower",
    method: Literal["maurer", "duchi-namkoong", "audibert", "u-statistic"] = "maurer",
) -> float:
    """Bound the chance that a sample's standard deviation strays more than t to one side.

    Parameters
    ----------
    t : float
    n : int
    bounds : (low, high)
        The formulas below are for a range of width 1. In them s² is V̂ with divisor n.
    side : {"lower", "upper"}, default="lower"
    method : str, default="maurer"
        - "maurer": √V̂ from √V, exp(−(n − 1)t²/2).
        - "duchi-namkoong": s from √(Es²), exp(−nt²/2). It is the same inequality, rescaled.
        - "audibert": s below √V, 3·exp(−nt²/3.24).
        - "u-statistic": √V̂ below √V, exp(−(n − 1)t²/2.62).

    Examples
    --------
    >>> round(standard_deviation_tail(0.2, 100, bounds=(0, 1)), 7)
    0.1380692
    """
    t, n = nonnegative(t, "t") / range_width(bounds), count(n, "n", least=2)
    constants = {
        "maurer": 2 / (n - 1),
        "duchi-namkoong": 2 / n,
        "audibert": 3.24 / n,
        "u-statistic": 2.62 / (n - 1),
    }
    check_choice(method, "method", constants)
    if is_upper(side) and method in ("audibert", "u-statistic"):
        raise InputError(f"method={method!r} bounds only the lower tail; use method='maurer'.")
    return exponential_tail(t, constants[method], factor=3 if method == "audibert" else 1)
