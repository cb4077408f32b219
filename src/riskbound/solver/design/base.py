"""What the solver may ask of the data: sums over blocks of rows."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from riskbound.ambiguity.sample import Rows
from riskbound.checks import Floats, Indices, InputError, describe_nonfinite, name_row
from riskbound.parts import Parts
from riskbound.solver import constants
from riskbound.solver.arrays import diagonal_of
from riskbound.solver.pool import map_runs

N_HASHES = 2**16
LARGEST_VALUE = 1e100

# Given a block's place among the rows asked for, and in the data, returns its rows' weights in
# each Gram matrix and in each sum.
Weigh: TypeAlias = Callable[[slice, Rows], tuple[Floats, Floats | None]]
GramsAndSums: TypeAlias = tuple[NDArray[Any], NDArray[Any]]


class DesignMatrix(ABC):
    """Rows visited block by block, with results that add up.

    With an intercept, a row is its features less `center`, followed by a one. Parameters have
    shape (n_scores, n_columns), and values for each row have shape (n_scores, n_rows). Methods
    that take `rows` cover only those, in ascending order. Scores and sums are those of one part.

    A kind of storage is a subclass that writes the abstract methods. This class adds the
    intercept and the center to their results. What it holds must have a `shape` and a `size`.

    Attributes
    ----------
    parts : Parts
    n_rows, n_features : int
        The shape of the whole table.
    row_cells : float
        The numbers stored for each row.
    n_jobs : int or None
        The threads for its passes, as in `RobustClassifier`.
    """

    name: ClassVar[str]
    center: Floats | None = None
    n_jobs: int | None = None
    # Whether `_times` and `_sum` leave the center to be subtracted from their results.
    _center_late = False
    _row_factor: Floats | None

    @staticmethod
    @abstractmethod
    def accepts(X: Any) -> bool:
        """Say whether `X` is stored in this way."""

    def __init__(self, X: Any, n_features: int, parts: Parts) -> None:
        self.parts = parts
        self._hold(X, n_features)

    def scan(self, names: Any, *, intercept: bool) -> None:
        """Check the values in one pass, and find the center."""
        weights = _key_weights(self.n_features)
        self._keys = self.parts.each(lambda: self.checked_products(weights, names)[0])
        if intercept:
            self._choose_center()

    @property
    def row_hashes(self) -> NDArray[np.uint16]:
        """A number under `N_HASHES` for each row, as if at random, but set by its values alone.

        So samples drawn by hash are the same in any row order, and come to no harm from a sorted
        or periodic file.
        """
        return self._marks[0]

    @property
    def outlier_rows(self) -> Indices:
        """The rows far from the rest, which no sample can stand in for."""
        return self._marks[1]

    @cached_property
    def _marks(self) -> tuple[NDArray[np.uint16], Indices]:
        # Most small fits draw no sample, and never come here.
        keys = vars(self).pop("_keys")
        return self.parts.each(lambda: _hash_keys(keys)), _outliers(self.parts, keys, self.n_rows)

    def checked_products(self, coef: Floats, names: Any) -> Floats:
        """Return coef·Xᵀ, but refuse a cell that is not finite, or is large enough to overflow."""
        with np.errstate(all="ignore"):
            products = self._times(coef, None)
            # A column that is multiplied only by zeros might not show its bad cells.
            shown = products
            if not coef.any(axis=0).all():
                shown = self._times(_key_weights(coef.shape[1]), None)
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
            late = coef @ self.center if self._center_late else 0
            scores += (params[:, -1] - late)[:, None]
        return scores

    def sum_rows(self, weights: Any, rows: Indices | None = None) -> Floats:
        """Return a weighted sum of the rows for each line of `weights`, which may be sparse."""
        sums = np.empty((weights.shape[0], self.n_columns))
        sums[:, : self.n_features] = self._sum(weights, rows)
        if self.center is not None:
            sums[:, -1] = weights.sum(axis=1)
            if self._center_late:
                sums[:, :-1] -= sums[:, -1:] * self.center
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
        longest = max(constants.CELLS_IN_CACHE // n_grams, 512)

        def add(run: slice) -> tuple[Any, Any, Any]:
            grams: Any = np.float64(0)
            sums: Any = np.float64(0)
            totals: Any = np.float64(0)
            for place, chosen, block in self._centered_blocks(
                rows, run, precise, diagonal, longest
            ):
                of_grams, of_sums = weigh(place, chosen)
                lines = of_grams if of_sums is None else np.vstack([of_grams, of_sums])
                totals += lines.sum(axis=1, keepdims=True)
                own_grams, own_sums = self._moments(block, lines, len(of_grams), diagonal)
                grams += own_grams
                sums += own_sums
            return grams, sums, totals

        # Every run's matrices are held until all are done, so large ones are made in one run.
        small = n_grams * self.n_features**2 <= constants.CELLS_IN_CACHE
        found = map_runs(add, self._runs(rows) if small else [slice(0, self._count(rows))])
        grams, sums, totals = (sum(terms[1:], terms[0]) for terms in zip(*found, strict=True))
        if self.center is None:
            return grams, sums
        sums = np.hstack([sums, totals])
        if diagonal:
            return np.hstack([grams, totals[: len(grams)]]), sums
        bordered = np.empty((len(grams), self.n_columns, self.n_columns))
        bordered[:, :-1, :-1] = grams
        bordered[:, -1] = bordered[:, :, -1] = sums[: len(grams)]
        return bordered, sums

    def gram(
        self,
        weights: Floats | float,
        rows: Indices | None = None,
        *,
        precise: bool = True,
        diagonal: bool = False,
    ) -> tuple[Floats, Floats]:
        """Return the one Gram matrix, and the one sum, of rows that have these weights."""
        line = np.broadcast_to(weights, (1, self._count(rows)))
        grams, sums = self.second_moments(
            lambda place, _: (line[:, place], None), rows, precise=precise, diagonal=diagonal
        )
        return grams[0], sums[0]

    def draw_evenly(self, n_rows: int) -> Indices:
        """Return about so many rows, each with the same chance."""
        hashes, limit = self.row_hashes, -(-N_HASHES * n_rows // self.n_rows)
        return self.parts.each(lambda: np.flatnonzero(hashes < limit))

    def row_keys(self, rows: Indices | None = None) -> Floats:
        """Return a number for each row which, but for rounding, equal rows share."""
        return np.asarray(self._times(_key_weights(self.n_features), rows)[0])

    @abstractmethod
    def differs_from(self, rows: Indices) -> NDArray[np.bool_]:
        """Say whether each row differs at all from the one that `rows` names for it."""

    def take(self, rows: Indices) -> Self:
        """Return a copy of some rows, with the same center and new hashes."""
        each, (hashes, outliers) = self.parts.each, self._marks
        some = copy.copy(self)
        # Rows drawn by hash have low ones; an odd multiplier spreads them out again.
        some._marks = (
            each(lambda: hashes[rows] * np.uint16(40_503)),
            each(lambda: np.flatnonzero(np.isin(rows, outliers))),
        )
        some._hold(each(lambda: self._gather(rows)), self.n_features)
        return some

    def take_features(self, features: Indices) -> Self:
        """Return a copy of some features, and the intercept."""
        some = copy.copy(self)
        some._hold(self.parts.each(lambda: self._gather_features(features)), features.size)
        some.center = None if self.center is None else self.center[features]
        return some

    @abstractmethod
    def row_products(self, feature_weights: Floats) -> Floats:
        """Return the weighted inner product of every two rows' features, less the center."""

    @abstractmethod
    def row_squares(self, feature_weights: Floats) -> Floats:
        """Return the diagonal of `row_products`."""

    def row_factor(self) -> Floats | None:
        """Return a lower triangle L whose LLᵀ is `row_products`, raised by more than its rounding.

        It is kept for later fits. None means that the products are too far out to be factorised.
        """
        if self._row_factor is None:
            products = self.row_products(np.ones(self.n_features))
            noise = 2e-15 * math.sqrt(len(products))
            diagonal_of(products)[...] = products.diagonal() * (1 + noise) + 1e-100
            with suppress(np.linalg.LinAlgError):
                self._row_factor = np.asarray(np.linalg.cholesky(products), np.float64)
        return self._row_factor

    def _hold(self, X: Any, n_features: int) -> None:
        self._X, self.n_features = X, n_features
        self._row_factor = None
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

    def _runs(self, rows: Indices | None) -> list[slice]:
        """Cut a pass into the runs that threads may share: one, unless the storage suits them."""
        return [slice(0, self._count(rows))]

    def _chunks(self, rows: Indices | None, run: slice, size: int) -> Iterator[tuple[slice, Rows]]:
        """Yield each block's place among `rows` and in the data: one empty block, if no other."""
        for start in range(run.start, run.stop or 1, size):
            place = slice(start, min(start + size, run.stop))
            yield place, place if rows is None else rows[place]

    def _count(self, rows: Indices | None) -> int:
        return int(self._X.shape[0] if rows is None else rows.size)

    @abstractmethod
    def _times(self, coef: Floats, rows: Indices | None) -> Floats:
        """Return the features' scores."""

    @abstractmethod
    def _sum(self, weights: Any, rows: Indices | None) -> Floats:
        """Return the features' weighted sums."""

    @abstractmethod
    def _centered_blocks(
        self, rows: Indices | None, run: slice, precise: bool, diagonal: bool, longest: int
    ) -> Iterator[tuple[slice, Rows, Any]]:
        """Yield `_chunks`, each with a block in any form. Up to `longest` rows suit the caller."""

    @abstractmethod
    def _moments(self, block: Any, weights: Floats, n_grams: int, diagonal: bool) -> GramsAndSums:
        """Return Gram matrices for the first `n_grams` lines of `weights`, and sums for all."""

    @abstractmethod
    def _gather(self, rows: Rows) -> Any:
        """Return some rows, stored in the same way."""

    @abstractmethod
    def _gather_features(self, features: Indices) -> Any:
        """Return some features, stored in the same way."""

    @abstractmethod
    def _choose_center(self) -> None:
        """Set `center`."""

    @abstractmethod
    def _find_bad_cell(self) -> tuple[int, int, float] | None:
        """Return the row, column and value of a cell that is not under `LARGEST_VALUE`."""


@lru_cache(maxsize=4)
def _key_weights(n_features: int) -> Floats:
    return np.random.default_rng(0).uniform(1, 2, (1, n_features))


def _outliers(parts: Parts, keys: Floats, n_rows: int) -> Indices:
    if n_rows < constants.FEWEST_ROWS_SAMPLED:
        return parts.each(lambda: np.empty(0, np.intp))
    mean = parts.total(lambda: keys.sum()) / n_rows
    distances = parts.each(lambda: np.abs(keys - mean))
    limit = constants.OUTLIER_DEVIATIONS * parts.total(lambda: distances.sum()) / n_rows
    return parts.each(lambda: np.flatnonzero(distances > limit))


def _hash_keys(keys: Floats) -> NDArray[np.uint16]:
    # The lowest bits are dropped, as their rounding depends on where a row falls in a product.
    bits = keys.view(np.uint64) >> np.uint64(22)
    bits *= np.uint64(0x9E3779B97F4A7C15)
    bits >>= np.uint64(48)
    return bits.astype(np.uint16)
