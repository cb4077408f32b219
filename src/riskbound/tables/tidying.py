"""Rows that spreadsheets add to the data: empty ones, repeated headers, totals and averages."""

import re
from pathlib import Path

import numpy as np
import polars as pl

from riskbound.checks import InputError
from riskbound.phrases import quoted
from riskbound.tables.chunks import Chunked, Mask, each, total

from .table import Places, Table

_SUMMARY = re.compile(
    r"\s*(grand |sub)?(totals?|sum|(?P<average>averages?|avg|mean)):?\s*", re.IGNORECASE
)


def empty_rows(columns: dict[str, pl.Series], n_rows: int) -> Mask:
    """Mark the rows of a chunk that have nothing in them."""
    # In a file of one column, "" is how a missing value is told from a blank line.
    several = len(columns) > 1
    empty = np.ones(n_rows, dtype=bool)
    for cells in columns.values():
        if empty.any():
            is_blank = cells.is_null()
            if several and cells.dtype == pl.String:
                is_blank |= cells.str.strip_chars() == ""
            empty &= is_blank.to_numpy()
    return empty


def refuse_repeated_header(columns: dict[str, pl.Series], places: Places) -> None:
    """Name a row of a chunk that holds the columns' names."""
    repeats = np.full(len(places), len(columns) > 1)
    for name, cells in columns.items():
        if repeats.any():
            repeats &= cells.eq_missing(name).to_numpy() if cells.dtype == pl.String else False
    if repeats.any():
        line = places.numbers[int(repeats.argmax())]
        raise InputError(f"{places.path}, {places.word} {line} repeats the header. Delete it.")


def summary_title(row: dict[str, object]) -> tuple[str, re.Match[str]] | None:
    """Return the first filled cell and its column, if it is a word such as Total."""
    name = next((name for name, cell in row.items() if cell not in (None, "")), None)
    title = None if name is None else _SUMMARY.fullmatch(str(row[name]))
    return None if name is None or title is None else (name, title)


def without_totals(table: Table, names_by_file: dict[Path, list[str]]) -> Table:
    """Skip each file's last rows that are called totals or averages, and are.

    If they are only called so, refuse. The files are given with their columns in their own order.
    """
    files = table.by_file()
    last_lines = {
        file: _last_line_of_data(files[file], names) for file, names in names_by_file.items()
    }

    def is_data(places: Places) -> Mask:
        return places.as_array() <= last_lines.get(places.path, np.inf)

    return table.only(each(is_data, table.places))


def _last_line_of_data(table: Table, names: list[str]) -> int:
    titles: list[tuple[Chunked[Mask], re.Match[str]]] = []
    last = _line_before(table, np.inf)
    while len(table) - len(titles) > 2:
        row = each(lambda places, line=last: places.as_array() == line, table.places).kept()
        index = next(index for index, mask in enumerate(row) if mask.any())
        at = int(row[index].argmax())
        found = summary_title({name: table.columns[name].cells[index][at] for name in names})
        if found is None or _occurrences(table, found[0], found[1].string) > 1:
            break
        titles.append((row, found[1]))
        last = _line_before(table, last)
    data = each(lambda places: places.as_array() <= last, table.places)
    for row, title in titles:
        kind = "averages" if title["average"] else "totals"
        if not any(_sums_up(table, name, data, row, kind) for name in names):
            raise InputError(
                f"{table.first_place(row, with_file=True)} starts with {quoted(title.string)}, so "
                f"it looks like a row of {kind}. Delete it, or move it up if it is data."
            )
        table.progress.note(f"Skipped the row of {kind} on {table.first_place(row)}.")
    return last


def _line_before(table: Table, line: float) -> int:
    lines = (places.as_array() for places in table.places)
    return int(max(numbers.max(initial=0, where=numbers < line) for numbers in lines))


def _occurrences(table: Table, name: str, cell: str) -> int:
    return int(total(lambda cells: (cells == cell).sum(), table.columns[name].cells))


def _sums_up(table: Table, name: str, data: Chunked[Mask], row: Chunked[Mask], kind: str) -> bool:
    if not any(cells.count() for cells in table.columns[name].cells.where(row)):
        return False
    values = table.numbers_and_words(name).values
    stated, found = total(np.sum, values.where(row)), total(np.nansum, values.where(data))
    if kind == "averages":
        found /= max(total(lambda some: np.count_nonzero(~np.isnan(some)), values.where(data)), 1)
    return bool(stated and np.isclose(found, stated, rtol=1e-3, atol=0))
