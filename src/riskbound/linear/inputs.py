"""Read what is passed to `fit`, whether it is held whole or in parts."""

from collections.abc import Callable
from datetime import date, time, timedelta
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from riskbound.checks import (
    Floats,
    InputError,
    as_array,
    check_repeats,
    is_dask,
    refuse_dask,
    refuse_masked,
    refuse_no_weight,
    refuse_times,
)
from riskbound.extras import import_extra
from riskbound.parts import Parts

_NOT_NUMBERS = (str, date, time, timedelta)
_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
# Values are checked later, by a pass over them that is made anyway.
_ARRAY_OPTIONS = {"accept_sparse": True, "dtype": list(_FLOATS), "ensure_all_finite": False}


def read_features(model: Any, X: Any, *, reset: bool) -> Any:
    """Return an array or a sparse matrix of floats. Record or check its columns in `model`."""
    named = hasattr(model, "feature_names_in_")
    if _is_plain(X) and not named and (reset or X.shape[1] == model.n_features_in_):
        # scikit-learn's checks would find nothing, in a tenth of the time of a small fit.
        model.n_features_in_ = X.shape[1]
        return np.asarray(X)
    if is_dask(X):
        raise TypeError(
            "Tuning and paths need X in memory, and this one is a Dask collection. Choose on a "
            "sample of its rows, then fit them all with RobustClassifier or RobustRegressor."
        )
    return _convert(X, partial(validate_data, model, reset=reset))


def example_row(X: Any) -> Any:
    """Return one row of zeros with the columns of a memory map or a Dask collection."""
    if getattr(X, "ndim", None) != 2:
        raise InputError(f"X must be an array or a frame of rows and columns; got {X!r:.100}.")
    if not hasattr(X, "columns"):
        return np.zeros((1, X.shape[1]))
    pandas = import_extra("pandas", extra="dask", feature="A Dask frame")
    return pandas.DataFrame(np.zeros((1, len(X.columns))), columns=X.columns)


def convert_block(X: Any, *others: Any) -> tuple[Any, ...]:
    """Turn a block's features into floats, once. Floats stay where they are."""
    return X if _is_plain(X) else _convert(X, partial(check_array, input_name="X")), *others


def read_targets(model: object, y: ArrayLike, n_rows: int) -> NDArray[Any]:
    """Return `y` as one value a row, of the type that it was given in."""
    require_targets(model, y)
    refuse_masked(y, "y")
    refuse_dask(y, "y")
    if hasattr(y, "isna") or hasattr(y, "detach"):
        # scikit-learn would turn pandas' nullable integers and booleans into floats.
        y = as_array(y)
    try:
        targets = y if type(y) is np.ndarray and y.ndim == 1 else column_or_1d(y, warn=True)
    except ValueError as error:
        raise InputError(str(error)) from None
    if targets.dtype.kind == "U" and isinstance(y, list | tuple):
        # NumPy has made text of any number or NaN that stood among the text.
        originals = np.array(y, dtype=object).ravel()
        targets = targets if all(isinstance(x, str) for x in originals) else originals
    if len(targets) != n_rows:
        raise InputError(f"y has {len(targets):,} values, but X has {n_rows:,} rows.")
    return targets


def require_targets(model: object, y: object) -> None:
    """Refuse a missing `y`, in the words that scikit-learn's checks expect."""
    if y is None:
        name = type(model).__name__
        raise InputError(f"{name} requires y to be passed, but the target y is None.")


def read_weights(parts: Parts, sample_weight: Any, X: Any) -> Floats | None:
    """Check weights for the rows of `X`. Those of one part may all be zero."""
    if sample_weight is None:
        return None
    weights = parts.each(lambda: check_repeats(sample_weight, X.shape[0]))
    refuse_no_weight(parts.reduce(lambda: float(weights.max()), max))
    return weights


def _is_plain(X: Any) -> bool:
    is_array = type(X) in (np.ndarray, np.memmap)
    return bool(is_array and X.ndim == 2 and X.size and X.dtype in _FLOATS)


def _convert(X: Any, check: Callable[..., Any]) -> Any:
    refuse_masked(X, "X")
    refuse_times(X, "X")
    try:
        return check(as_array(X) if hasattr(X, "detach") else X, **_ARRAY_OPTIONS)
    except (TypeError, ValueError) as error:
        _refuse_other_columns(X)
        if isinstance(error, TypeError):
            raise
        raise InputError(str(error)) from None


def _refuse_other_columns(X: Any) -> None:
    """Name a frame's first column that does not hold numbers."""
    for name in getattr(X, "columns", ()):
        if any(isinstance(cell, _NOT_NUMBERS) for cell in np.asarray(X[name]).flat[:1000]):
            raise InputError(
                f"X must hold numbers, but its column {name!r} holds text or times. Drop it "
                "or encode it first; sklearn.preprocessing.OneHotEncoder encodes text."
            ) from None
