"""Short hashes of training rows, to recognise a file that is largely training data.

Rows are hashed as the model sees them, with numbers rounded, so a file's format makes no
difference. Each hash sets one bit, and one row in sixteen matches a set bit by chance, so the bits
cannot be turned back into rows. Model files store them, so the hash must never change.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from riskbound.tables.chunks import Chunked, Mask, Selection, each, total
from riskbound.tables.chunks.statistics import evenly_spaced, moments
from riskbound.tables.chunks.tally import MOST_TALLIED, Hashes, Tally, mix_into, tally

from .features import Column

_SLOTS_A_ROW = 16
_MOST_BITS = 2**19
_STEPS_A_DEVIATION = (8, 256, 8_192, 262_144)
_FALSE_ALARM = 1e-4
_ROWS_IN_CACHE = 16_000
_COLUMNS_FOR_SCREENING = 8
_CELLS_FOR_CHANCE = 100_000


@dataclass(frozen=True)
class Fingerprint:
    """Training rows that occur once, as bits, and digests of whole sets of rows.

    A row's slot is its hash modulo `slots`; only the first `len(bits)` slots are kept, which
    samples the rows. `repeat_chance` is the chance that a fresh row equals a given training row.
    """

    steps: int
    target_scale: float
    slots: int
    bits: Mask
    repeat_chance: float
    digests: tuple[str, ...]

    def training_share(self, columns: Sequence[Chunked[Column]], y: Chunked[Column]) -> float:
        """Estimate the share of these rows that were trained on; 0 if chance explains the matches.

        Rows that repeat by nature tell nothing, and are not counted, so the estimate errs low.
        """
        hashes = _hashes(columns, y, self.steps, self.target_scale)
        if _digest(hashes) in self.digests:
            return 1.0
        sampled = tally(some[some % np.uint64(self.slots) < len(self.bits)] for some in hashes)
        matches = self.bits[sampled.hashes % np.uint64(self.slots)]
        if not matches.any():
            return 0.0
        recurring = -math.expm1(-total(len, hashes) * self.repeat_chance)
        repeats = self.bits.sum() * recurring / sampled.thinning
        seen, chance = float(matches.mean()), float(self.bits.mean() + repeats / len(matches))
        if seen <= chance or len(matches) * _divergence(seen, chance) < -math.log(_FALSE_ALARM):
            return 0.0
        return (seen - chance) / (1 - float(self.bits.mean()))

    def fewest_rows_recognised(self) -> int:
        """Return the size below which a file of training rows may well pass unnoticed."""
        return math.ceil(8 * self.slots / len(self.bits))


def take_fingerprint(
    columns: Sequence[Chunked[Column]], y: Chunked[Column], train: Selection
) -> Fingerprint:
    """Fingerprint the `train` rows of the file that a model was fitted to."""
    target_scale, n_rows = _scale(train.of(y)), total(len, train.rows)
    # The coarsest rounding that tells rows apart survives the most loss of digits.
    for steps in _STEPS_A_DEVIATION:
        hashes = _hashes(columns, y, steps, target_scale)
        seen = tally(hashes)
        once, twice = (int(np.count_nonzero(seen.counts == times)) for times in (1, 2))
        if once * seen.thinning >= 0.9 * n_rows:
            break
    held = hashes.where(~train.rows)
    n_slots = _SLOTS_A_ROW * max(len(_trained_once(seen, held, seen.covers)) * seen.thinning, 8)
    if seen.thinning > 1:
        # However many rows repeat, those in the slots that are kept must be few enough to count.
        n_slots = max(n_slots, 2 * seen.n_distinct * _MOST_BITS // MOST_TALLIED)
    bits = np.zeros(min(n_slots, _MOST_BITS), dtype=bool)

    def has_bit(some: Hashes) -> Mask:
        return some % np.uint64(n_slots) < len(bits)

    with_bit = tally(some[has_bit(some)] for some in hashes)
    bits[_trained_once(with_bit, held, has_bit) % np.uint64(n_slots)] = True
    # Good and Turing: rows seen once recur as often as rows seen twice suggest. Erring high by
    # three standard errors keeps natural repeats from being taken for copies.
    repeat_chance = 2 * (twice + 3 * math.sqrt(twice)) / (n_rows * max(once, 1))
    digests = (_digest(hashes), _digest(train.of(hashes)))
    return Fingerprint(steps, target_scale, n_slots, bits, min(float(repeat_chance), 1.0), digests)


def copied_share(
    columns: Sequence[Chunked[Column]], y: Chunked[Column], train: Selection, least: float
) -> float:
    """Return the share of held-out rows that equal a training row; 0 if chance or under `least`."""
    scale, held = _scale(train.of(y)), ~train.rows
    # Rows that differ in their first columns are no copies, which often saves hashing the rest.
    for n_columns in sorted({min(_COLUMNS_FOR_SCREENING, len(columns)), len(columns)}):
        hashes = _hashes(columns[:n_columns], y, _STEPS_A_DEVIATION[-1], scale)
        if (share := _share_among(hashes.where(held), tally(train.of(hashes)))) < least:
            return 0.0
    # Two rows would agree this often if the columns were unrelated. Related ones agree far more.
    chance = math.prod(
        _chance_of_agreeing(column, each(np.ones_like, held)) for column in [*columns, y]
    )
    return share if share > 10_000 * total(len, held) * chance else 0.0


def _share_among(hashes: Chunked[Hashes], seen: Tally) -> float:
    n_found = n_sampled = 0
    for some in hashes:
        # Sorted hashes are found several times more quickly.
        sampled = np.sort(some[seen.covers(some)])
        n_found, n_sampled = n_found + int(seen.has(sampled).sum()), n_sampled + len(sampled)
    return n_found / max(n_sampled, 1)


def _trained_once(seen: Tally, held: Chunked[Hashes], is_seen: Callable[[Hashes], Mask]) -> Hashes:
    once, held_out = seen.hashes[seen.counts == 1], tally(some[is_seen(some)] for some in held)
    trained: Hashes = once[~held_out.has(once)]
    return trained


def _chance_of_agreeing(column: Chunked[Column], rows: Chunked[Mask]) -> float:
    cells = np.concatenate(evenly_spaced(column, rows, _CELLS_FOR_CHANCE))
    return float(np.sum((np.unique(cells, return_counts=True)[1] / len(cells)) ** 2))


def _scale(y: Chunked[Column]) -> float:
    return moments(y).scale if y[0].dtype.kind == "f" else 1.0


def _hashes(
    columns: Sequence[Chunked[Column]], y: Chunked[Column], steps: int, target_scale: float
) -> Chunked[Hashes]:
    def hashed(y: Column, *columns: Column) -> Hashes:
        hashes = np.zeros(len(y), dtype=np.uint64)
        columns = (*columns, y / target_scale if y.dtype.kind == "f" else y)
        for start in range(0, len(y), _ROWS_IN_CACHE):
            rows = slice(start, start + _ROWS_IN_CACHE)
            for column in columns:
                mix_into(hashes[rows], _rounded(column[rows], steps))
        return hashes

    return each(hashed, y, *columns).kept()


@np.errstate(over="ignore")
def _rounded(cells: Column, steps: int) -> Column:
    if cells.dtype.kind != "f":
        return cells
    # fmin turns NaN into the upper limit, which gives missing cells a value of their own.
    rounded: Column = np.rint(np.fmax(np.fmin(cells * steps, 2.0**62), -(2.0**62)))
    return rounded


def _digest(hashes: Chunked[Hashes]) -> str:
    return f"{sum(int(some.sum()) for some in hashes) % 2**64:016x}"


def _divergence(seen: float, chance: float) -> float:
    """Return the exponent, for each trial, of Chernoff's bound on so many matches by chance."""
    misses = (1 - seen) * math.log((1 - seen) / (1 - chance)) if seen < 1 else 0.0
    return seen * math.log(seen / chance) + misses
