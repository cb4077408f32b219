"""Fit a linear model: arrays in, coefficients and a status out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from riskbound.checks import Floats

from . import constants
from .collinear import shortest_optimum
from .dual_ascent.ascent import solve_dual, suits_dual_ascent
from .losses import Targets
from .minimise import Outcome, Status
from .objective import Objective
from .row_span import solve_in_row_span, suits_row_span
from .start import ZeroIsOptimal, solve
from .steps import StepSelector
from .stopping import StoppingRule
from .threads import suitable_threads

TOL = 1e-8
MAX_ITER = 500


@dataclass(frozen=True)
class Fit:
    """A fitted model. `coef`, `intercept` and the rows' `scores` have a line for each score."""

    coef: Floats
    intercept: Floats
    scores: Floats
    objective: float
    risk: float
    gap: float
    gap_is_proved: bool
    n_iter: int
    status: Status | Literal["collapsed", "separable"]
    collapse_radius: float | None = None


def fit_linear(
    objective: Objective,
    *,
    classify: bool,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    start: tuple[Floats, Floats] | None = None,
    selector: StepSelector | None = None,
    report: Callable[[int, float, float], None] | None = None,
) -> Fit:
    """Minimise `objective`.

    `start` holds the coefficients and intercepts of an earlier fit. A `selector` may bring that
    fit's Hessian, and can be asked afterwards for this one's.
    """
    if objective.ambiguity.moves_features:
        from .transport import fit_with_transport  # It builds on this module.

        def fit_plain(plain: Objective, tol: float, start: tuple[Floats, Floats] | None) -> Fit:
            return fit_linear(
                plain, classify=classify, tol=tol, max_iter=max_iter, start=start, report=report
            )

        return fit_with_transport(objective, fit_plain, classify=classify, tol=tol, start=start)
    at_zero = _value_at_zero(objective, classify)
    kinked = objective.loss.smoothed(1e-9 * at_zero) is not objective.loss
    ceiling = at_zero if classify else None
    rule = StoppingRule(tol, max_iter, at_zero, ceiling, kinked=kinked, report=report)
    if at_zero == 0:
        return _result(objective, Outcome(objective.at_zero(), 0.0, True, 1, "converged"))
    if classify and objective.penalty.is_absent:
        # Separable classes may have no optimum: the loss nears zero as the coefficients grow.
        rule = replace(rule, target=1e-10 * at_zero)

    guess = None if start is None else as_params(objective, *start)
    with suitable_threads(objective.data):
        return _fit(objective, rule, guess, selector)


def _fit(
    objective: Objective, rule: StoppingRule, guess: Floats | None, selector: StepSelector | None
) -> Fit:
    try:
        outcome = solve_dual(objective, rule) if suits_dual_ascent(objective) else None
        if outcome is None and suits_row_span(objective):
            outcome = solve_in_row_span(objective, rule, guess)
        if outcome is None or _lacks_proof(outcome):
            outcome = solve(objective, rule, outcome.point.params if outcome else guess, selector)
        if _lacks_proof(outcome) and outcome.near_kinks and not objective.penalty.is_absent:
            outcome = _solve_again(objective, rule, outcome)
    except ZeroIsOptimal as collapse:
        zero = Outcome(objective.at_zero(), rule.rounding(rule.scale), False, 1, "converged")
        return replace(_result(objective, zero), status="collapsed", collapse_radius=collapse.limit)
    if rule.ceiling and outcome.status == "converged" and outcome.point.value >= rule.ceiling:
        fit = _result(objective, outcome._replace(point=objective.at_zero()))
        radius = objective.ambiguity.radius_at(objective.sample.size)
        return fit if radius == 0 else replace(fit, status="collapsed", collapse_radius=radius)
    if objective.penalty.is_absent:
        outcome = shortest_optimum(objective, outcome, rule)
    fit = _result(objective, outcome)
    return replace(fit, status="separable") if outcome.status == "reached target" else fit


def _lacks_proof(outcome: Outcome) -> bool:
    return not outcome.gap_is_proved and outcome.status != "out of steps"


def _solve_again(objective: Objective, rule: StoppingRule, first: Outcome) -> Outcome:
    """Sharpen the kinks more slowly. Steps crawl along one that was sharpened too soon."""
    steps_left = max(rule.max_iter - first.n_iter, 1)
    slower = replace(rule, centering=constants.SECOND_CENTERING, max_iter=steps_left)
    second = solve(objective, slower)
    is_lower = second.point.value < first.point.value - first.gap
    best = second if second.gap_is_proved or is_lower else first
    return best._replace(n_iter=first.n_iter + second.n_iter)


def as_params(objective: Objective, coef: Floats, intercept: Floats) -> Floats:
    """Return a model as the parameters that score the objective's centered rows."""
    center = objective.data.center
    return coef if center is None else np.column_stack([coef, intercept + coef @ center])


def as_model(objective: Objective, params: Floats) -> tuple[Floats, Floats]:
    """Undo `as_params`."""
    center = objective.data.center
    if center is None:
        return params, np.zeros(len(params))
    coef = params[:, :-1].copy()
    return coef, params[:, -1] - coef @ center


def _value_at_zero(objective: Objective, classify: bool) -> float:
    loss, sample, targets = objective.loss, objective.sample, objective.targets

    def losses(targets: Targets) -> Floats:
        return loss.evaluate(np.zeros((loss.n_scores, targets.shape[-1])), targets)[0]

    if classify:
        # A classifier's rows all have the same loss there.
        return objective.parts.reduce(lambda: float(losses(targets[..., :1])[0]), max)
    return objective.parts.total(lambda: sample.mean(losses(targets)))


def _result(objective: Objective, outcome: Outcome) -> Fit:
    point = outcome.point
    coef, intercept = as_model(objective, point.params)
    return Fit(
        coef,
        intercept,
        point.scores,
        point.value,
        point.worst.value,
        outcome.gap,
        outcome.gap_is_proved,
        outcome.n_iter,
        outcome.status,
    )
