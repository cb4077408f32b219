"""The boosters read what their libraries, pandas, polars and scikit-learn hand them."""

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
import xgboost
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from riskbound import ChiSquare, InputError, RobustRegressor, WorstGroup
from riskbound.adapters.boosting import RobustLGBMRegressor, RobustXGBClassifier, RobustXGBRegressor

regressors = pytest.mark.parametrize("kind", [RobustLGBMRegressor, RobustXGBRegressor])


def table(seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(600, 2))
    return 100 + 10 * X, X[:, 0] + X[:, 1] ** 2 + rng.normal(size=600) / 10


@regressors
def test_a_pipeline_transforms_the_validation_rows(kind):
    (X, y), (X_valid, y_valid) = table(), table(seed=1)
    scaler, model = StandardScaler().fit(X), kind(early_stopping_rounds=3, max_depth=3)
    model.fit(scaler.transform(X), y, eval_set=(scaler.transform(X_valid), y_valid))
    expected = model.validation_risks_
    with pytest.warns(UserWarning, match="Pipeline does not transform eval_set"):
        make_pipeline(scaler, model).fit(
            X, y, **{f"{kind.__name__.lower()}__eval_set": (X_valid, y_valid)}
        )
    with sklearn.config_context(enable_metadata_routing=True):
        model.set_fit_request(eval_X=True, eval_y=True)
        pipeline = make_pipeline(scaler, model, transform_input=["eval_X"])
        for rows, targets in [(X_valid, y_valid), ((X_valid,), (y_valid,))]:
            pipeline.fit(X, y, eval_X=rows, eval_y=targets)
            np.testing.assert_array_equal(model.validation_risks_, expected)
    assert pipeline.score(X_valid, y_valid) > 0.8
    with pytest.raises(InputError, match="eval_X and eval_y together"):
        model.fit(X, y, eval_X=X_valid)


@pytest.mark.parametrize(
    "option",
    [
        *({"categorical_feature": given} for given in ("1", "1,", "name:b c", "b c", ["b c"], 1)),
        {"cat_feature": [1]},
    ],
    ids=str,
)
def test_every_way_to_name_a_category_is_heard(option):
    codes = np.arange(600) % 6
    X = pd.DataFrame({"a": 0.0, "b c": codes})
    model = RobustLGBMRegressor(n_estimators=1, num_leaves=2, learning_rate=1, **option)
    assert model.fit(X, codes % 2).score(X, codes % 2) > 0.7


def test_a_category_that_is_no_column_is_named():
    with pytest.raises(InputError, match="names 7, which is no column"):
        RobustLGBMRegressor(categorical_feature="0,7").fit(*table())


@pytest.mark.parametrize("objective", ["mean_squared_error", "l2_root", "poisson"])
def test_the_booster_can_be_refitted_under_any_name_of_its_objective(objective):
    (X, y), (X_new, y_new) = table(), table(seed=1)
    model = RobustLGBMRegressor(objective=objective).fit(X, y + 5)
    refitted = model.booster_.refit(X_new, 2 * (y_new + 5), decay_rate=0)
    assert refitted.predict(X_new).mean() == pytest.approx(2 * (y_new + 5).mean(), rel=0.02)


@regressors
def test_names_that_the_library_would_spell_alike_stay_apart(kind):
    X, y = table()
    expected = kind(n_estimators=3).fit(X, y).predict(X)
    for names in (["a b", "a_b"], ["a[", "a%5B"], ["", "_0"]):
        frame = pd.DataFrame(X, columns=names)
        np.testing.assert_array_equal(kind(n_estimators=3).fit(frame, y).predict(frame), expected)


@regressors
@pytest.mark.parametrize("dtype", [pl.Categorical, pl.Enum(["Cork", "Bath", "Ayr"])], ids=str)
def test_polars_categories_are_those_of_pandas(kind, dtype):
    cells = {"town": ["Ayr", "Bath", "Cork", None] * 50, "rooms": [1, None, 2, 3, 4] * 40}
    y, theirs = [5, 0, 7, 2] * 50, pd.DataFrame(cells).astype({"town": "category"})
    expected = kind(n_estimators=5).fit(theirs, y).predict(theirs)
    text = pl.DataFrame(cells)
    model = kind(n_estimators=5).fit(text.cast({"town": dtype}), y)
    for rows in (text.cast({"town": dtype}), text, theirs):
        np.testing.assert_array_equal(model.predict(rows[::-1]), expected[::-1])
    with pytest.raises(TypeError, match=r"Column 'town'.*categor"):
        model.fit(text, y)


@regressors
def test_weights_that_sum_to_one_are_shares(kind):
    X, y = table()
    weights = np.random.default_rng(0).uniform(1, 2, 600)
    shares, repeats = (
        kind(n_estimators=20).fit(X, y, weights / total)
        for total in (weights.sum(), weights.mean())
    )
    assert shares.score(X, y) > 0.8
    np.testing.assert_allclose(shares.predict(X), repeats.predict(X), atol=1e-4)


@pytest.mark.parametrize(
    ("ours", "theirs", "options"),
    [
        (RobustLGBMRegressor, lightgbm.LGBMRegressor, {"data_sample_strategy": "goss"}),
        (RobustLGBMRegressor, lightgbm.LGBMRegressor, {"use_quantized_grad": True}),
        (RobustLGBMRegressor, lightgbm.LGBMRegressor, {"subsample": 0.5, "subsample_freq": 1}),
        (RobustLGBMRegressor, lightgbm.LGBMRegressor, {"boosting_type": "dart"}),
        (RobustXGBRegressor, xgboost.XGBRegressor, {"subsample": 0.5}),
    ],
)
def test_radius_zero_is_the_librarys_model_where_chance_plays_a_part(ours, theirs, options):
    X, y = table()
    options = options | {"n_estimators": 60, "random_state": 0, "n_jobs": 1}
    options |= {"verbose": -1} if ours is RobustLGBMRegressor else {}
    expected = theirs(**options).fit(X, y).predict(X)
    np.testing.assert_array_equal(ours(ChiSquare(0), **options).fit(X, y).predict(X), expected)


@regressors
@pytest.mark.parametrize("name", ["y", "sample_weight", "subgroups", "eval_y", "eval_subgroups"])
def test_a_series_in_another_order_is_refused(kind, name):
    X, y = pd.DataFrame(table()[0]), pd.Series(table()[1])
    arguments = {"y": y, "sample_weight": y.abs(), "subgroups": y > 0}
    arguments |= {"eval_X": X, "eval_y": y, "eval_subgroups": y > 0}
    model = kind(WorstGroup(), n_estimators=1).fit(X, **arguments)
    with pytest.raises(InputError, match="same labels in different orders"):
        model.fit(X, **arguments | {name: arguments[name][::-1]})
    with pytest.raises(InputError, match="same labels in different orders"):
        model.losses(X, y[::-1])
    with pytest.raises(InputError, match="same labels in different orders"):
        model.score(X, y[::-1])


@pytest.mark.parametrize("kind", [RobustLGBMRegressor, RobustXGBClassifier])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_tensors_are_read_as_their_values(kind, dtype):
    torch = pytest.importorskip("torch")
    X, y = table()
    given = [torch.tensor(one).to(getattr(torch, dtype)) for one in (X, y > 1, 1 + (y > 0))]
    arrays = [one.float().numpy() for one in given]
    given = [one.requires_grad_() for one in given]
    ours, plain = (
        kind(n_estimators=3).fit(*rows, eval_set=tuple(rows[:2])) for rows in (given, arrays)
    )
    assert ours.score(*given) == plain.score(*arrays)
    np.testing.assert_array_equal(ours.losses(*given[:2]), plain.losses(*arrays[:2]))


@pytest.mark.parametrize("kind", [RobustLGBMRegressor, RobustRegressor])
def test_a_list_of_masked_rows_is_refused(kind):
    rows = list(np.ma.masked_equal([[1.0, 2], [3, 99]], 99))
    with pytest.raises(InputError, match="X is masked at row 1"):
        kind().fit(rows, [1, 2])


def test_periods_are_refused_by_name():
    X = pd.DataFrame({"month": pd.period_range("2024-01", periods=3, freq="M")})
    with pytest.raises(InputError, match="column 'month' holds dates"):
        RobustRegressor().fit(X, [1, 2, 3])


DAYS = np.arange(50).astype("datetime64[D]")


@regressors
@pytest.mark.parametrize(
    ("X", "name"),
    [
        (pd.DataFrame({"day": DAYS}), "'day'"),
        (pl.DataFrame({"day": DAYS}), "'day'"),
        (pl.DataFrame({"day": (DAYS - DAYS[0]).astype("timedelta64[ms]")}), "'day'"),
        (pl.DataFrame({"town": "Ayr", "day": DAYS}).cast({"town": pl.Categorical}), "'day'"),
        (DAYS[:, None], "0"),
        ([[day] for day in DAYS], "0"),
    ],
)
def test_dates_and_durations_are_refused_by_name(kind, X, name):
    with pytest.raises((TypeError, InputError), match=f"olumn {name} .*to numbers"):
        kind().fit(X, np.arange(50))


@regressors
def test_a_search_splits_a_frame_of_subgroups_and_a_dict_says_to_use_one(kind):
    X, y = table()
    columns = {"first": X[:, 0] > 100, "second": X[:, 1] > 100}
    model = kind(WorstGroup(), n_estimators=20)
    search = GridSearchCV(model, {"max_depth": [1, 3]}, cv=2, error_score="raise")
    assert search.fit(X, y, subgroups=pd.DataFrame(columns)).best_params_ == {"max_depth": 3}
    with pytest.raises(InputError, match="do not split a dict"):
        search.fit(X, y, subgroups=columns)
