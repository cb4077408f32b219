"""Small operations on arrays, which are safe at zero."""

import math
from typing import Any

import numpy as np

from riskbound.checks import Floats


def length(array: Floats) -> float:
    """Return the Euclidean norm of all the entries."""
    return math.sqrt(np.vdot(array, array))


def column_norms(matrix: Floats) -> Floats:
    """Return each column's Euclidean norm, in one pass."""
    return np.asarray(np.sqrt(np.einsum("ij,ij->j", matrix, matrix)))


def ratio(top: Any, bottom: Any, otherwise: float = 0.0) -> Floats:
    """Return top/bottom where `bottom` is positive."""
    positive = np.greater(bottom, 0)
    if np.count_nonzero(positive) == positive.size:  # The usual case, which needs no mask.
        return np.asarray(np.divide(top, bottom))
    out = np.full(np.broadcast(top, bottom).shape, otherwise)
    return np.asarray(np.divide(top, bottom, out=out, where=positive))


def unit(vector: Floats) -> Floats:
    """Return the vector at length one; for zero, any direction will do."""
    size = length(vector)
    return vector / size if size else np.eye(1, len(vector))[0]


def least_squares(A: Floats, b: Floats) -> Floats:
    """Return a least-squares solution whose rank does not depend on the columns' units."""
    scales = ratio(1.0, column_norms(A))
    return np.asarray(scales * np.linalg.lstsq(A * scales, b)[0])


def probes(*shape: int) -> Floats:
    """Return fixed vectors in general position, to start iterations from."""
    return np.random.default_rng(0).standard_normal(shape)
