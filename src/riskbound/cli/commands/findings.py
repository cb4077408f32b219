"""All that `fit` or `certify` claims about some models, at one joint level."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from riskbound.audit import certify_losses, weak_spots_in_losses
from riskbound.audit.metrics import find_loss
from riskbound.bounds import Summary, compare, summarise, summarise_pair
from riskbound.bounds.ranges import Range
from riskbound.checks import Floats
from riskbound.cli.options import LossOptions
from riskbound.cli.wording import note
from riskbound.results import Comparison, Report, WeakSpots
from riskbound.results.joint import state_jointly
from riskbound.table_model.features import Column
from riskbound.table_model.linear import Predictions
from riskbound.tables.chunks import Chunked, Selection, each

from .claims import level_of_part
from .scoring import HeldOut
from .slices import sample_to_search


@dataclass(frozen=True)
class Findings:
    """Results by the model's name. Only --report asks for `comparison` and `weak_spots`."""

    reports: dict[str, Report]
    comparison: Comparison | None
    weak_spots: dict[str, WeakSpots]
    losses: dict[str, Chunked[Floats]]


def certify_together(
    held_out: HeldOut,
    predictions: Mapping[str, Chunked[Predictions]],
    loss: str,
    options: LossOptions,
    *,
    slice_by: Mapping[str, Chunked[Column]],
    in_training: tuple[Selection, Mapping[str, Chunked[Predictions]]] | None = None,
) -> Findings:
    """Give each model, their comparison and the last one's weak spots equal chances of failure.

    Other rows and their predictions, `in_training`, narrow the bound on the worst share.
    """
    losses = {name: held_out.losses(one, loss, options) for name, one in predictions.items()}
    first, last, groups = next(iter(losses)), [*losses][-1], held_out.groups.only(held_out.rows)
    bounds, cap = find_loss(loss).narrow(options.bounds), options.cap
    low, high = Range.of(bounds, cap).limits
    is_compared = options.report is not None and first != last and math.isfinite(high)
    searched = sample_to_search(held_out, len(slice_by)) if slice_by else None
    n_parts = len(losses) + is_compared + (searched is not None)
    level = level_of_part(options.confidence_level, 1 / n_parts)

    def reference(name: str) -> Summary | None:
        if in_training is None:
            return None
        rows, others = in_training[0], in_training[1][name]
        # Any values make a valid reference, so one that is not finite may count as 0.
        finite = each(
            lambda some: np.nan_to_num(some, posinf=0.0).clip(low, high),
            held_out.unchecked_losses(others, rows, loss),
        )
        by_unit = held_out.groups.only(rows).without_subgroups()
        return by_unit.merged(partial(summarise, bounds=(low, high)), finite)

    reports = {
        name: certify_losses(
            groups.merged(partial(summarise, bounds=bounds, cap=cap), values),
            loss=loss,
            share=options.share,
            reference=reference(name),
            confidence_level=level,
        )
        for name, values in losses.items()
    }
    if any(one and np.isinf(one.upper) for one in (reports[last].mean, reports[last].tail)):
        note(
            "A bound is vacuous because the loss has no limit. Give the most that it could be "
            "with --bounds 0 HIGH, or certify capped losses with --cap LIMIT."
        )
    comparison, spots = None, {}
    if is_compared:
        paired = partial(summarise_pair, bounds=bounds, cap=cap)
        pair = groups.without_subgroups().merged(paired, losses[first], losses[last])
        comparison = compare(pair, confidence_level=level)
    if searched is not None:
        among_held, units = Selection(held_out.rows.of(searched.rows)), held_out.groups.units
        spots[last] = weak_spots_in_losses(
            among_held.gather(losses[last]),
            {name: searched.gather(column) for name, column in slice_by.items()},
            loss=loss,
            bounds=bounds,
            cap=cap,
            units=units and searched.gather(units.codes),
            confidence_level=level,
        )
    return Findings(*state_jointly((reports, comparison, spots), options.confidence_level), losses)
