"""Blocks of the perturbation: how each may deviate, and its coefficients."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from riskbound.checks import Floats

from .cones import as_cone
from .corners import MAX_CORNERS
from .expressions import as_size
from .norms import check_norm
from .ranges import NormalRange
from .target_set import TargetSet
from .targets import ConeLike, Preimage


class Deviation:
    """How a block of the perturbation ζ behaves.

    Parameters
    ----------
    normal : Box, Ellipsoid, Budget, Polytope or Vertices
        The range in which the constraint must hold.
    cone : "free", "nonneg", "nonpos", "zero", a list of those, or a cone object
        The directions in which ζ may leave that range.
    norm : 1, 2 or math.inf
        How the distance from the range is measured.
    alpha : float, CVXPY expression or None
        The violation allowed for each unit of that distance. None promises nothing outside the
        range, which is the ordinary robust counterpart.

    Examples
    --------
    >>> from riskbound.uncertain import Box
    >>> Deviation(Box(-1, 1), cone="nonpos", alpha=0.04).alpha
    0.04
    """

    def __init__(
        self, normal: NormalRange, cone: ConeLike = "free", norm: float = 1, alpha: Any = None
    ) -> None:
        if not isinstance(normal, NormalRange):
            raise TypeError(
                "normal must be a Box, Ellipsoid, Budget, Polytope or Vertices; "
                f"got {normal!r:.60}."
            )
        self.normal, self.cone, self.norm = normal, as_cone(cone, "cone"), check_norm(norm, "norm")
        self.alpha = None if alpha is None else as_size(alpha, "alpha")

    def __repr__(self) -> str:
        return f"Deviation({self.normal}, {self.cone}, {self.norm:g}, {self.alpha})"


@dataclass(frozen=True)
class UncertainTerm:
    """A normal range, and the matrix (numbers or an expression) that multiplies its ζ."""

    coef: Any
    normal: NormalRange

    @property
    def size(self) -> int:
        return int(self.coef.shape[1])

    def through(self, matrix: Any) -> "UncertainTerm":
        return UncertainTerm(matrix @ self.coef, self.normal)


@dataclass(frozen=True)
class Cover:
    """A product of ranges, as each row of `points` plus Σ factorⱼ·uⱼ with every ‖uⱼ‖ ≤ 1.

    Both are in the coordinates of all the blocks side by side.
    """

    points: Floats
    factors: list[Floats]


def cover(blocks: Sequence[UncertainTerm]) -> Cover | None:
    """Describe the blocks by their vertices if that is all they need, else by ellipsoids."""
    corners = [block.normal.vertices(block.size) for block in blocks]
    counts = [math.inf if points is None else len(points) for points in corners]
    by_vertices = math.prod(counts) <= MAX_CORNERS
    total, start = sum(block.size for block in blocks), 0
    points, factors = np.zeros((1, total)), []
    for block, own in zip(blocks, corners, strict=True):
        place = np.eye(total, block.size, -start)
        start += block.size
        if not by_vertices and (found := block.normal.factors(block.size)):
            own = found[0][None]
            factors += [place @ factor for factor in found[1]]
        if own is None:
            return None
        if len(points) > 1 and len(own) > 1 and len(points) * len(own) > MAX_CORNERS:
            return None
        points = (points[:, None] + own @ place.T).reshape(-1, total)
    return Cover(points, factors)


def unwrap(
    nominal: Any, blocks: list[UncertainTerm], target: TargetSet
) -> tuple[Any, list[UncertainTerm], TargetSet]:
    """Turn membership of a preimage into membership of the set behind it."""
    while isinstance(target, Preimage):
        nominal = target.A @ nominal - target.b
        blocks, target = [block.through(target.A) for block in blocks], target.target
    return nominal, blocks, target
