"""Bounds on ratios of means, and on their differences, however the rows were sampled."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from scipy.special import ndtr, ndtri

from riskbound.bounds.summaries.points import CountedValues, Points
from riskbound.checks import Floats

from .estimate import Estimate, Limits, from_lower
from .likelihood import likelihood_bounds
from .roots import last_positive
from .strata import Strata, mean_lower

Equation: TypeAlias = Callable[[float, Points], CountedValues]
"""Maps r and some rows to their values, which never rise with r and have mean 0 at the target."""

# A second unknown is bracketed with this part of δ on each side, and the bracket cut in slices.
BRACKET_PART = 0.05
_SLICES = 16
_POINTS_SCANNED = 96


@dataclass(frozen=True, eq=False)
class Evidence:
    """Independent draws of a few numbers each: of the population, or of each of its strata.

    Draws that are all zeros may be left out. `possible` holds, for each stratum, the extremes of
    what a draw could be. Two strata may have `weights` for `corners`, which ignore the values.
    """

    draws: Sequence[Points]
    possible: Sequence[Points]
    strata: Strata | None = None
    weights: Floats | None = None

    @property
    def size(self) -> int:
        """The number of draws that count."""
        return sum(points.size for points in self.draws)

    @property
    def method(self) -> str:
        """The inequality that `root` rests on."""
        if self.strata is None:
            return "gaffke"
        return "gaffke by class" if len(self.draws) == 2 else "mixture by class"

    def observed(self, top: Sequence[float], bottom: Sequence[float]) -> float:
        """Return the ratio of the means of two linear combinations, or NaN."""
        weights = self.strata.shares / np.maximum(self.strata.sizes, 1) if self.strata else [1.0]
        totals = np.dot(weights, [points.totals for points in self.draws])
        return float(totals @ top / (totals @ bottom)) if totals @ bottom else math.nan

    def root(self, equations: Iterable[Equation], low: float, high: float, delta: float) -> float:
        """Return the least of the equations' lower bounds on a target from `low` to `high`."""
        strata, draws, z = self.strata, self.draws, -ndtri(np.array([delta]))
        if strata is not None:
            draws = [one.padded(n) for one, n in zip(draws, strata.sizes, strict=True)]

        def least(equation: Equation, r: float) -> Floats:
            return np.array([equation(r, extremes).values.min() for extremes in self.possible])

        def excess(equation: Equation, r: float) -> float:
            samples, lows = [equation(r, one) for one in draws], least(equation, r)
            if strata is None:
                return float(mean_lower(samples[0], lows[0], z)[0])
            if len(samples) == 2:
                return strata.of_two(samples, lows, delta, self.weights)
            return strata.of_many(samples, lows, least(equation, high), delta)

        best = high
        for equation in equations:
            at = cache(partial(excess, equation))
            if best == high or at(best) <= 0:
                best = last_positive(at, low, best)
            if best == low:
                break
        return best


def mean_of_first(points: Points, limits: tuple[float, float]) -> Estimate:
    """Bound the mean of the first column of a plain sample."""
    first, (low, high) = np.eye(points.means.shape[1])[0], limits
    values, negated = points.combined(first), points.combined(-first)
    return Estimate(
        float(points.totals[0]) / points.size if points.size else math.nan,
        points.size,
        lambda z: mean_lower(values, low, z),
        lambda z: -mean_lower(negated, -high, z),
        "gaffke",
    )


def ratio(
    evidence: Evidence, limits: tuple[float, float], columns: tuple[int, int] = (0, 1)
) -> Estimate:
    """Bound the mean of one column over that of another, which is never negative."""
    top, bottom = np.eye(evidence.possible[0].means.shape[1])[list(columns)]

    value = evidence.observed(top, bottom)

    def equation(sign: int, r: float, points: Points) -> CountedValues:
        return points.combined(sign * top - r * bottom)

    def lower(sign: int, delta: float) -> float:
        low, high = sorted(sign * end for end in limits)
        return evidence.root([partial(equation, sign)], low, high, delta)

    @cache
    def tests(sign: int, highest_level: int) -> tuple[Floats, list[Limits]]:
        floor = lower(sign, ndtr(-highest_level))
        has_room = math.isfinite(floor) and floor < sign * value
        points = (
            np.linspace(floor, sign * value, _POINTS_SCANNED) if has_room else np.array([floor])
        )
        (draws,), (extremes,) = evidence.draws, evidence.possible
        lows = [equation(sign, r, extremes).values.min() for r in points[1:]]
        samples = (equation(sign, r, draws) for r in points[1:])
        return points, [
            likelihood_bounds(*one[:2], low) for one, low in zip(samples, lows, strict=True)
        ]

    def scan(sign: int, z: Floats) -> Floats:
        """Find the roots at many levels, by testing a fixed list of points at all of them."""
        points, bounds = tests(sign, math.ceil(z.max()))
        passes = np.array([np.ones(z.size), *(bound(z) for bound in bounds)]) > 0
        found: Floats = np.where(passes, points[:, None], -np.inf).max(axis=0)
        return found

    is_plain = evidence.strata is None
    return from_lower(
        value,
        evidence.size,
        partial(lower, 1),
        partial(lower, -1),
        evidence.method,
        is_separate=is_plain,
        quick=(partial(scan, 1), partial(scan, -1)) if is_plain else (None, None),
    )


def ratio_difference(evidence: Evidence) -> Estimate:
    """Bound the first column over the second, minus the third over the fourth. Both lie in [0, 1].

    The second ratio is an unknown t in the equation, and is bracketed first.
    """
    second = ratio(evidence, (0, 1), (2, 3))

    def equation(sign: int, ends: tuple[float, float], r: float, points: Points) -> CountedValues:
        # A row's least value over the slice is at one of its ends.
        start, stop = (sign * np.array([1, -t, -1, t]) for t in ends)
        return points.combined(start - (0, r, 0, 0), np.minimum(points.least(stop - start), 0))

    def lower(sign: int, delta: float) -> float:
        equations = [partial(equation, sign, ends) for ends in slices(second, delta)]
        return evidence.root(equations, -1, 1, delta * (1 - 2 * BRACKET_PART))

    value = evidence.observed((1, 0, 0, 0), (0, 1, 0, 0)) - second.value
    bounds = partial(lower, 1), partial(lower, -1)
    return from_lower(value, evidence.size, *bounds, evidence.method, is_separate=False)


def explained_variance(points: Points, limits: tuple[float, float], cap: float) -> Estimate:
    """Bound R², from rows of a true value within `limits` and a squared error up to `cap`."""
    box = np.array([[limits[0], 0.0]]), np.array([[limits[1], cap]])
    evidence = Evidence([points], [Points(box[0], box[0], box[1], np.ones(1))])
    centre = mean_of_first(points, limits)

    @lru_cache(maxsize=2)
    def squares(sign: int, ends: tuple[float, float], some: Points) -> Floats:
        """Return each cell's least squared distance from a slice, or its greatest."""
        lows, highs = some.lows[:, 0], some.highs[:, 0]
        if sign > 0:
            return np.maximum(np.maximum(ends[0] - highs, lows - ends[1]), 0) ** 2
        return np.maximum(highs - ends[0], ends[1] - lows) ** 2

    def equation(sign: int, ends: tuple[float, float], r: float, some: Points) -> CountedValues:
        return some.combined((0, -sign), (sign - r) * squares(sign, ends, some))

    def lower(sign: int, delta: float) -> float:
        equations = [partial(equation, sign, ends) for ends in slices(centre, delta)]
        low, high = (-math.inf, 1.0) if sign > 0 else (-1.0, math.inf)
        return evidence.root(equations, low, high, delta * (1 - 2 * BRACKET_PART))

    total = float(points.counts @ (points.means[:, 0] - centre.value) ** 2)
    varies = points.lows[:, 0].min() < points.highs[:, 0].max()
    value = 1 - float(points.totals[1]) / total if varies else math.nan
    bounds = partial(lower, 1), partial(lower, -1)
    return from_lower(value, points.size, *bounds, "gaffke", is_separate=False)


def slices(unknown: Estimate, delta: float) -> list[tuple[float, float]]:
    """Cut a bracket on an unknown into slices. The likeliest to hold the least root come first."""
    cuts = np.linspace(*unknown.between(2 * BRACKET_PART * delta), _SLICES + 1).tolist()
    parts = list(pairwise(cuts))
    return [parts.pop(0), parts.pop(), parts.pop(len(parts) // 2), *parts]


def second_share(
    strata: Strata, counts: Floats
) -> tuple[float, Callable[[float], tuple[float, float, float]]]:
    """Return the second of two classes' share of the subgroup that has these rows of each.

    Also return a function from δ to limits on that share, and to what is left of δ. For the whole
    population, pass ``strata.sizes`` itself.
    """
    share = class_share(strata, counts, 1)

    def bracket(delta: float) -> tuple[float, float, float]:
        if counts is not strata.sizes:
            return (*share.between(delta / 2), delta / 2)
        lows, highs, left = strata.share_limits(delta)
        return float(lows[1]), float(highs[1]), left

    return share.value, bracket


def class_share(
    strata: Strata, counts: Floats, position: int, weights: Floats | None = None
) -> Estimate:
    """Bound one class's share of the subgroup that has these rows of each class."""
    rows = [[at == position, 1] for at in range(counts.size)]
    draws = [Points.of_counts([row], n) for row, n in zip(rows, counts, strict=True)]
    possible = [Points.of_counts([row, [0, 0]]) for row in rows]
    return ratio(Evidence(draws, possible, strata, weights), (0, 1))
