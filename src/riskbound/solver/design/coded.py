"""Blocks of `CodedRows`: scores by lookups, sums by counts, and Gram matrices by cross-tabs."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from riskbound.ambiguity.sample import Rows
from riskbound.checks import Floats, Indices
from riskbound.grids import Places, accumulate, count_nodes, interpolate, node_matrix
from riskbound.solver import constants

from .base import DesignMatrix, GramsAndSums
from .codes import CodedRows, Coding
from .dense import dense_moments, find_bad_cell, rows_differ


class CodedDesign(DesignMatrix):
    """`DesignMatrix` of `CodedRows`. Its center is zero, so dense columns should be centered."""

    name = "coded"

    @staticmethod
    def accepts(X: Any) -> bool:
        return isinstance(X, CodedRows)

    @property
    def row_times(self) -> tuple[float, float]:
        return self._row_times

    def row_products(self, feature_weights: Floats) -> Floats:
        X = self._X.expanded()
        products = (X.dense * feature_weights[: X.dense.shape[1]]) @ X.dense.T
        for span, coding in X.codings():
            [(n_nodes, codes, _)] = X.grid(coding)
            seen, codes = np.unique(codes, return_inverse=True)
            columns = coding.from_nodes(1.0 * (seen[:, None] == np.arange(n_nodes)))
            products += ((columns * feature_weights[span]) @ columns.T)[np.ix_(codes, codes)]
        return np.asarray(products)

    def row_squares(self, feature_weights: Floats) -> Floats:
        X = self._X.expanded()
        tabulated = [one._replace(values=np.square(one.values)) for one in X.tabulated]
        squares = replace(X, dense=np.square(X.dense), tabulated=tabulated)
        return np.asarray(_products(squares, feature_weights[None])[0])

    def differs_from(self, rows: Indices) -> NDArray[np.bool_]:
        differs = rows_differ(self._X.dense, rows)
        for _, codes, fractions in self._X.places:
            for values in (codes,) if fractions is None else (codes, fractions):
                differs |= values != values.take(rows)
        return differs

    def _hold(self, X: Any, n_features: int) -> None:
        super()._hold(X, n_features)
        n_rows = self.n_rows
        self._row_times = next(iter(self.parts.gather(lambda: _row_times(X, n_rows))))

    def _choose_center(self) -> None:
        self.center = np.zeros(self.n_features)

    def _times(self, coef: Floats, rows: Indices | None) -> Floats:
        return _products(self._X if rows is None else self._gather(rows), coef)

    def _sum(self, weights: Any, rows: Indices | None) -> Floats:
        X = self._X if rows is None else self._gather(rows)
        codings = [coding for _, coding in X.codings()]
        totals: list[Any] = [0] * len(codings)
        for run, some in _runs(X, 1):
            own = weights if some is X else weights[:, run]
            for at, coding in enumerate(codings):
                totals[at] += _node_totals(own, some.grid(coding))
        return np.hstack([weights @ X.dense, *map(Coding.from_nodes, codings, totals)])

    def _centered_blocks(
        self, rows: Indices | None, run: slice, precise: bool, diagonal: bool, longest: int
    ) -> Iterator[tuple[slice, Rows, Any]]:
        width = self.n_features - sum(coding.width for coding in self._X.tabulated)
        size = max(32 * constants.CELLS_IN_CACHE // (width + 1), 1024)
        for place, chosen in self._chunks(rows, run, min(size, longest)):
            yield place, chosen, self._gather(chosen).expanded("f8" if precise else "f4")

    def _moments(self, block: Any, weights: Floats, n_grams: int, diagonal: bool) -> GramsAndSums:
        width, lines = block.shape[1], weights[:n_grams]
        dense = slice(block.dense.shape[1])
        grams = np.zeros((n_grams, width) if diagonal else (n_grams, width, width))
        sums = np.empty((len(weights), width))
        for span, coding in block.codings():
            totals = _node_totals(weights, block.grid(coding))
            sums[:, span], values = coding.from_nodes(totals), coding.values
            if values.ndim == 2 and not diagonal:
                grams[:, span, span] = (values.T * totals[:n_grams, None]) @ values
            else:
                own = grams if diagonal else np.einsum("kii->ki", grams)
                own[:, span] = coding._replace(values=values**2).from_nodes(totals[:n_grams])
        if not diagonal:
            for gram, line in zip(grams, lines, strict=True):
                _write_cross_terms(gram, block, line)
        if dense.stop:
            own = grams[:, dense] if diagonal else grams[:, dense, dense]
            own[...], sums[:, dense] = dense_moments(block.dense, weights, n_grams, diagonal)
        return grams, sums

    def _gather(self, rows: Rows) -> Any:
        return self._X[rows]

    def _gather_features(self, features: Indices) -> Any:
        return self._X.take_columns(features)

    def _find_bad_cell(self) -> tuple[int, int, float] | None:
        return find_bad_cell(self._X.dense)


def _products(X: CodedRows, coef: Floats) -> Floats:
    products = np.dot(coef[:, : X.dense.shape[1]], X.dense.T)
    at_nodes = [
        (coding, coding.to_nodes(coef[:, span], count_nodes(X.grid(coding))))
        for span, coding in X.codings()
    ]
    for run, some in _runs(X, len(coef)):
        for coding, values in at_nodes:
            products[:, run] += interpolate(values, some.grid(coding))
    return np.asarray(products)


def _row_times(X: CodedRows, n_rows: int) -> tuple[float, float]:
    n_codes = len(X.tabulated)
    width = X.shape[1] - sum(coding.width for coding in X.tabulated)
    lookups = n_codes + sum(3 ** len(coding.axes) for coding in X.interpolated)
    gram = (
        12 + 2 * (width - X.dense.shape[1]) + 0.007 * width**2 + n_codes * (n_codes + 0.5 * width)
    )
    # Writing out a wide Gram matrix takes long, however few rows it has.
    return 0.17 * X.dense.shape[1] + lookups, gram + 20 * X.shape[1] ** 2 / n_rows


def _runs(X: CodedRows, n_lines: int) -> Iterator[tuple[slice, CodedRows]]:
    """Yield runs of rows whose temporary arrays stay in the cache."""
    size = max(constants.CELLS_IN_CACHE // (2 * n_lines), 1024)
    if len(X.dense) <= size and not X.interpolated:
        yield slice(None), X
        return
    for start in range(0, len(X.dense) or 1, size):
        run = slice(start, start + size)
        places = [one.of_rows(run) for one in X.places]
        # A place serves several codings, so it is widened once for them all.
        yield run, replace(X, places=[one.stored_as(np.intp, np.float64) for one in places])


def _node_totals(weights: Any, grid: list[Places]) -> Floats:
    if not isinstance(weights, np.ndarray):
        return np.asarray((csr_array(weights) @ node_matrix(grid)).toarray())
    if len(weights) > constants.MOST_LINES_COUNTED:
        return np.asarray(weights @ node_matrix(grid, weights.dtype))
    return accumulate(weights, grid)


def _write_cross_terms(gram: Floats, X: CodedRows, weights: Floats) -> None:
    """Fill in the products of each tabulated coding with the columns before it."""
    dense, earlier = slice(X.dense.shape[1]), list[tuple[slice, Coding]]()
    weighted = np.multiply(X.dense, weights[:, None], dtype=X.dense.dtype, order="C").T
    for span, coding in X.codings():
        grid = X.grid(coding)
        if dense.stop:
            gram[dense, span] = coding.from_nodes(_node_totals(weighted, grid))
        for other_span, other in earlier:
            table = accumulate(weights[None], X.grid(other) + grid).reshape(-1, grid[0].n_nodes)
            gram[other_span, span] = other.from_nodes(coding.from_nodes(table).T).T
        gram[span, : span.start] = gram[: span.start, span].T
        earlier.append((span, coding))
