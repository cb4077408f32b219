"""Estimate each row's loss under the model that leaves it out, from one fit to all the rows.

Leaving a row out takes its term from the gradient and from the Hessian H. With weighted slope g,
curvature c and q = xᵀH⁻¹x, one Newton step then moves its own score by g·q/(1 − c·q). The set's
constraints are left out of H: that changes a score by 1/n, where the move is about d/n.
"""

import numpy as np
from scipy.linalg import solve_triangular

from riskbound.ambiguity import AmbiguitySet
from riskbound.checks import Floats, Indices
from riskbound.solver import Fit, Objective
from riskbound.solver.fit import as_params
from riskbound.solver.newton.hessian import row_curvatures

from .fitting import LinearProblem
from .folds import HeldOutLosses, continuation_of

# With fewer rows, folds are quick, and one Newton step is less to be trusted.
_FEWEST_ROWS = 1000
_FEWEST_ROWS_A_COLUMN = 20
_MOST_COLUMNS = 500
_CELLS_IN_BLOCK = 2**17


def suits_leave_one_out(problem: LinearProblem, units: Indices | None) -> bool:
    """Say whether this is a long, smooth problem of two classes, on rows that count alike."""
    objective, (n_scores, n_columns) = problem.objective, problem.objective.shape
    is_smooth = objective.loss.link == "logit" and objective.ambiguity.divergence_order is not None
    is_ridge = not objective.penalty.l1_ratio and objective.penalty.is_smooth
    is_long = objective.data.n_rows >= max(_FEWEST_ROWS, _FEWEST_ROWS_A_COLUMN * n_columns)
    alike = units is None and objective.sample.shares is None
    if not (is_smooth and is_ridge and is_long and alike and n_scores == 1):
        return False
    # A class's only row would leave no model behind.
    return n_columns <= _MOST_COLUMNS and bool(np.bincount(problem.y).min() > 1)


class LeaveOneOut(HeldOutLosses):
    """Fits one setting to all the rows, and estimates the loss of each as if it were left out."""

    def __init__(self, problem: LinearProblem) -> None:
        super().__init__(problem.objective, np.arange(problem.objective.data.n_rows), None)
        self._problem, self._fits = problem, continuation_of(problem)

    def __len__(self) -> int:
        return self.sample.n_rows

    def losses(self, alpha: float, ambiguity: AmbiguitySet, position: float) -> Floats | None:
        problem = self._problem.with_alpha(alpha).under(ambiguity)
        fit = self._solve(self._fits, problem, position)
        return None if fit is None else left_out_losses(problem.objective, fit)

    def branch(self, at: float, position: float) -> None:
        self._fits.branch(at, position)


def left_out_losses(objective: Objective, fit: Fit) -> Floats:
    """Return the estimates, for a smooth objective with one score."""
    data, point = (
        objective.data,
        objective.at(as_params(objective, fit.coef, fit.intercept), fit.scores),
    )
    curvatures = row_curvatures(objective, point)
    hessian = data.second_moments(lambda rows, _: (curvatures[None, rows], None))[0][0]
    diagonal = np.einsum("ii->i", hessian)
    # The damping keeps collinear columns apart under a very weak ridge.
    diagonal[...] = diagonal * (1 + 1e-11) + 1e-300
    diagonal[: data.n_features] += objective.penalty.ridge
    root = solve_triangular(np.linalg.cholesky(hessian), np.eye(len(hessian)), lower=True)
    spreads, step = np.empty(data.n_rows), max(_CELLS_IN_BLOCK // len(root), 1024)
    for start in range(0, data.n_rows, step):
        rows = None if step >= data.n_rows else np.arange(start, min(start + step, data.n_rows))
        whitened = data.scores(root, rows)
        spreads[start : start + step] = np.einsum("ki,ki->i", whitened, whitened)
    spreads /= np.maximum(1 - curvatures * spreads, 1e-9)
    spreads *= point.worst.weights
    return objective.loss.evaluate(point.scores + spreads * point.slopes, objective.targets)[0]
