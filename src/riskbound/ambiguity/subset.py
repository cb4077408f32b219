"""Some of the rows' losses, as a search for a threshold narrows them down."""

import math
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from riskbound.checks import Floats, Indices
from riskbound.parts import Parts
from riskbound.parts.moments import Moments

PILOT_ROWS = 4096
# Fewer losses than this are searched directly, with no pilot.
FEW_ROWS = 8 * PILOT_ROWS
_ROWS_IN_CACHE = 32_768


class Subset(NamedTuple):
    """Rows of one part. `shares` is one number when they are all equal."""

    losses: Floats
    shares: Floats | float

    def where(self, mask: NDArray[np.bool_]) -> "Subset":
        return self.take(mask.nonzero()[0])

    def take(self, rows: Indices) -> "Subset":
        shares = self.shares if isinstance(self.shares, float) else self.shares.take(rows)
        return Subset(self.losses.take(rows), shares)

    def join(self, other: "Subset") -> "Subset":
        equal = isinstance(self.shares, float)
        shares = self.shares if equal else np.append(self.shares, other.shares)
        return Subset(np.append(self.losses, other.losses), shares)

    def share_of(self, mask: NDArray[np.bool_]) -> float:
        if isinstance(self.shares, float):
            return self.shares * int(np.count_nonzero(mask))
        return float(self.shares @ mask.astype(np.float64))

    def blocks(self) -> Iterator["Subset"]:
        for start in range(0, self.losses.size, _ROWS_IN_CACHE):
            rows = slice(start, start + _ROWS_IN_CACHE)
            shares = self.shares if isinstance(self.shares, float) else self.shares[rows]
            yield Subset(self.losses[rows], shares)

    def moments(self) -> Moments:
        """Return the moments of the losses, whose `n` is the rows' share."""
        losses, shares = self
        if losses.size > _ROWS_IN_CACHE:
            return reduce(Moments.merge, map(Subset.moments, self.blocks()))
        if losses.size == 0:
            return Moments()
        if isinstance(shares, float):
            mean = float(losses.sum()) / losses.size
            deviations = losses - mean
            return Moments(shares * losses.size, mean, shares * float(deviations @ deviations))
        if not (share := float(shares.sum())):
            return Moments()
        mean = float(shares @ losses) / share
        deviations = losses - mean
        return Moments(share, mean, float(shares @ np.square(deviations, out=deviations)))


def draw_pilot(parts: Parts, rows: Subset, n_rows: int) -> Subset:
    """Return about `PILOT_ROWS` of the `n_rows` losses, drawn at random from all the parts."""

    def draw() -> Subset:
        size = rows.losses.size
        count = math.ceil(PILOT_ROWS * size / n_rows)
        return rows.take(np.random.default_rng(0).integers(max(size, 1), size=count))

    return parts.reduce(draw, Subset.join)


def bracket(pilot: Subset, guess: float) -> tuple[float, float]:
    """Return two pivots that the threshold very likely lies between, given the pilot's own."""
    ordered = np.sort(pilot.losses)
    rank = int(ordered.searchsorted(guess))
    margin = 4 + int(6 * math.sqrt(ordered.size - rank))
    low = float(ordered[rank - margin]) if rank > margin else -math.inf
    return low, float(ordered[rank + margin]) if rank + margin < ordered.size else math.inf


def order_statistic(values: Floats, rank: int) -> float:
    """Return the value that sorting would put at `rank`."""
    if values.size > PILOT_ROWS:
        # On many ties NumPy's selection is tens of times slower than its sort.
        probe = np.sort(values[:: values.size // 64])
        if np.count_nonzero(probe[1:] == probe[:-1]) > 16:
            return float(np.sort(values)[rank])
    return float(np.partition(values, rank)[rank])


def middle_loss(parts: Parts, rows: Subset) -> float | None:
    """Return a loss with at least a quarter of the rows on each side, if there are any rows."""

    def middle() -> list[tuple[float, int]]:
        size = rows.losses.size
        return [(order_statistic(rows.losses, size // 2), size)] if size else []

    middles = sorted(parts.total(middle))
    sizes = np.cumsum([size for _, size in middles])
    return middles[sizes.searchsorted(sizes[-1] / 2)][0] if middles else None
