"""The Poisson loss."""

import numpy as np
from scipy.special import xlogy

from riskbound.checks import Floats

from .base import Targets
from .log_link import LogLinkLoss


class Poisson(LogLinkLoss):
    """e^f − y + y·(ln y − f), which is half the deviance."""

    name = "poisson"
    shown_as = "poisson_deviance"

    def evaluate(self, scores: Floats, targets: Targets) -> tuple[Floats, Floats]:
        counts, zero = targets[0], targets[0] == 0
        log_ratios = self._log_ratios(scores, targets)
        slopes = np.expm1(log_ratios)
        slopes *= counts + zero
        slopes += zero
        if log_ratios.min(initial=0) < -10:
            # Adding the one back has left a tiny mean few digits.
            slopes[zero] = np.exp(log_ratios[zero])
        log_ratios *= counts
        return slopes - log_ratios, slopes[None]

    def curvature(self, scores: Floats, targets: Targets) -> Floats:
        return self._means(scores, targets)

    def allowed_slopes(self, slopes: Floats, targets: Targets) -> Floats:
        return np.asarray(np.maximum(slopes, -targets[0]))

    def minorant(self, scores: Floats, targets: Targets, slopes: Floats) -> Floats:
        counts, slope = targets[0], slopes[0]
        zero, means = counts == 0, counts + slopes[0]
        # The tangent where the mean is y + slope.
        ratios = (slope / (counts + zero)).clip(-1 + 1e-16, np.inf)
        logs = np.where(zero, xlogy(means, means), means * np.log1p(ratios))
        return np.asarray(slope * (1 + scores[0] - targets[1]) - logs)
