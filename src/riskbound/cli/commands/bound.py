"""`riskbound bound`: a certificate for the mean of a column."""

from functools import partial
from pathlib import Path

from riskbound.audit.claims import bound_column
from riskbound.bounds import summarise
from riskbound.checks import InputError
from riskbound.cli.claims import claim_settings
from riskbound.cli.files import check_page
from riskbound.cli.options import BoundOptions
from riskbound.progress import Progress
from riskbound.table_model.groups import read_groups

from .columns import open_columns, show
from .values import read_values


def run(file: Path, options: BoundOptions, progress: Progress) -> None:
    level = claim_settings(options).confidence_level
    check_page(options.report, file)
    if options.share is not None and options.side == "lower":
        raise InputError("--share bounds the highest values from above; use --side upper or both.")
    with progress.step(f"Reading {file}"):
        table = open_columns(file, [options.column], options, progress)
        name = table.find(options.column, "--column")
        values = read_values(table, name, options.bounds)
        groups = read_groups(table, options.subgroups, options.units)
    with progress.step("Certifying"):
        summary = groups.merged(partial(summarise, bounds=options.bounds, cap=options.cap), values)
        result = bound_column(
            summary, name, side=options.side, share=options.share, confidence_level=level
        )
    show(result, table, options)
