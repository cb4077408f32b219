import json
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize, minimize_scalar
from scipy.sparse.csgraph import shortest_path
from scipy.stats import t as student

from riskbound import Distribution, MetricTree, barycenter, sandwich_radius
from riskbound.geometry import Mean, Space

SEEDS = st.integers(0, 10**6)


class Line(Space):
    def distances(self, points, point):
        return np.abs(np.subtract(points, point))

    def mean(self, points, weights):
        return Mean(float(weights @ points))


def test_asymptotic_goldens():
    assert barycenter([-1, 1] * 50).radius == pytest.approx(0.199421, abs=1e-6)
    rows = np.tile([[2, 0], [-2, 0], [0, 1], [0, -1]], (25, 1))
    assert barycenter(rows).radius == pytest.approx(0.294320, abs=1e-6)


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e9)])
def test_scale_and_offset(scale, offset):
    ball = barycenter(np.array([-1, 1] * 50) * scale + offset)
    assert ball.radius / scale == pytest.approx(0.199421, abs=2e-6)
    assert ball.distance(offset + scale) / scale == pytest.approx(1)


def test_weights_are_importances():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=4000), rng.exponential(size=4000)
    ball, p = barycenter(x, weights=weights), weights / weights.sum()
    assert ball.center == pytest.approx(p @ x)
    squares = (p * (x - p @ x)) ** 2
    quantile = student.ppf(0.975, df=squares.mean() ** 2 / squares.var() * 4000)
    assert ball.radius == pytest.approx(quantile * squares.sum() ** 0.5, rel=2e-3)
    assert barycenter(x, weights=weights * 1e300).radius == pytest.approx(ball.radius)
    assert barycenter(x, Line(), weights=weights).radius == pytest.approx(ball.radius, rel=0.12)


@pytest.mark.parametrize("decay", [0, 0.5, 2])
@pytest.mark.parametrize(("n", "d"), [(1500, 300), (5000, 40)])
def test_sampled_shape_is_close_to_the_exact_one(n, d, decay, monkeypatch):
    rng = np.random.default_rng(0)
    rows = rng.standard_t(3, size=(n, 1)) * rng.normal(size=(n, d))
    rows /= np.arange(1, d + 1) ** decay
    sampled = barycenter(rows).radius
    monkeypatch.setattr("riskbound.geometry.asymptotic._EXACT_WIDTH", 1000)
    assert sampled == pytest.approx(barycenter(rows).radius, rel=0.025)


@pytest.mark.parametrize(
    ("points", "options", "reason"),
    [
        (range(9), {}, "needs the weight of 10"),
        (range(50), {"weights": [100] + [1] * 49}, "needs the weight of 10"),
        ([0.1] * 20, {}, "do not vary"),
        ([np.diag([0.1, 3]) + 0.01] * 20, {"space": "spd"}, "do not vary"),
        ([np.diag([0.1, 3]) + 0.01] * 20, {"space": "bures"}, "do not vary"),
        ([np.diag([0.1, 3]) + 0.01] * 20, {"space": "log-euclidean"}, "do not vary"),
        ([[0.1, 0.3]] * 20, {"space": "hyperbolic"}, "do not vary"),
        ([[0.1, 0.3], [0.1, 0.1, 0.3, 0.3]] * 10, {"space": "wasserstein-1d"}, "do not vary"),
    ],
)
def test_untrusted_radii_are_vacuous(points, options, reason):
    ball = barycenter(points, **options)
    assert ball.vacuous
    assert ball.radius == math.inf
    assert reason in ball.reason
    assert "vacuous" in str(ball)


def test_result():
    ball = barycenter([[-1, 0], [1, 0]] * 50, support=([0, 0], 1))
    assert str(barycenter([-1, 1] * 50)).startswith("With about 95% confidence")
    assert str(ball).startswith("With 95% confidence the population's barycenter lies within 0.3")
    assert "finite-sample" in str(ball)
    assert [0.1, 0] in ball
    assert not pickle.loads(pickle.dumps(ball)).contains([1, 1])
    assert json.loads(json.dumps(ball.to_dict()))["center"] == pytest.approx([0, 0])
    with pytest.raises(ValueError, match=r"point must have shape \(2,\)"):
        ball.distance([1])
    tiny = barycenter([0.5], support=(0, 1))
    assert (tiny.vacuous, tiny.radius) == (True, 1.5)
    bare = barycenter([1, 2], confidence_level=None)
    assert bare.to_dict()["radius"] is None
    with pytest.raises(ValueError, match="no radius"):
        bare.contains(1)


@pytest.mark.parametrize(
    ("points", "options", "error", "message"),
    [
        ([], {}, ValueError, "points is empty"),
        (3, {}, TypeError, "list or a dense array"),
        ([1, "a"], {}, TypeError, r"points\[1\]"),
        ([1, 2j], {}, TypeError, r"points\[1\]"),
        ([1, np.inf], {}, ValueError, r"points\[1\] contains infinity"),
        (np.ma.masked_equal([1, 2], 2), {}, ValueError, r"points\[1\] is masked"),
        ([1, 2], {"weights": [1, -1]}, ValueError, r"weights\[1\] is -1"),
        ([1, 2], {"weights": [0, 0]}, ValueError, "all zero"),
        ([1, 2], {"weights": [1]}, ValueError, "weights has 1"),
        ([1, 2], {"space": "riemann"}, ValueError, "'spd'"),
        ([1, 2], {"confidence_level": 95}, ValueError, "confidence_level"),
        ([1, 2], {"support": 3}, TypeError, r"\(center, radius\)"),
        ([1, 2], {"support": ([0, 0], 3)}, ValueError, "center of support must have shape"),
        ([1, 2], {"support": (0, 1.5)}, ValueError, r"points\[1\] has a distance .* 2, but"),
        ([1, 2], {"support": (0, 3), "weights": [1, 2]}, ValueError, "equal weights"),
        ([1, 2], {"support": (0, 3), "confidence_level": None}, ValueError, "skips"),
        ([1, 2], {"support": (0, 3), "space": Line()}, ValueError, "hadamard"),
        ([[0, 0], [0.6, 0.8]], {"space": "hyperbolic"}, ValueError, r"points\[1\] has norm 1,"),
        ([[1], []], {"space": "wasserstein-1d"}, ValueError, r"points\[1\] is empty"),
        ([[1], [2, np.nan]], {"space": "wasserstein-1d"}, ValueError, r"points\[1\] contains NaN"),
    ],
)
def test_bad_input(points, options, error, message):
    with pytest.raises(error, match=message):
        barycenter(points, **options)


def poincare(points, x):
    gaps = (1 - x @ x) * (1 - (points**2).sum(axis=1))
    return np.arccosh(1 + 2 * ((points - x) ** 2).sum(axis=1) / gaps)


def test_hyperbolic_mean_and_radius_against_finite_differences():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(60, 3)) * [3, 1, 1] + 1
    points /= np.sqrt(1 + (points**2).sum(axis=1, keepdims=True))
    ball = barycenter(points, "hyperbolic")

    def losses(x):
        return poincare(points, x) ** 2 / 2

    best = minimize(lambda x: losses(x).mean(), np.zeros(3), method="Nelder-Mead", tol=1e-10).x
    assert ball.distance(best) < 1e-6
    assert ball.distance(points[0]) == pytest.approx(poincare(points, ball.center)[0])
    steps = 1e-4 * np.eye(3) * (1 - best @ best) / 2

    def gradients(x):
        return np.array([losses(x + h) - losses(x - h) for h in steps]).T / 2e-4

    hessian = np.array([gradients(best + h) - gradients(best - h) for h in steps]).mean(1) / 2e-4
    assert ball.radius == pytest.approx(sandwich_radius(gradients(best), hessian).radius, 1e-4)


@given(SEEDS, st.sampled_from([1e-2, 1e-7, 1e-12]), st.sampled_from([1e-6, 1e-2, 3]))
def test_hyperbolic_points_near_the_boundary(seed, gap, fan):
    rng = np.random.default_rng(seed)
    angles = rng.uniform(0, fan, size=2)
    ends = (1 - gap) * np.column_stack([np.cos(angles), np.sin(angles)])
    share = rng.uniform(0.05, 0.95)
    ball = barycenter(ends, "hyperbolic", weights=[1 - share, share])
    length = barycenter(ends[:1], "hyperbolic").distance(ends[1])
    assert ball.distance(ends[0]) == pytest.approx(share * length, abs=2 * ball.residual + 1e-9)
    assert ball.residual < 2e-8 + 1e-14 / gap


@given(SEEDS)
def test_unequal_samples_equal_their_repetitions(seed):
    rng = np.random.default_rng(seed)
    samples = [rng.normal(size=m).round(1) + 1e6 for m in rng.choice([1, 2, 3, 4, 6, 12], 15)]
    weights = rng.uniform(1, 2, 15)
    table = np.sort([np.repeat(sample, 12 // len(sample)) for sample in samples])
    ragged, even = (barycenter(x, "wasserstein-1d", weights=weights) for x in (samples, table))
    flat = barycenter(table / np.sqrt(12), weights=weights)
    assert even.center.values == pytest.approx(flat.center * np.sqrt(12), abs=1e-8)
    assert ragged.distance(even.center) < 1e-8
    assert ragged.radius == pytest.approx(even.radius) == pytest.approx(flat.radius)
    assert ragged.distance(samples[0]) == pytest.approx(flat.distance(table[0] / np.sqrt(12)))


def test_long_unequal_samples_keep_their_radius(monkeypatch):
    rng = np.random.default_rng(0)
    samples = [rng.lognormal(size=m) for m in rng.integers(20, 90, size=80)]
    coarse = barycenter(samples, "wasserstein-1d").radius
    monkeypatch.setattr("riskbound.geometry.spaces.wasserstein._CELLS", 10**4)
    assert coarse == pytest.approx(barycenter(samples, "wasserstein-1d").radius, rel=0.02)


def test_weighted_distributions():
    ball = barycenter([Distribution([4, 0, 9], [1, 3, 0]), [2]], "wasserstein-1d")
    assert ball.to_dict()["center"] == {"values": [1, 3], "masses": [0.75, 0.25]}
    assert ball.distance(1) == pytest.approx(1)
    with pytest.raises(ValueError, match=r"masses\[1\]"):
        Distribution([0, 1], [1, -1])


@given(SEEDS)
def test_tree_mean_against_a_search_of_every_edge(seed):
    rng = np.random.default_rng(seed)
    edges = [(int(rng.integers(node)), node, rng.uniform(0.1, 2)) for node in range(1, 8)]
    graph = np.zeros((8, 8))
    for a, b, length in edges:
        graph[a, b] = length
    paths = shortest_path(graph, directed=False)
    points = [(*edges[i][:2], edges[i][2] * rng.choice([0, 0.3, 1])) for i in rng.choice(7, 5)]
    weights = rng.dirichlet(np.ones(5))

    def distance(p, q):
        if p[:2] == q[:2]:
            return abs(p[2] - q[2])
        exits = [[(x[0], x[2]), (x[1], graph[x[:2]] - x[2])] for x in (p, q)]
        return min(s + paths[a, b] + t for a, s in exits[0] for b, t in exits[1])

    def objective(offset, a, b):
        return weights @ [distance(p, (a, b, offset)) ** 2 for p in points]

    best = min(minimize_scalar(objective, bounds=(0, e[2]), args=e[:2]).fun for e in edges)
    ball = barycenter(points, MetricTree([edges[i] for i in rng.permutation(7)]), weights=weights)
    assert weights @ [ball.distance(p) ** 2 for p in points] == pytest.approx(best, abs=1e-4)


def test_finite_radius_on_a_tree_matches_the_golden():
    tree = MetricTree([("a", "b", 2)])
    points = [("a", "b", 1 + sign * 0.99**0.5) for sign in [-1, 1] * 50]
    ball = barycenter(points, tree, support=(("b", "a", 1), 1))
    assert ball.radius == pytest.approx(0.511467, abs=1e-6)


@pytest.mark.parametrize(
    ("edges", "points", "message"),
    [
        ([], [], "edges is empty"),
        ([(0, 1, 1), (1, 2, 1), (2, 0, 1)], [0], "cycle"),
        ([(0, 1, 1), (0, 1, 2)], [0], "cycle"),
        ([(0, 0, 1)], [0], "cycle"),
        ([(0, 1, 1), (2, 3, 1)], [0], "do not join node 2"),
        ([(0, 1, 0)], [0], r"length of edges\[0\]"),
        ([(0, 1, 1), (1, 2, 1)], [0, (0, 2, 0.5)], r"points\[1\] must be a node"),
        ([(0, 1, 1)], ["leaf"], r"points\[0\] must be a node"),
        ([(0, 1, 1)], [(0, 1, 1.5)], r"offset of points\[0\]"),
    ],
)
def test_bad_trees(edges, points, message):
    with pytest.raises(ValueError, match=message):
        barycenter(points, MetricTree(edges))
