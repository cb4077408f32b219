"""Choosing rows at random: those held out, and samples for work that needs rows in memory."""

import numpy as np

from riskbound.checks import InputError
from riskbound.cli import limits
from riskbound.phrases import counted
from riskbound.tables.chunks import Selection
from riskbound.tables.chunks.sampling import among_rows, among_units, draw
from riskbound.tables.table import Table
from riskbound.tables.units import Units

_FEWEST = 5
# No --seed is so large, so a sample is unrelated to the holdout.
_SEED_OF_SAMPLES = 2**32


def draw_holdout(table: Table, units: Units | None, share: float, seed: int) -> Selection:
    """Choose a plain random sample of the rows, or of whole units.

    It never looks at the cells: a stratified sample would not be independent draws.
    """
    size, noun = (len(table), "row") if units is None else (units.count, "unit")
    if not _FEWEST <= size <= limits.ROWS_TO_FIT:
        too_few = size < _FEWEST
        need = f"need at least {_FEWEST}" if too_few else f"take at most {limits.ROWS_TO_FIT:,}"
        raise InputError(
            f"There {'is' if size == 1 else 'are'} {'only ' * too_few}{counted(size, noun)} with a "
            f"target; fitting and certifying {need}."
        )
    marks = draw(size, min(max(round(share * size), 1), size - 2), seed)
    if units is None:
        return Selection(among_rows(table.every_row, marks))
    return Selection(among_units(units.codes, np.ones(size, dtype=bool), marks))


def draw_sample(rows: Selection, units: Units | None, most: int) -> Selection | None:
    """Choose at most `most` of the rows at random, or whole units with about as many.

    Return None if the units are too large for that.
    """
    if len(rows) <= most:
        return rows
    if units is None:
        return Selection(among_rows(rows.rows, draw(len(rows), most, _SEED_OF_SAMPLES)))
    eligible = units.seen_in(rows)
    size = int(np.count_nonzero(eligible))
    if (n_drawn := size * most // len(rows)) < _FEWEST:
        return None
    return Selection(among_units(units.codes, eligible, draw(size, n_drawn, _SEED_OF_SAMPLES)))
