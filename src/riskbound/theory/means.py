"""How far a mean may lie from the average of independent values."""

import math

from .hypotheses import (
    at_least,
    count,
    log_inverse_chance,
    nonnegative,
    positive,
    range_width,
    require,
    variance_within,
)
from .tails import exponential_tail


def hoeffding_width(
    n: int,
    *,
    bounds: tuple[float, float],
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> float:
    """Return W·√(ln(1/δ)/(2n)), by which the mean may exceed the average of n values.

    The width is one-sided, and serves either side. W is the width of `bounds`.

    Parameters
    ----------
    n : int
        The number of independent values.
    bounds : (low, high)
        The finite range that any value could take.
    confidence_level : float, default=0.95
    failure_chance : float, optional
        δ, in place of `confidence_level`, which is 1 − δ. It keeps the digits of a tiny δ.

    Examples
    --------
    >>> round(hoeffding_width(100, bounds=(0, 1)), 7)
    0.1223873
    """
    log_inverse = log_inverse_chance(confidence_level, failure_chance)
    return range_width(bounds) * math.sqrt(log_inverse / (2 * count(n, "n")))


def bernstein_width(
    n: int,
    *,
    variance: float,
    bounds: tuple[float, float],
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> float:
    """Return √(2V·ln(1/δ)/n) + W·ln(1/δ)/(3n), the one-sided width for a known variance V.

    `variance` is the population's, so this is a calculator. The rest is as in `hoeffding_width`.

    Examples
    --------
    >>> round(bernstein_width(100, variance=0.02, bounds=(0, 1)), 7)
    0.0446021
    """
    width = range_width(bounds)
    variance = variance_within(variance, "variance", width)
    rate = log_inverse_chance(confidence_level, failure_chance) / count(n, "n")
    return math.sqrt(2 * variance * rate) + width * rate / 3


def empirical_bernstein_width(
    n: int,
    *,
    sample_variance: float,
    bounds: tuple[float, float],
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> float:
    """Return √(2V̂·ln(2/δ)/n) + 7W·ln(2/δ)/(3(n − 1)), Maurer and Pontil's one-sided width.

    `sample_variance` is V̂, with divisor n − 1, so n is at least 2. The rest is as in
    `hoeffding_width`.

    Examples
    --------
    >>> round(empirical_bernstein_width(100, sample_variance=0.02, bounds=(0, 1)), 7)
    0.1253562
    """
    n, width = count(n, "n", least=2), range_width(bounds)
    variance = variance_within(sample_variance, "sample_variance", width, n=n)
    log_term = math.log(2) + log_inverse_chance(confidence_level, failure_chance)
    return math.sqrt(2 * variance * log_term / n) + 7 * width * log_term / (3 * (n - 1))


def hoeffding_tail(t: float, n: int, *, sigma: float, n_functions: int = 1) -> float:
    """Bound the chance that any of J averages is t or more from its mean, on either side.

    The bound is 2J·exp(−nt²/(2σ²)), where J is `n_functions`. Each value is sub-Gaussian with
    parameter σ; for a bounded value, half the width of its range will do.

    Examples
    --------
    >>> round(hoeffding_tail(0.1, 100, sigma=0.5), 7)
    0.2706706
    """
    sigma, factor = positive(sigma, "sigma"), 2 * count(n_functions, "n_functions")
    return exponential_tail(nonnegative(t, "t") / sigma, 2 / count(n, "n"), factor=factor)


def union_width(
    n: int,
    *,
    sigma: float,
    n_functions: int,
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> float:
    """Return σ√(2·ln(2J/δ)/n), within which J averages all lie of their means.

    This inverts `hoeffding_tail`, so it covers both sides.

    Examples
    --------
    >>> round(union_width(1000, sigma=0.5, n_functions=1000), 7)
    0.0727895
    """
    log_term = math.log(2 * count(n_functions, "n_functions"))
    log_term += log_inverse_chance(confidence_level, failure_chance)
    return positive(sigma, "sigma") * math.sqrt(2 * log_term / count(n, "n"))


def hilbert_bernstein_width(
    n: int,
    *,
    root_mean_square: float,
    norm_bound: float,
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> float:
    """Bound the distance from an average of n vectors g to their mean, in any dimension.

    `norm_bound` is B, a bound on both ‖g‖ and ‖g − Eg‖, and `root_mean_square` is s, with s² the
    sample's mean of ‖g‖². With ℓ = ln(3/δ), c = B√(ℓ/(2n)), σ = min(B, c + √(c² + s²)) and
    u = Bℓ/(3n), the width is u + √(u² + 2ℓσ²/n).

    Examples
    --------
    >>> round(hilbert_bernstein_width(1000, root_mean_square=1, norm_bound=3), 6)
    0.107779
    """
    bound = positive(norm_bound, "norm_bound")
    size = nonnegative(root_mean_square, "root_mean_square")
    require(at_least(bound, size), "‖g‖ ≤ norm_bound", root_mean_square=size, norm_bound=bound)
    rate = (math.log(3) + log_inverse_chance(confidence_level, failure_chance)) / count(n, "n")
    slack, jump = bound * math.sqrt(rate / 2), bound * rate / 3
    sigma = min(bound, slack + math.hypot(slack, size))
    return jump + math.hypot(jump, sigma * math.sqrt(2 * rate))
