"""Verdicts on a model's requirements."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from riskbound.phrases import counted

from .certificate import Certificate, describe_basis
from .formatting import format_level
from .frames import as_frame
from .layout import Block, Items, Paragraph, Result, TextTable

if TYPE_CHECKING:
    import polars as pl

Verdict: TypeAlias = Literal["passed", "failed", "undecided"]


@dataclass(frozen=True, kw_only=True)
class RequirementCheck(Result):
    """One requirement, on the whole population or on one subgroup.

    Attributes
    ----------
    requirement : str
    subgroup : str or None
    verdict : {"passed", "failed", "undecided"}
    certificate : Certificate
        The bound that shows a failure, or else the one that a pass needs.
    rows_needed : int or None
        If it is undecided, about how many held-out rows in all would decide it, were the observed
        figure to stay as it is. None if that figure is undefined, or equals the limit.
    """

    requirement: str
    subgroup: str | None = None
    verdict: Verdict
    certificate: Certificate
    rows_needed: int | None = None

    @property
    def name(self) -> str:
        """The requirement, with any subgroup."""
        if self.subgroup is None:
            return self.requirement
        return f"{re.split(' by ', self.requirement, flags=re.IGNORECASE)[0]} in {self.subgroup}"

    def _layout(self) -> list[Block]:
        return [f"{self.name}: {self.verdict}.", *self.certificate._layout()]

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON values."""
        return vars(self) | {"certificate": self.certificate.to_dict()}


@dataclass(frozen=True, kw_only=True)
class RequirementReport(Result):
    """A verdict on all of a model's requirements, which is wrong with chance at most 1 − level.

    It is true only if it passed, so ``assert check_requirements(...)`` is a gate.

    Attributes
    ----------
    checks : tuple of RequirementCheck
        One for each requirement, or for each of its subgroups.
    n_rows : int
    confidence_level : float
    """

    checks: tuple[RequirementCheck, ...]
    n_rows: int
    confidence_level: float

    def __bool__(self) -> bool:
        return self.verdict == "passed"

    @property
    def verdict(self) -> Verdict:
        """It is "passed" if every requirement passed, "failed" if any failed, or "undecided"."""
        return _overall(self.checks)

    @property
    def verdicts(self) -> dict[str, Verdict]:
        """The verdict on each requirement."""
        names = dict.fromkeys(check.requirement for check in self.checks)
        return {name: _overall(c for c in self.checks if c.requirement == name) for name in names}

    @property
    def summary(self) -> str:
        """The verdict in words."""
        return f"{self.verdict.capitalize()}. {self.tally}"

    @property
    def tally(self) -> str:
        """How many requirements got each verdict, in words."""
        verdicts = list(self.verdicts.values())
        counts = [f"{verdicts.count(one):,} {one}" for one in _ORDER if one in verdicts]
        return (
            f"Of {counted(len(verdicts), 'requirement')} checked on "
            f"{counted(self.n_rows, 'row')}: {', '.join(counts)}."
        )

    @property
    def guarantee(self) -> str:
        """What the level means."""
        risk = format_level(float(1 - Decimal(str(self.confidence_level))))
        verdicts = [check.verdict for check in self.checks]
        text = f"The chance of a wrong overall verdict is at most {risk}."
        if "passed" in verdicts:
            text += (
                " A pass needs every requirement, so each passing bound is at the full level, and "
                "holds on its own."
            )
        return text + " The failing bounds hold together." * (verdicts.count("failed") > 1)

    @property
    def advice(self) -> str:
        """What to do about a subgroup that has too few rows for any bound, if there is one."""
        if not any(
            (check.subgroup or check.requirement.lower().startswith("gap"))
            and check.verdict == "undecided"
            and (check.certificate.vacuous or math.isnan(check.certificate.estimate))
            for check in self.checks
        ):
            return ""
        return (
            "A vacuous bound cannot pass: a subgroup has too few of the rows that the figure "
            "needs, such as positives for a recall. Get more of them, or add a column in which "
            "small subgroups are merged, and name it after 'by'. Choose which to merge by their "
            "sizes, not by their results."
        )

    def tabulate(self) -> TextTable:
        """Return a row for each check."""
        claims = [check.certificate for check in self.checks]
        limits = (
            "vacuous"
            if one.vacuous
            else f"at {'least' if one.side == 'lower' else 'most'} {one.format(one.side)}"
            for one in claims
        )
        columns = [
            ["requirement", *(check.name for check in self.checks)],
            ["verdict", *(check.verdict for check in self.checks)],
            ["observed", *(one.format("estimate") for one in claims)],
            ["certified", *limits],
        ]
        if any(check.rows_needed for check in self.checks):
            rows = (f"about {c.rows_needed:,}" if c.rows_needed else "" for c in self.checks)
            columns.append(["rows needed to decide", *rows])
        return TextTable(columns, shortens=False)

    def meanings(self) -> list[str]:
        """Say in full what each metric in the requirements measures."""
        return list(dict.fromkeys(check.certificate.measure for check in self.checks))

    def _layout(self) -> list[Block]:
        basis = describe_basis([check.certificate for check in self.checks])
        meanings: list[Block] = ["The figures are:", Items(self.meanings())]
        advice: list[Block] = [Paragraph(self.advice), ""] if self.advice else []
        notes = [*advice, *meanings, Paragraph(self.guarantee), *basis]
        return [self.summary, "", self.tabulate(), "", *notes]

    def to_dict(self) -> dict[str, Any]:
        """Return the verdicts and the fields as JSON values."""
        checks = [check.to_dict() for check in self.checks]
        return {"verdict": self.verdict, "verdicts": self.verdicts, **vars(self), "checks": checks}

    def to_frame(self) -> "pl.DataFrame":
        """Return a polars frame with a row for each check."""
        keys = ("requirement", "subgroup", "verdict", "rows_needed")
        return as_frame([({k: getattr(c, k) for k in keys}, c.certificate) for c in self.checks])


_ORDER: tuple[Verdict, ...] = ("failed", "undecided", "passed")


def _overall(checks: Iterable[RequirementCheck]) -> Verdict:
    return min((check.verdict for check in checks), key=_ORDER.index)
