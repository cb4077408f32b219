"""Commands, run in this process, and a few in a new one to time their start."""

import contextlib
import io
import pickle
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from command_scale import PROGRAM
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from riskbound.cli import main

from .cases import NO_INPUT, Floor, Peer, case, sized
from .inputs import heavy_tails, pareto_losses, random, rare_labels

FOLDER = tempfile.TemporaryDirectory()
MODEL, OUT = Path(FOLDER.name, "model.json"), Path(FOLDER.name, "out.csv")


def mixed_table(n):
    """Two files, to fit and to certify, with gaps, rare categories and two columns of losses."""
    X, y = heavy_tails(2 * n, 12)
    X[random().random(X.shape) < 0.02] = np.nan
    (losses,) = pareto_losses(2 * n)
    table = pl.DataFrame(X.round(5)).fill_nan(None)
    table = table.with_columns(
        region=rare_labels(2 * n), a=losses, b=losses[::-1], y=np.array(["no", "yes"])[y]
    )
    paths = [Path(FOLDER.name, f"{part} {n}.csv") for part in ("train", "test")]
    for path, rows in zip(paths, table.iter_slices(n), strict=True):
        rows.write_csv(path)
    return paths


FILES = sized(mixed_table, 1_000, 50_000)


def silently(call, *arguments):
    with (
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()) as said,
    ):
        if call(*arguments):
            raise RuntimeError(said.getvalue())


def command(*words):
    return partial(silently, main, list(map(str, words)))


def fit_command(train, *options):
    return command("fit", train, "--target", "y", "--out", MODEL, *options)


def plain_pipeline(X):
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    encoder = make_column_transformer(
        (numbers, list(X.select_dtypes("number"))), remainder=OneHotEncoder(handle_unknown="ignore")
    )
    return make_pipeline(encoder, LogisticRegression(max_iter=1000))


def plain_job(train):
    def job():
        X = pd.read_csv(train)
        y = X.pop("y")
        X, X_test, y, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
        model = plain_pipeline(X).fit(X, y)
        model.score(X_test, y_test)
        OUT.write_bytes(pickle.dumps(model))

    return job


def reading(path):
    return Floor("pandas.read_csv", partial(pd.read_csv, path))


@case("riskbound fit", on=FILES)
def at_a_radius(train, test):
    yield fit_command(train, "--radius", 0.1)
    yield Peer("a plain fit with pandas and scikit-learn", plain_job(train))


@case("riskbound fit", on=FILES)
def tuned(train, test):
    yield fit_command(train, "--tune")
    yield Floor("a plain fit with pandas and scikit-learn", plain_job(train))


@case("riskbound predict", on=FILES)
def to_a_file(train, test):
    fit_command(train, "--radius", 0.1)()
    yield command("predict", MODEL, test, "--out", OUT)
    yield reading(test)


@case("riskbound certify", on=FILES)
def with_subgroups(train, test):
    fit_command(train, "--radius", 0.1)()
    yield command("certify", MODEL, test, "--subgroups", "region", "--share", 0.1)
    yield reading(test)


@case("riskbound bound", on=FILES)
def a_column(train, test):
    yield command("bound", test, "--column", "a", "--bounds", 0, 1)
    yield reading(test)


@case("riskbound compare", on=FILES)
def two_columns(train, test):
    yield command("compare", test, "--columns", "a", "b", "--bounds", 0, 1)
    yield reading(test)


def process(*words):
    return partial(subprocess.run, list(map(str, words)), check=True, capture_output=True)


def new_process(train, test, name):
    fit_command(train, "--radius", 0.1)()
    arguments = {
        "fit": [train, "--target", "y", "--radius", 0.1, "--out", MODEL],
        "predict": [MODEL, test],
        "certify": [MODEL, test],
        "bound": [test, "--column", "a", "--bounds", 0, 1],
    }
    yield process(PROGRAM, name, *arguments.get(name, ()))
    yield Floor("importing NumPy and polars", process(sys.executable, "-c", "import numpy, polars"))


for name in ("--help", "fit", "predict", "certify", "bound"):
    case(f"riskbound {name}", on=sized(mixed_table, 1_000, grows=False), name=name)(new_process)


@case("riskbound demo", on=NO_INPUT)
def whole():
    yield command("demo")
    model = LogisticRegression(solver="newton-cholesky")
    yield Floor(
        "a plain fit to bundled data", lambda: model.fit(*load_breast_cancer(return_X_y=True))
    )
