"""Threads that share the runs of a pass over the rows.

Runs are cut alike for any number of threads, and their results are used in order, so the answer
is the same to the last digit. Each thread takes the next run when it is free, so one that waits
for a busy core holds up little.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

_HELPERS: ContextVar[tuple[ThreadPoolExecutor, int] | None] = ContextVar("helpers", default=None)


@contextmanager
def thread_pool(n_threads: int) -> Iterator[None]:
    """Let `map_runs` use this many threads, of which the caller's is one."""
    if n_threads < 2:
        yield
        return
    with ThreadPoolExecutor(n_threads - 1) as pool:
        token = _HELPERS.set((pool, n_threads - 1))
        try:
            yield
        finally:
            _HELPERS.reset(token)


def map_runs(work: Callable[[slice], T], runs: Sequence[slice]) -> list[T]:
    """Return the result of each run, in order."""
    if len(runs) < 2 or (helpers := _HELPERS.get()) is None:
        return list(map(work, runs))
    results: list[Any] = [None] * len(runs)
    waiting, handling = iter(range(len(runs))), np.geterr()

    def take_runs() -> None:
        with np.errstate(**handling):
            for at in waiting:
                results[at] = work(runs[at])

    pool, n_helpers = helpers
    tasks = [pool.submit(take_runs) for _ in range(min(n_helpers, len(runs) - 1))]
    take_runs()
    for task in tasks:
        if not task.cancel():
            task.result()
    return results
