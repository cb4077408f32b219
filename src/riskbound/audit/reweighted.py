"""The usual report on a loss, from a sample that is weighted or was drawn by class."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from riskbound.bounds.ranges import Range
from riskbound.bounds.summaries.summary import summarise_blocks
from riskbound.checks import InputError
from riskbound.results import Report
from riskbound.results.formatting import show_limit

from .claims import Claim, hold_together
from .classes import model_classes, positions_among, read_truth
from .measured import MetricSummary, certify_overall, certify_subgroups
from .metrics import Metric
from .metrics.means import MeanLoss
from .metrics.setting import Outcomes, Setting
from .metrics.statistic import Statistic
from .reader import SummarisedBlock, with_weights
from .request import MetricRequest, labels_of, settle
from .scoring import HeldOutRows, score_block


@dataclass(frozen=True, kw_only=True)
class AboveCap(MeanLoss):
    """The share of the losses that pass the cap."""

    def declared(self, setting: Setting) -> Range:
        return Range((0.0, 1.0), None)

    def assumptions(self, setting: Setting) -> list[str]:
        return []

    def losses(self, rows: Outcomes, setting: Setting) -> Any:
        return (rows.predicted > setting.cap).astype(np.float64)


def loss_statistics(metric: Metric, setting: Setting) -> list[Statistic]:
    """Return the mean of losses that are already scored, and the share above any cap."""
    mean = MeanLoss.of_scored(metric)
    mean.check(setting)
    if (cap := mean.declared(setting).cap) is None:
        return [mean]
    prose = f"share of losses above {show_limit(cap)}"
    return [mean, AboveCap.of_scored(metric, name="above_cap", prose=prose, is_rate=True)]


def summarise_reweighted(
    model: Any, metric: Metric, rows: HeldOutRows, request: MetricRequest
) -> MetricSummary:
    """Score the rows once, wherever they are."""
    classes = None
    if request.stratified is not None and metric.task != "regress":
        classes = model_classes(model) or labels_of(rows.y)
    setting = settle(request, model, classes, {"predictions"}, rows)
    work = partial(_summarise, model, metric, classes, loss_statistics(metric, setting), setting)
    names = ("X", "y", "exposure", "sample_weight", "subgroups", "units")
    found = summarise_blocks(work, {name: getattr(rows, name) for name in names})
    found.labels.check()
    return found.summary


def report_on_reweighted(
    summary: MetricSummary, confidence_level: float, assumptions: Sequence[str] = ()
) -> Report:
    """Give a part each to the mean, the share above a cap and each column of subgroups."""
    mean, *above_cap = summary.statistics
    claims = {
        "mean": Claim(partial(certify_overall, summary, mean, side="upper")),
        "subgroups": Claim(
            partial(certify_subgroups, summary, mean, side="upper"), len(summary.groups)
        ),
    }
    for share in above_cap:
        claims["above_cap"] = Claim(partial(certify_overall, summary, share, side="upper"))
    found = hold_together(claims, confidence_level, assumptions)
    return Report(**found, loss=mean.name, n_rows=summary.overall.n_rows)


def refuse_tail(share: float | None, shift: object = None, in_shell: bool = False) -> None:
    """Refuse a bound on the worst share or on a shift, where there is none."""
    if share is not None or shift:
        option = Setting(in_shell=in_shell).option
        asked = (
            f"{option('shift')} bounds the mean" if shift else f"{option('share')} bounds the tail"
        )
        raise InputError(
            f"{asked} of one loss, from a plain sample. It cannot be given with metrics, "
            f"{option('stratified')} or {option('sample_weight')}."
        )


def _summarise(
    model: Any,
    metric: Metric,
    classes: list[Hashable] | None,
    statistics: Sequence[Statistic],
    setting: Setting,
    *block: Any,
) -> SummarisedBlock:
    X, y, exposure, weights, subgroups, units = block
    scored = score_block(model, metric, X, y, exposure)
    rows = Outcomes(scored.losses, scored.losses)
    if classes is not None:
        labels, codes = read_truth(model, y)
        rows = replace(rows, truth=positions_among(labels, classes)[codes])
    summary = MetricSummary.of(statistics, setting, with_weights(rows, weights), subgroups, units)
    return SummarisedBlock(summary, scored.labels)
