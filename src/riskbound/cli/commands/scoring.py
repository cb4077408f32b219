"""A model's losses on the rows of a table."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from riskbound.audit import row_losses
from riskbound.checks import Floats, InputError
from riskbound.cli.options import LossOptions
from riskbound.cli.wording import note
from riskbound.phrases import counted, listed, one_line, quoted
from riskbound.table_model.features import Column
from riskbound.table_model.groups import Groups
from riskbound.table_model.linear import Predictions, refuse_overflow
from riskbound.table_model.target import Target
from riskbound.tables.chunks import Chunked, Mask, Selection, advancing, any_row, count, each
from riskbound.tables.chunks.statistics import outside
from riskbound.tables.table import Table

CLASS_LOSSES = ("error", "log_loss", "brier")
_QUANTITY_LOSSES = ("absolute_error", "squared_error")
# Its square is still finite.
_LARGEST_ERROR = 1e150


class _Replay:
    """Gives the library predictions already made. Class -1 is all that the model never saw."""

    def __init__(self, predictions: Predictions, target: Target) -> None:
        self._predictions = predictions
        self.classes_ = None if target.classes is None else np.arange(-1, len(target.classes))

    def predict(self, rows: object) -> Column:
        return self._predictions.values

    def predict_proba(self, rows: object) -> Floats:
        assert self._predictions.probabilities is not None
        return np.pad(self._predictions.probabilities, [(0, 0), (1, 0)])


def choose_loss(loss: str | None, target: Target, *, has_probabilities: bool) -> str:
    """Return the loss to certify, which must suit the target and the model."""
    suitable = _QUANTITY_LOSSES if target.classes is None else CLASS_LOSSES
    if loss is not None and loss not in suitable:
        kind = "a quantity" if target.classes is None else "classes"
        raise InputError(
            f"--loss {loss} does not suit {quoted(target.name)}, which the model treats as "
            f"{kind}. Use {' or '.join(suitable)}."
        )
    if loss in CLASS_LOSSES[1:] and not has_probabilities:
        raise InputError(
            f"--loss {loss} needs probabilities, which neither a hinge model nor --predictions "
            "gives. Use --loss error."
        )
    return loss or suitable[0]


def score(predictions: Predictions, y: Column, target: Target, loss: str) -> Floats:
    """Return each row's loss. It is NaN if a prediction overflowed, and may be infinite."""
    faults = np.where(predictions.overflowed, np.nan, 0.0)
    if loss == "log_loss" and predictions.probabilities is not None:
        faults[(y < 0) | (predictions.probabilities[np.arange(len(y)), y] == 0)] += np.inf
    elif target.classes is None:
        faults[np.abs(predictions.values - y) > _LARGEST_ERROR] = np.nan
    if (is_faulty := faults != 0).all():
        return faults
    if is_faulty.any():
        faults[~is_faulty] = score(predictions[~is_faulty], y[~is_faulty], target, loss)
        return faults
    return row_losses(_Replay(predictions, target), None, y, loss=loss)


@dataclass(frozen=True)
class HeldOut:
    """Rows of a table that a model never saw. `y` and `groups` cover the whole table."""

    table: Table
    rows: Selection
    target: Target
    y: Chunked[Column]
    groups: Groups

    def losses(
        self, predictions: Chunked[Predictions], loss: str, options: LossOptions
    ) -> Chunked[Floats]:
        """Return each held-out row's loss, or name the first that cannot be certified."""
        name = self.table.find(self.target.name, "the model")
        losses = advancing(
            self.unchecked_losses(predictions, self.rows, loss), self.table.progress
        ).kept()
        refuse_overflow(self.table, self.rows.in_table(each(np.isnan, losses)))
        if self.target.classes is not None:
            self._report_new_classes(name, loss)
        problem = "was given probability 0, so its log-loss is infinite. Use --loss brier."
        self._refuse(name, each(np.isinf, losses), problem)
        problem = f"gives a loss ({loss}) outside --bounds, which must hold every loss."
        self._refuse(name, outside(losses, options.bounds), problem)
        return losses

    def unchecked_losses(
        self, predictions: Chunked[Predictions], rows: Selection, loss: str
    ) -> Chunked[Floats]:
        """Return the loss of the predictions for any rows."""
        return each(partial(score, target=self.target, loss=loss), predictions, rows.of(self.y))

    def _refuse(self, name: str, bad: Chunked[Mask], problem: str) -> None:
        if any_row(bad):
            self.table.refuse(name, self.rows.in_table(bad), problem)

    def _report_new_classes(self, name: str, loss: str) -> None:
        new = each(lambda y: y < 0, self.y) & self.rows.rows
        if loss == "log_loss":
            self.table.refuse(
                name,
                new,
                "is a class that training never saw, so its log-loss is infinite. "
                "Use --loss error or brier.",
            )
        if n_new := count(new):
            labels = sorted(map(one_line, self.table.labels(name).spellings_in(new)))
            note(
                f"The model cannot predict the class of {counted(n_new, 'row')} "
                f"({listed(list(map(quoted, labels)))}), which training never saw. "
                "Such rows count as errors."
            )
