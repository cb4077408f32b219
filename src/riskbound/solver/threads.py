"""Keep BLAS on one thread for fits that are made of many small products.

More threads gain little on those. And if other work holds a core, every product waits for it,
which makes the fit several times slower.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from . import constants
from .design import DesignMatrix

_CHANGING_LIMIT = threading.Lock()


@contextmanager
def suitable_threads(data: DesignMatrix) -> Iterator[None]:
    """Limit BLAS to one thread, unless the data are large or their rows long.

    The limit is usually for the whole process, and only the thread that set it may lift it. So
    a fit that finds it set leaves it alone, and does not restore it later.
    """
    least, most = constants.THREADED_CELLS
    wide = data.row_cells > constants.THREADED_COLUMNS
    harmless = wide or not least <= data.n_rows * data.row_cells <= most
    # Parts are visited on threads of their own.
    if harmless and data.parts.is_whole:
        yield
        return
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
