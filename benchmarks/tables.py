"""The inputs that the benchmarks run on.

Real tables are read from a folder of CSV files with a header row. All but the last are from the
UCI Machine Learning Repository (archive.ics.uci.edu): Adult, Bike Sharing, EEG Eye State, HIV-1
Protease Cleavage, Japanese Vowels, Wine Quality, Yeast, Statlog German Credit; and the RAND Health
Insurance Experiment extract of Deb and Trivedi (2002). A file that is absent is skipped.
"""

import contextlib
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.preprocessing import StandardScaler


def simulated(n_rows, n_columns, *, correlation=0.9, classify=True, seed=0):
    """Gaussian columns, each correlated with the one before, and a score of spread 2."""
    rng = np.random.default_rng(seed)
    lags = np.abs(np.subtract.outer(np.arange(n_columns), np.arange(n_columns)))
    X = rng.normal(size=(n_rows, n_columns)) @ np.linalg.cholesky(correlation**lags).T
    scores = X @ rng.normal(size=n_columns)
    noisy = 2 * scores / scores.std() + rng.logistic(size=n_rows)
    return X, (noisy > 0).astype(int) if classify else noisy


def simulated_counts(n_rows, n_columns):
    X, scores = simulated(n_rows, n_columns, classify=False)
    return X, np.random.default_rng(1).poisson(np.exp(scores / scores.std() / 2)).astype(float)


def read(folder, names, target, *, drop=(), categories=(), sep=",", label=None):
    table = pd.concat([pd.read_csv(folder / name, sep=sep) for name in names], ignore_index=True)
    y = table.pop(target).to_numpy()
    table = table.drop(columns=list(drop)).astype(dict.fromkeys(categories, str))
    if "octamer" in table:
        table = pd.DataFrame(table["octamer"].map(list).tolist())
    if y.dtype == object:
        y = np.unique(y, return_inverse=True)[1]
    return encode(table), y if label is None else label(y)


def encode(table):
    """One-hot encode the text columns and standardise the others, which suits scikit-learn."""
    table, numbers = table.copy(), table.select_dtypes("number").columns
    if len(numbers):
        table[numbers] = StandardScaler().fit_transform(
            table[numbers].fillna(table[numbers].mean())
        )
    return np.ascontiguousarray(pd.get_dummies(table), dtype=float)


def digits():
    X, y = load_digits(return_X_y=True)
    return X / 16, y


def available(makers):
    """Yield each name with its X and y, one at a time, skipping those whose file is absent."""
    for name, make in makers:
        with contextlib.suppress(FileNotFoundError):
            X, y = make()
            yield f"{name}, {X.shape[0]:,} × {X.shape[1]}", X, y


def classification(folder):
    hiv = [f"hiv1_{part}.csv" for part in ("746", "1625", "impens", "schilling")]
    wine = ["winequality-red.csv", "winequality-white.csv"]
    table = partial(partial, read, folder or Path("absent"))
    shapes = [(2_000, 20), (10_000, 50), (100_000, 100), (1_000_000, 50), (20_000, 500)]
    rand, vowels = ["zper", "mdvis"], ["utterance", "split", "frame"]
    return available(
        [
            *(("simulated", partial(simulated, *shape)) for shape in shapes),
            ("uncorrelated", partial(simulated, 100_000, 100, correlation=0.0)),
            ("Adult", table(["adult_train.csv.gz"], "income")),
            ("HIV-1", table(hiv, "cleaved")),
            ("EEG eye state", table(["eeg_eye_state.csv.gz"], "eye_closed")),
            ("German credit", table(["messy/german_credit.csv"], "risk")),
            ("wine, 6 or more", table(wine, "quality", sep=";", label=lambda y: y >= 6)),
            ("RAND, any spending", table(["rand_hie.csv.gz"], "meddol", drop=rand, label=np.sign)),
            ("vowels, 9 classes", table(["japanese_vowels.csv.gz"], "speaker", drop=vowels)),
            ("yeast, 10 classes", table(["yeast.csv"], "site", drop=["sequence_name"])),
            ("digits, 10 classes", digits),
        ]
    )


def regression(folder):
    table = partial(partial, read, folder or Path("absent"))
    shapes = [(10_000, 10), (10_000, 50), (100_000, 100), (1_000_000, 50), (20_000, 500)]
    bike = table(
        ["bike_hour.csv.gz"],
        "cnt",
        drop=["instant", "dteday", "casual", "registered"],
        categories=["season", "mnth", "hr", "weekday", "weathersit"],
    )
    return available(
        [
            *(("simulated", partial(simulated, *shape, classify=False)) for shape in shapes),
            ("bike rentals", bike),
            ("RAND spending", table(["rand_hie.csv.gz"], "meddol", drop=["zper", "mdvis"])),
            ("Adult, hours worked", table(["adult_train.csv.gz"], "hours_per_week")),
        ]
    )
