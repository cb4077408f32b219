"""Finding and choosing the columns of X by name, in any kind of frame."""

from collections.abc import Collection, Mapping
from typing import Any

from riskbound.checks import InputError
from riskbound.phrases import listed, quoted


def columns_for(model: Any, X: Any, named: Collection[str]) -> Any:
    """Leave out the `named` columns that the model was not fitted to, and order X as it was."""
    columns = column_names(X)
    if (fitted := _fitted_columns(model, columns)) is None:
        return X
    kept = [name for name in columns if name in fitted or name not in named]
    if len(kept) == len(fitted) and set(kept) == set(fitted):
        # LightGBM and statsmodels go by position, and would score other columns in silence.
        kept = list(fitted)
    return X if kept == columns else _select(X, kept)


def drop_columns(X: Any, names: list[str]) -> Any:
    """Return a frame or a dict without these columns."""
    return _select(X, [name for name in column_names(X) if name not in names]) if names else X


def column_names(X: Any) -> list[Any]:
    """Return the names of the columns of a frame or a dict. Anything else has none."""
    if isinstance(X, Mapping):
        return list(X)
    return list(getattr(X, "column_names" if hasattr(type(X), "column_names") else "columns", ()))


def are_columns(X: Any, names: Any) -> bool:
    """Tell a list of names from a list of labels."""
    columns = column_names(X)
    if not isinstance(names, list | tuple) or not 0 < len(names) <= len(columns):
        return False
    return all(isinstance(n, str) and n in columns and names.count(n) == 1 for n in names)


def find_column(X: Any, given: Any, argument: str) -> Any:
    """Return the column of X that an argument names, or else the argument."""
    if not isinstance(given, str):
        return given
    if given not in (columns := column_names(X)):
        has = f"has {listed(list(map(str, columns)))}" if columns else "has no named columns"
        raise InputError(f"{argument}={quoted(given)} is not a column of X, which {has}.")
    return X[given]


def _select(X: Any, names: list[Any]) -> Any:
    if isinstance(X, Mapping):
        return {name: X[name] for name in names}
    return X.select(names) if hasattr(type(X), "select") else X[names]


def _fitted_columns(model: Any, columns: list[Any]) -> dict[Any, None] | None:
    """Return the model's features in order, as X spells them, or None if it does not say."""
    # Those of scikit-learn, LightGBM, XGBoost and statsmodels.
    places = [(model, name) for name in ("feature_names_in_", "feature_name", "feature_names")]
    found = (
        getattr(*one, None) for one in [*places, (getattr(model, "model", None), "exog_names")]
    )
    names: Any = next((one for one in found if one is not None), ())
    names = list(names() if callable(names) else names)
    # LightGBM writes a space as an underscore.
    spelled = {str(name).replace(" ", "_"): name for name in columns}
    spelled |= {name: name for name in columns}
    # Native models make up names for an array's columns, and for a formula's terms.
    if not hasattr(model, "feature_names_in_") and not (names and set(names) <= set(spelled)):
        return None
    return dict.fromkeys(spelled.get(name, name) for name in names)
