from pathlib import Path

import numpy as np
import polars as pl
import pytest

from riskbound import CVaR, mean_bound, worst_case_bound
from riskbound.audit import certify_losses


@pytest.mark.parametrize(
    ("cells", "options", "upper"),
    [
        (["0"] * 12, "--bounds 0 1", 0.220922),
        (["FALSE"] * 12, "", 0.220922),
        (["0"] * 1_068 + ["1"] * 122, "--bounds 0 1", 0.118143),
        (["0,1", "0,2", "0,3", "0,4", "0,5"], "--bounds 0 1", 0.6235526),
    ],
)
def test_known_bounds(run, cells, options, upper):
    Path("t.csv").write_text("\n".join(["x", *cells]))
    result = run(f"bound t.csv --column x --json {options}").json
    assert result["upper"] == pytest.approx(upper, abs=1e-6)


@pytest.mark.parametrize("bounds", [(-5, 5), (-np.inf, np.inf)])
def test_two_sides_agree_with_the_library(run, bounds):
    values = np.random.default_rng(0).normal(size=300)
    pl.DataFrame({"x": values}).write_parquet("t.parquet")
    command = "bound t.parquet --column x --side both --confidence-level 0.9 --json --bounds"
    result = run(command, *bounds).json
    expected = mean_bound(values, bounds=bounds, side="both", confidence_level=0.9)
    assert (result["lower"], result["upper"]) == (expected.lower, expected.upper)


def test_subgroups_and_units_agree_with_the_library(run):
    rng = np.random.default_rng(0)
    values, sites, units = rng.random(300), rng.choice(["a", "b"], 300), rng.integers(60, size=300)
    pl.DataFrame({"x": values, "site": sites, "day": units}).write_csv("t.csv")
    command = "bound t.csv --column x --bounds 0 1 --subgroups site --units day"
    expected = certify_losses(values, loss="brier", subgroups={"site": sites}, units=units)
    result = run(command + " --json").json
    assert result["upper"] == pytest.approx(expected.mean.upper)
    assert {key: one["upper"] for key, one in result["subgroups"].items()} == pytest.approx(
        {key: one.upper for key, one in expected.subgroups.items()}
    )
    assert "the mean of x averaged over units in subgroup site=b is at most" in run(command).out


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("x\n0\n1\n", "", "Give --bounds LOW HIGH"),
        ("x\n0\n1.5\n", "--bounds 0 1", "line 3, column 'x': '1.5' is outside --bounds 0 1"),
        ("x,y\n0,a\n,b\n", "--bounds 0 1", "line 3, column 'x': an empty cell is missing"),
        ('x\n0\n""\n1\n', "--bounds 0 1", "line 3, column 'x': an empty cell is missing"),
        ("x\n0\nNaN\n", "--bounds 0 1", "line 3, column 'x': 'NaN' is missing"),
        ("x\ntrue\nmaybe\n", "", "line 3, column 'x': 'maybe' is neither true nor false"),
    ],
)
def test_no_value_is_dropped_and_no_range_is_guessed(refusal, text, options, message):
    Path("t.csv").write_text(text)
    assert message in refusal(f"bound t.csv --column x {options}")


def test_a_share_and_a_cap_agree_with_the_library(run, refusal):
    values = np.random.default_rng(0).exponential(size=300)
    pl.DataFrame({"x": values}).write_csv("t.csv")
    command = "bound t.csv --column x --bounds 0 inf --cap 3 --share 0.2"
    given = {"bounds": (0, np.inf), "cap": 3, "confidence_level": 0.975}
    result = run(command + " --json").json
    assert result["upper"] == pytest.approx(mean_bound(values, **given).upper)
    tail = worst_case_bound(values, CVaR(0.2), **given)
    assert result["tail"]["upper"] == pytest.approx(tail.upper)
    assert "95% confidence the mean of x (capped at 3) over the worst 20%" in run(command).out
    assert "--side upper or both" in refusal(command + " --side lower")


@pytest.mark.parametrize("last", ["Average,3", "Total,9\nMean,3", "avg,3\nSum,9"])
def test_rows_of_averages_and_totals_are_not_data(run, last):
    Path("t.csv").write_text(f"name,x\na,1\nb,2\nc,6\n{last}\n")
    result = run("bound t.csv --column x --bounds 0 10 --json")
    assert (result.json["n"], result.json["estimate"]) == (3, 3)
    assert "Skipped the row of averages" in result.err


def test_a_number_among_percentages_is_a_fraction_or_refused(run, refusal):
    command = "bound t.csv --column x --bounds 0 10 --json"
    Path("t.csv").write_text("x\n5%\n0.07\n0\n")
    assert run(command).json["estimate"] == pytest.approx(0.04)
    Path("t.csv").write_text("x\n5%\n7\n0\n")
    assert "line 3, column 'x': '7' has no % sign" in refusal(command)
