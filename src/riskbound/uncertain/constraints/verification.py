"""An independent check of a solution against the definition of a globalized constraint."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from riskbound.checks import Floats
from riskbound.results.formatting import format_number
from riskbound.results.record import Record

from .blocks import UncertainTerm
from .sensitivity import Sensitivity
from .target_set import TargetSet
from .worst_point import find_worst


@dataclass(frozen=True, eq=False)
class Verification(Record):
    """What the numbers of a solution satisfy. It is true only if `status` is "holds".

    With a list of deviations, each ζ holds the blocks side by side, and `psi`, `psi_upper`,
    `direction` and `alpha` are tuples with an item for each block.

    Attributes
    ----------
    status : {"holds", "violated", "unknown"}
        "unknown" means that neither a proof nor a counter-example was found.
    slack : float
        The room left at `zeta`, the worst point found in the normal range.
    zeta : ndarray
    psi, psi_upper : float
        Bounds on the true sensitivity, the least α that the solution satisfies.
    direction : ndarray
        The unit deviation that attains `psi`.
    alpha : float or None
    counterexample : ndarray or None
        A ζ at which the distance to the target is `violation`, though at most `allowed` is.
    violation, allowed : float or None
    """

    status: Literal["holds", "violated", "unknown"]
    slack: float
    zeta: Floats
    psi: Any
    psi_upper: Any
    direction: Any
    alpha: Any
    counterexample: Floats | None = None
    violation: float | None = None
    allowed: float | None = None

    def __bool__(self) -> bool:
        return self.status == "holds"

    def _summary(self) -> str:
        if self.counterexample is not None:
            zeta = np.array2string(self.counterexample, precision=4, threshold=12)
            violation, allowed = (format_number(v or 0.0) for v in (self.violation, self.allowed))
            return f"Violated: at ζ = {zeta} it misses by {violation}, and {allowed} is allowed."
        sizes = ", ".join(map(format_number, np.atleast_1d(self.psi_upper).tolist()))
        if self:
            return f"The constraint holds, with sensitivity at most {sizes}."
        return f"Unknown: no violation was found, but none is ruled out. Ψ is at most {sizes}."


@dataclass(frozen=True)
class TypicalSizes:
    """The size of each row, and of each block's sensitivity, at decisions of about one."""

    rows: Floats
    rates: list[float]


def verify(
    nominal: Floats,
    blocks: list[UncertainTerm],
    rates: list[Sensitivity],
    alphas: list[float | None],
    target: TargetSet,
    *,
    units: TypicalSizes,
    violation_norm: float,
    tol: float,
    as_tuples: bool,
) -> Verification:
    """Check both parts of Proposition 11.3.3, and turn a failure of either into a ζ."""
    worst = find_worst(nominal, blocks, target, units.rows, tol)
    V, allowance = np.hstack([block.coef for block in blocks]), tol * worst.scale
    proved, example = worst.floor >= -allowance, None
    if worst.slack < -allowance:
        example = worst.zeta, target.distance(nominal + V @ worst.zeta, violation_norm), 0.0
    start = 0
    for block, rate, alpha, unit in zip(blocks, rates, alphas, units.rates, strict=True):
        step = np.zeros(V.shape[1])
        step[start : start + block.size] = rate.direction
        start += block.size
        if alpha is None:
            continue
        limit = alpha + tol * (min(unit, 1) + abs(alpha))
        proved &= rate.upper <= limit
        if example is None and rate.lower > limit:
            # The violation grows like Ψ·t and the allowance like α·t, so one overtakes the other.
            for t in 4.0 ** np.arange(60):
                zeta = worst.zeta + t * step
                violation = target.distance(nominal + V @ zeta, violation_norm)
                if violation > t * (alpha + rate.lower) / 2:
                    example = zeta, violation, float(alpha * t)
                    break
    rows = [(r.lower, r.upper, r.direction, a) for r, a in zip(rates, alphas, strict=True)]
    lower, upper, direction, given = zip(*rows, strict=True) if as_tuples else rows[0]
    return Verification(
        "violated" if example else "holds" if proved else "unknown",
        worst.slack,
        worst.zeta,
        lower,
        upper,
        direction,
        given,
        *(example or (None, None, None)),
    )
