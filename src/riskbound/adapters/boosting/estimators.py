"""What makes a booster a classifier or a regressor, whichever library grows it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.class_weight import compute_class_weight

from riskbound.checks import (
    Floats,
    Indices,
    InputError,
    check_aligned,
    check_classes,
    check_vector,
    check_weights,
    name_row,
)
from riskbound.linear.classifier import MAX_CLASSES, look_up_factors
from riskbound.linear.labels import encode_labels, list_labels
from riskbound.linear.links import LINKS, probabilities
from riskbound.linear.scores import accuracy

from .base import RobustBooster
from .objective import BoostingProblem
from .tasks import BoostingTask, Counts, ManyClasses, Quantities, TwoClasses

# The libraries square sums of residuals in single precision.
_LARGEST_TARGET = 1e15


class BoostedClassifier(ClassifierMixin, RobustBooster):  # type: ignore[misc]
    """A booster of the log-loss."""

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return the second class's log-odds, or a score for each class above two."""
        return self._scores(X)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return each class's probability. Above radius 0 they are less confident."""
        scores = self._scores(X)
        return probabilities(scores.reshape(len(scores), -1))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return each row's likeliest class."""
        places = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_.take(places))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of rows that are predicted correctly."""
        return accuracy(self, X, y, sample_weight)

    def _read_task(
        self, y: NDArray[Any], weights: Floats | None, *, reset: bool
    ) -> tuple[BoostingTask, Floats | None]:
        if reset:
            labels, codes = encode_labels(y)
            if getattr(self, "balance", None):
                raise InputError("balance is for regressors; pass class_weight to a classifier.")
            if not 2 <= len(labels) <= MAX_CLASSES:
                found = "one class" if len(labels) == 1 else f"{len(labels):,} classes"
                raise InputError(f"y has {found}; a classifier takes from 2 to {MAX_CLASSES:,}.")
            self._named_task((TwoClasses if len(labels) == 2 else ManyClasses,))
            self.classes_ = labels
            self._class_factors = self._weigh_classes(codes, weights)
        else:
            codes = check_classes(y, "y", self.classes_, n_rows=len(y))
        if self._class_factors is not None:
            weights = self._class_factors[codes] * (1 if weights is None else weights)
        n_classes = len(self.classes_)
        return TwoClasses(codes) if n_classes == 2 else ManyClasses(codes, n_classes), weights

    def _weigh_classes(self, codes: Indices, weights: Floats | None) -> Floats | None:
        class_weight = getattr(self, "class_weight", None)
        if class_weight is None:
            return None
        if isinstance(class_weight, Mapping):
            return look_up_factors(class_weight, list_labels(self.classes_))
        with np.errstate(divide="ignore"):  # A class may have no weight to balance.
            factors = compute_class_weight(
                class_weight, classes=np.arange(len(self.classes_)), y=codes, sample_weight=weights
            )
        return np.asarray(np.nan_to_num(factors, posinf=0.0))


class BoostedRegressor(RegressorMixin, RobustBooster):  # type: ignore[misc]
    """A booster of the squared error or the Poisson deviance."""

    def predict(self, X: ArrayLike) -> Floats:
        """Return each row's prediction."""
        scores = self._scores(X)
        return LINKS[self._task.loss.link].predict(scores[:, None])

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R², the share of the variance of `y` that the predictions explain."""
        check_aligned(X=X, y=y, sample_weight=sample_weight)
        targets = check_vector(y, "y")
        return float(super().score(X, targets, check_weights(sample_weight, targets.size)))

    def _finish(self, training: BoostingProblem, scores: Floats | None) -> None:
        super()._finish(training, scores)
        if getattr(self, "balance", None):
            task, scores = training.task, self._raw_scores(training.features)
            shift = task.loss.balancing_shift(
                scores[None].astype(float), task.targets, training.sample
            )
            self._rescale(1.0, np.array([shift]))

    def _read_task(
        self, y: NDArray[Any], weights: Floats | None, *, reset: bool
    ) -> tuple[BoostingTask, Floats | None]:
        values = check_vector(y, "y")
        if reset:
            if getattr(self, "class_weight", None) is not None:
                raise InputError("class_weight is for classifiers; pass sample_weight to fit.")
            self._task = self._named_task((Quantities, Counts))
        loss = self._task.loss
        outside = ~loss.allows(values) | (np.abs(values) > _LARGEST_TARGET)
        if outside[row := int(outside.argmax())]:
            raise InputError(
                f"y is {values[row]:g} at {name_row(row)}, but this objective needs "
                f"{loss.valid_targets}, of size up to {_LARGEST_TARGET:g}."
            )
        if reset and np.isinf(loss.score_of(float(np.average(values, weights=weights)))):
            raise InputError("y is zero in every row, but this objective needs a positive mean.")
        return self._task(values), weights
