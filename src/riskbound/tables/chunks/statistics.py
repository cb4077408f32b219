"""Statistics of a column that is in chunks, in bounded memory."""

import math
import pickle
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from riskbound.checks import Floats
from riskbound.parts import moments as mergeable

from .base import Chunked, Mask, count, each


@dataclass(frozen=True)
class ColumnStatistics:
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


def moments(column: Iterable[Floats]) -> ColumnStatistics:
    """Describe a column in one pass."""
    pieces, n_missing, low, high = [], 0, math.inf, -math.inf
    for values in column:
        if values.size and math.isnan(values.min()):
            missing = np.isnan(values)
            values, n_missing = values[~missing], n_missing + int(np.count_nonzero(missing))
        if values.size:
            low, high = min(low, float(values.min())), max(high, float(values.max()))
            # Dividing by a power of two is exact, and keeps the squares of any values in range.
            unit = math.ldexp(0.5, math.frexp(max(-low, high, math.ulp(0.0)))[1])
            pieces.append((mergeable.Moments.of(values / unit), unit))
    if not pieces:
        return ColumnStatistics(0, n_missing, 0.0, 0.0, 0.0, 1.0)
    total = mergeable.Moments()
    for piece, own_unit in pieces:
        ratio = own_unit / unit
        total = total.merge(
            mergeable.Moments(piece.n, piece.mean * ratio, piece.squares * ratio**2)
        )
    if low == high:
        return ColumnStatistics(int(total.n), n_missing, low, high, low, 1.0)
    scale = math.sqrt(total.squares / total.n) * unit or high - low
    return ColumnStatistics(int(total.n), n_missing, low, high, total.mean * unit, scale)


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
        pieces.append(pickle.loads(pickle.dumps(chosen)) if len(column) > 1 else chosen)
        start = (start - len(positions)) % step
    return pieces


def outside(values: Chunked[Floats], bounds: tuple[float, float] | None) -> Chunked[Mask]:
    """Mark the values that the declared range does not hold."""
    low, high = bounds or (-math.inf, math.inf)
    return each(lambda some: (some < low) | (some > high), values)
