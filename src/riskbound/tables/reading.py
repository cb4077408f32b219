"""A file or a folder into a table, whose chunks stay in memory only while there is room."""

import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import polars as pl

from riskbound.checks import InputError
from riskbound.parts.spill import Loader, SpillStore
from riskbound.phrases import counted, listed, quoted
from riskbound.progress import Progress
from riskbound.tables.chunks import Chunked, each

from .folders import columns_in_path, list_files
from .formats import Contents, EmptyFileError, Request, open_contents
from .numbers import Decimal, as_floats, as_stated
from .options import ReadOptions
from .table import RawColumn, RowPlaces, Table, is_flat, name_key
from .text import pieces_of, temporary_copy
from .tidying import empty_rows, refuse_repeated_header, summary_title, without_totals

_MEMORY = 2**28
MOST_ROWS = 2**17
_STANDARD_INPUT = Path("standard input")
_STORED_INDEX = re.compile(r"__(index_level_\d+|null_dask_index)__")


def open_table(
    path: Path,
    wanted: Collection[str],
    options: ReadOptions,
    progress: Progress,
    *,
    labels: Collection[str] | None = None,
    needed: Collection[str] | None = None,
    every_row: bool = False,
    most_rows: int = MOST_ROWS,
) -> Table:
    """Read the table whose header names the `wanted` columns, in chunks of up to `most_rows`.

    Naming the only columns whose numbers may be `labels`, or that are `needed` at all, saves work.
    With `every_row`, a row of empty cells or of totals is a row like any other.
    """
    keys = [None if one is None else frozenset(map(name_key, one)) for one in (labels, needed)]
    request = Request(wanted, keys[0], keys[1], min(most_rows, MOST_ROWS), options, progress)
    with ExitStack() as stack:
        copy = None
        # A file may have to be read twice, which a pipe cannot be.
        if path == Path("-"):
            if sys.stdin is None:
                raise InputError("Standard input is closed.")
            path, copy = _STANDARD_INPUT, temporary_copy(pieces_of(sys.stdin.buffer))
        elif not (path.is_file() or path.is_dir()):
            copy = temporary_copy(pieces_of(stack.enter_context(path.open("rb"))))
        stream = stack.enter_context(copy) if copy else None
        while True:
            reading = _Reading(path, request, every_row, stream)
            if (request := reading.next_request()) == reading.request:
                return reading.table()


def without_index(names: list[str], wanted: Collection[str], progress: Progress) -> list[str]:
    """Leave out the columns in which pandas and Dask store an unnamed index, unless wanted."""
    index = [name for name in names if _STORED_INDEX.fullmatch(name) and name not in wanted]
    if index:
        progress.note(f"Left out the stored index, {listed(index)}. Rename it to use it.")
    return [name for name in names if name not in index]


class _Reading:
    """One pass over the files. Only what it finds on the way can call for another."""

    def __init__(
        self, path: Path, request: Request, every_row: bool, copy: IO[bytes] | None
    ) -> None:
        self.path, self.request, self.every_row = path, request, every_row
        self.files = [path] if copy else list_files(path, request.progress)
        # Holding a small part of a large table would save little time.
        is_large = not copy and sum(file.stat().st_size for file in self.files) > _MEMORY
        self.store = SpillStore(_MEMORY / 8 if is_large else _MEMORY)
        self.names: list[str] = []
        self.named_by, self.kinds, self.marks = path, set[str](), set[Decimal]()
        self.places: list[Loader] = []
        # Plain numbers are kept as arrays, and other cells as they are.
        self.cells: dict[str, list[tuple[Loader, pl.DataType]]] = defaultdict(list)
        self.dtypes: dict[str, set[pl.DataType]] = defaultdict(set)
        self.may_have_totals: dict[Path, list[str]] = {}
        self.n_empty, self.first_empty = 0, ""
        self.marked_by: dict[Decimal, Path] = {}
        for number, file in enumerate(self.files):
            try:
                opened = nullcontext(copy) if copy else file.open("rb")
                with opened as stream, open_contents(file, stream, request) as found:
                    for share in self._read_file(file, found):
                        request.progress.advance((number + share) / len(self.files))
            except EmptyFileError:
                if file == self.path:
                    raise

    def next_request(self) -> Request:
        """Ask as text for numbers that turned out not to be plain, and for all that totals need."""
        request = self.request
        kinds = {name: {one.is_numeric() for one in found} for name, found in self.dtypes.items()}
        mixed = [name for name, found in kinds.items() if len(found) > 1]
        if mixed and request.labels is not None:
            request = replace(request, labels=request.labels | set(map(name_key, mixed)))
        if self.may_have_totals and len(self.cells) < len(self.names):
            request = replace(request, needed=None)
        return request

    def table(self) -> Table:
        if self.n_empty:
            rows = f"{counted(self.n_empty, 'empty row')}, from {self.first_empty}"
            self.request.progress.note(f"{'Kept' if self.every_row else 'Skipped'} {rows}.")
        if not self.places:
            raise InputError(f"{self.path} {'has a header but' if self.names else 'has'} no rows.")
        loaders, options = self.places, self.request.options
        places = Chunked[RowPlaces](lambda index: loaders[index](), len(loaders), self.store)
        columns = {name: self._column(name, places) for name in self.names if name in self.cells}
        is_workbook = self.kinds == {"workbook"}
        reading = self.marks, options, is_workbook, self.request.progress
        table = Table(self.path, self.files, self.names, columns, places, *reading)
        return without_totals(table, self.may_have_totals) if self.may_have_totals else table

    def _read_file(self, file: Path, contents: Contents) -> Iterator[float]:
        in_path = columns_in_path(self.path, file)
        in_path = {name: cell for name, cell in in_path.items() if name not in contents.names}
        names = without_index(contents.names, self.request.wanted, self.request.progress)
        names, ours, last_row = [*names, *in_path], dict[str, str](), {}
        for columns, places, share in contents.chunks:
            # A file with no rows has no say in the table's columns.
            ours = ours or self._match(file, names)
            columns = {name: cells for name, cells in columns.items() if name in ours}
            if contents.kind != "typed":
                columns, places = self._tidied(columns, places)
                if len(places) and not self.every_row:
                    last_row = {ours[name]: cells[-1] for name, cells in columns.items()}
            if len(places):
                for name, cell in in_path.items():
                    columns[name] = pl.repeat(cell, len(places), dtype=pl.String, eager=True)
                self._keep({ours[name]: cells for name, cells in columns.items()}, places)
                self.kinds.add(contents.kind)
                self._note_marks(file, contents)
            yield share
        if summary_title(last_row):
            self.may_have_totals[file] = list(last_row)
        self.names = self.names or names

    def _note_marks(self, file: Path, contents: Contents) -> None:
        """Refuse files whose decimal marks differ, since 1.234 would then mean two things."""
        self.marks |= contents.marks
        if len(contents.marks) == 1 and contents.kind != "typed":
            self.marked_by.setdefault(next(iter(contents.marks)), file)
        if len(self.marked_by) > 1 and self.request.options.decimal is None:
            option = self.request.options.option("decimal")
            raise InputError(
                f"{self.marked_by['point']} has decimal points, but {self.marked_by['comma']} has "
                f"decimal commas. Write them one way, or give {option} if some are not decimals."
            )

    def _match(self, file: Path, names: list[str]) -> dict[str, str]:
        """Return the table's name for each of a file's columns, which may be in any order."""
        if not self.places:
            self.names, self.named_by = names, file
        exact, by_key = set(self.names), {name_key(name): name for name in self.names}
        ours = {name: name if name in exact else by_key.get(name_key(name), name) for name in names}
        if sorted(ours.values()) != sorted(self.names):
            lacking = [quoted(name) for name in self.names if name not in ours.values()]
            added = [quoted(name) for name in names if name not in exact]
            fault = f"lacks {listed(lacking)}, which" if lacking else f"has {listed(added)}, which"
            raise InputError(
                f"{file} {fault} {self.named_by} {'has' if lacking else 'lacks'}. "
                "Every file in the folder needs the same columns."
            )
        return ours

    def _tidied(
        self, columns: dict[str, pl.Series], places: RowPlaces
    ) -> tuple[dict[str, pl.Series], RowPlaces]:
        empty = empty_rows(columns, len(places))
        if empty.any() and not self.n_empty:
            place = f"{places.word} {places.numbers[int(empty.argmax())]}"
            self.first_empty = place if places.path == self.path else f"{places.path}, {place}"
        self.n_empty += int(empty.sum())
        if not self.every_row:
            refuse_repeated_header(columns, places)
        if self.every_row or not empty.any():
            return columns, places
        [filled] = (~empty).nonzero()
        return {name: cells[filled] for name, cells in columns.items()}, places[filled]

    def _keep(self, columns: dict[str, pl.Series], places: RowPlaces) -> None:
        self.places.append(self.store.put(places))
        for name, cells in columns.items():
            if self.request.needs(name):
                # polars would take a name such as "^a$" or "*" for a pattern.
                cells = as_stated(cells.alias("cell"), self.request.options.missing)
                value: Any = cells
                if cells.dtype.is_numeric() and not self.request.may_be_labels(name):
                    value = as_floats(cells)
                elif not is_flat(cells.dtype):
                    value = value.clear(len(cells))
                self.cells[name].append((self.store.put(value), cells.dtype))
                if cells.count():
                    self.dtypes[name].add(cells.dtype)

    def _column(self, name: str, places: Chunked[RowPlaces]) -> RawColumn:
        pieces = self.cells[name]
        dtype = _common_type(self.dtypes[name] or {pieces[0][1]})
        stored = places.alike(lambda index: pieces[index][0]())
        has_commas = (self.request.options.decimal or next(iter(self.marked_by), None)) == "comma"
        own_dtypes = places.alike(lambda index: pieces[index][1])
        cells = each(partial(_as_cells, dtype, has_commas), stored, own_dtypes)
        return RawColumn(cells, dtype, each(as_floats, stored) if dtype.is_numeric() else None)


def _common_type(dtypes: set[pl.DataType]) -> pl.DataType:
    """Return a type for a column that has several, in different files."""
    if len(dtypes) == 1:
        return next(iter(dtypes))
    if all(dtype.is_numeric() for dtype in dtypes):
        columns = [pl.DataFrame(schema={"cell": dtype}) for dtype in dtypes]
        return pl.concat(columns, how="vertical_relaxed").dtypes[0]
    return next((dtype for dtype in dtypes if not is_flat(dtype)), pl.String())


def _as_cells(dtype: pl.DataType, has_commas: bool, stored: Any, own: pl.DataType) -> pl.Series:
    if not isinstance(stored, pl.Series):
        stored = pl.Series("cell", stored, nan_to_null=True).cast(own, strict=False)
    cells: pl.Series = stored.cast(dtype)
    # Stored numbers that join other files' text must take the decimal mark of that text.
    if has_commas and own.is_numeric() and dtype == pl.String:
        return cells.str.replace(".", ",", literal=True)
    return cells
