"""Solutions proposed for checking, and the way dense data propose them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from riskbound.checks import Floats
from riskbound.uncertain.arrays import EPSILON, column_norms, least_squares, length
from riskbound.uncertain.lstsq.compression import Compression, compressions
from riskbound.uncertain.lstsq.data import NominalData

from .ridge import RidgeProblem, secular

_MAX_FACTORISATIONS = 8


@dataclass(frozen=True)
class Candidate:
    """A solution and a ridge penalty for each radius.

    The residuals usually prove the lower bounds. Where they are too small to give a direction,
    `lift(duals)` does, at a higher cost.
    """

    X: Floats
    penalties: Floats
    duals: Floats
    lift: Callable[[Floats], Floats]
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
    for short in compressions(data):
        if len(rhos) == 1 and (quick := _by_cholesky(short, float(rhos[0]), tau)):
            yield quick
        ridge = decompose(short, tau)
        mu = ridge.penalties(rhos)
        yield Candidate(ridge.solutions(mu), mu, ridge.duals(rhos, mu), short.lift, short)
    if data.is_uneven and not rhos.all():
        # Where large columns are dependent, rounding hides the solution of least norm.
        X = np.where(rhos > 0, ridge.solutions(mu), least_squares(data.A, data.b)[:, None])
        yield Candidate(X, mu, ridge.duals(rhos, mu), short.lift)


def _by_cholesky(short: Compression, rho: float, tau: float) -> Candidate | None:
    """Find one penalty by Newton's method, whose few factorisations cost less than an SVD.

    A penalty of zero or infinity, or a rank in doubt, is left to `RidgeProblem`.
    """
    gram, A, b = short.gram, short.data.A, short.data.b
    if gram is None or b[-1] <= 1e-8 * short.data.b_norm:
        return None
    pull = A.T @ b
    if not (tau or length(pull) > rho * length(b)):
        return None
    if not (gram.diagonal() > 1e-12 * short.data.norms**2).all():
        return None
    mu = rho * float(b[-1]) / math.hypot(length(lapack.dtrtrs(A, b)[0][:-1]), tau)
    for _ in range(_MAX_FACTORISATIONS if 1e-200 < mu < 1e200 else 0):
        shifted = gram.copy(order="F")
        shifted.flat[:: len(gram) + 1] += mu
        R, x, _ = lapack.dposv(shifted, pull, overwrite_a=1)
        residual, half = A @ x - b, lapack.dtrtrs(R, x, trans=1)[0]
        miss, slope = secular(mu, rho, x @ x + tau**2, residual @ residual, mu * (half @ half))
        if abs(miss) <= 1e-11:
            dual = residual[:, None] / length(residual)
            return Candidate(x[:, None], np.array([mu]), dual, short.lift)
        mu *= math.exp(-miss / max(slope, abs(miss) / 5))
    return None
