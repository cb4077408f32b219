"""Rows as the solver takes them: encoded, in blocks of a size that suits memory."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from riskbound.parts import Block
from riskbound.tables.chunks import RowSelection

from .bases import Basis
from .features import Column
from .training_set import TrainingSet

# The solver holds about ten numbers for each row and score.
_SOLVER_BYTES = 80
# Curves and pairs are quicker as dense columns only while those stay in the cache.
_MOST_CELLS_EXPANDED = 2**19
_Piece = tuple[int, slice]


class Design:
    """Some rows of a table, each with its basis columns, its target and perhaps its subgroups."""

    def __init__(
        self, data: TrainingSet, rows: RowSelection, basis: Basis, *, with_subgroups: bool = False
    ) -> None:
        self._basis, self.n_rows, self._progress = basis, len(rows), data.table.progress
        n_scores = max(len(data.target.classes or ()) - 1, 1)
        self.row_bytes = basis.row_bytes + _SOLVER_BYTES * n_scores
        self._y, groups = rows.of(data.y), data.groups.only(rows).subgroups
        self._codes = {name: one.codes for name, one in groups.items()} if with_subgroups else {}
        self._columns = list(map(rows.of, data.columns))
        self._others = [one and rows.of(one) for one in (data.weights, data.exposure)]

    def blocks(self, most_bytes: float) -> list[Block]:
        """Return functions that each make X and y, and any subgroups, weights and exposures."""
        most = int(min(most_bytes / self.row_bytes + 1, self.n_rows))
        n_blocks = -(-self.n_rows // most)
        # Neighbouring blocks share a chunk.
        columns = [lru_cache(maxsize=int(n_blocks > 1))(one.__getitem__) for one in self._columns]
        cuts = self._cut(-(-self.n_rows // n_blocks))
        return [partial(self._block, columns, pieces, n_blocks == 1) for pieces in cuts]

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

    def _block(
        self, columns: Sequence[Callable[[int], Column]], pieces: list[_Piece], is_whole: bool
    ) -> tuple[Any, ...]:
        def gathered(fetch: Callable[[int], Column]) -> Column:
            return np.concatenate([fetch(index)[rows] for index, rows in pieces])

        X = self._basis.design(map(gathered, columns))
        width = sum(coding.width for coding in X.interpolated)
        if is_whole and 0 < self.n_rows * width <= _MOST_CELLS_EXPANDED:
            X = X.expanded()
        self._progress.advance(pieces[-1][0] / len(self._y))
        subgroups = {name: gathered(codes.__getitem__) for name, codes in self._codes.items()}
        y, *others = (one and gathered(one.__getitem__) for one in (self._y, *self._others))
        return X.joined() if X.places else X.dense, y, subgroups or None, *others
