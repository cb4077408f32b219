"""What every target and cone provides."""

import math
from abc import ABC, abstractmethod

import numpy as np

from riskbound.checks import Floats
from riskbound.uncertain.conic import Constraints, Expression, InfeasibleError, cp, minimise

from .norms import row_norm_expression


class TargetSet(ABC):
    """A closed convex set of vectors. Points are the rows of a matrix throughout."""

    is_cone = False

    @abstractmethod
    def constrain(self, points: Expression) -> Constraints:
        """Return constraints that put every row in the set."""

    @abstractmethod
    def slack(self, points: Floats) -> Floats:
        """Return how far inside the set each row is: negative outside."""

    def recessive_cone(self) -> "TargetSet":
        """Return the directions in which the set goes on for ever."""
        return self

    def sized(self, size: int, name: str) -> "TargetSet":
        """Return the set for vectors of this length, or say why there is none."""
        return self

    def dual(self) -> "TargetSet":
        """Return the vectors whose product with every point of this cone is zero or more."""
        return _DualCone(self)

    def constrain_dual(self, points: Expression) -> Constraints:
        """Return constraints that put every row in the dual of this cone."""
        return self.dual().constrain(points)

    def distance(self, point: Floats, norm: float) -> float:
        """Return the distance from a point to the set."""
        scale = max(float(np.abs(point).max()), 1)
        step = cp.Variable((1, len(point)))
        size = cp.sum(row_norm_expression(step, norm))
        inside = self.frozen().constrain(point[None] + scale * step)
        try:
            minimise(size, inside, "measure a distance", trusted=True)
        except InfeasibleError:  # A radius among the decisions can leave the set empty.
            return math.inf
        return scale * float(size.value)

    def frozen(self) -> "TargetSet":
        """Return the set with any decisions in it at their current values."""
        return self

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(str, vars(self).values()))})"


class _DualCone(TargetSet):
    is_cone = True

    def __init__(self, cone: TargetSet) -> None:
        self.cone = cone

    def sized(self, size: int, name: str) -> TargetSet:
        return self.cone.sized(size, name).dual()

    def constrain(self, points: Expression) -> Constraints:
        return self.cone.constrain_dual(points)

    def slack(self, points: Floats) -> Floats:
        return -np.array([self.distance(point, 2) for point in points])

    def dual(self) -> TargetSet:
        return self.cone
