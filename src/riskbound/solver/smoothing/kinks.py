"""Primal–dual curvature for kinks that are smoothed as s = √(x² + width²).

The true curvature, (1 − v²)/s with v = x/s, is nearly zero a few widths from the kink, so
Newton's method cannot see a kink coming. Here each row carries its own estimate of the v that it
will end with, which follows its own Newton step, and the curvature is (1 − estimate·v)/s. The
two agree at the optimum. Only the direction of a step is affected; its length is still found on
the smoothed objective.
"""

from typing import NamedTuple

import numpy as np

from riskbound.checks import Floats
from riskbound.parts import WHOLE, Parts
from riskbound.solver import constants
from riskbound.solver.objective import Objective, Point


class Kink(NamedTuple):
    """Each row's x and v, with its curvature and the estimate of its final v."""

    x: Floats
    signs: Floats
    curvatures: Floats
    estimates: Floats


class SignEstimates:
    """The estimates for the loss's kink and for the ambiguity set's."""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._kinks: dict[str, Kink] = {}

    def advance(self, point: Point, length: float) -> Point:
        """Move the estimates on to `point`, and return it with the curvature that they give.

        `length` is the share of a Newton step that led here, or zero if none did.
        """
        parts, targets, worst = self._objective.parts, self._objective.targets, point.worst
        if point.loss.has_kink:
            loss, scores = point.loss, point.scores
            x, width = parts.each(lambda: loss.kink(scores, targets)), point.smoothing.of_loss
            weights = self._scale("loss", parts, worst.weights, x, width, length)
            point = point._replace(loss_weights=weights)
        if worst.excess is not None and worst.stiffness is not None:
            # Groups have their kink in their means, which are not held in parts.
            parts = parts if self._objective.sample.groups is None else WHOLE
            x, width = worst.excess, point.smoothing.of_set
            stiffness = self._scale("set", parts, worst.stiffness, x, width, length)
            point = point._replace(worst=worst._replace(stiffness=stiffness))
        return point

    def _scale(
        self, name: str, parts: Parts, values: Floats, x: Floats, width: float, length: float
    ) -> Floats:
        """Return `values` times the primal–dual curvature over the true one."""
        old = self._kinks.get(name)
        self._kinks[name], factors = parts.several(2, lambda: move_estimates(old, x, width, length))
        return parts.each(lambda: np.multiply(factors, values, out=factors))


def move_estimates(old: Kink | None, x: Floats, width: float, length: float) -> tuple[Kink, Floats]:
    """Return the new estimates, and each row's primal–dual curvature over its true one."""
    squares = np.square(x)
    squares += width**2
    sizes = np.sqrt(squares)
    signs = estimates = x / sizes
    if old is not None:
        estimates = old.estimates
        if length:
            moved = x - old.x
            moved *= old.curvatures
            moved *= 1 / min(length, 1)
            moved += old.signs
            reach = constants.TO_BOUNDARY
            remnant = (1 - reach) * estimates
            estimates = np.minimum(np.maximum(moved, remnant - reach), remnant + reach)
    factors = 1 - estimates * signs
    kink = Kink(x, signs, factors / sizes, estimates)
    # Far from the kink a slope is mostly rounding, which a vanishing curvature would magnify.
    factors += 1e-12
    factors *= squares
    factors *= 1 / width**2
    return kink, factors.clip(0.5, np.inf, out=factors)
