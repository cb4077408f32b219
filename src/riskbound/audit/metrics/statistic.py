"""What a metric must state for itself, and the summaries that metrics share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from riskbound.bounds.methods.estimate import Estimate
from riskbound.bounds.summaries.bins import MOST_BINS
from riskbound.bounds.summaries.points import Points
from riskbound.bounds.summaries.units import UnitTotals
from riskbound.checks import Indices, InputError
from riskbound.results import Certificate, Side

from .losses import Metric, Task
from .setting import Counted, Outcomes, Setting


@dataclass(frozen=True, kw_only=True)
class Statistic:
    """A figure of the whole population, such as a mean loss or the AUC.

    Attributes
    ----------
    name, prose, definition : str
        Its name as an option and in a sentence, and what it measures.
    task : {"classify", "regress"} or None
    needs : {"predictions", "scores", "probabilities"}
        What it reads of a model. Probabilities serve as scores too.
    higher_is_better : bool or None
        None if neither direction is better.
    limits : (low, high)
    is_rate : bool
        Whether it prints as a percentage.
    is_curve : bool
        Whether `curve` certifies it, at several points, in place of `certify`.
    loss : Metric or None
        The loss that it scores on each row, if any.
    """

    name: str
    prose: str
    definition: str
    task: Task | None = "classify"
    needs: Literal["predictions", "scores", "probabilities"] = "predictions"
    higher_is_better: bool | None = True
    limits: tuple[float, float] = (0.0, 1.0)
    is_rate: bool = False
    is_curve: bool = False
    loss: Metric | None = None

    @property
    def summary_key(self) -> str:
        """Metrics that have the same key share one summary."""
        return self.name

    def summarise(self, rows: Outcomes, setting: Setting) -> Any:
        """Reduce rows to a summary that has `merge` and `coarsened`."""
        raise NotImplementedError

    def estimate(self, summary: Any, setting: Setting, counted: Counted) -> Estimate:
        """Return the figure observed, with its limits at every level."""
        raise NotImplementedError

    def curve(
        self, summary: Any, setting: Setting, counted: Counted, delta: float
    ) -> dict[float, Certificate]:
        """Return claims at several points, of which any fails with chance at most δ."""
        raise NotImplementedError

    def paired(self, setting: Setting) -> "Statistic":
        """Return the statistic of one model's figure minus that of its `rival`."""
        raise InputError(
            f"No paired bound is proved for {self.name}. Compare the models on a loss, a rate, "
            "f1, balanced_accuracy, auc or gini."
        )

    def is_mean_of_rows(self, setting: Setting) -> bool:
        """Say whether the figure is a plain mean over some of the rows, as a monitor needs."""
        return False

    def row_values(self, rows: Outcomes, setting: Setting) -> tuple[NDArray[Any], Indices]:
        """Return each row's value, and the rows over which such a figure is their mean."""
        raise NotImplementedError

    def for_model(self, model: object) -> Self:
        """Return the statistic with any parameter that it takes from a model."""
        return self

    def check(self, setting: Setting) -> None:
        """Refuse a setting in which no bound is proved: by default, any but a plain sample."""
        self.refuse_dependent_rows(setting)
        if setting.stratified is not None:
            raise InputError(
                f"No finite-sample bound on {self.name} is proved with "
                f"{setting.option('stratified')}."
            )

    def check_decisive(self, setting: Setting) -> None:
        """Refuse a setting in which the bounds leave something out, so can decide nothing."""

    def range(self, setting: Setting) -> tuple[float, float]:
        """Return the least and the greatest value that the figure could have."""
        return self.limits

    def limits_predictions(self, setting: Setting) -> bool:
        """Say whether the predictions must lie within `target_range`."""
        return False

    def is_about_classes(self, setting: Setting) -> bool:
        """Say whether the figure depends on which class is positive."""
        return self.task == "classify"

    def target(self, setting: Setting) -> str:
        """Name the figure in a sentence."""
        words = [f"the {'weighted ' * (setting.max_weight is not None)}{self.prose}"]
        if self.is_about_classes(setting):
            words.append(setting.name_classes())
        if self.task == "classify" and self.needs == "predictions":
            words.append(setting.name_rule())
        return " ".join(filter(None, words)) + " (each unit counted once)" * setting.by_unit

    def assumptions(self, setting: Setting) -> list[str]:
        """Return what the claims assume, beyond the sampling."""
        if setting.positive is None and self.is_about_classes(setting):
            return ["the list of classes was fixed in advance"]
        return []

    def certify(
        self, summary: Any, setting: Setting, counted: Counted, delta: float, side: Side = "both"
    ) -> Certificate:
        """Return a claim on both sides, or the upper alone, that fails with chance at most δ."""
        estimate = self.estimate(summary, setting, counted)
        ends = estimate.between(delta) if side == "both" else (None, estimate.at_most(delta))
        return self.certificate(estimate, setting, delta, *ends)

    def certificate(
        self,
        estimate: Estimate,
        setting: Setting,
        delta: float,
        lower: float | None,
        upper: float | None,
        *,
        within: tuple[float, float] | None = None,
    ) -> Certificate:
        """Put limits into words. An end that is None is not certified."""
        (low, high), target = within or self.range(setting), self.target(setting)
        ends = (
            low if lower is None else min(max(float(lower), low), high),
            high if upper is None else max(min(float(upper), high), low),
        )
        certified = [
            end for end, given in zip(ends, (lower, upper), strict=True) if given is not None
        ]
        has_threshold = self.needs == "predictions" and setting.threshold is not None
        names_class = setting.positive is not None and (
            has_threshold or self.is_about_classes(setting)
        )
        return Certificate(
            estimate=estimate.value,
            lower=ends[0],
            upper=ends[1],
            confidence_level=1 - delta,
            n=estimate.size,
            kind="finite-sample",
            method=estimate.method,
            target=target,
            measure=target,
            assumptions=(*setting.assumptions(), *self.assumptions(setting)),
            vacuous=ends == (low, high) or any(map(math.isinf, certified)),
            side="upper" if lower is None else "lower" if upper is None else "both",
            bounds=(low, high),
            sampled="unit" if setting.by_unit else "row",
            is_rate=self.is_rate,
            metric=self.name,
            positive=(setting.classes or ())[setting.positive or 0] if names_class else None,
            threshold=setting.threshold if has_threshold else None,
        )

    def refuse_dependent_rows(self, setting: Setting) -> None:
        """Refuse units and weights, for a metric whose proof needs plain rows."""
        if not setting.counts_rows:
            option = setting.option("units" if setting.by_unit else "sample_weight")
            remedy = ", or keep one row of each unit, drawn at random" * setting.by_unit
            if setting.by_unit and setting.in_shell:
                remedy += ". If the rows are independent, give --no-units"
            raise InputError(
                f"No finite-sample bound on {self.name} is proved with {option}. Certify losses, "
                f"rates, f1 or balanced_accuracy, which have one{remedy}."
            )

    def refuse_many_strata(self, setting: Setting) -> None:
        """Refuse a sample drawn by class, for a metric whose proof needs two strata."""
        if setting.stratified is not None and setting.n_classes > 2:
            raise InputError(
                f"With {setting.option('stratified')}, {self.name} needs a target with two "
                "classes. Certify losses, rates, f1 or balanced_accuracy instead."
            )


@dataclass(frozen=True, eq=False)
class Bundle:
    """Summaries that merge side by side."""

    parts: Sequence[Any]

    def merge(self, other: "Bundle", most: int = MOST_BINS) -> "Bundle":
        """Return the summaries of the rows of both."""
        pairs = zip(self.parts, other.parts, strict=True)
        return Bundle([mine.merge(theirs, self._room(most)) for mine, theirs in pairs])

    def coarsened(self, most: int = MOST_BINS) -> "Bundle":
        """Return the summaries in memory that does not grow with the rows."""
        return Bundle([part.coarsened(self._room(most)) for part in self.parts])

    def _room(self, most: int) -> int:
        # Many parts share the room of four, but none is left too little to be of use.
        return min(most, max(4 * most // len(self.parts), 2**9))


def hold_terms(columns: Sequence[NDArray[Any]], rows: Outcomes, n_strata: int) -> Bundle:
    """Summarise some terms of each row, times its weight: by unit, or else by stratum."""
    if rows.weights is not None:
        columns = [column * rows.weights for column in columns]
    if rows.units is not None:
        return Bundle([UnitTotals.of(column, rows.units) for column in columns])
    if n_strata == 1:
        return Bundle([_without_zeros(Points.of(columns))])
    order = np.argsort(rows.truth.astype(np.int16 if n_strata < 2**15 else np.intp), kind="stable")
    parts = np.split(order, np.bincount(rows.truth, minlength=n_strata).cumsum()[:-1])
    return Bundle([_without_zeros(Points.of([one[at] for one in columns])) for at in parts])


def read_terms(terms: Bundle, setting: Setting) -> list[Points]:
    """Return the independent draws of each stratum, without those that are all zeros."""
    if setting.by_unit:
        return [_without_zeros(Points.of([totals.unit_means() for totals in terms.parts]))]
    return list(terms.parts)


def as_difference(statistic: Statistic, **changes: Any) -> Any:
    """Return a statistic, with the words and the range of a difference between two models."""
    low, high = statistic.limits
    return replace(statistic, limits=(low - high, high - low), **changes)


def _without_zeros(points: Points) -> Points:
    is_kept = points.means[:, -1] != 0
    for column in points.means.T[:-1]:
        is_kept |= column != 0
    return points if is_kept.all() else points.only(is_kept)
