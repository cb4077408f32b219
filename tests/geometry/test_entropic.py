import sys

import cvxpy as cp
import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning

from riskbound import entropic_barycenter
from riskbound.geometry.entropic.line import QuantileProblem
from riskbound.progress import ProgressBar


def blobs(n, shape, width=0.08, seed=0):
    """Bumps with empty bins around them."""
    axes = [np.linspace(0, 1, m) for m in shape]
    places = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    middles = np.random.default_rng(seed).uniform(0.15, 0.85, size=(n, len(shape)))
    masses = np.array([np.exp(-(((places - m) / width) ** 2).sum(-1) / 2) for m in middles])
    return masses * (masses > 0.01), axes[0] if len(shape) == 1 else axes


def plain_sinkhorn(masses, grid, weights, entropy, plan_entropy):
    axes = [grid] if masses.ndim == 2 else grid
    places = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
    kernel = -((places[:, None] - places) ** 2).sum(-1) / (2 * plan_entropy)
    flat = masses.reshape(len(masses), -1)
    with np.errstate(divide="ignore"):
        inputs = np.log(flat / flat.sum(axis=1, keepdims=True))
    g = np.zeros(flat.shape)
    for _ in range(5000):
        f = -np.logaddexp.reduce((inputs + g)[:, None] + kernel, axis=2)
        center = -plan_entropy / entropy * weights @ f
        center -= logsumexp(center)
        old, g = g, -np.logaddexp.reduce((center + f)[:, None] + kernel, axis=2)
        if np.abs(g - old).max() < 1e-9:
            break
    return np.exp(center).reshape(masses.shape[1:])


@pytest.mark.parametrize(
    ("shape", "entropy", "plan_entropy"),
    [((30,), 2e-3, 2e-3), ((30,), 1e-3, 2e-4), ((7, 9), 0.01, 0.01), ((6, 7), 0.05, None)],
)
def test_agrees_with_plain_iterations(shape, entropy, plan_entropy):
    masses, grid = blobs(3, shape)
    weights, before = np.array([0.2, 0.3, 0.5]), masses.copy()
    ball = entropic_barycenter(masses, grid, entropy, plan_entropy=plan_entropy, weights=weights)
    exact = plain_sinkhorn(masses, grid, weights, entropy, plan_entropy or entropy / 16)
    assert ball.distance(exact) <= ball.residual + 1e-9 <= 1e-4
    assert np.array_equal(masses, before)


def test_residual_covers_slow_convergence():
    images, grid = load_digits().images[3:200:10], (range(8), range(8))
    rough, fine = (
        entropic_barycenter(images, grid, 0.4, tol=tol, confidence_level=None)
        for tol in (1e-5, 1e-8)
    )
    assert rough.distance(fine.center) < rough.residual < 1e-3


def test_unequal_weights():
    ball = entropic_barycenter(np.eye(5)[[0, 4]], range(5), 0.5, plan_entropy=0.5, weights=[1, 3])
    shape = np.exp(-((np.arange(5) - 3) ** 2))
    assert ball.center == pytest.approx(shape / shape.sum())


def test_underflow():
    ball = entropic_barycenter(np.eye(41)[[0, 40]], range(41), 0.25, plan_entropy=0.25)
    assert ball.center[19:22] == pytest.approx([0.106451, 0.786571, 0.106451], abs=1e-6)


@pytest.mark.parametrize("entropy", [4, 0.25, 0.01])
def test_two_distant_pixels(entropy):
    images, axis = np.zeros((2, 41, 41), dtype=np.float32), np.arange(41)
    images[0, 0, 0] = images[1, 40, 30] = 1
    shape = np.exp(-((axis[:, None] - 20) ** 2 + (axis - 15) ** 2) / (2 * entropy))
    assert entropic_barycenter(images, (axis, axis), entropy).distance(shape) < 1e-9


def test_quantile_golden_and_a_conic_solver():
    target = np.array([0.2, 0.3, 0.5, 0.6])
    values = QuantileProblem(np.full(4, 0.25), 0.01).solve(target)[1]
    assert values == pytest.approx([0.163291, 0.311816, 0.491957, 0.649299], abs=1e-6)
    problem = QuantileProblem(np.array([0.1, 0.2, 0.3, 0.4]), 0.003)
    q = cp.Variable(4)
    barrier = problem.barriers @ cp.log(cp.diff(cp.hstack([0, q, 1])))
    cp.Problem(cp.Minimize(problem.cells @ (q - target) ** 2 / 2 - barrier)).solve()
    assert problem.solve(target)[1] == pytest.approx(q.value, abs=1e-4)


@pytest.mark.parametrize("plan_entropy", [None, 0.004])
def test_a_gaussian_widens_by_the_closed_form(plan_entropy):
    grid = np.sinh(np.linspace(-2.7, 2.7, 400))
    masses = norm.pdf(grid) * np.gradient(grid)
    ball = entropic_barycenter([masses], grid, 0.25, plan_entropy=plan_entropy)
    assert np.sqrt(ball.center @ grid**2) == pytest.approx(1.207107, abs=2e-3)


@pytest.mark.parametrize("entropy", [1e-11, 1e-6, 1e-2, 1e5])
@pytest.mark.parametrize("bins", [2, 24, 3000])
def test_any_entropy_on_a_line(entropy, bins):
    masses = np.zeros((1, bins))
    masses[0, [0, bins // 2]] = 1, 3
    ball = entropic_barycenter(masses, np.linspace(0, 1, bins), entropy)
    assert ball.residual < 1e-7
    assert ball.center.min() >= 0
    assert ball.center.sum() == pytest.approx(1)
    if entropy == 1e-11:
        assert ball.distance(masses[0]) < 0.02
    if entropy == 1e5:
        assert ball.distance(np.ones(bins)) < 1e-3


@pytest.mark.parametrize("options", [{}, {"metric": "wasserstein"}, {"plan_entropy": 0.002}])
def test_radius_matches_resampling_from_scratch(options):
    masses, grid = blobs(60, (16,))
    ball = entropic_barycenter(masses, grid, 0.004, **options)
    resamples = np.random.default_rng(1).integers(60, size=(150, 60))
    distances = [
        ball.distance(
            entropic_barycenter(masses[rows], grid, 0.004, confidence_level=None, **options).center
        )
        for rows in resamples
    ]
    assert ball.radius == pytest.approx(np.quantile(distances, 0.95), rel=0.2)


def test_finite_radii():
    masses, grid = blobs(1000, (50,))
    for metric in "total-variation", "wasserstein":
        loose, tight = (
            entropic_barycenter(masses, grid, 0.01, metric=metric, finite_sample=finite)
            for finite in (True, False)
        )
        assert loose.kind == "finite-sample"
        assert tight.radius < loose.radius < 6 * tight.radius
    pairs = np.tile(np.eye(2), (5000, 1))
    ball = entropic_barycenter(pairs, [0, 1], 0.1, plan_entropy=0.1, finite_sample=True)
    assert ball.radius == pytest.approx(0.0482745, abs=1e-6)
    ball = entropic_barycenter(pairs[:10], [0, 1], 0.1, plan_entropy=0.1, finite_sample=True)
    assert (ball.vacuous, ball.radius) == (True, 1)


def test_progress_and_early_stops(capsys, monkeypatch):
    masses, grid = blobs(3, (8, 8))
    entropic_barycenter(masses, grid, 0.1)
    monkeypatch.setattr(ProgressBar, "_show", lambda self, _: print(self._label, file=sys.stderr))
    entropic_barycenter(masses, grid, 0.1, progress=False)
    assert capsys.readouterr() == ("", "")
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        assert entropic_barycenter(masses, grid, 0.1, max_iter=2).residual > 1e-5
    assert "Finding the barycenter" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"histograms": [[1, 1], [0, 0]]}, r"histograms\[1\] is empty"),
        ({"histograms": [[1, 1], [2, -1]]}, r"histograms\[1\] is -1 at \[1\]"),
        ({"histograms": [1, 1]}, r"shape \(m,\)"),
        ({"histograms": np.ones((2, 2, 2))}, "must be a pair"),
        ({"grid": [0, 1, 2]}, "3 centers for 2 bins"),
        ({"grid": [1, 0]}, "must increase"),
        ({"entropy": -1}, "entropy must be"),
        ({"plan_entropy": 2}, "plan_entropy must be"),
        ({"plan_entropy": 1, "metric": "wasserstein"}, "on a line"),
        ({"weights": [1, 2], "finite_sample": True}, "equal weights"),
        ({"confidence_level": 0.999999}, "at most 0.9999"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        entropic_barycenter(**{"histograms": np.eye(2), "grid": [0, 1], "entropy": 1} | options)


def test_a_finite_sample_radius_takes_any_level():
    counts, options = np.tile(np.eye(3) + 1, (2000, 1)), {"finite_sample": True}
    usual = entropic_barycenter(counts, range(3), 1, **options)
    strict = entropic_barycenter(counts, range(3), 1, confidence_level=1 - 1e-6, **options)
    assert usual.radius < strict.radius < 1
