"""Mean-preserving spreads of a sample, which can only lower a sum of concave functions."""

import numpy as np

from riskbound.checks import Floats

# Blocks of this size stay in the processor's cache.
_BLOCK = 2**14


def spread_to_ends(
    lows: Floats, means: Floats, highs: Floats, counts: Floats
) -> tuple[Floats, Floats]:
    """Share each cell's count between its two ends. Return the ends, lows first, and counts."""
    spans = highs - lows
    at_high = counts * ((means - lows) / np.where(spans > 0, spans, 1)).clip(0, 1)
    return np.append(lows, highs), np.append(counts - at_high, at_high)


def spread_to_grid(
    values: Floats, counts: Floats | None, low: float, high: float, n_cells: int
) -> Floats:
    """Share each value between its neighbours among `n_cells` + 1 even points from low to high."""
    weights = np.zeros(n_cells + 1)
    for start in range(0, values.size, _BLOCK):
        rows = slice(start, start + _BLOCK)
        positions = (values[rows] - low) * (n_cells / (high - low))
        cells = np.minimum(positions.astype(np.intp), n_cells - 1)
        positions -= cells
        some = None if counts is None else counts[rows]
        to_next = np.bincount(cells, positions if some is None else positions * some, n_cells)
        weights[:-1] += np.bincount(cells, some, n_cells) - to_next
        weights[1:] += to_next
    return weights
