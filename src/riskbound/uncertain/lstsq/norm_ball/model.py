"""The unstructured model, and the certificates of its solutions."""

import math
from collections.abc import Iterable, Iterator
from numbers import Integral

import numpy as np

from riskbound.checks import Floats, InputError
from riskbound.uncertain.arrays import column_norms, ratio, unit
from riskbound.uncertain.inputs import is_sparse
from riskbound.uncertain.lstsq.compression import compressions
from riskbound.uncertain.lstsq.data import NominalData
from riskbound.uncertain.lstsq.exact_columns import ExactColumns
from riskbound.uncertain.lstsq.model import Uncertainty, check_radius
from riskbound.uncertain.lstsq.rank_one import RankOne
from riskbound.uncertain.lstsq.result import RobustFit, conclude, is_closed

from .candidates import Candidate, decompose, dense_candidates
from .descent import descent_candidates
from .krylov import Bidiagonalisation, krylov_candidates
from .ridge import RidgeProblem, dual_value

_MOST_DENSIFIED_ENTRIES = 20_000_000
# Past this ratio of the largest column's norm to the mean, scaling the columns saves steps.
_SKEWED = 10


class NormBall(Uncertainty):
    """The data may become A + ΔA and b + b_weight·Δb, with ‖[ΔA Δb]‖ ≤ rho.

    The spectral and Frobenius norms give the same answer. `rho` bounds the whole matrix, so for
    a fixed noise in each entry it grows like the square root of the number of rows. Columns are
    never standardised, since that would change the model.

    Parameters
    ----------
    rho : float
    b_weight : float
        0 makes b exact.
    exact_columns : sequence of int
        Positions of the columns without error, such as an intercept.

    Examples
    --------
    >>> from riskbound import robust_lstsq
    >>> A, b = [[1, 1], [1, 2], [1, 3], [1, 4]], [3, 7, 1, 3]
    >>> robust_lstsq(A, b, NormBall(1, exact_columns=[0])).x.round(4)
    array([ 4.3358, -0.3343])
    """

    def __init__(
        self, rho: float, b_weight: float = 1.0, exact_columns: Iterable[int] = ()
    ) -> None:
        self.rho = check_radius(rho, "rho")
        self.b_weight = check_radius(b_weight, "b_weight")
        positions = list(exact_columns) if np.iterable(exact_columns) else None
        if positions is None or any(
            isinstance(j, bool) or not isinstance(j, Integral) for j in positions
        ):
            raise TypeError(
                "exact_columns must be a list of column positions, such as [0]; got "
                f"{exact_columns!r:.60}. For a mask use numpy.flatnonzero(mask)."
            )
        self.exact_columns = tuple(map(int, positions))

    def fit(self, data: NominalData, tol: float) -> RobustFit:
        return self.fit_path(data, np.array([self.rho]), tol)[0]

    def audit(self, data: NominalData, x: Floats, tol: float) -> RobustFit:
        exact, rhos, X = self._exact(data), np.array([self.rho]), x[:, None]
        residuals = data.A @ X - data.b[:, None]
        sizes = column_norms(residuals)
        lower = self._lower(exact, rhos, ratio(residuals, sizes))
        return self._results(exact, rhos, X, sizes, lower, tol, u=unit(residuals[:, 0]))[0]

    def fit_path(self, data: NominalData, rhos: Floats, tol: float) -> list[RobustFit]:
        """Solve at each of `rhos` instead of `rho`, from one factorisation."""
        exact = self._exact(data)
        for candidate in self._candidates(exact.remainder(), rhos, tol):
            fits = self._certify(exact, rhos, candidate, tol)
            if all(fit.converged for fit in fits):
                break
        return fits

    def robustness(self, data: NominalData) -> float:
        """Return the largest radius at which least squares is the solution."""
        rest = self._exact(data).remainder()
        if rest.is_dense:
            return decompose(next(compressions(rest)), self.b_weight).robustness()
        basis = Bidiagonalisation(rest)
        while True:
            basis.grow()
            ridge = RidgeProblem.of(basis.short(), self.b_weight)
            escape = basis.coupling * abs(ridge.outside[-1])
            if not ridge.leftover or escape <= 1e-13 * rest.norms.max():
                return ridge.robustness()
            if len(basis.V) == basis.limit:
                raise RuntimeError(
                    f"Least squares did not converge in {basis.limit:,} steps; pass A as a dense "
                    "array."
                )

    def _candidates(self, data: NominalData, rhos: Floats, tol: float) -> Iterator[Candidate]:
        if data.is_dense:
            yield from dense_candidates(data, rhos, self.b_weight)
            return
        if len(rhos) == 1 and rhos[0] > 0 and data.norms.max() > _SKEWED * data.norms.mean():
            yield from descent_candidates(data, float(rhos[0]), self.b_weight, tol)
        yield from krylov_candidates(data, rhos, self.b_weight, tol)

    def _exact(self, data: NominalData) -> ExactColumns:
        mask = np.zeros(data.A.shape[1], dtype=bool)
        for j in self.exact_columns:
            if not -len(mask) <= j < len(mask):
                raise InputError(
                    f"exact_columns has {j}, but the columns of A are 0 to {len(mask) - 1}."
                )
            mask[j] = True
        # Iterations lose the small columns of uneven data, which a factorisation keeps.
        if (
            is_sparse(data.A)
            and data.is_uneven
            and math.prod(data.A.shape) <= _MOST_DENSIFIED_ENTRIES
        ):
            data = data.densified()
        return ExactColumns(data, mask)

    def _certify(
        self, exact: ExactColumns, rhos: Floats, candidate: Candidate, tol: float
    ) -> list[RobustFit]:
        data, short, X = exact.data, candidate.compression, exact.complete(candidate.X)
        duals, penalties = candidate.duals, candidate.penalties
        if short and duals is not None and len(rhos) > 1:
            # Two passes over tall data for each radius would cost more than the factorisation.
            sizes = column_norms(short.data.A @ candidate.X - short.data.b[:, None])
            correlation = column_norms(short.data.correlations(duals))
            lower = dual_value(rhos, self.b_weight, -short.data.b @ duals, correlation)
            lower *= 1 - short.error
            return self._results(
                exact, rhos, X, sizes, lower, tol, error=short.error, penalties=penalties
            )
        residuals = data.A @ X - data.b[:, None]
        sizes = column_norms(residuals)
        lower = self._lower(exact, rhos, ratio(residuals, sizes))
        values = sizes + rhos * np.hypot(column_norms(candidate.X), self.b_weight)
        if duals is not None and (gap := ~is_closed(values, lower, tol, data.rounding(X))).any():
            lifted = candidate.lift(duals[:, gap])
            lower[gap] = np.maximum(lower[gap], self._lower(exact, rhos[gap], lifted))
        u = unit(residuals[:, 0]) if len(rhos) == 1 else None
        return self._results(exact, rhos, X, sizes, lower, tol, u=u, penalties=penalties)

    def _lower(self, exact: ExactColumns, rhos: Floats, duals: Floats) -> Floats:
        duals = exact.dual_feasible(duals)
        correlation = column_norms(exact.data.correlations(duals)[~exact.mask])
        return dual_value(rhos, self.b_weight, -exact.data.b @ duals, correlation)

    def _results(
        self,
        exact: ExactColumns,
        rhos: Floats,
        X: Floats,
        sizes: Floats,
        lower: Floats,
        tol: float,
        *,
        u: Floats | None = None,
        error: float = 0.0,
        penalties: Floats | None = None,
    ) -> list[RobustFit]:
        uncertain = X * ~exact.mask[:, None]
        N = np.hypot(column_norms(uncertain), self.b_weight)
        scales = ratio(rhos, N)
        rows, shifts = (uncertain * scales).T, (-scales * self.b_weight**2).tolist()
        attained = sizes + np.einsum("ji,ij->j", rows, X) - shifts
        values = sizes * (1 + error) + rhos * N
        # Plain numbers, found for all the radii at once, keep a long path quick.
        numbers = np.array([values, attained, lower, exact.data.rounding(X)]).T.tolist()
        mus = [None] * len(rhos) if penalties is None else penalties.tolist()
        return [
            conclude(
                x,
                RankOne(u, row, shift, kept, len(exact.data.b)),
                value=value,
                attained=reached,
                lower=floor,
                rounding=rounding,
                tol=tol,
                penalty=mu,
            )
            for x, kept, row, shift, mu, (value, reached, floor, rounding) in zip(
                X.T.copy(), X.T.copy(), rows, shifts, mus, numbers, strict=True
            )
        ]
