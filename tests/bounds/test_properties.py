"""What must hold of every certificate, on any input.

Certificates take no weights. Repeats enter through `units`, where they must count once.
"""

import json
import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import riskbound as rb
from riskbound.results.joint import certificates_in

ECHO = SimpleNamespace(predict=lambda X: X)
few = settings(max_examples=8)


def worst_case(ambiguity):
    return lambda v, g, **options: rb.worst_case_bound(v, ambiguity, subgroups=g, **options)


def by_method(method):
    return lambda v, g, **options: rb.mean_bound(v, side="both", method=method, **options)


def other(values, groups, bounds):
    return np.where(groups == 0, bounds[0], values)


METHODS = ("gaffke", "mixture", "empirical_bernstein", "hoeffding", "clt")
CALLS = {f"mean_bound by {method}": by_method(method) for method in METHODS} | {
    "subgroup_bounds": lambda v, g, **o: rb.subgroup_bounds(v, g, side="both", **o),
    "quantile_bound": lambda v, g, **o: rb.quantile_bound(v, 0.7, side="both", **o),
    "std_bound": lambda v, g, **o: rb.std_bound(v, side="both", **o),
    "CVaR": worst_case(rb.CVaR(0.3)),
    "ChiSquare": worst_case(rb.ChiSquare(0.5)),
    "KL": worst_case(rb.KL(0.2)),
    "WorstGroup": worst_case(rb.WorstGroup()),
    "compare": lambda v, g, **o: rb.compare(v, other(v, g, o["bounds"]), **o),
    "select": lambda v, g, **o: rb.select({0: v, 1: other(v, g, o["bounds"])}, **o),
    "certify": lambda v, g, **o: rb.certify(
        ECHO, v, g, loss=lambda y, predicted: predicted, subgroups=g, share=0.5, **o
    ),
}
each_call = pytest.mark.parametrize("name", CALLS)


@st.composite
def rows(draw):
    """Values from 0 to 1, with ties and near ties, and a group for each."""
    pool = draw(st.lists(st.floats(0, 1), min_size=1, max_size=6))
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    size = draw(st.sampled_from([1, 2, 7, 60, 250]))
    noise = draw(st.sampled_from([0, 1e-15, 1e-6, 0.2])) * rng.normal(size=size)
    return (rng.choice(pool, size) + noise).clip(0, 1), rng.integers(2, size=size)


def ends(result):
    return np.array([[c.lower, c.upper] for c in certificates_in(result)])


@each_call
@few
@given(rows())
def test_order_and_repeats_within_units_change_nothing(name, drawn):
    values, groups = drawn
    expected = ends(CALLS[name](values, groups, bounds=(0, 1)))
    order = np.random.default_rng(0).permutation(values.size)
    assert (ends(CALLS[name](values[order], groups[order], bounds=(0, 1))) == expected).all()
    units = np.append(order, order[::2])
    repeated = CALLS[name](values[units], groups[units], bounds=(0, 1), units=units)
    assert (ends(repeated) == expected).all()


@each_call
@few
@given(rows(), st.sampled_from([2.0**-900, 8.0, 2.0**1000]))
def test_bounds_follow_the_scale(name, drawn, scale):
    values, groups = drawn[0].round(20), drawn[1]
    expected = ends(CALLS[name](values, groups, bounds=(0, 1)))
    found = ends(CALLS[name](scale * values, groups, bounds=(0, scale))) / scale
    assert found == pytest.approx(expected, abs=1e-9)


@each_call
@few
@given(rows(), st.floats(0.51, 0.99), st.floats(1.1, 1e9))
def test_more_confidence_is_never_tighter(name, drawn, level, factor):
    loose, strict = (
        ends(CALLS[name](*drawn, bounds=(0, 1), confidence_level=one))
        for one in (level, 1 - (1 - level) / factor)
    )
    assert (strict[:, 0] <= loose[:, 0] + 1e-9).all()
    assert (strict[:, 1] >= loose[:, 1] - 1e-9).all()


@each_call
@few
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=5),
    st.sampled_from([1, 60]),
    st.sampled_from(["tight", "open above", "open"]),
)
def test_any_finite_values_give_numbers_or_a_clear_refusal(name, pool, repeats, shape):
    values = np.repeat(pool, repeats)
    low = -math.inf if shape == "open" else min(pool)
    high = max(pool) if shape == "tight" else math.inf
    try:
        result = CALLS[name](values, np.arange(values.size) % 2, bounds=(low, high))
    except ValueError as error:
        assert "bounds" in str(error)  # noqa: PT017
        return
    assert (ends(result)[:, 0] <= ends(result)[:, 1]).all()
    assert "nan" not in str(result).lower()
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize("make", [rb.ChiSquare, rb.KL, lambda radius: rb.CVaR(1 / (1 + radius))])
@few
@given(rows(), st.floats(0, 5), st.floats(0, 50), st.booleans())
def test_a_larger_set_is_not_certified_clearly_lower(make, drawn, radius, more, is_rate):
    values = drawn[0] > 0.5 if is_rate else drawn[0]
    smaller, larger = (
        rb.worst_case_bound(values, make(one), bounds=(0, 1)) for one in (radius, radius + more)
    )
    assert smaller.estimate <= min(smaller.upper, larger.estimate) + 1e-9
    # Each set rounds its t to its own grid, so the bounds of two close sets may swap.
    leeway = 0 if is_rate else (smaller.upper - smaller.estimate) / 2
    assert smaller.upper <= larger.upper + leeway + 1e-9


@few
@given(rows(), st.floats(0.05, 0.95))
def test_risk_control_returns_only_columns_that_pass(drawn, limit):
    columns = np.outer(drawn[0], [0, 0.3, 1])
    passes = [rb.mean_bound(column, bounds=(0, 1)).upper <= limit for column in columns.T]
    chosen = rb.control_risk(columns[::-1], limit, bounds=(0, 1))
    assert (0 if chosen is None else chosen.index + 1) == sum(passes)


@few
@given(rows(), st.sampled_from([1e-300, 1e300]))
def test_streams_follow_the_scale_and_the_level(drawn, scale):
    def follow(unit, level):
        options = {"bounds": (0, unit), "confidence_level": level}
        values = unit * drawn[0].round(6)
        sequence, race = rb.ConfidenceSequence(**options), rb.SequentialComparison(**options)
        bandit = rb.VarianceBandit(1, **options)
        sequence.update(values)
        race.update(values, values[::-1])
        bandit.update(0, values)
        found = rb.estimate_mean(lambda: values, relative_error=0.1, max_samples=1, **options)
        results = [sequence.certificate, race.comparison, bandit.allocation, found]
        json.dumps([result.to_dict() for result in results], allow_nan=False)
        return ends(results) / unit

    plain, strict = follow(1, 0.9), follow(1, 0.99)
    assert follow(scale, 0.9) == pytest.approx(plain, abs=1e-7)
    assert ((strict - plain) * [-1, 1] >= -1e-9).all()
