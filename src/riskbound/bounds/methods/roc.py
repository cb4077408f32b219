"""Bounds on the ROC curve, and on its greatest height above the diagonal."""

import math

import numpy as np
from scipy.special import bdtr, ndtr

from riskbound.bounds.summaries.scores import Scores
from riskbound.checks import Floats, Indices

from .binomial import rate_lower
from .estimate import Estimate, from_lower, size_weight
from .samples import corners

METHOD = "order statistics"
# The search for the best cut stops this near it, in units of 1/√(size of the smaller class).
_CUT_TOLERANCE = 0.01


def halving_rates(n_negatives: int, steps: int = 2) -> Floats:
    """Return ascending false-positive rates from about 1/n, which double every few `steps`."""
    count = max(int(steps * math.log2(max(n_negatives, 1))), 1)
    return 2.0 ** (-np.arange(count, 0, -1) / steps)


def observed_recalls(positives: Scores, negatives: Scores, rates: Floats) -> Floats:
    """Return the sample's ROC curve at these rates, with straight lines across ties."""
    if not (positives.size and negatives.size):
        return np.full(rates.size, np.nan)
    cuts = negatives.lows.largest(np.floor(rates * negatives.size) + 1)
    (above, from_cut), (found, with_ties) = (
        [1 - one.lows.count_below(cuts, side) / one.size for side in ("right", "left")]
        for one in (negatives, positives)
    )
    return found + (with_ties - found) * (rates - above) / (from_cut - above)


def recalls_lower(positives: Scores, negatives: Scores, rates: Floats, delta: float) -> Floats:
    """Bound the recall at each false-positive rate. Each bound fails with chance at most δ."""
    m, n = positives.size, negatives.size
    x, y = corners(size_weight(m), size_weight(n), delta)
    # Bisect for the least k at which a binomial count is at most k with chance Φ(−y).
    low, high = np.full((rates.size, y.size), -1), np.full((rates.size, y.size), n)
    while (high - low > 1).any():
        middle = (low + high + 1) // 2
        is_enough = bdtr(middle, n, rates[:, None]) >= ndtr(-y)
        low, high = np.where(is_enough, low, middle), np.where(is_enough, middle, high)
    found = m - positives.lows.count_below(negatives.highs.largest(high * 1.0), "right")
    lowest: Floats = rate_lower(found, m, x).min(axis=1)
    return lowest


def roc_band(
    positives: Scores, negatives: Scores, rates: Floats, delta: float
) -> tuple[Floats, Floats]:
    """Return limits on the recall at ascending rates, of which any fails with chance at most δ."""
    each = delta / (2 * rates.size)
    lower = recalls_lower(positives, negatives, rates, each)
    upper = 1 - recalls_lower(positives.negated, negatives.negated, 1 - rates, each)
    return np.maximum.accumulate(lower), np.minimum.accumulate(upper[::-1])[::-1]


def ks(positives: Scores, negatives: Scores) -> Estimate:
    """Bound the largest recall minus false-positive rate, over all thresholds."""
    m, n = positives.size, negatives.size
    if not (m and n):
        return from_lower(math.nan, m + n, lambda _: 0.0, lambda _: -1.0, METHOD, is_separate=False)
    # A cut that is not just below a positive, nor above every score, only adds false positives.
    missed = positives.highs.before
    alarms = n - negatives.lows.count_below(np.append(positives.highs.values, np.inf))

    def lower(delta: float) -> float:
        # A grid's loss goes as its step squared, and should stay below the sampling error.
        rates = halving_rates(n, max(2, round(min(m, n) ** 0.25 / 4)))
        heights = recalls_lower(positives, negatives, rates, delta / rates.size) - rates
        return float(heights.max(initial=0))

    def negated_lower(delta: float) -> float:
        return _least_error(missed, alarms, m, n, delta) - 1

    value = float((1 - missed / m - alarms / n).max())
    return from_lower(value, m + n, lower, negated_lower, METHOD, is_separate=False)


def _least_error(missed: Floats, alarms: Floats, m: int, n: int, delta: float) -> float:
    """Minimise the bound on the sum of the two error rates over the cuts, by halving runs of them.

    The population fixes the best cut, so the cuts need not share the chance of failure.
    """
    x, y = corners(size_weight(m), size_weight(n), delta)
    tolerance = _CUT_TOLERANCE * size_weight(min(m, n))

    def at_least(first: Indices, last: Indices) -> Floats:
        sums = rate_lower(missed[first, None], m, x) + rate_lower(alarms[last, None], n, y)
        least: Floats = sums.min(axis=1)
        return least

    likeliest = (missed / m + alarms / n).argmin(0, keepdims=True)
    best = float(at_least(likeliest, likeliest)[0])
    first, last = np.array([0]), np.array([missed.size - 1])
    while first.size:
        bounds = at_least(first, last)
        spans = (missed[last] - missed[first]) / m + (alarms[first] - alarms[last]) / n
        best = float(bounds[spans <= tolerance].min(initial=best))
        is_open = (spans > tolerance) & (bounds < best)
        middle = (first + last)[is_open] // 2
        first, last = np.append(first[is_open], middle + 1), np.append(middle, last[is_open])
    return best
