"""Find the categories that a dense matrix spells out as indicators, and hold them as codes.

An indicator is a column with a usual value and at most one other, so it may have been
standardised. Neighbouring ones belong to one category if no row sets two of them.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from riskbound.checks import Floats, Indices
from riskbound.grids import Places
from riskbound.solver import constants

from .base import LARGEST_VALUE
from .codes import CodedRows, Coding


class ColumnLayout(NamedTuple):
    """The coded matrix is ``(X − origin)[:, order]``."""

    order: Indices
    origin: Floats

    def to_coded(self, coef: Floats, intercept: Floats) -> tuple[Floats, Floats]:
        """Return the model of the coded matrix that gives the same scores."""
        return coef[:, self.order], intercept + coef @ self.origin

    def from_coded(self, coef: Floats, intercept: Floats) -> tuple[Floats, Floats]:
        """Undo `to_coded`."""
        coef = coef[:, self.order.argsort()]
        return coef, intercept - coef @ self.origin


def code_indicators(X: Any, *, intercept: bool) -> tuple[CodedRows, ColumnLayout] | None:
    """Return the same matrix with codes, if it is an array and they would save much.

    A few rows suggest the indicators, and every cell is then checked. A matrix with a value that
    is not finite is left as it is.
    """
    if not isinstance(X, np.ndarray) or X.size < constants.FEWEST_CELLS_CODED:
        return None
    n_rows, width = X.shape
    if not constants.FEWEST_INDICATORS <= width <= n_rows:
        return None
    pilot = np.sort(X[:: max(n_rows // constants.PILOT_ROWS, 1)], axis=0)
    usual = pilot[len(pilot) // 2] if intercept else np.zeros(width, X.dtype)
    is_low, is_high = pilot == pilot[0], pilot == pilot[-1]
    is_coded = (is_low | is_high).all(axis=0) & (intercept | (pilot[0] == 0))
    # Of two values, the lower is the one that stands for "not this level".
    usual = np.where(is_coded & intercept, pilot[0], usual)
    origin = usual.astype(np.float64)
    n_set = np.count_nonzero((pilot != usual) & is_coded) / len(pilot)
    if not _saves_much(is_coded, n_set) or not (np.abs(origin) < LARGEST_VALUE).all():
        return None

    rows, columns, values = _unusual_cells(X, usual, is_coded)
    other = origin.copy()
    other[columns] = values
    is_coded[columns[values != other[columns]]] = False
    is_coded &= np.abs(other) < LARGEST_VALUE
    if not (kept := is_coded[columns]).all():
        rows, columns = rows[kept], columns[kept]
    coded, plain = np.flatnonzero(is_coded), np.flatnonzero(~is_coded)
    columns = (is_coded.cumsum() - 1)[columns]
    starts = _category_starts(rows, columns, coded.size)
    if not _saves_much(is_coded, len(starts)):
        return None
    dense = np.subtract(X[:, plain], origin[plain], order="F")
    if not np.abs(dense).max(initial=0) < LARGEST_VALUE / 2:
        return None

    sizes = np.diff(starts, append=coded.size)
    category = np.repeat(np.arange(sizes.size), sizes)
    codes = np.repeat(sizes, n_rows)
    codes[(category * n_rows)[columns] + rows] = (np.arange(coded.size) - starts[category])[columns]
    # Small categories stand together, so that they can share a code.
    by_size = sizes.argsort(kind="stable")
    members = [coded[category == at] for at in by_size]
    places = [Places(int(sizes[at]) + 1, codes[at * n_rows : (at + 1) * n_rows]) for at in by_size]
    codings = [Coding((at,), other[own] - origin[own]) for at, own in enumerate(members)]
    layout = ColumnLayout(np.concatenate([plain, *members]), origin)
    return CodedRows(dense, places, (), codings).joined(), layout


def _saves_much(is_coded: NDArray[np.bool_], n_categories: float) -> bool:
    n_coded = int(np.count_nonzero(is_coded))
    least = max(constants.FEWEST_INDICATORS, constants.INDICATORS_PER_CODE * n_categories)
    # The other columns are copied, so they must be the smaller part.
    return n_coded >= max(least, is_coded.size / 2)


def _unusual_cells(X: Any, usual: Any, is_coded: Any) -> tuple[Indices, Indices, Any]:
    """Return the row, column and value of each cell that sets an indicator, row by row."""
    width, found = X.shape[1], []
    step = max(constants.CELLS_IN_CACHE // width, 1)
    # Comparing whole blocks is quicker than broadcasting a short row.
    usuals, wanted = np.tile(usual, step), np.tile(is_coded, step)
    for start in range(0, len(X), step):
        block = X[start : start + step].ravel()
        differs = block != usuals[: block.size]
        differs &= wanted[: block.size]
        cells = np.flatnonzero(differs)
        rows = cells // width
        found.append((rows + start, cells - rows * width, block.take(cells)))
    rows, columns, values = map(np.concatenate, zip(*found, strict=True))
    return rows, columns, values


def _category_starts(rows: Indices, columns: Indices, width: int) -> Indices:
    """Cut the indicators into the fewest runs such that no row sets two in one run."""
    clash = np.full(width, -1)  # the nearest earlier column that some row also sets
    np.maximum.at(clash, columns[1:], np.where(rows[1:] == rows[:-1], columns[:-1], -1))
    starts = [0]
    for column, earlier in enumerate(clash.tolist()):
        if earlier >= starts[-1]:
            starts.append(column)
    return np.array(starts)
