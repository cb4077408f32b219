"""A fitted linear model with the rows that trained it, checked against what the proofs cover."""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse
from sklearn.base import is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array

from riskbound.bounds.question import Question
from riskbound.bounds.ranges import Range
from riskbound.checks import (
    Floats,
    InputError,
    as_array,
    check_aligned,
    check_classes,
    check_vector,
    name_row,
    refuse_unreadable,
)
from riskbound.solver.losses import Loss

_HOLD_OUT = "Hold out some rows and use certify, which covers any model."
_BLOCK_ENTRIES = 2**20
# The log-loss of a label that the model gave one chance in 22,000.
_CLASSIFIER_CAP = 10.0
# They describe the fit, and would be untrue of a copy with other weights.
_STALE_ATTRIBUTES = ("objective_", "robust_risk_", "gap_", "gap_is_proved_")


@dataclass(frozen=True, eq=False)
class Training:
    """`weights` ends with the intercept. A classifier's `targets` are −1 and 1.

    `X` holds floats, and `given` the same rows as the model takes them.
    """

    model: Any
    given: Any
    X: Any
    targets: Floats
    weights: Floats

    @classmethod
    def read(cls, model: Any, X: Any, y: Any) -> Self:
        """Refuse all but an unweighted linear model of fixed features, with one score a row."""
        _check_model(model)
        refuse_unreadable(X, "X")
        check_aligned(X=X, y=y)
        X = X if issparse(X) or hasattr(X, "columns") else as_array(X)
        try:
            features = check_array(X, accept_sparse="csr", dtype=np.float64, input_name="X")
            predictions = model.predict(X)
        except ValueError as error:
            raise InputError(f"X is not what the model takes: {error}") from None
        if not isinstance(features, np.ndarray):
            # A cell stored in two parts would spoil the rows' lengths.
            features = csr_array(features, copy=not features.has_canonical_format)
            features.sum_duplicates()
        n_rows = features.shape[0]
        _check_unscaled(features)
        weights = np.append(model.coef_, model.intercept_).astype(np.float64)
        if is_classifier(model):
            targets = _signs(y, "y", model, n_rows)
            predictions = _signs(predictions, "model.predict(X)", model, n_rows)
        else:
            targets = check_vector(y, "y", n_rows=n_rows)
        training = cls(model, X, features, targets, weights)
        training._check_linear(np.ravel(predictions))
        if is_classifier(model):
            # A wrapper may only display its weights, and a rounded copy would then ignore them.
            opposite = _signs(training.with_weights(-weights).predict(X), "predict", model, n_rows)
            training._check_linear(-opposite)
        return training

    def with_weights(self, weights: Floats) -> Any:
        """Return a copy of the model, or of the one that its search chose, with other weights."""
        model = copy.deepcopy(getattr(self.model, "best_estimator_", self.model))
        model.coef_ = weights[:-1].reshape(model.coef_.shape)
        model.intercept_ = np.full(np.shape(model.intercept_), weights[-1])
        for name in _STALE_ATTRIBUTES:
            vars(model).pop(name, None)
        return model

    @property
    def is_classifier(self) -> bool:
        return bool(is_classifier(self.model))

    def blocks(self, width: int = 1) -> Iterator[slice]:
        """Cut the rows into blocks for which `width` numbers a row take little memory."""
        size = max(_BLOCK_ENTRIES // width, 256)
        return (slice(start, start + size) for start in range(0, self.targets.size, size))

    def scores(self, weights: Floats, rows: slice = slice(None)) -> Floats:
        """Return the scores under a vector of weights, or under each column of them."""
        return np.asarray(self.X[rows] @ weights[:-1] + weights[-1])

    def errors(self, model: Any) -> NDArray[np.bool_]:
        """Mark the rows that a classifier's own `predict` gets wrong."""
        predictions = _signs(model.predict(self.given), "predict", model, self.targets.size)
        return np.asarray(predictions != self.targets)

    def targets_for(self, loss: Loss) -> Floats:
        """Return the targets as a loss takes them."""
        return loss.prepare(self.targets > 0 if self.is_classifier else self.targets)

    def about_loss(self, question: Question, loss: Loss) -> Question:
        """Ask about the mean of a capped loss, in place of the error rate."""
        name = loss.shown_as.replace("log_", "log-").replace("_", " ")
        if question.cap is None and not self.is_classifier:
            raise InputError(
                f"The {name} has no upper limit, so rare large errors that these rows lack could "
                "carry its mean past any bound. Pass cap=, chosen beforehand, to bound the mean of "
                "the losses capped there."
            )
        declared = Range.of((0, math.inf), question.cap or _CLASSIFIER_CAP)
        target = declared.name(f"the mean {name}")
        return replace(
            question, bounds=declared.limits, cap=declared.cap, target=target, is_rate=False
        )

    def capped_losses(self, loss: Loss, scores: Floats, question: Question) -> Floats:
        """Return each row's loss at its score, as a question from `about_loss` counts it."""
        losses = loss.shown_factor * loss.evaluate(scores[None], self.targets_for(loss))[0]
        return np.asarray(np.minimum(losses, question.bounds[1]))

    def _check_linear(self, predictions: Floats) -> None:
        scores = self.scores(self.weights)
        # The model may compute in single precision.
        tolerance = 1e-4 * np.abs(scores).max()
        misses = -scores * predictions if self.is_classifier else np.abs(scores - predictions)
        if misses.max() > tolerance:
            raise InputError(
                f"model.predict(X) does not follow from X·coef_ + intercept_ at "
                f"{name_row(misses.argmax())}, so the model is not linear. Log-link models, such "
                f"as Poisson, gamma and Tweedie regression, are not covered. {_HOLD_OUT}"
            )


def _check_model(model: Any) -> None:
    name = type(model).__name__
    if isinstance(model, Pipeline):
        raise InputError(
            "model is a Pipeline, and preprocessing fitted on these rows voids an in-sample bound. "
            f"If its steps learn nothing, apply them to X and pass the last one. {_HOLD_OUT}"
        )
    is_linear = all(part in getattr(model, "__dict__", ()) for part in ("coef_", "intercept_"))
    if not (is_linear and hasattr(model, "__sklearn_tags__")):
        raise InputError(
            "model must be a fitted linear estimator that predicts from its coef_ and intercept_; "
            f"this {name} is not. {_HOLD_OUT}"
        )
    if issparse(model.coef_):
        raise InputError("model has sparse coefficients; call model.densify() first.")
    if getattr(model, "class_weight", None) is not None:
        raise InputError(f"model was fitted with class weights, which are not covered. {_HOLD_OUT}")
    if getattr(model, "has_exposure_", False):
        raise InputError(f"model was fitted with an exposure, which is not covered. {_HOLD_OUT}")
    if getattr(model, "weighted_", False):
        raise InputError(
            "model was fitted with sample weights, so its rows are not a plain sample of the "
            f"population that it is meant for. {_HOLD_OUT}"
        )
    if is_classifier(model) and len(model.classes_) != 2:
        raise InputError(
            f"model has {len(model.classes_)} classes, and only two are covered. {_HOLD_OUT}"
        )
    if not (is_classifier(model) or is_regressor(model)) or np.size(model.intercept_) != 1:
        raise InputError(f"model must be a classifier or regressor with one output. {_HOLD_OUT}")


def _check_unscaled(X: Any) -> None:
    """Refuse the marks that a scaler leaves on the very rows that it was fitted to."""
    n_rows = X.shape[0]
    if n_rows < 20:
        return
    if isinstance(X, np.ndarray):
        squares, lowest, highest = np.einsum("ij,ij->j", X, X), X.min(0), X.max(0)
    else:
        squares, lowest, highest = X.power(2).sum(0), X.min(0).toarray(), X.max(0).toarray()
    mean, varies = X.mean(0), lowest < highest
    variance = squares / n_rows - mean**2
    from_one = np.minimum(abs(variance - 1), abs(variance * n_rows / (n_rows - 1) - 1))
    # One column near variance 1 may be chance, unless it is centered too, or exact.
    is_marked = (abs(mean) < 1e-6) | (from_one < 1e-11)
    if varies.sum() > 1 and (from_one[varies] < 1e-6).all():
        is_marked = varies
    # Whole numbers, such as a fair coin of −1 and 1, can be exactly standard by chance.
    scaled = (from_one < 1e-6) & is_marked & ((lowest % 1 != 0) | (highest % 1 != 0))

    # Scaling by the extremes puts one row on each; natural limits are met by many rows, or none.
    peaks = np.maximum(-lowest, highest)
    spans_unit = (lowest == 0) & (abs(highest - 1) < 1e-12)
    all_peak_at_one = varies.sum() > 1 and (abs(peaks[varies] - 1) < 1e-7).all()
    if spans_unit.any() or all_peak_at_one:
        n_nonzero, n_peaks = (X != 0).sum(0), ((X > 1 - 1e-7).sum(0) + (X < 1e-7 - 1).sum(0))
        scaled |= (n_peaks == 1) & spans_unit & (n_nonzero == n_rows - 1)
        scaled |= (n_peaks == 1) & all_peak_at_one & (n_nonzero >= 20)
    if scaled.any():
        raise InputError(
            f"X column {scaled.argmax()} (counting from 0) was scaled to fit these very rows, and "
            "fitted preprocessing voids an in-sample bound. Scale by constants chosen beforehand, "
            f"or fitted on other rows. {_HOLD_OUT}"
        )


def _signs(labels: Any, name: str, model: Any, n_rows: int) -> Floats:
    return 2.0 * check_classes(labels, name, model.classes_, n_rows=n_rows) - 1
