"""Columns that are known exactly, projected out of a problem and solved for afterwards."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas
from scipy.sparse.linalg import LinearOperator

from riskbound.checks import EPSILON, Floats
from riskbound.uncertain.arrays import column_norms, ratio
from riskbound.uncertain.inputs import check_dense_size

from .data import NominalData


class ExactColumns:
    """An orthonormal basis of the columns that `mask` marks."""

    def __init__(self, data: NominalData, mask: NDArray[np.bool_]) -> None:
        self.data, self.mask = data, mask
        m, count = len(data.b), int(mask.sum())
        self._basis, self._inverse = np.empty((m, 0)), np.empty((0, 0))
        if count:
            check_dense_size((m, count), "The exact columns")
            columns = data.A[:, mask] if data.is_dense else data.A @ _embed(mask, np.eye(count))
            scales = ratio(1.0, column_norms(columns))
            U, s, Vt = np.linalg.svd(columns * scales, full_matrices=False)
            kept = s > max(m, count) * EPSILON * s[0]
            self._basis, self._inverse = U[:, kept], scales[:, None] * Vt[kept].T / s[kept]

    def project(self, U: Floats) -> Floats:
        """Remove the part of a vector, or of each column, that the exact columns explain."""
        return U - self._basis @ (self._basis.T @ U) if self._basis.size else U

    def dual_feasible(self, U: Floats) -> Floats:
        """Return columns of length at most one that are orthogonal to the exact columns."""
        return self.project(U / np.maximum(column_norms(U), 1))

    def remainder(self) -> NominalData:
        """Return the problem in the other columns. Its rounding is that of the whole."""
        data, others = self.data, ~self.mask
        if others.all():
            return data
        A: Any
        if not others.any():
            A = np.empty((len(data.b), 0))
        elif data.is_dense:
            A = data.A.compress(others, axis=1)
            if self._basis.size:
                A = blas.dgemm(-1, self._overlap.T, self._basis.T, 1, A.T, overwrite_c=1).T
        else:
            A = LinearOperator(
                shape=(len(data.b), int(others.sum())),
                dtype=np.float64,
                matvec=lambda x: self.project(data.A @ _embed(others, x)),
                rmatvec=lambda u: (data.A.T @ self.project(u))[others],
            )
        return NominalData(A, self.project(data.b), data.norms[others], data.b_norm)

    def complete(self, X: Floats) -> Floats:
        """Add the exact columns' coefficients to each column of the remainder's solutions."""
        full = _embed(~self.mask, X)
        if self._basis.size:
            left = (self._basis.T @ self.data.b)[:, None] - self._overlap @ X
            full[self.mask] = self._inverse @ left
        return full

    @cached_property
    def _overlap(self) -> Floats:
        return np.asarray((self.data.A.T @ self._basis)[~self.mask].T)


def _embed(mask: NDArray[np.bool_], rows: Floats) -> Floats:
    full = np.zeros((len(mask), *rows.shape[1:]))
    full[mask] = rows
    return full
