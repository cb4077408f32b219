"""What the page says about results, in sentences and tables. All of it is plain text."""

import math
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Any

from riskbound.ambiguity import CVaR
from riskbound.audit.metrics import METRICS
from riskbound.audit.metrics.registry import STATISTICS
from riskbound.checks import Floats
from riskbound.results import Certificate, Comparison, MetricReport, Report, WeakSpots, name_labels
from riskbound.results.certificate import describe_level, tabulate
from riskbound.results.formatting import format_level, format_number
from riskbound.results.joint import certificates_in
from riskbound.results.layout import TextTable
from riskbound.results.metrics import tabulate_claims

_KINDS = {
    "finite-sample": "valid for a sample of this size, whatever the distribution",
    "asymptotic": "an approximation that improves with more rows, and can fail with few",
    "plug-in": "a description of these rows, with no guarantee beyond them",
}
_GAFFKE = (
    "On values of 0 and 1, Gaffke's bound is the classical one of Clopper and Pearson; for other "
    "values its proof is in preprints."
)
# Each method's name in a sentence, and whether it rests on Gaffke's bound.
_METHODS = {
    "gaffke": ("Gaffke's bound", True),
    "gaffke by class": ("Gaffke's bound within each class", True),
    "placements": ("Gaffke's bound on the rows' ranks", True),
    "empirical likelihood": ("empirical likelihood", True),
    "mixture by class": ("a mixture of bets on reweighted classes", False),
}
_METRICS_ABREAST = 4
_SHARES = {"all rows": 1.0, "worst 10%": 0.1, "worst 1%": 0.01}


def name_loss(loss: str) -> str:
    """Name a loss as a reader would."""
    return METRICS[loss].prose if loss in METRICS else "loss" if loss == "<lambda>" else loss


def define_losses(*losses: str) -> dict[str, str]:
    """Say what each loss that has a known name measures."""
    return {METRICS[loss].prose: METRICS[loss].definition for loss in losses if loss in METRICS}


def headline_claims(report: Report) -> list[Certificate]:
    """Return the overall claims, and that on the subgroup with the highest bound that says much."""
    if not report.subgroups:
        return report.overall
    highest = max(report.subgroups.values(), key=lambda c: (not c.vacuous, c.upper))
    n_vacuous = sum(c.vacuous for c in report.subgroups.values())
    note = "No subgroup has a higher bound."
    if n_vacuous:
        note = f"Of the {len(report.subgroups):,} subgroups, {n_vacuous:,} got no useful bound."
        note += " None of the others has a higher one." * (not highest.vacuous)
    return [*report.overall, replace(highest, note=note)]


def compare_in_words(
    comparison: Comparison, reports: Mapping[str, Report]
) -> tuple[str, Certificate]:
    """Return the verdict and the claim, with the models' names for a and b."""
    first, *_, last = reports
    a, b = f"“{first}”", f"“{last}”"
    difference = comparison.difference_between(a, b)
    capped = comparison.describe_cap()
    verdict = {
        "a": f"{a} is certified better than {b} on average{capped}.",
        "b": f"{b} is certified better than {a} on average{capped}.",
        None: f"Neither is certified better on average{capped}. They may still differ.",
    }[comparison.winner]
    return verdict, replace(difference, is_rate=reports[first].mean.is_rate)


def define_metrics(certificates: list[Certificate]) -> dict[str, str]:
    """Say what each metric that occurs measures. Curves have captions instead."""
    found = (STATISTICS.get(claim.metric or "") for claim in certificates)
    return {one.prose: one.definition for one in found if one and not one.is_curve}


def tabulate_metrics(report: MetricReport) -> TextTable:
    """Return the metrics of the whole population."""
    return tabulate_claims("metric", list(report.metrics.values()))


def list_caveats(report: MetricReport) -> list[str]:
    """Say what any trimmed bounds leave unsaid."""
    return list(dict.fromkeys(one.caveat for one in certificates_in(report) if one.caveat))


def grid_of_subgroups(report: MetricReport) -> list[tuple[list[str], list[Any]]]:
    """Return the headings and the rows of tables with a column for each of a few metrics."""
    names, grids = list(report.metrics_by_subgroup), []
    width = math.ceil(len(names) / math.ceil(len(names) / _METRICS_ABREAST))
    for start in range(0, len(names), width):
        columns = {name: report.metrics_by_subgroup[name] for name in names[start : start + width]}
        labels = name_labels(report.metrics_by_subgroup[names[start]])
        rows = zip(*(groups.values() for groups in columns.values()), strict=True)
        grids.append(([STATISTICS[n].prose for n in columns], list(zip(labels, rows, strict=True))))
    return grids


def describe_limits(claim: Certificate) -> str:
    """Give a two-sided claim's limits in a few words."""
    if claim.vacuous:
        return "vacuous"
    trimmed = f", trimmed of {claim.format_excluded()}" if claim.excluded_share else ""
    return f"{claim.format('lower')} to {claim.format('upper')}{trimmed}"


def describe_joint_level(
    reports: Mapping[str, Any],
    others: Mapping[str, Any],
    spots: Mapping[str, WeakSpots],
    where: str,
) -> tuple[str, list[str]]:
    """Say at what level all the bounds hold and, if they were made apart, each family's level."""
    families = {f"“{name}”": certificates_in(report) for name, report in reports.items()}
    if len(reports) > 1 and _share_a_level(of_reports := certificates_in(reports)):
        families = {"The models' bounds": of_reports}
    families |= {name: found for name, one in others.items() if (found := certificates_in(one))}
    families |= {f"The weak spots of “{name}”": certificates_in(s) for name, s in spots.items()}
    if not families:
        return "", []
    everything = certificates_in(families)
    if len(families) == 1 or _share_a_level(everything):
        return describe_one_level(everything, where), []
    every = f"All {len(everything):,} bounds {where}"
    left = 1 - sum(1 - Decimal(str(family[0].confidence_level)) for family in families.values())
    hedge = "at least" if all(c.kind == "finite-sample" for c in everything) else "about"
    summary = (
        f"The bounds were made in {len(families)} separate families. Each family holds together at "
        "its own level, but the families do not hold together at that level."
    )
    if left > 0:
        summary += f" {every} hold together with {hedge} {format_level(float(left))} confidence."
    return summary, [
        f"{name}: {len(family):,} bound{'s' * (len(family) > 1)}, at {describe_level(family[0])}."
        for name, family in families.items()
    ]


def describe_one_level(certificates: list[Certificate], where: str = "on this page") -> str:
    """Say at what level bounds that were made together hold."""
    level = describe_level(certificates[0])
    if len(certificates) == 1:
        return f"The one bound {where} holds with {level} confidence."
    return (
        f"All {len(certificates):,} bounds {where} hold together with {level} confidence, "
        "so you may pick out any."
    )


def describe_kinds(certificates: list[Certificate]) -> list[str]:
    """Explain each kind of claim that occurs."""
    sentences = []
    for kind in dict.fromkeys(c.kind for c in certificates):
        used = dict.fromkeys(c.method for c in certificates if c.kind == kind)
        methods = [_METHODS.get(method, (method, False)) for method in used]
        names = "; ".join(name for name, _ in methods)
        proof = f" {_GAFFKE}" * any(is_gaffke for _, is_gaffke in methods)
        lead = "The method is" if len(methods) == 1 else "The methods are:"
        sentences.append(f"{kind.capitalize()}: {_KINDS[kind]}. {lead} {names}.{proof}")
    return sentences


def list_assumptions(certificates: list[Certificate], comparison: Comparison | None) -> list[str]:
    """List each assumption once, and then what the comparison adds."""
    difference = comparison and comparison.difference
    texts = dict.fromkeys(t for c in certificates if c is not difference for t in c.assumptions)
    sentences = [f"{text[0].upper()}{text[1:]}." for text in texts]
    if difference and (added := [text for text in difference.assumptions if text not in texts]):
        sentences.append(
            "The comparison takes one model's loss minus the other's as its value, and assumes "
            f"that {'; and that '.join(added)}."
        )
    return sentences


def tabulate_models(reports: Mapping[str, Report]) -> dict[str, TextTable]:
    """Set the models side by side, in a table for each overall quantity."""
    by_target: dict[str, dict[str, Certificate]] = {}
    for name, report in reports.items():
        for claim in report.overall:
            by_target.setdefault(claim.heading, {})[str(name)] = claim
    return {
        target: tabulate(["model", *claims], list(claims.values()))
        for target, claims in by_target.items()
    }


def tabulate_tails(losses: Mapping[str, Floats]) -> TextTable:
    """Return each model's observed mean loss on its worst rows."""
    columns = [
        [heading, *(format_number(CVaR(share).worst_case(v).value) for v in losses.values())]
        for heading, share in _SHARES.items()
        if all(math.floor(share * v.size) for v in losses.values())
    ]
    return TextTable([["model", *map(str, losses)], *columns])


def _share_a_level(certificates: list[Certificate]) -> bool:
    shared = {(c.confidence_level, c.n_claims) for c in certificates}
    return shared == {(certificates[0].confidence_level, len(certificates))}
