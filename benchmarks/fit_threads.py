"""Two threads against one on long tables, by the clock. It needs two idle cores."""

import subprocess
import sys
from functools import partial

import numpy as np
import tables
from joblib import Parallel, delayed
from timing import milliseconds, print_table, race

from riskbound import RobustClassifier, RobustRegressor

SHAPES = [(250_000, 50), (1_000_000, 10), (1_000_000, 50)]


def rows():
    for shape in SHAPES:
        X, scores = tables.simulated(*shape, classify=False)
        for name, kind, features, y in [
            ("logistic", RobustClassifier, X, scores > 0),
            ("logistic, float32", RobustClassifier, X.astype(np.float32), scores > 0),
            ("least squares", RobustRegressor, X, scores),
        ]:
            one, two = race(
                *(partial(kind(n_jobs=n).fit, features, y) for n in (1, 2)), seconds=0.5
            )
            times = map(milliseconds, (one, two))
            yield f"{shape[0]:,} × {shape[1]}", name, *times, f"{one / two:.2f}×"


def crowded_rows():
    """Time the default against one thread, where the second core is not free."""
    X, y = tables.simulated(1_000_000, 50)

    def in_joblib(n_jobs):
        Parallel(2)(delayed(RobustClassifier(n_jobs=n_jobs).fit)(X, y) for _ in range(8))

    one, default = race(partial(in_joblib, 1), partial(in_joblib, None))
    yield "eight fits in two joblib workers", *map(milliseconds, (one, default))
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            one, default = race(*(partial(RobustClassifier(n_jobs=n).fit, X, y) for n in (1, None)))
        finally:
            busy.kill()
    yield "one fit beside a busy core", *map(milliseconds, (one, default))


def run(data):
    header = ["Table", "Fit", "One thread, ms", "Two, ms", "Speed-up"]
    print_table("n_jobs=2 against n_jobs=1", header, rows())
    header = ["1,000,000 × 50", "n_jobs=1, ms", "Default, ms"]
    print_table("With no idle core", header, crowded_rows())
