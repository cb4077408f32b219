"""How a column of the table becomes columns of the design matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from riskbound.checks import Floats, InputError
from riskbound.phrases import quoted
from riskbound.tables.chunks import Chunked, each
from riskbound.tables.table import Table

# One value a row: standardised numbers with NaN for missing, or positions among categories.
Column: TypeAlias = NDArray[Any]

# Up to this many levels, writing every cell in order is quicker than scattering the ones.
_FEW_LEVELS = 20
CYCLES = {"month": 12, "weekday": 7, "hour": 24}


@dataclass(frozen=True)
class Number:
    """A standardised number. A missing cell counts as `center`, and may raise a flag."""

    name: str
    center: float
    scale: float
    flags_missing: bool

    @property
    def width(self) -> int:
        return 1 + self.flags_missing

    @property
    def treatment(self) -> str:
        return "numbers with missing cells" if self.flags_missing else "numbers"

    def read(self, table: Table, name: str) -> Chunked[Column]:
        return each(self.standardise, table.numbers(name))

    def write(self, column: Column, zeros: Floats) -> None:
        missing = np.isnan(column)
        zeros[:, 0] = column
        zeros[np.flatnonzero(missing), 0] = 0.0
        if self.flags_missing:
            zeros[:, 1] = missing

    def standardise(self, values: Floats) -> Floats:
        column = values - self.center
        with np.errstate(over="ignore"):
            column /= self.scale
        return column


@dataclass(frozen=True)
class Date(Number):
    """A time in seconds, as a number, and then an indicator for its place in each cycle."""

    cycles: tuple[str, ...]

    @property
    def width(self) -> int:
        return super().width + sum(CYCLES[cycle] for cycle in self.cycles)

    @property
    def treatment(self) -> str:
        return f"dates ({', '.join(['trend', *self.cycles])})"

    def read(self, table: Table, name: str) -> Chunked[Column]:
        return each(self.standardise, table.dates(name))

    def write(self, column: Column, zeros: Floats) -> None:
        super().write(column, zeros)
        rows, start = np.flatnonzero(~np.isnan(column)), super().width
        seconds = np.rint(column[rows] * self.scale + self.center)
        for cycle in self.cycles:
            zeros[rows, start + place_in_cycle(seconds, cycle)] = 1.0
            start += CYCLES[cycle]


def place_in_cycle(seconds: Floats, cycle: str) -> NDArray[np.int64]:
    """Count from January, from Monday or from midnight."""
    unit, start = {"month": ("M", 0), "weekday": ("D", 3), "hour": ("h", 0)}[cycle]
    times = seconds.astype(np.int64).view("datetime64[s]").astype(f"datetime64[{unit}]")
    return (times.view(np.int64) + start) % CYCLES[cycle]


@dataclass(frozen=True)
class Category:
    """An indicator for each level. The level "" is a missing cell; any other label sets none."""

    name: str
    levels: tuple[str, ...]
    treatment = "categories"

    @property
    def width(self) -> int:
        return len(self.levels)

    def read(self, table: Table, name: str) -> Chunked[Column]:
        return table.labels(name).positions_in(self.levels).kept()

    def write(self, column: Column, zeros: Floats) -> None:
        if self.width <= _FEW_LEVELS:
            zeros[:] = (column.astype(np.int8) == np.arange(self.width, dtype=np.int8)[:, None]).T
        else:
            rows = np.flatnonzero(column >= 0)
            zeros[rows, column[rows]] = 1.0


Feature: TypeAlias = Number | Category


def not_numbers(features: Sequence[Feature]) -> list[str]:
    """Name the columns that are read as labels or dates."""
    return [feature.name for feature in features if type(feature) is not Number]


def read_columns(features: Sequence[Feature], table: Table) -> list[Chunked[Column]]:
    """Return each feature's values for the rows of `table`."""
    readers: dict[str, Feature] = {}
    for feature in features:
        name = table.find(feature.name, "the model")
        if readers.setdefault(name, feature) is not feature:
            raise InputError(
                f"The model needs both {quoted(readers[name].name)} and {quoted(feature.name)}, "
                f"but {table.path} has only {quoted(name)}."
            )
    return [feature.read(table, name) for name, feature in readers.items()]


def read_exposure(table: Table, name: str | None) -> Chunked[Floats] | None:
    """Read the column, if there is one, that multiplies each row's mean."""
    if name is None:
        return None
    values = table.numbers(name := table.find(name, "the exposure"), "Correct the cell.")
    table.refuse(name, each(np.isnan, values), "is missing. Every row needs an exposure.")
    table.refuse(name, each(lambda some: some <= 0, values), "is no exposure; it must be above 0.")
    return values


def is_sparse(features: Sequence[Feature]) -> bool:
    """Say whether the design matrix has so many zeros that it is better stored without them."""
    return sum(feature.width for feature in features) > 20 * len(features) + 50


def design_matrix(
    features: Sequence[Feature], columns: Sequence[Column], rows: slice, zeros: Floats | None = None
) -> Floats:
    """Return the encoded `rows`, written into any `zeros`. Column order keeps writes contiguous."""
    shape = len(columns[0][rows]), sum(feature.width for feature in features)
    matrix = np.zeros(shape, order="F") if zeros is None else zeros
    start = 0
    for feature, column in zip(features, columns, strict=True):
        feature.write(column[rows], matrix[:, start : start + feature.width])
        start += feature.width
    return matrix
