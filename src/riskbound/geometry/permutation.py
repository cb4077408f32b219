"""Resampling tests of two samples, in which a unit may belong to one sample or to both.

A *cell* is the part of one unit that lies in one sample. Cells are numbered with those of a first.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from riskbound.checks import Floats, Indices
from riskbound.progress import Progress

from .norms import in_safe_units, squared_norms
from .observations import Observations

_BATCH_ENTRIES = 2**18
_TIE = 1e-9


@dataclass(frozen=True)
class TwoSamples:
    """The unit of each cell, and the number of cells in a."""

    units: Indices
    n_a: int

    @property
    def contrast(self) -> Floats:
        """The weights of the cells in the mean of a less the mean of b."""
        n = len(self.units)
        return np.where(np.arange(n) < self.n_a, 1 / self.n_a, -1 / (n - self.n_a))

    def pairs(self) -> tuple[Indices, Indices]:
        """Return the cell in a, and the cell in b, of each unit that has both."""
        a, b = np.split(self.units, [self.n_a])
        _, in_a, in_b = np.intersect1d(a, b, assume_unique=True, return_indices=True)
        return in_a, in_b + self.n_a

    def relabellings(self, count: int, rng: np.random.Generator) -> Iterator[Floats]:
        """Yield random contrasts, as rows: pairs swap, and the other cells are dealt out anew."""
        contrast, (in_a, in_b) = self.contrast, self.pairs()
        alone = np.flatnonzero(np.bincount(self.units)[self.units] == 1)
        for size in _batches(count, len(contrast)):
            dealt = np.tile(contrast[alone], (size, 1))
            rng.permuted(dealt, axis=1, out=dealt)
            if not len(in_a):
                yield dealt
                continue
            rows, swapped = np.empty((size, len(contrast))), _signs(size, len(in_a), rng) > 0
            rows[:, alone] = dealt
            rows[:, in_a] = np.where(swapped, contrast[-1], contrast[0])
            rows[:, in_b] = np.where(swapped, contrast[0], contrast[-1])
            yield rows

    def permutation_p_value(
        self,
        statistic: Callable[[Floats], Floats],
        count: int,
        rng: np.random.Generator,
        progress: Progress,
    ) -> float:
        """Rank the samples among relabellings, by a `statistic` of each row of contrasts."""
        found, done = [], 0
        for rows in self.relabellings(count, rng):
            found.append(statistic(rows))
            progress.advance((done := done + len(rows)) / count)
        return _rank(float(statistic(self.contrast[None])[0]), np.concatenate(found))

    def p_value_of_vectors(
        self, vectors: Floats, count: int, rng: np.random.Generator, progress: Progress
    ) -> float:
        """Test for equal means, given a vector for each cell, measured from the pooled mean.

        Relabelling is exact if the populations are the same, but it mixes their covariances.
        Flipping the sign of each unit's term keeps them apart, and is valid in large samples.
        The larger p-value is valid wherever either is.
        """
        vectors, (in_a, in_b), contrast = in_safe_units(vectors)[0], self.pairs(), self.contrast
        squares = squared_norms(vectors)
        within = 2 * contrast[0] * contrast[-1] * float(np.vdot(vectors[in_a], vectors[in_b]))

        def studentised(rows: Floats) -> Floats:
            totals = rows**2 @ squares
            variances = np.maximum(totals + within, 1e-14 * totals + 1e-300)
            return np.asarray(squared_norms(rows @ vectors) / variances)

        by_labels = self.permutation_p_value(studentised, count, rng, progress)
        by_unit = Observations(np.abs(contrast) / 2, self.units).totals
        terms = by_unit(vectors * contrast[:, None])
        terms /= np.sqrt(squared_norms(terms).sum()) or 1
        total = terms.sum(axis=0)
        along = [side - side.mean() for side in np.split(vectors @ total, [self.n_a])]
        discount = _skew_discount(by_unit((np.concatenate(along) * contrast)[:, None])[:, 0])
        if discount == 1 and 2 * len(in_a) == len(vectors):  # Swapping a pair is flipping its sign.
            return by_labels
        flipped = [
            squared_norms(_signs(size, len(terms), rng) @ terms)
            for size in _batches(count, len(terms))
        ]
        return max(by_labels, _rank(float(total @ total) / discount**2, np.concatenate(flipped)))


def _skew_discount(errors: Floats) -> float:
    """Return the factor by which a difference is too easily reached, given its units' errors.

    A sample that lacks its population's long tail has both a wrong mean and a small spread, which
    symmetric sign flips cannot show. Cornish and Fisher's expansion puts the quantile x of such a
    studentised sum further out by |skewness|·(2x² + 1)/6. It is taken at x = 2.
    """
    spread = float(errors @ errors)
    return 1 + 0.75 * max(-float(np.sum(errors**3)) / spread**1.5, 0) if spread > 1e-24 else 1.0


def _batches(count: int, width: int) -> list[int]:
    step = max(_BATCH_ENTRIES // width, 16)
    return [min(step, count - start) for start in range(0, count, step)]


def _signs(n_rows: int, n_columns: int, rng: np.random.Generator) -> Floats:
    return np.asarray(2.0 * rng.integers(2, size=(n_rows, n_columns), dtype=np.bool_) - 1)


def _rank(observed: float, resampled: Floats) -> float:
    """Count the samples as one of the resamples, and a tie up to rounding as a tie."""
    as_large = np.count_nonzero(~(resampled < observed * (1 - _TIE) - _TIE))
    return (1 + int(as_large)) / (1 + len(resampled))
