"""Checks of arrays, weights and stated bounds. Each error names the item at fault."""

import math
from collections.abc import Callable, Mapping, Set
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import issparse

from riskbound.checks import (
    Floats,
    Indices,
    InputError,
    as_array,
    check_confidence_level,
    describe_nonfinite,
    real_array,
    refuse_dask,
    refuse_times,
)

from .norms import norms, sum_of_squares

_MOST_DENSE_ENTRIES = 50_000_000

# Gives the name of the item at a position, such as "points[3]".
Namer: TypeAlias = Callable[[int], str]


def items_of(argument: str, kept: Indices | None = None) -> Namer:
    """Name items by their place in the caller's argument, of which only `kept` may remain."""
    return lambda i: f"{argument}[{i if kept is None else kept[i]}]"


def count_items(items: Any, argument: str) -> int:
    """Return the length of a list or an array, which may not be empty."""
    refuse_dask(items, argument)
    refuse_times(items, argument)
    is_scalar = not hasattr(items, "__len__") or getattr(items, "ndim", 1) == 0
    if is_scalar or issparse(items) or isinstance(items, str | bytes | Mapping | Set):
        raise TypeError(f"{argument} must be a list or a dense array; got {items!r:.60}.")
    if len(items) == 0:
        raise InputError(f"{argument} is empty; give at least one.")
    return len(items)


def refuse_reordered_columns(a: Any, b: Any) -> None:
    """Refuse two frames that hold the same columns in different orders."""
    first, second = (list(getattr(each, "columns", ())) for each in (a, b))
    if first != second and set(first) == set(second):
        raise InputError(
            "a and b have the same columns in different orders, and columns are matched by "
            "position. Align them, as in b[a.columns]."
        )


def take(items: Any, positions: Indices) -> Any:
    """Select from a list or an array."""
    if hasattr(items, "__array__"):
        return as_array(items)[positions]
    return [items[i] for i in positions]


def read_array(items: Any, name: Namer) -> Floats:
    """Stack items of one shape as finite float64. The result may share memory with `items`."""
    if hasattr(items, "__array__") and (items := as_array(items)).dtype == object:
        items = list(items)  # NumPy does not stack the lists within an array or a Series.
    if isinstance(items, list | tuple):
        refuse_dask(items[0], name(0))
    if (first := _first_masked(items)) is not None:
        raise InputError(f"{name(first)} is masked; remove or fill it.")
    try:
        array = real_array(items)
    except (TypeError, ValueError):
        raise _blame_item(items, name) from None
    if array.size == 0:
        raise InputError(f"{name(0)} is empty.")
    if not np.isfinite(sum_of_squares(array)) and not (finite := np.isfinite(array)).all():
        first, *place = map(int, np.argwhere(~finite)[0])
        raise InputError(
            f"{name(first)} contains {describe_nonfinite(array[(first, *place)])}"
            f"{f' at {place}' if place else ''}; every value must be finite."
        )
    return array


def read_rows(table: Any, argument: str) -> Floats:
    """Return a finite, dense table with a row for each observation."""
    if issparse(table):
        table = _densify(table, argument)
    count_items(table, argument)
    array = read_array(table, items_of(argument))
    if array.ndim != 2:
        raise InputError(
            f"{argument} must have shape (n_rows, n_columns); got shape {array.shape}."
        )
    return array


def read_like(point: Any, center: Floats, argument: str = "point") -> Floats:
    """Return a finite array of the same shape as `center`."""
    array: Floats = read_array([point], lambda _: argument)[0]
    if array.shape != center.shape:
        raise InputError(f"{argument} must have shape {center.shape}; got shape {array.shape}.")
    return array


def read_stack(points: Any, center: Floats, argument: str = "point") -> Floats:
    """Return a finite stack of arrays, each of the same shape as `center`."""
    stack = read_array(points, items_of(argument))
    if stack.shape[1:] != center.shape:
        raise InputError(
            f"{argument}[0] must have shape {center.shape}; got shape {stack.shape[1:]}."
        )
    return stack


def count_axes(item: Any) -> int:
    """Return the depth of an array or of nested lists, which may be ragged."""
    if isinstance(item, list | tuple):
        return 1 + (count_axes(item[0]) if item else 0)
    if getattr(item, "dtype", None) == np.object_ and np.ndim(item) == 1:
        return count_axes(list(item[:1]))
    return len(getattr(item, "shape", ()))


def measure_arrays(distances: Callable[[Floats], Floats], center: Floats, point: Any) -> Any:
    """Apply `distances`, which takes a stack, to a stack or to one array like `center`."""
    if count_axes(point) == center.ndim + 1:
        count_items(point, "point")
        return distances(read_stack(point, center))
    return float(distances(read_like(point, center)[None])[0])


def read_level(confidence_level: object, bound: str | None = None) -> float | None:
    """Return the confidence level, or None. `bound` names a stated bound, which needs a level."""
    if confidence_level is not None:
        return check_confidence_level(confidence_level)
    if bound is not None:
        raise InputError(f"{bound} serves only the radius, which confidence_level=None skips.")
    return None


def require_within(sizes: Floats, limit: float, name: Namer, what: str, bound: str) -> None:
    """Refuse the first item whose size breaks a stated bound by more than rounding."""
    outside = sizes > limit * (1 + 1e-12)
    if outside.any():
        first = int(outside.argmax())
        raise InputError(
            f"{name(first)} has {what} {sizes[first]:.7g}, but {bound} allows at most "
            f"{limit:.7g}. The bound must hold for every possible observation."
        )


def euclidean_distance(center: Floats, point: Any) -> Any:
    """Return the distance from `center` to an array of its shape, or to each of a stack."""
    return measure_arrays(lambda stack: norms(stack - center), center, point)


def _first_masked(items: Any) -> int | None:
    """Find a masked value, in lists too: stacking would drop its mask."""
    if isinstance(items, np.ma.MaskedArray) and np.ma.is_masked(items):
        return int(np.argwhere(np.atleast_1d(items.mask))[0, 0])
    if not isinstance(items, list | tuple):
        return None
    kinds = set(map(type, items))
    # In a list of numbers a masked one becomes NaN, which is refused too.
    is_table = kinds == {list} and isinstance(next(iter(items[0]), None), float | int)
    if is_table or kinds <= {float, int, np.ndarray}:
        return None
    return next((i for i, item in enumerate(items) if _first_masked(item) is not None), None)


def _densify(table: Any, argument: str) -> Any:
    if math.prod(table.shape) > _MOST_DENSE_ENTRIES:
        raise InputError(
            f"{argument} is sparse, of shape {table.shape}, and the work needs dense copies. Above "
            f"{_MOST_DENSE_ENTRIES:,} entries, pass {argument}.toarray() if several fit in memory."
        )
    return table.toarray()


def _blame_item(items: Any, name: Namer) -> Exception:
    shapes = []
    for i, item in enumerate(items):
        try:
            shapes.append(real_array(item).shape)
        except (TypeError, ValueError):
            return TypeError(f"{name(i)} must be an array of real numbers; got {item!r:.60}.")
        if shapes[i] != shapes[0]:
            break
    return InputError(
        f"{name(i)} has shape {shapes[i]}, but {name(0)} has shape {shapes[0]}; "
        "all must have the same shape."
    )
