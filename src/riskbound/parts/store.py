"""The parts that one process holds, and the running of tasks on them."""

import pickle
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from riskbound.checks import rows_placed

from .spill import Loader, SpillStore
from .tasks import TaskBatch, read_work


class Layout(NamedTuple):
    """A part's number of rows, and which of its columns were given."""

    n_rows: int
    given: tuple[bool, ...]


class Failure(NamedTuple):
    """The error of the part with this index."""

    part: int
    error: Exception


@dataclass
class _Part:
    index: int
    layout: Layout
    first_row: int | None = None
    loaders: dict[int, Loader] = field(default_factory=dict)


class Store:
    """Holds parts, each with its columns under the keys 0, 1, …, and runs tasks on threads."""

    def __init__(self, spill: SpillStore, n_threads: int) -> None:
        self._spill = spill
        self._pool = ThreadPoolExecutor(n_threads) if n_threads > 1 else None
        self._parts: dict[int, _Part] = {}

    def add(self, index: int, columns: tuple[Any, ...]) -> None:
        """Hold a block as a part, unless it has no rows."""
        if n_rows := columns[0].shape[0]:
            layout = Layout(n_rows, tuple(column is not None for column in columns))
            loaders = dict(enumerate(map(self._spill.put, columns)))
            self._parts[index] = _Part(index, layout, None, loaders)

    def layouts(self) -> dict[int, Layout]:
        """Describe each part."""
        return {index: part.layout for index, part in self._parts.items()}

    def place(self, first_rows: dict[int, int]) -> None:
        """Learn where each part begins, so that errors can name a row of the whole table."""
        for index, part in self._parts.items():
            part.first_row = first_rows[index]

    def visit(self, batch: TaskBatch) -> Any:
        """Run a batch on every part. Return the merged results, or the first `Failure`."""
        parts = [self._parts[index] for index in sorted(self._parts)]
        apply = map if self._pool is None else self._pool.map
        results = apply(lambda part: self._visit_part(part, batch), parts)
        return merge_results(results, pickle.loads(batch.merge))

    def close(self) -> None:
        """Free everything."""
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)
        self._parts.clear()
        self._spill.close()

    def _visit_part(self, part: _Part, batch: TaskBatch) -> Any:
        values = {}

        def look_up(key: int) -> Any:
            if key not in values:
                values[key] = part.loaders[key]()
            return values[key]

        try:
            for task in batch.tasks:
                with np.errstate(**task.float_errors), rows_placed(part.first_row, part.index):
                    result = read_work(task, look_up)()
                if task.keys:
                    values.update(zip(task.keys, result, strict=True))
            for key in batch.dropped:
                part.loaders.pop(key, None)
            for key in values.keys() - part.loaders.keys() - batch.dropped:
                part.loaders[key] = self._spill.put(values[key])
        except Exception as error:
            return Failure(part.index, error)
        return result


def merge_results(results: Iterable[Any], merge: Callable[[Any, Any], Any]) -> Any:
    """Merge results, unless there are failures: then return that of the earliest part."""

    def merged(first: Any, second: Any) -> Any:
        failures = [result for result in (first, second) if isinstance(result, Failure)]
        return min(failures, key=lambda failure: failure.part) if failures else merge(first, second)

    return reduce(merged, results)
