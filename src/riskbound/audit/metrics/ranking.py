"""Metrics that depend only on the order of the scores."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from riskbound.bounds.methods import roc
from riskbound.bounds.methods.auc import auc, auc_difference
from riskbound.bounds.methods.estimate import Estimate, average
from riskbound.bounds.summaries.scores import Scores
from riskbound.checks import Floats, InputError
from riskbound.results import Certificate
from riskbound.results.formatting import format_number

from .setting import Counted, Outcomes, Setting
from .statistic import Bundle, Statistic, as_difference

_EVEN_RATES = np.arange(2, 20) / 20


@dataclass(frozen=True, kw_only=True)
class Ranking(Statistic):
    """A figure of one class's scores against the rest's, or its average over the classes."""

    bound: Callable[[Scores, Scores], Estimate] = auc

    @property
    def summary_key(self) -> str:
        return "scores"

    def check(self, setting: Setting) -> None:
        self.refuse_dependent_rows(setting)
        self.refuse_many_strata(setting)

    def summarise(self, rows: Outcomes, setting: Setting) -> Any:
        def of_class(at: int) -> Bundle:
            scores, is_true = rows.scores_of(at), rows.truth == at
            return Bundle([Scores((scores.compress(side),)) for side in (is_true, ~is_true)])

        return Bundle(list(map(of_class, setting.judged)))

    def estimate(self, summary: Any, setting: Setting, counted: Counted) -> Estimate:
        # Sorting copies leaves nothing cached in the summaries of the subgroups that are done.
        found = [self.bound(*map(replace, one.parts)) for one in summary.parts]
        return average(found, are_disjoint=False)


@dataclass(frozen=True, kw_only=True)
class Area(Ranking):
    """The area under the ROC curve, stretched to `limits`."""

    def estimate(self, summary: Any, setting: Setting, counted: Counted) -> Estimate:
        low, high = self.limits
        return super().estimate(summary, setting, counted).mapped(lambda a: low + (high - low) * a)

    def paired(self, setting: Setting) -> Statistic:
        return AreaDifference(**vars(as_difference(self)))


@dataclass(frozen=True, kw_only=True)
class AreaDifference(Ranking):
    """Two models' areas on the same rows. It needs every row's scores, so does not merge."""

    def summarise(self, rows: Outcomes, setting: Setting) -> list[tuple[Floats, Floats]]:
        def of_class(at: int) -> tuple[Floats, Floats]:
            assert rows.rival is not None
            scores = np.column_stack([rows.scores_of(at), rows.rival.scores_of(at)])
            return scores[rows.truth == at], scores[rows.truth != at]

        return list(map(of_class, setting.judged))

    def estimate(self, summary: Any, setting: Setting, counted: Counted) -> Estimate:
        areas = average([auc_difference(*one) for one in summary], are_disjoint=False)
        return areas.mapped(lambda difference: self.limits[1] * difference)


@dataclass(frozen=True, kw_only=True)
class RocBand(Ranking):
    """The recall at each of a fixed list of false-positive rates."""

    def check(self, setting: Setting) -> None:
        super().check(setting)
        if setting.positive is None:
            raise InputError(
                f"With more than two classes, {self.name} needs {setting.option('positive')}."
            )

    def curve(
        self, summary: Bundle, setting: Setting, counted: Counted, delta: float
    ) -> dict[float, Certificate]:
        positives, negatives = summary.parts[0].parts
        small = roc.halving_rates(negatives.size)
        rates = np.append(small[small < _EVEN_RATES[0]], _EVEN_RATES)
        observed = roc.observed_recalls(positives, negatives, rates)
        lowers, uppers = roc.roc_band(positives, negatives, rates, delta)
        whole, claims = roc.ks(positives, negatives), {}
        for rate, value, *ends in np.column_stack([rates, observed, lowers, uppers]).tolist():
            claim = self.certificate(replace(whole, value=value), setting, delta, *ends)
            where = f" at a false-positive rate of {format_number(rate, percent=True)}"
            claims[rate] = replace(claim, target=claim.target + where)
        return claims
