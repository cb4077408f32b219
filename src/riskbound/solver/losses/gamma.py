"""The gamma loss."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlog1py

from riskbound.checks import Floats

from .base import Targets
from .log_link import LARGEST_LOG, LogLinkLoss


class Gamma(LogLinkLoss):
    """Half the gamma deviance: e^(−m) − 1 + m, where m = ln(mean/y)."""

    name = "gamma"
    shown_as = "gamma_deviance"
    valid_targets = "amounts above zero"

    @staticmethod
    def allows(y: Floats) -> NDArray[np.bool_]:
        return y > 0

    def evaluate(self, scores: Floats, targets: Targets) -> tuple[Floats, Floats]:
        ratios = np.maximum(scores - targets[1], -LARGEST_LOG)
        slopes = -np.expm1(-ratios)
        return ratios[0] - slopes[0], slopes

    def curvature(self, scores: Floats, targets: Targets) -> Floats:
        return np.asarray(np.exp(np.minimum(targets[1] - scores[0], LARGEST_LOG)))

    def allowed_slopes(self, slopes: Floats, targets: Targets) -> Floats:
        return np.minimum(slopes, 1)

    def minorant(self, scores: Floats, targets: Targets, slopes: Floats) -> Floats:
        # The tangent where y/mean is 1 − slope.
        slope = slopes[0]
        return np.asarray(slope * (scores[0] - targets[1] - 1) - xlog1py(1 - slope, -slope))
