"""Sparse data whose columns differ in size, as counts of words do: preconditioned descent.

A Krylov subspace serves every penalty at once, but cannot be preconditioned, so its steps grow in
number with the largest column. These steps do not, and they store no basis.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.optimize import brentq

from riskbound.checks import EPSILON, Floats
from riskbound.uncertain.arrays import length
from riskbound.uncertain.lstsq.data import NominalData
from riskbound.uncertain.lstsq.result import is_closed

from .candidates import Candidate
from .ridge import dual_value

_MAX_STEPS = 500


def descent_candidates(
    data: NominalData, rho: float, tau: float, tol: float
) -> Iterator[Candidate]:
    """Yield the solution if nonlinear conjugate gradients find it, which needs a residual."""
    A, transpose, squares = data.A, data.A.T, data.norms**2
    if not length(transpose @ data.b) > (0 if tau else rho * length(data.b)):
        return  # The solution is zero.
    # With an exact b the objective has a kink at the start, which this rounds off.
    smoothing = tau or EPSILON * data.b_norm / data.norms.max()
    x, residual = np.zeros(len(squares)), -data.b
    direction, last_gradient, last_size = x, x, math.inf
    for _ in range(_MAX_STEPS):
        R, x_norm = length(residual), length(x)
        if not 1e-3 * data.b_norm < R:  # There is another kink where the residual vanishes.
            return
        N = math.hypot(x_norm, smoothing)
        mu, pull = rho * R / N, transpose @ residual
        gradient = pull + mu * x
        scaled = gradient / (squares + mu)
        # The gap is quadratic in the error of x, so that error is tested too. `scaled` estimates
        # it, and the gradient over μ bounds it.
        if max(100 * length(scaled), length(gradient) / mu) <= math.sqrt(tol) * x_norm:
            gain, correlation = np.array([-data.b @ residual, length(pull)]) / R
            lower = dual_value(np.array(rho), tau, gain, correlation)
            if is_closed(R + rho * N, lower, tol / 10, data.rounding(x)):
                yield Candidate(x[:, None], np.array([mu]))
                return
        size = float(scaled @ gradient)
        if not size > 0:
            return
        # Polak and Ribière's rule, which restarts by itself where the penalty moves quickly.
        direction = max(size - scaled @ last_gradient, 0) / last_size * direction - scaled
        last_gradient, last_size, change = gradient, size, A @ direction
        step = _best_step(_along(residual, change, R), _along(x, direction, N), rho)
        x, residual = x + step * direction, residual + step * change


def _along(vector: Floats, change: Floats, size: float) -> tuple[float, float, float]:
    """Write a norm, at `size` now, as √(speed²·(t − nearest)² + least²) after a step of t."""
    speed = length(change)
    nearest = -float(vector @ change) / speed**2 if speed else 0.0
    return speed, nearest, math.sqrt(max(size**2 - (speed * nearest) ** 2, 1e-16 * size**2))


def _best_step(
    residual: tuple[float, float, float], solution: tuple[float, float, float], rho: float
) -> float:
    """Minimise the first norm plus rho times the second, between their own minimisers."""

    def slope(t: float, speed: float, nearest: float, least: float) -> float:
        return speed**2 * (t - nearest) / math.hypot(speed * (t - nearest), least)

    def total(t: float) -> float:
        return slope(t, *residual) + rho * slope(t, *solution)

    return float(brentq(total, residual[1], solution[1], disp=False))
