"""Draw the rows that a Hessian is formed from, in proportion to their curvature."""

from typing import NamedTuple

import numpy as np

from riskbound.checks import Floats, Indices
from riskbound.solver import constants
from riskbound.solver.design import N_HASHES, DesignMatrix


class RowSample(NamedTuple):
    """Drawn rows, ascending, or None for all; how many rows each stands for, and their mean.

    `curvatures` are those of the drawn rows, times their `copies`.
    """

    curvatures: Floats
    rows: Indices | None = None
    copies: Floats | None = None
    mean_copies: float = 1.0


def draw_rows(data: DesignMatrix, curvatures: Floats, n_rows: int, *, uneven: bool) -> RowSample:
    """Draw up to about `n_rows` rows.

    Where curvatures are very `uneven`, the few largest are kept from using up the sample.
    """
    if n_rows >= data.n_rows:
        return RowSample(curvatures)
    parts, hashes, outliers = data.parts, data.row_hashes, data.outlier_rows

    def scaled(chances: Floats, least: float) -> Floats:
        factor = n_rows / (parts.total(lambda: chances.sum()) + 1e-300)
        products = parts.each(lambda: chances * factor)
        return parts.each(lambda: np.asarray(products.clip(least, 1, out=products)))

    chances = curvatures
    for _ in range(3 if uneven else 0):
        chances = scaled(chances, 0)
    chances = scaled(chances, 1 / constants.MOST_COPIES)

    def draw() -> tuple[Floats, Indices, Floats]:
        chances[outliers] = 1
        rows = np.flatnonzero(hashes < np.multiply(chances, N_HASHES, out=chances))
        copies = N_HASHES / chances[rows]
        return curvatures[rows] * copies, rows, copies

    weighted, rows, copies = parts.several(3, draw)
    size = parts.total(lambda: rows.size)
    return RowSample(weighted, rows, copies, data.n_rows / size) if size else RowSample(curvatures)
