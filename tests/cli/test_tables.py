import bz2
import gzip
import io
import lzma
import re
import sys
import zipfile
from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from cli.chunking import chunked, joined

from riskbound import InputError, read_table
from riskbound.progress import Progress
from riskbound.tables.labels import parse_labels
from riskbound.tables.options import ReadOptions
from riskbound.tables.reading import open_table

zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
FIT = "fit other.csv --target late --radius 0.1 --json"


def each_row(text, change):
    return "".join(change(line) + "\n" for line in text.splitlines())


def quote_all(line):
    return ",".join(f'"{cell}"' for cell in line.split(","))


def zipped(*texts):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/._0.csv", "")
        for number, text in enumerate(texts):
            archive.writestr(zipfile.ZipInfo(f"loans/{number}.csv"), text)
    return data.getvalue()


def written(method, **options):
    def save(text):
        getattr(pl.read_csv(text.encode()), method)(data := io.BytesIO(), **options)
        return data.getvalue()

    return save


def as_r_does(text, separator):
    header, *rows = (line.split(",") for line in text.replace(",,", ",NA,").splitlines())
    lines = [[f'"{name}"' for name in header]]
    lines += [
        [f'"{at + 1}"', *row[:3], f'"{row[3]}"', f'"{row[4]}"'] for at, row in enumerate(rows)
    ]
    return "".join(separator.join(line) + "\n" for line in lines)


SAME_TABLE = {
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
    "zstandard": lambda text: zstd.compress(text.encode()),
    "zip": zipped,
    "feather": written("write_ipc"),
    "json lines": written("write_ndjson"),
    "zipped json lines": lambda text: gzip.compress(written("write_ndjson")(text)),
    "json": written("write_json"),
    "marked json lines": lambda text: written("write_ndjson")(text).decode().encode("utf-8-sig"),
    "utf-16 json": lambda text: written("write_json")(text).decode().encode("utf-16"),
    "arrow stream": written("write_ipc_stream"),
    "comments and blank lines": lambda text: "# late, or not\n\n" * 51 + text,
    "numpy": lambda text: "# " + text.replace(",,", ",nan,").replace(",", " "),
    "unmarked utf-16": lambda text: text.encode("utf-16-le"),
    "comments": lambda text: "# late, or not\n" * 51 + text,
    "one space": lambda text: text.replace(",,", ",NA,").replace(",", " "),
    "aligned": lambda text: each_row(
        text.replace(",,", ",NA,"), lambda line: "".join(f"{one:^9}" for one in line.split(","))
    ),
    "row names and spaces": lambda text: as_r_does(text, " "),
    "row names and commas": lambda text: as_r_does(text, ","),
    "bare row names": lambda text: as_r_does(text, "\t").replace('"', ""),
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "pipes": lambda text: text.replace(",", "|"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda text: each_row(text, quote_all).replace(".", ","),
    "thousands": lambda text: re.sub(r",(\d)(\d{3}\.\d)", r',"\1,\2"', text),
    "currency": lambda text: re.sub(r",(\d{4}\.\d)", r",€\1", text),
    "windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "utf-16": lambda text: text.encode("utf-16"),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "title": lambda text: "Loans, 2024\nlate,,,,\n\n" + text,
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "empty rows": lambda text: text.replace("\n", "\n,,,,\n", 3),
    "no last line feed": lambda text: text.rstrip(),
    "spaces": lambda text: text.replace(",", " , "),
    "spaces before quotes": lambda text: each_row(text, quote_all).replace('","', '", "'),
    "spellings of missing": lambda text: text.replace(",,", ",N/A,", 9).replace(",,", ",-,"),
    "letter case": lambda text: text.replace("yes", "Yes", 9).replace("south", "SOUTH", 50),
    "full stops": lambda text: text.replace("yes\n", "yes.\n", 9),
    "trailing separator": lambda text: each_row(text, lambda line: line + ","),
    "totals": lambda text: text + f"Total,{pl.read_csv(text.encode())['age'].sum()},,,\n",
    "full-width digits": lambda text: text.replace("7", "７"),
    "unnamed index": lambda text: "," + text.replace("\n", "\n7,", 400),
}


@pytest.mark.parametrize("save", SAME_TABLE.values(), ids=SAME_TABLE)
def test_a_table_saved_another_way_gives_the_same_result(run, fitted, save):
    content = save(Path("train.csv").read_text(encoding="utf-8"))
    Path("other.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    assert run(FIT).json == fitted


def test_parquet_gives_the_same_result(run, fitted, loans):
    loans().with_columns(pl.col("region").cast(pl.Categorical)).write_parquet("other.csv")
    assert run(FIT).json == fitted


@pytest.mark.parametrize("write", [pl.DataFrame.write_csv, pl.DataFrame.write_parquet])
def test_any_text_can_name_a_column(run, fitted, loans, write):
    names = ["^d.*$", "*", "count", "key", "late"]
    write(pl.DataFrame(dict(zip(names, loans(), strict=True))), "other.csv")
    assert run(FIT + " --out model.json").json["robust"] == fitted["robust"]
    assert run("predict model.json other.csv --keep", *names).table.columns[:5] == names


def test_names_match_in_any_case_but_an_exact_name_wins(run, refusal):
    Path("t.csv").write_text("Loss Rate,ab,AB\n0.5,0,1\n")
    assert run("bound t.csv --column loss_rate --bounds 0 1 --json").json["estimate"] == 0.5
    assert run("bound t.csv --column AB --bounds 0 1 --json").json["estimate"] == 1
    assert "Did you mean 'ab' or 'AB'?" in refusal("bound t.csv --column Ab --bounds 0 1")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "t.csv is empty"),
        (b"x,y\n", "a header but no rows"),
        (b"x,y\n1,2\n3\n4,5\n", "line 3 has 1 cell, but the header on line 1 has 2"),
        (b"x,y\n1,\n3,4\n5", "line 4 has 1 cell"),
        (b"x,y\n1,2\n3,4,5\n", "line 3 has 3 cells"),
        (b'x,y\n1,"a,b"\n3\n', "line 3 has 1 cell"),
        (b'Title\nx,y\n1,"a\nb"\n\n3,4,5\n', "line 6 has 3 cells"),
        (b'x,y\n1,"a\n2,b\n', "line 2 has a quotation mark that is not closed"),
        (b"x,y,x\n1,2,3\n", "'x' twice, as columns 1 and 3"),
        (b"x,y\n1,2\n-inf,4\n", "line 3, column 'x': '-inf' is infinite"),
        (b'x,y\n1,"a\nb"\n\noops,4\n', "line 5, column 'x': 'oops' is not a number"),
        (b'x,y\n"1,234",2\n5,4\n', "line 2, column 'x': '1,234' could have a decimal mark"),
        (b"x;y\n850;2\n1.169;4\n", "line 3, column 'x': '1.169' could have a decimal mark"),
        (b"x;y\n1.169;2,5\n", "line 2, column 'x': '1.169' could have a decimal mark"),
        (b"y,x\na,1\nb,2\nTotal,4\n", "line 4 starts with 'Total'"),
        (b"x,y\n1,2\nx,y\n3,4\n", "line 3 repeats the header"),
        (b"xx,y\n1,2\n", "no column 'x', which --column needs. Did you mean 'xx'?"),
        (gzip.compress(b"x\n1\n", mtime=0)[:-6], "damaged gzip"),
        (zipped("x\n1\n", "x\n2\n"), "holds 2 files"),
        (b"x,y\n1,2,\n3,4,\n", "line 2 has 3 cells"),
        (b"x,y\n1,2,5\n3,4,5\n", "line 2 has 3 cells"),
        (b'x,y\n1,"big nut\n2,bolt\n3,rod 5"\n', "line 2 has a quotation mark that is not"),
        (b"x\n1\n\n0\n", "line 3, column 'x': an empty cell is missing"),
        (b'{"x": 1}\n{"x": ', "damaged JSON lines"),
        (b"PAR1 and no more of it", "damaged Parquet"),
        (b"PK\x03\x04", "Save the table as CSV"),
        (b"\x00\x01\x02" * 9, "neither Parquet, Excel nor text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_the_cause_and_the_place(refusal, content, message):
    Path("t.csv").write_bytes(content)
    assert message in refusal("bound t.csv --column x --bounds 0 inf")


def test_too_many_columns_are_refused(refusal):
    Path("t.csv").write_text(",".join(f"c{i}" for i in range(20_001)))
    assert "20,001 columns; the limit is 20,000" in refusal("fit t.csv --target c0")


@pytest.mark.parametrize(
    ("cells", "decimal", "expected"),
    [
        (["1,234", "5"], "point", [1234, 5]),
        (["1,234", "5"], "comma", [1.234, 5]),
        (["1.234", "5"], "comma", [1234, 5]),
        (["1.234", "5"], None, [1.234, 5]),
        (["1,234", "0,5"], None, [1.234, 0.5]),
        (["1,234", "0.5"], None, [1234, 0.5]),
        (["1.234.567", "1.234,5"], None, [1234567, 1234.5]),
        (["1 234,5", "−2", "1'000"], None, [1234.5, -2, 1000]),
        (["7%", "12.5 %", "1e-2"], None, [0.07, 0.125, 0.01]),
        (["-$5.50", "$1,000.25", "none", "."], None, [-5.5, 1000.25, np.nan, np.nan]),
        (["1"] * 40_000 + ["1.5"], None, [1] * 40_000 + [1.5]),
    ],
)
def test_numbers_are_read_as_they_were_meant(cells, decimal, expected):
    Path("t.csv").write_text("\n".join(["x", *cells]), encoding="utf-8")
    np.testing.assert_array_equal(
        joined(
            open_table(Path("t.csv"), ["x"], ReadOptions(decimal=decimal), Progress()).numbers("x")
        ),
        expected,
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["€5", "é", "Müller – Ærø", "°±§", "charset=utf-16 ñ"])
def test_text_is_decoded_as_it_was_encoded(encoding, text):
    Path("t.csv").write_text(f"x\n{text}\n", encoding=encoding)
    assert open_table(Path("t.csv"), ["x"], ReadOptions(), Progress()).flat("x")[0].to_list() == [
        text
    ]


@pytest.mark.parametrize("cell", ["1.5x", "0x10", "1 2", "1_0", "1.5.2", "e5", "--1"])
@pytest.mark.parametrize("usual", ["1.25", "3"])
def test_a_stray_cell_far_down_a_plain_column_is_named(cell, usual):
    Path("t.csv").write_text("x,y\n" + f"{usual},a\n" * 900 + f"{cell},a\n")
    with pytest.raises(ValueError, match="line 902, column 'x'"):
        open_table(Path("t.csv"), ["y"], ReadOptions(), Progress(), labels=["y"]).numbers("x")


@pytest.mark.parametrize("late", [" 7 ", "", "NA", "2.5", "1e3", "+4", "9" * 25, '"1,5"'])
@pytest.mark.parametrize("usual", ["1.25", "3"])
def test_parsing_numbers_directly_changes_no_value(late, usual):
    Path("t.csv").write_text("x,y\n?,a\n" + f"{usual},a\n" * 900 + f"{late},a\n")
    direct, as_text = (
        open_table(
            Path("t.csv"), ["y"], ReadOptions(), Progress(), labels=labels
        ).numbers_and_words("x")
        for labels in (["y"], None)
    )
    np.testing.assert_array_equal(joined(direct.values), joined(as_text.values))
    np.testing.assert_array_equal(joined(direct.missing), joined(as_text.missing))


def test_the_wrong_decimal_mark_does_not_turn_numbers_into_categories(refusal, fitted):
    message = refusal("fit train.csv --target late --decimal comma")
    assert "is a number only without --decimal comma" in message


def test_two_currencies_are_not_added_up(refusal):
    Path("t.csv").write_text("x\n$5\n€5\n", encoding="utf-8")
    assert "'$5' (and 1 more) is not a number" in refusal("bound t.csv --column x --bounds 0 9")


def test_a_stray_quotation_mark_inside_a_cell_is_text():
    Path("t.csv").write_text('x,y\n1,5" pipe\n2,3" pipe\n3,tap\n')
    table = open_table(Path("t.csv"), ["x"], ReadOptions(), Progress())
    assert table.flat("y")[0].to_list() == ['5" pipe', '3" pipe', "tap"]


def test_labels_merge_spellings_and_nothing_else():
    same = [["1", "1.0", "01", "+1", "1,0"], ["New  York", " new york"], ["0.50", "0,5"]]
    for cells in same:
        assert len(parse_labels(chunked(pl.Series(cells))).keys) == 1
    distinct = ["1", "10", "1,000", "-1", "none", "-", "12345678901234567", "12345678901234568"]
    assert len(parse_labels(chunked(pl.Series(distinct))).keys) == len(distinct)


@pytest.mark.parametrize("rows", ["1\n0\n0\n0", "1,a\n0,b\n0,b\n0,a", "1;1\n0;2,5\n0;3\n0;4"])
@pytest.mark.parametrize("column", ["1", "0", "loss"])
def test_a_first_row_of_data_is_not_taken_for_names(run, refusal, rows, column):
    Path("t.csv").write_text(rows)
    assert "is data, give --no-header" in refusal(f"bound t.csv --column {column} --bounds 0 1")
    found = run("bound t.csv --column column_1 --bounds 0 1 --no-header --json").json
    assert (found["n"], found["estimate"]) == (4, 0.25)


@pytest.mark.parametrize(
    "rows", ["0\n0.5\n0.7", "true\nfalse\nfalse", "$5,a\n$6,b\n$7,c", "2024-01-31\n2024-02-13"]
)
def test_any_kind_of_value_can_show_that_there_is_no_header(rows):
    Path("t.csv").write_text(rows)
    with pytest.raises(InputError, match="looks like data"):
        read_table("t.csv")
    assert read_table("t.csv", header=False).height == rows.count("\n") + 1


@pytest.mark.parametrize(
    ("header", "column"),
    [("0,1,2", "1"), (",0,1", "0"), ("id,2023,2024", "2023"), ("0.1,0.5,y", "0.5")],
)
def test_numbers_can_name_columns(run, header, column):
    first = "a" if header.startswith("id") else "3"
    Path("t.csv").write_text(f"{header}\n{first},1,2\n{first},0,1\n")
    assert run(f"bound t.csv --column {column} --bounds 0 1 --json").json["estimate"] == 0.5


def test_a_first_row_of_words_that_recur_is_no_header():
    Path("t.csv").write_text("north,late\nsouth,early\n" * 3)
    with pytest.raises(InputError, match="looks like data"):
        read_table("t.csv")


def test_standard_input_is_a_file(run, fitted, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path("train.csv").read_bytes())))
    assert run(FIT.replace("other.csv", "-")).json == fitted


@pytest.mark.parametrize(("above", "message"), [("", "limit is 20,000"), ("a,b\n", "line 2 has")])
def test_a_line_of_millions_of_cells_is_refused(refusal, above, message):
    Path("t.csv").write_text(above + "1," * 2_000_000)
    assert message in refusal("bound t.csv --column a --bounds 0 1")


@pytest.mark.parametrize("copy", ["t.csv.gz", "t.zip", "t.parquet"])
def test_a_file_beside_its_own_copy_is_not_counted_twice(refusal, copy):
    Path("t.csv").write_text("x\n1\n")
    Path(copy).write_bytes(zipped("x\n1\n"))
    assert "may hold the same rows" in refusal("bound . --column x --bounds 0 1")


def test_quotation_marks_between_tabs_join_no_rows_and_stay_in_their_cell():
    cells = ['"big nut', "bolt", 'rod 5"']
    Path("t.tsv").write_text("x\ty\n" + "".join(f"1\t{one}\n" for one in [*cells, '"a\nb"']))
    assert read_table("t.tsv")["y"].to_list() == [*cells, "a\nb"]
    Path("t.tsv").write_text('x\ty\n1\t"a" and "b"\n')
    assert read_table("t.tsv")["y"].to_list() == ['"a" and "b"']


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("utf-16-be", "tea"), ("cp1253", "Αθήνα και Πάτρα"), ("cp1252", "une crème brûlée au café")],
)
def test_an_encoding_is_found_with_no_mark_or_last_line_feed(encoding, text):
    Path("t.csv").write_text("x;y\n" + "\n".join([f"1;{text}"] * 9), encoding=encoding)
    assert open_table(Path("t.csv"), ["x"], ReadOptions(), Progress()).flat("y")[0][-1] == text


@pytest.mark.parametrize("log", ["_delta_log/0.json", ".hoodie/a", "metadata/v1.metadata.json"])
@pytest.mark.parametrize("folder", [".", "t", "t/data"])
def test_a_folder_with_a_log_of_its_files_is_refused(refusal, log, folder):
    for name, text in {log: "{}", "data/old.csv": "x\n1\n", "data/new.csv": "x\n0\n"}.items():
        Path("t", name).parent.mkdir(parents=True, exist_ok=True)
        Path("t", name).write_text(text)
    assert "may include old rows" in refusal(f"bound {folder} --column x --bounds 0 1")


def test_a_stored_index_is_left_out(run, fitted, loans):
    loans().with_row_index("__null_dask_index__").write_parquet("other.csv")
    outcome = run(FIT)
    assert outcome.json == fitted
    assert "Left out the stored index, __null_dask_index__" in outcome.err


@pytest.mark.parametrize("write", [pl.DataFrame.write_csv, pl.DataFrame.write_parquet])
def test_a_number_can_stand_for_missing(refusal, write):
    write(pl.DataFrame({"x": [0.5, -999.0]}), "t.csv")
    assert "is missing" in refusal("bound t.csv --column x --bounds -inf 1 --missing=-999")
