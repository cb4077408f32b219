"""Decide when to seek a dual bound, and of which kind."""

import math
from collections.abc import Iterator

from riskbound.checks import Floats
from riskbound.solver import constants
from riskbound.solver.newton.models import NewtonModels
from riskbound.solver.objective import Objective, Point
from riskbound.solver.steps import Step

from .bound import DualCorrection, lower_bound


class GapChecker:
    """Seeks a dual bound close enough to the objective, at the points where one is likely.

    Attributes
    ----------
    bound : float
        The best lower bound found. No loss is negative, so it starts at zero.
    gave_up : bool
        Whether no proof is to be had: there is no penalty, or rounding stands in the way.
    caution : float
        How much smaller than the allowed gap a decrease must be for a proof to be expected.
    """

    def __init__(self, objective: Objective, models: NewtonModels, *, needed: bool) -> None:
        self._objective, self._models, self.bound = objective, models, 0.0
        self._is_possible = needed and not objective.penalty.is_absent
        self.start_again()

    def start_again(self) -> None:
        """Forget the failures so far, which better steps may not repeat."""
        self.gave_up, self.caution = not self._is_possible, 1.0
        self._staleness = constants.STALENESS[0]
        self._least_decrease, self._idle_steps = math.inf, 0

    def attempt(
        self, point: Point, gradient: Floats, step: Step, needed: float, room: float
    ) -> None:
        """Try for a bound of `needed`, which is `room` under the height of the tangents."""
        least_loss = math.inf
        for loss, correction in self._corrections(point, gradient, step, room):
            least_loss = min(least_loss, loss)
            if loss <= room:
                bound = lower_bound(self._objective, point, gradient, correction)
                self.bound = max(self.bound, bound)
                if self.bound >= needed:
                    return
        missed = least_loss if least_loss > room else constants.SETBACK * room
        self.caution = max(self.caution, missed / step.decrease)
        progress = step.decrease < self._least_decrease / 2
        self._idle_steps = 0 if progress else self._idle_steps + step.is_fresh
        self._least_decrease = min(self._least_decrease, step.decrease)
        lost_in_rounding = step.decrease < 1e-30 * point.value
        self.gave_up = self._idle_steps >= constants.PATIENCE or lost_in_rounding

    def _corrections(
        self, point: Point, gradient: Floats, step: Step, room: float
    ) -> Iterator[tuple[float, DualCorrection]]:
        """Yield corrections, the cheapest first, with what each is expected to lose."""
        objective, models, penalty = self._objective, self._models, self._objective.penalty
        smooth = penalty.is_smooth and not objective.is_near_kinks(point)
        fall, scale = penalty.fall(point.params, gradient - penalty.ridge_gradient(point.params))
        loss = fall + (1 - scale) ** 2 * point.value + step.decrease / 2
        # The fewer rows are corrected to level the intercept, the further each must go.
        share = 4 * step.decrease / max(room - loss, 4 * step.decrease)
        few = max(int(share * objective.data.n_rows), constants.FEWEST_CORRECTED)
        if smooth and few < constants.MOST_CORRECTED * objective.data.n_rows:
            yield loss, DualCorrection(objective.data.draw_evenly(few))
        yield loss, DualCorrection()

        if smooth and (gram := models.gram):
            drawn = gram.drawn
            loss = min(loss, self._staleness * step.decrease * drawn.mean_copies / 2)
            yield loss, DualCorrection(drawn.rows, gram.inverse(-gradient), drawn.curvatures)
            if loss <= room:
                self._staleness *= constants.STALENESS[1]
                loss = self._staleness * step.decrease * drawn.mean_copies / 2

        # Following a Newton step costs a Hessian. On kinks nothing else overcomes rounding.
        steps_saved = math.log(max(loss / room, 1)) / max(step.rate, 0.1)
        if not smooth or (models.has_matrix and models.renewal_cost(sampled=False) < steps_saved):
            # On a kink the weights follow the step too. Elsewhere they add no curvature.
            still = point.worst if point.worst.slack else point.worst._replace(gain=0.0)
            direction = models.exact_step(point._replace(worst=still), gradient)
            yield step.decrease / 2, DualCorrection(step=direction)
