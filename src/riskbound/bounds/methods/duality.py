"""Upper bounds on a worst case, through its dual form.

Any number t that does not depend on the sample turns the worst case into a mean, which Gaffke's
bound covers. The ways to come by t are here. Values are scaled to [0, 1].

Each transform is convex, so `Bins.mapped` never understates it, and the bound at each t is at
least that from the values themselves. Bins also only widen the bracket on a quantile.
"""

import math

import numpy as np

from riskbound.ambiguity.dual import Dual
from riskbound.bounds.summaries.bins import Bins

from .gaffke import coarsen_for_mean, gaffke_upper
from .ranks import bracket_quantile

_FINE_GRID_SIZE = 150
_FINE_GRID_SHARE = 0.25
_FINE_GRID_REACH = 12
_BRACKET_SHARE = 0.05
_UNROUNDED_SHARE = 0.05
_LATTICE_FLOOR = 1e-6
_MOST_LATTICE_POINTS = 12


def bound_at(dual: Dual, sample: Bins, t: float, delta: float) -> float:
    """Bound the worst case with a t fixed in advance."""
    limit = float(dual.transform(np.ones(1), t, 1.0)[0])
    terms = sample.mapped(lambda values: dual.transform(values, t, 1.0))
    return dual.value(gaffke_upper(terms, limit, delta), t, 1.0)


def bound_by_reference(dual: Dual, sample: Bins, reference: Bins, delta: float) -> float:
    """Take the t that suits other losses."""
    return bound_at(dual, sample, _best_t(dual, reference, sample.size, delta), delta)


def bound_by_grid(dual: Dual, sample: Bins, delta: float) -> float:
    """Take the best of some fixed t, which share the chance of failure."""
    grid, sample = dual.grid(0.0, 1.0), coarsen_for_mean(sample)
    best = math.inf
    if sample.size >= _FINE_GRID_SIZE and grid.size > 1:
        best = _bound_by_fine_grid(dual, sample, delta * _FINE_GRID_SHARE)
        delta *= 1 - _FINE_GRID_SHARE
    # A bound is never below the sample's own value at its t, which rules out most of the grid.
    shares = sample.counts / sample.size
    means = (float(shares @ dual.transform(sample.means, t, 1.0)) for t in grid)
    floors = [dual.value(mean, t, 1.0) for mean, t in zip(means, grid, strict=True)]
    for floor, t in sorted(zip(floors, grid, strict=True)):
        if floor < best:
            best = min(best, bound_at(dual, sample, t, delta / grid.size))
    return best


def _bound_by_fine_grid(dual: Dual, sample: Bins, delta: float) -> float:
    """Take the best t of the form g, −g or 1 − g, where g = exp(k / density) for some whole k.

    Missing the best t costs the square of the miss, which on a fixed grid outlasts the sampling
    error. This grid grows as n^¼, so that its cost falls as fast.
    """
    density = 3 * sample.size**0.25
    last = math.ceil(_FINE_GRID_REACH * density)
    delta /= 3 * (2 * last + 1)
    t = _best_t(dual, sample, sample.size, delta)
    origin = 1.0 if 0.5 < t < 1 else 0.0
    place = min(max(density * math.log(abs(t - origin) or _LATTICE_FLOOR), -last), last)
    rounded = origin + math.copysign(math.exp(round(place) / density), t - origin)
    return bound_at(dual, sample, rounded, delta)


def _best_t(dual: Dual, losses: Bins, size: int, delta: float) -> float:
    """Suit t to `size` values like these, and to the weight that the bound puts on the limit."""
    weights = np.append(losses.counts * (size / losses.size), -math.log(delta))
    return dual.best(np.append(losses.means, 1.0), weights, 1.0)


def bound_by_lattice(dual: Dual, sample: Bins, share: float, delta: float) -> float:
    """Bound the mean of the worst `share`, whose best t is the quantile where that share starts.

    Rounded to a fixed lattice, the true quantile is a fixed t. It is unknown, but very probably
    among a few lattice points, so the largest of their bounds holds. Rounding is costly where the
    quantile sits on a tie, so a little of δ goes to the unrounded quantile too.
    """
    bracket = bracket_quantile(sample, 1 - share, (0.0, 1.0), delta * _BRACKET_SHARE / 2)
    density = math.sqrt(sample.size * share)
    first, last = (round(density * _stretch(end)) for end in bracket)
    places = np.arange(first, last + 1) / density
    points = np.where(places < math.log(0.5), np.exp(places), 1 - np.exp(-places) / 4)
    # Below every t that is tried, values are all alike.
    least = min(bracket[0], points[0])
    sample = sample.mapped(lambda values: np.maximum(values, least)).coarsened()
    unrounded = _bound_between(dual, sample, *bracket, delta * _UNROUNDED_SHARE)
    delta *= 1 - _BRACKET_SHARE - _UNROUNDED_SHARE
    if points.size > _MOST_LATTICE_POINTS:
        return min(unrounded, _bound_between(dual, sample, points[0], points[-1], delta))
    return min(unrounded, max(bound_at(dual, sample, t, delta) for t in points))


def _stretch(t: float) -> float:
    """Map [0, 1] to the lattice's scale: the logarithm of the distance to the nearer end."""
    nearer = math.log(max(min(t, 1 - t), _LATTICE_FLOOR))
    return nearer if t < 0.5 else math.log(0.25) - nearer


def _bound_between(dual: Dual, sample: Bins, first: float, last: float, delta: float) -> float:
    """Exceed the worst share's bound at every t from `first` to `last`.

    Each of Gaffke's random averages is convex in t, so it is largest at an end. The union bound
    over the two ends then covers all between them.
    """
    ends = {first, last}
    return max(bound_at(dual, sample, t, delta / len(ends)) for t in ends)
