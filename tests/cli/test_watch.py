from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from riskbound import Monitor

WATCH = "watch log.csv --target y --predictions said --task classify"


@pytest.fixture
def log():
    """Four months from January, with more errors in the last two."""
    rng = np.random.default_rng(0)
    days = pl.Series(
        [date(2025, 1, 1) + timedelta(days=int(d)) for d in rng.integers(120, size=6000)]
    )
    y = rng.random(6000) < 0.4
    said = y ^ (rng.random(6000) < np.where(days.dt.month() > 2, 0.12, 0.04))
    columns = {"day": days, "month": days.dt.month(), "y": 1 * y, "said": 1 * said}
    frame = pl.DataFrame(columns | {"site": rng.choice(["<b>", "$x"], 6000), "x": rng.random(6000)})
    frame.write_csv("log.csv")
    return frame


def evidence(history):
    return [one["evidence"] for one in history["periods"]]


def test_the_shell_agrees_with_python(attempt, log):
    found = attempt(f"{WATCH} --time day --every month --limit 0.06 --subgroups site --json")
    monitor = Monitor(0.06)
    for _, rows in log.sort("month").group_by("month", maintain_order=True):
        monitor.update(rows["y"] != rows["said"], subgroups=rows[["site"]])
    assert (found.status, found.json["overall"]["alarm_period"]) == (1, "2025-03")
    assert evidence(found.json["overall"]) == pytest.approx(evidence(monitor.to_dict()["overall"]))
    for name, history in monitor.to_dict()["subgroups"].items():
        assert evidence(found.json["subgroups"][name]) == pytest.approx(evidence(history))


def test_a_rate_is_watched_on_its_own_rows_and_in_its_own_direction(attempt, log):
    found = attempt(f"{WATCH} --time month --metrics recall --limit 0.93 --json")
    positives = log.filter(y=1).group_by("month").agg(pl.len(), pl.mean("said")).sort("month")
    periods = found.json["overall"]["periods"]
    assert [(one["n"], one["mean"]) for one in periods] == positives[:, 1:].rows()
    assert "has been below 0.93" in found.json["statement"]
    assert attempt(f"{WATCH} --time month --metrics recall --limit 0.8").status == 0


@pytest.mark.parametrize(
    ("cells", "options", "labels"),
    [
        (["2024-12-30", "2024-12-29", "2025-01-05"], "--every week", ["2024-W52", "2025-W01"]),
        (["2024-04-01", "2024-03-31"], "--every quarter", ["2024-Q1", "2024-Q2"]),
        (["2024-01-02 23:59", "2024-01-02 00:00"], "", ["2024-01-02"]),
        (["2024-10", "2024-9", "2023-11"], "", ["2023-11", "2024-9", "2024-10"]),
        (["May", "June", "July", "may", "May"], "", ["May", "June", "July"]),
        (["10", "9", "9.0"], "", ["9", "10"]),
    ],
)
def test_periods(run, cells, options, labels):
    frame = pl.DataFrame({"when": cells * 2, "y": [0] * len(cells) + [1] * len(cells)})
    frame.with_columns(said="y").write_csv("log.csv")
    periods = run(f"{WATCH} --time when --limit 0.5 --json {options}").json["overall"]["periods"]
    assert [one["period"] for one in periods] == labels


def test_a_state_carries_the_monitor_from_run_to_run(attempt, refusal, log):
    command = f"{WATCH} --time day --every month --units day --limit 0.06 --json"
    whole, statuses = attempt(command).json, []
    for month in range(1, 5):
        log.filter(month=month).write_csv("log.csv")
        statuses.append((last := attempt(f"{command} --state state.json")).status)
    assert last.json == whole == Monitor.load("state.json").to_dict()
    assert statuses == [0, 0, 1, 1]
    assert "already seen 1 period" in refusal(f"{command} --state state.json")
    for old, new in [("0.06", "0.07"), ("month", "year"), ("--units day", "")]:
        assert "was started with" in refusal(f"{command.replace(old, new)} --state state.json")


def test_a_model_file_and_its_page(run, attempt, refusal, log):
    log.filter(pl.col("month") == 1).write_csv("old.csv")
    log.filter(pl.col("month") > 1).write_csv("new.csv")
    command = "watch model.json new.csv --time month --limit 0.06 --subgroups site --state s.json"
    run("fit old.csv --target y --drop day month --out model.json")
    assert attempt(f"{command} --report page.html").status == 1
    page = Path("page.html").read_text()
    assert page.count("<img") == 2
    assert "site=&lt;b&gt;" in page
    assert "<b>" not in page
    run("fit old.csv --target y --drop day month --out model.json --seed 1")
    assert "started with the model" in refusal(command)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--time day --limit 0.5 --metrics f1", "No monitor is proved for f1"),
        ("--time day --limit 0.5 --metrics recall precision", "watches one metric"),
        ("--time day --limit 6", "--limit must be"),
        ("--time month --limit 0.5 --every week", "needs whole dates"),
        ("--time when --limit 0.5", "'when'"),
        ("--time day --limit 0.5 --share 0.1", "takes no --share"),
        ("--time day --limit 0.5 --state log.csv", "overwrite an input"),
        ("--limit 0.5", "--time"),
    ],
)
def test_refusals(refusal, log, options, message):
    assert message in refusal(f"{WATCH} {options}")


def test_a_named_shift(run, refusal, log):
    command = "certify log.csv --target y --predictions said --task classify --json --shift 4=0.5"
    shifted = run(f"{command} --shift-by MONTH").json["shifted"]
    rates = [
        (rows["y"] != rows["said"]).mean()
        for rows in log.with_columns(is_last=pl.col("month") == 4).partition_by("is_last")
    ]
    assert shifted["estimate"] == pytest.approx(np.mean(rates))
    assert "--shift-by" in refusal(command)
    assert "each label once" in refusal(f"{command} 4=0.2 --shift-by month")


def test_a_loss_with_no_limit_needs_a_cap(run, refusal, log):
    command = "watch log.csv --target x --predictions y --time month --limit 0.6"
    assert "the mean absolute error has none. Give --cap" in refusal(command)
    said = " ".join(run(f"{command} --cap 1").out.split())
    assert "No alarm" in said
    assert "every possible value, after capping, is at least 0 and at most 1" in said
