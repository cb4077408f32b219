"""From a sample of the training rows to the basis of an additive model."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from riskbound.checks import Floats, Indices
from riskbound.linear.settings import FitSettings, make_targets
from riskbound.solver.losses import Loss
from riskbound.table_model.features import Column, Feature, variable_columns, variables_of

from .backfitting import Backfitting
from .basis import TermBasis
from .radius import harmless_radius
from .residuals import Residuals
from .shapes import column_shapes


@dataclass(frozen=True)
class SearchSample:
    """Checked rows of the features, and the total weight of all the rows that they stand for.

    `weights` are positive repeats. Rows with one code in `units` count for less as evidence, and
    as one holder of a value.
    """

    columns: list[Column]
    y: Column
    n_classes: int
    total_weight: float
    weights: Floats | None = None
    units: Indices | None = None
    exposure: Floats | None = None


class FoundTerms(NamedTuple):
    """A basis, the default radius or a lower one where that would do harm, and a rough fit."""

    basis: TermBasis
    radius: float = 0.0
    start: tuple[Floats, Floats] | None = None


def search_terms(
    features: list[Feature], rows: SearchSample, settings: FitSettings, *, pairs: bool
) -> FoundTerms:
    """Choose curves, and perhaps pairs, and how strongly to shrink each.

    Classes are searched under the logistic loss, whatever the loss of the `settings`.
    """
    loss = (FitSettings(loss="logistic") if rows.n_classes else settings).make_loss(rows.n_classes)
    center = 0.0 if rows.n_classes else _center(loss, rows)
    targets = make_targets(loss, rows.y, rows.exposure, center)
    state = Residuals(loss, targets, rows.weights, rows.units)
    columns = list(variable_columns(features, rows.columns))
    offers = (
        column_shapes(at, variable, columns[at], rows.weights, rows.units)
        for at, variable in enumerate(variables_of(features))
    )
    varying = [offer for offer in offers if offer is not None]
    if not varying or not state.total_loss:
        return FoundTerms(TermBasis(features))

    fit = Backfitting(varying, state)
    fit.add_spikes(columns)
    if pairs:
        fit.add_pairs()
    scores, size = fit.state.scores, rows.total_weight
    radius = harmless_radius(loss, targets, scores, fit.edf, rows.weights, size)
    basis = TermBasis(features, terms := fit.term_columns())
    if not terms:
        return FoundTerms(basis)
    means = np.average(scores, axis=1, weights=rows.weights) @ loss.basis + center
    return FoundTerms(basis, radius, basis.start(means) if loss.name == settings.loss else None)


def _center(loss: Loss, rows: SearchSample) -> float:
    mean_exposure = 1 if rows.exposure is None else np.average(rows.exposure, weights=rows.weights)
    center = loss.score_of(float(np.average(rows.y, weights=rows.weights) / mean_exposure))
    return center if np.isfinite(center) else 0.0
