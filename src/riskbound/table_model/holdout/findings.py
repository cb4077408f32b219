"""All that is claimed about some models on a table's held-out rows, at one joint level."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from riskbound.audit.metrics import Metric
from riskbound.audit.together import Certified, SearchedRows, certify_together
from riskbound.bounds import Summary, summarise, summarise_pair
from riskbound.bounds.ranges import Range
from riskbound.bounds.shift import Shift
from riskbound.checks import Floats
from riskbound.table_model.features import Column
from riskbound.table_model.predictor import Predictions
from riskbound.tables.chunks import Chunked, RowSelection, each

from .scoring import HeldOut, PredictedRows
from .slices import sample_to_search


@dataclass(frozen=True, kw_only=True)
class ClaimSettings:
    """The options of `certify` of these names. A page adds the comparison and the weak spots."""

    bounds: tuple[float, float] | None = None
    cap: float | None = None
    share: float | None = None
    shift: Shift | None = None
    confidence_level: float = 0.95
    for_page: bool = False


@dataclass(frozen=True)
class Findings:
    """The claims, and each model's predictions and losses on the held-out rows."""

    held_out: HeldOut
    metric: Metric
    certified: Certified
    predictions: Mapping[str, Chunked[Predictions]]
    losses: Mapping[str, Chunked[Floats]]


def certify_predictions(
    held_out: HeldOut,
    predictions: Mapping[str, Chunked[Predictions]],
    metric: Metric,
    settings: ClaimSettings,
    *,
    slice_by: Mapping[str, Chunked[Column]],
    in_training: tuple[RowSelection, Mapping[str, Chunked[Floats]]] | None = None,
    assumptions: Sequence[str] = (),
) -> Findings:
    """Certify each model. Its losses `in_training` narrow the bound on the worst share."""
    losses = {n: held_out.losses(one, metric, settings.bounds) for n, one in predictions.items()}
    first, last, groups = next(iter(losses)), [*losses][-1], held_out.groups.only(held_out.rows)
    bounds, cap = metric.narrow(settings.bounds), settings.cap
    declared, pair, searched, references = Range.of(bounds, cap), None, None, {}
    if in_training is not None and settings.share is not None:
        rows, others = in_training
        references = {n: _reference(held_out, rows, one, declared) for n, one in others.items()}
    if settings.for_page and first != last and declared.is_finite:
        paired = partial(summarise_pair, bounds=bounds, cap=cap)
        pair = groups.without_subgroups().merged(paired, losses[first], losses[last])
    if slice_by and (sample := sample_to_search(held_out, len(slice_by))):
        units = held_out.groups.units
        searched = SearchedRows(
            RowSelection(held_out.rows.of(sample.rows)).gather(losses[last]),
            {name: sample.gather(column) for name, column in slice_by.items()},
            units and sample.gather(units.codes),
        )
    summarised = partial(summarise, bounds=bounds, cap=cap)
    certified = certify_together(
        {name: groups.merged(summarised, values) for name, values in losses.items()},
        metric,
        truth=held_out.truth(),
        share=settings.share,
        references=references,
        shift=settings.shift,
        pair=pair,
        searched=searched,
        assumptions=assumptions,
        confidence_level=settings.confidence_level,
    )
    if any(np.isinf(one.upper) for one in certified.reports[last].overall):
        held_out.table.progress.note(
            "A bound is vacuous because the loss has no limit. Give the most that it could be "
            "with --bounds 0 HIGH, or certify capped losses with --cap LIMIT."
        )
    return Findings(held_out, metric, certified, predictions, losses)


def certify_loss(rows: PredictedRows, loss: str | None, settings: ClaimSettings) -> Findings:
    """Certify one model's loss."""
    return certify_predictions(
        rows.held_out,
        {"model": rows.predictions},
        rows.choose_loss(loss),
        settings,
        slice_by=rows.slice_by() if settings.for_page else {},
        assumptions=rows.assumptions,
    )


def _reference(
    held_out: HeldOut, rows: RowSelection, losses: Chunked[Floats], declared: Range
) -> Summary:
    # Any values make a valid reference, so one that is not finite may count as 0.
    finite = each(lambda some: np.nan_to_num(some, posinf=0.0).clip(*declared.limits), losses)
    by_unit = held_out.groups.only(rows).without_subgroups()
    return by_unit.merged(partial(summarise, bounds=declared.limits), finite)
