"""Solutions proposed for checking, and the way dense data propose them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from riskbound.checks import EPSILON, Floats
from riskbound.uncertain.arrays import column_norms, least_squares, length
from riskbound.uncertain.lstsq.compression import Compression, compressions, inverse_condition
from riskbound.uncertain.lstsq.data import NominalData

from .ridge import RidgeProblem, secular

_MAX_FACTORISATIONS = 8


@dataclass(frozen=True)
class Candidate:
    """A solution and a ridge penalty for each radius.

    The residuals usually prove the lower bounds. Where they are too small to give a direction,
    `lift(duals)` does, at a higher cost. A method that needs a residual gives neither.
    """

    X: Floats
    penalties: Floats
    duals: Floats | None = None
    lift: Callable[[Floats], Floats] = np.asarray
    compression: Compression | None = None


def decompose(short: Compression, tau: float) -> RidgeProblem:
    """Decompose compressed data in the quickest way that keeps enough digits."""
    norms = column_norms(short.data.A)
    easy = (
        short.gram is not None and short.error * norms.max() ** 2 < 1e4 * EPSILON * norms.min() ** 2
    )
    return RidgeProblem.of(short.data, tau, gram=short.gram if easy else None)


def dense_candidates(data: NominalData, rhos: Floats, tau: float) -> Iterator[Candidate]:
    """Yield solutions from the quickest factorisation first."""
    if len(rhos) == 1 and (quick := _by_cholesky(data, float(rhos[0]), tau)):
        yield quick
    for short in compressions(data):
        ridge = decompose(short, tau)
        mu = ridge.penalties(rhos)
        yield Candidate(ridge.solutions(mu), mu, ridge.duals(rhos, mu), short.lift, short)
    if data.is_uneven and not rhos.all():
        # Where large columns are dependent, rounding hides the solution of least norm.
        X = np.where(rhos > 0, ridge.solutions(mu), least_squares(data.A, data.b)[:, None])
        yield Candidate(X, mu, ridge.duals(rhos, mu), short.lift)


def _by_cholesky(data: NominalData, rho: float, tau: float) -> Candidate | None:
    """Find one penalty by Newton's method, whose few factorisations cost less than an SVD.

    The columns may be dependent, since the penalty is added first. One of zero or infinity, or
    too small to outweigh rounding, is left to `RidgeProblem`.
    """
    A, b = data.A, data.b
    if not (rho and 0 < A.shape[1] < len(b)):
        return None
    pull, b_square = A.T @ b, float(b @ b)
    if not (steepest := length(pull)) > (0 if tau else rho * math.sqrt(b_square)):
        return None
    gram, along = (A.T @ A).T, pull / steepest
    # Start from the best fit along the gradient.
    x = along * steepest / max(float(along @ gram @ along), 1e-200)
    mu = rho * math.sqrt(max(b_square - x @ pull, 1e-4 * b_square)) / math.hypot(length(x), tau)
    for _ in range(_MAX_FACTORISATIONS if 1e-200 < mu < 1e200 else 0):
        shifted = gram.copy(order="F")
        shifted.flat[:: len(gram) + 1] += mu
        R, x, failed = lapack.dposv(shifted, pull)
        if failed:
            break
        x_square, half = float(x @ x), lapack.dtrtrs(R, x, trans=1)[0]
        R2 = b_square - float(x @ pull) - mu * x_square
        if 1e-3 * b_square > R2:  # A close fit cancels too many digits.
            R2 = length(A @ x - b) ** 2
        if not 1e-16 * data.b_norm**2 < R2:
            break
        miss, slope = secular(mu, rho, x_square + tau**2, R2, mu * (half @ half))
        if abs(miss) <= 1e-10:
            # A column that lost its digits to the exact ones looks sound in the Gram matrix.
            if (shifted.diagonal() > 1e-12 * data.norms**2).all() and inverse_condition(shifted, R):
                return Candidate(x[:, None], np.array([mu]))
            break
        mu *= math.exp(-miss / max(slope, abs(miss) / 5))
    return None
