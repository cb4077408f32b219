"""Statistics of a column that is in chunks, in bounded memory."""

import math
import operator
import pickle
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from riskbound.checks import Floats

from .base import Chunked, Mask, count, each


@dataclass(frozen=True)
class Moments:
    """Describes the values that are not NaN. `scale` is their standard deviation, or else 1."""

    n_filled: int
    n_missing: int
    low: float
    high: float
    center: float
    scale: float

    @property
    def spread(self) -> float:
        return self.high - self.low


def moments(column: Iterable[Floats]) -> Moments:
    """Describe a column in one pass."""
    pieces, n_missing = [], 0
    for values in column:
        if values.size and math.isnan(values.sum()):
            missing = np.isnan(values)
            values, n_missing = values[~missing], n_missing + int(np.count_nonzero(missing))
        if values.size:
            low, high, mean = values.min(), values.max(), values.sum() / values.size
            # Dividing first keeps the squares of tiny values from vanishing.
            deviations = (values - mean) / (high - low or 1.0)
            squares = np.square(deviations, out=deviations).sum()
            deviation = math.sqrt(squares / values.size) * (high - low)
            pieces.append((values.size, low, high, mean, deviation))
    if not pieces:
        return Moments(0, n_missing, 0.0, 0.0, 0.0, 1.0)
    sizes, lows, highs, means, deviations = zip(*pieces, strict=True)
    n_filled, low, high = sum(sizes), float(min(lows)), float(max(highs))
    if low == high:
        return Moments(n_filled, n_missing, low, high, low, 1.0)
    shares = [size / n_filled for size in sizes]
    center = math.fsum(map(operator.mul, shares, means))
    parts = zip(shares, deviations, means, strict=True)
    scale = math.hypot(*(share**0.5 * math.hypot(sd, mean - center) for share, sd, mean in parts))
    return Moments(n_filled, n_missing, low, high, center, scale or high - low)


def few_distinct(column: Iterable[Iterable[Any]], most: int) -> list[Any] | None:
    """Return the sorted distinct values, or None if there are more than `most`."""
    seen: Any = None
    for values in map(np.asarray, column):
        seen = np.unique(values if seen is None else np.concatenate([seen, values]))
        if len(seen) > most:
            return None
    return list(seen)


def evenly_spaced(column: Chunked[Any], rows: Chunked[Mask], about: int) -> list[Any]:
    """Return from `about` to twice as many of these rows, or all, as a piece of each chunk."""
    step, start, pieces = max(1, count(rows) // about), 0, []
    for values, positions in zip(column, map(np.flatnonzero, rows), strict=True):
        chosen = values[positions[start::step]]
        # Chosen text would keep all its chunk's text alive.
        pieces.append(pickle.loads(pickle.dumps(chosen)))
        start = (start - len(positions)) % step
    return pieces


def outside(values: Chunked[Floats], bounds: tuple[float, float] | None) -> Chunked[Mask]:
    """Mark the values that the declared range does not hold."""
    low, high = bounds or (-math.inf, math.inf)
    return each(lambda some: (some < low) | (some > high), values)
