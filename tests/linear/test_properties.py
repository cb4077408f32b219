"""What must hold for every loss, set and penalty, on awkward data."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from problems import random_fit
from sklearn.base import clone

from riskbound import (
    ChiSquare,
    RobustClassifierCV,
    RobustRegressor,
    RobustRegressorCV,
    WorstGroup,
    risk_path,
)

pytestmark = pytest.mark.filterwarnings("ignore:Under .* all zeros", "ignore:The classes are perf")
seeds = st.integers(100_000, 101_000)


def assert_no_higher(first, second, factor=1.0):
    """Compare two fits' objectives, to within the gaps that they report."""
    allowed = first.gap_ + factor * second.gap_ + 1e-9 * first.objective_
    assert first.objective_ <= factor * second.objective_ + allowed


def assert_equal(first, second, factor=1.0):
    assert_no_higher(first, second, factor)
    assert_no_higher(second, first, 1 / factor)


@given(seeds)
def test_row_order_does_not_matter_and_nothing_is_nan(seed):
    model, X, y, weights, groups = random_fit(seed)
    order = np.random.default_rng(seed).permutation(len(y))
    columns = [None if c is None else c[order] for c in (X, y, weights, groups)]
    assert_equal(clone(model).fit(*columns), model.fit(X, y, weights, groups))
    assert np.isfinite([*np.ravel(model.coef_), *np.ravel(model.intercept_), model.gap_]).all()
    assert not np.isnan(model.predict(X)).any()
    assert (model.losses(X, y) >= -1e-12 * np.abs(y).max()).all()


@given(seeds)
def test_weights_are_repeats(seed):
    model, X, y, _, groups = random_fit(seed)
    counts = np.random.default_rng(seed).integers(1, 4, len(y))
    X_long, y_long, groups_long = (column.repeat(counts, axis=0) for column in (X, y, groups))
    repeated = clone(model).fit(X_long, y_long, subgroups=groups_long)
    assert_equal(repeated, model.fit(X, y, counts, groups))


@given(seeds, st.floats(1.01, 10))
def test_a_larger_set_never_lowers_the_objective(seed, factor):
    model, *columns = random_fit(seed)
    larger = clone(model)
    if isinstance(model.ambiguity, WorstGroup):
        model.ambiguity = ChiSquare(0)
    else:
        larger.ambiguity = model.ambiguity.with_radius(factor * model.ambiguity.radius_at(1))
    assert_no_higher(model.fit(*columns), larger.fit(*columns))


@given(seeds, st.integers(-20, 20))
def test_the_units_of_the_columns_can_be_moved_into_the_penalty(seed, power):
    model, X, *others = random_fit(seed)
    scale = 2.0**power
    model.set_params(l1_ratio=round(model.l1_ratio))
    rescaled = clone(model).set_params(
        alpha=model.alpha * scale ** (2 - model.l1_ratio),
        max_norm=model.max_norm and model.max_norm / scale,
    )
    assert_equal(rescaled.fit(X * scale, *others), model.fit(X, *others))


def noisy_table(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_t(4, (80, 3))
    return X, X @ rng.normal(size=3) + X[:, 0] ** 2 * rng.normal(size=80)


@given(seeds, st.sampled_from([1e-6, 1e6]))
@settings(max_examples=15)
def test_a_path_rises_with_the_radius_and_follows_the_units_of_y(seed, scale):
    X, y = noisy_table(seed)
    path, scaled = (risk_path(RobustRegressor(alpha=0), X, y * unit) for unit in (1, scale))
    assert (np.diff(path.robust_risk) >= -1e-8 * path.robust_risk[1:]).all()
    np.testing.assert_allclose(scaled.robust_risk, path.robust_risk * scale**2, rtol=1e-7)


@given(seeds, st.booleans())
@settings(max_examples=10)
def test_a_search_on_given_folds_ignores_row_order(seed, classify):
    X, y = noisy_table(seed)
    y, kind = (y > np.median(y), RobustClassifierCV) if classify else (y, RobustRegressorCV)
    order = np.random.default_rng(seed).permutation(len(y))
    models = []
    for rows in (np.arange(len(y)), order):
        folds = [(np.flatnonzero(rows % 3 != k), np.flatnonzero(rows % 3 == k)) for k in range(3)]
        models.append(kind(cv=folds).fit(X[rows], y[rows]))
    assert models[0].radius_ == models[1].radius_
    assert models[0].objective_ == pytest.approx(models[1].objective_, rel=1e-4)
