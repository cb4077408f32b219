"""The iteration loop."""

from typing import Literal, NamedTuple

from riskbound.checks import Floats

from . import constants
from .duality.gap_checker import GapChecker
from .line_search import Line, search_line
from .objective import EXACT, Objective, Point, Smoothing
from .smoothing.schedule import SmoothingSchedule, centered_decrease, first_smoothing
from .steps import Step, StepSelector
from .stopping import StoppingRule

Status = Literal["converged", "out of steps", "stalled", "reached target"]


class Outcome(NamedTuple):
    """Where the loop stopped, and why. The point is not smoothed."""

    point: Point
    gap: float
    gap_is_proved: bool
    n_iter: int
    status: Status
    smoothing: Smoothing = EXACT
    near_kinks: bool = False


def minimise(
    objective: Objective, point: Point, selector: StepSelector, rule: StoppingRule
) -> Outcome:
    """Minimise from `point`, which counts as the first step. To save memory, keep no hold on it.

    The optimum may lie on kinks, of the loss or of the worst case where losses tie. They are
    rounded off, less and less. Where there are none near, the smoothing has no effect at all.

    Without a proof, the gap is a multiple of the decrease of Newton's step, plus the slack: what
    the smoothing may hide.
    """
    models, schedule = selector.models, SmoothingSchedule(objective)
    checker = GapChecker(objective, models, needed=not rule.rough)
    n_iter, length = 1, 0.0
    exact = point.value  # without smoothing, where it was last known
    status: Status
    while True:
        value, slack = point.value, objective.slack(point)
        near_kinks = objective.is_near_kinks(point)
        floor = rule.floor(near_kinks)
        if min(value, exact) <= floor:
            status, gap = "reached target" if floor == rule.target else "converged", value
            break
        if not near_kinks:
            narrower = map(min, point.smoothing, first_smoothing(value))
            point = point._replace(smoothing=Smoothing(*narrower))

        # Choose a step.
        allowed, centered = (
            rule.allowed_gap(value),
            rule.centering * centered_decrease(point, slack),
        )
        gradient = objective.gradient(point)
        wanted = centered if slack > allowed else allowed / checker.caution
        step, length = selector.step(point, gradient, wanted, length), 0.0

        # Stop if the gap is proved, or if it looks small and no proof is to be had.
        exact, margin = value, constants.KINK_MARGIN if near_kinks else 1
        if near_kinks and (step.decrease < max(centered, allowed) or slack > value / 2):
            exact = objective.at(point.params, point.scores).value
            slack, allowed = max(slack - (value - exact), 0.0), rule.allowed_gap(exact)
        if slack + margin * step.decrease <= allowed:
            if not checker.gave_up:
                checker.attempt(point, gradient, step, exact - allowed, allowed - slack)
            if checker.gave_up and not (rule.rough or (step.is_fresh and models.estimates_gap)):
                if not models.is_accurate:
                    checker.start_again()
                models.increase_accuracy()
                step = selector.newton_step(point, gradient)
        gap = slack + margin * step.decrease
        if rule.report is not None:
            rule.report(n_iter, exact, gap)
        if exact - checker.bound <= allowed or (gap <= allowed and checker.gave_up):
            status = "converged"
            point = point if rule.rough else _polish(objective, point, gradient, step, selector)
            break
        if n_iter >= rule.max_iter:
            status = "out of steps"
            break
        if exact <= floor:
            continue

        # Narrow the smoothing, or take the step.
        n_iter += 1
        aimed, accepted = constants.SLACK_SHARES
        if slack > accepted * allowed and step.decrease < centered:
            factor = schedule.next_factor(n_iter, aimed * allowed / slack)
            point, length = schedule.narrow(point, gradient, selector.release(), factor)
            continue
        line = Line.through(objective, point, step.direction, -step.decrease)
        del point  # Its other arrays would be half of the search's memory.
        found = search_line(objective, line, flat=constants.FLAT, rounding=rule.rounding(value))
        point, length = found or (objective.at(line.params, line.scores, line.smoothing), 0.0)
        del found, line
        if not length:
            if step.is_fresh and models.is_accurate:
                status = "converged" if gap <= allowed else "stalled"
                break
            models.increase_accuracy()
            selector.release()

    smoothing, point = point.smoothing, objective.with_smoothing(point, EXACT)
    proved_gap, rounding = point.value - checker.bound, rule.rounding(point.value)
    proved = proved_gap <= rule.allowed_gap(point.value) + rounding
    if status == "converged" and not (proved or rule.rough or models.estimates_gap):
        status, gap = "stalled", proved_gap
    gap = max(proved_gap if proved else min(gap, proved_gap), rounding)
    return Outcome(point, gap, proved, n_iter, status, smoothing, near_kinks)


def _polish(
    objective: Objective, point: Point, gradient: Floats, step: Step, selector: StepSelector
) -> Point:
    """Take a last step: for its exact zeros, or to double the correct digits at no cost."""
    n_rows, size = objective.data.n_rows, point.params.size
    tiny = n_rows <= constants.POLISH_ROWS and n_rows * size**2 < constants.POLISH_WORK
    if tiny and not objective.is_near_kinks(point):
        step = step if step.is_fresh else selector.newton_step(point, gradient)
    elif not objective.penalty.makes_zeros:
        return point
    point, direction = objective.with_smoothing(point, EXACT), step.direction
    scores = objective.parts.each(lambda: point.scores + objective.scores(direction))
    polished = objective.at(point.params + direction, scores)
    return polished if polished.value <= point.value * (1 + 1e-15) else point
