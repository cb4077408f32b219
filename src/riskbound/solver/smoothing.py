"""How widely kinks are rounded off at first, and how that narrows."""

from riskbound.checks import Floats

from .line_search import Line, search_line
from .objective import Objective, Point, Smoothing
from .steering import Steering

_FIRST_WIDTH = 0.3
_FACTOR = 0.15


def first_smoothing(size: float) -> Smoothing:
    """Return widths to begin with, for losses of about this size."""
    return Smoothing(_FIRST_WIDTH * size, _FIRST_WIDTH * size)


def centered_promise(point: Point, slack: float) -> float:
    """Return the promise under which a point is close enough to its smoothed optimum."""
    width = point.smoothing.of_set if point.worst.slack > slack / 2 else point.smoothing.of_loss
    return min(0.1 * slack, 0.01 * width)


class Sharpener:
    """Narrows the smoothing in stages, and makes them longer while they come easily."""

    def __init__(self, objective: Objective, steering: Steering) -> None:
        self._objective, self._steering = objective, steering
        self._factor, self._last_step = _FACTOR, -2

    def sharpen(self, point: Point, gradient: Floats, n_iter: int, enough: float) -> Point:
        """Narrow by no more than the factor `enough`, and follow the path of the optimum."""
        objective, steering = self._objective, self._steering
        self._factor = max(0.4 * self._factor, 0.01) if n_iter - self._last_step <= 2 else _FACTOR
        self._last_step, factor = n_iter, max(self._factor, min(enough, 0.3))
        # A width that hides little is left alone: a kink sharper than it need be costs steps.
        slacks = objective.slack(point) - point.worst.slack, point.worst.slack
        cuts = [max(1 - factor * max(slacks) / max(slack, 1e-300), 0) for slack in slacks]

        def narrowed(part: float) -> Point:
            widths = (w * (1 - part * cut) for w, cut in zip(point.smoothing, cuts, strict=True))
            return objective.at(point.params, point.scores, Smoothing(*widths))

        # The gradient's rate of change gives the path's tangent; its full change would overshoot.
        drift = (objective.gradient(narrowed(1e-4)) - gradient) * 1e4
        step = steering.step_for(point.params, gradient + drift)
        steering.forget()
        sharper = narrowed(1.0)
        line = Line.through(objective, sharper, step, 0.0)
        slope = objective.slope(sharper, step, line.step_scores)
        slope += objective.penalty.lasso_change(point.params, step)
        found = search_line(objective, line._replace(slope=slope), flat=0.05)
        if found is None:
            return sharper
        sharper, steering.step_length = found
        return sharper
