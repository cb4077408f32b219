"""The columns that describe a slice, and the conditions that can be put on them."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from riskbound.checks import Floats, Indices, check_columns, check_labels, refuse_dask
from riskbound.results import Condition

Mask: TypeAlias = NDArray[np.bool_]

_THRESHOLDS = 128
# Rounding a larger number could overflow.
_LARGEST = 1e300


@dataclass(frozen=True, eq=False)
class BinnedColumn:
    """A column on the searched rows, as each row's bin.

    The first bins lie at or below each of `thresholds`, and above the last. Each other bin holds
    one of `labels`.
    """

    codes: NDArray[np.integer[Any]]
    thresholds: list[float]
    labels: list[Hashable]

    @property
    def n_ordered(self) -> int:
        return len(self.thresholds) + bool(self.thresholds)


@dataclass(frozen=True, eq=False)
class NumberFeature:
    """A column of numbers, with NaN for the missing ones."""

    values: Floats

    def bins(self, rows: Indices) -> BinnedColumn:
        values = self.values[rows]
        thresholds = _short_thresholds(values[np.abs(values) < _LARGEST])
        codes = np.searchsorted(thresholds, values).astype(np.uint8)
        codes[np.isnan(values)] = len(thresholds) + 1
        return BinnedColumn(codes, thresholds, [None])

    def meet(self, condition: Condition) -> Mask:
        if not isinstance(condition.value, float):
            return np.isnan(self.values) if condition.relation == "=" else ~np.isnan(self.values)
        if condition.relation == ">":
            return self.values > condition.value
        return self.values <= condition.value


@dataclass(frozen=True, eq=False)
class LabelFeature:
    """A column of categories, with None for the missing one."""

    labels: list[Hashable]
    codes: Indices

    def bins(self, rows: Indices) -> BinnedColumn:
        seen, codes = np.unique(self.codes[rows], return_inverse=True)
        return BinnedColumn(codes, [], [self.labels[code] for code in seen])

    def meet(self, condition: Condition) -> Mask:
        matches: Mask = self.codes == self.labels.index(condition.value)
        return matches if condition.relation == "=" else ~matches


def read_features(
    table: Any, name: str, n_rows: int
) -> dict[Hashable, NumberFeature | LabelFeature]:
    """Read each column as numbers or as categories, by its type."""
    return {
        column: _read_column(cells, f"{name} column {column!r}", n_rows)
        for column, cells in check_columns(table, name).items()
    }


def _read_column(cells: Any, name: str, n_rows: int) -> NumberFeature | LabelFeature:
    refuse_dask(cells, name)
    is_category = str(getattr(cells, "dtype", "")) == "category"
    if hasattr(cells, "dtype") and not is_category and not np.ma.is_masked(cells):
        array = np.asarray(cells)
        if array.dtype.kind in "iuf" and array.shape == (n_rows,):
            return NumberFeature(array.astype(np.float64, copy=False))
    labels, codes = check_labels(cells, name, n_rows=n_rows, allow_missing=True)
    present = (label for label in labels if label is not None)
    if is_category or any(isinstance(v, bool) or not isinstance(v, Real) for v in present):
        return LabelFeature(labels, codes)
    return NumberFeature(np.array(labels, dtype=np.float64)[codes])


def _short_thresholds(values: Floats) -> list[float]:
    """Return quantiles, each rounded to the digits that tell it from the next."""
    if values.size == 0:
        return [0.0]
    ordered = np.sort(values)
    if np.count_nonzero(np.diff(ordered)) >= _THRESHOLDS:
        ordered = ordered[np.linspace(0, values.size - 1, _THRESHOLDS + 1).astype(np.intp)]
    quantiles = np.unique(ordered).tolist()
    thresholds = set()
    for quantile, following in pairwise(quantiles):
        half_gap = following / 2 - quantile / 2
        digits = -math.floor(math.log10(max(half_gap, 1e-300)) + math.log10(2) + 1e-9)
        rounded = round(quantile, digits)
        # Rounding down would part a commonly repeated value from its own bin.
        thresholds.add(rounded if rounded >= quantile else round(rounded + 10.0**-digits, digits))
    return sorted(thresholds) or quantiles
