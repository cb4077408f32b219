"""The nominal data of a least-squares problem, checked once."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from riskbound.checks import (
    EPSILON,
    Floats,
    InputError,
    check_aligned,
    check_vector,
    describe_nonfinite,
)
from riskbound.uncertain.arrays import column_norms, length, probes
from riskbound.uncertain.inputs import LARGEST, as_floats, check_shape, checked_copy, is_sparse

# Past this ratio of column norms, an error that is small beside the largest swamps the least.
_UNEVEN = 1e6


@dataclass(frozen=True)
class NominalData:
    """A dense, sparse or implicit A, with b, and the sizes that set the level of rounding."""

    A: Any
    b: Floats
    norms: Floats
    b_norm: float

    @property
    def is_dense(self) -> bool:
        return isinstance(self.A, np.ndarray)

    @property
    def is_uneven(self) -> bool:
        """Whether the columns' sizes differ widely, as do timestamps and a column of ones."""
        sizes = self.norms[self.norms > 0]
        return bool(sizes.size and sizes.max() > _UNEVEN * sizes.min())

    def rounding(self, x: Floats) -> Any:
        """Return the size below which the residual of x, or of each column of x, is noise."""
        return 32 * EPSILON * (self.b_norm + self.norms @ np.abs(x))

    def correlations(self, U: Floats) -> Floats:
        """Return |AᵀU|, less the rounding in it, for columns of length at most one."""
        # A factorisation's error is small beside each column, an iteration's beside the largest.
        sizes = self.norms if self.is_dense else np.minimum(self.norms.max(), _UNEVEN * self.norms)
        noise = 8 * EPSILON * sizes
        return np.asarray(np.maximum(np.abs(self.A.T @ U).T - noise, 0).T)

    def check_coefficients(self, x: ArrayLike) -> Floats:
        """Return a copy of the user's x, with a finite number for each column."""
        coefficients = checked_copy(x, "x", ndim=(1,))
        check_shape(coefficients, "x", self.norms.shape, "one coefficient for each column of A")
        return coefficients.copy()

    def densified(self) -> "NominalData":
        """Return the same data with A as an array."""
        if isinstance(self.A, LinearOperator):
            raise TypeError(
                "A is a LinearOperator, which only NormBall accepts; pass the matrix itself."
            )
        return NominalData(as_floats(self.A, "A"), self.b, self.norms, self.b_norm)


def check_data(A: Any, b: ArrayLike) -> NominalData:
    """Return finite data of matching shapes, without copying a float64 array."""
    check_aligned(A=A, b=b)
    if not (is_sparse(A) or isinstance(A, LinearOperator)):
        A = as_floats(A, "A")
    if np.dtype(A.dtype).kind == "c":
        raise TypeError("A must hold real numbers; stack the real and imaginary parts.")
    if len(A.shape) != 2 or 0 in A.shape:
        raise InputError(
            f"A must be a matrix with at least one row and column; got shape {A.shape}. "
            "For a single column use A.reshape(-1, 1)."
        )
    b = check_vector(b, "b", n_rows=A.shape[0])
    if is_sparse(A):
        A = sparse.csr_array(A, dtype=np.float64)
    elif isinstance(A, LinearOperator):
        A = _on_flat_vectors(A)
    with np.errstate(over="ignore", invalid="ignore"):
        norms, b_norm = _measure_columns(A), length(b)
    _check_size("A", float(norms.max()), isinstance(A, np.ndarray) and not norms.any() and A.any())
    _check_size("b", b_norm, b.any())
    return NominalData(A, b, norms, b_norm)


def _on_flat_vectors(A: Any) -> Any:
    """SciPy passes columns of shape (n, 1) to an operator's functions, which few of them expect."""
    return LinearOperator(
        shape=A.shape,
        dtype=np.float64,
        matvec=lambda x: A.matvec(x.ravel()),
        rmatvec=lambda u: A.rmatvec(u.ravel()),
    )


def _measure_columns(A: Any) -> Floats:
    if isinstance(A, np.ndarray):
        norms = column_norms(A)
        if not np.isfinite(norms).all():
            checked_copy(A, "A", ndim=(2,))
        return norms
    if is_sparse(A):
        if not (finite := np.isfinite(A.data)).all():
            entry = int(finite.argmin())
            place = [int(np.searchsorted(A.indptr, entry, "right")) - 1, int(A.indices[entry])]
            raise InputError(
                f"A contains {describe_nonfinite(A.data[entry])} at {place} (counting from 0); "
                "every value must be finite."
            )
        return np.sqrt(np.bincount(A.indices, A.data**2, A.shape[1]))
    tests = probes(8, A.shape[0])
    try:
        samples = np.array([A.rmatvec(probe) for probe in tests], dtype=float)
    except NotImplementedError:
        raise TypeError("A is a LinearOperator without rmatvec; define both products.") from None
    if not np.isfinite(samples).all():
        raise InputError("The operator A returns NaN or infinity; its entries must be finite.")
    if not math.isclose(tests[0] @ (A @ samples[0]), samples[0] @ samples[0], rel_tol=1e-4):
        raise InputError("The operator A's rmatvec is not the transpose of its matvec.")
    return np.asarray(column_norms(samples) / np.sqrt(len(samples)))


def _check_size(name: str, size: float, known_nonzero: Any) -> None:
    if size > LARGEST or (size < 1 / LARGEST and (size > 0 or known_nonzero)):
        raise InputError(
            f"{name} is too {'large' if size > 1 else 'small'} to square safely; change its units "
            f"so that its norm lies between {1 / LARGEST:g} and {LARGEST:g}."
        )
