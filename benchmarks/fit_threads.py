"""Two threads against one on long tables, by the clock. It needs two idle cores."""

from functools import partial

import numpy as np
import tables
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


def run(data):
    header = ["Table", "Fit", "One thread, ms", "Two, ms", "Speed-up"]
    print_table("n_jobs=2 against n_jobs=1", header, rows())
