"""An exact lower bound on the difference of two binomial rates, in Buehler's way.

Rank the outcomes by Newcombe's approximate limit. The bound is the least difference under which an
outcome ranked as high as the one seen has a chance above δ. Any ranking would be valid. This one
rises with the first count and falls with the second, so the chance does the same with the rates,
and a grid of rates can err on the safe side.
"""

import math

import numpy as np
from scipy.special import gammaln, ndtri, xlog1py, xlogy

from riskbound.checks import Floats

from .binomial import rate_lower

# The work grows with the trials. Past this many, the bound on two samples is about a tenth wider.
MOST_TRIALS = 2_000
_GRID = 256
# Only rates and counts within wide limits are tried. Each of three limits on the rates takes this
# part of δ, and the limits on the counts share a fourth.
_LIMIT_PART = 0.002


class PlausibleRates:
    """A grid of rates near the one seen, and the binomial law at each, for bounds at one δ."""

    def __init__(self, successes: int, trials: int, delta: float) -> None:
        self.successes, self.trials = successes, trials
        part = delta * _LIMIT_PART
        low, spare = rate_lower([successes, trials - successes], trials, -ndtri(part))
        self.rates = np.linspace(low, 1 - spare, _GRID)
        # By Hoeffding's inequality, a count passes each of these ends with chance under part/4.
        reach = math.sqrt(trials * math.log(4 / part) / 2)
        first, last = math.floor(trials * low - reach), math.ceil(trials * (1 - spare) + reach)
        self.counts = np.arange(max(first, 0), min(last, trials) + 1, dtype=np.float64)
        self.masses = _masses(self.counts, trials, self.rates)
        # The chance of each count or more, and last of none.
        self.at_least = np.pad(self.masses[::-1].cumsum(axis=0)[::-1], [(0, 1), (0, 0)])


def difference_lower(first: PlausibleRates, second: PlausibleRates, delta: float) -> float:
    """Bound the first rate minus the second."""
    m, n, z = first.trials, second.trials, -float(ndtri(delta))
    seen = _rank(np.array(first.successes), m, np.array(second.successes), n, z)
    # Bisect for the place of the least first count that ranks as high, beside each second count.
    low, high = np.full(second.counts.size, -1), np.full(second.counts.size, first.counts.size)
    while (is_open := high - low > 1).any():
        middle = (low + high) // 2
        is_high = _rank(first.counts[middle], m, second.counts, n, z) >= seen - 1e-12
        low = np.where(is_open & ~is_high, middle, low)
        high = np.where(is_open & is_high, middle, high)
    chances = first.at_least[high].T @ second.masses[:, :-1]
    # For each cell of the second rate, the last first rate that is ruled out, or else its limit.
    n_ruled_out = (chances <= delta * (1 - 4 * _LIMIT_PART)).sum(axis=0)
    return float((first.rates[np.maximum(n_ruled_out - 1, 0)] - second.rates[1:]).min())


def _rank(k: Floats, m: int, j: Floats, n: int, z: float) -> Floats:
    def reach(count: Floats, size: int) -> Floats:
        """Return the distance from a rate down to Wilson's limit."""
        spread = z * np.sqrt(count * (size - count) / size + z * z / 4)
        distance: Floats = count / size - (count + z * z / 2 - spread) / (size + z * z)
        return distance

    return k / m - j / n - np.hypot(reach(k, m), reach(n - j, n))


def _masses(counts: Floats, trials: int, rates: Floats) -> Floats:
    """Return the binomial chance of each count, in a column for each rate."""
    ways = gammaln(trials + 1) - gammaln(counts + 1) - gammaln(trials - counts + 1)
    # The floors keep 0·ln 0 at 0.
    logs = np.maximum([xlogy(1, rates), xlog1py(1, -rates)], -1e3)
    exponents = ways[:, None] + np.column_stack([counts, trials - counts]) @ logs
    masses: Floats = np.exp(np.maximum(exponents, -300))
    return masses
