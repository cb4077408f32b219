"""Rows of a few numbers each, in bounded memory, for bounds on their linear combinations.

Past a limit, neighbouring rows share a cell, which keeps their count, mean and ends. A combination
is then read as if the cell's rows lay at its two ends, with the same mean. That can only lower a
sum of concave functions, so it widens the bounds that read it, and only at second order.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from riskbound.checks import Floats

from .bins import MOST_BINS
from .spreading import spread_to_ends

_MANTISSA = 52
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class CountedValues(NamedTuple):
    """Values and their counts. Unless it `is_exact`, it is a mean-preserving spread of the rows."""

    values: Floats
    counts: Floats
    is_exact: bool = True


@dataclass(frozen=True, eq=False)
class Points:
    """Cells of rows. Each array but `counts` has a row for each cell and a column for each number.

    Where the rows are held exactly, `lows`, `means` and `highs` are one array.
    """

    lows: Floats
    means: Floats
    highs: Floats
    counts: Floats

    @classmethod
    def of(cls, columns: Sequence[NDArray[Any]]) -> "Points":
        """Hold these columns' rows exactly. Booleans are counted."""
        if all(column.dtype == bool for column in columns):
            codes = sum(column.view(np.uint8) << at for at, column in enumerate(columns))
            kinds = np.arange(2 ** len(columns))
            rows = kinds[:, None] >> np.arange(len(columns)) & 1
            return cls.of_counts(rows, np.bincount(codes, minlength=kinds.size))
        values = np.array(columns, dtype=np.float64).T
        return cls(values, values, values, np.ones(len(values)))

    @classmethod
    def of_counts(cls, rows: ArrayLike, counts: ArrayLike = 1) -> "Points":
        """Hold rows that each occur some number of times, which may be 0."""
        values = np.asarray(rows, dtype=np.float64)
        times = np.broadcast_to(counts, len(values)).astype(np.float64)
        return cls(values, values, values, times).only(times > 0)

    @property
    def is_exact(self) -> bool:
        """Whether no cell holds two different rows."""
        return self.lows is self.highs

    @property
    def size(self) -> int:
        """The number of rows."""
        return int(self.counts.sum())

    @property
    def totals(self) -> Floats:
        """The sum of each column."""
        return self.counts @ self.means

    def only(self, cells: NDArray[Any]) -> "Points":
        """Return some of the cells."""
        means = self.means[cells]
        ends = (means, means) if self.is_exact else (self.lows[cells], self.highs[cells])
        return Points(ends[0], means, ends[1], self.counts[cells])

    def padded(self, size: int) -> "Points":
        """Add rows of zeros, up to this number of rows."""
        return self._joined(Points.of_counts(np.zeros((1, self.means.shape[1])), size - self.size))

    def merge(self, other: "Points", most: int = MOST_BINS) -> "Points":
        """Return the rows of both, in at most `most` cells."""
        return self._joined(other).coarsened(most)

    def coarsened(self, most: int = MOST_BINS) -> "Points":
        """Return the same rows in at most `most` cells, which are parted by leading digits."""
        if self.counts.size <= most:
            return self

        def fits(dropped: int) -> bool:
            keys = np.sort(self._keys(dropped))
            # Leaving room makes the next merges cheap.
            return int(np.count_nonzero(keys[1:] != keys[:-1])) < most // 2

        keys = self._keys(bisect_left(range(_MANTISSA + 8), True, key=fits))
        order = keys.argsort()
        starts = np.flatnonzero(np.append(True, keys[order[1:]] != keys[order[:-1]]))
        cells = self.only(order)
        lows = np.minimum.reduceat(cells.lows, starts)
        highs = np.maximum.reduceat(cells.highs, starts)
        counts = np.add.reduceat(cells.counts, starts)
        if np.array_equal(lows, highs):
            return Points(lows, lows, lows, counts)
        means = np.add.reduceat(cells.means * cells.counts[:, None], starts) / counts[:, None]
        return Points(lows, means.clip(lows, highs), highs, counts)

    def least(self, coefficients: ArrayLike) -> Floats:
        """Return the least value of a linear combination in each cell."""
        given = np.asarray(coefficients, dtype=np.float64)
        if self.is_exact:
            return self.means @ given
        return self.lows @ np.maximum(given, 0) + self.highs @ np.minimum(given, 0)

    def combined(self, coefficients: ArrayLike, offsets: Floats | float = 0.0) -> CountedValues:
        """Return a linear combination of the columns, plus an offset for each cell."""
        given = np.asarray(coefficients, dtype=np.float64)
        means = self.means @ given
        if self.is_exact:
            return CountedValues(means + offsets, self.counts)
        ends, counts = spread_to_ends(self.least(given), means, -self.least(-given), self.counts)
        return CountedValues((ends.reshape(2, -1) + offsets).ravel(), counts, is_exact=False)

    def _joined(self, other: "Points") -> "Points":
        means, counts = np.vstack([self.means, other.means]), np.append(self.counts, other.counts)
        if self.is_exact and other.is_exact:
            return Points(means, means, means, counts)
        lows, highs = np.vstack([self.lows, other.lows]), np.vstack([self.highs, other.highs])
        return Points(lows, means, highs, counts)

    def _keys(self, dropped: int) -> NDArray[np.uint64]:
        """Hash each cell without its last binary digits. A collision only makes a wider cell."""
        keys = np.zeros(self.counts.size, dtype=np.uint64)
        for column in self.means.T:
            keys = (keys ^ (keys >> np.uint64(32)) ^ column.view(np.uint64) >> dropped) * _MIXER
        return keys
