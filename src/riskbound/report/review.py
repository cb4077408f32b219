"""From fitted models and held-out rows to a page."""

import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from riskbound.audit.checking import read_rows, subgroups_for
from riskbound.audit.metrics import TAIL_OF_RATE, LossFunction
from riskbound.audit.metrics.registry import name_statistics
from riskbound.audit.outputs import Outputs
from riskbound.audit.request import MetricRequest
from riskbound.audit.requirements import read_requirements
from riskbound.audit.review import review_metrics
from riskbound.audit.reweighted import refuse_tail
from riskbound.audit.scoring import HeldOutRows, choose_metric
from riskbound.audit.spots import among_given, choose_features
from riskbound.audit.together import SearchedRows, certify_together, check_tail
from riskbound.bounds import summarise_pair
from riskbound.bounds.ranges import Range
from riskbound.bounds.summaries.summary import read_summary
from riskbound.checks import InputError, check_confidence_level
from riskbound.results import RiskPath, Tuning
from riskbound.table_model.model import TableModel

from .fingerprint import fingerprint_data
from .page import Page, check_model_count


def report_page(
    model: Any,
    X: Any,
    y: Any,
    *,
    requirements: str | Iterable[str] | os.PathLike[str] | None = None,
    metrics: str | Sequence[str] | None = None,
    predictions: Any = None,
    probabilities: Any = None,
    scores: Any = None,
    threshold: float | None = None,
    positive: Hashable = None,
    gaps: bool = False,
    margin: float = 0,
    stratified: object = None,
    sample_weight: object = None,
    max_weight: float | None = None,
    target_range: tuple[float, float] | None = None,
    loss: str | LossFunction | None = None,
    bounds: tuple[float, float] | None = None,
    cap: float | None = None,
    subgroups: object = None,
    share: float | None = None,
    units: object = None,
    exposure: object = None,
    weak_spots: bool = True,
    features: Any = None,
    risk_path: RiskPath | Tuning | None = None,
    title: str = "Model report",
    notes: Sequence[str] = (),
    confidence_level: float = 0.95,
    random_state: int = 0,
) -> Page:
    """Certify one model or several on held-out rows, and set the results out as a page.

    Every bound on the page holds together with all the others. So each model, the comparison and
    the weak spots get equal parts of the chance of failure, and a bound is a little wider than
    `certify` gives alone.

    With `requirements`, or any option from `metrics` to `target_range`, the page is about metrics.
    It then has the ROC and reliability plots that the model allows, and no tail or weak spots.

    Parameters
    ----------
    model : object with a ``predict`` method, or dict of them by name
        The last is the one under review: it is searched for weak spots and, if the loss has a
        finite range or a `cap`, compared with the first.
    requirements, predictions, probabilities, scores
        As in `check_requirements`. The verdict is on the last model, and has a level of its own.
    metrics, threshold, positive, gaps, stratified, sample_weight, max_weight, target_range
        As in `certify`. Several models are compared on the first metric that has a paired bound.
    margin : float, default=0
        As in `compare_models`.
    X, y, loss, bounds, cap, subgroups, share, units, exposure, confidence_level
        As in `certify`.
    weak_spots : bool, default=True
        Whether to search for them. If `X` is not a dense table, that needs `features`.
    features, random_state
        As in `weak_spots`.
    risk_path, title, notes
        As in `Page`.

    Returns
    -------
    Page
        Call its ``save(path)``.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> model = DummyClassifier().fit([[0], [1], [2]], ["ok", "ok", "fraud"])
    >>> page = report_page(model, [[0]] * 100, ["ok"] * 97 + ["fraud"] * 3)
    >>> print(page.reports["model"].mean.statement)
    With 95% confidence the error rate is at most 8.52%.
    """
    check_confidence_level(confidence_level)
    check_tail(share, None)
    models = dict(model) if isinstance(model, Mapping) else {"model": model}
    check_model_count(len(models), "model")
    tables = {k: v for k, v in models.items() if isinstance(getattr(v, "model_", None), TableModel)}
    shared: dict[str, Any] = {
        "table_models": tables,
        "risk_path": risk_path,
        "notes": notes,
        "title": title,
    }
    request = MetricRequest(threshold, positive, stratified, max_weight, bounds, cap, target_range)
    outputs = Outputs(predictions, probabilities, scores)
    is_named = any(one is not None for one in (requirements, metrics, sample_weight))
    if (
        is_named
        or gaps
        or margin
        or outputs.offered
        or request.implies_metrics
        or request.is_reweighted
    ):
        refuse_tail(share)
        parsed = [] if requirements is None else read_requirements(requirements)
        columns = subgroups_for(parsed, X, subgroups), units, exposure, sample_weight
        rows = read_rows([*models.values()], X, y, outputs, *columns)
        statistics = name_statistics(metrics, loss) or []
        found = review_metrics(
            models, rows, request, statistics, parsed, gaps, margin, confidence_level
        )
        data = rows.given.X
        if outputs.offered:
            data = {name: getattr(data, name) for name in sorted(data.offered)}
        if parsed and len(models) > 1:
            given = [notes] if isinstance(notes, str) else notes
            shared["notes"] = [f"The verdict is on “{[*models][-1]}”.", *given]
        return Page(**found._asdict(), fingerprint=fingerprint_data(data, rows.given.y), **shared)
    *others, metric = (choose_metric(each, loss) for each in models.values())
    if any(other.task != metric.task for other in others):
        raise InputError("model mixes classifiers and regressors; give one loss= for them all.")
    declared = Range.of(metric.narrow(bounds), cap)
    rows = HeldOutRows.of(X, y, subgroups, units, exposure, models=models.values())
    assumptions = rows.check_fresh(*models.values())
    scored = {name: rows.score(each, metric) for name, each in models.items()}
    losses = {name: one.losses for name, one in scored.items()}
    first, last = next(iter(models)), next(reversed(models))
    pair = searched = None
    if others and declared.is_finite:
        pair = summarise_pair(
            losses[first], losses[last], bounds=declared.declared, cap=cap, units=rows.units
        )
    if weak_spots:
        searchable = choose_features(rows, features, units)
        searched = SearchedRows(losses[last], searchable, rows.units, random_state)
    certified = certify_together(
        {
            name: read_summary(values, declared, rows.subgroups, rows.units, "the loss")
            for name, values in losses.items()
        },
        metric,
        truth=scored[last].truth(models[last], metric, declared.cap),
        share=share,
        pair=pair,
        searched=searched,
        assumptions=assumptions,
        confidence_level=confidence_level,
    )
    spots = {name: among_given(one, rows) for name, one in certified.weak_spots.items()}
    if metric.is_rate:
        drawn = models if all(hasattr(each, "predict_proba") for each in models.values()) else {}
        losses = {name: rows.score(each, TAIL_OF_RATE).losses for name, each in drawn.items()}
    return Page(
        **certified._replace(weak_spots=spots)._asdict(),
        losses=losses,
        loss_name=TAIL_OF_RATE.name if metric.is_rate else None,
        fingerprint=fingerprint_data(rows.given.X, rows.given.y),
        **shared,
    )
