"""Choose each step's direction, and decide when a new Hessian is worth its cost."""

import math
from typing import TypeAlias

import numpy as np

from riskbound.checks import Floats

from .kinks import SignEstimates
from .matrices import Gram
from .newton import Newton, Stepper
from .objective import Objective, Point
from .proximal import ProximalNewton

# Promises, as shares of the objective: above the first, the curvature has far still to change.
_FAR = 0.1
_NEAR = 1e-3
# More Newton steps than this at one smoothing mean that sampled Hessians miss rows that matter.
_STEPS_A_STAGE = 5

Inheritance: TypeAlias = tuple[Stepper, Gram | None]


class Steering:
    """Quasi-Newton steps on top of a Hessian that is renewed only when progress slows.

    A step's *promise* is the fall in the objective that its slope predicts. `inherited` is the
    Hessian of a nearby problem on the same rows, to set out with.
    """

    def __init__(self, objective: Objective, inherited: Inheritance | None = None) -> None:
        self._objective = objective
        self.newton = (Newton if objective.penalty.is_smooth else ProximalNewton)(objective)
        self._signs = SignEstimates(objective)
        self._stepper: Stepper | None = None
        if inherited is not None:
            self._stepper, self.newton.matrices.gram = inherited
        self._last: tuple[Floats, Floats] | None = None
        # With several scores a Hessian costs more to replace, and its stand-in is poorer.
        several = objective.loss.n_scores > 1
        self._far, self._soon = (3 * _FAR, 10 * _NEAR) if several else (_FAR, _NEAR)
        self._promises: list[float] = []
        self._left = 1.0  # the last promise, as a share of the objective
        self._formed_at = math.inf  # the same, when the Hessian was formed
        self._steps_on_kinks = 0
        self.step_length = 1.0
        self.next_params: Floats | None = None  # where the last step leads

    @property
    def promise(self) -> float:
        """The promise of the last step."""
        return self._promises[-1]

    @property
    def is_fresh(self) -> bool:
        """Whether the last step came from a Hessian at its own point."""
        return len(self._promises) == 1 and self._formed_at < math.inf

    @property
    def rate(self) -> float:
        """The logarithm of the factor by which a step has lately cut the promise."""
        recent = self._promises[-3:]
        if len(recent) == 1:
            return max(-math.log(self._left) / 2, 1.0)
        return math.log(recent[0] / recent[-1]) / (len(recent) - 1)

    def first_step(self, plain: Objective, zero: Point, gradient: Floats) -> Floats:
        """Return Newton's step for the plain risk at zero."""
        self._stepper = self.newton.first_stepper(plain, zero, gradient)
        step = self._stepper.step(zero.params, gradient)
        if self._is_wild(-float(np.vdot(gradient, step)), zero):
            return self.first_step(plain, zero, gradient)
        return step

    def step(self, point: Point, gradient: Floats, wanted: float) -> Floats:
        """Return a step, on the way to a promise of `wanted`."""
        changeable, was_fresh = self._objective.is_near_kinks(point), self.is_fresh
        if self._stepper is not None and not changeable and self.newton.can_reuse(gradient):
            if self._last is not None:
                self._stepper.learn(point.params - self._last[0], gradient - self._last[1])
            step = self._step(point, gradient)
            if self.promise <= wanted or not self._worth_renewing(wanted / point.value):
                return step
            if self._formed_at < self._far:
                # A Hessian from near the optimum failed, so its sample missed rows that matter.
                self.newton.matrices.use_most_rows()
        self._steps_on_kinks += changeable
        # Away from kinks, a new Hessian's step overshoots so far only if it missed rare columns.
        shortest = 0.25 if was_fresh and not changeable else 0.01
        if self._steps_on_kinks > _STEPS_A_STAGE or 0 < self.step_length < shortest:
            self.newton.matrices.use_all_rows()
        return self.newton_step(point, gradient, wanted)

    def newton_step(self, point: Point, gradient: Floats, wanted: float = 0.0) -> Floats:
        """Return the step from a new Hessian."""
        # Solve more closely as the optimum nears, but no more closely than is wanted.
        enough = math.sqrt(wanted / (self._left**1.5 * point.value + 1e-300))
        accuracy = min(max(self._left**0.25, 0.3 * enough, 1e-3), 0.2)
        adjusted = self._signs.adjust(point, self.step_length)
        self._stepper, self._promises = self.newton.stepper(adjusted, gradient, accuracy), []
        step = self._step(point, gradient)
        self._formed_at, self.step_length = self._left, 0.0
        return (
            self.newton_step(point, gradient, wanted)
            if self._is_wild(self.promise, point)
            else step
        )

    def step_for(self, params: Floats, gradient: Floats) -> Floats:
        """Return the last Hessian's step for any gradient."""
        assert self._stepper is not None
        return self._stepper.step(params, gradient)

    def reusable(self) -> Inheritance | None:
        """Return the last Hessian, if it could serve a nearby problem."""
        formed = self.newton.has_matrix and self._objective.penalty.is_smooth
        return (self._stepper, self.newton.matrices.gram) if formed and self._stepper else None

    def forget(self) -> None:
        """Drop the Hessian."""
        self._stepper, self._steps_on_kinks = None, 0

    def _is_wild(self, promise: float, point: Point) -> bool:
        """Give up sampling if a step promises far more than there is: rare columns were missed."""
        return promise > 30 * point.value and self.newton.matrices.use_all_rows()

    def _step(self, point: Point, gradient: Floats) -> Floats:
        step = self.step_for(point.params, gradient)
        self._last, self.next_params = (point.params, gradient), point.params + step
        slope = float(np.vdot(gradient, step))
        slope += self._objective.penalty.lasso_change(point.params, step)
        self._promises.append(max(abs(slope), 1e-40 * point.value, 1e-300))
        self._left = self.promise / point.value
        return step

    def _worth_renewing(self, wanted: float) -> bool:
        """Weigh a Hessian's cost, in steps, against those still needed to promise `wanted`."""
        age, newton = len(self._promises) - 1, self.newton
        formed_far = self._formed_at > max(self._far, 100 * wanted)
        cost = newton.renewal_cost(newton.matrices.n_rows if formed_far else newton.costs.n_rows)
        if cost < 3 and not 0.6 < self.step_length < 1.7:
            return True
        if formed_far and self._left > _NEAR and age + 1 > cost / 2:
            return True
        if age == 0:
            return formed_far and self._left > _NEAR / 10 and cost < 3
        if age < cost / 2 and self._left > self._soon:
            return False
        # Steps from an old Hessian slow down, so the longer it has served the less is expected.
        distance = math.log(self._left / wanted)
        return distance > self.rate * (max(cost - age / 2, cost / 4) + 2 + distance / 8)
