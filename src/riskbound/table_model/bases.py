"""Choosing the columns that the solver is given, and the default radius that suits them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from riskbound.checks import Floats, Indices
from riskbound.linear.fitting import FitSettings, LinearFit
from riskbound.linear.settings import make_targets
from riskbound.solver.design.codes import CodedRows
from riskbound.tables.chunks import RowSelection, total

from .copies import is_table_of_counts
from .features import Column, variables_of
from .linear import LinearBasis
from .predictor import Predictor
from .split import draw_sample
from .terms.radius import harmless_radius
from .terms.search import SearchSample, search_terms
from .terms.shapes import linear_width
from .training_set import TrainingSet

# The search takes a sample of this many cells, but of no more or fewer rows than these.
_SEARCHED_CELLS, _SEARCHED_ROWS = 2_000_000, (5_000, 50_000)
# Its sample grows, by this factor at most, until so many rows are outside the commonest class.
_MOST_GROWTH, _UNCOMMON_ROWS = 8, 2_500
# A sample of fewer whole units would say less than a sample of rows from all of them.
_FEWEST_UNITS = 500
# Far below the noise in hundreds of fitted parameters, and much quicker where classes separate.
_TOL_OF_TERMS = 1e-6
# The search factorises a matrix of this size several times.
_MOST_SEARCHED_WIDTH = 1_000


class Basis(Protocol):
    """The columns of a model that is linear in its parameters."""

    row_bytes: int

    def design(self, columns: Iterable[Column]) -> CodedRows:
        """Return the solver's X for some rows of the features."""

    def predictor(self, fit: LinearFit) -> Predictor:
        """Return the model that has the fit's coefficients."""


@dataclass(frozen=True)
class ModelForm:
    """A basis for some kind of `terms`, with the ridge and the radius that it takes by default.

    The fit begins at any `start`. Where the radius is None, `check_radius` finds it
    from a fit at the usual default.
    """

    terms: str
    basis: Basis
    alpha: float | str = "auto"
    radius: float | None = None
    start: tuple[Floats, Floats] | None = None
    tol: float = FitSettings.tol
    check_radius: Callable[[LinearFit], float] | None = None


def choose_form(data: TrainingSet, settings: FitSettings) -> ModelForm:
    """Search the training rows for terms, unless the model is linear."""
    features, table = data.encoding.features, data.table
    width = sum(map(linear_width, variables_of(features)))
    if data.terms != "linear" and width > _MOST_SEARCHED_WIDTH:
        table.progress.note(
            f"The model is linear, because its columns make {width:,} features, and curves and "
            f"pairs are sought among at most {_MOST_SEARCHED_WIDTH:,}."
        )
    elif data.terms != "linear":
        rows = _searched_rows(data)
        basis, radius, start = search_terms(features, rows, settings, pairs=data.terms == "pairs")
        return ModelForm(data.terms, basis, 1 / rows.total_weight, radius, start, _TOL_OF_TERMS)
    linear = LinearBasis(features)
    return ModelForm("linear", linear, check_radius=partial(_check_radius, data, linear))


def unit_codes(data: TrainingSet, rows: RowSelection) -> Indices | None:
    """Number these rows' units from zero, if there are units."""
    units = data.groups.units
    return None if units is None else np.unique(rows.gather(units.codes), return_inverse=True)[1]


def _check_radius(data: TrainingSet, basis: Basis, fit: LinearFit) -> float:
    size = len(data.train) if data.weights is None else total(np.sum, data.train.of(data.weights))
    weights, exposure = (
        None if c is None else data.some_rows(c) for c in (data.weights, data.exposure)
    )
    scores = (
        basis.predictor(fit).predict_chunk(list(map(data.some_rows, data.columns)), None).scores
    )
    assert scores is not None
    targets = make_targets(fit.loss, data.some_rows(data.y), exposure)
    n_parameters = min(int(fit.coef.any(axis=0).sum()), size)
    return harmless_radius(
        fit.loss, targets, fit.loss.basis @ scores.T, n_parameters, weights, size
    )


def _rows_to_search(data: TrainingSet) -> RowSelection:
    train, units, classes = data.train, data.groups.units, data.target.classes
    most = int(np.clip(_SEARCHED_CELLS // len(data.columns), *_SEARCHED_ROWS))
    if classes is not None and len(train) > most:
        counts = total(partial(np.bincount, minlength=len(classes)), train.of(data.y))
        wanted = _UNCOMMON_ROWS * len(train) // (len(train) - counts.max())
        most = int(np.clip(wanted, most, _MOST_GROWTH * most))
    if units and np.count_nonzero(units.seen_in(train)) * most < _FEWEST_UNITS * len(train):
        units = None
    return draw_sample(train, units, most) or train


def _effective_weights(data: TrainingSet) -> tuple[float, float]:
    """Return the factor that turns weights into amounts of evidence, and their total after it.

    In a table of counts each stands for so many independent rows. Others, such as a survey's or a
    class's, say only how rows compare, so they are scaled to Kish's effective number of rows.
    """
    if data.weights is None:
        return 1.0, float(len(data.train))
    weights: Floats = data.train.gather(data.weights)
    columns = list(map(data.train.of, [*data.standardised, *filter(None, [data.exposure])]))
    if (weights == np.rint(weights)).all() and is_table_of_counts(columns, data.train.of(data.y)):
        return 1.0, float(weights.sum())
    relative = weights / weights.max()
    size = float(relative.sum() ** 2 / (relative @ relative))
    return size / float(weights.sum()), size


def _searched_rows(data: TrainingSet) -> SearchSample:
    rows, (factor, size) = _rows_to_search(data), _effective_weights(data)
    return SearchSample(
        list(map(rows.gather, data.columns)),
        rows.gather(data.y),
        len(data.target.classes or ()),
        size,
        None if data.weights is None else factor * rows.gather(data.weights),
        unit_codes(data, rows),
        None if data.exposure is None else rows.gather(data.exposure),
    )
