"""Calibrating a fitted model's intervals or sets, in numbers that reveal no row."""

import math
from dataclasses import replace

import numpy as np

from riskbound.audit.conformal.scores import FEWEST_TO_SHAPE, MOST_TO_SHAPE, Band, set_scores
from riskbound.bounds.methods.coverage import covering_scores
from riskbound.checks import Floats
from riskbound.table_model.calibration import COVERAGES, Calibration, support_of
from riskbound.table_model.model import TableModel
from riskbound.table_model.predictor import Predictions, Predictor
from riskbound.table_model.split import draw_sample
from riskbound.table_model.training_set import TrainingSet
from riskbound.tables.chunks import RowSelection

_MOST_ROWS = 200_000
_SHAPED_FOR = 0.1
# Scores are rounded up by about 1%, and the largest few, which stand for single rows, by up to 41%.
_STEPS_A_DOUBLING, _COARSE_STEPS, _FEW = 64, 2, 5
# No class but the likeliest has a support this high.
_LEAST_THRESHOLD = -1.0


def with_calibration(model: TableModel, data: TrainingSet, confidence_level: float) -> TableModel:
    """Shape the intervals on training rows, so that all the held-out rows can calibrate them."""
    predictor = model.predictor
    units = data.groups.units
    if (rows := draw_sample(RowSelection(~data.train.rows), units, _MOST_ROWS)) is None:
        return model
    predicted = Predictions.joined(list(data.predict(predictor, rows)))
    y, band = rows.gather(data.y), None
    if data.target.classes is None:
        band = _shape(data, predictor)
        scores = band.scores(predicted.values, predicted.values, y)
    else:
        scores = np.maximum(set_scores(support_of(predicted), y), _LEAST_THRESHOLD)
    largest = np.argsort(scores)[-_FEW:]
    rounded = _round_up(scores, _STEPS_A_DOUBLING)
    rounded[largest] = _round_up(scores[largest], _COARSE_STEPS)
    codes = None if units is None else rows.gather(units.codes).astype(np.intp)
    found = covering_scores(rounded, codes, [1 - one for one in COVERAGES], 1 - confidence_level)
    thresholds = [one for one in found if one < math.inf]
    n, sampled = (y.size, "row") if codes is None else (np.unique(codes).size, "unit")
    stored = COVERAGES[: len(thresholds)], thresholds
    return replace(model, calibration=Calibration(*stored, confidence_level, n, sampled, band))


def _shape(data: TrainingSet, predictor: Predictor) -> Band:
    # The floor is no assumption: a held-out value below it counts as missed.
    is_signed = any(some.min() < 0 for some in data.train.of(data.y))
    bounds = (-math.inf if is_signed else 0.0), math.inf
    rows = draw_sample(data.train, None, MOST_TO_SHAPE)
    if rows is None or len(rows) < FEWEST_TO_SHAPE:
        return Band.constant(bounds)
    predicted = Predictions.joined(list(data.predict(predictor, rows))).values
    band = Band.learn(predicted, predicted, rows.gather(data.y), _SHAPED_FOR, bounds)
    gaps = np.diff(band.knots, prepend=-math.inf, append=math.inf)
    knots = (
        _round(band.knots, np.minimum(gaps[1:], gaps[:-1]) / 2) if gaps.size > 2 else np.zeros(1)
    )
    return replace(
        band,
        knots=knots,
        shift=_round(band.shift, (band.below + band.above) / 20),
        below=_round(band.below, band.below / 10),
        above=_round(band.above, band.above / 10),
    )


def _round(values: Floats, steps: Floats) -> Floats:
    """Round each value to the largest power of ten within its step."""
    pairs = zip(values.tolist(), steps.tolist(), strict=True)
    return np.array([round(value, -math.floor(math.log10(step))) for value, step in pairs])


def _round_up(values: Floats, steps: int) -> Floats:
    """Round up to a power of 2^(1/steps) of the same sign. Zero and infinity stay."""
    signs = np.sign(values)
    powers = signs * np.ceil(signs * steps * np.log2(np.abs(values) + (values == 0)))
    return np.asarray(np.maximum(signs * np.exp2(powers / steps), values))
