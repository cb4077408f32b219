"""Requirements on a model's metrics: their grammar, and the verdict on each."""

import codecs
import math
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, Context, Decimal
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from riskbound.bounds.methods.estimate import Estimate
from riskbound.checks import InputError
from riskbound.phrases import listed, one_line, quoted
from riskbound.results import Certificate, RequirementCheck, RequirementReport
from riskbound.results.formatting import show_limit

from .measured import MetricSummary
from .metrics.registry import STATISTICS
from .metrics.statistic import Statistic

_GRAMMAR = re.compile(
    r"(?:gap ?\( ?(?P<gap>\w+) ?\)|(?P<name>\w+)) ?(?P<relation>[<>]=?|[≤≥]) ?"
    r"(?P<limit>[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?)(?P<percent> ?%)?(?: by (?P<by>.+))?",
    re.IGNORECASE,
)
_QUOTED = re.compile(r"""^(["'`])(.+)\1$""")
_EXAMPLES = "'auc >= 0.75', 'recall >= 60% by region' or 'gap(recall) <= 0.1 by sex'"
_LONGEST_FILE = 2**20


@dataclass(frozen=True, kw_only=True)
class Requirement:
    """A limit on a metric: overall, in each subgroup of a column, or on their largest gap."""

    text: str
    statistic: Statistic
    is_gap: bool
    is_floor: bool
    is_strict: bool
    limit: float
    by: str | None

    @classmethod
    def parse(cls, text: object) -> "Requirement":
        """Read one requirement. Nothing in it is evaluated."""
        if not isinstance(text, str):
            raise TypeError(
                f"Each requirement must be text, such as {_EXAMPLES}; got {text!r:.60}."
            )
        if not (found := _GRAMMAR.fullmatch(text := one_line(text))):
            raise InputError(f"{quoted(text)} is not a requirement. Examples are {_EXAMPLES}.")
        statistic = STATISTICS.get((found["gap"] or found["name"]).lower())
        if statistic is None or statistic.is_curve:
            names = ", ".join(name for name, one in STATISTICS.items() if not one.is_curve)
            raise InputError(f"{quoted(text)} names no metric. The metrics are {names}.")
        if found["gap"] and not found["by"]:
            raise InputError(f"{quoted(text)} needs a column, as in 'gap(recall) <= 0.1 by sex'.")
        return cls(
            text=text,
            statistic=statistic,
            is_gap=bool(found["gap"]),
            is_floor=found["relation"][0] in ">≥",
            is_strict=found["relation"] in "<>",
            limit=float(Decimal(found["limit"]) / (100 if found["percent"] else 1)),
            by=found["by"] and _QUOTED.sub(r"\2", found["by"]),
        )

    def is_met_by(self, figure: float) -> bool:
        """Say whether a figure meets the limit."""
        excess = figure - self.limit if self.is_floor else self.limit - figure
        return excess > 0 if self.is_strict else excess >= 0


def read_requirements(given: str | os.PathLike[str] | Iterable[str]) -> list[Requirement]:
    """Parse one requirement, several, or a file with one on each line and comments after #."""
    if isinstance(given, os.PathLike):
        given = _read_lines(Path(given))
    found = list(map(Requirement.parse, [given] if isinstance(given, str) else given))
    if not found:
        raise InputError(f"There are no requirements. Examples are {_EXAMPLES}.")
    return list({one.text: one for one in found}.values())


def gaps_in(requirements: Sequence[Requirement]) -> list[tuple[str, str | None]]:
    """Return the metric and the column of each gap that is required to be small, or large."""
    return [(one.statistic.name, one.by) for one in requirements if one.is_gap]


def judge_requirements(
    summary: MetricSummary,
    requirements: Sequence[Requirement],
    confidence_level: float,
    assumptions: Sequence[str] = (),
) -> RequirementReport:
    """Test each requirement at the full level, and its opposite at a share of that level.

    If some requirement is false, a pass needs that one test to err. If all are true, a failure
    needs one of the opposite tests to err, and those share the chance of failure.
    """
    delta, checks = 1 - confidence_level, []
    for requirement in requirements:
        cases = list(_cases(summary, requirement))
        for subgroup, estimate, word in cases:
            opposite = delta / len(requirements) / len(cases)
            check = _judge(requirement, estimate, word, delta, opposite, summary.overall.n_rows)
            stated = (*check.certificate.assumptions, *assumptions)
            claim = replace(
                check.certificate, confidence_level=confidence_level, assumptions=stated
            )
            checks.append(replace(check, subgroup=subgroup, certificate=claim))
    return RequirementReport(
        checks=tuple(checks), n_rows=summary.overall.n_rows, confidence_level=confidence_level
    )


class _Wording(Protocol):
    def __call__(self, delta: float, lower: Any, upper: Any, /) -> Certificate: ...


def _cases(
    summary: MetricSummary, requirement: Requirement
) -> Iterator[tuple[str | None, Estimate, _Wording]]:
    """Yield the subgroup, the estimate and the wording of each figure that must meet the limit."""
    setting, column = summary.setting, requirement.by
    statistic = next(one for one in summary.statistics if one.name == requirement.statistic.name)
    statistic.check_decisive(setting)
    low, high = statistic.range(setting)
    low, high = (0.0, high - low) if requirement.is_gap else (low, high)
    if not low <= requirement.limit <= high:
        raise InputError(
            f"{quoted(requirement.text)} has a limit outside the figure's range, from "
            f"{show_limit(low)} to {show_limit(high)}. Write a percentage as in 75%."
        )
    if column is None:
        estimate = statistic.estimate(*summary.read(statistic, summary.overall))
        yield None, estimate, partial(statistic.certificate, estimate, setting)
        return
    if column not in summary.groups:
        known = listed([str(name) for name in summary.groups if name is not None]) or "none"
        raise InputError(
            f"{quoted(requirement.text)} names no column of subgroups; there are {known}."
        )
    if requirement.is_gap:
        gap = summary.gap(statistic, column)
        yield None, gap, partial(summary.about_gap, statistic, column, gap)
        return

    def word(name: str, estimate: Estimate, *limits: Any) -> Certificate:
        return summary.in_subgroup(statistic.certificate(estimate, setting, *limits), name)

    for _, name, held in summary.members(column):
        estimate = statistic.estimate(*summary.read(statistic, held))
        yield name, estimate, partial(word, name, estimate)


def _judge(
    requirement: Requirement,
    estimate: Estimate,
    word: _Wording,
    delta: float,
    opposite_delta: float,
    n_rows: int,
) -> RequirementCheck:
    def bound(is_lower: bool, delta: float) -> tuple[Certificate, float]:
        ends = (estimate.at_least(delta), None) if is_lower else (None, estimate.at_most(delta))
        claim = word(delta, *ends)
        return claim, claim.lower if is_lower else claim.upper

    check = partial(RequirementCheck, requirement=requirement.text)
    claim, worst = bound(requirement.is_floor, delta)
    if requirement.is_met_by(worst) and not claim.vacuous:
        return check(verdict="passed", certificate=claim)
    opposite, best = bound(not requirement.is_floor, opposite_delta)
    if not requirement.is_met_by(best) and not opposite.vacuous:
        return check(verdict="failed", certificate=opposite)
    # Limits close in on the observed figure as the root of the rows. With few rows they are
    # skewed, and the two sides' average says more of where the nearer side will be.
    is_met = requirement.is_met_by(estimate.value)
    level = delta if is_met else opposite_delta
    near = abs((worst if is_met else best) - estimate.value)
    far = abs(bound(requirement.is_floor != is_met, level)[1] - estimate.value)
    reach = max(near, (near + far) / 2)
    distance, rows = abs(estimate.value - requirement.limit), None
    if distance > 0 and math.isfinite(needed := n_rows * max(reach / distance, 1.01) ** 2):
        rows = int(Context(prec=2, rounding=ROUND_CEILING).create_decimal(round(needed)))
    return check(verdict="undecided", certificate=claim, rows_needed=rows)


def _read_lines(path: Path) -> list[str]:
    with path.open("rb") as stream:
        content = stream.read(_LONGEST_FILE + 1)
    # Windows PowerShell writes UTF-16.
    encoding = "utf-16" if content.startswith(codecs.BOM_UTF16) else "utf-8-sig"
    if len(content) > _LONGEST_FILE:
        raise InputError(f"{path} is not a short text file with a requirement on each line.")
    # Any other encoding can spoil only a comment, or a requirement that is then refused by name.
    text = content.decode(encoding, errors="replace")
    lines = (re.sub(r"(^|\s)#.*", "", line).strip() for line in text.splitlines())
    return list(filter(None, lines))
