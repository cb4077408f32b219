"""From an estimator's arguments to one table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import issparse

from riskbound.checks import (
    InputError,
    as_array,
    check_aligned,
    is_missing,
    named_columns,
    refuse_unreadable,
)
from riskbound.phrases import listed, quoted
from riskbound.progress import Progress
from riskbound.tables.frames import series_of_objects, table_from_frame
from riskbound.tables.options import ReadOptions
from riskbound.tables.table import RawColumn


def as_frame(X: Any, names: Sequence[str] | None = None, reader: str = "the model") -> Any:
    """Return a pandas or polars frame. An array's columns take the reader's `names`, or x0, x1…"""
    if isinstance(X, pl.DataFrame) or (type(X).__module__.startswith("pandas") and X.ndim == 2):
        return X
    refuse_unreadable(X, "X")
    if isinstance(X, pl.LazyFrame):
        raise InputError("X is a LazyFrame; pass X.collect().")
    if issparse(X):
        raise InputError("X is sparse; pass X.toarray(), or use a Robust estimator.")
    if isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        X = {name: [row.get(name) for row in X] for name in dict.fromkeys(chain.from_iterable(X))}
    if (columns := named_columns(X, "X")) is not None:
        return _from_columns({str(name): _as_series(one) for name, one in columns.items()})
    array = np.asarray(X, dtype=object) if isinstance(X, list | tuple) else as_array(X)
    if array.ndim != 2:
        raise InputError(
            "X must be a pandas or polars DataFrame, a dict of columns or an array of rows; "
            f"got {type(X).__name__} of shape {array.shape}."
            + " Reshape your data to one row or one column."
            * (array.ndim == 1)
        )
    if not array.shape[1]:
        raise InputError(
            f"X has 0 feature(s) (shape={array.shape}) while a minimum of 1 is required."
        )
    names = array_names(array.shape[1]) if names is None else names
    if len(names) != array.shape[1]:
        raise InputError(
            f"X has {array.shape[1]} features, but {reader} is expecting {len(names)} "
            "features as input."
        )
    return _from_columns(dict(zip(names, map(_as_series, array.T), strict=True)))


def array_names(width: int) -> list[str]:
    """Name the columns of an array."""
    return [f"x{at}" for at in range(width)]


def _from_columns(columns: dict[str, pl.Series]) -> pl.DataFrame:
    if not columns:
        raise InputError("X has no columns.")
    if len({len(cells) for cells in columns.values()}) > 1:
        sizes = [f"{quoted(name)} has {len(cells):,}" for name, cells in columns.items()]
        raise InputError(f"Each column of X needs a value for each row, but {listed(sizes)}.")
    return pl.DataFrame(columns)


class FrameTable:
    """A frame as a table, to which other arguments are added as columns."""

    def __init__(self, frame: Any, options: ReadOptions, progress: Progress) -> None:
        self._frame, self.table = frame, table_from_frame(frame, options, progress)

    def column(self, argument: str, given: Any, name: str | None = None) -> str:
        """Return the column that `given` names, or add its cells as a column and name that.

        A Series is the column of its name only if their cells agree, since one that is computed
        from a column, like ``X.days / 365``, keeps that column's name. Other cells go under
        `name`, in place of any such column, or else under a new name.
        """
        table = self.table
        if isinstance(given, str):
            return table.find(given, argument)
        refuse_unreadable(given, argument)
        check_aligned(X=self._frame, **{argument: given})
        if np.isscalar(given):
            given = np.full(len(table), given)
        if len(cells := one_column(given, argument)) != len(table):
            raise InputError(
                f"{argument} has {len(cells):,} values, but X has {len(table):,} rows."
            )
        [added] = table_from_frame(cells, table.options, table.progress).columns.values()
        own = series_name(given)
        if own and own in table.columns and _agree(table.columns[own], added):
            name = own
        name = name or self.unused(own or argument)
        columns = table.columns | {name: added}
        self.table = replace(table, names=list(columns), columns=columns)
        return name

    def typed_as_categories(self) -> list[str]:
        """Name the columns whose type says that they are categories, whatever their cells."""
        types = zip(map(str, self._frame.columns), self._frame.dtypes, strict=True)
        return [name for name, dtype in types if str(dtype).lower().startswith(("categor", "enum"))]

    def unused(self, name: str) -> str:
        """Return a name like this one that no column has."""
        return self.unused(f"{name}.1") if self.table.has(name) else name


def _agree(one: RawColumn, other: RawColumn) -> bool:
    """Say whether two columns hold the same values, or spell them alike, as 7 and "7" do."""
    left, right = pl.concat(one.cells), pl.concat(other.cells)
    if left.equals(right):
        return True
    are_retyped = one.is_flat and other.is_flat and one.dtype != other.dtype
    return are_retyped and left.cast(pl.String).equals(right.cast(pl.String))


def series_name(cells: Any) -> str:
    """Return the name of a Series, or "" for other cells."""
    return name if isinstance(name := getattr(cells, "name", None), str) else ""


def one_column(cells: Any, argument: str) -> Any:
    """Return a frame that holds these cells."""
    if hasattr(cells, "to_frame") and not hasattr(cells, "columns"):
        return cells.to_frame()
    if isinstance(cells, Mapping) or cells is None:
        raise InputError(
            f"{argument} should be a 1d array, or name a column; got {type(cells).__name__}."
        )
    array = np.asarray(cells, dtype=object) if isinstance(cells, list | tuple) else as_array(cells)
    if array.ndim != 1 and array.shape[1:] != (1,):
        raise InputError(f"{argument} must have one value for each row; got shape {array.shape}.")
    return _as_series(array.ravel()).to_frame("cell")


def _as_series(cells: Any) -> pl.Series:
    if isinstance(cells, pl.Series):
        return cells
    array = np.asarray(cells, dtype=object) if isinstance(cells, list | tuple) else as_array(cells)
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported: a column must hold real numbers or text.")
    if array.dtype.kind in "OS":
        plain = (one.item() if isinstance(one, np.generic) else one for one in array.tolist())
        return series_of_objects([None if is_missing(one) else one for one in plain])
    if array.dtype.kind == "M":
        return pl.Series(array.astype("datetime64[us]"))
    return pl.Series(np.atleast_1d(array), nan_to_null=True)
