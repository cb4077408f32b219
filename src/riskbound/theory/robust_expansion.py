"""Duchi and Namkoong's Theorem 1: the χ² worst case is a mean plus a variance penalty.

Rₙ is the largest weighted mean of n values over weights p with ½Σ(npᵢ − 1)² ≤ ρ, which is
``ChiSquare(rho=ρ).worst_case(values).value``.
"""

import math
from dataclasses import dataclass

from numpy.typing import ArrayLike

from riskbound.checks import check_vector
from riskbound.results.record import Record

from .hypotheses import (
    count,
    nonnegative,
    positive,
    range_width,
    require,
    variance_within,
)


@dataclass(frozen=True)
class VarianceExpansion(Record):
    """Two numbers that enclose the robust risk Rₙ of a sample.

    Attributes
    ----------
    lower, upper : float
    exact : bool
        Whether Rₙ equals `upper`, because no weight is pushed below zero.
    """

    lower: float
    upper: float
    exact: bool

    def _summary(self) -> str:
        if self.exact:
            return f"The robust risk is {self.upper:.6g}, the mean plus the variance penalty."
        return f"The robust risk is between {self.lower:.6g} and {self.upper:.6g}."


def variance_expansion(values: ArrayLike, *, rho: float) -> VarianceExpansion:
    """Enclose Rₙ: (√(2ρs²/n) − 2Mρ/n)₊ ≤ Rₙ − mean ≤ √(2ρs²/n).

    s² is the variance with divisor n. This holds for every sample, so M is the width of the
    values' own range. The upper end is attained when √(2ρ/n)·(mean − least value) ≤ s.

    Examples
    --------
    >>> print(variance_expansion([0, 1, 2, 3], rho=2))
    The robust risk is between 1.5 and 2.61803.
    """
    vector = check_vector(values, "values")
    radius = 2 * nonnegative(rho, "rho") / vector.size
    least, most = float(vector.min()), float(vector.max())
    if least == most:
        return VarianceExpansion(least, least, exact=True)
    width = range_width((least, most))
    scaled = (vector - least) / width
    mean, deviation = float(scaled.mean()), float(scaled.std())
    penalty = math.sqrt(radius) * deviation
    return VarianceExpansion(
        lower=least + width * (mean + max(penalty - radius, 0)),
        upper=least + width * (mean + penalty),
        exact=math.sqrt(radius) * mean <= deviation * (1 + 1e-12),
    )


def expansion_sample_size(*, variance: float, rho: float, bounds: tuple[float, float]) -> int:
    """Return the least n ≥ 44·max(1, ρ)·M²/σ², which `expansion_tail` needs.

    σ² is the population's `variance`, and M the width of `bounds`. The paper's further terms, 5
    and 8M²/σ, never bind once the values are rescaled to a width of 1.

    Examples
    --------
    >>> expansion_sample_size(variance=0.25, rho=1, bounds=(0, 1))
    176
    """
    width = range_width(bounds)
    variance = variance_within(positive(variance, "variance"), "variance", width)
    needed = 44 * max(1, nonnegative(rho, "rho")) * (width / variance * width)
    require(math.isfinite(needed), "a sample size below 10³⁰⁸", variance=variance, rho=rho)
    return math.ceil(needed * (1 - 1e-15))


def expansion_tail(n: int, *, variance: float, rho: float, bounds: tuple[float, float]) -> float:
    """Bound the chance that Rₙ is not exactly mean + √(2ρs²/n) by exp(−nσ²/(11M²)).

    n must reach `expansion_sample_size`, whose arguments these are.

    Examples
    --------
    >>> round(expansion_tail(176, variance=0.25, rho=1, bounds=(0, 1)), 7)
    0.0183156
    """
    n, needed = count(n, "n"), expansion_sample_size(variance=variance, rho=rho, bounds=bounds)
    require(n >= needed, f"n ≥ 44·max(1, ρ)·M²/σ², which is {needed:,}", n=n)
    return math.exp(-n * (math.sqrt(variance) / range_width(bounds)) ** 2 / 11)
