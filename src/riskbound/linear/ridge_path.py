"""Exact leave-one-out losses of least squares under any ridge, from one eigendecomposition.

On the principal axes of the columns, a ridge α only divides each coefficient by variance + α.
Leaving a row out divides its residual by one less its leverage.
"""

import numpy as np

from riskbound.checks import Floats
from riskbound.solver import Objective

# The rows are copied twice.
_MOST_CELLS = 2**25
# The variances are rounded to 1e-16 of the largest, so a divisor under this share has few digits.
_SMALLEST_DIVISOR = 1e-9


class RidgePath:
    """The rows of a plain, unweighted least-squares problem, turned onto their principal axes."""

    def __init__(self, objective: Objective) -> None:
        data, width = objective.data, objective.data.n_features
        gram, sums = data.gram(1 / data.n_rows)
        has_intercept = data.center is not None
        gram, means = gram[:width, :width], sums[:width] * has_intercept
        self._variances, axes = np.linalg.eigh(gram - np.outer(means, means))
        self._least_ridge = _SMALLEST_DIVISOR * gram.trace() - self._variances[0]
        turn = np.column_stack([axes.T, -means @ axes])[:, : data.n_columns]
        self._coordinates = data.scores(turn)
        self._squares = np.square(self._coordinates)
        self._targets = objective.targets - objective.targets.mean() * has_intercept
        self._products = self._coordinates @ self._targets
        self._loss, self._has_intercept = objective.loss, has_intercept

    @staticmethod
    def suits(objective: Objective) -> bool:
        """Say whether the loss is quadratic, and the copies are small enough."""
        n_cells = objective.data.n_rows * objective.data.n_features
        return objective.loss.is_quadratic and n_cells <= _MOST_CELLS

    def left_out_losses(self, ridge: float) -> Floats | None:
        """Return each row's loss under the fit to the others, unless rounding would spoil it."""
        if ridge <= self._least_ridge:
            return None
        n_rows = self._targets.size
        inverses = 1 / (n_rows * (self._variances + ridge))
        errors = (inverses * self._products) @ self._coordinates - self._targets
        errors /= np.maximum(1 - self._has_intercept / n_rows - inverses @ self._squares, 1e-9)
        return self._loss.evaluate(errors[None], np.zeros(n_rows))[0]
