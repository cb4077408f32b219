"""Keep BLAS on one thread for fits that are made of many small products.

More threads gain little on those. And if other work holds a core, every product waits for it,
which makes the fit several times slower.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from .design import DesignMatrix

_TOO_SMALL_TO_BE_SPLIT = 10_000
_LARGE = 2**25
_WIDE = 256


class _SharedLimit:
    """The limit is for the whole process, so the last of any concurrent fits lifts it."""

    def __init__(self) -> None:
        self._lock, self._holders = threading.Lock(), 0
        self._lowered: list[tuple[Any, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                # `limit` would first describe every library, in a twentieth of a small fit's time.
                counts = ((library, library.num_threads) for library in _blas_libraries())
                self._lowered = [(library, count) for library, count in counts if count != 1]
                for library, _ in self._lowered:
                    library.set_num_threads(1)
            self._holders += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                for library, count in self._lowered:
                    library.set_num_threads(count)


_ONE_THREAD = _SharedLimit()


@contextmanager
def suitable_threads(data: DesignMatrix) -> Iterator[None]:
    """Limit BLAS to one thread, unless the data are large or their rows long."""
    cells = data.n_rows * data.row_cells
    harmless = cells < _TOO_SMALL_TO_BE_SPLIT or cells > _LARGE or data.row_cells > _WIDE
    # Parts are visited on threads of their own.
    if harmless and data.parts.is_whole:
        yield
    else:
        with _ONE_THREAD:
            yield


@cache
def _blas_libraries() -> Any:
    return ThreadpoolController().select(user_api="blas").lib_controllers
