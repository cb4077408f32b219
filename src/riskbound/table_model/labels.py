"""Words for a term's nodes and for a model's scores."""

from datetime import timedelta

import numpy as np

from riskbound.phrases import quoted
from riskbound.tables.numbers import YEARS_1_TO_9999

from .features import EPOCH, Category, Date, Feature
from .model import TableModel
from .terms.term import Axis

MISSING, OTHER = "(missing)", "(other)"
_DAY = 86_400
_SCORES = {
    "identity": "the prediction",
    "log": "the logarithm of the prediction",
    "logit": "the log-odds of {}",
    "sign": "above zero where the prediction is {}",
    "softmax": "the logarithm of each class's probability, up to a constant",
}


def describe_score(model: TableModel) -> str:
    """Complete the sentence "The score is …"."""
    meaning = _SCORES[model.predictor.link].format(quoted((model.target.classes or ("",))[-1]))
    return meaning + (f" for each unit of {quoted(model.exposure)}" if model.exposure else "")


def label_nodes(variable: Feature, axis: Axis) -> list[str]:
    """Return a different label for each node."""
    if isinstance(variable, Category):
        return [variable.shown[at] or MISSING for at in axis.points] + [OTHER]
    if isinstance(variable, Date):
        seconds = axis.points.clip(*YEARS_1_TO_9999)
        form = "%Y-%m-%d" if np.diff(seconds).min(initial=_DAY) >= _DAY else "%Y-%m-%d %H:%M:%S"
        return [f"{EPOCH + timedelta(seconds=one):{form}}" for one in seconds.tolist()] + [MISSING]
    for digits in (6, 12, 17):
        labels = [f"{point:.{digits}g}" for point in axis.points]
        if len(set(labels)) == len(labels):
            break
    return [*labels, MISSING]
