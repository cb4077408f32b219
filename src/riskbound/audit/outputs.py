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
    check_probabilities,
    count_labels,
    model_classes,
    positions_among,
    read_truth,
    show_labels,
)
from .metrics.setting import Outcomes
from .scoring import estimator_type, predict, read_exposure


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
    truth = check_vector(y, "y")
    return Outcomes(truth, check_vector(outputs.predictions, "The prediction", n_rows=truth.size))


def read_classes(
    model: Any, y: Any, outputs: Outputs, classes: list[Hashable], positive: int | None
) -> tuple[Outcomes, LabelCounts]:
    """Number the classes. The outcomes stand once the counts of all the blocks pass their check."""
    labels, codes = read_truth(model, y)
    counts, predicted = LabelCounts(count_labels(labels, codes), classes=classes), None
    if outputs.predictions is not None:
        said, places = check_labels(outputs.predictions, "The prediction", n_rows=codes.size)
        listed = model_classes(model)
        counts = LabelCounts(counts.true, count_labels(said, places), listed)
        predicted = positions_among(said, classes)[places]
    # A model that was fitted to 0 and 1, or lists its classes, scores the second of them.
    is_fixed = model is not None and (classes == [0, 1] or hasattr(model, "classes_"))
    lone = 1 if is_fixed else positive
    probabilities = scores = None
    if outputs.probabilities is not None:
        probabilities = _read_columns(outputs.probabilities, "probabilities", codes.size, classes)
        if probabilities.ndim == 1:
            probabilities = np.column_stack(
                [1 - probabilities, probabilities][:: 1 if lone else -1]
            )
        check_probabilities(probabilities, (codes.size, len(classes)), "The probability")
    if outputs.scores is not None:
        scores = _read_columns(outputs.scores, "scores", codes.size, classes, positive)
        scores = scores if scores.ndim == 2 or lone == positive else -scores
    return Outcomes(
        positions_among(labels, classes)[codes], predicted, probabilities, scores
    ), counts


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
