"""Draw the rows that a Hessian is formed from, in proportion to their curvature."""

import math
from typing import NamedTuple

import numpy as np

from riskbound.checks import Floats, Indices

from .design import N_TICKETS, DesignMatrix

# Every row is drawn with at least one chance in this many, so that a sample overstates the
# curvature in no direction by a larger factor.
MOST_COPIES = 16


class RowSample(NamedTuple):
    """Drawn rows, ascending, how many rows each stands for, and their number."""

    rows: Indices
    copies: Floats
    size: int


def draw_rows(
    data: DesignMatrix, curvatures: Floats, n_rows: int, *, uneven: bool, most: float = math.inf
) -> RowSample | None:
    """Draw up to about `n_rows` rows. Return None, for all rows, if none or over `most` are drawn.

    Where curvatures are very `uneven`, the few largest are kept from using up the sample.
    """
    parts = data.parts

    def scaled(chances: Floats, least: float) -> Floats:
        factor = n_rows / (parts.total(lambda: chances.sum()) + 1e-300)
        products = parts.each(lambda: chances * factor)
        return parts.each(lambda: np.asarray(products.clip(least, 1, out=products)))

    chances = curvatures
    for _ in range(3 * uneven):
        chances = scaled(chances, 0)
    chances = scaled(chances, 1 / MOST_COPIES)

    def draw() -> tuple[Indices, Floats]:
        chances[data.wild_rows] = 1
        rows = np.flatnonzero(data.tickets < np.multiply(chances, N_TICKETS, out=chances))
        return rows, N_TICKETS / chances[rows]

    rows, copies = parts.several(2, draw)
    size = parts.total(lambda: rows.size)
    return RowSample(rows, copies, size) if 0 < size <= most else None
