"""`riskbound compare`: which of several models is better, from their losses or scores."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from riskbound.audit.claims import compare_columns
from riskbound.bounds import summarise_pair
from riskbound.checks import InputError
from riskbound.cli.claims import claim_settings
from riskbound.cli.files import check_page
from riskbound.cli.options.columns import CompareOptions
from riskbound.phrases import quoted
from riskbound.progress import Progress
from riskbound.table_model.groups import read_groups

from .columns import open_columns, show
from .values import read_values


def run(file: Path, options: CompareOptions, progress: Progress) -> None:
    claims, is_long = claim_settings(options), options.column is not None
    check_page(options.report, file)
    low, high = options.bounds or (0, 1)
    if math.isinf(low) or (math.isinf(high) and options.cap is None):
        raise InputError(
            "One huge, unseen loss could reverse the verdict, so --bounds must be finite. "
            "Where the loss has no upper limit, add a --cap chosen beforehand."
        )
    if not (
        options.by and options.units and not options.columns
        if is_long
        else len(options.columns) > 1 and not options.by
    ):
        raise InputError(
            "Give --columns A B, or for a long table --column COL --by COL --units COL."
        )
    is_pair = len(options.columns) == 2 and options.margin is None
    if options.share is not None and (options.higher_is_better or not is_pair):
        raise InputError("--share applies only to two --columns of losses, with no --margin.")
    wanted = [*options.columns, *filter(None, [options.column, options.by])]
    with progress.step(f"Reading {file}"):
        table = open_columns(file, [*wanted, *options.proxy], options, progress)
        names = [table.find(name, "--column" + "s" * (not is_long)) for name in wanted]
        if repeated := next((name for name in names if names.count(name) > 1), None):
            raise InputError(f"The command names {quoted(repeated)} twice; give each column once.")
        columns = {
            name: read_values(table, name, options.bounds, has_gaps=bool(options.proxy))
            for name in names[: 1 if is_long else None]
        }
        proxies = [
            read_values(table, table.find(p, "--proxy"), options.bounds) for p in options.proxy
        ]
        groups = read_groups(table, options.subgroups, options.units)
    higher, level = options.higher_is_better, claims.confidence_level
    result: Any
    with progress.step("Certifying"):
        if proxies:
            from riskbound.table_model.holdout.proxies import rank_by_proxy

            by, margin = names[1] if is_long else None, options.margin or 0.0
            result = rank_by_proxy(
                table, columns, proxies, by, groups, claims, higher_is_better=higher, margin=margin
            )
        elif is_pair:
            paired = partial(summarise_pair, bounds=options.bounds, cap=options.cap)
            pair, both = groups.merged(paired, *columns.values()), (names[0], names[1])
            result = compare_columns(
                pair, both, share=options.share, higher_is_better=higher, confidence_level=level
            )
        else:
            from riskbound.table_model.holdout.columns import compare_wide, widen

            if is_long:
                columns, groups = widen(table, columns[names[0]], names[1], groups, options.cap)
                claims = replace(claims, bounds=(low, high))
            margin = options.margin or 0.0
            result = compare_wide(columns, groups, claims, higher_is_better=higher, margin=margin)
    show(result, table, options)
