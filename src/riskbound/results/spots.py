"""Slices of the rows where a model does badly."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from .certificate import Certificate, tabulate
from .formatting import show_limit
from .frames import as_frame
from .joint import describe_jointly
from .layout import Block, Items, Result, TextTable

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Condition:
    """One test of one column. A `value` of None stands for missing, which is in no order."""

    column: Hashable
    relation: Literal["<=", ">", "=", "!="]
    value: Hashable

    def __str__(self) -> str:
        name = f"x{self.column}" if isinstance(self.column, int) else self.column
        if self.value is None:
            return f"{name} is {'missing' if self.relation == '=' else 'not missing'}"
        value = show_limit(self.value) if isinstance(self.value, float) else self.value
        return f"{name} {self.relation} {value}"

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON values."""
        plain = str | int | float | None
        return {key: v if isinstance(v, plain) else str(v) for key, v in vars(self).items()}


@dataclass(frozen=True, kw_only=True, eq=False)
class WeakSpot(Result):
    """A slice of the population, with the model's loss there.

    Attributes
    ----------
    conditions : tuple of Condition
        What a row of the slice meets.
    certificate : Certificate
        For the mean loss in the slice, on both sides.
    confirmed : bool
        Whether its lower bound is above the upper bound for the whole population.
    rows : ndarray of int
        The positions of its rows, among all those given.
    """

    conditions: tuple[Condition, ...]
    certificate: Certificate
    confirmed: bool
    rows: NDArray[np.intp]

    @property
    def rule(self) -> str:
        """The conditions in words."""
        return " and ".join(map(str, self.conditions))

    def _layout(self) -> list[Block]:
        return self.certificate._layout()

    def to_dict(self) -> dict[str, Any]:
        """Return `rule` and the fields, except `rows`, as JSON values."""
        return {
            "rule": self.rule,
            "conditions": [condition.to_dict() for condition in self.conditions],
            "confirmed": self.confirmed,
            "certificate": self.certificate.to_dict(),
        }


@dataclass(frozen=True, kw_only=True)
class WeakSpots(Result):
    """Slices found on one part of the rows and certified, all together, on the other.

    Attributes
    ----------
    spots : tuple of WeakSpot
        They do not overlap. The one with the highest lower bound comes first.
    overall : Certificate
        For the mean loss over the whole population, on both sides.
    loss : str
        The name of the loss.
    n_searched : int
        The number of rows used to find the slices, and so left out of the certificates.
    """

    spots: tuple[WeakSpot, ...]
    overall: Certificate
    loss: str
    n_searched: int

    def tabulate(self) -> TextTable:
        """Return the slices by number, under the overall mean on the same rows."""
        names = ["slice", "(all)", *(str(number + 1) for number in range(len(self.spots)))]
        verdicts = ["worse than all", "", *("yes" if s.confirmed else "unsure" for s in self.spots)]
        return tabulate(names, [self.overall, *(spot.certificate for spot in self.spots)], verdicts)

    def _layout(self) -> list[Block]:
        searched = f"A search of {self.n_searched:,} rows found"
        if not self.spots:
            none = f"{searched} no weak spot, which does not show that there is none."
            return [none, *self.overall._layout()]
        certificates = [self.overall, *(spot.certificate for spot in self.spots)]
        return [
            f"{searched} these slices:",
            Items([spot.rule for spot in self.spots], numbered=True),
            "",
            f"On the other rows, {self.overall.target}:",
            self.tabulate(),
            "",
            *describe_jointly(certificates),
        ]

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON values."""
        spots = [spot.to_dict() for spot in self.spots]
        return vars(self) | {"spots": spots, "overall": self.overall.to_dict()}

    def to_frame(self) -> "pl.DataFrame":
        """Return a polars frame with a row for all (where `rule` is null), and for each slice."""
        spots = [({"rule": s.rule, "confirmed": s.confirmed}, s.certificate) for s in self.spots]
        return as_frame([({"rule": None, "confirmed": False}, self.overall), *spots])
