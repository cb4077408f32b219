"""Certificates for a model, from rows that played no part in making it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from riskbound.bounds.ranges import Range
from riskbound.bounds.shift import Shift
from riskbound.bounds.summaries.summary import (
    Summary,
    find_range,
    read_summary,
    summarise_block,
    summarise_blocks,
)
from riskbound.checks import check_confidence_level
from riskbound.results import Report

from .baseline import Truth
from .classes import LabelCounts
from .measured import report_on_metrics
from .metrics import LossFunction, Metric, find_loss
from .metrics.registry import name_statistics
from .reader import OutcomeReader
from .request import MetricRequest
from .reweighted import refuse_tail, report_on_reweighted, summarise_reweighted
from .scoring import HeldOutRows, choose_metric, score_block
from .together import certify_together, check_tail


def certify(
    model: Any,
    X: Any,
    y: Any,
    *,
    metrics: str | Sequence[str] | None = None,
    threshold: float | None = None,
    positive: Hashable = None,
    gaps: bool = False,
    loss: str | LossFunction | None = None,
    bounds: tuple[float, float] | None = None,
    cap: float | None = None,
    subgroups: object = None,
    share: float | None = None,
    shift: Mapping[Any, Any] | None = None,
    reference: ArrayLike | Summary | None = None,
    units: object = None,
    exposure: object = None,
    stratified: object = None,
    sample_weight: object = None,
    max_weight: float | None = None,
    target_range: tuple[float, float] | None = None,
    confidence_level: float = 0.95,
) -> Any:
    """Bound a fitted model's mean loss overall, in each subgroup and in the tail; or its metrics.

    All the bounds hold together. The overall mean, the tail, the share above `cap` and each
    column of `subgroups` get equal parts of the chance of failure, and a column divides its part
    equally among its groups. The tail of a 0/1 loss follows from the mean, and is free. Each of
    `metrics` gets a part overall, one for each column, and one for each column's gap.

    Parameters
    ----------
    model : object with a ``predict`` method
        Fitted, tuned and chosen without these rows.
    X : object
        The held-out rows, passed to the model as they are. A Dask array or frame, or a large memory
        map, is read once and passed block by block, on the workers that hold it.
    y : array-like of shape (n_rows,)
        Their true labels or values. If `X` is a frame, then `y`, `subgroups`, `units` and
        `exposure` may be names of its columns. The model is not given a named `y`, nor any other
        named column that its ``feature_names_in_`` lacks. With a table model and a named `y`, rows
        in memory that have no target are left out; a warning and the assumptions say so.
    metrics : str or sequence of str, optional
        Bound these on both sides, in place of the mean loss from above. For classes: "accuracy",
        "recall", "precision", "specificity", "false_positive_rate", "selection_rate", "f1",
        "balanced_accuracy", "mcc", "auc", "gini", "ks" and "calibration_error", and the curves
        "roc" and "calibration_bins". For a quantity: "rmse", "r2" and "predicted_over_actual". Any
        named loss is one too. `threshold`, `positive` or `gaps` alone ask for the usual ones.
    threshold : float, optional
        Predict the positive class where its probability, or else its score, is at least this. Fix
        it without these rows. The default is the model's own predictions, or else 0.5.
    positive : label, optional
        The class that metrics are about. Of two, the default is the last in sorted order. With
        more, the default averages each class's figure against the rest.
    gaps : bool, default=False
        Also bound each metric's largest difference between two subgroups of a column.
    loss : str or callable, optional
        "error", "log_loss", "brier", "absolute_error", "squared_error", "poisson_deviance",
        "gamma_deviance", "tweedie_deviance" (at the model's ``power``, or else 1.5), or a function
        ``loss(y, predictions)`` of two arrays that returns one loss for each row. A function with
        a parameter named ``probabilities`` is given those. The default is "error" for
        scikit-learn's classifiers and "absolute_error" for its regressors. Other models have no
        default, and with no ``predict_proba`` their ``predict`` is taken to give probabilities.
    bounds : (low, high), optional
        The range that any row's loss could take. A named loss has its own, which this can narrow.
        A function needs it unless it returns booleans. With no upper limit, each bound leaves out
        the worst `excluded_share` of its population.
    cap : float, optional
        Certify the losses capped at this limit, chosen beforehand, and the share above it.
    subgroups : array-like of shape (n_rows,), data frame or dict of columns, optional
        As in `subgroup_bounds`.
    share : float, optional
        Also bound the tail: the mean loss on the worst such share of the rows, or of the `units`.
    shift : dict of label to share, optional
        Also bound the mean loss if these `subgroups` came to have these shares, as ``{"poor":
        0.25}``. Other groups divide the rest as they do now. With several columns of subgroups,
        write ``{"health": {"poor": 0.25}}``. The loss needs a limit or a `cap`.
    reference : array-like, optional
        The model's losses on other rows, which narrow that bound; see `worst_case_bound`.
    units : array-like of shape (n_rows,), optional
        Labels of rows that are not independent, such as a patient's visits. The target becomes
        the mean over units of each unit's mean loss. In a subgroup it is the mean, over units
        with a row there, of their mean loss on those rows.
    exposure : array-like of shape (n_rows,), optional
        Each row's time at risk or size, passed on as ``model.predict(X, exposure=...)``.
    stratified : array-like or dict, optional
        Says that the rows were drawn by class. Give the labels of the whole table that was split,
        or a dict of each class's known share of the population.
    sample_weight : array-like of shape (n_rows,), optional
        Survey or exposure weights, or the name of a column. Each figure becomes the weighted one.
    max_weight : float, optional
        The greatest weight that any row could have. `sample_weight` needs it.
    target_range : (low, high), optional
        The range that any true value could take, which "r2" and "predicted_over_actual" need.
        Without a `cap` it must hold the predictions too, and then limits the losses in `metrics`.
    confidence_level : float, default=0.95
        Above 0.5 and below 1.

    Returns
    -------
    Report, or MetricReport if metrics were asked for

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from riskbound import certify
    >>> model = DummyClassifier().fit([[0], [1], [2]], ["ok", "ok", "fraud"])
    >>> X, y = [[0]] * 100, ["ok"] * 97 + ["fraud"] * 3
    >>> print(certify(model, X, y).mean.statement)
    With 95% confidence the error rate is at most 7.58%.
    >>> certify(model, X, y, metrics="recall", positive="fraud").metrics["recall"].format("upper")
    '70.8%'
    """
    # Prediction may be slow, so the options are checked first.
    check_confidence_level(confidence_level)
    check_tail(share, reference)
    shifted = None if shift is None else Shift.of(shift)
    request = MetricRequest(threshold, positive, stratified, max_weight, bounds, cap, target_range)
    wants_metrics = metrics is not None or gaps or request.implies_metrics
    if wants_metrics or request.is_reweighted or sample_weight is not None:
        refuse_tail(share, shifted)
    if wants_metrics:
        statistics = name_statistics(metrics, loss)
    else:
        metric = choose_metric(model, loss)
        declared = Range.of(metric.narrow(bounds), cap)
    rows = HeldOutRows.of(X, y, subgroups, units, exposure, sample_weight, models=[model])
    rows = rows.for_model(model)
    assumptions = rows.check_fresh(model)
    if wants_metrics:
        summary = OutcomeReader(model, rows, request, statistics).summarise()
        return report_on_metrics(summary, confidence_level, gaps=gaps, assumptions=assumptions)
    if request.is_reweighted or sample_weight is not None:
        summary = summarise_reweighted(model, metric, rows, request)
        return report_on_reweighted(summary, confidence_level, assumptions)
    scored = score_rows(model, metric, declared, rows)
    return report_on_scored(
        metric, scored, share, reference, confidence_level, assumptions, shift=shifted
    )


def certify_losses(
    losses: ArrayLike | Summary,
    *,
    loss: str | LossFunction,
    bounds: tuple[float, float] | None = None,
    cap: float | None = None,
    subgroups: object = None,
    share: float | None = None,
    shift: Mapping[Any, Any] | None = None,
    reference: ArrayLike | Summary | None = None,
    units: object = None,
    confidence_level: float = 0.95,
) -> Report:
    """Certify a model from its losses on held-out rows.

    Parameters
    ----------
    losses : array-like of shape (n_rows,), or Summary
        One loss for each row, as from `row_losses`; see `mean_bound`.
    loss : str or callable
        The loss that they are. It gives the wording and the natural range.
    bounds, cap, subgroups, share, shift, reference, units, confidence_level
        As in `certify`.

    Returns
    -------
    Report

    Examples
    --------
    >>> from riskbound.audit import certify_losses
    >>> report = certify_losses([0] * 60, loss="error", units=list(range(12)) * 5)
    >>> print(report.mean.statement)
    With 95% confidence the error rate averaged over units is at most 22.1%.
    """
    metric = find_loss(loss)
    natural = bounds if isinstance(losses, Summary) else metric.narrow(bounds)
    summary = read_summary(losses, find_range(losses, natural, cap), subgroups, units, "the loss")
    shifted = None if shift is None else Shift.of(shift)
    return _report(metric, summary, None, share, reference, confidence_level, (), shifted)


@dataclass(frozen=True)
class _ScoredRows:
    losses: Summary
    labels: LabelCounts
    truth: Truth

    def merge(self, other: "_ScoredRows") -> "_ScoredRows":
        losses, labels = self.losses.merge(other.losses), self.labels.merge(other.labels)
        return _ScoredRows(losses, labels, self.truth.merge(other.truth))

    def coarsened(self) -> "_ScoredRows":
        return _ScoredRows(self.losses.coarsened(), self.labels, self.truth)


def score_rows(model: Any, metric: Metric, declared: Range, rows: HeldOutRows) -> _ScoredRows:
    """Summarise a model's losses, in a form that merges."""
    columns = {name: getattr(rows, name) for name in ("X", "y", "subgroups", "units", "exposure")}
    return summarise_blocks(partial(_summarise, model, metric, declared), columns)


def report_on_scored(
    metric: Metric,
    scored: _ScoredRows,
    share: float | None,
    reference: ArrayLike | Summary | None,
    level: float,
    assumptions: Sequence[str] = (),
    *,
    shift: Shift | None,
) -> Report:
    """Certify the losses of all the rows, once their labels pass their check."""
    scored.labels.check()
    return _report(metric, scored.losses, scored.truth, share, reference, level, assumptions, shift)


def _summarise(model: Any, metric: Metric, declared: Range, *block: Any) -> _ScoredRows:
    X, y, subgroups, units, exposure = block
    scored = score_block(model, metric, X, y, exposure)
    losses = summarise_block(declared, "the loss", scored.losses, subgroups, units)
    return _ScoredRows(losses, scored.labels, scored.truth(model, metric, declared.cap))


def _report(
    metric: Metric,
    losses: Summary,
    truth: Truth | None,
    share: float | None,
    reference: ArrayLike | Summary | None,
    level: float,
    assumptions: Sequence[str],
    shift: Shift | None,
) -> Report:
    return certify_together(
        {"": losses},
        metric,
        truth=truth,
        share=share,
        references={"": reference},
        shift=shift,
        assumptions=assumptions,
        confidence_level=level,
    ).reports[""]
