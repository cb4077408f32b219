"""The headline: the robust fit against scikit-learn's plain one, on one thread and on two."""

import statistics
from functools import partial

import tables
from peers import plain_logistic, plain_ridge
from threadpoolctl import threadpool_limits
from timing import milliseconds, print_table, race

from riskbound import ChiSquare, RobustClassifier, RobustRegressor

RADII = {"default": None, "0.1": ChiSquare(0.1)}
FITS = {
    "Robust logistic regression against the plain one": (
        RobustClassifier,
        tables.classification,
        plain_logistic,
    ),
    "Robust least squares against Ridge": (RobustRegressor, tables.regression, plain_ridge),
}
SECONDS = 0.6


def rows(kind, inputs, choose_peer, plan):
    """Yield the peer's time over ours in each setting, then their geometric means."""
    every_ratio = []
    for name, X, y in inputs:
        if not plan.wants(f"{kind.__name__}; {name}"):
            continue
        ours = [partial(kind(ambiguity).fit, X, y) for ambiguity in RADII.values()]
        timed, ratios, cells = [], [], []
        for threads in (1, 2):
            with threadpool_limits(threads):
                solver, *theirs = choose_peer(X, y) if plan.peers else [None]
                times = race(*theirs, *ours, seconds=plan.seconds or SECONDS, pause=threads > 1)
            our_times = times[-len(ours) :]
            for radius, time in zip(RADII, our_times, strict=True):
                plan.times[f"{kind.__name__}; {name}; radius {radius}, threads {threads}"] = time
            timed += our_times
            ratios += [times[0] / time for time in our_times]
            cells = cells or [milliseconds(our_times[0]), solver, milliseconds(times[0])]
        if plan.peers:
            every_ratio.append(ratios)
            yield name, *cells, *(f"{ratio:.2f}×" for ratio in ratios)
        else:
            yield name, *map(milliseconds, timed)
    if every_ratio:
        means = map(statistics.geometric_mean, zip(*every_ratio, strict=True))
        yield "**geometric mean**", "", "", "", *(f"**{mean:.2f}×**" for mean in means)


def run(data, plan):
    settings = [f"{radius}, {threads}" for threads in ("1 thread", "2") for radius in RADII]
    start = ["Table", "riskbound, ms", "Peer", "Peer, ms"] if plan.peers else ["Table; times in ms"]
    for title, (kind, inputs, choose_peer) in FITS.items():
        title = title if plan.peers else kind.__name__
        print_table(title, start + settings, rows(kind, inputs(data), choose_peer, plan))
