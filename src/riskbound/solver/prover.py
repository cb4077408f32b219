"""Decide when to seek a dual bound, and of which kind."""

import math

from riskbound.checks import Floats

from .duality import lower_bound
from .hessian import MOST_COPIES
from .objective import Objective, Point
from .steering import Steering

_PATIENCE = 5
_FEWEST_TURNED = 500


class Prover:
    """Seeks a dual bound close enough to the objective, at the points where one is likely.

    Attributes
    ----------
    bound : float
        The best lower bound found. No loss is negative, so it starts at zero.
    gave_up : bool
        Whether no proof is to be had: there is no penalty, or rounding stands in the way.
    """

    def __init__(self, objective: Objective, steering: Steering, *, needed: bool) -> None:
        self._objective, self._steering = objective, steering
        self.bound = 0.0
        self.gave_up = not needed or objective.penalty.is_absent
        self._caution = 1.0  # how much smaller than the allowed gap a promise must be
        self._may_sample = objective.penalty.is_smooth
        self._least_promise, self._idle_steps = math.inf, 0

    def wanted_promise(self, allowed: float) -> float:
        """Return the promise at which a proof of the gap `allowed` is expected."""
        return allowed / self._caution

    def attempt(self, point: Point, gradient: Floats, needed: float, room: float) -> None:
        """Try for a bound of `needed`, which is `room` under the height of the tangents."""
        objective, steering = self._objective, self._steering
        penalty, newton, promise = objective.penalty, steering.newton, steering.promise
        fall, scale = penalty.fall(point.params, penalty.without_ridge(point.params, gradient))
        expected = fall + (1 - scale) ** 2 * point.value + promise / 2
        n_rows, near_kinks = newton.costs.n_rows, objective.is_near_kinks(point)
        if expected <= room:
            # The fewer rows are turned to level the intercept, the further each must go.
            few = max(
                int(n_rows * min(4 * promise / (room - expected + 1e-300), 1)), _FEWEST_TURNED
            )
            may_sample = self._may_sample and not near_kinks and few < n_rows / 8
            for n_turned in [few] * may_sample + [n_rows]:
                self.bound = max(self.bound, lower_bound(objective, point, gradient, n_turned))
                if self.bound >= needed:
                    break
        if self.bound >= needed:
            return

        # Following a Newton step costs a Hessian. On kinks nothing else overcomes rounding.
        if self._may_sample and newton.has_matrix and not point.worst.slack:
            n_rows = newton.costs.rows_to_draw((20 if near_kinks else 5) * point.params.size)
        steps_saved = math.ceil(math.log(max(expected / room, 1)) / max(steering.rate, 0.1))
        cheaper = newton.has_matrix and 1.3 * newton.renewal_cost(n_rows) < steps_saved
        if cheaper or near_kinks or not penalty.is_smooth:
            expected = promise * min(newton.costs.n_rows / n_rows, MOST_COPIES) / 2
            if expected <= room:
                bound = lower_bound(objective, point, gradient, n_rows, newton)
                self.bound, self._may_sample = max(self.bound, bound), False
        if self.bound < needed:
            self._caution = max(
                self._caution, (expected if expected > room else 30 * room) / promise
            )
            idle = self._idle_steps + steering.is_fresh
            self._idle_steps = 0 if promise < self._least_promise / 2 else idle
            self._least_promise = min(self._least_promise, promise)
            self.gave_up = self._idle_steps >= _PATIENCE or promise < 1e-30 * point.value
