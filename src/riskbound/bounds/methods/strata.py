"""Tests that a population's mean is positive, from a plain sample or from one drawn by class."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, ndtr, ndtri

from riskbound.bounds.summaries.bins import Bins
from riskbound.bounds.summaries.points import Sample
from riskbound.checks import Floats

from .binomial import rate_lower
from .estimate import size_weight
from .gaffke import gaffke_lower
from .likelihood import likelihood_lower
from .mixture import BETS
from .samples import corners

# Past this many values, empirical likelihood is as tight as Gaffke's bound, and far quicker.
_MOST_FOR_GAFFKE = 2**13
# The part of the chance of failure that is spent on class shares that are not known.
SHARES_PART = 0.1


def mean_lower(sample: Sample, low: float, z: Floats) -> Floats:
    """Return lower bounds on a mean that are at most Gaffke's, and equal it where that is cheap."""
    values, counts = np.maximum(sample.values, low), sample.counts
    top = float(values.max(initial=low))
    if sample.is_exact and ((values == low) | (values == top)).all():
        return low + (top - low) * rate_lower(counts[values > low].sum(), counts.sum(), z)
    if sample.is_exact and z.size == 1 and values.size <= _MOST_FOR_GAFFKE:
        return np.array([gaffke_lower(Bins.of_counts(values, counts), low, float(ndtr(-z[0])))])
    return likelihood_lower(values, counts, low, z)


@dataclass(frozen=True, eq=False)
class Strata:
    """Each class's number of held-out rows, and its share of the population.

    Unless the shares are known, they are those in a plain random sample of `n_labels` rows.
    """

    sizes: Floats
    shares: Floats
    n_labels: int | None = None

    def share_limits(self, delta: float) -> tuple[Floats, Floats, float]:
        """Return limits on all the shares, and what is left of the chance of failure."""
        if self.n_labels is None:
            return self.shares, self.shares, delta
        counts, k = np.round(self.shares * self.n_labels), self.shares.size
        # With two classes, each one's lower limit is the other's upper.
        z = -ndtri(delta * SHARES_PART / (2 if k == 2 else 2 * k))
        lows = rate_lower(counts, self.n_labels, z)
        highs = 1 - rate_lower(self.n_labels - counts, self.n_labels, z)
        return lows, highs, delta * (1 - SHARES_PART)

    def of_two(
        self, samples: Sequence[Sample], lows: Floats, delta: float, *, is_linear: bool
    ) -> float:
        """Return a lower bound on the mean, from two classes' values and their lower limits."""
        least, most, delta = self.share_limits(delta)
        weights = np.array([*map(size_weight, self.sizes)]) * (self.shares if is_linear else 1)
        levels = corners(weights[0], weights[1], delta)
        first, second = map(mean_lower, samples, lows, levels)
        return min(float((one * second + (1 - one) * first).min()) for one in (least[1], most[1]))

    def of_many(
        self, samples: Sequence[Sample], lows: Floats, floors: Floats, delta: float
    ) -> float:
        """Return a number that is positive with chance at most δ if the mean is not.

        Each row is reweighted to its class's share, at whichever limit lowers it. The rows' means
        then differ, but by the inequality of means a bet on them all still wins at most 1 on
        average. The stakes are set by `floors`, which lie below `lows` and do not vary with them,
        so that the result falls whenever the values do.
        """
        least, most, delta = self.share_limits(delta)
        is_seen, factors = self.sizes > 0, self.sizes.sum() / np.maximum(self.sizes, 1)
        values = [
            factor * np.minimum(low * sample.values, high * sample.values)
            for sample, factor, low, high in zip(samples, factors, least, most, strict=True)
        ]
        # A class with no rows counts at its lower limit.
        pooled = np.concatenate(values) + (most * np.minimum(lows, 0))[~is_seen].sum()
        worst = most * np.minimum(floors, 0)
        floor = (factors * worst)[is_seen].min() + worst[~is_seen].sum()
        counts = np.concatenate([sample.counts for sample in samples])
        wealth = counts @ np.log1p(np.outer(pooled / -floor, BETS))
        return float(logsumexp(wealth)) + math.log(delta / BETS.size)
