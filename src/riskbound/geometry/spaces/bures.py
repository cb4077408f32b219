"""Covariance matrices with the Bures–Wasserstein distance."""

import math
from typing import Any, NamedTuple

import numpy as np

from riskbound.checks import EPSILON, Floats, InputError
from riskbound.geometry.inputs import Namer
from riskbound.geometry.norms import norms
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
    square,
    squared_singular_values,
)

_CONDITION = 1e9
_DISTANCE_ERROR = 1e-10
_NEGATIVE = 1e-6  # Above what float32 arithmetic leaves in a zero eigenvalue.


class Roots(NamedTuple):
    """Matrices, and an R with RRᵀ equal to each."""

    matrices: Floats
    roots: Floats


class Bures(Space):
    """The 2-Wasserstein distance between centered Gaussians. Matrices may be singular."""

    metric = "Bures–Wasserstein"

    def read(self, points: Any, name: Namer) -> Roots:
        stack = read_symmetric(points, name)
        try:
            return Roots(stack, cholesky(stack))
        except np.linalg.LinAlgError:
            values, vectors = np.linalg.eigh(stack)
        negative = values[:, 0] < -_NEGATIVE * values[:, -1]
        if negative.any():
            first = int(negative.argmax())
            raise InputError(
                f"{name(first)} is not positive semi-definite: its eigenvalues run from "
                f"{values[first, 0]:.3g} to {values[first, -1]:.3g}."
            )
        values[values < values[:, -1:] / SINGULAR] = 0
        return Roots(stack, vectors * np.sqrt(values)[:, None, :])

    def distances(self, points: Roots, point: Any) -> Floats:
        root = self.read([point], lambda _: "point").roots[0]
        unit = max(np.abs(root).max(), np.abs(points.roots).max()) or 1.0
        root, roots = root / unit, points.roots / unit
        values = np.maximum(squared_singular_values(root.T, roots), 1e-300)
        traces = np.einsum("ijk,ijk->i", roots, roots) + np.vdot(root, root)
        squares = traces - 2 * np.sqrt(values).sum(axis=1)
        rounding = EPSILON * (traces + values[:, -1] * (values**-0.5).sum(axis=1))
        # Differences of aligned roots keep the digits that a difference of traces has lost.
        if (hard := ~(rounding < _DISTANCE_ERROR * squares)).any():
            squares[hard] = norms(_align(roots[hard], root) - root) ** 2
        return np.asarray(np.sqrt(squares) * unit)

    def mean(self, points: Roots, weights: Floats) -> Mean:
        """Take Newton steps within the matrices' joint range, on a scale near one."""
        values, vectors = np.linalg.eigh(np.tensordot(weights, points.matrices, axes=1))
        if not values[-1] > 0:
            return Mean(np.zeros_like(vectors), doubt="all the matrices are zero")
        unit = math.sqrt(values.sum())
        kept = values > values[-1] / SINGULAR
        basis, start = vectors[:, kept], np.diag(np.sqrt(values[kept]) / unit)
        roots = (basis.T / unit) @ points.roots
        solved = _newton(roots, weights, _warm_start(roots, weights, start), TOLERANCE)
        if solved is None:
            root, residual = _alternate(roots, weights, start)
            doubt = "the barycenter is singular or not unique, so its error need not be Gaussian"
            return Mean(square(basis @ root * unit), residual * unit, doubt=doubt)
        here, root, residual = solved

        def influence(rng: np.random.Generator) -> Floats:
            gradients = compose(here.rows.mT, here.singular) * here.scale
            return here.hessian().influence(gradients, weights, rng) * (unit / math.sqrt(2))

        return Mean(square(basis @ root * unit), (residual + here.rounding) * unit, influence)


def transport_maps(points: Roots, center: Floats) -> Floats:
    """Return the symmetric T with T·center·T equal to each matrix, for a definite center."""
    root = cholesky(center)
    return np.asarray(_align(points.roots, root) @ np.linalg.inv(root))


class _TransportMaps:
    """The transport maps from LLᵀ, as LᵀTL, where LᵀL = diag(values)."""

    def __init__(self, roots: Floats, weights: Floats, root: Floats) -> None:
        vectors, lengths, _ = np.linalg.svd(root)
        self.weights = weights
        self.rows, singular = decompose((vectors * lengths).T, roots, condition=_CONDITION)
        # The best multiple of a matrix has the same eigenvectors, so it comes free.
        traces = float(weights @ singular.sum(axis=1))
        factor = traces / float(lengths @ lengths)
        self.gain = traces * factor  # The objective is a constant less this.
        self.root, self.singular = vectors * (lengths * factor), singular * factor
        values = np.maximum(lengths * factor, EPSILON * lengths[0]) ** 2
        self.is_singular = values[-1] < values[0] / SINGULAR / 10
        self.rounding = 4 * EPSILON * math.sqrt(values[0] * np.sum(values[0] / values))
        # In these units the metric is Euclidean, up to √2, and the Hessian is near the identity.
        self.scale = np.sqrt(np.add.outer(1 / values, 1 / values))
        excess = mean_of_composed(self.rows, self.singular, weights) - np.diag(values)
        self.descent = excess * self.scale
        self.slope = float(np.linalg.norm(self.descent)) / math.sqrt(2)
        self.vectors, self.values = vectors, values
        self.drift = excess / np.sqrt(np.outer(values, values))  # The mean map, less I.

    def hessian(self) -> SpectralHessian:
        return SpectralHessian(self.rows, self.singular, _multipliers, self.weights, self.scale)

    def newton_step(self, accuracy: float) -> tuple[Floats, float]:
        """Return a symmetric V to add to the identity map, and the error that it would leave.

        A step that changes the matrix by the fraction E leaves about ‖E‖ times its own length,
        so the last step needs no decomposition to follow it.
        """
        hessian, speeds = self.hessian(), np.sqrt(np.add.outer(self.values, self.values))
        # Geodesics bend, which adds a term that vanishes at the mean. Keep its convex part.
        bending = apply(lambda values: np.maximum(-values, 0), self.drift)

        def times(direction: Floats) -> Floats:
            half = bending @ (direction / speeds) * self.values
            return np.asarray(hessian.times(direction) + (half + half.T) / speeds)

        step, misfit, _ = conjugate_gradients(
            times, self.descent, accuracy, max_products=MOST_PRODUCTS
        )
        change = float(np.linalg.norm(step * self.scale, 2))
        length = max(float(np.linalg.norm(step)), self.slope)
        return step / speeds, length * min(change + misfit / self.slope, 1)

    def follow(self, step: Floats) -> Floats:
        """Return a root of the matrix to which the map I + step leads."""
        return np.asarray(self.root + self.vectors @ (step * np.sqrt(self.values)))


def _multipliers(singular: Floats) -> Floats:
    inverses: Floats = 1 / np.maximum(singular, 1e-30)
    return 1 / (inverses[:, :, None] + inverses[:, None, :])


def _newton(
    roots: Floats, weights: Floats, root: Floats, tolerance: float
) -> tuple[_TransportMaps, Floats, float] | None:
    """Return the last tangent, a root of the mean and its residual; None for a singular mean."""
    here = _TransportMaps(roots, weights, root)
    for _ in range(100):
        if here.is_singular:
            break
        if here.slope <= here.rounding:
            return here, here.root, here.slope
        step, residual = here.newton_step(min(max(here.slope, tolerance / here.slope) / 10, 0.03))
        if residual <= max(tolerance, here.rounding):
            return here, here.follow(step), residual
        # The last trial is the mean map itself, which always gains.
        for trial in step, step / 3, here.drift:
            there = _TransportMaps(roots, weights, here.follow(trial))
            if there.gain > here.gain * (1 - 1e-13) and not there.is_singular:
                break
        here = there
    return None


def _warm_start(roots: Floats, weights: Floats, root: Floats) -> Floats:
    """Correct the root of the arithmetic mean by as much as a subsample's needs."""
    if len(roots) < 128:
        return root
    chosen = np.random.default_rng(0).choice(len(roots), len(roots) // 8, p=weights)
    some, equal = roots[chosen], np.full(len(chosen), 1 / len(chosen))
    inverse = np.linalg.inv(root)
    whitened = mean_of_composed((inverse @ some).mT, np.ones(some.shape[::2]), equal)
    if np.linalg.cond(whitened) > 100:
        return root
    half = apply(np.sqrt, whitened)
    solved = _newton(some, equal, root @ half, 1e-2)
    return root if solved is None else root @ np.linalg.solve(half, inverse @ solved[1])


def _align(roots: Floats, root: Floats) -> Floats:
    """Turn each of `roots` to lie as near to `root` as it can."""
    left, _, right = np.linalg.svd(roots.mT @ root, full_matrices=False)
    return np.asarray(roots @ (left @ right))


def _alternate(roots: Floats, weights: Floats, root: Floats) -> tuple[Floats, float]:
    """Align the roots and average them, in turn. This is slow, but needs no inverse."""
    previous = residual = math.inf
    for _ in range(2000):
        average = np.tensordot(weights, _align(roots, root), axes=1)
        moved, root = float(np.linalg.norm(average - root)), average
        residual = moved / max(1 - moved / previous, 1e-3)
        if residual <= TOLERANCE:
            return root, residual + EPSILON
        previous = moved
    warn_unconverged(residual)
    return root, residual
