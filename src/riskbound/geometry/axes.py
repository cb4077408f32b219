"""The leading eigenvectors of the rows' second moment."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, eigh, qr

from riskbound.checks import EPSILON, Floats

from .norms import norm

_BLOCK_ENTRIES = 2**15
_SPARE_AXES = 12
_SMALLEST_ITERATED = 500


class AxisScores(NamedTuple):
    """The rows' coordinates on each axis that was found, as lines, and the rows less those parts.

    `remainder` is None where every axis was found.
    """

    lines: Floats
    remainder: Floats | None = None


class Axes(NamedTuple):
    """The top k eigenvectors as rows, and those and more eigenvalues, largest first.

    Past the k-th, they may be estimates. `scores()` may be called once.
    """

    vectors: Floats
    values: Floats
    scores: Callable[[], AxisScores]


def find_axes(rows: Floats, origin: Floats, k: int, *, needs_scores: bool) -> Axes:
    """Find k axes of the second moment about `origin`, in the way that is quickest at this size."""
    n, d = rows.shape
    if min(n, d) > _SMALLEST_ITERATED and (axes := _by_lanczos(rows - origin, k)):
        return axes
    count = d if needs_scores else min(k + 1, d)
    if n >= d:
        values, vectors = _top_eigenvectors(_scatter(rows, origin), count)
        return Axes(vectors[:k], values / n, lambda: AxisScores(vectors @ (rows - origin).T))
    centered = rows - origin
    values, lines = _top_eigenvectors(centered @ centered.T, min(count, n))
    # Unlike a division by the singular values, this also serves where they are zero.
    vectors = _orthonormal(lines[:k] @ centered)
    scores = AxisScores(lines * np.sqrt(np.maximum(values, 0))[:, None])
    return Axes(vectors, np.append(values, 0) / n, lambda: scores)


def moment_rounding(largest: float, k: int, d: int) -> float:
    """Return the error that rounding may leave in the second moment's product with k axes."""
    return 8 * EPSILON * math.sqrt(k * d) * largest


def _by_lanczos(rows: Floats, k: int) -> Axes | None:
    """Take block Lanczos steps, or return None once they have cost as much as a Gram matrix.

    The top k vectors are found to rounding. Later ones only have to show the gap.
    """
    # A block wider than k finds repeated eigenvalues, and products are quickest in fours.
    (n, d), width = rows.shape, 4 * math.ceil((k + 3) / 4)
    most = min(n, d) // 4 // width * width
    if most < 4 * width:
        return None
    basis, scores, small = np.empty((most, d)), np.empty((most, n)), np.zeros((most, most))
    block = _orthonormal(np.random.default_rng(0).standard_normal((width, n)) @ rows)
    for size in range(width, most + 1, width):
        new = slice(size - width, size)
        basis[new], scores[new] = block, block @ rows.T
        block = scores[new] @ rows
        small[new, :size] = block @ basis[:size].T
        block -= small[new, :size] @ basis[:size]
        values, mixes = _top_eigenvectors(small[:size, :size], min(k + _SPARE_AXES, size))
        misses = mixes[: k + 1, new] @ block
        rounding, gap = moment_rounding(values[0], k, d), values[k - 1] - values[k]
        if norm(misses[:k]) <= rounding / 2 and norm(misses[k]) <= max(gap / 100, rounding):
            break
        block = _orthonormal(block)  # Scaling up a small block scales up its rounding too.
        block = _orthonormal(block - block @ basis[:size].T @ basis[:size])
    else:
        return None
    vectors, lines = mixes @ basis[:size], mixes @ scores[:size]
    values[k] += norm(misses[k])  # A Ritz value is too small, and so would overstate the gap.

    def split() -> AxisScores:
        return AxisScores(lines, blas.dgemm(-1, vectors.T, lines, 1, rows.T, overwrite_c=1).T)

    return Axes(vectors[:k], values / n, split)


def _orthonormal(rows: Floats) -> Floats:
    return np.asarray(qr(rows.T, mode="economic", check_finite=False)[0].T)


def _top_eigenvectors(gram: Floats, count: int) -> tuple[Floats, Floats]:
    """Return the largest eigenvalues first, and their eigenvectors as rows. Read the lower half."""
    size = len(gram)
    if count == size:
        values, columns = np.linalg.eigh(gram)
    else:
        values, columns = eigh(gram, subset_by_index=(size - count, size - 1), check_finite=False)
    return values[::-1], np.ascontiguousarray(columns.T[::-1])


def _scatter(rows: Floats, origin: Floats) -> Floats:
    """Return the Gram matrix of the rows less `origin`, in blocks that spare a copy of them all."""
    d = len(origin)
    step, total = max(_BLOCK_ENTRIES // d, 4 * d), np.zeros((d, d))
    # Subtracting a whole block is quicker than broadcasting a short row.
    origins = np.tile(origin, (min(step, len(rows)), 1))
    for start in range(0, len(rows), step):
        block = rows[start : start + step] - origins[: len(rows) - start]
        total += block.T @ block
    return total
