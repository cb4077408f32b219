"""Certificates for a PyTorch module, from a loader of held-out rows."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import chain
from typing import Any

import numpy as np
import torch
from scipy.special import expit, softmax

from riskbound.audit.classes import SUM_TOLERANCE
from riskbound.audit.holdout import report_on_scored, score_rows
from riskbound.audit.measured import report_on_metrics
from riskbound.audit.metrics import LossFunction, find_loss
from riskbound.audit.metrics.registry import name_statistics
from riskbound.audit.reader import OutcomeReader
from riskbound.audit.request import MetricRequest
from riskbound.audit.reweighted import refuse_tail
from riskbound.audit.scoring import HeldOutRows, choose_metric
from riskbound.audit.together import check_tail
from riskbound.bounds.ranges import Range
from riskbound.bounds.shift import Shift
from riskbound.checks import (
    Floats,
    InputError,
    check_choice,
    check_confidence_level,
    name_row,
    rows_placed,
)

from .batches import Block, check_loader, evaluating, read_blocks

_OUTPUTS = "logits", "probabilities", "values"


def certify_module(
    module: torch.nn.Module,
    loader: Iterable[Any],
    *,
    metrics: str | Sequence[str] | None = None,
    loss: str | LossFunction | None = None,
    outputs: str | None = None,
    inputs: Hashable | list[Hashable] = 0,
    target: Hashable = 1,
    subgroups: Hashable = None,
    units: Hashable = None,
    sample_weight: Hashable = None,
    max_weight: float | None = None,
    threshold: float | None = None,
    positive: int | None = None,
    gaps: bool = False,
    stratified: object = None,
    bounds: tuple[float, float] | None = None,
    cap: float | None = None,
    share: float | None = None,
    shift: object = None,
    target_range: tuple[float, float] | None = None,
    confidence_level: float = 0.95,
) -> Any:
    """Certify a module as `certify` does, in one pass over a loader.

    The module runs in evaluation mode, without gradients, on the device of its parameters, and is
    left as it was. Memory does not grow with the rows, though it does with the units.

    Parameters
    ----------
    module : torch.nn.Module
        It returns a number for each row, or for each row and class; or an object with ``logits``.
    loader : iterable of tuples or dicts
        Each held-out row once, with its class as a number from 0, or its true value.
    metrics, loss
        As in `certify`. With weights or `stratified`, the loss is bounded as one of the metrics.
    outputs : {"logits", "probabilities", "values"}, optional
        What the module returns. By default several columns are logits, or probabilities if they
        sum to 1. One column is a logit or a value, as the metrics or else the targets suggest.
        Where that is not plain, the call is refused.
    inputs, target : position or key in a batch, default=0 and 1
        `inputs` may be a list of them. A dict is passed as keyword arguments, and a list of tensors
        as positional ones.
    subgroups, units, sample_weight : position or key in a batch, optional
        As in `certify`. They travel in the batches, so that shuffling cannot part them from a row.
    max_weight, threshold, positive, gaps, stratified
        As in `certify`. A threshold is a probability.
    bounds, cap, share, shift, target_range, confidence_level
        As in `certify`.

    Returns
    -------
    Report, or MetricReport if metrics were asked for

    Examples
    --------
    >>> batch = torch.tensor([[2.0, 0.0]] * 10), torch.tensor([0] * 9 + [1])
    >>> print(certify_module(torch.nn.Identity(), [batch] * 10).mean.statement)
    With 95% confidence the error rate is at most 16.4%.
    """
    if not isinstance(module, torch.nn.Module):
        raise TypeError(f"module must be a torch.nn.Module; got {type(module).__name__}.")
    check_loader(loader)
    level = check_confidence_level(confidence_level)
    shifted = None if shift is None else Shift.of(shift)
    check_tail(share, None)
    if outputs is not None:
        check_choice(outputs, "outputs", _OUTPUTS)
    request = MetricRequest(threshold, positive, stratified, max_weight, bounds, cap, target_range)
    wants_metrics = metrics is not None or gaps or request.implies_metrics
    is_of_metrics = wants_metrics or request.is_reweighted or sample_weight is not None
    statistics, task = None, None if loss is None else find_loss(loss).task
    if is_of_metrics:
        refuse_tail(share, shifted)
        statistics = name_statistics(metrics, loss)
        task = statistics[0].task if statistics else None
    named = {
        "target": target,
        "subgroups": subgroups,
        "units": units,
        "sample_weight": sample_weight,
    }
    keys = {name: key for name, key in named.items() if key is not None}
    with evaluating(module):
        blocks = read_blocks(module, loader, inputs, keys)
        if (first := next(blocks, None)) is None:
            raise InputError("The loader gave no rows.")
        kind = outputs or _find_kind(first, task, request)
        model = _Values() if kind == "values" else _Classes(first["output"].shape[1], kind)
        metric = choose_metric(model, loss)
        if is_of_metrics and not wants_metrics:
            statistics = name_statistics(None, metric.name)

        def summaries() -> Iterator[Any]:
            n_rows = 0
            for block in chain([first], blocks):
                with rows_placed(n_rows, 0):
                    rows = model.read(block)
                    if is_of_metrics:
                        found: Any = OutcomeReader(model, rows, request, statistics).summarise()
                    else:
                        found = score_rows(
                            model, metric, Range.of(metric.narrow(bounds), cap), rows
                        )
                n_rows += len(block["target"])
                yield found.coarsened()

        summary = reduce(lambda a, b: a.merge(b), summaries())
    if is_of_metrics:
        return report_on_metrics(summary, level, gaps=gaps)
    return report_on_scored(metric, summary, share, None, level, shift=shifted)


class _Values:
    """Stands for the module in `certify`, whose X is then the module's output."""

    _estimator_type = "regressor"

    def read(self, block: Block) -> HeldOutRows:
        output = block["output"].astype(np.float64)
        if (is_nan := np.isnan(output)).any():
            raise InputError(
                f"The module's output is NaN at {name_row(is_nan.any(axis=1).argmax())}."
            )
        labels = block.get("subgroups"), block.get("units")
        return HeldOutRows(
            output, block["target"], *labels, sample_weight=block.get("sample_weight")
        )

    def predict(self, output: Floats) -> Any:
        return output


class _Classes(_Values):
    _estimator_type = "classifier"

    def __init__(self, width: int, kind: str) -> None:
        self.classes_, self._are_logits = np.arange(max(width, 2)), kind == "logits"

    def read(self, block: Block) -> HeldOutRows:
        y, wanted = block["target"], f"a class from 0 to {self.classes_[-1]}"
        if y.ndim > 1 or y.dtype.kind not in "biuf":
            raise InputError(
                f"The target must be {wanted} for each row, and not text or one-hot. Certify "
                "several quantities or labels one at a time."
            )
        if (is_other := ~np.isin(y, self.classes_)).any():
            row = is_other.argmax()
            raise InputError(f"The target is {y[row]} at {name_row(row)}, and must be {wanted}.")
        return super().read(block | {"target": y.astype(np.intp)})

    def predict(self, output: Floats) -> Any:
        if output.shape[1] > 1:
            return output.argmax(axis=1)
        return (output[:, 0] > (0 if self._are_logits else 0.5)).astype(np.intp)

    def predict_proba(self, output: Floats) -> Any:
        if output.shape[1] > 1:
            return softmax(output, axis=1) if self._are_logits else output
        return expit(output * [-1, 1]) if self._are_logits else np.hstack([1 - output, output])


def _find_kind(block: Block, task: str | None, request: MetricRequest) -> str:
    output, y = block["output"], block["target"]
    are_chances = output.min() >= 0 and output.max() <= 1
    if task == "regress" or request.target_range is not None:
        return "values"
    if output.shape[1] > 1:
        if are_chances and np.abs(output.sum(axis=1) - 1).max() <= SUM_TOLERANCE:
            return "probabilities"
    elif task is None and not np.isin(y, [0, 1]).all():
        return "values"
    if are_chances:
        raise InputError(
            "The module's output lies between 0 and 1, so it may be a probability or a logit. Give "
            "outputs='probabilities', 'logits' or 'values'."
        )
    return "logits"
