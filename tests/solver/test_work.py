"""The work that fits take. A broken rule still reaches the optimum, so only counts show it."""

from collections import Counter

import numpy as np
import pytest
from problems import estimator, random_fit
from scipy.sparse import random_array

from riskbound import KL, ChiSquare, CVaR, RobustClassifierCV, WorstGroup
from riskbound.solver.design import DesignMatrix
from riskbound.solver.design.small import SmallDesign


@pytest.fixture
def work(monkeypatch):
    """Count the rows that are read for scores and sums, the Hessians, and their rows."""
    counts = Counter()

    def count(kind, method, key):
        original = getattr(kind, method)

        def counted(self, given, rows=None, **options):
            # A small table hands some of its Hessians on to the base class.
            if (kind is SmallDesign) == isinstance(self, SmallDesign):
                counts[key] += self.n_rows if rows is None else rows.size
                counts[method] += 1
            return original(self, given, rows, **options)

        monkeypatch.setattr(kind, method, counted)

    for kind in (DesignMatrix, SmallDesign):
        count(kind, "scores", "rows read")
        count(kind, "sum_rows", "rows read")
        count(kind, "second_moments", "Hessian rows")
    return counts


def correlated(n_rows, n_columns, rng):
    return rng.normal(size=(n_rows, n_columns)).cumsum(axis=1)


def rare_levels(n_rows, n_columns, rng):
    levels = np.minimum(rng.geometric(0.3, (2, n_rows)), n_columns // 2) - 1
    return np.hstack(np.eye(n_columns // 2)[levels])


def sparse(n_rows, n_columns, rng):
    return random_array((n_rows, n_columns), density=20 / n_columns, rng=rng).tocsr()


def table(columns, shape, n_classes):
    rng = np.random.default_rng(0)
    X = columns(*shape, rng)
    scores = X @ rng.normal(size=(shape[1], max(n_classes, 1)))
    scores = 2 * (scores - scores.mean(axis=0)) / scores.std() + rng.gumbel(size=scores.shape)
    return X, scores.argmax(axis=1) if n_classes else scores[:, 0]


LASSO = {"l1_ratio": 1.0, "alpha": 3e-3}
# The table, the model, and the most steps, passes, Hessians, and tables' worth of rows in those.
CASES = {
    "small": (correlated, (2000, 20), "logistic", 2, None, {}, (6, 14, 4, 4)),
    "long": (correlated, (100_000, 20), "logistic", 2, ChiSquare(0.1), {}, (5, 11.5, 4, 0.25)),
    "squares": (correlated, (20_000, 30), "squared", 0, None, {}, (4, 10, 1, 1)),
    "rare levels": (rare_levels, (20_000, 60), "logistic", 2, None, {}, (11, 25, 6, 3)),
    "weak ridge": (correlated, (20_000, 20), "logistic", 2, None, {"alpha": 1e-12}, (6, 16, 4, 2)),
    "classes": (correlated, (5000, 10), "logistic", 5, KL(0.05), {}, (9, 19, 4, 3)),
    "many classes": (correlated, (4000, 40), "logistic", 60, None, {}, (11, 125, 400, 95)),
    "many classes, tail": (
        correlated,
        (1000, 40),
        "logistic",
        60,
        CVaR(0.8),
        {},
        (26, 600, 480, 480),
    ),
    "wide ridge": (correlated, (100, 5000), "squared", 0, KL(0.1), {}, (7, 24, 9, 9)),
    "wide lasso": (correlated, (100, 5000), "squared", 0, None, LASSO, (90, 190, 92, 92)),
    "wide hinge": (sparse, (1500, 5000), "hinge", 2, None, {}, (6, 100, 0, 0)),
    "wide tail": (sparse, (1500, 5000), "logistic", 2, CVaR(0.5), {}, (6, 100, 0, 0)),
    "wide hinge, KL": (sparse, (1500, 5000), "hinge", 2, KL(0.01), {}, (33, 7000, 40, 40)),
    "wide": (sparse, (1500, 5000), "logistic", 2, ChiSquare(0.1), {}, (7, 80, 8, 8)),
    "hinge": (correlated, (10_000, 20), "hinge", 2, None, {}, (18, 48, 22, 7)),
    "tail": (correlated, (10_000, 20), "squared", 0, CVaR(0.2), {}, (17, 49, 22, 8)),
    "groups": (correlated, (3000, 10), "logistic", 2, WorstGroup(), {}, (13, 54, 18, 18)),
    "lasso": (correlated, (20_000, 40), "logistic", 2, None, LASSO, (6, 17, 6, 2)),
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_steps_passes_and_hessians(case, work):
    columns, shape, loss, n_classes, ambiguity, options, limits = case
    X, y = table(columns, shape, n_classes)
    model = estimator(loss, n_classes, ambiguity, **options)
    model.fit(X, y, subgroups=np.arange(len(y)) % 4)
    assert model.gap_is_proved_
    passes, hessian_rows = work["rows read"] / len(y), work["Hessian rows"] / len(y)
    counts = np.max(model.n_iter_), passes, work["second_moments"], hessian_rows
    assert np.less_equal(counts, limits).all(), counts


@pytest.mark.parametrize(("cv", "passes", "hessians"), [(5, 620, 125), (None, 175, 52)])
def test_a_search_shares_solutions_and_hessians_among_its_fits(cv, passes, hessians, work):
    X, y = table(correlated, (3000, 10), 2)
    RobustClassifierCV(cv=cv).fit(X, y)
    assert work["rows read"] / len(y) <= passes
    assert work["second_moments"] <= hessians


@pytest.mark.filterwarnings("ignore::riskbound.CollapseWarning")
@pytest.mark.parametrize("seed", [10729, 10883])
def test_rows_that_lose_their_curvature_do_not_derail_an_unpenalised_fit(seed):
    """The outcome must not hang on rounding, so the table is scaled by a few last digits."""
    model, X, y, weights, groups = random_fit(seed)
    objectives = []
    for digits in range(4):
        model.fit(X * (1 + digits * 1e-15), y, weights, groups)
        assert np.max(model.n_iter_) < 80
        objectives.append(model.objective_)
    assert np.ptp(objectives) < 1e-7
