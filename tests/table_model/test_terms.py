"""Curves and pairs, against functions that are known."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.interpolate import RegularGridInterpolator
from scipy.special import expit, softmax
from scipy.stats import norm

from riskbound import ChiSquare, TableClassifier, TableRegressor, load_model
from riskbound.table_model.terms.term import Knots, Term


def numbers(rng, n_rows, names="abcd"):
    return pd.DataFrame(rng.uniform(-1.7, 1.7, (n_rows, len(names))), columns=list(names))


def truth(X):
    return (np.sin(2 * X.a) + 0.6 * X.b * X.c).to_numpy()


def pairs_of(model):
    return [term.name for term in model.summary().terms if "×" in term.name]


def radius_of(model):
    return model.model_.training["ambiguity"]["radius"]


def rms(values):
    return np.sqrt(np.square(np.asarray(values)).mean())


def test_a_curve_and_a_pair_are_recovered_as_terms():
    rng = np.random.default_rng(0)
    X, new = numbers(rng, 3000), numbers(rng, 1000).set_axis(range(5000, 6000))
    y = 5 + truth(X) + rng.normal(0, 0.3, 3000)
    model = TableRegressor().fit(X, y)
    parts = model.contributions(new)
    assert rms(parts["a"] - np.sin(2 * new.a)) < 0.05
    assert rms(parts["b × c"] - 0.6 * new.b * new.c) < 0.07
    assert parts.sum(axis=1).to_numpy() == pytest.approx(model.predict(new))
    assert model.contributions(X).mean().tolist() == pytest.approx([y.mean()] + [0] * 5, abs=1e-5)
    assert [term.name for term in model.summary().terms[:2]] == ["a", "b × c"]
    assert not pairs_of(TableRegressor(terms="curves").fit(X, y))


def test_rows_far_from_a_kink_are_no_evidence_for_a_wild_pair():
    rng = np.random.default_rng(3)
    X = pd.DataFrame(rng.normal(size=(3000, 4)))
    y = 100 * np.exp(X[0] + 0.7 * X[1] + 0.5 * X[2]) + rng.normal(0, 10, 3000)
    # The two losses are nearly the same on this scale, and so should their fits be.
    absolute, huber = (
        TableRegressor(loss=loss).fit(X[:600], y[:600]).losses(X[600:], y[600:]).mean()
        for loss in ("absolute", "huber")
    )
    assert absolute == pytest.approx(huber, rel=0.1)


@pytest.mark.parametrize(
    ("options", "draw", "shift"),
    [
        ({"loss": "absolute"}, lambda rng, f: f + 0.3 * rng.standard_cauchy(f.size), 0),
        ({"loss": "huber"}, lambda rng, f: f + 0.3 * rng.standard_t(2, f.size), 0),
        (
            {"loss": "quantile", "quantile": 0.9},
            lambda rng, f: rng.normal(f, 0.5),
            norm.ppf(0.9) / 2,
        ),
        ({"loss": "poisson"}, lambda rng, f: rng.poisson(np.exp(f + 1)), 1),
        ({"loss": "gamma"}, lambda rng, f: rng.gamma(2, np.exp(f + 9) / 2), 9),
        (
            {"loss": "tweedie"},
            lambda rng, f: rng.gamma(rng.poisson(2 * np.exp(f / 2)), np.exp(f / 2) / 2),
            0,
        ),
    ],
)
def test_each_regression_loss_recovers_its_own_score(options, draw, shift):
    rng = np.random.default_rng(1)
    X, new = numbers(rng, 2000), numbers(rng, 1000)
    model = TableRegressor(**options).fit(X, draw(rng, truth(X)))
    assert "b × c" in pairs_of(model)
    assert rms(model.contributions(new).sum(axis=1) - shift - truth(new)) < 0.2


@pytest.mark.parametrize("loss", ["logistic", "hinge", "squared_hinge"])
def test_each_classifier_finds_the_best_boundary(loss):
    rng = np.random.default_rng(2)
    X, new = numbers(rng, 2000), numbers(rng, 2000)
    # The model file and scikit-learn put these two classes in opposite orders.
    y = np.where(rng.random(2000) < expit(3 * truth(X)), "a", "B")
    model = TableClassifier(loss=loss).fit(X, y)
    assert np.mean((model.predict(new) == "a") == (truth(new) > 0)) > 0.93
    assert model.contributions(new).sum(axis=1).to_numpy() == pytest.approx(
        model.decision_function(new)
    )


def test_many_classes_get_their_true_probabilities():
    def chances(X):
        return softmax([2 * truth(X), -2 * truth(X), X.d**2, X.d, 0 * X.a], axis=0)

    rng = np.random.default_rng(3)
    X, new = numbers(rng, 3000), numbers(rng, 1000)
    y = (chances(X).cumsum(axis=0) < rng.random(3000)).sum(axis=0)
    assert rms(TableClassifier().fit(X, y).predict_proba(new).T - chances(new)) < 0.06


def test_exposure_is_not_mistaken_for_an_effect():
    rng = np.random.default_rng(4)
    X = numbers(rng, 3000, "abc")
    exposure = np.exp(X.b * X.c)
    y = rng.poisson(exposure * np.exp(np.sin(2 * X.a)))
    model = TableRegressor(loss="poisson").fit(X, y, exposure=exposure.to_numpy())
    assert rms(np.log(model.predict(X, exposure=1)) - np.sin(2 * X.a)) < 0.1


def mixed_table(rng, n_rows):
    gaps = np.where(rng.random(n_rows) < 0.2, np.nan, rng.normal(size=n_rows))
    small, large, hours = (rng.integers(size, size=n_rows) for size in (4, 2000, 100))
    minutes = rng.integers(60 * 24 * 100, size=n_rows)
    score = np.where(np.isnan(gaps), 2, gaps * small) + np.sin(large) + 3 * (hours == 40)
    frame = {
        "gaps": gaps,
        "small": np.array(list("wxyz"))[small],
        "large": np.char.add("shop ", large.astype(str)),
        "hours": hours / 10,
        "time": np.datetime64("2024-01-01", "us") + minutes.astype("m8[m]"),
    }
    return pl.DataFrame(frame), score + (minutes // 60 % 24 == 17)


def test_gaps_thousands_of_levels_spikes_and_dates_are_recovered_and_stored(tmp_path):
    rng = np.random.default_rng(5)
    (X, score), (new, new_score) = mixed_table(rng, 30_000), mixed_table(rng, 2000)
    model = TableRegressor().fit(X, score + rng.normal(0, 0.3, len(X)))
    assert rms(model.predict(new) - new_score) < 0.15
    effects = {term.name: term.effects for term in model.summary().terms}
    assert effects["hours"]["also, if 4"] == pytest.approx((3,), abs=0.3)
    assert next(iter(effects["time (hour)"])) == "17"

    strange = new.head(3).with_columns(gaps=pl.Series([-1e9, 1e9, None]), large=pl.lit("new"))
    assert abs(model.contributions(strange)["large"]).max() < 0.5
    model.save(tmp_path / "model.json")
    for copy in load_model(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        assert copy.terms == "pairs"
        for rows in new, strange:
            assert copy.predict(rows).tolist() == model.predict(rows).tolist()


def test_a_column_typed_as_a_category_is_one():
    rng = np.random.default_rng(0)
    codes = rng.integers(30, size=600)
    for column in pd.Categorical(codes), pd.Categorical(codes.astype(str)):
        model = TableRegressor().fit(pd.DataFrame({"code": column}), np.sin(codes))
        assert len(model.summary().terms[0].effects) == 30
        assert model.predict({"code": [7, 20]}) == pytest.approx(np.sin([7, 20]), abs=0.01)


def test_a_large_category_with_no_signal_leaves_the_constant():
    X, y = {"shop": [f"shop {k}" for k in range(50)] * 10}, np.arange(500) // 50
    model = TableRegressor().fit(X, y)
    assert not model.summary().terms
    assert model.predict(X) == pytest.approx(y.mean())


def test_a_pair_interpolates_as_scipy_does_and_is_flat_beyond_its_knots():
    def score(*columns):
        return term.score(lambda axis: axis.locate(columns[axis.variable]))[0]

    rng = np.random.default_rng(6)
    first, second = np.sort(rng.normal(size=5)), np.sort(rng.normal(size=4))
    values, x = rng.normal(size=(6, 5)), rng.normal(0, 2, (2, 200))
    term = Term((Knots(0, first), Knots(1, second)), values.reshape(1, -1))
    inside = np.c_[x[0].clip(first[0], first[-1]), x[1].clip(second[0], second[-1])]
    expected = RegularGridInterpolator((first, second), values[:-1, :-1])(inside)
    assert score(*x) == pytest.approx(expected)
    assert score(np.array([np.nan]), second[2:3]) == pytest.approx(values[-1, 2])


@pytest.mark.filterwarnings("ignore:The signal is so weak")
@pytest.mark.parametrize("classify", [False, True])
def test_noise_gets_hardly_any_pairs_or_effects(classify):
    rng, n_pairs, errors = np.random.default_rng(7), 0, []
    for _ in range(10):
        y = rng.integers(0, 2, 500) if classify else rng.normal(size=500)
        model = (TableClassifier if classify else TableRegressor)()
        n_pairs += len(pairs_of(model.fit(numbers(rng, 500, "abcdefgh"), y)))
        errors.append(model.contributions(numbers(rng, 500, "abcdefgh")).sum(axis=1).var())
    assert n_pairs <= 2
    # Unshrunk lines alone would have a variance of 8/500 times the noise's, which is 4 in log-odds.
    assert np.mean(errors) < 8 / 500 * (4 if classify else 1)


@pytest.mark.parametrize("kind", [TableRegressor, TableClassifier])
def test_a_table_of_counts_gives_the_model_of_its_rows(kind):
    rng = np.random.default_rng(8)
    X = numbers(rng, 6000, "abc").round().clip(-1, 1)
    rows = X.assign(y=1 * (truth(X) + rng.logistic(size=6000) > 0))
    counts = rows.value_counts().reset_index()
    assert counts["count"].min() > 1
    weighted, repeated = kind().fit(counts, "y", "count"), kind().fit(rows, "y")
    assert rms(weighted.contributions(X) - repeated.contributions(X)) < 1e-3
    assert radius_of(weighted) == pytest.approx(radius_of(repeated), rel=1e-3)


@pytest.mark.parametrize("digits", [0, 9])
def test_other_whole_weights_are_no_evidence(digits):
    rng = np.random.default_rng(8)
    X, new = numbers(rng, 1000).round(digits), numbers(rng, 1000).round(digits)
    y, days = truth(X) + rng.normal(0, 0.5, 1000), np.append(1, rng.integers(1, 365, 999))
    assert rms(TableRegressor().fit(X, y, days).predict(new) - truth(new)) < 0.2
    by_class = np.where(y > 1, 10, 1)
    whole, halved = (TableClassifier().fit(X, y > 1, by_class / k) for k in (1, 2))
    assert whole.predict_proba(new) == pytest.approx(halved.predict_proba(new), abs=0.01)


@pytest.mark.parametrize("scale", [1e-4, 1e5])
def test_the_scale_of_survey_weights_is_no_evidence(scale):
    rng = np.random.default_rng(8)
    X, new, weights = numbers(rng, 800), numbers(rng, 800), rng.lognormal(0, 0.5, 800)
    model = TableRegressor().fit(X, truth(X) + rng.normal(0, 0.5, 800), scale * weights)
    assert rms(model.predict(new) - truth(new)) < 0.2


def test_a_unit_is_one_piece_of_evidence():
    rng = np.random.default_rng(9)
    units = np.arange(150).repeat(20)
    X = numbers(rng, 150, "abcde").loc[units].assign(f=rng.uniform(-1.7, 1.7, 3000))
    y, new = np.sin(4 * X.f) + rng.normal(size=150)[units], numbers(rng, 2000, "abcdef")
    y = y.to_numpy() + rng.normal(0, 0.3, 3000)
    aware, unaware = TableRegressor().fit(X, y, units=units), TableRegressor().fit(X, y)
    assert rms(aware.predict(new) - np.sin(4 * new.f)) < 0.25
    assert rms(unaware.predict(new) - np.sin(4 * new.f)) > 0.5


def test_oversampled_rows_are_no_new_evidence():
    rng = np.random.default_rng(9)
    X, new = numbers(rng, 2000), numbers(rng, 2000)
    y = rng.random(2000) < expit(X.a.to_numpy() - 3)
    rows = np.append(np.flatnonzero(~y), rng.choice(np.flatnonzero(y), 1800))
    model = TableClassifier().fit(X.loc[rows], y[rows])
    assert (model.decision_function(new) - new.a).std() < 0.3


def test_a_long_table_is_searched_on_whole_units_and_fitted_on_all_rows(monkeypatch):
    from riskbound.table_model import bases

    searched, search = [], bases.search_terms
    monkeypatch.setattr(bases, "_SEARCHED_ROWS", (3000, 3000))
    monkeypatch.setattr(
        bases, "search_terms", lambda *a, **k: searched.append(a[1]) or search(*a, **k)
    )
    rng = np.random.default_rng(10)
    X, units = numbers(rng, 30_000), rng.permutation(np.arange(10_000).repeat(3))
    model = TableRegressor().fit(X, truth(X) + rng.normal(0, 0.3, len(X)), units=units)
    assert np.bincount(searched[0].units).tolist() == [3] * 1000
    assert rms(model.predict(X) - truth(X)) < 0.03


def test_no_mean_gives_away_the_value_of_one_row(tmp_path):
    rng, is_first = np.random.default_rng(3), np.arange(400) == 0
    X = numbers(rng, 400).assign(
        bonus=123456.78 * is_first,
        flag=1 * is_first,
        born=np.datetime64("2020-01-01") - 17_000 * is_first,
    )
    (model := TableRegressor().fit(X, truth(X))).save(tmp_path / "model.json")
    stored = {f["name"]: f for f in json.loads((tmp_path / "model.json").read_text())["features"]}
    assert stored["bonus"] == {"kind": "category", "name": "bonus", "levels": ["0"]}
    assert stored["flag"]["kind"] == "number"
    assert "born" not in stored
    assert model.predict(X[:3]) == pytest.approx(model.predict(X)[:3])


@pytest.mark.filterwarnings("ignore:Left out")
@pytest.mark.parametrize("n_rows", [12, 100, 2000])
@pytest.mark.parametrize("rows_per_unit", [1, 6])
def test_no_value_of_fewer_than_five_rows_or_units_is_stored(tmp_path, n_rows, rows_per_unit):
    rng = np.random.default_rng(n_rows)
    X = pd.DataFrame(
        {
            "a": rng.lognormal(10, 2, n_rows),
            "b": rng.lognormal(3, 0.6, n_rows).round(),
            "c": rng.normal(36.8, 0.4, n_rows).round(1),
            "d": rng.geometric(0.5, n_rows),
            "e": 100.0 * rng.integers(0, 300, n_rows),
            "f": 7.0 * (np.arange(n_rows) < 2),
            "g": np.char.add("level ", rng.geometric(0.1, n_rows).astype(str)),
        }
    )
    y, units = X.b * X.c + 100 * np.sin(X.e), np.arange(n_rows).repeat(rows_per_unit)
    TableRegressor().fit(X.loc[units], y.loc[units], units=units).save(tmp_path / "model.json")
    document = json.loads(text := (tmp_path / "model.json").read_text())
    rare = {name: (n := cells.value_counts()).index[n < 5].to_numpy() for name, cells in X.items()}
    assert not any(f'"{level}"' in text for level in rare["g"])
    assert document["predictor"]["terms"]
    for term in document["predictor"]["terms"]:
        for axis in (one for one in term["axes"] if "knots" in one):
            stored = np.array(axis["knots"] + (term["spikes"] or {"points": []})["points"])
            assert not np.isclose(stored[:, None], rare[axis["variable"]], rtol=1e-9).any()
        if len(term["axes"]) == 1:
            assert all(share == 0 or share * n_rows > 4.99 for share in term["shares"])


@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_the_targets_scale_does_not_matter(scale):
    rng = np.random.default_rng(11)
    X = numbers(rng, 300)
    y = truth(X) + rng.normal(0, 0.3, 300)
    scaled = TableRegressor().fit(X, scale * y).predict(X) / scale
    assert scaled == pytest.approx(TableRegressor().fit(X, y).predict(X), abs=1e-3)


def test_an_exact_line_is_fitted_and_runs_on_past_the_rows():
    X = numbers(np.random.default_rng(12), 60, "ab")
    model = TableRegressor().fit(X, 2 * X.a - X.b)
    assert model.predict({"a": [0.3, 2.5], "b": [1, 1]}) == pytest.approx([-0.4, 4], abs=0.01)


def test_a_very_wide_table_gets_a_linear_model_and_a_note(monkeypatch):
    monkeypatch.setattr("riskbound.table_model.bases._MOST_SEARCHED_WIDTH", 3)
    X = numbers(np.random.default_rng(12), 60)
    with pytest.warns(UserWarning, match="The model is linear"):
        assert "per unit" in str(TableRegressor().fit(X, truth(X)).summary())


@pytest.mark.parametrize("terms", ["linear", "pairs"])
def test_the_default_radius_is_kept_where_it_is_cheap_and_lowered_where_it_would_hurt(terms):
    rng, excess = np.random.default_rng(13), []
    new, default = numbers(rng, 2000, "abcdefghij"), ChiSquare().radius_at(200)
    for _ in range(10):
        X = numbers(rng, 200, "abcdefghij")
        y = X.sum(axis=1) + (rng.lognormal(size=200) - np.exp(0.5)) / np.sqrt(np.e * (np.e - 1))
        sets = ChiSquare(0), None, ChiSquare(default)
        models = [TableRegressor(one, terms=terms).fit(X, y) for one in sets]
        # The noise has mean 0 and variance 1.
        losses = [1 + rms(model.predict(new) - new.sum(axis=1)) ** 2 for model in models]
        excess.append(np.divide(losses[1:], losses[0]) - 1)
    lowered, kept = np.mean(excess, axis=0)
    assert lowered < 0.01
    assert kept > 0.03
    model = TableRegressor(terms=terms).fit(new, new.a.to_numpy() + rng.normal(size=2000))
    assert radius_of(model) == pytest.approx(ChiSquare().radius_at(2000))
