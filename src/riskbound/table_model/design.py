"""Rows as the solver takes them: encoded, in blocks of a size that suits memory."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

import numpy as np
from scipy import sparse

from riskbound.parts import Block
from riskbound.tables.chunks import Selection, each
from riskbound.tables.chunks.threads import in_parallel

from .features import Category, Column, Date, design_matrix, is_sparse
from .training_set import TrainingSet

# The solver holds about ten numbers for each row and score.
_SOLVER_BYTES = 80
# An entry of a sparse matrix takes 12 bytes, and is held twice while the matrix is put together.
_SPARSE_BYTES = 24
_Piece = tuple[int, slice]


class Design:
    """Some rows of a table, each with its features, its target and perhaps its subgroups."""

    def __init__(self, data: TrainingSet, rows: Selection, *, with_subgroups: bool = False) -> None:
        self._features = data.encoding.features
        self._is_sparse, self.n_rows = is_sparse(self._features), len(rows)
        self._progress = data.table.progress
        self.width = sum(feature.width for feature in self._features)
        entries = sum(1 + len(one.cycles) if isinstance(one, Date) else 1 for one in self._features)
        stored = _SPARSE_BYTES * entries if self._is_sparse else 8 * self.width
        self.row_bytes = stored + _SOLVER_BYTES * max(len(data.target.classes or ()) - 1, 1)
        self._y, groups = rows.of(data.y), data.groups.only(rows).subgroups
        self._codes = {name: one.codes for name, one in groups.items()} if with_subgroups else {}
        self._columns = each(lambda *chunk: chunk, *map(rows.of, data.columns))
        self._others = [one and rows.of(one) for one in (data.weights, data.exposure)]

    def blocks(self, most_bytes: float) -> list[Block]:
        """Return functions that each make X and y, and any subgroups, weights and exposures."""
        columns = lru_cache(maxsize=1)(self._columns.__getitem__)
        most = int(min(most_bytes / self.row_bytes + 1, self.n_rows))
        n_blocks = -(-self.n_rows // most)
        return [
            partial(self._block, columns, one) for one in self._cut(-(-self.n_rows // n_blocks))
        ]

    def _cut(self, size: int) -> Iterator[list[_Piece]]:
        """Cut the rows into blocks of one size, wherever the chunks end."""
        pieces, room = [], size
        for index, n_rows in enumerate(map(len, self._y)):
            start = 0
            while start < n_rows:
                stop = min(start + room, n_rows)
                pieces.append((index, slice(start, stop)))
                start, room = stop, room - (stop - start)
                if not room:
                    yield pieces
                    pieces, room = [], size
        if pieces:
            yield pieces

    def _block(self, columns: Any, pieces: list[_Piece]) -> tuple[Any, ...]:
        def gathered(column: Any) -> Column:
            return np.concatenate([column[index][rows] for index, rows in pieces])

        y = gathered(self._y)
        X: Any
        if self._is_sparse:
            encoded = [self._sparse(columns(index), rows) for index, rows in pieces]
            X = sparse.vstack(encoded, format="csr")
        else:
            X = np.zeros((len(y), self.width), order="F")
            starts = np.cumsum([0, *(rows.stop - rows.start for _, rows in pieces)])

            def write(at: int) -> None:
                index, rows = pieces[at]
                design_matrix(self._features, columns(index), rows, X[starts[at] : starts[at + 1]])

            list(in_parallel(write, range(len(pieces))))
        self._progress.advance(pieces[-1][0] / len(self._y))
        subgroups = {name: gathered(codes) for name, codes in self._codes.items()} or None
        return X, y, subgroups, *(one and gathered(one) for one in self._others)

    def _sparse(self, columns: tuple[Column, ...], rows: slice) -> Any:
        matrices = []
        for feature, column in zip(self._features, columns, strict=True):
            if isinstance(feature, Category):
                levels = column[rows]
                known = np.flatnonzero(levels >= 0).astype(np.int32)
                entries = np.ones(len(known)), (known, levels[known])
                matrices.append(sparse.csr_array(entries, shape=(len(levels), feature.width)))
            else:
                matrices.append(sparse.csr_array(design_matrix([feature], [column], rows)))
        return sparse.hstack(matrices, format="csr")
