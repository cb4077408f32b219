"""An exact lower bound on the difference of two binomial rates, in Buehler's way.

Rank the outcomes by Newcombe's approximate limit. The bound is the least difference under which an
outcome ranked as high as the one seen has a chance above δ. Any ranking would be valid. This one
rises with the first count and falls with the second, so the chance does the same with the rates,
and a grid of rates can err on the safe side.
"""

import numpy as np
from scipy.special import gammaln, ndtri, xlog1py, xlogy

from riskbound.checks import Floats

from .binomial import rate_lower

# The work grows with the trials. Past this many, the bound on two samples is about a tenth wider.
MOST_TRIALS = 2_000
_GRID = 256
# Only rates within wide limits are tried. Each of the three limits takes this part of δ.
_LIMIT_PART = 0.002


def difference_lower(first: tuple[int, int], second: tuple[int, int], delta: float) -> float:
    """Bound the first rate minus the second, from the successes and the trials of each."""
    (k, m), (j, n), z = first, second, -float(ndtri(delta))
    firsts, seconds = (_plausible(*one, delta * _LIMIT_PART) for one in (first, second))
    counts = np.arange(n + 1, dtype=np.float64)
    seen = _rank(np.array(k), m, np.array(j), n, z)
    # Bisect for the least first count that ranks as high, beside each second count.
    low, high = np.full(n + 1, -1), np.full(n + 1, m + 1)
    while (is_open := high - low > 1).any():
        middle = ((low + high) // 2).clip(0, m)
        is_high = _rank(middle, m, counts, n, z) >= seen - 1e-12
        low = np.where(is_open & ~is_high, middle, low)
        high = np.where(is_open & is_high, middle, high)
    at_least = np.pad(_masses(m, firsts)[:, ::-1].cumsum(axis=1)[:, ::-1], [(0, 0), (0, 1)])
    chances = at_least[:, high] @ _masses(n, seconds[:-1]).T
    # For each cell of the second rate, the last first rate that is ruled out, or else its limit.
    n_ruled_out = (chances <= delta * (1 - 4 * _LIMIT_PART)).sum(axis=0)
    return float((firsts[np.maximum(n_ruled_out - 1, 0)] - seconds[1:]).min())


def _plausible(successes: int, trials: int, delta: float) -> Floats:
    low, spare = rate_lower([successes, trials - successes], trials, -ndtri(delta))
    return np.linspace(low, 1 - spare, _GRID)


def _rank(k: Floats, m: int, j: Floats, n: int, z: float) -> Floats:
    def reach(count: Floats, size: int) -> Floats:
        """Return the distance from a rate down to Wilson's limit."""
        spread = z * np.sqrt(count * (size - count) / size + z * z / 4)
        distance: Floats = count / size - (count + z * z / 2 - spread) / (size + z * z)
        return distance

    return k / m - j / n - np.hypot(reach(k, m), reach(n - j, n))


def _masses(trials: int, rates: Floats) -> Floats:
    """Return the binomial law at each rate."""
    k = np.arange(trials + 1)
    ways = gammaln(trials + 1) - gammaln(k + 1) - gammaln(trials - k + 1)
    # The floors keep 0·ln 0 at 0.
    logs = np.maximum([xlogy(1, rates), xlog1py(1, -rates)], -1e3)
    masses: Floats = np.exp(np.maximum(ways + logs.T @ np.array([k, trials - k]), -300))
    return masses
