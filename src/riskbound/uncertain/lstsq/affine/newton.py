"""Newton's method on the squared worst residual, smoothed where it has a kink.

With g = Mᵀr and K = (λI − MᵀM)⁻¹, the square is the least λ + ‖r‖² + gᵀKg. At a kink, λ meets the
spectrum of MᵀM. Adding ε²·tr(WᵀKW), for a few fixed columns W, keeps the function convex and λ
clear of the spectrum. Unlike log det, this barrier needs only solves, so long records stay cheap.

Y = K[g, εW] = [δ, Z] has unit norm. It describes a random perturbation with mean δ and covariance
ZZᵀ, and least squares against that is a lower bound.
"""

import math
from dataclasses import dataclass

import numpy as np

from riskbound.checks import EPSILON, Floats
from riskbound.uncertain.arrays import least_squares, length, probes, ratio
from riskbound.uncertain.lstsq.data import NominalData
from riskbound.uncertain.lstsq.result import is_closed
from riskbound.uncertain.trust_region import Gain, Multiplier, find_multiplier

from .directions import Directions

_PLAIN_STEPS = 12
_SMOOTHED_STEPS = 300
_SHRINK = 0.05


@dataclass(frozen=True)
class _NewtonIterate:
    x: Floats
    gain: Gain
    multiplier: Multiplier
    smoothed: float
    bound: float


@dataclass(frozen=True)
class _NewtonDirection:
    """Changes in (x, λ): the Newton step, and the derivative of the minimiser in ε."""

    newton: Floats
    tangent: Floats
    decrement: float
    Y: Floats


def mixed_data(data: NominalData, directions: Directions, Y: Floats) -> tuple[Floats, Floats]:
    """Return the data at Y's first column, stacked on the changes along its others."""
    As, bs = directions.combine(Y.T)
    As[0] += data.A
    bs[0] += data.b
    return As, bs


def lower_bound(data: NominalData, directions: Directions, Y: Floats) -> float:
    """Return the least root mean square residual against the perturbation that Y describes."""
    As, bs = mixed_data(data, directions, Y / max(length(Y), 1))
    A, b = As.reshape(-1, As.shape[2]), bs.ravel()
    return length(A @ least_squares(A, b) - b)


class SmoothedNewton:
    """The best x, multiplier and bounds found so far."""

    def __init__(
        self, data: NominalData, directions: Directions, tol: float, x: Floats, lower: float
    ) -> None:
        self.data, self.directions, self.tol = data, directions, tol
        self.x, self.lower = x, lower
        self.upper = self.shift = math.inf
        self._W = np.empty((directions.count, 0))

    def run(self, guess: float) -> None:
        """Close the gap, or get as near as rounding allows, given a `guess` at the multiplier."""
        if not self.directions.gain(self.x).is_zero:
            self._descend_plainly(guess)
            if not self._done():
                self._follow_barrier()

    def _done(self) -> bool:
        return bool(
            is_closed(self.upper, self.lower, 0.9 * self.tol, self.data.rounding(self.x) / 4)
        )

    def _descend_plainly(self, guess: float) -> None:
        point = self._evaluate(self.x, 0.0, guess)
        for _ in range(_PLAIN_STEPS):
            if point is None or point.multiplier.top is not None:
                return
            step = self._step(point)
            if step.decrement <= 4 * self.tol * point.smoothed:
                self._raise_lower(step.Y)
                if self._done():
                    self._search_line(point, step, 0.0, 1)  # It doubles the digits of x.
                    return
            point = self._search_line(point, step, 0.0, 3)

    def _follow_barrier(self) -> None:
        p, n = self.directions.count, len(self.x)
        # Some optimal Z has rank near √(2n), as in any semidefinite program with n constraints.
        W = np.linalg.qr(probes(p, min(p, math.isqrt(2 * n) + 3)))[0]
        self._W = W * math.sqrt(p / W.shape[1])
        epsilon = 0.05 * (self.upper**2 - self.lower**2)
        point = self._evaluate(self.x, epsilon, self.shift + epsilon)
        for _ in range(_SMOOTHED_STEPS):
            if point is None or epsilon < 16 * EPSILON * point.multiplier.shift:
                return
            step = self._step(point)
            barrier = point.smoothed - point.bound
            if step.decrement > 0.1 * barrier and (
                better := self._search_line(point, step, epsilon, 30)
            ):
                point = better
                continue
            if barrier <= max(1e3 * self.tol, 1e-6) * point.bound:
                point, step = self._center(point, step, epsilon)
            if self._done() or barrier < 1e-13 * point.bound:
                return
            change = step.newton - (1 - _SHRINK) * epsilon * step.tangent
            epsilon *= _SHRINK
            point = self._move(point, change, epsilon)

    def _center(
        self, point: _NewtonIterate, step: _NewtonDirection, epsilon: float
    ) -> tuple[_NewtonIterate, _NewtonDirection]:
        """Take full steps, too small for a line search to judge, until the lower bound settles."""
        for _ in range(6):
            self._raise_lower(step.Y)
            if self._done() or point.bound - self.lower**2 <= 1.5 * (point.smoothed - point.bound):
                break
            point = self._move(point, step.newton, epsilon) or point
            step = self._step(point)
        return point, step

    def _move(self, point: _NewtonIterate, change: Floats, epsilon: float) -> _NewtonIterate | None:
        return self._evaluate(point.x + change[:-1], epsilon, point.multiplier.shift + change[-1])

    def _raise_lower(self, Y: Floats) -> None:
        self.lower = max(self.lower, lower_bound(self.data, self.directions, Y))

    def _evaluate(self, x: Floats, epsilon: float, guess: float) -> _NewtonIterate | None:
        gain, r = self.directions.gain(x), self.data.A @ x - self.data.b
        G = np.column_stack([gain.transpose @ r, epsilon * self._W])
        if gain.is_zero and not epsilon:
            return None
        found = find_multiplier(gain, G, guess=guess, reach=epsilon or 0.1 * abs(guess))
        bound = float(found.shift + r @ r + G[:, 0] @ found.Y[:, 0])
        if bound < self.upper**2:
            self.x, self.upper, self.shift = x, math.sqrt(bound), found.shift
        return _NewtonIterate(
            x, gain, found, bound + float(np.vdot(G[:, 1:], found.Y[:, 1:])), bound
        )

    def _step(self, point: _NewtonIterate) -> _NewtonDirection:
        Y, n = point.multiplier.Y, len(point.x)
        p, k = Y.shape
        As, bs = mixed_data(self.data, self.directions, Y)
        residuals = As @ point.x - bs
        J = np.empty((p, k, n + 1))
        J[:, :, :n] = self.directions.adjoint(residuals).swapaxes(0, 1)
        J[:, :, :n] += (point.gain.transpose @ np.hstack(list(As))).reshape(p, k, n)
        J[:, :, n] = -Y
        KJ = point.multiplier.resolvent(J.reshape(p, -1)).reshape(p * k, n + 1)
        A = As.reshape(-1, n)
        # These are half the derivatives.
        hessian = J.reshape(p * k, n + 1).T @ KJ
        hessian[:n, :n] += A.T @ A
        gradient = np.append(A.T @ residuals.ravel(), (1 - length(Y) ** 2) / 2)
        drift = np.column_stack([np.zeros(p), self._W]).ravel() @ KJ
        scales = ratio(1.0, np.sqrt(np.abs(hessian.diagonal())))[:, None]
        sides = scales * np.array([gradient, drift]).T
        newton, tangent = -(scales * np.linalg.lstsq(scales * hessian * scales.T, sides)[0]).T
        # Y after the step proves a far better bound than Y itself, which is out of balance.
        after = Y + (KJ @ newton).reshape(p, k)
        return _NewtonDirection(
            newton, tangent, -2 * float(gradient @ newton), after / (length(after) or 1)
        )

    def _search_line(
        self, point: _NewtonIterate, step: _NewtonDirection, epsilon: float, tries: int
    ) -> _NewtonIterate | None:
        size = 1.0
        for _ in range(tries):
            trial = self._move(point, size * step.newton, epsilon)
            if trial and trial.smoothed < point.smoothed - 0.1 * size * step.decrement:
                return trial
            size *= 0.4
        return None
