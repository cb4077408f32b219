"""Tails of a function f of independent inputs, from its local sensitivity.

Write infₖ f for the least value of f as input k varies, and Df = Σₖ(f − infₖ f)². The upper tail
is P(f − Ef > t), and the lower tail P(Ef − f > t).
"""

from riskbound.checks import InputError

from .hypotheses import Tail, is_upper, nonnegative, positive, range_width, require
from .tails import exponential_tail


def sensitivity_tail(
    t: float, *, sensitivity: float, side: Tail = "upper", max_drop: float | None = None
) -> float:
    """Bound a tail of f when Df = Σₖ(f − infₖ f)² is at most v (Maurer's Theorem 1).

    The upper tail is at most exp(−t²/(2v)), and the lower exp(−t²/(2v + 2t/3)).

    Parameters
    ----------
    t : float
        The distance from Ef.
    sensitivity : float
        v.
    side : {"upper", "lower"}, default="upper"
    max_drop : float, optional
        A bound on every f − infₖ f. The lower tail needs one of at most 1.

    Examples
    --------
    >>> round(sensitivity_tail(3, sensitivity=1, side="lower", max_drop=1), 7)
    0.1053992
    """
    slope = 0 if _is_upper(side, max_drop) else 2 / 3
    return exponential_tail(nonnegative(t, "t"), 2 * nonnegative(sensitivity, "sensitivity"), slope)


def self_bounding_tail(
    t: float, *, mean: float, factor: float, side: Tail = "upper", max_drop: float | None = None
) -> float:
    """Bound a tail of f when Df ≤ a·f, where a is `factor` (Maurer's Theorem 2).

    With `mean` Ef, the upper tail is at most exp(−t²/(2a·Ef + at)). The lower is at most
    exp(−t²/(2a·Ef)), and needs a ≥ 1. The rest is as in `sensitivity_tail`.

    Examples
    --------
    >>> round(self_bounding_tail(10, mean=10, factor=2), 7)
    0.1888756
    """
    factor, upper = positive(factor, "factor"), _is_upper(side, max_drop)
    require(upper or factor >= 1, "factor ≥ 1 for the lower tail", factor=factor)
    constant = 2 * factor * nonnegative(mean, "mean")
    return exponential_tail(nonnegative(t, "t"), constant, factor if upper else 0)


def dominated_tail(
    t: float,
    *,
    dominating_mean: float,
    factor: float,
    side: Tail = "upper",
    max_drop: float | None = None,
) -> float:
    """Bound a tail of f when 0 ≤ f ≤ g, Df ≤ a·g and Dg ≤ a·g, for a ≥ 1 (Maurer's Theorem 3).

    With `dominating_mean` Eg and `factor` a, the upper tail is at most exp(−t²/(4a·Eg + 1.5at)),
    and the lower exp(−t²/(4a·Eg + at)). The rest is as in `sensitivity_tail`.

    Examples
    --------
    >>> round(dominated_tail(10, dominating_mean=10, factor=2), 7)
    0.4028903
    """
    factor = positive(factor, "factor")
    require(factor >= 1, "factor ≥ 1", factor=factor)
    constant = 4 * factor * nonnegative(dominating_mean, "dominating_mean")
    slope = 1.5 * factor if _is_upper(side, max_drop) else factor
    return exponential_tail(nonnegative(t, "t"), constant, slope)


def square_drop_tail(t: float, *, sensitivity: float, max_square_drop: float) -> float:
    """Bound the lower tail of f ≥ 0 by exp(−t²/(8·max(v, ¼))), when Df ≤ v.

    This is Maurer's amendment to his Theorem 1. `max_square_drop` bounds every f² − infₖ f², and
    must be at most 1. The floor of ¼ is what its proof needs.

    Examples
    --------
    >>> round(square_drop_tail(3, sensitivity=1, max_square_drop=1), 7)
    0.3246525
    """
    drop = nonnegative(max_square_drop, "max_square_drop")
    require(drop <= 1, "f² − infₖ f² ≤ 1 (rescale f)", max_square_drop=drop)
    sensitivity = max(nonnegative(sensitivity, "sensitivity"), 1 / 4)
    return exponential_tail(nonnegative(t, "t"), 8 * sensitivity)


def convex_lipschitz_tail(t: float, *, lipschitz: float, bounds: tuple[float, float]) -> float:
    """Bound each tail of a convex, K-Lipschitz f by exp(−t²/(2K²W²)).

    This is Samson's inequality (Duchi and Namkoong's Lemma A.2). K is for the Euclidean norm, and
    each input lies in `bounds`, of width W.

    Examples
    --------
    >>> round(convex_lipschitz_tail(3, lipschitz=1, bounds=(0, 1)), 7)
    0.011109
    """
    distance = nonnegative(t, "t") / positive(lipschitz, "lipschitz") / range_width(bounds)
    return exponential_tail(distance, 2)


def _is_upper(side: Tail, max_drop: float | None) -> bool:
    """Read the side, and hold the lower one to its further hypothesis."""
    if is_upper(side):
        return True
    if max_drop is None:
        raise InputError("The lower tail needs f − infₖ f ≤ 1; give its bound as max_drop.")
    drop = nonnegative(max_drop, "max_drop")
    require(drop <= 1, "f − infₖ f ≤ 1 for the lower tail (rescale f)", max_drop=drop)
    return False
