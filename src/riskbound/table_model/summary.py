"""A model's coefficients in the table's own units."""

import calendar
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from riskbound.checks import Floats
from riskbound.phrases import quoted
from riskbound.results.formatting import format_number
from riskbound.results.layout import Block, Paragraph, Result, TextTable

from .features import Category, Date, Feature
from .model import TableModel

_DAY = 86_400
_MOST_ROWS_SHOWN = 12
_PLACES = {
    "month": calendar.month_name[1:],
    "weekday": list(calendar.day_name),
    "hour": [f"hour {hour}" for hour in range(24)],
}
_SCORES = {
    "identity": "the prediction",
    "log": "the logarithm of the prediction",
    "logit": "the log-odds of {}",
    "sign": "above zero where the prediction is {}",
    "softmax": "the logarithm of each class's probability, up to a constant",
}


@dataclass(frozen=True)
class TermSummary:
    """What a column adds to each score, and the standard deviation of that in training."""

    name: str
    importance: float | None
    effects: dict[str, tuple[float, ...]]


@dataclass(frozen=True, kw_only=True)
class ModelSummary(Result):
    """A table model in the table's own units. A row's score is the intercept plus its effects.

    Attributes
    ----------
    target : str
    score : str
        What a score means.
    classes : tuple of str
        The class of each score, if there are several scores.
    intercepts : tuple of float
    terms : tuple of TermSummary
        Each has a `name`, an `importance` and its `effects`. The most important comes first.
    """

    target: str
    score: str
    classes: tuple[str, ...]
    intercepts: tuple[float, ...]
    terms: tuple[TermSummary, ...]

    def to_frame(self) -> pl.DataFrame:
        """Return a polars frame with a row for the intercept and for each effect."""
        rows = [("(intercept)", None, "", *self.intercepts)] + [
            (term.name, term.importance, case, *values)
            for term in self.terms
            for case, values in term.effects.items()
        ]
        effects = [f"effect_{name}" for name in self.classes] or ["effect"]
        schema = {"term": pl.String, "importance": pl.Float64, "case": pl.String}
        return pl.DataFrame(rows, schema | dict.fromkeys(effects, pl.Float64), orient="row")

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON values."""
        terms = [
            vars(term) | {"effects": {case: list(one) for case, one in term.effects.items()}}
            for term in self.terms
        ]
        lists = {"classes": list(self.classes), "intercepts": list(self.intercepts)}
        return vars(self) | lists | {"terms": terms}

    def _layout(self) -> list[Block]:
        rows = [["term", "importance", "case", *(self.classes or ["effect"])]]
        rows.append(["(intercept)", "", "", *map(format_number, self.intercepts)])
        for term in self.terms:
            head = [term.name, "" if term.importance is None else format_number(term.importance, 3)]
            for case, values in list(term.effects.items())[:_MOST_ROWS_SHOWN]:
                rows.append([*head, case, *map(format_number, values)])
                head = ["", ""]
            if (n_more := len(term.effects) - _MOST_ROWS_SHOWN) > 0:
                rows.append(["", "", f"and {n_more:,} more", *[""] * len(self.intercepts)])
        heading = (
            f"Predicting {quoted(self.target)}. A row's score is the intercept plus its effects, "
            f"and is {self.score}. Importance is the standard deviation of a term's effect."
        )
        return [Paragraph(heading), "", TextTable([list(c) for c in zip(*rows, strict=True)])]


def summarise_model(model: TableModel) -> ModelSummary:
    """Undo the standardisation, and order the terms by importance."""
    predictor, classes, terms = model.predictor, model.target.classes or ("",), []
    intercepts = predictor.intercepts.copy()
    for at, feature in enumerate(model.features):
        effects, offset = _effects(feature, predictor.by_feature[at])
        intercepts -= offset
        importance = None if model.importances is None else float(model.importances[at])
        cases = {case: tuple(values.tolist()) for case, values in effects.items()}
        terms.append(TermSummary(feature.name, importance, cases))
    per_exposure = f" for each unit of {quoted(model.exposure)}" if model.exposure else ""
    return ModelSummary(
        target=model.target.name,
        score=_SCORES[predictor.link].format(quoted(classes[-1])) + per_exposure,
        classes=classes if len(intercepts) > 1 else (),
        intercepts=tuple(intercepts.tolist()),
        terms=tuple(sorted(terms, key=lambda term: -(term.importance or 0))),
    )


def _effects(feature: Feature, coefficients: Floats) -> tuple[dict[str, Floats], Floats | float]:
    """Return a feature's effects, and what they add to every row beyond its coefficients' own."""
    if isinstance(feature, Category):
        order = np.argsort(-np.abs(coefficients).max(axis=1), kind="stable")
        return {feature.levels[at] or "(missing)": coefficients[at] for at in order}, 0.0
    slope, case, unit, origin, places = coefficients[0] / feature.scale, "per unit", 1, 0.0, []
    if isinstance(feature, Date):
        unit, origin = _DAY, feature.center // _DAY * _DAY
        case = f"per day after {np.datetime64(int(origin) // _DAY, 'D')}"
        places = [place for cycle in feature.cycles for place in _PLACES[cycle]]
    effects, at_center = {case: slope * unit}, slope * (feature.center - origin)
    if feature.flags_missing:
        effects["(missing)"] = at_center + coefficients[1]
    effects |= zip(places, coefficients[1 + feature.flags_missing :], strict=True)
    return effects, at_center
