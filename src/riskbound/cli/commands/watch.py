"""`riskbound watch`: an alarm when a model's loss or rate passes its limit."""

from collections.abc import Sequence
from pathlib import Path

from riskbound.cli.claims import claim_settings
from riskbound.cli.files import check_output, check_page
from riskbound.cli.metric_settings import metric_settings
from riskbound.cli.options.certify import WatchOptions
from riskbound.cli.terminal import deliver
from riskbound.progress import Progress
from riskbound.table_model.holdout.watching import WatchSettings, report_on_watched, watch
from riskbound.table_model.model_file import read_model

from .certify import check_usage, read_rows


def run(files: Sequence[Path], options: WatchOptions, progress: Progress) -> int:
    claim_settings(options)
    check_usage(files, options, "watch")
    check_output(options.state, "--state", *files)
    check_page(options.report, *files)
    model = read_model(files[0]) if len(files) == 2 else None
    asked, settings = metric_settings(options, ()), WatchSettings.of(vars(options), model)
    rows = read_rows(model, files[-1], options, asked.task, progress)
    with progress.step("Watching"):
        monitor = watch(rows, asked, settings)
    report = report_on_watched(monitor)
    outputs = {options.state: monitor.state()} if options.state else {}
    if options.report is not None:
        from riskbound.report.monitoring import render_watched

        outputs[options.report] = render_watched(report, rows.held_out.table)
        progress.note(f"Wrote the report to {options.report}.")
    deliver(report, options.json, outputs)
    return int(monitor.alarm)
