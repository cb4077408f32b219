"""Refuse a fit that cannot be held in memory, before anything large is allocated."""

import math
import os
from contextlib import suppress
from pathlib import Path

from riskbound.ambiguity import Sample
from riskbound.checks import InputError
from riskbound.solver.constants import LARGEST_MATRIX

# The float64 arrays that are alive at once: of each row's scores, and of the coefficients.
_ROW_ARRAYS = 8
_COEFFICIENT_ARRAYS = 12
# A process that has loaded NumPy has room for this, so smaller fits do not look up the limit.
_SURELY_FITS = 2**26
_OWN_CGROUPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def check_memory(n_features: int, n_scores: int, sample: Sample) -> None:
    """Refuse a fit if the solver's arrays alone would exceed `memory_limit`."""
    n_rows = sample.n_rows if sample.parts.is_whole else 0
    n_groups = 0 if sample.groups is None or n_features > LARGEST_MATRIX else sample.groups.count
    per_score = _ROW_ARRAYS * n_rows + (_COEFFICIENT_ARRAYS + 2 * n_groups) * n_features
    needed = 8 * n_scores * per_score
    if needed > _SURELY_FITS and needed > (memory := memory_limit()):
        raise InputError(
            f"Fitting {sample.n_rows:,} rows and {n_features:,} features with {n_scores:,} "
            f"score(s) a row needs about {needed / 2**30:,.1f} GiB, and this machine or container "
            f"has {memory / 2**30:,.1f}. Use fewer rows, features or classes."
        )


def memory_limit() -> float:
    """Return the bytes of the machine's memory, or a control group's limit if that is lower."""
    if not hasattr(os, "sysconf"):
        return math.inf
    limit = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    for line in _read(_OWN_CGROUPS).splitlines():
        _, controllers, own = line.split(":", 2)
        # Version 2 names no controllers. In both, the limit of any enclosing group applies too.
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        group = Path(own.lstrip("/"))
        for folder in (group, *group.parents):
            if (text := _read(_CGROUPS / controllers / folder / name)).isdigit():
                limit = min(limit, int(text))
    return limit


def _read(path: Path) -> str:
    with suppress(OSError):
        return path.read_text().strip()
    return ""
