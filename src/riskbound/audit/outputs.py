"""From what a model says of some rows to the outcomes that metrics read."""

from collections.abc import Collection, Hashable
from typing import Any, NamedTuple

import numpy as np

from riskbound.checks import (
    Floats,
    InputError,
    as_array,
    check_labels,
    check_vector,
    named_columns,
    real_array,
    refuse_unreadable,
)

from .classes import (
    LabelCounts,
    both_columns,
    check_probabilities,
    count_labels,
    model_classes,
    positions_among,
    read_truth,
    scored_class,
    show_labels,
)
from .metrics.setting import Outcomes, Setting
from .scoring import estimator_type, predict, read_exposure
from .targets import read_values


class Outputs(NamedTuple):
    """Predicted labels or values, probabilities and scores, as they were given. Any may be None."""

    predictions: Any = None
    probabilities: Any = None
    scores: Any = None

    @property
    def offered(self) -> set[str]:
        """The names of those that are there."""
        return {name for name, given in self._asdict().items() if given is not None}


def offered_by(model: Any, is_quantity: bool) -> set[str]:
    """Say which outputs a model has. One with only `predict` is taken to give probabilities."""
    if is_quantity:
        return {"predictions"}
    if hasattr(model, "predict_proba"):
        return {"predictions", "probabilities"}
    if hasattr(model, "decision_function"):
        return {"predictions", "scores"}
    kinds = {"classifier": "predictions", "regressor": "scores", None: "probabilities"}
    return {kinds[estimator_type(model)]}


def ask_model(
    model: Any, X: Any, exposure: Any, *, is_quantity: bool, needs: Collection[str]
) -> Outputs:
    """Call the model once for each output that is needed, which it must offer in some form."""
    if is_quantity:
        options = {} if exposure is None else {"exposure": read_exposure(exposure, None)}
        return Outputs(predict(model, X, **options))
    if exposure is not None:
        raise InputError("exposure suits a quantity, and these metrics are for classes.")
    if "predictions" not in (offered := offered_by(model, is_quantity)):
        output = as_array(predict(model, X))
        if output.dtype.kind != "f" and set(needs) == {"predictions"}:
            return Outputs(output)
        # Only what is read as probabilities must lie between 0 and 1.
        are_scores = {"scores"} in (offered, set(needs))
        return Outputs(scores=output) if are_scores else Outputs(probabilities=output)
    has_probabilities = "probabilities" in offered
    return Outputs(
        model.predict(X) if "predictions" in needs else None,
        model.predict_proba(X) if has_probabilities and set(needs) - {"predictions"} else None,
        model.decision_function(X) if "scores" in offered & set(needs) else None,
    )


def find_classes(labels: list[Hashable], outputs: Outputs, positive: Hashable) -> list[Hashable]:
    """Return the classes of a model that does not list them, in the order of its columns."""
    table = outputs.scores if outputs.probabilities is None else outputs.probabilities
    shape: tuple[int, ...] = () if table is None else np.shape(table)
    if len(shape) == 2 and (width := shape[1]) > 1:
        names = list(named_columns(table, "probabilities") or ())
        for classes in (names, labels, list(range(width))):
            if len(classes) == width and set(labels) <= set(classes):
                return list(classes)
        raise InputError(
            f"There are {width:,} columns of probabilities or scores, and y holds "
            f"{show_labels(labels)}. Say which class each column has, with classes= or in "
            "model.classes_."
        )
    if len(labels) > 1:
        return labels
    if positive is not None and positive not in labels:
        return [*labels, positive]
    if labels[0] in (0, 1):
        return [False, True] if isinstance(labels[0], bool) else [0, 1]
    raise InputError(
        f"y holds only {show_labels(labels)}. Name both classes, with classes= or in "
        "model.classes_."
    )


def read_quantity(y: Any, outputs: Outputs) -> Outcomes:
    """Check true and predicted values."""
    truth = read_values(y)
    return Outcomes(truth, check_vector(outputs.predictions, "The prediction", n_rows=truth.size))


def read_classes(
    model: Any, y: Any, outputs: Outputs, classes: list[Hashable], setting: Setting
) -> tuple[Outcomes, LabelCounts]:
    """Number the classes. The outcomes stand once the counts of all the blocks pass their check."""
    labels, codes = read_truth(model, y)
    counts, predicted = LabelCounts(count_labels(labels, codes), classes=classes), None
    if outputs.predictions is not None:
        said, places = check_labels(outputs.predictions, "The prediction", n_rows=codes.size)
        listed = model_classes(model)
        counts = LabelCounts(counts.true, count_labels(said, places), listed)
        predicted = positions_among(said, classes)[places]
    positive, threshold = setting.positive, setting.threshold
    lone = scored_class(model, classes) if len(classes) == 2 else None
    lone = positive if lone is None else lone
    probabilities = scores = None
    if outputs.probabilities is not None:
        probabilities = _read_columns(outputs.probabilities, "probabilities", codes.size, classes)
        probabilities = _keep_ties(probabilities, outputs.probabilities, threshold)
        if probabilities.ndim == 1:
            probabilities = both_columns(probabilities, lone)
        check_probabilities(probabilities, (codes.size, len(classes)), "The probability")
    if outputs.scores is not None:
        scores = _read_columns(outputs.scores, "scores", codes.size, classes, positive)
        scores = _keep_ties(scores, outputs.scores, threshold)
        if scores.ndim == 1 and lone != positive:
            scores = _for_other_class(model, scores, threshold)
    return Outcomes(
        positions_among(labels, classes)[codes], predicted, probabilities, scores
    ), counts


def _for_other_class(model: Any, scores: Floats, threshold: float | None) -> Floats:
    """Reverse one class's scores. Under a threshold, their scale matters as well as their order."""
    if threshold is None or hasattr(model, "decision_function"):
        return -scores
    if not 0 <= scores.min() <= scores.max() <= 1:
        raise InputError(
            "The model's scores are for the class that is not positive=, and are not "
            "probabilities, so threshold= has no meaning. Make their own class the positive one."
        )
    return 1 - scores


def _keep_ties(values: Floats, given: Any, threshold: float | None) -> Floats:
    """Let 0.7 in single precision, which is a little less, meet a threshold of 0.7."""
    if threshold is None or (kind := as_array(given).dtype) not in (np.float16, np.float32):
        return values
    with np.errstate(over="ignore"):
        return np.where(values == kind.type(threshold), threshold, values)


def _read_columns(
    given: Any, name: str, n_rows: int, classes: list[Hashable], positive: int | None = None
) -> Floats:
    """Return one column, or one for each class."""
    refuse_unreadable(given, name)
    if np.ndim(given) < 2 or np.shape(given)[1] == 1:
        if len(classes) > 2 and positive is None:
            raise InputError(
                f"There is one column of {name}, and {len(classes):,} classes: "
                f"{show_labels(classes)}. Give a column for each class, or scores= with positive=."
            )
        return check_vector(given, name, n_rows=n_rows)
    if as_array(given).dtype.kind in "USM":
        raise TypeError(f"{name} must hold real numbers.")
    if (table := real_array(given)).shape != (n_rows, len(classes)):
        raise InputError(
            f"The {name} have shape {table.shape}. They need a row for each label in y and a "
            f"column for each class, {n_rows, len(classes)}."
        )
    check_vector(np.abs(table).max(axis=1) if not np.isfinite(table).all() else [0], name)
    return table
