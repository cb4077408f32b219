"""A value for each chunk of a table's rows. A small table is a single chunk."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from riskbound.parts.spill import SpillStore
from riskbound.progress import Progress

from .threads import in_parallel

Mask: TypeAlias = NDArray[np.bool_]
T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
_ROWS_JOINED = 2**19


class Chunked(Generic[T_co]):
    """Values that are made or fetched each time they are asked for, so take no memory meanwhile.

    `store` is where `kept` puts values: in memory while there is room, and then on disk.
    """

    def __init__(self, fetch: Callable[[int], T_co], n_chunks: int, store: SpillStore) -> None:
        self._fetch, self._n_chunks, self._store = fetch, n_chunks, store

    def __len__(self) -> int:
        return self._n_chunks

    def __getitem__(self, index: int) -> T_co:
        return self._fetch(index)

    def __iter__(self) -> Iterator[T_co]:
        return map(self._fetch, range(self._n_chunks))

    def ahead(self) -> Iterator[T_co]:
        """Iterate, making the next few values meanwhile. This pays where each takes long."""
        return in_parallel(self._fetch, range(self._n_chunks))

    def alike(self, fetch: Callable[[int], T]) -> "Chunked[T]":
        """Return other values for the same chunks, given the chunk's index."""
        return Chunked(fetch, self._n_chunks, self._store)

    def hold(self, values: Iterable[T]) -> "Chunked[T]":
        """Store one value for each chunk."""
        loaders = list(map(self._store.put, values))
        return Chunked(lambda index: loaders[index](), len(loaders), self._store)

    def kept(self) -> "Chunked[T_co]":
        """Make every value now, so that none is made twice."""
        return self.hold(self.ahead())

    def pick(self, indices: list[int]) -> "Chunked[T_co]":
        """Return some of the chunks."""
        return Chunked(lambda index: self._fetch(indices[index]), len(indices), self._store)

    def where(self, rows: "Chunked[Mask]") -> "Chunked[T_co]":
        """Return the entries of just these rows. A chunk may be left with none."""
        return each(lambda values, mask: values if mask.all() else _taken(values, mask), self, rows)

    def whole(self: "Chunked[NDArray[Any]]") -> NDArray[Any]:
        """Return all the entries as one array, which must fit in memory."""
        return np.concatenate(list(map(np.array, self)))

    def __invert__(self: "Chunked[Mask]") -> "Chunked[Mask]":
        return each(np.logical_not, self)

    def __and__(self: "Chunked[Mask]", other: "Chunked[Mask]") -> "Chunked[Mask]":
        return each(np.logical_and, self, other)


class RowSelection:
    """Some rows of a table, as the chunks that have any of them."""

    def __init__(self, rows: Chunked[Mask]) -> None:
        self.rows = rows.hold(rows)
        sizes = list(map(np.count_nonzero, self.rows))
        self._chunks = [index for index, size in enumerate(sizes) if size]
        self._size = int(sum(sizes))

    def __len__(self) -> int:
        return self._size

    def of(self, column: Chunked[T]) -> Chunked[T]:
        """Return a column's entries for these rows."""
        return column.where(self.rows).pick(self._chunks)

    def gather(self, column: Chunked[NDArray[Any]]) -> NDArray[Any]:
        """Return a column's entries for these rows as one array, which must fit in memory."""
        return self.of(column).whole()

    def in_table(self, marks: Chunked[Mask]) -> Chunked[Mask]:
        """Turn a mask of these rows into one of the whole table."""
        positions = {index: position for position, index in enumerate(self._chunks)}

        def spread(index: int) -> Mask:
            mask = self.rows[index].copy()
            if index in positions:
                mask[self.rows[index]] = marks[positions[index]]
            return mask

        return self.rows.alike(spread)


def each(work: Callable[..., T], *columns: Chunked[Any]) -> Chunked[T]:
    """Apply `work` to the columns' values, chunk by chunk, whenever the result is asked for."""
    return columns[0].alike(lambda index: work(*(column[index] for column in columns)))


def advancing(column: Chunked[T], progress: Progress) -> Chunked[T]:
    """Return the same values, which show how far a pass over them has come."""

    def fetch(index: int) -> T:
        progress.advance(index / len(column))
        return column[index]

    return column.alike(fetch)


def joined(*columns: Chunked[NDArray[Any]]) -> list[Chunked[NDArray[Any]]]:
    """Join neighbouring chunks, for work that has a high cost for each."""
    runs, room = list[list[int]](), 0
    for index, size in enumerate(map(len, columns[0])):
        if size > room:
            runs.append([])
            room = _ROWS_JOINED
        runs[-1].append(index)
        room -= size

    def join(column: Chunked[NDArray[Any]]) -> Chunked[NDArray[Any]]:
        return Chunked(lambda run: column.pick(runs[run]).whole(), len(runs), column._store)

    return list(map(join, columns))


def total(work: Callable[..., Any], *columns: Chunked[Any]) -> Any:
    """Return the sum of `work` over the chunks."""
    return sum(each(work, *columns))


def count(rows: Chunked[Mask]) -> int:
    """Count the rows that are marked."""
    return int(total(np.count_nonzero, rows))


def any_row(rows: Chunked[Mask]) -> bool:
    """Say whether any row is marked."""
    return any(mask.any() for mask in rows)


def _taken(values: Any, mask: Mask) -> Any:
    # Positions are several times quicker than a mask that changes at random.
    return values[np.flatnonzero(mask)]
