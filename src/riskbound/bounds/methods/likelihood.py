"""The exact empirical likelihood bound, which is never above Gaffke's lower bound.

Replace one copy of the largest value by the lower limit. The bound at z is the least mean of those
values under weights Q with −Σ ln(n·Q) ≤ z²/2. Its dual is a maximum over a shift t, and every t
errs on the safe side. The logarithms do not depend on z, so many levels cost no more than one.
"""

import math
from collections.abc import Callable

import numpy as np

from riskbound.bounds.summaries.spreading import spread_to_grid
from riskbound.checks import Floats

SHIFTS = 2.0 ** (np.arange(-48, 49) / 4)
_NODES = 1024
_SHIFTS_TRIED = 3


def likelihood_bounds(values: Floats, counts: Floats, low: float) -> Callable[[Floats], Floats]:
    """Return a function from levels z ≥ 0 to lower bounds on the mean, which hold with chance Φ(z).

    The values are at least `low`, and occur `counts` times. Any mean-preserving spread of the
    sample, with fractional counts, may stand in for it.
    """
    span = float(values.max(initial=low)) - low
    if span <= 0:
        return lambda z: np.full(np.shape(z), low)
    scale, n = 2.0 ** math.floor(math.log2(span)), float(counts.sum())
    values, counts = _on_few_nodes(values, counts)
    sums = log_sums(np.maximum(values - low, 0) / scale, counts) + replace_largest(span / scale)
    return lambda z: low + scale * bound_from_log_sums(sums, n, z)


def log_sums(gaps: Floats, counts: Floats) -> Floats:
    """Return at most Σ ln(1 + gap/t) for each of `SHIFTS`, for gaps from 0 to about 1."""
    gaps, counts = _on_few_nodes(gaps, counts)
    sums: Floats = counts @ np.log1p(gaps[:, None] / SHIFTS)
    return sums


def _on_few_nodes(values: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """The logarithm is concave, so sharing a value between its neighbours only lowers the sums."""
    if values.size <= _NODES + 1:
        return values, counts
    if (low := values.min()) == (high := values.max()):
        return values[:1], counts.sum(keepdims=True)
    return np.linspace(low, high, _NODES + 1), spread_to_grid(values, counts, low, high, _NODES)


def replace_largest(gap: float) -> Floats:
    """Return the change in `log_sums` when this gap is replaced by 0."""
    return -np.log1p(gap / SHIFTS)


def bound_from_log_sums(sums: Floats, n: float, z: Floats | float) -> Floats:
    """Return the bound on the mean gap. The last axis of `sums` is that of `SHIFTS`."""
    exponents = (sums - np.square(z)[..., None] / 2) / n
    bounds: Floats = (SHIFTS * np.expm1(exponents)).max(axis=-1, initial=0.0)
    return bounds


def bounds_for_like_samples(sums: Floats, n: float, z: Floats) -> Floats:
    """Return a row of bounds for each row of `sums`, trying only shifts that suit their average."""
    exponents = (sums.mean(axis=0) - np.square(z)[:, None] / 2) / n
    tried = (SHIFTS * np.expm1(exponents)).argsort(axis=1)[:, -_SHIFTS_TRIED:]
    exponents = (sums[:, tried] - np.square(z)[:, None] / 2) / n
    bounds: Floats = (SHIFTS[tried] * np.expm1(exponents)).max(axis=-1, initial=0.0)
    return bounds
