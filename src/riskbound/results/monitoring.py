"""What a monitor has seen."""

import math
from dataclasses import dataclass
from decimal import ROUND_FLOOR
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from riskbound.phrases import counted

from .formatting import format_level, format_number, show_limit
from .layout import Block, Items, Paragraph, Result, TextTable

if TYPE_CHECKING:
    import polars as pl

_PERIODS_PRINTED = 24
_LARGEST_LOG = 700.0
_LARGEST_PRINTED = 1e6


class Period(NamedTuple):
    """A period's label, its number of rows or units, their mean, and the evidence at its end."""

    label: str
    n: int
    mean: float
    log_evidence: float

    @property
    def evidence(self) -> float:
        """The evidence itself, which stops rising near the largest float."""
        return math.exp(min(self.log_evidence, _LARGEST_LOG))


@dataclass(frozen=True)
class History:
    """The periods of all the rows or of one subgroup, and its chance of a false alarm."""

    failure_chance: float
    periods: tuple[Period, ...]

    @property
    def threshold(self) -> float:
        """The evidence that raises the alarm."""
        return 1 / self.failure_chance

    @property
    def alarm_period(self) -> str | None:
        """The first period at whose end the evidence reached the threshold."""
        needed = -math.log(self.failure_chance)
        return next((one.label for one in self.periods if one.log_evidence >= needed), None)

    def to_dict(self) -> dict[str, Any]:
        """Return the threshold, the period of any alarm, and all periods, as JSON values."""
        periods = [
            {"period": one.label, "n": one.n, "mean": one.mean, "evidence": one.evidence}
            for one in self.periods
        ]
        return {"threshold": self.threshold, "alarm_period": self.alarm_period, "periods": periods}


@dataclass(frozen=True, kw_only=True)
class MonitorReport(Result):
    """The periods that a `Monitor` has seen, and its verdict.

    Attributes
    ----------
    target : str
        The quantity watched.
    limit : float
    higher_is_better : bool
    confidence_level : float
        The chance that no false alarm is ever raised, overall or in any subgroup.
    sampled : {"row", "unit"}
        What a period's `n` counts.
    overall : History
        Its `periods` each have a `label`, `n`, `mean` and `evidence`. It also has the `threshold`
        at which the evidence raises the alarm, and the `alarm_period` in which it did, or None.
    subgroups : dict of name to History
    assumptions : tuple of str
    """

    target: str
    limit: float
    higher_is_better: bool
    confidence_level: float
    sampled: Literal["row", "unit"]
    overall: History
    subgroups: dict[str, History]
    assumptions: tuple[str, ...]

    kind = "finite-sample"

    @property
    def alarm(self) -> bool:
        """Whether the alarm has been raised, overall or in a subgroup."""
        return any(one.alarm_period is not None for one in [self.overall, *self.subgroups.values()])

    @property
    def statement(self) -> str:
        """The verdict as a sentence."""
        passed = f"{'below' if self.higher_is_better else 'above'} {show_limit(self.limit)}"
        if not self.alarm:
            return (
                f"No alarm after {counted(len(self.overall.periods), 'period')}. That does not "
                f"certify {self.target}: it has only not been shown to be {passed}."
            )
        named = [("overall", self.overall), *((f"in {k}", v) for k, v in self.subgroups.items())]
        places = [
            f"{where} (raised in period {period})"
            for where, one in named
            if (period := one.alarm_period) is not None
        ]
        more = f", and in {len(places) - 3:,} more" * (len(places) > 3)
        return f"ALARM: {self.target} has been {passed} {', '.join(places[:3])}{more}."

    @property
    def guarantee(self) -> str:
        """The chance of a false alarm, as a sentence."""
        return (
            f"With {format_level(self.confidence_level)} confidence no false alarm is ever raised"
            f"{', overall or in any subgroup' * bool(self.subgroups)}."
        )

    def tabulate_periods(self, most: int | None = None) -> TextTable:
        """Return the table of all periods, or of the `most` recent."""
        raised, periods = self.overall.alarm_period, self.overall.periods[-(most or 0) :]
        return TextTable(
            [
                ["period", *(one.label for one in periods)],
                [f"{self.sampled}s", *(f"{one.n:,}" for one in periods)],
                ["observed", *(format_number(one.mean) for one in periods)],
                ["evidence", *map(_show_evidence, periods)],
                ["", *("alarm" * (one.label == raised) for one in periods)],
            ]
        )

    def tabulate_subgroups(self) -> TextTable:
        """Return the table of each subgroup's latest period."""
        histories = self.subgroups.values()
        latest = [one.periods[-1] for one in histories]
        return TextTable(
            [
                ["subgroup", *self.subgroups],
                ["latest period", *(one.label for one in latest)],
                [f"{self.sampled}s", *(f"{one.n:,}" for one in latest)],
                ["observed", *(format_number(one.mean) for one in latest)],
                ["evidence", *map(_show_evidence, latest)],
                ["alarm at", *(format_number(one.threshold) for one in histories)],
                ["raised in", *(one.alarm_period or "" for one in histories)],
            ]
        )

    def _layout(self) -> list[Block]:
        blocks: list[Block] = [Paragraph(self.statement)]
        if n_periods := len(self.overall.periods):
            cut = f" These are the last {_PERIODS_PRINTED} periods." * (
                n_periods > _PERIODS_PRINTED
            )
            threshold = f"Evidence of {format_number(self.overall.threshold)} raises the alarm."
            blocks += ["", self.tabulate_periods(_PERIODS_PRINTED), threshold + cut]
        if self.subgroups:
            blocks += ["", self.tabulate_subgroups()]
        basis = f"Kind: {self.kind} (betting). It assumes that:"
        return [*blocks, "", self.guarantee, basis, Items(list(self.assumptions))]

    def to_dict(self) -> dict[str, Any]:
        """Return the fields, `alarm` and `statement` as JSON values."""
        return {"alarm": self.alarm, "statement": self.statement, "kind": self.kind} | {
            **vars(self),
            "overall": self.overall.to_dict(),
            "subgroups": {name: one.to_dict() for name, one in self.subgroups.items()},
            "assumptions": list(self.assumptions),
        }

    def to_frame(self) -> "pl.DataFrame":
        """Return a row for each period, overall (where `subgroup` is null) and in each subgroup."""
        import polars as pl

        rows = [
            (name, one.label, one.n, one.mean, one.evidence, history.threshold)
            for name, history in [(None, self.overall), *self.subgroups.items()]
            for one in history.periods
        ]
        schema = {"subgroup": str, "period": str, "n": int}
        numbers = dict.fromkeys(["mean", "evidence", "threshold"], float)
        return pl.DataFrame(rows, {**schema, **numbers}, orient="row")


def _show_evidence(period: Period) -> str:
    if period.evidence > _LARGEST_PRINTED:
        return f"over {_LARGEST_PRINTED:,.0f}"
    return format_number(period.evidence, 3, ROUND_FLOOR)
