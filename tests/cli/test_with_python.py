"""The table estimators, and their agreement with the command line."""

import pickle
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from cli.chunking import held_out
from scipy.sparse import eye_array
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import riskbound as rb
from riskbound import InputError, TableClassifier, TableRegressor, load_model

HELD = held_out(400)
KINDS = pytest.mark.parametrize("kind", [lambda frame: frame, lambda frame: frame.to_pandas()])


@pytest.fixture
def dated(loans):
    def dated(seed=0):
        hours = np.random.default_rng(seed).integers(24 * 800, size=400)
        days = [datetime(2022, 1, 1) + timedelta(hours=int(one)) for one in hours]
        return loans(seed=seed).with_columns(
            pl.Series("opened", days).scatter([3, 9], None), owner=hours % 3 == 0
        )

    return dated


def probabilities(outcome):
    return outcome.table.select(pl.selectors.starts_with("probability")).to_numpy()


@KINDS
@pytest.mark.parametrize("target", ["late", "region", "debt"])
def test_python_and_the_shell_fit_the_same_model(run, dated, kind, target):
    dated().write_csv("t.csv")
    run(f"fit t.csv --target {target} --radius 0.02 --out shell.json")
    estimator = TableRegressor if target == "debt" else TableClassifier
    model = estimator(rb.ChiSquare(0.02)).fit(kind(dated().filter(~HELD)), target)
    model.save("python.json")
    frame, shell = kind(dated()), run("predict shell.json t.csv")
    for found in (model, load_model("shell.json"), pickle.loads(pickle.dumps(model))):
        if target == "debt":
            np.testing.assert_allclose(found.predict(frame), shell.table["prediction"], rtol=1e-6)
        else:
            assert found.predict(frame).tolist() == shell.table["prediction"].to_list()
            np.testing.assert_allclose(found.predict_proba(frame), probabilities(shell), atol=1e-6)
    np.testing.assert_allclose(
        run("predict python.json t.csv").table[:, -1], shell.table[:, -1], atol=1e-6
    )


@KINDS
def test_each_certifies_the_others_model(run, refusal, dated, kind):
    dated().write_csv("t.csv")
    dated(1).write_csv("fresh.csv")
    frame = dated().to_pandas()
    TableClassifier().fit(kind(dated().drop("late")), frame["late"]).save("python.json")
    run("fit t.csv --target late --out shell.json")
    for file in ("python.json", "shell.json"):
        report = rb.certify(load_model(file), kind(dated(1)), "late", subgroups=["region"])
        assert run(f"certify {file} fresh.csv --subgroups region --json").json == report.to_dict()
        assert "largely training data" in refusal(f"certify {file} t.csv")
        for call in (rb.certify, rb.weak_spots, rb.report_page):
            with pytest.raises(InputError, match="largely training data"):
                call(load_model(file), kind(dated().head(100)), "late")


@KINDS
def test_a_few_rows_are_predicted_as_they_are_among_many(dated, kind):
    model, frame = TableClassifier(categories=["age"]).fit(dated(), "late"), dated(1)
    frame = frame.with_columns(frame["region"].scatter([0, 1, 2, 4], [" NORTH", None, "mars", "?"]))
    as_text = frame.with_columns(pl.col("opened").dt.to_string("iso"), pl.col("debt").cast(str))
    expected = model.predict_proba(kind(frame))
    for rows in (frame, as_text, frame.with_columns(as_text["opened"], pl.col("age").cast(float))):
        found = [model.predict_proba(kind(rows[at : at + 1]))[0] for at in range(12)]
        np.testing.assert_allclose(found, expected[:12], rtol=1e-12)
    with pytest.raises(InputError, match=r"row 0, column 'debt': 'inf' is infinite"):
        model.predict(kind(frame.head(1).with_columns(debt=np.inf)))


@pytest.mark.parametrize(
    "labels", [[False, True], [10, 2], [0.0, 1.0], ["b", "C"], [" no", " yes"], ["10", "9"]]
)
def test_classes_keep_their_type_and_are_sorted(loans, labels):
    X, y = loans().drop("late"), np.array(labels)[(loans()["late"] == "yes").to_numpy() * 1]
    model = TableClassifier().fit(X, y)
    assert model.classes_.tolist() == sorted(labels)
    assert np.mean(model.predict(X) == y) == model.score(X, y) > 0.75
    assert log_loss(y, model.predict_proba(X)) == pytest.approx(model.losses(X, y).mean())
    assert ((model.decision_function(X) > 0) == (model.predict(X) == max(labels))).all()
    model.save("model.json")
    stripped = [one.strip() if isinstance(one, str) else one for one in sorted(labels)]
    assert repr(load_model("model.json").classes_.tolist()) == repr(stripped)


def test_pipelines_and_searches_work(dated):
    frame = dated().to_pandas()
    X, y = frame.drop(columns="late"), frame["late"]
    pipeline = make_pipeline(FunctionTransformer(), TableClassifier())
    grid = {"tableclassifier__ambiguity__radius": [0, 0.3]}
    search = GridSearchCV(pipeline, grid, scoring="neg_log_loss", cv=3).fit(X, y)
    plain, robust = search.cv_results_["mean_test_score"]
    assert -0.55 < min(plain, robust) < max(plain, robust)
    assert cross_val_score(TableRegressor(), frame.drop(columns="age"), frame["age"]).mean() > -0.3
    array = X[["debt", "age"]].to_numpy()
    assert clone(TableClassifier()).fit(array, y.tolist()).score(array, y) > 0.75


def test_the_summary_rebuilds_the_predictions_from_the_tables_own_cells(dated):
    frame = dated().with_columns(pl.col("opened").dt.truncate("1d"))
    model = TableRegressor(terms="linear").fit(frame, "debt")
    summary = model.summary()
    effects = {term.name: {k: v for k, (v,) in term.effects.items()} for term in summary.terms}
    for row, predicted in zip(frame.rows(named=True), model.predict(frame), strict=True):
        score, opened = summary.intercepts[0], effects["opened"]
        for name in ("age", "income"):
            is_missing = row[name] is None
            score += (
                effects[name]["(missing)"] if is_missing else effects[name]["per unit"] * row[name]
            )
        score += sum(effects[name][str(row[name]).lower()] for name in ("region", "late", "owner"))
        if (day := row["opened"]) is None:
            score += opened["(missing)"]
        else:
            trend = next(iter(opened))
            score += opened[trend] * (day - datetime.fromisoformat(trend[-10:])).days
            score += (
                effects["opened (month)"][f"{day:%B}"] + effects["opened (weekday)"][f"{day:%A}"]
            )
        assert score == pytest.approx(predicted)
    assert summary.terms[0].name == "late"
    assert summary.to_frame().height == 1 + sum(map(len, effects.values()))
    assert "per unit" in str(summary)


def test_a_target_that_is_also_a_column_is_no_feature(loans):
    frame = loans().to_pandas()
    model = TableRegressor().fit(frame, frame["debt"])
    assert "debt" not in [term.name for term in model.summary().terms]


def test_weights_units_subgroups_and_exposure_may_be_names_or_values(loans):
    rng = np.random.default_rng(0)
    extra = {"w": rng.integers(3, size=400), "u": np.arange(400) // 4, "e": rng.uniform(1, 3, 400)}
    plain, make = loans(), lambda: TableRegressor(rb.WorstGroup(), loss="gamma")
    frame = plain.with_columns(**extra)
    named = make().fit(frame, "age", "w", "region", "u", "e")
    given = make().fit(plain, "age", extra["w"], plain["region"], extra["u"], extra["e"])
    np.testing.assert_allclose(named.predict(frame), given.predict(plain, extra["e"]), rtol=1e-6)
    np.testing.assert_allclose(named.predict(frame), named.predict(plain, 1) * extra["e"])
    np.testing.assert_allclose(named.predict(frame[:1]), named.predict(frame)[:1])
    fresh = loans(seed=1).with_columns(**extra)
    with pytest.raises(InputError, match="fitted with units='u'"):
        rb.certify(named, fresh, "age")
    with pytest.raises(InputError, match="units in 'u' were in training"):
        rb.certify(named, fresh, "age", units="u")
    assert rb.certify(named, fresh.with_columns(pl.col("u") + 100), "age", units="u").mean.n == 100


FRAMES = pytest.mark.parametrize("kind", [pl.DataFrame.clone, pl.DataFrame.to_pandas])


@FRAMES
@pytest.mark.parametrize("role", ["sample_weight", "units", "exposure"])
@pytest.mark.parametrize("column", ["age", "debt"])
def test_a_series_computed_from_a_column_acts_as_its_values(loans, kind, role, column):
    frame, make = kind(loans()), lambda: TableRegressor(loss="gamma")
    cells, exposure = frame[column] ** 0.5, 2 if role == "exposure" else None
    found, expected = (make().fit(frame, "debt", **{role: c}) for c in (cells, cells.to_numpy()))
    assert "age" in found.contributions(frame).columns
    np.testing.assert_allclose(found.predict(frame, exposure), expected.predict(frame, exposure))


@FRAMES
def test_an_exposure_is_read_only_from_the_column_that_held_it(loans, kind):
    frame = kind(loans().with_columns(exposure=pl.col("age") * 30))
    fit, days = TableRegressor(loss="poisson").fit, frame["exposure"]
    np.testing.assert_allclose(
        fit(frame, "debt", exposure=days).predict(frame),
        fit(frame, "debt", exposure="exposure").predict(frame),
    )
    for X in (frame, frame[["region", "debt"]]):
        for years in (days / 365, days.to_numpy() / 365):
            model = fit(X, "debt", exposure=years)
            assert model.predict(frame, years).mean() == pytest.approx(20, rel=0.1)
            for rows in (frame, frame[:1]):
                with pytest.raises(InputError, match="Pass exposure= here too"):
                    model.predict(rows)


@FRAMES
def test_a_target_computed_from_a_column_is_refused_until_renamed(loans, kind):
    frame = kind(loans())
    with pytest.raises(InputError, match="column 'debt' of X, but other values"):
        TableClassifier().fit(frame, frame["debt"] > 20)
    assert (
        TableClassifier()
        .fit(frame, (frame["debt"] > 20).rename("high"))
        .score(frame, frame["debt"] > 20)
        > 0.95
    )
    assert "debt" not in TableRegressor().fit(frame, frame["debt"]).contributions(frame).columns


@FRAMES
def test_units_computed_from_a_feature_do_not_hide_training_rows(loans, kind):
    model = TableClassifier().fit(frame := kind(loans()), "late")
    with pytest.raises(InputError, match="training"):
        rb.certify(model, frame, "late", units=frame["debt"] + 0.5)


def test_a_retyped_series_is_still_its_column(loans):
    frame, fresh = (loans(seed=s).with_columns(u=np.arange(400) // 4).to_pandas() for s in (0, 1))
    model = TableClassifier().fit(frame, "late", units=frame.u.astype(str))
    with pytest.raises(InputError, match="fitted with units='u'"):
        rb.certify(model, fresh, "late")
    for units in (fresh.u.astype(str), fresh.u.astype(str) + " ", fresh.u.to_numpy()):
        with pytest.raises(InputError, match="were in training"):
            rb.certify(model, fresh, "late", units=units)
    frame["late"] = 1 * (frame.late == "yes")
    for kind, classes in {str: ["0", "1"], bool: [False, True]}.items():
        found = TableClassifier().fit(frame, frame.late.astype(kind)).classes_.tolist()
        assert (found, type(found[0])) == (classes, kind)


def test_other_classes_are_named_whatever_their_column_is_called(loans):
    model = TableClassifier().fit(loans(), "late")
    fresh = loans(seed=1).with_columns(outcome=pl.col("late") + "!").drop("late")
    with pytest.raises(InputError, match=r"'outcome' .* but the model's classes"):
        rb.certify(model, fresh, fresh["outcome"])


def test_a_loaded_model_takes_the_array_that_it_was_fitted_to():
    X = np.random.default_rng(0).normal(size=(100, 4)) * [1, 0, 1, 0]
    (model := TableRegressor().fit(X, X[:, 0] - X[:, 2])).save("model.json")
    assert (load_model("model.json").predict(X) == model.predict(X)).all()
    with pytest.raises(InputError, match="is expecting 4 features"):
        load_model("model.json").predict(X[:, :2])


def test_a_list_of_dicts_is_a_frame(loans):
    model = TableClassifier().fit(frame := loans(), "late")
    records = [{k: v for k, v in row.items() if v is not None} for row in frame.to_dicts()]
    assert model.predict_proba(records) == pytest.approx(model.predict_proba(frame))


@pytest.mark.parametrize(
    ("kind", "X", "y", "message"),
    [
        (TableRegressor, pl.LazyFrame({"a": [1, 2]}), "a", r"pass X\.collect"),
        (TableRegressor, eye_array(9), range(9), "X is sparse"),
        (TableRegressor, np.arange(9), range(9), r"shape \(9,\)\. Reshape"),
        (TableRegressor, np.ones((9, 0)), range(9), "has 0 feature"),
        (TableRegressor, {"a": [1, 2], "b": [1]}, "a", "'a' has 2, 'b' has 1"),
        (TableRegressor, {"a": [1, 2, 4]}, [1, 2, 3], "5 training rows or more; got 3. Use terms="),
        (TableRegressor, {"a": [1, 2]}, ["p", "q"], "use TableClassifier"),
        (TableClassifier, {"a": np.ones(50)}, np.arange(50) / 7, "use TableRegressor"),
    ],
)
def test_input_of_the_wrong_form_gets_advice_that_works(kind, X, y, message):
    with pytest.raises(InputError, match=message):
        kind().fit(X, y)


def test_notes_are_warnings(loans):
    frame = loans().with_row_index("row")
    with pytest.warns(UserWarning, match="Left out") as caught:
        TableClassifier().fit(frame.with_columns(frame["late"].scatter(3, None)), "late")
    assert ["1 row with no target" in str(one.message) for one in caught] == [True, False]
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({}, {"y": "lat"}, "no column 'lat'.*Did you mean 'late'"),
        ({}, {"y": [0, 1]}, "y has 2 values, but X has 400 rows"),
        ({}, {"y": None}, "y should be a 1d array, or name a column"),
        ({}, {"y": pd.Series(np.arange(400) % 2, np.arange(400)[::-1])}, "different orders"),
        ({}, {"sample_weight": -np.ones(400)}, "row 0.*is no weight"),
        ({}, {"exposure": "debt"}, "needs a loss with a log link"),
        ({"loss": "squared"}, {}, "loss must be one of"),
        ({"dates": "iso"}, {}, "dates must be one of"),
        ({"drop": "late"}, {}, "'late' is in both"),
    ],
)
def test_a_mistake_is_named_and_fits_nothing(loans, options, arguments, message):
    model = TableClassifier(**options)
    with pytest.raises(InputError, match=message):
        model.fit(loans().to_pandas(), **{"y": "late"} | arguments)
    assert not hasattr(model, "model_")


@pytest.mark.parametrize("target", ["late", "region", "debt"])
def test_version_1_files_load_in_python(target):
    folder = Path(__file__).parent / "fixtures"
    model, rows = load_model(folder / f"version-1-{target}.json"), folder / "version-1-rows.csv"
    expected = pl.read_csv(folder / f"version-1-{target}-predictions.csv")["prediction"].to_list()
    assert model.predict(rb.read_table(rows))[: len(expected)].tolist() == pytest.approx(expected)
    assert len(model.summary().terms) == len(model.feature_names_in_)


@pytest.mark.parametrize("terms", ["linear", "pairs"])
def test_levels_are_shown_as_the_table_spells_them(run, loans, terms):
    spelt = pl.col("region").replace({"north": "North  East", "south": "SOUTH"})
    rare = pl.when(pl.int_range(400) < 20).then(pl.col("region")).otherwise(spelt)
    frame = loans().with_columns(region=rare).filter(pl.col("region") != "north")
    frame.write_csv("t.csv")
    run(f"fit t.csv --target late --terms {terms} --out m.json")
    for model in (TableClassifier(terms=terms).fit(frame, "late"), load_model("m.json")):
        (region,) = (term for term in model.summary().terms if term.name == "region")
        assert set(region.effects) == {"North East", "SOUTH", "côte"}
        scores = model.decision_function(
            frame[[0, 0]].with_columns(region=pl.Series(["south", "SOUTH"]))
        )
        assert scores[0] == scores[1]


def test_both_know_row_numbers_in_a_shuffled_sample(run, loans):
    frame = loans().with_columns(entry=np.random.default_rng(0).permutation(700)[:400])
    frame.write_csv("t.csv")
    assert run("fit t.csv --target late --json").json["columns"]["entry"]["treatment"] == "left out"
    with pytest.warns(UserWarning, match="Left out 'entry' as an identifier"):
        TableClassifier().fit(frame, "late")
