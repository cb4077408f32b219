"""The entropy-penalised barycenter on a line, with exact transport."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.linalg import solveh_banded

from riskbound.checks import EPSILON, Floats
from riskbound.geometry.observations import Observations

from .grid import bin_edges, quantiles, total_variation

_BLOCK = 512


class QuantileProblem:
    """Minimise Σ cell·(Q − target)²/2 − entropy·Σ mass·log(gap) over increasing Q in [0, 1].

    `cells` are the widths of a partition of the levels, and Q holds the quantiles at their
    middles. A gap lies between neighbouring quantiles, or a quantile and an end.
    """

    def __init__(self, cells: Floats, entropy: float) -> None:
        self.cells = cells
        self.barriers = entropy * (np.append(0, cells) + np.append(cells, 0)) / 2
        self.levels = cells.cumsum() - cells / 2

    def solve(self, target: Floats) -> tuple[Floats, Floats]:
        """Return the last two of a sequence of primal–dual Newton iterates.

        Each gap has a dual, its barrier weight over its size at the optimum. Carrying the duals as
        unknowns lets gaps shrink by orders of magnitude in a few steps.
        """
        previous = values = 0.9 * target + 0.1 * self.levels
        gaps = np.diff(values, prepend=0, append=1)
        duals = self.barriers / gaps
        for _ in range(300):
            barriers = np.maximum(self.barriers, gaps * duals / 10)
            descent = self.cells * (target - values) - np.diff(barriers / gaps)
            step = self.respond(duals / gaps, descent)
            gap_growth = np.diff(step, prepend=0, append=0) / gaps
            dual_growth = barriers / (gaps * duals) - 1 - gap_growth
            length = 0.95 / max(0.95, -gap_growth.min(), -dual_growth.min())
            previous, values = values, values + length * step
            # Gaps are updated by ratios, since differences of quantiles lose their digits.
            gaps, duals = gaps * (1 + length * gap_growth), duals * (1 + length * dual_growth)
            if max(np.abs(gap_growth).max(), np.abs(dual_growth).max()) < 1e-7:
                break
        self.stiffness = duals / gaps
        return previous, values

    def respond(self, stiffness: Floats, descent: Floats) -> Floats:
        """Solve the tridiagonal Newton system, for one right-hand side or columns of them."""
        diagonal = (self.cells + stiffness[:-1] + stiffness[1:]) * (1 + 4 * EPSILON)
        return np.asarray(solveh_banded(np.array([-stiffness[:-1], diagonal]), descent))


class LineBarycenter:
    """A solved problem, in units in which the bins cover [0, 1]."""

    def __init__(
        self, masses: Floats, centers: Floats, sample: Observations, entropy: float
    ) -> None:
        edges = bin_edges(centers)
        self.span = float(edges[-1] - edges[0])
        self.edges = (edges - edges[0]) / self.span
        self.masses, self.sample, weights = masses, sample, sample.weights
        # Narrow cells at both ends resolve the tails.
        angles = np.linspace(0, math.pi, max(1024, 4 * len(centers)) + 1)
        self.problem = QuantileProblem(np.diff(-np.cos(angles)) / 2, entropy / self.span**2)
        self.target = np.sum([weights[part] @ rows for part, rows in self._quantiles()], axis=0)
        previous, self.values = self.problem.solve(self.target)
        self.center = self._to_masses(self.values)
        self.residual = total_variation(self.center, self._to_masses(previous)) + 1e-12

    def replicates(self, count: int, rng: np.random.Generator) -> Iterator[Floats]:
        """Yield the barycenters, to first order, of Gaussian changes to the mean quantiles."""
        noise = np.zeros((count, len(self.target)))
        units = self.sample.units
        shared = rng.standard_normal((count, 0 if units is None else self.sample.n_draws))
        for part, rows in self._quantiles():
            own = (
                rng.standard_normal((count, len(rows))) if units is None else shared[:, units[part]]
            )
            noise += (own * self.sample.weights[part]) @ (rows - self.target)
        moves = self.problem.respond(self.problem.stiffness, (noise * self.problem.cells).T)
        return (self._to_masses(self.values + move) for move in moves.T)

    def scatter(self) -> tuple[float, float]:
        """Return the mean quantiles' rms distance from the inputs, and distance from the middle."""
        cells, weights = self.problem.cells, self.sample.weights
        squares = (weights[part] @ (rows - self.target) ** 2 for part, rows in self._quantiles())
        return math.sqrt(sum(squares) @ cells), math.sqrt((self.target - 0.5) ** 2 @ cells)

    def _quantiles(self) -> Iterator[tuple[slice, Floats]]:
        for start in range(0, len(self.masses), _BLOCK):
            part = slice(start, start + _BLOCK)
            rows = [quantiles(row, self.edges, self.problem.levels) for row in self.masses[part]]
            yield part, np.array(rows)

    def _to_masses(self, values: Floats) -> Floats:
        places = np.concatenate([[0], np.sort(values).clip(EPSILON, 1 - EPSILON), [1]])
        levels = np.concatenate([[0], self.problem.levels, [1]])
        return np.asarray(np.diff(np.interp(self.edges, places, levels)))
