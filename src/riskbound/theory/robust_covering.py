"""Duchi and Namkoong's Theorem 3: the robust risk bounds the true risk over a covered class.

N is the number of members needed to come within ε of every member on any 2n points, in the sup
norm, and t = ln((6N + 2)/δ). With δ at most ½, the theorem's t ≥ ln 12 always holds. Its
n ≥ 8M²/t is not needed: it is n ≥ 8/t for losses rescaled to a width of 1, and below that the
bounds pass the top of the range.
"""

import math

from .hypotheses import (
    allowed_failure,
    at_least,
    count,
    log_inverse_chance,
    nonnegative,
    range_width,
    require,
    risk_within,
    variance_within,
)


def covering_bernstein_width(
    n: int,
    *,
    sample_variance: float,
    log_covering_number: float,
    bounds: tuple[float, float],
    resolution: float,
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> float:
    """Bound how far a model's risk exceeds its average loss, for all of a class (Lemma C.1).

    The width is 3√(2s²t/n) + 15Mt/n + (2 + 4√(2t/n))ε, here with t = ln(6N/δ). `sample_variance`
    has divisor n − 1, and s² is the same with divisor n. The rest is as in `covering_risk_bound`.

    Examples
    --------
    >>> size = {"log_covering_number": math.log(1000), "resolution": 0}
    >>> round(covering_bernstein_width(10_000, sample_variance=0.09, bounds=(0, 1), **size), 7)
    0.061068
    """
    n, width = count(n, "n", least=2), range_width(bounds)
    variance = variance_within(sample_variance, "sample_variance", width, n=n) * (1 - 1 / n)
    log_events = math.log(6) + nonnegative(log_covering_number, "log_covering_number")
    rate = (log_events + log_inverse_chance(confidence_level, failure_chance)) / n
    return 3 * math.sqrt(2 * variance * rate) + 15 * width * rate + _rounding(rate, resolution)


def covering_rho(
    *,
    log_covering_number: float,
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> float:
    """Return 9t, with t = ln((6N + 2)/δ): the least ρ that `covering_risk_bound` accepts.

    Examples
    --------
    >>> round(covering_rho(log_covering_number=math.log(1000)), 7)
    105.2602227
    """
    log_size = nonnegative(log_covering_number, "log_covering_number")
    log_events = log_size + math.log(6 + 2 * math.exp(-log_size))
    return 9 * (log_events + log_inverse_chance(confidence_level, failure_chance))


def covering_risk_bound(
    robust_risk: float,
    n: int,
    *,
    rho: float,
    log_covering_number: float,
    bounds: tuple[float, float],
    resolution: float,
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> float:
    """Bound a model's risk by Rₙ + 11Mρ/(3n) + (2 + 4√(2t/n))ε, for all of a class at once.

    Parameters
    ----------
    robust_risk : float
        Rₙ, the model's worst case over ``ChiSquare(rho=rho)`` on the n rows.
    n : int
    rho : float
        At least `covering_rho`.
    log_covering_number : float
        ln N, where N members come within ε of every member on any 2n points.
    bounds : (low, high)
        The range of the losses, of width M.
    resolution : float
        ε. It is zero for a finite class of N models.
    confidence_level : float, default=0.95
    failure_chance : float, optional
        δ, in place of `confidence_level`.

    Examples
    --------
    >>> size = {"log_covering_number": math.log(1000), "resolution": 0}
    >>> round(covering_risk_bound(0.1, 10_000, rho=105.2602227, bounds=(0, 1), **size), 7)
    0.1385954
    """
    delta = allowed_failure(confidence_level, failure_chance)
    rate, rounding = _slack(n, rho, log_covering_number, resolution, delta)
    risk = risk_within(robust_risk, "robust_risk", bounds)
    return risk + 11 / 3 * range_width(bounds) * rate + rounding


def covering_oracle_bound(
    risk: float,
    n: int,
    *,
    variance: float,
    rho: float,
    log_covering_number: float,
    bounds: tuple[float, float],
    resolution: float,
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> float:
    """Bound the risk of the minimiser of Rₙ, from any one model's true `risk` and `variance`.

    The bound is risk + 2√(2ρ·variance/n) + 19Mρ/(3n) + (2 + 4√(2t/n))ε. It needs population
    quantities, so it is a calculator. The rest is as in `covering_risk_bound`.

    Examples
    --------
    >>> size = {"log_covering_number": math.log(1000), "resolution": 0, "rho": 105.2602227}
    >>> round(covering_oracle_bound(0.1, 10_000, variance=0.09, bounds=(0, 1), **size), 7)
    0.2537207
    """
    delta = allowed_failure(confidence_level, failure_chance)
    rate, rounding = _slack(n, rho, log_covering_number, resolution, delta)
    width = range_width(bounds)
    penalty = 2 * math.sqrt(2 * rate * variance_within(variance, "variance", width))
    return risk_within(risk, "risk", bounds) + penalty + 19 / 3 * width * rate + rounding


def _slack(
    n: int, rho: float, log_size: float, resolution: float, delta: float
) -> tuple[float, float]:
    """Check the theorem's setting. Return ρ/n, and the price of rounding to the cover."""
    least_rho = covering_rho(log_covering_number=log_size, failure_chance=delta)
    n, rho = count(n, "n"), nonnegative(rho, "rho")
    require(at_least(rho, least_rho), f"rho ≥ 9t, which is {least_rho:.10g}", rho=rho)
    return rho / n, _rounding(least_rho / 9 / n, resolution)


def _rounding(rate: float, resolution: float) -> float:
    """Return (2 + 4√(2t/n))ε, where `rate` is t/n."""
    return (2 + 4 * math.sqrt(2 * rate)) * nonnegative(resolution, "resolution")
