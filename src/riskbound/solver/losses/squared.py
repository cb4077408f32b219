"""The squared loss."""

import numpy as np

from riskbound.ambiguity import Sample
from riskbound.checks import Floats

from .base import Growth, Loss, Targets


class Squared(Loss):
    """Half the squared residual."""

    name = "squared"
    predicts_mean = True
    shown_as = "squared_error"
    shown_factor = 2.0
    growth = Growth(2, 0.5**0.5)
    largest_curvature = 1.0
    is_quadratic = True

    def balancing_shift(self, scores: Floats, targets: Targets, sample: Sample) -> float:
        return sample.parts.total(lambda: sample.mean(targets - scores[0]))

    def evaluate(self, scores: Floats, targets: Targets) -> tuple[Floats, Floats]:
        errors = scores - targets
        values = np.square(errors[0])
        values *= 0.5
        return values, errors

    def curvature(self, scores: Floats, targets: Targets) -> Floats:
        return np.ones(targets.size)

    def allowed_slopes(self, slopes: Floats, targets: Targets) -> Floats:
        return slopes

    def minorant(self, scores: Floats, targets: Targets, slopes: Floats) -> Floats:
        return np.asarray(slopes[0] * (scores[0] - targets - slopes[0] / 2))
