"""χ² logistic regression on a Dask cluster and on a memory map, up to ten million rows.

It needs about 12 GB of memory, and 4 GB in the temporary folder.
"""

import logging
import tempfile
import time
import warnings
from collections import Counter
from functools import partial
from pathlib import Path

import dask
import dask.array as da
import numpy as np
from distributed import Client, wait
from peers import ACCURACY
from timing import print_table, race

from riskbound import ChiSquare, RobustClassifier

N_ROWS, N_COLUMNS, BLOCK_ROWS = 10_000_000, 50, 250_000
RADIUS = 0.1


def block(seed, n_rows):
    """Columns as in `tables.simulated`, with the label last."""
    lags = np.abs(np.subtract.outer(np.arange(N_COLUMNS), np.arange(N_COLUMNS)))
    root = np.linalg.cholesky(0.9**lags)
    coef = np.random.default_rng(0).normal(size=N_COLUMNS)
    rng = np.random.default_rng([1, seed])
    X = rng.standard_normal((n_rows, N_COLUMNS), np.float32) @ root.T
    return X, (X @ coef * 2 / np.linalg.norm(coef @ root) + rng.logistic(size=n_rows) > 0) * 1.0


def persisted(client, n_rows, block_rows):
    """Make the rows on the workers: the same number on each."""
    workers, shape = list(client.nthreads()), (block_rows, N_COLUMNS)
    blocks = [
        client.submit(block, k, block_rows, workers=workers[k % len(workers)])
        for k in range(n_rows // block_rows)
    ]
    X = da.concatenate([da.from_delayed(dask.delayed(b)[0], shape, float) for b in blocks])
    y = da.concatenate([da.from_delayed(dask.delayed(b)[1], shape[:1], float) for b in blocks])
    X, y = dask.persist(X, y)
    wait([X, y])
    return X, y


def describe_partitions(client, X):
    counts = Counter(workers[0] for workers in client.who_has(X).values())
    return " + ".join(map(str, sorted(counts.values())))


def start_cluster(n_workers):
    # The setting of docs/reference/dask.md, which lets workers reuse memory.
    limits = {"MALLOC_TRIM_THRESHOLD_": 2**26, "MALLOC_MMAP_THRESHOLD_": 2**25}
    dask.config.set({f"distributed.nanny.pre-spawn-environ.{k}": v for k, v in limits.items()})
    return Client(
        n_workers=n_workers,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        memory_limit=0,
        silence_logs=logging.ERROR,
    )


def fit(X, y, radius=RADIUS):
    return RobustClassifier(ChiSquare(radius)).fit(X, y)


def dask_ml_at_accuracy(X, y):
    """Return dask-ml's fastest solver and time, given no more steps than it needs."""
    from dask_ml.linear_model import LogisticRegression

    def mean_loss(coef, intercept):
        return float(da.logaddexp(0, (1 - 2 * y) * (X @ coef + intercept)).mean())

    plain = RobustClassifier(ChiSquare(0), alpha=0).fit(X, y)
    best = np.inf, None
    for solver, budgets in (
        ("newton", range(3, 9)),
        ("lbfgs", (8, 16, 32, 64, 128)),
        ("admm", (1, 4)),
    ):
        for max_iter in budgets:
            model = LogisticRegression(solver=solver, C=1e12, tol=1e-12, max_iter=max_iter)
            start = time.perf_counter()
            with warnings.catch_warnings(action="ignore"):
                model.fit(X, y)
            taken = time.perf_counter() - start
            if mean_loss(model.coef_, model.intercept_) <= plain.objective_ * (1 + ACCURACY):
                best = min(best, (taken, f"{solver}, {max_iter} steps"))
            if taken >= best[0]:
                break
    return best


def cluster_rows():
    sizes = [(N_ROWS // 10, BLOCK_ROWS), (N_ROWS // 10, BLOCK_ROWS // 10), (N_ROWS, BLOCK_ROWS)]
    for n_workers in (1, 2):
        with start_cluster(n_workers) as client:
            for n_rows, block_rows in sizes:
                X, y = persisted(client, n_rows, block_rows)
                [seconds] = race(partial(fit, X, y), at_least=7)
                layout = f"{n_rows:,}", describe_partitions(client, X)
                yield n_workers, *layout, f"{seconds:.2f}"
            if n_workers == 2:
                theirs, solver = dask_ml_at_accuracy(X, y)
                ratio = f"{theirs:.1f}, {theirs / seconds:.1f}× ours"
                yield f"2, dask-ml ({solver})", *layout, ratio
            del X, y


def mapped_rows():
    with tempfile.TemporaryDirectory() as folder:
        path, shape = Path(folder) / "X.npy", (N_ROWS, N_COLUMNS)
        X, y = np.lib.format.open_memmap(path, "w+", float, shape), np.empty(N_ROWS)
        for seed, start in enumerate(range(0, N_ROWS, BLOCK_ROWS)):
            rows = slice(start, start + BLOCK_ROWS)
            X[rows], y[rows] = block(seed, BLOCK_ROWS)
        for radius in (None, RADIUS, 0.5):
            parted, whole = fit(X, y, radius), fit(np.asarray(X), y, radius)
            times = race(partial(fit, X, y, radius), partial(fit, np.asarray(X), y, radius))
            error = abs(parted.objective_ / whole.objective_ - 1)
            yield radius or "default", f"{error:.0e}", *(f"{time:.2f}" for time in times)
        del X


def run(data):
    header = ["Workers", "Rows", "Partitions", "Seconds"]
    print_table(f"A fit on a cluster, {N_COLUMNS} columns", header, cluster_rows())
    header = ["Radius", "Objective off by", "Seconds", "In memory"]
    print_table(f"A fit on a memory map, {N_ROWS:,} × {N_COLUMNS}", header, mapped_rows())
