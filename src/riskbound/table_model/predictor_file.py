"""A predictor to and from its section of the model file."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from riskbound.checks import InputError
from riskbound.phrases import quoted

from .features import Category, Feature, variables_of
from .fields import Fields
from .linear import Linear
from .predictor import Additive, Predictor
from .terms.term import Axis, Knots, Levels, Spikes, Term


def predictor_as_json(predictor: Predictor) -> dict[str, Any]:
    """Return JSON values. A release that does not know their `kind` refuses the file."""
    shared = {"link": predictor.link, "intercepts": predictor.intercepts.tolist()}
    if isinstance(predictor, Linear):
        return {"kind": "linear", **shared, "coefficients": predictor.coefficients.tolist()}
    terms = [_term_as_json(term, predictor.variables) for term in predictor.terms]
    return {"kind": "additive", **shared, "terms": terms}


def _term_as_json(term: Term, variables: Sequence[Feature]) -> dict[str, Any]:
    axes = []
    for axis in term.axes:
        variable, points = variables[axis.variable], axis.points.tolist()
        if isinstance(variable, Category):
            axes.append({"variable": variable.name, "levels": [variable.levels[k] for k in points]})
        else:
            axes.append({"variable": variable.name, "knots": points})
    spikes = term.spikes and {
        "points": term.spikes.axes[0].points.tolist(),
        "values": term.spikes.values[:, :-1].tolist(),
    }
    assert term.shares is not None
    shares = term.shares.round(6).tolist()
    return {"axes": axes, "values": term.values.tolist(), "shares": shares, "spikes": spikes}


def read_predictor(
    fields: Fields, links: tuple[str, ...], n_classes: int, features: list[Feature]
) -> Predictor:
    """Check all of the section, and return its predictor."""
    kind, link = fields.choice("kind", "linear", "additive"), fields.choice("link", *links)
    n_scores = n_classes if link == "softmax" else 1
    intercepts = fields.array("intercepts", (n_scores,))
    if kind == "linear":
        width = sum(feature.width for feature in features)
        return Linear(features, link, intercepts, fields.array("coefficients", (n_scores, width)))
    reader = _TermReader(variables_of(features), n_scores)
    terms = [reader.term(section) for section in fields.sections("terms", fewest=0)]
    return Additive(features, link, intercepts, terms)


class _TermReader:
    """Terms share equal axes, so that a prediction places each cell once."""

    def __init__(self, variables: Sequence[Feature], n_scores: int) -> None:
        self._variables = {one.name: (at, one) for at, one in enumerate(variables)}
        self._n_scores, self._axes = n_scores, dict[tuple[int, bytes], Axis]()

    def term(self, fields: Fields) -> Term:
        axes = tuple(map(self._axis, fields.sections("axes")))
        if len(axes) > 2:
            raise InputError(f"{fields.prefix}axes must be one or two")
        n_nodes, spikes = math.prod(axis.n_nodes for axis in axes), None
        if fields.has("spikes") and len(axes) == 1 and isinstance(axes[0], Knots):
            section = fields.section("spikes")
            points = section.ascending("points")
            values = np.pad(
                section.array("values", (self._n_scores, points.size)), [(0, 0), (0, 1)]
            )
            spikes = Term((Spikes(axes[0].variable, points),), values)
        values = fields.array("values", (self._n_scores, n_nodes))
        return Term(axes, values, fields.array("shares", (n_nodes,)).clip(0, 1), spikes)

    def _axis(self, fields: Fields) -> Axis:
        if (name := fields.text("variable")) not in self._variables:
            raise InputError(f"{fields.prefix}variable {quoted(name)} is not among the features")
        at, variable = self._variables[name]
        if isinstance(variable, Category):
            positions = {level: k for k, level in enumerate(variable.levels)}
            levels = fields.texts("levels", fewest=1)
            if not positions.keys() >= set(levels):
                raise InputError(f"{fields.prefix}levels are not all among the feature's")
            axis: Axis = Levels(at, np.array([positions[level] for level in levels]))
        else:
            axis = Knots(at, fields.ascending("knots"))
        return self._axes.setdefault((at, axis.points.tobytes()), axis)
