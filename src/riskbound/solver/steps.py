"""Choose each step's direction, and decide when a new Hessian is worth its cost."""

import math
from typing import NamedTuple

from riskbound.checks import Floats

from . import constants
from .newton.models import Gram, NewtonModels, QuadraticModel
from .objective import Objective, Point
from .proximal.models import ProximalModels
from .smoothing.kinks import SignEstimates


class Step(NamedTuple):
    """A direction, and the `decrease` in the objective that its slope predicts.

    `rate` is the logarithm of the factor by which a step has lately cut the decrease. A step
    `is_fresh` if it came from a Hessian at its own point.
    """

    direction: Floats
    decrease: float
    rate: float
    is_fresh: bool


class KeptHessian(NamedTuple):
    """A Hessian with which a nearby problem, on the same rows and ridge, may set out."""

    model: QuadraticModel
    gram: Gram | None


class StepSelector:
    """Quasi-Newton steps on top of a Hessian that is renewed only when progress slows.

    Attributes
    ----------
    models : NewtonModels
    next_params : ndarray or None
        Where the last step leads, unless it was taken near kinks.
    """

    def __init__(self, objective: Objective, kept: KeptHessian | None = None) -> None:
        self._objective, self._signs = objective, SignEstimates(objective)
        self._model: QuadraticModel | None
        self._model, gram = (None, None) if kept is None else kept
        smooth = objective.penalty.is_smooth
        self.models = NewtonModels(objective, gram) if smooth else ProximalModels(objective)
        self.next_params: Floats | None = None
        self._last: tuple[Floats, Floats] | None = None  # parameters, and the gradient there
        self._decreases: list[float] = []  # of this Hessian's steps
        self._formed_at = math.inf  # its first decrease, as a share of the objective

    def first_step(self, plain: Objective, zero: Point, gradient: Floats) -> Floats:
        """Return Newton's step for the plain risk at zero."""
        self._model = self.models.build(plain, zero, gradient, first=True)
        if self.models.has_one_gram:
            self._formed_at = constants.FAR
        return self._model.step(zero.params, gradient)

    def step(self, point: Point, gradient: Floats, wanted: float, length: float) -> Step:
        """Return a step, on the way to a decrease of `wanted`.

        `length` is the share of the last step that led here, or zero if none did.
        """
        near_kinks = self._objective.is_near_kinks(point)
        if self._model is not None and not near_kinks and self.models.can_reuse(gradient):
            if self._last is not None:
                self._model.learn(point.params - self._last[0], gradient - self._last[1])
            step = self._step(point, gradient, is_fresh=False)
            enough = step.decrease <= wanted
            if enough or not self._worth_renewing(step, point.value, wanted, length):
                return step
            if self._formed_at < constants.FAR:
                # A Hessian from near the optimum failed, so its sample missed rows that matter.
                self.models.use_all_rows()
        if 0 < length < (constants.SHORT_STEP_ON_KINKS if near_kinks else constants.SHORT_STEP):
            self.models.use_all_rows()
        return self.newton_step(point, gradient, length)

    def newton_step(self, point: Point, gradient: Floats, length: float = 0.0) -> Step:
        """Return the step from a new Hessian."""
        adjusted = self._signs.advance(point, length)
        self._model, self._decreases = self.models.build(self._objective, adjusted, gradient), []
        step = self._step(point, gradient, is_fresh=True)
        self._formed_at = step.decrease / point.value
        return step

    def release(self) -> QuadraticModel:
        """Return the model of the last step, and take no more steps from it."""
        assert self._model is not None
        model, self._model = self._model, None
        return model

    def kept_hessian(self) -> KeptHessian | None:
        """Return the last Hessian, if it could serve a nearby problem."""
        formed = self.models.has_matrix and self._objective.penalty.is_smooth
        return KeptHessian(self._model, self.models.gram) if formed and self._model else None

    def _step(self, point: Point, gradient: Floats, *, is_fresh: bool) -> Step:
        assert self._model is not None
        objective, direction = self._objective, self._model.step(point.params, gradient)
        self._last = point.params, gradient
        self.next_params = None if objective.is_near_kinks(point) else point.params + direction
        slope = objective.first_order_change(point.params, gradient, direction)
        decrease = max(abs(slope), 1e-40 * point.value, 1e-300)
        self._decreases.append(decrease)
        recent = self._decreases[-3:]
        rate = math.log(recent[0] / decrease) / (len(recent) - 1) if recent[1:] else math.inf
        return Step(direction, decrease, rate, is_fresh)

    def _worth_renewing(self, step: Step, value: float, wanted: float, length: float) -> bool:
        """Weigh a Hessian's cost, in steps, against the steps that are still needed."""
        formed_far = self._formed_at > constants.FAR
        cost = self.models.renewal_cost(sampled=formed_far)
        shortest, longest = constants.GOOD_LENGTHS
        is_good = shortest < length < longest or (self.models.has_one_gram and not length)
        if cost < constants.CHEAP_HESSIAN and not is_good:
            return True
        slow = math.log(step.decrease / wanted) > step.rate * (cost + constants.NEWTON_STEPS)
        if step.decrease < constants.NEAR * value:
            return slow
        return (slow or formed_far) and len(self._decreases) > constants.LEAST_SERVICE * cost
