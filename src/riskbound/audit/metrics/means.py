"""Mean losses, and the metrics of a quantity that are made from means."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from riskbound.bounds.methods.estimate import Estimate
from riskbound.bounds.methods.ratios import Evidence, explained_variance, mean_of_first, ratio
from riskbound.bounds.question import MeanQuestion
from riskbound.bounds.ranges import Range
from riskbound.bounds.summaries.points import Points
from riskbound.bounds.summaries.units import hold_draws
from riskbound.checks import Floats, Indices, InputError, name_row
from riskbound.results import Certificate, Side
from riskbound.results.formatting import show_limit

from .losses import Metric, find_loss
from .setting import Counted, Outcomes, Setting
from .statistic import Statistic, hold_terms, read_terms


@dataclass(frozen=True, kw_only=True)
class MeanLoss(Statistic):
    """The mean of a loss, or its square root if it `is_rooted`."""

    loss: Metric
    is_rooted: bool = False
    is_paired: bool = False

    @classmethod
    def of(cls, loss: Metric, **changes: Any) -> Self:
        """Take the words and the needs from the loss."""
        facts: dict[str, Any] = {
            "name": loss.name,
            "prose": loss.target.removeprefix("the "),
            "definition": f"the mean over the rows of a loss: {loss.definition}",
            "task": loss.task,
            "needs": "probabilities" if loss.needs_probabilities else "predictions",
            "higher_is_better": False,
            "is_rate": loss.is_rate,
        }
        return cls(loss=loss, **facts | changes)

    @classmethod
    def of_scored(cls, loss: Metric, **changes: Any) -> Self:
        """Bound losses that are already scored, and stand in place of the predictions."""
        given = replace(loss, function=lambda _, losses, __: losses, for_model=None)
        return cls.of(given, **{"task": None, "needs": "predictions"} | changes)

    def is_mean_of_rows(self, setting: Setting) -> bool:
        return not self.is_rooted

    def row_values(self, rows: Outcomes, setting: Setting) -> tuple[Floats, Indices]:
        return self.losses(rows, setting), np.arange(len(rows.truth))

    def for_model(self, model: object) -> Self:
        return self.of(find_loss(self.name, model)) if self.loss.for_model else self

    def declared(self, setting: Setting) -> Range:
        """Return the range of a row's loss, with any cap."""
        bounds = self.loss.narrow(setting.bounds)
        if bounds and self.limits_predictions(setting):
            # A loss is greatest where the truth and the prediction lie at opposite ends.
            ends = np.array(setting.target_range, dtype=np.float64)
            greatest = np.nan_to_num(self.loss.score(ends, ends[::-1]), nan=np.inf, posinf=np.inf)
            bounds = bounds[0], float(greatest.max())
        return Range.of(bounds, setting.cap)

    def range(self, setting: Setting) -> tuple[float, float]:
        low, high = self.declared(setting).limits
        if self.is_rooted:
            return math.sqrt(low), math.sqrt(high)
        return (low - high, high - low) if self.is_paired else (low, high)

    def is_about_classes(self, setting: Setting) -> bool:
        return (
            self.task == "classify"
            and self.needs == "predictions"
            and setting.threshold is not None
        )

    def target(self, setting: Setting) -> str:
        target, cap = super().target(setting), self.declared(setting).cap
        each = f"each {self.loss.prose} " * (self.name != self.loss.name)
        return target if cap is None else f"{target} ({each}capped at {show_limit(cap)})"

    def assumptions(self, setting: Setting) -> list[str]:
        if self.limits_predictions(setting):
            return [_in_range(setting, "true value and prediction")]
        if (declared := self.declared(setting).declared) in (self.loss.bounds, None):
            return []
        assert declared is not None
        return [
            f"every possible {self.loss.prose} is from {' to '.join(map(show_limit, declared))}"
        ]

    def check(self, setting: Setting) -> None:
        if setting.max_weight is not None or setting.stratified is not None:
            self.check_decisive(setting)

    def check_decisive(self, setting: Setting) -> None:
        if not self.declared(setting).is_finite:
            either = f", or {setting.option('target_range')}" * (self.task == "regress")
            raise InputError(
                f"The {self.loss.prose} has no limit, so one unseen row could overturn this claim "
                f"about {self.name}. Give {setting.option('cap')}, chosen beforehand, to certify "
                f"the capped loss; or declare its range with {setting.option('bounds')}{either}."
            )

    def paired(self, setting: Setting) -> Statistic:
        if self.is_rooted:
            raise InputError(
                f"Compare on {self.loss.name}, which ranks models as {self.name} does."
            )
        self.check_decisive(setting)
        return replace(self, is_paired=True)

    def losses(self, rows: Outcomes, setting: Setting) -> Floats:
        """Return each row's loss, checked against its range and capped."""
        if self.limits_predictions(setting):
            _check_range(rows.predicted, "A prediction", setting)
        losses = self.loss.score(rows.truth, rows.predicted, rows.probabilities)
        self.loss.check_finite(losses)
        return self.declared(setting).read(losses, f"The {self.loss.prose}")

    def summarise(self, rows: Outcomes, setting: Setting) -> Any:
        values: Any = self.losses(rows, setting)
        if not self.declared(setting).is_finite:
            return hold_draws(values, rows.units)
        if rows.rival is not None:
            values = values - self.losses(rows.rival, setting)
        elif self.loss.is_rate and self.declared(setting).limits == (0, 1):
            values = values > 0
        n_strata = setting.n_classes if setting.stratified else 1
        return hold_terms([values, np.ones(values.size, dtype=bool)], rows, n_strata)

    def estimate(self, summary: Any, setting: Setting, counted: Counted) -> Estimate:
        limits, draws = replace(self, is_rooted=False).range(setting), read_terms(summary, setting)
        is_binary = self.loss.is_rate and limits == (0, 1) and setting.counts_rows
        if is_binary and counted.strata is None:
            found = Estimate.of_rate(*draws[0].totals)
        elif setting.max_weight is None and counted.strata is None:
            found = mean_of_first(draws[0], limits)
        else:
            extremes = np.array([[limits[0], 1], [limits[1], 1], [0, 0]]) * (
                setting.max_weight or 1
            )
            possible = [Points.of_counts(extremes)] * len(draws)
            weights = None if counted.strata is None else counted.strata.linear_weights()
            found = ratio(Evidence(draws, possible, counted.strata, weights), limits)
        found = replace(found, is_separate=found.is_separate and not setting.by_unit)
        return found.mapped(np.sqrt) if self.is_rooted else found

    def certify(
        self, summary: Any, setting: Setting, counted: Counted, delta: float, side: Side = "both"
    ) -> Certificate:
        if (declared := self.declared(setting)).is_finite:
            claim = super().certify(summary, setting, counted, delta, side)
            return replace(claim, cap=declared.cap)
        question = MeanQuestion.within(declared, 1 - delta, side=side, target=self.target(setting))
        claim = question.answer(summary.bins())
        if self.is_rooted:
            figures = ("estimate", "trimmed_estimate", "lower", "upper")
            roots: Any = {k: math.sqrt(v) for k in figures if (v := getattr(claim, k)) is not None}
            claim = replace(claim, **roots, bounds=self.range(setting))
        return replace(
            claim,
            metric=self.name,
            assumptions=(*setting.assumptions(), *self.assumptions(setting)),
            sampled="unit" if setting.by_unit else "row",
            excluded_from="the units" if setting.by_unit else "the population",
        )

    def limits_predictions(self, setting: Setting) -> bool:
        is_open = setting.cap is None and (setting.bounds is None or math.isinf(setting.bounds[1]))
        return is_open and self.task == "regress" and setting.target_range is not None


@dataclass(frozen=True, kw_only=True)
class ExplainedVariance(MeanLoss):
    """One minus the mean squared error over the variance of the true values."""

    def range(self, setting: Setting) -> tuple[float, float]:
        return -math.inf, 1.0

    def is_mean_of_rows(self, setting: Setting) -> bool:
        return False

    def assumptions(self, setting: Setting) -> list[str]:
        named = [] if self.limits_predictions(setting) else [_in_range(setting, "true value")]
        return [*named, *super().assumptions(setting)]

    def check(self, setting: Setting) -> None:
        self.refuse_dependent_rows(setting)
        _require_range(self, setting, "any true value")
        self.check_decisive(setting)

    def paired(self, setting: Setting) -> Statistic:
        raise InputError(f"Compare on {self.loss.name}, which ranks models as {self.name} does.")

    def summarise(self, rows: Outcomes, setting: Setting) -> Points:
        # Cells are parted by leading digits, which an offset would use up.
        low, _ = _require_range(self, setting, "any true value")
        return Points.of([rows.truth - low, self.losses(rows, setting)])

    def estimate(self, summary: Points, setting: Setting, counted: Counted) -> Estimate:
        low, high = _require_range(self, setting, "any true value")
        return explained_variance(summary, (0.0, high - low), self.declared(setting).limits[1])


@dataclass(frozen=True, kw_only=True)
class TotalRatio(Statistic):
    """The total predicted over the actual total."""

    def assumptions(self, setting: Setting) -> list[str]:
        return [_in_range(setting, "true value and prediction")]

    def limits_predictions(self, setting: Setting) -> bool:
        return True

    def check(self, setting: Setting) -> None:
        if _require_range(self, setting, "any true value or prediction")[0] < 0:
            raise InputError(
                f"{self.name} needs a {setting.option('target_range')} from 0 or more."
            )

    def summarise(self, rows: Outcomes, setting: Setting) -> Any:
        _check_range(rows.predicted, "A prediction", setting)
        return hold_terms([rows.predicted, rows.truth], rows, 1)

    def estimate(self, summary: Any, setting: Setting, counted: Counted) -> Estimate:
        low, high = _require_range(self, setting, "")
        extremes = np.array([[low, high], [high, low], [0, 0]]) * (setting.max_weight or 1)
        found = ratio(
            Evidence(read_terms(summary, setting), [Points.of_counts(extremes)]), self.limits
        )
        return replace(found, is_separate=not setting.by_unit)


def check_truth(rows: Outcomes, setting: Setting) -> None:
    """Refuse a true value outside the declared range, if there is one."""
    _check_range(rows.truth, "The true value", setting)


def _check_range(values: Floats, name: str, setting: Setting) -> None:
    if setting.target_range is not None:
        low, high = setting.target_range
        if (is_outside := (values < low) | (values > high)).any():
            row = int(is_outside.argmax())
            raise InputError(
                f"{name} is {values[row]:g} at {name_row(row)}, outside "
                f"{setting.option('target_range')}, which must hold every possible one. Widen it, "
                "or clip the model's predictions to it."
            )


def _require_range(statistic: Statistic, setting: Setting, values: str) -> tuple[float, float]:
    if setting.target_range is None:
        raise InputError(
            f"{statistic.name} needs {setting.option('target_range')}: the range that {values} "
            "could take, known without looking at these rows."
        )
    return setting.target_range


def _in_range(setting: Setting, values: str) -> str:
    ends = " to ".join(show_limit(float(end)) for end in setting.target_range or ())
    return f"every possible {values} is from {ends}"
