"""Targets with their loss. Scores have shape (n_scores, n_rows)."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riskbound.ambiguity import Sample
from riskbound.checks import Floats
from riskbound.solver.losses import Logistic, Loss, Poisson, Softmax, Squared

# XGBoost holds the starting probability in single precision, where it must not round to one.
_RAREST = 1e-6
# e^80 fits in single precision.
_LARGEST_LOG_ODDS = 80.0


class BoostingTask(ABC):
    """What a booster is asked to predict, on some rows."""

    loss: Loss

    def __init__(self, labels: NDArray[Any]) -> None:
        self.labels, self.targets = labels, self.loss.prepare(labels)
        self.n_scores, self.has_link = self.loss.n_scores, self.loss.link != "identity"

    def evaluate(self, scores: Floats) -> tuple[Floats, Floats]:
        """Return each row's loss, and its slopes, shaped like `scores`."""
        return self.loss.evaluate(scores, self.targets)

    @abstractmethod
    def curvature(self, slopes: Floats) -> Floats | float:
        """Return the second derivatives that go with `slopes`."""

    def losses(self, scores: Floats) -> Floats:
        """Return each row's loss, in double precision."""
        return self.loss.evaluate(scores.astype(np.float64, copy=False), self.targets)[0]

    def mean(self, sample: Sample) -> Floats:
        """Return the constant prediction with the least mean loss."""
        return np.array([sample.mean(self.labels)])

    def link(self, mean: Floats) -> Floats:
        """Return the scores that give a prediction."""
        return mean


class Quantities(BoostingTask):
    """Half the squared error."""

    loss = Squared()

    def curvature(self, slopes: Floats) -> float:
        return 1.0


class Counts(BoostingTask):
    """Half the Poisson deviance."""

    loss = Poisson()

    def curvature(self, slopes: Floats) -> Floats:
        return np.asarray(slopes + self.labels)

    def link(self, mean: Floats) -> Floats:
        return np.log(mean)


class TwoClasses(BoostingTask):
    """The log-loss of labels 0 and 1, in single precision, which is what the trees are grown in."""

    loss = Logistic()

    def __init__(self, labels: NDArray[Any]) -> None:
        super().__init__(labels)
        self.targets = self.targets.astype(np.float32)

    def evaluate(self, scores: Floats) -> tuple[Floats, Floats]:
        single: NDArray[Any] = scores.astype(np.float32)
        single.clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS, out=single)
        return super().evaluate(single)

    def curvature(self, slopes: Floats) -> Floats:
        return _variances(slopes)

    def mean(self, sample: Sample) -> Floats:
        return super().mean(sample).clip(_RAREST, 1 - _RAREST)

    def link(self, mean: Floats) -> Floats:
        return np.log(mean / (1 - mean))


class ManyClasses(BoostingTask):
    """The log-loss of labels 0, 1, 2 and so on."""

    def __init__(self, labels: NDArray[Any], n_classes: int) -> None:
        self.loss = Softmax(n_classes, reduced=False)
        super().__init__(labels)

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
