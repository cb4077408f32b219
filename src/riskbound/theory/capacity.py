"""Bounds over a whole class of models, from its VC dimension or its covering numbers."""

import math

from .hypotheses import count, log_inverse_chance, nonnegative, positive, probability


def vc_bound(
    training_error: float,
    n: int,
    *,
    dimension: int,
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> float:
    """Bound the error rate of every classifier in a class of this VC dimension, all at once.

    The bound is ê + 2√(êc) + 4c, with c = (d·ln(2en/d) + ln(4/δ))/n, capped at 1. It is 1 when
    d > 2n, where the formula would turn small or negative. A linear classifier's `dimension` is
    its number of coefficients, the intercept included.

    Examples
    --------
    >>> round(vc_bound(0.1, 10_000, dimension=10), 7)
    0.1962866
    """
    error = probability(training_error, "training_error")
    n, dimension = count(n, "n"), count(dimension, "dimension")
    log_term = math.log(4) + log_inverse_chance(confidence_level, failure_chance)
    rate = (vc_log_growth(2 * n, dimension=dimension) + log_term) / n
    return min(error + 2 * math.sqrt(error * rate) + 4 * rate, 1.0)


def vc_log_growth(n: int, *, dimension: int) -> float:
    """Bound the log of the number of ways a class of VC dimension d can label n points.

    This is Sauer's d·ln(en/d) when n ≥ d, and n·ln 2 below that.

    Examples
    --------
    >>> round(vc_log_growth(100, dimension=3), 6)
    13.519674
    """
    n, dimension = count(n, "n"), count(dimension, "dimension")
    return dimension * (1 + math.log(n / dimension)) if n >= dimension else n * math.log(2)


def ball_log_covering_number(
    resolution: float, *, dimension: int, coefficient_bound: float, lipschitz: float
) -> float:
    """Bound ln N by d·ln(1 + 2bK/ε), for a K-Lipschitz loss with d parameters of norm at most b.

    N members of the class then lie within ε, the `resolution`, of every member, on any points. b is
    the `coefficient_bound`. K and b may be for any norm, if it is the same one.

    Examples
    --------
    >>> round(ball_log_covering_number(0.01, dimension=5, coefficient_bound=1, lipschitz=1), 6)
    26.516525
    """
    reach = (
        2
        * nonnegative(coefficient_bound, "coefficient_bound")
        * nonnegative(lipschitz, "lipschitz")
    )
    return count(dimension, "dimension") * math.log1p(reach / positive(resolution, "resolution"))
