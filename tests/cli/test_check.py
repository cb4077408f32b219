"""Metrics, verdicts and comparisons of several models, as Python gives them."""

import html
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import riskbound as rb
from riskbound.report import Page

SCORED = "scored.csv --target late --probabilities p"


@pytest.fixture
def scored(loans):
    whole = loans(900)
    whole.write_csv("whole.csv")
    p = 1 / (1 + ((20 - pl.col("debt")) / 2).exp())
    table = whole.head(500).with_columns(p=p, w=pl.col("age") / 40, day=pl.int_range(500) % 170)
    table.write_csv("scored.csv")
    return table


def limits(found):
    if isinstance(found, dict) and "lower" in found:
        return [found["estimate"], found["lower"], found["upper"]]
    parts = found.values() if isinstance(found, dict) else found if isinstance(found, list) else []
    return [number for part in parts for number in limits(part)]


@pytest.mark.parametrize(
    ("shell", "python"),
    [
        ("--stratified whole.csv", lambda _: {"stratified": pl.read_csv("whole.csv")["late"]}),
        ("--class-shares YES=.1 no=0.9", lambda _: {"stratified": {"yes": 0.1, "no": 0.9}}),
        (
            "--weights w --max-weight 2",
            lambda table: {"sample_weight": table["w"], "max_weight": 2},
        ),
        ("--units day --threshold 0.3", lambda table: {"units": table["day"], "threshold": 0.3}),
        ("--positive no", lambda _: {"positive": "no"}),
    ],
)
def test_the_shell_gives_pythons_metrics_in_any_chunks(run, cut, scored, shell, python):
    names = ["precision", "brier"] + ["auc", "roc"] * ("w" not in shell and "day" not in shell)
    options = {"metrics": names, "subgroups": scored.select("region"), "gaps": True}
    expected = rb.certify_predictions(
        scored["late"], probabilities=scored["p"], **options | python(scored)
    )
    cut()
    found = run(f"certify {SCORED} --subgroups region --gaps --json {shell} --metrics", *names).json
    assert limits(found) == pytest.approx(limits(expected.to_dict()), abs=1e-7)
    assert found["metrics"]["precision"]["statement"] == expected.metrics["precision"].statement


@pytest.mark.parametrize("option", ["--probabilities", "--scores"])
def test_a_lone_column_is_the_positive_classs(run, refusal, scored, option):
    scored.with_columns(p_no=1 - pl.col("p")).write_csv("scored.csv")
    command = f"certify scored.csv --target late {option} p_no --threshold 0.6 --metrics recall"
    found = run(f"{command} --json").json["metrics"]["recall"]
    assert found["positive"] == "no"
    assert found["estimate"] == pytest.approx((scored.filter(late="no")["p"] <= 0.4).mean())
    if option == "--scores":
        assert "The scores are for class 'no'" in refusal(f"{command} --positive yes")


@pytest.mark.parametrize(
    ("limit", "verdict"), [(0.5, "passed"), (None, "undecided"), (1, "failed")]
)
def test_only_a_pass_is_true_and_every_verdict_heads_its_page(scored, limit, verdict):
    given = {"y": scored["late"], "probabilities": scored["p"]}
    limit = limit or rb.certify_predictions(**given, metrics="auc").metrics["auc"].estimate
    result = rb.check_requirements(None, None, requirements=f"auc >= {limit}", **given)
    assert bool(result) == (verdict == "passed")
    page = Page(requirements=result)
    assert f"<strong>{verdict.capitalize()}.</strong> Of 1 requirement" in page.to_html()
    assert page.to_dict()["requirements"]["verdict"] == verdict


def test_a_requirements_column_may_be_quoted(scored):
    table, text = scored.rename({"region": "the region"}), 'auc >= 0.5 by "the region"'
    checks = rb.check_requirements(None, table, "late", text, probabilities="p").checks
    assert {one.subgroup for one in checks} == {f"the region={one}" for one in scored["region"]}


def test_a_table_model_gets_every_metric_and_knows_its_training_rows(run, refusal, fitted):
    model, fresh = rb.load_model("model.json"), pl.read_csv("fresh.csv")
    whole = pl.concat([fresh, pl.read_csv("train.csv")])
    whole.write_csv("whole.csv")
    for shell, python in [
        (
            "--metrics auc recall mcc calibration_error",
            {"metrics": ["auc", "recall", "mcc", "calibration_error"]},
        ),
        ("--threshold 0.4 --positive no", {"threshold": 0.4, "positive": "no"}),
        ("--stratified whole.csv --loss brier", {"stratified": whole["late"], "loss": "brier"}),
    ]:
        found = run(f"certify model.json fresh.csv --json {shell}").json
        assert limits(found) == pytest.approx(
            limits(rb.certify(model, fresh, "late", **python).to_dict())
        )
    assert "training" in refusal("check model.json train.csv --require auc>=0.6")
    for call in (
        lambda rows: rb.certify(model, rows, "late", metrics="auc"),
        lambda rows: rb.check_requirements(model, rows, "late", "auc >= 0.6"),
        lambda rows: rb.compare_models({"a": model, "b": model}, rows, "late"),
        lambda rows: rb.report_page(model, rows, "late", metrics="auc"),
    ):
        call(fresh)
        with pytest.raises(rb.InputError, match="training"):
            call(pl.read_csv("train.csv"))


def test_scores_are_the_positive_classs(run, scored):
    scored.with_columns(late=pl.col("late").replace({"yes": "bad", "no": "good"})).write_csv(
        "t.csv"
    )
    command = "certify t.csv --target late --scores debt --json"
    last, bad = (
        run(command).json["metrics"]["auc"],
        run(command + " --positive BAD").json["metrics"]["auc"],
    )
    assert (last["positive"], bad["positive"]) == ("good", "bad")
    assert bad["estimate"] == pytest.approx(1 - last["estimate"])
    assert bad["estimate"] > 0.8


@pytest.mark.parametrize(("limit", "status"), [(0.7, 0), (0.99, 1), (0.88, 3)])
def test_the_exit_status_is_the_verdict(attempt, scored, limit, status):
    Path("policy.txt").write_text("recall >= 0.5 by REGION  # every one\n")
    done = attempt(f"check {SCORED} --json --requirements policy.txt --require", f"auc >= {limit}")
    texts = [f"auc >= {limit}", "recall >= 0.5 by region"]
    expected = rb.check_requirements(None, scored, "late", texts, probabilities="p")
    assert (done.status, done.json["verdict"]) == (status, expected.verdict)
    assert limits(done.json) == pytest.approx(limits(expected.to_dict()))


def test_a_failed_check_still_writes_its_page_with_the_verdict_first(attempt, scored):
    scored.rename({"region": "<b>r"}).write_csv("scored.csv")
    command = f"check {SCORED} --stratified whole.csv --report page.html --require"
    assert attempt(command, "auc > 0.99", "gap(recall) < 0.5 by <b>r").status == 1
    page = Path("page.html").read_text("utf-8")
    assert "<b>r" not in page
    parts = [
        "Failed.",
        "by <b>r",
        "<h2>Metrics",
        "<h2>Gaps",
        "<h2>Curves",
        "whole.csv",
        "Signature",
    ]
    places = list(map(html.unescape(page).index, parts))
    assert places == sorted(places)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "Give --require"),
        ("--require auc", "not a requirement"),
        ("--requirements absent.txt", "absent.txt"),
        ("--require auc>0.7 --units day", "proved with --units"),
        ("--require f1>0.7 --weights w", "--max-weight together"),
        ("--require f1>0.7 --weights age --max-weight 2", "line 2, column 'age'"),
        ("--require f1>0.7 --positive maybe", "the classes are"),
        ("--require f1>0.7 --class-shares yes", "pairs such as"),
        ("--require f1>0.7 --threshold 50", "--threshold must be"),
        ("--require rmse<1", "rmse is for a quantity"),
    ],
)
def test_a_mistake_is_no_verdict(refusal, scored, options, message):
    assert message in refusal(f"check {SCORED} --report page.html {options}")


def test_several_models_wide_or_long(run, refusal, cut):
    random = np.random.default_rng(0)
    wide = pl.DataFrame(
        {name: random.random(300) < p for name, p in {"a": 0.5, "b": 0.9, "c": 0.6}.items()}
    )
    wide = wide.with_columns(q=pl.int_range(300), topic=pl.int_range(300) % 2)
    long = wide.unpivot(index=["q", "topic"], variable_name="model").sample(
        fraction=1, shuffle=True, seed=0
    )
    wide.write_csv("wide.csv")
    long.write_csv("long.csv")
    cut()
    options = " --higher-is-better --subgroups topic --json"
    by_columns = run("compare wide.csv --columns a b c" + options).json
    command = "compare long.csv --column value --by model --units q"
    by_rows = run(command + options + " --report page.html").json
    assert by_columns["winner"] == by_rows["winner"] == "b"
    assert limits(by_rows) == pytest.approx(limits(by_columns))
    assert "b minus a" in Path("page.html").read_text("utf-8")
    assert run("compare wide.csv --columns a b --higher-is-better").out.startswith(
        "'b' is certified to have the higher"
    )
    assert run("compare wide.csv --columns a c --margin 0.3 --json").json["no_worse"] == ["a", "c"]
    long.slice(1).write_csv("long.csv")
    assert "has no row for 1 of the 300 units" in refusal(command)
    assert "Give --columns" in refusal("compare long.csv --column value --by model")


@pytest.mark.parametrize("option", ["--probabilities", "--scores"])
def test_single_precision_scores_meet_a_threshold_that_they_equal(run, option):
    p = pl.Series([0.7, 0.1, 0.1, 0.9] * 10, dtype=pl.Float32)
    pl.DataFrame({"y": [1, 1, 0, 0] * 10, "p": p}).write_parquet("t.parquet")
    command = f"certify t.parquet --target y {option} p --threshold 0.7 --metrics recall --json"
    assert run(command).json["metrics"]["recall"]["estimate"] == 0.5


def test_a_subgroup_with_no_positives_comes_with_a_way_forward(attempt, run):
    late = [1] * 200 + [0] * 203
    frame = pl.DataFrame({"late": late, "said": late, "home": ["own", "rent"] * 200 + [None] * 3})
    frame.with_columns(merged=pl.col("home").fill_null("rent")).write_csv("t.csv")
    check = "check t.csv --target late --predictions said --report page.html --require"
    for requirement in ("recall >= 40% by", "gap(recall) <= 0.2 by"):
        stuck = attempt(check, f"{requirement} home")
        assert stuck.status == 3
        assert "A vacuous bound cannot pass" in stuck.out
        assert "A vacuous bound cannot pass" in Path("page.html").read_text("utf-8")
        assert "vacuous" not in run(check, f"{requirement} merged").out


@pytest.mark.parametrize(("limits", "said"), [("> >", "passing"), ("< <", "failing")])
def test_the_guarantee_speaks_only_of_bounds_that_are_there(attempt, limits, said):
    pl.DataFrame({"late": [0, 1] * 100, "said": [0, 1] * 100}).write_csv("t.csv")
    first, second = limits.split()
    check = f"check t.csv --target late --predictions said --require recall{first}.5 f1{second}.5"
    text = attempt(check).out
    assert [word for word in ("passing", "failing") if word in text] == [said]
