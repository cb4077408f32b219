"""`certify` and `check` on metrics, or on rows that are weighted or were drawn by class."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from riskbound.audit.requirements import Requirement
from riskbound.audit.reweighted import refuse_tail
from riskbound.cli.claims import claim_settings
from riskbound.cli.files import check_page
from riskbound.cli.metric_settings import metric_settings
from riskbound.cli.options.certify import CertifyOptions
from riskbound.cli.terminal import deliver
from riskbound.progress import Progress
from riskbound.table_model.holdout.measuring import Measured, measure, measure_loss
from riskbound.table_model.model_file import read_model
from riskbound.tables.reading import open_table

from .certify import check_usage, read_rows


def run(
    files: Sequence[Path],
    options: CertifyOptions,
    progress: Progress,
    needs: Sequence[Requirement] = (),
) -> Measured:
    claims, asked = claim_settings(options), metric_settings(options, needs)
    whole = options.stratified
    check_usage(files, options, "check" if needs else "certify")
    check_page(options.report, *files, *filter(None, [whole]))
    refuse_tail(options.share, options.shift, in_shell=True)
    model = read_model(files[0]) if len(files) == 2 else None
    by = [one.by for one in needs if one.by is not None]
    rows = read_rows(model, files[-1], options, asked.task, progress, by)
    if whole is not None:
        with progress.step(f"Reading {whole}"):
            name = [rows.held_out.target.name]
            table = open_table(whole, name, options.reading, progress, labels=name, needed=name)
        asked = replace(asked, whole_table=table)
    with progress.step("Certifying"):
        found = (
            measure(rows, asked, claims)
            if options.wants_metrics
            else measure_loss(rows, options.loss, asked, claims)
        )
    pages = {}
    if options.report is not None:
        from riskbound.report.metric_page import render_measured

        others = {"Model": files[0] if model else None, "Whole table": whole}
        with progress.step(f"Drawing {options.report}"):
            pages[options.report] = render_measured(found, rows.held_out, model, others)
        progress.note(f"Wrote the report to {options.report}.")
    is_verdict_alone = needs and not (asked.statistics or options.gaps)
    deliver(found.requirements if is_verdict_alone else found, options.json, pages)
    return found
