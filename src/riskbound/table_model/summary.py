"""A model's terms in the table's own units."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from riskbound.checks import Floats
from riskbound.phrases import quoted
from riskbound.results.formatting import format_number
from riskbound.results.layout import Block, Paragraph, Result, TextTable

from .features import Category, Date, Feature
from .labels import MISSING, describe_score, label_nodes
from .linear import Linear
from .model import TableModel
from .predictor import INTERCEPT
from .terms.term import Knots, Term

_DAY = 86_400
_TERMS_SHOWN, _LINEAR_CASES_SHOWN, _CASES_SHOWN = 15, 12, 5
_Effects = dict[str, Floats]


@dataclass(frozen=True)
class TermSummary:
    """What a term adds to each score, and the standard deviation of that in training.

    `shown` holds the cases that are printed.
    """

    name: str
    importance: float | None
    effects: dict[str, tuple[float, ...]]
    shown: tuple[str, ...]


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
        A curve has an effect at each knot, and is straight between them. A pair's effects are
        listed where training had rows.
    """

    target: str
    score: str
    classes: tuple[str, ...]
    intercepts: tuple[float, ...]
    terms: tuple[TermSummary, ...]

    def to_frame(self) -> pl.DataFrame:
        """Return a polars frame with a row for the intercept and for each effect."""
        rows = [(INTERCEPT, None, "", *self.intercepts)] + [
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
            {
                "name": term.name,
                "importance": term.importance,
                "effects": {case: list(one) for case, one in term.effects.items()},
            }
            for term in self.terms
        ]
        lists = {"classes": list(self.classes), "intercepts": list(self.intercepts)}
        return vars(self) | lists | {"terms": terms}

    def _layout(self) -> list[Block]:
        rows = [["term", "importance", "case", *(self.classes or ["effect"])]]
        rows.append([INTERCEPT, "", "", *map(format_number, self.intercepts)])
        for term in self.terms[:_TERMS_SHOWN]:
            head = [term.name, "" if term.importance is None else format_number(term.importance, 3)]
            for case in term.shown:
                rows.append([*head, case, *map(format_number, term.effects[case])])
                head = ["", ""]
            if n_more := len(term.effects) - len(term.shown):
                rows.append(["", "", f"and {n_more:,} more", *[""] * len(self.intercepts)])
        heading = (
            f"Predicting {quoted(self.target)}. A row's score is the intercept plus its effects, "
            f"and is {self.score}. Importance is the standard deviation of a term's effect."
        )
        more = f"`to_frame` lists all {len(self.terms):,} terms." * (len(self.terms) > _TERMS_SHOWN)
        return [Paragraph(heading), "", TextTable.of_rows(rows), Paragraph(more)]


@np.errstate(over="ignore", invalid="ignore")
def summarise_model(model: TableModel) -> ModelSummary:
    """Describe each term in the table's own units, and order the terms by importance."""
    predictor, terms, intercepts = model.predictor, [], model.predictor.intercepts
    for at, name in enumerate(predictor.term_names):
        if isinstance(predictor, Linear):
            effects, offset = _linear_effects(predictor.variables[at], predictor.by_variable[at].T)
            shown, intercepts = list(effects)[:_LINEAR_CASES_SHOWN], intercepts - offset
        else:
            effects, shown = _effects_at_nodes(predictor.terms[at], predictor.variables)
        importance = None if model.importances is None else float(model.importances[at])
        cases = {case: tuple(values.tolist()) for case, values in effects.items()}
        terms.append(TermSummary(name, importance, cases, tuple(shown)))
    return ModelSummary(
        target=model.target.name,
        score=describe_score(model),
        classes=(model.target.classes or ()) if len(intercepts) > 1 else (),
        intercepts=tuple(intercepts.tolist()),
        terms=tuple(sorted(terms, key=lambda term: -(term.importance or 0))),
    )


def _linear_effects(variable: Feature, coefficients: Floats) -> tuple[_Effects, Floats | float]:
    """Return a variable's effects, and what they add to every row beyond its coefficients' own."""
    if isinstance(variable, Category):
        order = np.argsort(-np.abs(coefficients[:-1]).max(axis=1), kind="stable")
        return {variable.shown[at] or MISSING: coefficients[at] for at in order}, 0.0
    slope, case, unit, origin = coefficients[0] / variable.scale, "per unit", 1, 0.0
    if isinstance(variable, Date):
        unit, origin = _DAY, variable.center // _DAY * _DAY
        case = f"per day after {np.datetime64(int(origin) // _DAY, 'D')}"
    effects, at_center = {case: slope * unit}, slope * (variable.center - origin)
    if variable.flags_missing:
        effects[MISSING] = at_center + coefficients[1]
    return effects, at_center


def _effects_at_nodes(term: Term, variables: list[Feature]) -> tuple[_Effects, list[str]]:
    """Return a term's effects, and a few cases that give an idea of it."""
    assert term.shares is not None
    labels = [label_nodes(variables[axis.variable], axis) for axis in term.axes]
    cases = [" × ".join(some) for some in itertools.product(*labels)]
    nodes, values = np.arange(len(cases)), term.values.T
    if len(labels) == 1:
        nodes = nodes[: None if term.shares[-1] else -1]
    elif term.shares.any():
        nodes = np.flatnonzero(term.shares)
    if len(labels) == 2 or not isinstance(term.axes[0], Knots):
        # Effects that touch more rows come first.
        sizes = np.abs(values[nodes]).max(axis=1) * np.sqrt(term.shares[nodes])
        nodes = nodes[np.argsort(-sizes, kind="stable")]
        shown = nodes[: _CASES_SHOWN // len(labels)]
        return {cases[at]: values[at] for at in nodes}, [cases[at] for at in shown]

    cases[:-1] = [f"at {case}" for case in cases[:-1]]
    effects, ranks = {cases[at]: values[at] for at in nodes}, term.shares[:-1].cumsum()
    shown = np.unique(ranks.searchsorted(ranks[-1] * np.linspace(0.02, 0.98, _CASES_SHOWN)))
    if len(nodes) <= _CASES_SHOWN:
        shown = nodes[: len(ranks)]
    if term.spikes is not None:
        spikes = label_nodes(variables[term.axes[0].variable], term.spikes.axes[0])[:-1]
        effects |= zip((f"also, if {at}" for at in spikes), term.spikes.values.T, strict=False)
    return effects, [cases[at] for at in shown] + [MISSING] * (MISSING in effects)
