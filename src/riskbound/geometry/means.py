"""The barycenter of points in a metric space, with its confidence radius."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from riskbound.checks import Floats, InputError, check_aligned
from riskbound.results import ConfidenceBall

from .asymptotic import (
    FEWEST_OBSERVATIONS,
    count_replicates,
    influence_radius,
    replicate_radius,
    too_alike,
    too_few,
)
from .inputs import count_items, items_of, read_level, take
from .norms import in_safe_units
from .observations import Observations, weigh_units_equally
from .radius import Radius, make_ball, untrusted
from .spaces import Bures, Mean, Space, check_space
from .support import measure, radius_between_eigenvalues, radius_in_ball


def barycenter(
    points: Any,
    space: str | Space = "euclidean",
    *,
    weights: ArrayLike | None = None,
    units: ArrayLike | None = None,
    support: tuple[Any, float] | None = None,
    eigenvalue_bounds: tuple[float, float] | None = None,
    confidence_level: float | None = 0.95,
    random_state: int | np.random.Generator | None = 0,
) -> ConfidenceBall:
    """Average points in a metric space, and say how far the population's average may be.

    The barycenter minimises the weighted mean squared distance to the points. The radius is
    asymptotic, unless a bound is stated: it then holds at any sample size.

    Parameters
    ----------
    points : list or array
        The observations, along the first axis. They must be independent, unless `units` is given.
    space : str or Space, default="euclidean"
        "euclidean" takes arrays of one shape; "spd" (affine-invariant) and "log-euclidean",
        positive definite matrices; "bures", positive semi-definite ones; "hyperbolic", vectors in
        the Poincaré ball; "wasserstein-1d", samples of any lengths, or `Distribution` objects.
    weights : array-like of shape (n,), optional
        Importances, not repeats: only their ratios matter. Points of weight zero are ignored.
    units : array-like of shape (n,), optional
        A label for each point, where those with the same label are not independent, such as the
        trials of one subject. Every unit then counts equally, whatever its number of points.
    support : (center, radius), optional
        A ball that holds every possible point, known before seeing the data.
    eigenvalue_bounds : (low, high), optional
        For "bures", in place of `support`: the range of every possible eigenvalue.
    confidence_level : float or None, default=0.95
        None skips the radius.
    random_state : int, Generator or None, default=0
        Seeds the sampling that some radii use. The center never depends on it.

    Returns
    -------
    ConfidenceBall

    Examples
    --------
    >>> barycenter([np.diag([1, 8]), np.diag([4, 2])], "spd").center.round(6)
    array([[2., 0.],
           [0., 4.]])
    """
    space = check_space(space)
    bound = _name_bound(space, support, eigenvalue_bounds)
    level = read_level(confidence_level, bound)
    check_aligned(points=points, weights=weights, units=units)
    sample, kept = weigh_units_equally(count_items(points, "points"), units, weights, bound)
    name = items_of("points", kept)
    points = points if kept is None else take(points, kept)
    data = space.read(points, name)
    mean = find_mean(space, data, sample.weights)
    radius, largest = None, math.inf
    if level is not None:
        rng, delta = np.random.default_rng(random_state), 1 - level
        if support is not None:
            radius, largest = radius_in_ball(
                space, data, sample, mean, support, name=name, delta=delta, rng=rng
            )
        elif eigenvalue_bounds is not None:
            radius, largest = radius_between_eigenvalues(
                data, sample, mean, eigenvalue_bounds, name, delta=delta
            )
        else:
            radius = _asymptotic_radius(space, points, data, sample, mean, level=level, rng=rng)
    return make_ball(
        mean.center,
        radius,
        level=level,
        residual=mean.residual,
        sample=sample,
        metric=space.metric,
        target="the population's barycenter",
        measure=partial(measure, space),
        largest=largest,
    )


def find_mean(space: Space, data: Any, weights: Floats) -> Mean:
    """Average points that the space has read. It may be a user's own, so its answer is checked."""
    mean = space.mean(data, weights)
    if not isinstance(mean, Mean):
        raise TypeError(f"{type(space).__name__}.mean must return Mean(center); got {mean!r:.60}.")
    return mean


def _name_bound(space: Space, support: object, eigenvalue_bounds: object) -> str | None:
    """Return the name of the bound that was stated, if the space has a proof that uses it."""
    is_bures = isinstance(space, Bures)
    if eigenvalue_bounds is not None and not is_bures:
        raise InputError("eigenvalue_bounds is for space='bures'; use support=(center, radius).")
    if support is None:
        return None if eigenvalue_bounds is None else "eigenvalue_bounds"
    if not space.hadamard:
        remedy = "use eigenvalue_bounds" if is_bures else "if it has, set its hadamard = True"
        raise InputError(f"support needs a space that has non-positive curvature; {remedy}.")
    return "support"


def _asymptotic_radius(
    space: Space,
    points: Any,
    data: Any,
    sample: Observations,
    mean: Mean,
    *,
    level: float,
    rng: np.random.Generator,
) -> Radius:
    if refusal := too_few(sample):
        return refusal
    if mean.doubt:
        return untrusted(mean.doubt)
    if mean.influence:
        return influence_radius(mean.influence(rng), sample, level, rng)
    # If nearly all the points are one, it is among the first few, whose distances then show it.
    firsts = take(points, np.arange(FEWEST_OBSERVATIONS))
    if refusal := too_alike(np.column_stack([space.distances(data, p) for p in firsts])):
        return refusal
    centers = [
        space.mean(data, sample.resample(rng)).center for _ in range(count_replicates(level))
    ]
    distances = space.distances(space.read(centers, items_of("replicates")), mean.center)
    # A mean can stick at a tree's node. Those resamples count as the least move that any made,
    # so that a lower level never gives a radius of zero, which would be vacuous.
    if (moved := distances > mean.residual).any():
        distances = np.maximum(distances, distances[moved].min())
    gradients = sample.totals(sample.weights * space.distances(data, mean.center))
    return replicate_radius(distances, in_safe_units(gradients)[0] ** 2, sample, level)
