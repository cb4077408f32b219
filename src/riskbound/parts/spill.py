"""Keep values in memory up to a limit, and the rest in a temporary file."""

import mmap
import pickle
import tempfile
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable
from typing import IO, Any, TypeAlias

import numpy as np

# Returns a stored value. Its space is freed when this, and all that it returned, are gone.
Loader: TypeAlias = Callable[[], Any]

_SMALLEST_ON_DISK = 4096
_ALIGNMENT = 64


class SpillStore:
    """Holds values for several threads.

    The file has no name, so nothing is left of it however the process ends. While
    `is_memory_low` returns true, values go to the file however much of `memory` is left.
    """

    def __init__(
        self, memory: float, folder: str | None = None, is_memory_low: Callable[[], bool] = bool
    ) -> None:
        self._free_bytes, self._folder, self._is_memory_low = memory, folder, is_memory_low
        self._lock, self._end = threading.RLock(), 0
        self._file: IO[bytes] | None = None
        self._free_offsets: dict[int, list[int]] = defaultdict(list)

    def put(self, value: Any) -> Loader:
        """Store a value. One that goes to disk is read back only as far as it is used."""
        if isinstance(value, np.memmap) and value.filename:
            return lambda: np.asarray(value)
        if isinstance(value, np.ndarray) and (loader := self._keep(value, value.nbytes)):
            return loader
        buffers: list[pickle.PickleBuffer] = []
        header = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
        pieces = [memoryview(header), *(buffer.raw() for buffer in buffers)]
        return self._keep(value, sum(map(len, pieces))) or self._write(pieces)

    def close(self) -> None:
        """Delete the file."""
        if self._file is not None:
            self._file.close()

    __del__ = close

    def _keep(self, value: Any, size: int) -> Loader | None:
        if size > _SMALLEST_ON_DISK and (size > self._free_bytes or self._is_memory_low()):
            return None

        def loader() -> Any:
            return value

        self._add_free(-size)
        weakref.finalize(loader, self._add_free, size)
        return loader

    def _add_free(self, size: int) -> None:
        with self._lock:
            self._free_bytes += size

    def _write(self, pieces: list[memoryview]) -> Loader:
        spans, stop = [], 0
        for piece in pieces:
            start = _round_up(stop, _ALIGNMENT)
            spans.append(slice(start, stop := start + len(piece)))
        size = _round_up(stop, mmap.ALLOCATIONGRANULARITY)
        with self._lock:
            file = self._file = self._file or tempfile.TemporaryFile(buffering=0, dir=self._folder)  # noqa: SIM115
            free = self._free_offsets[size]
            offset, self._end = (free.pop(), self._end) if free else (self._end, self._end + size)
            for span, piece in zip(spans, pieces, strict=True):
                self._write_at(file, offset + span.start, piece)
        loader = _Region(file, offset, spans)
        weakref.finalize(loader, free.append, offset)
        return loader

    def _write_at(self, file: IO[bytes], offset: int, data: memoryview) -> None:
        try:
            file.seek(offset)
            while data:
                data = data[file.write(data) :]
        except OSError as error:
            folder = self._folder or tempfile.gettempdir()
            reason = f"{error.strerror}; set TMPDIR to a folder with room for the rows"
            raise OSError(error.errno, reason, folder) from error


class _Region:
    """A pickle in the file: its header and then its arrays, each at a span past `offset`."""

    def __init__(self, file: IO[bytes], offset: int, spans: list[slice]) -> None:
        self._file, self._offset, self._spans = file, offset, spans

    def __call__(self) -> Any:
        size = max(span.stop for span in self._spans if span.stop > span.start)
        pages = _Pages(self._file.fileno(), size, offset=self._offset, access=mmap.ACCESS_COPY)
        pages.region = self
        header, *arrays = (memoryview(pages)[span] for span in self._spans)
        return pickle.loads(header, buffers=arrays)


class _Pages(mmap.mmap):
    """A mapping that keeps its region from being written over."""

    region: _Region


def _round_up(number: int, unit: int) -> int:
    return -(-number // unit) * unit
