"""The solver's view of the data, with a module for each way of storing it."""

from typing import Any

from scipy.sparse import issparse

from riskbound.checks import Floats, InputError
from riskbound.parts import WHOLE, Parts

from .base import N_TICKETS, DesignMatrix, Weigh
from .dense import DenseDesign
from .sparse import SparseDesign

__all__ = ["N_TICKETS", "DesignMatrix", "Weigh", "as_design", "multiply"]


def as_design(X: Any, *, intercept: bool, names: Any = None, parts: Parts = WHOLE) -> DesignMatrix:
    """Wrap an array or a sparse matrix. A value that is not finite is an error naming its cell."""
    data = _wrap(X, parts)
    data.survey(names, intercept=intercept)
    return data


def multiply(X: Any, coef: Floats, names: Any = None) -> Floats:
    """Return coef·Xᵀ, with the same check and no copy of `X`."""
    return _wrap(X, WHOLE).checked_products(coef, names)


def _wrap(X: Any, parts: Parts) -> DesignMatrix:
    kinds = set(parts.gather(lambda: (issparse(X), X.shape[1])))
    if len(kinds) > 1:
        found = " and ".join(f"{n} {'sparse' if s else 'dense'}" for s, n in sorted(kinds))
        raise InputError(f"The partitions of X must be alike, but they have {found} columns.")
    sparse, n_features = kinds.pop()
    return (SparseDesign if sparse else DenseDesign)(X, n_features, parts)
