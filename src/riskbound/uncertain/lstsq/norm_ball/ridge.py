"""The unstructured problem in the singular basis, where it is a search for one number."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.linalg import lapack

from riskbound.checks import EPSILON, Floats
from riskbound.uncertain.arrays import column_norms, length, ratio
from riskbound.uncertain.lstsq.data import NominalData


@dataclass(frozen=True)
class RidgeProblem:
    """A = U·diag(s)·Vᵀ and b = U·c + leftover·outside, with weight `tau` on b's perturbation."""

    U: Floats
    s: Floats
    V: Floats
    c: Floats
    outside: Floats
    leftover: float
    tau: float

    @classmethod
    def of(cls, data: NominalData, tau: float, *, gram: Floats | None = None) -> Self:
        """Decompose dense data, counting as zero what is only rounding.

        Give AᵀA as `gram` where it is well conditioned: that is twice as fast as an SVD.
        """
        if gram is not None:
            squares, V = np.linalg.eigh(gram)
            s = np.sqrt(squares)
            U = data.A @ V / s
        elif data.is_uneven:
            U, s, V = _jacobi_svd(data.A)
        else:
            U, s, Vt = np.linalg.svd(data.A, full_matrices=False)
            V = Vt.T
        # Noise in a direction comes from the columns it uses, at their size before projection.
        largest = 0 if data.is_uneven else s.max(initial=0)
        kept = s > EPSILON * (32 * (data.norms @ np.abs(V)) + 8 * largest)
        U, s, V = U[:, kept], s[kept], V[:, kept]
        c = U.T @ data.b
        rest = data.b - U @ c
        again = U.T @ rest
        c, rest = c + again, rest - U @ again
        leftover = length(rest)
        if length(c) <= 8 * EPSILON * data.b_norm:
            c = np.zeros_like(c)
        # Least squares can be huge on ill-conditioned data, and its rounding with it.
        if leftover <= min(data.rounding(V @ (c / s)), 1e-10 * data.b_norm) / 4:
            leftover = 0.0
        return cls(U, s, V, c, ratio(rest, leftover), leftover, tau)

    def robustness(self) -> float:
        """Return the largest radius at which least squares is the solution."""
        if not self.c.any():
            return math.inf
        return 0.0 if self.leftover else self._plain_size() / length(self.c / self.s**2)

    def penalties(self, rhos: Floats) -> Floats:
        """Return the ridge penalty μ of each radius."""
        mu = np.zeros(len(rhos))
        b_size = math.hypot(length(self.c), self.leftover)
        largest = length(self.s * self.c) / b_size if b_size else 0.0
        sought = rhos > self.robustness()
        if not self.tau:
            mu[sought & (rhos >= largest)] = math.inf
            sought &= rhos < largest
        if sought.any():
            rho = rhos[sought]
            high = ratio(self.s.max() ** 2 * rho, largest - rho, math.inf)
            high = np.minimum(high, ratio(rho * b_size, self.tau, math.inf))
            low = rho * self.leftover / self._plain_size()
            low = low if self.leftover else np.full_like(rho, EPSILON * self.s.min() ** 2)
            tiny = np.finfo(float).tiny
            mu[sought] = self._find_roots(rho, *np.log(np.maximum([low, high], tiny)))
        return mu

    def solutions(self, mu: Floats) -> Floats:
        """Return x for each penalty, as columns."""
        return self.V @ ((self.s * self.c)[:, None] / (self.s[:, None] ** 2 + mu))

    def duals(self, rhos: Floats, mu: Floats) -> Floats:
        """Return the dual vector u of each solution, as columns."""
        shrinkage = 1 / (1 + ratio(self.s[:, None] ** 2, mu, math.inf))
        residuals = self.U @ (shrinkage * self.c[:, None]) + self.leftover * self.outside[:, None]
        duals = -ratio(residuals, column_norms(residuals))
        if not self.leftover:
            limit = ratio(self.U @ (self.c / self.s**2), self._plain_size())
            duals[:, mu == 0] = -np.outer(limit, rhos[mu == 0])
        return duals

    def _plain_size(self) -> float:
        return math.hypot(length(self.c / self.s), self.tau)

    def _find_roots(self, rho: Floats, low: Floats, high: Floats) -> Floats:
        """Solve μN/R = ρ by Newton's method in logarithms, with bisection as a guard."""
        squares, c = self.s[:, None] ** 2, self.c[:, None]
        at = np.minimum(low if self.leftover else (low + high) / 2, high)
        for _ in range(100):
            mu = np.exp(at)
            shrinkage = mu / (squares + mu)
            x2, r2 = (self.s[:, None] * c / (squares + mu)) ** 2, (shrinkage * c) ** 2
            N2, R2 = x2.sum(axis=0) + self.tau**2, r2.sum(axis=0) + self.leftover**2
            miss, slope = secular(mu, rho, N2, R2, (x2 * shrinkage).sum(axis=0))
            done = (np.abs(miss) <= 1e-13) | (high - low <= 1e-13)
            if done.all():
                break
            low, high = np.where(miss < 0, at, low), np.where(miss > 0, at, high)
            newton = at - ratio(miss, slope, math.inf)
            inside = (low < newton) & (newton <= high + 1e-13)
            at = np.where(done, at, np.where(inside, newton, (low + high) / 2))
        return np.exp(at)


def _jacobi_svd(A: Floats) -> tuple[Floats, Floats, Floats]:
    """Return U, s and V. Unlike the usual SVD, this is as accurate in any units of the columns."""
    if len(A) < A.shape[1]:
        return _jacobi_svd(A.T)[::-1]
    s, U, V, scales, _, _ = lapack.dgejsv(A, joba=2)
    return U, s * (scales[0] / scales[1]), V


def secular(mu: Any, rho: Any, N2: Any, R2: Any, w: Any) -> tuple[Any, Any]:
    """Return log(μN/ρR), which is zero at the penalty of ρ, and its slope against log μ.

    N² is ‖x‖² + τ², R is the residual norm, and w is μ·xᵀ(AᵀA + μI)⁻¹x.
    """
    miss = np.log(mu) - np.log(rho) + np.log(N2) / 2 - np.log(R2) / 2
    return miss, 1 - w / N2 - mu * w / R2


def dual_value(rhos: Floats, tau: float, gain: Floats, correlation: Floats) -> Floats:
    """Return the lower bound that u proves, from gain = −bᵀu and correlation = ‖Aᵀu‖.

    It is the largest t·gain + τ·w with 0 ≤ t ≤ 1 and (t·correlation)² + w² ≤ ρ².
    """
    gain = np.maximum(gain, 0)
    best = ratio(rhos * ratio(gain, np.hypot(gain, tau * correlation)), correlation, 1.0)
    t = np.minimum(best, 1)
    return np.asarray(t * gain + tau * np.sqrt(np.maximum(rhos**2 - (t * correlation) ** 2, 0)))
