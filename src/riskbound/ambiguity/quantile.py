"""The edge of the worst share of the losses, found in linear time."""

import math

import numpy as np

from riskbound.checks import Floats
from riskbound.parts import WHOLE, Parts

from .sample import Sample
from .subset import FEW_ROWS, PILOT_ROWS, Subset, bracket, draw_pilot, middle_loss, order_statistic


def upper_quantile(losses: Floats, sample: Sample, share: float) -> float:
    """Return the largest loss that has at least `share` of the sample at or above it."""
    parts, shares, n_rows = sample.parts, sample.shares, sample.n_rows
    # Equal rows are counted, as a sum of their shares would be rounded.
    rows = parts.each(lambda: Subset(losses, 1.0 if shares is None else shares))
    return _search(parts, rows, share * n_rows if shares is None else share, shares is None)


def _search(parts: Parts, rows: Subset, wanted: float, equal: bool) -> float:
    while True:
        if equal and parts.is_whole:
            return order_statistic(rows.losses, max(rows.losses.size - math.ceil(wanted), 0))
        if parts.is_whole and rows.losses.size <= PILOT_ROWS:
            return _by_sorting(rows, wanted)
        n_rows, share = _measure(parts, rows)
        if n_rows <= FEW_ROWS and not parts.is_whole:
            parts, rows = WHOLE, _collect(parts, rows)
            continue
        for pivot in _pivots(parts, rows, n_rows, wanted / share, equal):
            found, rows, wanted = _cut(parts, rows, wanted, pivot)
            if found:
                return pivot


def _by_sorting(rows: Subset, wanted: float) -> float:
    """Find the edge among rows of unequal shares, too few to be worth cutting in halves."""
    order = rows.losses.argsort()[::-1]
    place = int(np.asarray(rows.shares)[order].cumsum().searchsorted(wanted))
    return float(rows.losses[order[min(place, order.size - 1)]])


def _measure(parts: Parts, rows: Subset) -> tuple[int, float]:
    def measure() -> tuple[int, float]:
        size = rows.losses.size
        return size, size if isinstance(rows.shares, float) else float(rows.shares.sum())

    return parts.total(measure)


def _collect(parts: Parts, rows: Subset) -> Subset:
    return parts.reduce(lambda: rows, Subset.join)


def _pivots(parts: Parts, rows: Subset, n_rows: int, share: float, equal: bool) -> list[float]:
    """Return losses to cut at: two on either side of the edge, or else one in the middle."""
    if n_rows > FEW_ROWS and equal:
        pilot = draw_pilot(parts, rows, n_rows)
        guess = _search(WHOLE, pilot, share * pilot.losses.size, equal)
        return [pivot for pivot in bracket(pilot, guess) if math.isfinite(pivot)]
    # A pilot could miss the few rows that hold most of the weight.
    middle = middle_loss(parts, rows)
    assert middle is not None
    return [middle]


def _cut(parts: Parts, rows: Subset, wanted: float, pivot: float) -> tuple[bool, Subset, float]:
    """Say whether `pivot` is the edge. If not, keep the edge's side, and what is wanted of it."""
    above = parts.total(lambda: rows.share_of(rows.losses > pivot))
    if above >= wanted:
        return False, parts.each(lambda: rows.where(rows.losses > pivot)), wanted
    under = parts.each(lambda: rows.where(rows.losses < pivot))
    reached, n_under = parts.total(lambda: (rows.share_of(rows.losses >= pivot), under.losses.size))
    return reached >= wanted or not n_under, under, wanted - reached
