"""`riskbound compare`: which of two models is better, from two columns of losses."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path

from riskbound.ambiguity import CVaR
from riskbound.bounds import PairSummary, compare, summarise_pair, worst_case_bound
from riskbound.bounds.comparison import DIFFERENCE, compare_subgroups
from riskbound.checks import InputError
from riskbound.cli.options import CompareOptions
from riskbound.cli.terminal import say, say_json, say_table
from riskbound.cli.wording import Progress
from riskbound.phrases import one_line, printable, quoted
from riskbound.results import Certificate, Comparison
from riskbound.results.certificate import describe_cap, tabulate
from riskbound.results.decisions import name_winner
from riskbound.results.formatting import format_number
from riskbound.results.joint import state_jointly
from riskbound.table_model.groups import read_groups
from riskbound.tables.reading import open_table

from .claims import check_claim_options, level_of_part
from .claims_page import check_page, write_claims
from .phrases import describe_tail, reworded
from .values import read_values


def run(file: Path, options: CompareOptions) -> None:
    check_claim_options(options)
    check_page(options, file)
    low, high = options.bounds or (0, 1)
    if math.isinf(low) or (math.isinf(high) and options.cap is None):
        raise InputError(
            "One huge, unseen loss could reverse the verdict, so --bounds must be finite. "
            "Where the loss has no upper limit, add a --cap chosen beforehand."
        )
    progress, wanted = Progress(), [*options.columns, *options.subgroups]
    with progress.step(f"Reading {file}"):
        table = open_table(
            file,
            wanted,
            options.reading,
            progress,
            needed=[*wanted, *filter(None, [options.units])],
        )
        names = table.find_all(options.columns, "--columns")
        if len(names) == 1:
            raise InputError(f"--columns names {quoted(names[0])} twice; give two models' losses.")
        first, second = (read_values(table, name, options.bounds) for name in names)
        groups = read_groups(table, options.subgroups, options.units)
    a, b = (quoted(one_line(name)) for name in names)
    with progress.step("Certifying"):
        declared = partial(summarise_pair, bounds=options.bounds, cap=options.cap)
        result, tails, subgroups = _compare(groups.merged(declared, first, second), options, a, b)
    winners = {"a": a, "b": b, None: "Neither"}
    capped = describe_cap(result.difference, "losses")
    means = f"{a} {format_number(result.mean_a)}, {b} {format_number(result.mean_b)}"
    verdict = (
        f"{winners[result.winner]} is certified to have the lower mean loss{capped}. "
        f"Observed: {means}."
    )
    if options.report is not None:
        claims, title = [result.difference, *tails.values()], f"Comparing {a} with {b}"
        write_claims(options.report, table, claims, subgroups, title=title, verdict=verdict)
    better = {label: name_winner(one.lower, one.upper) for label, one in subgroups.items()}
    if options.json:
        in_groups = {
            label: {"winner": better[label], "difference": one.to_dict()}
            for label, one in subgroups.items()
        }
        overall = {"a": names[0], "b": names[1], **result.to_dict()}
        overall |= {f"tail_{model}": tail.to_dict() for model, tail in tails.items()}
        say_json(overall | ({"subgroups": in_groups} if subgroups else {}))
        return
    say(verdict)
    assumptions = (
        text for one in [result.difference, *subgroups.values()] for text in one.assumptions
    )
    print(printable(str(replace(result.difference, assumptions=tuple(assumptions)))))
    for tail in tails.values():
        say()
        say(describe_tail(tail))
    if subgroups:
        say()
        say("The same difference in the subgroups seen:")
        verdicts = [
            "lower loss",
            *(winners[winner] if winner else "unsure" for winner in better.values()),
        ]
        columns = tabulate(["subgroup", *subgroups], list(subgroups.values()), verdicts).columns
        say_table(list(zip(*columns, strict=True)))


def _compare(
    pair: PairSummary, options: CompareOptions, a: str, b: str
) -> tuple[Comparison, dict[str, Certificate], dict[str, Certificate]]:
    """Bound the difference, each model's worst share, and the difference in each subgroup.

    Each worst share and each column of subgroups costs as much as the overall difference.
    """
    n_columns, n_tails = len(pair.difference.groups), 2 * (options.share is not None)

    def level(n_parts: int) -> float:
        return level_of_part(options.confidence_level, n_parts / (1 + n_tails + n_columns))

    def named(difference: Certificate) -> Certificate:
        return reworded(difference, DIFFERENCE, f"the mean of {a} minus that of {b}")

    result, tails, subgroups = compare(pair, confidence_level=level(1)), {}, {}
    if options.share is not None:
        for model, name, losses in [("a", a, pair.a), ("b", b, pair.b)]:
            tail = worst_case_bound(losses, CVaR(options.share), confidence_level=level(1))
            tails[model] = reworded(tail, "the mean", f"the mean of {name}")
    if n_columns:
        by_label = compare_subgroups(pair, confidence_level=level(n_columns))
        subgroups = {str(label): named(one) for label, one in by_label.items()}
    result = replace(result, difference=named(result.difference))
    return state_jointly((result, tails, subgroups), options.confidence_level)
