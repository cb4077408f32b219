import math
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr
from scipy.stats import binom
from sklearn.dummy import DummyRegressor

from riskbound import InputError, certify
from riskbound.audit import certify_losses
from riskbound.bounds.methods.weighted import _LEVELS, _at_levels, weighted_sum_upper
from riskbound.bounds.summaries.bins import Bins


def test_the_levels_are_quantiles_of_the_random_average():
    rng = np.random.default_rng(0)
    values = rng.beta(0.5, 3, 12)
    averages = rng.dirichlet(np.ones(13), 100_000) @ np.append(values, 1)
    near = np.abs(_LEVELS) < 2.5
    found = _at_levels(Bins.of(values), 1.0)
    assert found[near] == pytest.approx(np.quantile(averages, ndtr(_LEVELS[near])), rel=0.02)
    assert (np.diff(found) > 0).all()


def test_coverage_by_enumeration():
    sizes, shares, delta = (6, 3, 2), np.array([0.6, 0.3, 0.1]), 0.3
    rates, missed = np.random.default_rng(0).random((3000, 3)), 0
    for counts in product(*(range(n + 1) for n in sizes)):
        samples = [Bins.of(np.arange(n) < k) for n, k in zip(sizes, counts, strict=True)]
        upper = weighted_sum_upper(samples, shares, 1.0, delta)
        missed += binom.pmf(counts, sizes, rates).prod(axis=1) * (rates @ shares > upper)
    assert 0.05 < missed.max() <= delta


@pytest.mark.parametrize("sizes", [(3000, 3000), (400, 20_000, 20_000), (2000,) * 6])
@pytest.mark.parametrize("scale", [1, 1e9])
def test_it_is_nearly_as_tight_as_the_normal_bound(sizes, scale):
    rng = np.random.default_rng(1)
    samples = [scale * rng.random(n) for n in sizes]
    shares = np.full(len(sizes), 1 / len(sizes))
    margin = weighted_sum_upper(list(map(Bins.of, samples)), shares, scale, 0.05)
    margin -= shares @ [one.mean() for one in samples]
    normal = 1.645 * math.sqrt(shares**2 @ [one.var() / one.size for one in samples])
    assert 1 < margin / normal < 1.4


def patients():
    rng = np.random.default_rng(2)
    health = rng.choice(["good", "fair", "poor"], 6000, p=[0.6, 0.3, 0.1])
    cost = rng.uniform(0, np.where(health == "poor", 10, 2))
    return pd.DataFrame({"health": health, "cost": cost, "sex": rng.integers(2, size=6000)})


def test_the_other_groups_keep_their_proportions():
    frame, model = patients(), DummyRegressor().fit([[0]], [0])
    options = {"subgroups": ["sex", "health"], "bounds": (0, 10)}
    report = certify(model, frame, "cost", shift={"health": {"poor": 0.25}}, **options)
    means = frame.groupby(frame.health == "poor").cost.mean()
    assert report.shifted.estimate == pytest.approx(means @ [0.75, 0.25])
    assert 2 < report.shifted.upper < 2.15
    assert report.shifted.n_claims == 7
    assert "if health=poor is 25% of the cases" in report.to_dict()["shifted"]["statement"]
    assert "does not cover growth" in str(report)


def test_units_that_span_the_groups_divide_the_chance_of_failure():
    frame = patients()
    options = {"loss": "absolute_error", "bounds": (0, 10), "subgroups": frame.health}
    apart, shared = (
        certify_losses(frame.cost, units=units, shift={"poor": 0.5}, **options).shifted
        for units in (np.arange(6000), np.append(np.arange(5900), np.arange(100)))
    )
    assert "no unit has rows in two of the shifted groups" in apart.assumptions
    assert "is 50% of the units" in apart.statement
    assert len(shared.assumptions) == len(apart.assumptions) - 1
    assert shared.upper - shared.estimate > apart.upper - apart.estimate


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shift": {"ill": 0.2}}, "names 'ill', which no held-out row has"),
        ({"shift": {"poor": 0.7, "fair": 0.7}}, "more than 1"),
        ({"shift": {"poor": 0.2, "fair": 0.2, "good": 0.2}}, "must sum to 1"),
        ({"shift": {"poor": 25}}, "Each share"),
        ({"bounds": None}, "need a limit"),
        ({"subgroups": None}, "needs subgroups"),
        ({"metrics": "rmse"}, "cannot be given with metrics"),
    ],
)
def test_refusals(options, message):
    given = {"shift": {"poor": 0.2}, "bounds": (0, 10), "subgroups": "health"} | options
    with pytest.raises(InputError, match=message):
        certify(DummyRegressor().fit([[0]], [0]), patients(), "cost", **given)
