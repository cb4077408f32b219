"""Radii for observations that come in dependent groups."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from sklearn.linear_model import Lasso, LinearRegression

from riskbound import (
    ChiSquare,
    Distribution,
    InputError,
    MetricTree,
    RobustRegressor,
    barycenter,
    coefficient_radius,
    entropic_barycenter,
    principal_subspace,
    sandwich_radius,
)

TREE = MetricTree([("hub", "a", 1), ("hub", "b", 1)])


def matrices(z):
    roots = np.eye(2) + 0.3 * z[:, [0, 1, 1, 2]].reshape(-1, 2, 2)
    return roots @ roots


def bumps(z):
    return np.exp(-((np.arange(12) - 6 - 2 * z[:, :1]) ** 2) / 4)


def fitted(model):
    def ball(z, **options):
        X, y = z[:, :1], z[:, 0] + z[:, 1]
        return coefficient_radius(model.fit(X, y), X, y, **options)

    return ball


def of_gradients(z, **options):
    return sandwich_radius(z.mean(axis=0) - z, np.eye(3), center=z.mean(axis=0), **options)


# Each takes rows of three numbers between −1 and 1. Beside it is a bound, if one is proved.
MEANS = {
    "euclidean": (barycenter, {"support": (np.zeros(3), 2)}),
    "spd": (lambda z, **o: barycenter(matrices(z), "spd", **o), {"support": (np.eye(2), 3)}),
    "bures": (
        lambda z, **o: barycenter(matrices(z), "bures", **o),
        {"eigenvalue_bounds": (0.1, 3)},
    ),
    "samples": (lambda z, **o: barycenter(z, "wasserstein-1d", **o), {"support": (0, 1)}),
    "line": (
        lambda z, **o: entropic_barycenter(bumps(z), range(12), 1, **o),
        {"finite_sample": True},
    ),
    "grid": (
        lambda z, **o: entropic_barycenter(bumps(z), range(12), 400, plan_entropy=400, **o),
        {"finite_sample": True},
    ),
    "tree": (
        lambda z, **o: barycenter([("hub", "ab"[int(x > 0)], abs(x)) for x in z[:, 0]], TREE, **o),
        None,
    ),
    "axis": (lambda z, **o: principal_subspace(z * [4, 1, 1], **o), None),
}
RADII = {name: ball for name, (ball, _) in MEANS.items()} | {
    "sandwich": of_gradients,
    "least squares": fitted(LinearRegression()),
    "lasso": fitted(Lasso(0.05)),
    "robust": fitted(RobustRegressor(ChiSquare(0.1), alpha=0)),
}


def subjects(rng, count, trials):
    units = np.repeat(np.arange(count), trials)
    z = 0.7 * rng.uniform(-1, 1, (count, 3))[units] + 0.3 * rng.uniform(-1, 1, (len(units), 3))
    return z, units


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("euclidean", 10),
        ("spd", 10),
        ("sandwich", 20),
        ("axis", 40),
        ("least squares", 20),
    ],
)
def test_coverage_with_few_units(name, count):
    rng, radius_of = np.random.default_rng(0), RADII[name]
    truth = radius_of(subjects(rng, 20_000, 1)[0]).center
    samples = [subjects(rng, count, 20) for _ in range(150)]
    balls = [radius_of(z, units=units) for z, units in samples]
    assert np.mean([ball.vacuous for ball in balls]) < 0.05
    assert np.mean([ball.contains(truth) for ball in balls]) >= 0.92
    errors = [ball.distance(truth) for ball in balls]
    assert np.median([ball.radius for ball in balls]) < 1.5 * np.quantile(errors, 0.95)
    assert np.mean([radius_of(z).contains(truth) for z, _ in samples[:30]]) < 0.6


@pytest.mark.parametrize("name", RADII)
def test_copies_within_a_unit_add_nothing(name):
    rng = np.random.default_rng(0)
    z, _ = subjects(rng, 150, 1)
    units = rng.permutation(
        np.repeat(np.arange(150), rng.integers(1, 6, 150) if name in MEANS else 3)
    )
    once, copied = RADII[name](z), RADII[name](z[units], units=units)
    assert not once.vacuous
    assert once.distance(copied.center) < 0.01 * once.radius
    assert copied.radius == pytest.approx(once.radius, rel=0.1 if name == "line" else 0.02)
    assert (copied.n, copied.n_units, once.n_units) == (len(units), 150, None)
    assert "in 150 units" in str(copied)
    assert "the units are independent" in copied.assumptions[0]
    assert "weight of 10 units" in RADII[name](z, units=np.arange(150) % 9).reason


@pytest.mark.parametrize("name", [name for name, (_, bound) in MEANS.items() if bound])
def test_a_finite_sample_radius_counts_units(name):
    rng, (radius_of, bound) = np.random.default_rng(0), MEANS[name]
    z, _ = subjects(rng, 1000, 1)
    units = np.repeat(np.arange(1000), rng.integers(1, 4, 1000))
    once, copied = radius_of(z, **bound), radius_of(z[units], units=units, **bound)
    assert (copied.kind, copied.vacuous) == ("finite-sample", False)
    assert copied.radius == pytest.approx(once.radius, rel=1e-3)


def test_the_finite_sample_radius_of_units_by_enumeration():
    """A unit is one point at 1, or else five points with a mean of −0.2."""
    count, balls = 60, []
    for high in range(count + 1):
        points = [1] * high + [-1, -1, -1, 1, 1] * (count - high)
        units = [*range(high), *np.repeat(np.arange(high, count), 5)]
        balls.append(barycenter(points, units=units, support=(0, 1)))
    for chance in np.linspace(0, 1, 41):
        missed = [not ball.contains(1.2 * chance - 0.2) for ball in balls]
        assert binom.pmf(range(count + 1), count, chance) @ missed <= 0.05


@pytest.mark.parametrize(
    ("name", "bound"),
    [
        ("tree", {"support": ("hub", 1)}),
        ("axis", {"norm_bound": 9}),
        ("least squares", {"x_bound": 1, "y_bound": 2}),
    ],
)
def test_units_are_refused_where_nothing_is_proved(name, bound):
    z, units = subjects(np.random.default_rng(0), 20, 2)
    with pytest.raises(InputError, match="not proved for units"):
        RADII[name](z, units=units, **bound)


def test_weights_multiply_a_units_equal_share():
    ball = barycenter([0, 3, 9, 6, 99], weights=[1, 2, 0, 3, 0], units=list("aaabc"))
    assert (ball.center, ball.n, ball.n_units) == (pytest.approx(21 / 4.5), 3, 2)


def test_indexes_in_different_orders_are_refused():
    table = pd.DataFrame(np.random.default_rng(0).random((40, 2)))
    other, model = table[0][::-1], LinearRegression().fit(table, table[0])
    for call in (
        lambda: barycenter(table, weights=other),
        lambda: barycenter(table, units=other),
        lambda: entropic_barycenter(table, [0, 1], 1, weights=other),
        lambda: principal_subspace(table, units=other),
        lambda: sandwich_radius(table, np.eye(2), units=other),
        lambda: coefficient_radius(model, table, other),
        lambda: Distribution(table[1], other),
    ):
        with pytest.raises(InputError, match="different orders"):
            call()
