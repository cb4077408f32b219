"""Noticing a model that is too good, because some columns give the target away."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from riskbound.phrases import listed, quoted
from riskbound.table_model.predictor import Predictions
from riskbound.table_model.training import Trained
from riskbound.tables.chunks import Chunked, any_row, each, total
from riskbound.tables.chunks.statistics import moments

from .scoring import HeldOut

_FEWEST_ROWS, _FEWEST_RARE = 50, 20
_EXACT = 0.01


def note_exact_fit(
    held_out: HeldOut, trained: Trained, models: Iterable[Chunked[Predictions]]
) -> None:
    """Name the weightiest terms if some model predicts the held-out rows almost without error."""
    y, n_rows, classes = held_out.rows.of(held_out.y), len(held_out.rows), held_out.target.classes
    slack = _EXACT * moments(y).scale if classes is None else 0.5
    is_off = (each(lambda p, truth: np.abs(p.values - truth) >= slack, one, y) for one in models)
    if n_rows < _FEWEST_ROWS or all(map(any_row, is_off)):
        return
    # A rare class may have no errors by luck.
    if classes:
        counts = total(partial(np.bincount, minlength=len(classes)), y)
        if n_rows - counts.max() < _FEWEST_RARE:
            return
    weights, terms = trained.importances, trained.predictors["robust"].term_names
    # A classifier also leans on honest columns, where an exact formula gives them nothing.
    least = weights.max(initial=0) * (_EXACT if classes is None else 1 / 3)
    names = [terms[at] for at in np.argsort(-weights) if weights[at] > least]
    held_out.table.progress.note(
        f"{quoted(held_out.target.name)} follows almost exactly from the other columns, chiefly "
        f"{listed(names, 5)}. If these will not be known when you predict, --drop them."
    )
