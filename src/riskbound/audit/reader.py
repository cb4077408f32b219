"""From a model and held-out rows to a summary of the outcomes."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from riskbound.bounds.summaries.summary import summarise_blocks
from riskbound.checks import InputError, check_labels, check_vector
from riskbound.parts import is_out_of_core

from .classes import LabelCounts, model_classes
from .measured import MetricSummary
from .metrics.registry import check_statistic, usual_statistics, with_curves
from .metrics.setting import Outcomes, Setting
from .metrics.statistic import Statistic
from .outputs import Outputs, ask_model, find_classes, offered_by, read_classes, read_quantity
from .request import MetricRequest, labels_of, settle
from .scoring import HeldOutRows, estimator_type, require_model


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
