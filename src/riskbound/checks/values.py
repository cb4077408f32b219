"""Check numbers, ranges, weights and tables."""

import difflib
import math
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral, Real
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .arrays import as_array
from .errors import InputError

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]


_place: ContextVar[tuple[int | None, int]] = ContextVar("place", default=(0, 0))


@contextmanager
def rows_placed(first_row: int | None, partition: int) -> Iterator[None]:
    """Tell `name_row` that the rows at hand are a partition, which begins at `first_row`."""
    token = _place.set((first_row, partition))
    try:
        yield
    finally:
        _place.reset(token)


def name_row(row: SupportsIndex) -> str:
    """Name a row in an error, by its place in the whole table if that is known."""
    first_row, partition = _place.get()
    if first_row is None:
        return f"row {row} of partition {partition} (counting from 0)"
    return f"row {first_row + row.__index__()} (counting from 0)"


def check_number(
    value: object,
    name: str,
    *,
    low: float = -math.inf,
    high: float = math.inf,
    open_low: bool = False,
    open_high: bool = False,
) -> float:
    """Return `value` as a finite float between `low` and `high`."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number; got {value!r}.")
    number = float(value)
    too_low = number <= low if open_low else number < low
    too_high = number >= high if open_high else number > high
    if too_low or too_high or not math.isfinite(number):
        limits = []
        if low > -math.inf:
            limits.append(f" {'above' if open_low else 'at least'} {low:g}")
        if high < math.inf:
            limits.append(f" {'below' if open_high else 'at most'} {high:g}")
        raise InputError(f"{name} must be a finite number{' and'.join(limits)}; got {value}.")
    return number


def check_count(value: object, name: str, *, low: int = 1) -> int:
    """Return a whole number that is `low` or more."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number; got {value!r}.")
    if int(value) < low:
        raise InputError(f"{name} must be at least {low}; got {value}.")
    return int(value)


def check_vector(values: ArrayLike, name: str, *, n_rows: int | None = None) -> Floats:
    """Return one finite float64 for each row. The result may share memory with `values`."""
    refuse_unreadable(values, name)
    try:
        vector = real_array(values)
    except (TypeError, ValueError) as error:
        reason = _first_non_number(values) or error
        raise TypeError(f"{name} must hold real numbers: {reason}.") from None
    if vector.ndim == 2 and vector.shape[1] == 1:
        vector = vector[:, 0]
    if vector.ndim != 1:
        raise InputError(f"{name} must have one number for each row; got shape {vector.shape}.")
    if n_rows is not None and vector.size != n_rows:
        raise InputError(f"{name} has {vector.size:,} values, but there are {n_rows:,} rows.")
    if vector.size == 0:
        raise InputError(f"{name} is empty; give at least one row.")
    finite = np.isfinite(vector)
    if not finite.all():
        row = int(finite.argmin())
        raise InputError(
            f"{name} contains {describe_nonfinite(vector[row])} at {name_row(row)}; "
            "every value must be finite."
        )
    return vector


def real_array(values: object) -> Floats:
    """Convert to float64, but not from text, times or complex numbers. It may share memory."""
    array = np.asarray(as_array(values))
    if array.dtype.kind not in "biufO" or values is None:
        raise TypeError(f"got {'None' if values is None else f'values of type {array.dtype}'}")
    return array.astype(np.float64, copy=False)


def is_dask(value: object) -> bool:
    """Say whether `value` is a Dask collection, without importing Dask."""
    return "dask" in sys.modules and bool(sys.modules["dask"].is_dask_collection(value))


def refuse_dask(values: object, name: str) -> None:
    """Refuse a Dask collection: conversion would bring all its rows into this process."""
    if is_dask(values):
        raise TypeError(
            f"{name} is a Dask collection, but this call needs it in memory. Pass the result of "
            "its .compute(), or of a random sample that fits."
        )


def refuse_masked(values: Any, name: str) -> None:
    """Refuse masked values: conversion drops the mask, and would use the values under it."""
    # In a list of numbers a masked one becomes NaN, so only a list of rows is searched.
    is_rows = isinstance(values, list | tuple) and values and np.iterable(values[0])
    if is_rows and np.ma.MaskedArray in set(map(type, values)):
        values = np.ma.masked_where(list(map(np.ma.is_masked, values)), range(len(values)))
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        row = np.argwhere(np.atleast_1d(np.ma.getmaskarray(values)))[0, 0]
        raise InputError(f"{name} is masked at {name_row(row)}; remove or fill the masked rows.")


def refuse_unreadable(values: Any, name: str) -> None:
    """Refuse what a conversion to an array would silently collect or unmask."""
    refuse_dask(values, name)
    refuse_masked(values, name)


def check_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats | None:
    """Return non-negative weights with a positive sum, or None if none were given."""
    if sample_weight is None:
        return None
    weights = check_repeats(sample_weight, n_rows)
    refuse_no_weight(float(weights.max()))
    return weights


def check_repeats(sample_weight: ArrayLike, n_rows: int) -> Floats:
    """Return a weight of zero or more for each row."""
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_vector(sample_weight, "sample_weight", n_rows=n_rows)
    row = int(weights.argmin())
    if weights[row] < 0:
        raise InputError(
            f"sample_weight is negative at {name_row(row)}: {weights[row]:g}. "
            "Weights count repeats of a row, so they must be zero or more."
        )
    return weights


def refuse_no_weight(largest: float) -> None:
    """Refuse weights whose largest is zero."""
    if not largest:
        raise InputError(
            "sample_weight is zero for all rows; at least one weight must be positive."
        )


def describe_nonfinite(value: float) -> str:
    """Name a value that is not finite."""
    return "NaN" if math.isnan(value) else "infinity"


def check_choice(value: object, name: str, choices: Collection[str]) -> None:
    """Require `value` to be one of the named options."""
    if not isinstance(value, str) or value not in choices:
        close = difflib.get_close_matches(value, choices, 1) if isinstance(value, str) else []
        hint = f" Did you mean {close[0]!r}?" if close else ""
        known = ", ".join(map(repr, choices))
        raise InputError(f"{name} must be one of {known}; got {value!r}.{hint}")


def check_confidence_level(confidence_level: object) -> float:
    """Return a level strictly between one half and one."""
    return check_number(
        confidence_level, "confidence_level", low=0.5, high=1, open_low=True, open_high=True
    )


def check_pair(pair: Any, name: str, form: str) -> tuple[Any, Any]:
    """Return the two parts of an argument that is written as `form`."""
    try:
        first, second = pair
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be a pair {form}; got {pair!r:.60}.") from None
    return first, second


def check_bounds(bounds: Any) -> tuple[float, float]:
    """Return a range (low, high) with low below high. Either end may be infinite."""
    low, high = check_pair(bounds, "bounds", "(low, high)")
    if not (isinstance(low, Real) and isinstance(high, Real)):
        raise TypeError(
            f"bounds must hold two numbers; got {bounds!r}. Use math.inf for an end with no limit."
        )
    if not float(low) < float(high):
        raise InputError(f"bounds must be (low, high) with low below high; got ({low}, {high}).")
    return float(low), float(high)


def check_bounded(
    values: ArrayLike, name: str, bounds: object
) -> tuple[Floats, tuple[float, float]]:
    """Return finite values and the declared range that holds them. Booleans need no range."""
    vector = check_vector(values, name)
    if bounds is None:
        if not is_boolean(values):
            raise InputError(
                f"bounds is required unless {name} is boolean. Pass bounds=(low, high), the range "
                "that any value could take, known without looking at these ones; use math.inf for "
                "an end with no limit."
            )
        bounds = (0, 1)
    low, high = check_bounds(bounds)
    if vector.min() < low or vector.max() > high:
        row = int(((vector < low) | (vector > high)).argmax())
        raise InputError(
            f"{name} is {vector[row]} at {name_row(row)}, outside bounds=({low}, "
            f"{high}). The bounds must hold every possible value; use math.inf for an end with no "
            "limit."
        )
    return vector, (low, high)


def is_boolean(values: ArrayLike) -> bool:
    """Tell whether the type of the values, and not just these ones, allows only 0 and 1."""
    given = as_array(values)
    return given.dtype == bool or all(isinstance(value, bool | np.bool_) for value in given.flat)


def named_columns(table: Any, name: str) -> Mapping[Any, Any] | None:
    """Return the columns of a data frame or a dict by name, or None for anything else."""
    refuse_dask(table, name)
    if isinstance(table, Mapping):
        return table
    if not hasattr(table, "columns") or hasattr(table, "to_list"):
        return None
    # An Arrow table's `columns` are the data, not the names.
    is_arrow = hasattr(type(table), "column_names")
    names = list(table.column_names if is_arrow else table.columns)
    if len(set(names)) < len(names):
        raise InputError(f"{name} repeats a column name: {names}. Give each column once.")
    return {column: table[column] for column in names}


def check_columns(table: Any, name: str) -> Mapping[Any, Any]:
    """Return the columns of a data frame or a dict by name, or those of an array by position."""
    columns = named_columns(table, name)
    if columns is None:
        wanted = f"{name} must be a data frame, a dict of columns or a dense array of rows"
        try:
            array = as_array(table)
        except ValueError:
            raise InputError(f"{wanted}; its rows differ in length.") from None
        if array.ndim != 2:
            raise InputError(f"{wanted}; got {type(table).__name__} of shape {array.shape}.")
        if array.dtype.kind in "US" and not isinstance(table, np.ndarray):
            # One column of text would turn the numbers in the others into text too.
            array = np.array(table, dtype=object)
        columns = dict(enumerate(array.T))
    if not columns:
        raise InputError(f"{name} has no columns; give at least one.")
    return columns


def _first_non_number(values: Any) -> str | None:
    if isinstance(values, list | tuple) or getattr(values, "ndim", None) == 1:
        for row, value in enumerate(values):
            if not isinstance(value, Real | np.bool_):
                return f"got {value!r:.40} at {name_row(row)}"
    return None
