"""Weighted Gram matrices of a dense block, each shape by the route that suits BLAS."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from riskbound.solver.pairs import pair_indices, pair_products

# Shorter rows leave vector units idle, so such blocks are best held column by column.
NARROW = 16
# BLAS multiplies matrices where they lie, without packing them, up to about this many products.
SMALL_PRODUCT = 900_000
_CELLS_AT_ONCE = 2**18


def weighted_grams(block: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
    """Return a Gram matrix for each line of `weights`. The block may be overwritten."""
    n_rows, width = block.shape
    if len(weights) == 1 and width > NARROW:
        # A product with its own transpose takes half the work of a general one.
        block *= np.sqrt(weights).T
        return np.asarray(block.T @ block)[None]
    columns = np.ascontiguousarray(block.T)
    if width < len(weights):
        return _by_pairs_of_columns(columns, weights)
    lines = len(weights) * width
    size = max(SMALL_PRODUCT // width**2 if len(weights) == 1 else _CELLS_AT_ONCE // lines, 256)
    grams = np.zeros((lines, width), block.dtype)
    for start in range(0, n_rows, size):
        run = columns[:, start : start + size]
        grams += (weights[:, None, start : start + size] * run).reshape(lines, -1) @ run.T
    return grams.reshape(len(weights), width, width)


def _by_pairs_of_columns(columns: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
    width, n_rows = columns.shape
    first, second = pair_indices(width)
    size = max(_CELLS_AT_ONCE // len(first), 256)
    sums = np.zeros((len(weights), len(first)), columns.dtype)
    for start in range(0, n_rows, size):
        run = columns[:, start : start + size]
        sums += weights[:, start : start + size] @ pair_products(run, run).T
    grams = np.empty((len(weights), width, width), columns.dtype)
    grams[:, first, second] = grams[:, second, first] = sums
    return grams
