"""Tables for Python: a frame read by the command line's rules, and a file read into a frame."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from riskbound.checks import Floats, InputError
from riskbound.parts.spill import SpillStore
from riskbound.phrases import quoted
from riskbound.progress import Progress, warn_caller
from riskbound.tables.chunks import Chunked, each
from riskbound.tables.chunks.statistics import few_distinct

from . import reading
from .dates import look_like_dates
from .header import check_names
from .labels import codes_like_missing, label_keys
from .numbers import (
    ROWS_FOR_DECIMAL_MARK,
    TEXT_TYPES,
    as_floats,
    as_stated,
    marks_in_use,
    without_missing,
)
from .options import ReadOptions
from .table import RawColumn, RowPlaces, Table

# Messages name a table by its path.
_THE_FRAME = Path("the frame")
_ROWS_FOR_KIND, _MOST_CODES = 2_000, 1_000


class _Keywords(ReadOptions):
    """Options that were given in Python."""

    def option(self, name: str, value: object = None) -> str:
        if name == "no_header":
            return "header=False"
        if name == "task":
            return "TableRegressor" if value == "regress" else "TableClassifier"
        if value is None:
            return name
        return f"{name}={json.dumps([value] if name == 'missing' else value, ensure_ascii=False)}"


def read_table(
    path: str | PathLike[str],
    *,
    sheet: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    dates: Literal["day-first", "month-first"] | None = None,
    encoding: str | None = None,
    header: bool = True,
    missing: str | Sequence[str] | None = None,
    labels: Literal["exact", "loose"] | None = None,
) -> pl.DataFrame:
    """Read a file or a folder into a polars frame, as the command line reads it.

    Numbers are typed, dates are datetimes, and missing cells are null. A column stays text if it
    has stray words, or codes such as 007 that would lose their zeros. A cell that could mean two
    things is refused by name, and whatever is skipped gives a `UserWarning`.

    Parameters
    ----------
    path : path-like
        Text with separators, Parquet, Feather, JSON lines or a workbook, or a folder of them.
    sheet : str, optional
        The sheet of a workbook. The default is the first visible one that has cells.
    decimal : {"point", "comma"}, optional
        The decimal mark, where a number such as 1,234 could be read two ways.
    dates : {"day-first", "month-first"}, optional
        The order of day and month, where a date such as 01/02/2024 could be read two ways.
    encoding : str, optional
        The text encoding, such as "cp1250", where the one detected is wrong.
    header : bool, default True
        If False, the first row is data, and the columns are column_1, column_2 and so on.
    missing : str or sequence of str, optional
        The words that mean a missing cell, in place of the usual ones such as NA.
    labels : {"exact", "loose"}, optional
        With "loose", 007 and 7, or 3.1 and 3.10, are one number. Otherwise such a column stays
        text.

    Returns
    -------
    polars.DataFrame

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from riskbound.tables import read_table
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "sales.csv")
    ...     _ = path.write_text("day;price;shop\\n13.02.2024;1.234,5;007\\n14.02.2024;n/a;12\\n")
    ...     frame = read_table(path)
    >>> frame.row(0)
    (datetime.datetime(2024, 2, 13, 0, 0), 1234.5, '007')
    >>> frame["price"].to_list()
    [1234.5, None]
    """
    options = _Keywords(
        decimal=decimal,
        dates=dates,
        sheet=sheet,
        encoding=encoding,
        no_header=not header,
        missing=() if missing is None else tuple(map(str, np.atleast_1d(missing))) or ("",),
        labels=labels,
    )
    progress, columns = Progress(), {}
    table = reading.open_table(Path(path), (), options, progress)
    for name in table.names:
        if table.columns[name].is_flat:
            columns[name] = _typed(table, name)
        else:
            progress.note(f"Left out {quoted(name)}, which holds neither numbers nor text.")
    for note in progress.notes:
        warn_caller(note, UserWarning)
    return pl.DataFrame(columns)


def _typed(table: Table, name: str) -> pl.Series:
    cells = pl.concat(table.flat(name))
    if cells.dtype not in TEXT_TYPES:
        return cells.fill_nan(None) if cells.dtype.is_float() else cells
    text = cells.cast(pl.String)
    if text.cast(pl.Float64, strict=False).count() < text.count():
        text = text.str.strip_chars()
        sample = without_missing(text.gather_every(len(text) // _ROWS_FOR_KIND + 1)).drop_nulls()
        if not sample.str.contains(r"\d").all():
            return _labels(table, name, cells)
        if look_like_dates(sample) and look_like_dates(text, strays=False):
            seconds = _joined(table.dates(name))
            return (seconds.cast(pl.Int64) * 1_000_000).cast(pl.Datetime("us"))
    if (column := table.numbers_and_words(name)).is_word is None:
        values = _joined(column.values)
        if values.count() and not _are_codes(table, name, text, values):
            whole = text.cast(pl.Int64, strict=False)
            return whole if whole.count() == values.count() else values
    return _labels(table, name, cells)


def _joined(values: Chunked[Floats]) -> pl.Series:
    return pl.Series(values.whole(), nan_to_null=True)


def _are_codes(table: Table, name: str, text: pl.Series, values: pl.Series) -> bool:
    """Say whether labels that differ would become one number, or lose digits."""
    digits = text.filter(text.str.contains(r"^(0\d+|\d{19,})$"))
    if digits.cast(pl.Int64, strict=False).has_nulls():
        return True
    if table.options.labels == "loose":
        return False
    if len(digits) and digits.str.starts_with("0").any():
        return True
    distinct = few_distinct([values.drop_nulls()], _MOST_CODES)
    if distinct is None or len(distinct) == text.drop_nulls().n_unique():
        return False
    fractions = text.filter(text.str.contains(r"^\d+[.,]\d*[1-9]0*$")).unique()
    if are_merged := label_keys(fractions).is_duplicated().any():
        table.progress.note(
            f"{quoted(name)} stays text, since it writes one number in two ways, like 3.1 and "
            f"3.10. If those are the same, give {table.option('labels', 'loose')}."
        )
    return are_merged


def _labels(table: Table, name: str, cells: pl.Series) -> pl.Series:
    labels, cells = table.exact_labels(name), cells.cast(pl.String)
    if not (is_missing := pl.Series(labels.missing.whole())).any():
        return cells
    is_code = cells.str.strip_chars().is_in(codes_like_missing(labels.keys)).fill_null(False)
    if (is_missing & is_code).any():
        table.progress.note(
            f"Kept NA as a label of {quoted(name)}, since it stands among codes like it. If it "
            f"is missing, give {table.option('missing', 'NA')}."
        )
    return cells.set(is_missing & ~is_code, None)


def table_from_frame(frame: Any, options: ReadOptions, progress: Progress) -> Table:
    """Read a pandas or polars frame as a Parquet file with the same cells is read."""
    if isinstance(frame, pl.DataFrame):
        names, found = frame.columns, frame.get_columns()
        floats: list[Floats | None] = [None] * len(names)
    elif hasattr(frame, "iloc") and hasattr(frame, "columns") and not hasattr(frame, "dask"):
        names, given = list(map(str, frame.columns)), [cells for _, cells in frame.items()]
        found = list(map(_from_pandas, given))
        # pandas has its gaps as NaN already, which saves turning nulls back at each use.
        floats = [
            c.to_numpy() if c.dtype == "float64" and not options.missing else None for c in given
        ]
    else:
        raise InputError(f"A pandas or polars DataFrame is needed, not {type(frame).__name__}.")
    check_names(_THE_FRAME, names)
    if not len(frame):
        raise InputError("The frame has no rows.")
    rows, size = range(len(frame)), reading.MOST_ROWS
    parts = [slice(start, start + size) for start in rows[::size]]
    places = Chunked(
        lambda index: RowPlaces(_THE_FRAME, "row", rows[parts[index]], is_typed=True),
        len(parts),
        SpillStore(math.inf),
    )

    def column(whole: pl.Series, ready: Floats | None) -> RawColumn:
        whole = as_stated(whole.alias("cell"), options.missing)
        cells = places.alike(lambda index: whole[parts[index]])
        values = each(as_floats, cells)
        if ready is not None:
            values = places.alike(lambda index: ready[parts[index]])
        return RawColumn(cells, whole.dtype, values if whole.dtype.is_numeric() else None)

    columns = dict(zip(names, map(column, found, floats), strict=True))
    marks = marks_in_use(cells.head(ROWS_FOR_DECIMAL_MARK) for cells in found)
    names = reading.without_index(names, (), progress)
    options = _Keywords(**asdict(options))
    return Table(_THE_FRAME, [], names, columns, places, marks, options, False, progress)


def _from_pandas(cells: Any) -> pl.Series:
    """Convert a column without pyarrow, which polars itself would need."""
    dtype = cells.dtype
    if dtype.name == "category":
        return _from_codes(cells.array.codes, dtype.categories)
    if dtype.kind == "O" and _is_repeated_text(cells):
        return _from_codes(*cells.factorize())
    if getattr(dtype, "storage", None) == "pyarrow":
        return pl.Series(cells.rename("cell"))
    if dtype.kind in "mM":
        times = cells.dt.tz_localize(None) if dtype.kind == "M" else cells
        return pl.Series(times.dt.as_unit("us").to_numpy())
    if dtype.kind == "f":
        width = getattr(dtype, "itemsize", 8)
        values = cells.to_numpy("f4" if width < 8 else "f8", na_value=np.nan)
        return pl.Series(values, nan_to_null=True)
    if isinstance(dtype, np.dtype) and dtype.kind in "biu":
        return pl.Series(cells.to_numpy(dtype.newbyteorder("=")))
    if dtype.kind in "biu" and hasattr(dtype, "numpy_dtype"):
        filled = pl.Series(cells.to_numpy(dtype.numpy_dtype, na_value=False))
        return filled.set(pl.Series(cells.isna().to_numpy()), None)
    objects = cells.to_numpy(dtype=object, copy=True)
    objects[cells.isna().to_numpy()] = None
    return series_of_objects([one.item() if isinstance(one, np.number) else one for one in objects])


def _is_repeated_text(cells: Any) -> bool:
    from pandas.api.types import infer_dtype  # type: ignore[import-untyped]

    some = cells.array[:: len(cells) // _ROWS_FOR_KIND + 1]
    return infer_dtype(cells) == "string" and 2 * len(some.unique()) < len(some)


def _from_codes(codes: Any, levels: Any) -> pl.Series:
    """Return each code's level, and null for -1. Text stays coded."""
    names, at = levels.tolist(), np.asarray(codes)
    if all(type(name) is str for name in names):
        return pl.Series([*names, None], dtype=pl.Enum(names))[at]
    return _from_pandas(levels.to_series()).extend_constant(None, 1)[at]


def series_of_objects(cells: list[Any]) -> pl.Series:
    """Keep the cells' type if they share one. Mixed cells become text, as they would in CSV."""
    kinds = set(map(type, cells)) - {type(None)}
    if any(issubclass(kind, list | tuple | dict | set | bytes | np.ndarray) for kind in kinds):
        return pl.Series(cells, dtype=pl.Object)
    if kinds == {int, float}:
        return pl.Series(cells, dtype=pl.Float64, strict=False)
    typed = pl.Series(cells, strict=False) if len(kinds) == 1 else None
    if (
        typed is not None
        and not typed.dtype.is_object()
        and typed.null_count() == cells.count(None)
    ):
        return typed
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
