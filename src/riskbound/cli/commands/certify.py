"""`riskbound certify`: a model's certificate, from rows that it has never seen."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from riskbound.audit.metrics import find_loss
from riskbound.checks import InputError
from riskbound.cli.claims import claim_settings
from riskbound.cli.files import check_page
from riskbound.cli.options import CertifyOptions
from riskbound.cli.terminal import deliver
from riskbound.progress import Progress
from riskbound.table_model.features import not_numbers
from riskbound.table_model.groups import read_groups
from riskbound.table_model.holdout.findings import ClaimSettings, Findings, certify_predictions
from riskbound.table_model.holdout.fresh import certify_model
from riskbound.table_model.holdout.scoring import HeldOut, choose_loss
from riskbound.table_model.holdout.slices import other_columns
from riskbound.table_model.model_file import read_model
from riskbound.table_model.predicted import read_predictions
from riskbound.table_model.target import rows_with_target
from riskbound.tables.chunks import Selection
from riskbound.tables.reading import open_table


def run(files: Sequence[Path], options: CertifyOptions, progress: Progress) -> None:
    claims, model_file = claim_settings(options), files[0] if len(files) == 2 else None
    _check_usage(files, options)
    check_page(options.report, *files)
    if model_file is None:
        findings = _of_predictions(files[0], options, claims, progress)
    else:
        findings = _of_model(model_file, files[1], options, claims, progress)
    pages = {}
    if options.report is not None:
        from riskbound.report.table_page import render_findings

        with progress.step(f"Drawing {options.report}"):
            pages[options.report] = render_findings(findings, model_file=model_file)
        progress.note(f"Wrote the report to {options.report}.")
    deliver(findings.certified.reports["model"], options.json, pages)


def _check_usage(files: Sequence[Path], options: CertifyOptions) -> None:
    if options.no_subgroups and options.subgroups:
        raise InputError("Give --subgroups or --no-subgroups, not both.")
    predicted = options.predictions or options.probabilities
    is_model = len(files) == 2 and not (predicted or options.task)
    if not is_model and not (len(files) == 1 and options.target and predicted):
        raise InputError(
            "Use `riskbound certify MODEL FILE`, or for a table of another model's predictions "
            "`riskbound certify FILE --target COL` with --predictions COL or --probabilities COL."
        )
    if options.classes and not options.probabilities:
        raise InputError("--classes applies only with --probabilities.")
    if options.probabilities and options.task == "regress":
        raise InputError("--probabilities are of classes, so do not suit --task regress.")


def _of_model(
    model_file: Path, file: Path, options: CertifyOptions, claims: ClaimSettings, progress: Progress
) -> Findings:
    model = read_model(model_file)
    if options.target is not None:
        model = replace(model, target=replace(model.target, name=options.target))
    wanted = [model.target.name, *model.needs]
    groups = filter(None, [*options.subgroups, *model.subgroups, options.units, model.units])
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
    return certify_model(
        model,
        table,
        options.loss,
        claims,
        subgroups=options.subgroups if options.subgroups or options.no_subgroups else None,
        units=options.units,
        rows_are_independent=options.no_units,
    )


def _of_predictions(
    file: Path, options: CertifyOptions, claims: ClaimSettings, progress: Progress
) -> Findings:
    assert options.target is not None
    labels = list(filter(None, [options.target, options.predictions, options.units]))
    given, task = [*labels, *options.probabilities], options.task
    named = [*given, *options.subgroups]
    with progress.step(f"Reading {file}"):
        table = open_table(
            file,
            named,
            options.reading,
            progress,
            labels=[*labels, *options.subgroups],
            needed=None if options.report else named,
        )
        table = rows_with_target(table, name := table.find(options.target, "--target"))
        target, predictions = read_predictions(
            table,
            name,
            predictions=options.predictions,
            probabilities=options.probabilities,
            classes=options.classes,
            task=task or (find_loss(options.loss).task if options.loss else None),
        )
        groups = read_groups(table, options.subgroups, options.units)
    held_out = HeldOut(table, Selection(table.every_row), target, target.read(table), groups)
    metric = choose_loss(options.loss, target, has_probabilities=bool(options.probabilities))
    slice_by = other_columns(held_out, table.find_all(given, "--report")) if options.report else {}
    with progress.step("Certifying"):
        return certify_predictions(
            held_out, {"model": predictions}, metric, claims, slice_by=slice_by
        )
