"""A table in many chunks, or in many files, gives what it gives in one."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from cli.chunking import assert_close, held_out
from polars.testing import assert_frame_equal

from riskbound import ChiSquare, CVaR, RobustClassifier, worst_case_bound

FIT = "fit t.csv --target late --radius 0.1 --json"


@pytest.fixture
def awkward(loans):
    """Return rows sorted by label, with a class, a category and a spelling that come late."""

    def awkward(seed=0):
        rows = np.arange(400)
        table = loans(seed=seed).sort("late")
        return table.with_columns(
            table["late"].scatter([7, 90], None),
            table["region"].scatter(rows[-30:], "isles").scatter(rows[300:310], "NORTH"),
            grade=np.where(rows > 380, "c", np.where(table["debt"] > 20, "a", "b")),
            day=pl.Series([f"{1 + row // 32:02}/{1 + row % 12:02}/2024" for row in rows]),
            fee=pl.Series([f"€{row % 17},{row % 7}" if row > 200 else "3" for row in rows]),
            row=rows,
            shop=rows % 40 + 100 * seed,
            loss=(table["debt"] / 50).round(3),
            other=table["age"] / 100,
        )

    return awkward


@pytest.mark.parametrize(
    "options",
    [
        "--target late --radius 0.1 --subgroups region grade --loss brier --share 0.3",
        "--target grade --radius 0.01 --drop debt loss",
        "--target age --units shop --subgroups region --cap 30 --share 0.5 --drop other",
        "--target late --ambiguity worst-group --subgroups region --l1-ratio 0.5 --drop loss",
    ],
)
def test_fit_predict_and_certify_do_not_depend_on_the_cuts(run, refusal, awkward, cut, options):
    awkward().write_csv("t.csv")
    awkward(1).write_csv("fresh.csv")
    certify = "certify whole.json fresh.csv --share 0.5 --json"
    predict = "predict whole.json fresh.csv --keep region row"
    whole = run(f"fit t.csv {options} --json --out whole.json"), run(certify), run(predict)
    cut()
    parts = run(f"fit t.csv {options} --json --out parts.json"), run(certify), run(predict)
    assert [one.err for one in parts] == [one.err for one in whole]
    first, second = (json.loads(Path(f"{name}.json").read_text()) for name in ("whole", "parts"))
    for field in ("features", "fingerprint", "target"):
        assert_close(second[field], first[field], rel=1e-13)
    for model in ("plain", "robust"):
        found, expected = (one[0].json[model]["mean"]["upper"] for one in (parts, whole))
        assert found == pytest.approx(expected, rel=1e-3)
    assert_close(parts[0].json["observed"], whole[0].json["observed"], rel=1e-2)
    assert_close(parts[1].json, whole[1].json)
    assert_frame_equal(parts[2].table, whole[2].table, rel_tol=1e-12)
    assert "largely training data" in refusal("certify whole.json t.csv")


def test_the_objective_is_that_of_the_fit_in_memory(run, loans, cut):
    table, train = loans().select("debt", "age", "late").sort("late"), ~held_out(400)
    table.write_csv("t.csv")
    X, y = table.drop("late").to_numpy()[train], table["late"].to_numpy()[train]
    X, signs = (X - X.mean(axis=0)) / X.std(axis=0), np.where(y == "yes", 1, -1)

    def objective(coef, intercept):
        losses = np.logaddexp(0, -signs * (X @ coef + intercept))
        return ChiSquare(0.1).worst_case(losses).value + coef @ coef / (2 * len(y))

    cut()
    run(FIT + " --terms linear --out model.json")
    saved = json.loads(Path("model.json").read_text())["predictor"]
    model = RobustClassifier(ChiSquare(0.1), tol=1e-12).fit(X, y)
    found = objective(np.array(saved["coefficients"][0]), saved["intercepts"][0])
    assert found == pytest.approx(objective(model.coef_[0], model.intercept_[0]), rel=1e-8)


@pytest.mark.parametrize(
    "command",
    [
        "bound t.csv --column loss --bounds 0 1 --side both --subgroups region --share 0.2",
        "bound t.csv --column fee --bounds 0 inf --units shop --subgroups grade",
        "compare t.csv --columns loss other --bounds 0 1 --subgroups region --share 0.2",
        "compare t.csv --columns loss other --bounds 0 inf --cap 0.5 --units shop",
        "certify t.csv --target late --probabilities loss --subgroups grade --loss brier",
        "certify t.csv --target other --predictions loss --report page.html",
    ],
)
def test_claims_do_not_depend_on_the_cuts(run, awkward, cut, command):
    awkward().write_csv("t.csv")
    whole = run(command, "--json")
    cut()
    parts = run(command, "--json")
    assert_close(parts.json, whole.json, rel=1e-9)
    assert parts.err == whole.err


def test_work_on_a_sample_says_so_and_leaves_the_certificate_alone(
    run, refusal, loans, monkeypatch
):
    loans(2_000).with_columns(shop=np.arange(2_000) // 4).write_csv("t.csv")
    monkeypatch.setattr("riskbound.table_model.holdout.slices._MOST_ROWS", 200)
    monkeypatch.setattr("riskbound.table_model.training._TUNED", 0)
    monkeypatch.setattr("riskbound.table_model.training._FEWEST_TUNED", 400)
    outcome = run("fit t.csv --target late --units shop --tune --report page.html --json")
    assert "certified on a random 200 of the 400 rows" in Path("page.html").read_text("utf-8")
    assert "Tuned on a random 400 of the 1,600 training rows" in outcome.err
    assert outcome.json["training"]["penalty"]["alpha"] == outcome.json["tuning"]["alpha"] / 4
    assert outcome.json["robust"]["mean"]["n"] == 100
    monkeypatch.setattr("riskbound.table_model.holdout.slices._MOST_ROWS", 10)
    assert "no weak spots" in run("fit t.csv --target late --units shop --report page.html").err
    loans(2_000).with_columns(late=np.arange(2_000) < 20).write_csv("t.csv")
    assert "nearly all of those are of one class" in refusal("fit t.csv --target late --tune")


def test_compare_bounds_each_models_worst_share(run, awkward):
    awkward().write_csv("t.csv")
    command = "compare t.csv --columns loss other --bounds 0 1 --share 0.2"
    result = run(command, "--json").json
    for key, name in [("tail_a", "loss"), ("tail_b", "other")]:
        alone = worst_case_bound(
            awkward()[name], CVaR(0.2), bounds=(0, 1), confidence_level=1 - 0.05 / 3
        )
        assert result[key]["upper"] == pytest.approx(alone.upper)
        assert result[key]["statement"] in run(command).out


@pytest.mark.xdist_group("cluster")
def test_a_cluster_fits_the_same_model(fitted, cluster_client):
    # Only a process of its own has no client but the command's.
    command = FIT.replace("t.csv", "train.csv") + f" --scheduler {cluster_client.scheduler.address}"
    arguments = [sys.executable, "-m", "riskbound", *command.split()]
    result = json.loads(subprocess.run(arguments, capture_output=True, check=True).stdout)
    assert_close(result["observed"], fitted["observed"], rel=1e-3)


def test_a_cluster_lost_during_the_fit_is_named(refusal, fitted, cluster_client, monkeypatch):
    def train_without_cluster(*arguments, with_plain, client):
        client.close()
        client.submit(int)

    monkeypatch.setattr("riskbound.table_model.holdout.fitting.train", train_without_cluster)
    address = cluster_client.scheduler.address
    message = refusal("fit fresh.csv --target late --out model.json --scheduler", address)
    assert f"{address} stopped answering" in message


def test_an_empty_scheduler_starts_no_cluster(refusal, fitted):
    assert "needs an address" in refusal("fit train.csv --target late --scheduler", "")


@pytest.mark.skipif(sys.platform == "win32", reason="needs limits on a file's size")
@pytest.mark.parametrize("out", ["p.csv", "p.csv.gz", "p.parquet"])
def test_an_output_that_outgrows_the_disk_leaves_the_old_one(attempt, fitted, out):
    import resource

    Path(out).write_text("old")
    before, limits = set(Path().iterdir()), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000, limits[1]))
    try:
        outcome = attempt("predict model.json fresh.csv --out", out)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (outcome.status, set(Path().iterdir()), Path(out).read_text()) == (2, before, "old")
    assert outcome.err.startswith(f"Error: {out}: File too large")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_saving_leaves_the_old_model_and_no_other_file(fitted, number):
    script = (
        "import os, signal, sys; from riskbound.cli import main\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"os.fsync = lambda file: signal.raise_signal({int(number)})\n"
        "sys.exit(main('fit fresh.csv --target late --out model.json'.split()))"
    )
    before = {path: path.read_bytes() for path in Path().iterdir()}
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert process.returncode == 128 + number
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
