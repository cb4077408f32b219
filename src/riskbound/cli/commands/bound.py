"""`riskbound bound`: a certificate for the mean of a column."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from riskbound.ambiguity import CVaR
from riskbound.bounds import mean_bound, subgroup_bounds, summarise, worst_case_bound
from riskbound.checks import InputError
from riskbound.cli.options import BoundOptions
from riskbound.cli.terminal import say, say_json
from riskbound.cli.wording import Progress
from riskbound.phrases import one_line, printable, quoted
from riskbound.results import Certificate
from riskbound.results.joint import state_jointly
from riskbound.table_model.groups import read_groups
from riskbound.tables.reading import open_table

from .claims import check_claim_options, level_of_part
from .claims_page import check_page, write_claims
from .phrases import describe_tail, reworded
from .values import read_values


def run(file: Path, options: BoundOptions) -> None:
    check_claim_options(options)
    check_page(options, file)
    if options.share is not None and options.side == "lower":
        raise InputError("--share bounds the highest values from above; use --side upper or both.")
    progress, wanted = Progress(), [options.column, *options.subgroups]
    with progress.step(f"Reading {file}"):
        table = open_table(
            file,
            wanted,
            options.reading,
            progress,
            needed=[*wanted, *filter(None, [options.units])],
        )
        name = table.find(options.column, "--column")
        values = read_values(table, name, options.bounds)
        groups = read_groups(table, options.subgroups, options.units)
    with progress.step("Certifying"):
        summary = groups.merged(partial(summarise, bounds=options.bounds, cap=options.cap), values)
    n_overall, n_columns = 1 + (options.share is not None), len(groups.subgroups)

    def level(n_parts: int) -> float:
        return level_of_part(options.confidence_level, n_parts / (n_overall + n_columns))

    by_label: dict[Any, Certificate] = {}
    if groups.subgroups:
        by_label = subgroup_bounds(summary, side=options.side, confidence_level=level(n_columns))

    def named(certificate: Certificate) -> Certificate:
        return reworded(certificate, "the mean", f"the mean of {one_line(name)}")

    mean, tail = named(mean_bound(summary, side=options.side, confidence_level=level(1))), None
    if options.share is not None:
        tail = named(worst_case_bound(summary, CVaR(options.share), confidence_level=level(1)))
    subgroups = {str(label): named(certificate) for label, certificate in by_label.items()}
    mean, tail, subgroups = state_jointly((mean, tail, subgroups), options.confidence_level)
    if options.report is not None:
        claims, title = [mean, *filter(None, [tail])], f"The mean of {quoted(one_line(name))}"
        write_claims(options.report, table, claims, subgroups, title=title)
    if options.json:
        result = mean.to_dict() | ({"tail": tail.to_dict()} if tail else {})
        in_groups = {label: certificate.to_dict() for label, certificate in subgroups.items()}
        say_json(result | ({"subgroups": in_groups} if subgroups else {}))
    else:
        _show(mean, tail, list(subgroups.values()))


def _show(mean: Certificate, tail: Certificate | None, subgroups: list[Certificate]) -> None:
    assumptions = (text for one in [mean, *subgroups] for text in one.assumptions)
    print(printable(str(replace(mean, assumptions=tuple(assumptions)))))
    if tail is not None:
        say()
        say(describe_tail(tail))
    if subgroups:
        say()
        say("In the subgroups seen:")
    for certificate in subgroups:
        say(f"  {certificate.statement}")
