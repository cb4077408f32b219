"""Blocks of a float64 or float32 array in either memory order, read where it lies."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from riskbound.ambiguity.sample import Rows
from riskbound.checks import Floats, Indices
from riskbound.solver import constants
from riskbound.solver.pairs import pair_indices, pair_products
from riskbound.solver.pool import map_runs

from .base import LARGEST_VALUE, DesignMatrix, GramsAndSums


class DenseDesign(DesignMatrix):
    """`DesignMatrix` of a NumPy array."""

    name = "dense"
    # Whether the center is subtracted from each block before any product.
    _center_early = False
    _precision: type = np.float64  # of scores and sums

    @staticmethod
    def accepts(X: Any) -> bool:
        return not issparse(X)

    @property
    def row_times(self) -> tuple[float, float]:
        width = self.n_features
        return 0.17 * width, 12 + 0.35 * width + 0.007 * width**2

    @property
    def is_off_center(self) -> bool:
        """Whether the center has yet to be subtracted from what is stored."""
        return self._center_early or self._center_late

    @property
    def is_read_in_place(self) -> bool:
        """Whether BLAS can read the rows as they are, so that a pass copies nothing."""
        X = self._X
        readable = X.dtype == self._precision and X.flags.aligned and X.itemsize in X.strides
        return bool(readable and not self._center_early)

    def hold_a_copy(self) -> None:
        """Hold the rows centered and in float64, so that no pass has to make them so."""
        self._X = np.array(self._X, np.float64)
        if self.is_off_center:
            self._X -= np.asarray(self.center)
        self._center_early = self._center_late = False

    def row_products(self, feature_weights: Floats) -> Floats:
        products, roots = np.zeros((self.n_rows, self.n_rows)), np.sqrt(feature_weights)
        center = np.asarray(self.center) if self.is_off_center else np.zeros(self.n_features)
        width = max(2 * constants.CELLS_IN_CACHE // self.n_rows, self.n_rows)
        for start in range(0, self.n_features, width):
            span = slice(start, start + width)
            scaled = self._X[:, span] - center[span]
            scaled *= roots[span]
            products += scaled @ scaled.T
        return products

    def row_squares(self, feature_weights: Floats) -> Floats:
        blocks = self._centered_blocks(None, slice(0, self.n_rows), True, True, self.n_rows)
        return np.concatenate([np.square(block) @ feature_weights for _, _, block in blocks])

    def differs_from(self, rows: Indices) -> NDArray[np.bool_]:
        return rows_differ(self._X, rows)

    def _choose_center(self) -> None:
        # A median, since one outlier would carry a mean far from all the others.
        found = self.parts.gather(lambda: _quartiles(self._X))
        middle = found[0] if len(found) == 1 else np.median(found, axis=0)
        self.center, spread = middle[2], middle[3] - middle[1]
        spread = np.where(spread > 0, spread, middle[4] - middle[0])
        if (np.abs(self.center) <= 2 * spread).all():
            self.center = np.zeros(self.n_features)
        else:
            far = np.abs(self.center) > constants.FAR_CENTER * np.where(spread > 0, spread, 1)
            self._center_early, self._center_late = bool(far.any()), not far.any()

    def _times(self, coef: Floats, rows: Indices | None) -> Floats:
        products = np.empty((len(coef), self._count(rows)))
        coef = coef.astype(self._precision, copy=False)

        def fill(run: slice) -> None:
            for place, block in self._blocks(rows, run):
                np.matmul(coef, block.T, out=products[:, place])

        map_runs(fill, self._runs(rows))
        return products

    def _sum(self, weights: Any, rows: Indices | None) -> Floats:
        # SciPy copies an array that is not in C order before a sparse product.
        is_dense = isinstance(weights, np.ndarray)
        whole = is_dense or self._X.flags.c_contiguous

        def add(run: slice) -> Any:
            total: Any = np.float64(0)
            for place, block in self._blocks(rows, run, whole):
                own = weights if len(block) == weights.shape[1] else weights[:, place]
                own = own.astype(self._precision, copy=False)
                # With few results `@` holds the interpreter's lock, but `dot` copies a view.
                total += np.dot(own, block) if is_dense and block.flags.forc else own @ block
            return total

        return np.asarray(sum(map_runs(add, self._runs(rows))))

    def _runs(self, rows: Indices | None) -> list[slice]:
        count = self._count(rows)
        size = max(constants.CELLS_IN_RUN // (self.n_features or 1), constants.FEWEST_ROWS_IN_RUN)
        return [slice(start, min(start + size, count)) for start in range(0, count or 1, size)]

    def _blocks(
        self, rows: Indices | None, run: slice, whole: bool = True
    ) -> Iterator[tuple[slice, Floats]]:
        """Yield a run's rows: all at once if BLAS can read them where they lie."""
        if whole and rows is None and self.is_read_in_place:
            yield run, self._X[run]
            return
        size = max(constants.CELLS_IN_CACHE // self.n_features, 64)
        for place, chosen in self._chunks(rows, run, size):
            block = self._gather(chosen).astype(self._precision, copy=False)
            yield place, block - self.center if self._center_early else block

    def _centered_blocks(
        self, rows: Indices | None, run: slice, precise: bool, diagonal: bool, longest: int
    ) -> Iterator[tuple[slice, Rows, Any]]:
        dtype = np.float64 if precise else np.float32
        size = max(4 * constants.CELLS_IN_CACHE // self.n_columns, 16 if diagonal else 1024)
        for place, chosen in self._chunks(rows, run, min(size, 16_384, longest)):
            block = self._gather(chosen)
            if self._center_early:
                block = block - self.center
            block = block.astype(dtype, copy=rows is None and not self._center_early)
            if self._center_late:
                block -= np.asarray(self.center, dtype)
            yield place, chosen, block

    def _moments(self, block: Any, weights: Floats, n_grams: int, diagonal: bool) -> GramsAndSums:
        return dense_moments(block, weights, n_grams, diagonal)

    def _gather(self, rows: Rows) -> Any:
        return take_rows(self._X, rows)

    def _gather_features(self, features: Indices) -> Any:
        return self._X[:, features]

    def _find_bad_cell(self) -> tuple[int, int, float] | None:
        return find_bad_cell(self._X)


def take_rows(X: Any, rows: Rows) -> Any:
    """Return some rows of an array, in its own memory order."""
    # `take` is the faster, but would copy all of an array that is unaligned or not in C order.
    if isinstance(rows, slice) or not (X.flags.forc and X.flags.aligned):
        return X[rows]
    return X.take(rows, axis=0) if X.flags.c_contiguous else X.T.take(rows, axis=1).T


def rows_differ(X: Any, rows: Indices) -> NDArray[np.bool_]:
    """Say whether each row of an array differs from the one that `rows` names for it."""
    differs, step = np.zeros(len(X), np.bool_), constants.CELLS_IN_CACHE // (X.shape[1] + 1) + 1
    for start in range(0, len(X), step):
        run = slice(start, start + step)
        if (cells := X[run] != take_rows(X, rows[run])).any():
            differs[run] = cells.any(axis=1)
    return differs


def find_bad_cell(X: Any) -> tuple[int, int, float] | None:
    """Return the row, column and value of the first cell that is not under `LARGEST_VALUE`."""
    step = constants.CELLS_IN_CACHE // max(X.shape[1], 1) + 1
    for start in range(0, len(X), step):
        bad = np.argwhere(~(np.abs(X[start : start + step]) < np.float64(LARGEST_VALUE)))
        if bad.size:
            row, column = int(bad[0, 0] + start), int(bad[0, 1])
            return row, column, float(X[row, column])
    return None


def dense_moments(block: Any, weights: Any, n_grams: int, diagonal: bool) -> GramsAndSums:
    """Return the Gram matrices and sums of an array, which may be overwritten."""
    weights = weights.astype(block.dtype, copy=False)
    sums, weights, width = np.dot(weights, block), weights[:n_grams], block.shape[1]
    if diagonal:
        return weights @ np.square(block, out=block), sums
    if n_grams == 1:
        # A product with its own transpose takes half the work of a general one.
        block *= np.sqrt(weights).T
        return (block.T @ block)[None], sums
    columns = np.ascontiguousarray(block.T)
    if n_grams <= width:
        return np.stack([(columns * line) @ columns.T for line in weights]), sums
    first, second = pair_indices(width)
    grams = np.empty((n_grams, width, width), block.dtype)
    grams[:, first, second] = grams[:, second, first] = weights @ pair_products(columns, columns).T
    return grams, sums


def _quartiles(X: Any) -> Floats:
    """Return each column's least value, quartiles and greatest value, on a few rows."""
    pilot = np.sort(X[:: max(len(X) // constants.PILOT_ROWS, 1)], axis=0)
    last = len(pilot) - 1
    return pilot[[0, last // 4, last // 2, last - last // 4, last]].astype(np.float64, copy=False)
