"""A lower bound on the risk from its tangent planes, and steps that close the gap to it.

With any allowed weights, the weighted sum of convex losses lies under the risk, and above its own
tangent. So the least height of the highest such plane, a linear programme, is at most the optimum.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from riskbound.checks import Floats

from .quadratic import solve_quadratic
from .risk import Risk

# The next point is the nearest whose planes lie this share of the gap under the best value.
_LEVEL = 0.5
_MOST_CUTS = 400


class Gap(NamedTuple):
    """How far the best value may lie above the optimum. If not `is_global`, only a nearby one."""

    size: float
    is_global: bool


def find_gap(risk: Risk, prices: Floats | None = None) -> Gap:
    """Return the gap that the cuts show, or the last one with the constraints' `prices` there.

    Where a decision has no limit, the planes may fall for ever. The bound is then taken over the
    decisions within `risk.reach` of the best.
    """
    if prices is None:
        deepest = partial(_deepest, risk, *_planes(risk))
    else:
        deepest = partial(_deepest_at_prices, risk, prices)
    if (everywhere := deepest(math.inf)) <= risk.allowed_gap:
        return Gap(everywhere, True)
    nearby = deepest(risk.reach)
    return Gap(everywhere, True) if everywhere <= 1.01 * nearby < math.inf else Gap(nearby, False)


def _deepest_at_prices(risk: Risk, prices: Floats, radius: float) -> float:
    """Bound `_deepest` for the last cut. Any prices of zero or more give a bound."""
    cut, (low, high) = risk.cuts[-1], risk.feasible.box
    rows, room = risk.feasible.linearise(cut.x)
    slopes = cut.gradient + prices[: room.size] @ rows
    ends = np.where(slopes > 0, low - cut.x, np.where(slopes < 0, high - cut.x, 0))
    fall = prices[: room.size] @ room - slopes @ ends.clip(-radius, radius)
    return max(risk.best.worst.value - cut.height + float(fall), 0.0)


def level_steps(risk: Risk, max_iter: int) -> Iterator[Floats]:
    """Improve `risk.best` by the level method of Lemaréchal, Nemirovskii and Nesterov.

    It needs no smoothness, so it finishes problems whose losses have kinks of their own.
    """
    feasible, depth = risk.feasible, math.inf
    while risk.n_gradients < max_iter and risk.is_convex:
        best, (slopes, depths) = risk.best, _planes(risk)
        rows, room = feasible.enclose(best.x, with_bounds=True)
        rows, metric = np.vstack([rows, slopes]), np.diag(np.square(slopes).mean(axis=0))
        metric += (1e-12 * metric.max() + 1e-200) * np.eye(best.x.size)
        found = None
        # The linear programme is needed only when the level proves to be out of reach.
        for is_fresh in (False, True):
            depth = _deepest(risk, slopes, depths, risk.reach) if is_fresh else depth
            if risk.allowed_gap < depth < math.inf:
                limits = np.append(np.maximum(room, 0), depths - _LEVEL * depth)
                found = solve_quadratic(metric, 0 * best.x, rows, limits)
            if found is not None and (is_fresh or np.abs(found.step).max() <= risk.reach):
                break
            found = None
        if found is None:
            break
        step, point = found.step, None
        while point is None and step.any():
            x, step = feasible.project(best.x + step), step / 2
            point = None if x is None else risk.at(x)
        risk.gradient(point or best)
        depth -= best.worst.value - risk.best.worst.value
    yield from ()


def _planes(risk: Risk) -> tuple[Floats, Floats]:
    """Return each cut's gradient, and how far under the best value it passes at the best point."""
    best, cuts = risk.best, list(risk.cuts)[-_MOST_CUTS:]
    if not risk.is_convex:
        cuts = [min(cuts, key=lambda cut: float(np.abs(cut.x - best.x).max()))]
    heights = [cut.height + cut.gradient @ (best.x - cut.x) for cut in cuts]
    return np.array([cut.gradient for cut in cuts]), np.maximum(
        best.worst.value - np.array(heights), 0
    )


def _deepest(risk: Risk, slopes: Floats, depths: Floats, radius: float) -> float:
    """Return how far all the planes can be under the best value at once, within `radius`."""
    x, unit, feasible = risk.best.x, risk.reach, risk.feasible
    rows, room = feasible.enclose(x)
    low, high = np.maximum(feasible.low - x, -radius), np.minimum(feasible.high - x, radius)
    # HiGHS has absolute tolerances near 1e-7, so heights are given in units that make them slight.
    steepness = float(np.abs(slopes[-1]).max() or np.abs(slopes).max())
    height = max(10 * risk.allowed_gap, 1e-9 * unit * steepness)
    lengths = unit * np.abs(rows).max(axis=1, initial=1e-300)
    matrix = np.zeros((len(slopes) + len(rows), x.size + 1))
    matrix[: len(slopes), -1] = 1
    matrix[:, :-1] = unit * np.vstack([slopes / height, rows / lengths[:, None]])
    limits = np.append(depths / height, np.maximum(room, 0) / lengths)
    usable = (np.abs(matrix).max(axis=1) < 1e14) & (limits < 1e14)
    found = milp(
        -np.eye(1, x.size + 1, x.size)[0],
        constraints=LinearConstraint(matrix[usable], ub=limits[usable]),
        bounds=Bounds(np.append(low / unit, -np.inf), np.append(high / unit, np.inf)),
        options={"presolve": False},
    )
    return max(0.0, -found.fun * height) if found.status == 0 else math.inf
