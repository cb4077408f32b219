"""Summaries against the values themselves."""

import math
import pickle
from functools import reduce

import numpy as np
import pytest
from coverage_checks import LAWS, LEVEL, assert_covers, samples
from hypothesis import given
from hypothesis import strategies as st

from riskbound import (
    KL,
    ChiSquare,
    CVaR,
    WorstGroup,
    compare,
    mean_bound,
    std_bound,
    subgroup_bounds,
    summarise,
    summarise_pair,
    worst_case_bound,
)
from riskbound.audit import certify_losses
from riskbound.audit.claims import compare_columns
from riskbound.bounds.summaries.bins import MOST_BINS, Bins
from riskbound.results.joint import certificates_in

INF = math.inf
UNIT = {"bounds": (0, 1)}
any_floats = st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=60)


def in_blocks(make, columns, n_blocks, **options):
    """Summarise uneven blocks, and merge them in a random order through pickles."""
    rng, n_rows = np.random.default_rng(n_blocks), len(next(iter(columns.values())))
    cuts = np.sort(rng.choice(np.arange(1, n_rows), n_blocks - 1, replace=False))
    blocks = np.split(np.arange(n_rows), cuts)
    parts = [make(**{k: v[rows] for k, v in columns.items()}, **options) for rows in blocks]
    while len(parts) > 1:
        first, second = (parts.pop(rng.integers(len(parts))) for _ in range(2))
        parts.append(pickle.loads(pickle.dumps(first.merge(second))))
    return parts[0]


def assert_same(found, expected):
    for one, other in zip(certificates_in(found), certificates_in(expected), strict=True):
        assert (one.target, one.n, one.assumptions) == (other.target, other.n, other.assumptions)
        numbers = ([c.lower, c.estimate, c.upper, c.excluded_share] for c in (one, other))
        assert next(numbers) == pytest.approx(next(numbers), rel=1e-9)


@pytest.fixture
def cells_of(monkeypatch):
    """Make every bound use this many cells."""
    coarsened = Bins.coarsened
    return lambda most: monkeypatch.setattr(
        Bins, "coarsened", lambda self, _=None: coarsened(self, most)
    )


@given(any_floats, any_floats, st.integers(4, 40))
def test_cells_describe_their_values_however_they_are_merged(first, second, most):
    values = np.sort(first + second) / 8
    whole = Bins.of(values).coarsened(most)
    merged = Bins.of(np.divide(first, 8)).merge(Bins.of(np.divide(second, 8)), most)
    for cells in (whole, merged):
        assert cells.lows.size <= most
        groups = np.split(values, cells.counts.cumsum().astype(int)[:-1])
        assert cells.lows.tolist() == [group[0] for group in groups]
        assert cells.highs.tolist() == [group[-1] for group in groups]
        scale = np.max(cells.highs - cells.lows) or 1
        places = [(group - group[0]) / scale for group in groups]
        means = cells.lows + scale * np.array([place.mean() for place in places])
        assert cells.means == pytest.approx(means, rel=1e-12, abs=1e-12 * scale + 1e-320)
    assert whole.is_exact == (np.unique(values).size <= most)


@pytest.mark.parametrize("offset", [0, -1e9])
def test_the_cells_do_not_depend_on_the_blocks(offset):
    values = offset + np.random.default_rng(0).standard_t(3, 20_000)
    whole = Bins.of(values).coarsened(500)
    for blocks in (np.array_split(values, 30), np.array_split(np.sort(values), 7)):
        merged = reduce(lambda a, b: a.merge(b, 500), map(Bins.of, blocks))
        assert merged.counts.tolist() == whole.counts.tolist()
        assert merged.deviations == pytest.approx(whole.deviations, abs=1e-6)
        assert merged.deviation() == pytest.approx(values.std(ddof=1))
    assert whole.lows.size > 250


@pytest.mark.parametrize(("n_rows", "by_unit"), [(300, False), (3000, True), (150_000, False)])
def test_blocks_give_the_bounds_of_the_whole(n_rows, by_unit):
    rng = np.random.default_rng(0)
    labels = np.array(["late", None, "early"], dtype=object)
    columns = {
        "values": np.sort(rng.lognormal(size=n_rows)),
        "subgroups": labels[np.searchsorted([5, n_rows - 70], np.arange(n_rows))],
    }
    if by_unit:
        columns["units"] = rng.integers(n_rows // 3, size=n_rows).astype(str)
    whole = {name: columns.get(name) for name in ("subgroups", "units")}
    values, units = columns["values"], columns.get("units")
    for declared in ({"bounds": (-INF, INF)}, {"bounds": (0, INF), "cap": 9}):
        summary = in_blocks(summarise, columns, 6, **declared)
        methods = ["gaffke", "mixture", "clt"]
        for method in methods + ["hoeffding", "empirical_bernstein"] * ("cap" in declared):
            asked = {"side": "both", "method": method}
            expected = mean_bound(values, units=units, **declared, **asked)
            assert_same(mean_bound(summary, **asked), expected)
        assert_same(subgroup_bounds(summary), subgroup_bounds(values, **whole, **declared))
        for ambiguity in (CVaR(0.2), ChiSquare(1.0), KL(0.1), WorstGroup()):
            found = worst_case_bound(summary, ambiguity)
            expected = worst_case_bound(values, ambiguity, **whole, **declared)
            assert (found.upper, found.estimate) == pytest.approx(
                (expected.upper, expected.estimate)
            )
    asked = {"loss": "absolute_error", "share": 0.3}
    found = certify_losses(summary, reference=summarise(values[::2], **declared), **asked)
    expected = certify_losses(values, reference=values[::2], **whole, **declared, **asked)
    assert str(found) == str(expected)


def test_pairs_in_blocks():
    rng = np.random.default_rng(0)
    a, b = rng.exponential(size=(2, 900))
    columns = {"losses_a": a, "losses_b": b, "units": rng.integers(200, size=900)}
    declared, groups = {"bounds": (0, INF), "cap": 2}, np.arange(900) // 400
    pair = in_blocks(summarise_pair, columns | {"subgroups": groups}, 5, **declared)
    assert str(compare(pair)) == str(compare(**columns, **declared))
    differences = np.minimum(a, 2) - np.minimum(b, 2)
    expected = subgroup_bounds(
        differences, groups, bounds=(-2, 2), units=columns["units"], side="both"
    )
    found = compare_columns(pair, ("a", "b"), share=None, confidence_level=0.9).subgroups
    assert [c.lower for c in found.values()] == pytest.approx([c.lower for c in expected.values()])


def bounds_of(values, high):
    declared = {"bounds": (0, high)}
    sides = [mean_bound(values, side="both", method=m, **declared) for m in ("gaffke", "mixture")]
    tails = [worst_case_bound(values, one, **declared) for one in (ChiSquare(1.0), KL(0.1))]
    tails.append(worst_case_bound(values, CVaR(0.1), **declared))
    if high < INF:
        sides.append(std_bound(values, side="both", **declared))
    return np.array(
        [[c.upper - c.estimate, c.upper] for c in sides + tails]
        + [[c.estimate - c.lower, -c.lower] for c in sides]
    )


SHAPES = {
    "uniform": lambda rng, n: rng.random(n),
    "skewed": lambda rng, n: rng.beta(0.3, 8, n),
    "heavy tail": lambda rng, n: rng.lognormal(0, 2, n),
    "far from zero": lambda rng, n: 1e6 + rng.normal(size=n),
    "mostly ties": lambda rng, n: np.maximum(rng.normal(-1, 1, n), 0),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("is_limited", [True, False])
def test_even_a_few_cells_never_give_a_tighter_bound(shape, is_limited, cells_of):
    values = SHAPES[shape](np.random.default_rng(1), 400)
    high = values.max() + values.std() if is_limited else INF
    exact = bounds_of(values, high)[:, 1]
    for most in (4, 32):
        cells_of(most)
        assert (bounds_of(values, high)[:, 1] >= exact - 1e-9 * values.std()).all()


@pytest.mark.parametrize("shape", SHAPES)
def test_cells_cost_little_width(shape, cells_of):
    values = SHAPES[shape](np.random.default_rng(2), 100_000)
    widths, found = bounds_of(values, INF).T
    cells_of(values.size)
    costs = (found - bounds_of(values, INF)[:, 1]) / widths
    assert costs.min() > -1e-6
    assert costs.max() < 0.005


@pytest.mark.parametrize("law", ["skewed", "near the limit"])
def test_coverage_with_a_few_cells(law, cells_of):
    cells_of(128)
    truths = LAWS[law].mean(), CVaR(0.2).worst_case(LAWS[law]).value
    misses = []
    for row in samples(law, 3000, 80):
        summary = summarise(row[:1000], **UNIT).merge(summarise(row[1000:], **UNIT))
        mean = mean_bound(summary, confidence_level=LEVEL)
        tail = worst_case_bound(summary, CVaR(0.2), confidence_level=LEVEL)
        misses.append([mean.upper < truths[0], tail.upper < truths[1]])
    for column in np.transpose(misses):
        assert_covers(column)
    assert np.any(misses)


def test_memory_stops_growing_and_no_block_is_kept():
    rng, block = np.random.default_rng(0), np.empty(100_000)
    summary = reduce(
        lambda a, b: a.merge(b), (summarise(rng.random(out=block), **UNIT) for _ in range(12))
    )
    assert len(pickle.dumps(summary)) < 41 * MOST_BINS
    assert summary.bins().mean() == pytest.approx(np.random.default_rng(0).random(1_200_000).mean())


def test_a_summary_settles_its_own_options():
    summary = summarise([0.5, 1], **UNIT)
    for option in ({"bounds": (0, 2)}, {"cap": 0.7}, {"units": [1, 2]}):
        with pytest.raises(ValueError, match="cannot be given with a summary"):
            mean_bound(summary, **option)
    for option in ({"cap": 0.7}, {"units": [1]}, {"subgroups": ["a"]}):
        with pytest.raises(ValueError, match="same options"):
            summary.merge(summarise([0.5], **UNIT, **option))
    with pytest.raises(TypeError, match="subgroups must be given"):
        subgroup_bounds(summary)


def test_too_many_labels_are_refused_when_they_meet():
    first, second = (
        summarise(np.ones(6000, dtype=bool), subgroups=np.arange(6000) + k) for k in (0, 6000)
    )
    with pytest.raises(ValueError, match="12,000 different labels"):
        first.merge(second)


def test_a_summary_cannot_be_its_own_reference():
    values = np.random.default_rng(0).random(100_000)
    summary = in_blocks(summarise, {"values": values}, 3, **UNIT)
    with pytest.raises(ValueError, match="reference holds the values being certified"):
        worst_case_bound(summary, CVaR(0.1), reference=values)
