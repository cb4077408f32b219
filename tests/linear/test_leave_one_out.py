"""Leave-one-out for the squared loss, against scikit-learn and against refitting."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import RidgeCV

from riskbound import KL, ChiSquare, CVaR, RobustRegressor, RobustRegressorCV
from riskbound.linear.fitting import FitSettings, build_problem
from riskbound.linear.leave_one_out import LeaveOneOut

RNG = np.random.default_rng(0)
X = RNG.normal(size=(1000, 8)) + 3
Y = 50 + X[:, 0] + X[:, 1] ** 2 / 3 + RNG.exponential(size=1000)
LEVELS = np.eye(30)[RNG.zipf(2, 1000).clip(max=30) - 1]


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    "rows",
    [X, X.astype(np.float32), csr_array(X), np.hstack([X, LEVELS]), X * np.logspace(-2, 6, 8)],
    ids=["dense", "single", "sparse", "collinear", "unlike scales"],
)
def test_each_penalty_has_the_exact_left_out_loss(rows, intercept):
    alphas = np.array([1e-4, 1e-2, 10])
    model = RobustRegressorCV(alphas=alphas, radii=[0], fit_intercept=intercept, tol=1e-12)
    found = model.fit(rows, Y).tuning_
    dense = rows.toarray() if isinstance(rows, csr_array) else rows.astype(float)
    peer = RidgeCV(1000 * alphas, fit_intercept=intercept, gcv_mode="svd", store_cv_results=True)
    assert found.n_folds == 1000
    exact = peer.fit(dense, Y).cv_results_.mean(axis=0) / 2
    np.testing.assert_allclose(found.alpha_mean, exact, rtol=1e-5)


@pytest.mark.parametrize("balance", [False, True])
@pytest.mark.parametrize("ambiguity", [ChiSquare(0.3), KL(0.05)], ids=repr)
def test_a_robust_fit_is_close_to_refitting(ambiguity, balance):
    settings = FitSettings(loss="squared", ambiguity=ambiguity, alpha=0.01, balance=balance)
    found = LeaveOneOut(build_problem(settings, X, Y)).losses(0.01, ambiguity, 0.0)[:30]
    model, exact = RobustRegressor(ambiguity, alpha=0.01, balance=balance), []
    own = model.fit(X, Y).losses(X[:30], Y[:30])
    for row in range(30):
        model.fit(np.delete(X, row, axis=0), np.delete(Y, row))
        exact.append(model.losses(X[[row]], Y[[row]])[0])
    assert np.abs(found - exact).mean() < (0.05 if balance else 0.2) * np.abs(own - exact).mean()


def test_other_regressions_use_folds():
    def n_folds(rows=X, weights=None, **options):
        model = RobustRegressorCV(alphas=[0.1], radii=[0], **options)
        return model.fit(rows, Y[: len(rows)], weights).tuning_.n_folds

    assert n_folds(X[:999]) == n_folds(np.tile(X, 13)) == n_folds(weights=Y) == 5
    assert n_folds(loss="huber") == n_folds(loss="poisson") == n_folds(ambiguity=CVaR(0.5)) == 5


@pytest.mark.parametrize(
    ("rows", "y"), [(X, X @ np.arange(8.0)), (X, np.full(1000, 0.1)), (np.ones((1000, 2)), Y)]
)
@pytest.mark.parametrize("alphas", [None, [0, 1]])
def test_an_exact_or_empty_fit_stays_plain(rows, y, alphas):
    model = RobustRegressorCV(alphas=alphas).fit(rows, y)
    assert model.radius_ == 0
    np.testing.assert_allclose(model.predict(rows), y if y is not Y else Y.mean(), rtol=1e-5)


@pytest.mark.parametrize("ambiguity", [None, KL(0.1)], ids=repr)
def test_losses_that_all_tie_stay_plain(ambiguity):
    tuning = RobustRegressorCV(ambiguity).fit(np.zeros((1000, 2)), np.arange(1000) % 2).tuning_
    assert tuning.radius == 0
    np.testing.assert_allclose(tuning.tail, 0.125, rtol=0.01)
