"""Read a booster's features: arrays, sparse matrices, and frames with categories."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, issparse
from sklearn.utils.validation import validate_data

from riskbound.checks import InputError, refuse_dask
from riskbound.extras import import_extra
from riskbound.linear import inputs
from riskbound.progress import warn_caller

_COMPARED_ROWS = 1000
# With fewer training rows, many new values fall outside their range by chance.
_FEWEST_COMPARED_ROWS = 20


def read_features(model: Any, X: Any, escapes: Mapping[int, str], *, reset: bool) -> Any:
    """Return what the libraries can read. Record or check the columns and categories in `model`."""
    refuse_dask(X, "X")
    if reset:
        model.categories_ = {}
    if hasattr(X, "get_columns") and (model.categories_ or any(map(_is_label, X.dtypes))):
        X = _from_polars(X)
    if hasattr(X, "iloc") and X.ndim == 2 and not X.empty:
        return _read_frame(model, X, escapes, reset=reset)
    if model.categories_:
        raise TypeError("X must be a pandas or polars data frame, as the model has categories.")
    array = inputs.read_features(model, X, reset=reset)
    # The libraries know SciPy's sparse matrices, but not its sparse arrays.
    return array if isinstance(array, np.ndarray) else csr_matrix(array)


def warn_if_untransformed(training: Any, validation: Any) -> None:
    """Warn if most validation values lie outside the training range, as when left unscaled."""
    if issparse(training) or issparse(validation) or len(training) < _FEWEST_COMPARED_ROWS:
        return
    seen, new = map(_some_numbers, (training, validation))
    outside = (new < np.fmin.reduce(seen)) | (new > np.fmax.reduce(seen))
    if outside.sum() > outside.size / 2:
        warn_caller(
            "Most values in the validation rows lie outside the range of the training rows. A "
            "Pipeline does not transform eval_set: pass eval_X and eval_y instead, and give the "
            'Pipeline transform_input=["eval_X"].',
            UserWarning,
        )


def _some_numbers(features: Any) -> Any:
    rows = features[:: 1 + len(features) // _COMPARED_ROWS]
    if hasattr(rows, "iloc"):
        return rows.select_dtypes(exclude="category").to_numpy(float, na_value=np.nan)
    return rows


def _read_frame(model: Any, X: Any, escapes: Mapping[int, str], *, reset: bool) -> Any:
    try:
        validate_data(model, X, reset=reset, skip_check_array=True)
    except ValueError as error:
        raise InputError(str(error)) from None
    if reset:
        model.categories_ = {
            place: kind.categories for place, kind in enumerate(X.dtypes) if kind == "category"
        }
    frame = X.set_axis(_library_names(X.columns, escapes), axis=1)
    for place, (name, column) in enumerate(X.items()):
        if place in model.categories_:
            # A category that the training rows lack becomes a missing value.
            known = column.astype("category").cat.set_categories(model.categories_[place])
            _check_coding(name, column, known)
            frame.isetitem(place, known)
        elif column.dtype.kind not in "biuf":
            is_text = reset and column.dtype.kind not in "mM"
            advice = ", or to pandas' category or polars' Categorical" if is_text else ""
            raise TypeError(
                f"Column {name!r} of X has type {column.dtype}; convert it to numbers{advice}."
            )
    return frame


def _library_names(columns: Iterable[object], escapes: Mapping[int, str]) -> list[str]:
    """Return distinct names, free of the characters that the library refuses."""
    names: dict[str, None] = {}
    for place, column in enumerate(columns):
        name = str(column).translate(escapes)
        while not name or name in names:
            name += f"_{place}"
        names[name] = None
    return list(names)


def _is_label(polars_type: object) -> bool:
    return type(polars_type).__name__ in ("Categorical", "Enum", "String")


def _from_polars(X: Any) -> Any:
    """Return a pandas frame, the only kind in which both libraries keep the categories."""
    pandas = import_extra("pandas", extra="dask", feature="A booster with categories")

    def convert(column: Any) -> Any:
        if not _is_label(column.dtype):
            return (column if column.dtype.is_temporal() else column.cast(float)).to_numpy()
        text = column.cast(str).to_numpy()
        return text if str(column.dtype) == "String" else pandas.Categorical(text)

    return pandas.DataFrame({column.name: convert(column) for column in X.get_columns()})


def _check_coding(name: object, given: Any, known: Any) -> None:
    """Refuse numbers in place of text categories, or the reverse, as all would count as missing."""
    if known.notna().any() or given.isna().all() or known.cat.categories.empty:
        return
    seen, expected = given.dropna().iloc[0], known.cat.categories[0]
    if isinstance(seen, str) != isinstance(expected, str):
        raise TypeError(
            f"Column {name!r} of X holds {type(seen).__name__} values such as {seen}, but its "
            f"categories in training were {type(expected).__name__} values such as {expected}. "
            "Give the same labels as in training."
        )
