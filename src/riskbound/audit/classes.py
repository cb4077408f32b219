"""Matching true labels with a classifier's output, and refusing labels that cannot match."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from numbers import Number
from typing import Any

import numpy as np

from riskbound.checks import Floats, Indices, InputError, as_array, check_labels, name_row
from riskbound.progress import warn_caller

from .targets import naming_missing

# Loose enough for probabilities computed in half precision.
SUM_TOLERANCE = 1e-2
# So many different predictions are probably scores, and would fill the memory if they were kept.
_MOST_PREDICTIONS_UNCHECKED = 10_000
_ADVICE = (
    "If it gives probabilities, use loss='brier' or 'log_loss', or count errors with a function "
    "such as loss=lambda y, p: (p > 0.5) != y, or p.argmax(axis=1) != y for several columns."
)


@dataclass(frozen=True)
class LabelCounts:
    """How often each label was true and predicted, and the model's classes if it has them.

    A block of sorted rows may hold nothing but a class that the model never saw. So whether y and
    the model use one coding is judged on the counts of all the blocks.
    """

    true: Counter[Hashable] = field(default_factory=Counter)
    predicted: Counter[Hashable] = field(default_factory=Counter)
    classes: list[Hashable] | None = None

    def merge(self, other: "LabelCounts") -> "LabelCounts":
        """Return the counts of both."""
        return LabelCounts(self.true + other.true, self.predicted + other.predicted, self.classes)

    def coarsened(self) -> "LabelCounts":
        """Return these as they are."""
        return self

    def check(self) -> None:
        """Refuse labels that are wrong by coding alone, and warn of those that may be."""
        if not self.true:
            return
        labels, predicted, classes = list(self.true), list(self.predicted), self.classes
        if classes is not None and not set(predicted) <= set(classes):
            # A wrapper may predict in another coding than the classes_ that it passes on.
            classes = None
        _check_comparable(labels, classes or predicted, complete=classes is not None)
        unknown = sum(self.true[label] for label in self.true.keys() - set(classes or predicted))
        never_true = sum(self.predicted[label] for label in self.predicted.keys() - set(labels))
        if min(unknown, never_true) >= max(10, self.true.total() / 10):
            warn_caller(
                f"y holds {show_labels(labels)}, but the model predicts {show_labels(predicted)}. "
                "Labels on only one side count as errors; if they are two codings of one class, "
                "recode y."
            )


def read_labels(model: Any, y: Any, predictions: Any) -> tuple[Indices, Indices, LabelCounts]:
    """Return each row's true and predicted label, as positions among the labels predicted."""
    labels, codes = read_truth(model, y)
    shape: tuple[int, ...] = tuple(getattr(predictions, "shape", ()))
    if len(shape) == 2 and shape[1] > 1:
        raise InputError(f"model.predict(X) has shape {shape}, not labels. {_ADVICE}")
    predicted, predicted_codes = check_labels(predictions, "model.predict(X)", n_rows=codes.size)
    counts = LabelCounts(
        count_labels(labels, codes), count_labels(predicted, predicted_codes), model_classes(model)
    )
    if len(predicted) > _MOST_PREDICTIONS_UNCHECKED and not set(predicted) & set(labels):
        counts.check()
    return positions_among(labels, predicted)[codes], predicted_codes, counts


def read_probabilities(model: Any, y: Any, output: Any) -> tuple[Indices, Floats, LabelCounts]:
    """Return the column of each row's true class, and the probabilities of all classes."""
    labels, codes = read_truth(model, y)
    probabilities = np.asarray(as_array(output), dtype=np.float64)
    classes = model_classes(model)
    is_one_column = probabilities.shape in ((codes.size,), (codes.size, 1))
    if is_one_column and (classes is None or len(classes) == 2):
        probabilities = both_columns(probabilities, scored_class(model, classes or [0, 1]))
    if classes is None:
        classes = list(range(probabilities.shape[-1] if probabilities.ndim else 0))
        if not set(labels) <= set(classes):
            raise InputError(
                f"y holds {show_labels(labels)}, and the model has no classes_ to say which column "
                "of its probabilities each has. Set model.classes_, or give y as column numbers."
            )
    check_probabilities(probabilities, (codes.size, len(classes)))
    columns = positions_among(labels, classes)[codes]
    return columns, probabilities, LabelCounts(count_labels(labels, codes), classes=classes)


def scored_class(model: Any, classes: list[Hashable]) -> int | None:
    """Return the position of the class that a model's lone column is for, if that is known."""
    if model is None:
        return None
    # A statsmodels formula on text or booleans scores its first level, named as in "late[False]".
    levels = getattr(getattr(model, "model", None), "endog_names", None)
    if isinstance(levels, list) and len(levels) == 2:
        for position, label in enumerate(classes):
            is_code = label in (0, 1)
            spellings = [kind(label == 1) for kind in (bool, int, float)] if is_code else [label]
            if levels[0].endswith(tuple(f"[{one}]" for one in spellings)):
                return position
    return 1 if classes == [0, 1] or hasattr(model, "classes_") else None


def both_columns(probabilities: Floats, position: int | None) -> Floats:
    """Return two classes' probabilities, from those of the class at this position."""
    return np.column_stack([1 - probabilities, probabilities][:: 1 if position else -1])


def read_truth(model: Any, y: Any, name: str = "y") -> tuple[list[Hashable], Indices]:
    """Number the true labels. A model that matches them by its own rules respells them."""
    with naming_missing(y, name):
        labels, codes = check_labels(y, name)
    if hasattr(model, "class_positions") and (classes := model_classes(model)):
        positions = np.empty(len(labels), dtype=np.intp)
        positions[codes] = model.class_positions(y)
        pairs = zip(labels, positions, strict=True)
        labels = [label if at < 0 else classes[at] for label, at in pairs]
    return labels, codes


def count_labels(labels: list[Hashable], codes: Indices) -> Counter[Hashable]:
    counts = Counter[Hashable]()
    for label, count in zip(labels, np.bincount(codes).tolist(), strict=True):
        counts[label] += count
    return counts


def model_classes(model: Any) -> list[Hashable] | None:
    classes = getattr(model, "classes_", None)
    if classes is None:
        return None
    distinct, codes = check_labels(classes, "model.classes_")
    return [distinct[code] for code in codes]


def positions_among(labels: list[Hashable], among: list[Hashable]) -> Indices:
    """Return the position of each label in `among`, or −1."""
    lookup = {label: position for position, label in enumerate(among)}
    return np.array([lookup.get(label, -1) for label in labels], dtype=np.intp)


def _check_comparable(labels: list[Hashable], known: list[Hashable], *, complete: bool) -> None:
    """Refuse labels that are wrong by coding alone. `complete` says `known` has every class."""
    fractions = [v for v in known if isinstance(v, float) and not v.is_integer()]
    if not complete and fractions and not set(fractions) & set(labels):
        raise InputError(
            f"model.predict(X) gives {show_labels(fractions)}, which look like scores, not labels "
            f"of y. {_ADVICE} For a quantity, use a loss such as 'absolute_error'."
        )
    if set(labels) & set(known):
        return
    # A few rows may all be wrong by chance, but not with two labels on each side and none shared.
    if complete or min(len(labels), len(known)) > 1 or not _kinds(labels) & _kinds(known):
        raise InputError(
            f"y holds {show_labels(labels)}, but the model gives {show_labels(known)}, so every "
            "row would count as wrong. Give y the same labels, of the same type, as the model's."
        )


def check_probabilities(
    probabilities: Floats, shape: tuple[int, int], name: str = "model.predict_proba(X)"
) -> None:
    """Require a row of probabilities for each label, with a column for each class."""
    if probabilities.shape != shape:
        raise InputError(
            f"{name} has shape {probabilities.shape}; it needs a row for each "
            f"label in y and a column for each class, {shape}."
        )
    with np.errstate(invalid="ignore", over="ignore"):
        valid = np.abs(probabilities @ np.ones(shape[1]) - 1) <= SUM_TOLERANCE
    if not probabilities.min() >= 0:
        valid &= (probabilities >= 0).all(axis=1)
    if not valid.all():
        row = int(valid.argmin())
        raise InputError(
            f"{name} is {probabilities[row]} at {name_row(row)}; "
            "probabilities must lie between 0 and 1 and sum to one."
        )


def _kinds(labels: list[Hashable]) -> set[type]:
    return {Number if isinstance(label, Number) else type(label) for label in labels}


def show_labels(labels: list[Any]) -> str:
    return ", ".join(map(repr, labels[:4])) + (", …" if len(labels) > 4 else "")
