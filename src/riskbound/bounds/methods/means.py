"""The ways to bound a mean from above."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from scipy.special import ndtri

from riskbound import theory
from riskbound.bounds.summaries.bins import Bins

from .gaffke import coarsen_for_mean, gaffke_upper
from .mixture import coarsen_for_bets, mixture_upper


@dataclass(frozen=True)
class Method:
    """`upper` maps a lower limit, a sample, an upper limit and δ to an upper bound.

    `coarsen` drops the detail that it has no use for, once for both sides.
    """

    upper: Callable[[float, Bins, float, float], float]
    coarsen: Callable[[Bins], Bins] = Bins.bins
    needs_range: bool = False
    kind: Literal["finite-sample", "asymptotic"] = "finite-sample"
    assumptions: tuple[str, ...] = ()


def _hoeffding(low: float, sample: Bins, high: float, delta: float) -> float:
    width = theory.hoeffding_width(sample.size, bounds=(0, 1), failure_chance=delta)
    return min(sample.mean() + (high - low) * width, high)


def _empirical_bernstein(low: float, sample: Bins, high: float, delta: float) -> float:
    if sample.size < 2 or low == high:
        return high
    variance = (sample.deviation() / (high - low)) ** 2
    width = theory.empirical_bernstein_width(
        sample.size, sample_variance=variance, bounds=(0, 1), failure_chance=delta
    )
    return min(sample.mean() + (high - low) * width, high)


def _clt(low: float, sample: Bins, high: float, delta: float) -> float:
    deviation = sample.deviation()
    if deviation == 0:
        # Equal values say nothing of the spread, and an interval of no width would be false.
        return high
    width = -float(ndtri(delta)) * deviation / math.sqrt(sample.size)
    return min(sample.mean() + width, high)


NORMAL_AVERAGE = "the variance is finite, and the sample so large that its average is normal"

METHODS = {
    "gaffke": Method(lambda low, *rest: gaffke_upper(*rest), coarsen_for_mean),
    "mixture": Method(lambda low, *rest: mixture_upper(*rest), coarsen_for_bets),
    "empirical_bernstein": Method(_empirical_bernstein, needs_range=True),
    "hoeffding": Method(_hoeffding, needs_range=True),
    "clt": Method(_clt, kind="asymptotic", assumptions=(NORMAL_AVERAGE,)),
}
