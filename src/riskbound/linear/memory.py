"""Refuse a fit that cannot be held in memory, before anything large is allocated."""

import os

from riskbound.ambiguity import Sample
from riskbound.checks import InputError
from riskbound.solver.constants import LARGEST_MATRIX

# The float64 arrays that are alive at once: of each row's scores, and of the coefficients.
_ROW_ARRAYS = 8
_COEFFICIENT_ARRAYS = 12


def check_memory(n_features: int, n_scores: int, sample: Sample) -> None:
    """Raise ValueError if the solver's arrays alone would exceed the machine's memory."""
    n_rows = sample.n_rows if sample.parts.is_whole else 0
    n_groups = 0 if sample.groups is None or n_features > LARGEST_MATRIX else sample.groups.count
    per_score = _ROW_ARRAYS * n_rows + (_COEFFICIENT_ARRAYS + 2 * n_groups) * n_features
    needed = 8 * n_scores * per_score
    if needed > 2**30 and needed > (memory := _physical_memory()):
        raise InputError(
            f"Fitting {sample.n_rows:,} rows and {n_features:,} features with {n_scores:,} "
            f"score(s) a row needs about {needed / 2**30:,.0f} GiB, and this machine has "
            f"{memory / 2**30:,.0f}. Use fewer rows, features or classes."
        )


def _physical_memory() -> float:
    if not hasattr(os, "sysconf"):
        return float("inf")
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
