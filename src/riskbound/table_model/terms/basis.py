"""The chosen terms as columns for the solver, and the way back from its coefficients."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from riskbound.checks import Floats
from riskbound.grids import Places
from riskbound.linear.fitting import LinearFit
from riskbound.solver.design.codes import CodedRows, Coding
from riskbound.table_model.features import Column, Feature, variable_columns
from riskbound.table_model.predictor import Additive

from .term import Axis, Knots, Spikes, Term


@dataclass(frozen=True, eq=False)
class TermColumns:
    """A term's columns B·T of the design, for rows B among the nodes of its `axes`.

    Attributes
    ----------
    axes, shares
        As in `Term`.
    shapes : ndarray
        T, as in `Coding`.
    coef : ndarray of shape (n_scores, width)
        The search's own coefficients, from which the final fit starts.
    mean_row : ndarray of shape (n_nodes,)
        The mean of B over the training rows.
    """

    axes: tuple[Axis, ...]
    shapes: Floats
    coef: Floats
    shares: Floats
    mean_row: Floats

    @property
    def is_tabulated(self) -> bool:
        return len(self.axes) == 1 and not isinstance(self.axes[0], Knots)


class TermBasis:
    """The terms that a search chose, scaled so that they take a plain ridge.

    With no terms, the design is a column of zeros, and the model is a constant.
    """

    def __init__(self, features: list[Feature], terms: Sequence[TermColumns] = ()) -> None:
        self._features = features
        # Small categories stand together so that they can share a code, and spikes follow curves.
        self._terms = sorted(terms, key=lambda one: one.is_tabulated * one.axes[0].n_nodes)
        self._axes = list(dict.fromkeys(axis for term in terms for axis in term.axes))
        self._codings = [
            Coding(tuple(map(self._axes.index, term.axes)), term.shapes) for term in self._terms
        ]
        self.row_bytes = 8 + 5 * len(self._axes)

    def design(self, columns: Iterable[Column]) -> CodedRows:
        """Return the solver's X for some rows of the features."""
        places: dict[Axis, Places] = {}
        for variable, column in enumerate(variable_columns(self._features, columns)):
            for axis in self._axes:
                if axis.variable == variable:
                    places[axis] = axis.locate(column).compact()
        split = sum(not term.is_tabulated for term in self._terms)
        return CodedRows(
            np.zeros((len(column), int(not self._terms))),
            [places[axis] for axis in self._axes],
            self._codings[:split],
            self._codings[split:],
        )

    def start(self, mean_scores: Floats) -> tuple[Floats, Floats]:
        """Return the search's coefficients, and intercepts that give these mean scores."""
        for term, coding in zip(self._terms, self._codings, strict=True):
            mean_scores = (
                mean_scores - coding.to_nodes(term.coef, term.mean_row.size) @ term.mean_row
            )
        return np.hstack([term.coef for term in self._terms]), mean_scores

    def predictor(self, fit: LinearFit) -> Additive:
        """Return the model that has the fit's coefficients, with each term centered."""
        terms: dict[tuple[int, ...], Term] = {}
        start, intercepts = 0, fit.intercept
        for columns, coding in zip(self._terms, self._codings, strict=True):
            coef, start = fit.coef[:, start : start + coding.width], start + coding.width
            values = coding.to_nodes(coef, columns.mean_row.size)
            key, means = tuple(axis.variable for axis in columns.axes), values @ columns.mean_row
            term = Term(columns.axes, values, columns.shares)
            if isinstance(term.axes[0], Spikes):
                term = replace(terms[key], spikes=replace(term, shares=None))
            terms[key] = replace(term, values=term.values - means[:, None])
            intercepts = intercepts + means
        ordered = [terms[key] for key in sorted(terms, key=lambda key: (len(key), key))]
        return Additive(self._features, fit.link, intercepts, ordered)
