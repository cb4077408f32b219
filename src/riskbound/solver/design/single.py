"""A float32 array whose passes stay in single precision, which takes half the time."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from riskbound.checks import Floats, Indices

from .base import DesignMatrix
from .dense import DenseDesign


class SingleDesign(DenseDesign):
    """Scores and sums of about seven digits: enough for a start, but not for a proof.

    A pass raises `FloatingPointError` if its numbers are too large for single precision.
    """

    _precision = np.float32

    def __init__(self, data: DenseDesign) -> None:
        vars(self).update(vars(data))

    def _times(self, coef: Floats, rows: Indices | None) -> Floats:
        return _in_range(super()._times, coef, rows)

    def _sum(self, weights: Any, rows: Indices | None) -> Floats:
        return _in_range(super()._sum, weights, rows)


def in_single_precision(data: DesignMatrix) -> SingleDesign | None:
    """Return the same rows, if they are held whole and BLAS can read them as float32."""
    # Subtracting a center after the products would lose too many of their digits.
    if type(data) is not DenseDesign or data.is_off_center or not data.parts.is_whole:
        return None
    single = SingleDesign(data)
    return single if single.is_read_in_place else None


def _in_range(product: Callable[..., Floats], lines: Any, rows: Indices | None) -> Floats:
    with np.errstate(all="ignore"):
        result = product(lines, rows)
        if not math.isfinite(np.vdot(result, result)):
            raise FloatingPointError
    return result
