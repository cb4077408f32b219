"""Noticing a model that is too good, because some columns give the target away."""

from functools import partial

import numpy as np

from riskbound.phrases import listed, quoted
from riskbound.table_model.predictor import Linear, Predictions
from riskbound.tables.chunks import Chunked, any_row, each, total
from riskbound.tables.chunks.statistics import moments

from .scoring import HeldOut

_FEWEST_ROWS = 50
_EXACT = 0.01


def note_exact_fit(held_out: HeldOut, predictor: Linear, predictions: Chunked[Predictions]) -> None:
    """Name the weightiest columns if the held-out rows are predicted almost without error."""
    y, n_rows, classes = held_out.rows.of(held_out.y), len(held_out.rows), held_out.target.classes
    slack = _EXACT * moments(y).scale if classes is None else 0.5
    is_off = each(lambda some, truth: np.abs(some.values - truth) >= slack, predictions, y)
    if n_rows < _FEWEST_ROWS or any_row(is_off):
        return
    # A rare class may have no errors by luck.
    if classes and n_rows - total(partial(np.bincount, minlength=len(classes)), y).max() < 20:
        return
    weights = np.array([np.abs(one).max() for one in predictor.by_feature])
    # A classifier also leans on honest columns, where an exact formula gives them nothing.
    least = weights.max() * (_EXACT if classes is None else 1 / 3)
    names = [predictor.features[at].name for at in np.argsort(-weights) if weights[at] > least]
    held_out.table.progress.note(
        f"{quoted(held_out.target.name)} follows almost exactly from the other columns, chiefly "
        f"{listed(names, 5)}. If these will not be known when you predict, --drop them."
    )
