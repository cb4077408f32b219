"""Stacks of symmetric matrices: checks, factors and decompositions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from riskbound.checks import Floats, InputError
from riskbound.geometry.inputs import Namer, read_array

# Rounding leaves a singular matrix with a condition number of about 1e16.
SINGULAR = 1e14
_ASYMMETRY = 1e-5  # Above what float32 arithmetic leaves.
_CHUNK_ENTRIES = 2**15


def chunks(stack: Floats) -> list[slice]:
    """Split a stack into parts whose temporaries stay in the processor's cache."""
    step = max(1, _CHUNK_ENTRIES // stack[0].size)
    return [slice(start, start + step) for start in range(0, len(stack), step)]


def read_symmetric(points: Any, name: Namer) -> Floats:
    """Return a stack of exactly symmetric matrices. It may share memory with `points`."""
    stack = read_array(points, name)
    if stack.ndim != 3 or stack.shape[1] != stack.shape[2]:
        raise InputError(
            f"{name(0)} must be a square matrix; got shape {stack.shape[1:]}. "
            "Several matrices go in a list, or an array of shape (n, d, d)."
        )
    if np.array_equal(stack, stack.mT):
        return stack
    symmetric = np.empty(stack.shape)
    scales = np.sqrt(np.abs(np.einsum("ijj->ij", stack)))
    for part in chunks(stack):
        skew = (stack[part] - stack[part].mT) / 2
        np.subtract(stack[part], skew, out=symmetric[part])
        uneven = skew > _ASYMMETRY * scales[part, :, None] * scales[part, None, :]
        if uneven.any():
            i, j, k = np.argwhere(uneven)[0] + (part.start, 0, 0)
            raise InputError(
                f"{name(i)} is not symmetric: entry [{j}, {k}] is {stack[i, j, k]:.7g}, but entry "
                f"[{k}, {j}] is {stack[i, k, j]:.7g}."
            )
    return symmetric


def require_definite(stack: Floats, is_definite: Any, name: Namer) -> None:
    """Refuse the first matrix that was found to be singular or indefinite."""
    if is_definite.all():
        return
    first = int(is_definite.argmin())
    values = np.linalg.eigvalsh(stack[first])
    raise InputError(
        f"{name(first)} is not positive definite: its eigenvalues run from {values[0]:.3g} to "
        f"{values[-1]:.3g}, and the least must exceed {1 / SINGULAR:g} of the largest. Add a small "
        "multiple of the identity, or use space='bures', which takes singular matrices."
    ) from None


def compose(vectors: Floats, values: Floats) -> Floats:
    """Return U·diag(values)·Uᵀ, for one matrix or a stack."""
    return (vectors * values[..., None, :]) @ vectors.mT


def apply(function: Callable[[Floats], Floats], matrix: Floats) -> Floats:
    """Apply a function to the eigenvalues of a symmetric matrix."""
    values, vectors = np.linalg.eigh(matrix)
    return compose(vectors, function(values))


def cholesky(matrices: Floats) -> Floats:
    """Return the lower Cholesky factor of one matrix or a stack."""
    return np.asarray(np.linalg.cholesky(matrices), dtype=np.float64)


def square(root: Floats) -> Floats:
    """Return root·rootᵀ, exactly symmetric."""
    product = root @ root.T
    return (product + product.T) / 2


def decompose(left: Floats, factors: Floats, *, condition: float) -> tuple[Floats, Floats]:
    """Return the left singular vectors, as rows, and singular values of each left·factor.

    An eigendecomposition of the product's square is faster than an SVD, but squares the
    condition number, so matrices whose square exceeds `condition` are done again.
    """
    n, d = len(factors), len(left)
    rows, singular = np.empty((n, d, d)), np.empty((n, d))
    for part in chunks(factors):
        products = left @ factors[part]
        # The copy makes NumPy call gemm, which beats syrk on small matrices.
        values, vectors = np.linalg.eigh(products @ products.mT.copy())
        singular[part] = np.sqrt(np.abs(values))
        hard = ~(values[:, 0] * condition > values[:, -1])
        if hard.any():
            vectors[hard], singular[part][hard], _ = np.linalg.svd(
                products[hard], full_matrices=False
            )
        rows[part] = vectors.mT
    return rows, singular


def squared_singular_values(left: Floats, factors: Floats) -> Floats:
    """Return the rising eigenvalues of each left·factor's square, to rounding in the largest."""
    values = np.empty(factors.shape[:2])
    for part in chunks(factors):
        products = left @ factors[part]
        values[part] = np.linalg.eigvalsh(products @ products.mT.copy())
    return values


def mean_of_composed(rows: Floats, values: Floats, weights: Floats) -> Floats:
    """Return the weighted mean of U·diag(values)·Uᵀ, given each Uᵀ, without forming the terms."""
    d = rows.shape[-1]
    scaled, total = values * weights[:, None], np.zeros((d, d))
    for part in chunks(rows):
        flat = rows[part].reshape(-1, d)
        total += flat.T @ (flat * scaled[part].reshape(-1, 1))
    return (total + total.T) / 2


def pack(stack: Floats) -> Floats:
    """Return the orthonormal coordinates of symmetric matrices."""
    j, k = np.triu_indices(stack.shape[-1])
    flat: Floats = stack.reshape(len(stack), -1).take(j * stack.shape[-1] + k, axis=1)
    flat *= np.where(j == k, 1, np.sqrt(2))
    return flat


def unpack(coordinates: Floats, d: int) -> Floats:
    """Return the symmetric matrix with these orthonormal coordinates."""
    j, k = np.triu_indices(d)
    matrix = np.empty((d, d))
    matrix[j, k] = matrix[k, j] = coordinates / np.where(j == k, 1, np.sqrt(2))
    return matrix
