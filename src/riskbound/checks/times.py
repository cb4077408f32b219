"""Refuse dates and durations, which NumPy would read as integers in whatever unit they have."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .errors import InputError


def refuse_times(table: Any, name: str) -> None:
    """Name the first column of a frame, an array or a list of rows that holds dates or times."""
    for column, kind in _column_types(table):
        # A pandas categorical is converted as its categories are; only polars has `is_temporal`.
        held = getattr(getattr(kind, "categories", None), "dtype", kind)
        is_time = getattr(held, "kind", "") in ("m", "M") or type(held).__name__ == "PeriodDtype"
        if is_time or getattr(held, "is_temporal", bool)():
            raise InputError(
                f"{name} must hold numbers, but its column {column!r} holds dates or times. Drop "
                "it, or turn it into numbers in a unit of your choice, such as days since a "
                "fixed date."
            )


def _column_types(table: Any) -> Iterable[tuple[object, Any]]:
    if hasattr(table, "columns") and hasattr(table, "dtypes"):
        return zip(table.columns, table.dtypes, strict=True)
    kind = getattr(table, "dtype", None)
    if kind is not None and getattr(kind, "type", None) is not np.object_:
        return [(0, kind)]
    first = table[0] if _is_sequence(table) and len(table) else ()
    cells = first if _is_sequence(first) else [first]
    return enumerate(getattr(cell, "dtype", None) for cell in cells)


def _is_sequence(value: object) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)
