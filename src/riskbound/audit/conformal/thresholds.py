"""From held-out scores to the thresholds that cover a population, its shifts and its groups."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from riskbound.ambiguity import AmbiguitySet, check_ambiguity
from riskbound.audit.claims import HELD_OUT
from riskbound.bounds.methods.coverage import covering_scores, draws_needed
from riskbound.bounds.methods.roots import last_positive
from riskbound.bounds.subgroups import CHOSEN_IN_ADVANCE, KNOWN_GROUPS
from riskbound.bounds.summaries.grouping import name_groups, read_groups
from riskbound.checks import Floats, Indices, InputError, check_confidence_level, check_number
from riskbound.phrases import counted, listed
from riskbound.progress import warn_caller
from riskbound.results import Certificate
from riskbound.results.formatting import OVER_UNITS, format_level

Groups = dict[str | None, dict[Hashable, Indices]]

_SMALLEST_MISS_RATE = 1e-12


@dataclass(frozen=True)
class Goal:
    """The share to cover, of which populations, and how surely."""

    coverage: float
    ambiguity: AmbiguitySet | None
    confidence_level: float

    def __post_init__(self) -> None:
        check_number(self.coverage, "coverage", low=0, high=1, open_low=True, open_high=True)
        check_confidence_level(self.confidence_level)
        check_ambiguity(self.ambiguity)

    @property
    def shift(self) -> AmbiguitySet | None:
        """The set, unless it is the mixtures of subgroups, which covering each one covers."""
        return None if self.ambiguity is None or self.ambiguity.needs_subgroups else self.ambiguity

    def miss_rate(self, n_rows: int) -> float:
        """Return the largest miss rate that no population in the set lifts above 1 − coverage."""
        allowed = 1 - float(self.coverage)
        if self.shift is None:
            return allowed
        worst = self.shift.dual(n_rows).of_rate
        if not (rate := last_positive(lambda rate: allowed - worst(rate), 0, allowed)) > (
            _SMALLEST_MISS_RATE
        ):
            raise InputError(
                f"No number of rows can cover {format_level(self.coverage)} of every population "
                f"in {self.shift!r}. Use a smaller set, or a lower coverage."
            )
        return rate

    def name_population(self) -> str:
        """Return a clause that follows "the share of rows"."""
        if self.shift is None:
            return ""
        if share := self.shift.worst_share:
            return f" in every subpopulation of at least {format_level(share)}"
        return f" in every population of {self.shift!r}"


@dataclass(frozen=True)
class Thresholds:
    """The score to cover up to: that of each subgroup by column, and the largest of all."""

    largest: float
    certificate: Certificate
    by_group: dict[str | None, dict[Hashable, float]] = field(default_factory=dict)

    @classmethod
    def find(
        cls,
        scores: Floats,
        is_used: NDArray[np.bool_],
        groups: Groups,
        units: Indices | None,
        goal: Goal,
        miss_rate: float,
        *,
        holder: str,
        assumptions: list[str],
    ) -> Self:
        """Calibrate on the rows that are `is_used`. `holder` is "interval" or "set"."""
        if goal.ambiguity is not None and goal.shift is None and not groups:
            raise InputError(f"{goal.ambiguity!r} needs subgroups=, with a label for each row.")
        sampled, delta = "row" if units is None else "unit", 1 - goal.confidence_level

        def count(rows: Indices) -> int:
            return rows.size if units is None else np.unique(units[rows]).size

        def threshold(rows: Indices, n_aside: int, delta: float, where: str) -> float:
            if (n := count(rows)) < (needed := draws_needed(miss_rate, delta)):
                aside = f", besides {n_aside:,} that set the widths (adaptive=False uses all)"
                raise InputError(
                    f"Covering {format_level(goal.coverage)} of the rows"
                    f"{goal.name_population()}{where} with {format_level(goal.confidence_level)} "
                    f"confidence needs at least {counted(needed, sampled)} to calibrate on; got "
                    f"{n:,}{aside * bool(n_aside)}. Give more {sampled}s, or ask for less coverage."
                )
            own, own_units = scores[rows], None if units is None else units[rows]
            if (found := covering_scores(own, own_units, [miss_rate], delta)[0]) == math.inf:
                raise InputError(
                    f"No {holder} can cover {format_level(goal.coverage)}{where}: the model can "
                    f"never predict the true value of {(own == math.inf).sum():,} of "
                    f"{counted(own.size, 'row')}."
                )
            return found

        by_group: dict[str | None, dict[Hashable, float]] = {column: {} for column in groups}
        rows = np.flatnonzero(is_used)
        if groups:
            is_covered = np.zeros(scores.size, dtype=bool)
            for column, members in groups.items():
                part = delta / len(groups) / len(members)
                for label, name in name_groups(column, members).items():
                    at, where = members[label], f" in subgroup {name}"
                    found = threshold(at[is_used[at]], count(at[~is_used[at]]), part, where)
                    by_group[column][label] = found
                    is_covered[at] |= scores[at] <= found
            largest = max(max(one.values()) for one in by_group.values())
            assumptions = [*assumptions, CHOSEN_IN_ADVANCE, *[KNOWN_GROUPS] * (units is not None)]
        else:
            largest = threshold(rows, 0, delta, "")
            is_covered = scores <= largest
        target = f"the share of rows whose {holder} holds the true value"
        target += f",{OVER_UNITS}," * (units is not None) + goal.name_population()
        target += f" {'of' if goal.shift else 'in'} each subgroup" * bool(groups)
        drawn = f"the {sampled}s, and those to be predicted, are independent draws from one"
        certificate = Certificate(
            estimate=np.count_nonzero(is_covered & is_used) / rows.size,
            lower=float(goal.coverage),
            upper=1.0,
            confidence_level=float(goal.confidence_level),
            n=count(rows),
            kind="finite-sample",
            method="order statistic" if units is None else "gaffke",
            target=target,
            measure=target,
            assumptions=(
                f"{drawn} population{', but for that shift' * bool(goal.shift)}",
                HELD_OUT,
                *assumptions,
            ),
            side="lower",
            bounds=(0.0, 1.0),
            sampled="row" if units is None else "unit",
            is_rate=True,
            note="That is a share of all such rows, and not the chance for any one of them.",
        )
        return cls(largest, certificate, by_group)

    def of_rows(self, subgroups: object, n_rows: int) -> Floats | float:
        """Return each row's threshold. With no labels, the largest serves every subgroup."""
        if subgroups is None:
            return self.largest
        columns = read_groups(subgroups, n_rows)
        if len(columns) == len(self.by_group) == 1:
            columns = dict(zip(self.by_group, columns.values(), strict=True))
        if columns.keys() != self.by_group.keys():
            known = listed([column or "one without a name" for column in self.by_group])
            raise InputError(f"subgroups must have the columns calibrated on: {known or 'none'}.")
        thresholds, unseen = np.full(n_rows, -math.inf), []
        for column, members in columns.items():
            for label, name in name_groups(column, members).items():
                if label not in self.by_group[column]:
                    unseen.append(name)
                own, rows = self.by_group[column].get(label, self.largest), members[label]
                thresholds[rows] = np.maximum(thresholds[rows], own)
        if unseen:
            warn_caller(
                f"No calibrating row was in subgroup {listed(unseen)}, so its coverage is not "
                "certified. Its rows get the widest threshold.",
                UserWarning,
            )
        return thresholds
