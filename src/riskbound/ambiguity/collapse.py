"""How to tell whether a set is so large that the best classifier is all zeros.

At zero all losses tie, so zero is optimal exactly when some allowed weights make the rows'
gradients g cancel, or come within the L1 penalty of it. By duality, the smallest such set is
known from L, the least mean of φ(g·v) over v, for a function φ that belongs to the set:

    χ²     φ(t) = (1 + t)₊²    radius = 1/L − 1
    KL     φ(t) = exp(t)       radius = −ln L
    CVaR   φ(t) = (1 + t)₊     share = L, which is the radius 1/L − 1

An L1 penalty adds lasso·‖v‖₁ to t. The ridge and a limit on the norm play no part. Any v whose
mean is under the set's own L is a direction in which the objective falls from zero.
"""

import math
from collections.abc import Callable
from typing import NamedTuple


class CollapseTest(NamedTuple):
    """The power of φ (1, 2, or infinity for exp), this set's L, and the radius for any L."""

    power: float
    level: float
    limit: Callable[[float], float]

    @property
    def target(self) -> float:
        """A mean under this proves that zero is not optimal."""
        return self.level * (1 - 1e-10)

    def with_lasso(self, mean: float, term: float) -> tuple[float, float]:
        """Account for the L1 penalty, given the mean of φ(g·v) and the term lasso·‖v‖₁.

        Returns the mean with that term inside φ, at the best multiple of v, and the factor by
        which the term must be weighed outside φ for the next v to do better.
        """
        if self.power == math.inf:
            return mean * math.exp(term), mean
        room = max(1 - term, 1e-9)
        return mean / room**self.power, self.power * mean / room
