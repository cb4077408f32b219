"""Targets with their loss. Scores have shape (n_scores, n_rows)."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riskbound.ambiguity import Sample
from riskbound.checks import Floats
from riskbound.solver.losses import Logistic, Poisson, Softmax, Squared

# XGBoost holds the starting probability in single precision, where it must not round to one.
_RAREST = 1e-6
# e^80 fits in single precision.
_LARGEST_LOG_ODDS = 80.0


class BoostingTask(ABC):
    """What a booster is asked to predict, on some rows."""

    n_scores = 1
    has_link = True
    lowest_target = -math.inf

    def __init__(self, labels: NDArray[Any]) -> None:
        self.labels = labels

    @abstractmethod
    def evaluate(self, scores: Floats) -> tuple[Floats, Floats]:
        """Return each row's loss, and its slopes, shaped like `scores`."""

    @abstractmethod
    def curvature(self, slopes: Floats) -> Floats | float:
        """Return the second derivatives that go with `slopes`."""

    def losses(self, scores: Floats) -> Floats:
        """Return each row's loss, in double precision."""
        return self.evaluate(scores.astype(np.float64, copy=False))[0]

    def mean(self, sample: Sample) -> Floats:
        """Return the constant prediction with the least mean loss."""
        return np.array([sample.mean(self.labels)])

    def link(self, mean: Floats) -> Floats:
        """Return the scores that give a prediction."""
        return mean

    @staticmethod
    def predict(scores: Floats) -> Floats:
        """Return a regressor's predictions."""
        return scores


class Quantities(BoostingTask):
    """Half the squared error."""

    has_link = False

    def evaluate(self, scores: Floats) -> tuple[Floats, Floats]:
        return Squared().evaluate(scores, self.labels)

    def curvature(self, slopes: Floats) -> float:
        return 1.0


class Counts(BoostingTask):
    """Half the Poisson deviance."""

    lowest_target = 0.0

    def __init__(self, labels: NDArray[Any]) -> None:
        super().__init__(labels)
        self._targets = Poisson.prepare(labels)

    def evaluate(self, scores: Floats) -> tuple[Floats, Floats]:
        return Poisson().evaluate(scores, self._targets)

    def curvature(self, slopes: Floats) -> Floats:
        return np.asarray(slopes + self.labels)

    def link(self, mean: Floats) -> Floats:
        return np.log(mean)

    @staticmethod
    def predict(scores: Floats) -> Floats:
        return np.exp(scores)


class TwoClasses(BoostingTask):
    """The log-loss of labels 0 and 1, in single precision, which is what the trees are grown in."""

    def __init__(self, labels: NDArray[Any]) -> None:
        super().__init__(labels)
        self._targets = (1 - 2 * labels).astype(np.float32)

    def evaluate(self, scores: Floats) -> tuple[Floats, Floats]:
        single: NDArray[Any] = scores.astype(np.float32)
        single.clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS, out=single)
        return Logistic().evaluate(single, self._targets)

    def losses(self, scores: Floats) -> Floats:
        return Logistic().evaluate(scores.astype(np.float64, copy=False), self._targets)[0]

    def curvature(self, slopes: Floats) -> Floats:
        return _variances(slopes)

    def mean(self, sample: Sample) -> Floats:
        return super().mean(sample).clip(_RAREST, 1 - _RAREST)

    def link(self, mean: Floats) -> Floats:
        return np.log(mean / (1 - mean))


class ManyClasses(BoostingTask):
    """The log-loss of labels 0, 1, 2 and so on."""

    def __init__(self, labels: NDArray[Any], n_classes: int) -> None:
        super().__init__(labels)
        self.n_scores = n_classes
        self._loss = Softmax(n_classes, reduced=False)

    def evaluate(self, scores: Floats) -> tuple[Floats, Floats]:
        return self._loss.evaluate(scores, self.labels)

    def curvature(self, slopes: Floats) -> Floats:
        return _variances(slopes)

    def mean(self, sample: Sample) -> Floats:
        totals = np.bincount(self.labels, sample.shares, self.n_scores)
        return np.asarray(np.maximum(totals / totals.sum(), _RAREST))

    def link(self, mean: Floats) -> Floats:
        return np.log(mean)


def _variances(slopes: Floats) -> Floats:
    """Return p(1 − p) from slopes that are p or p − 1, kept above zero as XGBoost keeps it."""
    sizes: Floats = np.abs(slopes)
    sizes *= 1 - sizes
    sizes += 1e-16
    return sizes
