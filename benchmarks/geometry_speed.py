"""Time barycenters against pyriemann, geomstats and POT, and time their radii.

Install the peers with `pip install pyriemann geomstats POT`. The data folder is optional; it adds
covariances from the UCI EEG Eye State recording (archive.ics.uci.edu).

Residuals are recomputed here, in one way for all. "Cut" stops a peer at the fewest iterations
that reach our tolerance (32 at most), which its users cannot know in advance.
"""

import itertools
import logging
import warnings
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import milliseconds, print_table, race

from riskbound import barycenter, entropic_barycenter, principal_subspace

SIZES = [(1000, 8), (500, 32), (200, 64)]


def concentrated(n, d, rng):
    """Wishart matrices with 8d degrees of freedom."""
    mixing = np.linalg.qr(rng.normal(size=(d, d)))[0] * np.geomspace(1, 3, d)
    signals = mixing @ rng.normal(size=(n, d, 8 * d))
    return signals @ signals.mT / (8 * d)


def clusters(mixings, n, rng):
    d = mixings.shape[-1]
    signals = mixings[rng.integers(len(mixings), size=n)] @ rng.normal(size=(n, d, 8 * d))
    return signals @ signals.mT / (8 * d)


def spread(n, d, rng):
    """Three clusters, with condition numbers near 1e4, of which 1e2 is shared."""
    turns = np.linalg.qr(rng.normal(size=(4, d, d)))[0] * np.geomspace(1, 10, d)
    return clusters(turns[0] @ turns[1:], n, rng)


def scattered(n, d, rng):
    """Three clusters, with condition numbers near 1e4 and unrelated axes."""
    return clusters(np.linalg.qr(rng.normal(size=(3, d, d)))[0] * np.geomspace(1, 100, d), n, rng)


def matrix_inputs(data):
    for make, (n, d) in [*itertools.product([concentrated, spread], SIZES), (scattered, SIZES[0])]:
        yield f"{n:,} of {d} × {d}, {make.__name__}", make(n, d, np.random.default_rng(0))
    if data and (path := data / "eeg_eye_state.csv.gz").exists():
        windows = pd.read_csv(path).to_numpy()[: 234 * 64, :14].reshape(234, 64, 14)
        yield "EEG, 234 of 14 × 14", np.array([np.cov(window.T) for window in windows])


def spectral(function, matrices):
    values, vectors = np.linalg.eigh(matrices)
    return (vectors * function(values)[..., None, :]) @ vectors.mT


def affine_residual(matrices, mean):
    whiten = np.linalg.inv(np.linalg.cholesky(mean))
    vectors, singular, _ = np.linalg.svd(whiten @ np.linalg.cholesky(matrices))
    return np.linalg.norm(((vectors * 2 * np.log(singular)[:, None]) @ vectors.mT).mean(axis=0))


def bures_residual(matrices, mean):
    root, roots = np.linalg.cholesky(mean), np.linalg.cholesky(matrices)
    left, _, right = np.linalg.svd(roots.mT @ root)
    return np.linalg.norm((roots @ left @ right).mean(axis=0) - root) / np.sqrt(np.trace(mean))


def fewest_iterations(error, solve, guess=1, most=32):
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


def matrix_rows(space, peer, residual, data):
    fewest = 1
    for label, matrices in matrix_inputs(data):
        ours = partial(barycenter, matrices, space, confidence_level=None)
        default = partial(peer, matrices)
        error = partial(residual, matrices)
        reached = error(default())
        errors = f"{error(ours().center):.0e} / {reached:.0e}"
        calls = [ours, default]
        if reached <= 1e-8:
            fewest = fewest_iterations(error, lambda k: default(maxiter=k), fewest)  # noqa: B023
            calls.append(partial(default, maxiter=fewest))
        mine, *theirs = race(*calls, seconds=0.5, at_least=2)
        ratios = " / ".join(f"{time / mine:.1f}" for time in theirs)
        yield label, milliseconds(mine), " / ".join(map(milliseconds, theirs)), ratios, errors


def ball_points(n, d, width, rng):
    """Gaussian steps of root mean square length `width`, about a point off the origin."""
    steps = rng.normal(size=(n, d)) * width / np.sqrt(d)
    lengths = np.linalg.norm(steps, axis=1, keepdims=True)
    return mobius(np.full(d, 0.4 / np.sqrt(d)), np.tanh(lengths / 2) * steps / lengths)


def mobius(a, points):
    inner, squares = (points @ a)[:, None], (points**2).sum(axis=1, keepdims=True)
    top = (1 + 2 * inner + squares) * a + (1 - a @ a) * points
    return top / (1 + 2 * inner + (a @ a) * squares)


def hyperbolic_residual(points, mean):
    moved = mobius(-mean, points)
    lengths = np.linalg.norm(moved, axis=1, keepdims=True)
    return np.linalg.norm((2 * np.arctanh(lengths) * moved / lengths).mean(axis=0))


def geomstats_means(points):
    """Return its fits on the hyperboloid and on the ball, each cut at our tolerance."""
    # geomstats 2.8 imports this name, which NumPy 2.4 dropped.
    np.trapz = np.trapezoid  # noqa: NPY201
    from geomstats.geometry.hyperboloid import Hyperboloid
    from geomstats.geometry.poincare_ball import PoincareBall
    from geomstats.learning.frechet_mean import FrechetMean

    def peer(space, points, k):
        estimator = FrechetMean(space).set(max_iter=k, epsilon=0)
        mean = estimator.fit(points).estimate_
        return mean if isinstance(space, PoincareBall) else mean[1:] / (1 + mean[0])

    squares, d = (points**2).sum(axis=1, keepdims=True), points.shape[1]
    lifted = np.hstack([1 + squares, 2 * points]) / (1 - squares)
    error = partial(hyperbolic_residual, points)
    calls = partial(peer, Hyperboloid(d), lifted), partial(peer, PoincareBall(d), points)
    return [partial(call, fewest_iterations(error, call, guess=8)) for call in calls]


def hyperbolic_rows():
    for n, d, width in [(10_000, 10, 0.5), (10_000, 10, 3), (200, 2, 2), (10_000, 50, 2)]:
        points = ball_points(n, d, width, np.random.default_rng(0))
        error = partial(hyperbolic_residual, points)
        calls = [partial(barycenter, points, "hyperbolic", confidence_level=None)]
        calls += geomstats_means(points)
        times = race(*calls)
        errors = [error(calls[0]().center), error(calls[1]()), error(calls[2]())]
        yield (
            f"{n:,} × {d}, spread {width}",
            *map(milliseconds, times),
            f"{min(times[1:]) / times[0]:.1f}",
            " / ".join(f"{value:.0e}" for value in errors),
        )


def rings(n, side, rng):
    axis = np.linspace(0, 1, side)
    x, y = rng.uniform(0.35, 0.65, size=(2, n, 1, 1))
    radii = np.hypot(axis[:, None] - x, axis - y) - rng.uniform(0.1, 0.3, size=(n, 1, 1))
    images = np.exp(-0.5 * (radii / 0.04) ** 2) + 1e-6
    return images / images.sum(axis=(1, 2), keepdims=True), (axis, axis)


def sinkhorn_barycenter(images, grid, reg, **options):
    return entropic_barycenter(
        images, grid, reg / 2, plan_entropy=reg / 2, confidence_level=None, **options
    )


def pot_barycenter(images, grid, reg):
    """Return POT's fit, cut at an L¹ error of about 1e-7, and the exact barycenter."""
    from ot.bregman import convolutional_barycenter2d

    exact = sinkhorn_barycenter(images, grid, reg, tol=1e-12).center
    # POT's default floor of 1e-30 gives wrong answers here.
    peer = partial(convolutional_barycenter2d, images, reg, stabThr=1e-300, stopThr=0)
    # Its error falls geometrically, so two short runs tell about how many iterations are enough.
    early, late = (np.abs(peer(numItermax=k) - exact).sum() for k in (40, 80))
    steps = 80 + round(40 * np.log(late / 1e-7) / np.log(early / late))
    return partial(peer, numItermax=steps), exact


def image_rows():
    for n, side, reg in [(10, 64, 4e-3), (10, 64, 1e-3), (50, 28, 4e-3)]:
        images, grid = rings(n, side, np.random.default_rng(0))
        ours = partial(sinkhorn_barycenter, images, grid, reg)
        peer, exact = pot_barycenter(images, grid, reg)
        error = np.abs(ours().center - exact).sum()
        mine, theirs = race(ours, peer, at_least=1)
        errors = f"{error:.0e} / {np.abs(peer() - exact).sum():.0e}"
        label = f"{n} of {side} × {side}, reg {reg}"
        yield label, milliseconds(mine), milliseconds(theirs), f"{theirs / mine:.1f}", errors


def subspace_rows():
    from sklearn.decomposition import PCA

    for n, d, k in [(100_000, 50, 1), (10_000, 500, 5), (2000, 2000, 5)]:
        X = np.random.default_rng(0).normal(size=(n, d)) / np.sqrt(np.arange(1, d + 1))
        peer = PCA(k, svd_solver="covariance_eigh" if n > d else "arpack")
        ours = partial(principal_subspace, X, k, confidence_level=None)
        mine, theirs = race(ours, partial(peer.fit, X))
        label = f"{n:,} × {d:,}, k = {k}"
        yield label, milliseconds(mine), milliseconds(theirs), f"{theirs / mine:.1f}"


def radius_rows():
    rng = np.random.default_rng(0)
    lengths = rng.integers(100, 300, size=1000)
    inputs = [
        ("euclidean", "2,000 × 5", rng.normal(size=(2000, 5))),
        ("euclidean", "1,000 × 200", rng.normal(size=(1000, 200))),
        ("euclidean", "100,000 × 20", rng.normal(size=(100_000, 20))),
        ("euclidean", "20,000 × 100", rng.normal(size=(20_000, 100))),
        ("euclidean", "10,000 × 768", rng.normal(size=(10_000, 768))),
        ("wasserstein-1d", "1,000 samples of 200", rng.normal(size=(1000, 200))),
        ("wasserstein-1d", "1,000 samples of 100 to 300", [rng.normal(size=m) for m in lengths]),
        ("hyperbolic", "10,000 × 10", ball_points(10_000, 10, 2, rng)),
        ("log-euclidean", "500 of 32 × 32", concentrated(500, 32, rng)),
    ]
    for space, make in itertools.product(["spd", "bures"], [concentrated, spread]):
        inputs.append((space, f"500 of 32 × 32, {make.__name__}", make(500, 32, rng)))
    for space, label, points in inputs:
        call = partial(barycenter, points, space)
        fit, both = race(partial(call, confidence_level=None), call, seconds=0.4)
        yield space, label, milliseconds(fit), milliseconds(both), f"{both / fit - 1:.1f}"


def run(data: Path | None) -> None:
    from pyriemann.geometry.mean import mean_riemann, mean_wasserstein

    header = ["Input", "Ours, ms", "pyriemann / cut", "Ratios", "Residuals, ours / pyriemann"]
    logging.disable(logging.WARNING)
    with warnings.catch_warnings(action="ignore"):  # Peers that are cut short say so.
        rows = matrix_rows("spd", mean_riemann, affine_residual, data)
        print_table("Affine-invariant mean", header, rows)
        rows = matrix_rows("bures", mean_wasserstein, bures_residual, data)
        print_table("Bures mean", header, rows)
        header = ["Input", "Ours, ms", "geomstats hyperboloid, cut", "ball, cut", "Ratio"]
        print_table("Hyperbolic mean", [*header, "Residuals"], hyperbolic_rows())
        header = ["Input", "Ours, ms", "POT, cut", "Ratio", "L¹ errors"]
        print_table("Entropic barycenter of images", header, image_rows())
    logging.disable(logging.NOTSET)
    header = ["Input", "Ours, ms", "scikit-learn", "Ratio"]
    print_table("Principal subspace", header, subspace_rows())
    header = ["Space", "Input", "Fit, ms", "With radius", "Radius, in fits"]
    print_table("Cost of the asymptotic radius", header, radius_rows())
