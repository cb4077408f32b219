"""The upper triangle of a symmetric matrix for each row, held with one line for each entry."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riskbound.checks import Indices


@cache
def pair_indices(size: int) -> tuple[Indices, Indices]:
    """Return the places in the triangle."""
    first, second = np.triu_indices(size)
    return first, second


def pair_products(left: NDArray[Any], right: NDArray[Any]) -> NDArray[Any]:
    """Return ``left[first] * right[second]``, without copying either."""
    size = len(left)
    if size == 1:
        return np.asarray(left * right)
    products, start = np.empty((size * (size + 1) // 2, left.shape[1]), left.dtype), 0
    for k in range(size):
        np.multiply(left[k], right[k:], out=products[start : (start := start + size - k)])
    return products
