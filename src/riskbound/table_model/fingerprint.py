"""Short hashes of training rows and units, to recognise a table that was trained on.

Rows are hashed as the model sees them, with numbers rounded, so a file's format makes no
difference. Each hash sets one bit, and one row in sixteen matches a set bit by chance, so the bits
cannot be turned back into rows. Model files store them, so the hash must never change.
"""

import math
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from riskbound.tables.chunks import Chunked, Mask, RowSelection, each, total
from riskbound.tables.chunks.statistics import moments
from riskbound.tables.chunks.tally import MOST_TALLIED, Hashes, Tally, mix_into, tally
from riskbound.tables.labels import label_keys

from .features import Column

_SLOTS_A_ROW = 16
_MOST_BITS = 2**19
STEPS_A_DEVIATION = (8, 256, 8_192, 262_144)
_FALSE_ALARM = 1e-4
_ROWS_IN_CACHE = 16_000


@dataclass(frozen=True)
class HashBits:
    """A set of hashes. The slot of each is its remainder by `slots`.

    Only the first `len(bits)` slots are kept, which samples a large set.
    """

    slots: int
    bits: Mask

    @staticmethod
    def empty(n_slots: int) -> "HashBits":
        return HashBits(n_slots, np.zeros(min(n_slots, _MOST_BITS), dtype=bool))

    @property
    def fewest_recognised(self) -> int:
        """The number of members below which they may well pass unnoticed."""
        return math.ceil(8 * self.slots / len(self.bits))

    def covers(self, hashes: Hashes) -> Mask:
        """Mark the hashes whose slots are kept."""
        return hashes % np.uint64(self.slots) < len(self.bits)

    def add(self, hashes: Hashes) -> None:
        self.bits[hashes[self.covers(hashes)] % np.uint64(self.slots)] = True

    def share_among(self, hashes: Iterable[Hashes], recurring: float = 0.0) -> float:
        """Estimate the share of the distinct hashes that are members; 0 if chance explains it.

        `recurring` is the chance that a given member is among them by nature.
        """
        sampled = tally(some[self.covers(some)] for some in hashes)
        matches = self.bits[sampled.hashes % np.uint64(self.slots)]
        if not matches.any():
            return 0.0
        repeats = self.bits.sum() * recurring / sampled.thinning
        seen, chance = float(matches.mean()), float(self.bits.mean() + repeats / len(matches))
        if not is_beyond_chance(seen, chance, len(matches)):
            return 0.0
        return (seen - chance) / (1 - float(self.bits.mean()))


@dataclass(frozen=True)
class Fingerprint:
    """The training `rows` that occur once, digests of whole sets of rows, and any `units`.

    `repeat_chance` is the chance that a fresh row equals a given training row.
    """

    steps: int
    target_scale: float
    rows: HashBits
    repeat_chance: float
    digests: tuple[str, ...]
    units: HashBits | None = None

    def training_share(self, columns: Sequence[Chunked[Column]], y: Chunked[Column]) -> float:
        """Estimate the share of these rows that were trained on; 0 if chance explains the matches.

        Rows that repeat by nature tell nothing, and are not counted, so the estimate errs low.
        """
        hashes = hash_rows(columns, y, self.steps, self.target_scale)
        if _digest(hashes) in self.digests:
            return 1.0
        return self.rows.share_among(hashes, -math.expm1(-total(len, hashes) * self.repeat_chance))


def take_fingerprint(
    columns: Sequence[Chunked[Column]],
    y: Chunked[Column],
    train: RowSelection,
    units: Chunked[pl.Series] | None = None,
) -> Fingerprint:
    """Fingerprint the `train` rows of a table, and the cells that label their `units`."""
    target_scale, n_rows = scale_of(train.of(y)), total(len, train.rows)

    @cache
    def counted(steps: int) -> tuple[Chunked[Hashes], Tally, int, int]:
        seen = tally(hashes := hash_rows(columns, y, steps, target_scale))
        once, twice = (int(np.count_nonzero(seen.counts == times)) for times in (1, 2))
        return hashes, seen, once, twice

    def tells_apart(steps: int) -> bool:
        _, seen, once, _ = counted(steps)
        return bool(once * seen.thinning >= 0.9 * n_rows)

    # The coarsest rounding that tells rows apart survives the most loss of digits.
    steps, finest = STEPS_A_DEVIATION[0], STEPS_A_DEVIATION[-1]
    if not tells_apart(steps) and any(one[0].dtype.kind == "f" for one in (*columns, y)):
        steps = next(filter(tells_apart, STEPS_A_DEVIATION)) if tells_apart(finest) else finest
    hashes, seen, once, twice = counted(steps)
    held = hashes.where(~train.rows)
    n_slots = _SLOTS_A_ROW * max(len(_trained_once(seen, held, seen.covers)) * seen.thinning, 8)
    if seen.thinning > 1:
        # However many rows repeat, those in the slots that are kept must be few enough to count.
        n_slots = max(n_slots, 2 * seen.n_distinct * _MOST_BITS // MOST_TALLIED)
    rows = HashBits.empty(n_slots)
    in_slots = tally(some[rows.covers(some)] for some in hashes) if seen.thinning > 1 else seen
    rows.add(_trained_once(in_slots, held, rows.covers))
    # Good and Turing: rows seen once recur as often as rows seen twice suggest. Erring high by
    # three standard errors keeps natural repeats from being taken for copies.
    repeat_chance = 2 * (twice + 3 * math.sqrt(twice)) / (n_rows * max(once, 1))
    digests = tuple(dict.fromkeys([_digest(hashes), _digest(train.of(hashes))]))
    unit_bits = None
    if units is not None:
        labels = hash_labels(train.of(units))
        unit_bits = HashBits.empty(_SLOTS_A_ROW * max(tally(labels).n_distinct, 8))
        for some in labels:
            unit_bits.add(some)
    return Fingerprint(steps, target_scale, rows, min(repeat_chance, 1.0), digests, unit_bits)


def hash_labels(cells: Chunked[pl.Series]) -> Chunked[Hashes]:
    """Hash the distinct labels of each chunk."""

    def hashed(some: pl.Series) -> Hashes:
        keys = label_keys(some.unique().cast(pl.String).fill_null("")).cast(pl.Binary)
        codes = np.fromiter(map(zlib.crc32, keys.to_list()), np.int64, len(keys))
        return mix_into(np.zeros(len(keys), np.uint64), codes)

    return each(hashed, cells).kept()


def _trained_once(seen: Tally, held: Chunked[Hashes], is_seen: Callable[[Hashes], Mask]) -> Hashes:
    once, held_out = seen.hashes[seen.counts == 1], tally(some[is_seen(some)] for some in held)
    trained: Hashes = once[~held_out.has(once)]
    return trained


def scale_of(y: Chunked[Column]) -> float:
    """Return the unit in which a target is rounded."""
    return moments(y).scale if y[0].dtype.kind == "f" else 1.0


def hash_rows(
    columns: Sequence[Chunked[Column]], y: Chunked[Column], steps: int, target_scale: float
) -> Chunked[Hashes]:
    """Hash each row, with its numbers rounded to `steps` a standard deviation."""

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


def is_beyond_chance(seen: float, chance: float, n_trials: int) -> bool:
    """Say whether Chernoff's bound rules out so high a share of matches by chance."""
    if seen <= chance:
        return False
    misses = (1 - seen) * math.log((1 - seen) / (1 - chance)) if seen < 1 else 0.0
    return n_trials * (seen * math.log(seen / chance) + misses) >= -math.log(_FALSE_ALARM)
