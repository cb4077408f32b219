"""Choose a number's knots and spikes, revealing no value that few rows share."""

import math
from typing import NamedTuple

import numpy as np

from riskbound.checks import Floats, Indices
from riskbound.table_model.encoding import FEWEST_HOLDERS

# The number of knots is the root of the number of rows, within these limits.
N_KNOTS = (12, 32)
MOST_SPIKES = 250
# Straight lines run on past each end for this many times its distance from the middle knot.
REACH = 3.0


class ValueCounts(NamedTuple):
    """A column's ascending values, their total weights, and the rows or units that hold each."""

    values: Floats
    weights: Floats
    holders: Indices


def count_values(column: Floats, weights: Floats | None, units: Indices | None) -> ValueCounts:
    """Count the values that are not missing."""
    present = ~np.isnan(column)
    if weights is None and units is None:
        values, counts = np.unique(column[present], return_counts=True)
        return ValueCounts(values, counts.astype(float), counts)
    values, codes = np.unique(column[present], return_inverse=True)
    totals = np.bincount(codes, None if weights is None else weights[present]).astype(float)
    holders = count_holders(codes, values.size, None if units is None else units[present])
    return ValueCounts(values, totals, holders)


def count_holders(codes: Indices, n_codes: int, units: Indices | None) -> Indices:
    """Return the number of rows, or of units, that have each code."""
    if units is not None:
        keys = np.sort(units * n_codes + codes)
        codes = keys[np.diff(keys, prepend=-1) > 0] % n_codes
    return np.bincount(codes, minlength=n_codes)


def choose_knots(counts: ValueCounts) -> tuple[Floats, Floats]:
    """Return the knots, and their positions from 0 to 1 on the scale along which curves vary.

    That scale ranks the values, each weighted by the root of its count, so that neither a long
    tail nor one very common value takes up all of it.
    """
    values, roots = counts.values, np.sqrt(counts.weights)
    if values.size < 2 or counts.holders.sum() < FEWEST_HOLDERS:
        return np.zeros(1), np.zeros(1)
    positions = roots.cumsum() - roots / 2
    positions = (positions - positions[0]) / (positions[-1] - positions[0])
    chosen = np.arange(values.size)
    n_knots = int(min(max(counts.weights.sum() ** 0.5, N_KNOTS[0]), N_KNOTS[1]))
    if values.size > n_knots:
        nearest = np.interp(np.arange(n_knots) / (n_knots - 1), positions, chosen)
        chosen = np.unique(nearest.round().astype(np.intp))
    knots = values[chosen]
    if (counts.holders[chosen] < FEWEST_HOLDERS).any():
        knots = _hide_rare_values(counts, chosen)
    if values.size > 2:
        ends = knots[[0, -1]] + REACH * (knots[[0, -1]] - knots[knots.size // 2])
        knots = np.union1d(knots, ends)
    return knots, np.interp(knots, values, positions)


def choose_spikes(counts: ValueCounts) -> Floats:
    """Return the commonest values that enough rows share, in ascending order."""
    if counts.values.size <= N_KNOTS[1]:
        return np.empty(0)
    shared = np.flatnonzero(counts.holders >= FEWEST_HOLDERS)
    commonest = shared[np.argsort(-counts.weights[shared], kind="stable")[:MOST_SPIKES]]
    return counts.values[np.sort(commonest)]


def _hide_rare_values(counts: ValueCounts, chosen: Indices) -> Floats:
    """Round each rare knot about as coarsely as five rows near it spread.

    The ends are rounded outwards, and a knot that still falls on a rare value moves off it.
    """
    values = counts.values
    is_rare = counts.holders < FEWEST_HOLDERS
    rare = chosen[is_rare[chosen]]
    ranks = counts.holders.cumsum()
    first = (ranks[rare] - FEWEST_HOLDERS // 2).clip(1, max(ranks[-1] - FEWEST_HOLDERS + 1, 1))
    low, high = values.take(ranks.searchsorted([first, first + FEWEST_HOLDERS - 1]), mode="clip")
    # A quarter of the way to the next knots gives short numbers where rows are dense.
    spreads = np.maximum(high - low, np.gradient(values[chosen])[is_rare[chosen]] / 4)
    decades = 10 ** np.floor(np.log10(spreads))
    steps = decades * np.array([1, 2, 5])[np.searchsorted([2, 5], spreads / decades * (1 + 1e-9))]

    multiples = values[rare] / steps
    ends = (rare == values.size - 1).astype(float) - (rare == 0)
    knots = steps * np.where(ends, ends * np.ceil(ends * multiples), multiples.round())
    moves, hidden = np.where(ends, ends, 1) * steps, values[is_rare]
    for part in (1 / 2, 1 / 4, 1 / 8, 1 / math.pi):
        margins = 1e-6 * steps
        clash = hidden.searchsorted(knots - margins) < hidden.searchsorted(knots + margins, "right")
        if not clash.any():
            break
        knots += clash * moves * part
    # Fifteen digits undo the rounding of the products.
    knots = np.array([float(f"{knot:.15g}") for knot in knots])
    return np.union1d(values[chosen[~is_rare[chosen]]], knots)
