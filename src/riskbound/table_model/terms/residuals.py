"""The search's running fit: scores, and the loss's slopes and curvature there."""

from typing import Any

import numpy as np

from riskbound.checks import Floats, Indices
from riskbound.solver.losses import Loss, Targets

# Components keep their Gram matrices until the rows' curvatures have moved by this share.
CURVATURE_DRIFT = 0.25
# A kink is smoothed over this share of the mean loss.
KINK_WIDTH = 0.5
# As evidence, a slope counts for at most this many standard deviations.
LARGEST_SLOPE = 3.0
_STEPS = tuple(0.5**halvings for halvings in range(20))
_MOST_INTERCEPT_STEPS = 20


class Residuals:
    """Scores that components take turns to change. They start at the best constant.

    Attributes
    ----------
    slopes : ndarray of shape (n_scores, n_rows)
        The loss's slopes, times the rows' weights.
    curvature : ndarray of shape (n_rows,)
        Likewise weighted. It is replaced only once it has drifted, so users can tell by identity.
    dispersion : float
        The slopes' variance over the curvature: the noise variance, for the squared loss.
    unexplained : float
        The sum of the squared slopes, over its value at the best constant.
    """

    def __init__(
        self, loss: Loss, targets: Targets, weights: Floats | None, units: Indices | None
    ) -> None:
        n_rows = targets.shape[-1]
        self.loss, self._smooth, self.targets, self.units = loss, loss, targets, units
        self.weights = np.ones(n_rows) if weights is None else weights
        self.size, self._is_weighted = float(self.weights.sum()), weights is not None
        self.scores, self.curvature = np.zeros((loss.n_scores, n_rows)), np.zeros(n_rows)
        self._least_loss = 1e-8 * self._mean_loss() or 1.0
        self._correlation, self._constant_squares, self.total_loss = 0.0, 1.0, np.inf
        self.unexplained = 1.0
        for _ in range(_MOST_INTERCEPT_STEPS):
            if self.refresh(0.0) < 1e-3:
                break
        self.constant_loss = self.total_loss
        self._constant_squares, self.unexplained = self.unexplained or 1.0, 1.0

    def refresh(self, edf: float) -> float:
        """Refit the intercept and measure the noise. Return the share of the loss saved."""
        if self.loss.smoothed(np.inf) is not self.loss or self.total_loss == np.inf:
            width = KINK_WIDTH * max(self._mean_loss(), self._least_loss)
            self._smooth = self.loss.smoothed(width)
            self.total_loss, self.slopes = self._evaluate(self.scores)
        curvature = self._smooth.curvature(self.scores, self.targets) * self.weights
        if np.isfinite(self.loss.lipschitz):
            curvature = np.maximum(curvature, self._least_curvature(curvature))
        total, before = max(curvature.sum(), 1e-100), self.total_loss
        self.move(self.slopes.sum(axis=1, keepdims=True) / -total)
        if np.abs(curvature - self.curvature).sum() > CURVATURE_DRIFT * total:
            self.curvature = curvature

        squares = float((np.square(self.slopes) @ (1 / self.weights)).mean())
        self.unexplained, self.dispersion = squares / self._constant_squares, 1.0
        if self.loss.task == "regress":
            inflation = self.size / max(self.size - 1 - edf, self.size / 10)
            self.dispersion = max(squares / total * inflation, self._least_loss * 1e-8)
        self._limits = None
        if np.isinf(self.loss.lipschitz):
            floors = np.maximum(curvature, self.weights * (total / self.size))
            self._limits = LARGEST_SLOPE * np.sqrt(self.dispersion * floors * self.weights)
        if self.units is not None:
            self._correlation = self._unit_correlation(curvature, squares)
        return 1 - self.total_loss / before if before else 0.0

    def move(self, change: Floats, slope: float = 0.0, bend: float = 0.0) -> float:
        """Add the largest share t of `change` that lowers the loss plus slope·t + bend·t²."""
        for step in _STEPS:
            scores = self.scores + (change if step == 1 else step * change)
            total, slopes = self._evaluate(scores)
            if total + step * (slope + step * bend) <= self.total_loss * (1 + 1e-9):
                self.scores, self.total_loss, self.slopes = scores, total, slopes
                return step
        return 0.0

    def clipped_slopes(self) -> Floats | None:
        """Return the slopes with outliers drawn in, or None if the loss limits them itself."""
        if self._limits is None:
            return None
        slopes: Floats = np.minimum(np.maximum(self.slopes, -self._limits), self._limits)
        slopes -= self.curvature * (slopes.sum() / self.curvature.sum())
        return slopes

    def rows_per_unit(self, functions: Floats) -> float:
        """Return how many of a unit's rows act as one, in some centered functions of the rows.

        It is the units' size for a column that is constant in each, and 1 for one that is random.
        """
        if self.units is None:
            return 1.0
        weighted = functions * self.weights
        return max(self._unit_squares(weighted) / float(np.vdot(weighted, functions) or 1), 1.0)

    def design_effect(self, rows_per_unit: Any) -> Any:
        """Return Moulton's factor, by which correlated rows raise the variance of an estimate."""
        return 1 + self._correlation * (rows_per_unit - 1)

    def _least_curvature(self, curvature: Floats) -> Floats:
        """Return the curvature at which each row's slope is `LARGEST_SLOPE` standard deviations.

        A row with a slope and no curvature would pass for endless evidence, and a term that held a
        few such rows would not be shrunk at all.
        """
        squares: Floats = np.square(self.slopes).mean(axis=0) / self.weights
        if self.loss.task == "regress":
            squares *= curvature.sum() / (squares.sum() or 1.0)
        return squares / LARGEST_SLOPE**2

    def _unit_correlation(self, curvature: Floats, squares: float) -> float:
        """Return the correlation between the slopes of two rows of one unit."""
        total = curvature.sum()
        products = self._unit_squares(self.slopes) / len(self.slopes) - squares
        most = self._unit_squares(np.sqrt(curvature * self.weights)[None]) / total - 1
        return float(np.clip(products / (most * squares), 0, 1)) if most * squares > 0 else 0.0

    def _unit_squares(self, lines: Floats) -> float:
        assert self.units is not None
        return float(sum(np.square(np.bincount(self.units, line)).sum() for line in lines))

    def _mean_loss(self) -> float:
        return float(self.loss.evaluate(self.scores, self.targets)[0] @ self.weights) / self.size

    def _evaluate(self, scores: Floats) -> tuple[float, Floats]:
        losses, slopes = self._smooth.evaluate(scores, self.targets)
        if self._is_weighted:
            slopes *= self.weights
        return float(losses @ self.weights), slopes
