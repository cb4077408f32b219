"""compare_barycenters: exact on small samples, level on hard ones, and its power."""

import json
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import permutation_test, skew

from riskbound import Distribution, InputError, MetricTree, barycenter, compare_barycenters
from riskbound.geometry import Mean, Space


def p_value(a, b, space="euclidean", **options):
    options = {"n_resamples": 99, "progress": False} | options
    return compare_barycenters(a, b, space, **options).p_value


def covariances(rng, n, d=3, length=30, gain=1.0):
    signals = rng.normal(size=(n, d, length))
    signals[:, 0] *= gain
    return signals @ signals.mT / length


def test_pairs_give_scipys_exact_paired_test_if_their_tail_lies_towards_the_difference():
    b = np.random.default_rng(0).normal(size=9)
    a = b + np.array([-0.9, -0.5, -0.1, 0.2, 0.4, 0.7, 1.1, 1.9, 3.5])
    exact = permutation_test((a - b,), np.mean, permutation_type="samples").pvalue
    labels = np.arange(9)
    found = p_value(a, b[::-1], units=(labels, labels[::-1]), n_resamples=40_000)
    assert found == pytest.approx(exact, abs=0.008)


@pytest.mark.parametrize("seed", range(3))
def test_matches_enumeration_with_paired_and_lone_units(seed):
    cells = np.random.default_rng(seed).normal(size=(11, 2)) + np.repeat([0.7, 0], [5, 6])[:, None]
    units = np.array([0, 1, 2, 3, 4, 0, 1, 5, 6, 7, 8])
    centered, alone = cells - cells.mean(axis=0), [2, 3, 4, 7, 8, 9, 10]

    def terms(in_a):
        weights = np.where(np.isin(np.arange(11), in_a), 1 / 5, -1 / 6)
        return np.array([weights[units == u] @ centered[units == u] for u in range(9)])

    def statistic(rows):
        return np.sum(rows.sum(axis=0) ** 2) / np.sum(rows**2)

    own = terms(range(5))
    dealt = product(combinations(alone, 3), [0, 5], [1, 6])
    relabelled = [statistic(terms([*some, i, j])) for some, i, j in dealt]
    flipped = [statistic(own * np.c_[list(signs)]) for signs in product([-1, 1], repeat=9)]
    errors = np.r_[cells[:5] - cells[:5].mean(axis=0), cells[5:].mean(axis=0) - cells[5:]]
    errors = np.bincount(units, errors @ own.sum(axis=0) / np.repeat([5, 6], [5, 6]))
    discount = 1 + 0.75 * max(-skew(errors) / 3, 0)
    exact = max(
        np.mean(np.array(relabelled) >= statistic(own) - 1e-12),
        np.mean(np.array(flipped) >= statistic(own) / discount**2 - 1e-12),
    )
    found = p_value(cells[:5], cells[5:], units=(units[:5], units[5:]), n_resamples=40_000)
    assert found == pytest.approx(exact, abs=0.01)


def test_every_relabelling_of_a_skewed_sample_keeps_the_level():
    values = np.random.default_rng(0).lognormal(0, 2, size=10)
    found = np.array(
        [
            p_value(values[list(rows)], np.delete(values, rows), n_resamples=999)
            for rows in combinations(range(10), 4)
        ]
    )
    for level in 0.05, 0.1, 0.3:
        assert np.mean(found <= level) <= level + 0.015


def test_level_holds_where_a_small_sample_has_another_covariance():
    rng = np.random.default_rng(0)
    found = [
        p_value(rng.normal(size=(20, 1)) * np.eye(10)[0] * 4, rng.normal(size=(100, 10)))
        for _ in range(400)
    ]
    assert np.mean(np.array(found) <= 0.05) < 0.08


@pytest.mark.parametrize("paired", [False, True])
def test_a_small_skewed_sample_seldom_errs_against_its_tail(paired):
    # Most false rejections come from samples whose mean is too low, so only those are tried.
    rng, units = np.random.default_rng(0), (np.arange(20),) * 2 if paired else None
    samples = 3 * (rng.exponential(size=(3000, 20)) - 1)
    low = samples[samples.mean(axis=1) < -samples.std(axis=1) / 4]
    found = [p_value(a, rng.normal(size=20 if paired else 100), units=units) for a in low]
    assert np.sum(np.array(found) <= 0.05) < 0.05 * len(samples)


def test_units_restore_the_level():
    rng, subject = np.random.default_rng(0), np.repeat(np.arange(16), 6)
    found = []
    for _ in range(200):
        trials = rng.normal(size=(16, 2))[subject] + 0.3 * rng.normal(size=(96, 2))
        halves = np.split(trials, 2)
        found.append([p_value(*halves), p_value(*halves, units=np.split(subject, 2))])
    without, with_units = np.mean(np.array(found) <= 0.05, axis=0)
    assert with_units < 0.09
    assert without > 0.4


def test_finds_what_overlapping_balls_miss():
    rng = np.random.default_rng(0)
    a, b = covariances(rng, 60, 6, 50), covariances(rng, 60, 6, 50, gain=1.12)
    found, first, second = compare_barycenters(a, b, "spd"), *(barycenter(x, "spd") for x in (a, b))
    assert found.distance == pytest.approx(first.distance(second.center))
    assert found.p_value < 0.05
    assert found.distance < first.radius + second.radius
    assert json.loads(json.dumps(found.to_dict()))["n"] == [60, 60]
    mixing = rng.normal(size=(6, 6))
    mixed = compare_barycenters(mixing @ a @ mixing.T, mixing @ b @ mixing.T, "spd")
    assert mixed.distance == pytest.approx(found.distance)
    assert mixed.p_value < 0.05


class Line(Space):
    def distances(self, points, point):
        return np.abs(np.subtract(points, point))

    def mean(self, points, weights):
        return Mean(float(weights @ points))


TREE = MetricTree([("hub", "a", 1), ("hub", "b", 1), ("hub", "c", 1)])
SAMPLERS = [
    *(
        (name, lambda rng, shift: covariances(rng, 25, gain=1 + shift))
        for name in ("spd", "bures", "log-euclidean")
    ),
    ("hyperbolic", lambda rng, shift: rng.uniform(-0.3, 0.3, (25, 2)) + 0.3 * shift),
    ("wasserstein-1d", lambda rng, shift: [rng.normal(shift, size=m) for m in range(5, 30)]),
    ("wasserstein-1d", lambda rng, shift: rng.normal(shift, size=(25, 8 + shift))),
    ("wasserstein-1d", lambda rng, s: [Distribution(row) for row in rng.normal(s, size=(25, 4))]),
    (TREE, lambda rng, shift: [("hub", "ab"[shift], t) for t in rng.random(25)]),
    (Line(), lambda rng, shift: rng.normal(2 * shift, size=25)),
]


@pytest.mark.parametrize(("space", "draw"), SAMPLERS)
def test_every_space(space, draw):
    rng = np.random.default_rng(0)
    a, alike, other = draw(rng, 0), draw(rng, 0), draw(rng, 1)
    assert p_value(a, other, space) == 0.01 < p_value(a, alike, space)
    assert p_value(a, a, space) == 1
    labels = np.arange(25) // 2
    found = compare_barycenters(a, other, space, units=(labels, labels + 6), n_resamples=99)
    assert found.p_value == 0.01
    assert "13 and 13 units (7 in both)" in str(found)
    assert barycenter(a, space, units=labels).distance(found.center_a) < 1e-7


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_units_of_measure_do_not_matter(scale):
    a, b = np.random.default_rng(0).normal(size=(2, 30, 2))
    assert p_value(scale * a, scale * b) == p_value(a, b)


def test_constant_and_tiny_samples():
    assert p_value([np.diag([1.0, 3, 7])] * 9, [np.diag([1.0, 3, 7])] * 20, "spd") == 1
    assert p_value([0] * 20, [1] * 20) == 0.01
    found = compare_barycenters([0], [9])
    assert found.p_value == 1
    assert "So few" in str(found)


FRAME = pd.DataFrame(np.arange(8.0).reshape(4, 2), columns=["x", "y"])


@pytest.mark.parametrize(
    ("a", "b", "options", "message"),
    [
        ([1, 2], [3, np.nan], {}, r"b\[1\] contains"),
        ([1, 2], np.ma.masked_equal([3, 4], 4), {}, r"b\[1\] is masked"),
        (np.ones((3, 2)), np.ones((3, 4)), {}, r"b\[0\] has shape \(4,\), but a\[0\]"),
        ([1, 2], [], {}, "b is empty"),
        ([1, 2], [3, 4], {"units": [0, 1]}, "must be a pair"),
        ([1, 2], [3, 4], {"units": ([0, 1], [0])}, r"units\[1\] has 1 labels"),
        ([1, 2], [3, 4], {"n_resamples": 10**9}, "at most"),
        (FRAME, FRAME[["y", "x"]], {}, "different orders"),
        (FRAME, FRAME, {"units": (FRAME.x, FRAME.x[::-1])}, "different orders"),
    ],
)
def test_bad_input(a, b, options, message):
    with pytest.raises(InputError, match=message):
        compare_barycenters(a, b, **options)
