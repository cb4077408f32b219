"""Fit a table that is much wider than it is long, in the span of its rows.

Under a ridge, the best coefficients are a combination of the rows. So if XXᵀ = LLᵀ, the square
table L has the same optimum as X. The products XXᵀ are rounded, so their diagonal is raised by
more than that rounding. This is like giving each row a tiny column of its own, which can only
lower the optimum. A lower bound for L is therefore one for X, and the gap is measured from it to
the objective of the coefficients on X itself.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import solve_triangular

from riskbound.checks import Floats

from . import constants
from .design import as_design
from .minimise import Outcome
from .newton.costs import estimate_costs, factor_time
from .objective import Objective
from .start import ZeroIsOptimal, solve
from .stopping import StoppingRule


def suits_row_span(objective: Objective) -> bool:
    """Say whether the square table is an equal problem, and a quicker one."""
    data, penalty = objective.data, objective.penalty
    if not (penalty.is_smooth and penalty.ridge and data.parts.is_whole):
        return False
    if data.n_features < 2 * data.n_rows or data.n_rows > constants.LARGEST_MATRIX:
        return False
    step = estimate_costs(objective).step
    return factor_time(data.n_rows) < constants.ROW_SPAN_BUDGET * step


def solve_in_row_span(
    objective: Objective, rule: StoppingRule, guess: Floats | None
) -> Outcome | None:
    """Return the outcome, unless it is a collapse. If its gap is not proved, it is only a start."""
    data, n_rows = objective.data, objective.data.n_rows
    factor = data.row_factor()
    if factor is None:
        return None
    square = as_design(factor, intercept=data.center is not None)
    penalty = replace(objective.penalty, n_features=n_rows)
    if guess is not None:
        intercept = guess[:, data.n_features :]
        scores = data.scores(guess) - intercept.sum(axis=1, keepdims=True)
        coef = solve_triangular(factor, scores.T, lower=True, check_finite=False).T
        guess = np.hstack([coef, intercept + _offset(square.center, coef)])
    try:
        outcome = solve(replace(objective, data=square, penalty=penalty), rule, guess)
    except ZeroIsOptimal:
        return None
    coef, intercept = np.hsplit(outcome.point.params, [n_rows])
    params = data.sum_rows(solve_triangular(factor, coef.T, "T", True, check_finite=False).T)
    params[:, data.n_features :] = intercept - _offset(square.center, coef)
    point = objective.at(params)
    gap = max(point.value - (outcome.point.value - outcome.gap), rule.rounding(point.value))
    proved = outcome.gap_is_proved and gap <= rule.allowed_gap(point.value)
    if rule.ceiling is not None and point.value + gap >= rule.ceiling:
        return None
    return outcome._replace(point=point, gap=gap, gap_is_proved=proved)


def _offset(center: Floats | None, coef: Floats) -> Floats | float:
    return 0.0 if center is None else (coef @ center)[:, None]
