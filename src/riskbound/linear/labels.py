"""Turn class labels into class numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from riskbound.checks import Indices, InputError, check_vector, is_missing, name_row
from riskbound.parts import WHOLE, Parts, number_labels


def encode_labels(y: NDArray[Any], parts: Parts = WHOLE) -> tuple[NDArray[Any], Indices]:
    """Return the sorted classes, and each row's place among them."""
    return number_labels(parts, _encode, y, np.concatenate)


def _encode(y: NDArray[Any]) -> tuple[NDArray[Any], Indices]:
    if y.dtype.kind == "c":
        raise InputError("Complex data not supported: y must hold class labels.")
    if y.dtype.kind == "O":
        return _encode_objects(y)
    if y.dtype.kind == "f":
        check_vector(y, "y")
        _refuse_fractions(y)
    if y.dtype.kind in "mM" and np.isnat(y).any():
        raise _missing(int(np.isnat(y).argmax()))

    # Two classes, the usual case, need no sort.
    differs = y != y[0]
    other = int(differs.argmax())
    if other and np.count_nonzero(y == y[other]) == np.count_nonzero(differs):
        if y[0] < y[other]:
            return y[[0, other]], differs.astype(np.intp)
        return y[[other, 0]], (~differs).astype(np.intp)
    classes = np.unique(y)
    return classes, classes.searchsorted(y)


def list_labels(classes: NDArray[Any]) -> list[Any]:
    """Return the classes as a user would write them, to look up or to print."""
    # `tolist` makes whole days dates, but other times datetimes or integers, by their unit.
    times = classes.dtype.kind in "mM" and classes.dtype != "datetime64[D]"
    return list(classes if times else classes.tolist())


def _encode_objects(y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    labels = y.tolist()
    distinct = set(labels)
    if any(map(is_missing, distinct)):
        raise _missing(next(row for row, label in enumerate(labels) if is_missing(label)))
    if any(isinstance(label, float) for label in distinct):
        _refuse_fractions(np.array([x if isinstance(x, float) else 0.0 for x in labels]))
    try:
        ordered = sorted(distinct)
    except TypeError:
        kinds = " and ".join(sorted({type(label).__name__ for label in distinct}))
        raise InputError(f"y mixes labels of types {kinds}; convert them to one type.") from None
    places = {label: place for place, label in enumerate(ordered)}
    codes = np.fromiter(map(places.__getitem__, labels), np.intp, len(labels))
    return np.fromiter(ordered, object, len(ordered)), codes


def _missing(row: int) -> InputError:
    return InputError(
        f"y has a missing label (NaN or None) at {name_row(row)}; drop such rows first."
    )


def _refuse_fractions(y: NDArray[Any]) -> None:
    fractional = y != np.rint(y)
    if fractional.any():
        row = int(fractional.argmax())
        raise InputError(
            f"Unknown label type: continuous. y holds {y[row]:g} at {name_row(row)}. "
            "Use RobustRegressor for a quantity, or give class labels as text or whole numbers."
        )
