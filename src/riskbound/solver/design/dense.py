"""Blocks of a float64 or float32 array in either memory order, which is never copied whole."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from riskbound.ambiguity.sample import Rows
from riskbound.checks import Floats, Indices

from .base import CELLS_IN_CACHE, LARGEST_VALUE, DesignMatrix
from .grams import NARROW, SMALL_PRODUCT

_PILOT_ROWS = 31
# Subtracting a center after a product loses as many digits as it is spreads away from zero.
_FAR_IN_SPREADS = 1e3


class DenseDesign(DesignMatrix):
    """`DesignMatrix` of a NumPy array."""

    # A center that is taken from each block before any product.
    _early_shift: Floats | None = None

    @property
    def row_times(self) -> tuple[float, float]:
        width = self.n_features
        return 0.17 * width, 12 + 0.35 * width + 0.007 * width**2

    def row_products(self, feature_weights: Floats) -> Floats:
        scaled = (self._X - (0 if self.center is None else self.center)) * np.sqrt(feature_weights)
        return np.asarray(scaled @ scaled.T)

    def _choose_center(self) -> None:
        # A median, since one wild row would carry a mean far from all the others.
        found = self.parts.gather(lambda: _quartiles(self._X))
        middle = found[0] if len(found) == 1 else np.median(found, axis=0)
        self.center, spread = middle[2], middle[3] - middle[1]
        spread = np.where(spread > 0, spread, middle[4] - middle[0])
        if (np.abs(self.center) <= 2 * spread).all():
            self.center = np.zeros(self.n_features)
        elif (np.abs(self.center) > _FAR_IN_SPREADS * np.where(spread > 0, spread, 1)).any():
            self._early_shift = self.center
        else:
            self._late_shift = self.center

    def _times(self, coef: Floats, rows: Indices | None) -> Floats:
        products = np.empty((len(coef), self._count(rows)))
        for place, block in self._blocks(rows):
            np.matmul(coef, block.T, out=products[:, place])
        return products

    def _sum(self, weights: Any, rows: Indices | None) -> Floats:
        # SciPy copies an array that is not in C order before a sparse product.
        whole = isinstance(weights, np.ndarray) or self._X.flags.c_contiguous
        total: Any = 0
        for place, block in self._blocks(rows, whole):
            own = weights if len(block) == weights.shape[1] else weights[:, place]
            total += _weighted_sums(own, block)
        return np.asarray(total)

    def _blocks(self, rows: Indices | None, whole: bool = True) -> Iterator[tuple[slice, Floats]]:
        """Yield rows in float64: all at once if BLAS can read them where they lie."""
        X = self._X
        readable = X.dtype == np.float64 and X.flags.aligned and 8 in X.strides
        if whole and readable and rows is None and self._early_shift is None:
            yield slice(None), X
            return
        for place, chosen in self._chunks(rows, max(CELLS_IN_CACHE // self.n_features, 64)):
            block = self._gather(chosen)
            if self._early_shift is None:
                yield place, block.astype(np.float64, copy=False)
            else:
                yield place, block - self._early_shift

    def _centered_blocks(
        self, rows: Indices | None, precise: bool, diagonal: bool, longest: int
    ) -> Iterator[tuple[slice, Rows, Any]]:
        dtype = np.float64 if precise else np.float32
        fewest, narrow = 16 if diagonal else 1024, self.n_features <= NARROW
        size = min(
            max((2 if narrow else 4) * CELLS_IN_CACHE // self.n_columns, fewest), 16_384, longest
        )
        order: Literal["F", "K"] = "F" if narrow else "K"
        for place, chosen in self._chunks(rows, size):
            block = self._gather(chosen)
            if self._early_shift is not None:
                block = block - self._early_shift
            block = block.astype(dtype, order, copy=rows is None and self._early_shift is None)
            if self._late_shift is not None:
                block -= self._late_shift.astype(dtype)
            yield place, chosen, block

    def _gather(self, rows: Rows) -> Any:
        X = self._X
        # `take` is the faster, but would copy all of an array that is unaligned or not in C order.
        if isinstance(rows, slice) or not (X.flags.forc and X.flags.aligned):
            return X[rows]
        return X.take(rows, axis=0) if X.flags.c_contiguous else X.T.take(rows, axis=1).T

    def _gather_features(self, features: Indices) -> Any:
        return self._X[:, features]

    def _find_bad_cell(self) -> tuple[int, int, float] | None:
        for place, _ in self._chunks(None, max(CELLS_IN_CACHE // self.n_features, 1)):
            bad = np.argwhere(~(np.abs(self._X[place]) < np.float64(LARGEST_VALUE)))
            if bad.size:
                row, column = int(bad[0, 0] + place.start), int(bad[0, 1])
                return row, column, float(self._X[row, column])
        return None


def _weighted_sums(weights: Any, block: Floats) -> Any:
    n_lines, (n_rows, width) = weights.shape[0], block.shape
    size = SMALL_PRODUCT // (n_lines * width)
    if n_lines == 1 or not 256 <= size < n_rows or not isinstance(weights, np.ndarray):
        return weights @ block
    return sum(weights[:, k : k + size] @ block[k : k + size] for k in range(0, n_rows, size))


def _quartiles(X: Any) -> Floats:
    """Return each column's least value, quartiles and greatest value, on a few rows."""
    pilot = np.sort(X[:: max(len(X) // _PILOT_ROWS, 1)], axis=0)
    last = len(pilot) - 1
    return pilot[[0, last // 4, last // 2, last - last // 4, last]].astype(np.float64, copy=False)
