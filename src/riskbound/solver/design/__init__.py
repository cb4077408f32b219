"""The solver's view of the data, with a module for each way of storing it."""

from typing import Any

from riskbound.checks import Floats, InputError
from riskbound.parts import WHOLE, Parts

from .base import N_HASHES, DesignMatrix, Weigh
from .coded import CodedDesign
from .dense import DenseDesign
from .single import in_single_precision
from .small import copied_if_small
from .sparse import SparseDesign

__all__ = [
    "N_HASHES",
    "DesignMatrix",
    "Weigh",
    "as_design",
    "copied_if_small",
    "in_single_precision",
    "multiply",
    "wrap",
]

# The first that accepts a table holds it.
_KINDS: tuple[type[DesignMatrix], ...] = (CodedDesign, SparseDesign, DenseDesign)


def as_design(X: Any, *, intercept: bool, names: Any = None, parts: Parts = WHOLE) -> DesignMatrix:
    """Wrap an array or a sparse matrix. A value that is not finite is an error naming its cell."""
    data = wrap(X, parts)
    data.scan(names, intercept=intercept)
    return copied_if_small(data)


def multiply(X: Any, coef: Floats, names: Any = None) -> Floats:
    """Return coef·Xᵀ, with the same check and no copy of `X`."""
    return wrap(X, WHOLE).checked_products(coef, names)


def wrap(X: Any, parts: Parts) -> DesignMatrix:
    """Return the design matrix that suits `X`, which is not ready until it has been scanned."""
    kinds = set(parts.gather(lambda: (next(k for k in _KINDS if k.accepts(X)), X.shape[1])))
    if len(kinds) > 1:
        layouts = sorted((kind.name, width) for kind, width in kinds)
        found = " and ".join(f"{width} {name}" for name, width in layouts)
        raise InputError(f"The partitions of X must be alike, but they have {found} columns.")
    kind, n_features = kinds.pop()
    return kind(X, n_features, parts)
