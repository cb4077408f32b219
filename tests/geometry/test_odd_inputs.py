import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.stats import binom
from sklearn.linear_model import Lasso, LogisticRegression, Ridge

from riskbound import (
    KL,
    ChiSquare,
    Distribution,
    MetricTree,
    RobustClassifier,
    RobustRegressor,
    RobustRegressorCV,
    WorstGroup,
    barycenter,
    coefficient_radius,
    entropic_barycenter,
    principal_subspace,
    sandwich_radius,
)
from riskbound.geometry import asymptotic
from riskbound.geometry.spaces import affine

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 3)) * [3, 1, 1] * (RNG.random((300, 3)) < 0.6)
Y = X @ [0.3, -1, 0] + RNG.normal(size=300)
MATRICES = np.array([[[2, 1], [1, 3]], [[5, -1], [-1, 1]]])
TREE = MetricTree([("hub", "a", 1), ("hub", "b", 1)])

OF_EVENTS = {
    "euclidean": barycenter,
    "weighted": lambda e: barycenter(e, weights=np.linspace(1, 2, len(e))),
    "spd": lambda e: barycenter(MATRICES[e], "spd"),
    "bures": lambda e: barycenter(MATRICES[e], "bures"),
    "log-euclidean": lambda e: barycenter(MATRICES[e], "log-euclidean"),
    "hyperbolic": lambda e: barycenter(MATRICES[e, 0] / 9, "hyperbolic"),
    "samples": lambda e: barycenter([[[0, 1], [1, 2, 4]][i] for i in e], "wasserstein-1d"),
    "tree": lambda e: barycenter(["ab"[i] for i in e], TREE),
    "histograms": lambda e: entropic_barycenter(np.eye(4)[e], range(4), 0.5),
    "sandwich": lambda e: sandwich_radius((e.mean() - e)[:, None], [[1]]),
    "targets": lambda e: coefficient_radius(Ridge().fit(X[:100], e), X[:100], e),
}


@pytest.mark.parametrize("radius_of", OF_EVENTS.values(), ids=OF_EVENTS)
def test_a_few_rare_events_give_no_radius(radius_of):
    rows = np.arange(100)
    for rare in rows < 4, rows >= 96:
        assert "all but 4 of" in radius_of(rare.astype(int)).reason
    assert not radius_of((rows >= 80).astype(int)).vacuous


def test_rates_of_rare_events_are_seldom_missed():
    n, counts = 2000, np.arange(60)
    balls = [barycenter(np.arange(n) >= n - count) for count in counts]
    for rate in np.linspace(0.5, 25, 99) / n:
        missed = [not ball.contains(rate) for ball in balls]
        assert binom.pmf(counts, n, rate) @ missed < 0.1


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_sparse_rows_give_the_dense_result(form):
    assert principal_subspace(form(X)).radius == pytest.approx(principal_subspace(X).radius)
    for model, y, options in [
        (Lasso(0.1), Y, {}),
        (RobustRegressor(KL(0.01), loss="huber"), Y, {}),
        (LogisticRegression(C=1e-4, fit_intercept=False), Y > 0, {"x_bound": 20}),
    ]:
        dense = coefficient_radius(model.fit(form(X), y), X, y, **options)
        assert not dense.vacuous
        assert coefficient_radius(model, form(X), y, **options).radius == pytest.approx(
            dense.radius
        )
    with pytest.raises(TypeError, match="points must be a list or a dense array"):
        barycenter(form(X))


def test_large_sparse_rows_are_never_copied():
    wide = sparse.eye_array(300, 200_000, format="csr")
    assert "200,001 parameters" in coefficient_radius(Ridge().fit(wide, Y), wide, Y).reason
    with pytest.raises(ValueError, match=r"X is sparse.*X\.toarray"):
        principal_subspace(wide)


def test_sparse_coefficients():
    model = LogisticRegression().fit(X, Y > 0)
    dense = coefficient_radius(model, X, Y > 0).radius
    assert coefficient_radius(model.sparsify(), X, Y > 0).radius == dense


def test_refusals_say_what_would_work():
    with pytest.raises(ValueError, match=r"it covers 'logistic', 'squared_hinge'\.$"):
        coefficient_radius(RobustClassifier(loss="hinge").fit(X, Y > 0), X, Y > 0)
    with pytest.raises(ValueError, match=r"WorstGroup.*covers ChiSquare and KL"):
        coefficient_radius(RobustRegressor(WorstGroup()).fit(X, Y, subgroups=X[:, 0] > 0), X, Y)
    tuned = RobustRegressorCV().fit(X, Y)
    with pytest.raises(TypeError, match="best_estimator_"):
        coefficient_radius(tuned, X, Y)
    assert coefficient_radius(tuned.best_estimator_, X, Y).contains([0.3, -1, 0, 0])


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_ragged_samples_have_the_radius_of_their_common_refinement(scale):
    rng = np.random.default_rng(0)
    samples = [scale * rng.normal(size=m) for m in rng.choice([1, 2, 3, 4, 6], 80)]
    table = [np.repeat(sample, 12 // len(sample)) for sample in samples]
    weights = rng.uniform(1, 2, 80)
    ragged, even = (
        barycenter(points, "wasserstein-1d", weights=weights)
        for points in ([Distribution(sample) for sample in samples], table)
    )
    assert ragged.radius / even.radius == pytest.approx(1)


@pytest.mark.parametrize("scale", [1e-90, 1e90])
def test_float32_shape_keeps_the_radius(scale, monkeypatch):
    rows = scale * np.random.default_rng(0).normal(size=(100, 50)) / np.arange(1, 51)
    quick = barycenter(rows).radius
    monkeypatch.setattr(asymptotic, "_FLOAT64_WIDTH", 50)
    assert quick / barycenter(rows).radius == pytest.approx(1, abs=1e-5)


def test_axes_of_many_blocks():
    rows = np.random.default_rng(0).normal(size=(9001, 10)) / np.arange(1, 11) + 1e6
    exact = np.linalg.eigh(np.cov(rows.T))[1][:, -2:].T
    assert principal_subspace(rows, 2, confidence_level=None).distance(exact) < 1e-10


def test_a_spike_does_not_spoil_the_start():
    signals = np.random.default_rng(0).normal(size=(100, 5, 40))
    matrices = signals @ signals.mT
    matrices[0] += 1e9
    space = affine.AffineInvariant()
    root = affine._start(space.read(matrices, str), np.full(100, 0.01))[0]
    center = barycenter(matrices, "spd").center
    shape = center / np.linalg.det(center) ** (1 / 5)
    assert space.distances(space.read([shape], str), root @ root.T)[0] < 0.3


@pytest.mark.parametrize("space", ["euclidean", "spd", "wasserstein-1d"])
def test_a_masked_value_is_refused_in_any_container(space):
    plain = MATRICES[0] if space == "spd" else np.array([1.0, 2.0])
    masked = np.ma.masked_equal(plain, 2)
    lists = [plain, masked], (plain, masked), [plain, list(masked)], pd.Series([plain, masked])
    for points in np.ma.stack([plain, masked]), *lists:
        with pytest.raises(ValueError, match=r"points\[1\] is masked"):
            barycenter(points, space)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_column_of_times_is_refused_by_name(frame):
    table = frame({"x": Y, "when": np.arange(300).astype("timedelta64[ms]")})
    model = Ridge().fit(X[:, :2], Y)
    for call in barycenter, principal_subspace, lambda rows: coefficient_radius(model, rows, Y):
        with pytest.raises(ValueError, match="column 'when' holds dates"):
            call(table)


def test_a_series_of_lists_is_stacked():
    rows = [[0, 1], [2, 5], [4, 3]]
    for column in pd.Series(rows, index=[7, 8, 9]), pl.Series(rows):
        assert barycenter(column).center == pytest.approx([2, 3])
        assert barycenter(column, weights=[1, 1, 0]).center == pytest.approx([1, 3])
        assert barycenter(column, "wasserstein-1d").center.values == pytest.approx([5 / 3, 10 / 3])
        assert entropic_barycenter(column, [0, 1], 1).n == 3
    assert barycenter(pd.Series(MATRICES.tolist()), "spd").n == 2
    with pytest.raises(ValueError, match=r"points\[1\] has shape \(1,\)"):
        barycenter(pd.Series([[0, 1], [2]]))


@pytest.mark.parametrize(
    "radius_of",
    [
        lambda x, y: barycenter(y),
        lambda x, y: sandwich_radius((y.mean() - y)[:, None], [[1]], center=[y.mean()]),
        lambda x, y: coefficient_radius(Ridge(1e-9).fit(x, y), x, y),
        lambda x, y: coefficient_radius(RobustRegressor(ChiSquare(0.1), alpha=0).fit(x, y), x, y),
    ],
    ids=["mean", "sandwich", "plain", "robust"],
)
def test_heavy_tails_seldom_give_a_false_ball(radius_of):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(20_000, 2)), rng.lognormal(0, 1.8, 20_000)
    truth = radius_of(x, y).center
    balls = [radius_of(x[rows], y[rows]) for rows in rng.integers(20_000, size=(150, 250))]
    assert np.mean([not ball.contains(truth) for ball in balls]) <= 0.1
    assert any("heavy tails" in (ball.reason or "") for ball in balls)


def test_a_lasso_that_one_row_decides_gets_no_radius():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(400, 3)), np.arange(400) == 7])
    y = X @ [1, -1, 0.5, 0] + rng.uniform(-1, 1, 400)
    model = Lasso(0.2, tol=1e-12, max_iter=100_000)
    # Row 7 alone has the last column, but its coefficient stays at zero.
    assert not coefficient_radius(model.fit(X, y), X, y).vacuous
    X[0], y[0] = 1000 * X[0], 1000 * y[0]
    assert "all but decides" in coefficient_radius(model.fit(X, y), X, y).reason
