import cvxpy as cp
import numpy as np
import pytest
from oracles import conic_objective, solve

from riskbound import (
    KL,
    AmbiguitySet,
    ChiSquare,
    CollapseWarning,
    CVaR,
    RobustClassifier,
    WorstGroup,
    risk_path,
)
from riskbound.linear.fitting import FitSettings, build_problem

# How to make each set from its radius, and the least radius that allows the weights p.
SETS = {
    "chi-square": (ChiSquare, lambda p, n: n * cp.sum_squares(p) - 1),
    "kl": (KL, lambda p, n: np.log(n) - cp.sum(cp.entr(p))),
    "cvar": (lambda radius: CVaR(1 / (1 + radius)), lambda p, n: n * cp.max(p) - 1),
}


def weak_signal(n_classes):
    rng = np.random.default_rng(n_classes)
    X = rng.normal(size=(120, 3)) * [1, 10, 1] + [0, 0, 4]
    scores = np.outer(X[:, 0], np.arange(n_classes)) * 0.7 + rng.gumbel(size=(120, n_classes))
    scores[:, 1] += 1
    return X, scores.argmax(axis=1)


def least_cancelling_radius(X, y, radius_of, lasso):
    """Search the weights themselves for some that make zero stationary."""
    pulls = np.eye(y.max() + 1)[y] - 1 / (y.max() + 1)
    pulls = pulls[:, 1:] if y.max() == 1 else pulls
    p = cp.Variable(len(X), nonneg=True)
    weighted = cp.multiply(p[:, None], pulls)
    cancel = [cp.sum(p) == 1, cp.sum(weighted, axis=0) == 0, cp.abs(X.T @ weighted) <= lasso]
    return solve(cp.Problem(cp.Minimize(radius_of(p, len(X))), cancel))


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [0, 0.5])
def test_both_sides_of_the_limit(name, n_classes, l1_ratio):
    X, y = weak_signal(n_classes)
    make, radius_of = SETS[name]
    limit = least_cancelling_radius(X, y, radius_of, 0.05 * l1_ratio)
    options = {"alpha": 0.05, "l1_ratio": l1_ratio}

    for factor in (1.001, 30):
        with pytest.warns(CollapseWarning, match="useful"):
            model = RobustClassifier(make(factor * limit), **options).fit(X, y)
        assert model.collapsed_
        assert model.collapse_radius_ == pytest.approx(limit, rel=1e-5)
        assert not model.coef_.any()
        assert model.objective_ == pytest.approx(np.log(n_classes))
        commonest = np.bincount(y).argmax()
        assert set(model.predict(X)) == set(model.predict_proba(X).argmax(axis=1)) == {commonest}

    for factor in (0.9, 0.999):
        model = RobustClassifier(make(factor * limit), **options).fit(X, y)
        assert not model.collapsed_
        assert model.collapse_radius_ is None
        gain, conic_gain = np.log(n_classes) - [model.objective_, conic_objective(model, X, y)]
        assert gain > max(conic_gain * (1 - 1e-3), 0)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_the_limit_is_the_same_for_every_loss_and_survives_a_warm_start(loss):
    X, y = weak_signal(2)
    limit = least_cancelling_radius(X, y, SETS["chi-square"][1], 0)
    model = RobustClassifier(ChiSquare(limit / 2), loss=loss, warm_start=True)
    best = model.fit(X, y).objective_
    with pytest.warns(CollapseWarning, match=f"{limit:.4g}"):
        model.set_params(ambiguity__radius=1.01 * limit).fit(X, y)
    assert model.set_params(ambiguity__radius=limit / 2).fit(X, y).objective_ == pytest.approx(best)


def test_groups_that_contradict_each_other_collapse():
    x = np.tile([[-1.0], [1.0]], (10, 1))
    groups = np.arange(20) < 10
    y = (x[:, 0] > 0) == groups
    with pytest.warns(CollapseWarning, match="subgroups"):
        model = RobustClassifier(WorstGroup()).fit(x, y, subgroups=groups)
    assert model.collapsed_
    assert not model.coef_.any()


def test_a_plain_fit_never_collapses():
    model = RobustClassifier(ChiSquare(0)).fit(np.ones((4, 1)), [0, 1, 0, 1])
    assert not model.collapsed_
    assert model.predict_proba([[1.0]]).tolist() == [[0.5, 0.5]]


def test_a_penalty_that_collapses_every_radius_is_blamed():
    with pytest.warns(CollapseWarning, match="At any radius the L1 penalty .* lower alpha.$"):
        RobustClassifier(KL(0.1), alpha=10, l1_ratio=1).fit([[0], [1], [2], [3]], [0, 0, 1, 1])


@pytest.mark.parametrize("ambiguity", [None, ChiSquare()])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_default_radius_is_lowered_but_a_chosen_one_is_not(ambiguity, n_classes):
    X, y = np.arange(600.0)[:, None] / 600, np.arange(600) % n_classes
    with pytest.warns(CollapseWarning):
        limit = RobustClassifier(ChiSquare(rho=1.3527717)).fit(X, y).collapse_radius_
    model = RobustClassifier(ambiguity).fit(X, y)
    assert (model.collapsed_, model.collapse_radius_) == (False, None)
    assert model.radius_ == pytest.approx(limit / 4)
    assert np.array_equal(model.coef_, RobustClassifier(ChiSquare(model.radius_)).fit(X, y).coef_)
    fit = build_problem(FitSettings(loss="logistic"), X, y, n_classes=n_classes).solve()
    assert fit.lowered_from == pytest.approx(2 * 1.3527717 / 600)
    assert f"lowered to {model.radius_:.3g}" in fit.describe_lowering()


def test_with_no_signal_at_all_the_default_is_the_plain_fit():
    model = RobustClassifier().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    assert (model.collapsed_, model.radius_) == (False, 0)


class Wrapped(AmbiguitySet):
    """A user's set, which has only what the solver cannot do without."""

    def __init__(self, radius):
        self.radius = radius

    def radius_at(self, size):
        return self.radius

    def _maximise(self, losses, sample, smoothing):
        return ChiSquare(self.radius).maximise(losses, sample, smoothing)

    def curvature(self, worst, sample, rows):
        return ChiSquare(self.radius).curvature(worst, sample, rows)


class FullyWrapped(Wrapped):
    size_name = "radius"

    def collapse_test(self, size):
        return ChiSquare(self.radius).collapse_test(size)


def test_a_users_set_gives_the_true_limit_or_none():
    X, y = weak_signal(2)
    with pytest.warns(CollapseWarning, match=r"Use a smaller set\.$"):
        assert RobustClassifier(Wrapped(5)).fit(X, y).collapse_radius_ is None
    limit = least_cancelling_radius(X, y, SETS["chi-square"][1], 0)
    with pytest.warns(CollapseWarning, match=f"largest useful radius is {limit:.4g}"):
        RobustClassifier(FullyWrapped(5)).fit(X, y)
    path = risk_path(RobustClassifier(FullyWrapped(5)), X, y)
    assert path.collapse_radius == pytest.approx(limit, rel=1e-5)
