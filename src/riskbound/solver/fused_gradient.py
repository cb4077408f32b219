"""A gradient from the same pass as its scores, for rows that are slow to visit twice.

The worst-case weights are not known until every loss is. But where they are linear in the losses
above a threshold, two sums over the rows above an estimated threshold give the gradient for any
line. The few rows that the estimate put on the wrong side are then read again.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from riskbound.ambiguity import Maximiser, Sample
from riskbound.checks import Floats

from . import constants
from .design import DesignMatrix
from .losses import Loss, Targets


class ThresholdEstimate(NamedTuple):
    """A threshold, and a typical loss of the rows above it."""

    threshold: float
    center: float

    @classmethod
    def like(cls, worst: Maximiser) -> "ThresholdEstimate":
        """Expect a worst case like this one."""
        return cls(worst.threshold if worst.gain else -math.inf, worst.value)


class FusedGradient(NamedTuple):
    """One part's rows above the estimate; the sums of their gradients, plain and times the loss."""

    estimate: ThresholdEstimate
    above: NDArray[np.bool_]
    sums: Floats

    @classmethod
    def prepare(
        cls,
        data: DesignMatrix,
        sample: Sample,
        losses: Floats,
        slopes: Floats,
        estimate: ThresholdEstimate,
    ) -> "FusedGradient":
        above = losses > estimate.threshold
        lines = np.empty((2, *slopes.shape))
        np.multiply(slopes, above * sample.all_shares, out=lines[0])
        np.multiply(lines[0], losses - estimate.center, out=lines[1])
        sums = data.sum_rows(lines.reshape(2 * len(slopes), losses.size))
        return cls(estimate, above, sums.reshape(2, len(slopes), -1))

    def gradient(
        self,
        data: DesignMatrix,
        sample: Sample,
        loss: Loss,
        targets: Targets,
        scores: Floats,
        worst: Maximiser,
    ) -> Floats | None:
        """Return the part's term of the risk's gradient, unless the estimate was far out."""
        level = worst.gain * (self.estimate.center - worst.threshold) if worst.gain else 1.0
        crossed = np.flatnonzero(self.above != (worst.weights > 0))
        if crossed.size > constants.MOST_CROSSED * self.above.size:
            return None
        losses, slopes = loss.evaluate(scores[:, crossed], targets[..., crossed])
        counted = self.above[crossed] * sample.shares_of(crossed)
        counted *= level + worst.gain * (losses - self.estimate.center)
        correction = data.sum_rows(slopes * (worst.weights[crossed] - counted), crossed)
        return np.asarray(level * self.sums[0] + worst.gain * self.sums[1] + correction)
