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
    certify,
    mean_bound,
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


def test_the_spill_file_reuses_space_but_never_under_a_live_array():
    spill = SpillStore(0)
    loader = spill.put(np.arange(5000.0))
    view = loader()[10:]
    del loader
    other = spill.put(np.zeros(5000))
    assert view[0] == 10
    del view, other
    kept = [spill.put({"text": np.array(["a"] * 9000, object)}), spill.put(np.ones(5000))]
    assert [kept[0]()["text"][-1], kept[1]().sum()] == ["a", 5000]
    assert spill._end < 3 * 45_000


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


def merged_frame(method="disk"):
    left = pd.DataFrame({"key": np.arange(60), "x": X[:, 0]})
    right = pd.DataFrame({"key": np.arange(60)[::-1], "y": y[::-1]})
    left, right = (dd.from_pandas(frame, npartitions=3) for frame in (left, right))
    return left.merge(right, on="key", shuffle_method=method, broadcast=False)


@pytest.mark.parametrize("method", ["disk", "tasks", "p2p"])
@pytest.mark.parametrize(
    "shuffled",
    [
        merged_frame,
        lambda method: shuffled_frame(method)[1],
        lambda method: FRAME.assign(x=FRAME.a).set_index(
            "a", divisions=[-9, 0, 1, 99], shuffle_method=method
        ),
    ],
    ids=["merge", "shuffle", "set_index"],
)
def test_a_split_after_a_shuffle_is_refused(shuffled, method):
    frame, model = shuffled(method), RobustRegressor().fit(X[:, :1], y)
    held = frame.random_split([0.8, 0.2], random_state=0)[1]
    for rows in (held, frame.sample(frac=0.5, random_state=0)):
        with pytest.raises(ValueError, match=r"X was split, sampled .* Call persist\(\)"):
            RobustRegressor().fit(rows[["x"]], rows.y)
        with pytest.raises(ValueError, match="was split, sampled"):
            certify(model, rows[["x"]], rows.y)
        with pytest.raises(ValueError, match="was split, sampled"):
            mean_bound(rows.y.values, bounds=(-99, 99))


def test_a_split_of_a_persisted_frame_or_before_the_shuffle_is_a_true_split():
    before = [rows.shuffle("a") for rows in FRAME.random_split([0.5, 0.5], random_state=0)]
    for halves in (merged_frame().persist().random_split([0.5, 0.5], random_state=0), before):
        found = [mean_bound(rows.y, bounds=(-99, 99)) for rows in halves]
        assert sum(half.n * half.estimate for half in found) == pytest.approx(y.sum())


def test_columns_persisted_separately_need_an_index_that_identifies_the_rows():
    for frame in (merged_frame(), shuffled_frame()[1].set_index("key", drop=False)):
        with pytest.raises(ValueError, match=r"persisted separately|in different orders"):
            RobustRegressor().fit(frame[["x"]].persist(), frame.y.persist())
    model = RobustRegressor(alpha=0).fit(FRAME[["a"]].persist(), FRAME.y.persist())
    assert model.coef_ == pytest.approx([1])


def test_indexes_are_compared_across_partitions():
    column = pd.Series(y)
    for other in (column[::-1], dd.from_pandas(column[::-1], npartitions=3, sort=False)):
        with pytest.raises(ValueError, match="in different orders"):
            RobustRegressor().fit(FRAME[["a"]], other)
    kept = FRAME[FRAME.a > 0]
    for rows, other in [(kept, pd.Series(y[y > 0])), (kept.reset_index(), kept.y)]:
        assert RobustRegressor(alpha=0).fit(rows[["a"]], other).coef_ == pytest.approx([1])


def test_a_bad_row_is_numbered_in_the_whole_table():
    values = np.where(np.arange(60) == 47, np.nan, y)
    frame = dd.from_pandas(pd.DataFrame({"y": values}), npartitions=3)
    for lazy in (frame.y, da.from_array(values, 25)):
        with pytest.raises(ValueError, match=r"NaN at row 47 \(counting from 0\)"):
            mean_bound(lazy, bounds=(-99, 99))
    with pytest.raises(ValueError, match=r"NaN at row 47 \(counting from 0\)"):
        RobustRegressor().fit(X, y).predict(da.from_array(X * values[:, None], (25, -1))).compute()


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


def test_a_process_low_on_memory_puts_values_on_disk():
    value = np.ones(9000)
    assert SpillStore(1e9).put(value)() is value
    assert SpillStore(1e9, is_memory_low=lambda: True).put(value)() is not value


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
