"""The S-procedure: El Ghaoui and Lebret's Lemmas 2.2 and 2.3, with the conditions they need.

It bounds from below, over structured Δ of norm at most one, the eigenvalues of

    T(Δ) = T1 + T2·Δ(I − T4·Δ)⁻¹·T3 + (T2·Δ(I − T4·Δ)⁻¹·T3)ᵀ.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import ROUND_FLOOR
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack, solve_triangular

from riskbound.checks import EPSILON, Floats, InputError
from riskbound.results.formatting import format_number
from riskbound.results.record import Record
from riskbound.uncertain.arrays import length
from riskbound.uncertain.conic import Expression, cp, minimise
from riskbound.uncertain.inputs import check_shape, checked_copy

from .structure import Structure

ILL_POSED = "well-posedness not certified"
MAX_ORDER = 150


@dataclass(frozen=True, eq=False)
class MatrixBound(Record):
    """A proof that T(Δ) − margin·I is defined and positive definite for every admissible Δ.

    Attributes
    ----------
    margin : float
        Minus infinity if I − T4·Δ was not proved invertible.
    S, G : ndarray or None
        The scalings that prove it.
    exact : bool
        Whether the theory makes `margin` the least eigenvalue itself, as for one full block.
    """

    margin: float
    S: Floats | None
    G: Floats | None
    exact: bool

    def _summary(self) -> str:
        if self.S is None:
            return f"T(Δ) has no bound: {ILL_POSED}."
        return f"No T(Δ) has an eigenvalue below {format_number(self.margin, 6, ROUND_FLOOR)}."


def s_procedure(
    T1: ArrayLike,
    T2: ArrayLike,
    T3: ArrayLike,
    T4: ArrayLike,
    blocks: Iterable[tuple[str, int]] | None = None,
) -> MatrixBound:
    """Bound the least eigenvalue of T1 + X + Xᵀ, where X = T2·Δ(I − T4·Δ)⁻¹·T3 and ‖Δ‖ ≤ 1.

    A positive `margin` proves the matrix positive definite for every Δ. Needs the `conic` extra.

    Parameters
    ----------
    T1, T2, T3, T4 : arrays of shapes (k, k), (k, N), (N, k) and (N, N)
        T1 is symmetric.
    blocks : list of ("full", size) and ("repeated", size), optional
        The diagonal blocks of Δ. The default, one full block, is Lemma 2.2.

    Examples
    --------
    >>> round(s_procedure([[5]], [[1]], [[1]], [[0.5]]).margin, 6)
    3.666667
    """
    T1, T2, T3, T4 = _check_terms(T1, T2, T3, T4)
    structure = Structure([("full", len(T4))] if blocks is None else blocks, len(T4))
    anchor = well_posed_pair(T4, structure)
    if anchor is None:
        return MatrixBound(-math.inf, None, None, structure.is_full)
    # In these units the solver's absolute tolerances are relative ones.
    left, right = length(T2) or 1, length(T3) or 1
    size = length(T1) + left * right
    S, G = best_scalings(T1 / size, T2 / left, T3 * left / size, T4, structure)
    units = size / left**2
    scalings, anchor = (units * S, units * G), (units * anchor[0], units * anchor[1])
    return MatrixBound(*prove_margin(T1, T2, T3, T4, scalings, anchor), structure.is_full)


def s_procedure_matrix(
    T1: ArrayLike, T2: ArrayLike, T3: ArrayLike, T4: ArrayLike, S: ArrayLike, G: ArrayLike
) -> Floats:
    """Return the matrix of Lemma 2.3; with S = τI and G = 0 it is that of Lemma 2.2.

    If it is positive definite *and* `scaling_faults` finds nothing, so is every T(Δ).

    Examples
    --------
    >>> s_procedure_matrix([[5]], [[1]], [[1]], [[0.5]], [[2]], [[0]])
    array([[3. , 0. ],
           [0. , 1.5]])
    """
    terms = _check_terms(T1, T2, T3, T4)
    return np.block(_blocks(*terms, *check_scalings(S, G, len(terms[3]))))


def scaling_faults(S: ArrayLike, G: ArrayLike, basis: ArrayLike) -> list[str]:
    """List the conditions that S and G break, for Δ in the span of the matrices `basis`.

    The printed lemma and theorem omit two of them: S ≻ 0, and GΔ skew for every Δ.

    Examples
    --------
    >>> scaling_faults([[-1]], [[0]], [[[1]]])
    ['S is not positive definite']
    """
    basis = checked_copy(basis, "basis", ndim=(3,))
    size = basis.shape[1]
    check_shape(basis, "basis", (len(basis), size, size), "each Δ is square")
    S, G = check_scalings(S, G, size)

    def same(first: Floats, second: Floats) -> bool:
        return length(first - second) <= 1e-12 * (length(first) + length(second))

    conditions = {
        "S is not symmetric": same(S, S.T),
        "S is not positive definite": np.linalg.eigvalsh(S + S.T)[0] > 0,
        "S does not commute with every Δ": all(same(S @ D, D @ S) for D in basis),
        "G is not skew": same(G, -G.T),
        "G does not commute with every Δ": all(same(G @ D, D @ G) for D in basis),
        "GΔ is not skew for every Δ": all(same(G @ D, -(G @ D).T) for D in basis),
    }
    return [fault for fault, holds in conditions.items() if not holds]


def check_scalings(S: ArrayLike, G: ArrayLike, size: int) -> tuple[Floats, Floats]:
    """Return S and G as square arrays."""
    pair = checked_copy(S, "S", ndim=(2,)), checked_copy(G, "G", ndim=(2,))
    for name, matrix in zip("SG", pair, strict=True):
        check_shape(matrix, name, (size, size), "that of Δ")
    return pair


def well_posed_pair(D: Floats, structure: Structure) -> tuple[Floats, Floats] | None:
    """Return S ≻ 0 and G with Θ₂₂ ≻ 0, which prove every I − DΔ invertible, if there are any."""
    identity = np.eye(len(D))
    if np.linalg.norm(D, 2) < 1 - 8 * EPSILON:
        return identity, 0 * identity
    if structure.is_full:
        return None
    _check_order(len(D))
    (S, G), room = structure.scalings(), cp.Variable()
    constraints = [S >> room * identity, _corner(D, S, G) >> room * identity, cp.trace(S) == len(D)]
    try:
        minimise(-room, constraints, "test well-posedness")
    except RuntimeError:  # A huge D defeats the solver, which leaves the loop unproved.
        return None
    return (S.value, G.value) if _is_strict(D, S.value, G.value) else None


def best_scalings(
    T1: Expression, T2: Floats, T3: Expression, T4: Floats, structure: Structure
) -> tuple[Floats, Floats]:
    """Maximise the margin over S and G, and over any variables in T1 and T3."""
    _check_order(len(T2) + len(T4))
    (S, G), margin = structure.scalings(), cp.Variable()
    matrix = cp.bmat(_blocks(T1 - margin * np.eye(len(T2)), T2, T3, T4, S, G))
    signs = [S[part.start, part.start] >= 0 for _, part in structure.parts]
    signs += [
        S[part, part] >> 0
        for full, part in structure.parts
        if not full and part.stop - part.start > 1
    ]
    minimise(-margin, [matrix >> 0, *signs], "solve the semidefinite program")
    return S.value, G.value


def prove_margin(
    T1: Floats,
    T2: Floats,
    T3: Floats,
    T4: Floats,
    scalings: tuple[Floats, Floats],
    anchor: tuple[Floats, Floats],
) -> tuple[float, Floats, Floats]:
    """Make a solver's scalings strictly feasible, and return the margin they prove, with them.

    A solver imposes only ⪰, under which the lemma is false. So a multiple of the well-posed pair
    is added, and the margin is lowered until a Cholesky factorisation succeeds.
    """
    proofs = []
    for weight in 10.0 ** np.arange(-15, 3):
        S, G = (found + weight * safe for found, safe in zip(scalings, anchor, strict=True))
        if _is_strict(T4, S, G):
            (top, side), (_, corner) = _blocks(T1, T2, T3, T4, S, G)
            half = solve_triangular(np.linalg.cholesky(corner), side.T, lower=True)
            proofs.append((float(np.linalg.eigvalsh(top - half.T @ half)[0]), S, G))
    if not proofs:
        raise RuntimeError("Clarabel's scalings are not feasible; rescale the data.")
    margin, S, G = max(proofs, key=lambda proof: proof[0])
    step = 4 * EPSILON * (abs(margin) + length(T1) + length(T2 @ S @ T2.T)) or 1e-300
    while True:
        margin, step = margin - step, 4 * step
        matrix = np.block(_blocks(T1 - margin * np.eye(len(T1)), T2, T3, T4, S, G))
        if not lapack.dpotrf(matrix)[1]:
            return margin, S, G


def _blocks(T1: Any, T2: Floats, T3: Any, T4: Floats, S: Any, G: Any) -> list[list[Any]]:
    side = T3.T - T2 @ S @ T4.T + T2 @ G
    return [[T1 - T2 @ S @ T2.T, side], [side.T, _corner(T4, S, G)]]


def _corner(D: Floats, S: Any, G: Any) -> Any:
    return S + D @ G - G @ D.T - D @ S @ D.T


def _is_strict(D: Floats, S: Floats, G: Floats) -> bool:
    """Say whether S and Θ₂₂ are positive definite by more than the rounding in them."""
    terms = np.abs(S) + np.abs(D) @ np.abs(S) @ np.abs(D).T + 2 * np.abs(D) @ np.abs(G)
    noise = np.diag(4 * len(D) * EPSILON * terms.diagonal())
    return not any(lapack.dpotrf(matrix - noise)[1] for matrix in (S, _corner(D, S, G)))


def _check_order(order: int) -> None:
    if order > MAX_ORDER:
        raise InputError(
            f"The semidefinite program would have order {order}, past the limit of {MAX_ORDER}. "
            "Use a smaller Δ; NormBall, Interval and Affine have no such limit."
        )


def _check_terms(*terms: ArrayLike) -> tuple[Floats, Floats, Floats, Floats]:
    T1, T2, T3, T4 = (checked_copy(T, f"T{i}", ndim=(2,)) for i, T in enumerate(terms, 1))
    k, N = T2.shape
    for name, matrix, shape in (("T1", T1, (k, k)), ("T3", T3, (N, k)), ("T4", T4, (N, N))):
        check_shape(matrix, name, shape, f"T2 has shape {T2.shape}")
    if length(T1 - T1.T) > 1e-12 * length(T1):
        raise InputError("T1 must be symmetric; use (T1 + T1.T) / 2.")
    return T1, T2, T3, T4
