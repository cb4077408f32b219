"""A worst case as the least value, over one number t, of a function of one mean.

Any fixed t therefore gives an upper bound, and a bound on that mean carries through.
"""

from typing import Protocol

import numpy as np

from riskbound.checks import Floats


class Dual(Protocol):
    """The dual form of a set of fixed size, for losses that are at most `high`."""

    def transform(self, losses: Floats, t: float, high: float) -> Floats:
        """Return the values to average. They rise with the losses, and are convex in them."""

    def value(self, mean: float, t: float, high: float) -> float:
        """Return the upper bound on the worst case that goes with the values' mean."""

    def best(self, losses: Floats, weights: Floats, high: float) -> float:
        """Return the t that gives the least bound for some weighted losses."""

    def grid(self, low: float, high: float) -> Floats:
        """Return a few values of t that depend on nothing but the range."""

    def of_rate(self, rate: float) -> float:
        """Return the worst case of a loss that is one with chance `rate`, and otherwise zero."""


class MeanDual:
    """The dual form of a set that holds only the sample's own weights."""

    def transform(self, losses: Floats, t: float, high: float) -> Floats:
        return losses

    def value(self, mean: float, t: float, high: float) -> float:
        return mean

    def best(self, losses: Floats, weights: Floats, high: float) -> float:
        return 0.0

    def grid(self, low: float, high: float) -> Floats:
        return np.zeros(1)

    def of_rate(self, rate: float) -> float:
        return rate
