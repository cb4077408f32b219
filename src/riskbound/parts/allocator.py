"""Let a Dask worker reuse the memory of the arrays that it frees, while it holds parts.

Dask starts its workers with glibc told to hand freed memory straight back to the system. Every
temporary array then costs a page fault for each 4 KB, which is more than the arithmetic on it.
"""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_DEFAULT_MMAP_THRESHOLD, _LARGEST_MMAP_THRESHOLD = 2**17, 2**25


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Give glibc the limits that it would have chosen by itself, and put Dask's back afterwards."""
    trim = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    if not trim.isdigit() or platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_MMAP_THRESHOLD)
    libc.mallopt(_M_TRIM_THRESHOLD, 2 * _LARGEST_MMAP_THRESHOLD)
    try:
        yield
    finally:
        before = int(os.environ.get("MALLOC_MMAP_THRESHOLD_", _DEFAULT_MMAP_THRESHOLD))
        libc.mallopt(_M_MMAP_THRESHOLD, before)
        libc.mallopt(_M_TRIM_THRESHOLD, int(trim))
        libc.malloc_trim(0)
