"""The Tweedie loss, for amounts that are often exactly zero."""

from typing import ClassVar

import numpy as np
from scipy.special import xlogy

from riskbound.checks import Floats

from .base import LossOption, Targets
from .log_link import LARGEST_LOG, LogLinkLoss

_MOST_NEWTON_STEPS = 50


class Tweedie(LogLinkLoss):
    """Half the deviance of a variance proportional to mean^power.

    With a = 2 − power, b = power − 1 and m = ln(mean/y), it is
    y^a·((e^(am) − 1)/a + (e^(−bm) − 1)/b), or mean^a/a where y is zero.
    """

    name = "tweedie"
    shown_as = "tweedie_deviance"
    options: ClassVar = {"power": LossOption(1.5, low=1, high=2)}

    def __init__(self, power: float) -> None:
        self._a, self._b = 2 - power, power - 1

    def evaluate(self, scores: Floats, targets: Targets) -> tuple[Floats, Floats]:
        rising, falling = self._terms(scores, targets)
        return np.abs(rising / self._a + falling / self._b), (rising - falling)[None]

    def curvature(self, scores: Floats, targets: Targets) -> Floats:
        rising, falling = self._terms(scores, targets)
        return np.asarray(self._a * rising + self._b * falling + targets[0] ** self._a)

    def allowed_slopes(self, slopes: Floats, targets: Targets) -> Floats:
        return np.where(targets[0] > 0, slopes, np.maximum(slopes, 0))

    def minorant(self, scores: Floats, targets: Targets, slopes: Floats) -> Floats:
        slope, zero = slopes[0], targets[0] == 0
        scale = (targets[0] + zero) ** self._a
        at_zero = (slope - xlogy(slope, np.abs(slope))) / self._a
        heights = np.where(zero, at_zero, scale * self._tangent_heights(~zero * slope / scale))
        return np.asarray(heights + slope * (scores[0] - targets[1]))

    def _terms(self, scores: Floats, targets: Targets) -> tuple[Floats, Floats]:
        """Return mean^a − y^a and y·mean^(−b) − y^a."""
        ratios = np.maximum(self._log_ratios(scores, targets), -LARGEST_LOG / self._b)
        scale, zero = targets[0] ** self._a, targets[0] == 0
        rising = scale * np.expm1(self._a * ratios)
        rising[zero] = np.exp(self._a * ratios[zero])
        return rising, scale * np.expm1(-self._b * ratios)

    def _tangent_heights(self, slopes: Floats) -> Floats:
        """Return the heights at m = 0 of lines with these slopes that lie under the loss of y = 1.

        The tangent of (e^(am) − 1)/a with slope u has height (u − 1 − u·ln u)/a there, and the
        other term's with slope −v is alike. Their sum lies under the loss for any u − v = slope,
        so the bound holds however roughly u and v are found. It touches if ln u/a + ln v/b = 0.
        """
        sizes = np.abs(slopes)
        of_larger = np.where(slopes > 0, self._a, self._b)
        of_smaller = np.where(slopes > 0, self._b, self._a)
        # The equation is convex in the logarithm of the smaller of u and v, and this start is
        # above its root, so Newton's steps fall straight to it.
        logs = -of_smaller / of_larger * np.log(np.maximum(sizes, 1))
        for _ in range(_MOST_NEWTON_STEPS):
            excess = np.expm1(logs) + sizes  # the larger, less one
            steps = of_smaller * np.log1p(excess) + of_larger * logs
            steps /= of_smaller * np.exp(logs) / (1 + excess) + of_larger
            if (steps <= 1e-9 * np.abs(logs)).all():
                break
            logs -= steps
        excess = np.expm1(logs) + sizes
        larger = (excess - (1 + excess) * np.log1p(excess)) / of_larger
        return np.asarray(larger + (np.expm1(logs) - np.exp(logs) * logs) / of_smaller)
