"""Intervals and sets for each prediction, the monitor, and bounds helped by a proxy."""

import os
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

import riskbound as rb

from .cases import Floor, Peer, case, sized


def skewed_target(n):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 20))
    return X, np.exp(X[:, 0] / 2) * rng.exponential(size=n)


def losses_and_proxy(n):
    rng = np.random.default_rng(0)
    losses = rng.beta(0.5, 10, n)
    return losses, (losses + rng.normal(0, 0.02, n)).clip(0, 1)


ROWS = sized(skewed_target, 2_000, 200_000)


@case(rb.prediction_intervals, on=ROWS, label="adaptive", adaptive=True)
@case(rb.prediction_intervals, on=ROWS, label="constant", adaptive=False)
def intervals(X, y, adaptive):
    model = Ridge().fit(X[:500], y[:500])
    yield lambda: rb.prediction_intervals(model, X, y, adaptive=adaptive).predict(X)
    from mapie.regression import SplitConformalRegressor

    score = "residual_normalized" if adaptive else "absolute"
    peer = partial(SplitConformalRegressor, model, conformity_score=score)
    yield Peer(f"MAPIE, {score}", lambda: peer().conformalize(X, y).predict_interval(X))


@case(rb.prediction_sets, on=ROWS)
def four_classes(X, y):
    y = np.digitize(y, [0.3, 1, 2])
    model = LogisticRegression().fit(X[:500], y[:500])
    yield lambda: rb.prediction_sets(model, X, y).predict(X)
    from mapie.classification import SplitConformalClassifier

    yield Peer("MAPIE", lambda: SplitConformalClassifier(model).conformalize(X, y).predict_set(X))


@case(rb.Monitor, on=sized(losses_and_proxy, 1_000, 1_000_000))
def one_period(losses, _):
    yield partial(rb.Monitor(0.06).update, losses)
    yield Floor("one sort", partial(np.sort, losses))


@case(rb.proxy_mean_bound, on=sized(losses_and_proxy, 2_000, 1_000_000))
def a_hundred_labels(losses, proxy):
    yield partial(rb.proxy_mean_bound, losses[:100], proxy[:100], proxy[100:], bounds=(0, 1))
    yield Floor("mean_bound of the proxy", partial(rb.mean_bound, proxy, bounds=(0, 1)))


@case(rb.compare_with_proxy, on=sized(losses_and_proxy, 2_000, 200_000))
def three_models(losses, proxy):
    known = np.where(np.arange(losses.size) < 200, losses, np.nan)
    values, proxies = ({k: one / k for k in (1, 2, 3)} for one in (known, proxy))
    yield partial(rb.compare_with_proxy, values, proxies, bounds=(0, 1))
    yield Floor("select on the proxies", partial(rb.select, proxies, bounds=(0, 1)))


@case("monitor_page", "plot_monitor", on=sized(losses_and_proxy, 1_000, grows=False))
def a_hundred_periods(losses, _):
    monitor = rb.Monitor(0.06)
    for period in np.split(losses, 100):
        monitor.update(period)
    yield partial(rb.report.monitor_page, monitor, os.devnull)
    yield Floor("its text", partial(str, monitor))
