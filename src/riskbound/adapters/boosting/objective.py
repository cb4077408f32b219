"""The robust risk of a booster's scores, and its derivatives."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from riskbound.ambiguity import AmbiguitySet, Sample
from riskbound.checks import Floats, check_number

from .tasks import BoostingTask
from .weighting import GroupWeighting, LossWeighting, Singles

_CONSTANT_ROUNDS = 200
_CONSTANT_RATE = 0.2
# The most that one tree may add to a log-odds or a log-mean. Where a leaf's rows are confidently
# wrong, their Hessian is near zero and Newton's step has no limit.
_LONGEST_STEP = 2.0


@dataclass(frozen=True)
class BoostingProblem:
    """Checked rows, all of positive weight, and the set that their losses are judged by."""

    features: Any
    task: BoostingTask
    weights: Floats | None
    sample: Sample
    ambiguity: AmbiguitySet

    @cached_property
    def start(self) -> Floats:
        """The scores of the constant with the least mean loss, from which boosting starts."""
        return self.task.link(self.task.mean(self.sample))

    @property
    def is_plain(self) -> bool:
        """Whether the worst case is the mean, which the library's own objective minimises."""
        return self.ambiguity.radius_at(self.sample.size) == 0

    def risk(self, scores: Floats) -> float:
        """Return the exact worst case, for scores with a line for each row."""
        losses = self.task.losses(np.atleast_2d(scores.T))
        return self.ambiguity.maximise(losses, self.sample).value


class CustomObjective:
    """A custom objective in the form that both libraries take. Call it once a round.

    With weights p, the gradient is p·ℓ′ and the Hessian p·ℓ″ + (∂p/∂ℓ)·ℓ′². Both are scaled so
    that radius 0 gives the built-in objective, whose Hessian is `damping` times the true one.

    Given the library's `learning_rate`, each row's Hessian is kept above a fixed share of the size
    of its gradient. Then so is each leaf's, and no tree moves a score by over `_LONGEST_STEP`.
    """

    def __init__(self, problem: BoostingProblem, damping: float, learning_rate: object) -> None:
        self._least_share = 0.0
        if learning_rate is not None and problem.task.has_link:
            self._least_share = check_number(learning_rate, "learning_rate") / _LONGEST_STEP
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
        if self._least_share:
            np.maximum(hessian, self._least_share * np.abs(gradient), out=hessian)
        return gradient.T.reshape(scores.shape), hessian.T.reshape(scores.shape)

    def best_constant(self, start: Floats) -> Floats:
        """Return the scores that trees of one leaf reach from `start`."""
        for _ in range(_CONSTANT_ROUNDS):
            gradient, hessian = self(np.tile(start, (len(self._task.labels), 1)), None)
            start = start - _CONSTANT_RATE * gradient.sum(0, float) / hessian.sum(0, float)
        return start
