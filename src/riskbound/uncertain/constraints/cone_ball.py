"""The part of a cone inside a unit ball. Ψ is a maximum of fᵀMe over two of these."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from riskbound.checks import Floats
from riskbound.uncertain.arrays import ratio
from riskbound.uncertain.conic import Constraints, Expression, cp, minimise

from .corners import box_corners
from .norms import DUAL, row_norm_expression, row_norms
from .target_set import TargetSet
from .targets import Between, SecondOrderCone


@dataclass(frozen=True)
class ConeBall:
    """The vectors of length `size` in `cone` whose norm is at most one."""

    cone: TargetSet
    norm: float
    size: int

    @classmethod
    def of_violations(cls, recessive: TargetSet, violation_norm: float, size: int) -> Self:
        """Return the f over which the largest −fᵀu is the distance from u to a cone."""
        return cls(recessive.dual(), DUAL[violation_norm], size)

    @property
    def signs(self) -> Between | None:
        """The cone, if it only limits the signs of coordinates."""
        return self.cone if isinstance(self.cone, Between) else None

    @property
    def is_free(self) -> bool:
        return self.signs is not None and bool((self.signs.up & self.signs.down).all())

    @property
    def orthant(self) -> Floats | None:
        """The sign of each coordinate, if each has exactly one."""
        if self.signs is None or (self.signs.up == self.signs.down).any():
            return None
        return np.where(self.signs.up, 1.0, -1.0)

    @cached_property
    def vertices(self) -> Any:
        """The nonzero vertices as the rows of a sparse matrix, or None unless they are few."""
        if (signs := self.signs) is None:
            return None
        if self.norm == 1 or (signs.up | signs.down).sum() <= 1:
            identity = sparse.eye_array(self.size, format="csr")
            return sparse.vstack([identity[signs.up], -identity[signs.down]], format="csr")
        points = (
            box_corners(np.sign(signs.lo), np.sign(signs.hi)) if self.norm == math.inf else None
        )
        return None if points is None else sparse.csr_array(points[points.any(axis=1)])

    def maximise(self, W: Floats) -> Floats:
        """Return a point with the largest wᵀe for each row w."""
        if self.signs is not None:
            W = np.clip(W, self.signs.lo, self.signs.hi)
            if self.norm == 1:
                W = W * (np.arange(self.size) == np.abs(W).argmax(axis=1)[:, None])
            return ratio(W, row_norms(W, 2)[:, None]) if self.norm == 2 else np.sign(W)
        W = ratio(W, row_norms(W, 2)[:, None])
        if isinstance(self.cone, SecondOrderCone) and self.norm == 2:
            head, tail = W[:, :1], row_norms(W[:, 1:], 2)[:, None]
            edge = np.column_stack([np.ones(len(W)), ratio(W[:, 1:], tail)]) / math.sqrt(2)
            return np.where(head >= tail, W, edge * (head > -tail))
        points = cp.Variable(W.shape)
        constraints = [row_norm_expression(points, self.norm) <= 1, *self.cone.constrain(points)]
        minimise(-cp.sum(cp.multiply(W, points)), constraints, "search a cone", trusted=True)
        return np.asarray(points.value / np.maximum(row_norms(points.value, self.norm), 1)[:, None])

    def limit(self, W: Expression, alpha: Any) -> Constraints:
        """Return constraints that keep wᵀe at most alpha, for each row w and every point e."""
        if (signs := self.signs) is None:
            shift = cp.Variable(W.shape)
            size = row_norm_expression(W + shift, DUAL[self.norm])
            return [size <= alpha, *self.cone.constrain_dual(shift)]
        if self.norm == 1:
            return [alpha - W @ self.vertices.T >= 0] if self.vertices.shape[0] else []
        parts = [
            size(W[:, where])
            for where, size in (
                (signs.up & signs.down, lambda part: part),
                (signs.up & ~signs.down, cp.pos),
                (signs.down & ~signs.up, cp.neg),
            )
            if where.any()
        ]
        if self.norm == math.inf:
            return [sum(row_norm_expression(part, 1) for part in parts) <= alpha] if parts else []
        lengths = [row_norm_expression(part, 2) for part in parts]
        if len(lengths) > 1:
            lengths = [cp.norm(cp.vstack(lengths), 2, axis=0)]
        return [total <= alpha for total in lengths]


def fewest_vertices(first: ConeBall, second: ConeBall) -> int | None:
    """Return 0 or 1 for the side with the fewest vertices, or None if neither has few."""
    counts = {
        position: side.vertices.shape[0]
        for position, side in enumerate((first, second))
        if side.vertices is not None
    }
    return min(counts, key=counts.__getitem__, default=None)
