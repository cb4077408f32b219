"""An upper bound on a weighted sum of the means of independent samples."""

from collections.abc import Sequence

import numpy as np
from scipy.special import log_ndtr, ndtr

from riskbound.bounds.summaries.bins import Bins
from riskbound.checks import Floats

from .dirichlet import lower_quantiles
from .gaffke import coarsen_for_mean, gaffke_upper, gaffke_uppers
from .samples import weighted_sum_lower

# Gaffke's bound is computed at these normal quantiles, none of which is the median.
_ABOVE = np.append(np.arange(0.125, 4, 0.25), [4.5, 5, 6, 7, 8])
_BELOW = -_ABOVE[::-2]
_LEVELS = np.append(_BELOW, _ABOVE)


def weighted_sum_upper(samples: Sequence[Bins], shares: Floats, high: float, delta: float) -> float:
    """Bound Σ share·mean for values of at most `high`, failing with chance at most δ."""
    if len(samples) == 1:
        return float(shares[0]) * gaffke_upper(samples[0], high, delta)
    computed = [_at_levels(coarsen_for_mean(one), high) for one in samples]
    # The search for a multiplier is made for terms of order 1.
    scale = high - min(float(one.lows[0]) for one in samples) or 1.0

    def negated(z: Floats) -> Floats:
        # A quantile of a log-concave law is convex in the level's logarithm, so chords are safe.
        uppers = [np.interp(log_ndtr(z), log_ndtr(_LEVELS), one) for one in computed]
        return np.asarray((high - np.array(uppers)) / scale)

    sizes = np.array([one.size for one in samples], dtype=np.float64)
    past_last_level = len(samples) * float(ndtr(-_LEVELS[-1]))
    drop = weighted_sum_lower(negated, shares, sizes, max(delta - past_last_level, 0))
    return high * float(shares.sum()) - scale * max(drop, 0)


def _at_levels(sample: Bins, high: float) -> Floats:
    """Return Gaffke's upper bounds that hold with chance Φ(z), at each of the levels."""
    above = gaffke_uppers(sample, high, ndtr(-_ABOVE).tolist())
    # Below the median, each value is raised to the top of its bin.
    tops = Bins.of_counts(np.append(sample.highs, high), np.append(sample.counts, 1.0))
    least, span = tops.lows[0], high - tops.lows[0]
    if span == 0:
        return np.full(_LEVELS.size, high)
    gaps, counts = (tops.lows[::-1] - least) / span, tops.counts[::-1]
    below = least + span * np.array(lower_quantiles(gaps, counts, ndtr(_BELOW)))
    return np.append(np.minimum(below, above[0]), above)
