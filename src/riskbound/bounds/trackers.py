"""Running intervals for the mean of a stream of values in [0, 1], in constant memory.

Each is the intersection of intervals that hold at all times at once.
"""

import math
from functools import lru_cache

import numpy as np

from riskbound.checks import Floats
from riskbound.parts.moments import Moments

from .methods.mixture import BETS, KEPT, log_goal, lower_mean_gap
from .summaries.spreading import spread_to_grid

_CELLS = 1024
_POINTS = np.linspace(0, 1, _CELLS + 1)
# Single values move an end once log-wealth is this far past its goal: a step of under 0.5% of the
# width. Solving at every new record would cost a steady stream ten times as much.
_SLACK = 0.02


class MixtureTracker:
    """The mixture of bets, failing with chance at most `delta` on each side."""

    def __init__(self, delta: float) -> None:
        self._delta = delta
        self._goal = log_goal(delta)
        self._weights = np.zeros(_POINTS.size)
        # For the lower end and the upper: the mean gap ruled out, and each bet's log-wealth there.
        self._gaps = [0.0, 0.0]
        self._log_wealths = [np.zeros(BETS.size), np.zeros(BETS.size)]

    @property
    def interval(self) -> tuple[float, float]:
        return self._gaps[0], 1 - self._gaps[1]

    def variance(self) -> float:
        shares = self._weights / self._weights.sum()
        return float(shares @ (_POINTS - shares @ _POINTS) ** 2)

    def add(self, values: Floats | float) -> None:
        if isinstance(values, float):
            self._add_one(values)
        else:
            self._weights += spread_to_grid(values, None, 0, 1, _CELLS)
            for end, gap in enumerate(self._gaps):
                # Most batches set no record, and one product shows that.
                if gap:
                    self._log_wealths[end] = _log_growths(end, gap) @ self._weights
                if not gap or np.logaddexp.reduce(self._log_wealths[end]) > self._goal:
                    self._solve(end)

    def _add_one(self, value: float) -> None:
        position = value * _CELLS
        cell = min(int(position), _CELLS - 1)
        self._weights[cell] += cell + 1 - position
        self._weights[cell + 1] += position - cell
        for end, gap in enumerate((value, 1 - value)):
            if self._gaps[end]:
                self._log_wealths[end] += np.log(KEPT + BETS * (gap / self._gaps[end]))
                if np.logaddexp.reduce(self._log_wealths[end]) > self._goal + _SLACK:
                    self._solve(end)
            elif gap:
                self._solve(end)

    def _solve(self, end: int) -> None:
        gaps = _POINTS[::-1] if end else _POINTS
        self._gaps[end], self._log_wealths[end] = lower_mean_gap(
            gaps, self._weights, self._delta, self._gaps[end]
        )


@lru_cache(maxsize=32)
def _log_growths(end: int, mean_gap: float) -> Floats:
    """Return what a value at each point adds to the log-wealth of each bet against `mean_gap`."""
    gaps = _POINTS[::-1] if end else _POINTS
    return np.log(KEPT[:, None] + BETS[:, None] * (gaps / mean_gap))


def bernstein_width(moments: Moments, exploration: float) -> float:
    """Return the half-width of an interval that fails with chance 3·e^−exploration."""
    return (math.sqrt(2 * moments.squares * exploration) + 3 * exploration) / moments.n


class BernsteinTracker:
    """The intervals of empirical Bernstein stopping, failing with chance at most `delta` in all."""

    def __init__(self, delta: float) -> None:
        self._delta = delta
        self._moments = Moments()
        self.interval = (0.0, 1.0)

    def variance(self) -> float:
        return self._moments.squares / self._moments.n

    def add(self, values: Floats | float) -> None:
        self._moments = self._moments.add(values)
        # The chances 3δ/(33·t^1.1) sum over all t to 0.96δ.
        width = bernstein_width(self._moments, math.log(33 * self._moments.n**1.1 / self._delta))
        lower, upper = self.interval
        mean = self._moments.mean
        self.interval = max(lower, mean - width), min(upper, mean + width)
