"""What the solver may ask of a loss."""

from abc import ABC, abstractmethod
from typing import Any, TypeAlias

from numpy.typing import NDArray

from riskbound.checks import Floats

Targets: TypeAlias = NDArray[Any]


class Loss(ABC):
    """A convex function of each row's scores, never below zero.

    Scores have shape (n_scores, n_rows), and targets have rows on their last axis. A smooth loss
    of one score needs only the abstract methods. Results are new arrays.
    """

    n_scores = 1
    has_kink = False
    # Newton's step from zero falls short by about this, times the share of the loss it promises.
    shortfall = 0.0

    @abstractmethod
    def evaluate(self, scores: Floats, targets: Targets) -> tuple[Floats, Floats]:
        """Return each row's loss, and its slopes, shaped like `scores`."""

    @abstractmethod
    def curvature(self, scores: Floats, targets: Targets) -> Floats:
        """Return each row's second derivative, averaged over the scores."""

    @abstractmethod
    def allowed_slopes(self, slopes: Floats, targets: Targets) -> Floats:
        """Return the nearest slopes that the loss has somewhere, or approaches."""

    @abstractmethod
    def minorant(self, scores: Floats, targets: Targets, slopes: Floats) -> Floats:
        """Return the height at `scores` of the unsmoothed loss's tangent with allowed `slopes`.

        That is slopes·scores less the convex conjugate, from which a dual bound is made.
        """

    def smoothed(self, width: float) -> "Loss":
        """Return a loss that is no lower and has no kink sharper than `width`: this, if it can."""
        return self

    def kink(self, scores: Floats, targets: Targets) -> Floats:
        """Return each row's x, for a loss that `has_kink`: an |x| smoothed to √(x² + width²)."""
        raise NotImplementedError

    def curvature_pairs(self, scores: Floats, targets: Targets) -> Floats:
        """Return each row's Hessian, with one line for each of `pair_indices`."""
        return self.curvature(scores, targets)[None]

    def curvature_times(self, scores: Floats, targets: Targets, change: Floats) -> Floats:
        """Return each row's Hessian times its `change` of scores."""
        return self.curvature(scores, targets) * change
