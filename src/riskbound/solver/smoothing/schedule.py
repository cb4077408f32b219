"""How widely kinks are rounded off at first, and how that narrows."""

from riskbound.checks import Floats
from riskbound.solver import constants
from riskbound.solver.line_search import Line, search_line
from riskbound.solver.newton.models import QuadraticModel
from riskbound.solver.objective import Objective, Point, Smoothing


def first_smoothing(size: float) -> Smoothing:
    """Return widths to begin with, for losses of about this size."""
    return Smoothing(constants.FIRST_WIDTH * size, constants.FIRST_WIDTH * size)


def centered_decrease(point: Point, slack: float) -> float:
    """Return the decrease under which a point is close enough to its smoothed optimum."""
    width = point.smoothing.of_set if point.worst.slack > slack / 2 else point.smoothing.of_loss
    return min(constants.CENTERED[0] * slack, constants.CENTERED[1] * width)


class SmoothingSchedule:
    """Narrows the smoothing in stages, and faster while they come easily."""

    def __init__(self, objective: Objective) -> None:
        self._objective, self._factor, self._last_step = objective, constants.NARROWING, -2

    def next_factor(self, n_iter: int, enough: float) -> float:
        """Begin a stage, and return its factor on the widths: no smaller than is `enough`."""
        least, most = constants.NARROWING_RANGE
        easy, self._last_step = n_iter - self._last_step <= 2, n_iter
        self._factor = (
            max(constants.SPEED_UP * self._factor, least) if easy else constants.NARROWING
        )
        return max(self._factor, min(enough, most))

    def narrow(
        self, point: Point, gradient: Floats, model: QuadraticModel, factor: float
    ) -> tuple[Point, float]:
        """Narrow the widths and follow the optimum. Return the point, and the step's length."""
        objective = self._objective
        # A width that hides little is left alone: a kink sharper than it need be costs steps.
        slacks = objective.slack(point) - point.worst.slack, point.worst.slack
        cuts = [max(1 - factor * max(slacks) / max(slack, 1e-300), 0) for slack in slacks]

        def narrowed(part: float) -> Point:
            widths = (w * (1 - part * cut) for w, cut in zip(point.smoothing, cuts, strict=True))
            return objective.at(point.params, point.scores, Smoothing(*widths))

        # The gradient's rate of change gives the path's tangent; its full change would overshoot.
        drift = (objective.gradient(narrowed(1e-4)) - gradient) * 1e4
        step, sharper = model.step(point.params, gradient + drift), narrowed(1.0)
        line = Line.through(objective, sharper, step, 0.0)
        slope = objective.slope(sharper, step, line.step_scores)
        slope += objective.penalty.nonsmooth_change(point.params, step)
        flat = constants.FLAT_AFTER_NARROWING
        return search_line(objective, line._replace(slope=slope), flat=flat) or (sharper, 0.0)
