import subprocess
import sys
from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from riskbound.checks import InputError
from riskbound.cli import main
from riskbound.progress import Progress
from riskbound.tables import read_table
from riskbound.tables.frames import table_from_frame
from riskbound.tables.options import ReadOptions


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "t.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options).to_dict(as_series=False)

    return read


def test_columns_are_typed_where_nothing_is_lost(read):
    found = read(
        "n;price;day;zip;word;stray;id\n"
        "1;1.234,5;13.02.2024;007;NA;1;12345678901234567\n"
        "-;€2;?;12;north;x;12345678901234568\n"
    )
    assert found == {
        "n": [1, None],
        "price": [1234.5, 2],
        "day": [datetime(2024, 2, 13), None],
        "zip": ["007", "12"],
        "word": [None, "north"],
        "stray": ["1", "x"],
        "id": [12345678901234567, 12345678901234568],
    }


def test_the_header_is_found_without_a_name_to_look_for(read):
    with pytest.warns(UserWarning, match="Skipped 2 lines above the header"):
        assert read("Loans, 2024\n\na,b,c\n1,2,3\n") == {"a": [1], "b": [2], "c": [3]}
    assert read("x\n1,5\n2,5\n") == {"x": [1.5, 2.5]}
    assert read("1,5;2\n3;4,5\n", header=False) == {"column_1": [1.5, 3], "column_2": [2, 4.5]}


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ('x,y\n"1,234",a\n', {}, 'decimal="point" or decimal="comma"'),
        ("x\n01/02/2024\n", {}, 'dates="day-first"'),
        ("1\n2\n", {}, "header=False"),
        ("x\n1\n", {"decimal": ","}, "decimal must be one of 'point', 'comma'"),
        ("x\n1\n", {"encoding": "hex"}, "encoding must name a text encoding"),
        (b"x\nZ\xfcrich\n", {"encoding": "utf-8"}, r'Z\\xfcrich.*encoding="cp1252"'),
    ],
)
def test_messages_name_keywords(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_doubtful_labels_are_kept_with_a_warning(read):
    with pytest.warns(UserWarning, match=r'missing=\["NA"\]'):
        assert read("x\nNA\nEU\n") == {"x": ["NA", "EU"]}
    assert read("x\nNA\nEU\n", missing="NA") == {"x": [None, "EU"]}
    assert read("x\nNA\nEU\n", missing=[]) == {"x": ["NA", "EU"]}
    with pytest.warns(UserWarning, match='labels="loose"'):
        assert read("x\n3.1\n3.10\n") == {"x": ["3.1", "3.10"]}
    assert read("x\n3.1\n3.10\n", labels="loose") == {"x": [3.1, 3.1]}


@pytest.mark.parametrize(
    ("encoding", "cities"),
    [
        ("cp1252", ["Zürich", "Köln", "München"]),
        ("cp1252", ["Helsingør", "Køge", "Næstved", "São Tomé"]),
        ("cp1253", ["Αθήνα", "Πάτρα", "Θεσσαλονίκη"]),
        ("gbk", ["北京", "上海", "广州", "深圳"]),
        ("shift_jis", ["東京", "大阪", "さいたま", "名古屋"]),
    ],
)
def test_an_encoding_that_is_not_unicode_is_named(read, encoding, cities):
    content = "\n".join(["city", *cities * 20]).encode(encoding)
    with pytest.warns(UserWarning, match="If letters look wrong, give encoding"):
        assert read(content) == {"city": cities * 20}
    assert read(content, encoding=encoding) == {"city": cities * 20}


@pytest.mark.parametrize("sign", ["£", "€", "¥"])
@pytest.mark.parametrize("n_rows", [1, 2, 300])
@pytest.mark.parametrize("item", ["tea", "12.25", "2024-01-31"])
def test_prices_saved_by_windows_are_numbers(read, sign, n_rows, item):
    content = ("item,price\n" + f"{item},{sign}5\n" * n_rows).encode("cp1252")
    with pytest.warns(UserWarning, match="If letters look wrong"):
        assert read(content)["price"] == [5] * n_rows


@pytest.mark.parametrize(("encoding", "city"), [("iso8859-2", "Łódź"), ("cp1251", "Москва")])
def test_an_encoding_that_is_not_guessed_gets_a_note_and_can_be_named(read, encoding, city):
    content = f"city\n{city}\n".encode(encoding)
    with pytest.warns(UserWarning, match="If letters look wrong, give encoding"):
        read(content)
    assert read(content, encoding=encoding) == {"city": [city]}


@pytest.mark.parametrize(
    ("separator", "cells"),
    [
        ("\t", ['"big nut', "bolt", 'rod 5"', "tap"]),
        ("\t", ['"big nut', "bolt"]),
        ("\t", ['"Great" film', "bolt"]),
        (",", ['"Great" film', "bolt"]),
    ],
)
def test_quotation_marks_that_enclose_no_cell_are_text(read, separator, cells):
    rows = "".join(f"{at}{separator}{cell}\n" for at, cell in enumerate(cells))
    assert read(f"n{separator}part\n{rows}")["part"] == cells


def test_a_frame_from_a_file_gives_the_files_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    rows = [
        f"{rng.integers(9)},{rng.integers(99):02};{rng.integers(1, 29)}.0{rng.integers(1, 9)}.2024;"
        f"{rng.choice(['Côte', 'côte', 'north', 'N/A'])};{rng.choice(['1', '2', '-'])};"
        f"{rng.choice(['yes', 'no', '?'])}\n"
        for _ in range(200)
    ]
    (tmp_path / "t.csv").write_text("x;day;region;n;y\n" + "".join(rows), encoding="utf-8")
    read_table("t.csv").write_parquet("t.parquet")
    for name in ("csv", "parquet"):
        assert main(["fit", f"t.{name}", "--target=y", "--radius=0", f"--out={name}.json"]) == 0
    assert (tmp_path / "csv.json").read_text() == (tmp_path / "parquet.json").read_text()


def test_pandas_columns_are_read_without_pyarrow(monkeypatch):
    frame = pd.DataFrame(
        {
            0: pd.array([1, None], dtype="Int64"),
            "flag": pd.array([True, None]),
            "level": pd.Categorical(pd.Series(["a", None], dtype=object)),
            "time": pd.to_datetime(["2020-01-01 08:00", None]).tz_localize("Europe/Paris"),
            "day": [date(2020, 1, 1), None],
            "wait": pd.to_timedelta(["90s", None]),
            "mixed": [1, "a"],
            "text": pd.array(["a", None], dtype="string[python]"),
        }
    )
    monkeypatch.setattr("polars._dependencies._PYARROW_AVAILABLE", False)
    table = table_from_frame(frame, ReadOptions(), Progress())
    assert {name: table.flat(name)[0].to_list() for name in table.names} == {
        "0": [1, None],
        "flag": [True, None],
        "level": ["a", None],
        "time": [datetime(2020, 1, 1, 8), None],
        "day": [date(2020, 1, 1), None],
        "wait": [90, None],
        "mixed": ["1", "a"],
        "text": ["a", None],
    }
    with pytest.raises(InputError, match="the frame, row 1, column 'mixed': 'a' is not a number"):
        table.numbers("mixed")


@pytest.mark.parametrize(
    ("cells", "keys"),
    [
        (pd.array([True, None, False]), ["true", "", "false"]),
        (pd.array([True, True]), ["true", "true"]),
        (pd.array([2**64 - 1, None, 0], dtype="UInt64"), [str(2**64 - 1), "", "0"]),
        (pd.array([-128, 127], dtype="Int8"), ["-128", "127"]),
        (pd.Categorical(pd.array([None, None], dtype="Int64")), ["", ""]),
    ],
)
def test_nullable_columns_as_labels(cells, keys):
    table = table_from_frame(pd.DataFrame({"x": cells}), ReadOptions(), Progress())
    [forms] = table.labels("x").forms
    assert forms.by_row(pl.col("key")).tolist() == keys


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pl.DataFrame({"x": []}), "no rows"),
        (pd.DataFrame([[1, 2]], columns=[1, "1"]), "'1' twice"),
        ([[1]], "not list"),
    ],
)
def test_what_is_no_table_is_refused(frame, message):
    with pytest.raises(InputError, match=message):
        table_from_frame(frame, ReadOptions(), Progress())


def test_the_options_load_without_the_reader():
    code = "import sys, riskbound.tables.options; assert not {'numpy', 'polars'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(("dtype", "most"), [(pl.Date, 2**31 - 1), (pl.Datetime("us"), 2**63 - 1)])
def test_a_date_of_infinity_is_missing(dtype, most):
    frame = pl.DataFrame({"day": [0, most]}).cast(dtype)
    table = table_from_frame(frame, ReadOptions(), Progress())
    np.testing.assert_array_equal(table.dates("day")[0], [0, np.nan])
    assert len(table.labels("day").keys) == 1
