"""Each loss of the registry against independent answers. A new one needs a line in `oracles`."""

import subprocess
import sys

import numpy as np
import pytest
from oracles import conic_objective, objective
from problems import PENALTIES, allowed_targets, estimator, random_fit
from sklearn import metrics
from sklearn.linear_model import TweedieRegressor

from riskbound import KL, ChiSquare, CVaR, InputError, RobustRegressor, WorstGroup, registry
from riskbound.ambiguity import set_class
from riskbound.linear.links import LINKS
from riskbound.solver.losses import loss_class, loss_names

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 3)) * [1, 3, 0.2] + [0, 5, 0]
VALUES = (X[:, 0] + RNG.gumbel(size=60)) * (RNG.random(60) < 0.7)
WEIGHTS = RNG.integers(4, size=60) * 0.7


def n_classes_of(loss):
    return 2 * (loss_class(loss).task == "classify")


def test_the_registries_agree_with_the_classes():
    assert [set_class(name).name for name in registry.SETS] == list(registry.SETS)
    for name in registry.LOSSES:
        kind = loss_class(name)
        defaults = estimator(name, n_classes_of(name), None).__class__().get_params()
        assert kind.name == name
        assert kind.link in LINKS
        assert all(defaults[key] == option.default for key, option in kind.options.items())


def test_names_links_and_the_fit_each_import_only_what_they_need():
    code = """
import sys, riskbound.registry
assert "numpy" not in sys.modules
import riskbound.linear.links
assert "scipy" not in sys.modules
import riskbound.linear.search
assert "sklearn" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("loss", registry.LOSSES)
@pytest.mark.parametrize(
    ("ambiguity", "penalty"),
    [
        (ChiSquare(0.1), "lasso"),
        (KL(0.05), "ridge"),
        (CVaR(0.8), "L2 ball"),
        (WorstGroup(), "ridge"),
    ],
    ids=str,
)
def test_the_gap_is_proved_and_true(loss, ambiguity, penalty):
    n_classes = n_classes_of(loss)
    y = (VALUES > 0.5).astype(int) if n_classes else allowed_targets(loss, VALUES)
    rows = X, y, WEIGHTS, np.arange(60) % 3
    model = estimator(loss, n_classes, ambiguity, alpha=0.03, **PENALTIES[penalty])
    conic = conic_objective(model, *rows)
    # A rough fit leaves a gap that is large enough to be wrong.
    for tol in (1e-2, 1e-8):
        model.set_params(tol=tol).fit(*rows)
        reached = objective(model, *rows[:2], model.coef_, model.intercept_, *rows[2:])
        assert model.objective_ == pytest.approx(reached, rel=1e-10)
        assert model.gap_is_proved_
        assert reached - conic - 1e-13 <= model.gap_ <= 1.001 * tol * reached


@pytest.mark.parametrize("loss", ["gamma", "tweedie"])
def test_awkward_problems_converge(loss):
    for seed in range(30):
        model, X, y, weights, groups = random_fit(seed, (loss, 0))
        model.set_params(power=[1.1, 1.5, 1.9][seed % 3]).fit(X, y, weights, groups)
        reached = objective(model, X, y, model.coef_, model.intercept_, weights, groups)
        assert model.objective_ == pytest.approx(reached, rel=1e-7, abs=1e-10)


@pytest.mark.parametrize(("loss", "power"), [("poisson", 1), ("tweedie", 1.3), ("gamma", 2)])
def test_deviances_and_plain_fits_are_those_of_scikit_learn(loss, power):
    y = allowed_targets(loss, VALUES)
    model = RobustRegressor(ChiSquare(0), loss=loss, power=1.3, alpha=0.1, tol=1e-13)
    peer = TweedieRegressor(power=power, alpha=0.1, solver="newton-cholesky", tol=1e-12)
    predicted = model.fit(X, y, WEIGHTS).predict(X)
    np.testing.assert_allclose(predicted, peer.fit(X, y, WEIGHTS).predict(X), rtol=1e-6)
    shown = loss_class(loss).shown_factor * model.losses(X, y).mean()
    assert shown == pytest.approx(metrics.mean_tweedie_deviance(y, predicted, power=power))


@pytest.mark.parametrize("loss", loss_names("regress"))
def test_balance_makes_a_predicted_mean_add_up_and_changes_nothing_else(loss):
    y = allowed_targets(loss, VALUES**2)
    loose, balanced = (
        RobustRegressor(ChiSquare(0.3), loss=loss, balance=balance).fit(X, y, WEIGHTS)
        for balance in (False, True)
    )
    assert np.array_equal(balanced.coef_, loose.coef_)
    assert balanced.intercept_ - balanced.intercept_shift_ == pytest.approx(loose.intercept_)
    if loss_class(loss).predicts_mean:
        assert WEIGHTS @ balanced.predict(X) == pytest.approx(WEIGHTS @ y, rel=1e-12)
        assert WEIGHTS @ loose.predict(X) != pytest.approx(WEIGHTS @ y, rel=0.02)
    else:
        assert balanced.intercept_ == loose.intercept_


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"loss": "gamma"}, [1, 0, 2], "y is 0 at row 1.*needs amounts above zero"),
        ({"loss": "tweedie"}, [1, 0, -2], "y is -2 at row 2.*zero or more"),
        ({"loss": "tweedie"}, [0, 0, 0], "zero in every row"),
        ({"loss": "tweedie", "power": 2}, [1, 2, 3], "power must be .* above 1 and below 2"),
    ],
)
def test_bad_targets_and_options_are_refused(options, y, message):
    with pytest.raises(InputError, match=message):
        RobustRegressor(**options).fit(X[:3], y)


@pytest.mark.parametrize("loss", ["poisson", "tweedie"])
def test_a_vanishing_target_counts_as_zero_does(loss):
    zeros, tiny = (
        RobustRegressor(loss=loss, balance=True).fit(X, np.abs(VALUES) + least)
        for least in (0, 1e-200)
    )
    np.testing.assert_allclose(tiny.predict(X), zeros.predict(X), rtol=1e-6)
