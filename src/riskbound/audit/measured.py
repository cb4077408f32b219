"""A summary of a model's outcomes that merges, and the certified metrics that it gives."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from riskbound.bounds.methods.estimate import Estimate, largest_gap
from riskbound.bounds.subgroups import CHOSEN_IN_ADVANCE
from riskbound.bounds.summaries.bins import MOST_BINS
from riskbound.bounds.summaries.grouping import (
    check_group_names,
    coarsen_groups,
    merge_groups,
    name_groups,
    read_groups,
)
from riskbound.bounds.summaries.units import read_units
from riskbound.checks import Floats, InputError, name_row
from riskbound.phrases import quoted
from riskbound.results import Certificate, MetricReport, Side, SubgroupBounds
from riskbound.results.metrics import Curve

from .claims import Claim, hold_together
from .metrics.means import check_truth
from .metrics.setting import Counted, Outcomes, Setting
from .metrics.statistic import Statistic

_ALL_GROUPS_SEEN = "every possible subgroup was seen"


class Held(NamedTuple):
    """Some rows' number, their number in each class, and their summaries by `summary_key`."""

    n_rows: int
    counts: Floats
    summaries: dict[str, Any]

    def merge(self, other: "Held", most: int) -> "Held":
        merged = {key: one.merge(other.summaries[key], most) for key, one in self.summaries.items()}
        return Held(self.n_rows + other.n_rows, self.counts + other.counts, merged)

    def coarsened(self, most: int) -> "Held":
        return self._replace(summaries={k: v.coarsened(most) for k, v in self.summaries.items()})


@dataclass(frozen=True, eq=False, repr=False)
class MetricSummary:
    """All that some metrics need to know of some rows. It merges with others in any order."""

    statistics: Sequence[Statistic]
    setting: Setting
    overall: Held
    groups: dict[str | None, dict[Hashable, Held]]

    @classmethod
    def of(
        cls,
        statistics: Sequence[Statistic],
        setting: Setting,
        rows: Outcomes,
        subgroups: object = None,
        units: object = None,
    ) -> "MetricSummary":
        """Check a block of rows against the setting, and hold it exactly."""
        rows = _checked(rows, setting, units)
        by_key = {one.summary_key: one for one in statistics}

        def hold(some: Outcomes) -> Held:
            known = some.truth[some.truth >= 0] if setting.classes else np.zeros(0, dtype=np.intp)
            counts = np.bincount(known, minlength=setting.n_classes).astype(np.float64)
            summaries = {key: one.summarise(some, setting) for key, one in by_key.items()}
            return Held(len(some.truth), counts, summaries)

        overall, columns = hold(rows), read_groups(subgroups, len(rows.truth))
        groups = {
            column: {label: hold(rows[at]) for label, at in members.items()}
            for column, members in columns.items()
        }
        return cls(statistics, setting, overall, groups)

    def merge(self, other: "MetricSummary") -> "MetricSummary":
        """Return the summary of the rows of both, which must have been asked the same."""
        if self._asked() != other._asked():
            raise InputError(
                "These blocks differ in their metrics, classes, options or columns of subgroups."
            )
        groups = merge_groups(self.groups, other.groups)
        return replace(self, overall=self.overall.merge(other.overall, MOST_BINS), groups=groups)

    def coarsened(self) -> "MetricSummary":
        """Return the summary in memory that does not grow with the rows."""
        groups = coarsen_groups(self.groups)
        return replace(self, overall=self.overall.coarsened(MOST_BINS), groups=groups)

    def members(self, column: str | None) -> Iterator[tuple[Hashable, str, Held]]:
        """Yield the key, the printed name and the rows of each subgroup of a column, in order."""
        for label, name in name_groups(column, self.groups[column]).items():
            yield label if column is None else name, name, self.groups[column][label]

    def read(self, statistic: Statistic, held: Held) -> tuple[Any, Setting, Counted]:
        """Return the arguments with which a statistic bounds some of the rows."""
        self._check_coding()
        counted = Counted(held.counts, self.setting.strata(self.overall.counts))
        return held.summaries[statistic.summary_key], self.setting, counted

    def gap(self, statistic: Statistic, column: str | None) -> Estimate:
        """Return the largest difference between two subgroups of a column."""
        statistic.check_decisive(self.setting)
        if len(groups := self.groups[column]) < 2:
            raise InputError(
                f"A gap needs two or more subgroups, and {column or 'subgroups'} has only one."
            )
        return largest_gap([statistic.estimate(*self.read(statistic, g)) for g in groups.values()])

    def in_subgroup(self, claim: Certificate, name: str) -> Certificate:
        """Reword a claim for one subgroup."""
        trimmed = "that subgroup's units" if self.setting.by_unit else "that subgroup"
        claim = replace(claim, target=f"{claim.target} in subgroup {name}", excluded_from=trimmed)
        return self._about_groups(claim)

    def about_gap(
        self, statistic: Statistic, column: str | None, gap: Estimate, delta: float, *ends: Any
    ) -> Certificate:
        """Put limits on a gap into words."""
        low, high = statistic.range(self.setting)
        claim = statistic.certificate(gap, self.setting, delta, *ends, within=(0.0, high - low))
        between = "subgroups" if column is None else f"subgroups of {column}"
        target = f"the largest gap between two {between} in {claim.target}"
        return self._about_groups(replace(claim, target=target, measure=target))

    def _check_coding(self) -> None:
        """Refuse true labels such as 1 and 2 for a model of 0 and 1, which would look reversed."""
        classes, (n_rows, counts, _) = self.setting.classes, self.overall
        n_new = n_rows - int(counts.sum())
        if classes and self.statistics[0].task and n_new > n_rows / 10 and not counts.all():
            raise InputError(
                f"No row is of the model's class {quoted(classes[int(counts.argmin())])}, and "
                f"{n_new:,} of {n_rows:,} are of a class that it does not have. Give the true "
                "classes the same labels as the model's."
            )

    def _about_groups(self, claim: Certificate) -> Certificate:
        # Without these designs the number of groups seen can be taken as given.
        is_random = self.setting.by_unit or self.setting.stratified is not None
        added = [CHOSEN_IN_ADVANCE, *[_ALL_GROUPS_SEEN] * is_random]
        return replace(claim, assumptions=(*claim.assumptions, *added))

    def _asked(self) -> object:
        return [one.name for one in self.statistics], self.setting, self.groups.keys()


def report_on_metrics(
    summary: MetricSummary,
    confidence_level: float,
    *,
    gaps: bool | Collection[tuple[str, str | None]] = False,
    assumptions: Sequence[str] = (),
) -> MetricReport:
    """Give a part of the chance of failure to each metric overall, in each column, and in its gap.

    `gaps` may list the metrics and columns that get them.
    """
    if gaps and not summary.groups:
        option = summary.setting.option
        raise InputError(f"{option('gaps')} needs {option('subgroups')}, to compare its groups.")
    claims: dict[tuple[str, str], Claim] = {}
    for one in summary.statistics:
        if one.is_curve:
            claims["curves", one.name] = Claim(partial(_curve, summary, one))
            continue
        columns = [
            column
            for column in summary.groups
            if ((one.name, column) in gaps if isinstance(gaps, Collection) else gaps)
        ]
        claims["metrics", one.name] = Claim(partial(certify_overall, summary, one))
        claims["metrics_by_subgroup", one.name] = Claim(
            partial(certify_subgroups, summary, one), len(summary.groups)
        )
        claims["gaps", one.name] = Claim(partial(_gaps, summary, one, columns), len(columns))
    fields: dict[str, Any] = {field: {} for field, _ in claims}
    for (field, name), found in hold_together(claims, confidence_level, assumptions).items():
        fields[field][name] = found
    return MetricReport(**fields, n_rows=summary.overall.n_rows, confidence_level=confidence_level)


def certify_overall(
    summary: MetricSummary, statistic: Statistic, level: float, side: Side = "both"
) -> Certificate:
    """Bound a metric over the whole population."""
    return statistic.certify(*summary.read(statistic, summary.overall), 1 - level, side)


def certify_subgroups(
    summary: MetricSummary, statistic: Statistic, level: float, side: Side = "both"
) -> SubgroupBounds:
    """Divide the chance of failure among the columns, and then among each one's groups."""
    certificates = SubgroupBounds()
    for column, groups in summary.groups.items():
        delta = (1 - level) / len(summary.groups) / len(groups)
        for key, name, held in summary.members(column):
            claim = statistic.certify(*summary.read(statistic, held), delta, side)
            certificates[key] = summary.in_subgroup(claim, name)
    check_group_names(len(certificates), sum(map(len, summary.groups.values())))
    return certificates


def _gaps(
    summary: MetricSummary, statistic: Statistic, columns: list[str | None], level: float
) -> Mapping[Any, Certificate]:
    delta, claims = (1 - level) / len(columns), {}
    for column in columns:
        gap = summary.gap(statistic, column)
        claims[column] = summary.about_gap(statistic, column, gap, delta, *gap.between(delta))
    return claims


def _curve(summary: MetricSummary, statistic: Statistic, level: float) -> Curve:
    if not (claims := statistic.curve(*summary.read(statistic, summary.overall), 1 - level)):
        raise InputError(f"{statistic.name} needs a row whose weight is above 0.")
    return Curve(claims)


def _checked(rows: Outcomes, setting: Setting, units: object) -> Outcomes:
    check_truth(rows, setting)
    if setting.stratified is not None and rows.truth.min() < 0:
        raise InputError(
            f"With {setting.option('stratified')}, every row's class must be one of the model's; "
            f"that of {name_row(rows.truth.argmin())} is not."
        )
    if (weights := rows.weights) is not None:
        assert setting.max_weight is not None
        if (is_outside := (weights < 0) | (weights > setting.max_weight)).any():
            row = int(is_outside.argmax())
            raise InputError(
                f"The weight is {weights[row]:g} at {name_row(row)}. Every possible weight must "
                f"lie from 0 to {setting.option('max_weight')}, which is {setting.max_weight:g}."
            )
    rival = rows.rival and replace(rows.rival, predicted=setting.predicting(rows.rival))
    predicted, codes = setting.predicting(rows), read_units(units, len(rows.truth))
    return replace(rows, predicted=predicted, units=codes, rival=rival)
