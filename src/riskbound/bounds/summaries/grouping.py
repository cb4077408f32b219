"""From the user's `subgroups` to each group's rows, its summary and its name."""

from collections.abc import Hashable, Iterable
from typing import Any, TypeAlias

import numpy as np

from riskbound.checks import Indices, InputError, check_labels, named_columns
from riskbound.results import name_labels

_MOST_SUBGROUPS = 10_000
# The groups of a column share this many bins, and each gets a number within these limits.
_BINS_A_COLUMN = 2**21
_BINS_A_GROUP = 2**9, 2**14
_SAME_NAME = "subgroups gives two groups the same name; rename one of its columns."

SummarisedGroups: TypeAlias = dict[str | None, dict[Hashable, Any]]
"""Each label's summary, by column. A summary has `merge(other, most)` and `coarsened(most)`."""


def read_groups(subgroups: Any, n_rows: int) -> dict[str | None, dict[Hashable, Indices]]:
    """Return each label's rows, by column. A lone column without a name is under None."""
    if subgroups is None:
        return {}
    columns = named_columns(subgroups, "subgroups")
    if columns is None:
        if getattr(subgroups, "ndim", 1) == 2 and subgroups.shape[1] > 1:
            raise InputError(
                f"subgroups has shape {subgroups.shape}; give several columns as a data frame or "
                "a dict, so that they have names."
            )
        return {None: _split_rows(subgroups, None, n_rows)}
    if not columns:
        raise InputError("subgroups has no columns; give at least one.")
    if len(set(map(str, columns))) < len(columns):
        raise InputError(_SAME_NAME)
    return {str(name): _split_rows(labels, str(name), n_rows) for name, labels in columns.items()}


def name_groups(column: str | None, labels: Iterable[Hashable]) -> dict[Hashable, str]:
    """Return the printed name of each of a column's labels, in their sorted order."""
    ordered, _ = check_labels(list(labels), "subgroups", allow_missing=True)
    prefix = "" if column is None else f"{column}="
    return {label: prefix + name for label, name in zip(ordered, name_labels(ordered), strict=True)}


def check_group_names(n_names: int, n_groups: int) -> None:
    """Require a name for each group of all the columns."""
    if n_names < n_groups:
        raise InputError(_SAME_NAME)


def merge_groups(first: SummarisedGroups, second: SummarisedGroups) -> SummarisedGroups:
    """Return the summaries of the rows of both, which have the same columns."""
    groups: SummarisedGroups = {}
    for column, mine in first.items():
        theirs = second[column]
        check_group_count(len(either := mine | theirs), column)
        most, shared = _bins_a_group(len(either)), mine.keys() & theirs.keys()
        groups[column] = {
            label: mine[label].merge(one, most) if label in shared else one.coarsened(most)
            for label, one in either.items()
        }
    return groups


def coarsen_groups(groups: SummarisedGroups) -> SummarisedGroups:
    """Return the summaries in memory that does not grow with the rows."""
    return {
        column: {label: one.coarsened(_bins_a_group(len(held))) for label, one in held.items()}
        for column, held in groups.items()
    }


def _bins_a_group(n_groups: int) -> int:
    return min(max(_BINS_A_COLUMN // n_groups, _BINS_A_GROUP[0]), _BINS_A_GROUP[1])


def check_group_count(n_groups: int, column: str | None) -> None:
    """Refuse a column that looks like an identifier."""
    if n_groups > _MOST_SUBGROUPS:
        raise InputError(
            f"{_name_argument(column)} has {n_groups:,} different labels; the limit is "
            f"{_MOST_SUBGROUPS:,}. Put numbers into bands, or pass an identifier as units=."
        )


def _name_argument(column: str | None) -> str:
    return "subgroups" if column is None else f"subgroups[{column!r}]"


def _split_rows(labels: object, column: str | None, n_rows: int) -> dict[Hashable, Indices]:
    name = _name_argument(column)
    distinct, codes = check_labels(labels, name, n_rows=n_rows, allow_missing=True)
    check_group_count(len(distinct), column)
    # Narrow integers are sorted by radix, in linear time.
    order = np.argsort(codes.astype(np.min_scalar_type(len(distinct))), kind="stable")
    return dict(zip(distinct, np.split(order, np.bincount(codes).cumsum()[:-1]), strict=True))
