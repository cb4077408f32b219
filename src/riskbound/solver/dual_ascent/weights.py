"""The worst-case weights of rows whose losses give way as their weights grow.

A row's weight is its share times a ratio r, and its loss is then (loss − softness·r)₊. The ratios
are a line in those losses, cut off where the set requires. Each search for that line begins where
the last one ended, so as a rule it takes one or two trials.
"""

import math
from abc import ABC, abstractmethod

import numpy as np

from riskbound.ambiguity.roots import rising_root
from riskbound.checks import Floats
from riskbound.solver import constants
from riskbound.solver.objective import Objective


class OutOfTrials(Exception):
    """The searches have taken so many trials that the steps must be erratic."""


class WeightSearch(ABC):
    """Finds the ratios, for losses of about the size `scale`.

    Attributes
    ----------
    shares, ratios : ndarray
    rates : ndarray
        How fast each ratio grows as the losses are lifted.
    trials_left : int
    """

    _highest_lift = math.inf

    def __init__(self, shares: Floats, scale: float) -> None:
        self.shares, self.ratios, self.rates = shares, np.ones(shares.size), np.zeros(shares.size)
        self._scale, self._lift, self._slope = scale, 0.0, 0.0
        self.trials_left = 10 * constants.MOST_DUAL_TRIALS
        # The rise in loss that adds one to a ratio. Where losses tie it is zero but for rounding.
        self._spread = self._least_spread = 1e-14 * scale

    def solve(self, losses: Floats, softness: Floats, tolerance: float) -> None:
        """Lift the losses until the weights add up to one, within `tolerance`."""
        rates = 1 / (softness + self._spread)

        def excess(lift: float) -> tuple[float, float]:
            self.trials_left -= 1
            if self.trials_left < 0:
                raise OutOfTrials
            self._cut_off((losses + lift) * rates, rates, lift)
            self._slope = float(self.shares @ self.rates)
            return float(self.shares @ self.ratios) - 1, self._slope

        reach, high = abs(self._lift) + self._scale / 10, self._highest_lift
        self._lift = rising_root(excess, self._lift, reach=reach, high=high, tolerance=tolerance)

    def undone(self, pulls: Floats) -> float:
        """Return what the lift takes back of Σ pulls·ratios, as each loss rises by pull/share."""
        if self._lift >= self._highest_lift or not self._slope:
            return 0.0
        return float(np.square(self.rates @ pulls)) / self._slope

    @abstractmethod
    def _cut_off(self, line: Floats, rates: Floats, lift: float) -> None:
        """Set `ratios` and `rates`."""

    @abstractmethod
    def allowed_weights(self) -> Floats:
        """Return nearly the present weights, each no larger than in one member of the set."""


class CappedWeights(WeightSearch):
    """Ratios of at most `cap`. Rows with no loss need no weight, so the sum may fall short."""

    _highest_lift = 0.0

    def __init__(self, shares: Floats, scale: float, cap: float) -> None:
        super().__init__(shares, scale)
        self._cap = cap

    def _cut_off(self, line: Floats, rates: Floats, lift: float) -> None:
        self.ratios = np.minimum(np.maximum(line, 0), self._cap)
        self.rates = rates * (self.ratios == line) * (line > 0)

    def allowed_weights(self) -> Floats:
        return self.shares * self.ratios / max(float(self.shares @ self.ratios), 1.0)


class ChiSquareWeights(WeightSearch):
    """Ratios whose variance is at most `radius`."""

    def __init__(self, shares: Floats, scale: float, radius: float) -> None:
        super().__init__(shares, scale)
        self._radius = radius

    def _cut_off(self, line: Floats, rates: Floats, lift: float) -> None:
        at_no_loss = max(lift, 0) / self._spread
        self.ratios = np.maximum(line, at_no_loss)
        self.rates = np.where(line > at_no_loss, rates, (lift > 0) / self._spread)

    def solve(self, losses: Floats, softness: Floats, tolerance: float) -> None:
        """Also meet the radius, by Newton's method on 1/deviation: nearly a line in the spread."""
        widest = math.sqrt(self._radius)
        while True:
            super().solve(losses, softness, tolerance)
            deviation = math.sqrt(self.shares @ np.square(self.ratios - 1)) + 1e-100
            if deviation <= widest and self._spread == self._least_spread:
                return
            if not abs(deviation - widest) > 10 * tolerance * (1 + widest):
                return
            rates = self.shares * self.rates
            mean = float(rates @ self.ratios) / (self._slope + 1e-300)
            fall = float(rates @ np.square(self.ratios - mean)) + 1e-300
            change = (deviation / widest - 1) * deviation**2 / fall
            spread = self._spread + min(change, self._spread + self._scale)
            spread = max(spread, self._least_spread)
            self._lift += mean * (spread - self._spread)
            self._spread = spread

    def allowed_weights(self) -> Floats:
        deviations = self.ratios / float(self.shares @ self.ratios) - 1
        variance = max(float(self.shares @ np.square(deviations)), self._radius)
        return self.shares * (1 + deviations * math.sqrt(self._radius / variance))


def weight_search(objective: Objective, scale: float) -> WeightSearch | None:
    """Return the search for the objective's set, if it is a χ² ball or a cap on the weights."""
    ambiguity, sample = objective.ambiguity, objective.sample
    radius, shares = ambiguity.radius_at(sample.size), np.full(sample.n_rows, sample.all_shares)
    if radius == 0 or ambiguity.worst_share:
        return CappedWeights(shares, scale, 1 / (ambiguity.worst_share or 1))
    if radius and ambiguity.divergence_order == 2:
        return ChiSquareWeights(shares, scale, radius)
    return None
