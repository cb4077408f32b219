"""Groups of rows, which may overlap."""

from typing import Self

import numpy as np
from scipy.sparse import csc_array

from riskbound.checks import Floats, Indices
from riskbound.parts import Parts


class GroupShares:
    """Each row's share of each group. Groups that have no weight are left out.

    Parameters
    ----------
    codes : ndarray of shape (n_columns, n_rows)
        Each row's group in each column of labels, numbered from zero.
    shares : ndarray of shape (n_rows,), or float
    parts : Parts
    """

    def __init__(self, codes: Indices, shares: Floats | float, parts: Parts) -> None:
        self._codes, self._parts = codes, parts
        ends = (parts.reduce(lambda: codes.max(axis=1, initial=0), np.maximum) + 1).cumsum()
        members = parts.each(lambda: (codes + np.append(0, ends[:-1])[:, None]).T)
        weights = parts.each(lambda: np.broadcast_to(shares, codes.shape).T)
        totals = parts.total(lambda: np.bincount(members.ravel(), weights.ravel(), ends[-1]))
        places = ((totals > 0).cumsum() - 1).clip(0)
        self.count = count = int(places[-1]) + 1

        def build() -> "csc_array[np.float64]":
            within = weights / np.where(totals > 0, totals, 1)[members]
            starts = np.arange(len(members) + 1) * len(ends)
            entries = within.ravel(), places[members.ravel()], starts
            return csc_array(entries, shape=(count, len(members)))

        self._matrix = matrix = parts.each(build)
        self._transposed = matrix.T if parts.is_whole else None

    def means(self, values: Floats) -> Floats:
        """Return each group's mean of one value a row."""
        return np.asarray(self._parts.total(lambda: self._matrix @ values))

    def spread(self, weights: Floats) -> Floats:
        """Return row weights that give each group its weight."""
        kept = self._transposed  # Making it takes longer than a small product.
        return self._parts.each(
            lambda: np.asarray((self._matrix.T if kept is None else kept) @ weights)
        )

    def scaled(self, factors: Floats) -> "csc_array[np.float64]":
        """Return one part's shares, of shape (count, n_rows), each times its row's factor."""
        matrix = self._matrix
        data = matrix.data * factors.repeat(len(self._codes))
        return csc_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)

    def take(self, rows: Indices, shares: Floats | float) -> Self:
        """Return the groups among some rows, which have these shares."""
        return type(self)(self._parts.each(lambda: self._codes[:, rows]), shares, self._parts)
