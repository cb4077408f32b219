"""Hyperbolic space of curvature −1, as the Poincaré ball."""

import math
from typing import Any, NamedTuple

import numpy as np

from riskbound.checks import EPSILON, Floats, InputError
from riskbound.geometry.inputs import Namer, read_array

from .base import TOLERANCE, Mean, Space, warn_unconverged


class BallPoints(NamedTuple):
    """Points as columns, and 1 − ‖x‖² for each."""

    columns: Floats
    gaps: Floats


class Hyperbolic(Space):
    """Vectors of norm below one."""

    metric = "hyperbolic"
    hadamard = manifold = True

    def read(self, points: Any, name: Namer) -> BallPoints:
        rows = read_array(points, name)
        if rows.ndim != 2:
            raise InputError(f"{name(0)} must be a vector; got shape {rows.shape[1:]}.")
        columns = np.ascontiguousarray(rows.T)
        gaps = 1 - np.einsum("ji,ji->i", columns, columns)
        if not gaps.min() > 0:
            first = int((gaps <= 0).argmax())
            raise InputError(
                f"{name(first)} has norm {math.hypot(*rows[first]):.7g}, but points of the "
                "Poincaré ball have norm below 1. A point (t, x) of the hyperboloid is x/(1 + t)."
            )
        return BallPoints(columns, gaps)

    def distances(self, points: BallPoints, point: Any) -> Floats:
        return _Geodesics(points, np.zeros(len(points.gaps)), np.asarray(point, float)).distances

    def mean(self, points: BallPoints, weights: Floats) -> Mean:
        """Take Newton steps from the centroid on the hyperboloid."""
        here = _Geodesics(points, weights, _centroid(points, weights))
        rounding = 4 * EPSILON * float(weights @ (1 / points.gaps))
        tolerance = max(TOLERANCE, rounding)
        for _ in range(100):
            there = here.newton_step() if here.slope > tolerance else None
            if there is None:
                break
            here = there
        if here.slope > 100 * tolerance:
            warn_unconverged(here.slope)

        def influence(_: np.random.Generator) -> Floats:
            columns = np.linalg.inv(here.hessian()) @ here.directions
            columns *= here.distances
            return columns.T

        # The objective is 1-strongly convex, so its slope bounds the distance to its minimum.
        return Mean(here.center, here.slope + rounding, influence)


class _Geodesics:
    """The points' distances and unit directions, seen from `center`."""

    def __init__(self, points: BallPoints, weights: Floats, center: Floats) -> None:
        self.points, self.weights, self.center = points, weights, center
        gap = 1 - center @ center
        directions = points.columns - center[:, None]
        squares = np.einsum("ji,ji->i", directions, directions) + 1e-300
        products = gap * points.gaps
        chords, spans = np.sqrt(squares), np.sqrt(squares + products)
        self.distances: Floats = np.log1p(2 * chords * (chords + spans) / products)
        self.coth = (squares + products / 2) / (chords * spans)
        directions -= np.multiply.outer(center / gap, squares)
        directions *= gap / (chords * spans)
        self.directions = directions
        self.descent = directions @ (weights * self.distances)
        self.slope = float(np.linalg.norm(self.descent))

    def hessian(self) -> Floats:
        """Average the Hessians that are 1 along a point's direction, and d·coth d across it."""
        excess = self.weights * np.maximum(self.distances * self.coth - 1, 0)
        along = (self.directions * excess) @ self.directions.T
        return np.asarray((1 + excess.sum()) * np.eye(len(along)) - along)

    def newton_step(self) -> "_Geodesics | None":
        """Halve Newton's step until the slope falls."""
        step = np.linalg.solve(self.hessian(), self.descent)
        length = float(np.linalg.norm(step))
        for halvings in range(1, 12):
            center = _translate(self.center, step * (math.tanh(length / 2**halvings) / length))
            if center @ center < 1:
                there = _Geodesics(self.points, self.weights, center)
                if there.slope < self.slope:
                    return there
        return None


def _translate(center: Floats, move: Floats) -> Floats:
    """Return the Möbius sum, as a change to `center`, which keeps digits near the boundary."""
    inner, squared = center @ move, move @ move
    divisor = 1 + 2 * inner + (center @ center) * squared
    return np.asarray(center + (1 - center @ center) * (move + squared * center) / divisor)


def _centroid(points: BallPoints, weights: Floats) -> Floats:
    masses = weights / points.gaps
    total = float(masses.sum())
    middle = points.columns @ masses / total
    # Far from the origin the centroid's Lorentz norm cancels, but it is at least 1.
    time, space = 2 * total - 1, 2 * total * float(np.linalg.norm(middle))
    lorentz = math.sqrt(max((time - space) * (time + space), 1))
    center: Floats = middle * (2 * total / (math.hypot(lorentz, space) + lorentz))
    return center if center @ center < 1 else points.columns[:, points.gaps.argmax()].copy()
