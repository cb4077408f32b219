"""Finite-sample bounds on the area under the ROC curve, and on the difference of two areas.

A row's *placement* is the share of the other class that it beats, with ties as a half. At each
corner the bound is the larger of two formulas: one linear in the two classes' mean placements, and
one that lowers the negatives' distribution and then applies Gaffke's bound to the positives.
"""

import math
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from scipy.special import ndtr

from riskbound.bounds.summaries.bins import Bins
from riskbound.bounds.summaries.scores import Ranked, Scores
from riskbound.checks import Floats, Indices

from .dirichlet import is_below_quantile
from .estimate import Estimate, from_lower, level_by_level, size_weight
from .gaffke import gaffke_lower
from .likelihood import likelihood_bounds
from .samples import corners

METHOD = "placements"
_MOST_FOR_ENVELOPE = 5_000
_NEWTON_STEPS = 4
# At a level of 0 the root is double, and a Newton step would divide by zero.
_LEAST_LEVEL = 1e-3


def auc(positives: Scores, negatives: Scores) -> Estimate:
    """Bound the chance that a positive outscores a negative, with ties as a half."""
    size = positives.size + negatives.size
    if not (positives.size and negatives.size):
        return from_lower(math.nan, size, lambda _: 0.0, lambda _: -1.0, METHOD)
    # The area is the same with the classes swapped and the scores negated.
    few, many = positives, negatives
    if few.size > many.size:
        few, many = negatives.negated, positives.negated
    area, reverse = _AreaBound(few, many), _AreaBound(few.negated, many.negated)
    value = (area.observed + 1 - reverse.observed) / 2
    quick = level_by_level(area.by_linear), level_by_level(lambda d: reverse.by_linear(d) - 1)
    return from_lower(value, size, area, lambda delta: reverse(delta) - 1, METHOD, quick=quick)


def auc_difference(positives: Floats, negatives: Floats) -> Estimate:
    """Bound one model's area minus another's. Each class has a column of scores for each model."""
    m, n = len(positives), len(negatives)
    if not (m and n):
        return from_lower(math.nan, m + n, lambda _: -1.0, lambda _: -1.0, METHOD)
    of_positives = _beaten(positives[:, 0], negatives[:, 0]) - _beaten(
        positives[:, 1], negatives[:, 1]
    )
    of_negatives = _beaten(negatives[:, 1], positives[:, 1]) - _beaten(
        negatives[:, 0], positives[:, 0]
    )
    value = float(of_positives.mean())

    def lower(sign: int, delta: float) -> float:
        x, y = corners(size_weight(m), size_weight(n), delta)
        first = likelihood_bounds(sign * of_positives, np.ones(m), -1.0)(x)
        second = likelihood_bounds(sign * of_negatives, np.ones(n), -1.0)(y)
        return max(float((first + second - 2 * _product(x, y, m, n)).min()) - sign * value, -1.0)

    return from_lower(value, m + n, partial(lower, 1), partial(lower, -1), METHOD)


class _AreaBound:
    """The lower bound as a function of δ, where the positives are the smaller class."""

    def __init__(self, positives: Scores, negatives: Scores) -> None:
        self._m, self._n = m, n = positives.size, negatives.size
        lows, highs = positives.lows, negatives.highs
        self._counts = lows.counts
        self._beaten = highs.rank_limits(lows.values)
        placements = self._beaten.mean(axis=0) / n
        self._of_positives: Callable[[Floats], Floats] = likelihood_bounds(
            placements, lows.counts, 0
        )
        self._of_negatives = likelihood_bounds(1 - _placements(highs.values, lows), highs.counts, 0)
        if lows is not positives.highs or highs is not negatives.lows:
            # The area is subtracted, so it must come from scores that are rounded in its favour.
            lows = positives.highs
            placements = _placements(lows.values, negatives.lows)
        self.observed = float(lows.counts @ placements) / m

    def by_linear(self, delta: float) -> float:
        """Return the bound from the linear formula alone."""
        return max(float(self._linear(delta)[2].min()), 0.0)

    def _linear(self, delta: float) -> tuple[Floats, Floats, Floats]:
        x, y = corners(size_weight(self._m), size_weight(self._n), delta)
        linear = self._of_positives(x) + self._of_negatives(y) - self.observed
        return x, y, linear - _product(x, y, self._m, self._n)

    def __call__(self, delta: float) -> float:
        if (m := self._m) > _MOST_FOR_ENVELOPE:
            return self.by_linear(delta)
        x, y, linear = self._linear(delta)
        first = linear.argmin()
        best = max(linear[first], self._envelope(self._lowered(y[[first]])[0], x[first]))
        # Only a corner whose linear formula is lower can lower the result.
        x, y, linear = (one[linear < best] for one in (x, y, linear))
        lowered = self._lowered(y)
        means = lowered @ self._counts / m
        errors = np.sqrt((lowered - means[:, None]) ** 2 @ self._counts + means**2) / m
        for at in np.maximum(linear, means - x * errors).argsort():
            if linear[at] < best:
                best = min(best, max(linear[at], self._envelope(lowered[at], x[at], best)))
        return max(float(best), 0.0)

    def _lowered(self, levels: Floats) -> Floats:
        """Return the positives' placements among the negatives at their worst, for each level."""
        distinct, places = self._ranks
        lowered: Floats = _least_shares(distinct, self._n, levels[:, None])[:, places].mean(axis=1)
        return lowered

    def _envelope(self, placements: Floats, z: float, enough: float = 1.0) -> float:
        """Return Gaffke's bound, or `enough` if it is surely higher."""
        sample, delta = Bins.of_counts(placements, self._counts), float(ndtr(-z))
        gaps, counts = np.append(sample.means[::-1], 0.0), np.append(sample.counts[::-1], 1.0)
        if is_below_quantile(gaps, counts, delta, enough):
            return enough
        return gaffke_lower(sample, 0.0, delta)

    @cached_property
    def _ranks(self) -> tuple[Floats, Indices]:
        return np.unique(self._beaten, return_inverse=True)


def _product(x: Floats, y: Floats, m: int, n: int) -> Floats:
    """Bound the term in which both classes' departures from their samples meet."""
    return (x / (2 * math.sqrt(m)) + 1 / m) * (y / (2 * math.sqrt(n)) + 1 / n)


def _placements(scores: Floats, others: Ranked) -> Floats:
    twice: Floats = others.rank_limits(scores).sum(axis=0)
    return twice / (2 * float(others.before[-1]))


def _beaten(scores: Floats, others: Floats) -> Floats:
    # Searching in order is several times quicker.
    order, placements = scores.argsort(), np.empty(scores.size)
    placements[order] = _placements(scores[order], Ranked.of(others))
    return placements


def _least_shares(counts: Floats, n: int, z: Floats) -> Floats:
    """Return, from below, the least q with n·kl((count − 1)/n, q) ≤ z²/2."""
    p, limit = np.maximum(counts - 1, 0) / n, np.maximum(z, _LEAST_LEVEL) ** 2 / (2 * n)
    is_some, p = p > 0, np.where(p > 0, p, 0.5)
    # Each start solves a lower bound on kl, which is convex in ln q. So no step passes the root.
    q = np.maximum(p * np.exp(-1 - limit / p), p - np.sqrt(2 * p * limit))
    q = np.maximum(q, p - limit - np.sqrt(limit * (limit + 2 * (1 - p))))
    for _ in range(_NEWTON_STEPS):
        divergence = p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q))
        q *= np.exp((divergence - limit) * (1 - q) / (p - q))
    return np.where(is_some, q, 0.0)
