"""Trees whose edges have lengths."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

from riskbound.checks import EPSILON, Floats, InputError, check_number
from riskbound.geometry.inputs import Namer

from .base import Mean, Space


class TreePoint(NamedTuple):
    """The point that lies `offset` along the edge from node `start` to node `end`.

    Examples
    --------
    >>> TreePoint("root", "leaf", 0.25).offset
    0.25
    """

    start: Hashable
    end: Hashable
    offset: float


class MetricTree(Space):
    """A tree in which distance is the length of the path.

    A point is a node's label, or ``(start, end, offset)`` for a place along an edge. A
    barycenter is always a `TreePoint`.

    Parameters
    ----------
    edges : iterable of (node, node, length)
        They must join all their nodes, with no cycle. Lengths are positive.

    Examples
    --------
    >>> from riskbound import barycenter
    >>> tree = MetricTree([("hub", "a", 1), ("hub", "b", 1), ("hub", "c", 1)])
    >>> barycenter(["a", "a", "a", "b"], tree).center
    TreePoint(start='hub', end='a', offset=0.5)
    """

    metric = "tree"
    hadamard = True

    def __init__(self, edges: Iterable[tuple[Hashable, Hashable, float]]) -> None:
        # Nodes are numbered depth first, so each subtree is a range. Edge i leads down to node i.
        neighbours = _read_edges(edges)
        self._numbers: dict[Hashable, int] = {}
        parents: list[int] = []
        lengths: list[float] = []
        pending = [(next(iter(neighbours)), 0, 0.0, -1)]
        while pending:
            node, parent, length, arrival = pending.pop()
            if node in self._numbers:
                raise InputError(f"edges[{arrival}] closes a cycle, at node {node!r}.")
            number = self._numbers[node] = len(parents)
            parents.append(parent)
            lengths.append(length)
            pending += [(to, number, size, i) for to, size, i in neighbours[node] if i != arrival]
        self._labels = list(self._numbers)
        if apart := [node for node in neighbours if node not in self._numbers]:
            raise InputError(f"edges do not join node {apart[0]!r} to node {self._labels[0]!r}.")
        self._parents, self._lengths = np.array(parents), np.array(lengths)
        self._ends = np.arange(1, len(parents) + 1)
        for node in range(len(parents) - 1, 0, -1):
            self._ends[parents[node]] = max(self._ends[parents[node]], self._ends[node])
        self._tops = self._sum_above(self._lengths) - self._lengths

    def read(self, points: Any, name: Namer) -> Any:
        """Return each point's edge, and its offset from that edge's upper end."""
        places = [self._locate(point, name, i) for i, point in enumerate(points)]
        return np.array(places, dtype=[("edge", np.intp), ("offset", np.float64)])

    def distances(self, points: Any, point: Any) -> Floats:
        """Return the lengths of the paths to one point."""
        if not isinstance(point, np.void):
            point = self._locate(point, lambda _: "point", 0)
        edge, offset = point
        numbers = np.arange(len(self._ends))
        covered = self._lengths * ((numbers < edge) & (edge < self._ends))
        covered[edge] = offset
        depths = self._tops[points["edge"]] + points["offset"]
        shared = np.minimum(self._sum_above(covered)[points["edge"]], depths)
        return np.asarray(np.abs(depths + self._tops[edge] + offset - 2 * shared))

    def mean(self, points: Any, weights: Floats) -> Mean:
        """Unfold the tree along each edge into a line; the mean there says how far down to go."""
        count = len(self._ends)
        on_edge: Any = np.bincount(points["edge"], weights, count)
        # How much of each edge the path from the root to a point covers, on average.
        covered: Any = np.bincount(points["edge"], weights * points["offset"], count)
        covered += self._lengths * (self._sum_below(on_edge) - on_edge)
        from_top = covered.sum() + self._tops - 2 * (self._sum_above(covered) - covered)
        offsets = 2 * self._sum_below(covered) - from_top
        rounding = 8 * EPSILON * float(self._lengths.sum())
        edge = max(1, np.flatnonzero(offsets > rounding).max(initial=0))
        offset = float(np.clip(offsets[edge], 0, self._lengths[edge]))
        return Mean(
            TreePoint(self._labels[self._parents[edge]], self._labels[edge], offset), rounding
        )

    def _sum_below(self, values: Floats) -> Floats:
        totals = np.concatenate([[0], values.cumsum()])
        return np.asarray(totals[self._ends] - totals[:-1])

    def _sum_above(self, values: Floats) -> Floats:
        return np.cumsum(values - np.bincount(self._ends, values)[:-1])

    def _locate(self, point: Any, name: Namer, position: int) -> tuple[int, float]:
        if isinstance(point, Hashable) and point in self._numbers:
            return self._numbers[point], self._lengths[self._numbers[point]]
        try:
            start, end, offset = point
            first, second = self._numbers[start], self._numbers[end]
        except (KeyError, TypeError, ValueError):
            first = second = 0
        edge = max(first, second)
        if edge == 0 or self._parents[edge] != min(first, second):
            raise InputError(
                f"{name(position)} must be a node of the tree, or (start, end, offset) on one of "
                f"its edges; got {point!r:.60}."
            )
        length = self._lengths[edge]
        offset = check_number(offset, f"The offset of {name(position)}", low=0, high=length)
        return edge, offset if edge == second else length - offset


def _read_edges(edges: Any) -> dict[Hashable, list[tuple[Hashable, float, int]]]:
    neighbours = defaultdict(list)
    for i, edge in enumerate(edges):
        try:
            first, second, length = edge
        except (TypeError, ValueError):
            raise TypeError(f"edges[{i}] must be (node, node, length); got {edge!r:.60}.") from None
        length = check_number(length, f"The length of edges[{i}]", low=0, open_low=True)
        neighbours[first].append((second, length, i))
        neighbours[second].append((first, length, i))
    if not neighbours:
        raise InputError("edges is empty; give at least one.")
    return neighbours
