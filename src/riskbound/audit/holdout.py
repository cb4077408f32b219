"""Certificates for a model, from rows that played no part in making it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from riskbound.ambiguity import CVaR
from riskbound.bounds.question import MeanQuestion
from riskbound.bounds.ranges import Range
from riskbound.bounds.subgroups import answer_subgroups
from riskbound.bounds.summary import (
    Summary,
    find_range,
    read_summary,
    summarise_block,
    summarise_blocks,
)
from riskbound.bounds.worst_case import answer_worst_case, read_reference, worst_case_of_rate
from riskbound.checks import InputError
from riskbound.results import Report
from riskbound.results.formatting import show_limit

from .classes import LabelCounts
from .metrics import LossFunction, Metric, choose_loss, find_loss

_HELD_OUT = "these rows played no part in fitting, tuning or choosing the model"


def certify(
    model: Any,
    X: Any,
    y: Any,
    *,
    loss: str | LossFunction | None = None,
    bounds: tuple[float, float] | None = None,
    cap: float | None = None,
    subgroups: object = None,
    share: float | None = None,
    reference: ArrayLike | Summary | None = None,
    units: object = None,
    confidence_level: float = 0.95,
) -> Report:
    """Bound a fitted model's mean loss overall, in each subgroup and in the tail.

    All the bounds hold together. The overall mean, the tail, the share above `cap` and each
    column of `subgroups` get equal parts of the chance of failure, and a column divides its part
    equally among its groups. The tail of a 0/1 loss follows from the mean, and is free.

    Parameters
    ----------
    model : object with a ``predict`` method
        Fitted, tuned and chosen without these rows.
    X : object
        The held-out rows, passed to the model as they are. A Dask array or frame, or a large memory
        map, is read once and passed block by block, on the workers that hold it.
    y : array-like of shape (n_rows,)
        Their true labels or values.
    loss : str or callable, optional
        "error", "absolute_error", "squared_error", "log_loss", "brier", or a function
        ``loss(y, predictions)`` of two arrays that returns one loss for each row. The default is
        "error" for scikit-learn's classifiers and "absolute_error" for its regressors. Other
        models have no default.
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
    reference : array-like, optional
        The model's losses on other rows, which narrow that bound; see `worst_case_bound`.
    units : array-like of shape (n_rows,), optional
        Labels of rows that are not independent, such as a patient's visits. The target becomes
        the mean over units of each unit's mean loss. In a subgroup it is the mean, over units
        with a row there, of their mean loss on those rows.
    confidence_level : float, default=0.95
        Above 0.5 and below 1.

    Returns
    -------
    Report

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from riskbound import certify
    >>> model = DummyClassifier().fit([[0], [1], [2]], ["ok", "ok", "fraud"])
    >>> X, y = [[0]] * 100, ["ok"] * 97 + ["fraud"] * 3
    >>> print(certify(model, X, y).mean.statement)
    With 95% confidence the error rate is at most 7.58%.
    """
    # Prediction may be slow, so the options are checked first.
    definition = choose_loss(model, loss)
    declared = Range.of(definition.narrow(bounds), cap)
    question = ask_about_loss(definition, declared, confidence_level)
    worst = _worst_share(share, reference)
    scored = summarise_blocks(
        partial(_score_block, model, definition, declared),
        {"X": X, "y": y, "subgroups": subgroups, "units": units},
    )
    scored.labels.check()
    return _report(definition, question, scored.losses, worst, reference)


def certify_losses(
    losses: ArrayLike | Summary,
    *,
    loss: str | LossFunction,
    bounds: tuple[float, float] | None = None,
    cap: float | None = None,
    subgroups: object = None,
    share: float | None = None,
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
    bounds, cap, subgroups, share, reference, units, confidence_level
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
    definition = find_loss(loss)
    natural = bounds if isinstance(losses, Summary) else definition.narrow(bounds)
    declared = find_range(losses, natural, cap)
    worst = _worst_share(share, reference)
    question = ask_about_loss(definition, declared, confidence_level)
    summary = read_summary(losses, declared, subgroups, units, "the loss")
    return _report(definition, question, summary, worst, reference)


@dataclass(frozen=True)
class _ScoredRows:
    losses: Summary
    labels: LabelCounts

    def merge(self, other: "_ScoredRows") -> "_ScoredRows":
        return _ScoredRows(self.losses.merge(other.losses), self.labels.merge(other.labels))

    def coarsened(self) -> "_ScoredRows":
        return _ScoredRows(self.losses.coarsened(), self.labels)


def _score_block(
    model: Any, loss: Metric, declared: Range, X: Any, y: Any, subgroups: object, units: object
) -> _ScoredRows:
    losses, labels = loss.score(model, X, y)
    return _ScoredRows(summarise_block(declared, "the loss", losses, subgroups, units), labels)


def _report(
    definition: Metric,
    question: MeanQuestion,
    summary: Summary,
    worst: CVaR | None,
    reference: ArrayLike | Summary | None,
) -> Report:
    """Divide the chance of failure among the claims, and make each."""
    declared = summary.declared
    sample, by_unit, is_capped = summary.cells(), summary.by_unit, declared.cap is not None
    others = read_reference(reference, declared, sample)

    is_rate = definition.is_rate and declared.limits == (0, 1)
    is_binary = not by_unit and not is_capped and (is_rate or summary.is_binary)
    n_overall = 1 + is_capped + (worst is not None)
    budget = 1 / (n_overall - (worst is not None and is_binary) + len(summary.groups))
    question = replace(question, n_claims=n_overall + summary.n_groups).over(by_unit)

    mean = question.answer(sample, budget)
    tail = above_cap = None
    if worst is not None and is_binary:
        tail = worst_case_of_rate(mean, sample, worst)
    elif worst is not None:
        tail = answer_worst_case(question, sample, worst, others, budget)
    if summary.above_cap is not None:
        target = f"the share of losses above {show_limit(declared.limits[1])}"
        rate = replace(question, bounds=(0.0, 1.0), cap=None, target=target, is_rate=True)
        above_cap = rate.over(by_unit).answer(summary.above_cap.cells(), budget)
        above_cap = replace(above_cap, assumptions=mean.assumptions)
    return Report(
        mean=mean,
        subgroups=answer_subgroups(question, summary, column_budget=budget),
        tail=tail,
        above_cap=above_cap,
        loss=definition.name,
        n_rows=summary.n_rows,
    )


def ask_about_loss(loss: Metric, declared: Range, confidence_level: float) -> MeanQuestion:
    """Return the question about a model's mean loss on held-out rows."""
    question = MeanQuestion.within(declared, confidence_level, target=loss.target)
    return replace(question, is_rate=loss.is_rate, assumptions=(_HELD_OUT,))


def _worst_share(share: float | None, reference: ArrayLike | Summary | None) -> CVaR | None:
    if share is None and reference is not None:
        raise InputError("reference only serves the bound on the worst share; give share= too.")
    return None if share is None else CVaR(share)
