"""Refuse Dask columns whose rows may not match, or whose split may not be repeatable.

A shuffle, which merges, sorts and `set_index` also use, can order each partition's rows
differently every time that it is computed. Only `persist()` fixes the order.
"""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from riskbound.checks import InputError, is_reordered

# Dask names a task after its operation. These end a shuffle, by each of Dask's methods.
_SHUFFLE_END = re.compile(r"(\w+shuffle|hashjoinp2p)-")
# These begin one. Unlike the last task's name, theirs do not pass to a persisted frame.
_SHUFFLE_START = re.compile(r"(shuffle-(partition|transfer)|hash-join-transfer|split-\w+shuffle)-")
# These pick rows by position. Conversion to an array hides the names of the steps before it.
_BY_POSITION = re.compile(r"(pd_split|sample|(.*-)?values)-")
_SHUFFLE = "a shuffle, merge, sort or set_index"


def check_shuffles(graphs: Mapping[str, Mapping[Any, Any]]) -> None:
    """Check the task graph of each column. That of a column in memory is empty."""
    ends = {name: {key[0] for key in _named(graph, _SHUFFLE_END)} for name, graph in graphs.items()}
    first = next(iter(graphs))
    for name in graphs:
        if ends[name] != ends[first]:
            raise _misaligned(
                f"{first} and {name} do not come from the same run of {_SHUFFLE}, so Dask may "
                "give their rows in different orders"
            )
    for name, graph in graphs.items():
        if _is_split_after_shuffle(graph):
            raise InputError(
                f"{name} was split, sampled or turned into an array after {_SHUFFLE}. Dask may "
                "order the rows differently each time, so held-out rows could also be training "
                "rows. Call persist() on the shuffled frame first, or write it to Parquet and "
                "read it back."
            )


def are_persisted_apart(first: Any, other: Any) -> bool:
    """Tell whether two Dask frames or series come from different persisted frames."""

    def sources(column: Any) -> set[str]:
        steps = column.expr.walk()
        return {step._name for step in steps if type(step).__name__ == "FromGraph"}

    own, others = sources(first), sources(other)
    return bool(own and others and own.isdisjoint(others))


def check_partition(number: int, names: str, first: Any, other: Any, *, is_apart: bool) -> None:
    """Compare the indexes of the same partition of two Dask frames or series.

    Persisting leaves no trace of a shuffle, so columns that were persisted apart must have an
    index that identifies their rows.
    """
    index, others = first.index, other.index
    # A merge or reset_index numbers each partition from zero, which says nothing of its rows.
    is_reset = any(np.array_equal(labels, np.arange(len(index))) for labels in (index, others))
    if index.equals(others):
        if is_apart and len(index) > 1 and ((is_reset and number > 0) or not index.is_unique):
            raise _misaligned(
                f"{names} were persisted separately, and their index does not identify the rows. "
                f"After {_SHUFFLE}, they would be in different orders"
            )
    elif is_reordered(index, others) or (not is_reset and index.dtype == others.dtype):
        raise _misaligned(
            f"The indexes of partition {number} show the rows of {names} in different orders"
        )


def _is_split_after_shuffle(graph: Mapping[Any, Any]) -> bool:
    if not (_named(graph, _SHUFFLE_START) and (splits := _named(graph, _BY_POSITION))):
        return False
    from dask.optimization import cull

    earlier, _ = cull(dict(graph), splits)  # type: ignore[no-untyped-call, unused-ignore]
    return bool(_named(earlier, _SHUFFLE_START))


def _named(graph: Mapping[Any, Any], pattern: re.Pattern[str]) -> list[Any]:
    return [key for key in graph if isinstance(key, tuple) and pattern.match(key[0])]


def _misaligned(reason: str) -> InputError:
    return InputError(
        f"{reason}. Pass columns of one Dask frame as they are, or persist() that frame before "
        "you take them from it."
    )
