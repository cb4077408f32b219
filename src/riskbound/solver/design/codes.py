"""Rows held as integer codes and fractions, in place of the many columns that these stand for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from riskbound.checks import Floats, Indices
from riskbound.grids import Places, node_matrix

from .dense import take_rows

# Few enough that their cross-tabs stay in the cache.
_MOST_JOINT_CODES = 128


class Coding(NamedTuple):
    """Columns that are functions on a grid, whose `axes` are positions among the rows' places.

    `values` has a line for each node and a column for each function. If it is a vector, each of
    the first nodes has an indicator of that height, and any later nodes have none.
    """

    axes: tuple[int, ...]
    values: Floats

    @property
    def width(self) -> int:
        return int(self.values.shape[-1])

    def to_nodes(self, coef: Floats, n_nodes: int) -> Floats:
        """Return each line of coefficients' values at the nodes."""
        if self.values.ndim == 2:
            return coef @ self.values.T
        values = np.zeros((len(coef), n_nodes))
        values[:, : self.width] = coef * self.values
        return values

    def from_nodes(self, totals: Floats) -> Floats:
        """Return each line of totals at the nodes as totals of the columns."""
        if self.values.ndim == 2:
            return totals @ self.values
        return totals[:, : self.width] * self.values


@dataclass(frozen=True, eq=False)
class CodedRows:
    """A matrix whose columns are the `dense` ones, the `interpolated` ones, then the `tabulated`.

    A tabulated coding has one axis with no fractions, so its Gram matrices come from cross-tabs.
    """

    dense: Floats
    places: Sequence[Places]
    interpolated: Sequence[Coding] = ()
    tabulated: Sequence[Coding] = ()

    @property
    def shape(self) -> tuple[int, int]:
        codings = *self.interpolated, *self.tabulated
        return len(self.dense), self.dense.shape[1] + sum(one.width for one in codings)

    @property
    def size(self) -> int:
        """The numbers that are stored for the rows."""
        return int(self.dense.size + len(self.dense) * len(self.places))

    def __getitem__(self, rows: Any) -> "CodedRows":
        dense = take_rows(self.dense, rows)
        return replace(self, dense=dense, places=[one.of_rows(rows) for one in self.places])

    def grid(self, coding: Coding) -> list[Places]:
        """Return the rows' places on a coding's axes."""
        return [self.places[axis] for axis in coding.axes]

    def codings(self) -> Iterator[tuple[slice, Coding]]:
        """Yield each coding with the columns that it makes."""
        codings = *self.interpolated, *self.tabulated
        starts = accumulate((one.width for one in codings), initial=self.dense.shape[1])
        for start, coding in zip(starts, codings, strict=False):
            yield slice(start, start + coding.width), coding

    def expanded(self, dtype: Any = np.float64) -> "CodedRows":
        """Return the same matrix with a new dense part, which takes in the interpolated columns."""
        if not self.interpolated:
            return replace(self, dense=self.dense.astype(dtype))
        width = self.shape[1] - sum(coding.width for coding in self.tabulated)
        dense = np.empty((len(self.dense), width), dtype)
        dense[:, : self.dense.shape[1]] = self.dense
        for (span, _), coding in zip(self.codings(), self.interpolated, strict=False):
            values = coding.values.astype(dtype, copy=False)
            dense[:, span] = node_matrix(self.grid(coding), dtype) @ values
        return replace(self, dense=dense, interpolated=())._without_unused_places()

    def joined(self) -> "CodedRows":
        """Return the same matrix, with neighbouring small tabulated codings sharing one code."""
        places, tabulated = list(self.places), list(self.tabulated[:1])
        for coding in self.tabulated[1:]:
            first, second = places[tabulated[-1].axes[0]], places[coding.axes[0]]
            if (n_nodes := first.n_nodes * second.n_nodes) > _MOST_JOINT_CODES:
                tabulated.append(coding)
                continue
            left = tabulated[-1].from_nodes(np.eye(first.n_nodes)).repeat(second.n_nodes, axis=0)
            right = np.tile(coding.from_nodes(np.eye(second.n_nodes)), (first.n_nodes, 1))
            tabulated[-1] = Coding((len(places),), np.hstack([left, right]))
            places.append(Places(n_nodes, first.codes * second.n_nodes + second.codes))
        return replace(self, places=places, tabulated=tabulated)._without_unused_places()

    def take_columns(self, columns: Indices) -> "CodedRows":
        """Return the matrix of some columns, which must be in ascending order."""
        places, codings = list(self.places), []
        for span, coding in self.codings():
            own = columns[(span.start <= columns) & (columns < span.stop)] - span.start
            axes = coding.axes
            if coding.values.ndim == 1:
                n_nodes, codes, _ = places[axes[0]]
                renumbered = np.full(n_nodes, own.size)
                renumbered[own], axes = np.arange(own.size), (len(places),)
                places.append(Places(own.size + 1, renumbered.take(codes)))
            codings.append(Coding(axes, coding.values[..., own]))
        split = len(self.interpolated)
        kinds = ([one for one in some if one.width] for some in (codings[:split], codings[split:]))
        dense = self.dense[:, columns[columns < self.dense.shape[1]]]
        return CodedRows(dense, places, *kinds)._without_unused_places()

    def _without_unused_places(self) -> "CodedRows":
        used = sorted({axis for _, coding in self.codings() for axis in coding.axes})
        new = {axis: position for position, axis in enumerate(used)}
        kinds = (
            [Coding(tuple(new[axis] for axis in one.axes), one.values) for one in codings]
            for codings in (self.interpolated, self.tabulated)
        )
        return CodedRows(self.dense, [self.places[axis] for axis in used], *kinds)
