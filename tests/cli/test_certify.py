import numpy as np
import polars as pl
import pytest
from cli.chunking import chunked
from scipy.stats import beta

from riskbound.table_model.fingerprint import take_fingerprint
from riskbound.tables.chunks import RowSelection

CERTIFY = "certify model.json t.csv"


def test_the_bound_is_clopper_pearson_on_the_errors_of_predict(run, fitted):
    predicted = run("predict model.json fresh.csv --keep late").table
    errors = (predicted["prediction"] != predicted["late"]).sum()
    outcome = run("certify model.json fresh.csv --json")
    assert outcome.json["mean"]["upper"] == pytest.approx(beta.ppf(0.95, errors + 1, 400 - errors))
    assert outcome.err == ""
    assert "With 95% confidence the error rate is at" in run("certify model.json fresh.csv").out


COPIES = {
    "the same": lambda table, fresh: table,
    "a few rows": lambda table, fresh: table.head(20),
    "shuffled": lambda table, fresh: table.reverse().select(reversed(table.columns)),
    "another column": lambda table, fresh: table.with_row_index().head(300),
    "single precision": lambda table, fresh: table.cast({"debt": pl.Float32, "age": pl.Float64}),
    "fewer digits": lambda table, fresh: table.with_columns(pl.col("debt", "income").round(1)),
    "capitals": lambda table, fresh: table.with_columns(pl.col(pl.String).str.to_uppercase()),
    "repeated": lambda table, fresh: pl.concat([table.head(100)] * 10),
    "half fresh": lambda table, fresh: pl.concat([table, fresh]),
}


@pytest.mark.parametrize("copy", COPIES.values(), ids=COPIES)
def test_training_rows_are_refused_however_they_were_saved(refusal, fitted, loans, copy):
    copy(loans(), loans(seed=1)).write_csv("t.csv", separator=";", float_scientific=True)
    assert "largely training data" in refusal(CERTIFY)


def test_a_small_overlap_is_pointed_out(run, fitted, loans):
    pl.concat([loans(), loans(3_000, seed=1)]).write_csv("t.csv")
    assert "of these rows are also training rows" in run(CERTIFY).err


def in_chunks(columns, y):
    return [chunked(column, 30_000) for column in columns], chunked(y, 30_000)


def fingerprint_of(columns, y, n_trained):
    train = RowSelection(chunked(np.arange(len(y)) < n_trained, 30_000))
    return take_fingerprint(*in_chunks(columns, y), train)


def discrete_rows(rng, n, cells, skew):
    chances = np.arange(1, cells + 1) ** -float(skew)
    return [rng.choice(cells, n, p=chances / chances.sum())], rng.integers(2, size=n)


@pytest.mark.parametrize("cells", [3, 100, 1_000, 10_000, 100_000])
@pytest.mark.parametrize("skew", [0, 1])
def test_rows_that_repeat_by_nature_are_not_taken_for_copies(cells, skew):
    rng = np.random.default_rng(0)
    for _ in range(10):
        rows = discrete_rows(rng, 2_000, cells, skew)
        fingerprint = fingerprint_of(*rows, 1_600)
        assert fingerprint.training_share(*in_chunks(*rows)) == 1
        for n in (5, 200, 2_000, 20_000):
            assert fingerprint.training_share(*in_chunks(*discrete_rows(rng, n, cells, skew))) == 0


@pytest.mark.parametrize(("share", "n"), [(0.1, 200_000), (1, 200_000), (0.5, 700_000)])
def test_the_share_is_estimated_from_a_sample_of_a_large_table(share, n):
    rng = np.random.default_rng(0)
    *columns, y = rows = rng.normal(size=(4, n))
    fingerprint = fingerprint_of(columns, y, 0.8 * n)
    copied = round(share * 20_000)
    *columns, y = np.hstack([rows[:, :copied], rng.normal(size=(4, 20_000 - copied))])
    assert fingerprint.training_share(*in_chunks(columns, y)) == pytest.approx(share, abs=0.05)


def test_the_fingerprint_cannot_single_out_rows():
    rng = np.random.default_rng(0)
    *columns, y = rng.normal(size=(4, 1_000))
    fingerprint = fingerprint_of(columns, y, 1_000)
    assert fingerprint.rows.bits.mean() > 0.05


def test_subgroups_and_units_come_from_the_model(run, refusal, loans):
    branches = np.arange(400) // 4
    loans().with_columns(branch=branches, desk=branches % 2).write_csv("train.csv")
    run("fit train.csv --target late --units branch --subgroups desk --drop desk --out model.json")
    loans(seed=1).with_columns(branch=branches + 100, desk=branches % 2).write_csv("t.csv")
    report = run(CERTIFY + " --json").json
    assert (report["mean"]["n"], list(report["subgroups"])) == (100, ["desk=0", "desk=1"])
    assert len(run(CERTIFY + " --subgroups region --json").json["subgroups"]) == 3
    assert run(CERTIFY + " --no-subgroups --json").json["subgroups"] == {}
    assert "not both" in refusal(CERTIFY + " --units branch --no-units")

    loans(seed=1).write_csv("t.csv")
    assert "fitted with --units 'branch'" in refusal(CERTIFY)
    outcome = run(CERTIFY + " --no-units --json")
    assert outcome.json["mean"]["n"] == 400
    assert "subgroups desk are not in this file" in outcome.err


def test_a_new_class_is_an_error_and_a_missing_target_is_counted(run, refusal, fitted, loans):
    table = loans(seed=1)
    table.slice(2).write_csv("t.csv")
    errors = run(CERTIFY + " --json").json["mean"]["estimate"] * 398
    table.with_columns(table["late"].scatter([0, 1], [None, "died"])).write_csv("t.csv")
    outcome = run(CERTIFY + " --json")
    assert outcome.json["mean"]["estimate"] == pytest.approx((errors + 1) / 399)
    assert "Left out 1 row with no target" in outcome.err
    assert "line 3, column 'late': 'died' is a class" in refusal(CERTIFY + " --loss log_loss")


def test_another_coding_of_the_classes_is_refused(refusal, fitted, loans):
    loans(seed=1).with_columns(pl.col("late") == "yes").write_csv("t.csv")
    assert "holds false, true, but the model's classes are no, yes" in refusal(CERTIFY)
