"""`riskbound watch`: an alarm when a model's loss or rate passes its limit."""

from collections.abc import Sequence
from pathlib import Path

from riskbound.checks import InputError
from riskbound.cli.claims import claim_settings
from riskbound.cli.files import check_output, check_page
from riskbound.cli.metric_settings import metric_settings
from riskbound.cli.options import WatchOptions
from riskbound.cli.terminal import deliver
from riskbound.progress import Progress
from riskbound.table_model.holdout.watching import WatchSettings, describe_source, watch
from riskbound.table_model.model_file import read_model

from .certify import check_usage, read_rows

_UNPROVED = "share", "gaps", "stratified", "class_shares", "weights", "max_weight", "shift"


def run(files: Sequence[Path], options: WatchOptions, progress: Progress) -> int:
    claim_settings(options)
    check_usage(files, options, "watch")
    if unproved := [name.replace("_", "-") for name in _UNPROVED if getattr(options, name)]:
        raise InputError(f"A monitor watches a plain mean, so it takes no --{unproved[0]}.")
    check_output(options.state, "--state", *files)
    check_page(options.report, *files)
    if options.state is not None and options.state.suffix.lower() != ".json":
        raise InputError(f"--state {options.state} must have a name that ends in .json.")
    model = read_model(files[0]) if len(files) == 2 else None
    asked = metric_settings(options, ())
    rows = read_rows(model, files[-1], options, asked.task, progress)
    same = {k: v for k, v in vars(options).items() if k in WatchSettings.__annotations__}
    notes = describe_source(model, options.units, options.no_units)
    with progress.step("Watching"):
        monitor = watch(rows, asked, WatchSettings(**same, notes=notes))
    report, outputs = monitor.report(), {options.state: monitor.state()} if options.state else {}
    if options.report is not None:
        from riskbound.report.monitoring import render_watched

        outputs[options.report] = render_watched(report, rows.held_out.table)
        progress.note(f"Wrote the report to {options.report}.")
    deliver(report, options.json, outputs)
    return int(monitor.alarm)
