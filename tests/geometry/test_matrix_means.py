import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm, logm, sqrtm
from scipy.stats import special_ortho_group

from riskbound import barycenter, sandwich_radius
from riskbound.geometry.spaces import SPACES
from riskbound.geometry.spaces.affine import _LogMaps
from riskbound.geometry.spaces.matrices import apply, pack, unpack

MATRIX_SPACES = ["spd", "log-euclidean", "bures"]


def matrices(n, d, width=1.0, seed=0):
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=(n, d, d)) * width / np.sqrt(d)
    mixing = np.eye(d) + 0.3 * rng.normal(size=(d, d)) / np.sqrt(d)
    return mixing @ apply(np.exp, (noise + noise.mT) / 2) @ mixing.T


def fixed_point(space, stack, weights):
    """The textbook iterations, on SciPy's matrix functions."""
    if space == "log-euclidean":
        return expm(np.tensordot(weights, [logm(x) for x in stack], 1))
    mean = np.tensordot(weights, stack, 1)
    for _ in range(60):
        root = sqrtm(mean)
        inverse = np.linalg.inv(root)
        if space == "spd":
            step = np.tensordot(weights, apply(np.log, inverse @ stack @ inverse), 1)
            mean = root @ expm(0.7 * step) @ root
        else:
            half = inverse @ np.tensordot(weights, apply(np.sqrt, root @ stack @ root), 1)
            mean = half @ half.T
    return mean


@pytest.mark.parametrize("space", MATRIX_SPACES)
@pytest.mark.parametrize(("n", "d", "width"), [(7, 1, 1), (7, 3, 0.1), (9, 5, 2), (140, 2, 1)])
def test_agrees_with_the_textbook_iteration(space, n, d, width):
    stack, weights = matrices(n, d, width), np.random.default_rng(1).dirichlet(np.ones(n))
    before = stack.copy()
    ball = barycenter(stack, space, weights=3 * weights)
    assert ball.distance(fixed_point(space, stack, weights)) <= ball.residual + 1e-12
    assert ball.residual < 1e-7
    assert np.array_equal(ball.center, ball.center.T)
    assert np.array_equal(stack, before)


def test_distances():
    a, b = matrices(2, 4)
    root = sqrtm(a)
    expected = {
        "spd": np.linalg.norm(np.log(np.linalg.eigvals(np.linalg.solve(a, b)))),
        "log-euclidean": np.linalg.norm(logm(a) - logm(b)),
        "bures": np.sqrt(np.trace(a + b - 2 * sqrtm(root @ b @ root))),
    }
    for space, value in expected.items():
        assert barycenter([a], space).distance(b) == pytest.approx(value)


@given(st.integers(0, 10**6), st.floats(0.01, 6), st.floats(1e-5, 0.5))
def test_the_slope_promised_after_a_newton_step_is_kept(seed, width, error):
    points, weights = SPACES["spd"].read(matrices(5, 3, width, seed), str), np.full(5, 0.2)
    center = SPACES["spd"].mean(points, weights).center
    root = np.linalg.cholesky(center @ np.eye(3)) @ np.linalg.cholesky(matrices(1, 3, error)[0])
    root /= np.linalg.det(root) ** (1 / 3)
    for _ in range(3):
        step, promised = _LogMaps(points, weights, root, np.linalg.inv(root)).newton_step(1e-8)
        root = root @ expm(step / 2)
        assert _LogMaps(points, weights, root, np.linalg.inv(root)).slope <= promised + 1e-9


def test_spread_matrices_average_to_the_identity():
    angles = np.radians([0, 60, 120])
    turns = np.array([[np.cos(angles), -np.sin(angles)], [np.sin(angles), np.cos(angles)]])
    turns = turns.transpose(2, 0, 1)
    stack = turns @ np.diag([1000, 0.001]) @ turns.mT
    assert barycenter(stack, "spd").center == pytest.approx(np.eye(2), abs=1e-8)


def test_singular_matrices():
    P = np.eye(3) - 1 / 3
    assert barycenter([P, 4 * P], "bures").center == pytest.approx(2.25 * P, abs=1e-12)
    for space in "spd", "log-euclidean":
        with pytest.raises(ValueError, match=r"points\[1\] is not positive definite"):
            barycenter([np.eye(3), P, 4 * P], space)
        ignored = barycenter([P, np.eye(3)], space, weights=[0, 1])
        assert ignored.center == pytest.approx(np.eye(3))


def test_bures_mean_of_low_rank_matrices():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(30, 3, 1)) * 0.1 + [[1], [0], [0]]
    ball = barycenter(vectors @ vectors.mT, "bures")
    assert ball.center == pytest.approx(vectors.mean(0) @ vectors.mean(0).T, abs=1e-7)
    assert "singular" in ball.reason
    factors = rng.normal(size=(30, 4, 3))
    stack = factors @ factors.mT
    ball = barycenter(stack, "bures")
    near = fixed_point("bures", stack + 1e-12 * np.eye(4), np.full(30, 1 / 30))
    assert ball.distance(near) < 1e-5
    assert not ball.vacuous
    assert not barycenter(np.zeros((12, 2, 2)), "bures").center.any()


@pytest.mark.parametrize("space", MATRIX_SPACES)
@pytest.mark.parametrize("condition", [1e4, 1e8, 1e12])
def test_ill_conditioned_matrices(space, condition):
    rng = np.random.default_rng(0)
    turn = special_ortho_group.rvs(6, random_state=0)
    values = np.geomspace(1, 1 / condition, 6) * rng.uniform(1, 2, size=(12, 6))
    mean = np.mean(values**0.5, axis=0) ** 2 if space == "bures" else np.exp(np.log(values).mean(0))
    ball = barycenter((turn * values[:, None]) @ turn.T, space)
    assert ball.distance((turn * mean) @ turn.T) <= ball.residual <= 1e-7 + 1e-14 * condition
    turns = special_ortho_group.rvs(6, size=12, random_state=1)
    ball = barycenter((turns * values[:, None]) @ turns.mT, space)
    assert ball.residual <= 1e-7 + 1e-14 * condition
    assert not ball.vacuous


@pytest.mark.parametrize("space", MATRIX_SPACES)
@pytest.mark.parametrize("scale", [1e-100, 1e-12, 1e100])
def test_scale_changes_nothing(space, scale):
    stack = matrices(20, 3)
    plain, scaled = barycenter(stack, space), barycenter(stack * scale, space)
    assert scaled.center / scale == pytest.approx(plain.center, abs=1e-7)
    assert scaled.radius / scale ** (0.5 * (space == "bures")) == pytest.approx(plain.radius, 1e-3)


def test_affine_mean_ignores_the_units_of_each_variable():
    stack, units = matrices(20, 3), np.outer(*[[1e-13, 1, 1e5]] * 2)
    plain, mixed = barycenter(stack, "spd"), barycenter(stack * units, "spd")
    assert mixed.center / units == pytest.approx(plain.center, abs=1e-7)


@pytest.mark.parametrize("space", ["spd", "bures"])
@pytest.mark.parametrize(("d", "accuracy"), [(3, 0.003), (9, 0.03)])
def test_radius_matches_a_sandwich_from_finite_differences(space, d, accuracy):
    stack = np.concatenate([matrices(230, d, 1.5, seed) * (1 + seed) for seed in range(2)])
    ball = barycenter(stack, space)
    root, p = sqrtm(ball.center), d * (d + 1) // 2
    inverse = np.linalg.inv(root)

    def gradients(v):
        if space == "spd":
            move = expm(-unpack(v, d) / 2) @ inverse
            return -pack(apply(np.log, move @ stack @ move.T))
        moved = (np.eye(d) + unpack(v, d)) @ root
        back = np.linalg.inv(moved)
        return -pack(back.T @ apply(np.sqrt, moved.T @ stack @ moved) @ back - np.eye(d))

    at_fit = gradients(np.zeros(p))
    jacobian = np.array([(gradients(1e-6 * v) - at_fit).mean(0) / 1e-6 for v in np.eye(p)])
    errors = at_fit @ np.linalg.inv(jacobian)
    if space == "bures":
        errors = np.array([(unpack(v, d) @ root).ravel() for v in errors])
        errors = errors @ np.linalg.svd(errors, full_matrices=False)[2][:p].T
    assert ball.radius == pytest.approx(sandwich_radius(errors, np.eye(p)).radius, rel=accuracy)


@pytest.mark.parametrize("space", MATRIX_SPACES)
@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_bad_matrices_are_named(space, scale):
    for bad, message in [
        ([[2, 1], [0, 2]], r"points\[2\] is not symmetric"),
        ([[1, 2], [2, 1]], r"points\[2\] is not positive"),
        ([[1, 0], [0, np.nan]], r"points\[2\] contains NaN at \[1, 1\]"),
        (np.eye(3), r"points\[2\] has shape \(3, 3\)"),
    ]:
        with pytest.raises(ValueError, match=message):
            barycenter([np.eye(2), np.eye(2), scale * np.array(bad)], space, weights=[0, 1, 1])
    nearly = scale * np.array([[2, 1 + 1e-10], [1, 2]])
    assert barycenter([nearly], space).center / scale == pytest.approx(nearly / scale)
    with pytest.raises(ValueError, match="square matrix"):
        barycenter(np.eye(2), space)


def test_eigenvalue_bounds():
    turns = special_ortho_group.rvs(2, size=1000, random_state=0)
    stack = turns @ np.diag([1, 3]) @ turns.mT
    ball = barycenter(stack, "bures", eigenvalue_bounds=(1, 3))
    assert ball.kind == "finite-sample"
    assert 1 < ball.radius / barycenter(stack, "bures").radius < 4
    assert ball.contains(((1 + 3**0.5) / 2) ** 2 * np.eye(2))
    with pytest.raises(ValueError, match=r"points\[0\] has eigenvalues from 1 to 3"):
        barycenter(stack, "bures", eigenvalue_bounds=(1.1, 3))
    with pytest.raises(ValueError, match="use eigenvalue_bounds"):
        barycenter(stack, "bures", support=(np.eye(2), 5))
    with pytest.raises(ValueError, match="use support"):
        barycenter(stack, "spd", eigenvalue_bounds=(1, 3))


def test_real_covariances(data_dir):
    import pandas as pd

    frames = pd.read_csv(data_dir / "japanese_vowels.csv.gz").groupby("utterance")
    stack = np.array([np.cov(group.iloc[:, -12:].T) for _, group in frames])
    full_rank = frames.size().to_numpy() > 12
    for matrix in stack[~full_rank]:
        with pytest.raises(ValueError, match="not positive definite"):
            barycenter([matrix], "spd")
    for space in MATRIX_SPACES:
        ball = barycenter(stack if space == "bures" else stack[full_rank], space)
        assert ball.residual < 1e-4 * ball.radius < np.inf
