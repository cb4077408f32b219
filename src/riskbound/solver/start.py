"""Find a good first point cheaply, or find that the classifier collapses."""

from dataclasses import replace

from riskbound.ambiguity.collapse import CollapseTest
from riskbound.checks import Floats, Indices

from . import constants
from .arrays import row_dots
from .collapse import collapse_problem, collapse_test
from .design import in_single_precision
from .line_search import Line, search_line
from .minimise import Outcome, minimise
from .newton.costs import estimate_costs
from .objective import EXACT, Objective, Point
from .smoothing.schedule import first_smoothing
from .steps import StepSelector
from .stopping import StoppingRule


class ZeroIsOptimal(Exception):
    """A classifier's search for a start proved that it collapses, from the radius `limit` up."""

    def __init__(self, limit: float | None) -> None:
        self.limit = limit


def solve(
    objective: Objective,
    rule: StoppingRule,
    guess: Floats | None = None,
    selector: StepSelector | None = None,
) -> Outcome:
    """Find a start, and minimise from it. May raise `ZeroIsOptimal`."""
    selector = selector or StepSelector(objective)
    return minimise(objective, _find_start(objective, rule, guess, selector), selector, rule)


def _find_start(
    objective: Objective, rule: StoppingRule, guess: Floats | None, selector: StepSelector
) -> Point:
    """Start from `guess`, from a fit in single precision or to a sample, or a plain Newton step.

    A classifier's losses all tie at zero, where the objective has a kink that traps solvers.
    So it starts lower than zero does, unless there is no such point.
    """
    smoothing, estimate = None, None
    if rough := _fit_in_single_precision(objective, rule, guess, selector):
        guess = rough.point.params if selector.next_params is None else selector.next_params
        smoothing = rough.smoothing
    elif (
        guess is None
        and not selector.models.has_one_gram
        and (rough := _fit_sample(objective, rule))
    ):
        guess, smoothing = rough.point.params, rough.smoothing
        estimate = objective.threshold_near(rough.point)
    del rough
    if guess is not None:
        point = objective.at(objective.penalty.shrink_inside(guess), estimate=estimate)
        if rule.ceiling is None or point.value < rule.ceiling:
            return objective.with_smoothing(point, smoothing or first_smoothing(point.value))
        del point
    point = _step_from_zero(objective, rule, selector)
    return objective.with_smoothing(point, first_smoothing(point.value))


def _step_from_zero(objective: Objective, rule: StoppingRule, selector: StepSelector) -> Point:
    plain = objective.plain()
    zero = plain.at_zero(first_smoothing(rule.scale))
    gradient = plain.gradient(zero)
    step = selector.first_step(plain, zero, gradient)
    if selector.models.has_one_gram:
        return objective.at(step)  # It is the plain optimum, so there is nothing to search for.
    if rule.ceiling is None:
        slope = plain.first_order_change(zero.params, gradient, step)
        point = _search(plain, Line.through(plain, zero, step, slope)) or zero
        return objective.at(point.params, point.scores)

    zero = zero if zero.loss is objective.loss else plain.at_zero()
    found = _leave_zero(objective, zero, step)
    test = collapse_test(objective.ambiguity, objective.sample.size)
    if found is None and test is not None and not rule.rough:
        way_down = _find_way_down(objective, zero, test)
        found = _leave_zero(objective, zero, objective.penalty.shrink_inside(way_down))
    return found or objective.at(step / 2)


def _leave_zero(objective: Objective, zero: Point, step: Floats) -> Point | None:
    line = Line.through(objective, zero, step, 0.0)._replace(smoothing=EXACT, estimate=None)
    # Where all losses tie, the worst case's slope is the worst case of their slopes.
    rises = objective.parts.each(lambda: row_dots(zero.slopes, line.step_scores))
    slope = objective.ambiguity.maximise(rises, objective.sample).value
    del rises
    slope += objective.penalty.nonsmooth_value(step)
    length = 1 + objective.loss.shortfall * min(-slope / zero.value, constants.MOST_GAIN)
    return _search(objective, line._replace(slope=slope), length)


def _search(objective: Objective, line: Line, length: float = 1.0) -> Point | None:
    found = search_line(objective, line, flat=constants.FLAT_AT_START, length=length)
    return found[0] if found else None


def _find_way_down(objective: Objective, zero: Point, test: CollapseTest) -> Floats:
    """Return a direction in which the objective falls from zero, or raise `ZeroIsOptimal`."""
    lasso, guess, least = objective.penalty.lasso, None, 1.0
    factor = test.with_lasso(1.0, 0.0)[1]
    rule = StoppingRule(1e-9, 500, scale=1.0, target=0.0 if lasso else test.target)
    while True:
        outcome = solve(collapse_problem(objective, zero, test, lasso * factor), rule, guess)
        best = outcome.point
        guess, previous = best.params, least
        least, factor = test.with_lasso(best.worst.value, objective.penalty.nonsmooth_value(guess))
        # An unfinished search shows nothing, so the main solver is left to decide.
        if least <= test.target or outcome.status != "converged":
            return guess
        if not lasso or least > previous * (1 - 1e-8):
            raise ZeroIsOptimal(test.limit(min(max(least, test.level), 1.0)))


def _fit_in_single_precision(
    objective: Objective, rule: StoppingRule, guess: Floats | None, selector: StepSelector
) -> Outcome | None:
    """Take the early steps on float32 rows as they are. The `selector` keeps what they show."""
    data = in_single_precision(objective.data) if objective.penalty.is_smooth else None
    if data is None:
        return None
    tol, steps = max(rule.tol, constants.SINGLE_TOL), min(rule.max_iter, constants.SINGLE_STEPS)
    rough = replace(rule, tol=tol, max_iter=steps, rough=True, report=None)
    try:
        return solve(replace(objective, data=data), rough, guess, selector)
    except FloatingPointError:
        return None


def _fit_sample(objective: Objective, rule: StoppingRule) -> Outcome | None:
    rows = _sample_rows(objective)
    if rows is None:
        return None
    smaller, ridge = objective.on_rows(rows), objective.penalty.ridge
    n_rows = smaller.data.n_rows
    # A light ridge is kept as strong against the fewer rows, or they would overfit.
    ridge = max(ridge, min(ridge * objective.data.n_rows, 1) / n_rows)
    smaller = replace(smaller, penalty=replace(objective.penalty, ridge=ridge))
    tol = constants.START_TOL * objective.data.n_columns * objective.loss.n_scores / n_rows
    target = constants.START_TARGET * rule.scale
    rough = StoppingRule(tol, constants.START_STEPS, rule.scale, rule.ceiling, target, rough=True)
    return solve(smaller, rough)


def _sample_rows(objective: Objective) -> Indices | None:
    data, parts, shares = objective.data, objective.parts, objective.sample.shares
    cells = max(constants.START_CELLS_PER_ROW * data.n_rows, constants.START_CELLS)
    wanted = int(min(constants.START_SHARE * data.n_rows, cells / (data.row_cells + 1)))
    if wanted < constants.ROWS_PER_PARAMETER * objective.loss.n_scores * data.n_columns:
        return None
    slow = constants.START_STEP_TIME if parts.is_whole else constants.START_STEP_TIME_IN_PARTS
    if estimate_costs(objective).step < slow:
        return None
    rows = data.draw_evenly(wanted)
    n_drawn, weighs = parts.total(lambda: (rows.size, int(shares is None or shares[rows].any())))
    # Repeated rows share a hash, so a table with few distinct ones may give any number.
    return rows if weighs and wanted / 2 < n_drawn < 2 * wanted else None
