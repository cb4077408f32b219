"""Cut a memory map or a Dask collection, and the columns that go with it, into blocks of rows."""

import math
import sys
from collections.abc import Callable, Mapping
from functools import partial
from itertools import accumulate, pairwise
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from riskbound.checks import InputError, check_aligned, is_dask, refuse_dask

from .row_order import are_persisted_apart, check_partition, check_shuffles

# A function of no arguments, or a Dask `Delayed`, that gives a tuple of columns of equal length.
Block: TypeAlias = Any

_BLOCK_BYTES = 2**25
_MOST_BLOCK_ROWS = 2**18
# Smaller maps, such as those that joblib hands to its workers, are read faster in one piece.
_SMALLEST_MAP_IN_PARTS = 2**28


def is_out_of_core(value: object) -> bool:
    """Say whether `value` is a Dask collection or a large memory map."""
    if isinstance(value, np.memmap):
        return value.nbytes >= _SMALLEST_MAP_IN_PARTS
    return is_dask(value)


def cut_into_blocks(
    columns: Mapping[str, Any], prepare: Callable[..., tuple[Any, ...]] | None = None
) -> list[Block]:
    """Return blocks with the same rows of every column, passed through `prepare` if it is given.

    The keys name the columns in errors, and the first column sets the blocks. The others may be
    arrays, frames, lists, Dask collections if the first is one, or dicts of those; or a number or
    None, which every block gets.
    """
    check_aligned(**columns)
    first = next(iter(columns.values()))
    flat = _flatten(columns)
    constants = {
        name: value if isinstance(value, Real) else None for name, value in columns.items()
    }
    frames = {
        path: are_persisted_apart(first, value)
        for path, value in list(flat.items())[1:]
        if _is_dask_frame(first) and _is_dask_frame(value)
    }
    assemble = partial(_assemble, constants, list(flat), frames, prepare)
    if is_dask(first):
        import dask

        pieces = _dask_pieces(flat)
        return [dask.delayed(assemble, pure=False)(k, *row) for k, row in enumerate(pieces)]
    n_rows = len(first)
    size = min(max(_BLOCK_BYTES * n_rows // max(first.nbytes, 1), 1024), _MOST_BLOCK_ROWS)
    edges = [*range(0, n_rows, size), n_rows]
    cuts = [_cut(value, path, edges) for path, value in flat.items()]
    return [partial(assemble, k, *row) for k, row in enumerate(zip(*cuts, strict=True))]


_Path: TypeAlias = tuple[str, ...]


def _flatten(columns: Mapping[str, Any]) -> dict[_Path, Any]:
    flat: dict[_Path, Any] = {}
    for name, value in columns.items():
        if isinstance(value, Mapping):
            flat.update({(name, key): column for key, column in value.items()})
        elif value is not None and not isinstance(value, Real):
            flat[name,] = value
    return flat


def _assemble(
    constants: dict[str, Any],
    paths: list[_Path],
    frames: dict[_Path, bool],
    prepare: Callable[..., tuple[Any, ...]] | None,
    index: int,
    *pieces: Any,
) -> tuple[Any, ...]:
    """Make a block. `frames` says of each further Dask frame whether it was persisted apart."""
    columns, name = dict(constants), paths[0][0]
    for path, piece in zip(paths, pieces, strict=True):
        if (length := _length(piece)) != _length(pieces[0]):
            raise InputError(
                f"Partition {index} has {_length(pieces[0]):,} rows of {name} but {length:,} "
                f"of {path[0]}. Take both from one table, or repartition them alike."
            )
        if path in frames:
            check_partition(index, f"{name} and {path[0]}", pieces[0], piece, is_apart=frames[path])
        columns[path[0]] = piece if len(path) == 1 else {**(columns[path[0]] or {}), path[1]: piece}
    block = tuple(columns.values())
    return block if prepare is None or not _length(pieces[0]) else prepare(*block)


def _dask_pieces(flat: dict[_Path, Any]) -> list[tuple[Any, ...]]:
    """Return each partition's pieces, cutting anew those columns that are cut differently."""
    import dask

    flat = {path: _whole_rows(value) for path, value in flat.items()}
    first = next(iter(flat.values()))
    partitions = {path: _partitions(value) for path, value in flat.items() if is_dask(value)}
    check_shuffles(
        {_name(p): partitions[p][0].__dask_graph__() if p in partitions else {} for p in flat}
    )
    sizes = known_sizes(first) or _check_against_memory(flat, partitions)
    cuts = []
    for path, value in flat.items():
        if is_dask(value) and _cut_alike(first, value):
            cuts.append(partitions[path])
            continue
        sizes = sizes or count_rows(next(iter(partitions.values())))
        edges = [0, *accumulate(sizes)]
        if not is_dask(value):
            pieces = _cut(value, path, edges)
            cuts.append([dask.delayed(piece, traverse=False) for piece in pieces])
            continue
        own_edges = [0, *accumulate(known_sizes(value) or count_rows(partitions[path]))]
        _check_length(own_edges[-1], path, edges)
        cuts.append(_recut(partitions[path], own_edges, edges))
    return list(zip(*cuts, strict=True))


def _check_against_memory(
    flat: dict[_Path, Any], partitions: dict[_Path, list[Any]]
) -> tuple[int, ...] | None:
    """Compare a Dask frame's index with any in memory, and return its partitions' sizes."""
    import dask

    path, first = next(iter(flat.items()))
    in_memory = {_name(p): v for p, v in flat.items() if hasattr(v, "iloc") and not is_dask(v)}
    if not (in_memory and _is_dask_frame(first)):
        return None
    indexes = dask.compute(*(partition.index for partition in partitions[path]))
    labels = sys.modules["pandas"].DataFrame(index=indexes[0].append(list(indexes[1:])))
    check_aligned(**{_name(path): labels}, **in_memory)
    return tuple(map(len, indexes))


def _name(path: _Path) -> str:
    return path[0] + "".join(f"[{key!r}]" for key in path[1:])


def _is_dask_frame(value: Any) -> bool:
    return is_dask(value) and hasattr(value, "loc")


def _whole_rows(value: Any) -> Any:
    if is_dask(value) and len(getattr(value, "numblocks", ())) == 2 and value.numblocks[1] > 1:
        return value.rechunk({1: -1})
    return value


def known_sizes(value: Any) -> tuple[int, ...] | None:
    """Return the number of rows in each partition of a Dask collection, if it knows them."""
    sizes: Any = value.chunks[0] if hasattr(value, "numblocks") else (math.nan,)
    return None if any(map(math.isnan, sizes)) else sizes


def _cut_alike(first: Any, other: Any) -> bool:
    """Sizes that are not known are taken to agree, and checked when the blocks are made."""
    sizes = known_sizes(first), known_sizes(other)
    return first.npartitions == other.npartitions and (None in sizes or sizes[0] == sizes[1])


def _partitions(value: Any) -> list[Any]:
    # Optimised apart, X and y would each repeat their common steps, and a shuffle among those
    # could leave their rows in different orders.
    pieces = value.to_delayed(optimize_graph=False)
    return list(pieces.ravel() if isinstance(pieces, np.ndarray) else pieces)


def count_rows(partitions: list[Any]) -> tuple[int, ...]:
    """Compute the number of rows in each of some delayed partitions."""
    import dask

    return tuple(dask.compute(*map(dask.delayed(_length), partitions)))


def _recut(partitions: list[Any], own_edges: list[int], edges: list[int]) -> list[Any]:
    import dask

    def piece(start: int, stop: int) -> Any:
        low = min(int(np.searchsorted(own_edges, start, side="right")), len(partitions)) - 1
        high = max(int(np.searchsorted(own_edges, stop)), low + 1)
        offset = own_edges[low]
        return dask.delayed(_join)(partitions[low:high], start - offset, stop - offset)

    return [piece(start, stop) for start, stop in pairwise(edges)]


def _join(pieces: list[Any], start: int, stop: int) -> Any:
    if hasattr(pieces[0], "iloc"):
        return sys.modules["pandas"].concat(pieces).iloc[start:stop]
    return np.concatenate(pieces)[start:stop]


def _cut(value: Any, path: _Path, edges: list[int]) -> list[Any]:
    refuse_dask(value, path[0])
    if not hasattr(value, "__len__") or isinstance(value, str):
        raise TypeError(f"{path[0]} must have one value for each row; got {value!r:.60}.")
    _check_length(_length(value), path, edges)
    rows = getattr(value, "iloc", value)
    return [rows[start:stop] for start, stop in pairwise(edges)]


def _check_length(length: int, path: _Path, edges: list[int]) -> None:
    if length != edges[-1]:
        raise InputError(f"{path[0]} has {length:,} values, but there are {edges[-1]:,} rows.")


def _length(piece: Any) -> int:
    return int(piece.shape[0]) if hasattr(piece, "shape") else len(piece)
