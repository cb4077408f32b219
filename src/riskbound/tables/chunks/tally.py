"""Counting distinct rows by their hashes: all of them, or an even sample where they are many."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Hashes: TypeAlias = NDArray[np.uint64]

MOST_TALLIED = 2**19


@dataclass(frozen=True)
class Tally:
    """Sorted distinct hashes and how often each occurs. One in `thinning` of them is here."""

    hashes: Hashes
    counts: NDArray[np.int64]
    thinning: int

    @property
    def n_distinct(self) -> int:
        return len(self.hashes) * self.thinning

    def has(self, hashes: Hashes) -> NDArray[np.bool_]:
        """Mark the hashes that are here."""
        if not len(self.hashes):
            return np.zeros(len(hashes), dtype=bool)
        found = self.hashes.take(self.hashes.searchsorted(hashes), mode="wrap")
        return np.equal(found, hashes)

    def covers(self, hashes: Hashes) -> NDArray[np.bool_]:
        """Mark the hashes that would be here if they had occurred."""
        return hashes <= np.uint64((2**64 - 1) // self.thinning)


def mix_into(hashes: Hashes, whole_numbers: NDArray[Any]) -> Hashes:
    """Update each row's hash with one more cell. Model files store these, so it must not change."""
    hashes += whole_numbers.astype(np.int64).view(np.uint64) + np.uint64(1)
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        hashes *= np.uint64(multiplier)
        hashes ^= hashes >> np.uint64(31)
    return hashes


def tally(column: Iterable[Hashes]) -> Tally:
    """Count the hashes below a limit, which is halved until they are few enough."""
    counted, waiting = Tally(np.empty(0, np.uint64), np.empty(0, np.int64), 1), list[Hashes]()
    n_waiting = 0
    for hashes in column:
        waiting.append(hashes[counted.covers(hashes)])
        n_waiting += len(waiting[-1])
        if n_waiting > 2 * MOST_TALLIED:
            counted, waiting, n_waiting = _added(counted, waiting), [], 0
    return _added(counted, waiting) if n_waiting else counted


def _added(counted: Tally, waiting: list[Hashes]) -> Tally:
    # Asking for counts makes NumPy sort, which is many times quicker here than its hash table.
    hashes, counts = np.unique(np.concatenate([counted.hashes, *waiting]), return_counts=True)
    counts[hashes.searchsorted(counted.hashes)] += counted.counts - 1
    counted = Tally(hashes, counts, counted.thinning)
    while len(counted.hashes) > MOST_TALLIED:
        kept = Tally(hashes, counts, 2 * counted.thinning).covers(hashes)
        counted = Tally(hashes[kept], counts[kept], 2 * counted.thinning)
    return counted
