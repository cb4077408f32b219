"""Refuse pandas objects whose indexes show that their rows are in different orders."""

import sys
from collections.abc import Iterator, Mapping
from typing import Any

from .errors import InputError


def check_aligned(**arguments: object) -> None:
    """Refuse two arguments whose indexes hold the same labels in different orders.

    Rows are always matched by position. An argument may also be a dict of columns.
    """
    if "pandas" not in sys.modules:
        return
    seen: list[tuple[str, Any]] = []
    for name, index in _indexes(arguments):
        if any(index.equals(other) for _, other in seen):
            continue
        for first, other in seen:
            if len(index) == len(other) and index.isin(other).all() and other.isin(index).all():
                raise InputError(
                    f"The indexes of {first} and {name} hold the same labels in different orders, "
                    f"and rows are matched by position. Align them, as in "
                    f"{name}.loc[{first}.index], or drop the index with {name}.to_numpy()."
                )
        seen.append((name, index))


def _indexes(arguments: Mapping[str, object]) -> Iterator[tuple[str, Any]]:
    pandas = sys.modules["pandas"]
    for name, value in arguments.items():
        if isinstance(value, Mapping):
            yield from _indexes({f"{name}[{key!r}]": column for key, column in value.items()})
        elif isinstance(value, pandas.Series | pandas.DataFrame):
            yield name, value.index
