"""`riskbound bound`: a certificate for the mean of a column."""

from functools import partial
from pathlib import Path
from typing import Any

from riskbound.audit.claims import bound_column
from riskbound.bounds import summarise
from riskbound.checks import InputError
from riskbound.cli.claims import claim_settings
from riskbound.cli.files import check_page
from riskbound.cli.options.columns import BoundOptions
from riskbound.progress import Progress
from riskbound.table_model.groups import read_groups

from .columns import open_columns, show
from .values import read_values


def run(file: Path, options: BoundOptions, progress: Progress) -> None:
    claims, proxy = claim_settings(options), list(filter(None, [options.proxy]))
    check_page(options.report, file)
    if options.share is not None and options.side == "lower":
        raise InputError("--share bounds the highest values from above; use --side upper or both.")
    with progress.step(f"Reading {file}"):
        table = open_columns(file, [options.column, *proxy], options, progress)
        name = table.find(options.column, "--column")
        values = read_values(table, name, options.bounds, has_gaps=bool(proxy))
        proxies = [read_values(table, table.find(one, "--proxy"), options.bounds) for one in proxy]
        groups = read_groups(table, options.subgroups, options.units)
    with progress.step("Certifying"):
        if proxies:
            from riskbound.table_model.holdout.proxies import bound_by_proxy

            result = bound_by_proxy(name, [values, *proxies], groups, claims, options.side)
        else:
            held = groups.merged(partial(summarise, bounds=options.bounds, cap=options.cap), values)
            asked: Any = {"share": claims.share, "confidence_level": claims.confidence_level}
            result = bound_column(held, name, side=options.side, **asked)
    show(result, table, options)
