"""Histograms on a grid of bins: checks, and distances between them."""

from typing import Any

import numpy as np

from riskbound.checks import Floats, InputError, check_vector
from riskbound.geometry.inputs import Namer, items_of, measure_arrays, read_array


def read_histograms(histograms: Any, name: Namer) -> Floats:
    """Return histograms or images, each scaled to a total of one."""
    masses = read_array(histograms, name)
    if masses.ndim not in (2, 3):
        raise InputError(
            f"{name(0)} must be a histogram of shape (m,) or an image of shape (h, w); got shape "
            f"{masses.shape[1:]}."
        )
    if masses.min() < 0:
        first, *place = map(int, np.argwhere(masses < 0)[0])
        raise InputError(
            f"{name(first)} is {masses[(first, *place)]:g} at {place}; masses must be zero or more."
        )
    bins = tuple(range(1, masses.ndim))
    tallest = masses.max(axis=bins, keepdims=True)
    if not tallest.all():
        raise InputError(f"{name(int(tallest.argmin()))} is empty: all its bins are zero.")
    shares: Floats = masses / tallest
    shares /= shares.sum(axis=bins, keepdims=True)
    return shares


def read_grid(grid: Any, shape: tuple[int, ...]) -> list[Floats]:
    """Return the increasing bin centers of each axis."""
    if len(shape) == 1:
        given = {"grid": grid}
    elif hasattr(grid, "__len__") and len(grid) == 2 and np.ndim(grid[0]) == 1:
        given = {"grid[0]": grid[0], "grid[1]": grid[1]}
    else:
        raise InputError("For images, grid must be a pair: the centers of the rows and columns.")
    axes = []
    for (name, values), size in zip(given.items(), shape, strict=True):
        axis = check_vector(values, name)
        if len(axis) != size or size < 2:
            raise InputError(
                f"{name} has {len(axis)} centers for {size} bins; it needs one for each bin, and "
                "there must be at least two."
            )
        if not np.diff(axis).min() > 0:
            place = int((np.diff(axis) <= 0).argmax()) + 1
            raise InputError(f"{name} must increase, but does not at position {place}.")
        axes.append(axis - axis[0])
    return axes


def squared_diameter(axes: list[Floats]) -> float:
    """Return the squared distance between opposite corners of the grid."""
    return sum(float(np.ptp(axis)) ** 2 for axis in axes)


def bin_edges(centers: Floats) -> Floats:
    """Return edges halfway between the centers. The end bins are symmetric about theirs."""
    inner = (centers[1:] + centers[:-1]) / 2
    return np.concatenate([[2 * centers[0] - inner[0]], inner, [2 * centers[-1] - inner[-1]]])


def quantiles(masses: Floats, edges: Floats, levels: Floats) -> Floats:
    """Return quantiles of the density that is constant on each bin."""
    return np.interp(levels, np.concatenate([[0], masses.cumsum()]), edges)


def total_variation(first: Floats, second: Floats) -> float:
    """Return the share of mass in which two histograms differ."""
    return float(np.abs(first - second).sum()) / 2


def wasserstein(first: Floats, second: Floats, edges: Floats) -> float:
    """Return the 2-Wasserstein distance between two histograms on a line."""
    # Between these levels the quantiles differ linearly, so two Gauss points are exact.
    levels = np.sort(np.concatenate([[0], first.cumsum(), second.cumsum()]))
    halves = np.diff(levels) / 2
    nodes = levels[:-1] + halves * (1 + np.array([[-1], [1]]) / np.sqrt(3))
    differences = quantiles(first, edges, nodes) - quantiles(second, edges, nodes)
    return float(np.sqrt(np.sum(differences**2 * halves)))


def distance(first: Floats, second: Floats, edges: Floats | None) -> float:
    """Return the Wasserstein distance given `edges`, or else the total variation."""
    return total_variation(first, second) if edges is None else wasserstein(first, second, edges)


def measure(edges: Floats | None, center: Floats, point: Any) -> Any:
    """Return the `distance` from `center` to a user's histogram, or to each of a stack."""

    def distances(stack: Floats) -> Floats:
        name = items_of("point") if len(stack) > 1 else lambda _: "point"
        return np.array([distance(center, other, edges) for other in read_histograms(stack, name)])

    return measure_arrays(distances, center, point)
