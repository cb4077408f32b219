"""A table of raw cells that knows where each came from."""

import difflib
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from riskbound.checks import Floats, InputError
from riskbound.phrases import listed, quoted
from riskbound.progress import Progress
from riskbound.tables.chunks import Chunked, Mask, RowSelection, count, each

from .dates import parse_dates
from .distinct import DistinctValues
from .labels import Labels, exact_keys, parse_labels
from .numbers import Decimal, Numbers, parse_numbers
from .options import ReadOptions

# Squares of anything larger overflow; such values are codes for "missing", not measurements.
_LARGEST_NUMBER = 1e100


def name_key(name: str) -> str:
    """Return what two spellings of a column's name have in common."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


@dataclass(frozen=True)
class RowPlaces:
    """Where a chunk's rows are: their file, and the number of each "line" or "row" in it.

    If it `is_typed`, the missing cells are empty, and so a word such as NA is a label.
    """

    path: Path
    word: str
    numbers: range | NDArray[np.int64]
    is_typed: bool = False

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice | NDArray[np.intp]) -> "RowPlaces":
        numbers = self.numbers[rows] if isinstance(rows, slice) else self.as_array()[rows]
        return replace(self, numbers=numbers)

    def as_array(self) -> NDArray[np.int64]:
        numbers = self.numbers
        return np.arange(numbers.start, numbers.stop) if isinstance(numbers, range) else numbers


@dataclass(frozen=True)
class RawColumn:
    """A column's cells, with their `values` where the file holds plain numbers."""

    cells: Chunked[pl.Series]
    dtype: pl.DataType
    values: Chunked[Floats] | None = None

    @property
    def is_flat(self) -> bool:
        """Whether each cell is one value that can be written as text."""
        return is_flat(self.dtype)


@dataclass
class Table:
    """Columns by name, each read as numbers or as labels on demand. No chunk is empty.

    `path` is the file or the folder of `files`. `names` has all its columns, and `columns` those
    that were kept. `marks` are the decimal marks that its first rows show.
    """

    path: Path
    files: list[Path]
    names: list[str]
    columns: dict[str, RawColumn]
    places: Chunked[RowPlaces]
    marks: set[Decimal]
    options: ReadOptions
    is_workbook: bool
    progress: Progress
    _numbers: dict[str, Numbers] = field(default_factory=dict, init=False)
    _checked: set[str] = field(default_factory=set, init=False)
    _dates: dict[str, Numbers] = field(default_factory=dict, init=False)
    _labels: dict[str, Labels] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return sum(self._sizes)

    @property
    def every_row(self) -> Chunked[Mask]:
        return self.places.alike(lambda index: np.ones(self._sizes[index], dtype=bool))

    def option(self, name: str, value: object = None) -> str:
        """Spell an option for a message: --decimal comma, or in Python decimal="comma"."""
        return self.options.option(name, value)

    def has(self, name: str) -> bool:
        """Say whether some column goes by `name`, in any letter case."""
        return name_key(name) in self._names_by_key

    def find(self, name: str, asked_by: str) -> str:
        """Return the file's own spelling of `name`."""
        matches = self._names_by_key.get(name_key(name), [])
        if name in matches or len(matches) == 1:
            return name if name in matches else matches[0]
        close = matches or [
            self._names_by_key[key][0]
            for key in difflib.get_close_matches(name_key(name), self._names_by_key, n=1)
        ]
        hint = f"Did you mean {' or '.join(map(quoted, close))}? " if close else ""
        raise InputError(
            f"{self.path} has no column {quoted(name)}, which {asked_by} needs. "
            f"{hint}Its columns are {listed(self.names, 30)}."
        )

    def find_all(self, names: Iterable[str], asked_by: str) -> list[str]:
        """Return the file's own spelling of each name, once."""
        return list(dict.fromkeys(self.find(name, asked_by) for name in names))

    def only(self, rows: Chunked[Mask]) -> "Table":
        """Return the table of just these rows."""
        if count(rows) == len(self):
            return self
        take = RowSelection(rows).of
        columns = {
            name: RawColumn(take(one.cells), one.dtype, one.values and take(one.values))
            for name, one in self.columns.items()
        }
        return replace(self, columns=columns, places=take(self.places))

    def first_place(self, rows: Chunked[Mask], *, with_file: bool = False) -> str:
        """Name the first marked row as the user's editor numbers it. A folder's file is named."""
        index, row = _first(rows)
        places = self.places[index]
        place = f"{places.word} {places.numbers[row]}"
        return f"{places.path}, {place}" if with_file or places.path != self.path else place

    def refuse(self, name: str, bad_rows: Chunked[Mask] | None, problem: str) -> None:
        """Raise an error that names the first bad cell of a column, if there is one."""
        if bad_rows is None or not (n_bad := count(bad_rows)):
            return
        index, row = _first(bad_rows)
        cell = self.columns[name].cells[index][row]
        shown = "an empty cell" if cell is None or not str(cell).strip() else quoted(str(cell))
        more = f" (and {n_bad - 1:,} more)" if n_bad > 1 else ""
        place = self.first_place(bad_rows, with_file=True)
        raise InputError(f"{place}, column {quoted(name)}: {shown}{more} {problem}")

    def labels(self, name: str) -> Labels:
        """Read a column as categories."""
        if name not in self._labels:
            self._labels[name] = parse_labels(self.flat(name))
        return self._labels[name]

    def exact_labels(self, name: str, known: Collection[str] = ()) -> Labels:
        """Read a column as it is written. A bare word such as NA is missing, unless `known`."""
        is_text = not self.columns[name].dtype.is_numeric()

        def with_keys(forms: DistinctValues, places: RowPlaces) -> DistinctValues:
            keys = exact_keys(forms.frame["cell"])
            is_bare = forms.frame["key"] == ""
            if is_bare.any() and not (is_text and (places.is_typed or self.options.missing)):
                keys = keys.set(is_bare & ~keys.is_in(list(known)), "")
            return forms.with_columns(key=keys)

        return Labels(each(with_keys, self.labels(name).forms, self.places).kept())

    def numbers_and_words(self, name: str) -> Numbers:
        """Read a column as numbers, marking the cells that are something else."""
        if (values := self.columns[name].values) is not None:
            return Numbers(values)
        if name not in self._numbers:
            cells, options = self.flat(name), self.options
            # A workbook's numbers are stored with a point, however they are displayed.
            if self.is_workbook and not any(one.str.contains(",").any() for one in cells):
                options = replace(options, decimal="point")
            refuse = partial(self.refuse, name)
            self._numbers[name] = parse_numbers(cells, options, self.marks, refuse)
        return self._numbers[name]

    def numbers(self, name: str, remedy: str = "Correct or empty the cell.") -> Chunked[Floats]:
        """Read a column that must hold finite numbers. Missing cells are NaN."""
        column = self.numbers_and_words(name)
        if name not in self._checked:
            self.refuse(name, column.is_word, f"is not a number. {remedy}")
            is_huge = each(lambda values: np.abs(values) > _LARGEST_NUMBER, column.values)
            problem = f"is infinite, or beyond {_LARGEST_NUMBER:g}. Correct or empty the cell."
            self.refuse(name, is_huge, problem)
            self._checked.add(name)
        return column.values

    def dates(self, name: str, remedy: str = "Correct or empty the cell.") -> Chunked[Floats]:
        """Read a column that must hold dates, as seconds from 1970. Missing cells are NaN."""
        if name not in self._dates:
            refuse = partial(self.refuse, name)
            self._dates[name] = parse_dates(self.flat(name), self.options, refuse)
        column = self._dates[name]
        self.refuse(name, column.is_word, f"is not a date like the column's others. {remedy}")
        return column.values

    def flat(self, name: str) -> Chunked[pl.Series]:
        """Return a column's raw cells, which must be numbers or text."""
        if not (column := self.columns[name]).is_flat:
            problem = f"holds {column.dtype}, not numbers or text"
            raise InputError(f"{self.path}, column {quoted(name)} {problem}.")
        return column.cells

    @cached_property
    def _sizes(self) -> list[int]:
        return list(map(len, self.places))

    @cached_property
    def _names_by_key(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in self.names:
            names[name_key(name)].append(name)
        return dict(names)


def is_flat(dtype: pl.DataType) -> bool:
    """Say whether each cell of this type is one value that can be written as text."""
    return not (dtype.is_nested() or dtype in (pl.Binary, pl.Object))


def _first(rows: Chunked[Mask]) -> tuple[int, int]:
    return next((index, int(mask.argmax())) for index, mask in enumerate(rows) if mask.any())
