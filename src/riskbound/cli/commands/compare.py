"""`riskbound compare`: which of two models is better, from two columns of losses."""

import math
from functools import partial
from pathlib import Path

from riskbound.audit.claims import compare_columns
from riskbound.bounds import summarise_pair
from riskbound.checks import InputError
from riskbound.cli.claims import claim_settings
from riskbound.cli.files import check_page
from riskbound.cli.options import CompareOptions
from riskbound.phrases import quoted
from riskbound.progress import Progress
from riskbound.table_model.groups import read_groups

from .columns import open_columns, show
from .values import read_values


def run(file: Path, options: CompareOptions, progress: Progress) -> None:
    level = claim_settings(options).confidence_level
    check_page(options.report, file)
    low, high = options.bounds or (0, 1)
    if math.isinf(low) or (math.isinf(high) and options.cap is None):
        raise InputError(
            "One huge, unseen loss could reverse the verdict, so --bounds must be finite. "
            "Where the loss has no upper limit, add a --cap chosen beforehand."
        )
    with progress.step(f"Reading {file}"):
        table = open_columns(file, options.columns, options, progress)
        a, *others = table.find_all(options.columns, "--columns")
        if not others:
            raise InputError(f"--columns names {quoted(a)} twice; give two models' losses.")
        names = a, others[0]
        losses = [read_values(table, name, options.bounds) for name in names]
        groups = read_groups(table, options.subgroups, options.units)
    with progress.step("Certifying"):
        paired = partial(summarise_pair, bounds=options.bounds, cap=options.cap)
        pair = groups.merged(paired, *losses)
        result = compare_columns(pair, names, share=options.share, confidence_level=level)
    show(result, table, options)
