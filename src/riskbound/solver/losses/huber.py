"""Huber's loss."""

from typing import ClassVar, Self

import numpy as np

from riskbound.checks import Floats

from .base import Loss, LossOption, Targets


class Huber(Loss):
    """r²/2 up to `delta`, then delta·(|r| − delta/2).

    Where `delta` is small beside the residuals it is all but a kink, so smoothing widens the
    parabola to `reach` and keeps the lines.
    """

    name = "huber"
    shown_as = "huber_loss"
    largest_curvature = 1.0
    options: ClassVar = {"huber_delta": LossOption(1.0, low=0)}

    def __init__(self, huber_delta: float, reach: float = 0.0) -> None:
        self.lipschitz = self._delta = huber_delta
        self._reach = max(reach, huber_delta)

    def smoothed(self, width: float) -> Self:
        reach = 3 * width / self._delta
        return type(self)(self._delta, reach) if reach > self._delta else self

    def evaluate(self, scores: Floats, targets: Targets) -> tuple[Floats, Floats]:
        errors = scores[0] - targets
        slopes = errors.clip(-self._reach, self._reach)
        errors -= 0.5 * slopes
        if self._reach > self._delta:
            slopes *= self._delta / self._reach
        errors *= slopes
        if self._reach > self._delta:
            errors += self._delta * (self._reach - self._delta) / 2
        return errors, slopes[None]

    def curvature(self, scores: Floats, targets: Targets) -> Floats:
        # A trace of curvature on the lines keeps the Hessian invertible.
        inside = np.abs(scores[0] - targets) <= self._reach
        return np.asarray((inside + 1e-9) * (self._delta / self._reach))

    def allowed_slopes(self, slopes: Floats, targets: Targets) -> Floats:
        return slopes.clip(-self._delta, self._delta)

    def minorant(self, scores: Floats, targets: Targets, slopes: Floats) -> Floats:
        return np.asarray(slopes[0] * (scores[0] - targets - slopes[0] / 2))
