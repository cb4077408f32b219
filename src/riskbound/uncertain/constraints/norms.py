"""The three norms, and their duals."""

import math
from numbers import Real

import numpy as np

from riskbound.checks import Floats, InputError
from riskbound.uncertain.conic import Expression, cp

DUAL: dict[float, float] = {1: math.inf, 2: 2, math.inf: 1}


def check_norm(norm: object, name: str) -> float:
    """Return 1, 2 or infinity."""
    if isinstance(norm, str) and norm == "inf":
        return math.inf
    if isinstance(norm, bool) or not isinstance(norm, Real) or float(norm) not in DUAL:
        raise InputError(f"{name} must be 1, 2 or math.inf; got {norm!r}.")
    return float(norm)


def row_norms(rows: Floats, norm: float) -> Floats:
    """Return the norm of each row of an array."""
    return np.asarray(np.linalg.norm(rows, norm, axis=1))


def row_norm_expression(rows: Expression, norm: float) -> Expression:
    """Return the norm of each row of a CVXPY matrix, keeping linear programs linear."""
    if norm == 1 or rows.shape[1] == 1:
        return cp.sum(cp.abs(rows), axis=1)
    return cp.norm(rows, 2, axis=1) if norm == 2 else cp.max(cp.abs(rows), axis=1)
