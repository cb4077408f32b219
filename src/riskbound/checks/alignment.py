"""Refuse pandas objects whose indexes show that their rows are in different orders."""

import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .errors import InputError

_FIRST_LABELS = 64


def check_aligned(**arguments: object) -> None:
    """Refuse two arguments whose indexes hold the same labels in different orders.

    Rows are always matched by position. An argument may also be a dict of columns. Dask
    collections are passed over here, and checked when they are cut into blocks.
    """
    if "pandas" not in sys.modules:
        return
    seen: list[tuple[str, Any]] = []
    for name, index in _indexes(arguments):
        if any(index.equals(other) for _, other in seen):
            continue
        for first, other in seen:
            if is_reordered(index, other):
                # Where labels repeat, .loc would multiply the rows.
                align = f"Align them, as in {name}.loc[{first}.index]"
                raise InputError(
                    f"The indexes of {first} and {name} hold the same labels in different orders, "
                    f"and rows are matched by position. "
                    f"{align if index.is_unique else 'Take both from one table'}, "
                    f"or drop the index with {name}.to_numpy()."
                )
        seen.append((name, index))


def is_reordered(index: Any, other: Any) -> bool:
    """Tell whether two pandas indexes hold the same labels, equally often, in different orders."""
    if len(index) != len(other) or index.nlevels != other.nlevels:
        return False
    # A few labels tell most unrelated indexes apart, with no large hash table.
    few = other[:_FIRST_LABELS]
    if index.dtype == other.dtype and not few.isin(index[index.isin(few)]).all():
        return False
    # Unlike `equals`, the codes match labels that are stored in different types.
    first, second = index.append(other).factorize(use_na_sentinel=False)[0].reshape(2, -1)
    return bool((first != second).any()) and np.array_equal(np.bincount(first), np.bincount(second))


def _indexes(arguments: Mapping[str, object]) -> Iterator[tuple[str, Any]]:
    pandas = sys.modules["pandas"]
    for name, value in arguments.items():
        if isinstance(value, Mapping):
            yield from _indexes({f"{name}[{key!r}]": column for key, column in value.items()})
        elif isinstance(value, pandas.Series | pandas.DataFrame):
            yield name, value.index
