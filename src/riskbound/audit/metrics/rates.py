"""Rates: the share of some rows, picked by their true and predicted classes, that are others."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from riskbound.bounds.methods.estimate import Estimate, average
from riskbound.bounds.methods.mcc import mcc, mcc_by_class
from riskbound.bounds.methods.ratios import Evidence, mean_of_first, ratio, ratio_difference
from riskbound.bounds.methods.strata import Strata
from riskbound.bounds.summaries.points import Points
from riskbound.checks import Floats, Indices, InputError

from .setting import Counted, Outcomes, Setting
from .statistic import Bundle, Statistic, as_difference, hold_terms, read_terms

Flags: TypeAlias = NDArray[np.bool_]


@dataclass(frozen=True, kw_only=True)
class Rate(Statistic):
    """A rate of one class against the rest, or its average over the classes.

    Attributes
    ----------
    terms : callable
        Maps whether rows are of the class, and whether they are predicted to be, to whether they
        count in the numerator and in the denominator.
    among : {"positives", "negatives", "flagged", "all", "either"}
        The rows of the denominator.
    is_harmonic : bool
        Whether the figure is 2J / (1 + J) of the rate J, as F1 is.
    over_all_classes : bool
        Whether it averages over the classes even if one is positive.
    """

    terms: Callable[[Flags, Flags], tuple[Flags, Flags]]
    among: Literal["positives", "negatives", "flagged", "all", "either"]
    is_harmonic: bool = False
    over_all_classes: bool = False
    is_paired: bool = False
    is_rate: bool = True

    def check(self, setting: Setting) -> None:
        """Every design has a bound on a ratio of means."""

    def is_about_classes(self, setting: Setting) -> bool:
        return not self.over_all_classes or setting.threshold is not None

    def is_mean_of_rows(self, setting: Setting) -> bool:
        return not self.is_harmonic and len(self._classes(setting)) == 1

    def row_values(self, rows: Outcomes, setting: Setting) -> tuple[Flags, Indices]:
        hits, among = self.terms(rows.truth == setting.positive, rows.predicted == setting.positive)
        return hits, np.flatnonzero(among)

    def paired(self, setting: Setting) -> Statistic:
        paired: Statistic = as_difference(self, is_paired=True)
        return paired

    def summarise(self, rows: Outcomes, setting: Setting) -> Bundle:
        def of_class(at: int) -> Bundle:
            flags = [one.predicted == at for one in (rows, rows.rival) if one is not None]
            return hold_terms(
                self._columns(rows.truth == at, *flags), rows, self._n_strata(setting)
            )

        return Bundle(list(map(of_class, self._classes(setting))))

    def estimate(self, summary: Bundle, setting: Setting, counted: Counted) -> Estimate:
        is_pooled = self._n_strata(setting) == 1

        def of_class(at: int, terms: Bundle) -> Estimate:
            draws = read_terms(terms, setting)
            if is_pooled and setting.counts_rows and not self.is_paired:
                found = Estimate.of_rate(*draws[0].totals)
            elif is_pooled and setting.counts_rows and self._shares_denominator:
                found = mean_of_first(draws[0], self.limits)
            else:
                truths = [(False, True)] if is_pooled else [(k == at,) for k in range(len(draws))]
                extremes = {one: self._possible(one, setting) for one in set(truths)}
                strata = None if is_pooled else counted.strata
                evidence = Evidence(
                    draws, [extremes[one] for one in truths], strata, self._weights(strata, at)
                )
                is_one_ratio = self._shares_denominator or not self.is_paired
                found = ratio(evidence, self.limits) if is_one_ratio else ratio_difference(evidence)
                found = replace(found, is_separate=found.is_separate and not setting.by_unit)
            if self.is_harmonic and not self.is_paired:
                return found.mapped(lambda j: 2 * j / (1 + j))
            return found

        parts = list(map(of_class, self._classes(setting), summary.parts))
        is_disjoint = self.among in ("positives", "flagged") and is_pooled and not setting.by_unit
        found = average(
            parts, are_disjoint=is_disjoint and (self._shares_denominator or not self.is_paired)
        )
        if len(parts) > 1 and not setting.by_unit:
            return replace(found, size=int(counted.counts.sum()))
        return found

    @property
    def _shares_denominator(self) -> bool:
        """Whether two models have the same rows in their denominators."""
        return self.among in ("positives", "negatives", "all")

    def _classes(self, setting: Setting) -> list[int]:
        return list(range(setting.n_classes)) if self.over_all_classes else setting.judged

    def _n_strata(self, setting: Setting) -> int:
        """A rate within one class is the same whether or not the rows were drawn by class."""
        is_within = self.among == "positives" or (self.among, setting.n_classes) == ("negatives", 2)
        return 1 if setting.stratified is None or is_within else setting.n_classes

    def _weights(self, strata: Strata | None, at: int) -> Floats | None:
        if strata is None or self.among not in ("all", "flagged"):
            return None
        return strata.linear_weights() if self.among == "all" else strata.precision_weights(at)

    def _columns(self, is_true: Flags, *flags: Flags) -> list[NDArray[Any]]:
        terms = [self.terms(is_true, one) for one in flags]
        if not self.is_paired:
            return list(terms[0])
        if self._shares_denominator:
            return [terms[0][0].astype(np.int8) - terms[1][0], terms[0][1]]
        if self.is_harmonic:
            return [column for top, bottom in terms for column in (2.0 * top, 1.0 * top + bottom)]
        return [*terms[0], *terms[1]]

    def _possible(self, truths: tuple[bool, ...], setting: Setting) -> Points:
        """Return every row's terms at the greatest weight, and zeros for a row that is left out."""
        kinds = np.array(list(product(truths, *[(False, True)] * (1 + self.is_paired))))
        rows = np.column_stack(self._columns(*kinds.T)) * (setting.max_weight or 1.0)
        return Points.of_counts(np.pad(rows, [(0, 1), (0, 0)]))


@dataclass(frozen=True, kw_only=True)
class Correlation(Statistic):
    """The Matthews correlation of one class against the rest."""

    def check(self, setting: Setting) -> None:
        self.refuse_dependent_rows(setting)
        self.refuse_many_strata(setting)
        if setting.positive is None:
            raise InputError(
                f"With more than two classes, {self.name} needs {setting.option('positive')}, to "
                "set one class against the rest."
            )

    def summarise(self, rows: Outcomes, setting: Setting) -> Points:
        # Strata go by position, so with two classes the counts do too. The figure is the same.
        at = 1 if setting.stratified else setting.positive
        return Points.of([rows.truth == at, rows.predicted == at])

    def estimate(self, summary: Points, setting: Setting, counted: Counted) -> Estimate:
        kinds = (summary.means @ (2, 1)).astype(np.intp)
        confusion = np.bincount(kinds, summary.counts, 4).astype(np.float64).reshape(2, 2)
        if counted.strata is None:
            return mcc(confusion)
        return mcc_by_class(confusion, counted.strata, counted.counts)
