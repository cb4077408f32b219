import json
import math
import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multinomial, norm
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import LinearSVC

import riskbound as rb
from riskbound import InputError, prediction_intervals, prediction_sets
from riskbound.bounds.methods.coverage import covering_scores


class Given:
    """Predicts its input."""

    def predict(self, X):
        return np.asarray(X)


def holds(ends, y):
    return (ends[:, 0] <= y) & (y <= ends[:, 1])


@pytest.mark.parametrize(
    ("ambiguity", "rank"),
    [(None, 916), (rb.CVaR(0.2), 988), (rb.ChiSquare(0.1), 972), (rb.KL(0.05), 978)],
)
def test_known_ranks(ambiguity, rank):
    X, y = np.zeros(1000), np.arange(1, 1001)
    found = prediction_intervals(Given(), X, y, ambiguity=ambiguity, adaptive=False)
    assert found.predict([0])[0] == pytest.approx([-rank, rank])
    assert json.loads(json.dumps(found.to_dict()))["certificate"]["lower"] == 0.9


def test_the_whole_population_is_covered_as_often_as_stated():
    rng, grid, reached = np.random.default_rng(0), np.linspace(0.1, 3, 300), []
    for seed in range(300):
        X = rng.choice(grid, 300)
        found = prediction_intervals(Given(), X, X + X * rng.normal(size=300), random_state=seed)
        ends = norm.cdf(found.predict(grid), grid[:, None], grid[:, None])
        reached.append(np.diff(ends).mean() >= 0.9)
    assert found.adaptive
    assert 0.92 <= np.mean(reached) < 1


def test_units_by_enumeration():
    # A unit has two rows, with scores of 0 or 1. The threshold 0 misses the share of ones.
    n, laws, failed = 12, np.random.default_rng(0).dirichlet([1, 0.3, 0.3], 500), 0
    for counts in (one for one in product(range(n + 1), repeat=3) if sum(one) == n):
        scores = np.repeat([[0.0, 0], [0, 1], [1, 1]], counts, axis=0).ravel()
        if covering_scores(scores, np.arange(2 * n) // 2, [0.4], 0.2) == [0]:
            failed += multinomial.pmf(counts, n, laws) * (laws @ [0, 0.5, 1] > 0.4)
    assert 0.05 < failed.max() <= 0.2


def test_widths_adapt_to_a_skewed_target_within_its_range():
    rng = np.random.default_rng(1)
    X = rng.lognormal(size=40_000)
    y = X * rng.exponential(size=X.size) * (rng.random(X.size) < 0.8)
    ends, constant = (
        prediction_intervals(
            Given(), X[:5000], y[:5000], bounds=(0, math.inf), adaptive=adaptive
        ).predict(X)
        for adaptive in (True, False)
    )
    quartiles = X.argsort().reshape(4, -1)
    assert holds(ends, y)[quartiles].mean(axis=1).min() >= 0.86
    assert holds(constant, y)[quartiles].mean(axis=1).min() < 0.75
    assert ends.min() == 0


def test_widths_follow_a_given_difficulty():
    rng = np.random.default_rng(2)
    X = np.column_stack([rng.normal(size=3000), rng.choice([1, 10], 3000)])
    y = X[:, 0] + X[:, 1] * rng.normal(size=3000)
    model = LinearRegression().fit([[0, 1], [1, 1], [0, 10]], [0, 1, 0])
    found = prediction_intervals(model, X, y, difficulty=lambda X: X[:, 1])
    assert np.diff(found.predict(np.array([[0, 1], [0, 10]])))[:, 0] == pytest.approx(
        [3.4, 34], 0.2
    )


@pytest.mark.parametrize("n", [50, 900])
@pytest.mark.parametrize("noise", [0, 0.1])
def test_values_tied_on_an_end_are_inside(n, noise):
    rng = np.random.default_rng(3)
    X = rng.choice([0.1, 0.7, 1e6 + 0.3], n)
    y = X + noise * rng.choice([-1, 3], n)
    assert holds(prediction_intervals(Given(), X, y).predict(X), y).mean() >= 0.9


def test_named_columns_give_each_subgroup_its_own_width():
    rng = np.random.default_rng(4)
    frame = pd.DataFrame({"x": rng.normal(size=2000), "site": ["calm", "wild"] * 1000})
    frame["y"] = frame.x + rng.normal(size=2000) * np.tile([1, 5], 1000)
    frame["person"] = np.arange(2000) // 4
    model = LinearRegression().fit(frame[["x"]], frame.x)
    found = prediction_intervals(model, frame, "y", subgroups="site", units="person")
    ends = pickle.loads(pickle.dumps(found)).predict(frame)
    assert holds(ends, frame.y).groupby(frame.site).mean().between(0.88, 0.96).all()
    assert np.diff(ends[::2]).mean() < np.diff(ends[1::2]).mean() / 3
    assert found.predict(frame[["x"]])[1::2] == pytest.approx(ends[1::2])
    with pytest.warns(UserWarning, match="site=new"):
        assert found.predict(frame.assign(site="new")) == pytest.approx(found.predict(frame[["x"]]))


@pytest.mark.parametrize("model", [LogisticRegression(), LinearSVC()])
@pytest.mark.parametrize("cuts", [[0], [-1, 0, 1]])
def test_sets_cover_and_hold_the_prediction(model, cuts):
    rng = np.random.default_rng(5)
    X = rng.normal(size=(9000, 2))
    y = np.array(list("abcd"))[np.digitize(X[:, 0] + rng.normal(size=9000), cuts)]
    found = prediction_sets(model.fit(X[:500], y[:500]), X[500:2500], y[500:2500])
    sets, classes = found.predict(X[2500:]), np.array(found.classes)
    assert 0.895 < sets[classes == y[2500:, None]].mean() < 0.93
    assert sets[classes == model.predict(X[2500:])[:, None]].all()
    assert found.mean_size == pytest.approx(sets.sum(axis=1).mean(), abs=0.1)


def test_a_class_that_the_model_lacks_counts_as_missed():
    model = LogisticRegression().fit([[0], [1]], ["a", "b"])
    with pytest.raises(InputError, match="never predict the true value of 9 of 100 rows"):
        prediction_sets(model, np.zeros((100, 1)), ["a"] * 91 + ["c"] * 9)


@pytest.mark.parametrize(
    ("n", "options", "message"),
    [
        (28, {}, "at least 29 rows to calibrate on; got 28"),
        (100, {"ambiguity": rb.CVaR(0.1)}, "at least 299 rows"),
        (100, {"units": np.arange(100) // 5}, "at least 29 units"),
        (100, {"subgroups": ["a"] * 80 + ["b"] * 20}, "subgroup b .* at least 36 rows"),
        (100, {"ambiguity": rb.WorstGroup()}, "needs subgroups"),
        (100, {"ambiguity": rb.Wasserstein(0.1)}, "moves the features"),
        (100, {"ambiguity": rb.KL(50)}, "No number of rows"),
        (100, {"bounds": (0, 5)}, "y is 6.0"),
        (100, {"coverage": 90}, "coverage must be"),
    ],
)
def test_refusals(n, options, message):
    with pytest.raises(InputError, match=message):
        prediction_intervals(Given(), np.zeros(n), np.arange(n), **options)


def test_the_fewest_rows_give_their_largest_error():
    found = prediction_intervals(Given(), np.zeros(29), np.arange(29))
    assert found.predict([0])[0] == pytest.approx([-28, 28])


def test_sets_follow_the_class_that_a_statsmodels_formula_scores():
    api = pytest.importorskip("statsmodels.api")
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=600)})
    frame["late"] = frame["a"] + 0.2 * rng.normal(size=600) > 0
    model = api.formula.glm("late ~ a", frame[:300], family=api.families.Binomial()).fit()
    sets = prediction_sets(model, frame[300:], "late")
    assert sets.predict(pd.DataFrame({"a": [-2, 2]})).tolist() == [[True, False], [False, True]]
