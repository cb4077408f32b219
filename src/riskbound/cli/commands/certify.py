"""`riskbound certify`: a model's certificate, from rows that it has never seen."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from riskbound.audit.requirements import Requirement
from riskbound.audit.reweighted import refuse_tail
from riskbound.bounds.shift import Shift
from riskbound.checks import InputError
from riskbound.cli.claims import claim_settings
from riskbound.cli.files import check_page
from riskbound.cli.metric_settings import metric_settings, read_shares
from riskbound.cli.options import CertifyOptions
from riskbound.cli.terminal import deliver
from riskbound.phrases import one_line
from riskbound.progress import Progress
from riskbound.table_model.features import not_numbers
from riskbound.table_model.groups import read_groups
from riskbound.table_model.holdout.findings import certify_loss
from riskbound.table_model.holdout.fresh import predict_fresh_rows
from riskbound.table_model.holdout.measuring import MetricSettings, measure, measure_loss
from riskbound.table_model.holdout.scoring import HeldOut, PredictedRows
from riskbound.table_model.holdout.slices import other_columns
from riskbound.table_model.model import TableModel
from riskbound.table_model.model_file import read_model
from riskbound.table_model.predicted import read_predictions
from riskbound.table_model.target import Task, rows_with_target
from riskbound.tables.chunks import Selection
from riskbound.tables.reading import open_table


def run(
    files: Sequence[Path],
    options: CertifyOptions,
    progress: Progress,
    requirements: Sequence[Requirement] = (),
) -> Any:
    claims, model_file = claim_settings(options), files[0] if len(files) == 2 else None
    check_usage(files, options)
    check_page(options.report, *files, *filter(None, [options.stratified]))
    asked = metric_settings(options, requirements)
    wants_metrics = _wants_metrics(options, asked)
    is_plain = not any(
        [options.stratified, options.class_shares, options.weights, options.max_weight]
    )
    if wants_metrics or not is_plain:
        refuse_tail(options.share, options.shift, in_shell=True)
    shares = read_shares(options.shift, "--shift")
    shift = Shift.of(shares, in_shell=True) if shares else None
    model = None if model_file is None else read_model(model_file)
    rows = read_rows(model, files[-1], options, asked, progress)
    column = options.shift_by and one_line(rows.held_out.table.find(options.shift_by, "--shift-by"))
    claims = replace(claims, shift=shift and replace(shift, column=column))
    if options.stratified is not None:
        with progress.step(f"Reading {options.stratified}"):
            names = [rows.held_out.target.name]
            whole = open_table(
                options.stratified, names, options.reading, progress, labels=names, needed=names
            )
        asked = replace(asked, whole_table=whole)
    result: Any
    with progress.step("Certifying"):
        if wants_metrics:
            result = measure(rows, asked, claims)
        elif is_plain:
            result = (findings := certify_loss(rows, options.loss, claims)).certified.reports[
                "model"
            ]
        else:
            result = measure_loss(rows, options.loss, asked, claims)
    pages = {}
    if options.report is not None:
        from riskbound.report.metric_page import render_measured
        from riskbound.report.table_page import render_findings

        with progress.step(f"Drawing {options.report}"):
            if is_plain and not wants_metrics:
                pages[options.report] = render_findings(findings, model, model_file=model_file)
            else:
                others = {"Model": model_file, "Whole table": options.stratified}
                others["Requirements"] = getattr(options, "requirements", None)
                pages[options.report] = render_measured(result, rows.held_out, model, others)
        progress.note(f"Wrote the report to {options.report}.")
    is_verdict_alone = requirements and not (asked.statistics or options.gaps)
    deliver(result.requirements if is_verdict_alone else result, options.json, pages)
    return result


def _wants_metrics(options: CertifyOptions, asked: MetricSettings) -> bool:
    named = [asked.requirements, options.metrics, options.gaps, options.scores]
    return any(named) or asked.request.implies_metrics


def read_rows(
    model: TableModel | None,
    file: Path,
    options: CertifyOptions,
    asked: MetricSettings,
    progress: Progress,
) -> PredictedRows:
    """Return a model file's predictions, or the table's own."""
    by = list(filter(None, [options.shift_by, *(one.by for one in asked.requirements)]))
    if model is not None:
        return _of_model(model, file, options, by, progress)
    statistics = [*asked.statistics, *(one.statistic for one in asked.requirements)]
    task = options.task or next((one.task for one in statistics), None)
    return _of_predictions(file, options, by, task, _wants_metrics(options, asked), progress)


def check_usage(files: Sequence[Path], options: CertifyOptions, command: str = "certify") -> None:
    if options.shift_by and not options.shift:
        raise InputError("--shift-by applies only with --shift.")
    if options.no_subgroups and options.subgroups:
        raise InputError("Give --subgroups or --no-subgroups, not both.")
    predicted = options.predictions or options.probabilities or options.scores
    is_model = len(files) == 2 and not (predicted or options.task)
    if not is_model and not (len(files) == 1 and options.target and predicted):
        raise InputError(
            f"Use `riskbound {command} MODEL FILE`, or for a table of another model's predictions "
            f"`riskbound {command} FILE --target COL` with --predictions COL or "
            "--probabilities COL."
        )
    if options.scores and options.probabilities:
        raise InputError("Give --scores or --probabilities, not both.")
    if options.classes and not (options.probabilities or options.scores):
        raise InputError("--classes applies only with --probabilities.")
    if options.probabilities and options.task == "regress":
        raise InputError("--probabilities are of classes, so do not suit --task regress.")


def _of_model(
    model: TableModel, file: Path, options: CertifyOptions, by: list[str], progress: Progress
) -> PredictedRows:
    if options.target is not None:
        model = replace(model, target=replace(model.target, name=options.target))
    wanted = [model.target.name, *model.needs, *filter(None, [options.weights, options.time])]
    groups = filter(None, [*options.subgroups, *by, *model.subgroups, options.units, model.units])
    labels = [model.target.name, *not_numbers(model.features), *groups]
    with progress.step(f"Reading {file}"):
        table = open_table(
            file,
            wanted,
            options.reading,
            progress,
            labels=labels,
            needed=[*wanted, *labels],
            most_rows=model.predictor.most_rows,
        )
    return predict_fresh_rows(
        model,
        table,
        more_subgroups=by,
        subgroups=options.subgroups if options.subgroups or options.no_subgroups else None,
        units=options.units,
        rows_are_independent=options.no_units,
    )


def _of_predictions(
    file: Path,
    options: CertifyOptions,
    by: list[str],
    task: Task | None,
    wants_metrics: bool,
    progress: Progress,
) -> PredictedRows:
    assert options.target is not None
    labels = list(filter(None, [options.target, options.predictions, options.units]))
    given = [*labels, *options.probabilities, *filter(None, [options.scores, options.weights])]
    named = [*given, *options.subgroups, *by, *filter(None, [options.time])]
    with progress.step(f"Reading {file}"):
        table = open_table(
            file,
            named,
            options.reading,
            progress,
            labels=[*labels, *options.subgroups, *by],
            needed=None if options.report and not wants_metrics else named,
        )
        table = rows_with_target(table, name := table.find(options.target, "--target"))
        target, predictions = read_predictions(
            table,
            name,
            predictions=options.predictions,
            probabilities=options.probabilities,
            classes=options.classes,
            task=task,
            scores=options.scores,
            positive=options.positive,
            names_positive=wants_metrics,
        )
        groups = read_groups(table, [*options.subgroups, *by], options.units)
    held_out = HeldOut(table, Selection(table.every_row), target, target.read(table), groups)
    offered = {
        name for name in ("predictions", "probabilities", "scores") if getattr(options, name)
    }
    slice_by = partial(other_columns, held_out, table.find_all(given, "--report"))
    return PredictedRows(held_out, predictions, offered, slice_by)
