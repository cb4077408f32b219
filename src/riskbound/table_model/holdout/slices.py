"""The rows and the columns in which `--report` looks for weak spots."""

from collections.abc import Collection, Sequence
from functools import partial

import numpy as np

from riskbound.phrases import one_line
from riskbound.table_model.encoding import holds_numbers
from riskbound.table_model.features import Category, Column, Date, Feature, place_in_cycle
from riskbound.table_model.split import draw_sample
from riskbound.tables.chunks import Chunked, RowSelection, each
from riskbound.tables.labels import MOST_COUNTED, Labels

from .scoring import HeldOut

_MOST_LABELS = 500
_MOST_ROWS, _MOST_CELLS = 500_000, 10_000_000
_WEEKDAYS = np.array(["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun", None])


def sample_to_search(held_out: HeldOut, n_columns: int) -> RowSelection | None:
    """Return the held-out rows or a random sample of them, unless whole units are too large."""
    most = min(_MOST_ROWS, _MOST_CELLS // n_columns)
    rows = draw_sample(held_out.rows, held_out.groups.units, most)
    if rows is None:
        held_out.table.progress.note(
            "The report has no weak spots, because whole units are too large to search."
        )
    elif rows is not held_out.rows:
        held_out.table.progress.note(
            f"Weak spots are found and certified on a random {len(rows):,} of the "
            f"{len(held_out.rows):,} rows. Every other bound uses them all."
        )
    return rows


def feature_columns(held_out: HeldOut, features: Sequence[Feature]) -> dict[str, Chunked[Column]]:
    """Return a model's columns and the subgroups as the table has them, to describe slices."""
    table = held_out.table
    columns = {
        name: each(np.asarray, each(one.shown, one.codes))
        for name, one in held_out.groups.subgroups.items()
    }
    for feature in features:
        name = table.find(feature.name, "the model")
        if isinstance(feature, Category):
            if len(table.labels(name).keys) <= MOST_COUNTED:
                columns[one_line(name)] = _shown(table.labels(name))
        elif isinstance(feature, Date):
            for part in ("year", *feature.cycles):
                columns[f"{part} of {one_line(name)}"] = each(
                    partial(_calendar, part), table.dates(name)
                )
        else:
            columns[one_line(name)] = table.numbers(name)
    # A slice by the target would describe no case that could be recognised beforehand.
    columns.pop(one_line(table.find(held_out.target.name, "the model")), None)
    return columns


def other_columns(held_out: HeldOut, left_out: Collection[str]) -> dict[str, Chunked[Column]]:
    """Return every column of numbers or of few labels, where no model says which matter."""
    table, columns = held_out.table, dict[str, Chunked[Column]]()
    for name, raw in table.columns.items():
        if name in left_out or not raw.is_flat:
            continue
        if holds_numbers(table, name, held_out.rows.rows):
            if (numbers := table.numbers_and_words(name)).is_word is None:
                columns[one_line(name)] = numbers.values
        elif len(table.labels(name).keys) <= _MOST_LABELS:
            columns[one_line(name)] = _shown(table.labels(name))
    return columns


def _shown(labels: Labels) -> Chunked[Column]:
    """Return each row's label, or None where it is missing."""
    names = np.array([*map(one_line, labels.spellings), None], dtype=object)
    return each(names.take, labels.positions_in(labels.keys))


def _calendar(part: str, seconds: Column) -> Column:
    missing, filled = np.isnan(seconds), np.nan_to_num(seconds)
    if part == "year":
        years = filled.astype(np.int64).view("datetime64[s]").astype("datetime64[Y]").view(np.int64)
        return np.where(missing, np.nan, years + 1970)
    places = place_in_cycle(filled, part)
    if part == "weekday":
        return _WEEKDAYS.take(np.where(missing, -1, places))
    return np.where(missing, np.nan, places + (part == "month"))
