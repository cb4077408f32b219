"""Coverage and width of the certificates beside their peers, by resampling known populations.

The real populations are a boosted model's held-out losses on UCI's Adult and Bike Sharing tables,
and the medical spending in the RAND Health Insurance Experiment; see tables.py.
"""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from mapie.risk_control.methods import compute_hoeffding_bentkus_p_value
from scipy import special, stats
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier
from tables import read
from timing import print_table

import riskbound as rb
from riskbound.audit import row_losses

DELTA = 0.05
Z = stats.norm.isf(DELTA)
SIZES = (5, 100, 1_000, 10_000)
UNIT = {"bounds": (0, 1)}
LOG_LOSS_CAP = math.log(1000)


def simulated_populations():
    """Each is 100,000 equally likely values in [0, 1], so that its targets are known exactly."""
    rng, middles = np.random.default_rng(0), (np.arange(100_000) + 0.5) / 100_000
    logits = 3 * stats.norm.ppf(middles)
    margins = np.where(rng.random(logits.size) < special.expit(logits), logits, -logits)
    return {
        "Bernoulli(0.02)": (middles < 0.02).astype(float),
        "Bernoulli(0.5)": (middles < 0.5).astype(float),
        "uniform": middles,
        "Beta(1, 20)": stats.beta(1, 20).ppf(middles),
        "Beta(10, 30)": stats.beta(10, 30).ppf(middles),
        "Beta(20, 0.3)": stats.beta(20, 0.3).ppf(middles),
        "log-loss": np.minimum(np.logaddexp(0, -margins) / LOG_LOSS_CAP, 1),
    }


def held_out_losses(model, table, loss):
    X, X_test, y, y_test = train_test_split(*table, test_size=0.5, random_state=0)
    return row_losses(model.set_params(random_state=0).fit(X, y), X_test, y_test, loss=loss)


def real_populations(data):
    def adult(name):
        table = read(data, [name], "income")
        return held_out_losses(HistGradientBoostingClassifier(), table, "log_loss") / LOG_LOSS_CAP

    def bike(name):
        table = read(data, [name], "cnt", drop=["instant", "dteday", "casual", "registered"])
        return held_out_losses(HistGradientBoostingRegressor(), table, "absolute_error") / 1000

    def spending(name):
        return pd.read_csv(data / name)["meddol"].to_numpy() / 40_000

    sources = {
        "Adult log-loss": (adult, "adult_train.csv.gz"),
        "bike error": (bike, "bike_hour.csv.gz"),
        "RAND spending": (spending, "rand_hie.csv.gz"),
    }
    return {
        label: np.minimum(load(name), 1)
        for label, (load, name) in sources.items()
        if data is not None and (data / name).exists()
    }


def hoeffding_bentkus(values):
    """Invert MAPIE's p-value, on three ever finer grids."""
    low, high = max(values.mean(), 1e-12), 1 - 1e-12
    for _ in range(3):
        risks = np.linspace(min(low, high), high, 100)
        p_values = compute_hoeffding_bentkus_p_value(values.mean()[None], values.size, risks)[0]
        if p_values[-1] > DELTA:
            return 1.0
        first = int((p_values <= DELTA).argmax())
        low, high = risks[max(first - 1, 0)], risks[first]
    return high


def dkw_band(ambiguity, values):
    """Move as much of the sample from its bottom to the upper limit as the band allows."""
    moved = math.sqrt(math.log(1 / DELTA) / (2 * values.size))
    below = np.maximum(np.arange(values.size + 1) / values.size - moved, 0)
    weights = np.append(np.diff(below), moved)
    return ambiguity.worst_case(np.append(np.sort(values), 1), weights).value


def normal_mean(values):
    return values.mean() + Z * values.std(ddof=1) / math.sqrt(values.size)


def normal_tail(values):
    edge = np.quantile(values, 0.9, method="inverted_cdf")
    return normal_mean(edge + np.maximum(values - edge, 0) / 0.1)


def normal_deviation(values):
    return math.sqrt(values.var() * values.size / stats.chi2.ppf(DELTA, values.size - 1))


def upper(function, *arguments, **options):
    return lambda values: function(values, *arguments, **UNIT | options).upper


@dataclass(frozen=True)
class Contest:
    """`target` measures a population or a sample. `bounds` are ours, a peer and the normal one."""

    name: str
    target: Callable
    bounds: tuple
    repeats: int
    peer: str = ""


@dataclass(frozen=True)
class Outcome:
    """For each of a contest's bounds, how often it missed and its mean width over the estimate."""

    population: str
    n: int
    misses: np.ndarray
    widths: np.ndarray


def play(contest, populations, sizes):
    for (label, population), n in product(populations.items(), sizes):
        rng, truth = np.random.default_rng(n), contest.target(population)
        found = np.empty((contest.repeats, 1 + len(contest.bounds)))
        for row in found:
            values = rng.choice(population, n)
            row[:] = [function(values) for function in (contest.target, *contest.bounds)]
        misses = (found[:, 1:] < truth - 1e-12).sum(axis=0)
        yield Outcome(label, n, misses, (found[:, 1:] - found[:, :1]).mean(axis=0))


def worst_case_contest(name, ambiguity, repeats, *normal):
    return Contest(
        name,
        lambda values: ambiguity.worst_case(values).value,
        (upper(rb.worst_case_bound, ambiguity), partial(dkw_band, ambiguity), *normal),
        repeats,
        "DKW",
    )


def trimmed_miss_margin(ordered, values):
    """Return how far the trimmed bound lies above its own target."""
    certificate = rb.mean_bound(values, bounds=(0, math.inf))
    return (
        certificate.upper - ordered[: round(ordered.size * (1 - certificate.excluded_share))].mean()
    )


def describe(contest, outcomes):
    """Return a line of the table: the lowest coverage and, for one population, the width."""
    one = outcomes[0]
    coverages = 1 - np.max([outcome.misses for outcome in outcomes], axis=0) / contest.repeats
    cells = [f"{coverage:.1%}" for coverage in coverages]
    scope = [f"all {len({outcome.population for outcome in outcomes})}", "all"]
    if len(outcomes) == 1:
        scope = [one.population, f"{one.n:,}"]
        cells = [
            f"{cell}, {round(1000 * w, 4) + 0:.3g}"
            for cell, w in zip(cells, one.widths, strict=True)
        ]
    ratio = ""
    if contest.peer:
        cells[1] = f"{contest.peer}: {cells[1]}"
    if contest.peer and ratios(outcomes):
        ratio = f"{narrowing(outcomes):.2f}×"
    return contest.name, *scope, f"{contest.repeats:,}", *(*cells, "", "")[:3], ratio


def ratios(outcomes):
    return [o.widths[1] / o.widths[0] for o in outcomes if o.widths[:2].min() > 1e-9]


def narrowing(outcomes):
    return stats.gmean(ratios(outcomes))


def false_winners(label, losses, repeats, n_rows=3_000):
    """Give two models the same law of loss, and look after every row."""
    rng, ours, z_test = np.random.default_rng(0), 0, 0
    counts = np.arange(1, n_rows + 1)
    for _ in range(repeats):
        pairs, race = rng.choice(losses, (n_rows, 2)), rb.SequentialComparison(**UNIT)
        with warnings.catch_warnings(action="ignore"):
            ours += any(race.update(a, b) or race.winner for a, b in pairs.tolist())
        differences = pairs[:, 0] - pairs[:, 1]
        means = differences.cumsum() / counts
        variances = np.square(differences).cumsum() / counts - means**2
        z_test += (means**2 * (counts - 1) > stats.chi2.isf(DELTA, 1) * variances)[29:].any()
    cells = [f"{1 - ours / repeats:.1%}", "", f"{1 - z_test / repeats:.1%}", ""]
    return "no false winner, looking after every row", label, f"{n_rows:,}", repeats, *cells


def trimmed(label, population, repeats):
    rng, ordered = np.random.default_rng(0), np.sort(population)
    for n in SIZES[1:]:
        margins = [trimmed_miss_margin(ordered, rng.choice(ordered, n)) for _ in range(repeats)]
        coverage = f"{np.mean(np.array(margins) >= 0):.1%}"
        yield "mean with no upper limit, trimmed", label, f"{n:,}", repeats, coverage, "", "", ""


def stratified_holdouts(repeats=300):
    """Certify a tree whose feature tells only pairs of classes apart, so that it errs on half."""
    rng = np.random.default_rng(0)
    for n_classes in (2, 50):
        misses = np.zeros(2)
        for seed in range(repeats):
            y = rng.integers(n_classes, size=100 * n_classes)
            for at, strata in enumerate([None, y]):
                split = train_test_split(y[:, None] // 2, y, stratify=strata, random_state=seed)
                X, X_test, y_train, y_test = split
                tree = DecisionTreeClassifier().fit(X, y_train)
                errors = tree.predict(X_test) != y_test
                misses[at] += rb.mean_bound(errors).upper < 0.5
        yield n_classes, repeats, *(f"{share:.1%}" for share in misses / repeats)


def run(data):
    populations = simulated_populations() | real_populations(data)
    mean = Contest(
        "mean", np.mean, (upper(rb.mean_bound), hoeffding_bentkus, normal_mean), 500, "HB"
    )
    tail = worst_case_contest("tail", rb.CVaR(0.1), 200, normal_tail)
    spread = (upper(rb.std_bound), upper(rb.std_bound, method="maurer_pontil"), normal_deviation)
    quantile = partial(np.quantile, q=0.9, method="inverted_cdf")
    others = [
        *(
            Contest(f"mean, `{method}`", np.mean, (upper(rb.mean_bound, method=method),), 200)
            for method in ("mixture", "empirical_bernstein", "hoeffding")
        ),
        worst_case_contest("worst under `ChiSquare(1)`", rb.ChiSquare(1.0), 100),
        worst_case_contest("worst under `KL(0.1)`", rb.KL(0.1), 100),
        Contest("standard deviation", np.std, spread, 50, "MP"),
        Contest("0.9 quantile", quantile, (upper(rb.quantile_bound, 0.9),), 1000),
    ]
    results = {c.name: list(play(c, populations, SIZES)) for c in [mean, tail, *others]}
    tails = [o for o in results[tail.name] if o.n >= 1000]
    # Where the tail sits on the upper limit, both bounds just return that limit.
    open_tails = [o for o in tails if o.widths[1] > 1e-4]
    rows = [describe(mean, [outcome]) for outcome in results[mean.name]]
    rows += [describe(tail, [outcome]) for outcome in tails]
    rows += [describe(contest, results[contest.name]) for contest in [tail, *others]]
    heaviest = "RAND spending" if "RAND spending" in populations else "log-loss"
    rows += trimmed(heaviest, populations[heaviest], 500)
    for label in ("Bernoulli(0.5)", "Bernoulli(0.02)", "Adult log-loss"):
        if label in populations:
            rows.append(false_winners(label, populations[label], 400))
    header = [
        "Target",
        "Population",
        "n",
        "Runs",
        "riskbound",
        "Peer",
        "Normal",
        "Peer ÷ riskbound",
    ]
    print_table("Coverage at 95%, and width above the estimate in thousandths", header, rows)

    chances = [
        stats.binom.sf(outcome.misses[0] - 1, contest.repeats, DELTA)
        for contest in [mean, tail, *others]
        for outcome in results[contest.name]
    ]
    means = results[mean.name]
    continuous = [o for o in means if not o.population.startswith("Bernoulli")]
    (log_loss,) = (o.widths for o in means if (o.population, o.n) == ("log-loss", 10_000))
    summary = {
        f"Cases, of {len(chances)}, below 95% beyond sampling error (p < 0.001)": sum(
            chance < 1e-3 for chance in chances
        ),
        "HB ÷ riskbound, at its least": f"{min(ratios(means)):.2f}×",
        "HB ÷ riskbound, geometric mean on continuous losses": f"{narrowing(continuous):.2f}×",
        "riskbound ÷ normal, log-loss at n = 10,000": f"{log_loss[0] / log_loss[2]:.2f}×",
        "DKW ÷ riskbound on the tail from n = 1,000, at its least": (
            f"{min(ratios(open_tails)):.2f}×"
        ),
        "the same, geometric mean": f"{narrowing(open_tails):.2f}×",
    }
    print_table("In short", ["Measure", "Value"], summary.items())
    header = ["Classes", "Runs", "Plain split", "Stratified split"]
    print_table("False bounds at 95%", header, list(stratified_holdouts()))
