"""What must hold of every adapter under every set, whatever the data."""

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from riskbound import KL, ChiSquare, CVaR, WorstGroup
from riskbound.adapters import boosting

sets = pytest.mark.parametrize(
    "ambiguity", [ChiSquare(0.5), CVaR(0.3), KL(0.2), WorstGroup()], ids=repr
)
boosters = pytest.mark.parametrize("name", boosting.__all__)
seeds = st.integers(0, 10**6)
batches = arrays(float, st.integers(1, 20), elements=st.floats(-1e3, 1e3, width=16))


def reduce(ambiguity, values, *labels):
    torch = pytest.importorskip("torch")
    from riskbound.adapters.torch import RobustLoss

    losses = torch.tensor(values, requires_grad=True)
    risk = RobustLoss(ambiguity)(losses, *labels)
    risk.backward()
    return risk.item(), losses.grad.numpy()


@sets
@settings(max_examples=20)
@given(batches, seeds, st.integers(-100, 100))
def test_a_loss_ignores_order_follows_units_and_repeats_rows(ambiguity, values, seed, exponent):
    rng, scale = np.random.default_rng(seed), 10.0**exponent
    counts, groups = rng.integers(1, 4, (2, len(values)))
    value, gradient = reduce(ambiguity, values, counts, groups)
    rows = rng.permutation(np.arange(len(values)).repeat(counts))
    other, _ = reduce(ambiguity, scale * values[rows], None, groups[rows])
    assert [other / scale, gradient @ values] == pytest.approx([value, value], abs=1e-8)
    assert gradient.min() >= 0
    assert gradient.sum() == pytest.approx(1)


@pytest.mark.parametrize("make", [ChiSquare, KL, lambda radius: CVaR(1 / (1 + radius))])
@settings(max_examples=20)
@given(batches, st.floats(0, 5), st.floats(0, 5))
def test_a_loss_grows_with_the_radius(make, values, radius, more):
    near, far = (reduce(make(size), values)[0] for size in (radius, radius + more))
    assert values.mean() - 1e-9 <= near <= far + 1e-9 <= values.max() + 2e-9


def table(name, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(5, size=(150, 2)).astype(float)
    y = X[:, 0] + rng.standard_t(4, 150)
    return X, np.digitize(y, [1, 3]) if "Classifier" in name else y, rng.integers(3, size=150)


def outputs(name, ambiguity, X, y, groups, at):
    model = getattr(boosting, name)(ambiguity, n_estimators=5, n_jobs=1)
    model.fit(X, y, subgroups=groups)
    return getattr(model, "predict_proba", model.predict)(at)


@boosters
@sets
@settings(max_examples=2)
@given(seeds)
def test_boosters_ignore_row_order_and_the_units_of_features(name, ambiguity, seed):
    X, y, groups = table(name, seed)
    order = np.random.default_rng(seed).permutation(len(y))
    other = outputs(name, ambiguity, 1e6 * X[order], y[order], groups[order], 1e6 * X)
    assert other == pytest.approx(outputs(name, ambiguity, X, y, groups, X), abs=1e-4)


@pytest.mark.parametrize("name", ["RobustLGBMRegressor", "RobustXGBRegressor"])
@sets
@settings(max_examples=6)
@given(arrays(float, 50, elements=st.sampled_from([0, 1, -1, 1e-30, 1e15, -1e15])))
def test_boosters_give_no_nan(name, ambiguity, y):
    X = np.arange(50.0)[:, None]
    assert np.isfinite(outputs(name, ambiguity, X, y, np.arange(50) % 2, X)).all()


@boosters
@pytest.mark.parametrize("argument", ["X", "y"])
def test_dask_collections_and_masked_values_are_refused(name, argument):
    data, fit = dict(zip("Xy", table(name, 0), strict=False)), getattr(boosting, name)().fit
    values = data[argument]
    with pytest.raises(TypeError, match=f"{argument} is a Dask collection"):
        fit(**data | {argument: da.from_array(values)})
    with pytest.raises(ValueError, match=f"{argument} is masked at row 0"):
        fit(**data | {argument: np.ma.masked_equal(values, values.flat[0])})
