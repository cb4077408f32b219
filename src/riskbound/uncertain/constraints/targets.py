"""The sets that serve as targets of constraints, and as cones of deviations."""

import math
import operator
from collections.abc import Sequence
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from riskbound.checks import Floats, InputError, check_choice
from riskbound.uncertain.conic import Constraints, Expression, cp
from riskbound.uncertain.inputs import check_ends, checked_copy, spread

from .expressions import as_size, current_value
from .norms import row_norm_expression, row_norms
from .target_set import TargetSet

_SIGNS = {
    "free": (-math.inf, math.inf),
    "nonneg": (0.0, math.inf),
    "nonpos": (-math.inf, 0.0),
    "zero": (0.0, 0.0),
}


ConeLike: TypeAlias = str | Sequence[str] | TargetSet


class Between(TargetSet):
    """lo ≤ u ≤ hi, row by row. An end is one number or one for each row, and may be infinite.

    Examples
    --------
    >>> Between(2, np.inf).recessive_cone()
    Between(0.0, inf)
    """

    def __init__(self, lo: ArrayLike, hi: ArrayLike) -> None:
        self.lo, self.hi = check_ends(lo, hi, "target")

    @property
    def is_cone(self) -> bool:  # type: ignore[override]
        return bool(np.isin([self.lo, self.hi], [0, -math.inf, math.inf]).all())

    @property
    def up(self) -> NDArray[np.bool_]:
        """Where there is no upper end."""
        return np.isinf(self.hi)

    @property
    def down(self) -> NDArray[np.bool_]:
        """Where there is no lower end."""
        return np.isinf(self.lo)

    @classmethod
    def signs(cls, down: Any, up: Any) -> "Between":
        """Return the cone that allows negative values at `down` and positive ones at `up`."""
        return Between(np.where(down, -math.inf, 0), np.where(up, math.inf, 0))

    def sized(self, size: int, name: str) -> "Between":
        return Between(*(spread(end, name, size, "coordinate") for end in (self.lo, self.hi)))

    def constrain(self, points: Expression) -> Constraints:
        constraints, fixed = [], self.lo == self.hi
        for where, end, compare in (
            (fixed, self.lo, operator.eq),
            (~fixed & ~self.down, self.lo, operator.ge),
            (~fixed & ~self.up, self.hi, operator.le),
        ):
            if where.any():
                part, ends = points[:, where], np.tile(end[where], (points.shape[0], 1))
                constraints.append(compare(part, ends))
        return constraints

    def slack(self, points: Floats) -> Floats:
        return np.asarray(np.minimum(points - self.lo, self.hi - points).min(axis=1))

    def recessive_cone(self) -> "Between":
        return self.signs(self.down, self.up)

    def dual(self) -> "Between":
        return self.signs(~self.up, ~self.down)

    def distance(self, point: Floats, norm: float) -> float:
        return float(np.linalg.norm(point - np.clip(point, self.lo, self.hi), norm))


class _Signs(Between):
    _ends: tuple[float, float]

    def __init__(self) -> None:
        super().__init__(*self._ends)

    def recessive_cone(self) -> Self:
        return self

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class NonPositive(_Signs):
    """u ≤ 0 in every row."""

    _ends = _SIGNS["nonpos"]


class NonNegative(_Signs):
    """u ≥ 0 in every row."""

    _ends = _SIGNS["nonneg"]


class Zero(_Signs):
    """u = 0 in every row."""

    _ends = _SIGNS["zero"]


class Ball(TargetSet):
    """‖u‖₂ ≤ radius. The radius may be a CVXPY expression.

    Examples
    --------
    >>> Ball(2).recessive_cone()
    Zero()
    """

    def __init__(self, radius: Any) -> None:
        self.radius = as_size(radius, "radius")

    def constrain(self, points: Expression) -> Constraints:
        return [row_norm_expression(points, 2) <= self.radius]

    def slack(self, points: Floats) -> Floats:
        return current_value(self.radius, "radius") - row_norms(points, 2)

    def recessive_cone(self) -> Zero:
        return Zero()

    def frozen(self) -> "Ball":
        return Ball(max(float(current_value(self.radius, "radius")), 0))


class SecondOrderCone(TargetSet):
    """u[0] ≥ ‖u[1:]‖₂."""

    is_cone = True

    def sized(self, size: int, name: str) -> TargetSet:
        return self if size > 1 else NonNegative().sized(size, name)

    def constrain(self, points: Expression) -> Constraints:
        return [row_norm_expression(points[:, 1:], 2) <= points[:, 0]]

    def slack(self, points: Floats) -> Floats:
        return points[:, 0] - row_norms(points[:, 1:], 2)

    def dual(self) -> Self:
        return self


class SemidefiniteCone(TargetSet):
    """u, read as a square matrix, has a positive semidefinite symmetric part, as in CVXPY."""

    is_cone = True

    def sized(self, size: int, name: str) -> Self:
        if math.isqrt(size) ** 2 != size:
            raise InputError(f"{name} is a SemidefiniteCone, but {size} entries make no square.")
        return self

    def constrain(self, points: Expression) -> Constraints:
        return [matrix >> 0 for matrix in self._matrices(points)]

    def constrain_dual(self, points: Expression) -> Constraints:
        symmetric = [cp.upper_tri(M) == cp.upper_tri(M.T) for M in self._matrices(points)]
        return self.constrain(points) + (symmetric if points.shape[1] > 1 else [])

    def slack(self, points: Floats) -> Floats:
        matrices = points.reshape(len(points), math.isqrt(points.shape[1]), -1)
        return np.linalg.eigvalsh(matrices + matrices.swapaxes(1, 2))[:, 0] / 2

    def _matrices(self, points: Expression) -> list[Expression]:
        order = math.isqrt(points.shape[1])
        return [cp.reshape(points[i], (order, order), order="C") for i in range(points.shape[0])]


class Preimage(TargetSet):
    """The u for which Au − b lies in another target, by default Au ≤ b.

    Its recessive cone is found by deleting b.

    Examples
    --------
    >>> cone = Preimage([[1, 1]], [5]).recessive_cone()
    >>> cone.slack(np.array([[1.0, -3.0], [1.0, 0.0]]))
    array([ 2., -1.])
    """

    def __init__(self, A: ArrayLike, b: ArrayLike = 0.0, target: ConeLike = "nonpos") -> None:
        self.A = checked_copy(A, "A", ndim=(2,))
        self.b = spread(checked_copy(b, "b", ndim=(0, 1)), "b", len(self.A), "row of A")
        self.target = as_target(target, "target").sized(len(self.A), "target")

    @property
    def is_cone(self) -> bool:  # type: ignore[override]
        return self.target.is_cone and not self.b.any()

    def sized(self, size: int, name: str) -> Self:
        if self.A.shape[1] != size:
            raise InputError(
                f"The matrix of {name} has {self.A.shape[1]} columns, but must have {size}: one "
                "for each coordinate."
            )
        return self

    def constrain(self, points: Expression) -> Constraints:
        return self.target.constrain(points @ self.A.T - np.tile(self.b, (points.shape[0], 1)))

    def constrain_dual(self, points: Expression) -> Constraints:
        prices = cp.Variable((points.shape[0], len(self.A)))
        return [prices @ self.A == points, *self.target.constrain_dual(prices)]

    def slack(self, points: Floats) -> Floats:
        return self.target.slack(points @ self.A.T - self.b)

    def recessive_cone(self) -> "Preimage":
        return Preimage(self.A, 0, self.target.recessive_cone())

    def frozen(self) -> "Preimage":
        return Preimage(self.A, self.b, self.target.frozen())


class PolyhedralCone(Preimage):
    """The e with Ce ≥ 0.

    Examples
    --------
    >>> from riskbound.uncertain import psi
    >>> rising = PolyhedralCone([[1, 0], [-1, 1]])  # 0 ≤ e₀ ≤ e₁
    >>> round(psi([[3, 1]], cone=rising).lower, 6)
    2.0
    """

    def __init__(self, C: ArrayLike) -> None:
        super().__init__(checked_copy(C, "C", ndim=(2,)), 0, "nonneg")


def as_target(target: ConeLike, name: str) -> TargetSet:
    """Return a set from itself, from the name of a sign, or from one name for each coordinate."""
    if isinstance(target, TargetSet):
        return target
    if not isinstance(target, str | list | tuple):
        raise TypeError(
            f"{name} must be a set such as NonPositive(), one of {', '.join(map(repr, _SIGNS))}, "
            f"or a list of those names; got {target!r:.60}."
        )
    if isinstance(target, str):
        check_choice(target, name, _SIGNS)
        return Between(*_SIGNS[target])
    for j, sign in enumerate(target):
        check_choice(sign, f"{name}[{j}]", _SIGNS)
    return Between([_SIGNS[sign][0] for sign in target], [_SIGNS[sign][1] for sign in target])
