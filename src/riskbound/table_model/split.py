"""Choosing rows: those held out, and samples for work that needs rows in memory."""

import math
from functools import reduce

import numpy as np

from riskbound.bounds.summaries.bins import Bins
from riskbound.checks import InputError
from riskbound.phrases import counted, quoted
from riskbound.tables.chunks import RowSelection, each, joined
from riskbound.tables.chunks.sampling import among_rows, among_units, draw
from riskbound.tables.table import Table
from riskbound.tables.units import Units

from .periods import read_times

_FEWEST = 5
# NumPy draws a plain random sample from no more.
_MOST = 999_999_999
# No --seed is so large, so a sample is unrelated to the holdout.
_SEED_OF_SAMPLES = 2**32


def draw_holdout(table: Table, units: Units | None, share: float, seed: int) -> RowSelection:
    """Choose a plain random sample of the rows, or of whole units.

    It never looks at the cells: a stratified sample would not be independent draws.
    """
    size, noun = (len(table), "row") if units is None else (units.count, "unit")
    marks = draw(size, _n_held_out(size, noun, share), seed)
    if units is None:
        return RowSelection(among_rows(table.every_row, marks))
    return RowSelection(among_units(units.codes, np.ones(size, dtype=bool), marks))


def latest_rows(table: Table, name: str, share: float) -> RowSelection:
    """Choose about this share of the rows, from the latest. Rows of one time stay together."""
    times, n_rows = read_times(table, name), len(table)
    table.refuse(name, each(np.isnan, times), "is missing. With --holdout-by, each row needs one.")
    ranked = reduce(Bins.merge, map(Bins.of, *joined(times)))
    first, _ = ranked.at_rank(n_rows - _n_held_out(n_rows, "row", share))
    for start in (first, math.nextafter(first, math.inf)):
        held = RowSelection(each(lambda some, start=start: some >= start, times))
        if 0 < len(held) < n_rows:
            return held
    raise InputError(f"--holdout-by {quoted(name)} has only one value, so no rows are the latest.")


def _n_held_out(size: int, noun: str, share: float) -> int:
    if not _FEWEST <= size <= _MOST:
        too_few = size < _FEWEST
        need = f"need at least {_FEWEST}" if too_few else f"take at most {_MOST:,}"
        raise InputError(
            f"There {'is' if size == 1 else 'are'} {'only ' * too_few}{counted(size, noun)} with a "
            f"target; fitting and certifying {need}."
        )
    return min(max(round(share * size), 1), size - 2)


def draw_sample(rows: RowSelection, units: Units | None, most: int) -> RowSelection | None:
    """Choose at most `most` of the rows at random, or whole units with about as many.

    Return None if the units are too large for that.
    """
    if len(rows) <= most:
        return rows
    if units is None:
        return RowSelection(among_rows(rows.rows, draw(len(rows), most, _SEED_OF_SAMPLES)))
    eligible = units.seen_in(rows)
    size = int(np.count_nonzero(eligible))
    if (n_drawn := size * most // len(rows)) < _FEWEST:
        return None
    return RowSelection(among_units(units.codes, eligible, draw(size, n_drawn, _SEED_OF_SAMPLES)))
