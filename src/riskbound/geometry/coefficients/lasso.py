"""The minimiser under an L1 penalty, for any small change to the gradient."""

import numpy as np

from riskbound.checks import EPSILON, Floats
from riskbound.geometry.norms import norm

from .derivatives import Derivatives
from .models import FittedObjective

_ACCURACY = 1e-4
_MOST_STEPS = 50_000


class LocalLasso:
    """The L1 penalty plus the quadratic model of the rest, with the intercept eliminated.

    Each slope is measured in units that give `gram` a diagonal of ones.
    """

    def __init__(self, objective: FittedObjective, derivatives: Derivatives) -> None:
        hessian, self.fitted = derivatives.hessian, objective.coefficients[0]
        self.m = m = len(hessian) - objective.has_intercept
        self.intercept_curvature = np.diag(hessian)[m:]
        self.offsets = hessian[m:, :m] / self.intercept_curvature[:, None]
        gram = hessian[:m, :m] - hessian[:m, m:] @ self.offsets
        self.units = 1 / np.sqrt(gram.diagonal())
        self.gram = gram * self.units * self.units[:, None]
        least, self.largest = np.linalg.eigvalsh(self.gram)[[0, -1]]
        # By strong convexity, a step leaves an error of at most 2·largest/least times its length.
        self.tolerance = _ACCURACY * least / self.largest
        self.penalties = objective.lasso * self.units

    def solve(self, gradients: Floats) -> Floats | None:
        """Return the minimiser for each gradient that the smooth part might have at the fit.

        None means that the columns are too nearly dependent for them to be found.
        """
        m, fitted = self.m, self.fitted
        pulls = (gradients[:, m:] @ self.offsets - gradients[:, :m]) * self.units
        if (slopes := self._descend(fitted[:m] / self.units, pulls)) is None:
            return None
        slopes *= self.units
        shifts = gradients[:, m:] / self.intercept_curvature
        return np.hstack([slopes, fitted[m:] - shifts - (slopes - fitted[:m]) @ self.offsets.T])

    def _descend(self, start: Floats, pulls: Floats) -> Floats | None:
        """Take accelerated proximal steps for all the rows at once, with adaptive restarts."""
        contraction = np.eye(self.m) - self.gram / self.largest
        targets, limits = (start @ self.gram + pulls) / self.largest, self.penalties / self.largest
        slopes = ahead = np.tile(start, (len(pulls), 1))
        rounding, age = 16 * EPSILON * (norm(slopes) + norm(targets)), 0
        for _ in range(_MOST_STEPS):
            moved = ahead @ contraction + targets
            moved -= np.minimum(np.maximum(moved, -limits), limits)
            step, change, slopes = moved - ahead, moved - slopes, moved
            if norm(step) <= self.tolerance * norm(slopes - start) + rounding:
                return np.asarray(slopes)
            age = age + 1 if np.vdot(step, change) > 0 else 0
            ahead = slopes + age / (age + 3) * change
        return None
