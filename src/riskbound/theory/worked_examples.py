"""Two classes whose behaviour is known exactly, against which to judge the general bounds.

The first is a coin z with chance p of showing 1, and the losses (z − a)² for actions a in [0, 1].
At a = 0 the loss is z, so its average is the estimate of p. The second is sign(sin(ax)).
"""

import bisect
import math

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from riskbound.checks import Floats, check_vector

from .hypotheses import allowed_failure, count, positive, probability, require

MAX_TOSSES = 10**7
MAX_SINE_POINTS = 14


def coin_tail(t: float, n: int, *, p: float, action: float = 0.0) -> float:
    """Return the exact chance that the average of (z − action)² is more than t from its mean.

    Examples
    --------
    >>> round(coin_tail(0.1, 100, p=0.5), 7)
    0.0352002
    """
    slope, p, t = _slope(action), probability(p, "p"), positive(t, "t")
    return float(_miss_chance(t / slope, np.array([_tosses(n)]), p)[0]) if slope > t else 0.0


def coin_width(
    n: int,
    *,
    p: float,
    action: float = 0.0,
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> float:
    """Return the least t at which `coin_tail` is at most δ.

    Examples
    --------
    >>> round(coin_width(100, p=0.5), 7)
    0.1
    """
    slope, p, n = _slope(action), probability(p, "p"), _tosses(n)
    delta = allowed_failure(confidence_level, failure_chance)
    gaps = np.sort(np.abs(np.arange(n + 1) / n - p))
    least = bisect.bisect_left(
        gaps, True, key=lambda gap: bool(_miss_chance(gap, np.array([n]), p)[0] <= delta)
    )
    return slope * float(gaps[least])


def coin_sample_size(
    t: float,
    *,
    p: float,
    action: float = 0.0,
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> int:
    """Return the least n from which `coin_tail` stays at most δ. It does not fall steadily.

    Examples
    --------
    >>> coin_sample_size(0.1, p=0.5)
    99
    """
    slope, p, t = _slope(action), probability(p, "p"), positive(t, "t")
    delta = allowed_failure(confidence_level, failure_chance)
    # From here on, Hoeffding's inequality keeps the tail down.
    enough = (math.log(2) - math.log(delta)) / 2 * (slope / t) * (slope / t)
    require(enough <= MAX_TOSSES, f"a t that {MAX_TOSSES:,} tosses surely reach", t=t)
    if slope <= t:
        return 1
    sizes = np.arange(1, math.ceil(enough) + 1)
    return int(sizes[_miss_chance(t / slope, sizes, p) > delta].max(initial=0)) + 1


def coin_rademacher_complexity(n: int) -> float:
    """Return the exact R̂ of the losses (z − a)² on n tosses, however they fall.

    It is E max(|S₀|, |S₁|)/n, where S₀ and S₁ sum the signs over the tails and over the heads.
    That maximum is the mean of |S₀ + S₁| and |S₀ − S₁|, and each is the size of a sum of n signs.

    Examples
    --------
    >>> round(coin_rademacher_complexity(100), 7)
    0.0795892
    """
    return float(scipy.special.poch(count(n, "n") // 2 + 1, -0.5)) / math.sqrt(math.pi)


def sine_frequency(labels: ArrayLike) -> float:
    """Return an a for which sin(a·10⁻ⁱ) has the sign of label i, counting from 1.

    One parameter thus fits any labels of ±1, and R̂ is 1. Floating point holds up to 14 labels.

    Examples
    --------
    >>> np.sign(np.sin(sine_frequency([1, -1, -1]) * np.array([0.1, 0.01, 0.001])))
    array([ 1., -1., -1.])
    """
    signs = check_vector(labels, "labels")
    row = int(np.argmax(np.abs(signs) != 1))
    require(abs(signs[row]) == 1, "labels of −1 or 1", row=row, label=signs[row])
    require(signs.size <= MAX_SINE_POINTS, f"at most {MAX_SINE_POINTS} labels", n=signs.size)
    return math.pi * (1 + sum(10**i for i, sign in enumerate(signs, 1) if sign < 0))


def _slope(action: float) -> float:
    """Return how far the average loss moves for each unit of the share of heads."""
    return abs(1 - 2 * probability(action, "action"))


def _tosses(n: int) -> int:
    n = count(n, "n")
    require(n <= MAX_TOSSES, f"at most {MAX_TOSSES:,} tosses", n=n)
    return n


def _miss_chance(gap: float, n: NDArray[np.int_], p: float) -> Floats:
    """Return the chance that the share of heads is more than `gap` from p."""
    # A share exactly `gap` away is no miss, whichever way the product rounds.
    gap += 1e-14
    too_few = _at_most(np.ceil(n * (p - gap)) - 1, n, p)
    return np.minimum(too_few + _at_most(np.ceil(n * (1 - p - gap)) - 1, n, 1 - p), 1)


def _at_most(heads: Floats, n: NDArray[np.int_], p: float) -> Floats:
    """Return the binomial distribution function, at counts below n."""
    return np.where(heads < 0, 0.0, scipy.special.betaincc(np.abs(heads) + 1, n - heads, p))
