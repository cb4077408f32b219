"""Peak memory of a fit beyond X, as tracemalloc counts it."""

import tracemalloc

import numpy as np
from scipy.sparse import csr_array
from tables import simulated
from timing import print_table

from riskbound import ChiSquare, RobustClassifier, RobustRegressor


def peak_bytes(model, X, y):
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def numbers_a_row(model, X, y, n_classes=1):
    return f"{peak_bytes(model, X, y) / (8 * len(X) * n_classes):.1f}"


def rows():
    ball = ChiSquare(0.1)
    for n_rows in (100_000, 1_000_000):
        X, y = simulated(n_rows, 50, classify=False)
        for dtype, order in (("float64", "C"), ("float32", "F")):
            stored = np.asarray(X, dtype, order)
            yield (
                f"{n_rows:,} × 50, {dtype}, {order} order",
                numbers_a_row(RobustRegressor(ball), stored, y),
                numbers_a_row(RobustClassifier(ball), stored, y > 0),
                numbers_a_row(RobustClassifier(ball), stored, np.digitize(y, [-2, 0, 2]), 4),
            )


def random_sparse(size, per_row=50):
    rng = np.random.default_rng(0)
    columns = rng.integers(size, size=size * per_row, dtype=np.int32)
    starts = np.arange(size + 1, dtype=np.int32) * per_row
    X = csr_array((rng.normal(size=columns.size), columns, starts), shape=(size, size))
    X.sum_duplicates()
    scores = X @ (rng.normal(size=size) * (rng.random(size) < 0.05))
    return X, (2 * scores / scores.std() + rng.logistic(size=size) > 0).astype(int)


def sparse_row(size):
    X, y = random_sparse(size)
    peaks = (peak_bytes(RobustClassifier(l1_ratio=l1_ratio), X, y) for l1_ratio in (0, 1))
    return f"{X.nnz:,}", *(f"{peak / X.nnz:.1f}" for peak in peaks)


def run(data):
    header = ["X", "Least squares", "Two classes", "Four classes, for each"]
    print_table("Peak memory beyond X, in float64 numbers a row", header, rows())
    title = "Peak bytes for each entry of a sparse matrix, beyond the matrix"
    print_table(title, ["Entries", "L2", "L1"], map(sparse_row, (10_000, 100_000)))
