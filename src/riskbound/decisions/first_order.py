"""SciPy's own optimisers, for problems whose Jacobian is not at hand or whose Hessian is large."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.optimize import Bounds, minimize

from riskbound.checks import Floats
from riskbound.solver import constants

from .risk import Risk

# Each width gets at most this share of the gradients that may be taken.
_SHARE_OF_STEPS = 0.2
_KINDS = "equal", "lower", "upper"


def first_order_steps(risk: Risk, max_iter: int) -> Iterator[Floats]:
    """Improve `risk.best` at ever narrower widths. Without constraints, pause at the end."""
    feasible, point = risk.feasible, risk.best
    size = risk.size()
    width, unit = risk.first_width(), risk.reach

    box = Bounds(feasible.low / unit, feasible.high / unit)

    # Both optimisers expect values and steps near one.
    def scaled(z: Floats) -> tuple[float, Floats]:
        nonlocal point
        trial = risk.at(feasible.clip(unit * z), width)
        if trial is None:
            return abs(point.worst.value) / size + 1e6, 0 * z
        point = trial
        return point.worst.value / size, risk.gradient(point) * (unit / size)

    constraints = [_rescaled(one, unit, kind) for one in feasible.constraints for kind in _KINDS]
    constraints = [one for one in constraints if one["fun"](point.x / unit).size]

    def stop_at_limit(intermediate_result: object) -> None:
        if risk.n_gradients >= limit:
            raise StopIteration

    while risk.n_gradients < max_iter:
        limit = min(risk.n_gradients + math.ceil(_SHARE_OF_STEPS * max_iter), max_iter)
        # A wide smoothing hides more than a close solution would gain.
        is_rough = risk.hidden > 30 * risk.allowed_gap
        minimize(  # type: ignore[call-overload]
            scaled,
            point.x / unit,
            jac=True,
            method="SLSQP" if constraints else "L-BFGS-B",
            bounds=box,
            constraints=constraints,
            tol=max((1e-3 * risk.hidden / size) ** 2 * is_rough, 1e-15 if constraints else 0),
            callback=stop_at_limit,
            options={"maxiter": max_iter},
        )
        if risk.hidden > risk.allowed_gap / 2:
            width *= constants.NARROWING
        elif risk.n_gradients < limit:
            break
    if constraints or risk.n_gradients >= max_iter:
        return
    yield np.empty(0)

    # The gap needs a smaller gradient than rounded values can lead to. So near the optimum, the
    # value is measured by the trapezoid rule instead.
    start, limit = point.x / unit, min(2 * risk.n_gradients, max_iter)
    first = scaled(start)[1]

    def from_slopes(z: Floats) -> tuple[float, Floats]:
        slopes = scaled(z)[1]
        return float((first + slopes) @ (z - start)) / 2, slopes

    minimize(
        from_slopes, start, jac=True, method="L-BFGS-B", bounds=box, tol=0, callback=stop_at_limit
    )
    yield np.empty(0)


def _rescaled(constraint: Any, unit: float, kind: str) -> dict[str, Any]:
    """Return a constraint's equalities, or one side of the rest, as SLSQP takes them."""
    low, high, sign = constraint.lb, constraint.ub, -1 if kind == "upper" else 1
    limit = high if kind == "upper" else low
    rows = np.isfinite(limit) & ((low == high) == (kind == "equal"))
    return {
        "type": "eq" if kind == "equal" else "ineq",
        "fun": lambda z: sign * (constraint.fun(unit * z) - limit)[rows],
        "jac": lambda z: sign * unit * constraint.jac(unit * z)[rows],
    }
