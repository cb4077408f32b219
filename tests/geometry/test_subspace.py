import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import subspace_angles
from sklearn.decomposition import PCA

from riskbound import principal_subspace


@pytest.mark.parametrize(("n", "d", "level"), [(300, 8, 0.95), (30, 80, 0.95), (520, 600, None)])
def test_agrees_with_scikit_learn(n, d, level):
    X = np.random.default_rng(0).normal(size=(n, d)) / np.arange(1, d + 1) + 5
    ball = principal_subspace(X, 3, confidence_level=level)
    assert ball.center == pytest.approx(PCA(3, svd_solver="full").fit(X).components_, abs=1e-9)
    other = np.random.default_rng(1).normal(size=(3, d))
    sines = np.sin(subspace_angles(other.T, ball.center.T))
    assert ball.distance(other) == pytest.approx(np.linalg.norm(sines))


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e9), (1e-200, 0), (1e200, 0)])
def test_offset_and_scale(scale, offset):
    X = np.tile([[2, 1], [-2, -1], [-0.1, 0.2], [0.1, -0.2]], (10, 1)) * scale + offset
    assert principal_subspace(X).center[0] == pytest.approx([0.894427, 0.447214], abs=1e-6)


@pytest.mark.parametrize(("n", "golden"), [(2000, 0.0465089), (200, 0.271717)])
def test_finite_goldens(n, golden):
    X = np.tile([[2, 0.5], [2, -0.5], [1, 1], [1, -1]], (n // 4, 1))
    ball = principal_subspace(X, center=False, norm_bound=2.1)
    assert ball.radius == pytest.approx(golden, rel=5e-6)


def test_a_sorted_file_gives_the_right_axis():
    X = np.random.default_rng(0).uniform(-1, 1, size=(8000, 2)) * [2, 0.5]
    ball = principal_subspace(X[X[:, 0].argsort()], norm_bound=2.1)
    assert ball.distance([1, 0]) < ball.radius < 0.1


@given(st.integers(0, 10**6), st.integers(1, 3))
def test_the_deterministic_step_of_the_finite_radius(seed, k):
    rng = np.random.default_rng(seed)
    atoms, law = rng.normal(size=(8, 4)), rng.dirichlet(np.full(8, 5))
    X = atoms[rng.choice(8, 100, p=law)]
    truth = np.linalg.eigh(atoms.T * law @ atoms)[1][:, -k:]
    moment = X.T @ X / 100
    sine = principal_subspace(X, k, center=False).distance(truth.T)
    gap = np.diff(np.linalg.eigvalsh(moment))[-k]
    noise = np.linalg.norm((np.eye(4) - truth @ truth.T) @ moment @ truth)
    assert gap * sine * np.sqrt(max(1 - sine**2, 0)) <= noise + 1e-12


def test_wide_influence_is_sampled_closely(monkeypatch):
    X = np.random.default_rng(0).normal(size=(5000, 60)) / np.arange(1, 61)
    sampled = principal_subspace(X, 3).radius
    monkeypatch.setattr("riskbound.geometry.asymptotic._EXACT_WIDTH", 1000)
    assert sampled == pytest.approx(principal_subspace(X, 3).radius, rel=0.025)


@pytest.mark.parametrize(
    ("variances", "k", "options"),
    [
        (1 / np.arange(1, 521), 2, {}),
        (1 / np.arange(1, 521), 2, {"units": np.arange(1200) // 2}),
        (np.repeat([30, 14, 0.1], [1, 29, 490]), 1, {}),
        (np.repeat([30, 9, 1, 0], [1, 1, 2, 516]), 2, {}),
    ],
    ids=["power law", "units", "plateau", "low rank"],
)
def test_large_tables_agree_with_the_full_decomposition(variances, k, options, monkeypatch):
    X = np.random.default_rng(0).laplace(size=(1200, 520)) * np.sqrt(variances) + 100
    with monkeypatch.context() as patch:
        patch.delattr("riskbound.geometry.axes._scatter")
        quick = principal_subspace(X, k, **options)
    monkeypatch.setattr("riskbound.geometry.axes._SMALLEST_ITERATED", 520)
    full = principal_subspace(X, k, **options)
    assert not full.vacuous
    assert quick.radius == pytest.approx(full.radius, rel=0.03)
    assert full.distance(quick.center) <= quick.residual < 1e-11


@pytest.mark.parametrize("options", [{}, {"norm_bound": 10}])
def test_a_large_table_with_repeated_eigenvalues(options):
    X = np.tile(np.diag(np.repeat([9, 1], [3, 517])), (2, 1))
    assert principal_subspace(X, 3, center=False, **options).distance(np.eye(3, 520)) < 1e-12
    assert principal_subspace(X, 2, center=False, **options).residual == 2**0.5


@pytest.mark.parametrize(("n", "d"), [(200, 8), (100, 150), (600, 520)])
@pytest.mark.parametrize("copies", [1, 3])
def test_an_axis_made_by_outliers_gets_no_radius(n, d, copies):
    X = np.random.default_rng(0).normal(size=(n, d)) * np.r_[20, 10, np.ones(d - 2)]
    assert not principal_subspace(X, 2).vacuous
    X[:copies] = 1000 * X[0]
    ball = principal_subspace(X, 2)
    assert ball.vacuous
    assert "outlier" in str(ball)


def test_rare_huge_rows_do_not_make_false_balls():
    rng, false = np.random.default_rng(0), 0
    for _ in range(200):
        X = rng.normal(size=(200, 8)) * [5, 3, 1, 1, 1, 1, 1, 1]
        X[rng.random(200) < 1 / 200] *= 1000
        false += not principal_subspace(X, 2).contains(np.eye(2, 8))
    assert false <= 10


@pytest.mark.parametrize(("n", "d"), [(500, 6), (40, 60), (520, 510)])
def test_one_huge_column_leaves_the_other_axes_accurate(n, d):
    X = np.random.default_rng(0).normal(size=(n, d)) * np.r_[1e8, 20, 10, np.ones(d - 3)]
    ball = principal_subspace(X, 3)
    assert ball.distance(PCA(3, svd_solver="full").fit(X).components_) <= ball.residual < 1e-4


def test_a_huge_constant_column_is_no_axis():
    X = np.random.default_rng(0).normal(size=(700, 3)) * [1, 0.1, 0] + [0, 0, 1.7e18 + 256]
    assert principal_subspace(X).distance([1, 0, 0]) < 0.02


@pytest.mark.parametrize(
    "X",
    [
        np.random.default_rng(0).normal(size=(500, 3)),
        np.random.default_rng(0).normal(size=(9, 3)) * [9, 1, 1],
        np.full((50, 3), 0.1),
        np.outer(np.arange(50), [1, 2, 3]),
    ],
    ids=["no gap", "few rows", "constant", "no error"],
)
def test_vacuous(X):
    ball = principal_subspace(X)
    assert (ball.vacuous, ball.radius) == (True, 1)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (np.eye(3), {"k": 3}, "below the number of columns"),
        ([[1, 2]], {}, r"can span \(0\)"),
        ([1, 2], {}, "n_rows, n_columns"),
        ([[1, 2], [np.nan, 1]], {}, r"X\[1\] contains NaN at \[0\]"),
        ([[1, 0], [3, 4]], {"norm_bound": 2}, r"X\[1\] has norm 5"),
    ],
)
def test_bad_input(X, options, message):
    with pytest.raises(ValueError, match=message):
        principal_subspace(X, **options)
