"""Telling rows that are copies of one another from rows that are equal by chance."""

import math
from collections.abc import Sequence

import numpy as np

from riskbound.progress import Progress
from riskbound.tables.chunks import Chunked, each, total
from riskbound.tables.chunks.statistics import evenly_spaced, few_distinct
from riskbound.tables.chunks.tally import Hashes, Tally, tally
from riskbound.tables.table import Table
from riskbound.tables.units import Units

from .encoding import FEW_VALUES
from .features import Column
from .fingerprint import STEPS_A_DEVIATION, hash_rows, is_beyond_chance, scale_of

# Shares of the rows that have an equal.
_NOTABLE, _MANY, _ALMOST_ALL = 0.02, 0.2, 0.95
_COLUMNS_FOR_SCREENING = 8
_CELLS_FOR_CHANCE = 100_000


def units_of_copies(
    table: Table, columns: Sequence[Chunked[Column]], y: Chunked[Column], progress: Progress
) -> Units | None:
    """Return a unit for each set of equal rows, if chance does not explain so many of them.

    Copies are no new evidence, and one that is held out may have been trained on.
    """
    # Rows that differ in their first columns are no copies, which often saves hashing the rest.
    for n_columns in sorted({min(_COLUMNS_FOR_SCREENING, len(columns)), len(columns)}):
        hashes = _hashes(columns[:n_columns], y)
        counts = (seen := tally(hashes)).counts
        if (repeated := counts[counts > 1].sum() / counts.sum()) < _NOTABLE:
            return None
    expected = count_equals(table, [*columns, y])
    is_unlikely = repeated > 10_000 * expected or (repeated >= _ALMOST_ALL and expected < 1)
    # Where equal features often have different targets, the rows are separate observations.
    is_unlikely &= not _features_recur(columns, y, seen)
    if not ((is_unlikely and repeated >= _MANY) or _share_a_factor(counts)):
        if is_unlikely:
            progress.note(
                f"{repeated:.0%} of the rows are identical to another. If they are copies, the "
                "certificate is a little too favourable: remove them, or label them with --units."
            )
        return None
    distinct = np.unique(np.concatenate([np.unique(some) for some in hashes]))
    progress.note(
        f"The {total(len, hashes):,} rows are only {len(distinct):,} different ones, which chance "
        "does not explain. Equal rows are kept together and count once, as a unit. If they are "
        "independent, say so with --no-units."
    )
    codes = each(lambda some: np.asarray(distinct.searchsorted(some), np.int32), hashes)
    return Units(codes.kept(), len(distinct))


def is_table_of_counts(columns: Sequence[Chunked[Column]], y: Chunked[Column]) -> bool:
    """Say whether equal rows were merged: features recur, but never with one of the few targets.

    Independent rows whose features recur would often have equal targets too.
    """
    if y[0].dtype.kind == "f" and few_distinct(y, FEW_VALUES) is None:
        return False
    seen = tally(_hashes(columns, y))
    return bool((seen.counts == 1).all()) and _features_recur(columns, y, seen)


def _features_recur(columns: Sequence[Chunked[Column]], y: Chunked[Column], seen: Tally) -> bool:
    """Say whether equal features often have different targets."""
    return tally(_hashes(columns, each(np.zeros_like, y))).n_distinct < 0.9 * seen.n_distinct


def count_equals(table: Table, columns: Sequence[Chunked[Column]]) -> float:
    """Return how many equals a row would have in unrelated columns. Related ones give far more."""
    return len(table) * math.prod(_chance_of_agreeing(table, one) for one in columns)


def _hashes(columns: Sequence[Chunked[Column]], y: Chunked[Column]) -> Chunked[Hashes]:
    return hash_rows(columns, y, STEPS_A_DEVIATION[-1], scale_of(y))


def _chance_of_agreeing(table: Table, column: Chunked[Column]) -> float:
    cells = np.concatenate(evenly_spaced(column, table.every_row, _CELLS_FOR_CHANCE))
    return float(np.sum((np.unique(cells, return_counts=True)[1] / len(cells)) ** 2))


def _share_a_factor(counts: Column) -> bool:
    """Say whether too many counts are multiples of one number for the rows to be random draws.

    A Poisson count that is not zero is a multiple of a given number at most half the time.
    """
    values, frequencies = np.unique(counts, return_counts=True)
    commonest = int(values[frequencies.argmax()])
    factors = [factor for factor in range(2, math.isqrt(commonest) + 1) if not commonest % factor]
    shares = [np.mean(counts % factor == 0) for factor in [*factors, commonest] if factor > 1]
    return bool(shares) and is_beyond_chance(float(max(shares)), 0.5, len(counts))
