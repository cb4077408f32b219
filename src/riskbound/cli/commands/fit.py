"""`riskbound fit`: a plain and a robust model, certified together on held-out rows."""

from dataclasses import replace
from pathlib import Path

from riskbound.checks import InputError
from riskbound.cli.claims import claim_settings
from riskbound.cli.cluster import connect
from riskbound.cli.files import check_output, check_page
from riskbound.cli.fit_settings import fit_settings, holdout_settings, terms_of, tune_settings
from riskbound.cli.options.fit import FitOptions
from riskbound.cli.terminal import deliver
from riskbound.progress import Progress
from riskbound.solver.losses import loss_class, loss_names
from riskbound.table_model.holdout.calibrating import with_calibration
from riskbound.table_model.holdout.fitting import fit_and_certify, hold_out
from riskbound.table_model.model_file import model_as_json
from riskbound.table_model.training_set import Roles
from riskbound.tables.folders import is_named_like_a_table
from riskbound.tables.reading import open_table


def run(file: Path, options: FitOptions, progress: Progress) -> None:
    claims, holdout = claim_settings(options), holdout_settings(options)
    settings, tune, out = fit_settings(options), tune_settings(options), options.out
    _check_outputs(file, options)
    task = options.task or (options.fit_loss and loss_class(options.fit_loss).task)
    roles = Roles(**{k: v for k, v in vars(options).items() if k in Roles.__annotations__})
    wanted = [roles.target, *roles.subgroups, *roles.drop, *filter(None, [roles.units])]
    with connect(options.scheduler) as client:
        with progress.step(f"Reading {file}"):
            labels = [*wanted, *roles.categories]
            table = open_table(file, wanted, options.reading, progress, labels=labels)
        with progress.step(f"Studying the columns of {len(table):,} rows"):
            data = hold_out(table, roles, task, terms_of(options), holdout)  # type: ignore[arg-type]
        if options.fit_loss is None and data.target.classes is not None:
            settings = replace(settings, loss=loss_names("classify")[0])
        report = fit_and_certify(
            data, settings, tune, holdout, options.loss, claims, n_rows=len(table), client=client
        )
    files, remarks = {}, ["It was not saved; use --out model.json."]
    model = report.trained.as_model(options.seed) if out or options.report else None
    if model and out is not None:
        with progress.step(f"Saving {out}"):
            if holdout.by is None:
                model = with_calibration(model, data, claims.confidence_level)
            files[out] = model_as_json(model)
        remarks = [f"Saved it to {out}."]
    if options.report is not None:
        from riskbound.report.table_page import render_findings

        with progress.step(f"Drawing {options.report}"):
            files[options.report] = render_findings(
                report.findings,
                model,
                remarks=report.describe_for_page(),
                tuning=report.trained.tuning,
            )
        remarks.append(f"Wrote the report to {options.report}.")
    deliver(report, options.json, files, *remarks)


def _check_outputs(file: Path, options: FitOptions) -> None:
    check_output(options.out, "--out", file)
    check_page(options.report, file)
    if options.out and options.report and options.out.resolve() == options.report.resolve():
        raise InputError("--out and --report name the same file.")
    if options.out is not None and is_named_like_a_table(options.out):
        raise InputError(f"--out {options.out} is named like a table; a model is a .json file.")
