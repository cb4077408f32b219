"""The size of ambiguity set from which the best classifier is all zeros.

At zero all losses tie, so zero is optimal exactly when some allowed weights make the rows'
gradients g cancel, or come within the L1 penalty of it. By duality, the smallest such set is
known from L, the least mean of φ(g·v) over v, for a function φ that belongs to the set:

    χ²     φ(t) = (1 + t)₊²    radius = 1/L − 1
    KL     φ(t) = exp(t)       radius = −ln L
    CVaR   φ(t) = (1 + t)₊     share = L, which is the radius 1/L − 1

An L1 penalty adds lasso·‖v‖₁ to t. The ridge and a limit on the norm play no part. Any v whose
mean is under the set's own L is a direction in which the objective falls from zero.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from riskbound.ambiguity import KL, AmbiguitySet, ChiSquare, CVaR
from riskbound.checks import Floats

from .losses import Hinge, Loss, SquaredHinge, Targets
from .objective import Objective, Point
from .pairs import pair_products
from .penalty import Penalty

_ONE = np.ones(1)


class CollapseTest(NamedTuple):
    """φ and its power, the L of the set at hand, and the set's radius as a function of L."""

    loss: Loss
    power: float
    level: float
    limit: Callable[[float], float]

    @property
    def target(self) -> float:
        """A mean under this proves that zero is not optimal."""
        return self.level * (1 - 1e-10)

    def with_lasso(self, mean: float, term: float) -> tuple[float, float]:
        """Account for the L1 penalty, given the mean of φ(g·v) and the term lasso·‖v‖₁.

        Returns the mean with that term inside φ, at the best multiple of v, and the factor by
        which the term must be weighed outside φ for the next v to do better.
        """
        if self.power == math.inf:
            return mean * math.exp(term), mean
        room = max(1 - term, 1e-9)
        return mean / room**self.power, self.power * mean / room


def collapse_test(ambiguity: AmbiguitySet, size: float) -> CollapseTest | None:
    """Return the test for a set that has a size, unless it holds only the plain weights."""
    test = None
    if isinstance(ambiguity, ChiSquare):
        test = CollapseTest(
            SquaredHinge(), 2, 1 / (1 + ambiguity.radius_at(size)), lambda L: 1 / L - 1
        )
    elif isinstance(ambiguity, KL):
        test = CollapseTest(
            _Exponential(), math.inf, math.exp(-ambiguity.radius), lambda L: math.log(1 / L)
        )
    elif isinstance(ambiguity, CVaR):
        test = CollapseTest(Hinge(), 1, ambiguity.share, lambda L: 1 / L - 1)
    return test if test is not None and test.level < 1 else None


def collapse_problem(
    objective: Objective, zero: Point, test: CollapseTest, lasso: float
) -> Objective:
    """Return the problem of minimising the mean of φ(g·v), plus lasso·‖v‖₁."""
    loss = _AlongSlopes(test.loss, objective.loss.n_scores)
    penalty = Penalty(objective.data.n_features, lasso=lasso)
    return replace(objective.plain(), loss=loss, targets=zero.slopes, penalty=penalty)


class _Exponential(Loss):
    def evaluate(self, scores: Floats, targets: Targets) -> tuple[Floats, Floats]:
        values = self.curvature(scores, targets)
        return values, values[None].copy()

    def curvature(self, scores: Floats, targets: Targets) -> Floats:
        return np.asarray(np.exp(np.minimum(scores[0], 150)))

    def allowed_slopes(self, slopes: Floats, targets: Targets) -> Floats:
        return slopes.clip(0, np.inf)

    def minorant(self, scores: Floats, targets: Targets, slopes: Floats) -> Floats:
        return np.asarray(slopes[0] * (1 + scores[0] - np.log(slopes[0] + 1e-300)))


class _AlongSlopes(Loss):
    """A loss of the one number g·scores, where the targets are g."""

    def __init__(self, inner: Loss, n_scores: int) -> None:
        self._inner, self.n_scores, self.has_kink = inner, n_scores, inner.has_kink

    def smoothed(self, width: float) -> Loss:
        inner = self._inner.smoothed(width)
        return self if inner is self._inner else _AlongSlopes(inner, self.n_scores)

    def evaluate(self, scores: Floats, targets: Targets) -> tuple[Floats, Floats]:
        values, slopes = self._inner.evaluate(_along(scores, targets), _ONE)
        return values, slopes * targets

    def kink(self, scores: Floats, targets: Targets) -> Floats:
        return self._inner.kink(_along(scores, targets), _ONE)

    def curvature(self, scores: Floats, targets: Targets) -> Floats:
        return np.asarray(self._bend(scores, targets) * np.square(targets).mean(axis=0))

    def curvature_pairs(self, scores: Floats, targets: Targets) -> Floats:
        return pair_products(self._bend(scores, targets) * targets, targets)

    def curvature_times(self, scores: Floats, targets: Targets, change: Floats) -> Floats:
        return np.asarray(self._bend(scores, targets) * _along(change, targets) * targets)

    def allowed_slopes(self, slopes: Floats, targets: Targets) -> Floats:
        return self._inner.allowed_slopes(_multiples(slopes, targets), _ONE) * targets

    def minorant(self, scores: Floats, targets: Targets, slopes: Floats) -> Floats:
        return self._inner.minorant(_along(scores, targets), _ONE, _multiples(slopes, targets))

    def _bend(self, scores: Floats, targets: Targets) -> Floats:
        return self._inner.curvature(_along(scores, targets), _ONE)


def _along(scores: Floats, targets: Targets) -> Floats:
    return np.asarray(np.einsum("ki,ki->i", targets, scores))[None]


def _multiples(slopes: Floats, targets: Targets) -> Floats:
    return _along(slopes, targets) / _along(targets, targets)
