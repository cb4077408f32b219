"""Parts that stay on the workers of a Dask cluster.

Each block becomes an actor, so Dask neither moves nor spills it, and frees it when the client
releases it or dies. A worker's actors share one `Store`, so a batch of tasks takes one message.
"""

import asyncio
import math
import pickle
import sys
import threading
import uuid
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache
from importlib.metadata import version
from itertools import cycle
from typing import Any
from weakref import WeakValueDictionary

import distributed
import numpy as np

from riskbound.checks import InputError, is_dask

from .base import T
from .sources import Block
from .spill import SpillStore
from .store import Layout, Store, merge_results
from .tasks import TaskBatch

_MOST_ATTEMPTS = 4
# Dask cannot spill an actor, and stops a worker at 80% of its limit. The rest is for the blocks
# in transit, and for temporaries.
_SHARE_OF_MEMORY = 0.5

_stores: "WeakValueDictionary[tuple[str, str], _Store]" = WeakValueDictionary()
_stores_lock = threading.Lock()


class _WorkerLostError(ConnectionError):
    pass


def run_on_cluster(client: Any, blocks: Sequence[Block], job: Callable[["_Cluster"], T]) -> T:
    """Return the result of `job`, starting afresh whenever a worker is lost."""
    for attempt in range(1, _MOST_ATTEMPTS + 1):  # noqa: B007
        cluster = _Cluster(client)
        try:
            with _off_the_thread_pool(), client.as_current():
                cluster.hold(blocks)
                return job(cluster)
        except _WorkerLostError as error:
            cause = error.__cause__
        except Exception:
            cluster.empty()
            raise
        finally:
            cluster.release()
    raise ConnectionError(
        f"A worker was lost in each of {attempt} attempts. If it ran out of memory, use smaller "
        "partitions."
    ) from cause


def _off_the_thread_pool() -> AbstractContextManager[Any]:
    """Inside a task, give up the worker's thread, which the blocks may need."""
    in_task = hasattr(distributed.worker.thread_state, "key")
    return distributed.worker_client() if in_task else nullcontext()


class _Cluster:
    def __init__(self, client: Any) -> None:
        self._client, self._token = client, uuid.uuid4().hex
        self._actors: list[Any] = []
        self._layouts: dict[str, dict[int, Layout]] = {}

    def hold(self, blocks: Sequence[Block]) -> None:
        client = self._client
        client.wait_for_workers(1)
        workers = self._check_versions()
        try:
            if blocks and is_dask(blocks[0]):
                self._hold_in_place(blocks)
            else:
                self._send(blocks, workers)
            distributed.wait(self._actors)
            for actor in self._actors:
                if actor.status != "finished":
                    actor.result()
        except Exception as error:
            if set(workers) <= client.nthreads().keys():
                raise
            raise _WorkerLostError from error
        found = self._ask(None, _Store.describe)
        if sum(count for count, _ in found.values()) != len(blocks):
            raise _WorkerLostError
        self._layouts = {worker: layouts for worker, (_, layouts) in found.items() if layouts}

    def empty(self) -> None:
        """Free the parts now, as an error's traceback may keep a store alive on its worker."""
        with suppress(Exception):
            self._ask(list(self._layouts), Store.close)

    def release(self) -> None:
        for actor in self._actors:
            actor.release()

    def layouts(self) -> dict[int, Layout]:
        return {k: layout for layouts in self._layouts.values() for k, layout in layouts.items()}

    def place(self, first_rows: dict[int, int]) -> None:
        self._ask(list(self._layouts), Store.place, first_rows)

    def visit(self, batch: TaskBatch) -> Any:
        results = self._ask(list(self._layouts), Store.visit, batch)
        return merge_results(map(results.get, self._layouts), pickle.loads(batch.merge))

    def _check_versions(self) -> list[str]:
        """Return the workers. Work travels as bytecode, so they must run what this process does."""
        try:
            found = self._client.run(_versions)
        except OSError as error:
            raise _WorkerLostError from error
        for worker, versions in found.items():
            if versions != _versions():
                raise InputError(
                    f"The worker at {worker} has {versions}, but this process has {_versions()}. "
                    "Install the same on both."
                )
        return list(found)

    def _hold_in_place(self, blocks: Sequence[Block]) -> None:
        """Keep each block on the worker that made it. By default Dask spreads actors evenly."""
        client = self._client
        indices = {
            future: index
            for index, future in enumerate(client.compute(blocks, optimize_graph=False))
        }
        for batch in distributed.as_completed(indices).batches():
            places = client.who_has(batch)
            for future in batch:
                if future.status != "finished":
                    future.result()
                self._make_actor(indices.pop(future), future, places.get(future.key))

    def _make_actor(self, index: int, block: Any, workers: list[str] | None) -> None:
        # If that worker is lost, the task must run elsewhere and not wait for it.
        place = {"workers": workers[:1], "allow_other_workers": True} if workers else {}
        self._actors.append(
            self._client.submit(
                _BlockActor, self._token, index, block, actor=True, priority=1, **place
            )
        )

    def _send(self, blocks: Sequence[Block], workers: list[str]) -> None:
        """Make the blocks here and send them to the workers in turn, a few at a time."""
        client = self._client
        for (index, block), worker in zip(enumerate(blocks), cycle(workers)):
            [columns] = client.scatter([block()], workers=[worker], hash=False)
            self._make_actor(index, columns, [worker])
            distributed.wait(self._actors[-2 * len(workers) :][:1])

    def _ask(self, workers: list[str] | None, method: Any, *args: Any) -> dict[str, Any]:
        """Call a method of each worker's store. Errors in users' work come back as results."""
        try:
            answers = self._client.run(_call, self._token, method, args, workers=workers)
        except (OSError, KeyError) as error:
            raise _WorkerLostError from error
        if workers is not None and not all(answers.get(worker) for worker in workers):
            raise _WorkerLostError
        return {worker: answer[0] for worker, answer in answers.items() if answer}


class _Store(Store):
    """Also counts the blocks that it was given, empty ones too, so that a loss shows."""

    def __init__(self, worker: Any) -> None:
        limit = _SHARE_OF_MEMORY * (worker.memory_manager.memory_limit or math.inf)
        used = worker.monitor.get_process_memory
        spill = SpillStore(limit, worker.local_directory, lambda: used() > limit)
        super().__init__(spill, worker.state.nthreads)
        self.indices: set[int] = set()

    def describe(self) -> tuple[int, dict[int, Layout]]:
        return len(self.indices), self.layouts()


class _BlockActor:
    def __init__(self, token: str, index: int, columns: tuple[Any, ...]) -> None:
        worker = distributed.get_worker()
        with _stores_lock:
            store = _stores.get((token, worker.address)) or _Store(worker)
            _stores[token, worker.address] = self._store = store
        store.add(index, tuple(map(_aligned, columns)))
        store.indices.add(index)


@cache
def _versions() -> str:
    return f"riskbound {version('riskbound')} on Python {sys.version_info[0]}.{sys.version_info[1]}"


def _aligned(column: Any) -> Any:
    """An array that came over the network may be unaligned, and BLAS cannot read those."""
    is_unaligned = isinstance(column, np.ndarray) and not column.flags.aligned
    return column.copy("K") if is_unaligned else column


async def _call(token: str, method: Any, args: tuple[Any, ...], dask_worker: Any) -> list[Any]:
    store = _stores.get((token, dask_worker.address))
    return [] if store is None else [await asyncio.to_thread(method, store, *args)]
