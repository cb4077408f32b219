"""A penalty on a norm of the coefficients, which a Wasserstein ball gives rise to."""

import math
from typing import NamedTuple

import numpy as np

from riskbound.checks import Floats


class NormTerm(NamedTuple):
    """weight·‖w‖^power, for a `norm` of 1, 2 or infinity and a `power` of 1 or 2."""

    weight: float
    norm: float
    power: int

    def length(self, coef: Floats) -> float:
        """Return ‖w‖."""
        return float(np.linalg.norm(coef.ravel(), self.norm))

    def value(self, coef: Floats) -> float:
        """Return the term."""
        return self.weight * self.length(coef) ** self.power

    def slope(self, length: float) -> float:
        """Return how fast the term grows with ‖w‖."""
        return self.weight if self.power == 1 else 2 * self.weight * length

    def change(self, coef: Floats, step: Floats) -> float:
        """Return what a step adds to the term, keeping the digits of a short one."""
        before, after = self.length(coef), self.length(coef + step)
        if self.norm == 1:
            rise = sum_of_rises(coef, step)
        elif self.norm == 2:
            rise = float(np.vdot(2 * coef + step, step)) / (before + after + 1e-300)
        else:
            rise = after - before
        return self.weight * rise * (1 if self.power == 1 else before + after)

    def dual_length(self, sizes: Floats) -> float:
        """Return the least slope at which the term outweighs a tilt of these sizes."""
        return float(np.linalg.norm(sizes, {1: math.inf, 2: 2, math.inf: 1}[self.norm]))

    def conjugate(self, slope: float) -> float:
        """Return how far the term lies below slope·‖w‖ at most, for a slope that it has."""
        return 0.0 if self.power == 1 else slope**2 / (4 * self.weight)

    def unanswered(self, sizes: Floats, slope: float) -> Floats:
        """Return what is left of a tilt's sizes, less the nearest tilt of dual length `slope`."""
        if self.dual_length(sizes) <= slope:
            return 0 * sizes
        if self.norm == 1:
            return np.maximum(sizes - slope, 0)
        if self.norm == 2:
            return sizes * (1 - slope / self.dual_length(sizes))
        levels = (np.sort(sizes)[::-1].cumsum() - slope) / np.arange(1, sizes.size + 1)
        return np.asarray(np.minimum(sizes, levels.max()))


def sum_of_rises(coef: Floats, step: Floats) -> float:
    """Return ‖coef + step‖₁ − ‖coef‖₁, keeping the digits of a short step."""
    kept = coef * (coef + step) > 0
    return float(np.where(kept, np.sign(coef) * step, np.abs(coef + step) - np.abs(coef)).sum())
