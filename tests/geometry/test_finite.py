import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, special_ortho_group

from riskbound import barycenter
from riskbound.geometry import finite
from riskbound.geometry.spaces import SPACES
from riskbound.geometry.spaces.bures import transport_maps


def test_goldens():
    def bures(offset, n, delta):
        return finite.bures_mean_radius(
            0.5, 1.3, reach=0.5**0.5, offset=offset, floor=1, n=n, delta=delta
        )

    pairs = [
        (finite.mean_norm_bound(1, 3, 1000, 0.05), 0.107779),
        (finite.mean_norm_bound(0, 1, 100, 0.05), 0.0966642),
        (finite.mean_norm_bound(1, 1, 100, 0.01), 0.357298),
        (finite.manifold_mean_radius(1, 3, 0, 1000, 0.05), 0.108971),
        (finite.manifold_mean_radius(0.5, 1, 0.2, 100, 0.05), 0.250785),
        (finite.metric_mean_radius(0.25, 2, 1000, 0.05), 0.0722316),
        (finite.metric_mean_radius(1, 2, 100, 0.05), 0.511467),
        (bures(0, 1000, 0.05), 0.0937554),
        (bures(0.1, 10_000, 0.01), 0.0288817),
        (barycenter([-1, 1] * 500, support=(0, 3)).radius, 0.108971),
    ]
    for value, golden in pairs:
        assert value == pytest.approx(golden, rel=5e-6)


@pytest.mark.parametrize("n", [5, 40, 300])
def test_exact_coverage_of_coin_tosses(n):
    counts = np.arange(n + 1)
    radii = [barycenter(counts[:n] < k, support=(0.5, 0.5)).radius for k in counts]
    rates = np.linspace(0.001, 0.999, 500)[:, None]
    covered = np.abs(counts / n - rates) <= radii
    assert (binom.pmf(counts, n, rates) * covered).sum(axis=1).min() >= 0.95


@given(st.integers(0, 10**6))
def test_the_deterministic_step_of_the_bures_radius(seed):
    rng = np.random.default_rng(seed)
    turns, values = special_ortho_group.rvs(2, 4, random_state=rng), rng.uniform(0.5, 9, (4, 2))
    stack = (turns * values[:, None]) @ turns.mT
    law, sample = rng.dirichlet(np.ones(4), 2)
    truth, fit = (barycenter(stack, "bures", weights=p) for p in (law, sample))
    points = SPACES["bures"].read(stack, str)
    drift = np.tensordot(sample, transport_maps(points, truth.center), 1) - np.eye(2)
    noise = np.linalg.norm(drift @ np.linalg.cholesky(truth.center))
    least = np.linalg.eigvalsh(transport_maps(points, fit.center))[:, 0]
    convexity = sample @ (least + np.sqrt(values.min(axis=1) / values.max()))
    error = fit.distance(truth.center)
    assert convexity * error <= 2 * noise + noise * error / np.sqrt(values.min()) + 1e-7
