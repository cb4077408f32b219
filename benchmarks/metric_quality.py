"""The coverage and width of certified metrics, beside DeLong's interval and the bootstrap's.

Every population has few kinds of row, or a closed form, so its true figures are exact.
"""

from functools import cache

import numpy as np
from scipy import stats
from timing import print_table

import riskbound as rb
from riskbound.bounds.methods.estimate import Estimate, largest_gap

Z, RESAMPLES = stats.norm.isf(0.025), 1000


def percent(hits):
    return f"{np.mean(hits):.1%}"


def holds(claim, truth):
    return claim.lower <= truth <= claim.upper


def draw_scores(rng, area, hidden, m, n):
    """Binormal scores, but for a share of the positives that lies below every negative."""
    shift = np.sqrt(2) * stats.norm.ppf(area)
    return np.where(rng.random(m) < hidden, -9, rng.normal(shift, size=m)), rng.normal(size=n)


def auc_intervals(rng, positives, negatives, resample=True):
    m, n = len(positives), len(negatives)
    y = np.arange(m + n) < m
    ours = rb.certify_predictions(y, scores=np.r_[positives, negatives], metrics="auc").metrics[
        "auc"
    ]
    beaten = np.sort(negatives).searchsorted(positives)
    placements = beaten / n, 1 - np.sort(positives).searchsorted(negatives) / m
    error = np.sqrt(sum(one.var(ddof=1) / one.size for one in placements))
    found = [(ours.lower, ours.upper), (ours.estimate - Z * error, ours.estimate + Z * error)]
    if resample:
        # Only the number of negatives between two positives matters.
        runs = np.diff(np.r_[0, np.sort(beaten), n]) / n
        below = rng.multinomial(n, runs, RESAMPLES).cumsum(axis=1)
        areas = np.take_along_axis(below, rng.integers(m, size=(RESAMPLES, m)), 1).mean(axis=1) / n
        found.append(np.quantile(areas, [0.025, 0.975]))
    return found


def auc_coverage(rng, runs=500):
    for m, n in [(10, 100), (100, 1000)]:
        for area, hidden in [(0.7, 0), (0.9, 0), (0.995, 0), (0.9999, 0.02)]:
            ends = np.array(
                [auc_intervals(rng, *draw_scores(rng, area, hidden, m, n)) for _ in range(runs)]
            )
            truth = area * (1 - hidden)
            name = f"AUC {truth:.3g}" + ", with 2% of positives at the bottom" * bool(hidden)
            yield (
                name,
                f"{m}, {n:,}",
                *map(percent, ((ends[..., 0] <= truth) & (truth <= ends[..., 1])).T),
            )


def auc_widths(rng, runs=300):
    for m, n in [(30, 300), (100, 100), (100, 1000), (1000, 10_000)]:
        ratios = []
        for area in (0.7, 0.8, 0.9, 0.995):
            draws = (
                draw_scores(rng, area, 0, m, n) for _ in range(runs if m == 100 else runs // 3)
            )
            ours, delong = np.ptp([auc_intervals(rng, *one, False) for one in draws], axis=2).mean(
                axis=0
            )
            ratios.append(f"{ours / delong:.2f}")
        yield f"{m:,}, {n:,}", *ratios


@cache
def gap_intervals(first, second):
    """Wald's interval on the signed difference is folded, to be about the gap too."""
    seen = np.array([first, second]) / 100
    gap, reach = np.ptp(seen), Z * np.sqrt(seen @ (1 - seen) / 100)
    ours = largest_gap([Estimate.of_rate(count, 100) for count in (first, second)]).between(0.05)
    return ours, (max(gap - reach, 0), gap + reach)


def gap_widths():
    """Add up all outcomes whose chance is above one in a million."""
    for rates in [(0.5, 0.5), (0.7, 0.5), (0.9, 0.6), (0.9, 0.8), (0.99, 0.95)]:
        chances = np.outer(*(stats.binom.pmf(np.arange(101), 100, rate) for rate in rates))
        outcomes, truth = np.argwhere(chances > 1e-6).tolist(), rates[0] - rates[1]
        ends = np.array([gap_intervals(*sorted(outcome)) for outcome in outcomes])
        is_covered = (ends[..., 0] <= truth + 1e-12) & (truth <= ends[..., 1] + 1e-12)
        ours, wald = chances[chances > 1e-6] @ np.ptp(ends, axis=2)
        covered = chances[chances > 1e-6] @ is_covered
        yield f"{rates[0]:.0%}, {rates[1]:.0%}", f"{ours / wald:.2f}", *map(percent, covered)


# A kind of row is a class and a forecast. One row in twenty is positive, and few are missed.
FORECASTS = np.array([0.02, 0.25, 0.55, 0.95])
BY_CLASS, SHARES = (
    np.array([[0.9, 0.08, 0.015, 0.005], [0.04, 0.06, 0.2, 0.7]]),
    np.array([0.95, 0.05]),
)
KINDS = (SHARES[:, None] * BY_CLASS).ravel()
LABELS, SAID = np.repeat([0, 1], 4), np.tile(FORECASTS, 2)


@np.errstate(all="ignore")
def figures(masses):
    """Return every metric of a population with these masses of each kind, in the last axis."""
    masses = masses / masses.sum(axis=-1, keepdims=True)
    bad, good = np.moveaxis(masses[..., :4], -1, 0), np.moveaxis(masses[..., 4:], -1, 0)
    tn, fp, fn, tp = bad[:2].sum(0), bad[2:].sum(0), good[:2].sum(0), good[2:].sum(0)
    errors, share = (LABELS - SAID) ** 2, tp + fn
    return {
        "accuracy": tp + tn,
        "recall": tp / share,
        "precision": tp / (tp + fp),
        "specificity": tn / (tn + fp),
        "f1": 2 * tp / (2 * tp + fp + fn),
        "balanced_accuracy": (tp / share + tn / (tn + fp)) / 2,
        "brier": masses @ errors,
        "mcc": (tp * tn - fp * fn) / np.sqrt((tp + fp) * share * (tn + fp) * (tn + fn)),
        "auc": (good * (bad.cumsum(0) - bad / 2)).sum(0) / (share * (1 - share)),
        "ks": (bad.cumsum(0) / (1 - share) - good.cumsum(0) / share).max(0),
        "calibration_error": np.abs(
            good - (bad + good) * FORECASTS.reshape(-1, *[1] * share.ndim)
        ).sum(0),
        "rmse": np.sqrt(masses @ errors),
        "r2": 1 - masses @ errors / (share * (1 - share)),
        "predicted_over_actual": masses @ SAID / share,
    }


def designs(rng, n):
    """Yield the kinds of some held-out rows, and the options that say how they were drawn."""
    yield rng.choice(8, n, p=KINDS), {}
    table = rng.choice(2, 4 * n, p=SHARES)
    by_class = [
        4 * y + rng.choice(4, count // 4, p=BY_CLASS[y])
        for y, count in enumerate(np.bincount(table))
    ]
    yield np.concatenate(by_class), {"stratified": table}
    weights = np.array([1, 2, 4, 8, 8, 4, 2, 1.0])
    kinds = rng.choice(8, n, p=KINDS / weights / (KINDS / weights).sum())
    yield kinds, {"sample_weight": weights[kinds], "max_weight": 8}
    sizes = rng.integers(1, 6, n)
    yield np.repeat(rng.choice(8, n, p=KINDS), sizes), {"units": np.repeat(np.arange(n), sizes)}


def metric_coverage(rng, n=300, runs=300):
    truths = figures(KINDS)
    hits = {name: [[] for _ in range(5)] for name in truths}
    for _ in range(runs):
        for at, (kinds, options) in enumerate(designs(rng, n)):
            for name, truth in truths.items():
                given = {"probabilities": SAID[kinds]}
                if name in ("rmse", "r2", "predicted_over_actual"):
                    given = {"predictions": SAID[kinds], "target_range": (0, 1)}
                try:
                    report = rb.certify_predictions(LABELS[kinds], metrics=name, **given, **options)
                except rb.InputError:
                    continue
                hits[name][at].append(holds(report.metrics[name], truth))
            if not options:
                resampled = figures(
                    rng.multinomial(n, np.bincount(kinds, minlength=8) / n, RESAMPLES)
                )
                for name, truth in truths.items():
                    low, high = np.nanquantile(resampled[name], [0.025, 0.975])
                    hits[name][4].append(low <= truth <= high)
    for name, columns in hits.items():
        yield f"`{name}`", *(percent(one) if one else "refused" for one in columns)


def many_classes(rng, k=50, runs=200):
    """A model predicts the commoner of two classes that look alike, so errs on half of all rows."""
    hits = []
    for _ in range(runs):
        table = rng.integers(k, size=100 * k)
        counts = np.bincount(table, minlength=k)
        y = np.repeat(np.arange(k), counts // 4)
        said = (np.arange(0, k, 2) + counts.reshape(-1, 2).argmax(axis=1))[y // 2]
        reports = (
            rb.certify_predictions(y, predictions=said, metrics="error", stratified=one)
            for one in (None, table)
        )
        hits.append([holds(report.metrics["error"], 0.5) for report in reports])
    yield k, *map(percent, np.transpose(hits))


def stratified_widths(rng, n=50_000):
    for k in (2, 10, 1000):
        y = rng.integers(k, size=n)
        given = {"predictions": np.where(rng.random(n) < 0.8, y, (y + 1) % k), "metrics": "error"}
        claims = [
            rb.certify_predictions(y, **given, stratified=one).metrics["error"]
            for one in (None, dict.fromkeys(range(k), 1 / k), np.tile(y, 5))
        ]
        plain, *others = (one.upper - one.lower for one in claims)
        yield f"{k:,}", *(f"{width / plain:.2f}" for width in others)


def run(data):
    rng = np.random.default_rng(2027)
    header = ["Scores", "Positives, negatives", "riskbound", "DeLong", "Bootstrap"]
    print_table("Coverage of the AUC at 95%", header, auc_coverage(rng))
    header = ["Positives, negatives", "AUC 0.7", "0.8", "0.9", "0.995"]
    print_table("Mean width over DeLong's", header, auc_widths(rng))
    header = ["Recalls", "Mean width over Wald's", "riskbound covers", "Wald covers"]
    print_table("A gap between two subgroups of 100", header, gap_widths())
    header = ["Metric", "Plain", "Stratified", "Weighted", "Units", "Bootstrap, plain"]
    print_table("Coverage at 95%, with 15 positives in 300", header, metric_coverage(rng))
    header = ["Classes", "Taken as plain", "With `stratified`"]
    print_table("Coverage of the error rate on a stratified holdout", header, many_classes(rng))
    header = ["Classes", "Known shares", "Shares from the table"]
    print_table("Width with `stratified`, over a plain sample's", header, stratified_widths(rng))
