"""Which of several models is better, on any metric that has a paired bound."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

from riskbound.bounds.comparison import check_comparison
from riskbound.checks import InputError, check_confidence_level
from riskbound.results import ModelComparison, SubgroupBounds
from riskbound.results.joint import state_jointly
from riskbound.results.models import Pair, name_pair

from .claims import Claim, hold_together
from .measured import MetricSummary, certify_overall, certify_subgroups
from .metrics.registry import find_statistics
from .metrics.setting import Outcomes
from .metrics.statistic import Statistic
from .reader import OutcomeReader
from .request import MetricRequest
from .scoring import HeldOutRows, choose_metric


def compare_models(
    models: Mapping[Any, Any],
    X: Any,
    y: Any,
    *,
    metric: str | None = None,
    subgroups: object = None,
    margin: float = 0,
    threshold: float | None = None,
    positive: Hashable = None,
    stratified: object = None,
    sample_weight: object = None,
    max_weight: float | None = None,
    units: object = None,
    exposure: object = None,
    bounds: tuple[float, float] | None = None,
    cap: float | None = None,
    target_range: tuple[float, float] | None = None,
    confidence_level: float = 0.95,
) -> ModelComparison:
    """Bound the difference between every two models on the same rows, and name any clear winner.

    The pairs share the chance of failure equally. Each divides its part between the whole
    population and each column of `subgroups`.

    Parameters
    ----------
    models : dict of name to model
        From 2 to 50, each as in `certify`.
    X, y
        As in `certify`, but in memory.
    metric : str, optional
        A loss, a rate, "accuracy", "f1", "balanced_accuracy", "auc" or "gini". It knows which way
        is better. The default is the loss that `certify` takes. A loss needs a limit or a `cap`.
    margin : float, default=0
        How much worse than the others a model may be, in the metric's units, and still be listed
        in `no_worse`. Choose it beforehand.
    subgroups, threshold, positive, stratified, sample_weight, max_weight
        As in `certify`.
    units, exposure, bounds, cap, target_range, confidence_level
        As in `certify`.

    Returns
    -------
    ModelComparison

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from riskbound import compare_models
    >>> old = DummyClassifier().fit([[0], [1]], [0, 1])
    >>> new = DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    >>> X, y = [[0], [1], [1], [0], [1]] * 60, [0, 1, 1, 0, 0] * 60
    >>> comparison = compare_models({"old": old, "new": new}, X, y, metric="auc")
    >>> comparison.winner, round(comparison.differences["new", "old"].estimate, 3)
    ('new', 0.333)
    """
    if not isinstance(models, Mapping):
        raise TypeError("models must be a dict from each model's name to the model.")
    check_comparison(len(models), margin)
    check_confidence_level(confidence_level)
    name = choose_metric([*models.values()][-1], None).name if metric is None else metric
    request = MetricRequest(threshold, positive, stratified, max_weight, bounds, cap, target_range)
    rows = HeldOutRows.of(X, y, subgroups, units, exposure, sample_weight, models=models.values())
    assumptions = rows.check_fresh(*models.values())
    make = prepare_comparison(models, rows, request, find_statistics([name], "metric")[0], margin)
    return state_jointly(make(confidence_level), confidence_level, assumptions)


def prepare_comparison(
    models: Mapping[Any, Any],
    rows: HeldOutRows,
    request: MetricRequest,
    statistic: Statistic,
    margin: float,
) -> Callable[[float], ModelComparison]:
    """Score the models, and return the comparison as a function of its level."""
    readers = {name: OutcomeReader(one, rows, request, [statistic]) for name, one in models.items()}
    *_, last = readers.values()
    setting, (statistic,) = last.setting, last.statistics
    for name, reader in readers.items():
        if reader.setting.classes != setting.classes:
            raise InputError(
                f"The models must have the same classes, and those of {name!r} differ."
            )
    # Each model predicts by its own rule, so a threshold that was only a default is not named.
    outcomes = {name: _predicting(reader) for name, reader in readers.items()}
    if len({reader.setting.threshold for reader in readers.values()}) > 1:
        setting = replace(setting, threshold=None)
    paired = [statistic.paired(setting)]
    alone = {
        name: MetricSummary.of([statistic], setting, one, None, rows.units)
        for name, one in outcomes.items()
    }

    def of_pair(a: Hashable, b: Hashable) -> MetricSummary:
        both = replace(outcomes[a], rival=outcomes[b])
        return MetricSummary.of(paired, setting, both, rows.subgroups, rows.units)

    return partial(compare_summaries, alone, of_pair, margin)


def compare_summaries(
    alone: Mapping[Any, MetricSummary],
    of_pair: Callable[[Any, Any], MetricSummary],
    margin: float,
    confidence_level: float,
) -> ModelComparison:
    """Compare each model with each earlier one. `of_pair` summarises two models' difference."""
    first = next(iter(alone.values()))
    (statistic,), pairs = first.statistics, [(b, a) for a, b in combinations(alone, 2)]
    measure = statistic.target(first.setting)
    overall: dict[Pair, Any] = {}
    by_subgroup: dict[Pair, SubgroupBounds] = {}
    for a, b in pairs:
        summary = of_pair(a, b)
        claims = {
            "all": Claim(partial(certify_overall, summary, summary.statistics[0])),
            "groups": Claim(
                partial(certify_subgroups, summary, summary.statistics[0]), len(summary.groups)
            ),
        }
        found = hold_together(claims, 1 - (1 - confidence_level) / len(pairs))
        overall[a, b] = name_pair(found["all"], measure, a, b)
        if summary.groups:
            named = {key: name_pair(one, measure, a, b) for key, one in found["groups"].items()}
            by_subgroup[a, b] = SubgroupBounds(named)
    return ModelComparison(
        measure=measure,
        higher_is_better=statistic.higher_is_better,
        margin=float(margin),
        observed={
            n: statistic.estimate(*s.read(statistic, s.overall)).value for n, s in alone.items()
        },
        pairs=overall,
        subgroup_pairs=by_subgroup,
        n_rows=first.overall.n_rows,
    )


def _predicting(reader: OutcomeReader) -> Outcomes:
    rows = reader.outcomes()
    return replace(rows, predicted=reader.setting.predicting(rows))
