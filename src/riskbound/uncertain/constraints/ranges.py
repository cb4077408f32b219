"""Normal ranges: the bounded sets in which the perturbation ζ usually lies."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.linalg import null_space
from scipy.optimize import linprog

from riskbound.checks import Floats, InputError, check_number
from riskbound.uncertain.arrays import ratio, unit
from riskbound.uncertain.conic import Constraints, Expression, cp, repeat_column
from riskbound.uncertain.inputs import check_ends, check_shape, checked_copy, spread

from .corners import box_corners, budget_corners, can_list_corners, polytope_corners
from .norms import row_norm_expression, row_norms


class NormalRange(ABC):
    """A nonempty, bounded, closed convex set. `size` is None if it suits any dimension."""

    size: int | None = None

    @abstractmethod
    def support(self, V: Expression) -> tuple[Expression, Constraints]:
        """Return the largest vᵀζ for each row v, as a convex expression under constraints."""

    @abstractmethod
    def maximise(self, V: Floats) -> Floats:
        """Return a ζ with the largest vᵀζ for each row v."""

    def chord(self, v: Floats, pinned: NDArray[np.bool_]) -> Floats:
        """Return the difference d of two points with the largest vᵀd, and zeros where `pinned`.

        This serves a range that is symmetric in each coordinate on its own.
        """
        ends = self.maximise(np.array([v, -v]) * ~pinned)
        return np.asarray(ends[0] - ends[1])

    def vertices(self, size: int) -> Floats | None:
        """Return the vertices as rows, if they are known and few."""
        return None

    def factors(self, size: int) -> tuple[Floats, list[Floats]] | None:
        """Return c and matrices Pⱼ such that the set is c + ΣPⱼuⱼ with each ‖uⱼ‖ ≤ 1, if it is."""
        return None

    def __repr__(self) -> str:
        shown = (
            str(value) for name, value in vars(self).items() if name not in ("size", "_corners")
        )
        return f"{type(self).__name__}({', '.join(shown)})"


class Box(NormalRange):
    """lo ≤ ζ ≤ hi. Each end is one number, or one for each coordinate.

    Examples
    --------
    >>> Box(-1, [1, 2]).maximise(np.array([[-3.0, 1.0]]))
    array([[-1.,  2.]])
    """

    def __init__(self, lo: ArrayLike, hi: ArrayLike) -> None:
        self.lo, self.hi = check_ends(lo, hi, "Box")
        if not (np.isfinite(self.lo).all() and np.isfinite(self.hi).all()):
            raise InputError(
                "A normal range must be bounded, but this Box has an infinite end. Give the usual "
                "range, and let the Deviation's cone and alpha govern what lies beyond."
            )
        if self.lo.ndim:
            self.size = len(self.lo)

    def support(self, V: Expression) -> tuple[Expression, Constraints]:
        center, half = self._halves(V.shape[1])
        return V @ center + cp.abs(V) @ half, []

    def maximise(self, V: Floats) -> Floats:
        return np.where(V > 0, self.hi, self.lo)

    def vertices(self, size: int) -> Floats | None:
        return box_corners(np.broadcast_to(self.lo, size), np.broadcast_to(self.hi, size))

    def factors(self, size: int) -> tuple[Floats, list[Floats]]:
        center, half = self._halves(size)
        return center, [half[j] * np.eye(size, 1, -j) for j in np.flatnonzero(half).tolist()]

    def _halves(self, size: int) -> tuple[Floats, Floats]:
        return np.full(size, (self.lo + self.hi) / 2), np.full(size, (self.hi - self.lo) / 2)


class Ellipsoid(NormalRange):
    """ζ = c + Pu with ‖u‖ ≤ 1. `c` may be one number, and `P` a radius.

    Examples
    --------
    >>> Ellipsoid(0, 5).maximise(np.array([[3.0, 4.0]]))
    array([[3., 4.]])
    """

    def __init__(self, c: ArrayLike = 0.0, P: ArrayLike = 1.0) -> None:
        self.c, self.P = checked_copy(c, "c", ndim=(0, 1)), checked_copy(P, "P", ndim=(0, 2))
        if self.P.ndim:
            spread(self.c, "c", len(self.P), "row of P")
        else:
            check_number(float(self.P), "P, as a radius,", low=0)
        if self.P.ndim or self.c.ndim:
            self.size = len(self.P if self.P.ndim else self.c)

    def support(self, V: Expression) -> tuple[Expression, Constraints]:
        stretched = V @ self.P if self.P.ndim else V * float(self.P)
        return V @ np.full(V.shape[1], self.c) + row_norm_expression(stretched, 2), []

    def maximise(self, V: Floats) -> Floats:
        stretched = np.dot(V, self.P)
        u = ratio(stretched, row_norms(stretched, 2)[:, None])
        return np.asarray(self.c + np.dot(u, self.P.T))

    def chord(self, v: Floats, pinned: NDArray[np.bool_]) -> Floats:
        if not self.P.ndim:
            return super().chord(v, pinned)
        rows = self.P[pinned]
        axes = self.P @ null_space(ratio(rows, row_norms(rows, 2)[:, None]))
        return np.asarray(2 * axes @ unit(v @ axes)) if axes.size else 0 * v

    def vertices(self, size: int) -> Floats | None:
        return self.maximise(np.array([[-1.0], [1.0]])) if size == 1 else None

    def factors(self, size: int) -> tuple[Floats, list[Floats]]:
        return np.full(size, self.c), [self.P if self.P.ndim else self.P * np.eye(size)]


class Budget(NormalRange):
    """Each |ζⱼ| ≤ 1, and their sum is at most `gamma`.

    Examples
    --------
    >>> Budget(1.5).maximise(np.array([[1.0, -3.0, 2.0]]))
    array([[ 0. , -1. ,  0.5]])
    """

    def __init__(self, gamma: float) -> None:
        self.gamma = check_number(gamma, "gamma", low=0)

    def support(self, V: Expression) -> tuple[Expression, Constraints]:
        level, excess = cp.Variable(V.shape[0], nonneg=True), cp.Variable(V.shape, nonneg=True)
        cover = excess + repeat_column(level, V.shape[1])
        constraints = [] if V.is_nonpos() else [cover >= V]
        constraints += [] if V.is_nonneg() else [cover >= -V]
        return self.gamma * level + cp.sum(excess, axis=1), constraints

    def maximise(self, V: Floats) -> Floats:
        ranks = np.argsort(np.argsort(-np.abs(V), axis=1), axis=1)
        return np.asarray(np.sign(V) * np.clip(self.gamma - ranks, 0, 1))

    def vertices(self, size: int) -> Floats | None:
        return budget_corners(self.gamma, size)


class Polytope(NormalRange):
    """Cζ ≤ d, which must be nonempty and bounded.

    Examples
    --------
    >>> Polytope([[-1, 0], [0, -1], [1, 1]], [1, 1, 1]).maximise(np.array([[1.0, 0.0]]))
    array([[ 2., -1.]])
    """

    def __init__(self, C: ArrayLike, d: ArrayLike) -> None:
        C, d = checked_copy(C, "C", ndim=(2,)), checked_copy(d, "d", ndim=(1,))
        check_shape(d, "d", (len(C),), "one number for each row of C")
        lengths = row_norms(C, 2)
        lengths[lengths == 0] = 1
        self.C, self.d = C / lengths[:, None], d / lengths
        self.size = size = C.shape[1]
        if self._is_empty():
            raise InputError("The Polytope is empty: no ζ has Cζ ≤ d. Check the signs in C and d.")
        # It is bounded when positive multiples of the rows, which span the space, add to zero.
        balance = linprog(np.zeros(len(d)), A_eq=self.C.T, b_eq=np.zeros(size), bounds=(1, None))
        if not balance.success or np.linalg.matrix_rank(self.C) < size:
            raise InputError(
                "A normal range must be bounded, but this Polytope is not. Add rows that limit "
                "every direction, and let the Deviation's cone and alpha govern what lies beyond."
            )

    def support(self, V: Expression) -> tuple[Expression, Constraints]:
        prices = cp.Variable((V.shape[0], len(self.d)), nonneg=True)
        return prices @ self.d, [prices @ self.C == V]

    def maximise(self, V: Floats) -> Floats:
        # The rows' programs are independent, and one call for all spares the solver's set-up.
        found = self._solve(-ratio(V, row_norms(V, 2)[:, None]))
        if not found.success:
            raise RuntimeError(f"The search of the Polytope failed: {found.message}")
        return np.asarray(self._scale * found.x.reshape(V.shape))

    def chord(self, v: Floats, pinned: NDArray[np.bool_]) -> Floats:
        # The unknowns are two points, side by side.
        C, d = np.kron(np.eye(2), self.C), np.tile(self.d, 2) / self._scale
        gap = np.kron([1, -1], np.eye(len(v)))
        return self._scale * _longest_chord(v, pinned, gap, C, d, (None, None))

    def vertices(self, size: int) -> Floats | None:
        return self._corners

    @cached_property
    def _corners(self) -> Floats | None:
        if not can_list_corners(self.C):
            return None
        axes = np.eye(self.C.shape[1])
        ends = self.maximise(np.concatenate([axes, -axes]))
        return polytope_corners(self.C, self.d, np.abs(ends).max(axis=0))

    @property
    def _scale(self) -> float:
        """The solver's tolerances are absolute, so a small polytope is enlarged."""
        return float(min(np.abs(self.d).max() or 1, 1))

    def _is_empty(self) -> bool:
        """Find a point, then magnify what it misses by, since a gap may be below the tolerance."""
        cost = np.zeros(self.C.shape[1])
        found: Any = self._solve(cost[None])
        if found.success:
            point = self._scale * found.x
            rounding = 1e-12 * (np.abs(self.C) @ np.abs(point) + np.abs(self.d))
            room = self.d - self.C @ point + rounding
            if room.min() < 0:
                found = linprog(cost, A_ub=self.C, b_ub=room / -room.min(), bounds=(None, None))
        return bool(found.status == 2)

    def _solve(self, costs: Floats) -> Any:
        """Minimise each row of `costs`, over points in units of `_scale` that lie side by side."""
        C: Any = sparse.kron(sparse.eye_array(len(costs)), self.C, format="csc")
        d = np.tile(self.d / self._scale, len(costs))
        return linprog(costs.ravel(), A_ub=C, b_ub=d, bounds=(None, None))


class Vertices(NormalRange):
    """The convex hull of the rows of `points`. It is exact with every target.

    Examples
    --------
    >>> Vertices([[0, 0], [1, 0], [0, 2]]).maximise(np.array([[1.0, 1.0]]))
    array([[0., 2.]])
    """

    def __init__(self, points: ArrayLike) -> None:
        self.points = checked_copy(points, "points", ndim=(2,))
        self.size = self.points.shape[1]

    def support(self, V: Expression) -> tuple[Expression, Constraints]:
        return cp.max(V @ self.points.T, axis=1), []

    def maximise(self, V: Floats) -> Floats:
        return np.asarray(self.points[(V @ self.points.T).argmax(axis=1)])

    def chord(self, v: Floats, pinned: NDArray[np.bool_]) -> Floats:
        # The unknowns are two sets of weights, and the first point takes what each leaves.
        gap = np.kron([1, -1], (self.points - self.points[0]).T)
        sums = np.kron(np.eye(2), np.ones(len(self.points)))
        return _longest_chord(v, pinned, gap, sums, np.ones(2), (0, None))

    def vertices(self, size: int) -> Floats:
        return self.points


def _longest_chord(
    v: Floats, pinned: NDArray[np.bool_], gap: Any, C: Any, d: Any, bounds: Any
) -> Floats:
    """Maximise vᵀ·gap·y subject to Cy ≤ d. The zero chord stands in if the solver fails."""
    still = ratio(gap[pinned], row_norms(gap[pinned], 2)[:, None])
    found: Any = linprog(
        -unit(v @ gap), A_ub=C, b_ub=d, A_eq=still, b_eq=np.zeros(len(still)), bounds=bounds
    )
    return np.asarray(gap @ found.x) if found.success else 0 * v
