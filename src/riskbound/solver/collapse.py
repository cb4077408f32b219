"""The problem that a set's collapse test poses: see `riskbound.ambiguity.collapse`."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from riskbound.ambiguity import AmbiguitySet
from riskbound.ambiguity.collapse import CollapseTest as CollapseTest
from riskbound.checks import Floats

from .arrays import row_dots
from .losses import Hinge, Loss, SquaredHinge, Targets
from .objective import Objective, Point
from .pairs import pair_products
from .penalty import Penalty

_ONE = np.ones(1)


def collapse_test(ambiguity: AmbiguitySet, size: float) -> CollapseTest | None:
    """Return the test of a set that has one, unless the set holds only the plain weights."""
    test = ambiguity.collapse_test(size)
    return test if test is not None and test.level < 1 else None


def collapse_problem(
    objective: Objective, zero: Point, test: CollapseTest, lasso: float
) -> Objective:
    """Return the problem of minimising the mean of φ(g·v), plus lasso·‖v‖₁."""
    phi = {1: Hinge(), 2: SquaredHinge(), math.inf: _Exponential()}[test.power]
    loss = _AlongSlopes(phi, objective.loss.basis)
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

    def __init__(self, inner: Loss, basis: Floats) -> None:
        self._inner, self.has_kink = inner, inner.has_kink
        self.basis, self.n_scores = basis, len(basis)

    def smoothed(self, width: float) -> Loss:
        inner = self._inner.smoothed(width)
        return self if inner is self._inner else _AlongSlopes(inner, self.basis)

    def evaluate(self, scores: Floats, targets: Targets) -> tuple[Floats, Floats]:
        values, slopes = self._inner.evaluate(_along(scores, targets), _ONE)
        return values, slopes * targets

    def kink(self, scores: Floats, targets: Targets) -> Floats:
        return self._inner.kink(_along(scores, targets), _ONE)

    def curvature(self, scores: Floats, targets: Targets) -> Floats:
        return np.asarray(self._bend(scores, targets) * np.square(targets).mean(axis=0))

    def curvature_pairs(self, scores: Floats, targets: Targets) -> Floats:
        return pair_products(self._bend(scores, targets) * targets, targets)

    def curvature_product(self, scores: Floats, targets: Targets) -> Callable[[Floats], Floats]:
        bent = self._bend(scores, targets) * targets
        return lambda change: _along(change, targets) * bent

    def total_curvature(self, scores: Floats, targets: Targets, weights: Floats) -> Floats:
        return np.asarray((self._bend(scores, targets) * weights * targets) @ targets.T)

    def model_curvatures(self, scores: Floats, targets: Targets) -> Floats:
        return np.asarray(self._bend(scores, targets) * np.square(self.basis.T @ targets))

    def allowed_slopes(self, slopes: Floats, targets: Targets) -> Floats:
        return self._inner.allowed_slopes(_multiples(slopes, targets), _ONE) * targets

    def minorant(self, scores: Floats, targets: Targets, slopes: Floats) -> Floats:
        return self._inner.minorant(_along(scores, targets), _ONE, _multiples(slopes, targets))

    def _bend(self, scores: Floats, targets: Targets) -> Floats:
        return self._inner.curvature(_along(scores, targets), _ONE)


def _along(scores: Floats, targets: Targets) -> Floats:
    return row_dots(targets, scores)[None]


def _multiples(slopes: Floats, targets: Targets) -> Floats:
    return _along(slopes, targets) / _along(targets, targets)
