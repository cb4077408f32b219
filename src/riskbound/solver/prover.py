"""Decide when to seek a dual bound, and of which kind."""

import math
from collections.abc import Iterator

from riskbound.checks import Floats

from .duality import Turn, lower_bound
from .objective import Objective, Point
from .sampling import MOST_COPIES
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
        self._expected = math.inf  # what the best proof at hand would lose
        self._staleness = 1.15  # how much more an old Hessian's turn loses than a new one's
        self._may_sample = objective.penalty.is_smooth
        self._least_promise, self._idle_steps = math.inf, 0

    def wanted_promise(self, allowed: float) -> float:
        """Return the promise at which a proof of the gap `allowed` is expected."""
        return allowed / self._caution

    def attempt(self, point: Point, gradient: Floats, needed: float, room: float) -> None:
        """Try for a bound of `needed`, which is `room` under the height of the tangents."""
        steering, penalty, promise = self._steering, self._objective.penalty, self._steering.promise
        fall, scale = penalty.fall(point.params, penalty.without_ridge(point.params, gradient))
        self._expected = fall + (1 - scale) ** 2 * point.value + promise / 2
        for turn in self._turns(point, gradient, room):
            self.bound = max(self.bound, lower_bound(self._objective, point, gradient, turn))
            if self.bound >= needed:
                return
        missed = self._expected if self._expected > room else 30 * room
        self._caution = max(self._caution, missed / promise)
        idle = self._idle_steps + steering.is_fresh
        self._idle_steps = 0 if promise < self._least_promise / 2 else idle
        self._least_promise = min(self._least_promise, promise)
        self.gave_up = self._idle_steps >= _PATIENCE or promise < 1e-30 * point.value

    def _turns(self, point: Point, gradient: Floats, room: float) -> Iterator[Turn]:
        """Yield the turns that are expected to lose less than `room`, the cheapest first."""
        objective, steering = self._objective, self._steering
        newton, promise, n_rows = steering.newton, steering.promise, objective.data.n_rows
        near_kinks = objective.is_near_kinks(point)
        if self._expected <= room:
            # The fewer rows are turned to level the intercept, the further each must go.
            share = 4 * promise / max(room - self._expected, 4 * promise)
            few = max(int(share * n_rows), _FEWEST_TURNED)
            if self._may_sample and not near_kinks and few < n_rows / 8:
                yield Turn(objective.data.draw_evenly(few))
            yield Turn()

        steps_saved = math.log(max(self._expected / room, 1)) / max(steering.rate, 0.1)
        gram = newton.matrices.gram
        if gram and not near_kinks and (gram.copies > 2 or steps_saved > 0.5):
            self._expected = min(self._expected, self._staleness * promise * gram.copies / 2)
            if self._expected <= room:
                yield Turn(gram.rows, gram.inverse(-gradient), curvatures=gram.curvatures)
                self._staleness *= 8
            if self._staleness < 100 and self._expected < room * math.exp(steering.rate):
                return  # One more step is cheaper than a Hessian.

        # Following a Newton step costs a Hessian. On kinks nothing else overcomes rounding.
        if self._may_sample and newton.has_matrix and not point.worst.slack:
            n_rows = newton.costs.rows_to_draw((20 if near_kinks else 5) * point.params.size)
        cheaper = newton.has_matrix and 1.3 * newton.renewal_cost(n_rows) < math.ceil(steps_saved)
        if cheaper or near_kinks or not objective.penalty.is_smooth:
            self._expected = promise * min(newton.costs.n_rows / n_rows, MOST_COPIES) / 2
            if self._expected <= room:
                self._may_sample = False
                # On a kink the weights follow the step too. Elsewhere they add no curvature.
                still = point.worst if point.worst.slack else point.worst._replace(gain=0.0)
                yield newton.exact_turn(point._replace(worst=still), gradient, n_rows)
