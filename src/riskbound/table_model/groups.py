"""The rows' subgroups and units, and summaries of values that take account of them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from riskbound.checks import InputError
from riskbound.phrases import one_line, quoted
from riskbound.progress import Progress
from riskbound.tables.chunks import Chunked, RowSelection, advancing, each, joined
from riskbound.tables.labels import how_many
from riskbound.tables.table import Table
from riskbound.tables.units import Units, read_units

from .classes import read_classes

_MOST_SUBGROUPS = 1_000
_Summary = TypeVar("_Summary", bound=Any)


@dataclass(frozen=True)
class Subgroups:
    """A column's labels on one line, and each row's position among them, or -1 if missing."""

    names: pl.Series
    codes: Chunked[NDArray[np.int32]]

    def shown(self, codes: NDArray[np.int32]) -> pl.Series:
        return self.names.extend_constant(None, 1).gather(codes)


@dataclass(frozen=True)
class Groups:
    """The subgroups by column, and the units, if there are any."""

    subgroups: dict[str, Subgroups]
    units: Units | None
    progress: Progress

    def only(self, rows: RowSelection) -> "Groups":
        """Return the labels of just these rows."""
        subgroups = {
            name: replace(one, codes=rows.of(one.codes)) for name, one in self.subgroups.items()
        }
        return replace(self, subgroups=subgroups, units=self.units and self.units.only(rows))

    def without_subgroups(self) -> "Groups":
        return replace(self, subgroups={})

    def merged(self, summarise: Callable[..., _Summary], *values: Chunked[Any]) -> _Summary:
        """Summarise each chunk of the values with its labels, and merge the summaries."""
        codes = [one.codes for one in [*self.subgroups.values(), self.units] if one]

        def summary(*chunk: NDArray[Any]) -> _Summary:
            labels = zip(self.subgroups.items(), chunk[len(values) :], strict=False)
            return summarise(
                *chunk[: len(values)],
                subgroups={name: one.shown(at) for (name, one), at in labels} or None,
                units=self.units and chunk[-1],
            )

        summaries = advancing(each(summary, *joined(*values, *codes)), self.progress)
        return reduce(lambda a, b: a.merge(b), summaries.ahead())


def read_groups(table: Table, subgroups: Iterable[str], units: str | None) -> Groups:
    """Read the columns named by --subgroups and --units."""
    columns = {}
    for name in table.find_all(subgroups, table.option("subgroups")):
        labels = read_classes(table, name)
        if len(labels.keys) > _MOST_SUBGROUPS:
            raise InputError(
                f"{table.option('subgroups')} column {quoted(name)} has {how_many(labels.keys)} "
                f"values; the limit is {_MOST_SUBGROUPS:,}. Group them into bands, or use "
                f"{table.option('units')} for an identifier."
            )
        names = labels.spellings.str.replace_all(r"\s+", " ")
        columns[one_line(name)] = Subgroups(names, labels.positions_in(labels.keys).kept())
    return Groups(
        columns,
        None if units is None else read_units(table, table.find(units, table.option("units"))),
        table.progress,
    )
