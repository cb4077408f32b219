"""Bernstein's inequality for a whole class of bounded functions, from its Rademacher complexity.

R is the expected complexity, with or without the absolute value, and W the width of `bounds`. No
function has a variance above r. These are population quantities, so both are calculators. Each
width is one-sided, and serves either side.
"""

import math

from .hypotheses import (
    at_least,
    count,
    log_inverse_chance,
    nonnegative,
    range_width,
    require,
    variance_within,
)
from .means import bernstein_width
from .rademacher import symmetrization_bound


def bousquet_width(
    n: int,
    *,
    complexity: float,
    max_variance: float,
    bounds: tuple[float, float],
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> float:
    """Bound the largest gap between an average and its mean (Duchi and Namkoong's Lemma B.2).

    With ℓ = ln(1/δ), the width is 2R + 2√(2RWℓ/n) + √(2rℓ/n) + Wℓ/(3n): Bousquet's inequality, at
    its best α. R is `complexity`, and r is `max_variance`.

    Examples
    --------
    >>> round(bousquet_width(1000, complexity=0.01, max_variance=0.02, bounds=(0, 1)), 7)
    0.0474261
    """
    level = {"confidence_level": confidence_level, "failure_chance": failure_chance}
    width, mean = range_width(bounds), symmetrization_bound(complexity)
    variance = variance_within(max_variance, "max_variance", width)
    cross = 2 * math.sqrt(mean) * math.sqrt(width * log_inverse_chance(**level) / count(n, "n"))
    return mean + cross + bernstein_width(n, variance=variance, bounds=bounds, **level)


def uniform_bernstein_width(
    n: int,
    *,
    variance: float,
    complexity: float,
    max_variance: float,
    bounds: tuple[float, float],
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> float:
    """Bound each function's gap by its own variance V, all at once (Lemma D.1).

    With t = ln(1/δ) and L = t + ln⌈ln(nr/(W²t))⌉, the width is √(2eVL/n) + 6R + 7WL/n. The rest is
    as in `bousquet_width`.

    Examples
    --------
    >>> group = {"complexity": 0.01, "max_variance": 0.25, "bounds": (0, 1)}
    >>> round(uniform_bernstein_width(1000, variance=0.02, **group), 7)
    0.1146131
    """
    n, width = count(n, "n"), range_width(bounds)
    own, largest = (
        nonnegative(variance, "variance"),
        variance_within(max_variance, "max_variance", width),
    )
    require(at_least(largest, own), "variance ≤ max_variance", variance=own, max_variance=largest)
    t = log_inverse_chance(confidence_level, failure_chance)
    rate = (t + log_shells(largest / width / width * n / t)) / n
    spread = math.sqrt(2 * math.e * own * rate)
    return spread + 6 * nonnegative(complexity, "complexity") + 7 * width * rate


def log_shells(ratio: float) -> float:
    """Return ln⌈ln ratio⌉, the price of cutting a class into shells of like variance, or 0."""
    return math.log(math.ceil(math.log(max(ratio, 2))))
