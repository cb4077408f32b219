"""One class's scores in bounded memory, for bounds that depend only on their order.

Millions are held exactly. Past that they are held twice, rounded down and rounded up to evenly
ranked values, and each bound reads whichever is worse for it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from riskbound.checks import Floats

from .bins import MOST_BINS

# Rounding a score costs width at first order, so scores get more room than a mean's values.
# Subgroups and classes, of which there may be many, get less.
_SCORES_A_BIN, _SCORES_A_SHARED_BIN = 64, 16


@dataclass(frozen=True, eq=False)
class Ranked:
    """Distinct ascending values, and how often each occurs."""

    values: Floats
    counts: Floats

    @classmethod
    def of(cls, values: Floats, counts: Floats | None = None) -> "Ranked":
        """Sort some values, and gather their ties."""
        if counts is None:
            distinct, times = np.unique(values, return_counts=True)
            return cls(distinct, times.astype(np.float64))
        distinct, places = np.unique(values, return_inverse=True)
        return cls(distinct, np.bincount(places, counts, distinct.size).astype(np.float64))

    @cached_property
    def before(self) -> Floats:
        """The number of values before each, and last the number of all."""
        return np.append(0.0, self.counts.cumsum())

    def count_below(self, limits: Floats, side: Literal["left", "right"] = "left") -> Floats:
        """Count the values below each limit, or on the right side those at or below it."""
        return self.before[self.values.searchsorted(limits, side)]

    def rank_limits(self, limits: Floats) -> Floats:
        """Return `count_below` on the left side and on the right, from one search."""
        places = self.values.searchsorted(limits)
        is_tied = self.values.take(places, mode="clip") == limits
        return self.before.take([places, places + is_tied])

    def largest(self, ranks: Floats) -> Floats:
        """Return the value at each rank from the top, counting from 1. Rank 0 is infinity."""
        places = self.before.searchsorted(self.before[-1] - ranks, "right") - 1
        found: Floats = np.append(self.values, np.inf)[places]
        return found

    def negated(self) -> "Ranked":
        """Return the negatives of the values."""
        return Ranked(-self.values[::-1], self.counts[::-1])

    def joined(self, other: "Ranked") -> "Ranked":
        """Return the values of both."""
        if not (self.counts.size and other.counts.size):
            return self if self.counts.size else other
        return Ranked.of(np.append(self.values, other.values), np.append(self.counts, other.counts))

    def rounded_down(self, most: int) -> "Ranked":
        """Lower each value to the last of `most` evenly ranked ones that is not above it."""
        if self.counts.size <= most:
            return self
        steps = np.floor(self.before[:-1] * (most / self.before[-1]))
        starts = np.flatnonzero(np.diff(steps, prepend=-1))
        return Ranked(self.values[starts], np.add.reduceat(self.counts, starts))


_NONE = Ranked(np.empty(0), np.empty(0))


@dataclass(frozen=True, eq=False)
class Scores:
    """Batches of scores as they came, and earlier scores as they were rounded."""

    batches: tuple[Floats, ...]
    rounded_down: Ranked = _NONE
    rounded_up: Ranked = _NONE

    @cached_property
    def size(self) -> int:
        """The number of scores."""
        return sum(map(len, self.batches)) + int(self.rounded_down.counts.sum())

    @cached_property
    def lows(self) -> Ranked:
        """Values that are each at most one of the scores."""
        return self._exact.joined(self.rounded_down)

    @cached_property
    def highs(self) -> Ranked:
        """Values that are each at least one of the scores. If none was rounded, they are `lows`."""
        return self._exact.joined(self.rounded_up)

    @cached_property
    def negated(self) -> "Scores":
        """The negatives of the scores."""
        lows = self.highs.negated()
        return Scores((), lows, lows if self.lows is self.highs else self.lows.negated())

    def merge(self, other: "Scores", most: int = MOST_BINS) -> "Scores":
        """Return the scores of both."""
        batches = [*self.batches, *other.batches]
        # Joining batches of like size keeps many small merges quick.
        while len(batches) > 1 and 2 * len(batches[-1]) >= len(batches[-2]):
            batches[-2:] = [np.concatenate(batches[-2:])]
        lows = self.rounded_down.joined(other.rounded_down)
        return Scores(tuple(batches), lows, self.rounded_up.joined(other.rounded_up)).coarsened(
            most
        )

    def coarsened(self, most: int = MOST_BINS) -> "Scores":
        """Return the scores in memory that does not grow with their number."""
        room = most * (_SCORES_A_BIN if most >= MOST_BINS else _SCORES_A_SHARED_BIN)
        if sum(map(len, self.batches)) + self.rounded_down.counts.size <= room:
            return self
        highs = self.highs.negated().rounded_down(room // 4).negated()
        return Scores((), self.lows.rounded_down(room // 4), highs)

    @cached_property
    def _exact(self) -> Ranked:
        return Ranked.of(np.concatenate(self.batches)) if self.batches else _NONE
