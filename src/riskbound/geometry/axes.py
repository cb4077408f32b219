"""The leading eigenvectors of the rows' second moment."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, eigh, qr, svd

from riskbound.checks import EPSILON, Floats

from .norms import norm

_BLOCK_ENTRIES = 2**15
_SPARE_AXES = 12
_SMALLEST_ITERATED = 500
_SMALLEST_RESOLVED = 1e-8


class AxisScores(NamedTuple):
    """The rows' coordinates on each axis that was found, as lines, and the rows less those parts.

    `remainder` is None where every axis was found.
    """

    lines: Floats
    remainder: Floats | None = None


class Axes(NamedTuple):
    """The top k eigenvectors as rows, and those and more eigenvalues, largest first.

    Past the k-th, they may be estimates. `scores()` may be called once. `rounding` over the gap
    after the k-th eigenvalue bounds the error in the subspace.
    """

    vectors: Floats
    values: Floats
    scores: Callable[[], AxisScores]
    rounding: float


def find_axes(
    rows: Floats, origin: Floats, k: int, *, needs_scores: bool, needs_next: bool = False
) -> Axes:
    """Find k axes of the second moment about `origin`, in the quickest way that is accurate.

    `needs_next` asks for the next eigenvalue itself, and not an estimate.
    """
    (n, d), count = rows.shape, k + needs_next
    axes = _by_lanczos(rows - origin, count) if min(n, d) > _SMALLEST_ITERATED else None
    axes = axes or _by_gram(rows, origin, count, needs_scores)
    # Squaring the rows loses the small eigenvalues. A wide table's scores are their roots.
    smallest = axes.values[k if needs_scores and n < d else k - 1]
    if smallest < _SMALLEST_RESOLVED * axes.values[0]:
        return _by_svd(rows - origin, k)
    return axes._replace(vectors=axes.vectors[:k])


def _by_gram(rows: Floats, origin: Floats, k: int, needs_scores: bool) -> Axes:
    """Decompose the Gram matrix of the columns or of the rows, whichever is smaller."""
    n, d = rows.shape
    count = d if needs_scores else min(k + 1, d)
    if n >= d:
        values, vectors = _top_eigenvectors(_scatter(rows, origin), count)
        rounding = _moment_rounding(values[0] / n, k, d)
        return Axes(
            vectors[:k], values / n, lambda: AxisScores(vectors @ (rows - origin).T), rounding
        )
    centered = rows - origin
    values, lines = _top_eigenvectors(centered @ centered.T, min(count, n))
    # Unlike a division by the singular values, this also serves where they are zero.
    vectors = _orthonormal(lines[:k] @ centered)
    scores = AxisScores(lines * np.sqrt(np.maximum(values, 0))[:, None])
    rounding = _moment_rounding(values[0] / n, k, d)
    return Axes(vectors, np.append(values, 0) / n, lambda: scores, rounding)


def _by_svd(rows: Floats, k: int) -> Axes:
    """Decompose the rows themselves, which is slower but keeps twice the digits."""
    n, d = rows.shape
    lines, singular, vectors = svd(rows, full_matrices=False, check_finite=False)
    # By Wedin's theorem, an error of ε·σ₁ in the rows acts as one of 2ε·σ₁σₖ in the moment.
    rounding = _moment_rounding(2 * singular[0] * singular[k - 1] / n, k, d)
    scores = AxisScores(lines.T * singular[:, None])
    return Axes(vectors[:k], np.append(singular**2, 0) / n, lambda: scores, rounding)


def _moment_rounding(largest: float, k: int, d: int) -> float:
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
        rounding, gap = _moment_rounding(values[0], k, d), values[k - 1] - values[k]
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

    return Axes(vectors[:k], values / n, split, rounding / n)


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
