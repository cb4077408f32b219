"""Work on several parts, queued until a result is needed and then sent as one batch."""

import io
import marshal
import pickle
from collections.abc import Callable
from importlib import import_module
from itertools import count
from types import CellType, FunctionType
from typing import Any, NamedTuple, NoReturn, cast

import cloudpickle
import numpy as np

from .base import WHOLE, Parts, T


class Task(NamedTuple):
    """A pickled function, and the keys under which its results are kept."""

    work: bytes
    keys: tuple[int, ...]
    float_errors: Any


class TaskBatch(NamedTuple):
    """Tasks to run on each part. The last one's results are merged, and `dropped` are freed."""

    tasks: list[Task]
    merge: bytes
    dropped: frozenset[int]


class Handle:
    """Stands for a value that each part holds its own share of, for as long as this lives."""

    def __init__(self, key: int, dropped: list[int]) -> None:
        self.key, self._dropped = key, dropped

    def __del__(self) -> None:
        self._dropped.append(self.key)

    def __array__(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("These rows are held in parts, and can be read only through `Parts`.")


class ManyParts(Parts):
    """Parts on each of which `send` runs a batch of tasks."""

    is_whole = False

    def __init__(self, send: Callable[[TaskBatch], Any]) -> None:
        self._send, self._keys = send, count()
        self._tasks: list[Task] = []
        self._dropped: list[int] = []

    def new_handle(self) -> Handle:
        """Return a handle with the next key, counting from zero."""
        return Handle(next(self._keys), self._dropped)

    def each(self, work: Callable[[], T]) -> T:
        return self.several(1, lambda: (work(),))[0]

    def several(self, count: int, work: Callable[[], T]) -> T:
        handles = tuple(self.new_handle() for _ in range(count))
        self._queue(work, tuple(handle.key for handle in handles))
        return cast(T, handles)

    def reduce(self, work: Callable[[], T], merge: Callable[[T, T], T]) -> T:
        self._queue(work, ())
        dropped = frozenset(self._dropped.pop() for _ in range(len(self._dropped)))
        tasks, self._tasks = self._tasks, []
        return cast(T, self._send(TaskBatch(tasks, cloudpickle.dumps(merge), dropped)))

    def _queue(self, work: Callable[[], Any], keys: tuple[int, ...]) -> None:
        stream = io.BytesIO()
        _Writer(stream).dump(work)
        self._tasks.append(Task(stream.getvalue(), keys, np.geterr()))

    def __reduce__(self) -> Any:
        return _whole, ()


def read_work(task: Task, look_up: Callable[[int], Any]) -> Callable[[], Any]:
    """Return a task's function, with `look_up` of each key in place of its handle."""
    reader = _Reader(io.BytesIO(task.work))
    reader.look_up = look_up
    return cast(Callable[[], Any], reader.load())


class _Writer(cloudpickle.Pickler):  # type: ignore[misc]
    def persistent_id(self, value: object) -> int | None:
        return value.key if type(value) is Handle else None

    def reducer_override(self, value: Any) -> Any:
        # Our own closures can import their globals on the worker. cloudpickle would list and
        # send those, which takes longer than most batches do.
        if type(value) is FunctionType and "<locals>" in value.__qualname__:
            module, cells = value.__globals__["__name__"], value.__closure__ or ()
            if module.startswith("riskbound.") and not (value.__defaults__ or value.__kwdefaults__):
                contents = [cell.cell_contents for cell in cells]
                return _closure, (module, marshal.dumps(value.__code__), contents)
        return super().reducer_override(value)


def _closure(module: str, code: bytes, contents: list[Any]) -> FunctionType:
    cells = tuple(map(CellType, contents))
    return FunctionType(marshal.loads(code), vars(import_module(module)), closure=cells)


class _Reader(pickle.Unpickler):
    look_up: Callable[[int], Any]

    def persistent_load(self, key: int) -> Any:
        return self.look_up(key)


def _whole() -> Parts:
    return WHOLE
