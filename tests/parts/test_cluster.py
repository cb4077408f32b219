"""Fits on worker processes."""

import gc
import os
import pickle
import signal
import time

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, wait
from sklearn.base import clone

from riskbound import KL, ChiSquare, CVaR, RobustClassifier, RobustRegressor, WorstGroup, mean_bound
from riskbound.parts import cluster, run_in_parts

pytestmark = pytest.mark.xdist_group("cluster")


def table(n_rows=6000, n_features=5):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_features))
    return X, 3 * X @ rng.normal(size=n_features) + rng.logistic(size=n_rows)


def stores_left(client):
    def count():
        from riskbound.parts.cluster import _stores

        return len(_stores)

    gc.collect()
    deadline = time.monotonic() + 20
    while (left := sum(client.run(count).values())) and time.monotonic() < deadline:
        time.sleep(0.05)
    return left


@pytest.mark.parametrize(
    "model",
    [
        RobustClassifier(ChiSquare(1.0), l1_ratio=0.5),
        RobustClassifier(WorstGroup(), class_weight="balanced"),
        RobustRegressor(KL(0.1), loss="huber"),
        RobustRegressor(CVaR(0.3), loss="absolute"),
    ],
    ids=repr,
)
def test_a_frame_sorted_by_label_with_an_empty_partition(cluster_client, model):
    X, y = table()
    frame = pd.DataFrame(X, columns=list("abcde")).assign(y=y).sort_values("y", ignore_index=True)
    frame["site"] = np.where(frame.index < 300, "rare", np.where(frame.a > 0, "east", "west"))
    if isinstance(model, RobustClassifier):
        frame["y"] = np.array(["low", "mid", "top"])[np.digitize(frame.y, [-9, 2])]
    lazy = dd.from_pandas(frame, npartitions=5)
    lazy, frame = (rows.query("index < 2000 or index >= 3700") for rows in (lazy, frame))

    columns = list("abcde")
    parted = clone(model).fit(lazy[columns], lazy.y, subgroups=lazy[["site"]])
    model.fit(frame[columns], frame.y, subgroups=frame[["site"]])
    assert parted.objective_ == pytest.approx(model.objective_, rel=1e-8)
    assert parted.feature_names_in_.tolist() == columns
    predicted = parted.predict(lazy[columns])
    assert isinstance(predicted, da.Array)
    np.testing.assert_array_equal(predicted.compute(), parted.predict(frame[columns]))
    losses = parted.losses(lazy[columns], lazy.y).compute()
    np.testing.assert_allclose(losses, parted.losses(frame[columns], frame.y))
    assert stores_left(cluster_client) == 0


def test_rows_stay_on_their_workers(cluster_client, monkeypatch):
    X = da.random.default_rng(0).normal(size=(200_000, 20), chunks=(25_000, 10))
    y = X[:, 0] + X[:, 1] ** 3 > 0

    def received(dask_worker):
        return sum(entry["total"] for entry in dask_worker.transfer_incoming_log)

    X, y = cluster_client.persist([X.rechunk({1: -1}), y])
    wait([X, y])
    before = sum(cluster_client.run(received).values())
    sizes, ask = [], cluster._Cluster._ask

    def measured(*args):
        answer = ask(*args)
        sizes.append(len(pickle.dumps((args[3:], answer))))
        return answer

    monkeypatch.setattr(cluster._Cluster, "_ask", measured)
    model = RobustClassifier(ChiSquare(0.1)).fit(X, y)
    assert sum(sizes) < X.nbytes / 50
    assert sum(cluster_client.run(received).values()) - before < X.nbytes / 50
    whole = clone(model).fit(X.compute(), y.compute())
    assert model.objective_ == pytest.approx(whole.objective_, rel=1e-8)


@pytest.mark.parametrize(("step", "call"), [("visit", 20), ("_ask", 1)])
def test_a_killed_worker_changes_nothing(cluster_client, monkeypatch, step, call):
    X, y = table()
    calls, original = [], getattr(cluster._Cluster, step)

    def killing(self, *args):
        calls.append(None)
        if len(calls) == call:
            [victim, *_] = cluster_client.who_has(self._actors)[self._actors[0].key]
            os.kill(cluster_client.run(os.getpid)[victim], signal.SIGKILL)
        return original(self, *args)

    monkeypatch.setattr(cluster._Cluster, step, killing)
    model = RobustClassifier(ChiSquare(0.1)).fit(da.from_array(X, (1000, -1)), y > 0)
    assert len(calls) > call
    np.testing.assert_allclose(model.coef_, clone(model).fit(X, y > 0).coef_, rtol=1e-4)
    assert model.objective_ == pytest.approx(clone(model).fit(X, y > 0).objective_, rel=1e-8)


def test_a_bad_cell_is_named_by_its_row_in_the_whole_table(cluster_client):
    X, y = table()
    X[[4321, 5500], 3] = np.nan
    with pytest.raises(ValueError, match=r"NaN at row 4321 \(counting from 0\), column 3"):
        RobustRegressor().fit(da.from_array(X, (1000, -1)), y)
    with pytest.raises(ValueError, match=r"NaN at row 4321 \(counting from 0\)"):
        mean_bound(dd.from_array(X[:5000, 3], 1000), bounds=(-9, 9))


def test_a_shuffled_frame_can_be_split_once_it_is_persisted(cluster_client):
    frame = dd.from_pandas(pd.DataFrame({"key": range(90), "y": 1.0}), npartitions=3)
    for shuffled in (frame.shuffle("key"), frame.merge(frame[["key"]], broadcast=False)):
        with pytest.raises(ValueError, match="was split, sampled"):
            mean_bound(shuffled.random_split([0.5, 0.5])[0].y, bounds=(0, 1))
        halves = shuffled.persist().random_split([0.5, 0.5], random_state=0)
        assert sum(mean_bound(half.y, bounds=(0, 1)).n for half in halves) == 90


def test_an_error_in_the_users_graph_is_raised_as_it_is(cluster_client):
    def unreadable(block):
        raise LookupError("no such file")

    X, y = table()
    with pytest.raises(LookupError, match="no such file"):
        RobustRegressor().fit(da.from_array(X, (1000, -1)).map_blocks(unreadable, meta=X), y)


def test_blocks_that_are_made_here_are_shared_among_the_workers(cluster_client):
    def job(parts, values):
        return parts.total(lambda: values.sum()), set(parts.gather(os.getpid))

    blocks = [lambda k=k: (np.arange(k, 100, 7),) for k in range(7)]
    with Client(cluster_client.scheduler.address, set_as_default=False) as client:
        total, processes = run_in_parts(job, blocks, client=client)
    assert total == 4950
    assert processes == set(cluster_client.run(os.getpid).values())


def test_fits_inside_tasks_that_fill_every_thread(cluster_client):
    X, y = table(600)

    def fit(radius):
        return RobustRegressor(ChiSquare(radius)).fit(da.from_array(X, (200, -1)), y).objective_

    futures = cluster_client.map(fit, [0.1, 0.2])
    expected = [RobustRegressor(ChiSquare(radius)).fit(X, y).objective_ for radius in (0.1, 0.2)]
    assert [future.result(timeout=120) for future in futures] == pytest.approx(expected, rel=1e-8)
