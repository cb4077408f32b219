"""From a bound stated on the points to a finite-sample radius for their barycenter."""

import math
from typing import Any

import numpy as np

from riskbound.checks import EPSILON, Floats, InputError, check_number, check_pair

from .finite import bures_mean_radius, manifold_mean_radius, metric_mean_radius
from .inputs import Namer, count_items, items_of, read_like, read_stack, require_within, take
from .norms import norm
from .observations import Observations, refuse_units
from .radius import Radius, proved
from .spaces import Bures, Mean, Space
from .spaces.bures import Roots, transport_maps

_BLOCK = 256


def measure(space: Space, center: Any, point: Any) -> Any:
    """Return the distance from a barycenter to one point, or to each of a stack."""
    if space.is_stack(point, center):
        count_items(point, "point")
        return space.distances(read_near(space, point, center, "point"), center)
    return distance_between(space, center, point)


def read_near(space: Space, points: Any, center: Any, argument: str) -> Any:
    """Read points that are to be measured from `center`, and so must have its shape."""
    if isinstance(center, np.ndarray | np.number):
        points = read_stack(points, np.asarray(center), argument)
    return space.read(points, items_of(argument))


def distance_between(space: Space, center: Any, point: Any, argument: str = "point") -> float:
    """Check one point, and return its distance from a barycenter."""
    if isinstance(center, np.ndarray | np.number):
        point = read_like(point, np.asarray(center), argument)
    return float(space.distances(space.read([point], lambda _: argument), center)[0])


def radius_in_ball(
    space: Space,
    points: Any,
    sample: Observations,
    mean: Mean,
    support: Any,
    *,
    name: Namer,
    delta: float,
    rng: np.random.Generator,
) -> tuple[Radius, float]:
    """Return the radius for points in a stated ball, and the radius that the ball alone gives."""
    middle, reach = check_pair(support, "support", "(center, radius)")
    reach = check_number(reach, "The radius of support", low=0, open_low=True)
    offset = distance_between(space, mean.center, middle, "The center of support")
    sizes = space.distances(points, middle)
    require_within(sizes, reach, name, "a distance from the center of", "support")
    n = sample.n_draws
    if space.manifold:
        rms = norm(space.distances(points, mean.center) * np.sqrt(sample.weights))
        value = manifold_mean_radius(rms, reach, offset + mean.residual, n, delta)
    else:
        refuse_units(sample.units, "support")
        value = metric_mean_radius(_pair_variance(space, points, n, rng), 2 * reach, n, delta)
    bound = f"every possible point is within {reach:g} of the stated center"
    return proved(value + mean.residual, "empirical Bernstein", bound), reach + offset


def radius_between_eigenvalues(
    points: Roots, sample: Observations, mean: Mean, bounds: Any, name: Namer, *, delta: float
) -> tuple[Radius, float]:
    """Return the radius of a Bures mean, and the radius that the bounds alone give."""
    low, high = check_pair(bounds, "eigenvalue_bounds", "(low, high)")
    low = check_number(low, "The low end of eigenvalue_bounds", low=0, open_low=True)
    high = check_number(high, "The high end of eigenvalue_bounds", low=low, open_low=True)
    values = np.linalg.eigvalsh(points.matrices)
    weights, d = sample.weights, values.shape[1]
    slack = 8 * d * EPSILON * values[:, -1]
    outside = (values[:, 0] < low - slack) | (values[:, -1] > high + slack)
    if outside.any():
        first = int(outside.argmax())
        raise InputError(
            f"{name(first)} has eigenvalues from {values[first, 0]:.7g} to "
            f"{values[first, -1]:.7g}, outside eigenvalue_bounds=({low:g}, {high:g}). The bounds "
            "must hold for every possible matrix."
        )
    root = np.linalg.cholesky(mean.center)
    maps = transport_maps(points, mean.center)
    moves = maps @ root - root
    least = np.linalg.eigvalsh(maps)[:, 0] + np.sqrt(np.maximum(values[:, 0], low) / high)
    middle = ((math.sqrt(low) + math.sqrt(high)) / 2) ** 2 * np.eye(d)
    reach = math.sqrt(d) * (math.sqrt(high) - math.sqrt(low)) / 2
    offset = distance_between(Bures(), mean.center, middle)
    value = bures_mean_radius(
        norm(moves * np.sqrt(weights)[:, None, None]),
        float(weights @ least),
        reach=reach,
        offset=offset,
        floor=low,
        n=sample.n_draws,
        delta=delta,
        gradient=norm(np.tensordot(weights, moves, axes=1)),
    )
    bound = f"every possible matrix has eigenvalues between {low:g} and {high:g}"
    return proved(value, "empirical Bernstein", bound), reach + offset


def _pair_variance(space: Space, points: Any, n: int, rng: np.random.Generator) -> float:
    """Return half the mean squared distance over the pairs within random blocks.

    Like the mean over all pairs, it is an average of means over ⌊n/2⌋ disjoint pairs, which is
    all that the proof uses. Its cost is linear in n.
    """
    order, total = rng.permutation(n), 0.0
    for start in range(0, n - 1, _BLOCK):
        block = take(points, order[start : start + _BLOCK])
        m = len(block)
        pairs: list[Floats] = [space.distances(block[:i], block[i]) for i in range(1, m)]
        total += m // 2 * float(np.mean(np.concatenate(pairs) ** 2))
    return total / max(n // 2, 1) / 2
