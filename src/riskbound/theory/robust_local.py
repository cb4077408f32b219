"""Duchi and Namkoong's Theorem 4: bounds from the local Rademacher complexity of a class.

The losses f lie in [0, M], with M ≥ 1. A sub-root function ψ bounds the expected complexity of
{cf : 0 ≤ c ≤ 1, E(cf)² ≤ r} at each r, and the class enters only through an r* ≥ ψ(r*).
"""

import itertools
import math
from collections.abc import Callable
from typing import Literal

from riskbound.checks import check_choice

from .hypotheses import (
    at_least,
    count,
    log_inverse_chance,
    nonnegative,
    positive,
    require,
    risk_within,
    variance_within,
)
from .suprema import log_shells


def subroot_fixed_point(psi: Callable[[float], float]) -> float:
    """Return the least r > 0 with ψ(r) ≤ r, for a sub-root function ψ.

    Sub-root means that ψ is positive and never falls, and that ψ(r)/√r never rises. That is
    checked at every point tried, among them the powers of ten from 10⁻¹² to 10⁶.

    Examples
    --------
    >>> round(subroot_fixed_point(lambda r: math.sqrt(10 * r / 1e6)), 12)
    1e-05
    """
    seen: dict[float, float] = {}

    def evaluate(r: float) -> float:
        seen[r] = positive(psi(r), f"psi({r:.7g})")
        return seen[r]

    for power in range(-12, 7):
        evaluate(10.0**power)
    _require_subroot(seen)
    # ψ(r) ≤ ψ(1)√r above 1, so this starts at or above the fixed point. Each step stays there,
    # and at least halves the logarithm of the ratio to it.
    r = max(1.0, seen[1.0] * seen[1.0]) * 2
    for _ in range(100):
        r = evaluate(r)
    r *= 1 + 1e-14
    require(evaluate(r) <= r, "a sub-root psi, which has a fixed point", r=r, psi=seen[r])
    _require_subroot(seen)
    return r


def local_rho(
    n: int,
    *,
    max_loss: float,
    fixed_point: float,
    oracle: bool = False,
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> float:
    """Return 360M(t + ln⌈ln(n/t)⌉) + 144n·r*, the least ρ that the theorem accepts.

    t is ln(2/δ) for `local_risk_bound`. With ``oracle=True`` it is ln(4/δ), for
    `local_oracle_bound`. Either must be below n.

    Examples
    --------
    >>> round(local_rho(10**6, max_loss=1, fixed_point=1e-5), 6)
    3691.378372
    """
    t = math.log(4 if oracle else 2) + log_inverse_chance(confidence_level, failure_chance)
    return _least_rho(n, t, max_loss, fixed_point)


def local_risk_bound(
    robust_risk: float,
    n: int,
    *,
    rho: float,
    max_loss: float,
    fixed_point: float,
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> float:
    """Bound a model's risk by (1 + 2q)Rₙ + (13 + 4q)Mρ/n, for all of a class at once.

    Here q = √(2ρ/n).

    Parameters
    ----------
    robust_risk : float
        Rₙ, the model's worst case over ``ChiSquare(rho=rho)`` on the n rows.
    n : int
    rho : float
        At least `local_rho`.
    max_loss : float
        M, at least 1. The losses lie in [0, M].
    fixed_point : float
        r*, above zero, as from `subroot_fixed_point`.
    confidence_level : float, default=0.95
    failure_chance : float, optional
        δ, in place of `confidence_level`.

    Examples
    --------
    >>> round(local_risk_bound(0.1, 10**6, rho=3691.378372, max_loss=1, fixed_point=1e-5), 7)
    0.1664412
    """
    t = math.log(2) + log_inverse_chance(confidence_level, failure_chance)
    rate = _rate(n, rho, t, max_loss, fixed_point)
    q, risk = math.sqrt(2 * rate), risk_within(robust_risk, "robust_risk", (0, max_loss))
    return (1 + 2 * q) * risk + (13 + 4 * q) * float(max_loss) * rate


def local_oracle_bound(
    risk: float,
    n: int,
    *,
    variance: float,
    rho: float,
    max_loss: float,
    fixed_point: float,
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> float:
    """Bound the risk of the minimiser of Rₙ, from any one model's true `risk` and `variance`.

    The bound is (1 + 2q)(risk + √(182ρ·variance/(45n))) + (14 + 6q)M(3ρ + t)/n, with t = ln(4/δ).
    It needs population quantities, so it is a calculator. The rest is as in `local_risk_bound`.

    Examples
    --------
    >>> size = {"rho": 3691.378372, "max_loss": 1, "fixed_point": 1e-5}
    >>> round(local_oracle_bound(0.1, 10**6, variance=0.09, confidence_level=0.9, **size), 7)
    0.3209403
    """
    t = math.log(4) + log_inverse_chance(confidence_level, failure_chance)
    rate, top = _rate(n, rho, t, max_loss, fixed_point), float(max_loss)
    penalty = math.sqrt(182 / 45 * rate * variance_within(variance, "variance", top))
    q, risk = math.sqrt(2 * rate), risk_within(risk, "risk", (0, top))
    return (1 + 2 * q) * (risk + penalty) + (14 + 6 * q) * top * (3 * rate + t / float(n))


def local_bernstein_width(
    n: int,
    *,
    second_moment: float,
    max_loss: float,
    fixed_point: float,
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> float:
    """Bound a loss's gap between average and mean, on one side, for all of a class (Lemma D.2).

    With t = ln(1/δ) < n and B = (t + ln⌈ln(n/t)⌉)/n, the width is
    (√(2eB) + 6√(r* + 7MB/3))·√(Ef²) + 6r* + 14MB. `second_moment` is the population's Ef², so this
    is a calculator. The rest is as in `local_risk_bound`.

    Examples
    --------
    >>> round(local_bernstein_width(10**6, second_moment=0.01, max_loss=1, fixed_point=1e-5), 7)
    0.0035636
    """
    n, top, root = count(n, "n"), _max_loss(max_loss), positive(fixed_point, "fixed_point")
    moment = risk_within(second_moment, "second_moment", (0, top * top))
    rate = _peeled(log_inverse_chance(confidence_level, failure_chance), n) / n
    slope = math.sqrt(2 * math.e * rate) + 6 * math.sqrt(root + 7 * top * rate / 3)
    return slope * math.sqrt(moment) + 6 * root + 14 * top * rate


def local_second_moment_bound(
    second_moment: float,
    n: int,
    *,
    max_loss: float,
    fixed_point: float,
    eta: float = 1.0,
    given: Literal["sample", "population"] = "sample",
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> float:
    """Bound a loss's true second moment by its sample's, or the reverse, for all of a class.

    This is Duchi and Namkoong's Lemma D.3. `second_moment` is multiplied by 1 + 1/η if it is the
    sample's, or by 1 + 1/(1 + η) if it is the population's. To that is added
    72M²(1 + η)r* + (4(1 + η) + 14/3)M²·ln(1/δ)/n. Any η > 0 fixed in advance will do.

    Examples
    --------
    >>> round(local_second_moment_bound(0.01, 10**6, max_loss=1, fixed_point=1e-5), 7)
    0.0214779
    """
    top, eta = _max_loss(max_loss), positive(eta, "eta")
    check_choice(given, "given", ("sample", "population"))
    moment = risk_within(second_moment, "second_moment", (0, top * top))
    rate = log_inverse_chance(confidence_level, failure_chance) / count(n, "n")
    added = (1 + eta) * (72 * positive(fixed_point, "fixed_point") + 4 * rate) + 14 / 3 * rate
    return (1 + 1 / (eta if given == "sample" else 1 + eta)) * moment + top * top * added


def _require_subroot(seen: dict[float, float]) -> None:
    for (r, low), (s, high) in itertools.pairwise(sorted(seen.items())):
        require(at_least(high, low), "a sub-root psi, which never falls", start=r, end=s)
        shrinks = at_least(low / math.sqrt(r), high / math.sqrt(s))
        require(shrinks, "a sub-root psi, for which psi(r)/√r never rises", start=r, end=s)


def _max_loss(max_loss: float) -> float:
    top = positive(max_loss, "max_loss")
    require(top >= 1, "max_loss ≥ 1 (smaller losses also lie in [0, 1])", max_loss=top)
    return top


def _least_rho(n: int, t: float, max_loss: float, fixed_point: float) -> float:
    n, root = count(n, "n"), positive(fixed_point, "fixed_point")
    return 360 * _max_loss(max_loss) * _peeled(t, n) + 144 * root * n


def _peeled(t: float, n: int) -> float:
    require(t < n, "t < n", t=t, n=n)
    return t + log_shells(n / t)


def _rate(n: int, rho: float, t: float, max_loss: float, fixed_point: float) -> float:
    """Check the theorem's setting, and return ρ/n."""
    rho, least = nonnegative(rho, "rho"), _least_rho(n, t, max_loss, fixed_point)
    hypothesis = f"rho ≥ 360M(t + ln⌈ln(n/t)⌉) + 144n·r*, which is {least:.10g}"
    require(at_least(rho, least), hypothesis, rho=rho)
    return rho / float(n)
