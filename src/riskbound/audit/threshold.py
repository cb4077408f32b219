"""Choosing a threshold, with a guarantee that survives the choice."""

import math
from collections.abc import Hashable
from dataclasses import replace
from decimal import ROUND_FLOOR, Context
from typing import Any

import numpy as np

from riskbound.bounds.methods.binomial import rate_lower
from riskbound.bounds.methods.estimate import Estimate
from riskbound.bounds.methods.ranks import safe_rank
from riskbound.bounds.methods.ratios import class_share
from riskbound.bounds.methods.strata import Strata
from riskbound.bounds.summaries.scores import Ranked
from riskbound.checks import Floats, InputError, as_array, check_confidence_level, check_number
from riskbound.results import ThresholdChoice
from riskbound.results.formatting import show_limit

from .measured import MetricSummary
from .metrics.registry import STATISTICS
from .metrics.setting import Outcomes, Setting
from .outputs import Outputs
from .predictions import given_rows
from .reader import OutcomeReader
from .request import MetricRequest

_SEARCHED_SHARE = 0.2
_MOST_CANDIDATES = 200
# Testing starts where the searched rows' precision is highest at about this many standard errors.
_CAUTION = 2.0


def choose_threshold(
    y: Any,
    scores: Any,
    *,
    recall: float | None = None,
    precision: float | None = None,
    false_positive_rate: float | None = None,
    positive: Hashable = None,
    stratified: object = None,
    confidence_level: float = 0.95,
    random_state: int = 0,
) -> ThresholdChoice:
    """Choose a threshold that is certified to meet one goal, and gives up little else.

    For a recall or a false-positive rate it is an order statistic of one class's scores. Precision
    need not rise with the threshold. So a random fifth of the rows lists the candidates, and the
    others test them in turn, from a safe one downwards, until one fails.

    Parameters
    ----------
    y : array-like of shape (n_rows,)
        Two classes, on independent rows that played no part in making the model.
    scores : array-like of shape (n_rows,)
        The positive class's probabilities, or any numbers that rise with its chance.
    recall, precision, false_positive_rate : float, optional
        The least recall, the least precision or the greatest false-positive rate. Give one.
    positive, stratified, confidence_level
        As in `certify`.
    random_state : int, default=0
        Seeds the rows that list the candidates for precision.

    Returns
    -------
    ThresholdChoice
        Predict the positive class where ``score >= threshold``. Other metrics at that threshold
        must be certified on other rows.

    Examples
    --------
    >>> from riskbound import choose_threshold
    >>> y, scores = [0] * 200 + [1] * 200, [*range(200), *range(100, 300)]
    >>> print(choose_threshold(y, scores, recall=0.9).certificate.statement)
    With 95% confidence the recall for class '1' at threshold 112 is at least 90%.
    """
    goals = {"recall": recall, "precision": precision, "false_positive_rate": false_positive_rate}
    if len(given := [(name, goal) for name, goal in goals.items() if goal is not None]) != 1:
        raise InputError("Give exactly one of recall=, precision= and false_positive_rate=.")
    ((name, goal),), delta = given, 1 - check_confidence_level(confidence_level)
    goal = check_number(goal, name, low=0, high=1, open_low=True, open_high=True)
    request = MetricRequest(threshold=0.0, positive=positive, stratified=stratified)
    statistic = STATISTICS[name]
    reader = OutcomeReader(
        None, given_rows(y, Outputs(scores=scores), *[None] * 3), request, [statistic]
    )
    setting, rows = reader.setting, reader.outcomes()
    values, is_true = rows.scores_of(setting.judged[0]), rows.truth == setting.positive
    rows = Outcomes(rows.truth, scores=values)
    kind = as_array(scores).dtype
    if name == "precision":
        threshold = _for_precision(rows, setting, goal, delta, kind, random_state)
    elif name == "recall":
        threshold = _kth_smallest(values[is_true], 1 - goal, delta)
        if threshold is not None:
            threshold = _shortest(values[values < threshold].max(initial=-np.inf), threshold, kind)
    elif (negated := _kth_smallest(-values[~is_true], goal, delta)) is not None:
        threshold = _shortest(-negated, values[values > -negated].min(initial=np.inf), kind)
    else:
        threshold = None
    wanted = f"{name} {'>=' if statistic.higher_is_better else '<='} {show_limit(goal)}"
    if threshold is None:
        return ThresholdChoice(threshold=None, certificate=None, goal=wanted)
    setting = replace(setting, threshold=threshold)
    summary = MetricSummary.of([STATISTICS[one] for one in goals], setting, rows)
    found = {
        one.name: one.estimate(*summary.read(one, summary.overall)) for one in summary.statistics
    }
    ends = (goal, None) if statistic.higher_is_better else (None, goal)
    method = found[name].method if name == "precision" else "order statistics"
    claim = statistic.certificate(found[name], setting, delta, *ends)
    return ThresholdChoice(
        threshold=threshold,
        certificate=replace(claim, confidence_level=confidence_level, method=method),
        goal=wanted,
        observed={key: one.value for key, one in found.items() if not math.isnan(one.value)},
    )


def _kth_smallest(values: Floats, share: float, delta: float) -> float | None:
    """Return the highest value that surely has at most `share` of the population below it."""
    rank = safe_rank(values.size, share, delta)
    return float(np.partition(values, rank - 1)[rank - 1]) if rank else None


def _shortest(below: float, score: float, dtype: np.dtype[Any]) -> float:
    """Return a number with few digits that is above `below`, and at most the next `score`."""
    # In the scores' own precision, as NumPy rounds a threshold to that before it compares.
    kind = dtype.type if dtype.kind == "f" and dtype.itemsize < 8 else np.float64
    least = float(np.nextafter(kind(below), kind(np.inf)))
    if math.isinf(below) or math.isinf(score):
        return float(score) if math.isinf(below) else least
    rounded = (Context(digits, ROUND_FLOOR).create_decimal(str(score)) for digits in range(1, 18))
    return next((float(one) for one in rounded if float(one) >= least), float(score))


def _for_precision(
    rows: Outcomes,
    setting: Setting,
    goal: float,
    delta: float,
    dtype: np.dtype[Any],
    random_state: int,
) -> float | None:
    # Sorting first makes the choice the same in any order of the rows.
    # Merging the two classes' sorted scores is several times quicker than sorting by both keys.
    by_class = [np.sort(rows.scores[rows.truth == at]) for at in (0, 1)]
    rows = Outcomes(np.repeat([0, 1], list(map(len, by_class))), scores=np.concatenate(by_class))
    order = rows.scores.argsort(kind="stable")
    order = order[np.random.default_rng(random_state).permutation(order.size)]
    cut = math.ceil(_SEARCHED_SHARE * order.size)
    searched, tested = rows[order[:cut]], rows[order[cut:]]
    ranked = Ranked.of(searched.scores)
    ranks = np.geomspace(1, cut, _MOST_CANDIDATES).round()
    places = ranked.values.searchsorted(np.unique(ranked.largest(ranks)))[::-1]
    gaps = zip(np.append(-np.inf, ranked.values)[places], ranked.values[places], strict=True)
    candidates = np.array([_shortest(below, score, dtype) for below, score in gaps])
    flagged = _flagged(searched, candidates)
    start = int(rate_lower(flagged[setting.judged[0]], flagged.sum(axis=0), _CAUTION).argmax())
    strata, chosen = setting.strata(np.bincount(tested.truth, minlength=2).astype(np.float64)), None
    for candidate, counts in zip(
        candidates[start:], _flagged(tested, candidates[start:]).T, strict=True
    ):
        if _precision(counts, strata, setting.judged[0]).at_least(delta) < goal:
            break
        chosen = float(candidate)
    return chosen


def _precision(flagged: Floats, strata: Strata | None, positive: int) -> Estimate:
    if strata is None:
        return Estimate.of_rate(flagged[positive], flagged.sum())
    return class_share(strata, flagged, positive, strata.precision_weights(positive))


def _flagged(rows: Outcomes, thresholds: Floats) -> Floats:
    """Count each class's rows at or above each threshold."""
    by_class = (Ranked.of(rows.scores[rows.truth == at]) for at in (0, 1))
    return np.array([one.before[-1] - one.count_below(thresholds) for one in by_class])
