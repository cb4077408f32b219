"""One CSV, Parquet or Excel file as chunks of cells."""

import io
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import IO, TypeAlias

import polars as pl

from riskbound.checks import InputError
from riskbound.phrases import counted, quoted
from riskbound.progress import Progress

from .delimited import HEADER_WITHIN_LINES, Rows, find_header
from .numbers import ROWS_FOR_DECIMAL_MARK, Decimal, marks_in_use, plain_numbers
from .options import ReadOptions
from .table import Places, name_key
from .text import Text, as_text, start_of
from .workbook import sheet_as_csv

_MOST_COLUMNS = 20_000
_PARQUET = b"PAR1"
_ZIP_AND_OLD_EXCEL = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_CHUNK_BYTES = 2**24
# The fixed cost of a column in a chunk must stay small beside that of its cells.
_BYTES_A_COLUMN = 2**15
_MOST_CHUNK_BYTES = 2**26

# The cells by column, their places, and the share of the file that has now been read.
Chunk: TypeAlias = tuple[dict[str, pl.Series], Places, float]


class EmptyFileError(InputError):
    """The file has nothing in it, not even a header."""


@dataclass(frozen=True)
class Request:
    """What to read. The header names the `wanted` columns; the others go by `name_key`.

    Only `labels` must stay as they are written, and only `needed` columns must be read at all.
    None means every column.
    """

    wanted: Collection[str]
    labels: frozenset[str] | None
    needed: frozenset[str] | None
    most_rows: int
    options: ReadOptions
    progress: Progress

    def needs(self, name: str) -> bool:
        return self.needed is None or name_key(name) in self.needed

    def may_be_labels(self, name: str) -> bool:
        return self.needs(name) and (self.labels is None or name_key(name) in self.labels)


@dataclass(frozen=True)
class Contents:
    """A file's kind ("text", "workbook" or "parquet"), columns, decimal marks and rows."""

    kind: str
    names: list[str]
    marks: set[Decimal]
    chunks: Iterator[Chunk]


@contextmanager
def open_contents(path: Path, stream: IO[bytes], request: Request) -> Iterator[Contents]:
    """Recognise a file by its first bytes, and start to read it."""
    start, sheet = start_of(stream), request.options.sheet
    if start.startswith(_ZIP_AND_OLD_EXCEL):
        lines = io.BytesIO(
            sheet_as_csv(path, stream.read(), sheet, request.wanted, request.progress)
        )
        contents = _read_text(path, Text(path, lines), "row", replace(request, labels=None))
        yield replace(contents, kind="workbook")
    elif sheet is not None:
        raise InputError(f"--sheet applies only to a workbook, and {path} is not one.")
    elif start.startswith(_PARQUET):
        yield _read_parquet(path, stream, request)
    else:
        with as_text(path, stream) as text:
            yield _read_text(path, text, "line", request)


def _read_parquet(path: Path, stream: IO[bytes], request: Request) -> Contents:
    def collected(query: pl.LazyFrame) -> pl.DataFrame:
        try:
            return query.collect()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise InputError(f"{path} is a damaged Parquet file: {error}") from None

    # polars maps an open file into memory, but reads a named one piece by piece.
    named = path.resolve() if path.is_file() else stream
    source = pl.scan_parquet(named, glob=False, hive_partitioning=False)
    head = collected(source.head(ROWS_FOR_DECIMAL_MARK))
    _check_names(path, head.columns)
    # pandas stores its row index as a column of this name.
    names = [name for name in head.columns if name != "__index_level_0__"]
    read = [at for at, name in enumerate(head.columns) if name in names and request.needs(name)]
    row_bytes = sum(8 + head[:, at].estimated_size() / max(head.height, 1) for at in read)
    step = min(int(_chunk_bytes(len(read)) / max(row_bytes, 1)) + 1, request.most_rows)

    def chunks() -> Iterator[Chunk]:
        n_rows = collected(source.select(pl.len())).item()
        for start in range(0, n_rows, step):
            # Slices take far less memory than polars's own batches, which read ahead.
            frame = collected(source.select(pl.nth(read or [0])).slice(start, step))
            places = Places(path, "row", range(start + 1, start + frame.height + 1))
            cells = {one.name: one for one in frame} if read else {}
            yield cells, places, (start + frame.height) / n_rows

    return Contents("parquet", names, _marks(head), chunks())


def _read_text(path: Path, text: Text, place_word: str, request: Request) -> Contents:
    lines = list(islice(text.blocks(text.start, 0), HEADER_WITHIN_LINES))
    if all(block.isspace() for block in text.blocks(text.start, 2**12)):
        raise EmptyFileError(f"{path} is empty.")
    header = find_header(lines, request.wanted)
    if not any(header.names):
        raise InputError(f"{path} has no header: its first lines name no columns.")
    _check_names(path, header.names)
    if header.line > 1:
        request.progress.note(
            f"Skipped {counted(header.line - 1, 'line')} above the header of {path}."
        )

    head = text.blocks(text.start, 0)
    list(islice(head, header.last_line))
    start = text.position
    first_rows = b"".join(islice(head, ROWS_FOR_DECIMAL_MARK))
    rows, marks = Rows(path, place_word, header, {}), set[Decimal]()
    for sample, _ in rows.read([first_rows] * bool(first_rows), is_whole=False):
        marks, decimal = _marks(sample), request.options.decimal
        # Reading plain numbers as text would double the work.
        found = {
            cells.name: plain_numbers(cells, {decimal} if decimal else marks)
            for name, cells in zip(header.names, sample, strict=True)
            if name and not request.may_be_labels(name)
        }
        rows = replace(rows, plain={name: plain for name, plain in found.items() if plain})
    row_bytes = len(first_rows) / (first_rows.count(b"\n") + 1)
    size = min(_chunk_bytes(len(header.names)), int(0.9 * row_bytes * request.most_rows))

    def chunks() -> Iterator[Chunk]:
        for frame, places in rows.read(text.blocks(start, size)):
            columns = dict(enumerate(zip(header.names, frame, strict=True), start=1))
            for position, (name, cells) in columns.items():
                if not name and (cells != "").any():
                    request.progress.note(
                        f"Left out column {position} of {path}, which has no name."
                    )
            for first in range(0, frame.height, request.most_rows):
                part = slice(first, first + request.most_rows)
                named = {name: cells[part] for name, cells in columns.values() if name}
                yield named, places[part], text.position / text.end

    return Contents("text", list(filter(None, header.names)), marks, chunks())


def _chunk_bytes(n_columns: int) -> int:
    return min(max(_CHUNK_BYTES, n_columns * _BYTES_A_COLUMN), _MOST_CHUNK_BYTES)


def _marks(head: Iterable[pl.Series]) -> set[Decimal]:
    text = [cells for cells in head if cells.dtype == pl.String]
    return marks_in_use(pl.concat(text)) if text else set()


def _check_names(path: Path, names: list[str]) -> None:
    if len(names) > _MOST_COLUMNS:
        raise InputError(f"{path} has {len(names):,} columns; the limit is {_MOST_COLUMNS:,}.")
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            first, second, *_ = (at for at, other in enumerate(names, start=1) if other == name)
            raise InputError(
                f"The header of {path} has {quoted(name)} twice, as columns {first} and "
                f"{second}. Give each column its own name."
            )
