"""Bounds on the root of an estimating equation.

Let a row's value ξ(r) never rise with r, and have mean zero at the target. If a lower bound on the
mean of ξ(r) is positive, then so is that at every smaller r. So the largest such r passes the
target only if a bound on a mean of zero is positive.
"""

import math
from collections.abc import Callable
from functools import cache

_TOLERANCE = 1e-10
_MOST_STEPS = 200
_FURTHEST = 2.0**60


def last_positive(excess: Callable[[float], float], low: float, high: float) -> float:
    """Return nearly the largest r at which `excess` was seen to be positive, or else `low`.

    `excess` falls as r rises. One of the ends may be infinite.
    """
    least, step, excess = low, 1.0, cache(excess)
    while math.isinf(high):
        if excess(low + step) <= 0 or step > _FURTHEST:
            high = low + step
        step *= 4
    while math.isinf(low) and step < _FURTHEST:
        if excess(high - step) > 0:
            low = high - step
        step *= 4
    if math.isinf(low) or (at_low := excess(low)) <= 0:
        return least
    if (at_high := excess(high)) > 0:
        return high
    # Anderson and Björck's method keeps a bracket, and so always has a safe end.
    kept, tolerance = 0, _TOLERANCE * (high - low)
    for count in range(_MOST_STEPS):
        if high - low <= tolerance:
            break
        share = at_low / (at_low - at_high) if at_high < 0 and count % 8 < 7 else 0.5
        point = min(max(low + share * (high - low), low + tolerance / 2), high - tolerance / 2)
        if (value := excess(point)) > 0:
            at_high *= _damping(value, at_low) if kept > 0 else 1
            low, at_low, kept = point, value, 1
        else:
            at_low *= _damping(value, at_high) if kept < 0 else 1
            high, at_high, kept = point, value, -1
    return low


def _damping(value: float, replaced: float) -> float:
    """Return the factor on the value at an end that has stayed put twice."""
    return 1 - value / replaced if abs(value) < abs(replaced) else 0.5
