import os
import re
import subprocess
import sys
import threading
from importlib.metadata import version
from pathlib import Path

import polars as pl
import pytest

from riskbound.progress import ProgressBar
from riskbound.solver import fit_linear


def test_help_and_version(run):
    for command in ("demo", "fit", "predict", "certify", "bound"):
        assert command in run("--help").out
        assert f"riskbound {command}" in run(command, "--help").out
    assert run("--version").out.strip() == version("riskbound")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fitt", "fitt"),
        ("fit t.csv", "--target"),
        ("fit t.csv --target y --radius wide", "wide"),
        ("fit t.csv --target y --colour", "--colour"),
        ("fit t.csv --target y", "t.csv: No such file"),
        ("bound . --column y", "is a folder with no file ending in .csv"),
    ],
)
def test_a_mistyped_command_is_one_message(refusal, command, message):
    assert message in refusal(command)


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ("--help", {"numpy", "polars"}),
        ("predict model.json fresh.csv", {"scipy", "sklearn"}),
        ("certify model.json fresh.csv", {"sklearn"}),
        ("fit train.csv --target late", {"sklearn", "matplotlib", "dask", "distributed"}),
        ("bound fresh.csv --column age --bounds 0 100", {"sklearn"}),
    ],
)
def test_a_command_imports_only_what_it_needs(fitted, command, unwanted):
    arguments = [sys.executable, "-X", "importtime", "-m", "riskbound", *command.split()]
    log = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    imported = set(re.findall(r"\| +(\w+)", log))
    assert "cyclopts" in imported
    assert not imported & unwanted


@pytest.mark.parametrize("command", ["predict model.json fresh.csv", "--version"])
def test_a_closed_pipe_is_quiet(fitted, command):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = [sys.executable, "-m", "riskbound", *command.split()]
    process = subprocess.run(arguments, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert process.returncode != 0
    assert [line for line in process.stderr.splitlines() if not line.endswith(b"...")] == []


def test_an_interrupt_is_quiet_and_leaves_no_file(attempt, fitted, monkeypatch):
    def interrupt(descriptor):
        raise KeyboardInterrupt

    monkeypatch.setattr("os.fsync", interrupt)
    before = set(Path().iterdir())
    outcome = attempt("fit train.csv --target late --out other.json")
    assert (outcome.status, outcome.out, outcome.err) == (130, "", "")
    assert set(Path().iterdir()) == before


def test_a_fit_that_stops_short_says_so(run, fitted, monkeypatch):
    def one_step(objective, **options):
        return fit_linear(objective, **options | {"max_iter": 1})

    monkeypatch.setattr("riskbound.linear.fitting.fit_linear", one_step)
    outcome = run("fit train.csv --target late --json")
    assert outcome.json["rows"] == fitted["rows"]
    assert outcome.err.startswith("Note: The fit did not converge")


def test_users_text_stays_text(run, refusal, loans):
    text = "[bold]\x1b[2J\u202e[/x]\nRows: 9"
    for seed, file in enumerate(["t.csv", "fresh.csv"]):
        table = loans(seed=seed).with_columns(pl.col("region", "late") + text)
        table.rename({"region": text}).write_csv(file)
    outputs = [
        run("fit t.csv --target late --out model.json --subgroups", text).out,
        run("certify model.json fresh.csv").out,
        run("bound t.csv --column age --bounds 0 99 --subgroups", text).out,
        refusal("fit t.csv --target absent"),
    ]
    assert not any("\nRows: 9" in output for output in outputs)
    for output in [*outputs, run("predict model.json t.csv").out]:
        assert r"[bold]\x1b[2J\u202e[/x]" in output
        assert not set(output) & {"\x1b", "\u202e"}


def test_long_work_names_its_step(monkeypatch):
    told, done = [], threading.Event()
    monkeypatch.setattr("riskbound.progress._QUIET_SECONDS", 0)
    monkeypatch.setattr("builtins.print", lambda text, file: (told.append(text), done.set()))
    with ProgressBar().step("Fitting"):
        done.wait(60)
    assert told == ["Fitting..."]


def test_the_demo_finds_the_true_pair_and_beats_a_linear_model(run):
    out = run("demo").out
    constant, linear, plain = map(float, re.search(r"\nmean +(\S+) +(\S+) +(\S+)", out).groups())
    assert plain < 0.8 * linear < 0.8 * constant
    assert "distance × vehicle" in out
    assert "With 95% confidence the error rate is at most" in out


def in_shell(command, **environment):
    line = f"{sys.executable} -m riskbound {command}"
    return subprocess.run(line, shell=True, capture_output=True, env=os.environ | environment)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("redirection", ["> /dev/full", ">&-"])
def test_output_that_cannot_be_printed_changes_no_file(fitted, redirection):
    before = Path("model.json").read_bytes()
    process = in_shell(f"fit fresh.csv --target late --out model.json {redirection}")
    assert process.returncode == 2
    assert process.stderr.splitlines()[-1].startswith(b"Error: ")
    assert Path("model.json").read_bytes() == before


def test_redirected_output_is_utf_8_whatever_the_locale(fitted, loans):
    loans(5).with_columns(city=pl.lit("Łódź")).write_csv("t.csv")
    process = in_shell("predict model.json t.csv --keep city", PYTHONIOENCODING="cp1252")
    assert "Łódź," in process.stdout.decode()


def test_an_interrupt_while_starting_is_quiet():
    program = (
        "import sys\n"
        "class Interrupt:\n"
        "    def find_spec(name, *more):\n"
        "        if name == 'cyclopts': raise KeyboardInterrupt\n"
        "sys.meta_path.insert(0, Interrupt)\n"
        "from riskbound.cli import main\n"
        "sys.exit(main(['--help']))"
    )
    process = subprocess.run([sys.executable, "-c", program], capture_output=True)
    assert (process.returncode, process.stderr) == (130, b"")


def test_a_bug_is_not_shown_as_the_users_mistake(attempt, fitted, monkeypatch):
    monkeypatch.setattr("riskbound.table_model.training.build_problem", lambda *a, **k: int("x"))
    with pytest.raises(ValueError, match="invalid literal"):
        attempt("fit train.csv --target late")
