"""Numbers, vectors and arrays, with the ordinary distance."""

import math
from typing import Any

import numpy as np

from riskbound.checks import EPSILON, Floats
from riskbound.geometry.inputs import Namer, read_array
from riskbound.geometry.norms import norm, norms

from .base import Mean, Space

_LARGE_OFFSET = 1e3


class Euclidean(Space):
    """Arrays of one shape."""

    metric = "Euclidean"
    hadamard = manifold = True

    def read(self, points: Any, name: Namer) -> Floats:
        return read_array(points, name)

    def distances(self, points: Floats, point: Any) -> Floats:
        return norms(points - np.asarray(point, dtype=np.float64))

    def mean(self, points: Floats, weights: Floats) -> Mean:
        flat = points.reshape(len(points), -1)
        origin, center = flat[weights.argmax()], weights @ flat
        spread = norm(origin - center)
        rounding = EPSILON * (norm(center) + spread)
        if norm(center) < _LARGE_OFFSET * spread:
            shift, rounding = center, rounding * math.sqrt(len(flat))
        else:
            # Measuring from one of the points costs a copy, but keeps the digits.
            flat = flat - origin
            shift = weights @ flat
            center = origin + shift
        return Mean(center.reshape(points.shape[1:])[()], rounding, lambda _: flat - shift)
