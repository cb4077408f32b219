"""The losses by which a model can be certified: one number for each row."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from riskbound.checks import (
    InputError,
    check_bounds,
    check_choice,
    check_vector,
    name_row,
    refuse_dask,
)

from .classes import LabelCounts, find_errors, read_probabilities

LossFunction: TypeAlias = Callable[[Any, Any], ArrayLike]


class Scored(NamedTuple):
    """Each row's loss, which stands once the `labels` of all the rows pass their check."""

    losses: NDArray[Any]
    labels: LabelCounts = LabelCounts()


@dataclass(frozen=True)
class Metric:
    """How to score rows, the range of a score if it is known, and the words for the mean."""

    name: str
    target: str
    score: Callable[[Any, Any, Any], Scored]
    bounds: tuple[float, float] | None = None
    is_rate: bool = False

    def narrow(self, bounds: tuple[float, float] | None) -> tuple[float, float] | None:
        """Return the part of a declared range that this loss can reach."""
        if bounds is None or self.bounds is None:
            return self.bounds if bounds is None else bounds
        low, high = check_bounds(bounds)
        if low >= self.bounds[1] or high <= self.bounds[0]:
            raise InputError(
                f"bounds={bounds} must overlap {self.bounds}, the range of loss={self.name!r}."
            )
        return max(low, self.bounds[0]), min(high, self.bounds[1])


def row_losses(
    model: Any, X: Any, y: Any, *, loss: str | LossFunction | None = None
) -> NDArray[Any]:
    """Return a model's loss on each row.

    Parameters
    ----------
    model, X, y, loss
        As in `certify`, but in memory.

    Returns
    -------
    ndarray of shape (n_rows,)
        Finite floats, or booleans if `loss` is a function that returns them.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> from riskbound.audit import row_losses
    >>> X, y = [[0], [1], [2]], [1.0, 2.0, 6.0]
    >>> row_losses(DummyRegressor().fit(X, y), X, y, loss="squared_error")
    array([4., 1., 9.])
    """
    definition = choose_loss(model, loss)
    refuse_dask(X, "X")
    losses, labels = definition.score(model, X, y)
    labels.check()
    return losses


def choose_loss(model: Any, loss: str | LossFunction | None) -> Metric:
    """Check the model, and return the loss that was asked for or else its usual one."""
    if not callable(getattr(model, "predict", None)):
        raise TypeError(f"model must have a predict method; got {type(model).__name__}.")
    return find_loss(default_loss(model) if loss is None else loss)


def default_loss(model: Any) -> str:
    """Name the usual loss of a scikit-learn classifier or regressor."""
    try:
        kind = model.__sklearn_tags__().estimator_type
    except (AttributeError, TypeError):
        kind = getattr(model, "_estimator_type", None)
    if kind not in ("classifier", "regressor"):
        raise TypeError(
            f"loss must be given for {type(model).__name__}, which is not a scikit-learn "
            f"classifier or regressor. Use one of {', '.join(map(repr, LOSSES))}, or a function."
        )
    return "error" if kind == "classifier" else "absolute_error"


def find_loss(loss: str | LossFunction) -> Metric:
    """Look up a loss by name, or wrap a function of the targets and the predictions."""
    if callable(loss):
        return Metric(getattr(loss, "__name__", "custom"), "the mean loss", partial(_custom, loss))
    check_choice(loss, "loss", LOSSES)
    return LOSSES[loss]


def _error(model: Any, X: Any, y: Any) -> Scored:
    errors, labels = find_errors(model, X, y)
    return Scored(errors.astype(np.float64), labels)


def _residual_power(power: int, model: Any, X: Any, y: Any) -> Scored:
    targets = check_vector(y, "y")
    predictions = check_vector(model.predict(X), "model.predict(X)", n_rows=targets.size)
    with np.errstate(over="ignore"):
        return Scored(check_vector(np.abs(targets - predictions) ** power, "The loss"))


def _log_loss(model: Any, X: Any, y: Any) -> Scored:
    _, of_truth, labels = read_probabilities(model, X, y)
    if not of_truth.all():
        labels.check()
        raise InputError(
            f"The log-loss is infinite at {name_row(of_truth.argmin())}: the "
            "model gives its label in y probability 0. Use loss='brier', or a model that keeps its "
            "probabilities above a floor."
        )
    return Scored(np.abs(np.log(np.minimum(of_truth, 1))), labels)


def _brier(model: Any, X: Any, y: Any) -> Scored:
    probabilities, of_truth, labels = read_probabilities(model, X, y)
    of_others = np.einsum("ij,ij->i", probabilities, probabilities) - of_truth**2
    return Scored(np.clip((of_others + (1 - of_truth) ** 2) / 2, 0, 1), labels)


def _custom(function: LossFunction, model: Any, X: Any, y: Any) -> Scored:
    targets, predictions = _own_rows(y, "y"), _own_rows(model.predict(X), "model.predict(X)")
    if len(predictions) != len(targets):
        raise InputError(
            f"model.predict(X) has {len(predictions):,} rows, but y has {len(targets):,}."
        )
    losses = function(targets, predictions)
    if np.ndim(losses) == 0:
        raise InputError(
            "loss(y, predictions) returned a single value; it must return one loss for each row, "
            "not their average."
        )
    vector = check_vector(losses, "loss(y, predictions)", n_rows=len(targets))
    return Scored(vector.astype(bool) if np.asarray(losses).dtype == bool else vector)


def _own_rows(values: Any, name: str) -> NDArray[Any]:
    """Copy into an array, so that no index aligns, no column broadcasts and no input changes."""
    refuse_dask(values, name)
    array = np.array(values, subok=np.ma.isMaskedArray(values))
    if array.ndim == 0:
        raise InputError(f"{name} must have one entry for each row; got {values!r:.60}.")
    return array[:, 0] if array.shape[1:] == (1,) else array


_NON_NEGATIVE = (0.0, math.inf)
LOSSES = {
    loss.name: loss
    for loss in (
        Metric("error", "the error rate", _error, (0.0, 1.0), is_rate=True),
        Metric(
            "absolute_error", "the mean absolute error", partial(_residual_power, 1), _NON_NEGATIVE
        ),
        Metric(
            "squared_error", "the mean squared error", partial(_residual_power, 2), _NON_NEGATIVE
        ),
        Metric("log_loss", "the mean log-loss", _log_loss, _NON_NEGATIVE),
        Metric("brier", "the Brier score (scaled from 0 to 1)", _brier, (0.0, 1.0)),
    )
}
