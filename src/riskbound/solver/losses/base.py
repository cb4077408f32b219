"""What the solver may ask of a loss."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from riskbound.ambiguity import Sample
from riskbound.checks import Floats, check_number

Targets: TypeAlias = NDArray[Any]


class LossOption(NamedTuple):
    """A number that a loss is made from: its default, and the open range that it lies in."""

    default: float
    low: float
    high: float = math.inf

    def check(self, value: object, name: str) -> float:
        """Return the value, or refuse it under this name."""
        below = self.high < math.inf
        return check_number(
            value, name, low=self.low, high=self.high, open_low=True, open_high=below
        )


class Growth(NamedTuple):
    """The `order`-th root of a loss has slopes up to `rate`, and nears that slope far out."""

    order: int
    rate: float


class Loss(ABC):
    """A convex function of each row's scores, never below zero.

    Scores have shape (n_scores, n_rows), and targets have rows on their last axis. A smooth loss
    of a residual needs only `name`, `shown_as` and the abstract methods. Results are new arrays.

    Attributes
    ----------
    name : str
        Its key in `riskbound.registry.LOSSES`.
    task : {"regress", "classify"}
    link : str
        How scores become predictions; see `riskbound.linear.links`.
    options : mapping of names to LossOption
        The arguments of `__init__`, which the estimators and the command line also take.
    valid_targets : str
        The targets that it `allows`, in words.
    predicts_mean : bool
        Whether the best plain prediction is the targets' mean. If so it has a `balancing_shift`.
    shown_as, shown_factor
        The usual name of `shown_factor` times the loss, under which its value is shown.
    lipschitz : float
        The largest length of a row's slopes.
    largest_curvature : float
        A bound on the second derivative in one score, if the loss states one.
    is_quadratic : bool
        Whether its curvature is the same at all scores.
    takes_many_classes : bool
        Whether `for_classes` takes more than two.
    reaches_zero : bool
        If not, separable classes have no best model without a penalty.
    basis : ndarray
        The loss's scores are `basis` times a model's.
    shortfall : float
        Newton's step from zero falls short by about this, times the share of the loss that it is
        predicted to remove.
    """

    name: ClassVar[str]
    task: ClassVar[str] = "regress"
    link: ClassVar[str] = "identity"
    options: ClassVar[Mapping[str, LossOption]] = {}
    valid_targets: ClassVar[str] = "numbers"
    predicts_mean: ClassVar[bool] = False
    shown_as: ClassVar[str]
    shown_factor: ClassVar[float] = 1.0
    lipschitz = math.inf
    largest_curvature: ClassVar[float] = math.inf
    is_quadratic: ClassVar[bool] = False
    takes_many_classes: ClassVar[bool] = False
    reaches_zero: ClassVar[bool] = True
    n_scores = 1
    basis: Floats = np.ones((1, 1))
    has_kink = False
    shortfall = 0.0

    @property
    def growth(self) -> Growth | None:
        """How fast the loss of one score can rise with it, if that has a limit."""
        return (
            Growth(1, self.lipschitz) if self.n_scores == 1 and self.lipschitz < math.inf else None
        )

    @staticmethod
    def allows(y: Floats) -> NDArray[np.bool_]:
        """Say which finite targets are valid. Those form an interval."""
        return np.ones(y.shape, dtype=np.bool_)

    @staticmethod
    def prepare(y: NDArray[Any], offset: Floats | float = 0.0) -> Targets:
        """Turn values or class numbers into targets, for scores that still lack `offset`."""
        return np.asarray(y - offset)

    @staticmethod
    def score_of(mean: float) -> float:
        """Return the score that predicts `mean`, which is infinite if none does."""
        return mean

    def for_classes(self, n_classes: int, *, reduced: bool = True) -> "Loss":
        """Return the form of this loss for so many classes. `Softmax` explains `reduced`."""
        return self

    def balancing_shift(self, scores: Floats, targets: Targets, sample: Sample) -> float:
        """Return what to add to every score, so that the mean prediction is the mean target."""
        raise NotImplementedError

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

    def curvature_product(self, scores: Floats, targets: Targets) -> Callable[[Floats], Floats]:
        """Return a function that multiplies each row's Hessian by its change of scores."""
        return partial(np.multiply, self.curvature(scores, targets))

    def total_curvature(self, scores: Floats, targets: Targets, weights: Floats) -> Floats:
        """Return the weighted sum of the rows' Hessians."""
        return np.reshape(self.curvature(scores, targets) @ weights, (1, 1))

    def model_scores(self, values: Floats) -> Floats:
        """Return `basis`ᵀ times scores, slopes or parameters."""
        return self.basis.T @ values

    def model_curvatures(self, scores: Floats, targets: Targets) -> Floats:
        """Return each row's second derivative in each of a model's scores: see `basis`."""
        return self.curvature(scores, targets)[None]


class MarginLoss(Loss):
    """A loss of yf for two classes. Targets are −y: +1 for the first class, −1 for the second.

    All rows have the same loss at zero, so under a large set the best model can be all zeros.
    """

    task = "classify"
    link = "sign"

    @staticmethod
    def prepare(y: NDArray[Any], offset: Floats | float = 0.0) -> Targets:
        return np.asarray(1.0 - 2.0 * y)
