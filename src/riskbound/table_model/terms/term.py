"""A fitted term: its values at nodes, and the rule that places a cell among the nodes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from riskbound.checks import Floats, Indices
from riskbound.grids import Places, interpolate

Columns: TypeAlias = Sequence[NDArray[Any]]
_ROWS_IN_CACHE = 8192


@dataclass(frozen=True, eq=False)
class Axis:
    """The nodes of the variable at this position: one at each ascending point, and a last one."""

    variable: int
    points: NDArray[Any]

    @property
    def n_nodes(self) -> int:
        return self.points.size + 1

    def locate(self, column: NDArray[Any]) -> Places:
        """Place each cell among the nodes."""
        raise NotImplementedError


class Knots(Axis):
    """Numbers, with the last node for a missing one. Beyond the knots, the nearest one counts."""

    def locate(self, column: Floats) -> Places:
        last = self.points.size - 1
        codes = np.empty(len(column), np.intp)
        # Comparing with every knot is three times as quick as a search, whose branches mispredict.
        for start in range(0, len(column), _ROWS_IN_CACHE):
            passed = column[start : start + _ROWS_IN_CACHE] >= self.points[1:, None]
            codes[start : start + _ROWS_IN_CACHE] = np.add.reduce(passed, 0, self._count_type)
        fractions = column - self.points.take(codes)
        fractions /= self._widths.take(codes)
        np.maximum(fractions, 0, out=fractions)
        missing = np.isnan(column).nonzero()
        codes[missing], fractions[missing] = last, 1
        return Places(last + 2, codes, fractions)

    @cached_property
    def _widths(self) -> Floats:
        return np.diff(self.points, append=np.inf)

    @cached_property
    def _count_type(self) -> np.dtype[Any]:
        return np.min_scalar_type(self.n_nodes)


class Levels(Axis):
    """Positions among a category's levels, with the last node for all others."""

    def locate(self, column: NDArray[Any]) -> Places:
        return Places(self.n_nodes, self._nodes.take(column + 1, mode="clip"))

    @cached_property
    def _nodes(self) -> Indices:
        nodes = np.full(self.points.max(initial=0) + 3, self.points.size)
        nodes[self.points + 1] = np.arange(self.points.size)
        return nodes


class Spikes(Axis):
    """Exact values of a number, with the last node for all others."""

    def locate(self, column: Floats) -> Places:
        codes = self.points.searchsorted(column)
        codes[self.points.take(codes, mode="clip") != column] = self.points.size
        return Places(self.n_nodes, codes)


@dataclass(frozen=True, eq=False)
class Term:
    """A function of one or two variables, which is linear between its values at the nodes.

    Attributes
    ----------
    axes : tuple of Axis
    values : ndarray of shape (n_scores, n_nodes)
        A pair's nodes are numbered with the second axis running fastest.
    shares : ndarray of shape (n_nodes,), or None
        The share of the training rows that lie nearest to each node, or zero if they are few.
    spikes : Term or None
        What is added at a few common values of the same number.
    """

    axes: tuple[Axis, ...]
    values: Floats
    shares: Floats | None = None
    spikes: "Term | None" = None

    def score(self, locate: Callable[[Axis], Places]) -> Floats:
        """Return the term's part of the scores, of shape (n_scores, n_rows)."""
        scores = interpolate(self.values, list(map(locate, self.axes)))
        return scores if self.spikes is None else scores + self.spikes.score(locate)
