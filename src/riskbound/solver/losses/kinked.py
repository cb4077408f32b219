"""Losses made of two straight lines."""

import copy
from abc import abstractmethod
from typing import ClassVar, Self

import numpy as np

from riskbound.checks import Floats

from .base import Loss, LossOption, MarginLoss, Targets


class _Kinked(Loss):
    """bend·|x| + tilt·x, for an x that is linear in the score. Smoothed, |x| is √(x² + width²)."""

    has_kink = True
    width = 0.0

    def __init__(self, bend: float, tilt: float) -> None:
        self._bend, self._tilt = bend, tilt
        self.lipschitz = bend + abs(tilt)

    @abstractmethod
    def kink(self, scores: Floats, targets: Targets) -> Floats:
        """Return x."""

    @abstractmethod
    def _direction(self, targets: Targets) -> Floats | float:
        """Return the slope of x, which is 1 or −1."""

    def smoothed(self, width: float) -> Self:
        if not width:
            return self
        loss = copy.copy(self)
        loss.width = width
        return loss

    def evaluate(self, scores: Floats, targets: Targets) -> tuple[Floats, Floats]:
        x = self.kink(scores, targets)
        values = self._size(x) if self.width else np.abs(x)
        slopes = x / values if self.width else np.sign(x)
        values *= self._bend
        slopes *= self._bend
        if self._tilt:
            x *= self._tilt
            values += x
            slopes += self._tilt
        slopes *= self._direction(targets)
        return values, slopes[None]

    def curvature(self, scores: Floats, targets: Targets) -> Floats:
        size = self._size(self.kink(scores, targets))
        return np.asarray(self._bend * np.square(self.width / size) / size)

    def allowed_slopes(self, slopes: Floats, targets: Targets) -> Floats:
        direction = self._direction(targets)
        low, high = self._tilt - self._bend, self._tilt + self._bend
        return np.asarray(direction * (direction * slopes).clip(low, high))

    def minorant(self, scores: Floats, targets: Targets, slopes: Floats) -> Floats:
        return np.asarray(slopes[0] * self._direction(targets) * self.kink(scores, targets))

    def _size(self, x: Floats) -> Floats:
        squares = np.square(x)
        squares += self.width**2
        return np.sqrt(squares, out=squares)


class Hinge(_Kinked, MarginLoss):
    """(1 − yf)₊."""

    name = "hinge"
    shown_as = "hinge_loss"

    def __init__(self) -> None:
        super().__init__(0.5, 0.5)

    def kink(self, scores: Floats, targets: Targets) -> Floats:
        x: Floats = scores[0] * targets
        x += 1
        return x

    def _direction(self, targets: Targets) -> Floats:
        return targets


class _OfError(_Kinked):
    def kink(self, scores: Floats, targets: Targets) -> Floats:
        return np.asarray(scores[0] - targets)

    def _direction(self, targets: Targets) -> float:
        return 1.0


class Absolute(_OfError):
    """The size of the residual."""

    name = "absolute"
    shown_as = "absolute_error"

    def __init__(self) -> None:
        super().__init__(1.0, 0.0)


class Quantile(_OfError):
    """max(qr, (q − 1)r), for the residual r."""

    name = "quantile"
    shown_as = "quantile_loss"
    options: ClassVar = {"quantile": LossOption(0.5, low=0, high=1)}

    def __init__(self, quantile: float) -> None:
        super().__init__(0.5, 0.5 - quantile)
