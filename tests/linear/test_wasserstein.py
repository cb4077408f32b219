"""Fits under a Wasserstein ball, against conic programmes and against moved rows."""

import math

import cvxpy as cp
import numpy as np
import oracles
import pytest
from scipy import sparse
from sklearn.base import clone

import riskbound as rb
from riskbound import InputError, Wasserstein

DUAL = {1: "inf", 2: 2, math.inf: 1}
# The order of the ball, and the largest slope of that root of the loss.
GROWTH = {
    "logistic": (1, 1),
    "hinge": (1, 1),
    "squared_hinge": (2, 1),
    "squared": (2, 0.5**0.5),
    "absolute": (1, 1),
    "quantile": (1, 0.8),
    "huber": (1, 0.5),
}


def make(loss, ambiguity, **options):
    if loss in ("logistic", "hinge", "squared_hinge"):
        return rb.RobustClassifier(ambiguity, loss=loss, **options)
    return rb.RobustRegressor(ambiguity, loss=loss, quantile=0.2, huber_delta=0.5, **options)


def rows_for(model, n=80, d=6, seed=0):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(n, d)) + rng.normal(size=(n, 1)) / 2) * rng.uniform(0.5, 3, d) + 2
    y = (X - 2) @ rng.normal(size=d) / 2 + rng.standard_t(4, n) + 0.5
    return X, (y > 0).astype(int) if hasattr(model, "class_weight") else y


def conic_gap(model, X, y, weights=None):
    """Return the objective at the model's coefficients, and at the conic solver's."""
    w, b = cp.Variable((X.shape[1], 1)), cp.Variable()
    scores, shares = X @ w + b * model.fit_intercept, oracles.shares_of(weights, len(X))
    (order, rate), ball = GROWTH[model.loss], model.ambiguity
    moved = ball.radius * rate * cp.norm(w[:, 0], DUAL[ball.norm])
    if order == 1:
        risk = shares @ oracles.row_losses(model, scores, y) + moved
    else:
        f = scores[:, 0]
        roots = rate * (y - f) if model.loss == "squared" else cp.pos(1 - cp.multiply(2 * y - 1, f))
        risk = cp.square(cp.norm(cp.multiply(np.sqrt(shares), roots)) + moved)
    total = risk + oracles._penalty(model, w, len(X) if weights is None else weights.sum())
    oracles.solve(cp.Problem(cp.Minimize(total)))
    best = total.value
    w.value, b.value = np.reshape(model.coef_, (-1, 1)), np.ravel(model.intercept_)[0]
    return total.value, best


@pytest.mark.parametrize("norm", DUAL)
@pytest.mark.parametrize("loss", GROWTH)
@pytest.mark.parametrize(
    "options",
    [{}, {"alpha": 0, "fit_intercept": False}, {"alpha": 0.03, "l1_ratio": 0.5}],
    ids=["default", "bare", "elastic"],
)
def test_reaches_the_conic_optimum(loss, norm, options):
    model = make(loss, Wasserstein(0.1, norm=norm), **options)
    if norm == 1:
        model.set_params(l1_ratio=0)
    X, y = rows_for(model)
    weights = np.random.default_rng(1).poisson(2, len(y)) if options else None
    ours, best = conic_gap(model.fit(X, y, weights), X, y, weights)
    assert model.objective_ == pytest.approx(ours, rel=1e-11)
    assert ours - best <= min(1e-8 * best, model.gap_) + 1e-11
    assert model.gap_is_proved_ == (GROWTH[loss][0] == 1)


@pytest.mark.parametrize("norm", DUAL)
@pytest.mark.parametrize("radius", [0.003, 0.3])
def test_square_root_fits_with_more_columns_than_rows(norm, radius):
    model = make("squared", Wasserstein(radius, norm=norm), alpha=0)
    X, y = rows_for(model, n=15, d=40)
    ours, best = conic_gap(model.fit(sparse.csr_array(X), y), X, y)
    assert ours <= best * (1 + 1e-7)


@pytest.mark.parametrize("norm", DUAL)
@pytest.mark.parametrize("loss", GROWTH)
def test_moved_rows_reach_the_worst_case_and_never_pass_it(loss, norm):
    model, order = make(loss, Wasserstein(0.2, norm=norm)), GROWTH[loss][0]
    X, y = rows_for(model)
    w, losses = np.ravel(model.fit(X, y).coef_), model.losses(X, y)
    steepest = {2: w, math.inf: np.sign(w), 1: np.sign(w) * (np.arange(6) == np.abs(w).argmax())}
    way = steepest[norm] / np.linalg.norm(steepest[norm], norm)

    def worse_of(moves):
        return np.maximum(model.losses(X + moves, y), model.losses(X - moves, y))

    if order == 1:  # A sliver of one row goes very far.
        reached = losses.mean() + (worse_of(way * 0.2 / 1e-9) - losses).max() * 1e-9
    else:  # Each row goes in proportion to its error.
        reached = worse_of(0.2 * np.sqrt(losses / losses.mean())[:, None] * way).mean()
    assert reached == pytest.approx(model.robust_risk_, rel=1e-7)
    for lengths in np.random.default_rng(0).exponential(size=(5, len(y), 1)) ** 3:
        moves = way * 0.2 * lengths / np.mean(lengths**order) ** (1 / order)
        assert worse_of(moves).mean() <= model.robust_risk_ + 1e-12


@pytest.mark.parametrize("norm", DUAL)
@pytest.mark.parametrize("loss", ["logistic", "squared_hinge"])
def test_collapse_keeps_the_intercept_and_gives_its_limit(loss, norm):
    model = make(loss, Wasserstein(50, norm=norm))
    X, y = rows_for(model)
    with pytest.warns(rb.CollapseWarning, match="largest useful radius"):
        model.fit(X, y)
    rate = y.mean()
    best = math.log(rate / (1 - rate)) if loss == "logistic" else 2 * rate - 1
    assert not model.coef_.any()
    assert model.intercept_[0] == pytest.approx(best, abs=1e-4)
    limit = model.collapse_radius_
    assert clone(model).set_params(ambiguity__radius=0.99 * limit).fit(X, y).coef_.any()
    with pytest.warns(rb.CollapseWarning):
        clone(model).set_params(ambiguity__radius=1.01 * limit).fit(X, y)


@pytest.mark.parametrize("loss", ["logistic", "hinge", "squared"])
def test_paths_and_searches_keep_the_norm(loss):
    model = make(loss, Wasserstein(1, norm=math.inf))
    X, y = rows_for(model, n=200)
    path = rb.risk_path(model, X, y, [0, 0.01, 0.1, 0.3, 100])
    for radius, risk in zip(path.radii, path.robust_risk, strict=True):
        alone = clone(model).set_params(ambiguity__radius=radius).fit(X, y)
        assert risk == pytest.approx(alone.robust_risk_, rel=1e-4)
    assert ("all zeros" in str(path)) == (loss != "squared")
    kind = rb.RobustRegressorCV if loss == "squared" else rb.RobustClassifierCV
    tuned = kind(model.ambiguity, loss=loss, alphas=[1e-3], cv=3).fit(X, y)
    assert tuned.best_estimator_.ambiguity.get_params() == {
        "radius": tuned.radius_,
        "norm": math.inf,
    }
    assert tuned.objective_ == pytest.approx(clone(tuned.best_estimator_).fit(X, y).objective_)


@pytest.mark.parametrize("loss", ["logistic", "squared"])
def test_the_radius_is_in_the_units_of_the_features(loss):
    model = make(loss, Wasserstein(0.1), alpha=0)
    X, y = rows_for(model)
    other = clone(model).set_params(ambiguity__radius=1e5).fit(1e6 * X - 3e7, y)
    assert other.objective_ == pytest.approx(model.fit(X, y).objective_, rel=1e-8)


def test_rows_in_parts_give_the_same_fit():
    da = pytest.importorskip("dask.array")
    for loss, norm in ("squared", math.inf), ("logistic", 2):
        model = make(loss, Wasserstein(0.1, norm=norm))
        X, y = rows_for(model)
        in_parts = clone(model).fit(da.from_array(X, chunks=(30, -1)), y)
        assert in_parts.objective_ == pytest.approx(model.fit(X, y).objective_, rel=1e-8)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (rb.RobustClassifier(Wasserstein(0.1)), "OneVsRestClassifier"),
        (rb.RobustClassifierCV(Wasserstein(0.1)), "OneVsRestClassifier"),
        (rb.RobustRegressor(Wasserstein(0.1), loss="poisson"), "is infinite"),
        (rb.RobustRegressor(Wasserstein(0.1), max_norm=1), "max_norm"),
        (rb.RobustRegressor(Wasserstein(0.1, norm=1), l1_ratio=1), "L1 penalty"),
    ],
)
def test_refuses_what_is_not_exact(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(rows_for(model)[0], np.arange(80) % 3)


def test_whatever_sees_only_losses_refuses_it():
    import pandas as pd

    from riskbound.adapters.boosting import RobustLGBMRegressor

    ball, model = Wasserstein(0.1), rb.RobustRegressor(Wasserstein(0.1))
    X, y = rows_for(model)
    calls = [
        lambda: ball.worst_case(y),
        lambda: ball.expression(cp.Variable(3)),
        lambda: rb.worst_case_bound(y, ball, bounds=(-99, 99)),
        lambda: rb.worst_case_bound(y > 0, ball),
        lambda: rb.coefficient_radius(model.fit(X, y), X, y),
        lambda: rb.TableRegressor(ball).fit(pd.DataFrame(X, columns=list("abcdef")), y),
        lambda: RobustLGBMRegressor(ball).fit(X, y),
    ]
    for call in calls:
        with pytest.raises(InputError, match="moves the features"):
            call()


def test_the_bound_that_rests_on_reweighting_refuses_it():
    model = rb.RobustClassifier(Wasserstein(0.1), loss="hinge", fit_intercept=False)
    X, y = rows_for(model)
    with pytest.raises(InputError, match="moves the features"):
        rb.certify_in_sample(model.fit(X, y), X, y, method="leave_one_out")


@pytest.mark.parametrize(
    "arguments", [{"radius": -1}, {"norm": 3}, {"norm": "inf"}, {"norm": True}]
)
def test_refuses_bad_parameters(arguments):
    with pytest.raises(InputError, match=next(iter(arguments))):
        Wasserstein(**{"radius": 0.1} | arguments)
