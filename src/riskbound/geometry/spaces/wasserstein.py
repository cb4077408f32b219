"""Distributions on the line, with the 2-Wasserstein distance."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from riskbound.checks import EPSILON, Floats, InputError, check_aligned, check_vector
from riskbound.geometry.inputs import Namer, count_axes, read_array
from riskbound.geometry.norms import norm, norms, squared_norms, unit_of

from .base import Mean, Space
from .euclidean import Euclidean

_CELLS = 256


@dataclass(frozen=True, eq=False, init=False)
class Distribution:
    """A distribution on the line with finitely many values.

    Parameters
    ----------
    values : array-like of shape (m,)
        They are stored sorted, without those of zero mass.
    masses : array-like of shape (m,), optional
        Counts or probabilities, equal by default. They are stored summing to one.

    Examples
    --------
    >>> Distribution([10, 0], masses=[1, 3]).quantile([0.5, 0.9])
    array([ 0., 10.])
    """

    values: Floats
    masses: Floats

    def __init__(self, values: ArrayLike, masses: ArrayLike | None = None) -> None:
        check_aligned(values=values, masses=masses)
        values = check_vector(values, "values")
        n = len(values)
        masses = np.ones(n) if masses is None else check_vector(masses, "masses", n_rows=n)
        if masses.min() < 0 or not masses.any():
            raise InputError(
                f"masses must be zero or more, and not all zero; masses[{masses.argmin()}] is "
                f"{masses.min():g}."
            )
        order = np.argsort(values, kind="stable")
        order = order[masses[order] > 0]
        masses = masses[order] / masses.max()
        object.__setattr__(self, "values", values[order])
        object.__setattr__(self, "masses", masses / masses.sum())

    def quantile(self, levels: ArrayLike) -> Floats:
        """Return the least value at which the cumulative mass reaches each level."""
        levels = np.asarray(levels, dtype=np.float64)
        if not np.all((levels >= 0) & (levels <= 1)):
            raise InputError(f"levels must lie between 0 and 1; got {levels}.")
        places = np.searchsorted(self.masses.cumsum()[:-1], levels * (1 - 1e-12))
        return np.asarray(self.values[places])

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as plain Python values."""
        return {"values": self.values.tolist(), "masses": self.masses.tolist()}


class Steps(NamedTuple):
    """A quantile function: `values[j]` between `levels[j]` and `levels[j + 1]`."""

    levels: Floats
    values: Floats

    def on(self, levels: Floats) -> Floats:
        """Return the values between finer levels."""
        return self.values[np.searchsorted(self.levels, levels[:-1], side="right") - 1]

    def averages(self, levels: Floats) -> Floats:
        """Return the mean values between any levels."""
        integral = np.append(0, np.cumsum(self.values * np.diff(self.levels)))
        return np.asarray(np.diff(np.interp(levels, self.levels, integral)) / np.diff(levels))


class Wasserstein1D(Space):
    """Samples or `Distribution`s. The distance is that of their quantile functions in L²."""

    metric = "2-Wasserstein"
    hadamard = manifold = True

    def read(self, points: Any, name: Namer) -> Floats | list[Steps]:
        """Return a table of sorted rows if the samples have one length, or else their steps."""
        if hasattr(points, "__array__"):
            points = np.asanyarray(points)
        m = _length(points[0])
        if m and (getattr(points, "ndim", 1) == 2 or all(_length(p) == m for p in points)):
            table = read_array(points, name)
            if table.ndim == 2:
                return np.sort(table, axis=1)
        return [_read_steps(point, name(i)) for i, point in enumerate(points)]

    def is_stack(self, given: Any, center: Any) -> bool:
        """Numbers in a vector or in one column are one sample."""
        if hasattr(given, "shape") and tuple(given.shape[1:]) == (1,):
            return False
        depth = count_axes(given)
        return depth > 1 or (depth == 1 and isinstance(next(iter(given), None), Distribution))

    def distances(self, points: Floats | list[Steps], point: Any) -> Floats:
        other = _read_steps(point, "point")
        if isinstance(points, list):
            return np.array([_distance(steps, other) for steps in points])
        # Split `other` into its mean on each cell, and the rest, which is the same for all rows.
        levels = _even_levels(points.shape[1])
        origin = other.values[0]
        coarse = Steps(other.levels, other.values - origin).averages(levels) + origin
        within = norms(points - coarse) / np.sqrt(points.shape[1])
        return np.asarray(np.hypot(within, _distance(Steps(levels, coarse), other)))

    def mean(self, points: Floats | list[Steps], weights: Floats) -> Mean:
        """Average the quantile functions."""
        if isinstance(points, list):
            return _mean_of_steps(points, weights)
        root = np.sqrt(points.shape[1])
        flat = Euclidean().mean(points / root, weights)
        return flat._replace(center=Distribution(flat.center * root))


Wasserstein = Wasserstein1D  # Pickled balls of release 0.1.0 name it so.


def _mean_of_steps(points: list[Steps], weights: Floats) -> Mean:
    """Add up the jumps of all the quantile functions, in order of their levels."""
    counts = [len(steps.values) for steps in points]
    firsts, owners = np.cumsum([0, *counts[:-1]]), np.repeat(np.arange(len(points)), counts)
    values = np.concatenate([steps.values for steps in points])
    jumps = np.diff(values, prepend=0)
    jumps[firsts] = 0
    places = np.concatenate([steps.levels[:-1] for steps in points])
    starts, which = np.unique(places, return_inverse=True)
    levels = np.append(starts, 1)
    rises = np.bincount(which, jumps * weights[owners]).cumsum()
    lowest = float(weights @ values[firsts])
    widths = np.diff(levels)

    def influence(_: np.random.Generator) -> Floats:
        # Running integrals give each row's exact length, and coarse cells its direction.
        middle, unit = float(widths @ rises), unit_of(values)
        centered, heights = (rises - middle) / unit, (values - (lowest + middle)) / unit
        integral, energy = np.append(0, np.cumsum(widths * centered)), widths @ centered**2
        ends = np.roll(which, -1)
        ends[ends == 0] = len(starts)
        terms = heights * (levels[ends] - places) - 2 * (integral[ends] - integral[which])
        squares = np.add.reduceat(heights * terms, firsts) + energy
        squares[squares < 1e-13 * energy] = 0
        stride = -(-len(starts) // _CELLS)
        edges, cells = np.append(starts[::stride], 1), which // stride
        steps = jumps / unit
        steps[firsts] = heights[firsts]
        # A jump raises all the later cells, and the part of its own that lies beyond it.
        spans, slots = np.diff(edges), owners * (len(edges) - 1) + cells
        whole, missed = (
            np.bincount(slots, part, len(points) * len(spans)).reshape(len(points), -1)
            for part in (steps, steps * (places - edges[cells]))
        )
        rows = whole.cumsum(axis=1) - missed / spans
        rows = (rows - weights @ rows) * np.sqrt(spans)
        return np.asarray(
            rows * (unit * np.sqrt(squares / (squared_norms(rows) + 1e-300)))[:, None]
        )

    rounding = EPSILON * (abs(lowest) + rises[-1] * np.sqrt(len(levels)))
    return Mean(Distribution(lowest + rises, widths), float(rounding), influence)


def _length(point: Any) -> int:
    return len(point) if isinstance(point, list | tuple) or np.ndim(point) == 1 else 0


def _even_levels(m: int) -> Floats:
    return np.arange(m + 1) / m


def _read_steps(point: Any, name: str) -> Steps:
    if not isinstance(point, Distribution):
        sample: Any = [point] if isinstance(point, Real) else point
        values = np.sort(check_vector(sample, name))
        return Steps(_even_levels(len(values)), values)
    if np.ptp(point.masses) == 0:
        return Steps(_even_levels(len(point.values)), point.values)
    totals = np.append(0, point.masses.cumsum())
    levels = totals / totals[-1]
    wide = np.diff(levels) > 0
    return Steps(np.append(levels[:-1][wide], 1), point.values[wide])


def _distance(first: Steps, second: Steps) -> float:
    levels = np.union1d(first.levels, second.levels)
    return norm((first.on(levels) - second.on(levels)) * np.sqrt(np.diff(levels)))
