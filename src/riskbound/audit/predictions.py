"""Certified metrics from a model's saved predictions."""

from collections.abc import Hashable, Sequence
from typing import Any

from riskbound.checks import check_aligned, check_confidence_level
from riskbound.results import MetricReport

from .measured import report_on_metrics
from .metrics.registry import find_statistics
from .outputs import Outputs
from .reader import OutcomeReader
from .request import MetricRequest
from .scoring import HeldOutRows


def certify_predictions(
    y: Any,
    *,
    predictions: Any = None,
    probabilities: Any = None,
    scores: Any = None,
    classes: Sequence[Hashable] | None = None,
    metrics: str | Sequence[str] | None = None,
    threshold: float | None = None,
    positive: Hashable = None,
    subgroups: object = None,
    gaps: bool = False,
    stratified: object = None,
    sample_weight: object = None,
    max_weight: float | None = None,
    units: object = None,
    bounds: tuple[float, float] | None = None,
    cap: float | None = None,
    target_range: tuple[float, float] | None = None,
    confidence_level: float = 0.95,
) -> MetricReport:
    """Bound any model's metrics, from what it said of rows that played no part in making it.

    Parameters
    ----------
    y : array-like of shape (n_rows,)
        The true labels or values. It and the other columns may be Dask collections.
    predictions : array-like of shape (n_rows,), optional
        Predicted labels or values.
    probabilities, scores : array-like of shape (n_rows,) or (n_rows, n_classes), optional
        A single column is the positive class's. Scores are any numbers that rise with the class's
        chance. With neither `predictions` nor `threshold`, probabilities predict the positive of
        two classes from 0.5, and the likeliest of more.
    classes : sequence, optional
        The class of each column. The default is the sorted labels of `y`.
    metrics : str or sequence of str, optional
        As in `certify`. The default is those of "auc", "accuracy", "recall", "precision", "f1" and
        "calibration_error" that the columns allow. With `predictions` alone it must be given.
    threshold, positive, subgroups, gaps, stratified, sample_weight, max_weight
        As in `certify`.
    units, bounds, cap, target_range, confidence_level
        As in `certify`.

    Returns
    -------
    MetricReport

    Examples
    --------
    >>> from riskbound import certify_predictions
    >>> y = ["late"] * 400 + ["paid"] * 500
    >>> scores = [2, 4, 5, 6] * 100 + [1, 1, 2, 3, 4] * 100
    >>> report = certify_predictions(y, scores=scores, positive="late", metrics="auc")
    >>> print(report.metrics["auc"].statement)
    With 95% confidence the AUC for class 'late' is between 0.8161 and 0.8775.
    """
    check_confidence_level(confidence_level)
    request = MetricRequest(threshold, positive, stratified, max_weight, bounds, cap, target_range)
    rows = given_rows(
        y, Outputs(predictions, probabilities, scores), subgroups, units, sample_weight
    )
    statistics = None if metrics is None else find_statistics(metrics)
    summary = OutcomeReader(None, rows, request, statistics, classes).summarise()
    return report_on_metrics(summary, confidence_level, gaps=gaps)


def given_rows(y: Any, outputs: Outputs, subgroups: Any, units: Any, weights: Any) -> HeldOutRows:
    """Return rows whose X is a model's outputs."""
    if not outputs.offered:
        raise TypeError("Give predictions=, probabilities= or scores=.")
    check_aligned(y=y, **outputs._asdict(), subgroups=subgroups, units=units, sample_weight=weights)
    return HeldOutRows(outputs, y, subgroups, units, sample_weight=weights)
