import csv
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, softmax


def test_every_row_gets_a_prediction_in_order(run, fitted, loans):
    rows = ["region,age,debt,income", "north,20,40,1", "mars,79,1,", ",,,", "NORTH,20,40.0,1"]
    Path("new.csv").write_text("\n".join(rows))
    outcome = run("predict model.json new.csv")
    assert outcome.table.height == 4
    assert outcome.table["prediction"].gather([0, 1]).to_list() == ["yes", "no"]
    assert outcome.table.row(0) == outcome.table.row(3)
    assert "Kept 1 empty row, from line 4" in outcome.err


@pytest.mark.parametrize("terms", ["linear", "pairs"])
@pytest.mark.parametrize("target", ["late", "region", "debt"])
def test_explanations_sum_to_the_score(run, loans, cut, target, terms):
    loans(1500).write_csv("t.csv")
    run(f"fit t.csv --target {target} --terms {terms} --out model.json")
    plain = run("predict model.json t.csv").table
    cut()
    explained = run("predict model.json t.csv --explain --keep age").table
    assert explained.columns[: 1 + plain.width] == ["age", *plain.columns]
    parts = explained.select(pl.selectors.starts_with("contribution_"))
    if target == "region":
        ends = [f"[{name.removeprefix('probability_')}]" for name in plain.columns[1:]]
        scores = [parts.select(pl.selectors.ends_with(end)).sum_horizontal() for end in ends]
        np.testing.assert_allclose(softmax(scores, axis=0).T, plain[:, 1:])
    else:
        score = parts.sum_horizontal().to_numpy()
        np.testing.assert_allclose(score if target == "debt" else expit(score), plain[:, -1])


@pytest.mark.parametrize(
    ("name", "read"),
    [("p.csv", pl.read_csv), ("p.csv.gz", pl.read_csv), ("p.parquet", pl.read_parquet)],
)
def test_a_file_holds_what_is_printed(run, fitted, name, read):
    printed = run("predict model.json fresh.csv --keep region").table
    assert run("predict model.json fresh.csv --keep region --out", name).out == ""
    assert read(name).equals(printed)
    assert printed["region"].equals(pl.read_csv("fresh.csv")["region"])


def test_a_quantity_is_predicted_in_its_own_units(run):
    x = np.random.default_rng(0).normal(size=2_000)
    pl.DataFrame({"x": x, "y": 1_000 + 3 * x}).write_csv("t.csv")
    run("fit t.csv --target y --out model.json")
    predicted = run("predict model.json t.csv").table
    assert predicted.columns == ["prediction"]
    np.testing.assert_allclose(predicted["prediction"], 1_000 + 3 * x, atol=0.02)


@pytest.mark.parametrize("classes", [[-1, 1], ["007", "010"]])
def test_classes_keep_their_type_and_spelling(run, loans, classes):
    loans().with_columns(pl.col("late").replace_strict(["no", "yes"], classes)).write_csv("t.csv")
    run("fit t.csv --target late --out model.json")
    run("predict model.json t.csv --out p.parquet")
    assert set(pl.read_parquet("p.parquet")["prediction"]) == set(classes)


def test_text_cannot_run_as_a_formula(run, loans):
    labels = pl.col("late").replace({"no": "=1+1", "yes": "@SUM(A1)"})
    loans().with_columns(labels, pl.lit("-2.5").alias("+name")).write_csv("t.csv")
    run("fit t.csv --target late --out model.json")
    run("predict model.json t.csv --keep +name --out p.csv")
    header, *rows = csv.reader(Path("p.csv").read_text().splitlines())
    assert header[:2] == ["'+name", "prediction"]
    assert {tuple(row[:2]) for row in rows} == {("-2.5", "'=1+1"), ("-2.5", "'@SUM(A1)")}


def test_another_coding_of_a_category_is_pointed_out(run, fitted, loans):
    loans().with_columns(pl.col("region").str.head(1)).write_csv("new.csv")
    assert "Most labels in region were rare or absent" in run("predict model.json new.csv").err


def test_inputs_are_never_overwritten(refusal, fitted):
    Path("link.csv").symlink_to("fresh.csv")
    for out in ("fresh.csv", "model.json", "link.csv"):
        assert "would overwrite an input" in refusal("predict model.json fresh.csv --out", out)


def test_a_table_that_does_not_suit_the_model_is_refused(refusal, fitted, loans):
    Path("p.csv").write_text("old")
    loans().drop("age").write_csv("new.csv")
    assert "no column 'age', which the model" in refusal("predict model.json new.csv --out p.csv")
    loans().with_columns(prediction=1).write_csv("new.csv")
    assert "name of an output column" in refusal("predict model.json new.csv --keep prediction")


def test_one_column_never_stands_in_for_two(run, refusal, loans):
    table = loans().rename({"age": "DEBT"})
    table.write_csv("t.csv")
    run("fit t.csv --target late --out model.json")
    table.drop("DEBT").write_csv("new.csv")
    assert "needs both 'debt' and 'DEBT'" in refusal("predict model.json new.csv")


@pytest.mark.parametrize("command", ["predict", "certify"])
def test_a_score_that_overflows_gives_no_class(run, refusal, loans, command):
    loans().with_columns(pl.col("debt") * 1e-250).write_csv("t.csv")
    run("fit t.csv --target late --terms linear --out model.json")
    Path("far.csv").write_text("debt,age,income,region,late\n0,30,1,north,no\n1e99,30,1,north,no\n")
    assert "line 3 is so far outside" in refusal(command, "model.json", "far.csv")
