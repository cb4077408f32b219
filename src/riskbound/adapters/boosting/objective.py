"""The robust risk of a booster's scores, and its derivatives."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from riskbound.ambiguity import AmbiguitySet, Sample
from riskbound.checks import Floats

from .tasks import Task
from .weighting import GroupWeighting, LossWeighting, Singles

_CONSTANT_ROUNDS = 200
_CONSTANT_RATE = 0.2


@dataclass(frozen=True)
class Problem:
    """Checked rows, all of positive weight, and the set that their losses are judged by."""

    features: Any
    task: Task
    weights: Floats | None
    sample: Sample
    ambiguity: AmbiguitySet

    def risk(self, scores: Floats) -> float:
        """Return the exact worst case, for scores with a line for each row."""
        losses, _ = self.task.evaluate(np.atleast_2d(scores.T))
        return self.ambiguity.maximise(losses.astype(np.float64, copy=False), self.sample).value


class Objective:
    """A custom objective in the form that both libraries take. Call it once a round.

    With weights p, the gradient is p·ℓ′ and the Hessian p·ℓ″ + (∂p/∂ℓ)·ℓ′². Both are scaled so
    that radius 0 gives the built-in objective, whose Hessian is `damping` times the true one.
    """

    def __init__(self, problem: Problem, damping: float) -> None:
        self._task, self._damping = problem.task, damping
        self._repeats = None if problem.weights is None else problem.weights.astype(np.float32)
        self._weighting = (
            GroupWeighting(problem.sample)
            if problem.ambiguity.needs_subgroups
            else LossWeighting(problem.ambiguity, problem.sample)
        )

    def __call__(self, scores: Floats, _data: object) -> tuple[Singles, Singles]:
        losses, slopes = self._task.evaluate(np.atleast_2d(scores.T))
        weights, stiffness = self._weighting(losses)
        # Both libraries grow trees in single precision, so more would only cost time.
        hessian = np.multiply(weights[None], self._task.curvature(slopes), dtype=np.float32)
        gradient = slopes.astype(np.float32, copy=False)
        if stiffness is not None:
            bends = np.square(gradient)
            bends *= stiffness
            hessian += bends
        gradient *= weights
        if self._repeats is not None:
            gradient *= self._repeats
            hessian *= self._repeats
        if self._damping != 1:
            hessian *= self._damping
        return gradient.T.reshape(scores.shape), hessian.T.reshape(scores.shape)

    def best_constant(self, start: Floats) -> Floats:
        """Return the scores that trees of one leaf reach from `start`."""
        for _ in range(_CONSTANT_ROUNDS):
            gradient, hessian = self(np.tile(start, (len(self._task.labels), 1)), None)
            start = start - _CONSTANT_RATE * gradient.sum(0, float) / hessian.sum(0, float)
        return start
