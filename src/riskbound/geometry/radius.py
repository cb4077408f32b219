"""A radius with what it rests on, and the ball made from it."""

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from riskbound.results import ConfidenceBall

from .observations import Observations

NORMALITY = "the sample is large enough to show the population's tails, outliers included"


class Radius(NamedTuple):
    """A radius, or the `reason` that there is none.

    An asymptotic `value` is the sampling error alone. A finite-sample one includes the residual,
    since each proof takes that in at its own place.
    """

    value: float
    kind: Literal["finite-sample", "asymptotic"]
    method: str = "none"
    assumptions: tuple[str, ...] = ()
    reason: str | None = None


def untrusted(reason: str) -> Radius:
    """Return the asymptotic radius that claims nothing."""
    return Radius(math.inf, "asymptotic", reason=reason)


def proved(value: float, method: str, bound: str) -> Radius:
    """Return a finite-sample radius that rests on the stated `bound`."""
    return Radius(value, "finite-sample", method, (f"{bound}, as known before seeing the data",))


def make_ball(
    center: Any,
    radius: Radius | None,
    *,
    level: float | None,
    residual: float,
    sample: Observations,
    metric: str,
    target: str,
    measure: Callable[[Any, Any], Any],
    largest: float = math.inf,
) -> ConfidenceBall:
    """Assemble a result. A radius that reaches `largest`, or is not trusted, becomes vacuous."""
    value, reason = (radius.value, radius.reason) if radius else (math.inf, "none was asked for")
    if radius and radius.kind == "asymptotic" and reason is None:
        if not value > residual:
            reason = (
                f"the sampling error comes out as {value:.2g}, no more than the fit's own error of "
                f"{residual:.2g}, so the observations do not vary or the fit is not their minimiser"
            )
        value += residual
    if reason is None and not value < largest:
        reason = f"a sample of {sample.n_draws:,} is too small to rule out any point"
    independence = f"the {sample.noun} are independent draws from one population"
    return ConfidenceBall(
        center=center,
        radius=largest if reason else float(value),
        confidence_level=level,
        kind=radius.kind if radius else None,
        metric=metric,
        vacuous=reason is not None,
        residual=float(residual),
        n=len(sample.weights),
        n_units=None if sample.units is None else sample.n_draws,
        target=target,
        method=radius.method if radius else "none",
        assumptions=(independence, *radius.assumptions) if radius else (),
        reason=reason,
        _measure=measure,
    )
