"""The barycenter with an entropy on itself and a smaller one on the transport plans."""

import math
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from riskbound.checks import Floats
from riskbound.geometry.observations import Observations
from riskbound.progress import Progress

from .grid import bin_edges, squared_diameter, total_variation
from .kernel import Kernel

# Stands for the logarithm of an empty bin, so that no arithmetic meets an infinity.
_EMPTY = -1e200
_WINDOW = 4
_FASTEST = 1.95


class _SinkhornSolution(NamedTuple):
    center: Floats
    potentials: Floats
    misfit: float
    residual: float


class GridBarycenter:
    """A problem solved by over-relaxed Sinkhorn iterations, on logarithms.

    `misfit` is the mean L¹ error of the plans' marginals: `center` is the exact barycenter of
    inputs that differ from the given ones by that much. `residual` estimates its own error, in
    total variation.
    """

    def __init__(
        self,
        masses: Floats,
        axes: list[Floats],
        sample: Observations,
        *,
        entropy: float,
        plan_entropy: float,
        tol: float,
        max_iter: int,
        progress: Progress,
    ) -> None:
        self.masses, self.sample, self.max_iter, self.progress = masses, sample, max_iter, progress
        self.logs = np.log(masses, out=np.full(masses.shape, _EMPTY), where=masses > 0)
        self.volumes = np.log(reduce(np.multiply.outer, [np.diff(bin_edges(x)) for x in axes]))
        self.tol, self.relaxation = tol, 1.0
        # Potentials found at a larger entropy are a good start for a smaller one.
        stages = max(0, math.ceil(math.log(squared_diameter(axes) / (4000 * plan_entropy), 4)))
        self.potentials = np.zeros(masses.shape)
        for stage in range(stages, -1, -1):
            blur = plan_entropy * 4**stage
            self.kernel, self.power = Kernel(axes, blur), min(1, blur / entropy)
            goal = max(tol, 3e-3) if stage else tol
            progress.advance(1 - (stage + 1) / (stages + 1))
            self.center, self.potentials, self.misfit, self.residual = self._iterate(
                slice(None), sample.weights, 4 * self.potentials, goal, 0.0
            )

    def replicates(self, count: int, rng: np.random.Generator) -> Iterator[Floats]:
        """Yield the barycenters of resamples, each solved to a small part of its own move."""
        for done in range(count):
            weights = self.sample.resample(rng)
            drawn = np.flatnonzero(weights)
            self.progress.advance(done / count)
            start = self.potentials[drawn]
            yield self._iterate(drawn, weights[drawn], start, self.tol, 0.01).center

    def _iterate(
        self,
        rows: slice | np.ndarray,
        weights: Floats,
        potentials: Floats,
        tol: float,
        reduction: float,
    ) -> _SinkhornSolution:
        """Iterate until the error is `tol`, or `reduction` times the first one."""
        masses, logs = self.masses[rows], self.logs[rows]
        relaxation, earlier, duals = self.relaxation, math.inf, None
        milestones: list[tuple[float, Floats]] = []
        for step in range(self.max_iter):
            center, wanted = self._match_center(logs + potentials, weights)
            # Only a plain half-step leaves the center's marginal exact, as the error assumes.
            checking = step % _WINDOW == 0 or step == self.max_iter - 1
            if checking:
                fitted = self._match_inputs(wanted, masses)
                ratios = np.exp(np.clip(potentials - fitted, -50, 50)) - 1
                errors = (masses * np.abs(ratios)).reshape(len(masses), -1).sum(axis=1)
                error = float(weights @ errors)
                tol = tol if step else max(tol, reduction * error)
                if not milestones or error < milestones[-1][0] / 4:
                    milestones = [*milestones[-1:], (error, center)]
                if error <= tol:
                    break
                relaxation = _retune(relaxation, (error / earlier) ** (1 / _WINDOW))
                earlier = error
            if duals is None or relaxation == 1:
                duals = wanted
                fitted = fitted if checking else self._match_inputs(duals, masses)
            else:
                duals = _overshoot(duals, wanted, relaxation)
                fitted = self._match_inputs(duals, masses)
            potentials = _overshoot(potentials, fitted, relaxation)
        self.relaxation = relaxation
        # The center has as far to go for each unit of misfit as it lately came. Allow twice that.
        before, then = milestones[0]
        pace = total_variation(center, then) / (before - error) if before > error else 0
        return _SinkhornSolution(center, potentials, error, error * max(1, 2 * pace))

    def _match_center(self, scalings: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Return the best center for these input scalings, and the duals that give it."""
        while True:
            blurred = self.kernel.blur(scalings)
            logs = (self.power * weights @ blurred.reshape(len(weights), -1)).reshape(
                blurred[0].shape
            )
            logs += self.volumes
            logs -= logs.max()
            center = np.exp(logs)
            total = center.sum()
            if self.kernel.was_exact(blurred, center):
                return center / total, np.subtract(logs - math.log(total), blurred, out=blurred)

    def _match_inputs(self, duals: Floats, masses: Floats) -> Floats:
        """Return the potentials that give each plan its input as marginal."""
        blurred = self.kernel.blur(duals)
        if not self.kernel.was_exact(blurred, masses):
            blurred = self.kernel.blur(duals)
        return np.negative(blurred, out=blurred)


def _overshoot(old: Floats, new: Floats, relaxation: float) -> Floats:
    """Go past `new`, by at most 1, since far from the solution a longer step can diverge."""
    extra = new - old
    extra *= relaxation - 1
    np.clip(extra, -1, 1, out=extra)
    extra += new
    return extra


def _retune(relaxation: float, rate: float) -> float:
    """Infer the plain rate from the one observed, by Young's relation, and relax to suit it."""
    if rate >= 1:
        return 1 + (relaxation - 1) * 0.9
    if rate <= relaxation - 1 or rate == 0:
        return relaxation
    plain = (rate + relaxation - 1) ** 2 / (rate * relaxation**2)
    return min(2 / (1 + math.sqrt(max(1 - plain, 0))), _FASTEST)
