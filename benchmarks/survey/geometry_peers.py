"""geomstats and POT, each stopped at the fewest iterations that reach our accuracy."""

from functools import cache, partial

import numpy as np

from riskbound import entropic_barycenter


def fewest_iterations(error, solve, guess=8, most=32):
    """Widen a bracket from a guess, then halve it."""
    suffices = cache(lambda k: k > 0 and error(solve(k)) <= 1e-8)
    low, high = guess - 1, guess
    while high < most and not suffices(high):
        low, high = high, min(3 * high - 2 * low, most)
    while suffices(low):
        low, high = max(3 * low - 2 * high, 0), low
    if not suffices(high):
        return most
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if suffices(middle) else (middle, high)
    return high


def mobius(a, points):
    inner, squares = (points @ a)[:, None], (points**2).sum(axis=1, keepdims=True)
    top = (1 + 2 * inner + squares) * a + (1 - a @ a) * points
    return top / (1 + 2 * inner + (a @ a) * squares)


def hyperbolic_residual(points, mean):
    moved = mobius(-mean, points)
    lengths = np.linalg.norm(moved, axis=1, keepdims=True)
    return np.linalg.norm((2 * np.arctanh(lengths) * moved / lengths).mean(axis=0))


def geomstats_mean(points):
    """Return its fit on the hyperboloid, which is quicker than on the ball."""
    # geomstats 2.8 imports this name, which NumPy 2.4 dropped.
    np.trapz = np.trapezoid  # noqa: NPY201
    from geomstats.geometry.hyperboloid import Hyperboloid
    from geomstats.learning.frechet_mean import FrechetMean

    squares = (points**2).sum(axis=1, keepdims=True)
    space, lifted = (
        Hyperboloid(points.shape[1]),
        np.hstack([1 + squares, 2 * points]) / (1 - squares),
    )

    def peer(k):
        mean = FrechetMean(space).set(max_iter=k, epsilon=0).fit(lifted).estimate_
        return mean[1:] / (1 + mean[0])

    return partial(peer, fewest_iterations(partial(hyperbolic_residual, points), peer))


def pot_barycenter(images, grid, reg):
    """Return POT's fit, cut at an L¹ error of about 1e-7."""
    from ot.bregman import convolutional_barycenter2d

    options = {"plan_entropy": reg / 2, "confidence_level": None, "tol": 1e-12}
    exact = entropic_barycenter(images, grid, reg / 2, **options).center
    # POT's default floor of 1e-30 gives wrong answers here.
    peer = partial(convolutional_barycenter2d, images, reg, stabThr=1e-300, stopThr=0)
    # Its error falls geometrically, so two short runs tell about how many iterations are enough.
    early, late = (np.abs(peer(numItermax=k) - exact).sum() for k in (40, 80))
    steps = 80 + round(40 * np.log(late / 1e-7) / np.log(early / late))
    return partial(peer, numItermax=steps)
