"""A model's metrics on a table's held-out rows, and the verdict on its requirements."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from riskbound.audit.measured import MetricSummary, report_on_metrics
from riskbound.audit.metrics.registry import check_statistic, usual_statistics, with_curves
from riskbound.audit.metrics.setting import Outcomes, Setting
from riskbound.audit.metrics.statistic import Statistic
from riskbound.audit.request import MetricRequest
from riskbound.audit.requirements import Requirement, gaps_in, judge_requirements
from riskbound.audit.reweighted import loss_statistics, report_on_reweighted
from riskbound.checks import Floats, InputError
from riskbound.phrases import one_line, quoted
from riskbound.results import MetricReport, Report, RequirementReport
from riskbound.results.layout import Block, Result
from riskbound.table_model.predicted import find_class, last_class
from riskbound.table_model.predictor import refuse_overflow
from riskbound.table_model.target import Task, rows_with_target
from riskbound.tables.chunks import Chunked, each, total
from riskbound.tables.chunks.statistics import outside
from riskbound.tables.table import Table

from .findings import ClaimSettings
from .scoring import HeldOut, PredictedRows


@dataclass(frozen=True, kw_only=True)
class MetricSettings:
    """The shell's options for metrics. With no `statistics`, the usual ones are certified.

    `lone_column` says what a table's predictions are, if they are one column for one class.
    """

    request: MetricRequest
    statistics: Sequence[Statistic] = ()
    requirements: Sequence[Requirement] = ()
    gaps: bool = False
    weights: str | None = None
    lone_column: Literal["probabilities", "scores"] | None = None
    whole_table: Table | None = None
    class_shares: Mapping[str, float] = field(default_factory=dict)

    @property
    def task(self) -> Task | None:
        """Whether the metrics that were named are for classes or for a quantity."""
        named = [*self.statistics, *(one.statistic for one in self.requirements)]
        return named[0].task if named else None


@dataclass(frozen=True)
class Measured(Result):
    """The verdict on any requirements, and the metrics that were asked for or that a page shows."""

    requirements: RequirementReport | None
    metrics: MetricReport | Report | None

    def _layout(self) -> list[Block]:
        parts = [one._layout() for one in (self.requirements, self.metrics) if one is not None]
        return [block for part in parts for block in ("", *part)][1:]

    def to_dict(self) -> dict[str, Any]:
        """Return either result as JSON values. With both, the metrics are under "report"."""
        report = self.metrics.to_dict() if self.metrics else {}
        if self.requirements is None:
            return report
        return self.requirements.to_dict() | ({"report": report} if report else {})


def measure(rows: PredictedRows, settings: MetricSettings, claims: ClaimSettings) -> Measured:
    """Summarise the rows once, for the requirements and for the metrics."""
    held_out, level = rows.held_out, claims.confidence_level
    table, setting = held_out.table, settle_metrics(rows, settings)
    requirements = [
        replace(one, by=one.by and one_line(table.find(one.by, "the requirement")))
        for one in settings.requirements
    ]
    named = [*(one.statistic for one in requirements), *settings.statistics]
    chosen = list({one.name: one for one in named}.values()) or usual_statistics(
        setting, rows.offered
    )
    chosen = [one.for_model(rows.loss_options) for one in chosen]
    for statistic in chosen:
        check_statistic(statistic, setting, rows.offered)
    if claims.for_page:
        chosen = with_curves(chosen, setting, rows.offered)
    check_rows(rows, chosen, setting)
    columns = output_columns(rows)
    summary = _summarise(held_out, chosen, setting, columns, settings.weights)
    verdict = metrics = None
    if requirements:
        verdict = judge_requirements(summary, requirements, level, rows.assumptions)
    if claims.for_page or settings.statistics or settings.gaps or not requirements:
        gaps = settings.gaps or gaps_in(requirements)
        metrics = report_on_metrics(summary, level, gaps=gaps, assumptions=rows.assumptions)
    return Measured(verdict, metrics)


def measure_loss(
    rows: PredictedRows, loss: str | None, settings: MetricSettings, claims: ClaimSettings
) -> Measured:
    """Bound one loss from above, on rows that are weighted or were drawn by class."""
    held_out, metric = rows.held_out, rows.choose_loss(loss)
    setting = replace(settle_metrics(rows, settings), threshold=None)
    statistics = loss_statistics(metric, setting)
    check_rows(rows, (), setting)
    losses = {"values": held_out.losses(rows.predictions, metric, claims.bounds)}
    summary = _summarise(held_out, statistics, setting, losses, settings.weights)
    return Measured(None, report_on_reweighted(summary, claims.confidence_level, rows.assumptions))


def output_columns(rows: PredictedRows) -> dict[str, Chunked[Any]]:
    """Return each output that the model offers, as a column."""
    return {
        name: each(lambda some, name=name: getattr(some, name), rows.predictions)
        for name, output in (("values", "predictions"), ("probabilities",) * 2, ("scores",) * 2)
        if output in rows.offered
    }


def as_outcomes(y: Any, given: dict[str, Any], setting: Setting) -> Outcomes:
    """Return a chunk's true values with those columns."""
    if (scores := given.get("scores")) is not None and scores.shape[1] == 1:
        # A lone score is the second class's.
        given["scores"] = scores[:, 0] if setting.positive else -scores[:, 0]
    return Outcomes(y, given.pop("values", None), **given)


def settle_metrics(rows: PredictedRows, settings: MetricSettings) -> Setting:
    """Settle the options for this target."""
    target, request = rows.held_out.target, settings.request
    stratified: Any = settings.class_shares or settings.whole_table
    if (classes := target.classes) is not None:
        if request.positive is not None:
            request = replace(request, positive=find_class(classes, request.positive, "--positive"))
        elif len(classes) == 2:
            # A lone column is read as the second class's.
            positive = classes[1] if settings.lone_column else last_class(classes)
            request = replace(request, positive=positive)
        is_reversed = settings.lone_column == "scores" and request.positive != classes[1]
        if is_reversed and request.threshold is not None:
            raise InputError(
                f"The scores are for class {quoted(classes[1])}, so --threshold can only predict "
                "that class. Make it --positive, or say whose scores they are with --classes."
            )
        if settings.whole_table is not None:
            stratified = _count_classes(rows.held_out, settings.whole_table)
        elif stratified:
            stratified = {
                find_class(classes, k, "--class-shares"): v for k, v in stratified.items()
            }
    return replace(request, stratified=stratified).setting(
        classes,
        rows.offered,
        is_weighted=settings.weights is not None,
        by_unit=rows.held_out.groups.units is not None,
    )


def _count_classes(held_out: HeldOut, table: Table) -> Counter[str]:
    target, classes = held_out.target, held_out.target.classes or ()
    table = rows_with_target(
        table, name := table.find(target.name, "--stratified"), target.class_keys
    )
    positions = target.read(table)
    table.refuse(name, each(lambda at: at < 0, positions), "is a class that is not the model's.")
    counts = total(lambda at: np.bincount(at, minlength=len(classes)), positions)
    return +Counter(dict(zip(classes, counts.tolist(), strict=True)))


def check_rows(rows: PredictedRows, statistics: Sequence[Statistic], setting: Setting) -> None:
    """Name the line of any row that a summary would refuse."""
    held_out, table = rows.held_out, rows.held_out.table
    name = table.find(held_out.target.name, "the model")
    refuse_overflow(table, each(lambda some: some.overflowed, rows.predictions))
    if setting.stratified is not None:
        problem = "is a class that is not the model's, so has no share of the population."
        table.refuse(name, each(lambda at: at < 0, held_out.y), problem)
    if setting.target_range is not None:
        problem = "outside --target-range, which must hold every possible value."
        table.refuse(name, outside(held_out.y, setting.target_range), f"is {problem}")
        if any(one.limits_predictions(setting) for one in statistics):
            is_outside = outside(
                each(lambda some: some.values, rows.predictions), setting.target_range
            )
            table.refuse(name, is_outside, f"has a prediction {problem}")
    for one in statistics:
        if one.loss is not None and not one.loss.is_rate:
            held_out.losses(rows.predictions, one.loss, setting.bounds)
    if statistics and held_out.target.classes is not None:
        held_out.report_new_classes()


def _summarise(
    held_out: HeldOut,
    statistics: Sequence[Statistic],
    setting: Setting,
    columns: Mapping[str, Chunked[Any]],
    weights: str | None,
) -> MetricSummary:
    if weights is not None:
        columns = {**columns, "weights": _read_weights(held_out.table, weights, setting)}

    def summarise(y: Any, *chunk: Any, subgroups: Any, units: Any) -> Any:
        rows = as_outcomes(y, dict(zip(columns, chunk, strict=True)), setting)
        return MetricSummary.of(statistics, setting, rows, subgroups, units).coarsened()

    summary: MetricSummary = held_out.groups.merged(summarise, held_out.y, *columns.values())
    return summary


def _read_weights(table: Table, name: str, setting: Setting) -> Chunked[Floats]:
    weights = table.numbers(name := table.find(name, "--weights"), "Correct the cell.")
    is_bad = each(lambda some: ~((some >= 0) & (some <= setting.max_weight)), weights)
    table.refuse(name, is_bad, "is not a weight from 0 to --max-weight.")
    return weights
