"""Claims about one or two columns of a table, which involve no model."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

from riskbound.phrases import one_line, quoted

from .certificate import Certificate, tabulate
from .decisions import Comparison
from .formatting import format_number
from .layout import Block, Paragraph, Result


@dataclass(frozen=True, kw_only=True)
class ColumnBounds(Result):
    """Bounds on a column's mean, its worst share and its subgroups, which hold together."""

    mean: Certificate
    tail: Certificate | None = None
    subgroups: dict[Hashable, Certificate] = field(default_factory=dict)

    verdict = ""

    @property
    def title(self) -> str:
        """What the claims are about."""
        return self.mean.heading[0].upper() + self.mean.heading[1:]

    @property
    def claims(self) -> list[Certificate]:
        """The claims about the whole population."""
        return [self.mean, *filter(None, [self.tail])]

    def _layout(self) -> list[Block]:
        blocks = _describe(self.claims, self.subgroups)
        if self.subgroups:
            statements = (f"  {one.statement}" for one in self.subgroups.values())
            blocks += ["", "In the subgroups seen:", *statements]
        return blocks

    def to_dict(self) -> dict[str, Any]:
        """Return the mean's certificate as JSON values, with any others under their own keys."""
        subgroups = {str(label): one.to_dict() for label, one in self.subgroups.items()}
        others = {"tail": self.tail and self.tail.to_dict(), "subgroups": subgroups}
        return self.mean.to_dict() | {key: value for key, value in others.items() if value}


@dataclass(frozen=True, kw_only=True)
class ColumnComparison(Result):
    """Two columns of losses compared, overall and in subgroups, with each one's worst share."""

    names: tuple[str, str]
    overall: Comparison
    tail_a: Certificate | None = None
    tail_b: Certificate | None = None
    subgroups: dict[Hashable, Certificate] = field(default_factory=dict)

    @property
    def title(self) -> str:
        """What the claims are about."""
        return f"Comparing {self._name('a')} with {self._name('b')}"

    @property
    def claims(self) -> list[Certificate]:
        """The claims about the whole population."""
        return [self.overall.difference, *filter(None, [self.tail_a, self.tail_b])]

    @property
    def verdict(self) -> str:
        """Which column is certified to be lower, and the means observed."""
        overall = self.overall
        return (
            f"{self._name(overall.winner) or 'Neither'} is certified to have the {self._better} "
            f"mean {overall.noun}{overall.describe_cap()}. Observed: {self._name('a')} "
            f"{format_number(overall.mean_a)}, {self._name('b')} {format_number(overall.mean_b)}."
        )

    @property
    def _better(self) -> str:
        return "higher" if self.overall.higher_is_better else "lower"

    def _name(self, side: str | None) -> str:
        return quoted(one_line(self.names["ab".index(side)])) if side else ""

    def _layout(self) -> list[Block]:
        blocks = [self.verdict, *_describe(self.claims, self.subgroups)]
        if differences := list(self.subgroups.values()):
            winners = (self._name(self.overall.winner_of(d)) or "unsure" for d in differences)
            names = ["subgroup", *map(str, self.subgroups)]
            table = tabulate(names, differences, [f"{self._better} {self.overall.noun}", *winners])
            blocks += ["", "The same difference in the subgroups seen:", table]
        return blocks

    def to_dict(self) -> dict[str, Any]:
        """Return the names and the comparison as JSON values, with any other claims."""
        subgroups = {
            str(label): {"winner": self.overall.winner_of(one), "difference": one.to_dict()}
            for label, one in self.subgroups.items()
        }
        tails = {"tail_a": self.tail_a, "tail_b": self.tail_b}
        others = {key: tail.to_dict() for key, tail in tails.items() if tail}
        others |= {"subgroups": subgroups} if subgroups else {}
        return {"a": self.names[0], "b": self.names[1], **self.overall.to_dict(), **others}


def _describe(claims: list[Certificate], subgroups: dict[Hashable, Certificate]) -> list[Block]:
    """Give the first claim with all that it and the subgroups assume, and then the others."""
    mean, *tails = claims
    assumptions = tuple(text for one in [mean, *subgroups.values()] for text in one.assumptions)
    blocks = replace(mean, assumptions=assumptions)._layout()
    for tail in tails:
        blocks += ["", f"{tail.statement} {tail.describe_observed()}", Paragraph(tail.note)]
    return blocks
