"""Tables for Python: a frame read by the command line's rules, and a file read into a frame."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from riskbound.checks import InputError
from riskbound.parts.spill import SpillStore
from riskbound.progress import Progress
from riskbound.tables.chunks import Chunked, each

from . import reading
from .formats import _check_names, _marks
from .numbers import ROWS_FOR_DECIMAL_MARK
from .options import ReadOptions
from .table import Places, RawColumn, Table

# Messages name a table by its path.
_THE_FRAME = Path("the frame")


class _Keywords(ReadOptions):
    """Options that were given in Python."""

    def option(self, name: str, value: object = None) -> str:
        if name == "no_header":
            return "header=False"
        if value is None:
            return name
        return f"{name}={json.dumps([value] if name == 'missing' else value, ensure_ascii=False)}"


def table_from_frame(frame: Any, options: ReadOptions, progress: Progress) -> Table:
    """Read a pandas or polars frame as a Parquet file with the same cells is read."""
    if isinstance(frame, pl.DataFrame):
        names, found = frame.columns, frame.get_columns()
    elif hasattr(frame, "iloc") and hasattr(frame, "columns") and not hasattr(frame, "dask"):
        names, found = list(map(str, frame.columns)), [_from_pandas(c) for _, c in frame.items()]
    else:
        raise InputError(f"A pandas or polars DataFrame is needed, not {type(frame).__name__}.")
    _check_names(_THE_FRAME, names)
    if not len(frame):
        raise InputError("The frame has no rows.")
    rows, size = range(len(frame)), reading.MOST_ROWS
    parts = [slice(start, start + size) for start in rows[::size]]
    places = Chunked(
        lambda index: Places(_THE_FRAME, "row", rows[parts[index]]),
        len(parts),
        SpillStore(math.inf),
    )

    def column(whole: pl.Series) -> RawColumn:
        cells = places.alike(lambda index: whole[parts[index]].alias("cell"))
        values = each(lambda some: some.cast(pl.Float64).to_numpy(), cells)
        return RawColumn(cells, whole.dtype, values if whole.dtype.is_numeric() else None)

    columns = dict(zip(names, map(column, found), strict=True))
    marks = _marks([cells.head(ROWS_FOR_DECIMAL_MARK) for cells in found])
    options = _Keywords(**asdict(options))
    return Table(_THE_FRAME, [], names, columns, places, marks, options, False, progress)


def _from_pandas(cells: Any) -> pl.Series:
    """Convert a column without pyarrow, which polars itself would need."""
    dtype = cells.dtype
    if getattr(dtype, "storage", None) == "pyarrow":
        return pl.Series(cells.rename("cell"))
    if dtype.name == "category":
        codes = pl.Series(cells.cat.codes.to_numpy())
        return _from_pandas(dtype.categories.to_series()).gather(codes.set(codes < 0, None))
    if dtype.kind in "mM":
        times = cells.dt.tz_localize(None) if dtype.kind == "M" else cells
        return pl.Series(times.dt.as_unit("us").to_numpy())
    if dtype.kind == "f":
        width = getattr(dtype, "itemsize", 8)
        return pl.Series(cells.to_numpy("f4" if width < 8 else "f8", na_value=np.nan)).fill_nan(
            None
        )
    if isinstance(dtype, np.dtype) and dtype.kind in "biu":
        return pl.Series(cells.to_numpy(dtype.newbyteorder("=")))
    objects = cells.to_numpy(dtype=object, copy=True)
    objects[cells.isna().to_numpy()] = None
    return _from_objects([one.item() if isinstance(one, np.number) else one for one in objects])


def _from_objects(cells: list[Any]) -> pl.Series:
    """Keep the cells' type if they share one. Mixed cells become text, as they would in CSV."""
    kinds = set(map(type, cells)) - {type(None)}
    if any(issubclass(kind, list | tuple | dict | set | bytes | np.ndarray) for kind in kinds):
        return pl.Series(cells, dtype=pl.Object)
    if kinds == {int, float}:
        return pl.Series(cells, dtype=pl.Float64, strict=False)
    if len(kinds) == 1 and not (typed := pl.Series(cells, strict=False)).dtype.is_object():
        if typed.null_count() == cells.count(None):
            return typed
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
