import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV, RepeatedKFold

from riskbound import (
    InputError,
    RobustClassifier,
    RobustClassifierCV,
    RobustRegressor,
    RobustRegressorCV,
    WorstGroup,
    risk_path,
)

X, Y = make_classification(100, 4, random_state=0)
DAYS = pd.Series(pd.to_datetime(["2020-01-01", "2021-01-01"]))
LABELS = {
    "digits as text": pd.Series(["1", "2"]),
    "nullable integers": pd.Series([2**60, 2**60 + 1], dtype="Int64"),
    "nullable booleans": pd.Series([False, True], dtype="boolean"),
    "integers as objects": pd.Series([3, 4], dtype=object),
    "nanoseconds": DAYS.astype("datetime64[ns]"),
    "zoned times": DAYS.dt.tz_localize("UTC"),
    "dates": DAYS.dt.date,
    "intervals": pd.Series(pd.cut([0, 1], 2)),
}


@pytest.mark.parametrize("pair", LABELS.values(), ids=LABELS)
@pytest.mark.parametrize("kind", [RobustClassifier, RobustClassifierCV])
def test_any_labels_are_weighted_predicted_and_scored_as_their_codes(kind, pair):
    options = {"alphas": [0.1], "radii": [0]} if kind is RobustClassifierCV else {}
    y, weights = pair.iloc[Y], np.arange(100) % 3
    coded = kind(class_weight={0: 5}, **options).fit(X, Y)
    model = kind(class_weight={pair[0]: 5}, **options).fit(X, y)
    np.testing.assert_array_equal(model.coef_, coded.coef_)
    np.testing.assert_array_equal(model.predict(X), np.asarray(pair)[coded.predict(X)], strict=True)
    assert model.score(X, y, weights) == np.average(coded.predict(X) == Y, weights=weights)


def test_times_match_whatever_their_unit():
    y = DAYS.to_numpy("datetime64[ns]")[Y]
    model = RobustClassifier().fit(X, y)
    np.testing.assert_array_equal(model.losses(X, y.astype("datetime64[s]")), model.losses(X, y))


def test_polars_dates_are_weighted_by_python_dates():
    y = pl.Series(DAYS.dt.date.iloc[Y].tolist())
    model = RobustClassifier(class_weight={y.min(): 5}).fit(X, y)
    assert model.objective_ == RobustClassifier(class_weight={0: 5}).fit(X, Y).objective_


def test_a_spare_class_weight_is_refused_unless_every_class_has_one():
    RobustClassifier(class_weight={0: 1, 1: 2, 2: 3}).fit(X, Y)
    with pytest.raises(ValueError, match=r"key '1', but the classes in y are \[0, 1\]"):
        RobustClassifier(class_weight={"1": 2}).fit(X, Y)


@pytest.mark.parametrize("kind", [RobustClassifier, RobustRegressor])
def test_masked_values_are_refused(kind):
    hidden = np.ma.array(X, mask=np.arange(X.size).reshape(X.shape) == 9)
    with pytest.raises(ValueError, match="X is masked at row 2"):
        kind().fit(hidden, Y)
    with pytest.raises(ValueError, match="X is masked at row 2"):
        kind().fit(np.ma.array(X), Y).predict(hidden)
    with pytest.raises(ValueError, match="y is masked at row 7"):
        kind().fit(X, np.ma.array(Y, mask=np.arange(100) == 7))


@pytest.mark.parametrize(
    ("frame", "column"),
    [(pd.DataFrame, ["a"] * 100), (pl.DataFrame, ["a"] * 100), (pd.DataFrame, DAYS.to_numpy()[Y])],
)
def test_a_column_of_text_or_times_is_named(frame, column):
    with pytest.raises(ValueError, match=r"column 'odd' holds (text|dates) or times"):
        RobustClassifier().fit(frame({"x": X[:, 0], "odd": column}), Y)


@pytest.mark.parametrize("grid", [0.1, [], [[0.1, 1]]])
def test_a_grid_must_be_a_list_of_numbers(grid):
    with pytest.raises(ValueError, match="alphas must be a list of one or more numbers"):
        RobustClassifierCV(alphas=grid).fit(X, Y)
    with pytest.raises(ValueError, match="radii must be a list of one or more numbers"):
        risk_path(RobustClassifier(), X, Y, grid)


@pytest.mark.parametrize("cv", [5, RepeatedKFold(n_splits=2, n_repeats=3, random_state=0)])
def test_a_gain_in_a_tail_of_one_row_is_not_trusted(cv):
    model = RobustClassifierCV(share=0.01, mean_budget=1, alphas=[0.01], radii=[0.1], cv=cv)
    tuning = model.fit(X, Y).tuning_
    assert tuning.tail[1] < tuning.tail[0]
    assert model.radius_ == 0
    assert "too little to tell from noise" in tuning.summary
    assert tuning.to_dict()["radius"] == 0


SECONDS = np.arange(100).astype("datetime64[s]")
TIMES = {
    "pandas": pd.DataFrame({"when": SECONDS}),
    "missing": pd.DataFrame({"when": np.where(Y, SECONDS, np.datetime64("NaT", "s"))}),
    "zoned": pd.DataFrame({"when": pd.Series(SECONDS).dt.tz_localize("UTC")}),
    "categorical": pd.DataFrame({"when": pd.Categorical(SECONDS)}),
    "durations": pd.DataFrame({"when": SECONDS - SECONDS[0]}),
    "polars dates": pl.DataFrame({"x": X[:, 0], "when": SECONDS.astype("datetime64[D]")}),
    "polars times": pl.DataFrame({"when": pl.Series(np.arange(100)).cast(pl.Time)}),
    "array": SECONDS[:, None],
    "list": [[second] for second in SECONDS],
}


@pytest.mark.parametrize("times", TIMES.values(), ids=TIMES)
def test_times_are_never_read_as_integers(times):
    model = RobustRegressor().fit(X[:, : np.shape(times)[1]], Y)
    for call in (model.fit, model.losses, RobustClassifierCV().fit):
        with pytest.raises(InputError, match=r"column ('when'|0) holds dates or times"):
            call(times, Y)


def test_a_regression_refuses_times_as_its_target():
    with pytest.raises((InputError, TypeError), match=r"^y "):
        RobustRegressor().fit(X, SECONDS)


def test_indexes_in_different_orders_are_refused():
    frame, y = pd.DataFrame(X), pd.Series(Y + 1)
    other = y[::-1]
    classifier, counts = RobustClassifier().fit(X, y), RobustRegressor(loss="poisson").fit(X, y)
    for call in (
        lambda: classifier.fit(frame, other),
        lambda: classifier.losses(frame, other),
        lambda: classifier.score(X, y, other),
        lambda: counts.fit(frame, y, exposure=other),
        lambda: counts.predict(frame, other),
        lambda: counts.losses(frame, other),
        lambda: RobustRegressor(WorstGroup()).fit(X, y, subgroups={"a": other}),
        lambda: RobustRegressorCV().fit(frame, y, groups=other),
        lambda: risk_path(counts, frame, other),
        lambda: risk_path(counts, frame, y, held_out=(frame, other)),
        lambda: WorstGroup().worst_case(y, subgroups=other),
    ):
        with pytest.raises(InputError, match="same labels in different orders"):
            call()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_search_splits_a_frame_of_subgroups_and_explains_a_dict(frame):
    columns = {"a": np.arange(100) % 2, "b": np.arange(100) % 3}
    search = GridSearchCV(RobustRegressor(WorstGroup()), {"alpha": [0.1]}, error_score="raise")
    direct = RobustRegressor(WorstGroup(), alpha=0.1).fit(
        X[20:], Y[20:], subgroups=frame(columns)[20:]
    )
    first = search.fit(X, Y, subgroups=frame(columns)).cv_results_["split0_test_score"]
    assert first == pytest.approx([direct.score(X[:20], Y[:20])])
    with pytest.raises(InputError, match="do not split a dict"):
        search.fit(X, Y, subgroups=columns)
