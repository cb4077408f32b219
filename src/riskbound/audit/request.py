"""From a model, held-out rows and the options of `certify` to a summary of the outcomes."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from riskbound.bounds.summaries.summary import summarise_blocks
from riskbound.checks import InputError, check_labels, check_number, check_vector
from riskbound.parts import is_out_of_core
from riskbound.results import name_labels

from .classes import LabelCounts, count_labels, model_classes, read_truth, show_labels
from .measured import MetricSummary
from .metrics.registry import check_statistic, usual_statistics, with_curves
from .metrics.setting import ClassShares, Outcomes, Setting
from .metrics.statistic import Statistic
from .outputs import Outputs, ask_model, find_classes, offered_by, read_classes, read_quantity
from .scoring import HeldOutRows, estimator_type, require_model

_MOST_CLASSES = 1_000
_SHARE_TOLERANCE = 1e-6


@dataclass(frozen=True, kw_only=True)
class MetricRequest:
    """The options of `certify` of these names, as the user gave them."""

    threshold: float | None = None
    positive: Hashable = None
    stratified: Any = None
    max_weight: float | None = None
    bounds: tuple[float, float] | None = None
    cap: float | None = None
    target_range: tuple[float, float] | None = None
    in_shell: bool = False

    @property
    def implies_metrics(self) -> bool:
        """Whether an option was given that only metrics read."""
        return any(one is not None for one in (self.threshold, self.positive, self.target_range))

    @property
    def is_reweighted(self) -> bool:
        """Whether the rows are not a plain sample of the population."""
        return self.stratified is not None or self.max_weight is not None

    def setting(
        self,
        classes: Sequence[Hashable] | None,
        offered: set[str],
        *,
        is_weighted: bool = False,
        by_unit: bool = False,
    ) -> Setting:
        """Settle the options, for a model that has these classes and offers these outputs.

        `stratified` must be None, a dict of shares or a `Counter` of labels.
        """
        shared = ("max_weight", "bounds", "cap", "target_range", "in_shell")
        setting = Setting(**{name: getattr(self, name) for name in shared}, by_unit=by_unit)
        option = setting.option
        if is_weighted != (self.max_weight is not None):
            raise InputError(
                f"Give {option('sample_weight')} and {option('max_weight')} together. The second "
                "is the greatest weight that any row could have, known without looking at these "
                "rows."
            )
        if classes is None:
            for name in ("threshold", "positive", "stratified"):
                if getattr(self, name) is not None:
                    raise InputError(
                        f"{option(name)} is for classes, and the target is a quantity."
                    )
            return setting
        positive = self.positive
        if positive is None and len(classes) == 2:
            positive = check_labels(list(classes), "classes")[0][-1]
        if positive is not None and positive not in classes:
            raise InputError(
                f"{option('positive')} is {positive!r}, and the classes are "
                f"{show_labels(list(classes))}."
            )
        threshold = self.threshold
        if threshold is not None:
            threshold = check_number(threshold, option("threshold"))
            if "probabilities" in offered and "scores" not in offered:
                check_number(threshold, option("threshold"), low=0, high=1)
        elif len(classes) == 2 and "probabilities" in offered and "predictions" not in offered:
            threshold = 0.5
        return replace(
            setting,
            classes=tuple(name_labels(classes)),
            positive=None if positive is None else list(classes).index(positive),
            threshold=threshold,
            stratified=_read_shares(self.stratified, classes, option("stratified")),
        )


class OutcomeReader:
    """Reads one model's outcomes, in memory or block by block. With no model, X is `Outputs`."""

    def __init__(
        self,
        model: Any,
        rows: HeldOutRows,
        request: MetricRequest,
        statistics: Sequence[Statistic] | None,
        classes: Any = None,
        *,
        draws_curves: bool = False,
    ) -> None:
        if not isinstance(rows.X, Outputs):
            require_model(model)
        self._model, self._rows = model, rows.for_model(model)
        self._is_quantity = _is_quantity(model, rows, request, statistics)
        self._needs = {one.needs for one in statistics or ()} or {
            "predictions",
            "scores",
            "probabilities",
        }
        if request.threshold is not None:
            self._needs = self._needs - {"predictions"} | {"scores"}
        self.offered = offered_by(model, self._is_quantity)
        is_asked_once = "predictions" not in self.offered
        if draws_curves and not is_asked_once:
            self._needs.add("scores")
        self._outputs: Outputs | None = rows.X if model is None else None
        if model is not None and not is_out_of_core(rows.X):
            self._outputs = self._ask(self._rows.X, rows.exposure)
        if self._outputs is not None and (model is None or is_asked_once):
            self.offered = self._outputs.offered
        self._classes = None if self._is_quantity else self._find_classes(classes, request)
        self.setting = settle(request, model, self._classes, self.offered, rows)
        chosen = statistics or usual_statistics(self.setting, self.offered)
        self.statistics = [one.for_model(model) for one in chosen]
        for statistic in self.statistics:
            check_statistic(statistic, self.setting, self.offered)
        if draws_curves:
            self.statistics = with_curves(self.statistics, self.setting, self.offered)

    def summarise(self) -> MetricSummary:
        """Read the rows once, wherever they are."""
        rows, outputs = self._rows, self._outputs
        columns = {"X": rows.X} if outputs is None else {}
        columns |= {"y": rows.y, **(outputs or Outputs())._asdict(), "exposure": rows.exposure}
        columns |= {name: getattr(rows, name) for name in ("sample_weight", "subgroups", "units")}
        # The work goes to other processes, so it must not carry the rows along.
        work = partial(_summarise_block, _Job.of(self), list(columns))
        found = summarise_blocks(work, columns)
        found.labels.check()
        return found.summary

    def outcomes(self) -> Outcomes:
        """Return rows that are all in memory."""
        if self._outputs is None:
            raise TypeError("X must be in memory for this call. Pass a random sample that fits.")
        outcomes, labels = _Job.of(self).read(self._rows.y, self._outputs, self._rows.sample_weight)
        labels.check()
        return outcomes

    @property
    def _ask(self) -> Callable[[Any, Any], Outputs]:
        return partial(ask_model, self._model, is_quantity=self._is_quantity, needs=self._needs)

    def _find_classes(self, given: Any, request: MetricRequest) -> list[Hashable]:
        if given is not None:
            distinct, codes = check_labels(given, "classes")
            if len(distinct) < max(codes.size, 2):
                raise InputError("classes must list two or more classes, each once.")
            return [distinct[code] for code in codes]
        return model_classes(self._model) or find_classes(
            labels_of(self._rows.y), self._outputs or Outputs(), request.positive
        )


def settle(
    request: MetricRequest,
    model: Any,
    classes: list[Hashable] | None,
    offered: set[str],
    rows: HeldOutRows,
) -> Setting:
    """Count any labels in `stratified`, and settle the options for these rows."""
    if not isinstance(request.stratified, Mapping | None):
        if isinstance(request.stratified, bool):
            raise TypeError(
                "stratified must be the labels of the whole table that was split, or a dict of "
                "each class's share of the population."
            )
        request = replace(request, stratified=_count(model, request.stratified, "stratified"))
    is_weighted, by_unit = rows.sample_weight is not None, rows.units is not None
    return request.setting(classes, offered, is_weighted=is_weighted, by_unit=by_unit)


def labels_of(y: Any) -> list[Hashable]:
    """Return the sorted labels of y, wherever it is."""
    if len(counts := _count(None, y, "y")) > _MOST_CLASSES:
        raise InputError(
            f"y has {len(counts):,} different labels, and these metrics are for up to "
            f"{_MOST_CLASSES:,} classes. For a quantity, use metrics such as 'absolute_error'."
        )
    return check_labels(list(counts), "y")[0]


class SummarisedBlock(NamedTuple):
    """A summary, which stands once the labels of all the blocks pass their check."""

    summary: MetricSummary
    labels: LabelCounts

    def merge(self, other: "SummarisedBlock") -> "SummarisedBlock":
        return SummarisedBlock(self.summary.merge(other.summary), self.labels.merge(other.labels))

    def coarsened(self) -> "SummarisedBlock":
        return SummarisedBlock(self.summary.coarsened(), self.labels)


class _Job(NamedTuple):
    model: Any
    ask: Callable[[Any, Any], Outputs]
    classes: list[Hashable] | None
    setting: Setting
    statistics: Sequence[Statistic]

    @classmethod
    def of(cls, reader: OutcomeReader) -> "_Job":
        return cls(reader._model, reader._ask, reader._classes, reader.setting, reader.statistics)

    def read(self, y: Any, outputs: Outputs, weights: Any) -> tuple[Outcomes, LabelCounts]:
        if self.classes is None:
            rows, labels = read_quantity(y, outputs), LabelCounts()
        else:
            rows, labels = read_classes(self.model, y, outputs, self.classes, self.setting)
        return with_weights(rows, weights), labels


def with_weights(rows: Outcomes, weights: Any) -> Outcomes:
    """Add the user's `sample_weight`, if there is one."""
    if weights is None:
        return rows
    return replace(rows, weights=check_vector(weights, "sample_weight", n_rows=len(rows.truth)))


def _summarise_block(job: _Job, names: list[str], *columns: Any) -> SummarisedBlock:
    block = dict(zip(names, columns, strict=True))
    outputs = Outputs(*(block[name] for name in Outputs._fields))
    if "X" in block:
        outputs = job.ask(block["X"], block["exposure"])
    rows, labels = job.read(block["y"], outputs, block["sample_weight"])
    summary = MetricSummary.of(
        job.statistics, job.setting, rows, block["subgroups"], block["units"]
    )
    return SummarisedBlock(summary, labels)


def _is_quantity(
    model: Any, rows: HeldOutRows, request: MetricRequest, statistics: Sequence[Statistic] | None
) -> bool:
    if statistics:
        return statistics[0].task == "regress"
    if any(one is not None for one in (request.threshold, request.positive, request.stratified)):
        return False
    if request.target_range is not None:
        return True
    if model is not None and estimator_type(model) is not None:
        return estimator_type(model) == "regressor"
    if model is None and rows.X.offered != {"predictions"}:
        return False
    raise TypeError(
        "metrics must be given, as nothing says whether the predictions are of classes or of a "
        "quantity. Examples are ['recall', 'precision'] and ['absolute_error', 'rmse']."
    )


def _count(model: Any, labels: Any, name: str) -> Counter[Hashable]:
    work = partial(_count_block, model, name)
    return summarise_blocks(work, {name: labels}).true


def _count_block(model: Any, name: str, labels: Any) -> LabelCounts:
    return LabelCounts(count_labels(*read_truth(model, labels, name)))


def _read_shares(given: Any, classes: Sequence[Hashable], name: str) -> ClassShares | None:
    if given is None:
        return None
    if set(given) != set(classes):
        raise InputError(
            f"{name} has the classes {show_labels(list(given))}, and the held-out rows or the "
            f"model have {show_labels(list(classes))}. They must be the same."
        )
    if isinstance(given, Counter) and all(isinstance(count, int) for count in given.values()):
        return ClassShares(tuple(given[one] / given.total() for one in classes), given.total())
    shares = [
        check_number(given[one], f"Each share in {name}", low=0, open_low=True) for one in classes
    ]
    if not math.isclose(total := math.fsum(shares), 1, abs_tol=_SHARE_TOLERANCE):
        raise InputError(f"The shares in {name} must sum to 1; they sum to {total:.7g}.")
    return ClassShares(tuple(share / total for share in shares))
