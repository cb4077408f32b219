"""The weighted rows that an ambiguity set is centered on."""

from collections.abc import Mapping, Sized
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from riskbound.checks import Floats, Indices, InputError, check_labels, named_columns
from riskbound.parts import WHOLE, Parts, number_labels

if TYPE_CHECKING:
    from .groups import GroupShares

Rows: TypeAlias = slice | NDArray[np.intp]


@dataclass(frozen=True, eq=False, slots=True)
class Sample:
    """Each row's share of the sample.

    Attributes
    ----------
    n_rows : int
    size : float
        The n of formulas: the larger of the weights' sum and the count of positive weights.
    shares : ndarray of shape (n_rows,), or None if all are equal
    support : the rows of positive share, or None if that is every row
    groups : GroupShares, optional
    parts : Parts
        Where the rows are. On one part, the numbers above still describe the whole sample.
    is_even : bool
        Whether the weights that the sample was read from were all equal.
    """

    n_rows: int
    size: float
    shares: Floats | None = None
    support: Indices | None = None
    groups: "GroupShares | None" = None
    parts: Parts = WHOLE
    is_even: bool = True

    @classmethod
    def from_weights(cls, weights: Floats | None, n_rows: int, parts: Parts = WHOLE) -> Self:
        """Read `weights` as numbers of repeats."""
        if weights is None:
            return cls(n_rows, n_rows, parts=parts)
        # Dividing by the largest first keeps the sum finite.
        largest = float(parts.reduce(lambda: weights.max(initial=0), max))
        shares = parts.each(lambda: weights / largest)
        total = float(parts.total(lambda: shares.sum()))
        shares = parts.each(lambda: np.multiply(shares, 1 / total, out=shares))
        n_positive, n_lighter = parts.total(
            lambda: (int(np.count_nonzero(shares > 0)), int(np.count_nonzero(weights < largest)))
        )
        support = None if n_positive == n_rows else parts.each(lambda: np.flatnonzero(shares))
        return cls(
            n_rows, max(total * largest, n_positive), shares, support, None, parts, not n_lighter
        )

    def with_groups(self, codes: Indices) -> Self:
        """Add groups, numbered in each line of `codes`."""
        from .groups import GroupShares  # SciPy's sparse arrays are slow to import.

        return replace(self, groups=GroupShares(codes, self.all_shares, self.parts))

    def take(self, rows: Indices) -> Self:
        """Return some rows as a stand-in for the whole sample, whose `size` they keep."""
        parts, shares = self.parts, self.shares
        taken = None if shares is None else parts.each(lambda: shares[rows])
        some = self.from_weights(taken, parts.total(lambda: rows.size), parts)
        groups = self.groups and self.groups.take(rows, some.all_shares)
        return replace(some, size=self.size, groups=groups)

    @property
    def all_shares(self) -> Floats | float:
        """The shares, as one number if they are equal."""
        return 1 / self.n_rows if self.shares is None else self.shares

    def shares_of(self, rows: Rows) -> Floats | float:
        """Return the shares of some rows of one part, as one number if they are equal."""
        return 1 / self.n_rows if self.shares is None else self.shares[rows]

    def mean(self, values: Floats) -> float:
        """Return the weighted mean of one value a row or, on one part, what that part adds."""
        shares = self.shares
        if shares is None:
            return float(self.parts.total(lambda: values.sum())) / self.n_rows
        return float(self.parts.total(lambda: values @ shares))


def number_groups(subgroups: object, n_rows: int, parts: Parts) -> Indices:
    """Return each row's group in each column of labels."""
    if isinstance(subgroups, Mapping) and any(
        isinstance(column, Sized) and len(column) > n_rows for column in subgroups.values()
    ):
        raise InputError(
            f"subgroups is a dict with more labels in a column than the {n_rows:,} rows. "
            "scikit-learn's searches and cross-validation do not split a dict among their folds, "
            "so give them pandas.DataFrame(subgroups) or polars.DataFrame(subgroups)."
        )

    def columns() -> list[Any]:
        return list((named_columns(subgroups, "subgroups") or {None: subgroups}).values())

    def number(place: int) -> Indices:
        expected = n_rows if parts.is_whole else None
        return number_labels(
            parts,
            lambda labels: check_labels(labels, "subgroups", n_rows=expected, allow_missing=True),
            parts.each(lambda: columns()[place]),
            lambda found: [label for labels in found for label in labels],
        )[1]

    codes = [number(place) for place in range(parts.reduce(lambda: len(columns()), max))]
    return parts.each(lambda: np.stack(codes))
