"""The logistic loss for two classes."""

import numpy as np

from riskbound.checks import Floats

from .base import Loss, MarginLoss, Targets
from .softmax import LARGEST_EXPONENT, Softmax


class Logistic(MarginLoss):
    """ln(1 + e^(−yf))."""

    name = "logistic"
    link = "logit"
    shown_as = "log_loss"
    lipschitz = 1.0
    largest_curvature = 1 / 4
    takes_many_classes = True
    reaches_zero = False
    shortfall = 1.0

    def for_classes(self, n_classes: int, *, reduced: bool = True) -> Loss:
        return Softmax(n_classes, reduced=reduced) if n_classes > 2 else self

    def evaluate(self, scores: Floats, targets: Targets) -> tuple[Floats, Floats]:
        exponents = scores[0] * targets
        excess = None
        if exponents.size and exponents[exponents.argmax()] > LARGEST_EXPONENT:
            # Out there the loss is linear to the last digit, and exp would overflow.
            excess = np.maximum(exponents - LARGEST_EXPONENT, 0)
            np.minimum(exponents, LARGEST_EXPONENT, out=exponents)
        odds = np.exp(exponents, out=exponents)
        values = np.log1p(odds)
        if excess is not None:
            values += excess
        odds /= odds + 1
        odds *= targets
        return values, odds[None]

    def curvature(self, scores: Floats, targets: Targets) -> Floats:
        odds: Floats = np.exp(-np.abs(scores[0]))
        odds /= np.square(odds + 1)
        return odds

    def allowed_slopes(self, slopes: Floats, targets: Targets) -> Floats:
        return np.asarray(targets * (targets * slopes).clip(0, 1))

    def minorant(self, scores: Floats, targets: Targets, slopes: Floats) -> Floats:
        # The slope's size is the chance of the wrong class, and the conjugate minus its entropy.
        wrong = np.abs(slopes[0]).clip(1e-300, 1 - 1e-16)
        heights: Floats = slopes[0] * scores[0]
        heights -= wrong * np.log(wrong)
        heights -= (1 - wrong) * np.log1p(-wrong)
        return heights
