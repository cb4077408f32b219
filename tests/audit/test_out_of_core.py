"""Certificates of rows on disk and on a cluster, against those of the same rows in memory."""

import math
import os
from dataclasses import replace

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

import riskbound as rb
from riskbound.audit import certify_losses, row_losses, weak_spots_in_losses

pytestmark = pytest.mark.xdist_group("cluster")

CHUNKS = (0, 700, 1, 0, 2299, 40)
UNIT = {"bounds": (0, 1)}


@pytest.fixture(scope="module")
def table():
    """Rows sorted by label. The last forty are of a class and a region that no others have."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(3040, 2)), columns=["a", "b"])
    frame["y"] = np.where(frame.a + rng.normal(size=3040) > 0, "good", "bad")
    frame["region"] = rng.choice(["north", "south", None], 3040)
    frame.loc[3000:, ["y", "region"]] = "unknown", "west"
    frame["patient"] = rng.integers(500, size=3040)
    frame["loss"] = rng.random(3040)
    return frame.sort_values("y", ignore_index=True)


def partitioned(frame):
    edges = np.cumsum([0, *CHUNKS])
    return dd.from_map(lambda k: frame.iloc[edges[k] : edges[k + 1]], range(6), meta=frame[:0])


def chunked(array):
    return da.from_array(np.asarray(array), chunks=(CHUNKS, *(1,) * (np.ndim(array) - 1)))


@pytest.mark.parametrize("loss", ["error", "brier"])
def test_certify_a_frame(cluster_client, table, loss):
    model = LogisticRegression().fit(table[["a", "b"]][:3000:2], table.y[:3000:2])

    def report(rows):
        options = {"subgroups": rows[["region", "y"]], "units": rows.patient, "share": 0.2}
        return rb.certify(model, rows[["a", "b"]], rows.y, loss=loss, **options)

    assert str(report(partitioned(table))) == str(report(table))


def test_any_model_predicts_on_the_workers(cluster_client, table):
    X, y, driver = table[["a", "b"]].to_numpy(), table.loss.to_numpy(), os.getpid()

    class Model:
        def predict(self, rows):
            assert isinstance(rows, np.ndarray)
            return rows[:, 0] + 100 * (os.getpid() == driver)

    options = {"loss": "squared_error", "cap": 4, "share": 0.1, "subgroups": table.region}
    found = rb.certify(Model(), chunked(X), da.from_array(y, chunks=1000), **options)
    assert found.baseline.loss == pytest.approx(y.var())
    found = replace(found, baseline=None)
    assert str(found) == str(certify_losses((X[:, 0] - y) ** 2, **options))


def test_bounds_of_columns(cluster_client, table):
    def results(rows):
        options = {"units": rows.patient, **UNIT}
        return [
            rb.mean_bound(rows.loss, side="both", **options),
            rb.mean_bound(rows.a > 0),
            rb.mean_bound(rb.summarise(rows.a, bounds=(-math.inf, math.inf))),
            rb.subgroup_bounds(rows.loss, rows.region, **options),
            rb.worst_case_bound(rows.loss, rb.CVaR(0.1), reference=rows.loss / 2, **UNIT),
            rb.worst_case_bound(rows.loss, rb.WorstGroup(), subgroups=rows.y, **UNIT),
            rb.compare(rows.loss, rows.loss**2, **options),
            certify_losses(rows.loss, loss="brier", subgroups={"y": rows.y}, share=0.5),
        ]

    assert list(map(str, results(partitioned(table)))) == list(map(str, results(table)))


def test_a_bad_value_is_named(cluster_client):
    values = np.zeros(3040)
    values[2000] = 2
    with pytest.raises(ValueError, match=r"values is 2.0 at row (2000|1299 of partition 4) "):
        rb.mean_bound(chunked(values), **UNIT)
    with pytest.raises(ValueError, match="no rows"):
        rb.mean_bound(chunked(values)[chunked(values) > 5], **UNIT)


def test_labels_are_judged_over_all_the_blocks(cluster_client, table):
    X = table[["a", "b"]].to_numpy()
    model = LogisticRegression().fit(X, table.y)
    with pytest.raises(ValueError, match="every row would count as wrong"):
        rb.certify(model, chunked(X), chunked(table.patient))


def test_a_memory_map_is_read_in_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr("riskbound.parts.sources._SMALLEST_MAP_IN_PARTS", 0)
    monkeypatch.setattr("riskbound.parts.sources._MOST_BLOCK_ROWS", 1500)
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(5000, 2)), rng.normal(size=5000)
    np.save(tmp_path / "X.npy", X)
    mapped, model = np.load(tmp_path / "X.npy", mmap_mode="r"), Ridge().fit(X, y)
    options = {"share": 0.1, "subgroups": list(y > 0)}
    assert str(rb.certify(model, mapped, y, **options)) == str(rb.certify(model, X, y, **options))
    y[4321] = np.nan
    monkeypatch.setattr(model, "predict", lambda rows: np.zeros(1500))
    with pytest.raises(ValueError, match="y is missing at row 4321 "):
        rb.certify(model, mapped, y)


REFUSING = {
    "quantile_bound": lambda m, X, v: rb.quantile_bound(v, 0.5),
    "std_bound": lambda m, X, v: rb.std_bound(v, **UNIT),
    "select": lambda m, X, v: rb.select(X, **UNIT),
    "select by name": lambda m, X, v: rb.select({"a": v}, **UNIT),
    "control_risk": lambda m, X, v: rb.control_risk(X, 0.5, **UNIT),
    "ConfidenceSequence": lambda m, X, v: rb.ConfidenceSequence(**UNIT).update(v),
    "SequentialComparison": lambda m, X, v: rb.SequentialComparison(**UNIT).update(v, v),
    "VarianceBandit": lambda m, X, v: rb.VarianceBandit(1, **UNIT).update(0, v),
    "row_losses": lambda m, X, v: row_losses(m, X, np.zeros(9)),
    "weak_spots": lambda m, X, v: rb.weak_spots(m, X, v),
    "weak_spots_in_losses": lambda m, X, v: weak_spots_in_losses([0] * 9, {"a": v}, loss="error"),
    "certify_in_sample": lambda m, X, v: rb.certify_in_sample(m, X, v, method="leave_one_out"),
    "labels alone": lambda m, X, v: rb.subgroup_bounds([True] * 9, v),
    "targets alone": lambda m, X, v: rb.certify(m, np.eye(9), v, loss=np.subtract, **UNIT),
}


@pytest.mark.parametrize("name", REFUSING)
def test_what_cannot_stream_does_not_collect(name):
    X = da.map_blocks(lambda: pytest.fail("collected"), chunks=((9,), (9,)), meta=np.eye(0))
    with pytest.raises(TypeError, match="is a Dask collection"):
        REFUSING[name](Ridge().fit(np.eye(9), np.arange(9)), X, X[:, 0])
