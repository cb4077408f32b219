"""Tall data turned into n + 1 rows that give every x the same residual norm."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from riskbound.checks import EPSILON, Floats
from riskbound.uncertain.arrays import length, ratio

from .data import NominalData

_MAX_GRAM_CONDITION = 1e7


@dataclass(frozen=True)
class Compression:
    """The short data, and the isometry `lift` from their rows back to the original ones.

    `error` bounds the relative error in a residual norm, beyond the rounding of the data.
    `gram` is AᵀA, where that was formed and is well conditioned.
    """

    data: NominalData
    lift: Callable[[Floats], Floats]
    error: float = 0.0
    gram: Floats | None = None


def compressions(data: NominalData) -> Iterator[Compression]:
    """Yield the quick compression if it is accurate, and then the one that always is."""
    m, n = data.A.shape
    if m <= n + 1 or n == 0:
        yield Compression(data, lambda U: U)
        return
    if quick := _by_cholesky(data):
        yield quick
    yield _by_qr(data)


def inverse_condition(gram: Floats, R: Floats) -> float:
    """Return 1/condition of RᵀR at a unit diagonal, or zero if solves would keep too few digits."""
    scales = 1 / np.sqrt(gram.diagonal())
    size = (np.abs(gram) @ scales * scales).max()
    inverse = float(lapack.dpocon(R * scales, size)[0])
    return inverse if inverse * _MAX_GRAM_CONDITION >= 1 else 0.0


def _by_cholesky(data: NominalData) -> Compression | None:
    A, n = data.A, data.A.shape[1]
    gram = (A.T @ A).T  # It is symmetric, and LAPACK reads this layout without a transposition.
    R, failed = lapack.dpotrf(gram)
    if failed or not (inverse := inverse_condition(gram, R)):
        return None

    def divide(B: Floats, trans: bool = False) -> Floats:
        return np.asarray(lapack.dtrtrs(R, B, trans=trans)[0])

    # b's column comes from a true residual, so that a close fit keeps its digits.
    first = divide(A.T @ data.b, trans=True)
    residual = data.b - A @ divide(first)
    second = divide(A.T @ residual, trans=True)
    leftover = math.sqrt(max(length(residual) ** 2 - length(second) ** 2, 0))

    def lift(U: Floats) -> Floats:
        outside = ratio(U[n], leftover)
        return np.asarray(
            A @ divide(U[:n] - np.outer(second, outside)) + np.outer(residual, outside)
        )

    short = np.zeros((n + 1, n + 1), order="F")
    short[:n, :n], short[:n, n], short[n, n] = R, first + second, leftover
    rows = NominalData(short[:, :n], short[:, n], data.norms, data.b_norm)
    return Compression(rows, lift, EPSILON / inverse, gram)


def _by_qr(data: NominalData) -> Compression:
    m, n = data.A.shape
    stacked = np.empty((m, n + 1), order="F")
    for start in range(0, m, 512):  # Transposing in blocks stays in the cache.
        stacked[start : start + 512, :n] = data.A[start : start + 512]
    stacked[:, n] = data.b
    reflectors, T, _ = lapack.dgeqrt(min(32, n + 1), stacked, overwrite_a=1)
    R = np.triu(reflectors[: n + 1])

    def lift(U: Floats) -> Floats:
        return np.asarray(lapack.dgemqrt(reflectors, T, np.pad(U, ((0, m - n - 1), (0, 0))))[0])

    return Compression(NominalData(R[:, :n], R[:, n], data.norms, data.b_norm), lift)
