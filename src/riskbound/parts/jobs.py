"""Run a job on blocks of rows: in one pass, or in as many as it needs."""

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import reduce
from itertools import accumulate
from typing import TYPE_CHECKING, Any, Protocol

from numpy.typing import NDArray

from riskbound.checks import InputError, is_dask, rows_placed

from .base import T
from .sources import Block, count_rows, cut_into_blocks, known_sizes

if TYPE_CHECKING:
    from .store import Layout
    from .tasks import TaskBatch

_MOST_THREADS = 8
_MEMORY = 2**30
_FAN_IN = 8


class PartStore(Protocol):
    """Whatever holds the parts: a `Store`, or a cluster of them."""

    def layouts(self) -> "dict[int, Layout]": ...

    def place(self, first_rows: dict[int, int]) -> None: ...

    def visit(self, batch: "TaskBatch") -> Any: ...


def run_in_parts(
    job: Callable[..., T],
    blocks: Sequence[Block],
    *,
    client: Any = None,
    memory: float = _MEMORY,
) -> T:
    """Hold the blocks as parts, and return ``job(parts, *columns)``.

    Each block is made once. If a worker is lost, the blocks are made and the job is run again.

    Parameters
    ----------
    job : callable
        Given a `Parts`, and a handle for each column, or None for a column that is None.
    blocks : sequence
        Functions of no arguments, or Dask `Delayed`, that each give a tuple of columns.
    client : distributed.Client, optional
        The cluster that holds the parts. Dask's blocks go to its default client, if it has one.
        Otherwise this process holds them.
    memory : float
        The bytes that this process may hold; the rest goes to a temporary file.
    """
    if client is None and blocks and is_dask(blocks[0]):
        client = _default_client()
    if client is not None:
        from .cluster import run_on_cluster

        return run_on_cluster(client, blocks, lambda cluster: _run(job, cluster))

    from .spill import SpillStore
    from .store import Store

    with closing(Store(SpillStore(memory), _count_threads())) as store:
        if blocks and is_dask(blocks[0]):
            import dask

            add = dask.delayed(store.add, pure=False)
            dask.compute(*(add(*pair) for pair in enumerate(blocks)), scheduler="threads")
        else:
            for index, block in enumerate(blocks):
                store.add(index, block())
        return _run(job, store)


def fold_blocks(work: Callable[..., T], merge: Callable[[T, T], T], blocks: Sequence[Block]) -> T:
    """Return ``work(*columns)`` merged over the blocks that have rows, in order and in one pass."""

    def merged(*results: T | None) -> T | None:
        found = [result for result in results if result is not None]
        return reduce(merge, found) if found else None

    def worked(index: int, first_row: int | None, columns: tuple[Any, ...]) -> T | None:
        try:
            with rows_placed(first_row, index):
                return work(*columns) if columns[0].shape[0] else None
        except (InputError, TypeError) as error:
            vars(error)["partition"] = index
            raise

    total: T | None = None
    if blocks and is_dask(blocks[0]):
        import dask

        level = [dask.delayed(worked)(k, None, block) for k, block in enumerate(blocks)]
        while len(level) > 1:
            starts = range(0, len(level), _FAN_IN)
            level = [dask.delayed(merged)(*level[k : k + _FAN_IN]) for k in starts]
        try:
            total = level[0].compute()
        except (InputError, TypeError) as error:
            if (k := vars(error).get("partition")) is None:
                raise
            # Only a failure pays for counting the rows before it. The block then fails again,
            # and names its bad row by the place in the whole table.
            first_row = sum(count_rows([block[0] for block in blocks[:k]]))
            try:
                dask.delayed(worked)(k, first_row, blocks[k]).compute()
            except (InputError, TypeError) as placed:
                raise placed from None
            raise
    else:
        first_row = 0
        for index, block in enumerate(blocks):
            columns = block()
            total = merged(total, worked(index, first_row, columns))
            first_row += columns[0].shape[0]
    if total is None:
        raise _no_rows()
    return total


def map_blocks(work: Callable[..., Any], columns: Mapping[str, Any], example: NDArray[Any]) -> Any:
    """Return a lazy Dask array of ``work(*columns)`` on each block, with rows like `example`."""
    import dask
    import dask.array

    def worked(index: int, start: float, block: tuple[Any, ...]) -> Any:
        with rows_placed(None if math.isnan(start) else int(start), index):
            return work(*block) if block[0].shape[0] else example[:0]

    blocks = cut_into_blocks(columns)
    sizes = known_sizes(next(iter(columns.values()))) or [math.nan] * len(blocks)
    starts = list(accumulate(sizes, initial=0))
    arrays = [
        dask.array.from_delayed(
            dask.delayed(worked)(index, starts[index], block),
            (size, *example.shape[1:]),
            meta=example[:0],
        )
        for index, (block, size) in enumerate(zip(blocks, sizes, strict=True))
    ]
    return dask.array.concatenate(arrays)


def _run(job: Callable[..., T], store: PartStore) -> T:
    from .store import Failure
    from .tasks import ManyParts

    def send(batch: "TaskBatch") -> Any:
        result = store.visit(batch)
        if isinstance(result, Failure):
            raise result.error
        return result

    layouts = dict(sorted(store.layouts().items()))
    if not layouts:
        raise _no_rows()
    starts = accumulate((layout.n_rows for layout in layouts.values()), initial=0)
    store.place(dict(zip(layouts, starts, strict=False)))
    parts, given = ManyParts(send), next(iter(layouts.values())).given
    handles = [parts.new_handle() for _ in given]
    return job(
        parts, *(h if is_given else None for h, is_given in zip(handles, given, strict=True))
    )


def _default_client() -> Any:
    try:
        return sys.modules["distributed"].get_client()
    except (KeyError, ValueError):
        return None


def _count_threads() -> int:
    from joblib import cpu_count  # Unlike Python's, it knows a container's limit.

    return min(int(cpu_count()), _MOST_THREADS)


def _no_rows() -> InputError:
    return InputError("The data have no rows; give at least one.")
