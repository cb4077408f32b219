"""Certified metrics, requirements, comparisons and thresholds."""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn import metrics as sk

import riskbound as rb
from riskbound import report

from .cases import Floor, Peer, case, sized
from .cli import FOLDER, command, reading
from .inputs import random
from .report import ONE_FIGURE, rendered

SIX = ["accuracy", "recall", "precision", "f1", "balanced_accuracy", "auc"]
POLICY = ["auc >= 0.6", "recall >= 0.05 by region", "gap(recall) <= 0.5 by region"]


def scored(n, share=0.2):
    """Labels, calibrated probabilities with an AUC of 0.86, and five subgroups."""
    rng = random()
    y = (rng.random(n) < share).astype(int)
    odds = share / (1 - share) * np.exp(1.5 * rng.normal(1.5 * y) - 1.5**2 / 2)
    return y, odds / (1 + odds), rng.choice(list("abcde"), n, p=[0.4, 0.2, 0.2, 0.1, 0.1])


ROWS = sized(scored, 10_000, 1_000_000)


def point_auc(y, p):
    return Floor("sklearn.metrics.roc_auc_score", partial(sk.roc_auc_score, y, p))


@case(rb.certify_predictions, on=[*ROWS, *sized(scored, 10_000, grows=False, share=0.01)])
def auc(y, p, region):
    yield partial(rb.certify_predictions, y, scores=p, metrics="auc")
    yield point_auc(y, p)


# Fairlearn takes minutes for its usual thousand resamples, and its time is linear in them.
@case(rb.certify_predictions, on=sized(scored, 10_000))
def six_metrics_by_five_subgroups(y, p, region):
    yield partial(rb.certify_predictions, y, probabilities=p, metrics=SIX, subgroups=region)
    from fairlearn.metrics import MetricFrame

    def at_half(score):
        return lambda y, p: score(y, p >= 0.5)

    names = ["accuracy", "recall", "precision", "f1", "balanced_accuracy"]
    scores = {name: at_half(getattr(sk, f"{name}_score")) for name in names}
    options = {"sensitive_features": region, "n_boot": 20, "ci_quantiles": [0.025, 0.975]}
    frame = partial(MetricFrame, metrics=scores | {"auc": sk.roc_auc_score}, y_true=y, y_pred=p)
    yield Peer("Fairlearn, with only 20 resamples", partial(frame, **options, random_state=0))


@case(rb.certify_predictions, on=ROWS)
def stratified_with_gaps(y, p, region):
    options = {"subgroups": region, "gaps": True, "stratified": np.tile(y, 4)}
    yield partial(rb.certify_predictions, y, probabilities=p, **options)
    yield point_auc(y, p)


@case(rb.certify_predictions, on=ROWS)
def weighted(y, p, region):
    options = {"sample_weight": random().uniform(0, 2, y.size), "max_weight": 2}
    yield partial(
        rb.certify_predictions, y, probabilities=p, metrics=["recall", "brier"], **options
    )
    yield point_auc(y, p)


@case(rb.certify_predictions, on=ROWS)
def of_a_quantity(y, p, region):
    names = ["rmse", "r2", "predicted_over_actual"]
    yield partial(rb.certify_predictions, y, predictions=p, metrics=names, target_range=(0, 1))
    yield point_auc(y, p)


@case(rb.check_requirements, on=ROWS)
def three_requirements(y, p, region):
    yield partial(rb.check_requirements, None, {"region": region}, y, POLICY, probabilities=p)
    yield point_auc(y, p)


class Rounding:
    def __init__(self, digits):
        self.predict = partial(np.round, decimals=digits)


@case(rb.compare_models, on=ROWS)
def on_auc(y, p, region):
    yield partial(rb.compare_models, {"old": Rounding(1), "new": Rounding(9)}, p, y, metric="auc")
    yield point_auc(y, p)


@case(rb.choose_threshold, on=ROWS)
def for_precision(y, p, region):
    yield partial(rb.choose_threshold, y, p, precision=0.6)
    yield Floor("sklearn.metrics.precision_recall_curve", partial(sk.precision_recall_curve, y, p))


@case(report.plot_roc, on=ROWS[:1], label="band", plot=report.plot_roc)
@case(report.plot_reliability, on=ROWS[:1], label="bins", plot=report.plot_reliability)
def curve(y, p, region, plot):
    found = rb.certify_predictions(y, probabilities=p, metrics=["roc", "calibration_bins"])
    yield rendered(plot, found)
    yield ONE_FIGURE


@case("riskbound check", on=ROWS)
def a_file(y, p, region):
    pl.DataFrame({"y": y, "p": p, "region": region}).write_csv(path := Path(FOLDER.name, "p.csv"))
    yield command("check", path, "--target", "y", "--probabilities", "p", "--require", *POLICY)
    yield reading(path)
