import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from riskbound.cli import main


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def table(self):
        return pl.read_csv(self.out.encode())


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Progress lines depend on the machine's speed, which no test may.
    monkeypatch.setattr("riskbound.progress._QUIET_SECONDS", 3600)


@pytest.fixture
def attempt(capsys):
    """Run a command. The first argument is split at spaces, and the others are passed whole."""

    def attempt(command, *more):
        status = main([*command.split(), *map(str, more)])
        return Outcome(status, *capsys.readouterr())

    return attempt


@pytest.fixture
def run(attempt):
    """Run a command that must succeed."""

    def run(*command):
        outcome = attempt(*command)
        assert outcome.status == 0, outcome.err
        return outcome

    return run


@pytest.fixture
def refusal(attempt):
    """Return the one message of a command that must fail without touching any file."""

    def files():
        return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}

    def refusal(*command):
        before = files()
        outcome = attempt(*command)
        assert (outcome.status, outcome.out) == (2, "")
        assert outcome.err.startswith("Error: ")
        assert outcome.err.count("\n") == 1
        assert files() == before
        return outcome.err

    return refusal


@pytest.fixture
def loans():
    """Return independent rows with numbers, missing cells, categories and a noisy label."""

    def loans(n=400, seed=0):
        rng = np.random.default_rng(seed)
        debt, age = rng.normal(20, 5, n).round(2), rng.integers(18, 80, n)
        region = rng.choice(["north", "south", "côte"], n)
        score = (debt - 20) / 2 - (age - 50) / 15 + (region == "south") + rng.logistic(size=n)
        return pl.DataFrame(
            {
                "debt": debt,
                "age": age,
                "income": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(8, 0.3, n).round(1)),
                "region": region,
                "late": np.where(score > 0, "yes", "no"),
            }
        ).fill_nan(None)

    return loans


@pytest.fixture
def fitted(run, loans):
    """Write train.csv and fresh.csv, fit model.json, and return what `fit` printed as JSON."""
    loans().write_csv("train.csv")
    loans(seed=1).write_csv("fresh.csv")
    return run("fit train.csv --target late --radius 0.1 --out model.json --json").json


@pytest.fixture
def cut(monkeypatch):
    """Call it to have later commands work in tiny chunks, which are all on disk."""

    def cut(rows=140):
        for name, value in {
            "tables.reading.MOST_ROWS": rows,
            "tables.reading._MEMORY": 0,
            "tables.chunks.base._ROWS_JOINED": 2 * rows,
            "table_model.training._WHOLE": 0,
            "table_model.training._BLOCK": 50_000,
            "table_model.training._BLOCKS_IN_MEMORY": 0,
        }.items():
            monkeypatch.setattr(f"riskbound.{name}", value)
        monkeypatch.setattr("riskbound.parts.spill._SMALLEST_ON_DISK", 0)

    return cut
