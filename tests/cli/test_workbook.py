import sys
from datetime import date
from pathlib import Path

import polars as pl
import pytest
from xlsxwriter import Workbook

from riskbound.progress import Progress
from riskbound.tables.options import ReadOptions
from riskbound.tables.reading import open_table


def test_a_workbook_gives_the_same_result_as_csv(run, refusal, fitted, loans):
    with Workbook("t.xlsx") as book:
        book.add_worksheet("Cover").write("A1", "Exported on Monday")
        sheet = book.add_worksheet("Loans")
        sheet.write("B2", "Loans, 2024")
        loans().write_excel(book, sheet, position="B4")
        loans(seed=1).write_excel(book, "Fresh")
    outcome = run("fit t.xlsx --target late --radius 0.1 --json")
    assert outcome.json == fitted
    assert "Read the sheet 'Loans'" in outcome.err
    assert run("predict model.json t.xlsx --sheet fresh").out == (
        run("predict model.json fresh.csv").out
    )
    assert "It has Cover, Loans, Fresh" in refusal("predict model.json t.xlsx --sheet x")
    assert "row 5, column 'late'" in refusal("bound t.xlsx --column late --bounds 0 1")


def test_cells_keep_their_digits_and_their_kind():
    cells = {
        "x": [1.23456789012e-7, 1.169, 850],
        "code": ["007"] * 3,
        "typed": "0,5",
        "day": date(1970, 1, 2),
    }
    pl.DataFrame(cells).write_excel("t.xlsx")
    table = open_table(Path("t.xlsx"), ["x"], ReadOptions(), Progress())
    assert table.numbers("typed")[0][0] == 0.5
    assert table.numbers("x")[0] == pytest.approx(cells["x"], rel=1e-14, abs=0)
    assert (table.flat("code")[0][0], table.dates("day")[0][0]) == ("007", 86_400)


def test_a_missing_extra_names_its_install_command(refusal, loans, monkeypatch):
    loans().write_excel("t.xlsx")
    monkeypatch.setitem(sys.modules, "fastexcel", None)
    assert 'pip install ".[excel]"' in refusal("fit t.xlsx --target late")


@pytest.mark.parametrize("date_1904", [False, True])
def test_times_and_durations_are_seconds(date_1904):
    with Workbook("t.xlsx", {"date_1904": date_1904}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["time", "duration", "day"])
        for column, form in enumerate(["hh:mm", "[h]:mm"]):
            days = [0.25, 0.5 + 2 * column]
            sheet.write_column(1, column, days, book.add_format({"num_format": form}))
        sheet.write_column(1, 2, [date(1970, 1, 2)] * 2, book.add_format({"num_format": "d/m/yy"}))
    table = open_table(Path("t.xlsx"), [], ReadOptions(), Progress())
    assert table.numbers("time")[0].tolist() == [21_600, 43_200]
    assert table.numbers("duration")[0].tolist() == [21_600, 216_000]
    assert table.dates("day")[0].tolist() == [86_400] * 2
