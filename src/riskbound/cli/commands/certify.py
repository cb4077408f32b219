"""`riskbound certify`: a model's certificate, from rows that it has never seen."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

from riskbound.checks import InputError
from riskbound.cli.options import CertifyOptions
from riskbound.cli.terminal import say_json
from riskbound.cli.wording import Progress, note
from riskbound.files import write_atomically
from riskbound.phrases import listed, printable, quoted
from riskbound.table_model.features import Column, not_numbers, note_unknown_labels, read_columns
from riskbound.table_model.groups import Groups, read_groups
from riskbound.table_model.linear import Predictions
from riskbound.table_model.model import Model
from riskbound.table_model.model_file import load_model
from riskbound.table_model.predicted import read_predictions
from riskbound.table_model.target import rows_with_target
from riskbound.tables.chunks import Chunked, Selection, any_row, each, total
from riskbound.tables.reading import open_table
from riskbound.tables.table import Table

from .claims import check_claim_options
from .claims_page import check_page
from .findings import certify_together
from .page import render_page
from .scoring import CLASS_LOSSES, HeldOut, choose_loss
from .slices import feature_columns, other_columns

_MOST_TRAINING_SHARE = 0.2
# The rows, their predictions, and the columns by which to look for weak spots.
_Scored: TypeAlias = tuple[HeldOut, Chunked[Predictions], dict[str, Chunked[Column]]]


def run(files: Sequence[Path], options: CertifyOptions) -> None:
    check_claim_options(options)
    _check_usage(files, options)
    check_page(options, *files)
    progress, model_file = Progress(), files[0] if len(files) == 2 else None
    if model_file is None:
        held_out, predicted, slice_by = _read_predicted(files[0], options, progress)
    else:
        held_out, predicted, slice_by = _apply_model(model_file, files[1], options, progress)
    has_probabilities = predicted[0].probabilities is not None
    loss = choose_loss(options.loss, held_out.target, has_probabilities=has_probabilities)
    predictions = {"model": predicted}
    with progress.step("Certifying"):
        findings = certify_together(held_out, predictions, loss, options, slice_by=slice_by)
    if options.report is not None:
        with progress.step(f"Drawing {options.report}"):
            page = render_page(held_out, predictions, findings, model_file=model_file)
            write_atomically({options.report: page})
        note(f"Wrote the report to {options.report}.")
    report = findings.reports["model"]
    if options.json:
        say_json(report.to_dict())
    else:
        print(printable(str(report)))


def _check_usage(files: Sequence[Path], options: CertifyOptions) -> None:
    if (options.no_units and options.units) or (options.no_subgroups and options.subgroups):
        raise InputError("Give --units or --no-units, and --subgroups or --no-subgroups; not both.")
    predicted = options.predictions or options.probabilities
    is_model = len(files) == 2 and not (options.target or predicted or options.task)
    if not is_model and not (len(files) == 1 and options.target and predicted):
        raise InputError(
            "Use `riskbound certify MODEL FILE`, or for a table of another model's predictions "
            "`riskbound certify FILE --target COL` with --predictions COL or --probabilities COL."
        )
    if options.classes and not options.probabilities:
        raise InputError("--classes applies only with --probabilities.")
    if options.probabilities and options.task == "regress":
        raise InputError("--probabilities are of classes, so do not suit --task regress.")


def _read_predicted(file: Path, options: CertifyOptions, progress: Progress) -> _Scored:
    assert options.target is not None
    with progress.step(f"Reading {file}"):
        given = [options.target, options.predictions, *options.probabilities, options.units]
        wanted = list(filter(None, given))
        named = [*wanted, *options.subgroups]
        labels = [options.target, options.predictions, options.units, *options.subgroups]
        table = open_table(
            file,
            named,
            options.reading,
            progress,
            labels=list(filter(None, labels)),
            needed=None if options.report else named,
        )
        name = table.find(options.target, "--target")
        table = rows_with_target(table, name)
        target, predictions = read_predictions(
            table,
            name,
            predictions=options.predictions,
            probabilities=options.probabilities,
            classes=options.classes,
            task=options.task
            or (options.loss and ("classify" if options.loss in CLASS_LOSSES else "regress")),
        )
        groups = read_groups(table, options.subgroups, options.units)
    held_out = HeldOut(table, Selection(table.every_row), target, target.read(table), groups)
    left_out = table.find_all(wanted, "--report")
    return held_out, predictions, other_columns(held_out, left_out) if options.report else {}


def _apply_model(
    model_file: Path, file: Path, options: CertifyOptions, progress: Progress
) -> _Scored:
    model = load_model(model_file)
    with progress.step(f"Reading {file}"):
        wanted = [model.target.name, *(feature.name for feature in model.features)]
        groups_named = [*options.subgroups, *model.subgroups, options.units, model.units]
        labels = [model.target.name, *not_numbers(model.features), *filter(None, groups_named)]
        table = open_table(
            file,
            wanted,
            options.reading,
            progress,
            labels=labels,
            needed=[*wanted, *labels],
            most_rows=model.predictor.most_rows,
        )
        name = table.find(model.target.name, "the model")
        table = rows_with_target(table, name, model.target.class_keys)
        columns, y = read_columns(model.features, table), model.target.read(table)
        note_unknown_labels(model.features, columns, table)
        groups = _read_groups(model, table, options)
    if model.target.classes is not None and not any_row(each(lambda at: at >= 0, y)):
        raise InputError(
            f"Column {quoted(name)} of {file} holds {listed(list(table.labels(name).spellings))}, "
            f"but the model's classes are {listed(model.target.classes)}. Use the same labels."
        )
    with progress.step("Looking for training rows"):
        _refuse_training_rows(model, file, columns, y)
    predictions = model.predictor.predict(model.features, columns)
    held_out = HeldOut(table, Selection(table.every_row), model.target, y, groups)
    slice_by = feature_columns(held_out, model.features) if options.report else {}
    return held_out, predictions, slice_by


def _read_groups(model: Model, table: Table, options: CertifyOptions) -> Groups:
    """Fall back on the model's own subgroups and units."""
    subgroups, units = list(options.subgroups), options.units
    if not subgroups and not options.no_subgroups:
        subgroups = [name for name in model.subgroups if table.has(name)]
        if absent := [name for name in model.subgroups if not table.has(name)]:
            note(f"The model's subgroups {listed(absent)} are not in this file, so have no bounds.")
    if units is None and model.units is not None and not options.no_units:
        units = model.units
        # Ignoring the units would make the certificate too narrow, so that is the user's call.
        if not table.has(units):
            raise InputError(
                f"The model was fitted with --units {quoted(units)}, which {table.path} lacks. "
                "Name this file's column with --units, or give --no-units if its rows are "
                "independent."
            )
        note(f"The units are {quoted(units)}, as in fitting; they must be new to the model.")
    return read_groups(table, subgroups, units)


def _refuse_training_rows(
    model: Model, file: Path, columns: list[Chunked[Column]], y: Chunked[Column]
) -> None:
    share = model.fingerprint.training_share(columns, y)
    if share >= _MOST_TRAINING_SHARE:
        raise InputError(
            f"{file} is largely training data: about {share:.0%} of it matches what the model "
            "was fitted to, so a certificate from it would be false. Use fresh rows, or the "
            "certificate that `riskbound fit` printed for its held-out rows."
        )
    if share:
        note(
            f"About {max(share, 0.01):.0%} of these rows are also training rows. If they are "
            "copies, the certificate is too favourable; remove them."
        )
    elif total(len, y) < model.fingerprint.fewest_rows_recognised():
        note("There are too few rows to check that they are not training rows.")
