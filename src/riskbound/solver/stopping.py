"""What is asked of a solve."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass

_ROUNDING = 64 * sys.float_info.epsilon


@dataclass(frozen=True)
class StoppingRule:
    """When to stop.

    Attributes
    ----------
    tol : float
        The largest gap, as a share of the objective.
    max_iter : int
    scale : float
        The mean loss of the all-zero model.
    ceiling : float, optional
        The same, given only if all losses tie there, as a classifier's do. A model that gains
        little over it has small coefficients, and is solved more closely to keep their digits.
    target : float
        Stop as soon as the objective is this low.
    rough : bool
        The result is only a start, so the gap may be guessed from any Hessian.
    kinked : bool
        Whether the loss keeps its slope down to zero.
    centering : float
        A factor on the decrease at which a stage of smoothing ends.
    report : callable, optional
        Told the step's number, the objective and an estimate of the gap.
    """

    tol: float
    max_iter: int
    scale: float
    ceiling: float | None = None
    target: float = -math.inf
    rough: bool = False
    kinked: bool = False
    centering: float = 1.0
    report: Callable[[int, float, float], None] | None = None

    def rounding(self, value: float) -> float:
        """Return the smallest gap that rounding lets one see at an objective of `value`."""
        largest = max(self.scale, value)
        # A score's rounding moves a smooth loss by less as the loss nears zero.
        size = largest if self.kinked else abs(value)
        return _ROUNDING * math.sqrt(size) * math.sqrt(largest) + 1e-300

    def floor(self, near_kinks: bool) -> float:
        """Return the objective that is low enough: the target, or zero but for rounding."""
        return max(self.target, self.rounding(self.scale if near_kinks else 1e-20 * self.scale))

    def allowed_gap(self, value: float) -> float:
        """Return the gap that counts as converged."""
        gain = value if self.ceiling is None else max(100 * abs(self.ceiling - value), 1e-3 * value)
        return max(self.tol * min(value, gain), self.rounding(value))
