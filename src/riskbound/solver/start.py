"""Find a good first point cheaply, or find that the classifier collapses."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from riskbound.checks import Floats, Indices

from .collapse import CollapseTest, collapse_problem, collapse_test
from .costs import estimate_costs
from .line_search import Line, search_line
from .minimise import Outcome, Start, minimise
from .objective import EXACT, Objective, Point
from .smoothing import first_smoothing
from .steering import Steering
from .stopping import StoppingRule

# In nanoseconds. Rows in parts cost a visit for every sum, however few they are.
_STEP_WORTH_SAVING = 4e5
_STEP_WORTH_VISITS = 2e7


class Collapse(NamedTuple):
    """Zero is the optimum, as it is from this radius up."""

    limit: float | None


def find_start(
    objective: Objective, goal: StoppingRule, guess: Floats | None = None
) -> Start | Collapse:
    """Start from `guess`, from a fit to a sample of the rows, or from a plain Newton step.

    A classifier's losses all tie at zero, where the objective has a kink that traps solvers.
    So it starts lower than zero does, unless there is no such point.
    """
    steering, smoothing, like = Steering(objective), None, None
    if guess is None and (rough := _fit_sample(objective, goal)):
        guess, smoothing = rough.point.params, rough.smoothing
        like = objective.guess_near(rough.point)
    if guess is not None:
        point = objective.at(objective.penalty.shrink_inside(guess), guess=like)
        if goal.ceiling is None or point.value < goal.ceiling:
            return Start(point, steering, smoothing)
        del point

    plain = objective.plain()
    zero = plain.at_zero(first_smoothing(goal.scale))
    gradient = plain.gradient(zero)
    step = steering.first_step(plain, zero, gradient)
    if goal.ceiling is None:
        slope = float(np.vdot(gradient, step)) + objective.penalty.lasso_change(zero.params, step)
        point = _search(plain, Line.through(plain, zero, step, slope)) or zero
        return Start(objective.at(point.params, point.scores), steering)

    zero = zero if zero.loss is objective.loss else plain.at_zero()
    found = _leave_zero(objective, zero, step)
    test = collapse_test(objective.ambiguity, objective.sample.size)
    if found is None and test is not None and not goal.rough:
        way_down = _find_way_down(objective, zero, test)
        if isinstance(way_down, Collapse):
            return way_down
        found = _leave_zero(objective, zero, objective.penalty.shrink_inside(way_down))
    if found is None:
        return Start(objective.at(step / 2), steering)
    return Start(found, steering)


def _leave_zero(objective: Objective, zero: Point, step: Floats) -> Point | None:
    line = Line.through(objective, zero, step, 0.0)._replace(smoothing=EXACT, guess=None)
    # Where all losses tie, the worst case's slope is the worst case of their slopes.
    rises = objective.parts.each(lambda: np.einsum("ki,ki->i", zero.slopes, line.step_scores))
    slope = objective.ambiguity.maximise(rises, objective.sample).value
    del rises
    slope += objective.penalty.lasso_value(step)
    length = 1 + objective.loss.shortfall * min(-slope / zero.value, 1.5)
    return _search(objective, line._replace(slope=slope), length)


def _search(objective: Objective, line: Line, length: float = 1.0) -> Point | None:
    found = search_line(objective, line, flat=0.15, length=length)
    return found[0] if found else None


def _find_way_down(objective: Objective, zero: Point, test: CollapseTest) -> Floats | Collapse:
    """Return a direction in which the objective falls from zero, if there is one."""
    lasso, guess, least = objective.penalty.lasso, None, 1.0
    factor = test.with_lasso(1.0, 0.0)[1]
    while True:
        problem = collapse_problem(objective, zero, test, lasso * factor)
        goal = StoppingRule(1e-9, 500, scale=1.0, target=0.0 if lasso else test.target)
        start = find_start(problem, goal, guess)
        assert isinstance(start, Start)
        outcome = minimise(problem, start, goal)
        best = outcome.point
        guess, previous = best.params, least
        least, factor = test.with_lasso(best.worst.value, objective.penalty.lasso_value(guess))
        # An unfinished search shows nothing, so the main solver is left to decide.
        if least <= test.target or outcome.status != "converged":
            return guess
        if not lasso or least > previous * (1 - 1e-8):
            return Collapse(test.limit(min(max(least, test.level), 1.0)))


def _fit_sample(objective: Objective, goal: StoppingRule) -> Outcome | None:
    rows = _sample_rows(objective)
    if rows is None:
        return None
    smaller, ridge = objective.on_rows(rows), objective.penalty.ridge
    n_rows = smaller.data.n_rows
    # A light ridge is kept as strong against the fewer rows, or they would overfit.
    ridge = max(ridge, min(ridge * objective.data.n_rows, 1) / n_rows)
    smaller = replace(smaller, penalty=replace(objective.penalty, ridge=ridge))
    # Nothing is gained by solving the sample more closely than it resembles the whole.
    tol = 0.3 * objective.data.n_columns * objective.loss.n_scores / n_rows
    rough = StoppingRule(tol, 12, goal.scale, goal.ceiling, target=1e-3 * goal.scale, rough=True)
    start = find_start(smaller, rough)
    return minimise(smaller, start, rough) if isinstance(start, Start) else None


def _sample_rows(objective: Objective) -> Indices | None:
    n_scores, n_columns = objective.shape
    n_rows = objective.data.n_rows
    # The sample is a copy, so it is held to a few numbers for each row of the table.
    wanted = int(min(n_rows / 8, max(4 * n_rows, 2**19) / (objective.data.row_cells + 1)))
    parts, shares = objective.parts, objective.sample.shares
    worthwhile = _STEP_WORTH_SAVING if parts.is_whole else _STEP_WORTH_VISITS
    if wanted < 20 * n_scores * n_columns or estimate_costs(objective).step < worthwhile:
        return None
    rows = objective.data.draw_evenly(wanted)
    n_drawn, weighs = parts.total(lambda: (rows.size, int(shares is None or shares[rows].any())))
    # Repeated rows share a ticket, so a table with few distinct ones may give any number.
    return rows if weighs and wanted / 2 < n_drawn < 2 * wanted else None
