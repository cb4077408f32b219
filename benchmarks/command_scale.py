"""Time and peak memory of the commands on synthetic tables of about 0.4 GB and 4 GB.

The tables and the commands' temporary files take up to 35 GB in the temporary folder.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import print_table

PROGRAM = Path(sys.executable).with_name("riskbound")
GIGABYTES = (0.4, 4.0)
# Numbers and categories beside the target and the two models' losses.
SHAPES = {"Narrow": (2, 1), "Wide": (20, 5)}
# A child starts with its parent's peak memory, so the table is made in a process of its own.
MAKE_TABLE = """
import sys
import numpy as np, polars as pl
path, (size, n_numbers, n_categories, seed) = sys.argv[1], map(int, sys.argv[2:])
effects, rng = np.random.default_rng(0).normal(size=(99, 4)), np.random.default_rng(seed)
n, n_rows = 250_000, 0
with open(path, "wb") as file:
    while file.tell() < size:
        columns, score = {}, rng.logistic(size=n)
        for j in range(n_numbers):
            columns[f"x{j}"] = rng.normal(size=n).round(4)
            score += effects[j, 0] * columns[f"x{j}"] * 2 / n_numbers**0.5
        for j in range(n_categories):
            codes = rng.integers(4, size=n)
            score += 0.5 * effects[-j - 1, codes]
            columns[f"c{j}"] = pl.Series(["north", "south", "east", "west"]).gather(codes)
        columns["y"] = pl.Series(["no", "yes"]).gather((score > 0).astype(int))
        columns["old"], columns["new"] = rng.beta(1, [[3.0], [3.1]], (2, n)).round(6)
        pl.DataFrame(columns).write_csv(file, include_header=not file.tell())
        n_rows += n
print(n_rows)
"""


def measure(command):
    """Return a process's seconds by the clock, and its peak gigabytes."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return time.perf_counter() - start, peak


def make_table(path, gigabytes, shape, seed):
    """Write a CSV file, and return its number of rows."""
    arguments = map(str, [path, int(gigabytes * 1e9), *shape, seed])
    return int(subprocess.check_output([sys.executable, "-c", MAKE_TABLE, *arguments]))


def measure_commands(folder, gigabytes, shape):
    """Return the rows, and each command's seconds and peak gigabytes."""
    table, model, claims = folder / "table.csv", folder / "model.json", ["--subgroups", "c0"]
    make_table(table, gigabytes, shape, seed=1)
    training = ["--target", "y", "--drop", "old", "new", "--radius", "0.1", "--out", model]
    figures = {"fit": measure([PROGRAM, "fit", table, *training, *claims])}
    n_rows = make_table(table, gigabytes, shape, seed=2)
    for command, *arguments in [
        ["predict", model, table, "--out", folder / "predictions.csv"],
        ["certify", model, table],
        ["bound", table, "--column", "old", "--bounds", "0", "1", *claims],
        ["compare", table, "--columns", "old", "new", "--bounds", "0", "1", *claims],
    ]:
        figures[command] = measure([PROGRAM, command, *arguments])
    return n_rows, figures


def run(data):
    for name, shape in SHAPES.items():
        with tempfile.TemporaryDirectory() as folder:
            (few, small), (many, large) = (
                measure_commands(Path(folder), gigabytes, shape) for gigabytes in GIGABYTES
            )
        print_table(
            f"{name} CSV of {GIGABYTES[0]:g} / {GIGABYTES[1]:g} GB: {few:,} / {many:,} rows",
            ["Command", "Seconds", "Peak GB", "Growth, bytes a row"],
            [
                [
                    f"`riskbound {command}`",
                    f"{small[command][0]:.1f} / {seconds:.1f}",
                    f"{small[command][1]:.2f} / {peak:.2f}",
                    f"{(peak - small[command][1]) * 1e9 / (many - few):.1f}",
                ]
                for command, (seconds, peak) in large.items()
            ],
        )
