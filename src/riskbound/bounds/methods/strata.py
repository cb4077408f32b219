"""Tests that a population's mean is positive, from a plain sample or from one drawn by class."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from scipy.special import logsumexp, ndtr, ndtri

from riskbound.bounds.summaries.bins import Bins
from riskbound.bounds.summaries.points import CountedValues
from riskbound.checks import Floats

from .binomial import rate_lower
from .estimate import size_weight
from .gaffke import gaffke_lower
from .likelihood import likelihood_bounds
from .mixture import BETS
from .samples import corners

# Past this many values, empirical likelihood is as tight as Gaffke's bound, and far quicker.
_MOST_FOR_GAFFKE = 2**13
# The part of the chance of failure that is spent on class shares that are not known.
SHARES_PART = 0.1


def mean_lower(sample: CountedValues, low: float, z: Floats) -> Floats:
    """Return lower bounds on a mean that are at most Gaffke's, and equal it where that is cheap."""
    values, counts = np.maximum(sample.values, low), sample.counts
    top = float(values.max(initial=low))
    if sample.is_exact and ((values == low) | (values == top)).all():
        rates = _rates(counts[values > low].sum(), counts.sum(), z.tobytes())
        return low + (top - low) * rates
    if sample.is_exact and z.size == 1 and values.size <= _MOST_FOR_GAFFKE:
        return np.array([gaffke_lower(Bins.of_counts(values, counts), low, float(ndtr(-z[0])))])
    return likelihood_bounds(values, counts, low)(z)


@lru_cache(maxsize=64)
def _rates(successes: float, trials: float, levels: bytes) -> Floats:
    """A search for a root moves the values, and asks for the same rates at every step."""
    return rate_lower(successes, trials, np.frombuffer(levels))


@dataclass(frozen=True, eq=False)
class Strata:
    """Each class's number of held-out rows, and its share of the population.

    Unless the shares are known, they are those in a plain random sample of `n_labels` rows.
    """

    sizes: Floats
    shares: Floats
    n_labels: int | None = None
    _limits: dict[float, tuple[Floats, Floats]] = field(default_factory=dict)

    def share_limits(self, delta: float) -> tuple[Floats, Floats, float]:
        """Return limits on all the shares, and what is left of the chance of failure."""
        if self.n_labels is None:
            return self.shares, self.shares, delta
        if delta not in self._limits:
            counts, k = np.round(self.shares * self.n_labels), self.shares.size
            # With two classes, each one's lower limit is the other's upper.
            z = -ndtri(delta * SHARES_PART / (2 if k == 2 else 2 * k))
            lows, spares = rate_lower([counts, self.n_labels - counts], self.n_labels, z)
            self._limits[delta] = lows, 1 - spares
        return *self._limits[delta], delta * (1 - SHARES_PART)

    def linear_weights(self) -> Floats:
        """Return two classes' weights in `corners`, for a mean over the whole population."""
        return self.shares / np.sqrt(np.maximum(self.sizes, 1))

    def precision_weights(self, positive: int) -> Floats | None:
        """Return the same for a precision, or None where the sizes alone will do.

        A table that is split in proportion gives many negatives, but few of them are flagged, and
        their count is typically about twice as uncertain as that of the flagged positives.
        """
        return None if self.n_labels is None else np.where(np.arange(2) == positive, 1.0, 2.0)

    def of_two(
        self, samples: Sequence[CountedValues], lows: Floats, delta: float, weights: Floats | None
    ) -> float:
        """Return a lower bound on the mean, from two classes' values and their lower limits."""
        least, most, delta = self.share_limits(delta)
        weights = np.array([*map(size_weight, self.sizes)]) if weights is None else weights
        levels = corners(weights[0], weights[1], delta)
        first, second = map(mean_lower, samples, lows, levels)
        return min(float((one * second + (1 - one) * first).min()) for one in (least[1], most[1]))

    def of_many(
        self, samples: Sequence[CountedValues], lows: Floats, floors: Floats, delta: float
    ) -> float:
        """Return a number that is positive with chance at most δ if the mean is not.

        Each row is reweighted to its class's share. The rows' means then differ, but by the
        inequality of means a bet on them all still wins at most 1 on average. The stakes are set
        by `floors`, which lie below `lows` and do not vary with them, so that the result falls
        whenever the values do.
        """
        least, most, delta = self.share_limits(delta)
        is_seen, factors = self.sizes > 0, self.sizes.sum() / np.maximum(self.sizes, 1)
        # A class with no rows counts at its lower limit.
        offset, worst = (most * np.minimum(lows, 0))[~is_seen].sum(), most * np.minimum(floors, 0)
        stakes = BETS / -((factors * worst)[is_seen].min() + worst[~is_seen].sum())
        values, counts = (np.concatenate(part) for part in list(zip(*samples, strict=True))[:2])
        lengths = np.array([sample.values.size for sample in samples])
        classes, starts = np.repeat(np.arange(lengths.size), lengths), lengths.cumsum() - lengths

        def wealth(shares: Floats) -> Floats:
            logs = np.log1p(np.outer((shares * factors)[classes] * values + offset, stakes))
            return np.add.reduceat(counts[:, None] * logs, starts[lengths > 0])

        # A class's log-wealth is concave in its share, so is least at one of the limits.
        least_wealth = np.minimum(wealth(least), wealth(most)).sum(axis=0)
        return float(logsumexp(least_wealth)) + math.log(delta / BETS.size)
