"""Every metric that can be certified. A new one is one entry."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from riskbound.bounds.methods.roc import ks
from riskbound.checks import InputError, check_choice

from .calibration import BinnedCalibration, CalibrationBins
from .losses import METRICS
from .means import ExplainedVariance, MeanLoss, TotalRatio
from .ranking import Area, Ranking, RocBand
from .rates import Correlation, Rate
from .setting import Setting
from .statistic import Statistic

_ERROR, _SQUARED = METRICS["error"], METRICS["squared_error"]
_RECALL = Rate(
    name="recall",
    prose="recall",
    definition="the share of the positive cases that are predicted positive",
    terms=lambda y, a: (y & a, y),
    among="positives",
)
STATISTICS: dict[str, Statistic] = {
    statistic.name: statistic
    for statistic in (
        *map(MeanLoss.of, METRICS.values()),
        MeanLoss.of(
            replace(_ERROR, function=lambda *rows: 1 - _ERROR.function(*rows)),
            name="accuracy",
            prose="accuracy",
            definition="the share of the predictions that are right",
            higher_is_better=True,
        ),
        _RECALL,
        Rate(
            name="precision",
            prose="precision",
            definition="the share of the cases predicted positive that are positive",
            terms=lambda y, a: (y & a, a),
            among="flagged",
        ),
        Rate(
            name="specificity",
            prose="specificity",
            definition="the share of the negative cases that are predicted negative",
            terms=lambda y, a: (~y & ~a, ~y),
            among="negatives",
        ),
        Rate(
            name="false_positive_rate",
            prose="false-positive rate",
            definition="the share of the negative cases that are predicted positive",
            terms=lambda y, a: (~y & a, ~y),
            among="negatives",
            higher_is_better=False,
        ),
        Rate(
            name="selection_rate",
            prose="selection rate",
            definition="the share of all cases that are predicted positive",
            terms=lambda y, a: (a, np.ones_like(a)),
            among="all",
            higher_is_better=None,
        ),
        Rate(
            name="f1",
            prose="F1 score",
            definition="the harmonic mean of precision and recall",
            terms=lambda y, a: (y & a, y | a),
            among="either",
            is_harmonic=True,
            is_rate=False,
        ),
        replace(
            _RECALL,
            name="balanced_accuracy",
            prose="balanced accuracy",
            definition="the average of the classes' recalls",
            over_all_classes=True,
        ),
        Correlation(
            name="mcc",
            prose="Matthews correlation",
            definition="the correlation between the true and the predicted class, from −1 to 1",
            limits=(-1.0, 1.0),
        ),
        Area(
            name="auc",
            prose="AUC",
            definition="the chance that a positive case outscores a negative one, a tie being half",
            needs="scores",
        ),
        Area(
            name="gini",
            prose="Gini coefficient",
            definition="twice the AUC, minus 1",
            needs="scores",
            limits=(-1.0, 1.0),
        ),
        Ranking(
            name="ks",
            prose="KS statistic",
            definition="the greatest recall minus false-positive rate, over all thresholds",
            needs="scores",
            bound=ks,
        ),
        RocBand(
            name="roc",
            prose="recall",
            definition="the recall that some threshold gives at each false-positive rate",
            needs="scores",
            is_rate=True,
            is_curve=True,
        ),
        BinnedCalibration(
            name="calibration_error",
            prose="calibration error",
            definition="the mean distance between the forecast and the rate of the event, over ten "
            "bins of forecasts of equal width. Miscalibration inside a bin is not measured",
            needs="probabilities",
            higher_is_better=False,
        ),
        CalibrationBins(
            name="calibration_bins",
            prose="event rate minus the mean forecast",
            definition="the rate of the event minus the mean forecast, in each of ten bins",
            needs="probabilities",
            higher_is_better=None,
            is_curve=True,
        ),
        MeanLoss.of(
            _SQUARED,
            name="rmse",
            prose="root mean squared error",
            definition="the square root of the mean squared error",
            is_rooted=True,
        ),
        ExplainedVariance.of(
            _SQUARED,
            name="r2",
            prose="R²",
            definition="one minus the mean squared error over the variance of the true values",
            higher_is_better=True,
        ),
        TotalRatio(
            name="predicted_over_actual",
            prose="ratio of the predicted total to the actual total",
            definition="the sum of the predictions over the sum of the true values",
            task="regress",
            higher_is_better=None,
            limits=(0.0, math.inf),
        ),
    )
}
_USUAL = ("auc", "accuracy", "recall", "precision", "f1", "calibration_error")
_USUAL_FOR_A_QUANTITY = ("absolute_error", "rmse", "r2")


def find_statistics(names: str | Iterable[str], option: str = "metrics") -> list[Statistic]:
    """Look up metrics by name, each once. They must all be for classes, or all for a quantity."""
    given = [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
    for name in given:
        check_choice(name, f"Each of {option}", STATISTICS)
    found = [STATISTICS[name] for name in dict.fromkeys(given)]
    if not found:
        raise InputError(f"{option} is empty; name at least one metric.")
    if other := next((one for one in found if one.task != found[0].task), None):
        raise InputError(
            f"{found[0].name} and {other.name} cannot be certified together: one is for classes, "
            "and the other for a quantity."
        )
    return found


def name_statistics(metrics: Any, loss: object, option: str = "metrics") -> list[Statistic] | None:
    """Look up the metrics that were named, and any loss as one more. None leaves the usual ones."""
    if callable(loss):
        raise InputError("A loss that is a function cannot be one of metrics; certify it alone.")
    names = [] if metrics is None else [one.name for one in find_statistics(metrics, option)]
    names += [] if loss is None else [str(loss)]
    return find_statistics(names, option) if names else None


def can_certify(statistic: Statistic, setting: Setting, offered: Collection[str]) -> bool:
    """Say whether a metric has a bound in this setting, from the outputs that a model offers."""
    try:
        check_statistic(statistic, setting, offered)
    except InputError:
        return False
    return True


def usual_statistics(setting: Setting, offered: Collection[str]) -> list[Statistic]:
    """Return the metrics to certify when none are named. The choice reads no row."""
    usual = find_statistics(_USUAL if setting.classes else _USUAL_FOR_A_QUANTITY)
    return [one for one in usual if can_certify(one, setting, offered)] or usual[:1]


def with_curves(
    statistics: Sequence[Statistic], setting: Setting, offered: Collection[str]
) -> list[Statistic]:
    """Add the curves that can be certified, for a page to draw."""
    curves = [one for one in STATISTICS.values() if one.is_curve and one not in statistics]
    return [*statistics, *(one for one in curves if can_certify(one, setting, offered))]


def check_statistic(statistic: Statistic, setting: Setting, offered: Collection[str]) -> None:
    """Refuse a metric that does not suit the target, the model's outputs or the sample."""
    if statistic.task not in (None, "classify" if setting.classes else "regress"):
        kinds = ["classes", "a quantity"][:: 1 if setting.classes is None else -1]
        raise InputError(f"{statistic.name} is for {kinds[0]}, but the target is {kinds[1]}.")
    has_scores = "scores" in offered or "probabilities" in offered
    if setting.threshold is not None and not has_scores:
        raise InputError(f"{setting.option('threshold')} needs scores or probabilities.")
    has_labels = (
        bool({"predictions", "probabilities"} & set(offered)) or setting.threshold is not None
    )
    if statistic.needs == "predictions" and not has_labels:
        raise InputError(
            f"{statistic.name} needs predicted classes. Give {setting.option('threshold')}, the "
            "least score that is predicted positive."
        )
    if statistic.needs == "scores" and not has_scores:
        raise InputError(f"{statistic.name} needs scores or probabilities, not predicted classes.")
    if statistic.needs == "probabilities" and "probabilities" not in offered:
        raise InputError(f"{statistic.name} needs probabilities, and there are none.")
    statistic.check(setting)
