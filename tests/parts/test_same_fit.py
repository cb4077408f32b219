"""Rows in parts give the fit that they give whole."""

import warnings

import dask.array as da
import numpy as np
import pytest
from problems import FAMILIES, estimator, random_fit
from scipy import sparse
from sklearn.base import clone

from riskbound import KL, ChiSquare, CVaR, RobustClassifier, WorstGroup
from riskbound.parts import jobs, sources
from riskbound.solver import constants
from riskbound.solver.design import DenseDesign

SETS = [ChiSquare(0.1), ChiSquare(1.5), KL(0.1), CVaR(0.6), WorstGroup()]


@pytest.fixture(autouse=True)
def _one_thread(monkeypatch):
    monkeypatch.setattr(jobs, "_MOST_THREADS", 1)


def table(n_rows, n_classes, n_features=4, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_t(8, (n_rows, n_features)) + np.arange(n_features)
    scores = X @ rng.normal(size=(n_features, max(n_classes, 1))) * 3
    scores += rng.gumbel(size=scores.shape) - scores.mean(axis=0)
    if n_classes:
        return X, scores.argmax(axis=1), rng.integers(3, size=n_rows)
    return X, rng.poisson(np.exp(np.tanh(scores[:, 0]))) * 1.0, rng.integers(3, size=n_rows)


def assert_same(parted, whole):
    assert parted.objective_ == pytest.approx(whole.objective_, rel=1e-8, abs=1e-12)
    assert parted.collapsed_ == whole.collapsed_
    assert parted.weighted_ == whole.weighted_


@pytest.mark.parametrize("ambiguity", SETS, ids=repr)
@pytest.mark.parametrize(("loss", "n_classes"), FAMILIES)
def test_every_loss_and_set_on_sorted_uneven_parts(loss, n_classes, ambiguity):
    X, y, groups = table(300, n_classes)
    order = np.argsort(y, kind="stable")
    X, y, groups = X[order], y[order], groups[order]
    l1_ratio = 0.5 * ((len(loss) + SETS.index(ambiguity)) % 2)
    model = estimator(loss, n_classes, ambiguity, l1_ratio=l1_ratio)
    parted = clone(model).fit(da.from_array(X, ((1, 0, 199, 100), 4)), y, subgroups=groups)
    assert_same(parted, model.fit(X, y, subgroups=groups))
    assert parted.gap_is_proved_
    np.testing.assert_allclose(parted.coef_, model.coef_, atol=2e-2)


@pytest.mark.parametrize("seed", range(40))
def test_awkward_problems(seed):
    model, X, y, weights, groups = random_fit(seed)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Under |The classes are perfectly")
        parted = clone(model).fit(da.from_array(X, (len(X) // 2 - 1, -1)), y, weights, groups)
        model.fit(X, y, weights, groups)
    allowed = parted.gap_ + model.gap_ + 1e-8 * model.objective_
    assert abs(parted.objective_ - model.objective_) <= allowed


@pytest.mark.parametrize("ambiguity", [ChiSquare(0), *SETS], ids=repr)
@pytest.mark.parametrize(("n_classes", "weighted"), [(2, False), (2, True), (3, False)])
def test_a_long_memory_map_with_its_state_on_disk(
    ambiguity, n_classes, weighted, tmp_path, monkeypatch
):
    monkeypatch.setattr(sources, "_SMALLEST_MAP_IN_PARTS", 0)
    monkeypatch.setattr(sources, "_MOST_BLOCK_ROWS", 19_999)  # The last part has two rows.
    monkeypatch.setattr(constants, "START_STEP_TIME_IN_PARTS", 2e5)
    monkeypatch.setitem(jobs.run_in_parts.__kwdefaults__, "memory", 0)
    X, y, groups = table(40_000, n_classes)
    weights = np.random.default_rng(1).integers(3, size=len(y)) if weighted else None
    if weighted:
        weights[-2:] = 0
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    model = RobustClassifier(ambiguity)
    assert_same(clone(model).fit(mapped, y, weights, groups), model.fit(X, y, weights, groups))
    np.testing.assert_array_equal(model.predict(mapped), model.predict(X))


@pytest.mark.parametrize("options", [{}, {"l1_ratio": 0.5}, {"max_norm": 1.0}], ids=str)
def test_wide_sparse_parts(options):
    X = sparse.random_array((400, 2500), density=0.01, format="csr", rng=0)
    y = X @ np.random.default_rng(0).normal(size=2500) > 0
    parts = da.from_array(sparse.csr_matrix(X), (150, -1), asarray=False)
    model = RobustClassifier(ChiSquare(0.1), alpha=1e-3, **options)
    assert_same(clone(model).fit(parts, y), model.fit(X, y))


@pytest.mark.parametrize("radius", [0.1, 3])
def test_scores_and_gradient_come_from_one_pass(radius, monkeypatch):
    X, y, _ = table(5000, 2)
    full_sums, sum_rows = [], DenseDesign.sum_rows

    def counted(self, weights, rows=None):
        full_sums.extend([len(weights)] * (rows is None))
        return sum_rows(self, weights, rows)

    model = RobustClassifier(ChiSquare(radius), warm_start=True).fit(X, y)
    objective, model.coef_ = model.objective_, model.coef_ * 1.02
    monkeypatch.setattr(DenseDesign, "sum_rows", counted)
    assert model.fit(da.from_array(X), y).objective_ == pytest.approx(objective, rel=1e-8)
    # Only the first point and the proof need a sum of their own.
    assert full_sums.count(1) <= 2 <= full_sums.count(2)
