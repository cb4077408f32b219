"""Numbers, vectors and arrays, with the ordinary distance."""

from typing import Any

import numpy as np

from riskbound.checks import Floats
from riskbound.geometry.inputs import Namer, read_array
from riskbound.geometry.norms import EPSILON, in_safe_units, norm, squared_norms

from .base import Mean, Space


class Euclidean(Space):
    """Arrays of one shape."""

    metric = "Euclidean"
    hadamard = manifold = True

    def read(self, points: Any, name: Namer) -> Floats:
        return read_array(points, name)

    def distances(self, points: Floats, point: Any) -> Floats:
        differences = (points - np.asarray(point, dtype=np.float64)).reshape(len(points), -1)
        differences, unit = in_safe_units(differences)
        return np.sqrt(squared_norms(differences)) * unit

    def mean(self, points: Floats, weights: Floats) -> Mean:
        # Averaging again about a first mean keeps the digits of data with a large offset.
        flat = points.reshape(len(points), -1)
        first = weights @ flat
        rows = flat - first
        shift = weights @ rows
        center = (first + shift).reshape(points.shape[1:])[()]
        spread = norm(rows[weights.argmax()])

        def influence(_: np.random.Generator) -> Floats:
            # The shift is only rounding, and matters only where the points hardly differ.
            return rows if norm(shift) < 1e-9 * spread else rows - shift

        return Mean(center, EPSILON * (norm(center) + spread), influence)
