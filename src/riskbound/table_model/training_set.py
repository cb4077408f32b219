"""A table's columns in their roles, with an encoding learnt from its training rows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from riskbound.checks import Floats, Indices, InputError
from riskbound.phrases import listed, quoted
from riskbound.progress import Progress
from riskbound.tables.chunks import Chunked, RowSelection, each
from riskbound.tables.chunks.statistics import evenly_spaced
from riskbound.tables.table import Table
from riskbound.tables.units import Units

from .copies import count_equals, units_of_copies
from .encoding import FEWEST_HOLDERS, Encoding, learn_encoding
from .features import Column, read_columns, read_exposure, standardised
from .groups import Groups
from .predictor import Predictions, Predictor
from .target import Target, Task, learn_target

TERMS = "linear", "curves", "pairs"
_SOME_ROWS, _FEWEST_UNITS = 4_000, 30
_MOST_FEATURES, _MOST_NODES = 20_000, 200_000


@dataclass(frozen=True, kw_only=True)
class Roles:
    """The columns that the user has named. All the others are features."""

    target: str
    units: str | None = None
    exposure: str | None = None
    sample_weight: str | None = None
    subgroups: Sequence[str] = ()
    drop: Sequence[str] = ()
    categories: Sequence[str] = ()
    numbers: Sequence[str] = ()

    def found_in(self, table: Table) -> Self:
        """Return the table's own spellings, and refuse a column with roles that conflict."""
        found: dict[str, str | list[str]] = {}
        first_role: dict[str, str] = {}
        for role, given in vars(self).items():
            option = table.option(role)
            names = table.find_all([given] if isinstance(given, str) else given or (), option)
            if names:
                found[role] = names[0] if isinstance(given, str) else names
            for name in names * (role != "subgroups"):
                first = first_role.setdefault(name, role)
                # Units, exposure and weights are no features anyway.
                if first != role and (role != "drop" or first == "target"):
                    raise InputError(
                        f"{quoted(name)} is in both {table.option(first)} and {option}."
                    )
        return replace(self, **found)  # type: ignore[arg-type]

    def not_features(self, table: Table) -> dict[str, str]:
        """Return the reason why each column with another role is no feature."""
        reasons = {
            self.units: "labels the units",
            self.exposure: "the exposure",
            self.sample_weight: "the weights",
        }
        dropped = dict.fromkeys(self.drop, f"named in {table.option('drop')}")
        return dropped | {name: reason for name, reason in reasons.items() if name is not None}


@dataclass(frozen=True)
class TrainingSet:
    """A table ready to fit. Each column covers all its rows, and not just those to `train` on."""

    table: Table
    terms: str
    roles: Roles
    groups: Groups
    train: RowSelection
    target: Target
    encoding: Encoding
    columns: list[Chunked[Column]]
    y: Chunked[Column]
    exposure: Chunked[Floats] | None
    weights: Chunked[Floats] | None

    @property
    def standardised(self) -> list[Chunked[Column]]:
        return standardised(self.encoding.features, self.columns)

    def find_copies(self, progress: Progress) -> Units | None:
        """Return a unit for each set of equal rows, if chance does not explain them."""
        # Rows are compared as the model sees them, so a copy may have an identifier of its own.
        columns = [*self.standardised, *filter(None, [self.exposure])]
        return units_of_copies(self.table, columns, self.y, progress)

    def with_copies_as_units(self) -> Self:
        """Return the same rows, with copies counting once as evidence and staying in one fold."""
        copies = None if self.groups.units else self.find_copies(Progress())
        # Where new rows are likely to equal old ones, the repeats are worth learning.
        if not copies or copies.count < _FEWEST_UNITS or count_equals(self.table, self.columns) > 1:
            return self
        return replace(self, groups=replace(self.groups, units=copies))

    def predict(self, predictor: Predictor, rows: RowSelection) -> Chunked[Predictions]:
        """Return a model's predictions for these rows."""
        exposure = self.exposure and rows.of(self.exposure)
        return predictor.predict(list(map(rows.of, self.columns)), exposure).kept()

    def some_rows(self, column: Chunked[Column]) -> Column:
        """Return a column's entries for a few thousand evenly spaced training rows, or all."""
        return np.concatenate([some[rows] for some, rows in zip(column, self._spaced, strict=True)])

    @cached_property
    def _spaced(self) -> list[Indices]:
        positions = each(lambda mask: np.arange(len(mask)), self.train.rows)
        return evenly_spaced(positions, self.train.rows, _SOME_ROWS)

    @property
    def sizes(self) -> dict[str, int]:
        return {"train": len(self.train), "holdout": len(self.table) - len(self.train)}


def prepare(
    table: Table,
    roles: Roles,
    groups: Groups,
    train: RowSelection,
    task: Task | None,
    terms: str,
    typed: Collection[str] = (),
) -> TrainingSet:
    """Learn the target and the features from the `train` rows alone.

    The columns that are `typed` as categories are never taken for numbers.
    """
    target = learn_target(table, roles.target, train, task)
    encoding = learn_encoding(
        table,
        train,
        left_out=roles.not_features(table),
        target=roles.target,
        units=groups.units,
        numbers=roles.numbers,
        categories=roles.categories,
        typed=typed,
        is_linear=terms == "linear",
    )
    _check_size(table, encoding, len(train), terms)
    return TrainingSet(
        table,
        terms,
        roles,
        groups,
        train,
        target,
        encoding,
        read_columns(encoding.features, table),
        target.read(table),
        read_exposure(table, roles.exposure),
        None if roles.sample_weight is None else table.numbers(roles.sample_weight),
    )


def _check_size(table: Table, encoding: Encoding, n_rows: int, terms: str) -> None:
    if terms != "linear" and n_rows < FEWEST_HOLDERS:
        raise InputError(
            f"Curves need {FEWEST_HOLDERS} training rows or more; got {n_rows}. Use "
            f"{table.option('terms', 'linear')}."
        )
    if not encoding.features:
        reasons = [f"{name} ({reason})" for name, reason in encoding.left_out.items()]
        hint = (
            f" Left out: {listed(reasons)}. {table.option('numbers')} or "
            f"{table.option('categories')} can keep a column. Free text and sequences must first "
            "be turned into columns."
        )
        raise InputError(f"{table.path} has no column to predict from.{hint if reasons else ''}")
    width = sum(feature.width for feature in encoding.features)
    if width > (most := _MOST_FEATURES if terms == "linear" else _MOST_NODES):
        widest = sorted(encoding.features, key=lambda feature: -feature.width)
        raise InputError(
            f"{table.path} makes {width:,} features, and the limit is {most:,}. "
            f"{table.option('drop')} the widest columns: "
            f"{listed([f'{f.name} ({f.width})' for f in widest], 5)}."
        )
