"""The columns of a table as a model reads them: numbers, dates and categories."""

import calendar
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from riskbound.checks import Floats, InputError
from riskbound.phrases import quoted
from riskbound.tables.chunks import Chunked, each
from riskbound.tables.table import Table

# One value a row: numbers with NaN for missing, or positions among categories with -1 for others.
Column: TypeAlias = NDArray[Any]

EPOCH = datetime(1970, 1, 1)
CYCLES = {
    "month": tuple(calendar.month_name[1:]),
    "weekday": tuple(calendar.day_name),
    "hour": tuple(map(str, range(24))),
}


@dataclass(frozen=True)
class Number:
    """A number. In a linear model a missing cell counts as `center`, and may raise a flag."""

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
        return table.numbers(name)

    def standardise(self, values: Floats) -> Floats:
        column = values - self.center
        with np.errstate(over="ignore"):
            column /= self.scale
        return column


@dataclass(frozen=True)
class Date(Number):
    """A time in seconds, which is a number and has a place in each of its `cycles`."""

    cycles: tuple[str, ...]

    @property
    def width(self) -> int:
        return super().width + sum(len(CYCLES[cycle]) for cycle in self.cycles)

    @property
    def treatment(self) -> str:
        return f"dates ({', '.join(['trend', *self.cycles])})"

    def read(self, table: Table, name: str) -> Chunked[Column]:
        return table.dates(name)


def place_in_cycle(seconds: Floats, cycle: str) -> NDArray[np.int64]:
    """Count from January, from Monday or from midnight."""
    unit, start = {"month": ("M", 0), "weekday": ("D", 3), "hour": ("h", 0)}[cycle]
    times = seconds.astype(np.int64).view("datetime64[s]").astype(f"datetime64[{unit}]")
    return (times.view(np.int64) + start) % len(CYCLES[cycle])


@dataclass(frozen=True)
class Category:
    """Labels, of which the `levels` are common enough to learn. The level "" is a missing cell.

    `spellings` has the levels as the training rows wrote them, if that differs.
    """

    name: str
    levels: tuple[str, ...]
    spellings: tuple[str, ...] | None = None
    treatment = "categories"

    @property
    def shown(self) -> tuple[str, ...]:
        return self.spellings or self.levels

    @property
    def width(self) -> int:
        return len(self.levels)

    def read(self, table: Table, name: str) -> Chunked[Column]:
        return table.labels(name).positions_in(self.levels).kept()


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


def variables_of(features: Sequence[Feature]) -> list[Feature]:
    """Return what terms are functions of: the features, and a category for each date's cycle."""
    variables, names = list[Feature](), {feature.name for feature in features}
    for feature in features:
        if not isinstance(feature, Date):
            variables.append(feature)
            continue
        variables.append(replace(feature, cycles=()))
        for cycle in feature.cycles:
            variables.append(
                Category(unused_name(f"{feature.name} ({cycle})", names), CYCLES[cycle])
            )
    return variables


def variable_columns(features: Sequence[Feature], columns: Iterable[Column]) -> Iterator[Column]:
    """Turn the features' columns into those of `variables_of`."""
    for feature, column in zip(features, columns, strict=True):
        yield column
        for cycle in feature.cycles if isinstance(feature, Date) else ():
            yield np.where(np.isnan(column), -1, place_in_cycle(np.nan_to_num(column), cycle))


def standardised(
    features: Sequence[Feature], columns: Sequence[Chunked[Column]]
) -> list[Chunked[Column]]:
    """Return the columns with their numbers in standard deviations from the center."""
    return [
        each(feature.standardise, column) if isinstance(feature, Number) else column
        for feature, column in zip(features, columns, strict=True)
    ]


def unused_name(name: str, taken: set[str]) -> str:
    """Return `name`, with as many primes after it as make it new, and add it to `taken`."""
    while name in taken:
        name += "'"
    taken.add(name)
    return name
