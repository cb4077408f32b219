"""What the solver may ask of the data: sums over blocks of rows."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from riskbound.ambiguity.sample import Rows
from riskbound.checks import Floats, Indices, InputError, describe_nonfinite, name_row
from riskbound.parts import Parts

from .grams import weighted_grams

N_TICKETS = 2**16
CELLS_IN_CACHE = 65_536
LARGEST_VALUE = 1e100

# Given a block's place among the rows asked for, and in the data, returns its rows' weights in
# each Gram matrix and in each sum.
Weigh: TypeAlias = Callable[[slice, Rows], tuple[Floats, Floats | None]]


class DesignMatrix(ABC):
    """Rows visited block by block, with results that add up.

    With an intercept, a row is its features less `center`, followed by a one. Parameters have
    shape (n_scores, n_columns), and values for each row have shape (n_scores, n_rows). Methods
    that take `rows` cover only those, in ascending order. Scores and sums are those of one part.

    Attributes
    ----------
    parts : Parts
    n_rows, n_features : int
        The shape of the whole table.
    row_cells : float
        The numbers stored for each row.
    tickets : ndarray of shape (n_rows,)
        A number under `N_TICKETS` for each row, as if at random, but set by the row's values
        alone. So samples drawn by ticket are the same in any row order, and come to no harm
        from a sorted or periodic file.
    wild_rows : ndarray of row numbers
        Rows far from the rest, which no sample can stand in for.
    """

    tickets: NDArray[np.uint16]
    wild_rows: Indices

    def __init__(self, X: Any, n_features: int, parts: Parts) -> None:
        self.parts = parts
        self._hold(X, n_features)
        self.center: Floats | None = None
        # The part of the center that blocks still hold, to be taken from their products.
        self._late_shift: Floats | None = None

    def survey(self, names: Any, *, intercept: bool) -> None:
        """Check the values, and find the tickets, the wild rows and the center, in one pass."""
        keys = self.parts.each(lambda: self.checked_products(_key_weights(self.n_features), names))
        self.wild_rows = _outliers(self.parts, keys, self.n_rows)
        self.tickets = self.parts.each(lambda: _tickets(keys[0]))
        if intercept:
            self._choose_center()

    def checked_products(self, coef: Floats, names: Any) -> Floats:
        """Return coef·Xᵀ, but refuse a cell that is not finite, or is large enough to overflow."""
        with np.errstate(all="ignore"):
            products = self._times(coef, None)
            # A column that is multiplied only by zeros might not show its bad cells.
            shown = (
                products
                if coef.any(axis=0).all()
                else self._times(_key_weights(coef.shape[1]), None)
            )
            if not np.vdot(shown, shown) < LARGEST_VALUE**2:
                self._refuse_bad_cell(names)
        return products

    @property
    def n_columns(self) -> int:
        """The number of features, and one more for an intercept."""
        return int(self.n_features + (self.center is not None))

    @property
    @abstractmethod
    def row_times(self) -> tuple[float, float]:
        """Rough nanoseconds that a row adds to a product with a vector, and to a Gram matrix."""

    def scores(self, params: Floats, rows: Indices | None = None) -> Floats:
        """Return each row times the parameters."""
        coef = params[:, : self.n_features]
        scores = self._times(coef, rows)
        if self.center is not None:
            late = 0 if self._late_shift is None else coef @ self._late_shift
            scores += (params[:, -1] - late)[:, None]
        return scores

    def sum_rows(self, weights: Any, rows: Indices | None = None) -> Floats:
        """Return a weighted sum of the rows for each line of `weights`, which may be sparse."""
        sums = np.empty((weights.shape[0], self.n_columns))
        sums[:, : self.n_features] = self._sum(weights, rows)
        if self.center is not None:
            sums[:, -1] = weights.sum(axis=1)
            if self._late_shift is not None:
                sums[:, :-1] -= sums[:, -1:] * self._late_shift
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
        """Return weighted Gram matrices and weighted sums, in one pass.

        Unless `precise`, single precision will do. With `diagonal`, only diagonals are formed.
        A lone Gram matrix must have no negative weights. The sums begin with those for the Gram
        matrices' own weights. `n_grams`, their number, sets the size of a block.
        """
        longest = max(CELLS_IN_CACHE // n_grams, 512)
        grams: Any = np.float64(0)
        sums: Any = np.float64(0)
        totals: Any = np.float64(0)
        for place, chosen, block in self._centered_blocks(rows, precise, diagonal, longest):
            gram_weights, sum_weights = weigh(place, chosen)
            lines = gram_weights if sum_weights is None else np.vstack([gram_weights, sum_weights])
            totals += lines.sum(axis=1, keepdims=True)
            lines = lines.astype(block.dtype, copy=False)
            sums += lines @ block
            grams += self._grams(block, lines[: len(gram_weights)], diagonal)
        if self.center is None:
            return grams, sums
        sums = np.hstack([sums, totals])
        if diagonal:
            return np.hstack([grams, totals[: len(grams)]]), sums
        bordered = np.empty((len(grams), self.n_columns, self.n_columns))
        bordered[:, :-1, :-1] = grams
        bordered[:, -1] = bordered[:, :, -1] = sums[: len(grams)]
        return bordered, sums

    def draw_evenly(self, n_rows: int) -> Indices:
        """Return about so many rows, each with the same chance."""
        tickets, limit = self.tickets, -(-N_TICKETS * n_rows // self.n_rows)
        return self.parts.each(lambda: np.flatnonzero(tickets < limit))

    def take(self, rows: Indices) -> Self:
        """Return a copy of some rows, with the same center and new tickets."""
        each, some = self.parts.each, copy.copy(self)
        # Rows drawn by ticket have low ones; an odd multiplier spreads them out again.
        some.tickets = each(lambda: self.tickets[rows] * np.uint16(40_503))
        some.wild_rows = each(lambda: np.flatnonzero(np.isin(rows, self.wild_rows)))
        some._hold(each(lambda: self._gather(rows)), self.n_features)
        return some

    def take_features(self, features: Indices) -> Self:
        """Return a copy of some features, and the intercept."""
        some = copy.copy(self)
        some._hold(self.parts.each(lambda: self._gather_features(features)), features.size)
        for name in ("center", "_late_shift", "_early_shift"):
            if getattr(some, name, None) is not None:
                setattr(some, name, getattr(some, name)[features])
        return some

    @abstractmethod
    def row_products(self, feature_weights: Floats) -> Floats:
        """Return the weighted inner product of every two rows' features, less the center."""

    def _hold(self, X: Any, n_features: int) -> None:
        self._X, self.n_features = X, n_features
        self.n_rows, n_cells = self.parts.total(lambda: (int(X.shape[0]), int(X.size)))
        self.row_cells = n_cells / self.n_rows

    def _refuse_bad_cell(self, names: Any) -> None:
        cell = self._find_bad_cell()
        if cell is None:
            return
        row, column, value = cell
        place = f"{name_row(row)}, column {column if names is None else names[column]!r}"
        if np.isfinite(value):
            raise InputError(
                f"X holds {value:g} at {place}. Rescale it to below {LARGEST_VALUE:g}."
            )
        raise InputError(
            f"X contains {describe_nonfinite(value)} at {place}. Fill or drop such cells first; "
            "sklearn.impute.SimpleImputer fills NaN."
        )

    def _grams(self, block: Any, weights: NDArray[Any], diagonal: bool) -> NDArray[Any]:
        """Return the weighted Gram matrices of a dense block, which is overwritten."""
        if diagonal:
            return np.asarray(weights @ np.square(block, out=block))
        return weighted_grams(block, weights)

    def _chunks(self, rows: Indices | None, size: int) -> Iterator[tuple[slice, Rows]]:
        """Yield each block's place among `rows` and in the data: one empty block, if no other."""
        for start in range(0, self._count(rows) or 1, size):
            place = slice(start, start + size)
            yield place, place if rows is None else rows[place]

    def _count(self, rows: Indices | None) -> int:
        return int(self._X.shape[0] if rows is None else rows.size)

    @abstractmethod
    def _times(self, coef: Floats, rows: Indices | None) -> Floats: ...

    @abstractmethod
    def _sum(self, weights: Any, rows: Indices | None) -> Floats: ...

    @abstractmethod
    def _centered_blocks(
        self, rows: Indices | None, precise: bool, diagonal: bool, longest: int
    ) -> Iterator[tuple[slice, Rows, Any]]:
        """Yield blocks, less the center, for `_grams`. Dense ones have `longest` rows at most."""

    @abstractmethod
    def _gather(self, rows: Rows) -> Any: ...

    @abstractmethod
    def _gather_features(self, features: Indices) -> Any: ...

    @abstractmethod
    def _choose_center(self) -> None: ...

    @abstractmethod
    def _find_bad_cell(self) -> tuple[int, int, float] | None: ...


@lru_cache(maxsize=4)
def _key_weights(n_features: int) -> Floats:
    return np.random.default_rng(0).uniform(1, 2, (1, n_features))


def _outliers(parts: Parts, keys: Floats, n_rows: int) -> Indices:
    if n_rows < 2000:
        return parts.each(lambda: np.empty(0, np.intp))  # Too few to be sampled.
    mean = parts.total(lambda: keys.sum()) / n_rows

    def measure() -> Floats:
        distances: Floats = keys[0] - mean
        return np.abs(distances, out=distances)

    distances = parts.each(measure)
    limit = 16 * parts.total(lambda: distances.sum()) / n_rows
    return parts.each(lambda: np.flatnonzero(distances > limit))


def _tickets(keys: Floats) -> NDArray[np.uint16]:
    # The lowest bits are dropped, as their rounding depends on where a row falls in a product.
    bits = keys.view(np.uint64)
    bits >>= np.uint64(22)
    bits *= np.uint64(0x9E3779B97F4A7C15)
    bits >>= np.uint64(48)
    return bits.astype(np.uint16)
