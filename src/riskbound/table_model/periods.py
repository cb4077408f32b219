"""The dates that some rows cover. A certificate from them says nothing of other dates."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from riskbound.checks import Floats, InputError
from riskbound.phrases import one_line, quoted
from riskbound.tables.chunks import Chunked, Selection
from riskbound.tables.chunks.statistics import moments
from riskbound.tables.dates import look_like_dates
from riskbound.tables.table import Table

from .encoding import holds_numbers, is_named_like_a_year, sample_cells
from .features import Date, Feature


def period_assumptions(
    table: Table, features: Sequence[Feature], others: Iterable[str] = ()
) -> list[str]:
    """Word the range of each feature, and each other column, that holds dates, or else years."""
    used = {table.find(one.name, "the model"): isinstance(one, Date) for one in features}
    names = used | {name: _holds_dates(table, name) for name in others}
    dated = [name for name, is_date in names.items() if is_date]
    ranges, rows = [], Selection(table.every_row)
    for name in dated or filter(is_named_like_a_year, names):
        # A column that is no date feature need not be readable as dates.
        with suppress(InputError):
            ranges.append(describe_range(table, name, rows))
    return [f"the cases have {one}, as these rows do; later ones may fare worse" for one in ranges]


def _holds_dates(table: Table, name: str) -> bool:
    column = table.columns[name]
    is_text = column.is_flat and not column.dtype.is_numeric()
    return is_text and look_like_dates(sample_cells(column.cells, table.every_row))


def read_times(table: Table, name: str) -> Chunked[Floats]:
    """Read a column of numbers, or of dates as seconds."""
    return table.numbers(name) if holds_numbers(table, name, table.every_row) else table.dates(name)


def describe_range(table: Table, name: str, rows: Selection) -> str:
    """Return a phrase such as "'day' from 2024-01-01 to 2024-06-30"."""
    found = moments(rows.of(read_times(table, name)))
    if not found.n_filled:
        raise InputError(f"Column {quoted(name)} is empty in these rows.")
    low, high = f"{found.low:.12g}", f"{found.high:.12g}"
    if not holds_numbers(table, name, table.every_row):
        times = np.array([found.low, found.high]).astype("datetime64[s]")
        low, high = np.datetime_as_string(times, "D" if found.spread >= 86_400 else "s")
    return f"{quoted(one_line(name))} from {low} to {high}"
