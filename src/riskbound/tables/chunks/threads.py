"""Work on several chunks at once. NumPy and polars leave the interpreter free while they run."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import polars as pl

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
# Each thread adds a chunk's worth of memory.
_MOST_THREADS = 4
_NAME = "riskbound-chunks"


def in_parallel(work: Callable[[_Item], _Result], items: Sequence[_Item]) -> Iterator[_Result]:
    """Like `map`, in order, but working a few items ahead."""
    n_threads = min(pl.thread_pool_size(), _MOST_THREADS, len(items))
    if n_threads < 2 or threading.current_thread().name.startswith(_NAME):
        yield from map(work, items)
        return
    with ThreadPoolExecutor(n_threads, _NAME) as pool:
        started: deque[Future[_Result]] = deque()
        for item in items:
            started.append(pool.submit(work, item))
            if len(started) > n_threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
