"""The directions (Aᵢ, bᵢ) in which the data can move, stored or generated."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

from riskbound.checks import Floats
from riskbound.uncertain.trust_region import Gain

_LONGEST_DENSE_RECORD = 100


class Directions(ABC):
    """`count` directions for a matrix of shape `shape`, with the radius absorbed."""

    count: int
    shape: tuple[int, int]

    @abstractmethod
    def gain(self, x: Floats) -> Gain:
        """Return the matrix M(x) with columns Aᵢx − bᵢ."""

    @abstractmethod
    def combine(self, deltas: Floats) -> tuple[Floats, Floats]:
        """Return ΣδᵢAᵢ and Σδᵢbᵢ for each row δ, as new arrays."""

    @abstractmethod
    def adjoint(self, residuals: Floats) -> Floats:
        """Return the matrix with rows Aᵢᵀr for each row r."""

    @abstractmethod
    def at(self, radius: float) -> "Directions":
        """Return the same directions with another radius."""

    def __repr__(self) -> str:
        return f"<{self.count} for shape {self.shape}>"


class StoredDirections(Directions):
    """Directions given as arrays of shapes (p, m, n) and (p, m)."""

    radius = 1.0  # Pickles of release 0.1.0 have it multiplied into the arrays.

    def __init__(self, dAs: Floats, dbs: Floats, radius: float) -> None:
        self.dAs, self.dbs, self.radius = dAs, dbs, radius
        self.count, self.shape = len(dAs), (dAs.shape[1], dAs.shape[2])

    def at(self, radius: float) -> Directions:
        return StoredDirections(self.dAs, self.dbs, radius)

    def gain(self, x: Floats) -> Gain:
        moves = (self.dAs.reshape(-1, len(x)) @ x).reshape(self.dbs.shape) - self.dbs
        return Gain(self.radius * moves.T)

    def combine(self, deltas: Floats) -> tuple[Floats, Floats]:
        deltas = self.radius * deltas
        dA = deltas @ self.dAs.reshape(self.count, -1)
        return dA.reshape(-1, *self.shape), deltas @ self.dbs

    def adjoint(self, residuals: Floats) -> Floats:
        return (self.radius * residuals @ self.dAs).swapaxes(0, 1)


class ToeplitzDirections(Directions):
    """One direction for each sample of a filter's input, then one for each of its output."""

    def __init__(self, m: int, n: int, radius: float, output_weight: float) -> None:
        self.input_size, self.output_size = radius, radius * output_weight
        self.output_weight = output_weight
        self.count, self.shape = 2 * m if output_weight else m, (m, n)

    def at(self, radius: float) -> Directions:
        return ToeplitzDirections(*self.shape, radius, self.output_weight)

    def gain(self, x: Floats) -> Gain:
        m = self.shape[0]
        taps = self.input_size * x[:m]
        n = len(taps)
        if m <= _LONGEST_DENSE_RECORD:
            M = np.zeros((m, self.count))
            lags, columns = np.nonzero(np.add.outer(np.arange(n), np.arange(m)) < m)
            M[lags + columns, columns] = taps[lags]
            np.fill_diagonal(M[:, m:], -self.output_size)
            return Gain(M)
        # Entry (i + d, i) of MMᵀ is the sum of taps[l]·taps[l + d] over l ≤ i.
        sums = np.cumsum(sliding_window_view(np.pad(taps, (0, n - 1)), n) * taps, axis=1)
        bands = np.pad(sums, ((0, 0), (0, m - n)), mode="edge")
        bands[0] += self.output_size**2
        diagonals = np.outer(np.append(taps, -self.output_size), np.ones(self.count))
        offsets = np.append(-np.arange(n), m)
        return Gain(sparse.dia_array((diagonals, offsets), shape=(m, self.count)).tocsr(), bands)

    def combine(self, deltas: Floats) -> tuple[Floats, Floats]:
        m, n = self.shape
        padded = np.zeros((len(deltas), m + n - 1))
        padded[:, n - 1 :] = self.input_size * deltas[:, :m]
        dA = sliding_window_view(padded, n, axis=1)[:, :, ::-1].copy()
        return dA, self.output_size * deltas[:, -m:]

    def adjoint(self, residuals: Floats) -> Floats:
        m, n = self.shape
        padded = np.zeros((len(residuals), self.count + n - 1))
        padded[:, :m] = self.input_size * residuals
        return sliding_window_view(padded, n, axis=1)


Stored, Shifts = StoredDirections, ToeplitzDirections  # As pickles of release 0.1.0 name them.
