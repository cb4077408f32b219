"""Row weights for a round of boosting.

The exact worst-case weights jump between rounds, and trees that chase them do not settle. So the
weights here are smoothed, and come with their slopes, which belong in the Hessian.
"""

import math
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from riskbound.ambiguity import AmbiguitySet, Sample
from riskbound.checks import Floats, Indices

Singles: TypeAlias = NDArray[np.float32]

# Dropping these bits of a float64 leaves 128 levels to each power of two.
_DROPPED_BITS = 45
_GROUP_STEP = 0.03
_SMOOTHING = 0.5  # In standard deviations of the losses.
_WATCHED_ROWS = 4096
_FASTEST_FALL = 0.25
_STEEPEST = 3.0  # The most that a log-weight may seem to rise over one mean loss.
_EASING = 0.7  # What a round keeps of the plain weights.


class LossWeighting:
    """Weights that depend on a row's loss alone, found on a histogram of the losses."""

    def __init__(self, ambiguity: AmbiguitySet, sample: Sample) -> None:
        self._ambiguity, self._sample = ambiguity, sample
        self._watched = slice(None, None, math.ceil(sample.n_rows / _WATCHED_ROWS))
        self._last: tuple[Floats, Floats] | None = None
        self._response = 1.0
        self._plain_part = 1.0

    def __call__(self, losses: Floats) -> tuple[Singles, Singles]:
        """Return the weights, as multiples of the rows' shares, and their slopes in the losses."""
        mean = self._sample.mean(losses)
        levels, places = _round_off(losses, mean)
        counts = np.bincount(places, self._sample.shares).astype(np.float64)
        histogram = replace(Sample.from_weights(counts, counts.size), size=self._sample.size)
        spread = math.sqrt(histogram.mean(np.square(levels - mean)))
        smoothing = _SMOOTHING * max(spread, mean / 10, 1e-30)
        worst = self._ambiguity.maximise(levels, histogram, smoothing)
        stiffness = self._ambiguity.curvature(worst, histogram, slice(None)).stiffness
        shares = np.maximum(histogram.all_shares, 1e-300)
        multiples, slopes = worst.weights / shares, stiffness / shares
        seen = places[self._watched]
        self._watch(losses[self._watched], multiples[seen], slopes[seen])
        # Near a tie the slopes have no limit, and steps would shrink with the losses' spread.
        slopes = np.minimum(self._response * slopes, _STEEPEST / max(mean, 1e-30) * multiples)
        # If one class has all the weight at the start, no split gains and no tree is ever grown.
        table = (1 - self._plain_part) * np.stack([multiples, slopes])
        table[0] += self._plain_part
        self._plain_part *= _EASING
        table = table.astype(np.float32)
        return table[0].take(places, mode="clip"), table[1].take(places, mode="clip")

    def _watch(self, losses: Floats, weights: Floats, slopes: Floats) -> None:
        """Measure how much of their slopes the weights showed in the last round.

        A slope holds when one loss moves alone. When all fall together, as they do from the tied
        start of balanced classes, the weights stay put, and full slopes would stall the fit.
        """
        last, self._last = self._last, (losses.astype(np.float64), weights)
        if last is None:
            return
        rises = losses - last[0]
        weighted = rises * self._sample.shares_of(self._watched)
        if expected := float(weighted @ (slopes * rises)):
            seen = float(weighted @ (weights - last[1])) / expected
            self._response = min(max(seen, _FASTEST_FALL * self._response), 1.0)


class GroupWeighting:
    """Weights that move a little each round towards the groups with the largest losses."""

    def __init__(self, sample: Sample) -> None:
        assert sample.groups is not None
        self._groups = groups = sample.groups
        shares = np.full(sample.n_rows, sample.all_shares)
        self._inverse_shares = 1 / shares
        # A row's share of the sample, over its share of its group, is the group's share.
        self._weights = groups.means(shares / groups.spread(np.ones(groups.count)))

    def __call__(self, losses: Floats) -> tuple[Singles, None]:
        """Return the weights, as multiples of the rows' shares."""
        means = self._groups.means(losses)
        self._weights *= np.exp(_GROUP_STEP * means / max(means.max(), 1e-300))
        self._weights /= self._weights.sum()
        weights = self._groups.spread(self._weights)
        weights *= self._inverse_shares
        return weights.astype(np.float32), None


def _round_off(losses: Floats, mean: float) -> tuple[Floats, Indices]:
    """Return some levels, and the place of the one nearest each loss.

    Measured from just under the least loss, each is within 0.4% of its level, so a few thousand
    levels cover any tail.
    """
    least = float(losses.min())
    margin = max((mean - least) / 64, 1e-7 * least, 1e-100)
    places = np.subtract(losses, least - margin, dtype=np.float64).view(np.int64)
    places >>= _DROPPED_BITS
    first = int(places.min())
    places -= first
    middles = (2 * (first + np.arange(places.max() + 1)) + 1) << (_DROPPED_BITS - 1)
    return middles.view(np.float64) + (least - margin), places
