"""A figure with its bounds at every level, and the ways to combine several such figures."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import permutations
from typing import Any, TypeAlias

import numpy as np
from scipy.special import ndtr, ndtri

from riskbound.checks import Floats

from .binomial import rate_lower
from .samples import corners, weighted_sum_lower
from .two_rates import MOST_TRIALS, PlausibleRates, difference_lower

Limits: TypeAlias = Callable[[Floats], Floats]
"""Maps levels z ≥ 0 to limits, each of which holds with chance at least Φ(z)."""

BINOMIAL = "Clopper–Pearson"
# A costly bound that is wanted at many levels is found at the multiples of this.
_LEVEL_STEP = 1 / 16
_MOST_GROUPS_PAIRED = 12


@dataclass(frozen=True)
class Estimate:
    """A figure observed on `size` draws, which is NaN if it is undefined there, and its limits.

    One that `is_separate` rests only on its own subgroup's rows, and is cheap at many levels. In
    one whose `sides_overlap`, the lower limit's chance of failure includes the upper limit's. A
    binomial rate keeps its `successes`.
    """

    value: float
    size: int
    lower: Limits
    upper: Limits
    method: str
    is_separate: bool = True
    sides_overlap: bool = False
    successes: int | None = None

    @classmethod
    def of_rate(cls, successes: float, trials: float) -> "Estimate":
        """Bound a binomial rate. These limits also take a negative or an infinite z."""
        return cls(
            float(successes / trials) if trials else math.nan,
            int(trials),
            lambda z: rate_lower(successes, trials, z),
            lambda z: 1 - rate_lower(trials - successes, trials, z),
            BINOMIAL,
            successes=round(successes),
        )

    def at_least(self, delta: float) -> float:
        """Return the lower limit that fails with chance at most δ."""
        return float(self.lower(-ndtri(np.array([delta])))[0])

    def at_most(self, delta: float) -> float:
        """Return the upper limit that fails with chance at most δ."""
        return float(self.upper(-ndtri(np.array([delta])))[0])

    def between(self, delta: float) -> tuple[float, float]:
        """Return both limits, of which any fails with chance at most δ."""
        return self.at_least(delta if self.sides_overlap else delta / 2), self.at_most(delta / 2)

    def mapped(self, rising: Callable[[Any], Any]) -> "Estimate":
        """Return the estimate of an increasing function of the figure."""
        return replace(
            self,
            value=float(rising(self.value)),
            lower=lambda z: rising(self.lower(z)),
            upper=lambda z: rising(self.upper(z)),
            successes=None,
        )

    def negated(self) -> "Estimate":
        """Return the estimate of minus the figure."""
        lower, upper = self.lower, self.upper
        return replace(
            self,
            value=-self.value,
            lower=lambda z: -upper(z),
            upper=lambda z: -lower(z),
            successes=None,
        )


def level_by_level(limit: Callable[[float], float], quick: Limits | None = None) -> Limits:
    """Turn a function of δ into limits.

    Several levels at once come from `quick`, which may be a little wider. Without it they are
    raised to a grid that the calls share.
    """
    at = cache(lambda z: limit(float(ndtr(-z))))

    def limits(z: Floats) -> Floats:
        if z.size > 1 and quick is not None:
            return quick(z)
        levels = z if z.size == 1 else np.ceil(z / _LEVEL_STEP) * _LEVEL_STEP
        return np.array([at(level) for level in levels.tolist()])

    return limits


def from_lower(
    value: float,
    size: int,
    lower: Callable[[float], float],
    negated_lower: Callable[[float], float],
    method: str,
    *,
    is_separate: bool = True,
    quick: tuple[Limits | None, Limits | None] = (None, None),
) -> Estimate:
    """Make an estimate from lower bounds on a figure and on its negative, as functions of δ."""
    limits, negated = map(level_by_level, (lower, negated_lower), quick)
    return Estimate(value, size, limits, lambda z: -negated(z), method, is_separate)


def size_weight(size: float) -> float:
    """Return a sample's weight in `corners`."""
    return 1 / math.sqrt(max(size, 1))


def sum_lower(a: Estimate, b: Estimate, delta: float) -> float:
    """Bound the sum of two figures from disjoint rows."""
    if not (a.is_separate and b.is_separate):
        return a.at_least(delta / 2) + b.at_least(delta / 2)
    x, y = corners(size_weight(a.size), size_weight(b.size), delta)
    return float((a.lower(x) + b.lower(y)).min())


def _differences_lower(groups: Sequence[Estimate], delta: float) -> list[float]:
    """Bound the first figure minus the second, for every ordered pair."""
    rates = [
        PlausibleRates(one.successes, one.size, delta)
        if one.successes is not None and 0 < one.size <= MOST_TRIALS
        else None
        for one in groups
    ]
    return [
        difference_lower(first, second, delta)
        if first and second
        else sum_lower(a, b.negated(), delta)
        for (a, first), (b, second) in permutations(zip(groups, rates, strict=True), 2)
    ]


def average(parts: Sequence[Estimate], *, are_disjoint: bool) -> Estimate:
    """Average the classes' figures. The observed average is undefined if any of them is."""
    if len(parts) == 1:
        return parts[0]
    k, sizes = len(parts), np.array([part.size for part in parts], dtype=np.float64)

    def lower(figures: Sequence[Estimate], delta: float) -> float:
        if are_disjoint and k == 2:
            return sum_lower(figures[0], figures[1], delta) / 2
        if are_disjoint and all(one.method == BINOMIAL and one.is_separate for one in figures):
            return weighted_sum_lower(
                lambda z: np.array([one.lower(z) for one in figures]),
                np.full(k, 1 / k),
                sizes,
                delta,
            )
        return sum(one.at_least(delta / k) for one in figures) / k

    return from_lower(
        float(sum(part.value for part in parts)) / k,
        int(sizes.sum() if are_disjoint else sizes.max()),
        lambda delta: lower(parts, delta),
        lambda delta: lower([part.negated() for part in parts], delta),
        parts[0].method,
        is_separate=k == 2 and all(part.is_separate for part in parts),
    )


def largest_gap(groups: Sequence[Estimate]) -> Estimate:
    """Bound the largest difference between two of these figures, which are from disjoint rows.

    The upper limit needs no union bound over the pairs, since the population fixes the widest.
    """
    k = len(groups)
    is_paired = k <= _MOST_GROUPS_PAIRED and all(one.is_separate for one in groups)
    differences = cache(partial(_differences_lower, groups))

    def ends(delta: float) -> tuple[list[float], list[float]]:
        return [one.at_least(delta) for one in groups], [one.at_most(delta) for one in groups]

    def lower(delta: float) -> float:
        if is_paired:
            return max(0.0, *differences(delta / (k * (k - 1))))
        lows, highs = ends(delta / (2 * k))
        return max(0.0, max(lows) - min(highs))

    def negated_lower(delta: float) -> float:
        if is_paired:
            return min(differences(delta))
        lows, highs = ends(delta / 2)
        gaps = np.subtract.outer(lows, highs)
        return float(gaps[~np.eye(k, dtype=bool)].min())

    defined = [one.value for one in groups if not math.isnan(one.value)]
    value = max(defined) - min(defined) if len(defined) > 1 else math.nan
    size = sum(one.size for one in groups)
    gap = from_lower(value, size, lower, negated_lower, groups[0].method, is_separate=False)
    # With two groups, both limits at δ/2 read the same bounds on the two signed differences.
    return replace(gap, sides_overlap=k == 2)
