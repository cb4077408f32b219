"""Choices between models, each with the certificate behind it."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Literal

from .certificate import Certificate, describe_cap, tabulate
from .formatting import OVER_UNITS, format_number, name_labels, show_limit
from .joint import describe_jointly
from .layout import Block, Result

DIFFERENCE = "the mean loss of a minus that of b"
_MOST_ROWS = 20


@dataclass(frozen=True, kw_only=True)
class Comparison(Result):
    """Two models' mean losses on the same rows.

    Attributes
    ----------
    difference : Certificate
        For the mean loss of a minus that of b, on both sides.
    mean_a, mean_b : float
        The mean losses observed.
    higher_is_better : bool
        Whether the values are scores, not losses.
    """

    difference: Certificate
    mean_a: float
    mean_b: float
    higher_is_better: bool = False

    @property
    def winner(self) -> Literal["a", "b"] | None:
        """The model whose mean is certified to be better, if either is."""
        return self.winner_of(self.difference)

    @property
    def noun(self) -> str:
        """What a value is called."""
        return "score" if self.higher_is_better else "loss"

    def winner_of(self, difference: Certificate) -> Literal["a", "b"] | None:
        """Decide from limits on the same difference in a subgroup."""
        if self.higher_is_better:
            return name_winner(-difference.upper, -difference.lower)
        return name_winner(difference.lower, difference.upper)

    def describe_cap(self) -> str:
        """Return the clause that a verdict needs if it is about capped values."""
        return describe_cap(self.difference, "scores" if self.higher_is_better else "losses")

    def difference_between(self, a: str, b: str) -> Certificate:
        """Return the claim about the difference, under the models' own names."""
        claim = self.difference
        target = name_difference(name_mean_difference(self.higher_is_better, a, b), claim.cap)
        target += OVER_UNITS * (claim.sampled == "unit")
        return replace(claim, target=target, measure=target)

    def _layout(self) -> list[Block]:
        verdict = f"Model {self.winner} is" if self.winner else "Neither model is"
        a, b = format_number(self.mean_a), format_number(self.mean_b)
        capped = self.describe_cap()
        headline = f"{verdict} certified better{capped}. Mean {self.noun} observed: a {a}, b {b}."
        return [headline, *self.difference._layout()]

    def to_dict(self) -> dict[str, Any]:
        """Return the fields and `winner` as JSON values."""
        return {
            "winner": self.winner,
            "mean_a": self.mean_a,
            "mean_b": self.mean_b,
            "difference": self.difference.to_dict(),
        }


def name_mean_difference(higher_is_better: bool, a: str = "a", b: str = "b") -> str:
    """Name the difference between two models' means."""
    return f"the mean {'score' if higher_is_better else 'loss'} of {a} minus that of {b}"


def name_difference(difference: str, cap: float | None) -> str:
    """Name the target of a comparison, which a cap changes."""
    return difference if cap is None else f"{difference} (each loss capped at {show_limit(cap)})"


def name_winner(lower: float, upper: float) -> Literal["a", "b"] | None:
    """Decide between two models from limits on the loss of a minus that of b."""
    return "a" if upper < 0 else "b" if lower > 0 else None


@dataclass(frozen=True, kw_only=True)
class Selection(Result):
    """One column of a loss matrix, chosen and certified on the same rows.

    Attributes
    ----------
    index : int
        The column's position.
    column : label
        Its name in a data frame or dict, and otherwise its position.
    certificates : dict of label to Certificate
        Every claim that holds together with the chosen column's, which is among them.
    """

    index: int
    column: Hashable
    certificates: dict[Hashable, Certificate]

    @property
    def certificate(self) -> Certificate:
        """The claim about the chosen column, which allows for its having been chosen."""
        return self.certificates[self.column]

    def _layout(self) -> list[Block]:
        chosen = f"Chosen: column {self.column}."
        if not 1 < len(self.certificates) <= _MOST_ROWS:
            return [chosen, *self.certificate._layout()]
        certificates = list(self.certificates.values())
        table = tabulate(["column", *name_labels(self.certificates)], certificates)
        return [chosen, self.certificate.statement, "", table, "", *describe_jointly(certificates)]

    def to_dict(self) -> dict[str, Any]:
        """Return the selection as JSON values. Columns go by their printed names."""
        names = dict(zip(self.certificates, name_labels(self.certificates), strict=True))
        return {
            "index": self.index,
            "column": names[self.column],
            "certificate": self.certificate.to_dict(),
            "certificates": {names[key]: c.to_dict() for key, c in self.certificates.items()},
        }
