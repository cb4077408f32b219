"""The exact empirical likelihood bound, which is never above Gaffke's lower bound.

Replace one copy of the largest value by the lower limit. The bound at z is the least mean of those
values under weights Q with −Σ ln(n·Q) ≤ z²/2. Its dual is a maximum over a shift t, and every t
errs on the safe side. The logarithms do not depend on z, so many levels cost no more than one.
"""

import math
from collections.abc import Callable

import numpy as np

from riskbound.checks import Floats

SHIFTS = 2.0 ** (np.arange(-48, 49) / 4)
_NODES = 1024
_SHIFTS_TRIED = 3


def likelihood_lower(values: Floats, counts: Floats, low: float, z: Floats) -> Floats:
    """Return a lower bound on the mean for each z ≥ 0, which holds with chance Φ(z).

    The values are at least `low`, and occur `counts` times. Any mean-preserving spread of the
    sample, with fractional counts, may stand in for it.
    """
    return likelihood_bounds(values, counts, low)(z)


def likelihood_bounds(values: Floats, counts: Floats, low: float) -> Callable[[Floats], Floats]:
    """Return `likelihood_lower` as a function of z, which no longer reads the values."""
    span = float(values.max(initial=low)) - low
    if span <= 0:
        return lambda z: np.full(np.shape(z), low)
    scale, n = 2.0 ** math.floor(math.log2(span)), float(counts.sum())
    sums = log_sums(np.maximum(values - low, 0) / scale, counts) + replace_largest(span / scale)
    return lambda z: low + scale * bound_from_log_sums(sums, n, z)


def log_sums(gaps: Floats, counts: Floats) -> Floats:
    """Return at most Σ ln(1 + gap/t) for each of `SHIFTS`, for gaps from 0 to about 1."""
    if gaps.size > _NODES and (span := float(np.ptp(gaps))) > 0:
        # The logarithm is concave, so sharing a value between its neighbours only lowers the sum.
        places = (gaps - gaps.min()) * (_NODES / span)
        below = np.minimum(places.astype(np.intp), _NODES - 1)
        above = np.bincount(below, counts * (places - below), _NODES)
        counts = np.append(np.bincount(below, counts, _NODES) - above, 0) + np.append(0, above)
        gaps = np.linspace(gaps.min(), gaps.max(), _NODES + 1)
    sums: Floats = counts @ np.log1p(gaps[:, None] / SHIFTS)
    return sums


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
