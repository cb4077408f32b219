"""`riskbound certify`: a model's certificate, from rows that it has never seen."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from riskbound.audit.metrics import find_loss
from riskbound.bounds.shift import Shift
from riskbound.checks import InputError
from riskbound.cli.claims import claim_settings, read_shares
from riskbound.cli.files import check_page
from riskbound.cli.options.certify import CertifyOptions
from riskbound.cli.terminal import deliver
from riskbound.phrases import one_line
from riskbound.progress import Progress
from riskbound.table_model.features import not_numbers
from riskbound.table_model.groups import read_groups
from riskbound.table_model.holdout.findings import certify_loss
from riskbound.table_model.holdout.fresh import predict_fresh_rows
from riskbound.table_model.holdout.scoring import HeldOut, PredictedRows
from riskbound.table_model.holdout.slices import other_columns
from riskbound.table_model.model import TableModel
from riskbound.table_model.model_file import read_model
from riskbound.table_model.predicted import read_predictions
from riskbound.table_model.target import Task, rows_with_target
from riskbound.tables.chunks import RowSelection
from riskbound.tables.reading import open_table


def run(files: Sequence[Path], options: CertifyOptions, progress: Progress) -> None:
    if not options.is_plain:
        from . import measure

        measure.run(files, options, progress)
        return
    claims, model_file = claim_settings(options), files[0] if len(files) == 2 else None
    check_usage(files, options)
    check_page(options.report, *files)
    shares = read_shares(options.shift, "--shift")
    shift = Shift.of(shares, in_shell=True) if shares else None
    model = None if model_file is None else read_model(model_file)
    task = find_loss(options.loss).task if options.loss and model is None else None
    rows = read_rows(
        model, files[-1], options, task, progress, list(filter(None, [options.shift_by]))
    )
    column = options.shift_by and one_line(rows.held_out.table.find(options.shift_by, "--shift-by"))
    claims = replace(claims, shift=shift and replace(shift, column=column))
    with progress.step("Certifying"):
        findings = certify_loss(rows, options.loss, claims)
    pages = {}
    if options.report is not None:
        from riskbound.report.table_page import render_findings

        with progress.step(f"Drawing {options.report}"):
            pages[options.report] = render_findings(findings, model, model_file=model_file)
        progress.note(f"Wrote the report to {options.report}.")
    deliver(findings.certified.reports["model"], options.json, pages)


def read_rows(
    model: TableModel | None,
    file: Path,
    options: CertifyOptions,
    task: Task | None,
    progress: Progress,
    by: Sequence[str] = (),
) -> PredictedRows:
    """Return a model file's predictions, or the table's own, with more subgroups `by`."""
    if model is not None:
        return _of_model(model, file, options, by, progress)
    return _of_predictions(file, options, by, options.task or task, progress)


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
    model: TableModel, file: Path, options: CertifyOptions, by: Sequence[str], progress: Progress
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
    by: Sequence[str],
    task: Task | None,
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
            needed=None if options.report and not options.wants_metrics else named,
        )
        n_rows, name = len(table), table.find(options.target, "--target")
        table = rows_with_target(table, name)
        target, predictions = read_predictions(
            table,
            name,
            predictions=options.predictions,
            probabilities=options.probabilities,
            classes=options.classes,
            task=task,
            scores=options.scores,
            positive=options.positive,
            names_positive=options.wants_metrics,
        )
        groups = read_groups(table, [*options.subgroups, *by], options.units)
    held_out = HeldOut(table, RowSelection(table.every_row), target, target.read(table), groups)
    offered = {
        name for name in ("predictions", "probabilities", "scores") if getattr(options, name)
    }
    slice_by = partial(other_columns, held_out, table.find_all(given, "--report"))
    return PredictedRows(
        held_out, predictions, offered, slice_by, n_without_target=n_rows - len(table)
    )
