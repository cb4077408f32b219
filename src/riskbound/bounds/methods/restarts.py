"""Evidence that a mean has passed a limit, from bets that start afresh in every period.

The values lie in [0, 1]. While each has a mean of at most `limit`, a bet's wealth is a
supermartingale. The stakes of all periods sum to 1, so by Ville's inequality the evidence ever
reaches 1/δ with chance at most δ.
"""

import math

import numpy as np

from riskbound.bounds.summaries.bins import Bins
from riskbound.checks import Floats

_SMALLEST_BET = 1 / 256
_MOST_BINS = 2**11


def choose_bets(limit: float) -> Floats:
    """Return the powers of 1/√2 down to a 256th of the limit."""
    count = math.floor(-2 * math.log2(limit * _SMALLEST_BET))
    return 2 ** (-np.arange(1, count + 1) / 2)


def log_gains(sample: Bins, zero: float, limit: float, bets: Floats) -> Floats:
    """Return the logarithm of each bet's gain, on values whose best possible end is `zero`.

    The logarithm is concave, so a bin's values gain no less than its ends would, in the proportion
    that keeps their mean.
    """
    values, counts = sample.coarsened(_MOST_BINS).at_ends()
    excess = np.multiply.outer(bets, (values - zero) / (limit - zero) - 1)
    gains: Floats = np.log1p(excess, out=excess) @ counts
    return gains


def bet_on_period(log_wealth: Floats, period: int, gains: Floats) -> tuple[Floats, float]:
    """Return each bet's log wealth after a period, counted from 1, and the log evidence."""
    unstaked = 1 / math.log2(period + 2)
    stake = 1 / math.log2(period + 1) - unstaked
    log_wealth = np.logaddexp(log_wealth, math.log(stake)) + gains
    top = max(float(log_wealth.max()), 0.0)
    staked = float(np.exp(log_wealth - top).sum()) / log_wealth.size
    return log_wealth, top + math.log(staked + unstaked * math.exp(-top))
