"""Blocks of a sparse matrix, in memory proportional to its entries."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from riskbound.ambiguity.sample import Rows
from riskbound.checks import Floats, Indices
from riskbound.parts import Parts
from riskbound.solver import constants

from .base import LARGEST_VALUE, DesignMatrix, GramsAndSums
from .dense import dense_moments


class SparseDesign(DesignMatrix):
    """`DesignMatrix` of a SciPy sparse matrix. Its center is zero, as any other would fill it."""

    name = "sparse"

    @staticmethod
    def accepts(X: Any) -> bool:
        return bool(issparse(X))

    def __init__(self, X: Any, n_features: int, parts: Parts) -> None:
        if not all(parts.gather(lambda: isinstance(X, csr_array) and X.dtype == np.float64)):
            X = parts.each(lambda: csr_array(X, dtype=np.float64))
        super().__init__(X, n_features, parts)

    @property
    def row_times(self) -> tuple[float, float]:
        return 4 + 0.6 * self.row_cells, min(self._gram_times)

    def row_products(self, feature_weights: Floats) -> Floats:
        X = self._by_row
        return np.asarray((_with_data(X, X.data * feature_weights[X.indices]) @ X.T).toarray())

    def row_squares(self, feature_weights: Floats) -> Floats:
        return np.asarray(_with_data(self._X, np.square(self._X.data)) @ feature_weights)

    def differs_from(self, rows: Indices) -> NDArray[np.bool_]:
        return np.asarray(np.diff((self._by_row != self._gather(rows)).indptr) > 0)

    @cached_property
    def _transposed(self) -> Any:
        return self._X.T

    @cached_property
    def _by_row(self) -> Any:
        return self._X.tocsr()

    @cached_property
    def _by_column(self) -> Any:
        return self._X.tocsc()

    @cached_property
    def _gram_times(self) -> tuple[float, float]:
        """Nanoseconds a row, in a sparse product and in a dense one."""
        sparse = 20 + 7 * (1.5 * self.row_cells + 1) * self.row_cells
        return sparse, 50 + 2 * self.n_features + 0.016 * self.n_features**2

    def _hold(self, X: Any, n_features: int) -> None:
        super()._hold(X, n_features)
        for name in ("_transposed", "_by_row", "_by_column", "_gram_times"):
            vars(self).pop(name, None)

    def _choose_center(self) -> None:
        self.center = np.zeros(self.n_features)

    def _times(self, coef: Floats, rows: Indices | None) -> Floats:
        X = self._X if rows is None else self._gather(rows)
        return np.ascontiguousarray((X @ coef.T).T)

    def _sum(self, weights: Any, rows: Indices | None) -> Floats:
        sums = (self._transposed if rows is None else self._gather(rows).T) @ weights.T
        return np.asarray((sums if isinstance(sums, np.ndarray) else sums.toarray()).T)

    def _centered_blocks(
        self, rows: Indices | None, run: slice, precise: bool, diagonal: bool, longest: int
    ) -> Iterator[tuple[slice, Rows, Any]]:
        if diagonal or self._gram_times[0] < self._gram_times[1]:
            every = slice(None)
            yield (every, every, self._X) if rows is None else (every, rows, self._gather(rows))
            return
        dtype = np.float64 if precise else np.float32
        size = max(8 * constants.CELLS_IN_CACHE // self.n_columns, 512)
        for place, chosen in self._chunks(rows, run, min(size, longest)):
            yield place, chosen, self._gather(chosen).astype(dtype).toarray()

    def _moments(self, block: Any, weights: Floats, n_grams: int, diagonal: bool) -> GramsAndSums:
        if isinstance(block, np.ndarray):
            return dense_moments(block, weights, n_grams, diagonal)
        sums, weights = weights @ block, weights[:n_grams]
        if diagonal:
            return weights @ _with_data(block, np.square(block.data)), sums
        by_row, columns = block.tocsr(), block.T.tocsr()
        lengths = np.diff(by_row.indptr)
        weighted = (_with_data(by_row, by_row.data * line.repeat(lengths)) for line in weights)
        return np.stack([(columns @ rows).toarray() for rows in weighted]), sums

    def _gather(self, rows: Rows) -> Any:
        return self._by_row[rows]

    def _gather_features(self, features: Indices) -> Any:
        return self._by_column[:, features]

    def _find_bad_cell(self) -> tuple[int, int, float] | None:
        bad = np.flatnonzero(~(np.abs(self._X.data) < LARGEST_VALUE))
        if not bad.size:
            return None
        row = int(np.searchsorted(self._X.indptr, bad[0], side="right")) - 1
        return row, int(self._X.indices[bad[0]]), float(self._X.data[bad[0]])


def _with_data(matrix: Any, data: Floats) -> Any:
    return type(matrix)((data, matrix.indices, matrix.indptr), matrix.shape)
