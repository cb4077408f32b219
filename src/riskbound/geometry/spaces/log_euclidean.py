"""Positive definite matrices, compared through their logarithms."""

from typing import Any, NamedTuple

import numpy as np

from riskbound.checks import EPSILON, Floats
from riskbound.geometry.inputs import Namer
from riskbound.geometry.norms import norms

from .base import Mean, Space
from .matrices import SINGULAR, apply, compose, pack, read_symmetric, require_definite, square


class Logarithms(NamedTuple):
    """Matrix logarithms, and the error that rounding may leave in each."""

    matrices: Floats
    rounding: Floats


class LogEuclidean(Space):
    """The distance is ‖log A − log B‖, in the Frobenius norm."""

    metric = "log-Euclidean"
    hadamard = manifold = True

    def read(self, points: Any, name: Namer) -> Logarithms:
        stack = read_symmetric(points, name)
        values, vectors = np.linalg.eigh(stack)
        require_definite(stack, values[:, 0] > values[:, -1] / SINGULAR, name)
        logs = np.log(values)
        rounding = 4 * EPSILON * (values[:, -1:] / values + np.abs(logs)).sum(axis=1)
        return Logarithms(compose(vectors, logs), rounding)

    def distances(self, points: Logarithms, point: Any) -> Floats:
        return norms(points.matrices - apply(np.log, np.asarray(point, dtype=np.float64)))

    def mean(self, points: Logarithms, weights: Floats) -> Mean:
        average = np.tensordot(weights, points.matrices, axes=1)

        def influence(_: np.random.Generator) -> Floats:
            return pack(points.matrices) - pack(average[None])

        center = square(apply(np.exp, average / 2))
        return Mean(center, float(weights @ points.rounding), influence)
