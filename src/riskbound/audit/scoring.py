"""From a fitted model and some rows to its loss on each."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from riskbound.checks import (
    Floats,
    InputError,
    as_array,
    check_aligned,
    check_vector,
    name_row,
    refuse_dask,
)
from riskbound.parts import is_out_of_core

from .baseline import Truth
from .classes import LabelCounts, read_labels, read_probabilities
from .frames import are_columns, columns_for, drop_columns, find_column
from .metrics import LossFunction, Metric, find_loss, suited_to
from .targets import read_values, refuse_missing, take_rows, target_assumptions

# A user's function is called once for each class, to find the best constant.
_MOST_CLASSES_TRIED = 100


class Scored(NamedTuple):
    """Each row's loss, which stands once the `labels` of all the rows pass their check."""

    losses: NDArray[Any]
    labels: LabelCounts = LabelCounts()
    y: Any = None
    exposure: Floats | None = None

    def truth(self, model: Any, metric: Metric, cap: float | None) -> Truth:
        """Summarise the true classes or values, as far as the best constant model needs."""
        if metric.task == "regress":
            return Truth.of_quantity(self.y, self.exposure)
        if metric.task or metric.needs_probabilities or estimator_type(model) != "classifier":
            return Truth(self.labels.true)
        classes = getattr(model, "classes_", ())
        if self.y.ndim > 1 or len(classes) > _MOST_CLASSES_TRIED:
            return Truth()
        return Truth.of_function(metric, self.y, np.asarray(classes), cap)


@dataclass(frozen=True)
class HeldOutRows:
    """A call's arguments that have an entry for each row. `named` are the columns of X named.

    If rows with no target were left out, `keeps` marks the others among those `given`.
    """

    X: Any
    y: Any
    subgroups: Any = None
    units: Any = None
    exposure: Any = None
    sample_weight: Any = None
    named: tuple[str, ...] = ()
    keeps: NDArray[np.bool_] | None = None
    _given: "HeldOutRows | None" = None

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        subgroups: Any = None,
        units: Any = None,
        exposure: Any = None,
        sample_weight: Any = None,
        *,
        models: Iterable[Any] = (),
    ) -> "HeldOutRows":
        """Look up the arguments that name columns of X, and take a named y out of X.

        If any of the `models` can tell which rows of a named y have a target, only those are kept.
        """
        given = {"units": units, "exposure": exposure, "sample_weight": sample_weight}
        named = [name for name in given.values() if isinstance(name, str)]
        if isinstance(subgroups, str) or are_columns(X, subgroups):
            subgroups = {n: n for n in ([subgroups] if isinstance(subgroups, str) else subgroups)}
        if isinstance(subgroups, Mapping):
            named += [name for name in subgroups.values() if isinstance(name, str)]
            subgroups = {key: find_column(X, one, "subgroups") for key, one in subgroups.items()}
        columns = {name: find_column(X, one, name) for name, one in given.items()}
        if (target := y if isinstance(y, str) else None) is not None:
            y, X = find_column(X, target, "y"), drop_columns(X, [target])
        check_aligned(X=X, y=y, subgroups=subgroups, **columns)
        rows = cls(X, y, subgroups, **columns, named=tuple(named))
        if target is None or is_out_of_core(X):
            return rows
        if marks := [model.has_target(y) for model in models if hasattr(model, "has_target")]:
            return rows._only(np.logical_or.reduce(marks))
        if not hasattr(y, "name"):
            # Its readers could not name the column.
            refuse_missing(y, "y", target)
        return rows

    @property
    def given(self) -> "HeldOutRows":
        """All the rows, with any that have no target."""
        return self._given or self

    def _only(self, keeps: NDArray[np.bool_]) -> "HeldOutRows":
        if keeps.all():
            return self
        names = "X", "y", "subgroups", "units", "exposure", "sample_weight"
        columns = {name: take_rows(getattr(self, name), name, keeps) for name in names}
        return replace(self, **columns, keeps=keeps, _given=self)

    def for_model(self, model: Any) -> "HeldOutRows":
        """Return the rows with X as the model takes it."""
        return replace(self, X=columns_for(model, self.X, self.named), named=())

    def check_fresh(self, *models: Any) -> list[str]:
        """Let models that know their training rows refuse them, and add to the assumptions."""
        # An error must number a row as the user does.
        given = self.given
        assumptions = target_assumptions(0 if self.keeps is None else int((~self.keeps).sum()))
        for model in models:
            if hasattr(model, "check_fresh_rows") and not is_out_of_core(self.X):
                X = given.for_model(model).X
                assumptions += model.check_fresh_rows(X, given.y, given.units) or ()
        return list(dict.fromkeys(assumptions))

    def score(self, model: Any, metric: Metric) -> Scored:
        """Score rows that are all in memory."""
        refuse_dask(self.X, "X")
        scored = score_block(model, metric, self.for_model(model).X, self.y, self.exposure)
        scored.labels.check()
        return scored


def row_losses(
    model: Any, X: Any, y: Any, *, loss: str | LossFunction | None = None, exposure: Any = None
) -> NDArray[Any]:
    """Return a model's loss on each row.

    Parameters
    ----------
    model, X, y, loss, exposure
        As in `certify`, but in memory. Every row needs a target.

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
    metric = choose_metric(model, loss)
    return HeldOutRows.of(X, y, exposure=exposure).score(model, metric).losses


def require_model(model: Any) -> Any:
    """Return a model that can predict."""
    if not callable(getattr(model, "predict", None)):
        raise TypeError(f"model must have a predict method; got {type(model).__name__}.")
    return model


def choose_metric(model: Any, loss: str | LossFunction | None) -> Metric:
    """Check the model, and return the loss that was asked for or else its usual one."""
    require_model(model)
    if loss is not None:
        return find_loss(loss, model)
    if (kind := estimator_type(model)) is None:
        raise TypeError(
            f"loss must be given for {type(model).__name__}, which is not a scikit-learn "
            "classifier or regressor. Use 'error' if its predict gives labels, 'brier' or "
            "'log_loss' if it gives probabilities, and a loss such as 'absolute_error' if it "
            "gives a quantity."
        )
    return find_loss(suited_to("classify" if kind == "classifier" else "regress")[0])


def score_block(model: Any, metric: Metric, X: Any, y: Any, exposure: Any) -> Scored:
    """Score some rows, and leave the check of their labels to the caller."""
    options = {}
    if exposure is not None:
        if metric.task == "classify":
            raise InputError(f"exposure suits a quantity, and loss={metric.name!r} is for classes.")
        exposure = options["exposure"] = read_exposure(exposure, len(y))
    predictions: Any = predict(model, X, **options) if metric.needs_predictions else None
    probabilities = _predict_probabilities(model, X) if metric.needs_probabilities else None
    if metric.task is None:
        return Scored(
            _score_by_function(metric, y, predictions, probabilities), y=_own_rows(y, "y")
        )
    labels = LabelCounts()
    if metric.task == "regress":
        truth: NDArray[Any] = read_values(y)
        predictions = check_vector(predictions, "model.predict(X)", n_rows=truth.size)
    elif metric.needs_probabilities:
        truth, probabilities, labels = read_probabilities(model, y, probabilities)
    else:
        truth, predictions, labels = read_labels(model, y, predictions)
    losses = metric.score(truth, predictions, probabilities)
    if not np.isfinite(losses).all():
        # Labels in another coding are the likelier cause.
        labels.check()
        metric.check_finite(losses)
    return Scored(check_vector(losses, "The loss"), labels, truth, exposure)


def predict(model: Any, X: Any, **options: Any) -> Any:
    """Call the model's `predict`. XGBoost's own boosters take a plain table by another method."""
    if hasattr(model, "inplace_predict") and not hasattr(X, "num_row"):
        return model.inplace_predict(X, **options)
    return model.predict(X, **options)


def estimator_type(model: Any) -> str | None:
    """Say whether a model calls itself a "classifier" or a "regressor"."""
    try:
        kind = model.__sklearn_tags__().estimator_type
    except (AttributeError, TypeError):
        kind = getattr(model, "_estimator_type", None)
    return str(kind) if kind in ("classifier", "regressor") else None


def _predict_probabilities(model: Any, X: Any) -> Any:
    if hasattr(model, "predict_proba"):
        return model.predict_proba(X)
    if kind := estimator_type(model):
        default = choose_metric(model, None).name
        raise TypeError(
            f"This loss needs probabilities, and the {kind} {type(model).__name__} has no "
            f"predict_proba; use loss={default!r}."
        )
    # Native boosters and statsmodels' results give their probabilities from predict.
    return predict(model, X)


def read_exposure(exposure: Any, n_rows: int | None) -> Floats:
    """Return exposures, which must be above 0."""
    vector = check_vector(exposure, "exposure", n_rows=n_rows)
    if not vector.min() > 0:
        row = int(vector.argmin())
        raise InputError(f"exposure must be above 0; got {vector[row]:g} at {name_row(row)}.")
    return vector


def _score_by_function(metric: Metric, y: Any, *outputs: Any) -> NDArray[Any]:
    arrays: list[Any] = [truth := _own_rows(y, "y")]
    for output, name in zip(outputs, ["model.predict(X)", "model.predict_proba(X)"], strict=True):
        arrays.append(None if output is None else _own_rows(output, name))
        if output is not None and len(arrays[-1]) != len(truth):
            raise InputError(f"{name} has {len(arrays[-1]):,} rows, but y has {len(truth):,}.")
    losses = metric.function(*arrays)
    if np.ndim(losses) == 0:
        raise InputError(
            "loss(y, predictions) returned a single value; it must return one loss for each row, "
            "not their average."
        )
    vector = check_vector(losses, "loss(y, predictions)", n_rows=len(truth))
    return vector.astype(bool) if as_array(losses).dtype == bool else vector


def _own_rows(values: Any, name: str) -> NDArray[Any]:
    """Copy into an array, so that no index aligns, no column broadcasts and no input changes."""
    refuse_dask(values, name)
    array = np.array(as_array(values), subok=np.ma.isMaskedArray(values))
    if array.ndim == 0:
        raise InputError(f"{name} must have one entry for each row; got {values!r:.60}.")
    return array[:, 0] if array.shape[1:] == (1,) else array
