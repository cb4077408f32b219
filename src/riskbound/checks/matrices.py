"""Check dense arrays that have several axes."""

from typing import Any

import numpy as np

from .arrays import as_array
from .errors import InputError
from .times import refuse_times
from .values import Floats, describe_nonfinite, real_array, refuse_unreadable

_KINDS = ("a number", "a vector", "a matrix", "a stack of matrices")


def read_floats(values: Any, name: str) -> Floats:
    """Return a float64 array of any shape, which may share memory with `values`."""
    refuse_unreadable(values, name)
    refuse_times(values, name)
    try:
        array = None if values is None else as_array(values)
    except ValueError:
        raise InputError(f"{name} must be a regular array, with rows of equal length.") from None
    try:
        return real_array(array)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be a regular array of real numbers: {error}") from None


def check_array(
    values: Any, name: str, *, ndim: tuple[int, ...] = (2,), finite: bool = True
) -> Floats:
    """Return `read_floats`, with one of the allowed numbers of axes, some entries and no NaN."""
    array = read_floats(values, name)
    if array.ndim not in ndim or array.size == 0:
        raise InputError(
            f"{name} must be {' or '.join(_KINDS[axes] for axes in ndim)}, and not empty; "
            f"got shape {array.shape}."
        )
    bad = ~np.isfinite(array) if finite else np.isnan(array)
    if bad.any():
        raise InputError(
            f"{name} contains {describe_nonfinite(array[bad][0])}{name_entry(bad)}; "
            f"every value must be {'finite' if finite else 'a number'}."
        )
    return array


def name_entry(bad: Any) -> str:
    """Say where a mask is first true, in words that follow what is wrong there."""
    index = np.argwhere(bad)[0].tolist()
    return f" at {index} (counting from 0)" if index else ""
