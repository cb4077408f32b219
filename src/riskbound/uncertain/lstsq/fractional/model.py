"""The linear-fractional model, and the certificates of its solutions."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from riskbound.checks import Floats, check_number
from riskbound.uncertain.arrays import column_norms, least_squares, length, ratio
from riskbound.uncertain.conic import cp
from riskbound.uncertain.inputs import check_shape, checked_copy
from riskbound.uncertain.lstsq.data import NominalData, check_data
from riskbound.uncertain.lstsq.labels import labels_of
from riskbound.uncertain.lstsq.model import Uncertainty, check_radius
from riskbound.uncertain.lstsq.result import RobustFit, Witness, conclude

from .full_block import FullBlock
from .lemmas import (
    ILL_POSED,
    best_scalings,
    prove_margin,
    s_procedure_matrix,
    well_posed_pair,
)
from .search import local_maxima, scenario_bound
from .structure import Structure

_SCENARIO_ROUNDS = 12


@dataclass(frozen=True, eq=False)
class BlockWitness(Witness):
    """The matrix `delta`, block diagonal and of norm at most rho."""

    delta: Floats
    model: "LFT"

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.model.L), self.model.RA.shape[1]

    def perturb(self, data: NominalData) -> tuple[Floats, Floats]:
        return self.model.perturbed(data.densified().A, data.b, self.model.L, self.delta)

    def to_dict(self) -> dict[str, Any]:
        return {"delta": self.delta.tolist()}


class LFT(Uncertainty):
    """[A b] may become [A b] + LΔ(I − DΔ)⁻¹[RA Rb], for block diagonal Δ with ‖Δ‖ ≤ rho.

    This covers any rational dependence on bounded parameters. `value` is exact for one full
    block, and otherwise an upper bound; it is infinite unless every I − DΔ is proved invertible.
    Needs the `conic` extra.

    Parameters
    ----------
    L, RA, Rb, D : arrays of shapes (m, N), (N, n), (N,) and (N, N)
        `Rb` and `D` may be 0.
    blocks : list of ("full", k) and ("repeated", k)
        The diagonal blocks of Δ: any k × k matrix, or a scalar times the identity.
    rho : float

    Examples
    --------
    >>> from riskbound import robust_lstsq
    >>> gain = LFT([[1]], [[1]], 0, [[0.5]], [("repeated", 1)], 0.4)  # A is 1 + δ/(1 − δ/2).
    >>> fit = robust_lstsq([[1]], [1], gain)
    >>> fit.x.round(4), round(fit.value, 4)
    (array([0.9231]), 0.3846)
    """

    def __init__(
        self,
        L: ArrayLike,
        RA: ArrayLike,
        Rb: ArrayLike,
        D: ArrayLike,
        blocks: Iterable[tuple[str, int]],
        rho: float,
    ) -> None:
        self.L, self.RA = checked_copy(L, "L", ndim=(2,)), checked_copy(RA, "RA", ndim=(2,))
        N = self.L.shape[1]
        check_shape(self.RA, "RA", (N, self.RA.shape[1]), f"L has {N} columns")
        self.Rb, self.D = _zero_or_array(Rb, "Rb", (N,)), _zero_or_array(D, "D", (N, N))
        self.blocks = Structure(blocks, N)
        self.rho = check_radius(rho, "rho")
        self.labels = labels_of("L", L, "rows") + labels_of("RA", RA, None, "columns")

    def fit(self, data: NominalData, tol: float) -> RobustFit:
        problem = _ReducedProblem(self, self._check(data))
        x = least_squares(problem.A, problem.b)
        if not (self.rho and problem.well_posed):
            return problem.certify(x, tol)
        # The start sets the solver's units, and least squares can be far too large for that.
        x, value = min(x, 0 * x, key=problem.rough_value), None
        if problem.full_block:
            for _ in range(2):  # The second round is in the units of the answer.
                x = x + problem.full_block.best_step(*problem.vectors(x), problem.A, self.RA)
        else:
            x, value = problem.bound(x, optimise=True)
        return problem.certify(x, tol, value, prove_optimal=True)

    def audit(self, data: NominalData, x: Floats, tol: float) -> RobustFit:
        return _ReducedProblem(self, self._check(data)).certify(x, tol)

    def perturbed(self, A: Floats, b: Floats, L: Floats, delta: Floats) -> tuple[Floats, Floats]:
        """Return the data at one Δ, or at a stack of them."""
        left = L @ delta @ np.linalg.inv(np.eye(len(self.D)) - self.D @ delta)
        return A + left @ self.RA, b + left @ self.Rb

    def _check(self, data: NominalData) -> NominalData:
        check_shape(data.A, "A", (len(self.L), self.RA.shape[1]), "L's rows and RA's columns")
        return data.densified()


class _ReducedProblem:
    """The model on given data, cut down to the span of [L A b], with the radius absorbed."""

    def __init__(self, model: LFT, data: NominalData) -> None:
        self.model, self.data, N = model, data, len(model.D)
        short = np.asarray(np.linalg.qr(np.column_stack([model.L, data.A, data.b]), mode="r"))
        self.plain_L, self.A, self.b = short[:, :N], short[:, N:-1], short[:, -1]
        self.L, self.D = model.rho * self.plain_L, model.rho * model.D
        # Each block gets units in which its columns of L have norm one. These commute with Δ.
        self.units = np.empty(N)
        for _, part in model.blocks.parts:
            self.units[part] = length(self.L[:, part]) or length(self.L) or 1
        anchor = well_posed_pair(self.D, model.blocks)
        self.well_posed = anchor is not None
        is_full = not model.rho or (self.well_posed and model.blocks.is_full)
        self.full_block = FullBlock(self.L, self.D) if is_full else None
        if anchor is not None:
            change = np.outer(self.units, self.units) / self.units.max() ** 2
            self.anchor = change * anchor[0], change * anchor[1]

    def rough_value(self, x: Floats) -> float:
        r, c = self.vectors(x)
        return length(r) + length(self.units * c)

    def bound(self, x: Floats, *, optimise: bool) -> tuple[Floats, float]:
        """Return x, improved if asked, and the bound of Theorem 5.2 on its worst residual."""
        model, units, m = self.model, self.units, len(self.b)
        if not (size := self.rough_value(x)):
            return x, 0.0
        L, D = self.L / units, units[:, None] * self.D / units
        R = np.vstack([self.A, units[:, None] * model.RA])
        offsets = np.append(self.b, units * model.Rb)
        v = (R @ x - offsets) / size
        if optimise:
            step, scales = cp.Variable(len(x)), ratio(1.0, column_norms(R))
            v = v + (R * scales) @ step
        scalings = best_scalings(*_terms(v[:m], v[m:], L), D, model.blocks)
        if optimise:
            x = x + size * scales * step.value
        v = (R @ x - offsets) / size
        return x, -size * prove_margin(*_terms(v[:m], v[m:], L), D, scalings, self.anchor)[0]

    def certify(
        self, x: Floats, tol: float, value: float | None = None, *, prove_optimal: bool = False
    ) -> RobustFit:
        """Bound the worst case of x. `value` is the theorem's bound, if it is already known."""
        exact_value, deltas = self._search(x)
        if exact_value is not None:
            value = exact_value
        elif value is None:
            value = self.bound(x, optimise=False)[1] if self.well_posed else math.inf
        witness = BlockWitness(self.model.rho * deltas[0], self.model)
        A, b = witness.perturb(self.data)
        attained, lower = length(A @ x - b), scenario_bound(A[None], b[None])[0]
        for _ in range(_SCENARIO_ROUNDS if prove_optimal else 0):
            if value - lower <= tol * value:
                break
            scenarios = self.model.perturbed(self.A, self.b, self.plain_L, self.model.rho * deltas)
            mixed, rival = scenario_bound(*scenarios)
            lower = max(lower, mixed)
            if attained - lower <= max(tol * value, value - attained):
                break
            # At a kink several Δ tie. Those missing are the worst on the way to the rival.
            found = [self._search(x + share * (rival - x))[1][:1] for share in (1e-4, 1e-2, 1)]
            deltas = np.concatenate([deltas, *found])
        message = "" if self.well_posed else ILL_POSED
        bounds = {"value": value, "attained": attained, "lower": lower}
        return conclude(
            x, witness, **bounds, rounding=self.data.rounding(x), tol=tol, message=message
        )

    def vectors(self, x: Floats) -> tuple[Floats, Floats]:
        """Return the nominal residual r, and the c that enters the loop."""
        return self.A @ x - self.b, self.model.RA @ x - self.model.Rb

    def _search(self, x: Floats) -> tuple[float | None, Floats]:
        """Return the worst residual where it has a formula, and bad Δ, the worst first."""
        if self.full_block:
            value, delta = self.full_block.worst(*self.vectors(x))
            return value, delta[None]
        return None, local_maxima(self.L, self.D, *self.vectors(x), self.model.blocks)


def lft_matrix(
    A: ArrayLike,
    b: ArrayLike,
    x: ArrayLike,
    uncertainty: LFT,
    *,
    bound: float,
    S: ArrayLike,
    G: ArrayLike,
) -> Floats:
    """Return the matrix [[Θ, v], [vᵀ, λ]] of El Ghaoui and Lebret's Theorem 5.2, at λ = `bound`.

    If it is positive definite *and* `scaling_faults` finds nothing in S and G, the worst residual
    of `x` is below `bound`. The radius is absorbed into L and D.

    Examples
    --------
    >>> model = LFT([[1]], [[1]], 0, 0, [("full", 1)], 1)
    >>> lft_matrix([[1]], [1], [1], model, bound=1.5, S=[[1]], G=[[0]])
    array([[0.5, 0. , 0. ],
           [0. , 1. , 1. ],
           [0. , 1. , 1.5]])
    """
    if not isinstance(uncertainty, LFT):
        raise TypeError(f"uncertainty must be an LFT; got {uncertainty!r:.60}.")
    data = uncertainty._check(check_data(A, b))
    x = data.check_coefficients(x)
    r, c = data.A @ x - data.b, uncertainty.RA @ x - uncertainty.Rb
    T1, T2, T3 = _terms(r, c, uncertainty.rho * uncertainty.L)
    T1 = T1 + check_number(bound, "bound") * np.eye(len(T1))
    matrix = s_procedure_matrix(T1, T2, T3, uncertainty.rho * uncertainty.D, S, G)
    order = [*range(len(r)), *range(len(r) + 1, len(matrix)), len(r)]
    return matrix[np.ix_(order, order)]


def _terms(r: Any, c: Any, L: Floats) -> tuple[Any, Floats, Any]:
    """Return T1, T2 and T3 such that the least eigenvalue of T(Δ) is minus the residual norm."""
    m = len(L)
    last = np.eye(1, m + 1, m)
    border = np.eye(m + 1, m) @ r[:, None] @ last
    return border + border.T, np.eye(m + 1, m) @ L, c[:, None] @ last


def _zero_or_array(values: ArrayLike, name: str, shape: tuple[int, ...]) -> Floats:
    array = checked_copy(values, name, ndim=(0, 1, 2))
    if not array.ndim and not array:
        return np.zeros(shape)
    if array.size == math.prod(shape) == 1 or (len(shape) == 1 and array.shape == (*shape, 1)):
        return array.reshape(shape)
    check_shape(array, name, shape, f"L has {shape[0]} columns (0 also works)")
    return array


Block = BlockWitness  # As pickles of release 0.1.0 name it.
