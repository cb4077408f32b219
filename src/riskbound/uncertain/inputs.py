"""Checks of the arrays that describe uncertain data."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from riskbound.checks import (
    Floats,
    InputError,
    check_array,
    name_entry,
    read_floats,
)

MAX_DENSE_ENTRIES = 250_000_000
# The solvers square ratios and products of sizes, which must stay within floating point.
LARGEST = 1e50


def is_sparse(values: object) -> bool:
    """Say whether this is a SciPy sparse matrix, without narrowing its type to a bare base."""
    return sparse.issparse(values)


def as_floats(values: Any, name: str) -> Floats:
    """Return a dense float64 array, which may share memory with `values`."""
    return read_floats(_densify(values, name), name)


def check_dense_size(shape: tuple[int, ...], name: str) -> None:
    """Refuse to expand something sparse into more memory than a workstation has."""
    if math.prod(shape) > MAX_DENSE_ENTRIES:
        raise InputError(
            f"{name} would be a dense array of shape {shape}, past the limit of "
            f"{MAX_DENSE_ENTRIES:,} entries. Only NormBall, with few exact columns, keeps data "
            "sparse."
        )


def checked_copy(
    values: Any, name: str, *, ndim: tuple[int, ...], low: float = -math.inf, finite: bool = True
) -> Floats:
    """Return a dense, read-only copy of `check_array`, with values that are safe to square."""
    array = check_array(_densify(values, name), name, ndim=ndim, finite=finite).copy()
    if (bad := array < low).any():
        raise InputError(
            f"{name} is {array[bad][0]:g}{name_entry(bad)}; it must be at least {low:g}."
        )
    if (bad := np.isfinite(array) & (np.abs(array) > LARGEST)).any():
        raise InputError(
            f"{name} is too large to square safely{name_entry(bad)}; change its units so that "
            f"every value is within ±{LARGEST:g}."
        )
    array.flags.writeable = False
    return array


def check_shape(array: Any, name: str, shape: tuple[int, ...], reason: str) -> None:
    """Require an exact shape."""
    if array.shape != shape:
        raise InputError(f"{name} has shape {array.shape}, but must have {shape}: {reason}.")


def spread(values: Floats, name: str, size: int, each: str) -> Floats:
    """Return `size` numbers from one number or from exactly that many."""
    if values.ndim:
        check_shape(values, name, (size,), f"give one number for each {each}, or one for all")
    return np.broadcast_to(values, (size,))


def check_ends(lo: ArrayLike, hi: ArrayLike, kind: str) -> tuple[Floats, Floats]:
    """Return the ends of nonempty intervals, in one shape."""
    if hasattr(lo, "is_affine") or hasattr(hi, "is_affine"):
        raise TypeError(
            f"The ends of a {kind} must be numbers, not CVXPY expressions. Move the expression "
            "into nominal or coef, with one row for each end."
        )
    lo = checked_copy(lo, "lo", ndim=(0, 1), finite=False)
    hi = checked_copy(hi, "hi", ndim=(0, 1), finite=False)
    if lo.ndim and hi.ndim:
        check_shape(hi, "hi", lo.shape, "that of lo")
    lo, hi = np.broadcast_arrays(lo, hi)
    if (empty := np.atleast_1d((lo > hi) | (lo == np.inf) | (hi == -np.inf))).any():
        j = int(empty.argmax())
        raise InputError(
            f"The {kind} is empty: at coordinate {j} (counting from 0) lo is {lo.flat[j]:g} and hi "
            f"is {hi.flat[j]:g}. Give lo at most hi, with a finite number between them."
        )
    return lo, hi


def _densify(values: Any, name: str) -> Any:
    if not is_sparse(values):
        return values
    check_dense_size(values.shape, name)
    return values.toarray()
