"""What must hold of every radius, whatever the data."""

from functools import partial

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.linear_model import Lasso, Ridge

from riskbound import (
    Distribution,
    MetricTree,
    barycenter,
    coefficient_radius,
    entropic_barycenter,
    principal_subspace,
    sandwich_radius,
)

TREE = MetricTree([("hub", leaf, 1) for leaf in "abc"])
GRID = np.linspace(0, 1, 3)
seeds = st.integers(0, 10**6)
few = settings(max_examples=8)
# Ties, zeros and very different sizes, in any mixture.
awkward = arrays(
    float,
    st.tuples(st.sampled_from([3, 12, 45]), st.just(3)),
    elements=st.sampled_from([0.0, 1.0, -1.0, 1e-9, 1e9]) | st.floats(-10, 10, width=32),
)


def matrices(X):
    return X[:, :, None] * X[:, None, :] + np.eye(3) * (1 + (X**2).sum(axis=1))[:, None, None]


def in_the_ball(X):
    return 0.99 * X / (1 + np.linalg.norm(X, axis=1, keepdims=True))


def on_the_tree(X):
    return [("hub", "abc"[np.abs(row).argmax()], float(np.tanh(np.ptp(row)))) for row in X]


def mean_of(make, space):
    return lambda X, **options: barycenter(make(X), space, **options)


def histogram_mean(X, **options):
    return entropic_barycenter(np.abs(X) + (X == 0).all(axis=1)[:, None], GRID, 0.05, **options)


def radius_of(model):
    return lambda X, **options: coefficient_radius(
        model.fit(X[:, 1:], X[:, 0]), X[:, 1:], X[:, 0], **options
    )


MEANS = {
    "euclidean": mean_of(np.asarray, "euclidean"),
    "spd": mean_of(matrices, "spd"),
    "log-euclidean": mean_of(matrices, "log-euclidean"),
    "bures": mean_of(matrices, "bures"),
    "hyperbolic": mean_of(in_the_ball, "hyperbolic"),
    "equal samples": mean_of(np.asarray, "wasserstein-1d"),
    "ragged samples": mean_of(lambda X: [row[: 1 + row.argmax()] for row in X], "wasserstein-1d"),
    "tree": mean_of(on_the_tree, TREE),
    "histograms": histogram_mean,
    "Sinkhorn": partial(histogram_mean, plan_entropy=0.05, tol=1e-9),
}
ESTIMATES = MEANS | {
    "subspace": principal_subspace,
    "ridge": radius_of(Ridge(solver="svd")),
    "lasso": radius_of(Lasso(0.1, tol=1e-12, max_iter=10**5)),
    "sandwich": lambda X, **options: sandwich_radius(X - X.mean(axis=0), np.eye(3) + 1, **options),
}
RESAMPLED = {"tree", "histograms", "Sinkhorn", "lasso"}


def sample(seed, n=120):
    return np.random.default_rng(seed).standard_t(6, (n, 3)) * [3, 1, 0.5] + 1


@pytest.mark.parametrize("name", ESTIMATES)
@settings(max_examples=3)
@given(seeds)
def test_row_order_changes_nothing_and_confidence_widens(name, seed):
    X, estimate = sample(seed), ESTIMATES[name]
    ball, other = estimate(X), estimate(np.random.default_rng(seed).permutation(X))
    assert ball.distance(other.center) < 1e-6
    assert other.radius == pytest.approx(ball.radius, rel=0.3 if name in RESAMPLED else 1e-5)
    lower = estimate(X, confidence_level=0.7)
    assert lower.radius < ball.radius or ball.vacuous


def test_a_mean_that_sticks_at_a_node_has_a_radius_at_every_level():
    leaves = ["a"] * 42 + ["b"] * 29 + ["c"] * 29
    radii = [barycenter(leaves, TREE, confidence_level=p).radius for p in (0.6, 0.9, 0.97)]
    assert 0 < radii[0] <= radii[1] <= radii[2] < 0.1


@pytest.mark.parametrize("name", MEANS)
@few
@given(seeds, st.sampled_from([1e-200, 1, 1e200]))
def test_whole_weights_give_the_center_of_repeats(name, seed, scale):
    X, counts = sample(seed, 15), np.random.default_rng(seed).integers(4, size=15)
    counts[0] = 1
    weighted = MEANS[name](X, weights=scale * counts, confidence_level=None)
    repeated = MEANS[name](X.repeat(counts, axis=0), confidence_level=None)
    assert weighted.distance(repeated.center) < 1e-6


@pytest.mark.parametrize(
    ("name", "power"), [("euclidean", 1), ("ragged samples", 1), ("sandwich", 1), ("subspace", 0)]
)
@few
@given(seeds, st.integers(-150, 150))
def test_the_radius_follows_the_units(name, power, seed, exponent):
    X, scale = sample(seed), 10.0**exponent
    scaled = ESTIMATES[name](scale * X).radius / scale**power
    assert scaled == pytest.approx(ESTIMATES[name](X).radius, rel=1e-6)


@few
@given(seeds, st.integers(-30, 30))
def test_histograms_ignore_the_units_of_counts_and_grid(seed, exponent):
    counts, scale = np.abs(sample(seed)), 10.0**exponent
    ball = entropic_barycenter(counts, GRID, 0.05)
    other = entropic_barycenter(counts / scale, (GRID + 5) * scale, 0.05 * scale**2)
    assert [*other.center, other.radius] == pytest.approx([*ball.center, ball.radius], rel=1e-6)


@pytest.mark.parametrize(
    ("name", "bound"),
    [
        ("euclidean", lambda size: {"support": (np.zeros(3), size)}),
        ("ragged samples", lambda size: {"support": (0, size)}),
        ("subspace", lambda size: {"norm_bound": size}),
        ("ridge", lambda size: {"x_bound": size, "y_bound": size}),
    ],
)
@few
@given(seeds, st.floats(1, 3), st.floats(0.6, 0.95))
def test_a_finite_radius_grows_with_its_bound_and_level(name, bound, seed, looser, level):
    X = np.random.default_rng(seed).uniform(-1, 1, (3000, 3)) * [1, 0.4, 0.3]
    estimate = partial(ESTIMATES[name], X[:300] if "samples" in name else X)
    radius = estimate(**bound(1.2), confidence_level=level).radius * (1 - 1e-6)
    assert radius <= estimate(**bound(1.2 * looser), confidence_level=level).radius
    assert radius <= estimate(**bound(1.2), confidence_level=0.96).radius


@pytest.mark.filterwarnings("ignore:Objective did not converge")  # From Lasso's own fit.
@pytest.mark.parametrize("name", ESTIMATES)
@settings(max_examples=15)
@given(awkward)
def test_finite_input_gives_no_nan(name, X):
    ball = ESTIMATES[name](X)
    assert ball.radius > 0
    assert ball.vacuous or ball.residual <= ball.radius < np.inf
    assert ball.distance(ball.center) <= 1e-6 * (1 + np.abs(X).max())
    assert "nan" not in str(ball).lower()


@given(arrays(float, 6, elements=st.floats(-1e6, 1e6)), seeds)
def test_a_distributions_masses_are_repeats(values, seed):
    counts, levels = np.random.default_rng(seed).integers(1, 4, 6), np.linspace(0, 1, 13)
    quantiles = Distribution(values, counts).quantile(levels)
    assert (quantiles == Distribution(values.repeat(counts)[::-1]).quantile(levels)).all()
    assert (np.diff(quantiles) >= 0).all()


ROWS = sample(0)
LAZY, MODEL = da.from_array(ROWS), Ridge().fit(ROWS, ROWS[:, 0])


@pytest.mark.parametrize(
    "call",
    [
        lambda: barycenter(LAZY),
        lambda: barycenter([LAZY[:, 0], LAZY[:, 1]], "wasserstein-1d"),
        lambda: barycenter(ROWS, weights=LAZY[:, 0] ** 2),
        lambda: entropic_barycenter(LAZY**2, GRID, 0.1),
        lambda: principal_subspace(LAZY),
        lambda: coefficient_radius(MODEL, LAZY, ROWS[:, 0]),
        lambda: coefficient_radius(MODEL, ROWS, LAZY[:, 0]),
        lambda: sandwich_radius(LAZY, np.eye(3)),
        lambda: Distribution(LAZY[:, 0]),
    ],
)
def test_dask_collections_are_refused(call):
    with pytest.raises(TypeError, match="is a Dask collection"):
        call()
