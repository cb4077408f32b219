"""Estimate each row's loss under the model that leaves it out, from one fit to all the rows.

Leaving a row out takes its term from the gradient and from the Hessian H. With weighted slope g,
curvature c and q = xᵀH⁻¹x, one Newton step then moves its own score by g·q/(1 − c·q). The set's
constraints are left out of H: that changes a score by 1/n, where the move is about d/n.
"""

import numpy as np

from riskbound.ambiguity import AmbiguitySet
from riskbound.checks import Floats, Indices
from riskbound.solver import Fit, Objective
from riskbound.solver.arrays import diagonal_of, row_dots
from riskbound.solver.fit import as_params
from riskbound.solver.newton.hessian import row_curvatures
from riskbound.solver.newton.inverse_hessian import Cholesky
from riskbound.solver.objective import Point

from .fitting import LinearProblem
from .folds import HeldOutLosses, continuation_of
from .ridge_path import RidgePath

# With fewer rows, folds are quick, and one Newton step is less to be trusted.
_FEWEST_ROWS = 1000
_FEWEST_ROWS_A_COLUMN = 20
# Under the squared loss the step is exact at radius 0, and errs only as the weights move.
_FEWEST_ROWS_A_COLUMN_IF_QUADRATIC = 10
_MOST_COLUMNS = 500
_CELLS_IN_BLOCK = 2**17


def suits_leave_one_out(problem: LinearProblem, units: Indices | None) -> bool:
    """Say whether this is a long, smooth problem with one score, on rows that count alike."""
    objective, (n_scores, n_columns) = problem.objective, problem.objective.shape
    loss, penalty = objective.loss, objective.penalty
    is_smooth = loss.is_quadratic or loss.link == "logit"
    is_smooth &= objective.ambiguity.divergence_order is not None
    is_ridge = not penalty.l1_ratio and penalty.is_smooth
    per_column = _FEWEST_ROWS_A_COLUMN_IF_QUADRATIC if loss.is_quadratic else _FEWEST_ROWS_A_COLUMN
    is_long = objective.data.n_rows >= max(_FEWEST_ROWS, per_column * n_columns)
    alike = units is None and objective.sample.shares is None
    if not (is_smooth and is_ridge and is_long and alike and n_scores == 1):
        return False
    # A class's only row would leave no model behind.
    has_lone_row = problem.n_classes and np.bincount(problem.y).min() <= 1
    return n_columns <= _MOST_COLUMNS and not has_lone_row


class LeaveOneOut(HeldOutLosses):
    """Fits one setting to all the rows, and estimates the loss of each as if it were left out."""

    def __init__(self, problem: LinearProblem) -> None:
        super().__init__(problem.objective, np.arange(problem.objective.data.n_rows), None)
        self._problem, self._fits = problem, continuation_of(problem)
        self._path = RidgePath(problem.objective) if RidgePath.suits(problem.objective) else None

    def __len__(self) -> int:
        return self.sample.n_rows

    def losses(self, alpha: float, ambiguity: AmbiguitySet, position: float) -> Floats | None:
        problem = self._problem.with_alpha(alpha).under(ambiguity)
        if self._path and not ambiguity.radius_at(self.size):
            losses = self._path.left_out_losses(problem.objective.penalty.ridge)
            if losses is not None:
                return losses
        fit = self._solve(self._fits, problem, position)
        if fit is None:
            return None
        return left_out_losses(problem.objective, fit, balance=problem.balanced(fit) is not fit)

    def branch(self, at: float, position: float) -> None:
        self._fits.branch(at, position)


def left_out_losses(objective: Objective, fit: Fit, *, balance: bool = False) -> Floats:
    """Return the estimates, for a smooth objective with one score.

    `balance`, for the squared loss, shifts each model so that its own rows' errors sum to zero.
    """
    point = objective.at(as_params(objective, fit.coef, fit.intercept), fit.scores)
    scores, targets, n_rows = point.scores, objective.targets, objective.data.n_rows
    # Where many rows tie for the largest loss, the fit stays on that kink without one of them.
    moves = 0.0 if point.worst.gain == np.inf else _moves(objective, point, balance)
    if balance:
        errors = scores - targets
        # The row also leaves the mean error that the shift cancels.
        moves = (errors - errors.mean() + moves) * (n_rows / (n_rows - 1)) - errors
    return objective.loss.evaluate(scores + moves, targets)[0]


def _moves(objective: Objective, point: Point, less_mean: bool) -> Floats:
    """Return how far each row's score moves without it, perhaps less the mean score's move."""
    data, curvatures = objective.data, row_curvatures(objective, point)
    hessian = data.gram(curvatures)[0]
    diagonal_of(hessian)[: data.n_features] += objective.penalty.ridge
    # The damping keeps collinear columns apart under a very weak ridge.
    root = Cholesky(hessian, noise=1e-11).root()
    spreads, step = np.empty(data.n_rows), max(_CELLS_IN_BLOCK // len(root), 1024)
    for start in range(0, data.n_rows, step):
        rows = None if step >= data.n_rows else np.arange(start, min(start + step, data.n_rows))
        whitened = data.scores(root, rows)
        spreads[start : start + step] = row_dots(whitened, whitened)
    pulls = point.slopes * (point.worst.weights / np.maximum(1 - curvatures * spreads, 1e-9))
    if less_mean:
        mean_row = data.sum_rows(np.full((1, data.n_rows), 1 / data.n_rows))
        spreads -= data.scores(mean_row @ root.T @ root)[0]
    return np.asarray(pulls * spreads)
