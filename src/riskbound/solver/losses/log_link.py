"""What the losses share whose prediction is exp of the score."""

import math

import numpy as np
from numpy.typing import NDArray

from riskbound.ambiguity import Sample
from riskbound.checks import Floats

from .base import Loss, Targets

# Only a trial step that will be refused goes further, and exp would overflow.
LARGEST_LOG = 150.0
# A tiny target is far below any mean, so its ratio is limited only where exp must overflow.
_LARGEST_LOG_RATIO = 700.0


class LogLinkLoss(Loss):
    """Half a deviance, for a mean of exp(score + offset). Targets are y and ln y − offset.

    Where y is zero, ln y is replaced by zero.
    """

    link = "log"
    predicts_mean = True
    shown_factor = 2.0
    valid_targets = "counts or amounts of zero or more"

    @staticmethod
    def allows(y: Floats) -> NDArray[np.bool_]:
        return y >= 0

    @staticmethod
    def prepare(y: Floats, offset: Floats | float = 0.0) -> Targets:
        return np.stack([y, np.log(np.where(y > 0, y, 1)) - offset])

    @staticmethod
    def score_of(mean: float) -> float:
        return math.log(mean) if mean else -math.inf

    def balancing_shift(self, scores: Floats, targets: Targets, sample: Sample) -> float:
        actual, predicted = sample.parts.total(
            lambda: (sample.mean(targets[0]), sample.mean(self._means(scores, targets)))
        )
        return math.log(actual / predicted)

    def _log_ratios(self, scores: Floats, targets: Targets) -> Floats:
        """Return ln(mean/y), in terms of which large targets lose no digits to cancellation."""
        ratios: Floats = np.minimum(scores[0], LARGEST_LOG)
        ratios -= targets[1]
        return np.minimum(ratios, _LARGEST_LOG_RATIO, out=ratios)

    def _means(self, scores: Floats, targets: Targets) -> Floats:
        ratios = np.exp(self._log_ratios(scores, targets))
        return np.asarray(ratios * (targets[0] + (targets[0] == 0)))
