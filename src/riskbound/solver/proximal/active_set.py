"""Minimise a quadratic plus an L1 term, with exact zeros.

Once the signs are known that is a linear system, so the method guesses them, solves, and
corrects the guess. Unlike coordinate descent, it is not slowed by the very ill-conditioned
Hessians that kinks give.
"""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from riskbound.checks import Floats
from riskbound.solver import constants
from riskbound.solver.arrays import diagonal_of
from riskbound.solver.conjugate_gradients import Operator, conjugate_gradients
from riskbound.solver.newton.inverse_hessian import Cholesky
from riskbound.solver.newton.preconditioners import Diagonal


class SubspaceHessian(Protocol):
    """A Hessian of at most this `rank`. If it `is_exact`, `solve` inverts it to the last digits."""

    is_exact: bool
    rank: float

    def times(self, step: Floats) -> Floats:
        """Multiply by it."""

    def solve(self, gradient: Floats, free: Floats, ridges: Floats) -> Floats:
        """Solve with its rows and columns where `free` is one, plus a diagonal of `ridges`."""

    def learn(self, step: Floats, gradient_change: Floats) -> None:
        """Take note of the curvature met on a step."""


class FormedHessian:
    """A Hessian that is formed, and kept up by BFGS updates."""

    is_exact = True

    def __init__(self, hessian: Floats, rank: float) -> None:
        # Along collinear columns the L1 term alone decides, and steps must stay finite.
        diagonal_of(hessian)[...] = hessian.diagonal() * (1 + 1e-14) + 1e-100
        self._hessian, self.rank = hessian, rank

    def times(self, step: Floats) -> Floats:
        return (self._hessian @ step.ravel()).reshape(step.shape)

    def solve(self, gradient: Floats, free: Floats, ridges: Floats) -> Floats:
        chosen = np.flatnonzero(free)
        step = np.zeros(gradient.size)
        if chosen.size:
            matrix = self._hessian.take(chosen, axis=0).take(chosen, axis=1)
            diagonal_of(matrix)[...] += ridges.ravel()[chosen]
            step[chosen] = Cholesky(matrix)(gradient.ravel()[chosen])
        return step.reshape(gradient.shape)

    def learn(self, step: Floats, gradient_change: Floats) -> None:
        expected = self.times(step)
        met, modelled = np.vdot(step, gradient_change), np.vdot(step, expected)
        if met > 1e-3 * modelled > 1e-250:
            self._hessian += np.outer(gradient_change, gradient_change / met)
            self._hessian -= np.outer(expected, expected / modelled)


class HessianProducts:
    """A Hessian that is known by its products, and solved to a relative `accuracy`."""

    is_exact, rank = False, math.inf

    def __init__(self, times: Operator, diagonal: Diagonal, accuracy: float) -> None:
        self._times, self._diagonal, self._accuracy = times, diagonal, accuracy
        self._damping = constants.PRODUCT_DAMPING * accuracy**2 * diagonal.spreads

    def times(self, step: Floats) -> Floats:
        product = self._times(step)
        product[:, : self._damping.size] += self._damping * step[:, : self._damping.size]
        return product

    def solve(self, gradient: Floats, free: Floats, ridges: Floats) -> Floats:
        def times(step: Floats) -> Floats:
            return free * (self.times(step) + ridges * step)

        precondition = self._diagonal.inverse(float(ridges.flat[0]), free)
        return conjugate_gradients(
            times, gradient * free, self._accuracy, precondition=precondition
        ).x

    def learn(self, step: Floats, gradient_change: Floats) -> None:
        """It is renewed at every step."""


def minimise_model(
    hessian: SubspaceHessian,
    params: Floats,
    gradient: Floats,
    lassos: Floats,
    ridges: Floats,
    step: Floats,
) -> Floats:
    """Minimise gradient·d + dᵀ(H + ridges)d/2 + lassos·|params + d| over d, from `step`."""
    slope, move, product = gradient, step, None
    kinked, solved, most_entering = lassos > 0, False, params.size
    for _ in range(20 + 2 * params.size if hessian.is_exact else 2):
        if move.any():
            slope = slope + (hessian.times(move) + ridges * move if product is None else product)
        current = params + step
        at_zero = kinked & (current == 0)
        entering = at_zero & (np.abs(slope) > lassos * (1 + 1e-13))
        if solved and not entering.any():
            break
        n_entering = int(np.count_nonzero(entering))
        if hessian.rank < params.size and not ridges.any():
            room = int(hessian.rank - np.count_nonzero(~at_zero))
            most_entering = min(most_entering, max(room // 2, 1))
        if n_entering > most_entering:
            gains = np.where(entering, np.abs(slope) - lassos, 0)
            entering = gains >= np.partition(gains, -most_entering, axis=None)[-most_entering]
        signs = np.sign(np.where(at_zero, -slope, current)) * kinked
        free = (entering | ~at_zero).astype(np.float64)
        orthant = _Orthant(hessian, ridges, current, signs, slope + lassos * signs, free)
        move, product = -hessian.solve(orthant.slope, free, ridges), None
        solved = not orthant.crossing(move).any()
        if not solved:
            move, product = orthant.projected_move(move) or (orthant.truncated_move(move), None)
            if not move.any():
                break
        # With too many entering at once the system is singular, and the guess is of no use.
        if solved or product is not None:
            most_entering += 1 + most_entering // 2
        else:
            most_entering = max(min(most_entering, n_entering) // 4, 1)
        step = np.where(kinked & (current + move == 0), -params, step + move)
    return step


@dataclass(frozen=True)
class _Orthant:
    """The model near `current` while no sign changes, where it is a quadratic with `slope`."""

    hessian: SubspaceHessian
    ridges: Floats
    current: Floats
    signs: Floats
    slope: Floats
    free: Floats

    def crossing(self, move: Floats) -> NDArray[np.bool_]:
        return (self.current + move) * self.signs < 0

    def times(self, move: Floats) -> Floats:
        return self.hessian.times(move) + self.ridges * move

    def projected_move(self, move: Floats) -> tuple[Floats, Floats | None] | None:
        """Stop at zero all that cross. Return the move and its product, if the model falls."""
        rest = self.free.copy()
        while self.hessian.is_exact and self.crossing(move).any():
            rest[self.crossing(move)] = 0
            forced = (rest - self.free) * self.current
            move = forced - self.hessian.solve(self.slope + self.times(forced), rest, self.ridges)
        for length in (1.0,) if self.hessian.is_exact else constants.BACKTRACKING:
            trial = np.where(self.crossing(length * move), -self.current, length * move)
            product = self.times(trial)
            if np.vdot(self.slope + product / 2, trial) < 0:
                return trial, product
        return None

    def truncated_move(self, move: Floats) -> Floats:
        """Hold those that cannot leave zero, and take the rest up to the first crossing."""
        free = self.free
        while (stuck := self.crossing(move) & (self.current == 0)).any():
            free = free * ~stuck
            move = -self.hessian.solve(self.slope, free, self.ridges)
        crossing = self.crossing(move)
        reach = np.where(crossing, -self.current / np.where(crossing, move, 1), 1.0)
        return np.where(crossing & (reach == reach.min()), -self.current, reach.min() * move)
