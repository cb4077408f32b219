import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.special import expit
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine, make_classification
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import ElasticNet, LogisticRegression, PoissonRegressor, Ridge

from riskbound import ChiSquare, RobustClassifier, RobustRegressor, WorstGroup
from riskbound.linear.links import probabilities

PLAIN = ChiSquare(0)
X, Y = make_classification(200, 5, n_redundant=0, n_informative=3, random_state=0)


def assert_same_model(model, other, tolerance=1e-6):
    np.testing.assert_allclose(model.coef_, other.coef_, rtol=tolerance, atol=tolerance)
    np.testing.assert_allclose(model.intercept_, other.intercept_, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3.0}])
def test_radius_zero_is_logistic_regression(load, class_weight):
    X, y = load(return_X_y=True)
    weights = np.random.default_rng(0).integers(1, 4, len(y))
    theirs = LogisticRegression(solver="newton-cholesky", tol=1e-12, class_weight=class_weight)
    ours = RobustClassifier(PLAIN, class_weight=class_weight, tol=1e-12)
    assert_same_model(ours.fit(X, y, weights), theirs.fit(X, y, weights), 2e-5)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)
    assert ours.n_iter_.shape == theirs.n_iter_.shape


@pytest.mark.parametrize(
    ("options", "theirs"),
    [
        ({}, Ridge()),
        ({"fit_intercept": False}, Ridge(fit_intercept=False)),
        ({"alpha": 0.1, "l1_ratio": 0.9}, ElasticNet(0.1, l1_ratio=0.9, tol=1e-12)),
        (
            {"loss": "poisson", "alpha": 0.1},
            PoissonRegressor(alpha=0.1, solver="newton-cholesky", tol=1e-12),
        ),
    ],
)
def test_radius_zero_is_scikit_learns_regression(options, theirs):
    X, y = load_diabetes(return_X_y=True)
    ours = RobustRegressor(PLAIN, **options).fit(X, y)
    assert_same_model(ours, theirs.fit(X, y))
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("scale", [1, 1e-6, 1e-60, 1e60])
def test_scale_does_not_change_the_fit(scale):
    x, y = np.arange(8.0)[:, None] * scale, [0, 0, 1, 0, 1, 0, 1, 1]
    model = RobustClassifier(PLAIN, alpha=0).fit(x, y)
    assert model.losses(x, y).mean() == pytest.approx(0.5280988, abs=1e-7)


@pytest.mark.parametrize("kind", [RobustClassifier, RobustRegressor])
@given(
    powers=st.lists(st.integers(-30, 30), min_size=5, max_size=5),
    offsets=st.lists(st.sampled_from([0, 3, 1e3, 1e7]), min_size=5, max_size=5),
)
def test_units_and_offsets_change_nothing(kind, powers, offsets):
    plain = kind(ChiSquare(0.1), alpha=0).fit(X, Y)
    scales = 2.0 ** np.array(powers)
    moved = kind(ChiSquare(0.1), alpha=0).fit((X + offsets) * scales, Y)
    assert moved.objective_ == pytest.approx(plain.objective_, rel=1e-8)
    np.testing.assert_allclose(moved.coef_ * scales, plain.coef_, atol=1e-6)
    assert np.max(moved.n_iter_) <= np.max(plain.n_iter_) + 2


def test_row_order_changes_nothing_even_where_rows_are_sampled():
    X, y = make_classification(40_000, 30, n_redundant=0, random_state=0)
    order = np.argsort(y)
    fit = RobustClassifier(ChiSquare(0.1)).fit
    coef = fit(X, y).coef_
    np.testing.assert_allclose(fit(X[order], y[order]).coef_, coef, atol=1e-8)


def test_separable_classes():
    x, y = [[-2], [-1], [1], [2]], [0, 0, 1, 1]
    assert RobustClassifier(PLAIN).fit(x, y).coef_[0, 0] == pytest.approx(1.006594, abs=1e-6)
    for ambiguity in (PLAIN, ChiSquare(1)):
        with pytest.warns(ConvergenceWarning, match="separation"):
            model = RobustClassifier(ambiguity, alpha=0).fit(x, y)
        assert np.isfinite(model.coef_).all()
        assert model.predict(x).tolist() == y


def test_constant_and_duplicate_columns():
    x = np.column_stack([np.arange(4), np.arange(4), np.full(4, 0.1), np.zeros(4)])
    model = RobustRegressor(PLAIN, alpha=0).fit(x, [1, 3, 5, 7])
    np.testing.assert_allclose([*model.coef_, model.intercept_], [1, 1, 0, 0, 1], atol=1e-9)


def test_constant_target():
    model = RobustRegressor(ChiSquare(1)).fit(X, np.full(200, 0.1))
    np.testing.assert_allclose(model.predict(X), 0.1, rtol=1e-12)


def test_a_huge_radius_is_the_minimax_fit():
    x = np.linspace(0, 1, 21)
    model = RobustRegressor(ChiSquare(1e6), alpha=0).fit(x[:, None], x**2)
    assert [*model.coef_, model.intercept_] == pytest.approx([1, -1 / 8], abs=1e-7)


@pytest.mark.parametrize("kind", [RobustClassifier, RobustRegressor])
def test_weights_are_repeats(kind):
    counts = np.random.default_rng(0).integers(4, size=200)
    wild = np.where(counts[:, None] == 0, 1e9, X)
    repeated = kind().fit(X.repeat(counts, axis=0), Y.repeat(counts))
    assert_same_model(kind().fit(wild, Y, counts), repeated, 1e-9)
    assert_same_model(kind().fit(X, Y, np.full(200, 1 / 200)), kind().fit(X, Y), 1e-9)


def test_a_class_with_no_weight_is_absent():
    y = np.where(np.arange(200) < 10, -1, Y)
    model = RobustClassifier().fit(X, y, y >= 0)
    assert model.classes_.tolist() == [0, 1]
    assert_same_model(model, RobustClassifier().fit(X[10:], Y[10:]))


@pytest.mark.parametrize(
    "wrap",
    [pd.DataFrame, pl.DataFrame, np.asfortranarray, csr_array, np.ndarray.tolist, np.float32],
    ids=lambda wrap: wrap.__qualname__,
)
def test_containers(wrap):
    exact = X.astype("f4").astype("f8")
    expected, model = RobustClassifier().fit(exact, Y), RobustClassifier().fit(wrap(exact), Y)
    assert_same_model(model, expected, 1e-9)
    np.testing.assert_allclose(model.predict_proba(wrap(exact)), expected.predict_proba(exact))


@pytest.mark.parametrize("wrap", [np.array, list, pd.Series, pd.Categorical, pl.Series])
@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [-1, 7], [1.0, 2.0]], ids=str)
def test_labels(wrap, labels):
    y = wrap([labels[code] for code in Y])
    model = RobustClassifier().fit(X, y)
    assert model.classes_.tolist() == labels
    expected = RobustClassifier().fit(X, Y)
    assert model.predict(X).tolist() == [labels[code] for code in expected.predict(X)]
    np.testing.assert_allclose(model.losses(X, y), -expected.predict_log_proba(X)[range(200), Y])


def test_attributes_describe_the_fit_and_inputs_are_untouched():
    x, y, weights = X.copy(), Y * 1.0, np.ones(200)
    for array in (x, y, weights):
        array.flags.writeable = False
    model = RobustRegressor().fit(x, y, weights)
    assert model.radius_ == pytest.approx(2 * 1.3527717 / 200)
    assert model.robust_risk_ == pytest.approx(ChiSquare().worst_case(model.losses(x, y)).value)
    assert model.objective_ == pytest.approx(model.robust_risk_ + model.coef_ @ model.coef_ / 400)
    assert not model.collapsed_


def test_warm_start_and_verbose(capsys):
    model = RobustClassifier(ChiSquare(0.1), warm_start=True, verbose=True)
    cold = model.fit(X, Y).n_iter_[0]
    assert capsys.readouterr().err.count("objective") == cold
    assert model.fit(X, Y).n_iter_[0] == 1 < cold
    assert model.fit(X[:, [0, 1, 2, 3, 4, 4]], Y).coef_.shape == (1, 6)


def test_failure_to_converge_is_loud_and_the_gap_is_honest():
    best = RobustClassifier(loss="hinge").fit(X, Y).objective_
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        model = RobustClassifier(loss="hinge", max_iter=2).fit(X, Y)
    assert model.gap_ >= model.objective_ - best > 1e-6


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_memory_is_a_few_numbers_a_row(dtype, order):
    rng = np.random.default_rng(0)
    x = np.asarray(rng.normal(size=(200_000, 60)) + 5, dtype, order)
    y = x[:, 0] + rng.logistic(size=len(x)) > 5
    tracemalloc.start()
    RobustClassifier(ChiSquare(0.1)).fit(x, y).predict(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * 8 * len(x)


def with_cell(value):
    x = X.copy()
    x[7, 2] = value
    return x


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (RobustClassifier(), (with_cell(np.nan), Y), "NaN at row 7 .*column 2"),
        (RobustRegressor(), (csr_array(with_cell(np.inf)), Y), "infinity at row 7 .*column 2"),
        (
            RobustRegressor(),
            (pd.DataFrame(with_cell(np.nan), columns=list("abcde")), Y),
            "column 'c'",
        ),
        (RobustRegressor(), (with_cell(1e200), Y), r"1e\+200 at row 7.*Rescale"),
        (RobustRegressor(), (X, with_cell(np.nan)[:, 2]), "y contains NaN at row 7"),
        (RobustRegressor(), (X, with_cell(1e200)[:, 2]), "y is 1e.200 at row 7"),
        (RobustRegressor(), (X[:0], Y[:0]), "0 sample"),
        (RobustRegressor(), (X, Y[1:]), "199 values, but X has 200 rows"),
        (RobustRegressor(), (X, Y, -Y), "sample_weight is negative at row"),
        (RobustClassifier(), (X, Y * 0), "only one class"),
        (RobustClassifier(), (X, Y, Y), "only one class"),
        (RobustClassifier(), (X, X[:, 0]), "Use RobustRegressor"),
        (RobustClassifier(), (X[:3], pd.Series(["a", None, "b"])), "missing label .* row 1"),
        (RobustClassifier(), (X[:3], ["a", float("nan"), "b"]), "missing label .* row 1"),
        (RobustClassifier(), (X[:3], np.array(["a", 1, "b"], object)), "mixes labels"),
        (RobustClassifier(), (np.ones((1001, 1)), np.arange(1001)), "limit is 1,000"),
        (RobustClassifier(loss="hinge"), (X, np.arange(200) % 3), "OneVsRestClassifier"),
        (RobustClassifier(loss="squared"), (X, Y), "loss must be one of 'logistic'"),
        (RobustClassifier(WorstGroup()), (X, Y), "needs subgroups"),
        (RobustClassifier(class_weight={0: -1}), (X, Y), r"class_weight\[0\]"),
        (RobustClassifier(alpha=-1), (X, Y), "alpha"),
        (RobustClassifier(l1_ratio=2), (X, Y), "l1_ratio"),
        (RobustClassifier(max_norm=0), (X, Y), "max_norm"),
        (RobustRegressor(loss="poisson"), (X, Y - 1), "y is -1 at row"),
        (RobustRegressor(loss="poisson"), (X, Y * 0), "zero in every row"),
        (RobustRegressor(loss="quantile", quantile=1), (X, Y), "quantile"),
        (RobustClassifier(), (csr_array((1000, 2**31 - 2)), np.arange(1000)), "GiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(model, arguments, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*arguments)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_bad_use_names_its_cause():
    with pytest.raises(TypeError, match=r"such as ChiSquare\(0.1\)"):
        RobustClassifier(0.1).fit(X, Y)
    model = RobustClassifier(loss="hinge").fit(X, Y)
    with pytest.raises(AttributeError, match="CalibratedClassifierCV"):
        model.predict_proba(X)
    with pytest.raises(ValueError, match="NaN at row 7"):
        model.predict(with_cell(np.nan))
    with pytest.raises(ValueError, match="y holds 2 at row"):
        model.losses(X, Y + 1)


def test_a_refused_refit_leaves_the_model_whole():
    frame = pd.DataFrame(X, columns=list("abcde"))
    model = RobustClassifier().fit(frame, Y)
    before = model.predict(frame)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(with_cell(np.nan)[:, :3], Y)
    assert np.array_equal(model.predict(frame), before)


def test_l1_ratio_means_nothing_without_a_penalty():
    y = np.arange(200) % 3
    fits = [RobustClassifier(PLAIN, alpha=0, l1_ratio=mix).fit(X, y) for mix in (0, 0.5)]
    assert np.array_equal(fits[0].coef_, fits[1].coef_)


def test_the_score_of_a_constant_target_is_one_or_zero():
    model = RobustRegressor().fit(X[:3], [0.1] * 3)
    assert (model.score(X[:3], [0.1] * 3), model.score(X[:3], [0.7] * 3)) == (1, 0)


def test_both_chances_of_two_classes_keep_their_digits():
    scores = np.array([-np.inf, -800, -700, -40, -1e-12, 0, 3, 40, 700, 800, np.inf])
    expected = np.column_stack([expit(-scores), expit(scores)])
    np.testing.assert_allclose(probabilities(scores[:, None]), expected, rtol=1e-15)
