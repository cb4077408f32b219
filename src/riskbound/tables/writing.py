"""Chunks of rows into CSV that is safe to open as a spreadsheet, or into Parquet."""

import errno
import gzip
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import IO

import polars as pl
from polars.io.plugins import register_io_source

from riskbound.files import write_atomically
from riskbound.tables.chunks import Chunked, each


def as_csv(frames: Chunked[pl.DataFrame]) -> Iterator[str]:
    """Return pieces of CSV in which no text can run as a formula."""

    def rows(frame: pl.DataFrame) -> str:
        columns = (cells.alias(str(position)) for position, cells in enumerate(frame))
        safe = pl.DataFrame([one if one.dtype.is_numeric() else _defused(one) for one in columns])
        return safe.write_csv(include_header=False)

    yield rows(pl.DataFrame([frames[0].columns], orient="row"))
    yield from each(rows, frames).ahead()


def write_table(path: Path, frames: Chunked[pl.DataFrame]) -> None:
    """Write Parquet, gzipped CSV or CSV, as the name's ending asks."""
    ending = path.suffix.lower()
    write = _write_parquet if ending == ".parquet" else partial(_write_csv, zipped=ending == ".gz")
    write_atomically({path: partial(write, frames)})


def _write_csv(frames: Chunked[pl.DataFrame], stream: IO[bytes], zipped: bool) -> None:
    with gzip.GzipFile("", "wb", 6, stream, mtime=0) if zipped else nullcontext(stream) as output:
        output.writelines(map(str.encode, as_csv(frames)))


def _write_parquet(frames: Chunked[pl.DataFrame], stream: IO[bytes]) -> None:
    source = register_io_source(lambda *request: iter(frames), schema=frames[0].schema)
    try:
        source.sink_parquet(stream)
    except pl.exceptions.ComputeError as error:
        # polars wraps the stream's own error.
        raise OSError(errno.EIO, str(error).rpartition("IO error: ")[2]) from None


def _defused(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    text = cells.cast(pl.String)
    is_formula = text.str.contains(r"(?s)^\s*[=+\-@].")
    if not is_formula.any():
        return text
    is_formula &= ~text.str.contains(r"^\s*[+-][\d.,]+([eE][+-]?\d+)?\s*$")
    return text.zip_with(~is_formula.fill_null(False), "'" + text)
