"""Large files, folders and pipes are read by the same rules as a small file."""

import errno
import gzip
import json
import os
import tempfile
import threading
from pathlib import Path

import polars as pl
import pytest
from cli.chunking import assert_close
from polars.testing import assert_frame_equal

FIT = "fit t.csv --target late --radius 0.1 --json"


def test_a_column_of_numbers_that_turns_into_codes_keeps_every_label(run, loans, cut):
    codes = [
        ["1e3", "1000", "2.5"][row % 3] if row < 600 else "abc"[row % 3] for row in range(2_000)
    ]
    loans(2_000).with_columns(code=pl.Series(codes)).write_csv("t.csv")
    cut(500)
    run(FIT + " --out model.json")
    levels = json.loads(Path("model.json").read_text())["features"][-1]["levels"]
    assert levels == ["1000", "1e3", "2.5", "a", "b", "c"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("oops,30,1.5,north,no", "t.csv, line 902, column 'debt': 'oops' is not a number"),
        ("1e999,30,1.5,north,no", "t.csv, line 902, column 'debt': 'inf' is infinite"),
        ("1.5,30,1.5,north", "t.csv, line 902 has 4 cells"),
        ("1.5,30,1.5,north,no,no", "t.csv, line 902 has 6 cells"),
        ('1.5,30,1.5,"north,no', "t.csv, line 902 has a quotation mark that is not closed"),
        ("debt,age,income,region,late", "t.csv, line 902 repeats the header"),
    ],
)
def test_a_bad_row_deep_in_a_file_is_named(refusal, loans, cut, line, message):
    lines = loans(1_000).write_csv().splitlines()
    Path("t.csv").write_text("\n".join([*lines[:901], line, *lines[901:]]))
    cut()
    assert message in refusal(FIT)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_text_is_read_alike_wherever_it_is_cut(run, fitted, cut, monkeypatch, encoding, ending):
    remarks = ["x^2", 'two\n"long"\n\nlines', "a,b", "x^", "plain", "plain", "déjà €"]
    table = pl.read_csv("fresh.csv").drop("region").head(len(remarks))
    table = table.select(pl.Series("remark", remarks), pl.all(), region=pl.lit("north"))
    Path("t.csv").write_bytes(
        gzip.compress(table.write_csv().replace("\n", ending).encode(encoding))
    )
    monkeypatch.setattr("riskbound.tables.text._BYTES_AT_ONCE", 7)
    cut(1)
    assert run("predict model.json t.csv --keep remark").table["remark"].to_list() == remarks


def test_totals_and_empty_rows_are_found_across_chunks(run, refusal, cut):
    rows = "".join(f"r{row},{row},1\n" + ",,\n" * (row % 5 == 4) for row in range(20))
    Path("t.csv").write_text(f"name,y,x\n{rows}Total,190,\nMean,9.5,\n\n")
    cut(1)
    outcome = run("bound t.csv --column x --bounds 0 1 --json")
    assert outcome.json["n"] == 20
    for text in ("4 empty rows, from line 7", "totals on line 26", "averages on line 27"):
        assert text in outcome.err
    Path("t.csv").write_text(f"name,y,x\n{rows}Total,7,\n")
    assert "line 26 starts with 'Total'" in refusal("bound t.csv --column x --bounds 0 1")


def test_a_folder_is_its_files_in_order(run, fitted, loans):
    table, folder = loans(), Path("t.csv")
    (folder / "more").mkdir(parents=True)
    table[:100].write_csv(folder / "1.csv")
    table[100:101].select(reversed(table.columns)).write_csv(folder / "2.tsv", separator="\t")
    table[101:300].rename(str.upper).cast({"AGE": pl.Int8}).write_parquet(folder / "10.parquet")
    (folder / "more" / "0.csv.gz").write_bytes(gzip.compress(table[300:].write_csv().encode()))
    table.clear().write_parquet(folder / "3.parquet")
    for name, text in {"0.csv": "", "0a.csv": "a,b\n", "_SUCCESS": "", "README": "Loans"}.items():
        (folder / name).write_text(text)
    outcome = run(FIT + " --report page.html")
    assert_close(outcome.json["observed"], fitted["observed"])
    assert "not named like a table in t.csv: README." in outcome.err
    expected = run("predict model.json train.csv --keep age").table
    assert_frame_equal(run("predict model.json t.csv --keep age").table, expected, rel_tol=1e-12)


def test_a_fault_in_a_folder_names_its_file(refusal, fitted, loans):
    Path("t").mkdir()
    loans().write_csv("t/a.csv")
    loans().with_columns(
        pl.col("debt").cast(pl.String).replace(str(loans()[9, 0]), "lots")
    ).write_parquet("t/b.parquet")
    assert "b.parquet, row 10, column 'debt': 'lots'" in refusal("fit t --target late")
    loans().drop("age").write_parquet("t/b.parquet")
    assert "b.parquet lacks 'age', which" in refusal("fit t --target late")
    assert "would become part of the input" in refusal("predict model.json t --out t/p.csv")


def test_subfolders_that_name_a_value_give_a_column(run, loans):
    loans().write_parquet("t", partition_by="region")
    for file in Path("t").rglob("*.parquet"):
        pl.read_parquet(file, hive_partitioning=False).drop("region", strict=False).write_parquet(
            file
        )
    result = run("bound t --column age --bounds 0 99 --subgroups region --json").json
    sizes = {f"region={name}": size for name, size in loans()["region"].value_counts().rows()}
    assert {name: one["n"] for name, one in result["subgroups"].items()} == sizes


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize("write", [pl.DataFrame.write_csv, pl.DataFrame.write_parquet])
def test_a_pipe_is_read_like_a_file(run, fitted, loans, write):
    write(loans(), "file")
    os.mkfifo("t.csv")
    writer = threading.Thread(target=Path("t.csv").write_bytes, args=[Path("file").read_bytes()])
    writer.start()
    assert run(FIT + " --report page.html").json["observed"] == fitted["observed"]
    writer.join()


def test_a_full_temporary_folder_is_named_and_leaves_the_model(refusal, fitted, cut, monkeypatch):
    class Full:
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

        seek = close = lambda *arguments: None

    cut()
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **options: Full())
    assert "No space left on device; set TMPDIR" in refusal(
        "fit fresh.csv --target late --out model.json"
    )


@pytest.mark.parametrize("n_with_points", [100, 200, 300])
def test_a_column_with_both_decimal_marks_is_refused(refusal, loans, n_with_points):
    rows = loans().drop("income")
    Path("parts").mkdir()
    rows[:n_with_points].cast({"debt": pl.String}).write_parquet("parts/1.parquet")
    rows[n_with_points:].write_csv("parts/2.csv", separator=";", decimal_comma=True)
    message = refusal("fit parts --target late")
    assert "column 'debt'" in message
    assert "is not a number with a decimal" in message


def test_one_file_does_not_settle_the_decimal_mark_of_another(refusal):
    Path("parts").mkdir()
    Path("parts/1.csv").write_text("x,z\n12.5,0.5\n900,0.5\n")
    Path("parts/2.csv").write_text("x;z\n1.234;0,5\n850;0,25\n")
    assert "2.csv has decimal commas" in refusal("bound parts --column x --bounds 0 5000")


@pytest.mark.parametrize("option", ["", "--decimal comma"])
def test_stored_numbers_keep_their_value_beside_text_with_commas(run, option):
    Path("parts").mkdir()
    pl.DataFrame({"x": [12.125, 900], "z": 0.5}).write_parquet("parts/1.parquet")
    Path("parts/2.csv").write_text("x;z\n1.234;0,5\n850;0,25\n")
    found = run(f"bound parts --column x --bounds 0 5000 --json {option}").json
    assert found["estimate"] == pytest.approx((12.125 + 900 + 1234 + 850) / 4)
