"""Finite-sample radii of means, and the two tools behind all such radii."""

import math
from collections.abc import Callable

from riskbound.theory import hilbert_bernstein_width


def mean_norm_bound(rms: float, bound: float, n: int, delta: float) -> float:
    """Bound ‖mean of n vectors − their expectation‖, given upper bounds on their lengths.

    The two are found separately, so the one on the root mean square may be the weaker.
    """
    return hilbert_bernstein_width(
        n, root_mean_square=min(rms, bound), norm_bound=bound, failure_chance=delta
    )


def shrink(bound: Callable[[float], float], start: float) -> float:
    """Tighten an error known to be at most `start` and at most the increasing `bound` of itself.

    Every iterate is valid. Iterating upward from zero would not be.
    """
    for _ in range(1000):
        tighter = bound(start)
        if not tighter < start * (1 - 1e-9):
            break
        start = tighter
    return start


def manifold_mean_radius(rms: float, reach: float, offset: float, n: int, delta: float) -> float:
    """Bound the error of a mean on a manifold of non-positive curvature.

    The support is a ball of radius `reach` whose center lies `offset` from the sample's mean,
    and `rms` is the root mean square distance from that mean to the points.

    The `error` that is bounded is G, the norm of the sample's mean gradient at the true mean. The
    distance r between the two means is at most G, by strong convexity. The points' mean square
    distance from the true mean is at most rms² + 2Gr − r² ≤ rms² + G², which need not hold with r
    in place of G.
    """

    def bound(error: float) -> float:
        longest = min(2 * reach, reach + offset + error)
        return mean_norm_bound(math.hypot(rms, error), longest, n, delta)

    return shrink(bound, 2 * reach)


def metric_mean_radius(variance: float, diameter: float, n: int, delta: float) -> float:
    """Bound the error of a mean in any Hadamard space, from half the mean squared pair distance."""
    if n == 1:
        return diameter
    log_term = math.log(2 / delta)
    slack = diameter * math.sqrt(log_term / (4 * (n // 2)))
    deviation = min(diameter / math.sqrt(2), slack + math.sqrt(slack**2 + variance))
    jump = diameter * log_term / (3 * n)
    excess = jump + math.hypot(jump, deviation * math.sqrt(2 * log_term / n))
    return min(diameter, deviation / math.sqrt(n) + excess)


def bures_mean_radius(
    rms: float,
    convexity: float,
    *,
    reach: float,
    offset: float,
    floor: float,
    n: int,
    delta: float,
    gradient: float = 0.0,
) -> float:
    """Bound the error of a Bures mean of matrices with eigenvalues of at least `floor`.

    `convexity` is the mean least eigenvalue of the transport maps from the fit, plus a lower
    bound on the same from the truth. `gradient` is the norm left by the solver.
    """

    def bound(error: float) -> float:
        longest = min(2 * reach, reach + offset + error)
        noise = mean_norm_bound(rms + error, longest, n, delta) + gradient
        margin = convexity - noise / math.sqrt(floor)
        return 2 * noise / margin if margin > 0 else math.inf

    return shrink(bound, 2 * reach)
