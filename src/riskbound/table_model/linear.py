"""The model of straight lines and levels: its columns for the solver, and its predictions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np

from riskbound.checks import Floats
from riskbound.grids import Places

from .features import Category, Column, Feature, Number, variable_columns, variables_of
from .predictor import Predictor
from .terms.term import Knots, Levels, Term

if TYPE_CHECKING:
    from riskbound.linear.fitting import LinearFit
    from riskbound.solver.design.codes import CodedRows

# A line is drawn for this many standard deviations on each side of the mean.
_DRAWN = np.array([-2.0, 2.0])


@dataclass(frozen=True, eq=False)
class Linear(Predictor):
    """Coefficients of standardised numbers, of their flags for a missing cell, and of levels."""

    coefficients: Floats

    @cached_property
    def by_variable(self) -> list[Floats]:
        """Each variable's coefficients, then a zero, which a label with no level picks."""
        ends = np.cumsum([variable.width for variable in self.variables])
        zeros = np.zeros((len(self.intercepts), 1))
        return [np.hstack([one, zeros]) for one in np.split(self.coefficients, ends[:-1], axis=1)]

    @cached_property
    @np.errstate(over="ignore")
    def terms(self) -> list[Term]:
        terms = []
        for at, (variable, own) in enumerate(zip(self.variables, self.by_variable, strict=True)):
            if isinstance(variable, Category):
                terms.append(Term((Levels(at, np.arange(variable.width)),), own))
            else:
                knots = Knots(at, variable.center + variable.scale * _DRAWN)
                terms.append(Term((knots,), np.hstack([own[:, :1] * _DRAWN, own[:, 1:2]])))
        return terms

    def _sums(self, columns: Sequence[Column], groups: Iterable[Sequence[int]]) -> Iterator[Floats]:
        for group in groups:
            numbers = [at for at in group if isinstance(self.variables[at], Number)]
            centers, scales, slopes, flags = (one[numbers] for one in self._lines)
            lines = np.array([columns[at] for at in numbers], float)
            lines = lines.reshape(len(numbers), len(columns[0]))
            lines -= centers
            lines /= scales
            lines[missing := np.isnan(lines)] = 0
            total = slopes.T @ lines + (flags.T @ missing if missing.any() else 0)
            for at in sorted(set(group).difference(numbers)):
                total += self.by_variable[at].take(columns[at], axis=1)
            yield total

    @cached_property
    def _lines(self) -> list[Floats]:
        """Each variable's center, scale, slopes and flags, which mean nothing for a category."""
        scalings = [
            (one.center, one.scale) if isinstance(one, Number) else (0, 1) for one in self.variables
        ]
        centers, scales = np.array(scalings, float).T[:, :, None]
        slopes, flags = np.array([own[:, :2] for own in self.by_variable]).transpose(2, 0, 1)
        return [centers, scales, slopes, flags]


class LinearBasis:
    """Standardised numbers and their flags as dense columns, and each category as a code."""

    def __init__(self, features: list[Feature]) -> None:
        self._features, self._variables = features, variables_of(features)
        widths = [variable.width for variable in self._variables]
        is_coded = [isinstance(variable, Category) for variable in self._variables]
        # Small categories stand together, so that they can share a code.
        order = sorted(range(len(widths)), key=lambda at: is_coded[at] * widths[at])
        starts = accumulate((widths[at] for at in order), initial=0)
        self._starts = dict(zip(order, starts, strict=False))
        self._n_dense = sum(
            width for width, coded in zip(widths, is_coded, strict=True) if not coded
        )
        self.row_bytes = 8 * self._n_dense + 2 * sum(is_coded)

    def design(self, columns: Iterable[Column]) -> "CodedRows":
        """Return the solver's X for some rows of the features."""
        from riskbound.solver.design.codes import CodedRows, Coding

        places, codings = list[Places](), {}
        for at, column in enumerate(variable_columns(self._features, columns)):
            variable, start = self._variables[at], self._starts[at]
            if not at:
                dense = np.empty((len(column), self._n_dense), order="F")
            if isinstance(variable, Category):
                codings[start] = Coding((len(places),), np.ones(variable.width))
                codes = np.where(column < 0, variable.width, column)
                places.append(Places(variable.width + 1, codes).compact())
                continue
            missing = np.isnan(column)
            dense[:, start] = variable.standardise(column)
            dense[np.flatnonzero(missing), start] = 0.0
            if variable.flags_missing:
                dense[:, start + 1] = missing
        return CodedRows(dense, places, (), [codings[start] for start in sorted(codings)])

    def predictor(self, fit: "LinearFit") -> Linear:
        """Return the model that has the fit's coefficients."""
        spans = ((self._starts[at], one.width) for at, one in enumerate(self._variables))
        coefficients = np.hstack([fit.coef[:, start : start + width] for start, width in spans])
        return Linear(self._features, fit.link, fit.intercept, coefficients)
