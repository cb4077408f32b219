"""Nested intervals and sets, and the score at which each first holds the true value."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np
from numpy.typing import NDArray

from riskbound.checks import Floats, Indices

# Fewer rows than this say too little about how the errors vary.
FEWEST_TO_SHAPE = 60
MOST_TO_SHAPE = 20_000
_ROWS_A_KNOT = 30
# A knot's tails are read from at least this many of the nearest rows.
_ROWS_A_TAIL = 200
# The parts of the miss rate that may fall below the interval.
_SPLITS = np.array([0, 0.1, 0.25, 0.5, 0.75, 0.9, 1])
_SMALLEST_REACH = 1e-3
MOST_KNOTS = 24
_ROWS_IN_CACHE = 2**14
_FEW_CLASSES = 12
_ROUNDING = 8 * np.finfo(np.float64).eps


@dataclass(frozen=True, eq=False)
class Band:
    """How the errors lie about a prediction, at some `knots` of its difficulty.

    At threshold t, an interval reaches from t·`below` under the prediction plus `shift` to
    t·`above` over it, and is then cut to `bounds`. Between the knots these are interpolated.
    """

    knots: Floats
    shift: Floats
    below: Floats
    above: Floats
    bounds: tuple[float, float]

    @classmethod
    def constant(cls, bounds: tuple[float, float]) -> Self:
        """Return the band whose score is the absolute error."""
        return cls(np.zeros(1), np.zeros(1), np.ones(1), np.ones(1), bounds)

    @classmethod
    def learn(
        cls,
        predicted: Floats,
        difficulty: Floats,
        y: Floats,
        miss_rate: float,
        bounds: tuple[float, float],
    ) -> Self:
        """Return a band that misses about `miss_rate` of these rows at every difficulty."""
        order = difficulty.argsort()
        predicted, difficulty = predicted[order].clip(*bounds), difficulty[order]
        errors, n = y[order] - predicted, y.size
        n_bins = max(min(n // _ROWS_A_KNOT, round(n ** (1 / 3)), MOST_KNOTS), 1)
        # Rows of one difficulty stay in one bin.
        starts = np.unique(difficulty.searchsorted(difficulty[np.arange(n_bins) * n // n_bins]))
        stops = np.append(starts[1:], n)
        knots = difficulty[(starts + stops) // 2]
        bins = [np.sort(errors[start:stop]) for start, stop in zip(starts, stops, strict=True)]
        shift = np.array([one[one.size // 2] for one in bins])
        errors -= np.interp(difficulty, knots, shift)
        # The mean root is steadier than the mean where the tails are heavy.
        scales = (np.add.reduceat(np.sqrt(np.abs(errors)), starts) / (stops - starts)) ** 2
        if not scales.max() > 0:
            return cls.constant(bounds)
        scales = np.maximum(scales, _SMALLEST_REACH * scales.mean())
        errors /= np.interp(difficulty, knots, scales)
        sizes = np.maximum(stops - starts, min(_ROWS_A_TAIL, n))
        firsts = ((starts + stops - sizes) // 2).clip(0, n - sizes)
        levels = np.append(_SPLITS * miss_rate, 1 - (1 - _SPLITS) * miss_rate)
        tails = np.array(
            [
                np.sort(errors[first : first + size])[(levels * (size - 1)).round().astype(int)]
                for first, size in zip(firsts, sizes, strict=True)
            ]
        )
        lows, highs = np.split(tails * scales[:, None], 2, axis=1)
        floor = _SMALLEST_REACH * scales[:, None]
        below, above = np.maximum(-lows, floor), np.maximum(highs, floor)
        centres = (np.add.reduceat(predicted, starts) / (stops - starts) + shift)[:, None]
        widths = (centres + above).clip(*bounds) - (centres - below).clip(*bounds)
        best = int(((stops - starts) @ widths).argmin())
        return cls(knots, shift, below[:, best], above[:, best], bounds)

    def scores(self, predicted: Floats, difficulty: Floats, y: Floats) -> Floats:
        """Return the least threshold whose interval holds each y. None does outside `bounds`."""
        scores, (low, high) = np.empty(y.size), self.bounds
        for rows, centres, below, above in self._blocks(predicted, difficulty):
            errors = y[rows] - centres
            np.maximum(errors / above, -errors / below, out=scores[rows])
        scores[(y < low) | (y > high)] = math.inf
        return scores

    def intervals(self, predicted: Floats, difficulty: Floats, threshold: Floats | float) -> Floats:
        """Return each row's lower and upper end."""
        ends = np.empty((2, predicted.size))
        # Many values may tie on an end, so rounding must not leave them outside.
        threshold = threshold * (1 + _ROUNDING)
        for rows, centres, below, above in self._blocks(predicted, difficulty):
            reach = threshold[rows] if isinstance(threshold, np.ndarray) else threshold
            slack = _ROUNDING * np.abs(centres)
            np.subtract(centres - slack, reach * below, out=ends[0, rows])
            np.add(centres + slack, reach * above, out=ends[1, rows])
        return ends.clip(*self.bounds, out=ends).T

    def _blocks(
        self, predicted: Floats, difficulty: Floats
    ) -> Iterator[tuple[slice, Floats, Floats, Floats]]:
        """Yield some rows, their centres, and their reaches below and above."""
        knots, curves = self.knots, np.array([self.shift, self.below, self.above])
        slopes = np.diff(curves) / np.diff(knots)
        for start in range(0, predicted.size, _ROWS_IN_CACHE):
            rows, (shift, below, above) = slice(start, start + _ROWS_IN_CACHE), curves
            if knots.size > 1:
                at = difficulty[rows].clip(knots[0], knots[-1])
                # With so few knots, counting those passed is quicker than a search.
                passed = (at >= knots[1:-1, None]).view(np.uint8)
                left = passed.sum(axis=0, dtype=np.uint8).astype(np.intp)
                at -= knots.take(left)
                shift, below, above = (
                    curve.take(left) + at * slope.take(left)
                    for curve, slope in zip(curves, slopes, strict=True)
                )
            yield rows, predicted[rows].clip(*self.bounds) + shift, below, above


def set_scores(support: Floats, truth: Indices) -> Floats:
    """Return the least threshold whose set holds each true class. None holds the class −1."""
    own = support[np.arange(truth.size), truth]
    scores = np.where(own == _largest(support), -math.inf, -own)
    scores[truth < 0] = math.inf
    return scores


def sets_within(support: Floats, threshold: Floats | float) -> NDArray[np.bool_]:
    """Return the likeliest classes, and any other whose support is at least minus the threshold."""
    chosen: NDArray[np.bool_] = support >= np.minimum(_largest(support), -threshold)[:, None]
    return chosen


def _largest(support: Floats) -> Floats:
    # NumPy is slow along short rows.
    is_short = support.shape[1] <= _FEW_CLASSES
    largest: Floats = reduce(np.maximum, support.T) if is_short else support.max(axis=1)
    return largest
