import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from cli.chunking import chunked, held_out
from scipy.stats import beta
from sklearn.linear_model import LogisticRegression

from riskbound.table_model.holdout.differences import compare_losses
from riskbound.tables.units import Units

FIT = "fit t.csv --target late"
HELD = held_out(400)


def clopper_pearson(certificate, delta):
    errors = round(certificate["estimate"] * certificate["n"])
    return beta.ppf(1 - delta, errors + 1, certificate["n"] - errors)


def test_both_models_claims_share_the_chance_of_failure(run, loans):
    loans().write_csv("t.csv")
    result = run(FIT + " --subgroups region --confidence-level 0.9 --json").json
    assert result["rows"] == {"train": 320, "holdout": 80}
    for report in (result["plain"], result["robust"]):
        assert (report["confidence_level"], report["mean"]["n_claims"]) == (0.9, 8)
        assert report["mean"]["upper"] == pytest.approx(clopper_pearson(report["mean"], 0.1 / 4))
        assert len(report["subgroups"]) == 3
        for certificate in report["subgroups"].values():
            assert certificate["upper"] == pytest.approx(clopper_pearson(certificate, 0.1 / 12))


def test_the_saved_model_is_the_certified_one(run, fitted, loans):
    loans().filter(HELD).write_csv("held.csv")
    again = run("certify model.json held.csv --confidence-level 0.975 --json").json["mean"]
    assert again["estimate"] == fitted["robust"]["mean"]["estimate"]
    assert again["upper"] == pytest.approx(fitted["robust"]["mean"]["upper"])
    log_loss = run("certify model.json held.csv --loss log_loss --json").json["mean"]["estimate"]
    assert log_loss == pytest.approx(fitted["observed"]["mean"]["robust"], rel=1e-12)


@pytest.mark.parametrize("target", ["late", "region"])
def test_radius_zero_is_scikit_learns_model_on_the_training_rows(run, loans, target):
    table = loans().select("debt", "age", target)
    table.write_csv("t.csv")
    run(f"fit t.csv --target {target} --terms linear --radius 0 --out model.json")
    X, y = table.drop(target).to_numpy(), table[target].to_numpy()
    X = (X - X[~HELD].mean(axis=0)) / X[~HELD].std(axis=0)
    reference = LogisticRegression(tol=1e-10).fit(X[~HELD], y[~HELD])
    predicted = run("predict model.json t.csv").table
    assert predicted.columns[1:] == [f"probability_{name}" for name in reference.classes_]
    np.testing.assert_allclose(predicted[:, 1:].to_numpy(), reference.predict_proba(X), atol=1e-4)


def test_the_holdout_is_seeded_and_not_stratified(run, loans):
    loans().write_csv("t.csv")
    command = FIT + " --subgroups late --holdout 0.5 --json --seed"
    results = [run(command, seed).json for seed in (1, 1, 2, 3, 4)]
    assert results[0] == results[1]
    assert results[0]["rows"] == {"train": 200, "holdout": 200}
    assert len({result["plain"]["subgroups"]["late=yes"]["n"] for result in results}) > 2


def test_units_stay_whole_and_are_what_is_counted(run, loans):
    units = np.random.default_rng(0).integers(50, size=400)
    loans().with_columns(branch=units + 100).write_csv("t.csv")
    result = run(FIT + " --units branch --json").json
    assert (result["robust"]["mean"]["n"], result["robust"]["mean"]["sampled"]) == (10, "unit")
    assert result["rows"]["holdout"] == held_out(50)[units].sum()
    assert result["columns"]["branch"]["reason"] == "labels the units"


@pytest.mark.parametrize(
    ("labels", "option", "classes"),
    [
        (["none", "mild", "-"], "", ["-", "mild", "none"]),
        ([10, 2], "", ["2", "10"]),
        ([True, False], "", ["false", "true"]),
        ([1, 2, 10], "", None),
        ([1, 2, 10], "--task classify", ["1", "2", "10"]),
        ([0, 1], "--task regress", None),
    ],
)
def test_the_task_follows_the_target(run, loans, labels, option, classes):
    loans().with_columns(late=np.resize(labels, 400)).write_csv("t.csv")
    result = run(f"{FIT} --radius 0 --json {option}").json
    assert (result["classes"], sum(result["rows"].values())) == (classes, 400)
    assert result["robust"]["loss"] == ("error" if classes else "absolute_error")


def test_rows_with_no_target_are_counted(run, loans):
    table = loans()
    table.with_columns(table["late"].scatter([4, 9, 11], ["?", None, "NA"])).write_csv("t.csv")
    outcome = run(FIT)
    assert "trained on 318; held out 79" in outcome.out
    assert "left out 3 with no target" in outcome.out
    assert "3 rows with no target (empty, '?', 'NA'), from line 6" in outcome.err


def test_an_unlimited_loss_says_what_it_leaves_out_unless_bounded(run, loans):
    loans(1_000).write_csv("t.csv")
    assert "error, leaving out the highest" in run("fit t.csv --target debt").out
    bounded = run("fit t.csv --target debt --loss squared_error --bounds 0 900 --json").json
    assert bounded["robust"]["mean"]["excluded_share"] == 0
    assert bounded["robust"]["mean"]["estimate"] == pytest.approx(
        bounded["observed"]["mean"]["robust"]
    )


def test_a_collapsed_model_is_not_saved_and_the_radius_given_is_the_limit(run, refusal, loans):
    loans().write_csv("t.csv")
    Path("model.json").write_text("old")
    message = refusal(FIT + " --radius 50 --out model.json")
    limit = float(re.search(r"largest useful --radius is ([\d.]+);", message)[1])
    assert "collapses" in refusal(FIT + " --radius", 1.02 * limit)
    run(FIT + " --out model.json --radius", 0.98 * limit)
    assert Path("model.json").read_text() != "old"


def test_at_radius_zero_the_one_model_is_shown_and_certified_once(run, loans):
    loans().write_csv("t.csv")
    said = run(FIT + " --radius 0").out
    assert re.search(r"rows +robust +at most\n", said)
    assert re.search(r"constant +linear +robust\n", said)
    assert "This bound holds with 95% confidence." in said
    found = run(FIT + " --radius 0 --json").json
    assert found["plain"] == found["robust"]
    n_errors = round(found["robust"]["mean"]["estimate"] * (n := found["rows"]["holdout"]))
    exact = beta.ppf(0.95, n_errors + 1, n - n_errors)
    assert found["robust"]["mean"]["upper"] == pytest.approx(exact, rel=1e-6)


def test_the_verdict_follows_the_evidence(run, loans):
    loans(4_000).write_csv("t.csv")
    assert "has a lighter tail" in run(FIT + " --radius 0.2").out
    assert "tail is within noise" in run(FIT + " --radius 1e-12").out
    assert "too little was held out" in run(FIT + " --radius 0.2 --holdout 0.01").out


@pytest.mark.parametrize("copies", [1, 10])
def test_equally_good_models_differ_beyond_noise_at_the_stated_rate(copies):
    rng = np.random.default_rng(0)
    units = np.repeat(np.arange(200), copies)
    alarms, by_unit = [], Units(chunked(units), 200)
    for _ in range(400):
        plain, robust = (rng.exponential(size=200) + rng.exponential(size=(2, 200)))[:, units]
        differences = compare_losses(chunked(plain), chunked(robust), by_unit, 0.95).values()
        alarms.append([not difference.within_noise for difference in differences])
    assert np.mean(alarms, axis=0) == pytest.approx([0.05, 0.05], abs=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--radius -1", "--radius must be a finite number at least 0"),
        ("--radius nan", "--radius must be"),
        ("--holdout 1", "--holdout must be"),
        ("--seed -1", "--seed must be"),
        ("--confidence-level 95", "--confidence-level must be"),
        ("--bounds 1 0", "LOW below HIGH"),
        ("--subgroups regoin", "--subgroups needs. Did you mean 'region'?"),
        ("--drop late", "'late' is in both --target and --drop"),
        ("--units late", "'late' is in both --target and --units"),
        ("--units income", "column 'income': an empty cell"),
        ("--units region", "only 3 units"),
        ("--drop debt age income region", "no column to predict from"),
        ("--task regress", "line 2, column 'late'"),
        ("--loss squared_error", "does not suit 'late'"),
        ("--loss brier --bounds 0 0.01", "gives a loss (brier) outside --bounds"),
        ("--out t.csv", "would overwrite an input"),
        ("--out other.csv", "is named like a table"),
        ("--out .", "is a folder"),
        ("--out nowhere/model.json", "folder that does not exist"),
    ],
)
def test_a_bad_option_is_named(refusal, loans, options, message):
    loans().write_csv("t.csv")
    assert message in refusal(f"{FIT} {options}")


@pytest.mark.parametrize(
    ("late", "message"),
    [
        (pl.lit("no"), "only one class, 'no'"),
        (pl.lit(3), "is 3 in every training row"),
        (pl.lit(None), "has no values"),
        (pl.format("p{}", pl.int_range(400)), "320 classes in 320 training rows"),
        (pl.Series(["0", "1"] * 200).scatter(7, "O"), "line 9, column 'late': 'O' is not a number"),
    ],
)
def test_a_bad_target_is_named(refusal, loans, late, message):
    loans().with_columns(late=late).write_csv("t.csv")
    assert message in refusal(FIT)


def test_too_many_subgroups_are_refused(refusal, loans):
    loans(3_000).write_csv("t.csv")
    assert "the limit is 1,000" in refusal(FIT + " --subgroups income")


def test_the_log_loss_is_spelled_as_in_certificates(run, loans):
    loans().write_csv("t.csv")
    assert "not certified: log-loss\n" in run("fit t.csv --target late").out


def test_a_model_that_loses_to_a_constant_in_another_loss_says_so(run):
    x, noise = np.random.default_rng(0).normal(size=(2, 500))
    pl.DataFrame({"x": x, "y": x + 2 * noise}).write_csv("t.csv")
    out = run("fit t.csv --target y --fit-loss quantile --quantile 0.9").out
    assert "does not beat a constant" in out
    assert "fitted to another loss. The observed quantile loss" in out


def test_totals_are_compared_only_if_no_target_is_negative(run):
    x = np.random.default_rng(0).uniform(1, 2, 100)
    pl.DataFrame({"x": x, "day": np.arange(100), "y": np.append(-1, x[1:])}).write_csv("t.csv")
    assert run("fit t.csv --target y --holdout-by day --json").json["predicted_over_actual"] is None
