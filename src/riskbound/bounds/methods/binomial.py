"""Clopper and Pearson's bound, which is Gaffke's on values of 0 and 1."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, ndtr

from riskbound.checks import Floats


def rate_lower(successes: ArrayLike, trials: ArrayLike, z: ArrayLike) -> Floats:
    """Return lower bounds on a rate, each of which holds with chance Φ(z). Arguments broadcast."""
    k, n = np.asarray(successes, dtype=np.float64), np.asarray(trials, dtype=np.float64)
    return np.where(k > 0, betaincinv(np.maximum(k, 1), n - k + 1, ndtr(np.negative(z))), 0.0)
