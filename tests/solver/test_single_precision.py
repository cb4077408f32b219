"""A start in single precision must not change what is proved about float32 rows."""

import numpy as np
import pytest

from riskbound import KL, ChiSquare, CollapseWarning, CVaR, RobustClassifier, RobustRegressor
from riskbound.solver import constants
from riskbound.solver.design.single import SingleDesign

rng = np.random.default_rng(0)
X = (rng.normal(size=(2000, 6)) + rng.normal(size=(2000, 1))).astype("f4")
SCORES = X @ rng.normal(size=6) / 3 + rng.normal(size=2000)


@pytest.fixture(autouse=True)
def _nothing_is_copied(monkeypatch):
    monkeypatch.setattr(constants, "MOST_CELLS_BY_COLUMN", 0)
    monkeypatch.setattr(constants, "MOST_CELLS_COPIED", 0)


def assert_as_in_double(model, X, y):
    expected = model.fit(X.astype("f8"), y).objective_
    assert model.gap_is_proved_
    model.fit(X, y)
    assert model.gap_is_proved_
    assert model.objective_ == pytest.approx(expected, rel=1e-8)
    risk = (model.ambiguity or ChiSquare()).worst_case(model.losses(X.astype("f8"), y)).value
    assert model.robust_risk_ == pytest.approx(risk, rel=1e-11)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("ambiguity", [None, KL(0.02), CVaR(0.8)], ids=repr)
@pytest.mark.parametrize(
    ("kind", "loss", "y"),
    [
        (RobustClassifier, "logistic", SCORES > 0),
        (RobustClassifier, "logistic", np.digitize(SCORES, [-1, 1])),
        (RobustClassifier, "hinge", SCORES > 0),
        (RobustRegressor, "squared", SCORES),
        (RobustRegressor, "poisson", np.exp(SCORES / 2).round()),
    ],
)
def test_the_optimum_is_that_of_double_precision(kind, loss, y, ambiguity, order):
    assert_as_in_double(kind(ambiguity, loss=loss), np.array(X, order=order), y)


@pytest.mark.parametrize(
    ("x_factor", "offset", "y_factor"),
    [(1e30, 0, 1e20), (1e-30, 0, 1), (1, 0, 1e45), (1, 0, 1e-45), (1, 900, 1)],
)
def test_numbers_that_single_precision_cannot_hold(x_factor, offset, y_factor):
    model = RobustRegressor(alpha=1e-3 * x_factor**2)
    assert_as_in_double(model, X * np.float32(x_factor) + offset, SCORES * y_factor)


def test_a_collapse_is_still_measured():
    model, noise = RobustClassifier(ChiSquare(1.0)), rng.random(2000) > 0.5
    with pytest.warns(CollapseWarning):
        radii = [model.fit(rows, noise).collapse_radius_ for rows in (X, X.astype("f8"))]
    assert radii[0] == pytest.approx(radii[1], rel=1e-6)


def test_the_early_steps_are_in_single_precision(monkeypatch):
    passes, times = [], SingleDesign._times
    monkeypatch.setattr(SingleDesign, "_times", lambda *a: passes.append(1) or times(*a))
    assert RobustClassifier().fit(X, SCORES > 0).n_iter_[0] <= 2 < len(passes)
