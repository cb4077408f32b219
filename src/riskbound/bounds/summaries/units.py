"""Rows that are not independent, and the means of their units, which are."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from riskbound.checks import Floats, Indices, InputError, check_labels

from .bins import MOST_BINS, Bins


class UnitCodes(NamedTuple):
    """The distinct labels, and each row's position among them."""

    labels: NDArray[Any]
    codes: Indices

    def only(self, rows: NDArray[Any]) -> "UnitCodes":
        """Return the units of some rows, and no others."""
        seen, codes = np.unique(self.codes[rows], return_inverse=True)
        return UnitCodes(self.labels[seen], codes)


class _Batch(NamedTuple):
    labels: NDArray[Any]
    sums: Floats
    counts: Floats


@dataclass(frozen=True, eq=False)
class UnitTotals:
    """Each unit's sum and count, and the least and greatest of all values.

    A unit may be in several batches. They are joined once the later ones outweigh the first, so
    that many merges take linear time.
    """

    batches: tuple[_Batch, ...]
    low: float
    high: float

    @classmethod
    def of(cls, values: Floats | NDArray[np.bool_], units: UnitCodes) -> "UnitTotals":
        """Add up the values of each unit."""
        batch = _add_up(units, values, None)
        return cls((batch,), float(values.min()), float(values.max()))

    def coarsened(self, most: int = MOST_BINS) -> "UnitTotals":
        """Return these as they are: any unit may have more rows to come."""
        return self

    def merge(self, other: "UnitTotals", most: int = MOST_BINS) -> "UnitTotals":
        """Return the totals of both."""
        batches = self.batches + other.batches
        if sum(batch.sums.size for batch in batches[1:]) >= batches[0].sums.size:
            batches = (_join(batches),)
        return UnitTotals(batches, min(self.low, other.low), max(self.high, other.high))

    def bins(self) -> Bins:
        """Return the independent draws: each unit's mean."""
        return self._means

    def mean_of_rows(self) -> float:
        """Return the mean in which each row counts once."""
        _, sums, counts = _join(self.batches)
        return float((sums / counts.sum()).sum())

    @cached_property
    def _means(self) -> Bins:
        return Bins.of(self.unit_means())

    def unit_means(self) -> Floats:
        """Return each unit's mean, in an order that depends only on the labels and the merges."""
        _, sums, counts = _join(self.batches)
        if not np.isfinite(sums).all():
            raise InputError("The values of one of the units are too large to add; rescale them.")
        # Rounding must not carry a mean past the declared range.
        return np.clip(sums / counts, self.low, self.high)


def read_units(units: object, n_rows: int | None, *, any_order: bool = True) -> UnitCodes | None:
    """Number each row's unit, if there are units."""
    if units is None:
        return None
    labels, codes = check_labels(units, "units", n_rows=n_rows, any_order=any_order)
    held = np.fromiter(labels, dtype=object, count=len(labels))
    if set(map(type, labels)) == {int} and -(2**63) <= held.min() <= held.max() < 2**63:
        held = held.astype(np.int64)
    return UnitCodes(held, codes)


def hold_draws(values: Floats | NDArray[np.bool_], units: UnitCodes | None) -> Bins | UnitTotals:
    """Hold the independent draws in a form that merges: the units' means, or else the values."""
    return Bins.of(values) if units is None else UnitTotals.of(values, units)


def _join(batches: tuple[_Batch, ...]) -> _Batch:
    if len(batches) == 1:
        return batches[0]
    labels, sums, counts = map(np.concatenate, zip(*batches, strict=True))
    units = read_units(labels, None)
    assert units is not None
    return _add_up(units, sums, counts)


def _add_up(units: UnitCodes, sums: NDArray[Any], counts: Floats | None) -> _Batch:
    totals = (np.bincount(units.codes, weights).astype(np.float64) for weights in (sums, counts))
    return _Batch(units.labels, *totals)
