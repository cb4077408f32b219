import pickle
import sys

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy.optimize import minimize
from scipy.sparse import csr_array
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from riskbound import KL, ChiSquare, CVaR, WorstGroup
from riskbound.adapters.boosting import (
    RobustLGBMClassifier,
    RobustLGBMRegressor,
    RobustXGBClassifier,
    RobustXGBRegressor,
)

classifiers = pytest.mark.parametrize("kind", [RobustLGBMClassifier, RobustXGBClassifier])
regressors = pytest.mark.parametrize("kind", [RobustLGBMRegressor, RobustXGBRegressor])
SMALL_LEAVES = {"min_data_in_leaf": 1, "min_data_in_bin": 1}


def table(task, n_rows=600, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    score = X[:, 0] + X[:, 1] * X[:, 2] / 2
    noisy = 2 * score + rng.logistic(size=n_rows)
    X[rng.random(X.shape) < 0.05] = np.nan
    targets = {
        "binary": (noisy > 1).astype(int),
        "classes": np.digitize(noisy, [-1, 2]),
        "squared": 50 + noisy,
        "poisson": rng.poisson(np.exp(score / 2)),
    }
    return X, targets[task]


def outputs(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


@pytest.mark.parametrize("radius", [0, 1e-18])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("ours", "theirs", "task", "params"),
    [
        (RobustLGBMClassifier, lightgbm.LGBMClassifier, "binary", {"verbose": -1}),
        (RobustLGBMClassifier, lightgbm.LGBMClassifier, "classes", {"verbose": -1}),
        (RobustLGBMRegressor, lightgbm.LGBMRegressor, "squared", {"verbose": -1}),
        (RobustLGBMRegressor, lightgbm.LGBMRegressor, "poisson", {"objective": "poisson"}),
        (RobustXGBClassifier, xgboost.XGBClassifier, "binary", {}),
        (RobustXGBClassifier, xgboost.XGBClassifier, "classes", {}),
        (RobustXGBRegressor, xgboost.XGBRegressor, "squared", {"tree_method": "exact"}),
        (RobustXGBRegressor, xgboost.XGBRegressor, "poisson", {"objective": "count:poisson"}),
    ],
)
def test_radius_zero_is_the_built_in_objective(ours, theirs, task, params, weighted, radius):
    X, y = table(task)
    weights = np.random.default_rng(1).uniform(0.5, 3, len(y)) if weighted else None
    params = params | {"n_estimators": 15, "max_depth": 3, "reg_lambda": 2.0, "n_jobs": 1}
    expected = outputs(theirs(**params).fit(X, y, sample_weight=weights), X)
    # The least radius goes through our own gradients, whose limit on the step is lifted here.
    limit = 0.7 if "count" in params.get("objective", "") else 0
    model = ours(ChiSquare(radius), max_delta_step=limit, **params).fit(X, y, weights)
    np.testing.assert_allclose(outputs(model, X), expected, rtol=2e-5, atol=2e-6)

    booster = pickle.loads(pickle.dumps(model.booster_))
    alone = booster.predict(xgboost.DMatrix(X) if "XGB" in ours.__name__ else X)
    expected = expected[:, 1] if task == "binary" else expected
    np.testing.assert_allclose(alone, expected, rtol=2e-5, atol=2e-6)


def test_boosting_starts_from_the_mean():
    X = np.arange(40.0)[:, None]
    model = RobustLGBMRegressor(ChiSquare(0), n_estimators=10, **SMALL_LEAVES)
    predictions = model.fit(X, 1000 + (X[:, 0] > 19)).predict([[0], [39]])
    np.testing.assert_allclose(predictions, [1000.174, 1000.826], atol=5e-4)


@regressors
def test_weights_count_even_with_nothing_to_split_on(kind):
    model = kind(ChiSquare(0), n_estimators=1, learning_rate=1, reg_lambda=0)
    assert model.fit([[1], [1]], [0, 1], [1, 9]).predict([[1]]) == pytest.approx(0.9)


@pytest.mark.parametrize("ambiguity", [ChiSquare(0.5), CVaR(0.3), KL(0.2), WorstGroup()], ids=repr)
def test_weights_are_repeats(ambiguity):
    X, y = table("squared", 120)
    X, groups = np.nan_to_num(X).round(), np.arange(120) % 3
    repeats = np.random.default_rng(0).integers(4, size=120)
    y[repeats == 0] = 1e9
    model = RobustXGBRegressor(ambiguity, n_estimators=10, max_depth=2)
    weighted = model.fit(X, y, repeats, groups).predict(X)
    rows = np.arange(120).repeat(repeats)
    repeated = model.fit(X[rows], y[rows], subgroups=groups[rows]).predict(X)
    np.testing.assert_allclose(weighted, repeated, atol=0.01)


@classifiers
@pytest.mark.parametrize("task", ["binary", "classes"])
@pytest.mark.parametrize("ambiguity", [ChiSquare(0.5), CVaR(0.4), KL(0.2), WorstGroup()], ids=repr)
def test_the_worst_case_falls_on_new_rows(kind, task, ambiguity):
    (X, y), (X_new, y_new) = table(task, 1500), table(task, 5000, seed=1)
    risks = []
    for chosen in (ambiguity, ChiSquare(0)):
        model = kind(chosen, n_estimators=60, max_depth=3, learning_rate=0.1)
        losses = model.fit(X, y, subgroups=y).losses(X_new, y_new)
        risks.append(ambiguity.worst_case(losses, subgroups=y_new).value)
    assert risks[0] < 0.97 * risks[1]


@classifiers
@pytest.mark.parametrize("ambiguity", [ChiSquare(1), CVaR(0.3), KL(0.5)], ids=repr)
def test_balanced_classes_do_not_stall(kind, ambiguity):
    X, y = make_classification(600, 5, flip_y=0, class_sep=2, random_state=0)
    assert y.mean() == 0.5
    model = kind(ambiguity, n_estimators=30, learning_rate=0.1).fit(X, y)
    assert model.losses(X, y).mean() < 0.3


@regressors
@pytest.mark.parametrize("ambiguity", [ChiSquare(1), KL(0.3)], ids=repr)
def test_it_reaches_the_minimum_where_that_is_known(kind, ambiguity):
    side = np.arange(400) % 2
    y = 5 * side + np.random.default_rng(0).exponential(1 + side)

    def risk(levels):
        return ambiguity.worst_case((levels[side] - y) ** 2 / 2).value

    best = minimize(risk, [1.0, 7.0], method="Nelder-Mead")
    model = kind(ambiguity, learning_rate=0.3).fit(side[:, None], y)
    assert risk(model.predict([[0], [1]])) == pytest.approx(best.fun, rel=1e-3)


@regressors
@pytest.mark.parametrize("scale", [1, 1e-3])
def test_early_stopping_keeps_the_best_worst_case(kind, scale):
    (X, y), (X_valid, y_valid) = table("squared"), table("squared", 200, seed=1)
    weights = np.arange(200) % 3
    model = kind(ChiSquare(rho=100), n_estimators=500, early_stopping_rounds=5, max_depth=3)
    model.fit(X, scale * y, eval_set=[(X_valid, scale * y_valid)], eval_sample_weight=weights)
    assert len(model.validation_risks_) == model.n_iter_ + 5
    assert model.validation_risks_.argmin() == model.n_iter_ - 1
    worst = ChiSquare(200 / 600).worst_case(model.losses(X_valid, scale * y_valid), weights)
    assert worst.value == pytest.approx(model.validation_risks_.min(), rel=1e-4)


@classifiers
def test_categories_labels_and_pickling(kind):
    rng = np.random.default_rng(0)
    town = rng.choice(["Ayr", "Bath", "Cork", "Deal"], 800)
    X = pd.DataFrame({"town": pd.Categorical(town), "age": rng.normal(size=800)})
    y = np.where(np.isin(town, ["Ayr", "Cork"]), "yes", "no")
    before = X.copy()
    model = kind(WorstGroup(), n_estimators=20, early_stopping_rounds=3)
    model.fit(X, y, subgroups=town, eval_set=(X[:99], y[:99]), eval_subgroups=town[:99])
    model = pickle.loads(pickle.dumps(model))
    new = pd.DataFrame({"town": ["Deal", "Cork", "Eton", None], "age": 0.0})
    assert model.predict(new)[:2].tolist() == ["no", "yes"]
    np.testing.assert_array_equal(*model.predict_proba(new)[2:])
    assert model.feature_importances_[0] > 0.99
    pd.testing.assert_frame_equal(X, before)
    turned = X.assign(town=X["town"].cat.reorder_categories(["Bath", "Ayr", "Deal", "Cork"]))
    rows = xgboost.DMatrix(turned, enable_categorical=True) if "XGB" in kind.__name__ else turned
    np.testing.assert_allclose(model.booster_.predict(rows), model.predict_proba(X)[:, 1], 1e-5)
    with pytest.raises(ValueError, match="same order"):
        model.predict(new[["age", "town"]])
    with pytest.raises(TypeError, match=r"Column 'town'.*category"):
        model.fit(X.astype({"town": str}), y, subgroups=town, eval_set=(X, y), eval_subgroups=town)


@classifiers
def test_any_column_name_will_do(kind, capsys):
    X, y = table("binary")
    frame = pd.DataFrame(X, columns=["a<1", "a[1", 'b, "c": {}', "größe in cm"])
    model = kind(n_estimators=3).fit(frame, y)
    assert model.feature_names_in_.tolist() == frame.columns.tolist()
    expected = kind(n_estimators=3).fit(X, y).predict_proba(X)
    np.testing.assert_array_equal(model.predict_proba(frame), expected)
    assert capsys.readouterr().out == ""


@classifiers
def test_a_rare_class_does_not_stop_the_first_split(kind):
    rng = np.random.default_rng(0)
    codes = rng.integers(20, size=(3000, 2))
    y = rng.random(3000) < np.where(codes[:, 0] < 5, 0.8, 0.01)
    X = pd.DataFrame(codes).astype("category")
    losses = kind(CVaR(0.2), n_estimators=40).fit(X, y).losses(X, y)
    assert CVaR(0.2).worst_case(losses).value < 0.75


@classifiers
@pytest.mark.parametrize("label", [int, str])
def test_class_weight_multiplies_the_weights(kind, label):
    X, y = table("binary")
    X = csr_array(np.nan_to_num(X))
    weighted = kind(KL(0.1), n_estimators=5).fit(X, y, 1 + 2 * y)
    model = kind(KL(0.1), n_estimators=5, class_weight={label(1): 3}).fit(X, y.astype(label))
    np.testing.assert_array_equal(model.predict_proba(X), weighted.predict_proba(X))


@regressors
@pytest.mark.parametrize("ambiguity", [ChiSquare(1), CVaR(0.1), KL(1), WorstGroup()], ids=repr)
def test_a_constant_target(kind, ambiguity):
    X, y = table("binary", 100)
    model = kind(ambiguity, n_estimators=3).fit(X, np.full(100, 4.0), subgroups=y)
    np.testing.assert_allclose(model.predict(X), 4)


@classifiers
def test_grid_search_varies_the_set_and_the_trees(kind):
    grid = {"ambiguity__radius": [0, 1], "max_depth": [1, 3]}
    search = GridSearchCV(kind(n_estimators=8), grid, scoring="neg_log_loss", cv=2)
    assert len(set(search.fit(*table("binary")).cv_results_["mean_test_score"])) == 4


@classifiers
@pytest.mark.parametrize(
    ("params", "arguments", "message"),
    [
        ({"ambiguity": 0.1}, {}, "must be an ambiguity set"),
        ({"objective": "huber"}, {}, "no robust form"),
        ({"scale_pos_weight": 2}, {}, "use class_weight"),
        ({"n_estimators": 0}, {}, "n_estimators must be at least 1"),
        ({"early_stopping_rounds": 5}, {}, "pass eval_set"),
        ({"ambiguity": WorstGroup()}, {}, "needs subgroups"),
        ({"ambiguity": WorstGroup()}, {"eval_set": ([[0]], [0])}, "needs eval_subgroups"),
        ({}, {"eval_set": [([[0]], [0])] * 2}, "one pair"),
        ({}, {"eval_set": ([[0], [1]], [0, 7])}, "In eval_set.*holds 7 at row 1"),
        ({}, {"sample_weight": [1, -1]}, "negative at row 1"),
    ],
)
def test_bad_input_is_named_and_leaves_no_model(kind, params, arguments, message):
    model = kind(**params)
    with pytest.raises((TypeError, ValueError), match=message):
        model.fit([[0], [1]], [0, 1], **arguments)
    assert not [name for name in vars(model) if name.endswith("_")]


def test_a_misspelt_parameter_is_reported(capsys):
    RobustLGBMRegressor(n_estimators=1, lerning_rate=1).fit(*table("squared"))
    assert "Unknown parameter: lerning_rate" in capsys.readouterr().out
    with pytest.warns(UserWarning, match="lerning_rate"):
        RobustXGBRegressor(n_estimators=1, lerning_rate=1).fit(*table("squared"))


@regressors
def test_a_missing_library_names_its_extra(kind, monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    monkeypatch.setitem(sys.modules, "xgboost", None)
    with pytest.raises(ModuleNotFoundError, match=r"pip install \"\.\[(lightgbm|xgboost)\]"):
        kind().fit([[0], [1]], [0, 1])


XGBOOST_FAILS = {
    f"check_sample_weight_equivalence_on_{kind}_data": "single precision agrees to 1e-6, not 1e-7"
    for kind in ("dense", "sparse")
}
LIGHTGBM_FAILS = {
    "check_sample_weight_equivalence_on_dense_data": "LightGBM's bins and leaves count rows",
    "check_sample_weight_equivalence_on_sparse_data": "LightGBM's bins and leaves count rows",
    "check_no_attributes_set_in_init": "it takes min_child_samples for a stray attribute",
}


@parametrize_with_checks(
    [
        RobustLGBMClassifier(ChiSquare(0.1), n_estimators=10, min_child_samples=2),
        RobustLGBMRegressor(n_estimators=20, min_child_samples=2),
        RobustXGBClassifier(CVaR(0.8), n_estimators=10),
        RobustXGBRegressor(KL(0.05), n_estimators=10),
    ],
    expected_failed_checks=lambda model: LIGHTGBM_FAILS if "LGBM" in repr(model) else XGBOOST_FAILS,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@regressors
def test_codes_in_place_of_categories_are_not_all_read_as_missing(kind):
    rows = pd.DataFrame({"town": pd.Categorical(["Ayr", "Bath"] * 30)})
    codes, y = rows.assign(town=rows["town"].cat.codes), [0.0, 1.0] * 30
    for training, other in [(rows, codes), (codes.astype("category"), codes.astype(str))]:
        model = kind(n_estimators=2).fit(training, y)
        with pytest.raises(TypeError, match=r"Column 'town' .* same labels as in training"):
            model.predict(other)
    unknown = pd.DataFrame({"town": ["Hull", None]})
    assert np.ptp(kind(n_estimators=2).fit(rows, y).predict(unknown)) == 0


def test_a_random_forest_is_refused_by_name():
    with pytest.raises(ValueError, match="boosting_type='rf' grows its trees independently"):
        RobustLGBMRegressor(boosting_type="rf").fit(*table("squared"))


def test_dart_is_lightgbms_own_with_the_start_kept_out_of_the_trees():
    X, y = table("classes")
    # Every tree is dropped, since a custom objective changes which ones chance picks.
    options = {"boosting_type": "dart", "drop_rate": 1, "skip_drop": 0, "uniform_drop": True}
    options |= {"n_estimators": 10, "n_jobs": 1}
    start = np.tile(np.log(np.bincount(y) / len(y)), (len(y), 1))
    theirs = lightgbm.LGBMClassifier(verbose=-1, **options).fit(X, y, init_score=start)
    ours = RobustLGBMClassifier(ChiSquare(1e-18), max_delta_step=0, **options).fit(X, y)
    expected = start + theirs.predict(X, raw_score=True)
    assert ours.decision_function(X) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("kind", "option"),
    [
        (RobustLGBMClassifier, {"boosting": "dart"}),
        (RobustXGBClassifier, {"booster": "dart"}),
        (RobustXGBClassifier, {"rate_drop": 0.1}),
        (RobustXGBClassifier, {"one_drop": True}),
    ],
)
def test_dart_cannot_stop_early(kind, option):
    X, y = table("binary")
    with pytest.raises(ValueError, match="cannot be used with 'dart'"):
        kind(early_stopping_rounds=3, **option).fit(X, y, eval_set=(X, y))


@pytest.mark.parametrize("ambiguity", [ChiSquare(1), CVaR(0.3), KL(0.3), WorstGroup()], ids=repr)
@pytest.mark.parametrize("kind", [RobustLGBMRegressor, RobustLGBMClassifier])
def test_with_nothing_to_split_on_the_constant_is_robust(kind, ambiguity):
    X, y = np.zeros((30, 1)), np.repeat([0, 1, 4], [24, 3, 3])
    robust, plain = (
        ambiguity.worst_case(kind(given).fit(X, y, subgroups=y).losses(X, y), subgroups=y).value
        for given in (ambiguity, ChiSquare(0))
    )
    assert robust < 0.85 * plain
