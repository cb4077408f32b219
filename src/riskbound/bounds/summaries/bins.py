"""A sample of any size in bounded memory: its values, gathered into the bins of a grid.

The grid's lines are the multiples of a power of two, the smallest that leaves few enough bins
occupied. Empty bins cost nothing, so neither an offset nor an outlier makes it coarse. Such grids
nest, so the bins do not depend on how the values were cut into blocks, or on their order.

Nothing is rounded to the grid. A bin keeps the count, ends, mean and deviation of its values, and
each bound reads from them a number that is never below what it would give on the values themselves.
That holds for every sample, so the guarantee carries over with no further chance of failure.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from riskbound.checks import Floats, Indices

from .spreading import spread_to_ends

MOST_BINS = 2**16
# A grid of spacing 2 ** _FINEST parts any two floats.
_FINEST = -1074
_UNGROUPED = _FINEST - 1
# Values with many ties need few bins, so the first tries are not as fine as there is room for.
_LONGEST_JUMP = 10


@dataclass(frozen=True, eq=False)
class Bins:
    """`size` values, in ascending bins that do not overlap.

    `deviations` have a bin's count as divisor, and the grid's spacing is 2 ** `level`. Where the
    values are held exactly, `lows`, `means` and `highs` are one array.
    """

    lows: Floats
    means: Floats
    highs: Floats
    deviations: Floats
    counts: Floats
    size: int
    level: int = _UNGROUPED

    @classmethod
    def of(cls, values: Floats | NDArray[np.bool_]) -> "Bins":
        """Hold some finite values exactly."""
        if values.dtype == bool:
            ones = np.count_nonzero(values)
            counts = np.array([values.size - ones, ones], dtype=np.float64)
            return _exact(np.arange(2.0)[counts > 0], counts[counts > 0], values.size, _FINEST)
        ordered = np.sort(np.asarray(values, dtype=np.float64))
        return _exact(ordered, _repeat(1.0, values.size), values.size)

    @classmethod
    def of_counts(cls, values: Floats, counts: Floats) -> "Bins":
        """Hold values, in any order, that each occur a whole number of times."""
        distinct, places = np.unique(values, return_inverse=True)
        totals = np.bincount(places, counts).astype(np.float64)
        return _exact(distinct, totals, int(counts.sum()), _FINEST)

    @property
    def is_exact(self) -> bool:
        """Whether no bin holds two different values."""
        return self.lows is self.highs

    @property
    def _is_plain(self) -> bool:
        return self.size == self.lows.size

    def bins(self) -> "Bins":
        """Return the independent draws, as `UnitTotals` does."""
        return self

    def coarsened(self, most: int = MOST_BINS) -> "Bins":
        """Return the same values in at most `most` bins, with ties together."""
        return self if self.lows.size <= most and self.level > _UNGROUPED else self._regrouped(most)

    def merge(self, other: "Bins", most: int = MOST_BINS) -> "Bins":
        """Return the values of both, in at most `most` bins."""
        a, b = (one.coarsened(most) if one.lows.size > most else one for one in (self, other))
        lows = np.append(a.lows, b.lows)
        order = lows.argsort(kind="stable")
        size, counts = a.size + b.size, np.append(a.counts, b.counts)[order]
        if a.is_exact and b.is_exact:
            return _exact(lows[order], counts, size)._regrouped(most)
        pairs = (a.means, b.means), (a.highs, b.highs), (a.deviations, b.deviations)
        means, highs, deviations = (np.append(*pair)[order] for pair in pairs)
        level = max(a.level, b.level)
        return Bins(lows[order], means, highs, deviations, counts, size, level)._regrouped(most)

    def mean(self) -> float:
        """Return the values' mean, with no overflow."""
        smallest, largest = float(self.lows[0]), float(self.highs[-1])
        if math.isinf(2.0 * self.size * max(-smallest, largest)):
            mean = 2 * float((self.counts / (2 * self.size) * self.means).sum())
        else:
            terms = self.means if self._is_plain else self.counts * self.means
            mean = float(terms.sum()) / self.size
        return min(max(mean, smallest), largest)

    mean_of_rows = mean

    def trimmed_counts(self, lowest: float, highest: float) -> Floats:
        """Return what is left of each count without these shares of the values, at each end."""
        ends = np.append(0, self.counts.cumsum())
        return np.diff(ends.clip(lowest * self.size, (1 - highest) * self.size))

    def deviation(self) -> float:
        """Return the values' standard deviation, with divisor n − 1. One value has 0."""
        half_span = float(self.highs[-1]) / 2 - float(self.lows[0]) / 2
        if half_span == 0:
            return 0.0
        places = (self.means / 2 - self.lows[0] / 2) / half_span
        if self._is_plain:
            return 2 * float(places.std(ddof=1)) * half_span
        places -= self.counts @ places / self.size
        squares = self.counts @ (places**2 + (self.deviations / 2 / half_span) ** 2)
        return 2 * math.sqrt(squares / (self.size - 1)) * half_span

    def at_rank(self, rank: int) -> tuple[float, float]:
        """Return limits on the value that has `rank` others before it."""
        at = rank if self._is_plain else np.searchsorted(self.counts.cumsum(), rank, side="right")
        return float(self.lows[at]), float(self.highs[at])

    def evenly_ranked(self, most: int) -> Floats:
        """Return at most `most` ascending values that stand in for all, as in a figure."""
        ranks = np.linspace(0, self.size - 1, min(most, self.size)).round()
        return self.means[np.searchsorted(self.counts.cumsum(), ranks, side="right")]

    def at_ends(self) -> tuple[Floats, Floats]:
        """Return values and counts that have each bin's mean, and lie at its two ends."""
        if self.is_exact:
            return self.lows, self.counts
        return spread_to_ends(self.lows, self.means, self.highs, self.counts)

    def mirrored(self) -> "Bins":
        """Return the negatives of the values."""
        if self.is_exact:
            return _exact(-self.lows[::-1], self.counts[::-1], self.size, self.level)
        highs, means, lows = -self.lows[::-1], -self.means[::-1], -self.highs[::-1]
        deviations, counts = self.deviations[::-1], self.counts[::-1]
        return Bins(lows, means, highs, deviations, counts, self.size, self.level)

    def without_highest(self) -> "Bins":
        """Remove one copy of the largest value. Its bin's end and deviation become limits."""
        if self._is_plain:
            return _exact(self.lows[:-1], self.counts[:-1], self.size - 1, self.level)
        rest = self.counts[-1] - 1
        kept = slice(None if rest else -1)
        counts = np.append(self.counts[:-1], rest)[kept]
        if self.is_exact:
            return _exact(self.lows[kept], counts, self.size - 1, self.level)
        means, deviations = self.means[kept].copy(), self.deviations[kept].copy()
        if rest:
            means[-1] = max(means[-1] - (self.highs[-1] - means[-1]) / rest, self.lows[-1])
            deviations[-1] *= math.sqrt(1 + 1 / rest)
        lows, highs = self.lows[kept], self.highs[kept]
        return Bins(lows, means, highs, deviations, counts, self.size - 1, self.level)

    def without_lowest(self) -> "Bins":
        """Remove one copy of the smallest value."""
        return self.mirrored().without_highest().mirrored()

    def mapped(self, function: Callable[[Floats], Floats]) -> "Bins":
        """Return values that are each at least a convex function of one of these.

        Across each bin the function lies below its chord. See `along` for one that does not rise.
        """
        at_lows = function(self.lows)
        return self.along(at_lows, at_lows if self.is_exact else function(self.highs))

    def along(self, at_lows: Floats, at_highs: Floats) -> "Bins":
        """Put each bin's values on a straight line, which carries a mean and a deviation over.

        Unless the lines rise from bin to bin, the result needs `by_means`.
        """
        if self.is_exact:
            return _exact(at_lows, self.counts, self.size)
        spans, rises = self.highs - self.lows, at_highs - at_lows
        spans[spans == 0] = 1
        lows, highs = np.minimum(at_lows, at_highs), np.maximum(at_lows, at_highs)
        means = np.clip(at_lows + rises * ((self.means - self.lows) / spans), lows, highs)
        deviations = np.abs(rises) * (self.deviations / spans)
        return Bins(lows, means, highs, deviations, self.counts, self.size)

    def by_means(self) -> "Bins":
        """Sort the bins. They may overlap, so they serve Gaffke's bound and nothing else."""
        order = self.means.argsort(kind="stable")
        if self.is_exact:
            return _exact(self.means[order], self.counts[order], self.size)
        lows, means, highs = self.lows[order], self.means[order], self.highs[order]
        deviations, counts = self.deviations[order], self.counts[order]
        return Bins(lows, means, highs, deviations, counts, self.size, _FINEST)

    def _regrouped(self, most: int) -> "Bins":
        starts, level = _cut(self.lows, most, max(self.level, _FINEST))
        if starts.size == self.lows.size:
            return replace(self, level=level)
        stops = np.concatenate([starts[1:], [self.lows.size]])
        lengths, lows, is_plain = stops - starts, self.lows[starts], self._is_plain
        if is_plain:
            counts, highs = lengths.astype(np.float64), self.highs[stops - 1]
        else:
            counts = np.add.reduceat(self.counts, starts)
            highs = np.maximum.reduceat(self.highs, starts)
        span = float((highs - lows).max())
        if span == 0:
            return _exact(lows, counts, self.size, level)
        # Measured from its bin's low end in units of the widest bin, nothing can overflow.
        places = np.repeat(lows, lengths)
        np.subtract(self.means, places, out=places)
        places /= span
        centers = np.add.reduceat(places if is_plain else places * self.counts, starts) / counts
        places *= places
        if not is_plain:
            places += (self.deviations / span) ** 2
            places *= self.counts
        variances = np.maximum(np.add.reduceat(places, starts) / counts - centers**2, 0)
        means = np.minimum(lows + span * centers, highs)
        return Bins(lows, means, highs, span * np.sqrt(variances), counts, self.size, level)


def _exact(values: Floats, counts: Floats, size: int, level: int = _UNGROUPED) -> Bins:
    return Bins(values, values, values, _repeat(0.0, values.size), counts, size, level)


def _repeat(value: float, size: int) -> Floats:
    """Take no memory for a long array, and no time for a short one."""
    return np.full(size, value) if size < 4096 else np.broadcast_to(value, size)


def _cut(ordered: Floats, most: int, finest: int) -> tuple[Indices, int]:
    """Return where each bin starts, and the lowest level from `finest` up with `most` or fewer.

    The grid is refined from the top by binary searches, so most values are never read.
    """
    if finest == _FINEST and ordered.size <= most:
        return np.concatenate([[True], ordered[1:] != ordered[:-1]]).nonzero()[0], finest
    starts, level = np.zeros(1, dtype=np.intp), 1025
    while level > finest:
        firsts, lasts = ordered[starts], ordered[np.concatenate([starts[1:], [0]]) - 1]
        mixed = (firsts < lasts).nonzero()[0]
        if mixed.size == 0:
            return starts, finest
        firsts, lasts = firsts[mixed], lasts[mixed]
        # Go down at once as far as surely fits, and otherwise try one level.
        n_lines, finer = 1, level - 1
        if room := (most - starts.size) // mixed.size:
            half_span = max(float((lasts / 2 - firsts / 2).max()), math.ulp(0))
            widest = min(math.frexp(half_span)[1] + 1, level)
            finer = max(min(widest - min(room.bit_length() - 1, _LONGEST_JUMP), finer), finest)
            n_lines = 2 ** max(widest - finer, 0) - (widest == level)
        with np.errstate(over="ignore"):
            tops = np.floor(np.ldexp(lasts, -finer))
            lines = np.ldexp(tops[:, None] - np.arange(n_lines)[::-1], finer)
        inside = (firsts[:, None] < lines) & (lines <= lasts[:, None])
        cuts = np.searchsorted(ordered, lines[inside])
        if n_lines > 1:
            cuts = cuts[np.diff(cuts, prepend=0) > 0]
        if starts.size + cuts.size > most:
            break
        starts, level = np.sort(np.concatenate([starts, cuts]), kind="stable"), finer
    return starts, level
