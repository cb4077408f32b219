"""Rows that spreadsheets add to the data: empty ones, repeated headers, totals and averages."""

import re
from pathlib import Path
from typing import TypeAlias

import numpy as np
import polars as pl

from riskbound.checks import InputError
from riskbound.phrases import quoted
from riskbound.tables.chunks import Chunked, Mask, count, each, total

from .table import RowPlaces, Table

_Row: TypeAlias = dict[str, object]
_SUMMARY = re.compile(
    r"\s*(grand |sub)?(totals?|sum|(?P<average>averages?|avg|mean)):?\s*", re.IGNORECASE
)


def empty_rows(columns: dict[str, pl.Series], n_rows: int) -> Mask:
    """Mark the rows of a chunk that have nothing in them."""
    # In a file of one column, an empty row is a missing value.
    empty = np.full(n_rows, len(columns) > 1)
    for cells in columns.values():
        if empty.any():
            is_blank = cells.str.strip_chars() == "" if cells.dtype == pl.String else False
            empty &= (cells.is_null() | is_blank).to_numpy()
    return empty


def refuse_repeated_header(columns: dict[str, pl.Series], places: RowPlaces) -> None:
    """Name a row of a chunk that holds the columns' names."""
    repeats = np.full(len(places), len(columns) > 1)
    for name, cells in columns.items():
        if repeats.any():
            repeats &= cells.eq_missing(name).to_numpy() if cells.dtype == pl.String else False
    if repeats.any():
        line = places.numbers[int(repeats.argmax())]
        raise InputError(f"{places.path}, {places.word} {line} repeats the header. Delete it.")


def summary_title(row: _Row) -> tuple[str, re.Match[str]] | None:
    """Return the first filled cell and its column, if it is a word such as Total."""
    name = next((name for name, cell in row.items() if cell not in (None, "")), None)
    title = None if name is None else _SUMMARY.fullmatch(str(row[name]))
    return None if name is None or title is None else (name, title)


def without_totals(table: Table, names_by_file: dict[Path, list[str]]) -> Table:
    """Skip each file's last rows that are called totals or averages, and are.

    If they are only called so, refuse. The files are given with their columns in their own order.
    """
    is_data = table.every_row
    for file, names in names_by_file.items():
        data = each(lambda at, file=file: np.full(len(at), at.path == file), table.places).kept()
        own, titles = data, []
        while count(data) > 2:
            row, cells = _last_row(table, data, names)
            found = summary_title(cells)
            if found is None:
                break
            column = table.columns[found[0]].cells.where(own)
            if sum((some == found[1].string).sum() for some in column) > 1:
                break
            titles.append((row, found[1]))
            data &= ~row
        for row, title in titles:
            kind = "averages" if title["average"] else "totals"
            if not any(_sums_up(table, name, data, row, kind) for name in names):
                raise InputError(
                    f"{table.first_place(row, with_file=True)} starts with {quoted(title.string)}, "
                    f"so it looks like a row of {kind}. Delete it, or move it up if it is data."
                )
            table.progress.note(f"Skipped the row of {kind} on {table.first_place(row)}.")
            is_data = (is_data & ~row).kept()
    return table.only(is_data)


def _last_row(table: Table, rows: Chunked[Mask], names: list[str]) -> tuple[Chunked[Mask], _Row]:
    chunk = max(index for index, mask in enumerate(rows) if mask.any())
    at = int(rows[chunk].nonzero()[0][-1])
    row = rows.alike(lambda index: (np.arange(len(rows[index])) == at) & (index == chunk)).kept()
    return row, {name: table.columns[name].cells[chunk][at] for name in names}


def _sums_up(table: Table, name: str, data: Chunked[Mask], row: Chunked[Mask], kind: str) -> bool:
    if not any(cells.count() for cells in table.columns[name].cells.where(row)):
        return False
    values = table.numbers_and_words(name).values
    stated, found = total(np.sum, values.where(row)), total(np.nansum, values.where(data))
    if kind == "averages":
        found /= max(total(lambda some: np.count_nonzero(~np.isnan(some)), values.where(data)), 1)
    return bool(stated and np.isclose(found, stated, rtol=1e-3, atol=0))
