"""A model's losses on the rows of a table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from riskbound.audit.baseline import Truth
from riskbound.audit.metrics import METRICS, Metric, find_loss, suited_to
from riskbound.audit.targets import target_assumptions
from riskbound.checks import Floats, InputError, check_choice
from riskbound.phrases import counted, listed, one_line, quoted
from riskbound.table_model.features import Column
from riskbound.table_model.groups import Groups
from riskbound.table_model.predictor import Predictions, refuse_overflow
from riskbound.table_model.target import Target
from riskbound.tables.chunks import Chunked, Mask, RowSelection, advancing, any_row, count, each
from riskbound.tables.chunks.statistics import outside
from riskbound.tables.table import Table


def choose_loss(
    loss: str | None, target: Target, *, has_probabilities: bool, model: object = None
) -> Metric:
    """Return the loss to certify, which must suit the target and the model."""
    suitable = suited_to("regress" if target.classes is None else "classify")
    check_choice(loss := loss or suitable[0], "--loss", METRICS)
    if loss not in suitable:
        kind = "a quantity" if target.classes is None else "classes"
        raise InputError(
            f"--loss {loss} does not suit {quoted(target.name)}, which the model treats as "
            f"{kind}. Use {' or '.join(suitable)}."
        )
    if METRICS[loss].needs_probabilities and not has_probabilities:
        raise InputError(
            f"--loss {loss} needs probabilities, which neither a hinge model nor --predictions "
            f"gives. Use --loss {suitable[0]}."
        )
    return find_loss(loss, model)


@dataclass(frozen=True)
class HeldOut:
    """Rows of a table that a model never saw. The columns cover the whole table."""

    table: Table
    rows: RowSelection
    target: Target
    y: Chunked[Column]
    groups: Groups
    exposure: Chunked[Floats] | None = None

    def losses(
        self, predictions: Chunked[Predictions], metric: Metric, bounds: tuple[float, float] | None
    ) -> Chunked[Floats]:
        """Return each held-out row's loss, or name the first that cannot be certified."""
        table, name = self.table, self.table.find(self.target.name, "the model")
        scored = advancing(self.unchecked_losses(predictions, self.rows, metric), table.progress)
        losses = scored.kept()
        if self.target.classes is not None:
            self._refuse_new_classes(name, metric)
            self.report_new_classes()
        if any_row(is_faulty := ~each(np.isfinite, losses)):
            refuse_overflow(table, self.rows.in_table(each(lambda p: p.overflowed, predictions)))
            need = metric.requirement or "numbers that do not overflow"
            self._refuse(name, is_faulty, f"gives no finite {metric.prose}, which needs {need}.")
        problem = f"gives a loss ({metric.name}) outside --bounds, which must hold every loss."
        self._refuse(name, outside(losses, bounds), problem)
        return losses

    def unchecked_losses(
        self, predictions: Chunked[Predictions], rows: RowSelection, metric: Metric
    ) -> Chunked[Floats]:
        """Return the loss of the predictions for any rows. It is NaN if they overflowed."""

        def score(some: Predictions, y: Column) -> Floats:
            losses = metric.score(y, some.values, some.probabilities)
            return np.where(some.overflowed, np.nan, losses)

        return each(score, predictions, rows.of(self.y))

    def truth(self) -> Truth:
        """Summarise the true values, for the constant model."""
        columns = [self.rows.of(one) for one in (self.y, self.exposure) if one]
        classes = self.target.classes
        of = Truth.of_quantity if classes is None else partial(Truth.of_classes, classes=classes)
        return reduce(Truth.merge, each(of, *columns).ahead())

    def _refuse(self, name: str, bad: Chunked[Mask], problem: str) -> None:
        if any_row(bad):
            self.table.refuse(name, self.rows.in_table(bad), problem)

    def _refuse_new_classes(self, name: str, metric: Metric) -> None:
        if metric.requirement:
            problem = f"is a class that training never saw, so its {metric.prose} is infinite."
            self.table.refuse(name, self._is_new, f"{problem} Use --loss error or brier.")

    @property
    def _is_new(self) -> Chunked[Mask]:
        return each(lambda y: y < 0, self.y) & self.rows.rows

    def report_new_classes(self) -> None:
        """Note any classes that the model cannot predict."""
        name, new = self.table.find(self.target.name, "the model"), self._is_new
        if n_new := count(new):
            labels = sorted(map(one_line, self.table.labels(name).spellings_in(new)))
            self.table.progress.note(
                f"The model cannot predict the class of {counted(n_new, 'row')} "
                f"({listed(list(map(quoted, labels)))}), which training never saw. "
                "Such rows count as errors."
            )


@dataclass(frozen=True)
class PredictedRows:
    """One model's predictions for all the rows of a table.

    `offered` says which of "predictions", "probabilities" and "scores" they hold. `slice_by` gives
    the columns in which to look for weak spots.
    """

    held_out: HeldOut
    predictions: Chunked[Predictions]
    offered: set[str]
    slice_by: Callable[[], Mapping[str, Chunked[Column]]]
    loss_options: object = None
    n_without_target: int = 0
    period_assumptions: Sequence[str] = ()

    @property
    def assumptions(self) -> list[str]:
        """What a claim about these rows assumes, beyond what its bound does."""
        return [*target_assumptions(self.n_without_target), *self.period_assumptions]

    def choose_loss(self, loss: str | None) -> Metric:
        """Return the loss to certify."""
        target, is_able = self.held_out.target, "probabilities" in self.offered
        return choose_loss(loss, target, has_probabilities=is_able, model=self.loss_options)
