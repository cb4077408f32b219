"""Rows with no target: leaving them out and saying so, or refusing them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from riskbound.checks import (
    Floats,
    Indices,
    InputError,
    check_labels,
    check_vector,
    name_row,
)
from riskbound.phrases import counted, quoted


def target_assumptions(n_left_out: int) -> list[str]:
    """Word what a claim assumes once so many rows were left out for having no target."""
    if not n_left_out:
        return []
    return [
        f"the cases have a target; those with none ({counted(n_left_out, 'row')}, left out) may "
        "fare worse"
    ]


def take_rows(values: Any, name: str, keeps: Any) -> Any:
    """Return the marked rows of a column, a frame or a dict of columns, in the same form."""
    if isinstance(values, Mapping):
        return {key: take_rows(one, name, keeps) for key, one in values.items()}
    if not hasattr(values, "__len__"):
        return values
    if len(values) != len(keeps):
        raise InputError(f"{name} has {len(values):,} rows, but y has {len(keeps):,}.")
    rows: Indices = np.flatnonzero(keeps)
    if isinstance(values, list | tuple | range):
        return [values[row] for row in rows.tolist()]
    if type(values).__module__.startswith("pyarrow"):
        return values.take(rows)
    return getattr(values, "iloc", values)[rows]


def read_values(y: Any) -> Floats:
    """Return the true values of a quantity."""
    with naming_missing(y):
        return check_vector(y, "y")


@contextmanager
def naming_missing(y: Any, name: str = "y") -> Iterator[None]:
    """Where y is refused and has a gap, say so, with its column and the remedy."""
    try:
        yield
    except (InputError, TypeError):
        refuse_missing(y, name, getattr(y, "name", None))
        raise


def refuse_missing(y: Any, name: str, column: object) -> None:
    """Refuse a target with a gap. Any other fault in it is left to its reader."""
    row = None
    with suppress(InputError, TypeError):
        labels, codes = check_labels(y, name, allow_missing=True)
        row = int(codes.argmax()) if labels[-1] is None else None
    if row is not None:
        where = f", in the column {quoted(column)}" if isinstance(column, str) and column else ""
        raise InputError(
            f"{name} is missing at {name_row(row)}{where}. Fill it in, or remove the rows that "
            "have no target; results then cover the rows that have one."
        ) from None
