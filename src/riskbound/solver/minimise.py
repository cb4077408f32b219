"""The iteration loop."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from riskbound.checks import Floats

from .line_search import Line, search_line
from .objective import EXACT, Objective, Point, Smoothing
from .prover import Prover
from .smoothing import Sharpener, centered_promise, first_smoothing
from .steering import Steering
from .stopping import StoppingRule

Status = Literal["converged", "out of steps", "stalled", "reached target"]

_SHORT_ROW = 80


@dataclass
class Start:
    """A first point, what has been learnt of the curvature, and a smoothing if one is known."""

    point: Point
    steering: Steering
    smoothing: Smoothing | None = None


class Outcome(NamedTuple):
    """Where the loop stopped, and why. The point is not smoothed."""

    point: Point
    gap: float
    gap_is_proved: bool
    n_iter: int
    status: Status
    smoothing: Smoothing = EXACT


def minimise(objective: Objective, start: Start, goal: StoppingRule) -> Outcome:
    """Minimise from `start`, which counts as the first step and is used up.

    The optimum may lie on kinks, of the loss or of the worst case where losses tie. They are
    rounded off, less and less. Where there are none near, the smoothing has no effect at all.

    Without a proof, the gap is a multiple of the promise of Newton's step, plus the slack: what
    the smoothing may hide.
    """
    steering, n_iter = start.steering, 1
    point = _smoothed_start(objective, start, goal)
    prover = Prover(objective, steering, needed=not goal.rough)
    sharpener = Sharpener(objective, steering)
    exact = point.value  # without smoothing, where it was last known
    status: Status
    while True:
        value, slack, near_kinks = (
            point.value,
            objective.slack(point),
            objective.is_near_kinks(point),
        )
        floor = max(goal.target, goal.rounding(goal.scale if near_kinks else 1e-20 * goal.scale))
        if min(value, exact) <= floor:
            status, gap = "reached target" if floor == goal.target else "converged", value
            break
        if not near_kinks:
            narrower = map(min, point.smoothing, first_smoothing(value))
            point = point._replace(smoothing=Smoothing(*narrower))
        allowed, centered = goal.allowed_gap(value), centered_promise(point, slack)
        gradient = objective.gradient(point)
        wanted = centered if slack > allowed else prover.wanted_promise(allowed)
        step = steering.step(point, gradient, wanted)

        exact, margin = value, 5 if near_kinks else 1
        if near_kinks and (steering.promise < max(centered, allowed) or slack > value / 2):
            exact = objective.at(point.params, point.scores).value
            slack, allowed = max(slack - (value - exact), 0.0), goal.allowed_gap(exact)
        if slack + margin * steering.promise <= allowed:
            if not prover.gave_up:
                prover.attempt(point, gradient, exact - allowed, allowed - slack)
            if prover.gave_up and not (goal.rough or steering.is_fresh):
                steering.newton.matrices.be_careful()
                step = steering.newton_step(point, gradient)
        gap = slack + margin * steering.promise
        if goal.report is not None:
            goal.report(n_iter, exact, gap)
        if exact - prover.bound <= allowed or (gap <= allowed and prover.gave_up):
            status = "converged"
            point = point if goal.rough else _polish(objective, point, gradient, step, steering)
            break
        if n_iter >= goal.max_iter:
            status = "out of steps"
            break
        if exact <= floor:
            continue

        n_iter += 1
        if slack > allowed / 3 and steering.promise < centered:
            point = sharpener.sharpen(point, gradient, n_iter, allowed / slack / 5)
            continue
        line = Line.through(objective, point, step, -steering.promise)
        del point  # Its other arrays would be half of the search's memory.
        # On short rows a second trial costs nearly as much as a new step.
        flat = 0.35 if near_kinks or objective.data.row_cells > _SHORT_ROW else 0.65
        found = search_line(objective, line, flat=flat, rounding=goal.rounding(value))
        if found is None:
            point = objective.at(line.params, line.scores, line.smoothing)
            if not steering.newton.matrices.be_careful() and steering.is_fresh:
                status = "converged" if gap <= allowed else "stalled"
                break
            steering.forget()
        else:
            point, steering.step_length = found
        del found, line

    smoothing, point = point.smoothing, objective.with_smoothing(point, EXACT)
    proved_gap, rounding = point.value - prover.bound, goal.rounding(point.value)
    proved = proved_gap <= goal.allowed_gap(point.value) + rounding
    gap = max(proved_gap if proved else min(gap, proved_gap), rounding)
    return Outcome(point, gap, proved, n_iter, status, smoothing)


def _smoothed_start(objective: Objective, start: Start, goal: StoppingRule) -> Point:
    point, smoothing = start.point, start.smoothing
    del start.point  # Or its arrays would last as long as the fit.
    if smoothing is None:
        smoothing = first_smoothing(point.value)
        radius = objective.ambiguity.radius_at(objective.sample.size)
        if goal.ceiling is not None and radius is not None and radius <= 1:
            # Near collapse the losses differ little, and a wide smoothing would blur them all.
            # A larger set keeps it, as its optimum is apt to lie on a kink.
            spread = max(30 * (goal.ceiling - point.value), 0.01 * point.value)
            smoothing = smoothing._replace(of_set=min(smoothing.of_set, 0.3 * spread))
    return objective.with_smoothing(point, smoothing)


def _polish(
    objective: Objective, point: Point, gradient: Floats, step: Floats, steering: Steering
) -> Point:
    """Take a last step: for its exact zeros, or to double the correct digits at no cost."""
    costs, size = steering.newton.costs, point.params.size
    tiny = costs.n_rows <= 800 and size <= 200 and costs.n_rows * size**2 < 1.2e6
    if tiny and not objective.is_near_kinks(point):
        step = step if steering.is_fresh else steering.newton_step(point, gradient)
    elif not objective.penalty.makes_zeros:
        return point
    point = objective.with_smoothing(point, EXACT)
    scores = objective.parts.each(lambda: point.scores + objective.scores(step))
    polished = objective.at(point.params + step, scores)
    return polished if polished.value <= point.value * (1 + 1e-15) else point
