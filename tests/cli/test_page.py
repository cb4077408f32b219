import hashlib
import html
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.stats import beta


def page():
    return html.unescape(Path("page.html").read_text(encoding="utf-8"))


def test_fits_page_shares_the_level_and_repeats_the_notes(run, loans):
    table = loans()
    table.with_columns(table["late"].scatter(4, None)).write_csv("t.csv")
    result = run("fit t.csv --target late --tune --report page.html --json").json
    mean = result["robust"]["mean"]
    errors = round(mean["estimate"] * mean["n"])
    assert mean["upper"] == pytest.approx(beta.ppf(1 - 0.05 / 4, errors + 1, mean["n"] - errors))
    digest = hashlib.sha256(Path("t.csv").read_bytes()).hexdigest()
    for text in (mean["statement"], digest, "1 row with no target", result["tuning"]["summary"]):
        assert text in page()


def test_weak_spots_use_the_columns_as_the_table_has_them(run, fitted, loans):
    table = loans(2_000, seed=2)
    is_odd = (pl.col("age") > 60) & (pl.col("region") == "north")
    late = pl.when(is_odd).then(pl.lit("yes")).otherwise("late")
    table.with_columns(late=late).write_csv("t.csv")
    run("certify model.json t.csv --report page.html")
    assert "age > 60" in page()
    assert "region = north" in page()


def test_a_table_of_predictions_is_sliced_by_its_other_columns_as_text(run):
    sites = np.resize(["<script>a</script>", "b"], 400)
    y = np.arange(400) % 3 == 0
    pl.DataFrame({"y": y, "p": y ^ (sites != "b"), "site": sites}).write_csv("t.csv")
    run("certify t.csv --target y --predictions p --report page.html")
    assert "site = <script>a</script>" in page()
    assert "<script>" not in Path("page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--report fresh.csv", "ends in .html"),
        ("--report a.html --out a.html", "the same file"),
        ("--report nowhere/page.html", "--report nowhere/page.html is in a folder that does not"),
    ],
)
def test_a_page_replaces_no_other_file(refusal, fitted, options, message):
    assert message in refusal(f"fit train.csv --target late {options}")


def test_fits_page_names_the_columns_and_gives_the_difference_as_a_rate(run, fitted):
    run("fit train.csv --target late --drop income --radius 0.1 --report page.html")
    assert "Left out (named in --drop): income." in page()
    assert "“robust” gives the worst training rows more weight, and is the one that is" in page()
    assert re.search(r"that of “robust” is between \S+% and \S+%", page())


def test_bounds_page_holds_what_it_prints(run, refusal, fitted):
    command = "bound fresh.csv --column age --bounds 0 99 --share 0.2 --subgroups region"
    result = run(command + " --report page.html --json").json
    assert result == run(command + " --json").json
    digest = hashlib.sha256(Path("fresh.csv").read_bytes()).hexdigest()
    for text in (result["statement"], result["tail"]["statement"], "region=côte", digest):
        assert text in page()
    assert "ends in .html" in refusal(command + " --report train.csv")
