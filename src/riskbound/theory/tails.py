"""Tails of one random variable, from Markov's inequality to Bernstein's."""

import math
import sys
from collections.abc import Callable

import numpy as np
import scipy
from numpy.typing import ArrayLike

from riskbound.checks import check_number, check_vector, check_weights

from .hypotheses import log_inverse_chance, nonnegative, positive, require

# Below this logarithm a chance is zero in floating point.
LOG_UNDERFLOW = -750


def wide_log(value: float) -> float:
    """Return the logarithm, which at zero is minus infinity."""
    return math.log(value) if value else -math.inf


def wide_exp(value: float) -> float:
    """Return the exponential, which past the largest float is infinity."""
    return math.exp(value) if value < math.log(sys.float_info.max) else math.inf


def exponential_tail(t: float, constant: float, slope: float = 0, *, factor: float = 1) -> float:
    """Return factor·exp(−t²/(constant + slope·t)), capped at 1. Most tails have this shape."""
    if t == 0:
        return 1.0
    spread = constant / t + slope
    return math.exp(min(math.log(factor) - t / spread, 0)) if spread else 0.0


def markov_tail(t: float, *, mean: float) -> float:
    """Bound P(Z ≥ t) by EZ/t, for Z ≥ 0.

    Examples
    --------
    >>> markov_tail(4, mean=1)
    0.25
    """
    return min(nonnegative(mean, "mean") / positive(t, "t"), 1.0)


def moment_tail(t: float, *, moment: float, order: float = 2) -> float:
    """Bound P(|Z − EZ| ≥ t) by E|Z − EZ|^q / t^q, where q is `order`.

    At the default order, `moment` is the variance and this is Chebyshev's inequality.

    Examples
    --------
    >>> moment_tail(2, moment=1)
    0.25
    """
    log_scale = positive(order, "order") * math.log(positive(t, "t"))
    if nonnegative(moment, "moment") == 0:
        return 0.0
    return math.exp(min(math.log(moment) - log_scale, 0))


def chernoff_tail(
    t: float, *, log_mgf: Callable[[float], float], max_tilt: float | None = None
) -> float:
    """Bound P(Z − EZ ≥ t) by the least value of exp(log_mgf(λ) − λt) over λ ≥ 0.

    Parameters
    ----------
    t : float
    log_mgf : callable
        λ ↦ ln E exp(λ(Z − EZ)), or a convex bound on it that is zero at zero.
    max_tilt : float, optional
        The λ at which `log_mgf` stops being finite, if there is one. It is only called below.

    Examples
    --------
    >>> round(chernoff_tail(3, log_mgf=lambda tilt: tilt**2 / 2), 7)
    0.011109
    """
    t = positive(t, "t")
    reach = math.inf if max_tilt is None else positive(max_tilt, "max_tilt") * t * (1 - 1e-12)
    at_zero = check_number(log_mgf(0.0), "log_mgf(0)")
    require(abs(at_zero) <= 1e-9, "log_mgf(0) = 0", value=at_zero)

    def log_bound(gain: float) -> float:
        """Take λt as the variable, which has no units."""
        tilt = gain / t
        return check_number(log_mgf(tilt), f"log_mgf({tilt:.7g}), below max_tilt,") - gain

    # Past 2³⁰ the two terms cancel too many digits. Stopping early still leaves a bound.
    reach = min(reach, 2.0**30)
    end, best = min(1.0, reach), 0.0
    while LOG_UNDERFLOW < (value := log_bound(end)) < best - 1e-12 and end < reach:
        end, best = min(2 * end, reach), value
    search = scipy.optimize.minimize_scalar(
        log_bound, bounds=(0, end), method="bounded", options={"xatol": 1e-9 * end}
    )
    return math.exp(min(best, value, search.fun))


def subgamma_width(
    *,
    variance: float,
    scale: float,
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> float:
    """Return √(2v·ln(1/δ)) + S·ln(1/δ), by which a sub-gamma Z may exceed its mean.

    Z is sub-gamma with variance factor v and scale S if ln E exp(λ(Z − EZ)) ≤ vλ²/(2 − 2Sλ).

    Examples
    --------
    >>> round(subgamma_width(variance=1, scale=0), 7)
    2.4477468
    """
    log_inverse = log_inverse_chance(confidence_level, failure_chance)
    spread = math.sqrt(2 * nonnegative(variance, "variance") * log_inverse)
    return spread + nonnegative(scale, "scale") * log_inverse


def orlicz_norm(
    values: ArrayLike, *, order: float = 1, sample_weight: ArrayLike | None = None
) -> float:
    """Return the least c with E exp(|Z/c|^order) ≤ 2, for the law that sits on `values`.

    Order 1 is the sub-exponential norm ψ₁, and order 2 the sub-Gaussian norm ψ₂. The law gives
    each value a chance in proportion to `sample_weight`. On a sample, the result describes that
    sample: the population's norm may be far larger.

    Examples
    --------
    >>> round(orlicz_norm([-1, 1]), 7)
    1.442695
    """
    sizes = np.abs(check_vector(values, "values"))
    order = check_number(order, "order", low=1)
    weights = check_weights(sample_weight, sizes.size)
    weights = np.ones(sizes.size) if weights is None else weights / weights.max()
    sizes, log_chances = sizes[weights > 0], np.log(weights[weights > 0] / weights.sum())
    if not (top := float(sizes.max())):
        return 0.0
    powers = (sizes / top) ** order
    # At this rate one term is 2 and none is more. The mean's logarithm is convex in the rate, so
    # Newton's steps fall from there to the root.
    rate = 1 / float((powers / (math.log(2) - log_chances)).max())
    step = math.inf
    while step > 1e-9 * rate:
        terms = np.exp(log_chances + rate * powers)
        mean = float(terms.sum())
        step = math.log(mean / 2) * mean / float(terms @ powers)
        rate -= step
    return top / math.pow(rate, 1 / order)


def orlicz_tail(t: float, *, norm: float, order: float = 1) -> float:
    """Bound P(|Z| ≥ t) by 2·exp(−(t/norm)^order), where `norm` is Z's `orlicz_norm`.

    Examples
    --------
    >>> round(orlicz_tail(2, norm=1, order=2), 7)
    0.0366313
    """
    ratio = nonnegative(t, "t") / positive(norm, "norm")
    order = check_number(order, "order", low=1)
    return min(2 * math.exp(-(min(ratio, (-LOG_UNDERFLOW) ** (1 / order)) ** order)), 1.0)
