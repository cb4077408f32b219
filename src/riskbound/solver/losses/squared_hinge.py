"""The squared hinge."""

import numpy as np

from riskbound.checks import Floats

from .base import Growth, MarginLoss, Targets


class SquaredHinge(MarginLoss):
    """(1 − yf)₊²."""

    name = "squared_hinge"
    shown_as = "squared_hinge_loss"
    growth = Growth(2, 1.0)

    def evaluate(self, scores: Floats, targets: Targets) -> tuple[Floats, Floats]:
        hinge = scores[0] * targets
        hinge += 1
        hinge.clip(0, np.inf, out=hinge)
        values = np.square(hinge)
        hinge *= targets
        hinge *= 2
        return values, hinge[None]

    def curvature(self, scores: Floats, targets: Targets) -> Floats:
        # A trace of curvature past the hinge keeps the Hessian invertible.
        return np.asarray(2.0 * (scores[0] * targets > -1) + 1e-20)

    def allowed_slopes(self, slopes: Floats, targets: Targets) -> Floats:
        return np.asarray(targets * (targets * slopes).clip(0, np.inf))

    def minorant(self, scores: Floats, targets: Targets, slopes: Floats) -> Floats:
        return np.asarray(slopes[0] * (scores[0] + targets - slopes[0] / 4))
