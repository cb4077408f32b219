"""What certifying from merged summaries costs in width, on simulated values."""

import math
import pickle
from functools import reduce
from unittest import mock

import numpy as np
from timing import cpu_seconds, print_table

import riskbound as rb
from riskbound.bounds import Summary
from riskbound.bounds.bins import Bins

MILLION = 1_000_000
LAWS = {
    "uniform": (lambda rng, n: rng.random(n), (0, 1)),
    "exponential": (lambda rng, n: rng.standard_exponential(n), (0, math.inf)),
    "log-normal, σ = 2": (lambda rng, n: np.exp(2 * rng.standard_normal(n)), (0, math.inf)),
    "Pareto, index 3": (lambda rng, n: np.exp(rng.standard_exponential(n) / 3), (1, math.inf)),
    "piled at the limit": (lambda rng, n: 1 - rng.random(n) ** 3, (0, 1)),
}


def certify(values, **options):
    tail = rb.worst_case_bound(values, rb.CVaR(0.1), **options)
    return rb.mean_bound(values, **options), tail


def summarise(blocks, bounds):
    return reduce(Summary.merge, (rb.summarise(block, bounds=bounds) for block in blocks))


def against_exact():
    coarsened = Bins.coarsened
    for name, (draw, bounds) in LAWS.items():
        values = draw(np.random.default_rng(0), MILLION)
        found = certify(summarise(np.array_split(values, 10), bounds))
        with mock.patch.object(Bins, "coarsened", lambda cells, _=0: coarsened(cells, MILLION)):
            exact = certify(values, bounds=bounds)
        costs = (
            f"{e.upper - e.estimate:.3g}, {(f.upper - e.upper) / (e.upper - e.estimate):+.2%}"
            for f, e in zip(found, exact, strict=True)
        )
        yield name, *costs


def at_a_billion():
    for name in ("uniform", "log-normal, σ = 2", "Pareto, index 3"):
        (draw, bounds), rng, start = LAWS[name], np.random.default_rng(0), cpu_seconds()
        summary = summarise((draw(rng, 2 * MILLION) for _ in range(500)), bounds)
        seconds, cells = cpu_seconds() - start, summary.cells()
        found = rb.mean_bound(summary)
        width = found.upper - found.estimate
        with mock.patch("riskbound.bounds.gaffke._merging_allowance", return_value=0):
            allowance = found.upper - rb.mean_bound(summary).upper
        size = len(pickle.dumps(summary)) / 1e6
        shares = f"{width / cells.deviation():.2g}", f"{allowance / width:.2%}"
        yield name, *shares, f"{size:.1f}", f"{seconds:.0f}"


def run(data):
    print_table(
        "A million values in ten blocks: the width with no bins, and what the bins add to it",
        ["Values", "Mean", "Tail"],
        against_exact(),
    )
    print_table(
        "The mean of a billion values",
        ["Values", "Width in deviations", "Due to the bins", "MB", "Seconds, with drawing"],
        at_a_billion(),
    )
