"""From fitted models and held-out rows to a page."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from riskbound.audit import certify_losses, row_losses, weak_spots_in_losses
from riskbound.audit.metrics import LossFunction, default_loss, find_loss
from riskbound.audit.spots import choose_features
from riskbound.bounds import compare
from riskbound.bounds.ranges import Range
from riskbound.checks import InputError, check_confidence_level
from riskbound.results import RiskPath, Tuning
from riskbound.results.joint import state_jointly

from .fingerprint import fingerprint_data
from .page import Page, check_model_count


def report_page(
    model: Any,
    X: Any,
    y: Any,
    *,
    loss: str | LossFunction | None = None,
    bounds: tuple[float, float] | None = None,
    cap: float | None = None,
    subgroups: object = None,
    share: float | None = None,
    units: object = None,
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

    Parameters
    ----------
    model : object with a ``predict`` method, or dict of them by name
        The last is the one under review: it is searched for weak spots and, if the loss has a
        finite range or a `cap`, compared with the first.
    X, y, loss, bounds, cap, subgroups, share, units, confidence_level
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
    level = check_confidence_level(confidence_level)
    models = dict(model) if isinstance(model, Mapping) else {"model": model}
    check_model_count(len(models), "model")
    losses = {name: row_losses(each, X, y, loss=loss) for name, each in models.items()}
    if loss is None:
        loss, *others = {default_loss(each) for each in models.values()}
        if others:
            raise InputError("model mixes classifiers and regressors; give one loss= for them all.")
    first, last = next(iter(models)), next(reversed(models))
    bounds = find_loss(loss).narrow(bounds)
    is_compared = len(models) > 1 and all(map(math.isfinite, Range.of(bounds, cap).limits))
    n_parts = len(models) + is_compared + bool(weak_spots)
    options: dict[str, Any] = {"bounds": bounds, "cap": cap, "units": units}
    options["confidence_level"] = 1 - (1 - level) / n_parts

    reports = {
        name: certify_losses(values, loss=loss, subgroups=subgroups, share=share, **options)
        for name, values in losses.items()
    }
    comparison = compare(losses[first], losses[last], **options) if is_compared else None
    spots = {}
    if weak_spots:
        columns = choose_features(X, features)
        spots[last] = weak_spots_in_losses(
            losses[last], columns, loss=loss, random_state=random_state, **options
        )
    reports, comparison, spots = state_jointly((reports, comparison, spots), level)

    loss_name = None
    if loss == "error":
        # Errors have no tail to draw. Unlike the log-loss, the Brier score is always finite.
        loss_name, scored = "brier", all(hasattr(m, "predict_proba") for m in models.values())
        losses = {n: row_losses(m, X, y, loss=loss_name) for n, m in models.items() if scored}
    return Page(
        reports=reports,
        comparison=comparison,
        weak_spots=spots,
        losses=losses,
        loss_name=loss_name,
        risk_path=risk_path,
        fingerprint=fingerprint_data(X, y),
        notes=notes,
        title=title,
    )
