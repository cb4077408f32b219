"""Feeding a monitor a table of predictions, period by period."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from riskbound.audit.metrics.means import MeanLoss
from riskbound.audit.metrics.registry import check_statistic
from riskbound.audit.metrics.setting import Setting
from riskbound.audit.metrics.statistic import Statistic
from riskbound.audit.targets import target_assumptions
from riskbound.bounds import Monitor, Summary, summarise
from riskbound.checks import InputError, check_number
from riskbound.phrases import counted, listed, quoted
from riskbound.results.monitoring import MonitorReport
from riskbound.table_model.model import TableModel
from riskbound.table_model.periods import read_periods
from riskbound.tables.chunks import Chunked

from .measuring import MetricSettings, as_outcomes, check_rows, output_columns, settle_metrics
from .scoring import PredictedRows

_UNPROVED = "share", "gaps", "stratified", "class_shares", "weights", "max_weight", "shift"
_LEFT_OUT = "rows with no target"
_OPTIONS = {
    "name": "the metric",
    "bounds": "--bounds",
    "cap": "--cap",
    "confidence_level": "the level",
}


@dataclass(frozen=True, kw_only=True)
class WatchSettings:
    """The options of `riskbound watch` of these names. `notes` must match the state's."""

    time: str
    every: str | None
    limit: float
    loss: str | None
    state: Path | None
    confidence_level: float
    notes: dict[str, str]

    @classmethod
    def of(cls, options: Mapping[str, Any], model: TableModel | None) -> Self:
        """Check the options, and note the model and the units by which a state is recognised."""
        if unproved := [name.replace("_", "-") for name in _UNPROVED if options[name]]:
            raise InputError(f"A monitor watches a plain mean, so it takes no --{unproved[0]}.")
        if (state := options["state"]) is not None and state.suffix.lower() != ".json":
            raise InputError(f"--state {state} must have a name that ends in .json.")
        notes = {"model": "", "units": options["units"] or ""}
        if model is not None:
            notes["model"] = hashlib.sha256(model.predictor.intercepts.tobytes()).hexdigest()[:12]
            if model.units and not (options["units"] or options["no_units"]):
                notes["units"] = model.units
        return cls(**{k: v for k, v in options.items() if k in cls.__annotations__}, notes=notes)


@dataclass(frozen=True)
class _ByPeriod:
    summaries: dict[int, Summary]

    def merge(self, other: "_ByPeriod") -> "_ByPeriod":
        for period, one in other.summaries.items():
            earlier = self.summaries.get(period)
            self.summaries[period] = earlier.merge(one) if earlier else one
        return self


def watch(rows: PredictedRows, metrics: MetricSettings, settings: WatchSettings) -> Monitor:
    """Return the saved monitor, or a new one, once it has seen the table's periods."""
    table, setting = rows.held_out.table, settle_metrics(rows, metrics)
    if len(metrics.statistics) > 1:
        raise InputError("A monitor has one --limit, so it watches one metric or loss.")
    (statistic,) = metrics.statistics or [MeanLoss.of(rows.choose_loss(settings.loss))]
    statistic = statistic.for_model(rows.loss_options)
    check_statistic(statistic, setting, rows.offered)
    if not statistic.is_mean_of_rows(setting) or statistic.higher_is_better is None:
        raise InputError(
            f"No monitor is proved for {statistic.name} here. Watch a loss or accuracy; or one "
            "class's recall, precision, specificity or false_positive_rate."
        )
    if not np.isfinite(statistic.range(setting)).all():
        raise InputError(
            f"A monitor needs a loss with a limit, and the {statistic.prose} has none. Give --cap, "
            "chosen beforehand, to watch the capped loss; or declare its range with --bounds."
        )
    check_rows(rows, [statistic], setting)
    labels, periods, every = read_periods(
        table, table.find(settings.time, "--time"), settings.every
    )
    monitor = _open(
        statistic, setting, replace(settings, notes=settings.notes | {"period length": every})
    )
    seen = set(map(str.casefold, monitor.periods))
    if repeated := [label for label in labels if label.casefold() in seen]:
        raise InputError(
            f"{settings.state} has already seen {counted(len(repeated), 'period')} of this table "
            f"({listed(repeated, 4)}), whose rows would count twice. Give only new, whole periods; "
            "or leave out --state, to go through the whole table afresh."
        )
    summaries = _summarise(rows, statistic, setting, periods, monitor.settings)
    for period, summary in sorted(summaries.items()):
        # Copies of a row count once, but another table may have none, so they are not units.
        monitor.update(summary if settings.notes["units"] else summary.as_rows(), labels[period])
    if empty := [label for period, label in enumerate(labels) if period not in summaries]:
        table.progress.note(f"No row counts towards {statistic.name} in {listed(empty)}.")
    if rows.n_without_target:
        monitor.notes[_LEFT_OUT] = str(_n_left_out(monitor) + rows.n_without_target)
    return monitor


def report_on_watched(monitor: Monitor) -> MonitorReport:
    """Return the report, which counts the rows with no target in earlier tables too."""
    report, more = monitor.report(), target_assumptions(_n_left_out(monitor))
    return replace(report, assumptions=(*report.assumptions, *more))


def _n_left_out(monitor: Monitor) -> int:
    return int(monitor.notes.get(_LEFT_OUT, 0))


def _open(statistic: Statistic, setting: Setting, settings: WatchSettings) -> Monitor:
    low, high = statistic.range(setting)
    uncapped = replace(setting, cap=None, by_unit=False)
    monitor = Monitor(
        check_number(settings.limit, "--limit", low=low, high=high, open_low=True, open_high=True),
        bounds=(bounds := statistic.range(uncapped)),
        cap=high if high < bounds[1] else None,
        higher_is_better=bool(statistic.higher_is_better),
        name=statistic.target(uncapped),
        confidence_level=settings.confidence_level,
    )
    monitor.notes = settings.notes
    if settings.state is None or not settings.state.exists():
        return monitor
    saved = Monitor.load(settings.state)
    then = settings.notes | saved.settings | saved.notes
    for key, now in (monitor.settings | settings.notes).items():
        if then[key] != now:
            raise InputError(
                f"{settings.state} was started with {_OPTIONS.get(key, f'the {key}')} "
                f"{quoted(str(then[key] or 'none'))}, and this run has "
                f"{quoted(str(now or 'none'))}. Use the same, or start a new --state file."
            )
    return saved


def _summarise(
    rows: PredictedRows,
    statistic: Statistic,
    setting: Setting,
    periods: Chunked[NDArray[Any]],
    options: dict[str, Any],
) -> dict[int, Summary]:
    columns = output_columns(rows)

    def by_period(y: Any, codes: Any, *chunk: Any, subgroups: Any, units: Any) -> Any:
        outcomes = as_outcomes(y, dict(zip(columns, chunk, strict=True)), setting)
        outcomes = replace(outcomes, predicted=setting.predicting(outcomes))
        values, counted_rows = statistic.row_values(outcomes, setting)
        order = counted_rows[codes[counted_rows].argsort(kind="stable")]
        runs: Sequence[Any] = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
        # Many small slices are quicker to read from NumPy than from polars.
        labels = {name: one.to_numpy() for name, one in (subgroups or {}).items()}
        summaries = {
            int(codes[at[0]]): summarise(
                values[at],
                bounds=options["bounds"],
                cap=options["cap"],
                subgroups={name: one[at] for name, one in labels.items()} or None,
                units=None if units is None else units[at],
            )
            for at in runs
            if at.size
        }
        return _ByPeriod(summaries)

    held_out = rows.held_out
    found: _ByPeriod = held_out.groups.merged(by_period, held_out.y, periods, *columns.values())
    return found.summaries
