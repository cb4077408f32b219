import numpy as np
import polars as pl
import pytest
from cli.chunking import chunked, joined
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from riskbound.tables.chunks.sampling import among_rows, draw
from riskbound.tables.chunks.statistics import moments
from riskbound.tables.chunks.tally import mix_into, tally
from riskbound.tables.labels import parse_labels


@given(
    st.lists(st.none() | st.integers(-1_000, 1_000), min_size=3).filter(lambda a: len({*a}) > 2),
    st.integers(1, 9),
    st.sampled_from([1e-200, 1, 1e90]),
)
def test_moments_are_numpys_wherever_the_cuts(numbers, size, factor):
    values = np.array(numbers, dtype=float)
    found = moments(chunked(values * factor, size))
    assert found.center / factor == pytest.approx(np.nanmean(values), abs=1e-10)
    assert found.scale / factor == pytest.approx(np.nanstd(values))
    assert found.n_missing == numbers.count(None)


def test_every_sample_is_equally_likely_across_stretches(monkeypatch):
    monkeypatch.setattr("riskbound.tables.chunks.sampling._DRAWN_AT_ONCE", 2)
    samples = [tuple(joined(draw(5, 2, seed))) for seed in range(2_000)]
    distinct, counts = np.unique(samples, axis=0, return_counts=True)
    assert distinct.sum(axis=1).tolist() == [2] * 10
    assert chisquare(counts).pvalue > 0.01


@pytest.mark.parametrize("size", [1, 7, 100])
def test_marks_reach_the_same_rows_wherever_the_cuts(size):
    rows, marks = np.arange(60) % 3 > 0, joined(draw(40, 9, 0))
    chosen = joined(among_rows(chunked(rows, size), chunked(marks, 6)))
    assert (chosen[rows].tolist(), chosen.sum()) == (marks.tolist(), 9)


@pytest.mark.parametrize("size", [100, 3_333, 10**6])
def test_a_tally_is_exact_on_an_even_sample_of_the_hashes(monkeypatch, size):
    monkeypatch.setattr("riskbound.tables.chunks.tally.MOST_TALLIED", 1_000)
    numbers = np.random.default_rng(0).integers(10_000, size=30_000)
    hashes = mix_into(np.zeros(30_000, np.uint64), numbers)
    found = tally(chunked(hashes, size))
    distinct, counts = np.unique(hashes[hashes < 2**60], return_counts=True)
    assert (found.hashes.tolist(), found.counts.tolist()) == (distinct.tolist(), counts.tolist())
    assert found.n_distinct == pytest.approx(len(set(numbers)), rel=0.1)


@pytest.mark.parametrize("size", [50, 10**6])
def test_common_labels_are_counted_exactly_among_too_many_to_hold(monkeypatch, size):
    monkeypatch.setattr("riskbound.tables.labels.MOST_COUNTED", 100)
    cells = pl.Series("key", np.random.default_rng(0).zipf(1.2, 2_000)).cast(pl.String)
    found = parse_labels(chunked(cells, size)).common(chunked(np.ones(2_000, bool), size))
    assert found.rows() == cells.value_counts().filter(pl.col("count") > 20).sort("key").rows()
