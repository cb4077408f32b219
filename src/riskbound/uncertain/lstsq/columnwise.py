"""A bound on each column's error, which gives the square-root lasso."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack, qr_delete

from riskbound.checks import EPSILON, Floats
from riskbound.uncertain.arrays import length, ratio, unit
from riskbound.uncertain.conic import cp, minimise
from riskbound.uncertain.inputs import checked_copy, spread

from .compression import compressions
from .data import NominalData
from .exact_columns import ExactColumns
from .labels import labels_of
from .model import Uncertainty, check_radius
from .rank_one import RankOne
from .result import RobustFit, conclude


class Columnwise(Uncertainty):
    """Column j of A may move by rho[j] in Euclidean norm, and b by rho_b.

    The worst residual is ‖Ax − b‖ + Σ rho[j]·|x[j]| + rho_b, so solutions are sparse.

    Parameters
    ----------
    rho : float or array of shape (n,)
        0 makes a column exact.
    rho_b : float

    Examples
    --------
    >>> from riskbound import robust_lstsq
    >>> robust_lstsq([[1, 2], [2, 1], [3, 4], [4, 2]], [3, 7, 1, 3], Columnwise(0.5)).x.round(4)
    array([0.9693, 0.    ])
    """

    def __init__(self, rho: ArrayLike, rho_b: float = 0.0) -> None:
        self.rho = checked_copy(rho, "rho", ndim=(0, 1), low=0)
        self.rho_b = check_radius(rho_b, "rho_b")
        self.labels = labels_of("rho", rho, "columns")

    def fit(self, data: NominalData, tol: float) -> RobustFit:
        exact, rho = self._split(data)
        fits = []
        for x, u in _candidates(exact.remainder(), rho[~exact.mask]):
            fits.append(self._certify(exact, rho, exact.complete(x[:, None])[:, 0], tol, u))
            if fits[-1].converged:
                break
        return min(fits, key=lambda fit: fit.value - fit.lower)

    def audit(self, data: NominalData, x: Floats, tol: float) -> RobustFit:
        return self._certify(*self._split(data), x, tol)

    def _split(self, data: NominalData) -> tuple[ExactColumns, Floats]:
        rho = spread(self.rho, "rho", len(data.norms), "column of A")
        return ExactColumns(data.densified(), rho == 0), rho

    def _certify(
        self, exact: ExactColumns, rho: Floats, x: Floats, tol: float, dual: Floats | None = None
    ) -> RobustFit:
        data = exact.data
        residual = data.A @ x - data.b
        u, row = unit(residual), rho * np.sign(x)
        duals = exact.dual_feasible(np.column_stack([u] if dual is None else [u, dual]))
        excess = ratio(data.correlations(duals), rho[:, None]).max(axis=0, initial=1)
        return conclude(
            x,
            RankOne(u, row, -self.rho_b, x.copy(), len(u)),
            value=length(residual) + float(rho @ np.abs(x)) + self.rho_b,
            attained=length(residual + (row @ x + self.rho_b) * u),
            lower=self.rho_b + (-data.b @ duals / excess).max(initial=0),
            rounding=data.rounding(x),
            tol=tol,
        )


def _candidates(data: NominalData, rho: Floats) -> Iterator[tuple[Floats, Floats]]:
    for short in compressions(data):
        x, u = _follow_lasso_path(short.data, rho)
        yield x, short.lift(u[:, None])
    # Many ties at once can trap the path.
    x, u = _solve_cone_program(short.data, rho)
    yield x, short.lift(u[:, None])


def _follow_lasso_path(data: NominalData, rho: Floats) -> tuple[Floats, Floats]:
    """Lower the lasso's penalty λ until it equals the residual norm; return x and the dual u.

    Between changes of support the residual is rest + λ·drift. Unlike coordinate descent, this
    ends at the exact solution even if the residual there is zero.
    """
    A, b = data.A, data.b
    (m, n), capacity = A.shape, min(A.shape)
    Q, R = np.zeros((m, capacity), order="F"), np.zeros((capacity, capacity), order="F")
    support: list[int] = []
    signs = np.zeros(n)
    for _ in range(20 * (m + n)):
        k = len(support)
        basis, triangle = Q[:, :k], R[:, :k]
        z = _back_substitute(triangle, (rho * signs)[support], trans=1)
        c = basis.T @ b
        plain, slope = _back_substitute(triangle, np.array([c, z]).T).T
        rest, drift = b - basis @ c, basis @ z
        rest -= basis @ (basis.T @ rest)
        if (size := length(rest)) <= 8 * EPSILON * data.b_norm:
            rest, size = np.zeros(m), 0.0
        penalty = size / math.sqrt(max(1 - float(z @ z), EPSILON))
        x = np.zeros(n)
        x[support] = plain - penalty * slope
        u = -drift - rest / (penalty or 1)

        pull, turn = np.array([rest, drift]) @ A
        pull[(np.abs(pull) <= 32 * EPSILON * size * data.norms) | (signs != 0)] = 0
        events = ratio(np.abs(pull), rho - np.sign(pull) * turn)
        events[support] = ratio(-signs[support] * plain, -signs[support] * slope)
        events[support] *= np.abs(plain) * data.norms[support] > 8 * EPSILON * data.b_norm
        if events.max(initial=0) <= penalty * (1 + 1e-13):
            break
        j = int(events.argmax())
        if signs[j]:
            if k > 1:
                kept = qr_delete(basis, R[:k, :k], support.index(j), which="col")
                Q[:, : k - 1], R[: k - 1, : k - 1] = kept[0][:, : k - 1], kept[1][: k - 1]
            support.remove(j)
            signs[j] = 0
        else:
            column, R[:, k] = A[:, j], 0
            for _ in range(2):
                overlap = basis.T @ column
                column = column - basis @ overlap
                R[:k, k] += overlap
            R[k, k], Q[:, k] = length(column), unit(column)
            support.append(j)
            signs[j] = np.sign(pull[j])
    return x, u


def _back_substitute(triangle: Floats, B: Floats, trans: int = 0) -> Floats:
    return lapack.dtrtrs(triangle, B, trans=trans)[0] if len(B) else B


def _solve_cone_program(data: NominalData, rho: Floats) -> tuple[Floats, Floats]:
    scales, size = 1 / (data.norms + rho), length(data.b) or 1
    x, residual = cp.Variable(len(rho)), cp.Variable(len(data.b))
    link = (data.A * scales) @ x - data.b / size == residual
    objective = cp.norm(residual) + (rho * scales) @ cp.abs(x)
    minimise(objective, [link], "solve the column-wise problem")
    return size * scales * x.value, link.dual_value
