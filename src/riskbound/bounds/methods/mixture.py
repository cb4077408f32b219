"""The mixture of bets: an upper bound on a mean that holds at every sample size at once.

Measure each value by its gap below the upper limit. A bet λ against a mean gap of q multiplies
wealth by 1 − λ + λ·gap/q. If q is right, the average wealth over the bets is a martingale, and by
Ville's inequality it ever reaches 1/δ with chance at most δ.
"""

import math

import numpy as np

from riskbound.bounds.summaries.bins import Bins
from riskbound.checks import Floats

BETS = 1 / (1 + 2.0 ** np.arange(-3, 13))
KEPT = 1 - BETS

_CELLS = 2048
_MAX_STEPS = 200
# A stream takes its last step from this near in log-wealth, and loses about 1e-5 of its width.
_NEAR_GOAL = 0.05
_SMALLEST_GAP = 1e-280
_TOLERANCE = 1e-9


def coarsen_for_bets(sample: Bins) -> Bins:
    """Return the sample in fewer cells than a mean needs: here they only add to the variance."""
    return sample.coarsened(_CELLS)


def mixture_upper(sample: Bins, high: float, delta: float) -> float:
    """Bound the mean from values at most `high`, failing with chance at most `delta`."""
    half_span = high / 2 - float(sample.lows[0]) / 2
    if half_span == 0:
        return high
    # The logarithm is concave, so moving a cell's values to its two ends only lowers wealth.
    values, counts = sample.at_ends()
    gaps = (high / 2 - values / 2) / half_span
    gap, _ = lower_mean_gap(gaps, counts, delta)
    return min(math.nextafter(2 * (high / 2 - half_span * gap), math.inf), high)


def log_goal(delta: float) -> float:
    """Return the logarithm of the bets' total wealth that rules a mean out."""
    return math.log(BETS.size / delta)


def lower_mean_gap(
    gaps: Floats, weights: Floats, delta: float, known: float = 0.0
) -> tuple[float, Floats]:
    """Return the largest mean gap ruled out, `known` or more, and each bet's log-wealth there.

    Log-wealth is convex in −ln q, so Newton's method converges from anywhere, and every step
    lands on a gap that is ruled out.
    """
    seen = weights.nonzero()[0]
    gaps, weights = gaps[seen], weights[seen]
    total, goal = float(weights.sum()), log_goal(delta)
    gap = known or float(gaps @ weights) / (total + math.sqrt(total))
    stakes = BETS[:, None] * gaps
    for _ in range(_MAX_STEPS):
        if gap < _SMALLEST_GAP:
            return 0.0, np.zeros(BETS.size)
        winnings = stakes * (1 / gap)
        growth = winnings + KEPT[:, None]
        log_wealths = np.log(growth) @ weights
        log_wealth = float(np.logaddexp.reduce(log_wealths))
        if gap == known and log_wealth <= goal:
            return known, log_wealths
        winnings /= growth
        slope = float(np.exp(log_wealths - log_wealth) @ (winnings @ weights))
        excess = log_wealth - goal
        step = excess / slope
        if abs(step) < _TOLERANCE or (known and abs(excess) < _NEAR_GOAL):
            return max(gap * math.exp(step - _TOLERANCE), known), log_wealths - excess
        gap *= math.exp(max(step, -30))
    raise ArithmeticError("The mixture of bets did not converge.")
