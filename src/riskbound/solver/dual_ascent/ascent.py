"""Proximal gradient steps on the dual of a ridge problem, with lengths from Barzilai and Borwein.

Each row has a multiplier, and the coefficients are −Σ multiplier·row/ridge. In the dual a kink is
only a bound, so nothing is smoothed. The steps are quick if the rows are far from dependent, as
they tend to be in a wide table. If they are not quick, the main loop takes over.
"""

import math

import numpy as np

from riskbound.checks import Floats
from riskbound.solver import constants
from riskbound.solver.minimise import Outcome
from riskbound.solver.objective import Objective, Point
from riskbound.solver.row_span import suits_row_span
from riskbound.solver.stopping import StoppingRule

from .row_step import RowStep
from .weights import OutOfTrials, weight_search


def suits_dual_ascent(objective: Objective) -> bool:
    """Say whether the problem has kinks, and a shape on which the dual is worth a try."""
    data, penalty, loss = objective.data, objective.penalty, objective.loss
    if not constants.FEWEST_DUAL_ROWS <= data.n_rows <= 2 * data.n_features:
        return False
    if not (penalty.is_smooth and penalty.ridge and data.parts.is_whole and loss.n_scores == 1):
        return False
    if not (loss.has_kink or (objective.ambiguity.worst_share or 1) < 1):
        return False
    is_sparse = 4 * data.row_cells < min(data.n_rows, data.n_features)
    return is_sparse or (data.n_features >= 2 * data.n_rows and not suits_row_span(objective))


@np.errstate(all="ignore")  # Steps that run off are given up.
def solve_dual(objective: Objective, rule: StoppingRule) -> Outcome | None:
    """Return an outcome whose gap is proved, or None if there is no quick way to one."""
    search = weight_search(objective, rule.scale)
    if search is None:
        return None
    data, ridge = objective.data, objective.penalty.ridge
    rows, lengths = RowStep(objective, search), _StepLengths(objective)
    params, multipliers = np.zeros(objective.shape), np.zeros(data.n_rows)
    scores, wanted, least_moves = multipliers, constants.FIRST_DUAL_PROOF * rule.tol, [1.0]
    most_left = constants.DUAL_STEPS_PER_DIGIT * -math.log10(max(rule.tol, 1e-16))
    for count in range(1, constants.DUAL_STEPS_COUNTED * rule.max_iter):
        accuracy = constants.DUAL_ACCURACY * least_moves[-1] / math.sqrt(data.n_rows) + 1e-15
        give = lengths.diagonal / lengths.length
        search.trials_left += constants.MOST_DUAL_TRIALS
        try:
            change = rows.take(scores, multipliers, give, accuracy) - multipliers
        except OutOfTrials:
            return None
        multipliers = multipliers + change
        # The move that a step of length one would make is about the relative gap.
        move = float(np.abs(change).sum() / (np.abs(multipliers).sum() + 1e-300)) / lengths.length
        least_moves.append(min(least_moves[-1], move))

        if move <= wanted:
            params[:, data.n_features :] = rows.intercept
            point = objective.at(params, scores[None] + rows.intercept)
            gap = point.value - dual_bound(objective, point, search.allowed_weights(), multipliers)
            n_iter, allowed = (
                1 + count // constants.DUAL_STEPS_COUNTED,
                rule.allowed_gap(point.value),
            )
            if rule.report is not None:
                rule.report(n_iter, point.value, gap)
            if gap <= allowed:
                if rule.ceiling is not None and point.value + allowed >= rule.ceiling:
                    return None
                gap = max(gap, rule.rounding(point.value))
                return Outcome(point, gap, True, n_iter, "converged")
            wanted = move * max(allowed / gap, 1e-4)
        if not move > 0 or _is_slow(least_moves, wanted, most_left):
            return None

        params = data.sum_rows(multipliers[None] * (-1 / ridge))
        params[:, data.n_features :] = 0
        last_scores, scores = scores, data.scores(params)[0]
        lengths.learn(change, last_scores - scores)
    return None


def dual_bound(objective: Objective, point: Point, weights: Floats, multipliers: Floats) -> float:
    """Return a number that is at most the optimum, from allowed weights and any multipliers."""
    data, penalty = objective.data, objective.penalty
    slopes = objective.loss.allowed_slopes(
        multipliers[None] / (weights + 1e-100), objective.targets
    )
    if data.center is not None:
        # Level the intercept by easing the steeper side. No loss is negative, so that is allowed.
        up, down = (float(np.maximum(sign * slopes[0], 0) @ weights) for sign in (1, -1))
        slopes *= min(up, down) / (np.where(slopes > 0, up, down) + 1e-300)
    height = objective.tangent_height(point.scores, objective.targets, weights, slopes)
    fall = penalty.fall(point.params, data.sum_rows(weights * slopes))[0]
    return height + penalty.value(point.params) - fall


class _StepLengths:
    """Alternates the long and the short rule of Barzilai and Borwein, as the two disagree.

    Lengths are measured against the `diagonal` of the dual's Hessian, XXᵀ/ridge.
    """

    def __init__(self, objective: Objective) -> None:
        data = objective.data
        squares = data.row_squares(np.ones(data.n_features))
        self.diagonal = np.maximum(squares, squares.mean() / 100 + 1e-100) / objective.penalty.ridge
        self._has_intercept = data.center is not None
        self.length, self._switch, self._short_lengths = 1.0, 0.5, list[float]()

    def learn(self, change: Floats, product: Floats) -> None:
        """Take note of a change in the multipliers, and of the Hessian times that."""
        curvature = float(change @ product)
        if not curvature > 0:
            return
        scales = (change != 0) / self.diagonal
        if self._has_intercept:
            product = product - (scales @ product) / scales.sum()
        long = float((change * self.diagonal) @ change) / curvature
        short = float(curvature / ((product * scales) @ product))
        self._short_lengths = [*self._short_lengths[-2:], short]
        is_short = short < self._switch * long
        self.length = min(self._short_lengths) if is_short else long
        self._switch *= 0.9 if is_short else 1.1


def _is_slow(least_moves: list[float], wanted: float, most_left: float) -> bool:
    """Say whether, at the pace of the later half of the steps, more than `most_left` are left."""
    half, least = len(least_moves) // 2, least_moves[-1]
    if 2 * half < constants.FEWEST_DUAL_STEPS:
        return False
    pace = math.log(least_moves[-half] / least) / half
    return math.log(max(least / (wanted + 1e-300), 2)) > pace * most_left
