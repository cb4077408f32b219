import json
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from problems import FAMILIES
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_validate,
)
from sklearn.utils.estimator_checks import parametrize_with_checks

from riskbound import (
    KL,
    ChiSquare,
    CVaR,
    RobustClassifier,
    RobustClassifierCV,
    RobustRegressor,
    RobustRegressorCV,
    WorstGroup,
    certify,
)
from riskbound.linear import folds


def overlapping(n_rows=400, n_classes=2, flip_y=0.1):
    return make_classification(
        n_rows, 6, n_informative=3, n_classes=n_classes, flip_y=flip_y, random_state=0
    )


def curved(n_rows=400):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(n_rows, 3))
    return X, 10 * X[:, 0] ** 4 + X[:, 1] + rng.uniform(size=n_rows)


def held_out_losses(model, X, y, splits, weights=None):
    """Return the held-out rows and their losses, from ordinary fits."""
    losses = []
    for train, test in splits:
        fitted = clone(model).fit(X[train], y[train], None if weights is None else weights[train])
        losses.append(fitted.losses(X[test], y[test]))
    return np.concatenate([test for _, test in splits]), np.concatenate(losses)


def error_over_units(values, units):
    sums = pd.Series(values - values.mean()).groupby(units).sum()
    return np.sqrt(sums.var() * len(sums)) / len(values)


@parametrize_with_checks([RobustClassifierCV(cv=3), RobustRegressorCV(cv=3)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "cv",
    [KFold(3), GroupKFold(3), TimeSeriesSplit(3), ShuffleSplit(4, test_size=0.5, random_state=0)],
)
def test_the_search_agrees_with_ordinary_fits(cv):
    X, y = overlapping()
    groups = np.arange(400) // 8 if isinstance(cv, GroupKFold) else None
    tuned = RobustClassifierCV(cv=cv, share=0.2).fit(X, y, groups=groups)
    found, splits = tuned.tuning_, list(cv.split(X, y, groups))
    for alpha, mean in list(zip(found.alphas, found.alpha_mean, strict=True))[::4]:
        losses = held_out_losses(RobustClassifier(ChiSquare(0), alpha=alpha), X, y, splits)[1]
        assert mean == pytest.approx(losses.mean(), rel=1e-3)
    assert tuned.alpha_ == found.alphas[found.alpha_mean.argmin()]

    def terms(losses):
        return np.maximum(losses - np.quantile(losses, 0.8, method="higher"), 0) / 0.2

    allowed = {}
    for place, radius in enumerate(found.radii):
        model = RobustClassifier(ChiSquare(radius), alpha=tuned.alpha_)
        rows, losses = held_out_losses(model, X, y, splits)
        if not radius:
            plain, units = losses, rows if groups is None else groups[rows]
            continue
        tail = CVaR(0.2).worst_case(losses).value
        errors = [
            error_over_units(difference, units)
            for difference in (losses - 1.05 * plain, terms(losses) - terms(plain))
        ]
        assert [found.mean[place], found.tail[place]] == pytest.approx([losses.mean(), tail], 1e-3)
        assert [found.mean_error[place], found.tail_error[place]] == pytest.approx(errors, 0.02)
        if losses.mean() + errors[0] <= 1.05 * plain.mean():
            allowed[radius] = tail
    assert tuned.radius_ == min(allowed, key=allowed.get)
    refitted = RobustClassifier(ChiSquare(tuned.radius_), alpha=tuned.alpha_).fit(X, y)
    np.testing.assert_array_equal(tuned.predict_proba(X), refitted.predict_proba(X))
    np.testing.assert_array_equal(clone(tuned.best_estimator_).fit(X, y).coef_, tuned.coef_)


@pytest.mark.parametrize(("loss", "n_classes"), FAMILIES)
def test_every_loss_lightens_the_tail_of_new_rows(loss, n_classes):
    X, y = overlapping(2400, n_classes) if n_classes else curved(2400)
    kind = [CVaR(0.5), KL(1), None][len(loss) % 3]
    model = (RobustClassifierCV if n_classes else RobustRegressorCV)(
        kind, loss=loss, l1_ratio=len(loss) % 2, cv=3, mean_budget=0.1
    ).fit(X[:600], y[:600])
    plain = clone(model.best_estimator_).set_params(ambiguity=ChiSquare(0)).fit(X[:600], y[:600])
    new, old = (m.losses(X[600:], y[600:]) for m in (model, plain))
    assert isinstance(model.best_estimator_.ambiguity, type(kind or ChiSquare()))
    assert model.best_estimator_.radius_ == pytest.approx(model.radius_)
    assert new.mean() < 1.15 * old.mean()
    assert CVaR(0.1).worst_case(new).value < CVaR(0.1).worst_case(old).value


def test_no_clear_gain_gives_radius_zero_and_says_so():
    rng, summaries = np.random.default_rng(0), []
    for _ in range(20):
        X = rng.normal(size=(200, 5))
        model = RobustRegressorCV().fit(X, X.sum(axis=1) + rng.normal(size=200))
        if model.radius_ == 0:
            summaries.append(model.tuning_.summary)
    assert len(summaries) >= 16
    assert all("radius 0, the plain model" in summary for summary in summaries)
    assert any("tell from noise" in summary for summary in summaries)
    assert any("no radius tried" in summary for summary in summaries)


def test_weights_are_repeats():
    X, y = curved(200)
    weights, fold = np.arange(200) % 4, np.arange(200) % 3
    rows = np.arange(200).repeat(weights)

    def search(X, y, fold, weights=None):
        splits = [(fold != k, fold == k) for k in range(3)]
        return RobustRegressorCV(cv=splits, share=0.123).fit(X, y, weights).tuning_

    weighted, repeated = search(X, y, fold, weights), search(X[rows], y[rows], fold[rows])
    assert (weighted.alpha, weighted.radius) == (repeated.alpha, repeated.radius)
    for name in ("mean", "tail", "mean_error", "tail_error"):
        np.testing.assert_allclose(getattr(weighted, name), getattr(repeated, name), rtol=2e-3)
    plain, tiny = search(X, y, fold), search(X, y, fold, np.full(200, 1 / 200))
    np.testing.assert_allclose(tiny.tail_error, plain.tail_error, rtol=2e-3)


def test_class_weights_are_sample_weights():
    X, y = overlapping()
    by_class = RobustClassifierCV(class_weight={0: 1, 1: 4}).fit(X, y)
    by_row = RobustClassifierCV().fit(X, y, 1 + 3 * y)
    assert str(by_class.tuning_) == str(by_row.tuning_)


def test_copies_in_one_group_do_not_leak_or_shrink_the_error():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 30))
    y, rows = X[:, 0] + rng.normal(size=60), np.arange(60).repeat(5)
    once = RobustRegressorCV().fit(X, y).tuning_
    copied = RobustRegressorCV().fit(X[rows], y[rows], groups=rows).tuning_
    assert copied.alpha == once.alpha
    np.testing.assert_allclose(copied.tail_error, once.tail_error, rtol=5e-3)


@pytest.mark.parametrize(
    "options", [{}, {"l1_ratio": 1.0}, {"loss": "absolute"}, {"loss": "poisson"}]
)
def test_the_penalty_follows_the_units(options):
    X, y = curved(200)
    model = RobustRegressorCV(cv=3, **options)
    given, scaled = clone(model).fit(X, y), clone(model).fit(X * 1e6 + 1e9, y * 1e4)
    assert scaled.radius_ == given.radius_
    np.testing.assert_allclose(scaled.predict(X * 1e6 + 1e9) / 1e4, given.predict(X), atol=0.01)


@pytest.mark.parametrize("wrap", [np.asarray, csr_array])
def test_a_tiny_column_is_found_behind_huge_noisy_ones(wrap):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 21)) * [1e-3, *[1e4] * 20]
    model = RobustRegressorCV().fit(wrap(X), 5e3 * X[:, 0] + rng.normal(size=200))
    assert model.coef_[0] == pytest.approx(5e3, rel=0.1)


def test_a_class_absent_from_a_fold_is_not_scored():
    X, y = overlapping()
    y[7] = 2
    splits = list(KFold(4).split(X))
    model = RobustClassifierCV(cv=splits, alphas=[0.01], radii=[0]).fit(X, y)
    assert model.classes_.tolist() == [0, 1, 2]
    assert "1 held-out row(s) were not scored" in model.tuning_.summary
    # With two classes, the softmax's ridge is half as strong as the logistic one.
    splits[0] = splits[0][0], np.delete(splits[0][1], 7)
    losses = [
        held_out_losses(RobustClassifier(ChiSquare(0), alpha=alpha), X, y, part)[1]
        for alpha, part in ((0.005, splits[:1]), (0.01, splits[1:]))
    ]
    assert model.tuning_.mean[0] == pytest.approx(np.concatenate(losses).mean(), rel=1e-4)


def test_a_fold_with_no_model_is_skipped():
    X, y = overlapping(100)
    first = np.arange(100) == 0
    for model in (RobustClassifierCV(), RobustRegressorCV(loss="poisson")):
        found = model.fit(X, first.astype(int)).tuning_
        assert (found.n_folds, found.n_unscored) == (4, 20)
    with pytest.raises(ValueError, match="No fold of cv"):
        RobustClassifierCV(cv=[(y == 0, y == 1)]).fit(X, y)


def test_a_radius_that_collapses_is_never_chosen():
    X, y = overlapping(flip_y=0.3)
    model = RobustClassifierCV(mean_budget=1, radii=[0.001, 0.01, 5, 10]).fit(X, y)
    assert model.tuning_.radii.tolist() == [0, 0.001, 0.01]
    assert 0.01 < model.tuning_.collapse_radius < 5
    assert (model.radius_, model.collapsed_) == (0.01, False)
    assert "all zeros" in model.tuning_.summary


def test_nor_is_one_that_collapses_only_on_all_rows():
    X, y = overlapping(600)
    y[300:] = 1 - y[300:]
    y[450:] = 1 - y[450:]
    splits = [(np.arange(200), np.arange(200, 300))]
    model = RobustClassifierCV(cv=splits, mean_budget=9, radii=[0.01, 0.5]).fit(X, y)
    assert model.tuning_.collapse_radius < 0.5
    assert (model.radius_, model.collapsed_) == (0.01, False)


def test_folds_that_are_not_kept_give_the_same_search(monkeypatch):
    X, y = curved(12)
    kept = RobustRegressorCV(cv=LeaveOneOut()).fit(X, y)
    monkeypatch.setattr(folds, "_MOST_CELLS_KEPT", 0)
    assert str(RobustRegressorCV(cv=LeaveOneOut()).fit(X, y).tuning_) == str(kept.tuning_)


def test_a_sorted_file_is_shuffled():
    X, y = curved()
    order = y.argsort()
    means = [RobustRegressorCV().fit(X[r], y[r]).tuning_.mean[0] for r in (order, slice(None))]
    assert means[0] == pytest.approx(means[1], rel=0.05)


@pytest.mark.parametrize("y", [np.zeros(30), np.full(30, 7.0), np.arange(30.0)])
@pytest.mark.parametrize("X", [np.ones((30, 2)), np.arange(30.0)[:, None]])
def test_constant_and_exact_data(X, y):
    model = RobustRegressorCV().fit(X, y)
    np.testing.assert_allclose(model.predict(X), y if np.ptp(X) else y.mean(), atol=0.5)
    json.dumps(model.tuning_.to_dict(), allow_nan=False)
    assert "nan" not in str(model.tuning_)


def test_frames_pickles_routing_and_certificates():
    X, y = overlapping()
    frame, labels = pd.DataFrame(X, columns=list("abcdef")), np.take(["no", "yes"], y)
    with sklearn.config_context(enable_metadata_routing=True):
        outer = cross_validate(
            RobustClassifierCV(cv=GroupKFold(3)),
            frame,
            labels,
            params={"groups": np.arange(400) // 4},
            cv=GroupKFold(2),
            return_estimator=True,
        )
    model = pickle.loads(pickle.dumps(outer["estimator"][0]))
    assert model.feature_names_in_.tolist() == list("abcdef")
    assert certify(model, frame, labels).mean.estimate == pytest.approx(
        1 - model.score(frame, labels)
    )
    assert not hasattr(model.set_params(cv=3).fit(X, y), "feature_names_in_")
    with pytest.raises(AttributeError, match="gives no probabilities"):
        RobustClassifierCV(loss="hinge").predict_proba(X)


def test_a_fold_that_does_not_converge_warns():
    with pytest.warns(ConvergenceWarning) as caught:
        RobustClassifierCV(max_iter=1).fit(*overlapping())
    assert str(caught[0].message).startswith("In a fold: The fit did not converge")
    assert {warning.filename for warning in caught} == {__file__}


@pytest.mark.parametrize(
    ("options", "given", "message"),
    [
        ({"ambiguity": WorstGroup()}, {}, "no radius to vary"),
        ({"mean_budget": -0.1}, {}, "mean_budget must be"),
        ({"share": 2}, {}, "share must be"),
        ({"alphas": [1, -1]}, {}, "alphas holds -1"),
        ({"radii": []}, {}, "radii must be a list"),
        ({"cv": 1}, {}, "cv must be at least 2"),
        ({"cv": [([0, 1], [999])]}, {}, "cv must give positions"),
        ({"loss": "logistic"}, {}, "loss must be one of"),
        ({}, {"groups": np.arange(400) % 3}, r"got 3 group\(s\)"),
        ({}, {"groups": [1, 2]}, "groups has 2 labels"),
        ({}, {"groups": [None, *range(399)]}, "groups is missing at row 0"),
    ],
)
def test_bad_input(options, given, message):
    with pytest.raises(ValueError, match=message):
        RobustRegressorCV(**options).fit(*curved(), **given)


def test_raw_spending_stays_within_the_budget(data_dir):
    table = pd.read_csv(data_dir / "rand_hie.csv.gz")
    X = table.drop(columns=["zper", "mdvis", "meddol"]).fillna(table.mean()).to_numpy()
    y, people, changes = table["meddol"].to_numpy(), table["zper"].to_numpy(), []
    for test, train in GroupKFold(4).split(X, groups=people):
        model = RobustRegressorCV().fit(X[train], y[train], groups=people[train])
        plain = RobustRegressor(ChiSquare(0), alpha=model.alpha_).fit(X[train], y[train])
        changes.append(np.divide(*(m.losses(X[test], y[test]).mean() for m in (model, plain))))
    assert np.mean(changes) < 1.05


def test_the_search_scores_and_returns_balanced_fits():
    X, y = curved()
    splits = list(KFold(3).split(X))
    model = RobustRegressorCV(cv=splits, alphas=[1e-3], radii=[0.5], mean_budget=1).fit(X, y)
    assert model.radius_ == 0.5
    assert model.predict(X).sum() == pytest.approx(y.sum())
    balanced = RobustRegressor(ChiSquare(0.5), alpha=1e-3, balance=True)
    losses = held_out_losses(balanced, X, y, splits)[1]
    assert model.tuning_.mean[1] == pytest.approx(losses.mean(), rel=1e-3)
    assert model.set_params(balance=False).fit(X, y).predict(X).sum() > 1.02 * y.sum()


def test_the_tags_are_those_of_the_loss():
    for loss, many in (("hinge", False), ("logistic", True)):
        assert (
            sklearn.utils.get_tags(RobustClassifierCV(loss=loss)).classifier_tags.multi_class
            == many
        )
    assert sklearn.utils.get_tags(RobustRegressorCV(loss="gamma")).target_tags.positive_only
