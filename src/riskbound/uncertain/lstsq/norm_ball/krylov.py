"""Sparse and implicit data: the problem is solved in a growing Krylov subspace."""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.sparse.linalg import lsqr

from riskbound.checks import EPSILON, Floats
from riskbound.uncertain.arrays import column_norms, length, ratio
from riskbound.uncertain.lstsq.data import NominalData

from .candidates import Candidate
from .ridge import RidgeProblem, dual_value

MAX_STEPS = 2_000
MAX_BASIS_ENTRIES = 125_000_000


class Bidiagonalisation:
    """Golub–Kahan steps from b. Only the right vectors are kept, and kept orthogonal."""

    def __init__(self, data: NominalData) -> None:
        self.data, self._transpose = data, data.A.T
        n = data.A.shape[1]
        self.limit = min(n, MAX_STEPS, max(MAX_BASIS_ENTRIES // n, 5))
        self.V = np.empty((0, n))
        self._betas, self._alphas = [length(data.b)], list[float]()
        self._u = ratio(data.b, self._betas[0])
        self._next = np.asarray(self._transpose @ self._u, dtype=float)

    @property
    def coupling(self) -> float:
        """The size of the term that leaves the subspace: zero once it holds the solution."""
        size = length(self._next)
        return size if size > 8 * EPSILON * max(self._alphas + self._betas[1:], default=0) else 0.0

    def grow(self) -> bool:
        """Take some more steps, and say whether there was room for any."""
        start = steps = len(self.V)
        room = min(max(5, start // 4), self.limit - start)
        V = np.concatenate([self.V, np.empty((room, self.V.shape[1]))])
        while steps < len(V) and (alpha := self.coupling):
            V[steps] = self._next / alpha
            u = self.data.A @ V[steps] - alpha * self._u
            beta = length(u)
            self._u = u / beta if beta > 8 * EPSILON * alpha else np.zeros_like(u)
            self._alphas.append(alpha)
            self._betas.append(beta)
            v = self._transpose @ self._u - beta * V[steps]
            steps += 1
            before = length(v)
            v -= V[:steps] @ v @ V[:steps]
            if length(v) < before / 2:
                v -= V[:steps] @ v @ V[:steps]
            self._next = v
        self.V = V[:steps]
        return steps > start

    def short(self) -> NominalData:
        """Return the bidiagonal problem."""
        steps = len(self.V)
        B = np.eye(steps + 1, steps) * self._alphas + np.eye(steps + 1, steps, -1) * self._betas[1:]
        scale = np.full(steps, self.data.norms.max() / max(steps, 1))
        return NominalData(B, self._betas[0] * np.eye(1, steps + 1)[0], scale, self.data.b_norm)

    def lift(self, coordinates: Floats) -> Floats:
        """Combine the left vectors, which are made again instead of stored."""
        u = ratio(self.data.b, self._betas[0])
        total = np.outer(u, coordinates[0])
        steps = zip(self.V, self._alphas, self._betas[1:], coordinates[1:], strict=True)
        for v, alpha, beta, row in steps:
            u = (self.data.A @ v - alpha * u) / (beta or 1)
            total += np.outer(u, row)
        # They drift from orthogonality as the residual vanishes, so Aᵀu is steered back.
        B = self.short().A
        miss = B.T @ coordinates - self.V @ (self._transpose @ total)
        return np.asarray(total + self.data.A @ (self.V.T @ np.linalg.lstsq(B.T @ B, miss)[0]))


def krylov_candidates(
    data: NominalData, rhos: Floats, tau: float, tol: float
) -> Iterator[Candidate]:
    """Yield solutions whenever the subspace promises a closed gap, and when it is full."""
    basis = Bidiagonalisation(data)
    basis.grow()
    while True:
        short = basis.short()
        ridge = RidgeProblem.of(short, tau)
        mu = ridge.penalties(rhos)
        Y, duals = ridge.solutions(mu), ridge.duals(rhos, mu)
        values = column_norms(short.A @ Y - short.b[:, None])
        values += rhos * np.hypot(column_norms(Y), tau)
        escape = basis.coupling * np.abs(duals[-1])
        correlation = np.hypot(np.minimum(column_norms(short.A.T @ duals), rhos), escape)
        correlation = np.maximum(correlation - EPSILON * data.norms.min(), 0)
        gaps = values - dual_value(rhos, tau, -short.b @ duals, correlation)
        # The gap is quadratic in the error of x, so a few more steps buy x its digits.
        promising = (gaps <= 1e-3 * tol * values + short.rounding(Y) / 4).all()
        stalled = (escape <= EPSILON * data.norms.max() / 8).all()
        full = len(basis.V) == basis.limit
        if promising or stalled or full:
            yield Candidate(basis.V.T @ Y, mu, duals, basis.lift)
        if stalled or not basis.grow():
            break
    if not stalled and basis.limit < data.A.shape[1]:
        found = [_by_lsqr(data, rho, tau, start) for rho, start in zip(rhos, mu, strict=True)]
        X, penalties = np.array([x for x, _ in found]).T, np.array([at for _, at in found])
        # An optimal u has Aᵀu = −ρx/N. The least such u serves where the residual is zero.
        targets = -rhos * ratio(X, np.hypot(column_norms(X), tau))
        yield Candidate(
            X, penalties, targets, lambda T: np.array([_lsqr(data.A.T, t) for t in T.T]).T
        )


def _lsqr(A: Any, b: Floats, mu: float = 0.0) -> Floats:
    limit = 10 * min(A.shape)
    return np.asarray(
        lsqr(A, b, math.sqrt(mu), atol=EPSILON, btol=EPSILON, conlim=0, iter_lim=limit)[0]
    )


def _by_lsqr(data: NominalData, rho: float, tau: float, start: float) -> tuple[Floats, float]:
    """Search for the penalty with a damped LSQR solve at each trial, in little memory."""

    @cache
    def miss(at: float) -> float:
        x = _lsqr(data.A, data.b, math.exp(at))
        return math.exp(at) * math.hypot(length(x), tau) / rho / length(data.A @ x - data.b) - 1

    if math.isinf(start):
        return np.zeros(data.A.shape[1]), start
    if not rho:
        return _lsqr(data.A, data.b), 0.0
    floor = math.log(1e-10 * min(data.norms.max() ** 2, start or math.inf))
    low = high = math.log(start) if start else floor
    while miss(high) < 0:
        low, high = high, high + 2
    while miss(low) > 0 and low > floor:
        low, high = low - 2, low
    if miss(low) > 0:
        return _lsqr(data.A, data.b), 0.0
    mu = math.exp(brentq(miss, low, high, xtol=1e-10))
    return _lsqr(data.A, data.b, mu), mu
