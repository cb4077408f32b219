"""Functions that are stored as values at the nodes of a grid, and are linear between nodes.

A grid has one or more axes. Its nodes are numbered with the last axis running fastest. With B the
matrix of each row's weights on the nodes, `interpolate` multiplies by B and `accumulate` by Bᵀ.
"""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_Floats: TypeAlias = NDArray[Any]
# For each axis with fractions: how far apart its nodes are numbered, and the fractions.
_Moves: TypeAlias = list[tuple[int, NDArray[Any]]]


class Places(NamedTuple):
    """Where rows lie on an axis: at the nodes `codes`, or `fractions` of the way to the next."""

    n_nodes: int
    codes: NDArray[Any]
    fractions: NDArray[Any] | None = None

    def of_rows(self, rows: Any) -> "Places":
        """Return the places of some rows."""
        fractions = None if self.fractions is None else self.fractions[rows]
        return Places(self.n_nodes, self.codes[rows], fractions)

    def compact(self) -> "Places":
        """Return the same places in little memory, with fractions in single precision."""
        return self.stored_as(np.min_scalar_type(self.n_nodes), np.float32)

    def stored_as(self, integer: Any, real: Any) -> "Places":
        """Return the same places in arrays of these types."""
        fractions = None if self.fractions is None else self.fractions.astype(real, copy=False)
        return Places(self.n_nodes, self.codes.astype(integer, copy=False), fractions)


def count_nodes(grid: Sequence[Places]) -> int:
    """Return the number of nodes of the grid that these axes span."""
    return math.prod(axis.n_nodes for axis in grid)


def interpolate(values: _Floats, grid: Sequence[Places]) -> _Floats:
    """Turn lines of values at the nodes into lines of values at the rows."""
    return _interpolated(values, *_first_corners(grid))


def accumulate(weights: _Floats, grid: Sequence[Places]) -> _Floats:
    """Turn lines of weights on the rows into lines of their totals at the nodes."""
    return _accumulated(weights, *_first_corners(grid), count_nodes(grid))


def node_matrix(grid: Sequence[Places], dtype: Any = np.float64) -> "csr_array":
    """Return B itself, which is the quicker where there are many lines."""
    from scipy.sparse import csr_array

    nodes, moves = _first_corners(grid)
    corners: list[tuple[int, Any]] = [(0, 1.0)]
    for stride, fractions in moves:
        parts = (0, 1 - fractions), (stride, fractions)
        corners = [(at + step, weight * part) for at, weight in corners for step, part in parts]
    shape = nodes.size, len(corners)
    columns, weights = np.empty(shape, np.int32), np.empty(shape, dtype)
    for corner, (offset, weight) in enumerate(corners):
        columns[:, corner], weights[:, corner] = nodes + offset, weight
    starts = np.arange(0, columns.size + 1, len(corners), dtype=np.int32)
    return csr_array((weights.ravel(), columns.ravel(), starts), (nodes.size, count_nodes(grid)))


# As nested functions these two would hold their arrays in a cycle until Python collected it.
def _interpolated(values: _Floats, nodes: NDArray[np.intp], moves: _Moves) -> _Floats:
    if not moves:
        return values.take(nodes, axis=1)
    (stride, fractions), *rest = moves
    rises = _interpolated(values[:, stride:] - values[:, :-stride], nodes, rest)
    rises *= fractions
    rises += _interpolated(values, nodes, rest)
    return rises


def _accumulated(weights: _Floats, nodes: NDArray[np.intp], moves: _Moves, size: int) -> _Floats:
    if not moves:
        return np.array([np.bincount(nodes, line, size) for line in weights], np.float64)
    (stride, fractions), *rest = moves
    totals = _accumulated(weights, nodes, rest, size)
    moved = _accumulated(weights * fractions, nodes, rest, size - stride)
    totals[:, stride:] += moved
    totals[:, :-stride] -= moved
    return totals


def _first_corners(grid: Sequence[Places]) -> tuple[NDArray[np.intp], _Moves]:
    nodes, stride, moves = None, 1, []
    for n_nodes, codes, fractions in reversed(grid):
        own = codes.astype(np.intp, copy=False)
        nodes = own if nodes is None else own * stride + nodes
        if fractions is not None:
            moves.append((stride, fractions))
        stride *= n_nodes
    assert nodes is not None
    return nodes, moves
