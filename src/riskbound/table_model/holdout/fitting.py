"""From a whole table to a plain and a robust model, judged on rows that were kept from them."""

import math
from dataclasses import dataclass, replace
from itertools import chain
from types import SimpleNamespace
from typing import Any

import numpy as np

from riskbound.audit.metrics import Metric
from riskbound.audit.targets import target_assumptions
from riskbound.bounds.ranges import cap_above
from riskbound.checks import Floats, InputError
from riskbound.linear.fitting import FitSettings
from riskbound.linear.links import LINKS
from riskbound.solver.losses import loss_class
from riskbound.table_model.features import Column
from riskbound.table_model.groups import read_groups
from riskbound.table_model.periods import describe_range, period_assumptions
from riskbound.table_model.predictor import Predictions
from riskbound.table_model.split import draw_holdout, draw_sample, latest_rows
from riskbound.table_model.target import Task, rows_with_target
from riskbound.table_model.training import Trained, TuneSettings, train, train_references
from riskbound.table_model.training_set import Roles, TrainingSet, prepare
from riskbound.tables.chunks import Chunked, RowSelection, each, total
from riskbound.tables.table import Table

from .differences import Difference, compare_losses, measure_losses
from .findings import ClaimSettings, certify_predictions
from .fit_report import FitReport
from .leaks import note_exact_fit
from .scoring import HeldOut, choose_loss
from .slices import feature_columns

_ROWS_FOR_REFERENCE = 500_000


@dataclass(frozen=True, kw_only=True)
class HoldoutSettings:
    """The `share` held out: at random, or the latest `by` a column."""

    share: float = 0.2
    seed: int = 0
    by: str | None = None
    rows_are_independent: bool = False


def hold_out(
    table: Table, roles: Roles, task: Task | None, terms: str, settings: HoldoutSettings
) -> TrainingSet:
    """Keep some rows from training, and learn the target and the features from the others."""
    roles = roles.found_in(table)
    table = rows_with_target(table, roles.target)
    groups = read_groups(table, roles.subgroups, roles.units)
    if settings.by is not None:
        held = latest_rows(table, table.find(settings.by, "--holdout-by"), settings.share)
        data = prepare(table, roles, groups, RowSelection(~held.rows), task, terms)
        return data if settings.rows_are_independent else data.with_copies_as_units()

    def split_by(units: Any) -> TrainingSet:
        held = draw_holdout(table, units, settings.share, settings.seed)
        own = replace(groups, units=units)
        return prepare(table, roles, own, RowSelection(~held.rows), task, terms)

    data = split_by(groups.units)
    if groups.units is not None or settings.rows_are_independent:
        return data
    copies = data.find_copies(table.progress)
    return data if copies is None else split_by(copies)


def fit_and_certify(
    data: TrainingSet,
    settings: FitSettings,
    tune: TuneSettings | None,
    holdout: HoldoutSettings,
    loss: str | None,
    claims: ClaimSettings,
    *,
    n_rows: int,
    client: Any = None,
) -> FitReport:
    """Fit both models to the training rows, and judge them on all the others."""
    table, target, rows = data.table, data.target, RowSelection(~data.train.rows)
    held_out = HeldOut(table, rows, target, data.y, data.groups, data.exposure)
    link = LINKS[loss_class(settings.loss).link]
    options = SimpleNamespace(**settings.loss_options)
    metric = choose_loss(loss, target, has_probabilities=link.gives_probabilities, model=options)
    trained = train(data, settings, tune, with_plain=True, client=client)
    if trained.fit.collapsed:
        raise InputError(
            f"The model collapses, so nothing was saved. {trained.fit.describe_collapse()}"
        )
    references = train_references(trained, client)
    with table.progress.step("Certifying on the held-out rows"):
        predictions = {name: data.predict(one, rows) for name, one in trained.predictors.items()}
        every = {name: data.predict(one, rows) for name, one in references.items()} | predictions
        note_exact_fit(held_out, trained, every.values())
        differences, reference_losses = _compare(held_out, trained, every, claims.confidence_level)
        is_capped = metric.is_capped_in_fit and claims.cap is None and holdout.by is None
        is_capped &= claims.bounds is None or math.isinf(claims.bounds[1])
        in_training = None
        if is_capped or claims.share is not None:
            in_training = _training_losses(held_out, trained, metric)
        if is_capped and in_training is not None:
            claims = replace(claims, cap=cap_above(chain(*in_training[1].values())))
        # A date that is no feature still limits what the claims cover.
        features = data.encoding.features
        others = [*data.encoding.left_out, *data.roles.categories]
        periods = period_assumptions(table, features, others)
        findings = certify_predictions(
            held_out,
            predictions,
            metric,
            claims,
            slice_by=feature_columns(held_out, features) if claims.for_page else {},
            in_training=in_training,
            assumptions=[*target_assumptions(n_rows - len(table)), *periods],
        )
        return FitReport(
            trained=trained,
            findings=findings,
            differences=differences,
            references=reference_losses,
            predicted_over_actual=_totals(held_out, trained, every),
            n_without_target=n_rows - len(table),
            seed=holdout.seed,
            share=claims.share,
            chose_radius=settings.ambiguity is None and tune is None,
            chose_cap=is_capped and claims.cap is not None,
            periods=periods,
            latest=holdout.by and describe_range(table, table.find(holdout.by, ""), rows),
        )


def _training_losses(
    held_out: HeldOut, trained: Trained, metric: Metric
) -> tuple[RowSelection, dict[str, Chunked[Floats]]] | None:
    data = trained.data
    if (rows := draw_sample(data.train, held_out.groups.units, _ROWS_FOR_REFERENCE)) is None:
        return None
    return rows, {
        name: held_out.unchecked_losses(data.predict(one, rows), rows, metric)
        for name, one in trained.predictors.items()
    }


def _compare(
    held_out: HeldOut,
    trained: Trained,
    predictions: dict[str, Chunked[Predictions]],
    confidence_level: float,
) -> tuple[dict[str, Difference], dict[str, dict[str, float]]]:
    """Compare plain with robust, and measure the other models, by the loss that they minimise."""
    rows, fit = held_out.rows, trained.fit
    y, units = rows.of(held_out.y), held_out.groups.only(rows).units
    known = RowSelection(each(lambda some: (held_out.target.classes is None) | (some >= 0), y))
    if not known:
        return {}, {}

    def losses(predicted: Predictions, truth: Column, exposure: Floats | None = None) -> Floats:
        assert predicted.scores is not None
        return fit.settings.row_losses(predicted.scores, truth, exposure) * fit.loss.shown_factor

    others = [known.of(rows.of(one)) for one in (held_out.y, held_out.exposure) if one]
    found = {name: each(losses, known.of(one), *others).kept() for name, one in predictions.items()}
    robust = found.pop("robust")
    plain = found.pop("plain", robust)
    differences = compare_losses(plain, robust, units and units.only(known), confidence_level)
    return differences, {name: measure_losses(one) for name, one in found.items()}


def _totals(
    held_out: HeldOut, trained: Trained, predictions: dict[str, Chunked[Predictions]]
) -> dict[str, float]:
    """Return each model's total prediction over the actual one, for a mean that is not negative."""
    y = held_out.rows.of(held_out.y)
    is_signed = any(some.min(initial=0) < 0 for some in trained.data.y)
    if is_signed or not trained.fit.loss.predicts_mean:
        return {}
    actual = float(total(np.sum, y))
    sums = {name: total(lambda some: some.values.sum(), one) for name, one in predictions.items()}
    return {name: float(one) / actual for name, one in sums.items() if actual}
