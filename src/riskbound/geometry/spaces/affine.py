"""Positive definite matrices with the affine-invariant distance."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.lapack import dtrtri

from riskbound.checks import EPSILON, Floats
from riskbound.geometry.inputs import Namer
from riskbound.solver.conjugate_gradients import conjugate_gradients

from .base import TOLERANCE, Mean, Space, warn_unconverged
from .hessian import MOST_PRODUCTS, SpectralHessian
from .matrices import (
    SINGULAR,
    apply,
    cholesky,
    compose,
    decompose,
    mean_of_composed,
    read_symmetric,
    require_definite,
    square,
    squared_singular_values,
)

_CONDITION = 1e7
_FLOAT32_ERROR = 1e-5
_OUTLIER = 3


class Factors(NamedTuple):
    """Matrices as e^level·RRᵀ, with R triangular and of determinant one.

    `conditions` are the traces of the inverse correlation matrices. Unlike condition numbers
    they ignore the units of each variable, as does this space.
    """

    roots: Floats
    inverses: Floats
    levels: Floats
    conditions: Floats


class AffineInvariant(Space):
    """The distance is ‖log(A^(−1/2)·B·A^(−1/2))‖, in the Frobenius norm."""

    metric = "affine-invariant"
    hadamard = manifold = True

    def read(self, points: Any, name: Namer) -> Factors:
        stack = read_symmetric(points, name)
        try:
            roots = cholesky(stack)
        except np.linalg.LinAlgError:
            values = np.linalg.eigvalsh(stack)
            require_definite(stack, values[:, 0] > values[:, -1] / SINGULAR, name)
            raise
        levels = 2 * np.log(np.einsum("ijj->ij", roots)).mean(axis=1)
        roots *= np.exp(-levels / 2)[:, None, None]
        inverses = roots.copy()
        for transposed in inverses.mT:
            dtrtri(transposed, overwrite_c=1)
        variances = np.einsum("ijj->ij", stack) * np.exp(-levels)[:, None]
        conditions = np.vecdot(np.einsum("ikj,ikj->ij", inverses, inverses), variances)
        require_definite(stack, conditions < SINGULAR, name)
        return Factors(roots, inverses, levels, conditions)

    def distances(self, points: Factors, point: Any) -> Floats:
        matrix = np.asarray(point, dtype=np.float64)
        root = cholesky(matrix / 2 + matrix.T / 2)
        level = 2 * float(np.log(root.diagonal()).mean())
        inverse = dtrtri(root * math.exp(-level / 2), lower=1)[0]
        values = squared_singular_values(inverse, points.roots)
        if (hard := ~(values[:, 0] * _CONDITION > values[:, -1])).any():
            values[hard] = np.linalg.svdvals(inverse @ points.roots[hard]) ** 2
        logs = np.log(values) + (points.levels - level)[:, None]
        return np.asarray(np.linalg.norm(logs, axis=1))

    def mean(self, points: Factors, weights: Floats) -> Mean:
        """Take Newton steps. The determinant is known at once, so only the shape is sought."""
        rounding = 4 * EPSILON * float(weights @ (points.conditions + np.abs(points.levels)))
        tolerance = max(TOLERANCE, rounding)
        here = _LogMaps(points, weights, *_start(points, weights))
        root, residual = here.root, here.slope
        for _ in range(50):
            if residual <= tolerance:
                break
            step, slope_after = here.newton_step(tolerance)
            if slope_after <= tolerance:
                root, residual = here.root @ apply(np.exp, step / 2), slope_after
                break
            there = here.search(step)
            if there is None:
                break
            here, root, residual = there, there.root, there.slope
        if residual > 100 * tolerance:
            warn_unconverged(residual)
        level = float(weights @ points.levels)

        def influence(rng: np.random.Generator) -> Floats:
            logs = compose(here.rows.mT, here.logs + (points.levels - level)[:, None])
            return here.hessian().influence(logs, weights, rng)

        # The objective is 1-strongly convex, so its slope bounds the distance to its minimum.
        return Mean(square(root * math.exp(level / 2)), residual + rounding, influence)


class _LogMaps:
    """The points' logarithms, seen from root·rootᵀ."""

    def __init__(self, points: Factors, weights: Floats, root: Floats, inverse: Floats) -> None:
        self.points, self.weights, self.root, self.inverse = points, weights, root, inverse
        self.rows, singular = decompose(inverse, points.roots, condition=_CONDITION)
        self.logs = 2 * np.log(singular)
        self.descent = mean_of_composed(self.rows, self.logs, weights)
        self.slope = float(np.linalg.norm(self.descent))

    def hessian(self) -> SpectralHessian:
        return SpectralHessian(self.rows, self.logs, _multipliers, self.weights)

    def newton_step(self, tolerance: float) -> tuple[Floats, float]:
        """Return a step, and a bound on the slope after it, which spares the last decomposition.

        Along a step V a logarithm's derivative is f(ad)V, with f(x) = (x/2)·coth(x/2) applied to
        differences of its eigenvalues. Divided differences then bound its second derivative by
        2·max f′·max f·‖V‖², and f′(x) ≤ min(x/6, 1/2).
        """
        spreads = np.ptp(self.logs, axis=1) + 2 * self.slope
        largest = 1 + np.minimum(spreads / 2, spreads**2 / 12)
        bending = float(self.weights @ (np.minimum(spreads / 6, 0.5) * largest))
        is_last = bending * self.slope**2 < tolerance
        accuracy = tolerance / 4 / self.slope if is_last else min(self.slope / 100, 0.01)
        step, misfit, _ = conjugate_gradients(
            self.hessian().times,
            self.descent,
            max(accuracy, _FLOAT32_ERROR),
            max_products=MOST_PRODUCTS,
        )
        length = float(np.linalg.norm(step))
        noise = _FLOAT32_ERROR * float(self.weights @ largest) * length
        return step, misfit + noise + bending * length**2

    def search(self, step: Floats) -> "_LogMaps | None":
        """Halve a step until the slope falls. Unlike the objective, it shows tiny gains."""
        values, vectors = np.linalg.eigh(step)
        for halvings in range(1, 7):
            growth = np.exp(values / 2**halvings)
            root = self.root @ compose(vectors, growth)
            inverse = compose(vectors, 1 / growth) @ self.inverse
            there = _LogMaps(self.points, self.weights, root, inverse)
            if there.slope < self.slope:
                return there
        return None


def _multipliers(logs: Floats) -> Floats:
    halves = logs / 2
    gaps = np.abs(halves[:, :, None] - halves[:, None, :])
    gaps += 1e-10
    gaps /= np.tanh(gaps)
    return gaps


def _start(points: Factors, weights: Floats) -> tuple[Floats, Floats]:
    """Return a root of the midpoint of the arithmetic and harmonic means, and its inverse."""
    upper, lower = (_mean_root(rows, weights) for rows in (points.roots.mT, points.inverses))
    _, singular, right = np.linalg.svd(lower.T @ upper)
    root = upper @ right.T / np.sqrt(singular)
    root *= math.exp(-np.linalg.slogdet(root)[1] / len(root))
    return root, np.linalg.inv(root)


def _mean_root(rows: Floats, weights: Floats) -> Floats:
    """Return a root of the mean of the rowsᵀ·rows, with outsized ones scaled down.

    One spike would otherwise take over this mean, though it hardly moves the barycenter.
    """
    traces = np.einsum("ijk,ijk->i", rows, rows)
    capped = weights * np.minimum(1, _OUTLIER * np.exp(weights @ np.log(traces)) / traces)
    return cholesky(mean_of_composed(rows, np.ones(rows.shape[:2]), capped))
