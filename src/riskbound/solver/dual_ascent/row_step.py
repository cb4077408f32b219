"""The proximal step of the dual, in which the rows share only an intercept and a worst case.

Each row has a score that it rests at, and a `give`. Its multiplier, which is its weight times its
slope, moves the score from there by −give·multiplier. The step finds the scores, the weights and
the intercept that agree with each other, with multipliers that add up to zero.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from riskbound.ambiguity.roots import rising_root
from riskbound.checks import Floats
from riskbound.solver.objective import Objective

from .weights import WeightSearch


class _Response(NamedTuple):
    """The rows' multipliers, and their `pulls`: how those grow with the ratios of the weights.

    `absorbed` is the share of a change in a resting score that the multiplier undoes: all of it
    on a kink, and none on a straight piece.
    """

    multipliers: Floats
    pulls: Floats
    absorbed: Floats


class RowStep:
    """Takes such steps. A smooth loss gets one Newton step a time, from the last step's scores.

    Attributes
    ----------
    search : WeightSearch
    intercept : float
    """

    def __init__(self, objective: Objective, search: WeightSearch) -> None:
        self._loss, self._targets = objective.loss, objective.targets
        self._has_intercept = objective.data.center is not None
        self.search, self.intercept = search, 0.0
        self._scores = np.zeros(search.shares.size)
        self._rates = np.zeros(search.shares.size)

    def take(self, scores: Floats, multipliers: Floats, give: Floats, accuracy: float) -> Floats:
        """Return the next multipliers, given the last and the `scores` that those lead to.

        The scores lack the intercept. Sums are met to a relative `accuracy`.
        """
        resting = scores + give * multipliers
        respond = (self._on_lines if self._loss.has_kink else self._on_curve)(give, accuracy)
        response: _Response

        def imbalance(intercept: float) -> tuple[float, float]:
            nonlocal response
            response = respond(resting + intercept)
            self._rates = response.absorbed / give
            slope = float(self._rates.sum()) - self.search.undone(response.pulls)
            return float(response.multipliers.sum()), slope

        if self._has_intercept:
            if total := float(self._rates.sum()):
                # This start is exact if no row leaves its piece of the loss.
                self.intercept = float(self._rates @ (self._scores - scores)) / total
            tolerance = accuracy * float(np.abs(multipliers).sum()) + 1e-15
            self.intercept = rising_root(
                imbalance, self.intercept, reach=1 + abs(self.intercept), tolerance=tolerance
            )
        else:
            response = respond(resting)
        self._scores = resting + self.intercept - give * response.multipliers
        return response.multipliers

    def _on_lines(self, give: Floats, accuracy: float) -> Callable[[Floats], _Response]:
        """A row slides down its line, and stops at the kink, where its loss is zero."""
        search = self.search

        def respond(resting: Floats) -> _Response:
            losses, (slopes,) = self._loss.evaluate(resting[None], self._targets)
            pulls = search.shares * slopes
            softness = give * pulls * slopes
            search.solve(losses, softness, accuracy)
            to_kink = losses / (softness + 1e-300)
            sliding = to_kink > search.ratios
            absorbed = np.where(sliding, search.rates * softness, losses > 0)
            multipliers = pulls * np.minimum(search.ratios, to_kink)
            return _Response(multipliers, pulls * sliding, absorbed)

        return respond

    def _on_curve(self, give: Floats, accuracy: float) -> Callable[[Floats], _Response]:
        """The loss is taken to be the parabola that touches it at the last scores."""
        search, scores = self.search, self._scores
        losses, (slopes,) = self._loss.evaluate(scores[None], self._targets)
        curvatures = self._loss.curvature(scores[None], self._targets)
        bends = give * search.shares * curvatures
        damped = slopes / (1 + bends * search.ratios)
        pulls = search.shares * damped
        softness = give * pulls * slopes

        def respond(resting: Floats) -> _Response:
            offsets = resting - scores
            search.solve(losses + damped * offsets, softness, accuracy)
            passed = 1 / (1 + bends * search.ratios)
            multipliers = search.shares * search.ratios * passed * (slopes + curvatures * offsets)
            absorbed = np.maximum(search.rates * softness, 1 - passed)
            return _Response(multipliers, pulls, absorbed)

        return respond
