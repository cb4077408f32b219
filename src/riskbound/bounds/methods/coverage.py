"""The score below which a stated share of the population lies, with confidence."""

import math
from bisect import bisect_left
from functools import cache

import numpy as np
from scipy.special import betainc

from riskbound.bounds.summaries.bins import Bins
from riskbound.checks import Floats, Indices

from .gaffke import gaffke_upper


def draws_needed(miss_rate: float, delta: float) -> int:
    """Return the fewest rows or units whose largest score is a threshold that holds."""
    return max(math.ceil(math.log(delta) / math.log1p(-miss_rate)), 1)


def covering_rank(n: int, miss_rate: float, delta: float) -> int:
    """Return the least k, or n + 1, for which the k-th smallest of n scores misses few enough."""
    return 1 + bisect_left(
        range(1, n + 1), True, key=lambda k: bool(betainc(k, n - k + 1, 1 - miss_rate) <= delta)
    )


def covering_scores(
    scores: Floats, units: Indices | None, miss_rates: list[float], delta: float
) -> list[float]:
    """Return a threshold for each miss rate, which is infinite if the draws are too few.

    With units, the miss rate is the mean over units of each one's. Gaffke's bound on that falls as
    the threshold rises, so the search can err only if the bound fails at one fixed threshold.
    """
    if units is None:
        places = [covering_rank(scores.size, one, delta) - 1 for one in miss_rates]
        ordered = np.append(scores, math.inf)
        ordered.partition(places)
        return list(map(float, ordered[places]))
    codes = np.unique(units, return_inverse=True)[1]
    sizes, candidates = np.bincount(codes), np.unique(np.append(scores, math.inf))

    @cache
    def most_missed(place: int) -> float:
        missed = np.bincount(codes[scores > candidates[place]], minlength=sizes.size) / sizes
        return gaffke_upper(Bins.of(missed), 1.0, delta)

    finite = range(candidates.size - 1)
    return [
        float(candidates[bisect_left(finite, True, key=lambda at: most_missed(at) <= one)])
        for one in miss_rates
    ]
