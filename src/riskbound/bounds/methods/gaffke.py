"""Gaffke's upper bound on a mean.

Add the upper limit to the n values and average all n + 1 with uniformly random weights. The bound
is the 1 − δ quantile of that average. It rises with every value.
"""

import math
import sys
from collections.abc import Sequence

import numpy as np

from riskbound.bounds.summaries.bins import Bins

from .dirichlet import lower_quantiles

_FEWEST_BINS = 2**13
# Finer bins cost little beside reading so many values, and keep heavy tails tight.
_VALUES_A_CELL = 2**8
_MERGING_SHARE = 1e-4
_ROUNDING = 4 * sys.float_info.epsilon


def coarsen_for_mean(sample: Bins) -> Bins:
    """Return the sample in as many bins as a bound on its mean needs."""
    return sample.coarsened(max(_FEWEST_BINS, sample.size // _VALUES_A_CELL))


def gaffke_upper(sample: Bins, high: float, delta: float) -> float:
    """Bound the mean from values at most `high`, failing with chance at most `delta`."""
    return gaffke_uppers(sample, high, [delta])[0]


def gaffke_lower(sample: Bins, low: float, delta: float) -> float:
    """Bound the mean from values at least `low`. With no values, the bound is `low`."""
    return -gaffke_upper(sample.mirrored(), -low, delta) if sample.size else low


def gaffke_uppers(sample: Bins, high: float, deltas: Sequence[float]) -> list[float]:
    """Return the upper bound at each of several δ. If they are in order, each costs little."""
    sample = coarsen_for_mean(sample)
    n_below = np.searchsorted(sample.means, high)
    # Halves cannot overflow when subtracted.
    half_span = high / 2 - float(sample.means[0]) / 2
    if half_span <= 0:
        return [high] * len(deltas)
    with np.errstate(under="ignore"):
        allowances = [0.0] * len(deltas)
        if not sample.is_exact:
            allowances = [_merging_allowance(sample, half_span, d * _MERGING_SHARE) for d in deltas]
            deltas = [delta * (1 - _MERGING_SHARE) for delta in deltas]
        gaps = (high / 2 - sample.means[:n_below] / 2) / half_span
        counts = sample.counts[:n_below]
        counts = np.append(counts, sample.size + 1 - counts.sum())
        quantiles = lower_quantiles(np.append(gaps, 0.0), counts, deltas)
    half_drops = (
        half_span * max(quantile - allowance, 0.0) * (1 - _ROUNDING)
        for quantile, allowance in zip(quantiles, allowances, strict=True)
    )
    return [min(math.nextafter(2 * (high / 2 - one), math.inf), high) for one in half_drops]


def _merging_allowance(sample: Bins, half_span: float, delta: float) -> float:
    """Bound Σ wᵢeᵢ in units of the span, where e is each value less its bin's mean.

    The N random weights are wᵢ = Eᵢ/S for exponentials Eᵢ, whose sum S is independent of them.
    By Jensen's inequality N·Σ wᵢeᵢ has a smaller moment generating function than Σ Eᵢeᵢ. The eᵢ sum
    to zero, so Bernstein's inequality for that sub-gamma sum applies.

    The values' average is that of the bins' means plus Σ wᵢeᵢ. By the union bound over the
    weights, the quantile of the first plus this allowance is at least the bound on the values.
    The argument takes the sample as given, so the bins may depend on it in any way.
    """
    squares = float(sample.counts @ (sample.deviations / half_span / 2) ** 2)
    largest = float((sample.highs - sample.means).max()) / half_span / 2
    log_odds = -math.log(delta)
    return (math.sqrt(2 * log_odds * squares) + log_odds * largest) / (sample.size + 1)
