"""Coverage and width of prediction intervals and of proxy bounds, and a monitor's delay.

The real tables are those of `tables.py`. Intervals need MAPIE.
"""

import math
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from tables import read
from timing import print_table

import riskbound as rb

# Each has its files, target, columns to drop, and range.
TABLES = {
    "RAND spending": (["rand_hie.csv.gz"], "meddol", ["zper", "mdvis"], (0, math.inf)),
    "RAND visits": (["rand_hie.csv.gz"], "mdvis", ["zper", "meddol"], (0, math.inf)),
    "bike rentals": (
        ["bike_hour.csv.gz"],
        "cnt",
        ["instant", "dteday", "casual", "registered"],
        (0, math.inf),
    ),
    "Adult, hours worked": (["adult_train.csv.gz"], "hours_per_week", [], (0, math.inf)),
    "white wine, alcohol": (["winequality-white.csv"], "alcohol", [], (0, math.inf)),
}
SPLITS = 20


def by_quartile(ends, y, predicted):
    is_held = (ends[:, 0] <= y) & (y <= ends[:, 1])
    return [is_held[rows].mean() for rows in np.array_split(predicted.argsort(), 4)]


def one_split(model, X, y, bounds, seed):
    from mapie.regression import SplitConformalRegressor

    held, test = np.array_split(np.random.default_rng(seed).permutation(len(y)), 2)
    ours = rb.prediction_intervals(model, X[held], y[held], bounds=bounds, random_state=seed)
    ends, predicted = ours.predict(X[test]), model.predict(X[test])
    covered = by_quartile(ends, y[test], predicted)
    peer = SplitConformalRegressor(model, confidence_level=np.mean(covered), prefit=True)
    theirs = peer.conformalize(X[held], y[held]).predict_interval(X[test])[1][:, :, 0]
    widths = [np.diff(one).mean() for one in (ends, theirs, theirs.clip(*bounds))]
    return [*covered, *by_quartile(theirs, y[test], predicted), *widths]


def intervals(folder):
    rows = []
    for name, (files, target, drop, bounds) in TABLES.items():
        X, y = read(folder, files, target, drop=drop, sep=";" if "wine" in name else ",")
        train, rest = np.split(np.random.default_rng(0).permutation(len(y)), [len(y) // 2])
        for kind, model in {"ridge": Ridge(), "trees": HistGradientBoostingRegressor()}.items():
            model.set_params(random_state=0).fit(X[train], y[train])
            # Predicting once keeps the splits quick.
            fixed = Ridge(alpha=0).fit([[0], [1]], [0, 1])
            scores = model.predict(X[rest])[:, None]
            found = np.array([one_split(fixed, scores, y[rest], bounds, s) for s in range(SPLITS)])
            mean = found.mean(axis=0)
            shares = mean[:4].mean(), mean[:4].min(), found[:, :4].min(), mean[4:8].min()
            ratios = mean[8] / mean[9], mean[8] / mean[10]
            cells = [*(f"{one:.1%}" for one in shares), *(f"{one:.2f}" for one in ratios)]
            rows.append([f"{name}, {kind}", f"{len(rest) // 2:,}", *cells])
    headings = ["Table and model", "Held-out rows", "Covered", "Worst quartile", "In any split"]
    print_table(
        "Intervals at 90%",
        [*headings, "MAPIE's worst", "Width over MAPIE's", "Over it clipped"],
        rows,
    )


def first_alarm(rng, rates):
    monitor = rb.Monitor(0.06)
    for period, errors in enumerate(rng.binomial(1000, rates), 1):
        monitor.update(np.arange(1000) < errors)
        if monitor.alarm:
            return period
    return math.inf


def monitor():
    rng, rows = np.random.default_rng(0), []
    for healthy in (0, 12, 120):
        rates = [0.05] * healthy + [0.1] * 20
        delays = np.array([first_alarm(rng, rates) for _ in range(2000)]) - healthy
        shares = (np.mean(one) for one in (delays < 1, delays == 1, (delays >= 1) & (delays <= 2)))
        rows.append([healthy, *(f"{one:.1%}" for one in shares), f"{delays.mean():.2f}"])
    print_table(
        "A rise from 5% to 10%",
        ["Healthy periods", "Early", "Within 1", "Within 2", "Mean delay"],
        rows,
    )
    alarms = [first_alarm(rng, [0.06] * 240) < math.inf for _ in range(1000)]
    print(f"False alarms in 240 periods exactly at the limit: {np.mean(alarms):.1%}")


def proxy():
    rng, rows = np.random.default_rng(0), []
    for n, others, rate, accuracy in [
        (100, 10_000, 0.5, 0.95),
        (100, 10_000, 0.7, 0.95),
        (100, 10_000, 0.9, 0.95),
        (100, 1_000, 0.5, 0.95),
        (100, 10_000, 0.5, 0.8),
        (100, 10_000, 0.5, 0.5),
        (1_000, 10_000, 0.5, 0.95),
        (1_000, 10_000, 0.5, 0.5),
    ]:
        runs = []
        for _ in range(100):
            y = rng.random(n + others) < rate
            f = y ^ (rng.random(y.size) > accuracy)
            ours = rb.proxy_mean_bound(y[:n], f[:n], f[n:], side="both")
            alone = rb.mean_bound(y[:n], side="both")
            widths = (one.upper - one.lower for one in (ours, alone))
            runs.append([*widths, ours.lower <= rate <= ours.upper])
        width, plain, covered = pd.DataFrame(runs).mean()
        cells = f"{rate:.0%}", f"{accuracy:.0%}", f"{width / plain:.2f}", f"{covered:.0%}"
        rows.append([f"{n:,}", f"{others:,}", *cells])
    print_table(
        "A proxy", ["Labels", "Others", "Mean", "Judge's accuracy", "Width", "Covered"], rows
    )


def run(data: Path | None) -> None:
    if data is not None and find_spec("mapie"):
        intervals(data)
    monitor()
    proxy()
