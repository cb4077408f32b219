"""What `fit` holds out, and what it may then claim."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from cli.chunking import held_out
from sklearn.metrics import mean_poisson_deviance

FIT = "fit t.csv --target y --json"


def coarse_rows(n, levels, n_columns, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.integers(levels, size=(n, n_columns))
    return pl.DataFrame(X).with_columns(y=X[:, 0] + 2 * rng.logistic(size=n) > levels / 2)


@pytest.mark.parametrize(
    ("rows", "repeats"),
    [
        (coarse_rows(400, 3, 4), 10),
        (coarse_rows(40, 5, 4), 10),
        (coarse_rows(100, 6, 5), np.arange(100) % 9 + 3),
        (coarse_rows(300, 1000, 3), 2),
        (coarse_rows(300, 1000, 12), np.arange(300) % 2 + 1),
    ],
)
def test_copies_are_held_out_together_and_count_once(run, rows, repeats):
    copies = rows[np.repeat(np.arange(len(rows)), repeats)]
    copies.with_row_index("id").write_csv("t.csv")
    outcome = run(FIT)
    mean = outcome.json["robust"]["mean"]
    assert (mean["sampled"], mean["n"]) == ("unit", round(0.2 * rows.n_unique()))
    assert "chance does not explain" in outcome.err
    assert run(FIT + " --no-units").json["robust"]["mean"]["n"] == round(0.2 * len(copies))


@pytest.mark.parametrize(("n", "levels", "n_columns"), [(4000, 2, 2), (4000, 3, 4), (500, 4, 4)])
def test_rows_that_are_equal_by_chance_stay_independent(run, n, levels, n_columns):
    for seed in range(3):
        coarse_rows(n, levels, n_columns, seed).write_csv("t.csv")
        outcome = run(FIT)
        assert (outcome.json["robust"]["mean"]["sampled"], outcome.err) == ("row", "")


def test_related_columns_with_a_noisy_target_are_no_copies(run):
    rng = np.random.default_rng(0)
    states = pl.DataFrame(rng.normal(size=(50, 6)))[rng.integers(50, size=3000)]
    states.with_columns(y=states[:, 0].to_numpy() > rng.logistic(size=3000)).write_csv("t.csv")
    assert run(FIT).json["robust"]["mean"]["sampled"] == "row"


def test_copies_in_a_fresh_file_count_once(run, fitted, loans):
    pl.concat([loans(50, seed=1)] * 10).write_csv("t.csv")
    assert run("certify model.json t.csv --json").json["mean"]["n"] == 50


def test_units_that_were_trained_on_are_refused(run, refusal, loans):
    loans().with_columns(shop=np.arange(400) % 100).write_csv("t.csv")
    run("fit t.csv --target late --units shop --out model.json")
    for first, is_known in [(0, True), (70, True), (100, False)]:
        shops = (np.arange(400) % 100 + first).astype(float)
        loans(seed=1).with_columns(shop=shops).write_parquet("fresh.parquet")
        if is_known:
            assert "units in 'shop' were in training" in refusal("certify model.json fresh.parquet")
        else:
            assert run("certify model.json fresh.parquet --json").json["mean"]["n"] == 100


@pytest.fixture
def growth():
    rng = np.random.default_rng(0)
    days, x = rng.integers(300, size=1000), rng.normal(size=1000)
    days[:2] = 0, 299
    table = pl.DataFrame({"day": [date(2024, 1, 1) + timedelta(int(one)) for one in days], "x": x})
    table = table.with_columns(y=x + np.exp(days / 80) + rng.normal(size=1000))
    table.write_csv("t.csv")
    return table


@pytest.mark.parametrize("option", ["", "--drop day"])
def test_a_claim_names_its_range_of_dates(run, growth, option):
    covered = "'day' from 2024-01-01 to 2024-10-26"
    assert covered in run(f"{FIT} {option}").json["robust"]["mean"]["assumptions"][-1]
    assert f"It assumes that the cases have {covered}" in run(f"fit t.csv --target y {option}").out


def test_the_latest_rows_are_observed_and_not_certified(run, refusal, growth):
    result = run(FIT + " --holdout-by day --out model.json").json
    first = growth["day"].sort()[800]
    late = growth.with_columns(run("predict model.json t.csv").table).filter(pl.col("day") >= first)
    assert (result["robust"], result["rows"]["holdout"]) == (None, len(late))
    error = (late["y"] - late["prediction"]).abs().mean()
    assert result["latest"]["observed"]["all"]["robust"] == pytest.approx(error)
    assert error > 2 * run(FIT).json["robust"]["mean"]["upper"]
    printed = run("fit t.csv --target y --holdout-by day").out
    assert "Observed on the latest rows, not certified" in printed
    assert "at most" not in printed
    assert "--holdout-by gives none" in refusal(FIT + " --holdout-by day --report page.html")


@pytest.fixture
def skewed():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    table = pl.DataFrame({"x": x, "y": rng.lognormal(x / 2, 1.5)})
    table.write_csv("t.csv")
    return table


def test_squared_error_is_capped_at_a_value_from_the_training_rows(run, skewed):
    held, command = held_out(2000), FIT + " --loss squared_error --radius 0 --out model.json"
    mean = run(command).json["robust"]["mean"]
    losses = (run("predict model.json t.csv").table["prediction"] - skewed["y"]).to_numpy() ** 2
    assert losses[~held].max() <= mean["cap"] <= 1.1 * losses[~held].max()
    assert mean["excluded_share"] == 0
    assert mean["estimate"] == pytest.approx(np.minimum(losses[held], mean["cap"]).mean())
    skewed.with_columns(y=np.where(held, 1e6, skewed["y"])).write_csv("t.csv")
    assert run(command).json["robust"]["mean"]["cap"] == mean["cap"]


def test_a_trimmed_bound_says_so_beside_the_whole_mean(run, skewed):
    printed = " ".join(run("fit t.csv --target y").out.split())
    assert "the mean absolute error, trimmed of the highest values" in printed
    assert "robust, whole" in printed
    assert "The whole mean may be higher" in printed


def test_predictions_sum_to_the_targets_unless_that_is_turned_off(run, skewed):
    ratios, train = [], ~held_out(2000)
    for option in ("", "--no-balance"):
        shown = run(f"{FIT} --radius 0.1 --out model.json {option}").json["predicted_over_actual"]
        predicted, y = run("predict model.json t.csv").table["prediction"], skewed["y"]
        ratios.append(predicted.filter(train).sum() / y.filter(train).sum())
        assert shown["robust"] == pytest.approx(
            predicted.filter(~train).sum() / y.filter(~train).sum()
        )
    assert ratios[0] == pytest.approx(1)
    assert ratios[1] > 1.3


@pytest.mark.parametrize("terms", ["linear", "pairs"])
def test_a_default_radius_that_would_collapse_is_lowered(run, terms):
    rng = np.random.default_rng(1)
    pl.DataFrame({"x": rng.normal(size=400), "y": np.arange(400) % 2}).write_csv("t.csv")
    outcome = run(FIT + f" --terms {terms} --out model.json")
    assert 0 <= outcome.json["radius"] < 2.7 / 320 / 2
    assert "radius was lowered" in outcome.err
    assert outcome.json["importances"]["x"] > 0


def test_a_model_that_flags_nothing_is_said_not_to_beat_a_constant(run):
    rng = np.random.default_rng(0)
    pl.DataFrame({"x": rng.normal(size=2000), "y": rng.random(2000) < 0.05}).write_csv("t.csv")
    assert "does not beat a constant" in run("fit t.csv --target y --report page.html").out
    assert "does not beat a constant" in Path("page.html").read_text()


def test_an_exposure_multiplies_the_mean(run, refusal):
    rng = np.random.default_rng(0)

    def policies():
        x, years = rng.normal(size=4000), rng.uniform(0.1, 3, 4000)
        return pl.DataFrame({"x": x, "years": years, "y": rng.poisson(years * np.exp(x / 2))})

    policies().write_csv("t.csv")
    (fresh := policies()).write_csv("fresh.csv")
    result = run(FIT + " --fit-loss poisson --exposure years --out model.json").json
    assert result["columns"]["years"]["reason"] == "the exposure"
    predicted = run("predict model.json fresh.csv").table["prediction"]
    np.testing.assert_allclose(predicted, fresh["years"] * np.exp(fresh["x"] / 2), rtol=0.1)
    report = run("certify model.json fresh.csv --loss poisson_deviance --json").json
    assert report["mean"]["estimate"] == pytest.approx(mean_poisson_deviance(fresh["y"], predicted))
    fresh.drop("years").write_csv("fresh.csv")
    assert "no column 'years'" in refusal("predict model.json fresh.csv")
    assert "applies only with --fit-loss poisson" in refusal(FIT + " --exposure years")
