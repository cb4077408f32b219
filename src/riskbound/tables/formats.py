"""One file, of any of the formats, as chunks of cells."""

import io
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, takewhile
from pathlib import Path
from typing import IO, Any, TypeAlias

import polars as pl

from riskbound.checks import InputError
from riskbound.phrases import counted, shortened
from riskbound.progress import Progress

from .delimited import Rows
from .header import HEADER_WITHIN_LINES, check_names, find_header, looks_like_data, numbered_header
from .numbers import ROWS_FOR_DECIMAL_MARK, Decimal, marks_in_use, plain_numbers
from .options import ReadOptions
from .table import RowPlaces, name_key
from .text import as_utf8, lines_of, next_block, start_of, unpacked
from .workbook import sheet_as_csv

_TYPED_FORMATS: dict[str, tuple[bytes, Callable[[Any], pl.LazyFrame | pl.DataFrame]]] = {
    "Parquet": (rb"PAR1", lambda file: pl.scan_parquet(file, glob=False, hive_partitioning=False)),
    "Feather": (rb"ARROW1", lambda file: pl.scan_ipc(file, glob=False, hive_partitioning=False)),
    "Arrow": (rb"\xff{4}", pl.read_ipc_stream),
}
_JSON: dict[str, tuple[str, Callable[..., pl.DataFrame]]] = {
    "JSON lines": (r'\s*{\s*"', pl.read_ndjson),
    "JSON": (r"\s*\[\s*{", pl.read_json),
}
_ZIP_AND_OLD_EXCEL = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MOST_COMMENTS = 10_000
_CHUNK_BYTES = 2**24
# The fixed cost of a column in a chunk must stay small beside that of its cells.
_BYTES_A_COLUMN = 2**15
_MOST_CHUNK_BYTES = 2**26

# The cells by column, their places, and the share of the file that has now been read.
Chunk: TypeAlias = tuple[dict[str, pl.Series], RowPlaces, float]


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
    """A file's kind ("text", "workbook" or "typed"), columns, decimal marks and rows."""

    kind: str
    names: list[str]
    marks: set[Decimal]
    chunks: Iterator[Chunk]


@contextmanager
def open_contents(path: Path, file: IO[bytes], request: Request) -> Iterator[Contents]:
    """Recognise a file by its first bytes, and start to read it."""
    options, progress = request.options, request.progress
    with unpacked(path, file) as stream:
        start = start_of(stream)
        kinds = [kind for kind, (mark, _) in _TYPED_FORMATS.items() if re.match(mark, start)]
        if start.startswith(_ZIP_AND_OLD_EXCEL):
            rows = sheet_as_csv(path, stream.read(), options, request.wanted, progress)
            contents = _read_text(path, io.BytesIO(rows), "row", replace(request, labels=None))
            yield replace(contents, kind="workbook")
        elif options.sheet is not None:
            raise InputError(f"{options.option('sheet')} is for a workbook, and {path} is not one.")
        elif kinds:
            # polars maps an open file into memory, but reads a named one piece by piece.
            is_named = isinstance(stream.name, str) and path.is_file()
            load = partial(_TYPED_FORMATS[kinds[0]][1], path.resolve() if is_named else stream)
            yield _read_typed(path, kinds[0], load, request)
        else:
            with as_utf8(path, stream, options, progress) as text:
                yield _read_json(path, text, request) or _read_text(path, text, "line", request)


def _read_json(path: Path, text: IO[bytes], request: Request) -> Contents | None:
    for kind, (mark, read) in _JSON.items():
        if re.match(mark, start_of(text).decode("utf-8-sig", "replace")):
            data = io.BytesIO(text.read().removeprefix(BOM_UTF8))
            return _read_typed(path, kind, partial(read, data, infer_schema_length=None), request)
    return None


def _read_typed(path: Path, kind: str, load: Callable[[], Any], request: Request) -> Contents:
    @contextmanager
    def explained() -> Iterator[None]:
        try:
            yield
        except (Exception, pl.exceptions.PanicException) as error:
            reason = shortened(str(error).partition("\n")[0], 200)
            raise InputError(f"{path} is a damaged {kind} file: {reason}") from None

    with explained():
        source = load().lazy()
        head, n_rows = source.head(ROWS_FOR_DECIMAL_MARK).collect(), source.select(pl.len())
    check_names(path, head.columns)
    read = [at for at, name in enumerate(head.columns) if request.needs(name)]
    row_bytes = sum(8 + head[:, at].estimated_size() / max(head.height, 1) for at in read)
    step = min(int(_chunk_bytes(len(read)) / max(row_bytes, 1)) + 1, request.most_rows)

    def chunks() -> Iterator[Chunk]:
        with explained():
            size = n_rows.collect().item()
            for start in range(0, size, step):
                # Slices take far less memory than polars's own batches, which read ahead.
                frame = source.select(pl.nth(read or [0])).slice(start, step).collect()
                places = RowPlaces(path, "row", range(start + 1, start + frame.height + 1), True)
                yield {one.name: one for one in frame}, places, (start + frame.height) / size

    return Contents("typed", head.columns, marks_in_use(head), chunks())


def _read_text(path: Path, text: IO[bytes], place_word: str, request: Request) -> Contents:
    options, note = request.options, request.progress.note
    if not any(map(str.strip, lines_of(path, text))):
        raise EmptyFileError(f"{path} is empty.")
    comments = takewhile(lambda line: line.startswith(("#", "\n")), lines_of(path, text))
    n_lines = len(list(islice(comments, _MOST_COMMENTS))) + HEADER_WITHIN_LINES
    lines = list(islice(lines_of(path, text), n_lines))
    if "\0" in lines[0]:
        raise InputError(f"{path} is neither Parquet, Excel nor text.")
    header = numbered_header(lines) if options.no_header else find_header(lines, request.wanted)
    if not any(header.names):
        raise InputError(f"{path} has no header: its first lines name no columns.")
    advice = f"If {place_word} {header.line} is data, give {options.option('no_header')}."
    check_names(path, header.names, advice)
    if header.line > 1:
        note(f"Skipped {counted(header.line - 1, 'line')} above the header of {path}.")

    body = islice(lines_of(path, text), header.last_line, header.last_line + ROWS_FOR_DECIMAL_MARK)
    first_rows = "".join(body).encode()
    rows, marks = Rows(path, place_word, header, {}), set[Decimal]()
    for sample, _ in rows.read([first_rows], is_whole=False):
        if looks_like_data(header.names, sample, request.wanted):
            raise InputError(
                f"The header of {path} looks like data. {advice} If not, put a letter in its names."
            )
        marks = marks_in_use(sample)
        # Reading plain numbers as text would double the work.
        found = {
            cells.name: plain_numbers(cells, {options.decimal} if options.decimal else marks)
            for name, cells in zip(header.names, sample, strict=True)
            if name and not request.may_be_labels(name)
        }
        rows = replace(rows, plain={name: plain for name, plain in found.items() if plain})
    row_bytes = len(first_rows) / (first_rows.count(b"\n") + 1)
    size = min(_chunk_bytes(len(header.names)), int(0.9 * row_bytes * request.most_rows))

    def chunks() -> Iterator[Chunk]:
        end = text.seek(0, io.SEEK_END)
        list(islice(lines_of(path, text), header.last_line))
        for frame, places in rows.read(iter(lambda: next_block(path, text, size), b"")):
            columns = dict(enumerate(zip(header.names, frame, strict=True), start=1))
            for position, (name, cells) in columns.items():
                if not name and (cells != "").any():
                    note(f"Left out column {position} of {path}, which has no name.")
            for first in range(0, frame.height, request.most_rows):
                part = slice(first, first + request.most_rows)
                named = {name: cells[part] for name, cells in columns.values() if name}
                yield named, places[part], text.tell() / end

    return Contents("text", list(filter(None, header.names)), marks, chunks())


def _chunk_bytes(n_columns: int) -> int:
    return min(max(_CHUNK_BYTES, n_columns * _BYTES_A_COLUMN), _MOST_CHUNK_BYTES)
