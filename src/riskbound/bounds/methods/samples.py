"""Bounds on several independent samples at once, for far less than a union bound costs.

Each sample has a family of bounds, where the one at z holds with chance at least Φ(z). The least z
at which it holds then lies below a standard normal variable, independently for each sample. Those
variables fall in a shifted ball with chance 1 − δ, and a target is bounded over that ball.
"""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy.special import chndtrix, ndtr

from riskbound.checks import Floats

from .roots import last_positive

_CORNERS = 32
# The ball's centre lies this far from zero along the lightest sample, and no further than the
# second number along the heaviest. A far centre makes the ball's edge nearly a plane.
_SHIFTS = 2.0, 12.0
_CUTS = np.arange(-320, 321) / 32
_LOG_MULTIPLIERS = -20.0, 5.0
_GOLDEN_STEPS = 40


@lru_cache(maxsize=1024)
def corners(first_weight: float, second_weight: float, delta: float) -> tuple[Floats, Floats]:
    """Return levels x, rising from 0, and y, falling to 0, for two samples' bounds.

    With chance 1 − δ there is a j at which both the first sample's bound at x[j] and the second's
    at y[j] hold. The first family may depend on the second sample. So for a target that rises with
    two means, the least of its 32 values at the corners is a lower bound.

    The weights must ignore the values. Use 1/√size, times the coefficient in a linear target.
    """
    s1, s2 = _centre(np.array([first_weight, second_weight]))

    def at(radius: float) -> tuple[Floats, Floats]:
        angles = np.linspace(math.acos(s1 / radius), math.asin(s2 / radius), _CORNERS)
        x, y = radius * np.cos(angles) - s1, radius * np.sin(angles) - s2
        x[0] = y[-1] = 0
        return x, y

    def spare(minus_radius: float) -> float:
        x, y = at(-minus_radius)
        # Adding up the failures keeps their digits when δ is tiny.
        tails = ndtr(-x)
        return math.log(delta / (tails[-1] - np.diff(tails, prepend=1.0) @ ndtr(-y)))

    nearest = math.hypot(s1, s2)
    x, y = at(-last_positive(spare, -nearest - 12, -nearest))
    x.flags.writeable = y.flags.writeable = False
    return x, y


def weighted_sum_lower(
    bounds: Callable[[Floats], Floats], coefficients: Floats, sizes: Floats, delta: float
) -> float:
    """Bound Σ coefficient·mean over any number of samples, for coefficients above 0.

    `bounds(z)` has a row for each sample: its lower bounds at every z, of either sign.
    """
    centre = _centre(coefficients / np.sqrt(np.maximum(sizes, 1)))
    # A bound fails past the last cut so seldom that a union bound is nearly free. Leaving that to
    # the ball, which reaches so far along a light sample, would cost that sample's whole range.
    delta -= centre.size * float(ndtr(-_CUTS[-1]))
    squared_radius = float(chndtrix(1 - delta, centre.size, centre @ centre))
    # On each cell of z, take the bound at its top and the distance at its bottom.
    terms = coefficients[:, None] * bounds(_CUTS)
    squares = np.maximum(np.append(-np.inf, _CUTS[:-1]) + centre[:, None], 0) ** 2
    terms[squares > squared_radius] = np.inf

    def dual(log_multiplier: float) -> float:
        multiplier = math.exp(log_multiplier)
        return float((terms + multiplier * squares).min(axis=1).sum() - multiplier * squared_radius)

    # The dual is concave in the multiplier, and every value of it is a bound.
    (low, high), ratio = _LOG_MULTIPLIERS, (math.sqrt(5) - 1) / 2
    for _ in range(_GOLDEN_STEPS):
        left, right = high - ratio * (high - low), low + ratio * (high - low)
        low, high = (left, high) if dual(left) < dual(right) else (low, right)
    return dual(low)


def _centre(weights: Floats) -> Floats:
    centre: Floats = weights * min(_SHIFTS[0] / weights.min(), _SHIFTS[1] / weights.max())
    return centre
