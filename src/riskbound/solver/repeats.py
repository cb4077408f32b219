"""Merge rows that are the same, target and all, into one row of their total weight.

A set weighs rows by their shares and their losses alone, so the objective does not change.
"""

from dataclasses import replace

import numpy as np

from riskbound.ambiguity import Sample
from riskbound.checks import Floats, Indices

from . import constants
from .objective import Objective

# Any irrational-looking number keeps a target's part of a key apart from the features'.
_TARGET_WEIGHT = 0.7548776662466927


def merge_repeats(objective: Objective) -> tuple[Objective, Indices] | None:
    """Return the objective on distinct rows, and those rows, if many repeat."""
    data, sample, targets = objective.data, objective.sample, objective.targets
    if not data.parts.is_whole or sample.groups is not None or targets.ndim > 1:
        return None
    if data.n_rows < constants.FEWEST_ROWS_MERGED:
        return None
    # A draw by hash takes all the copies of a row or none.
    drawn = data.draw_evenly(constants.ROWS_TRIED_FOR_REPEATS)
    tried = data.row_keys(drawn) + _TARGET_WEIGHT * targets[drawn]
    if np.unique(tried).size > constants.MOST_DISTINCT * drawn.size:
        return None

    first = _like_rows(data.row_keys() + _TARGET_WEIGHT * targets)
    # Keys only suggest that rows are equal. Those that are not stand for themselves.
    differs = data.differs_from(first) | (targets != targets[first])
    first[differs] = np.flatnonzero(differs)
    totals = np.bincount(first, sample.shares, data.n_rows).astype(np.float64, copy=False)
    rows = np.flatnonzero(totals)
    if rows.size > constants.MOST_DISTINCT * data.n_rows:
        return None
    merged = Sample(rows.size, sample.size, totals[rows] / totals.sum(), is_even=sample.is_even)
    return replace(objective.on_rows(rows), sample=merged), rows


def _like_rows(keys: Floats) -> Indices:
    """Return for each row one row with the same key, which is the same for all that share it."""
    distinct, places = np.unique(keys, return_inverse=True)
    chosen = np.empty(distinct.size, np.intp)
    chosen[places] = np.arange(keys.size)
    return chosen[places]
