"""The entry-wise model, and the certificates of its solutions."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from riskbound.checks import Floats, InputError
from riskbound.uncertain.arrays import column_norms, least_squares, length, ratio
from riskbound.uncertain.conic import cp, minimise
from riskbound.uncertain.inputs import checked_copy, spread
from riskbound.uncertain.lstsq.data import NominalData
from riskbound.uncertain.lstsq.exact_columns import ExactColumns
from riskbound.uncertain.lstsq.labels import labels_of
from riskbound.uncertain.lstsq.model import Uncertainty
from riskbound.uncertain.lstsq.result import RobustFit, Witness, conclude

from .interior import InteriorPoint


@dataclass(frozen=True, eq=False)
class CornerWitness(Witness):
    """ΔA[i, j] = row_signs[i]·dA[i, j]·column_signs[j], and Δb = −row_signs·db."""

    row_signs: Floats
    column_signs: Floats
    dA: Floats
    db: Floats

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.row_signs), len(self.column_signs)

    def perturb(self, data: NominalData) -> tuple[Floats, Floats]:
        change = np.outer(self.row_signs, self.column_signs) * self.dA
        return data.densified().A + change, data.b - self.row_signs * self.db

    def to_dict(self) -> dict[str, Any]:
        return {"row_signs": self.row_signs.tolist(), "column_signs": self.column_signs.tolist()}


class Interval(Uncertainty):
    """Each entry of A and b may move by its own half-width.

    Fitting needs the `conic` extra if A is wide or nearly singular.

    Parameters
    ----------
    dA : float or array of shape (m, n), (1, n) or (m, 1)
        Half-widths for all entries, each entry, each column or each row. A flat vector could
        mean rows or columns, and is refused.
    db : float or array of shape (m,)

    Examples
    --------
    >>> from riskbound import robust_lstsq
    >>> print(robust_lstsq([[2, 0], [0, 1]], [2, 3], Interval([[0.1, 0.5]])))
    The worst-case residual is 2.26274, and no x does better.
    """

    def __init__(self, dA: ArrayLike, db: ArrayLike = 0.0) -> None:
        self.dA = checked_copy(dA, "dA", ndim=(0, 1, 2), low=0)
        if self.dA.ndim == 1:
            raise InputError(
                "dA is a flat vector, which could mean rows or columns. Give shape (1, n) for a "
                "half-width in each column, (m, 1) for each row, or (m, n) for each entry."
            )
        self.db = checked_copy(db, "db", ndim=(0, 1), low=0)
        self.labels = labels_of("dA", dA, "rows", "columns") + labels_of("db", db, "rows")

    def fit(self, data: NominalData, tol: float) -> RobustFit:
        data = data.densified()
        fit = self.audit(data, least_squares(data.A, data.b), tol)
        if (zero := self.audit(data, np.zeros_like(fit.x), tol)).value < fit.value:
            fit = zero
        # Each round is centered and scaled at the answer of the one before.
        quick = [_by_interior_point] * 2 if len(data.b) >= len(fit.x) else []
        general = [partial(_by_cone_solver, reach=reach) for reach in (math.inf, math.inf, 10, 10)]
        for solve in quick + general:
            if fit.converged:
                break
            x, u, v = solve(data, *self._widths(data), fit)
            fit = self._certify(data, x, tol, (u, v))
        return fit

    def audit(self, data: NominalData, x: Floats, tol: float) -> RobustFit:
        return self._certify(data.densified(), x, tol)

    def _widths(self, data: NominalData) -> tuple[Floats, Floats]:
        m, n = data.A.shape
        if self.dA.shape not in ((), (1, 1), (m, n), (1, n), (m, 1)):
            raise InputError(
                f"dA has shape {self.dA.shape}, but A has {(m, n)}; give that shape, {(1, n)} for "
                f"columns, {(m, 1)} for rows, or one number."
            )
        return np.broadcast_to(self.dA, (m, n)), spread(self.db, "db", m, "row of A")

    def _certify(
        self, data: NominalData, x: Floats, tol: float, dual: tuple[Floats, Floats] | None = None
    ) -> RobustFit:
        E, e = self._widths(data)
        residual = data.A @ x - data.b
        signs = np.where(residual < 0, -1.0, 1.0)
        margins = E @ np.abs(x) + e
        worst = np.abs(residual) + margins
        return conclude(
            x,
            CornerWitness(signs, np.sign(x), self.dA, self.db),
            value=length(worst),
            attained=length(residual + signs * margins),
            lower=_lower_bound(data, E, e, *(dual or (worst, signs * worst))),
            rounding=data.rounding(x),
            tol=tol,
        )


def _by_interior_point(
    data: NominalData, E: Floats, e: Floats, near: RobustFit
) -> tuple[Floats, Floats, Floats]:
    """Return x and the dual pair (u, v), working in units of the change from `near`."""
    scales = ratio(1.0, data.norms + column_norms(E))
    is_loose = E.any(axis=0)
    exact, loose = np.flatnonzero(~is_loose), np.flatnonzero(is_loose)
    columns = np.concatenate([exact, loose, loose])
    signs = np.where(np.arange(len(columns)) < len(scales), 1, -1)
    units = signs * scales[columns]
    z, u, v = InteriorPoint(
        data.A[:, columns] * units,
        E[:, columns] * scales[columns],
        (data.A @ near.x - data.b) / near.value,
        (E @ np.abs(near.x) + e) / near.value,
        np.maximum(near.x[columns[len(exact) :]] / units[len(exact) :], 0) / near.value,
    ).solve()
    return near.x + near.value * np.bincount(columns, units * z), u, v


def _by_cone_solver(
    data: NominalData, E: Floats, e: Floats, near: RobustFit, reach: float
) -> tuple[Floats, Floats, Floats]:
    """Do the same by Clarabel, which is slower but suits wide and nearly singular data.

    A finite `reach` moves far kinks of |x| that close, which helps the last digits.
    """
    m, n = E.shape
    scales = ratio(1.0, data.norms + column_norms(E))
    step, misfit, worst = (cp.Variable(size) for size in (n, m, m))
    # Rows that repeat the same widths share one sum, which halves the dense part.
    patterns, which = np.unique(E, axis=0, return_inverse=True)
    sums = cp.Variable(len(patterns))
    link = (data.A * scales) @ step + (data.A @ near.x - data.b) / near.value == misfit
    rows = cp.abs(misfit) + sums[which] + (E @ np.abs(near.x) + e) / near.value <= worst
    constraints, growth = [link, rows], 0
    if (loose := np.flatnonzero(E.any(axis=0))).size:
        start, change = near.x[loose] / scales[loose] / near.value, cp.Variable(len(loose))
        growth = (patterns * scales)[:, loose] @ change
        for sign in (1, -1):
            # change is |x| − |near.x|. The side of a sign far from flipping is scaled down.
            room = np.minimum(np.abs(start) - sign * start, reach)
            constraints.append((sign * step[loose] - change - room) / (1 + room) <= 0)
    constraints.append(sums == growth)
    minimise(cp.sum_squares(worst), constraints, "solve the interval problem")
    return near.x + near.value * scales * step.value, rows.dual_value, link.dual_value


def _lower_bound(data: NominalData, E: Floats, e: Floats, u: Floats, v: Floats) -> float:
    """Repair (u, v) until |v| ≤ u and |Aᵀv| ≤ Eᵀu; it then proves (eᵀu − bᵀv)/‖u‖."""
    size, widths = length(u) or 1, column_norms(E)
    u, v = np.maximum(u, 0) / size, v / size
    exact = ExactColumns(data, widths == 0)
    pull, room = data.A.T @ v, E.T @ u
    scales = ratio(1.0, data.norms)
    # Where x is not zero the bound is tight only if |Aᵀv| equals Eᵀu, so v is moved there.
    # Which columns those are is a guess; leaving v alone suits ill-conditioned data.
    tight = np.abs(pull) > np.outer([0.99, 1 - 1e-4, 1], room)
    excess = scales * (pull - np.sign(pull) * room) * tight
    best = length(e)
    for trial in (v, *(v - np.linalg.lstsq((data.A * scales).T, excess.T)[0].T)):
        trial = exact.project(trial)
        cover = np.maximum(u, np.abs(trial))
        deficit = np.maximum(data.correlations(trial) - E.T @ cover, 0)
        cover = cover + (E * ratio(deficit, widths**2)).max(axis=1)
        best = max(best, (e @ cover - data.b @ trial) / max(length(cover), 1))
    return best


Corner = CornerWitness  # As pickles of release 0.1.0 name it.
