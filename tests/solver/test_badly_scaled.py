"""One huge column or row must not stop a fit short of the optimum, or pass for convergence."""

import numpy as np
import pytest
from scipy.sparse import csr_array, hstack, random_array
from sklearn.exceptions import ConvergenceWarning

from riskbound import CVaR, RobustClassifier, RobustRegressor
from riskbound.solver import constants


def wide_table(n_rows):
    rng = np.random.default_rng(0)
    X = random_array((n_rows, 3000), density=0.01, rng=rng).tocsr()
    return X, X @ rng.normal(size=3000) + rng.normal(size=n_rows), rng.normal(size=(n_rows, 1))


@pytest.mark.parametrize("loss", ["absolute", "squared", "huber", "hinge"])
@pytest.mark.parametrize(("n_rows", "dense"), [(200, True), (200, False), (700, False)])
def test_a_timestamp_beside_words(loss, n_rows, dense):
    X, y, column = wide_table(n_rows)
    model = (RobustClassifier if loss == "hinge" else RobustRegressor)(loss=loss, alpha=1e-4)

    def fitted(first):
        rows = hstack([csr_array(first), X], format="csr")
        return model.fit(rows.toarray() if dense else rows, y > 0 if loss == "hinge" else y)

    assert fitted(1e3 * column).gap_is_proved_
    # At this scale the column's penalty is already nothing, and the intercept takes any offset.
    expected = model.objective_
    assert fitted(1.7e9 + 1e7 * column).objective_ == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_a_huge_row_under_cvar_with_many_classes(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(100, 30)), np.arange(100) % 24
    X[3] *= 1000
    assert RobustClassifier(CVaR(0.2), alpha=0.01).fit(X, y).gap_is_proved_


def test_steps_that_were_not_solved_for_do_not_pass_for_convergence(monkeypatch):
    monkeypatch.setattr(constants, "MOST_PRODUCTS", 1)
    X, y, _ = wide_table(4000)
    with pytest.warns(ConvergenceWarning):
        RobustRegressor(alpha=0, tol=1e-2).fit(X, y)
