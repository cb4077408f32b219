"""The matrix B that takes values at nodes to values at rows, for the many products of a search."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from riskbound.checks import Floats, Indices
from riskbound.grids import Places, count_nodes, node_matrix
from riskbound.table_model.encoding import FEWEST_HOLDERS

from .knots import count_holders
from .term import Axis

# Up to here, expanding the rows is quicker than a sparse product.
_DENSE_ROWS = 3000
_ROWS_A_POOL = 20


class NodeRows:
    """Each row's nodes and its weights on them, which sum to one."""

    def __init__(self, axes: Sequence[Axis], grid: Sequence[Places]) -> None:
        self.axes, self.grid = tuple(axes), grid
        self.n_rows, self.n_nodes = grid[0].codes.size, count_nodes(grid)
        self._matrix = node_matrix(grid)
        self._transposed = self._matrix.T

    def at_rows(self, values: Floats) -> Floats:
        """Return B·values, for a column of values or several."""
        return np.asarray(self._matrix @ values)

    def at_nodes(self, values: Floats) -> Floats:
        """Return Bᵀ·values, for a vector or for columns."""
        return np.asarray(self._transposed @ values)

    def gram(self, shapes: Floats, weights: Floats) -> Floats:
        """Return the weighted Gram matrix of B·shapes."""
        (n_nodes, codes, fractions), *others = self.grid
        if not others and fractions is not None:
            # A row's square is that of its two nodes, mixed, less f(1 − f) times that of the rise.
            rises = shapes[1:] - shapes[:-1]
            mixed = np.bincount(codes, weights * (fractions - fractions**2), n_nodes - 1)
            return (shapes.T * self.at_nodes(weights)) @ shapes - (rises.T * mixed) @ rises
        if self.n_rows <= _DENSE_ROWS:
            scaled = self.at_rows(shapes)
            scaled *= np.sqrt(weights)[:, None]
            return scaled.T @ scaled
        matrix = self._matrix
        data = matrix.data * weights.repeat(matrix.indptr[1])
        weighted = csr_array((data, matrix.indices, matrix.indptr), matrix.shape)
        return np.asarray(shapes.T @ ((self._transposed.tocsr() @ weighted) @ shapes))

    def nearest_shares(self, weights: Floats, units: Indices | None) -> Floats:
        """Return the share of the weight nearest to each node, or zero where few rows or units are.

        The rows' own weights on the nodes would give away the value of a row that lies alone.
        Where a pair has few rows for each node, neighbouring knots pool their rows.
        """
        is_pair = len(self.grid) > 1
        run = math.ceil(math.sqrt(_ROWS_A_POOL * self.n_nodes / self.n_rows)) if is_pair else 1
        nodes, pools = np.zeros(self.n_rows, np.intp), np.zeros(1, np.intp)
        for n_nodes, codes, fractions in self.grid:
            own = np.arange(n_nodes)
            if fractions is not None:
                codes = codes + (fractions > 0.5)
                first, end = codes.min(), codes.max(initial=0, where=codes < n_nodes - 1) + 1
                own[first:end] -= (own[first:end] - first) % run
            nodes, pools = nodes * n_nodes + codes, np.add.outer(pools * n_nodes, own).ravel()
        totals = np.bincount(pools[nodes], weights, self.n_nodes) / weights.sum()
        totals[count_holders(pools[nodes], self.n_nodes, units) < FEWEST_HOLDERS] = 0
        return np.asarray(totals[pools] / np.bincount(pools)[pools])


class SpikeRows(NodeRows):
    """Rows at a few exact values. The others, at the last node, are rows of zeros."""

    def at_nodes(self, values: Floats) -> Floats:
        totals = super().at_nodes(values)
        totals[-1] = 0
        return totals


class DenseRows:
    """A matrix with the products of `NodeRows`, whose columns stand for nodes."""

    def __init__(self, matrix: Floats) -> None:
        self.matrix, self.n_nodes = matrix, matrix.shape[1]
        self._weights: Floats | None = None

    def at_rows(self, values: Floats) -> Floats:
        """Return B·values."""
        return self.matrix @ values

    def at_nodes(self, values: Floats) -> Floats:
        """Return Bᵀ·values."""
        return self.matrix.T @ values

    def gram(self, shapes: Floats, weights: Floats) -> Floats:
        """Return the weighted Gram matrix of B·shapes."""
        if weights is not self._weights:
            scaled = self.matrix * np.sqrt(weights)[:, None]
            self._weights, self._gram = weights, scaled.T @ scaled
        return np.asarray(shapes.T @ self._gram @ shapes)
