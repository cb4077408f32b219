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
        # `fmin` turns NaN into the number of the last node.
        places = np.interp(column, self.points, self._numbers) if last else column * 0
        np.fmin(places, last + 1, out=places)
        codes = np.minimum(places, last).astype(np.intp)
        places -= codes
        return Places(last + 2, codes, places)

    @cached_property
    def _numbers(self) -> Floats:
        return np.arange(self.points.size, dtype=np.float64)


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
