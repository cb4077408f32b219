"""The dates that some rows cover. A certificate from them says nothing of other dates."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from riskbound.checks import Floats, InputError
from riskbound.phrases import one_line, quoted
from riskbound.results.formatting import show_limit
from riskbound.tables.chunks import Chunked, RowSelection, each
from riskbound.tables.chunks.statistics import moments
from riskbound.tables.dates import look_like_dates
from riskbound.tables.table import Table

from .encoding import holds_numbers, is_named_like_a_year, sample_cells
from .features import Date, Feature

_MOST_PERIODS = 10_000
# Each length of a period, and the form of its label, as polars writes them.
_PERIODS = {
    "hour": ("1h", "%Y-%m-%d %H:00"),
    "day": ("1d", "%Y-%m-%d"),
    "week": ("1w", "%G-W%V"),
    "month": ("1mo", "%Y-%m"),
    "quarter": ("1q", "%Y-Q%q"),
    "year": ("1y", "%Y"),
}


def period_assumptions(
    table: Table, features: Sequence[Feature], others: Iterable[str] = ()
) -> list[str]:
    """Word the range of each feature, and each other column, that holds dates, or else years."""
    used = {table.find(one.name, "the model"): isinstance(one, Date) for one in features}
    names = used | {name: _holds_dates(table, name) for name in others}
    dated = [name for name, is_date in names.items() if is_date]
    ranges, rows = [], RowSelection(table.every_row)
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


def describe_range(table: Table, name: str, rows: RowSelection) -> str:
    """Return a phrase such as "'day' from 2024-01-01 to 2024-06-30"."""
    found = moments(rows.of(read_times(table, name)))
    if not found.n_filled:
        raise InputError(f"Column {quoted(name)} is empty in these rows.")
    low, high = f"{found.low:.12g}", f"{found.high:.12g}"
    if not holds_numbers(table, name, table.every_row):
        times = np.array([found.low, found.high]).astype("datetime64[s]")
        low, high = np.datetime_as_string(times, "D" if found.spread >= 86_400 else "s")
    return f"{quoted(one_line(name))} from {low} to {high}"


def read_periods(
    table: Table, name: str, every: str | None
) -> tuple[list[str], Chunked[NDArray[Any]], str]:
    """Return the periods' labels in order, each row's place among them, and their length.

    Dates are gathered into days, or into what `every` says. Any other value is a period.
    """
    problem = "names no period. With --time, every row needs one."
    has_dates = _holds_dates(table, name)
    if not has_dates and every is not None:
        raise InputError(f"--every needs whole dates, and {quoted(name)} holds other values.")
    if not has_dates and not holds_numbers(table, name, table.every_row):
        labels = table.labels(name)
        table.refuse(name, labels.missing, problem)
        _check_period_count(len(labels.keys), name)
        codes = labels.positions_in(labels.keys).kept()
        order = list(
            dict.fromkeys(chain(*(pl.Series(c).unique(maintain_order=True) for c in codes)))
        )
        if labels.keys.str.contains(r"^\d{4}\D").all():
            order.sort(key=lambda at: list(map(int, re.findall(r"\d+", labels.keys[at]))))
        return (
            labels.spellings.gather(order).to_list(),
            each(np.argsort(order).take, codes),
            "label",
        )
    times = table.dates(name) if has_dates else table.numbers(name)
    table.refuse(name, each(np.isnan, times), problem)
    if has_dates:
        step, form = _PERIODS[every := every or "day"]
        times = each(lambda some: _as_times(some).dt.truncate(step).dt.epoch("s").to_numpy(), times)
    times, starts = times.kept(), np.zeros(0)
    for some in times:
        _check_period_count((starts := np.union1d(starts, some)).size, name)
    names = _as_times(starts).dt.strftime(form) if has_dates else map(show_limit, starts.tolist())
    return list(names), each(starts.searchsorted, times), every or "label"


def _as_times(seconds: Floats) -> pl.Series:
    return pl.Series(seconds * 1000).cast(pl.Int64).cast(pl.Datetime("ms"))


def _check_period_count(count: int, name: str) -> None:
    if count > _MOST_PERIODS:
        raise InputError(
            f"--time {quoted(name)} makes over {_MOST_PERIODS:,} periods. Name a column of days or "
            "months, or gather dates with --every."
        )
