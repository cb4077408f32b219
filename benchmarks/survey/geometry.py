"""Fits beside their peers, and each radius beside its own fit."""

import importlib
from functools import partial

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression

import riskbound as rb

from .cases import Floor, Peer, case, sized
from .geometry_peers import geomstats_mean, mobius, pot_barycenter
from .inputs import heavy_tails, many_classes, random, real, single_precision

FIT_ONLY = {"confidence_level": None}


def heavy_vectors(n, d=30):
    return heavy_tails(n, d)[:1]


def single_vectors(n):
    return single_precision(n)[:1]


def heavy_covariances(n, d=12):
    """Covariances of short windows of Student's t signals, whose strength drifts."""
    rng = random()
    signals = rng.normal(size=(d, d)) @ rng.standard_t(3, (n, d, 3 * d))
    return (signals @ signals.mT * np.geomspace(0.1, 10, n)[:, None, None],)


def near_the_boundary(n):
    rng = random()
    steps = rng.normal(size=(n, 5))
    steps *= np.tanh(rng.gamma(3, 0.5, (n, 1))) / np.linalg.norm(steps, axis=1, keepdims=True)
    return (mobius(np.full(5, 0.3), steps),)


def equal_samples(n):
    return (random().lognormal(random().normal(size=(n, 1)), size=(n, 100)),)


def ragged_samples(n):
    rng = random()
    return ([rng.lognormal(size=m) for m in rng.geometric(0.02, n)],)


def skewed_histograms(n):
    grid = np.linspace(0, 1, 60)
    shapes = random().uniform(1, 5, (n, 1))
    return random().poisson(100 * (grid + 0.01) ** shapes * np.exp(-8 * grid + shapes) + 0.2), grid


def ring_images(n):
    rng, axis = random(), np.linspace(0, 1, 24)
    x, y = rng.uniform(0.35, 0.65, size=(2, n, 1, 1))
    radii = np.hypot(axis[:, None] - x, axis - y) - rng.uniform(0.1, 0.3, size=(n, 1, 1))
    images = np.exp(-0.5 * (radii / 0.04) ** 2) + 1e-6
    return images / images.sum(axis=(1, 2), keepdims=True), (axis, axis)


VECTORS = [*sized(heavy_vectors, 200, 100_000), *sized(single_vectors, 50_000)]
MATRICES = [*sized(heavy_covariances, 30, 500), *sized(heavy_covariances, 50, d=48)]
SAMPLES = [*sized(equal_samples, 30, 3_000), *sized(ragged_samples, 30, 1_000)]
HYPERBOLIC = sized(near_the_boundary, 100, 10_000)
HISTOGRAMS = sized(skewed_histograms, 20, 300)
REGRESSIONS = [*sized(heavy_tails, 1_000, 50_000, target="number"), *real("diabetes")]


@case(rb.barycenter, on=VECTORS)
def euclidean(points):
    yield partial(rb.barycenter, points, **FIT_ONLY)
    yield Floor("numpy.mean", partial(np.mean, points, axis=0))


@case(rb.barycenter, on=MATRICES, label="spd", space="spd", peer="mean_riemann")
@case(rb.barycenter, on=MATRICES, label="bures", space="bures", peer="mean_wasserstein")
@case(
    rb.barycenter, on=MATRICES, label="log-euclidean", space="log-euclidean", peer="mean_logeuclid"
)
def matrices(points, space, peer):
    yield partial(rb.barycenter, points, space, **FIT_ONLY)
    mean = getattr(importlib.import_module("pyriemann.geometry.mean"), peer)
    yield Peer("pyriemann", partial(mean, points))


def labelled_covariances(n, d=22, k=4):
    """Mixed sources, whose log-normal amplitudes depend on the class, as in an EEG."""
    rng, y = random(), np.arange(n) % k
    sizes = np.exp(0.4 * rng.normal(size=(n, d, 1)) + 0.2 * rng.normal(size=(k, d, 1))[y])
    signals = rng.normal(size=(d, d)) @ (sizes * rng.normal(size=(n, d, 8 * d)))
    return signals @ signals.mT / (8 * d), y


TRIALS = [
    *sized(labelled_covariances, 100, 1_000, d=8, k=2),
    *sized(labelled_covariances, 288),
    *sized(labelled_covariances, 120, d=64, k=2),
]


@case(rb.NearestBarycenter, on=TRIALS)
def fit_spd(X, y):
    yield partial(rb.NearestBarycenter("spd").fit, X, y)
    from pyriemann.classification import MDM

    yield Peer("pyriemann", partial(MDM().fit, X, y))


@case(rb.NearestBarycenter, on=TRIALS, label="predict spd", rows=None)
@case(rb.NearestBarycenter, on=TRIALS, label="predict one", rows=1)
def predictions(X, y, rows):
    yield partial(rb.NearestBarycenter("spd").fit(X, y).predict, X[:rows])
    from pyriemann.classification import MDM

    yield Peer("pyriemann", partial(MDM().fit(X, y).predict, X[:rows]))


@case(rb.compare_barycenters, on=TRIALS[:2])
def two_classes(X, y):
    yield partial(rb.compare_barycenters, X[y == 0], X[y == 1], "spd", progress=False)
    yield Floor("the pooled barycenter", partial(rb.barycenter, X, "spd", **FIT_ONLY))


@case(rb.barycenter, on=HYPERBOLIC)
def hyperbolic(points):
    yield partial(rb.barycenter, points, "hyperbolic", **FIT_ONLY)
    yield Peer("geomstats", geomstats_mean(points))


@case(rb.barycenter, rb.Distribution, on=SAMPLES)
def wasserstein(samples):
    yield partial(rb.barycenter, samples, "wasserstein-1d", **FIT_ONLY)
    yield Floor("one sort of all the values", lambda: np.sort(np.concatenate(samples)))


@case(rb.barycenter, on=VECTORS, label="euclidean radius", space="euclidean")
@case(rb.barycenter, on=MATRICES, label="spd radius", space="spd")
@case(rb.barycenter, on=MATRICES, label="bures radius", space="bures")
@case(rb.barycenter, on=MATRICES, label="log-euclidean radius", space="log-euclidean")
@case(rb.barycenter, on=HYPERBOLIC, label="hyperbolic radius", space="hyperbolic")
@case(rb.barycenter, on=SAMPLES, label="wasserstein radius", space="wasserstein-1d")
def radius(points, space):
    yield partial(rb.barycenter, points, space)
    yield Floor("the fit alone", partial(rb.barycenter, points, space, **FIT_ONLY))


@case(rb.barycenter, on=VECTORS)
def finite_sample_radius(points):
    yield partial(rb.barycenter, points, support=(np.zeros(points.shape[1]), 1e4))
    yield Floor("the fit alone", partial(rb.barycenter, points, **FIT_ONLY))


def leaves_of_a_tree(n):
    rng = random()
    edges = [(int(rng.integers(node)), node, rng.exponential()) for node in range(1, n // 5)]
    return edges, (rng.zipf(1.5, n) % (n // 5)).tolist()


@case(rb.MetricTree, on=sized(leaves_of_a_tree, 100, 10_000))
def tree_radius(edges, nodes):
    yield lambda: rb.barycenter(nodes, rb.MetricTree(edges))
    yield Floor("the fit alone", lambda: rb.barycenter(nodes, rb.MetricTree(edges), **FIT_ONLY))


@case(rb.entropic_barycenter, on=HISTOGRAMS)
def on_a_line(counts, grid):
    yield partial(rb.entropic_barycenter, counts, grid, 2e-3, plan_entropy=2e-3, **FIT_ONLY)
    import ot

    masses, costs = counts.T / counts.sum(axis=1), np.subtract.outer(grid, grid) ** 2
    yield Peer("POT", partial(ot.bregman.barycenter, masses, costs, 4e-3, stopThr=1e-5))


@case(rb.entropic_barycenter, on=sized(ring_images, 3, 12))
def of_images(images, grid):
    yield partial(rb.entropic_barycenter, images, grid, 3e-3, plan_entropy=3e-3, **FIT_ONLY)
    yield Peer("POT", pot_barycenter(images, grid, 6e-3))


@case(rb.entropic_barycenter, on=HISTOGRAMS, label="exact radius")
@case(rb.entropic_barycenter, on=sized(ring_images, 12), label="image radius")
def entropic_radius(counts, grid):
    call = partial(rb.entropic_barycenter, counts, grid, 0.02, progress=False)
    yield call
    yield Floor("the fit alone", partial(call, **FIT_ONLY))


@case(rb.principal_subspace, on=[*VECTORS, *sized(heavy_vectors, 300, d=2_000)])
def three_axes(X):
    yield partial(rb.principal_subspace, X, 3, **FIT_ONLY)
    peer = PCA(3, svd_solver="covariance_eigh" if len(X) > X.shape[1] else "arpack")
    yield Peer("PCA, in float64", lambda: peer.fit(np.asarray(X, float)))


@case(rb.principal_subspace, on=[*VECTORS, *sized(heavy_vectors, 300, d=2_000)])
def subspace_radius(X):
    yield partial(rb.principal_subspace, X, 5)
    yield Floor("the fit alone", partial(rb.principal_subspace, X, 5, **FIT_ONLY))


def robust_errors(X, y):
    import statsmodels.api as sm

    return Peer("statsmodels, HC0", lambda: sm.OLS(y, sm.add_constant(X)).fit(cov_type="HC0"))


@case(rb.coefficient_radius, on=REGRESSIONS)
def fit_and_radius(X, y):
    yield lambda: rb.coefficient_radius(LinearRegression().fit(X, y), X, y)
    yield robust_errors(X, y)


@case(rb.coefficient_radius, on=REGRESSIONS, label="lasso", model=Lasso(0.05))
@case(rb.coefficient_radius, on=REGRESSIONS, label="robust", model=rb.RobustRegressor())
@case(
    rb.coefficient_radius,
    on=[*sized(heavy_tails, 1_000, 50_000), *sized(many_classes, 10_000, k=10)],
    label="logistic",
    model=LogisticRegression(solver="newton-cholesky"),
)
def of_a_model(X, y, model):
    yield partial(rb.coefficient_radius, model.fit(X, y), X, y)
    yield Floor("the fit alone", partial(model.fit, X, y))


@case(rb.sandwich_radius, on=VECTORS)
def of_gradients(gradients):
    yield partial(rb.sandwich_radius, gradients, np.eye(gradients.shape[1]) + 1)
    yield Floor("their covariance", partial(np.cov, gradients, rowvar=False))
