import json
import math

import numpy as np
import pandas as pd
import pytest
from coverage_checks import LEVEL, assert_covers
from scipy import sparse, special, stats
from sklearn.base import clone
from sklearn.linear_model import (
    Lasso,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    Ridge,
    RidgeClassifier,
    RidgeCV,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from riskbound import (
    KL,
    ChiSquare,
    CVaR,
    RobustClassifier,
    RobustClassifierCV,
    RobustRegressor,
    WorstGroup,
    certify_in_sample,
    mean_bound,
    theory,
)
from riskbound.audit import row_losses
from riskbound.audit.pac_bayes import pac_bayes_upper

FINITE = ["rounded", "pac_bayes", "pac_bayes_learnt_prior", "vc"]


def draw(n, d, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    return X, 3 * X[:, 0] + rng.logistic(size=n) > 0


X, Y = draw(2000, 3)
QUANTITY = X[:, 0] + np.random.default_rng(1).normal(size=2000)
MODEL = LogisticRegression().fit(X, Y)


def test_reference_values():
    assert pac_bayes_upper(0.1, 50, 10_000, 0.05) == pytest.approx(0.1354684, abs=1e-7)
    # Only b = 12 or 24 keeps the ratio 7/12, which these rows need.
    rows = np.zeros((10_000, 9))
    rows[:, 0] = 7 / 12 + np.resize([1e-6, -1e-6], 10_000)
    model = clone(MODEL).fit(rows, np.arange(10_000) % 2)
    model.coef_, model.intercept_ = np.eye(1, 9) * 12, np.array([-7.0])
    labels = model.predict(rows) ^ (np.arange(10_000) < 1000)
    for method, upper in [("rounded", 0.1284209), ("vc", 0.1962866)]:
        found = certify_in_sample(model, rows, labels, method=method)
        assert found.certificate.upper == pytest.approx(upper, abs=1e-7)


@pytest.mark.parametrize(
    "model", [LogisticRegression(), RobustClassifier(), LinearSVC(), RidgeClassifier()], ids=repr
)
@pytest.mark.parametrize("make", [np.float32, pd.DataFrame])
def test_the_returned_model_is_the_one_certified(model, make):
    # Whole features give scores of exactly zero, which must fall on the same side.
    rows, labels = make(np.rint(X)), np.where(Y, "yes", "no")
    before = model.fit(rows, labels).coef_.copy()
    found = certify_in_sample(model, rows, labels)
    assert found.certificate.estimate == np.mean(found.model.predict(rows) != labels)
    weights = np.append(found.model.coef_, found.model.intercept_)
    level = int(found.certificate.note.split(" to ")[1].split(",")[0])
    steps = weights * level / np.abs(weights[:-1]).max() + [0, 0, 0, 2**-20]
    assert (steps == np.rint(steps)).all()
    assert (model.coef_ == before).all()
    assert not hasattr(found.model, "robust_risk_")
    assert json.loads(json.dumps(found.to_dict()))["coef"] == found.model.coef_.tolist()


@pytest.mark.parametrize("model", [LogisticRegression(), RobustClassifier()], ids=repr)
@pytest.mark.parametrize("axis", [np.arange(11) / 10, np.arange(11) / 7, np.float32(range(11)) / 3])
def test_rows_on_the_rounded_boundary_do_not_break_the_bound(model, axis):
    grid = np.array([(a, b) for a in axis for b in axis])
    truth = grid[:, 0] > grid[:, 1]
    for drawn in np.random.default_rng(0).integers(len(grid), size=(3, 2000)):
        found = certify_in_sample(model.fit(grid[drawn], truth[drawn]), grid[drawn], truth[drawn])
        assert np.mean(found.model.predict(grid) != truth) <= found.certificate.upper < 0.00487


def test_a_score_within_rounding_of_zero_counts_as_an_error():
    # At this size the offset of the intercept is lost in rounding, and a tie could fall either way.
    rows = 1e12 + np.random.default_rng(0).integers(2, size=(2000, 2))
    labels = rows[:, 0] > rows[:, 1]
    model = clone(MODEL).fit(X[:, :2], Y)
    model.coef_, model.intercept_ = np.array([[1.0, -1.0]]), np.zeros(1)
    found = certify_in_sample(model, rows, labels).certificate
    assert found.upper > np.mean(rows[:, 0] == rows[:, 1]) > found.estimate


@pytest.mark.parametrize("method", ["pac_bayes", "pac_bayes_learnt_prior"])
def test_pac_bayes_doubles_the_bound_of_the_randomised_classifier(method):
    found = certify_in_sample(MODEL, X, Y, method=method)
    assert found.model is MODEL
    assert found.certificate.upper == 2 * found.randomised.upper
    length = float(found.randomised.note.split("length ")[1].split(",")[0])
    weights = np.append(MODEL.coef_, MODEL.intercept_)
    fresh, labels = draw(100_000, 3, seed=1)
    noise = np.random.default_rng(2).normal(size=(100_000, 4))
    noisy = noise + length * weights / np.linalg.norm(weights)
    error = np.mean(((noisy[:, :3] * fresh).sum(axis=1) + noisy[:, 3] > 0) != labels)
    assert found.randomised.estimate == pytest.approx(error, abs=0.02)
    assert error < found.randomised.upper < error + 0.08


def test_pac_bayes_matches_a_direct_search():
    weights, design = np.append(MODEL.coef_, MODEL.intercept_), np.column_stack([X, np.ones(2000)])
    margins = (2 * Y - 1) * (design @ weights) / np.linalg.norm(design, axis=1)
    margins /= np.linalg.norm(weights)
    cost = math.log(2 * math.sqrt(2000) / 0.05)
    best = min(
        theory.binary_kl_inverse(stats.norm.sf(mu * margins).mean(), (mu**2 / 2 + cost) / 2000)
        for mu in np.linspace(2, 12, 100)
    )
    found = certify_in_sample(MODEL, X, Y, method="pac_bayes").randomised
    assert found.upper == pytest.approx(best, abs=1e-4)


@pytest.mark.parametrize("method", FINITE)
def test_an_overfitted_model_of_noise_is_never_certified(method):
    misses = []
    for seed in range(10):
        rows, labels = draw(60, 40, seed)[0], np.random.default_rng(100 + seed).random(60) < 0.5
        model = RidgeClassifier(1e-3).fit(rows, labels)
        found = certify_in_sample(model, rows, labels, method=method, confidence_level=LEVEL)
        assert model.score(rows, labels) > 0.75
        misses.append(found.certificate.upper < 0.5)
    assert not any(misses)


@pytest.mark.parametrize("method", [*FINITE, "leave_one_out"])
def test_sparse_rows_give_the_same_bound(method):
    dense = certify_in_sample(MODEL, X, Y, method=method).certificate
    found = certify_in_sample(MODEL, sparse.csr_array(X), Y, method=method).certificate
    assert found.upper == pytest.approx(dense.upper)


@pytest.mark.filterwarnings("ignore:With 4 coefficients")
@pytest.mark.parametrize(
    ("model", "tolerance"),
    [
        (Ridge(30), 1e-9),
        (LinearRegression(fit_intercept=False), 1e-9),
        (LogisticRegression(C=0.3, solver="newton-cholesky", tol=1e-10), 2e-3),
        (RobustClassifier(), 0.03),
        (RobustRegressor(ChiSquare(0.1)), 0.06),
    ],
    ids=repr,
)
def test_leave_one_out_matches_refitting(model, tolerance):
    classify = hasattr(model, "predict_proba")
    rows, y = X[:80], (Y if classify else QUANTITY)[:80]
    losses = np.empty(80)
    for row in range(80):
        others = np.arange(80) != row
        scored = row_losses(
            model.fit(rows[others], y[others]),
            rows,
            y,
            loss=["squared_error", "log_loss"][classify],
        )
        losses[row] = scored[row]
    model.fit(rows, y)
    found = certify_in_sample(model, rows, y, method="leave_one_out", cap=20).certificate
    assert found.kind == "asymptotic"
    # Without the worst case's own curvature, the step errs on the safe side.
    assert found.estimate > 0.998 * losses.mean()
    assert found.estimate == pytest.approx(losses.mean(), rel=tolerance)
    expected = mean_bound(losses, bounds=(0, 20)).upper
    assert found.upper == pytest.approx(expected, rel=tolerance + 1e-7)


@pytest.mark.parametrize("cap", [10, 1e3, 1e6])
def test_leave_one_out_covers_a_skewed_target_once_it_is_capped(cap):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(20_000, 2))
    y, misses = np.exp(0.3 * rows[:, 0] + 1.5 * rng.normal(size=20_000)), []
    for drawn in rng.integers(20_000, size=(40, 500)):
        arguments = LinearRegression().fit(rows[drawn], y[drawn]), rows[drawn], y[drawn]
        found = certify_in_sample(*arguments, method="leave_one_out", cap=cap).certificate
        misses.append(found.upper < np.minimum((arguments[0].predict(rows) - y) ** 2, cap).mean())
    assert_covers(misses, 0.95)
    assert found.cap == cap
    assert "squared error (capped at" in found.statement
    with pytest.raises(ValueError, match=r"no upper limit.*Pass cap="):
        certify_in_sample(*arguments, method="leave_one_out")


def test_the_log_loss_is_capped_by_default():
    found = certify_in_sample(MODEL, X, Y, method="leave_one_out").certificate
    assert (found.target, found.bounds) == ("the mean log-loss (capped at 10)", (0, 10))


def test_tensors_are_read_as_arrays():
    torch = pytest.importorskip("torch")
    found = certify_in_sample(MODEL, torch.tensor(X, requires_grad=True), list(torch.tensor(Y)))
    assert found.certificate == certify_in_sample(MODEL, X, Y).certificate


def test_leave_one_out_covers_where_the_raw_robust_risk_does_not():
    fresh = draw(20_000, 50, seed=999)[0]
    chances = special.expit(3 * fresh[:, 0])
    raw, corrected = [], []
    for seed in range(30):
        rows, labels = draw(1000, 50, seed)
        model = RobustClassifier(alpha=0).fit(rows, labels)
        scores = model.decision_function(fresh)
        risk = np.mean(np.logaddexp(0, scores) - chances * scores)
        with pytest.warns(UserWarning, match="covers less often"):
            found = certify_in_sample(model, rows, labels, method="leave_one_out")
        raw.append(model.robust_risk_ < risk)
        corrected.append(found.certificate.upper < risk)
    assert_covers(corrected, 0.93)
    assert np.mean(raw) > 0.6


class Thresholded(LogisticRegression):
    def predict(self, X):
        return self.predict_proba(X)[:, 1] > 0.9


@pytest.mark.parametrize(
    ("model", "rows", "y", "message"),
    [
        (make_pipeline(StandardScaler(), LogisticRegression()), X, Y, "is a Pipeline"),
        (LogisticRegression(), StandardScaler().fit_transform(X), Y, "column 0 .* was scaled"),
        (LogisticRegression(), StandardScaler().fit_transform(np.float32(X)), Y, "was scaled"),
        (LogisticRegression(), (X - X.mean(0)) / X.std(0, ddof=1), Y, "was scaled"),
        (LogisticRegression(), MinMaxScaler().fit_transform(X), Y, "was scaled"),
        (LogisticRegression(class_weight="balanced"), X, Y, "class weights"),
        (LogisticRegression(), X, np.arange(2000) % 3, "3 classes"),
        (DecisionTreeClassifier(max_depth=1), X, Y, "must be a fitted linear estimator"),
        (Thresholded(), X, Y, "not linear"),
        (PoissonRegressor(), X, np.exp(X[:, 0]), "not linear"),
        (Ridge(), X, QUANTITY, "model is a regressor"),
        (Ridge(), X, X[:, :2], "one output"),
    ],
)
def test_refuses_what_the_proofs_do_not_cover(model, rows, y, message):
    with pytest.raises(ValueError, match=message):
        certify_in_sample(model.fit(rows, y), rows, y)


def test_a_scaler_fitted_on_other_rows_is_allowed():
    rows = StandardScaler().fit(draw(500, 3, seed=1)[0]).transform(X)
    assert certify_in_sample(clone(MODEL).fit(rows, Y), rows, Y).certificate.upper < 0.25


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (LogisticRegression().fit(X, Y, sample_weight=1 + Y), Y),
        (RobustClassifier().fit(*draw(2000, 3, seed=1)), Y),
        (LinearSVC().fit(X, Y), Y),
        (Lasso(0.3).fit(X, QUANTITY + X[:, 1] / 2), QUANTITY + X[:, 1] / 2),
    ],
    ids=["sample weights", "other rows", "another loss", "another penalty"],
)
def test_leave_one_out_refuses_other_fits(model, y):
    with pytest.raises(ValueError, match="converged optimum"):
        certify_in_sample(model, X, y, method="leave_one_out", cap=20)


def test_leave_one_out_names_a_row_that_decides_a_coefficient():
    rows = np.column_stack([X, np.arange(2000) == 7])
    with pytest.raises(ValueError, match="In X, row 7 "):
        certify_in_sample(
            LinearRegression().fit(rows, QUANTITY), rows, QUANTITY, method="leave_one_out", cap=20
        )


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((LogisticRegression(), X, Y), {}, "must be a fitted"),
        ((MODEL, X, Y[:5]), {}, "y has 5 labels"),
        ((MODEL, X, np.where(Y, "a", "b")), {}, "y holds 'b' at row 0"),
        ((MODEL, X * np.nan, Y), {}, "NaN"),
        ((MODEL, X, Y), {"method": "raw"}, "method must be one of"),
        ((MODEL, X, Y), {"cap": 1}, "takes no cap"),
        ((MODEL, X, Y), {"cap": 0, "method": "leave_one_out"}, "cap must be a finite number above"),
        ((MODEL, pd.DataFrame(X), pd.Series(Y)[::-1]), {}, "in different orders"),
        ((MODEL, np.ma.masked_greater(X, 3), Y), {}, "X is masked"),
        ((MODEL, X[:, :2], Y), {}, "X is not what the model takes"),
        ((MODEL, X, Y), {"confidence_level": 1}, "confidence_level"),
    ],
)
def test_bad_input(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        certify_in_sample(*arguments, **options)


@pytest.mark.parametrize("method", [*FINITE, "leave_one_out"])
def test_our_estimators_are_refused_if_their_last_fit_had_unequal_weights(method):
    model = RobustClassifier().fit(X, Y, sample_weight=1 + 0.01 * Y)
    with pytest.raises(ValueError, match="sample weights"):
        certify_in_sample(model, X, Y, method=method)
    model.fit(X, Y, sample_weight=np.ones(2000))
    assert certify_in_sample(model, X, Y, method=method).certificate.upper < 0.6


@pytest.mark.parametrize(
    "model",
    [
        RobustClassifierCV(alphas=[1e-3], radii=[0.01], cv=2),
        RobustClassifier(CVaR(0.9), loss="hinge"),
        RobustClassifier(KL(0.01), loss="squared_hinge", l1_ratio=0.5, max_norm=0.5),
        RobustClassifier(fit_intercept=False),
    ],
    ids=repr,
)
@pytest.mark.parametrize("make", [np.array, sparse.csr_array])
def test_the_rounded_copy_of_any_of_our_fits_predicts_from_its_rounded_weights(model, make):
    found = certify_in_sample(model.fit(make(X[:300]), Y[:300]), make(X[:300]), Y[:300])
    scores = X @ found.model.coef_[0] + found.model.intercept_
    assert (found.model.predict(make(X)) == (scores > 0)).all()
    assert found.certificate.estimate == np.mean((scores > 0)[:300] != Y[:300])


class Displaying(LogisticRegression):
    def predict(self, X):
        return MODEL.predict(X)


def test_a_model_that_ignores_its_own_weights_is_refused():
    with pytest.raises(ValueError, match="not linear"):
        certify_in_sample(Displaying().fit(X, Y), X, Y)


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (RobustClassifier(KL(0.001)), Y, "ambiguity=KL"),
        (RobustClassifier(l1_ratio=0.5), Y, "l1_ratio=0.5"),
        (RobustClassifier(max_norm=1), Y, "max_norm=1"),
        (RobustRegressor(loss="huber", huber_delta=2), QUANTITY, "loss='huber'"),
        (RobustRegressor(balance=True), QUANTITY, "balance=True"),
        (RobustRegressor(loss="gamma"), np.exp(QUANTITY), "Log-link models"),
        (RobustRegressor(loss="tweedie"), np.exp(QUANTITY), "Log-link models"),
        (RidgeCV(), QUANTITY, "tuned on these rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_leave_one_out_names_the_setting_that_it_does_not_cover(model, y, message):
    with pytest.raises(ValueError, match=message):
        certify_in_sample(model.fit(X, y), X, y, method="leave_one_out")


def test_a_fit_with_an_exposure_is_refused():
    model = RobustRegressor(loss="poisson").fit(X, 1.0 * Y, exposure=np.exp(X[:, 1]))
    with pytest.raises(ValueError, match="fitted with an exposure"):
        certify_in_sample(model, X, 1.0 * Y, method="leave_one_out", cap=1)


def test_a_prior_cannot_be_learnt_without_the_fits_subgroups():
    model = RobustClassifier(WorstGroup()).fit(X, Y, subgroups=X[:, 1] > 0)
    assert certify_in_sample(model, X, Y, method="pac_bayes").certificate.upper < 0.6
    with pytest.raises(ValueError, match="no subgroups to refit"):
        certify_in_sample(model, X, Y, method="pac_bayes_learnt_prior")


@pytest.mark.parametrize("scaler", [StandardScaler(with_mean=False), MaxAbsScaler()], ids=repr)
@pytest.mark.parametrize("make", [np.array, np.float32, sparse.csr_array, sparse.csr_matrix])
def test_scalers_that_keep_zeros_are_noticed(scaler, make):
    rows = scaler.fit_transform(make(X.clip(0)))
    with pytest.raises(ValueError, match="was scaled"):
        certify_in_sample(clone(MODEL).fit(rows, Y), rows, Y)


@pytest.mark.parametrize("make", [np.array, sparse.csr_array])
def test_natural_limits_are_not_taken_for_scaling(make):
    rare, coin = np.arange(2000) == 7, np.arange(2000) % 2
    for columns in ([Y, rare, np.arange(2000) % 6 / 5], [2 * coin, 2 * coin - 1]):
        rows = make(np.column_stack(columns).astype(float))
        assert certify_in_sample(clone(MODEL).fit(rows, Y), rows, Y).certificate.n == 2000


def test_a_sparse_cell_stored_in_two_parts_counts_once():
    whole = sparse.csr_array(X)
    parts = (whole.data.repeat(2) / 2, whole.indices.repeat(2), whole.indptr * 2)
    halves = sparse.csr_array(parts)
    found, expected = (
        certify_in_sample(MODEL, rows, Y, method="pac_bayes") for rows in (halves, X)
    )
    assert found.certificate.upper == pytest.approx(expected.certificate.upper)
    assert halves.nnz == 2 * whole.nnz
