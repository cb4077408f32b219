"""Concentration of the eigenvalues of the Gram matrix XXᵀ, for independent rows in a ball.

These compare an eigenvalue with its expectation at this n, not with the population's.
"""

import math

from .hypotheses import Tail, is_upper, log_inverse_chance, nonnegative, positive
from .self_bounding import dominated_tail, self_bounding_tail
from .tails import exponential_tail


def top_eigenvalue_tail(
    t: float, *, expected_top: float, norm_bound: float, side: Tail = "upper"
) -> float:
    """Bound the chance that the largest Gram eigenvalue strays more than t from its expectation.

    Parameters
    ----------
    t : float
    expected_top : float
        E, that expectation.
    norm_bound : float
        The largest norm that a row could have. When it is 1, the upper tail is at most
        exp(−t²/(8E + 4t)), and the lower exp(−t²/(8E)).
    side : {"upper", "lower"}, default="upper"

    Examples
    --------
    >>> round(top_eigenvalue_tail(20, expected_top=50, norm_bound=1), 7)
    0.4345982
    """
    t = _in_unit_ball(t, "t", norm_bound)
    mean = _in_unit_ball(expected_top, "expected_top", norm_bound)
    return self_bounding_tail(t, mean=mean, factor=4, side=side, max_drop=1)


def eigenvalue_tail(
    t: float, *, expected_top: float, norm_bound: float, side: Tail = "upper"
) -> float:
    """Bound the chance that any one Gram eigenvalue strays more than t from its expectation.

    The arguments are as in `top_eigenvalue_tail`, and E is still the *largest* eigenvalue's
    expectation. The upper tail is at most exp(−t²/(16E + 6t)), and the lower exp(−t²/(16E + 4t)).

    Examples
    --------
    >>> round(eigenvalue_tail(40, expected_top=50, norm_bound=1), 7)
    0.2147112
    """
    t = _in_unit_ball(t, "t", norm_bound)
    mean = _in_unit_ball(expected_top, "expected_top", norm_bound)
    return dominated_tail(t / 2, dominating_mean=mean / 2, factor=2, side=side, max_drop=1)


def top_singular_value_tail(t: float, *, norm_bound: float) -> float:
    """Bound each tail of the largest singular value of X by exp(−t²/(8·norm_bound²)).

    Examples
    --------
    >>> round(top_singular_value_tail(3, norm_bound=1), 7)
    0.3246525
    """
    return exponential_tail(nonnegative(t, "t") / positive(norm_bound, "norm_bound"), 8)


def top_eigenvalue_bound(
    eigenvalue: float,
    *,
    norm_bound: float,
    side: Tail = "upper",
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> float:
    """Bound the expected largest Gram eigenvalue on one side, from the observed one, λ.

    With L = ln(1/δ) and rows in the unit ball, the upper bound is (√(2L) + √(2L + λ))², and the
    lower max(0, λ + 2L − 2√(L² + 2Lλ)).

    Examples
    --------
    >>> round(top_eigenvalue_bound(50, norm_bound=1), 7)
    98.6146571
    """
    top = _in_unit_ball(eigenvalue, "eigenvalue", norm_bound)
    reach = 2 * log_inverse_chance(confidence_level, failure_chance)
    if is_upper(side):
        bound = (math.sqrt(reach) + math.sqrt(reach + top)) ** 2
    else:
        bound = max(top + reach - math.sqrt(reach * (reach + 4 * top)), 0.0)
    return bound * float(norm_bound) * float(norm_bound)


def _in_unit_ball(value: float, name: str, norm_bound: float) -> float:
    norm_bound = positive(norm_bound, "norm_bound")
    return nonnegative(value, name) / norm_bound / norm_bound
