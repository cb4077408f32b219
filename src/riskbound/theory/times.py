"""Refuse dates and durations, which NumPy would read as integers in whatever unit they have."""

from typing import Any

from riskbound.checks import InputError


def refuse_times(table: Any, name: str) -> None:
    """Name the first column of a frame or an array that holds dates, times or durations."""
    kinds = [(0, getattr(table, "dtype", None))]
    if hasattr(table, "columns") and hasattr(table, "dtypes"):
        kinds = list(zip(table.columns, table.dtypes, strict=True))
    for column, kind in kinds:
        # A pandas categorical is converted as its categories are; only polars has `is_temporal`.
        held = getattr(getattr(kind, "categories", None), "dtype", kind)
        if getattr(held, "kind", "") in ("m", "M") or getattr(held, "is_temporal", bool)():
            raise InputError(
                f"{name} must hold numbers, but its column {column!r} holds dates or times. Drop "
                "it, or turn it into numbers, such as days since a fixed date."
            )
