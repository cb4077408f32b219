import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import make_classification
from sklearn.model_selection import RepeatedKFold

from riskbound import RobustClassifier, RobustClassifierCV, RobustRegressor, risk_path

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
    with pytest.raises(ValueError, match="column 'odd' holds (text|dates) or times"):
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
