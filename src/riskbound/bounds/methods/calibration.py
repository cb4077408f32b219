"""Bounds on the binned calibration error.

With ε the outcome minus the forecast, the error is the largest mean of σ·ε over all choices of a
sign σ for each bin. The population fixes the best choice, so an upper bound needs no union bound
over the choices. A lower bound does.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.special import ndtri

from riskbound.bounds.summaries.points import Points
from riskbound.checks import Floats

from .estimate import Estimate, from_lower, size_weight
from .likelihood import (
    SHIFTS,
    bound_from_log_sums,
    bounds_for_like_samples,
    log_sums,
    replace_largest,
)
from .ratios import second_share
from .samples import corners
from .strata import Strata


def calibration_error(
    bins: Sequence[Sequence[Points]], strata: Strata | None, counts: Floats
) -> Estimate:
    """Bound Σ |E[ε·1(bin)]|, from each bin's rows of (ε, 1, outcome) in each of one or two strata.

    With strata, `counts` are as in `second_share`.
    """
    seen = [parts for parts in bins if any(points.size for points in parts)]
    by_stratum = list(zip(*seen, strict=True))
    sizes = [sum(points.size for points in parts) for parts in by_stratum]
    sums = [_log_sums_by_signs(parts) for parts in by_stratum]
    share = 0.0
    if strata is not None:
        share, bracket = second_share(strata, counts)

    def means(delta: float, n_choices: int) -> Floats:
        """Bound the mean of 1 + σ·ε from below, for each choice of signs."""
        if strata is None:
            return bound_from_log_sums(sums[0], sizes[0], -ndtri(delta / n_choices))
        low, high, delta = bracket(delta)
        levels = corners(
            size_weight(sizes[0]) * strata.shares[0],
            size_weight(sizes[1]) * strata.shares[1],
            delta / n_choices,
        )
        first, second = (
            bounds_for_like_samples(one, max(n, 1), z)
            for one, n, z in zip(sums, sizes, levels, strict=True)
        )
        least: Floats = np.min([p * second + (1 - p) * first for p in (low, high)], axis=(0, 2))
        return least

    weights = np.array([1 - share, share])[: len(sizes)] / np.maximum(sizes, 1)
    totals = np.array([[points.totals[0] for points in parts] for parts in seen])
    return from_lower(
        float(np.abs(totals @ weights).sum()),
        sum(sizes),
        lambda delta: max(float(means(delta, 2 ** len(bins)).max()) - 1, 0.0),
        lambda delta: float(means(delta, 1).min()) - 1,
        "empirical likelihood",
        is_separate=strata is None,
    )


def _log_sums_by_signs(bins: Sequence[Points]) -> Floats:
    """Return `log_sums` of 1 + σ·ε without its largest value, with a row for each choice of σ."""
    by_sign = np.zeros((len(bins), 2, SHIFTS.size))
    largest = 0.0
    for (at, points), side in product(enumerate(bins), (0, 1)):
        values, counts, _ = points.combined((1 - 2 * side, 1, 0))
        by_sign[at, side], largest = log_sums(values, counts), values.max(initial=largest)
    choices = np.array(list(product((0, 1), repeat=len(bins))))
    sums: Floats = by_sign[np.arange(len(bins)), choices].sum(axis=1) + replace_largest(largest)
    return sums
