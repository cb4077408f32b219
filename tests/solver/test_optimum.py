"""Every loss, set and penalty against a conic solver."""

import warnings

import numpy as np
import pytest
from oracles import conic_objective, objective
from problems import FAMILIES, PENALTIES, estimator, random_fit
from scipy.sparse import random_array

from riskbound import KL, ChiSquare, CollapseWarning, CVaR, WorstGroup
from riskbound.solver import constants

# One line a set.
SETS = [ChiSquare(0.3), KL(0.1), CVaR(0.7), WorstGroup()]
# Optima at zero loss, or far from a start that is barely under the all-zero model.
HARD_SEEDS = [10729, 10883, 2403, 20172, 20404]
every_set = pytest.mark.parametrize("ambiguity", SETS, ids=repr)
every_family = pytest.mark.parametrize(("loss", "n_classes"), FAMILIES)


def targets(X, loss, n_classes, rng):
    scores = X @ rng.normal(size=(X.shape[1], max(n_classes, 1)))
    scores = 2 * scores / scores.std() + rng.gumbel(size=scores.shape)
    if n_classes:
        return scores.argmax(axis=1)
    return rng.poisson(np.exp(scores[:, 0] / 3)) * 1.0 if loss == "poisson" else scores[:, 0]


def assert_optimal(model, X, y, weights=None, groups=None):
    """The fit reports its true objective, and no more than `gap_` above the conic solver's."""
    reached = objective(model, X, y, model.coef_, model.intercept_, weights, groups)
    assert model.objective_ == pytest.approx(reached, rel=1e-10)
    assert model.gap_ <= 1.001e-8 * reached
    conic = conic_objective(model, X, y, weights, groups)
    assert reached - conic <= model.gap_ * (1 if model.gap_is_proved_ else 10) + 1e-13 * conic
    return reached / conic - 1


@every_family
@every_set
@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("weighted", [False, True])
def test_table_of_combinations(loss, n_classes, ambiguity, penalty, weighted):
    rng = np.random.default_rng(weighted)
    X = rng.normal(size=(60, 4)) * [1, 3, 1, 0.2] + [0, 5, 0, 0]
    y, groups = targets(X, loss, n_classes, rng), np.arange(60) % 3
    weights = rng.integers(4, size=60) * 0.7 if weighted else None
    model = estimator(loss, n_classes, ambiguity, **({"alpha": 0.03} | PENALTIES[penalty]))
    model.fit(X, y, weights, groups)
    assert abs(assert_optimal(model, X, y, weights, groups)) < 1e-6
    assert model.gap_is_proved_


@every_family
@every_set
@pytest.mark.parametrize("l1_ratio", [0, 0.7])
def test_sparse_and_wide_without_a_matrix(loss, n_classes, ambiguity, l1_ratio, monkeypatch):
    monkeypatch.setattr(constants, "LARGEST_MATRIX", 400 if l1_ratio else 64)
    rng = np.random.default_rng(0)
    X = random_array((45, 330), density=0.06, rng=rng, data_sampler=rng.standard_normal).tocsr()
    y, groups = targets(X, loss, n_classes, rng), np.arange(45) % 3
    model = estimator(loss, n_classes, ambiguity, alpha=0.02, l1_ratio=l1_ratio)
    assert_optimal(model.fit(X, y, subgroups=groups), X.toarray(), y, groups=groups)


@pytest.mark.parametrize("seeds", [*np.arange(400).reshape(10, 40).tolist(), HARD_SEEDS])
def test_awkward_problems_converge(seeds):
    for seed in seeds:
        model, X, y, weights, groups = random_fit(seed)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", CollapseWarning)
            warnings.filterwarnings("ignore", "The classes are perfectly separable")
            model.fit(X, y, weights, groups)
        reached = objective(model, X, y, model.coef_, model.intercept_, weights, groups)
        assert model.objective_ == pytest.approx(reached, rel=1e-7, abs=1e-11 * np.mean(y**2.0))


@every_family
@every_set
def test_long_tables_reach_the_same_optimum_in_any_order(loss, n_classes, ambiguity):
    """Long enough to be sampled, with a rare column and an outlier for the samples to miss."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, 30))
    X[:, 0] = np.arange(12_000) < 3
    y, groups = targets(X, loss, n_classes, rng), np.arange(12_000) % 3
    X[5, 1] = 0 if loss == "poisson" else 300
    first = estimator(loss, n_classes, ambiguity).fit(X, y, subgroups=groups)
    order = np.argsort(y, kind="stable")
    again = estimator(loss, n_classes, ambiguity)
    again.fit(np.asfortranarray(X[order]), y[order], subgroups=groups[order])
    assert first.gap_is_proved_
    assert abs(first.objective_ - again.objective_) <= max(first.gap_, again.gap_)


@pytest.mark.parametrize("l1_ratio", [0.5, 1])
@every_family
def test_l1_zeros_are_exact(loss, n_classes, l1_ratio):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 12))
    y = targets(X[:, :2], loss, n_classes, rng)
    model = estimator(loss, n_classes, ChiSquare(0.1), alpha=0.1 / l1_ratio, l1_ratio=l1_ratio)
    sizes = np.abs(np.atleast_2d(model.fit(X, y).coef_))
    assert sizes[:, :2].any()
    assert (sizes[:, 2:] == 0).mean() >= 0.3
    assert sizes[sizes > 0].min() > 1e-5


@every_family
def test_rare_levels_converge_with_no_ridge(loss, n_classes):
    rng = np.random.default_rng(0)
    levels = np.minimum(rng.geometric(0.3, (2, 20_000)), 30) - 1
    X = np.hstack(np.eye(30)[levels])
    y = targets(X, loss, n_classes, rng)
    model = estimator(loss, n_classes, ChiSquare(0.01), alpha=0).fit(X, y)
    ridged = estimator(loss, n_classes, ChiSquare(0.01), alpha=1e-9).fit(X, y)
    assert -1e-5 < model.objective_ / ridged.objective_ - 1 < 1e-8


@pytest.mark.parametrize("alpha", 10.0 ** np.arange(-14, -3))
def test_a_weak_ridge_on_a_wide_table_is_not_lost_in_single_precision(alpha):
    rng = np.random.default_rng(0)
    X, y = rng.random((15, 30)), rng.integers(3, size=15)
    model = estimator("squared", 0, ChiSquare(0), alpha=alpha).fit(X, y)
    centered = X - X.mean(axis=0)
    shortest = centered.T @ np.linalg.solve(
        centered @ centered.T + 1 + 15 * alpha * np.eye(15), y - y.mean()
    )
    assert model.n_iter_ < 30
    assert model.objective_ <= alpha / 2 * (shortest @ shortest) * 1.01


@pytest.mark.parametrize("loss", ["logistic", "hinge", "squared_hinge"])
@pytest.mark.parametrize("seed", range(8))
def test_balanced_classes_under_a_penalty_that_leaves_nothing(loss, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(101, 3)), rng.random(101) < 0.3
    model = estimator(loss, 2, ChiSquare(0), alpha=10, l1_ratio=0.5, class_weight="balanced")
    assert not model.fit(X, y).coef_.any()
    assert model.objective_ == pytest.approx(np.log(2) if loss == "logistic" else 1)
