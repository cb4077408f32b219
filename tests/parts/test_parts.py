"""Cutting, holding and visiting rows in this process."""

import errno
import os
import subprocess
import sys
import tempfile
import tracemalloc

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, r2_score

from riskbound import (
    KL,
    ChiSquare,
    CVaR,
    RobustClassifier,
    RobustClassifierCV,
    RobustRegressor,
    risk_path,
)
from riskbound.parts import cut_into_blocks, fold_blocks, run_in_parts
from riskbound.parts.spill import SpillStore

X = np.random.default_rng(0).normal(size=(60, 3))
y = X[:, 0] + X[:, 1] ** 2
cuts = st.lists(st.integers(0, 60), max_size=4).map(lambda c: tuple(np.diff([0, *sorted(c), 60])))


@given(cuts, cuts)
def test_columns_that_are_cut_differently_are_lined_up(first, second):
    rows = np.arange(60)
    columns = {"a": da.from_array(rows, (first,)), "b": da.from_array(rows, (second,))}
    blocks = cut_into_blocks(columns | {"c": {"d": rows.tolist()}})
    joined = fold_blocks(lambda a, b, c: np.c_[a, b, c["d"]], lambda *two: np.vstack(two), blocks)
    np.testing.assert_array_equal(joined, np.c_[rows, rows, rows])


@pytest.mark.parametrize("ambiguity", [ChiSquare(0.5), ChiSquare(40), KL(1), CVaR(0.03)], ids=repr)
@pytest.mark.parametrize("law", ["tied", "heavy", "geometric"])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_worst_case_by_reductions(ambiguity, law, weighted):
    rng = np.random.default_rng(0)
    draws = {"tied": rng.poisson(1, 90_000) * 1.0, "heavy": rng.pareto(1.5, 90_000)}
    losses = np.sort(draws.get(law, 0.9995 ** np.arange(90_000)))
    weights = rng.integers(3, size=losses.size) * 1.0 if weighted else None

    def job(parts, losses, weights):
        worst = ambiguity.maximise(losses, ambiguity.read_sample(90_000, weights, None, parts))
        return worst.value, np.concatenate(parts.gather(lambda: worst.weights))

    edges = [slice(0, 7), slice(7, 80_000), slice(80_000, None)]
    blocks = [lambda s=s: (losses[s], weights if weights is None else weights[s]) for s in edges]
    value, found = run_in_parts(job, blocks, memory=0)
    expected = ambiguity.worst_case(losses, weights)
    assert value == pytest.approx(expected.value, rel=1e-11)
    np.testing.assert_allclose(found, expected.weights, rtol=1e-7, atol=1e-14)


def test_the_shelf_reuses_room_but_never_under_a_live_array():
    shelf = SpillStore(0)
    receipt = shelf.put(np.arange(5000.0))
    view = receipt()[10:]
    del receipt
    other = shelf.put(np.zeros(5000))
    assert view[0] == 10
    del view, other
    kept = [shelf.put({"text": np.array(["a"] * 9000, object)}), shelf.put(np.ones(5000))]
    assert [kept[0]()["text"][-1], kept[1]().sum()] == ["a", 5000]
    assert shelf._end < 3 * 45_000


def test_a_full_disk_is_named_and_leaves_nothing(tmp_path):
    script = (
        "import resource, numpy as np; from riskbound.parts import run_in_parts\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (10**5, 10**5))\n"
        "run_in_parts(print, [lambda: (np.ones(10**4),)] * 3, memory=0)"
    )
    run = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert f"[Errno {errno.EFBIG}]" in run.stderr.splitlines()[-1]
    assert "set TMPDIR" in run.stderr.splitlines()[-1]
    assert not list(tmp_path.iterdir())


def test_an_interrupt_leaves_the_old_model_and_no_file(tmp_path, monkeypatch):
    def interrupt(*step):
        raise KeyboardInterrupt

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setitem(run_in_parts.__kwdefaults__, "memory", 0)
    model = RobustRegressor().fit(X, y)
    coef = model.coef_.copy()
    monkeypatch.setattr("riskbound.linear.base._print_step", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(verbose=True).fit(da.from_array(np.tile(X, (99, 2))), np.tile(y, 99))
    np.testing.assert_array_equal(model.coef_, coef)
    assert not list(tmp_path.iterdir())


def test_predictions_are_lazy_and_outlast_a_refit():
    model, lazy = RobustClassifier().fit(X, y > 1), da.from_array(X, (25, 2))
    methods = "predict", "predict_proba", "predict_log_proba", "decision_function"
    expected = [getattr(model, method)(X) for method in methods]
    found = [getattr(model, method)(lazy) for method in methods]
    assert model.score(lazy, da.from_array(y > 1)) == model.score(X, y > 1)
    model.fit(X, y < 1)
    for array, wanted in zip(found, expected, strict=True):
        assert (array.shape, array.dtype) == (wanted.shape, wanted.dtype)
        np.testing.assert_allclose(array.compute(), wanted)


def test_a_table_is_made_once_for_all_of_its_columns():
    made = []

    def shuffled(seed):
        made.append(seed)
        return pd.DataFrame({"x": y, "y": 2 * y}).sample(frac=1, random_state=len(made))

    frame = dd.from_map(shuffled, range(3), meta={"x": float, "y": float})
    model = RobustRegressor(alpha=0).fit(frame[["x"]], frame.y)
    assert sorted(made) == [0, 1, 2]
    assert model.coef_ == pytest.approx([2])


def shuffled_frame(method="disk"):
    frame = pd.DataFrame({"x": X[:, 0], "y": y, "key": np.arange(60) % 4})
    return frame, dd.from_pandas(frame, npartitions=4).shuffle("key", shuffle_method=method)


def test_scores_keep_rows_together_through_a_shuffle():
    frame, lazy = shuffled_frame()
    model = RobustRegressor().fit(lazy[["x"]], lazy.y, 2.0)
    expected = r2_score(frame.y, model.predict(frame[["x"]]), sample_weight=frame.key)
    assert model.score(lazy[["x"]], lazy.y, lazy.key) == pytest.approx(expected)
    assert model.score(frame[["x"]], frame.y, frame.key) == pytest.approx(expected)
    model = RobustClassifier().fit(frame[["x"]], frame.y > 1)
    expected = accuracy_score(frame.y > 1, model.predict(frame[["x"]]), sample_weight=frame.key)
    assert model.score(lazy[["x"]], lazy.y > 1, lazy.key) == pytest.approx(expected)


@pytest.mark.parametrize("method", ["disk", "tasks", "p2p"])
def test_columns_from_separate_runs_of_a_shuffle_are_refused(method):
    frame, lazy = shuffled_frame(method)
    merged = FRAME.merge(FRAME[["a"]], on="a", shuffle_method=method, broadcast=False)
    for columns in [(lazy[["x"]].values, lazy.y), (lazy[["x"]], frame.y), (merged[["a"]], y)]:
        with pytest.raises(ValueError, match="same run of a shuffle"):
            RobustRegressor().fit(*columns)


def test_reordered_rows_are_refused_and_a_persisted_frame_is_not():
    frame, lazy = shuffled_frame()
    with pytest.raises(ValueError, match="in different orders"):
        RobustRegressor().fit(dd.from_pandas(frame[["x"]], 1), frame.y[::-1])
    kept = lazy.persist()
    expected = RobustRegressor().fit(frame[["x"]], frame.y).objective_
    assert RobustRegressor().fit(kept[["x"]].values, kept.y).objective_ == pytest.approx(expected)


def test_a_map_of_integers_is_predicted_without_a_copy(tmp_path, monkeypatch):
    monkeypatch.setattr("riskbound.parts.sources._SMALLEST_MAP_IN_PARTS", 0)
    monkeypatch.setattr("riskbound.parts.sources._MOST_BLOCK_ROWS", 2000)
    counts = np.random.default_rng(0).integers(9, size=(40_000, 50), dtype=np.int8)
    np.save(tmp_path / "X.npy", counts)
    model = RobustRegressor().fit(counts[:500], counts[:500, 0])
    tracemalloc.start()
    predicted = model.predict(np.load(tmp_path / "X.npy", mmap_mode="r"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * counts.nbytes
    np.testing.assert_allclose(predicted, model.predict(counts))


def test_a_crowded_process_puts_values_on_disk():
    value = np.ones(9000)
    assert SpillStore(1e9).put(value)() is value
    assert SpillStore(1e9, is_crowded=lambda: True).put(value)() is not value


FRAME = dd.from_pandas(pd.DataFrame({"a": y, "town": "x", "y": y}), npartitions=3)
LAZY = da.from_array(X, (25, -1))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((LAZY, y[1:]), "y has 59 values, but there are 60 rows"),
        ((LAZY, da.from_array(y[1:])), "y has 59 values, but there are 60 rows"),
        ((LAZY, None), "requires y"),
        ((LAZY[:, 0], y), "rows and columns"),
        ((LAZY[:0], y[:0]), "no rows"),
        ((LAZY, np.where(np.arange(60) == 57, np.inf, y)), "y contains infinity at row 57"),
        ((LAZY, y, -(np.arange(60) == 31).astype(float)), "negative at row 31"),
        ((LAZY, y, np.zeros(60)), "zero for all rows"),
        ((FRAME[["a", "town"]], FRAME.y), "column 'town' holds text"),
        ((FRAME[["a"]], FRAME.y[FRAME.a > 0]), "Partition . has 20 rows of X but"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        RobustRegressor().fit(*arguments)


def test_searches_do_not_collect_a_dask_array():
    with pytest.raises(TypeError, match="sample of its rows"):
        RobustClassifierCV().fit(LAZY, y > 1)
    with pytest.raises(TypeError, match="sample of its rows"):
        risk_path(RobustRegressor(), LAZY, y)
