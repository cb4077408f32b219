"""All that a certificate needs to know of some rows, in a form that merges."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from riskbound.bounds.ranges import Range
from riskbound.checks import InputError, check_aligned, check_vector
from riskbound.parts import cut_into_blocks, fold_blocks, is_out_of_core

from .bins import Bins
from .grouping import coarsen_groups, merge_groups, read_groups
from .units import UnitCodes, UnitTotals, hold_draws, read_units

Draws: TypeAlias = Bins | UnitTotals


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """Some rows' values, as `summarise` returns them.

    Attributes
    ----------
    declared : Range
        The bounds and the cap.
    n_rows : int
    overall : the draws of all the rows
    groups : dict of column name to dict of label to draws
        A lone column without a name is under None.
    above_cap : the draws of whether a value passed the cap, if there is one
    is_binary : bool
        Whether 0 and 1 are the only values possible.
    """

    declared: Range
    n_rows: int
    overall: Draws
    groups: dict[str | None, dict[Hashable, Draws]]
    above_cap: Draws | None = None
    is_binary: bool = False

    @classmethod
    def of(
        cls, values: NDArray[Any], declared: Range, subgroups: object, units: UnitCodes | None
    ) -> Self:
        """Hold values exactly, which have been checked against `declared` and capped."""
        groups = {
            column: {
                label: hold_draws(values[rows], units and units.only(rows))
                for label, rows in members.items()
            }
            for column, members in read_groups(subgroups, values.size).items()
        }
        return cls(declared, values.size, hold_draws(values, units), groups)

    @property
    def by_unit(self) -> bool:
        """Whether the independent draws are units, not rows."""
        return isinstance(self.overall, UnitTotals)

    @property
    def n_groups(self) -> int:
        """The number of subgroups seen, in all the columns."""
        return sum(map(len, self.groups.values()))

    def bins(self) -> Bins:
        """Return the independent draws: the capped values, or each unit's mean of them."""
        return self.overall.bins()

    def as_rows(self) -> Self:
        """Return a summary in which each unit's mean stands as one row."""
        groups: dict[str | None, dict[Hashable, Draws]] = {
            column: {label: one.bins() for label, one in held.items()}
            for column, held in self.groups.items()
        }
        return replace(self, overall=self.bins(), groups=groups, above_cap=None)

    def merge(self, other: Self) -> Self:
        """Return the summary of the rows of both, which must have been asked the same."""
        if self._asked() != other._asked():
            raise InputError(
                "These summaries differ in their bounds, cap, units or columns of subgroups; "
                "make every one with the same options."
            )
        return replace(
            self,
            n_rows=self.n_rows + other.n_rows,
            overall=_merge(self.overall, other.overall),
            groups=merge_groups(self.groups, other.groups),
            above_cap=self.above_cap and _merge(self.above_cap, other.above_cap),
            is_binary=self.is_binary and other.is_binary,
        )

    def coarsened(self) -> Self:
        """Return the summary in memory that does not grow with the rows."""
        return replace(self, overall=self.overall.coarsened(), groups=coarsen_groups(self.groups))

    def __repr__(self) -> str:
        return f"<Summary of {self.n_rows:,} rows>"

    def _asked(self) -> object:
        return self.declared, self.by_unit, self.groups.keys()


def summarise(
    values: ArrayLike,
    *,
    bounds: tuple[float, float] | None = None,
    cap: float | None = None,
    subgroups: object = None,
    units: object = None,
) -> Summary:
    """Reduce a block of rows to a summary, which merges with those of other blocks in any order.

    `mean_bound`, `subgroup_bounds`, `worst_case_bound` and `certify_losses` take a summary in place
    of the values, and keep their guarantee. It is exact up to 65,536 distinct values, and then
    stops growing, except with the number of units and of subgroups.

    Parameters
    ----------
    values, bounds, cap, units
        As in `mean_bound`. A unit's rows may lie in several blocks.
    subgroups : array-like of shape (n_rows,), data frame or dict of columns, optional
        As in `subgroup_bounds`. A label need not be in every block.

    Returns
    -------
    Summary

    Examples
    --------
    >>> from riskbound import mean_bound, summarise
    >>> monday = summarise([0.1, 0.2, 0.3], bounds=(0, 1))
    >>> tuesday = summarise([0.4, 0.5], bounds=(0, 1))
    >>> print(mean_bound(monday.merge(tuesday)).statement)
    With 95% confidence the mean is at most 0.6236.
    """
    return read_summary(values, Range.of(bounds, cap), subgroups, units).coarsened()


def find_range(values: object, bounds: object, cap: object) -> Range:
    """Return the range as it was declared, here or when a summary was made."""
    if not isinstance(values, Summary):
        return Range.of(bounds, cap)
    refuse_settled(bounds=bounds, cap=cap)
    return values.declared


def read_summary(
    values: Any, declared: Range, subgroups: object, units: object, name: str = "values"
) -> Summary:
    """Check and summarise values, wherever they are. A summary is returned as it is."""
    if isinstance(values, Summary):
        refuse_settled(subgroups=subgroups, units=units)
        return values
    columns = {name: values, "subgroups": subgroups, "units": units}
    return summarise_blocks(partial(summarise_block, declared, name), columns)


def refuse_settled(**options: object) -> None:
    """Refuse options that a summary has already settled."""
    for name, option in options.items():
        if option is not None:
            raise InputError(f"{name} cannot be given with a summary; give it when summarising.")


def summarise_block(
    declared: Range, name: str, values: ArrayLike, subgroups: object, units: object
) -> Summary:
    """Check values that are in memory, and hold them exactly."""
    capped = declared.read(values, name)
    row_units = read_units(units, capped.size)
    above_cap = None
    if declared.cap is not None:
        above_cap = hold_draws(np.greater(check_vector(values, name), declared.cap), row_units)
    is_binary = declared.is_binary(values)
    # Booleans are counted, not sorted.
    summary = Summary.of(capped > 0 if is_binary else capped, declared, subgroups, row_units)
    return replace(summary, above_cap=above_cap, is_binary=is_binary)


class _Merging(Protocol):
    def merge(self, other: Self) -> Self: ...

    def coarsened(self) -> Self: ...


_M = TypeVar("_M", bound=_Merging)


def summarise_blocks(work: Callable[..., _M], columns: Mapping[str, Any]) -> _M:
    """Return ``work(*columns)``. If the first is not in memory, do so block by block."""
    if not is_out_of_core(next(iter(columns.values()))):
        check_aligned(**columns)
        return work(*columns.values())
    return fold_blocks(
        lambda *block: work(*block).coarsened(), lambda a, b: a.merge(b), cut_into_blocks(columns)
    )


def _merge(first: Any, second: Any) -> Draws:
    merged: Draws = first.merge(second)
    return merged
