from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from cli.chunking import joined

from riskbound.progress import Progress
from riskbound.tables.dates import look_like_dates
from riskbound.tables.frames import table_from_frame
from riskbound.tables.options import ReadOptions

TIMES = [datetime(2022, 1, 1) + timedelta(hours=37 * row) for row in range(600)]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2024-02-13", (2024, 2, 13)),
        ("2024/2/3", (2024, 2, 3)),
        ("13.02.2024", (2024, 2, 13)),
        ("2/13/69", (1969, 2, 13)),
        ("3-Feb-24", (2024, 2, 3)),
        ("Saturday, February 3rd, 2024", (2024, 2, 3)),
        ("2024-02-03T07:08:09.5+02:00", (2024, 2, 3, 7, 8, 9)),
        ("2/13/2024 12:30 AM", (2024, 2, 13, 0, 30)),
        ("2/13/2024 1:30 PM", (2024, 2, 13, 13, 30)),
    ],
)
def test_a_date_is_read_by_the_clock_as_written(cell, expected):
    frame = pl.DataFrame({"day": [cell, "N/A", None]})
    found = table_from_frame(frame, ReadOptions(), Progress()).dates("day")
    seconds = datetime(*expected, tzinfo=UTC).timestamp()
    np.testing.assert_array_equal(joined(found), [seconds, np.nan, np.nan])


@pytest.mark.parametrize("cell", ["45-67-89", "1.2.3", "10-20-3456-7", "may", "2024-02-30"])
def test_a_code_is_not_a_date(cell):
    assert not look_like_dates(pl.Series([cell] * 5))


def sales():
    effects = [(t.weekday() == 6) * 5 + (t.month == 12) * 3 + (t.hour == 8) * 2 for t in TIMES]
    return pl.DataFrame({"time": TIMES, "sales": np.arange(600) / 100 + effects})


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M", "%d/%m/%Y %H:%M:%S", "%m/%d/%y %I:%M %p"])
def test_the_trend_and_each_cycle_are_learnt_and_saved(run, form):
    sales().write_csv("t.csv", datetime_format=form)
    result = run("fit t.csv --target sales --alpha 1e-9 --out model.json --json").json
    assert result["columns"]["time"]["treatment"] == "dates (trend, month, weekday, hour)"
    sales().write_parquet("t.parquet")
    predicted = run("predict model.json t.parquet").table["prediction"]
    np.testing.assert_allclose(predicted, sales()["sales"], atol=1e-3)


def test_an_ambiguous_or_stray_date_is_named(run, refusal):
    sales().write_csv("t.csv")
    run("fit t.csv --target sales --out model.json")

    def predicted(cells, option=""):
        Path("new.csv").write_text(f"time\n{cells}\n")
        return f"predict model.json new.csv {option}"

    assert "line 2, column 'time': '01/02/2023' could have" in refusal(predicted("01/02/2023"))
    for option, meant in [("day-first", "2023-02-01"), ("month-first", "2023-01-02")]:
        assert run(predicted("01/02/2023", f"--dates {option}")).out == run(predicted(meant)).out
    assert "could have" in refusal(predicted("13/02/2023\n02/13/2023"))
    assert "line 3, column 'time': 'soon' is not a date" in refusal(predicted("2023-01-02\nsoon"))
