"""A mean after the subgroups' shares of the population have changed."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Self

import numpy as np

from riskbound.checks import InputError, check_number
from riskbound.phrases import listed, quoted
from riskbound.results import Certificate
from riskbound.results.formatting import format_number

from .methods.gaffke import gaffke_upper
from .methods.weighted import weighted_sum_upper
from .question import MeanQuestion
from .summaries.grouping import name_groups
from .summaries.summary import Summary

_MOST_GROUPS = 100
_TOLERANCE = 1e-6
_MIX_ALONE = "within each group the cases, and their outcomes, stay as they are now"
_NOTE = (
    "Reweighting covers a changed mix of cases. It does not cover growth, such as rising prices, "
    "or a changed relation between the inputs and the outcome."
)


@dataclass(frozen=True)
class Shift:
    """Some groups' new shares. The other groups divide the rest in their present proportions.

    `column` is None for the only column of subgroups.
    """

    column: str | None
    shares: dict[Hashable, float]
    in_shell: bool = False

    @classmethod
    def of(cls, given: Any, *, in_shell: bool = False) -> Self:
        """Check ``{label: share}`` or ``{column: {label: share}}``."""
        option, column = "--shift" if in_shell else "shift", None
        if not isinstance(given, Mapping) or not given:
            raise TypeError(f"shift must be a dict such as {{'poor': 0.25}}; got {given!r:.60}.")
        if any(isinstance(one, Mapping) for one in given.values()):
            if len(given) > 1:
                raise InputError("shift takes one column. Join several into one that has each mix.")
            ((name, given),) = given.items()
            column = str(name)
        shares = {
            label: check_number(share, f"Each share in {option}", low=0, high=1)
            for label, share in given.items()
        }
        if (total := math.fsum(shares.values())) > 1 + _TOLERANCE:
            raise InputError(f"The shares in {option} sum to {total:.7g}, which is more than 1.")
        if not 0 < len(shares) <= _MOST_GROUPS:
            raise InputError(
                f"{option} takes from 1 to {_MOST_GROUPS} groups; got {len(shares):,}."
            )
        return cls(column, shares, in_shell)

    def answer(self, question: MeanQuestion, summary: Summary) -> Certificate:
        """Bound the mean from above, at the new shares."""
        column, low, high = self._find_column(summary), *question.bounds
        if not summary.declared.is_finite:
            raise InputError(
                "A shift can give weight to losses too rare to have been seen, so they need a "
                f"limit. Give {self._option('bounds')}, or a {self._option('cap')} set beforehand."
            )
        groups = summary.groups[column]
        names = name_groups(column, groups)
        shares = {self._find_label(label, names): share for label, share in self.shares.items()}
        if len(shares) < len(self.shares):
            raise InputError(f"{self._option('shift')} names one group twice.")
        strata = [(groups[label], share) for label, share in shares.items() if share]
        if (rest := 1 - math.fsum(shares.values())) > _TOLERANCE:
            others: list[Any] = [draws for label, draws in groups.items() if label not in shares]
            if not others:
                raise InputError(
                    f"{self._option('shift')} names every group, so its shares must sum to 1; they "
                    f"sum to {1 - rest:.7g}."
                )
            strata.append((reduce(lambda a, b: a.merge(b), others), rest))
        samples, weights = [one.bins() for one, _ in strata], np.array([w for _, w in strata])
        weights /= weights.sum()
        n_draws, delta, assumptions = summary.bins().size, question.delta(), [_MIX_ALONE]
        if summary.by_unit and sum(one.bins().size for one in groups.values()) > n_draws:
            # Groups that share units are not independent.
            upper = weights @ [gaffke_upper(one, high, delta / weights.size) for one in samples]
        else:
            upper = weighted_sum_upper(samples, weights, high, delta)
            assumptions += ["no unit has rows in two of the shifted groups"] * summary.by_unit
        mix = [f"{names[k]} is {format_number(v, 6, percent=True)}" for k, v in shares.items()]
        worded, counted_as = question.over(summary.by_unit), "units" if summary.by_unit else "cases"
        worded = replace(
            worded,
            target=f"{worded.target}, if {listed(mix, 6)} of the {counted_as},",
            assumptions=(*question.assumptions, *assumptions),
        )
        estimate = min(max(weights @ [one.mean() for one in samples], low), high)
        return replace(worded.certificate(estimate, n_draws, upper=upper), note=_NOTE)

    def _option(self, name: str) -> str:
        return f"--{name}" if self.in_shell else f"{name}="

    def _find_column(self, summary: Summary) -> str | None:
        if self.column is not None and self.column in summary.groups:
            return self.column
        if len(summary.groups) == 1 and (self.column is None or None in summary.groups):
            return next(iter(summary.groups))
        raise InputError(
            "Name the column of the groups in --shift, with --shift-by."
            if self.in_shell
            else "shift needs subgroups=. If those have several columns, name one, as in "
            "shift={'health': {'poor': 0.25}}."
        )

    def _find_label(self, label: Hashable, names: Mapping[Hashable, str]) -> Hashable:
        if label in names:
            return label
        alike = [one for one in names if str(one).casefold() == str(label).strip().casefold()]
        if len(alike) != 1:
            raise InputError(
                f"{self._option('shift')} names {quoted(str(label))}, which no held-out row has. "
                f"The groups are {listed(list(names.values()))}."
            )
        return alike[0]
