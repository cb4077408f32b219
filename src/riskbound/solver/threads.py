"""Choose a fit's threads, and keep BLAS on one if the fit is made of many small products.

More threads gain little on those. And if other work holds a core, every product waits for it,
which makes the fit several times slower.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from . import constants
from .design import DesignMatrix
from .pool import thread_pool

_CHANGING_LIMIT = threading.Lock()


@contextmanager
def suitable_threads(data: DesignMatrix) -> Iterator[None]:
    """Share a long table's passes among threads, and limit BLAS unless the rows are long."""
    least, most = constants.THREADED_CELLS
    wide = data.row_cells > constants.THREADED_COLUMNS
    # Parts are visited on threads of their own.
    is_whole = data.parts.is_whole
    if is_whole and data.n_rows >= constants.FEWEST_ROWS_THREADED and not wide:
        with thread_pool(_count_threads(data.n_jobs)), _one_blas_thread():
            yield
    elif is_whole and (wide or not least <= data.n_rows * data.row_cells <= most):
        yield
    else:
        with _one_blas_thread():
            yield


def _count_threads(n_jobs: int | None) -> int:
    if n_jobs is None:
        # BLAS's count follows OMP_NUM_THREADS, threadpoolctl, and joblib's share for a worker.
        allowed = min((library.num_threads for library in _blas().lib_controllers), default=1)
        return int(min(allowed or 1, constants.MOST_THREADS))
    return n_jobs if n_jobs > 0 else (os.cpu_count() or 1) + 1 + n_jobs


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """Set the limit, which is usually for the whole process.

    Only the thread that set it may lift it. So a fit that finds it set leaves it alone, and does
    not restore it later.
    """
    limit = ExitStack()
    try:
        with _CHANGING_LIMIT:
            if threaded := _threaded_libraries():
                limit.enter_context(_blas().select(filepath=threaded).limit(limits=1))
                if _threaded_libraries() == threaded:
                    # Another thread holds a limit of its own, which must not outlast it.
                    limit.close()
        yield
    finally:
        with _CHANGING_LIMIT:
            limit.close()


def _threaded_libraries() -> list[str]:
    return [library.filepath for library in _blas().lib_controllers if library.num_threads != 1]


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")
