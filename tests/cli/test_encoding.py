import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from cli.chunking import held_out

FIT = "fit t.csv --target late --json"
N = 400
ROWS = np.arange(N)
NOISE = np.random.default_rng(5).integers(10**6, size=N)


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("row", ROWS + 1, "an identifier"),
        ("entry", np.random.default_rng(0).permutation(5 * N)[:N], "an identifier"),
        ("price", np.random.default_rng(0).integers(5 * N, size=N), "numbers"),
        ("rownames", NOISE, "an identifier"),
        ("customerId", NOISE, "an identifier"),
        ("account_number", NOISE, "an identifier"),
        ("amount_paid", NOISE, "numbers"),
        ("number_of_cars", ROWS % 4, "numbers"),
        ("mail", [f"person{i}@example.org" for i in ROWS], "an identifier or free text"),
        (
            "remark",
            ["fine" if i % 5 == 0 else f"see {i}" for i in ROWS],
            "an identifier or free text",
        ),
        (
            "ticket",
            [f"A/{i}" if i % 4 == 0 else str(i) for i in NOISE],
            "an identifier or free text",
        ),
        ("day", [date(2024, 1, 1) + timedelta(int(i % 9)) for i in ROWS], "dates (trend, weekday)"),
        ("one", [1] * N, "constant or almost empty"),
        ("word", ["a"] * N, "constant or almost empty"),
        ("nothing", pl.Series([None] * N, dtype=pl.String), "constant or almost empty"),
        ("ticked", [1 if i % 2 else None for i in ROWS], "numbers with missing cells"),
        ("children", [["0", "1", "2", "3+"][i % 4] for i in ROWS], "categories"),
        ("flag", ROWS % 2 == 0, "categories"),
    ],
)
@pytest.mark.parametrize("write", [pl.DataFrame.write_csv, pl.DataFrame.write_parquet])
def test_each_kind_of_column_is_recognised(run, loans, name, cells, expected, write):
    write(loans().with_columns(pl.Series(name, cells)), "t.csv")
    column = run(FIT).json["columns"][name]
    assert column.get("reason", column["treatment"]) == expected


def test_the_user_can_state_a_kind(run, loans):
    loans().with_columns(row=ROWS, code=ROWS % 7).write_csv("t.csv")
    columns = run(FIT + " --numbers row --categories code --drop age income").json["columns"]
    assert columns["row"] == {"treatment": "numbers", "features": 1}
    assert columns["code"] == {"treatment": "categories", "features": 7}
    assert columns["age"]["reason"] == columns["income"]["reason"] == "named in --drop"


def test_nested_parquet_columns_are_left_out(run, refusal, loans):
    loans().with_columns(tags=pl.Series([[1, 2]] * N)).write_parquet("t.csv")
    assert run(FIT).json["columns"]["tags"]["reason"] == "neither numbers nor text"
    assert "not numbers or text" in refusal("fit t.csv --target tags")


def test_an_identifier_with_many_rows_each_is_not_thousands_of_features(run, loans):
    table = loans(24_000).with_columns(shop=pl.format("s{}", pl.int_range(24_000) % 2_000))
    table.write_csv("t.csv")
    assert run(FIT + " --terms linear").json["columns"]["shop"]["treatment"] == "left out"
    assert run(FIT).json["importances"].get("shop", 0) < 0.1


@pytest.mark.parametrize("is_held", [False, True])
def test_one_stray_word_is_named_wherever_it_falls(refusal, loans, is_held):
    row = int(np.flatnonzero(held_out(N) == is_held)[3])
    table = loans()
    table.with_columns(table["debt"].cast(pl.String).scatter(row, "12 or so")).write_csv("t.csv")
    assert f"line {row + 2}, column 'debt': '12 or so' is not a number" in refusal(FIT)


def test_nothing_is_learnt_from_the_held_out_rows(run, fitted, loans):
    held = pl.Series(held_out(N))
    changed = {"debt": 1e6, "age": None, "region": "east", "late": "written off"}
    loans().with_columns(
        pl.when(held).then(pl.lit(value)).otherwise(name).alias(name)
        for name, value in changed.items()
    ).write_csv("t.csv")
    outcome = run(FIT + " --radius 0.1 --out other.json")
    first, second = (json.loads(Path(name).read_text()) for name in ("model.json", "other.json"))
    for part in ("features", "predictor", "target"):
        assert first[part] == second[part]
    assert outcome.json["robust"]["mean"]["estimate"] == 1
    assert "cannot predict the class of 80 rows ('written off')" in outcome.err


@pytest.mark.parametrize(("factor", "offset"), [(1e-200, 0), (1e90, 0), (1, 1e9)])
def test_scale_and_offset_make_no_difference(run, fitted, loans, factor, offset):
    loans().with_columns(pl.col("debt") * factor + offset).write_csv("t.csv")
    observed = run(FIT + " --radius 0.1").json["observed"]["mean"]["robust"]
    assert observed == pytest.approx(fitted["observed"]["mean"]["robust"], rel=1e-3)


def test_the_model_file_holds_no_rare_cell(run, loans):
    names = ["Ada Lovelace" if i < 30 else ["alto", "bass"][i % 2] for i in ROWS]
    table = loans().with_columns(person=np.maximum(ROWS, 29), voice=pl.Series(names))
    table.with_columns(table["region"].scatter(50, "Rockall")).write_csv("t.csv")
    run(FIT + " --units person --out model.json")
    text = Path("model.json").read_text().lower()
    assert '"alto"' in text
    assert "lovelace" not in text
    assert "rockall" not in text


def test_too_many_features_are_refused_with_the_widest_columns(refusal, loans, monkeypatch):
    monkeypatch.setattr("riskbound.table_model.training_set._MOST_NODES", 5)
    loans().write_csv("t.csv")
    assert "--drop the widest columns: region (3)" in refusal(FIT)


RISING = np.cumsum(np.random.default_rng(0).integers(1, 30, size=N))


@pytest.mark.parametrize(
    ("name", "cells", "is_used"),
    [
        ("X", RISING, False),
        ("case", -RISING, False),
        ("index", NOISE, False),
        ("Year", ROWS + 1600, True),
        ("anno", ROWS + 1600, True),
        ("row", 1500 + np.cumsum(1 + ROWS % 2), False),
        ("ageInDays", RISING, True),
        ("week_no", ROWS, True),
        ("price index", NOISE % 900, True),
    ],
)
def test_numbers_that_order_the_rows_are_left_out_unless_they_are_times(
    run, loans, name, cells, is_used
):
    loans().sort("late").with_columns(pl.Series(name, cells)).write_csv("t.csv")
    outcome = run(FIT)
    assert (outcome.json["columns"][name]["treatment"] == "numbers") == is_used
    assert (f"Left out '{name}'" in outcome.err and "--numbers" in outcome.err) != is_used
