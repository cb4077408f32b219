"""Rademacher complexity, VC dimension and covers, against enumeration."""

import itertools
import math
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import stats

from riskbound import theory as th

TABLES = arrays(
    float, array_shapes(min_dims=2, max_dims=2, max_side=6), elements=st.floats(-9, 9, width=32)
)


def all_signs(n):
    return np.array(list(itertools.product((-1, 1), repeat=n)))


def coin_losses(n, heads):
    return ((np.arange(n) < heads)[:, None] - np.linspace(0, 1, 21)) ** 2


@given(TABLES)
def test_exact_complexity_is_the_definition(table):
    sums = all_signs(len(table)) @ table / len(table)
    found = th.rademacher_complexity(table)
    assert (found.exact, found.upper, found.failure_chance) == (True, found.estimate, 0)
    assert found.estimate == pytest.approx(np.abs(sums).max(axis=1).mean())
    assert th.rademacher_complexity(table, absolute=False).estimate == pytest.approx(
        sums.max(axis=1).mean()
    )
    massart = th.covering_rademacher_bound(
        len(table), log_covering_number=math.log(table.shape[1]), max_abs=np.abs(table).max() or 1
    )
    assert found.estimate <= massart


@given(TABLES)
def test_linear_complexity_is_that_of_the_balls_corners(X):
    def complexity(norm):
        return th.linear_rademacher_complexity(X, coefficient_bound=3, order=norm).estimate

    assert complexity(1) == pytest.approx(th.rademacher_complexity(3 * X).estimate)
    corners = 3 * X @ all_signs(X.shape[1]).T
    assert complexity(math.inf) == pytest.approx(th.rademacher_complexity(corners).estimate)
    assert complexity(1 + 1e-9) == pytest.approx(complexity(1))
    assert complexity(2) <= th.linear_rademacher_bound(X, coefficient_bound=3) * (1 + 1e-12)


def test_linear_complexity_against_a_conic_solver():
    X = np.random.default_rng(0).normal(size=(3, 4))
    weights = cp.Variable((8, 4))
    scores = cp.sum(cp.multiply(all_signs(3) @ X, weights)) / 24
    best = cp.Problem(cp.Maximize(scores), [cp.norm(w, 3) <= 2 for w in weights]).solve("CLARABEL")
    assert th.linear_rademacher_complexity(
        X, coefficient_bound=2, order=3
    ).estimate == pytest.approx(best)


@pytest.mark.parametrize(("n", "heads"), [(1, 0), (1, 1), (5, 2), (12, 12), (16, 3)])
def test_coin_complexity_is_the_enumerated_one(n, heads):
    enumerated = th.rademacher_complexity(np.tile(coin_losses(n, heads), 5))
    assert th.coin_rademacher_complexity(n) == pytest.approx(enumerated.estimate)


def test_coin_complexity_of_a_long_sample_meets_its_limit():
    assert th.coin_rademacher_complexity(10**6) == pytest.approx(
        math.sqrt(2e-6 / math.pi), rel=1e-5
    )


def test_monte_carlo_upper_bound_covers_the_exact_complexity():
    losses, truth = coin_losses(100, 30), th.coin_rademacher_complexity(100)
    found = [
        th.rademacher_complexity(losses, n_draws=5, random_state=seed, failure_chance=0.3)
        for seed in range(400)
    ]
    assert np.mean([each.upper < truth for each in found]) <= 0.3
    assert np.mean([each.estimate for each in found]) == pytest.approx(truth, rel=0.05)
    assert found[0].upper - found[0].estimate == pytest.approx(math.sqrt(-2 * math.log(0.3) / 500))
    assert not found[0].exact


def test_monte_carlo_is_reproducible_over_many_blocks_and_leaves_its_input():
    X = np.ones((20_000, 1))
    X.flags.writeable = False
    found = th.linear_rademacher_complexity(X)
    assert found == th.linear_rademacher_complexity(X) == th.rademacher_complexity(X)
    assert found.estimate == pytest.approx(math.sqrt(2 / math.pi / 20_000), rel=0.08)


@pytest.mark.parametrize("p", [0.02, 0.5])
@pytest.mark.parametrize("n", [3, 40, 300])
def test_uniform_bounds_on_the_coin_losses(n, p):
    heads = np.arange(n + 1)
    chances, gaps = stats.binom.pmf(heads, n, p), np.abs(heads / n - p)
    seen = th.coin_rademacher_complexity(n)
    assert chances @ gaps <= th.symmetrization_bound(seen)
    fixed = th.rademacher_width(n, complexity=seen, bounds=(0, 1), empirical=False)
    assert th.coin_width(n, p=p, action=0.3) <= th.coin_width(n, p=p) <= fixed
    sampled = th.rademacher_width(n, complexity=seen, bounds=(0, 1))
    assert chances[gaps > sampled].sum() <= 0.05


def exact_coin_tail(t, n, p, action):
    def risk(share):
        return share * (1 - action) ** 2 + (1 - share) * action**2

    missed = (k for k in range(n + 1) if abs(risk(Fraction(k, n)) - risk(p)) > t)
    return float(sum(math.comb(n, k) * p**k * (1 - p) ** (n - k) for k in missed))


@pytest.mark.parametrize("p", ["0", "0.1", "0.5", "0.7", "1"])
@pytest.mark.parametrize("action", ["0", "0.25", "0.45", "0.5", "0.9"])
def test_coin_formulas_against_rational_arithmetic(p, action):
    tails = [
        exact_coin_tail(Fraction(1, 5), n, Fraction(p), Fraction(action)) for n in range(1, 61)
    ]
    coin = {"p": float(p), "action": float(action)}
    assert [th.coin_tail(0.2, n, **coin) for n in range(1, 61)] == pytest.approx(
        tails, rel=1e-9, abs=0
    )
    last_miss = max((n for n, tail in enumerate(tails, 1) if tail > 0.05), default=0)
    assert th.coin_sample_size(0.2, **coin) == last_miss + 1
    if width := th.coin_width(50, **coin):
        assert th.coin_tail(width, 50, **coin) <= 0.05 < th.coin_tail(width - 1e-9, 50, **coin)


@pytest.mark.parametrize("n", [1, 6, 14])
def test_sines_fit_any_labels(n):
    labels, points = all_signs(n)[:: 1 if n < 14 else 7], 10.0 ** -np.arange(1, n + 1)
    fitted = np.sign(np.sin(np.outer([th.sine_frequency(row) for row in labels], points)))
    assert (fitted == labels).all()


def test_sauer_bound_passes_the_exact_count():
    for n, dimension in itertools.product(range(1, 30), repeat=2):
        labellings = sum(math.comb(n, k) for k in range(dimension + 1))
        assert math.log(labellings) <= th.vc_log_growth(n, dimension=dimension) + 1e-12


@pytest.mark.parametrize("n", [20, 200])
def test_vc_bound_holds_for_every_threshold_at_once(n):
    # Calling x < a positive, when every label is negative, errs on a share a. Just below each
    # sorted point the training error lags furthest behind.
    points = np.sort(np.random.default_rng(0).random((2000, n)))
    limits = [th.vc_bound(errors / n, n, dimension=1) for errors in range(n)]
    assert (points > limits).any(axis=1).mean() <= 0.05


@pytest.mark.parametrize("resolution", [0.15, 0.5, 3])
def test_ball_covering_number_passes_a_greedy_cover(resolution):
    left = np.random.default_rng(0).uniform(-1, 1, (20_000, 2))
    left, centers = left[np.linalg.norm(left, axis=1) <= 1], 0
    while len(left):
        left, centers = left[2 * np.linalg.norm(left - left[0], axis=1) > resolution], centers + 1
    assert math.log(centers) <= th.ball_log_covering_number(
        resolution, dimension=2, coefficient_bound=1, lipschitz=2
    )
