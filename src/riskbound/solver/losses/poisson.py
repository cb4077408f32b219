"""The Poisson loss."""

import numpy as np
from scipy.special import xlogy

from riskbound.checks import Floats

from .base import Loss, Targets

# Only a trial step that will be refused goes further, and exp would overflow.
_LARGEST_EXPONENT = 150.0


class Poisson(Loss):
    """e^f − y + y·(ln y − f), which is half the deviance. Targets come from `prepare`."""

    @staticmethod
    def prepare(counts: Floats, offset: float = 0.0) -> Targets:
        """Return targets for scores that `offset` is still to be added to."""
        return np.stack([counts, np.log(np.where(counts > 0, counts, 1)) - offset])

    def evaluate(self, scores: Floats, targets: Targets) -> tuple[Floats, Floats]:
        counts, zero = targets[0], targets[0] == 0
        # In terms of f − ln y, large counts lose no digits to cancellation.
        misses = self._misses(scores, targets)
        slopes = np.expm1(misses)
        slopes *= counts + zero
        slopes += zero
        if misses.min(initial=0) < -10:
            # Adding the one back has left a tiny mean few digits.
            slopes[zero] = np.exp(misses[zero])
        misses *= counts
        return slopes - misses, slopes[None]

    def curvature(self, scores: Floats, targets: Targets) -> Floats:
        return np.asarray(np.exp(self._misses(scores, targets)) * (targets[0] + (targets[0] == 0)))

    def allowed_slopes(self, slopes: Floats, targets: Targets) -> Floats:
        return np.asarray(np.maximum(slopes, -targets[0]))

    def minorant(self, scores: Floats, targets: Targets, slopes: Floats) -> Floats:
        counts, slope = targets[0], slopes[0]
        zero, means = counts == 0, counts + slopes[0]
        # The tangent where the mean is y + slope.
        ratios = (slope / (counts + zero)).clip(-1 + 1e-16, np.inf)
        logs = np.where(zero, xlogy(means, means), means * np.log1p(ratios))
        return np.asarray(slope * (1 + scores[0] - targets[1]) - logs)

    def _misses(self, scores: Floats, targets: Targets) -> Floats:
        misses: Floats = scores[0] - targets[1]
        return misses.clip(-np.inf, _LARGEST_EXPONENT, out=misses)
