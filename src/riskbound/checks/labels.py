"""Read labels of any type, and number them."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Set
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import as_array
from .errors import InputError
from .values import Indices, name_row, refuse_dask

_POLARS_TEXT_TYPES = {"String", "Categorical"}
_POLARS_WHOLE_TYPES = {"Boolean"} | {f"{u}Int{bits}" for u in ("", "U") for bits in (8, 16, 32, 64)}


def check_labels(
    labels: object,
    name: str,
    *,
    n_rows: int | None = None,
    allow_missing: bool = False,
    any_order: bool = False,
) -> tuple[list[Hashable], Indices]:
    """Return the distinct labels, sorted, and each row's position among them.

    Every spelling of a missing label (None, NaN, NaT, pandas.NA) becomes one last label, None.
    Where `any_order` will do, the time to sort many strings is saved.
    """
    rows = _read_labels(labels, name)
    if n_rows is not None and len(rows) != n_rows:
        raise InputError(
            f"{name} has {len(rows):,} labels, but there are {n_rows:,} rows; "
            "give one label for each row."
        )
    if not len(rows):
        raise InputError(f"{name} is empty; give at least one row.")
    if isinstance(rows, np.ndarray) and rows.dtype.kind in "biuf":
        distinct, codes = _code_numbers(rows)
    else:
        try:
            distinct, codes = _code_any(rows)
            if not (any_order and set(map(type, distinct)) <= {str, int}):
                distinct, positions = _order_labels(distinct)
                codes = positions[codes]
        except TypeError as error:
            raise TypeError(
                f"{name} must hold one label for each row, such as a string or a number: {error}."
            ) from None
    if distinct[-1] is None and not allow_missing:
        raise InputError(
            f"{name} is missing at {name_row(int(codes.argmax()))}; "
            "fill in its label or remove the row."
        )
    return distinct, codes


def check_classes(labels: object, name: str, classes: Any, *, n_rows: int) -> Indices:
    """Return each row's position among a fitted model's `classes`."""
    known = as_array(classes).tolist()
    places = {label: place for place, label in enumerate(known)}
    distinct, codes = check_labels(labels, name, n_rows=n_rows)
    found: Indices = np.array([places.get(label, -1) for label in distinct], dtype=np.intp)[codes]
    if found[row := int(found.argmin())] < 0:
        raise InputError(
            f"{name} holds {distinct[codes[row]]!r} at {name_row(row)}, but the model's classes "
            f"are {known}."
        )
    return found


def is_missing(label: object) -> bool:
    """Tell whether a label is None, NaN, NaT or pandas.NA."""
    label = _unwrap(label)
    # NaN and NaT differ from themselves, and pandas.NA compares as neither True nor False.
    same = label == label
    return label is None or not (isinstance(same, bool | np.bool_) and same)


def _read_labels(labels: Any, name: str) -> Any:
    """Return a list, a typed array, or a pandas or polars column that can code itself."""
    refuse_dask(labels, name)
    if isinstance(labels, str | bytes | Mapping | Set) or not hasattr(labels, "__len__"):
        raise TypeError(
            f"{name} must be a list, array or series with one label for each row; "
            f"got {labels!r:.60}."
        )
    if hasattr(labels, "to_list") and not _holds_plain_numbers(labels):
        is_typed_pandas = hasattr(labels, "factorize") and labels.dtype != object
        is_polars_text = hasattr(labels, "has_nulls") and str(labels.dtype) in _POLARS_TEXT_TYPES
        return labels if is_typed_pandas or is_polars_text else labels.to_list()
    if not hasattr(labels, "__array__"):
        # An array made from a list would turn 1 into "1", and NaN into "nan".
        return list(labels)
    array = as_array(labels)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array.ravel()
    if array.ndim != 1:
        raise InputError(f"{name} must have one label for each row; got shape {array.shape}.")
    if array.dtype.kind in "biufU" and not np.ma.is_masked(array):
        return np.asarray(array)
    # tolist() would turn fine-grained times into integers.
    return list(array) if array.dtype.kind in "mM" else array.tolist()


def _holds_plain_numbers(series: Any) -> bool:
    """Tell whether a pandas or polars column becomes an array with its labels unchanged."""
    dtype = getattr(series, "dtype", None)
    if isinstance(dtype, np.dtype):
        return dtype.kind in "biuf"
    is_polars = hasattr(series, "has_nulls")
    return is_polars and str(dtype) in _POLARS_WHOLE_TYPES and not series.has_nulls()


def _code_numbers(numbers: NDArray[Any]) -> tuple[list[Hashable], Indices]:
    low, high = numbers.min().item(), numbers.max().item()
    if numbers.dtype.kind != "f" and high - low <= 4 * numbers.size and high < 2**63:
        # Counting needs no sort.
        offsets = np.subtract(numbers, low, dtype=np.intp, casting="unsafe")
        present = np.bincount(offsets) > 0
        values = (np.flatnonzero(present) + low).astype(numbers.dtype)
        return values.tolist(), (present.cumsum() - 1)[offsets]
    values, codes = np.unique(numbers, return_inverse=True)
    distinct = values.tolist()
    return [*distinct[:-1], _plain_label(distinct[-1])], codes


def _code_any(rows: Any) -> tuple[list[Any], Indices]:
    """Return the labels seen, in any order, and each row's position among them."""
    if hasattr(rows, "factorize"):
        codes, seen = rows.factorize(use_na_sentinel=False)
        return seen.tolist(), codes
    if hasattr(rows, "has_nulls"):
        text = rows.cast(str)
        seen = text.unique()
        codes = text.replace_strict(seen, range(len(seen)))
        return seen.to_list(), codes.to_numpy().astype(np.intp)
    try:
        return _code_hashable(rows.tolist() if isinstance(rows, np.ndarray) else rows)
    except TypeError:
        # An array of one value has no hash, but the value has.
        return _code_hashable(list(map(_plain_label, rows)))


def _code_hashable(cells: list[Any]) -> tuple[list[Any], Indices]:
    known: dict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(known.__getitem__, cells), dtype=np.intp, count=len(cells))
    return list(known), codes


def _order_labels(seen: list[Any]) -> tuple[list[Hashable], Indices]:
    """Return the labels in order, and the new position of each one seen."""
    # Equal labels must meet in one group even when they hold NaNs, which equal nothing.
    plain = [_plain_label(label) for label in seen]
    distinct = _sort_labels([label for label in dict.fromkeys(plain) if label is not None])
    if any(label is None for label in plain):
        distinct.append(None)
    positions = {label: position for position, label in enumerate(distinct)}
    return distinct, np.array([positions[label] for label in plain], dtype=np.intp)


def _plain_label(label: Any) -> Hashable:
    if isinstance(label, tuple):
        return tuple(map(_plain_label, label))
    label = _unwrap(label)
    if is_missing(label):
        return None
    is_numpy_scalar = isinstance(label, np.generic) and label.dtype.kind not in "mM"
    plain: Hashable = label.item() if is_numpy_scalar else label
    return plain


def _unwrap(label: Any) -> Any:
    """Return the value in a tensor or array of one. Tensors hash by identity, not by value."""
    if not hasattr(label, "__array__") or isinstance(label, np.generic):
        return label
    array = as_array(label)
    if array.size != 1:
        raise TypeError(f"got an array of shape {array.shape}")
    return array.ravel()[0]


def _sort_labels(labels: list[Any]) -> list[Hashable]:
    try:
        return sorted(labels)
    except TypeError:
        return sorted(labels, key=lambda label: (type(label).__name__, str(label)))
