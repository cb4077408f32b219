"""The corners of boxes, budget sets and polytopes, as rows, or None where there are too many."""

import math
from itertools import chain, combinations, islice

import numpy as np

from riskbound.checks import Floats
from riskbound.uncertain.arrays import ratio

from .norms import row_norms

MAX_CORNER_AXES = 12
MAX_CORNERS = 2**MAX_CORNER_AXES
# The choices of rows times the entries of C. It allows a few seconds.
_MOST_WORK = 2 * 10**8
_BATCH_ENTRIES = 2**20
_ROUNDING = 1e-12


def box_corners(lo: Floats, hi: Floats) -> Floats | None:
    """Return the corners of lo ≤ ζ ≤ hi."""
    axes = np.flatnonzero(lo < hi)
    if len(axes) > MAX_CORNER_AXES:
        return None
    upper = np.zeros((2 ** len(axes), len(lo)), dtype=bool)
    upper[:, axes] = np.arange(len(upper))[:, None] >> np.arange(len(axes)) & 1
    return np.where(upper, hi, lo).astype(float)


def budget_corners(gamma: float, size: int) -> Floats | None:
    """Return the points at which ⌊gamma⌋ coordinates are ±1, and one more takes what is left."""
    whole, part = divmod(min(gamma, size), 1)
    sizes = np.array([1.0] * int(whole) + [part] * (part > 0))
    signed = box_corners(-sizes, sizes)
    turns = len(sizes) if part else 1
    if signed is None or math.comb(size, len(sizes)) * turns * len(signed) > MAX_CORNERS:
        return None
    values = np.concatenate([np.roll(signed, turn, axis=1) for turn in range(turns)])
    places = list(combinations(range(size), len(sizes)))
    points = np.zeros((len(places), len(values), size))
    for block, chosen in zip(points, places, strict=True):
        block[:, list(chosen)] = values
    return points.reshape(-1, size)


def can_list_corners(C: Floats) -> bool:
    """Say whether `polytope_corners` takes a polytope of this shape."""
    return math.comb(*C.shape) * C.size <= _MOST_WORK


def polytope_corners(C: Floats, d: Floats, reach: Floats) -> Floats | None:
    """Return the corners of Cζ ≤ d, in which each |ζⱼ| is at most about `reach`.

    Every choice of rows is solved as equalities. Unlike a convex hull, this needs no interior
    point, so the polytope may be flat. No choice is skipped for being nearly singular: its
    solution either lies in the polytope, where it does no harm, or is dropped.
    """
    m, size = C.shape
    reach = np.where(reach > 0, reach, reach.max() or 1)
    lengths = row_norms(C * reach, 2)
    C, d = ratio(C * reach, lengths[:, None]), ratio(d, lengths, 1.0)
    choices = combinations(range(m), size)
    found: dict[bytes, Floats] = {}
    step = max(_BATCH_ENTRIES // C.size, 1)
    while (rows := np.fromiter(chain.from_iterable(islice(choices, step)), np.intp)).size:
        rows = rows.reshape(-1, size)
        with np.errstate(all="ignore"):
            rows = rows[np.linalg.slogdet(C[rows])[0] != 0]
            points = np.linalg.solve(C[rows], d[rows, None])[:, :, 0]
            slacks = d - points @ C.T
        inside = (slacks >= -_ROUNDING * size).all(axis=1)
        # A corner is known by the rows that are tight there, however many choices lead to it.
        tight = np.packbits(slacks[inside] <= _ROUNDING * size, axis=1)
        found.update(zip(map(bytes, tight), points[inside], strict=True))
        if len(found) > MAX_CORNERS:
            return None
    return np.array(list(found.values())) * reach if found else None
