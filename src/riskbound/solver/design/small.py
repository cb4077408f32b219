"""A copy of a small array, laid out so that each pass over it is a single product."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riskbound.checks import Floats, Indices
from riskbound.solver import constants

from .base import DesignMatrix, Weigh
from .dense import DenseDesign


class SmallDesign(DenseDesign):
    """`DesignMatrix` that is held whole, by column, centered, and with the intercept's ones."""

    def __init__(self, data: DenseDesign) -> None:
        vars(self).update(vars(data))
        self._center_early = self._center_late = False
        self._hold(data._X, data.n_features, data.center if data.is_off_center else None)

    def scores(self, params: Floats, rows: Indices | None = None) -> Floats:
        scores: Floats = np.dot(params, _of_rows(self._columns, rows))
        return scores

    def sum_rows(self, weights: Any, rows: Indices | None = None) -> Floats:
        sums: Floats = weights @ _of_rows(self._columns, rows).T
        return sums

    def second_moments(
        self,
        weigh: Weigh,
        rows: Indices | None = None,
        *,
        precise: bool = True,
        diagonal: bool = False,
        n_grams: int = 1,
    ) -> tuple[Floats, Floats]:
        if diagonal or n_grams > 1:
            return super().second_moments(
                weigh, rows, precise=precise, diagonal=diagonal, n_grams=n_grams
            )
        every, width = slice(0, self._count(rows)), len(self._columns)
        of_gram, of_sums = weigh(every, every if rows is None else rows)
        columns = _of_rows(self._columns if precise else self._single, rows)
        scaled = columns * np.sqrt(of_gram, dtype=columns.dtype)
        gram = np.dot(scaled, scaled.T)[None, :width, :width].astype(np.float64)
        own = self.sum_rows(of_gram, rows) if self.center is None else gram[:, -1]
        return gram, own if of_sums is None else np.vstack([own, self.sum_rows(of_sums, rows)])

    @cached_property
    def _single(self) -> NDArray[np.float32]:
        """The columns in single precision, with zeros up to a width that BLAS is quick on."""
        width = len(self._columns)
        padded = np.empty((width + -width % constants.BLAS_WIDTH, self.n_rows), np.float32)
        padded[:width], padded[width:] = self._columns, 0
        return padded

    def _hold(self, X: Any, n_features: int, center: Floats | None = None) -> None:
        self._columns = np.empty((n_features + (self.center is not None), len(X)))
        self._columns[n_features:] = 1
        features = self._columns[:n_features]
        # Blocks that fit the fastest cache are transposed about twice as quickly.
        step = constants.CELLS_TRANSPOSED // max(n_features, 1) + 64
        for start in range(0, len(X), step):
            features[:, start : start + step] = X[start : start + step].T
        if center is not None:
            features -= center[:, None]
        vars(self).pop("_single", None)
        super()._hold(features.T, n_features)


def copied_if_small(data: DesignMatrix) -> DesignMatrix:
    """Return a scanned matrix as a copy, if it is small and that is quicker."""
    if type(data) is not DenseDesign or not data.parts.is_whole:
        return data
    n_cells = data.n_rows * data.n_features
    if n_cells <= constants.MOST_CELLS_BY_COLUMN:
        return SmallDesign(data)
    if n_cells <= constants.MOST_CELLS_COPIED and not data.is_read_in_place:
        data.hold_a_copy()
    return data


def _of_rows(columns: Any, rows: Indices | None) -> Any:
    return columns if rows is None else columns.take(rows, axis=1)
