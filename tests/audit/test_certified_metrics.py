"""Metrics through the public functions."""

import json
import pickle
from functools import partial
from types import SimpleNamespace

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import LinearSVC

import riskbound as rb
from riskbound import InputError, certify, certify_predictions
from riskbound.audit.metrics.registry import STATISTICS
from riskbound.audit.metrics.statistic import Statistic
from riskbound.results.joint import certificates_in

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(600, 3))
Y = (X @ [2, -1, 0] + RANDOM.logistic(size=600) > 1).astype(int)
MODEL = LogisticRegression().fit(X[:200], Y[:200])
P, SAID = MODEL.predict_proba(X)[:, 1], MODEL.predict(X)
GROUP, WEIGHT = np.where(X[:, 2] > 0.5, "north", "south"), RANDOM.uniform(0, 2, 600)
OF_LABELS = {
    "accuracy": sk.accuracy_score,
    "recall": sk.recall_score,
    "precision": sk.precision_score,
    "specificity": partial(sk.recall_score, pos_label=0),
    "f1": sk.f1_score,
    "balanced_accuracy": sk.balanced_accuracy_score,
}
FOR_CLASSES = [name for name, one in STATISTICS.items() if one.task == "classify"]


def ends(claim):
    return claim.lower, claim.upper


def alone(name, y, **options):
    return certify_predictions(y, metrics=name, **options).metrics[name]


def test_known_values():
    y, said = np.repeat([1, 1, 0, 0], [18, 2, 5, 75]), np.repeat([1, 0, 1, 0], [18, 2, 5, 75])
    for name, lower in {"recall": 0.683017, "f1": 0.672087, "balanced_accuracy": 0.788476}.items():
        assert alone(name, y, predictions=said).lower == pytest.approx(lower, abs=1e-6)
    rare = alone("precision", y, predictions=said, stratified={1: 0.01, 0: 0.99})
    assert rare.lower == pytest.approx(0.042337, abs=1e-6)
    y, said = np.repeat([0, 1, 2], 20), np.repeat([0, 1, 1, 0, 2, 0], [18, 2, 15, 5, 10, 10])
    assert alone("recall", y, predictions=said).lower == pytest.approx(0.557885, abs=1e-6)
    y, p = np.repeat([1, 0, 1, 0], [15, 35, 40, 10]), np.repeat([0.2, 0.8], 50)
    assert alone("calibration_error", y, probabilities=p).upper == pytest.approx(0.158962, abs=1e-6)
    weights = {"sample_weight": np.repeat([1, 2], 20), "max_weight": 2}
    found = alone("accuracy", [0, 1] * 20, predictions=[1] * 40, **weights)
    assert found.lower == pytest.approx(0.327623, abs=1e-6)
    kinds = np.repeat(np.arange(8), [70, 5, 0, 5, 1, 0, 4, 15])
    models = {"b": Column(1), "a": Column(0)}
    compared = rb.compare_models(models, np.c_[kinds >> 1 & 1, kinds & 1], kinds >> 2, metric="f1")
    assert compared.differences["a", "b"].lower == pytest.approx(-0.000578, abs=1e-6)


class Column:
    def __init__(self, at):
        self.at = at

    def predict(self, X):
        return X[:, self.at]


def test_observed_figures_are_scikit_learns_and_lie_within_their_limits():
    report = certify(MODEL, X, Y, metrics=FOR_CLASSES, subgroups=GROUP, gaps=True, cap=20)
    alarms, found, _ = sk.roc_curve(Y, P)
    bins = np.ceil(P * 10).astype(int)
    expected = {name: score(Y, SAID) for name, score in OF_LABELS.items()} | {
        "mcc": sk.matthews_corrcoef(Y, SAID),
        "auc": sk.roc_auc_score(Y, P),
        "gini": 2 * sk.roc_auc_score(Y, P) - 1,
        "ks": (found - alarms).max(),
        "log_loss": sk.log_loss(Y, P),
        "brier": sk.brier_score_loss(Y, P),
        "selection_rate": SAID.mean(),
        "calibration_error": np.abs(np.bincount(bins, Y - P)).sum() / Y.size,
    }
    assert {name: report.metrics[name].estimate for name in expected} == pytest.approx(expected)
    assert report.curves["roc"][0.2].estimate == pytest.approx(np.interp(0.2, alarms, found), 0.01)
    recalls = [sk.recall_score(Y[at], SAID[at]) for at in (GROUP == "north", GROUP == "south")]
    assert report.metrics_by_subgroup["recall"]["north"].estimate == pytest.approx(recalls[0])
    assert report.gaps["recall"][None].estimate == pytest.approx(np.ptp(recalls))
    claims = certificates_in(report)
    assert all(one.lower <= one.estimate <= one.upper for one in claims)
    assert {(one.n_claims, one.confidence_level) for one in claims} == {(len(claims), 0.95)}
    assert f"All {len(claims)} bounds hold together" in str(pickle.loads(pickle.dumps(report)))
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["gaps"]["auc"]["subgroups"]
    assert report.to_frame().height == 4 * len(report.metrics)


def test_the_parts_of_the_chance_of_failure():
    report = certify(MODEL, X, Y, metrics=["recall", "auc"], subgroups={"g": GROUP}, gaps=True)
    assert ends(report.metrics["auc"]) == pytest.approx(
        ends(alone("auc", Y, scores=P, confidence_level=1 - 0.05 / 6))
    )
    at = GROUP == "north"
    north = alone("recall", Y[at], predictions=SAID[at], confidence_level=1 - 0.05 / 12)
    assert ends(report.metrics_by_subgroup["recall"]["g=north"]) == pytest.approx(ends(north))


@pytest.mark.parametrize("design", ["weights", "units", "shares"])
def test_each_design_gives_its_own_weighted_figures(design):
    units = RANDOM.integers(150, size=600)
    options, weights = {
        "weights": ({"sample_weight": WEIGHT, "max_weight": 2}, WEIGHT),
        "units": ({"units": units}, 1 / np.bincount(units)[units]),
        "shares": ({"stratified": {0: 0.9, 1: 0.1}}, (np.array([0.9, 0.1]) / np.bincount(Y))[Y]),
    }[design]
    report = certify(MODEL, X, Y, metrics=[*OF_LABELS, "calibration_bins"], **options)
    for name, score in OF_LABELS.items():
        found = report.metrics[name]
        assert found.estimate == pytest.approx(score(Y, SAID, sample_weight=weights))
        assert found.estimate - 0.25 < found.lower < found.estimate < found.upper
    first = next(iter(report.curves["calibration_bins"].values()))
    assert first.estimate == pytest.approx(np.average(Y - P, weights=weights * (P <= 0.1)))
    loss = certify(MODEL, X, Y, loss="log_loss", cap=30, **options)
    assert loss.mean.estimate == pytest.approx(sk.log_loss(Y, P, sample_weight=weights))
    assert (loss.mean.side, loss.above_cap.estimate) == ("upper", 0)


def test_many_classes_average_or_set_one_against_the_rest():
    y = np.array(["a", "b", "c"])[Y + (X[:, 2] > 0)]
    model = LogisticRegression().fit(X[:200], y[:200])
    p, said = model.predict_proba(X), model.predict(X)
    names = ["precision", "recall", "f1", "auc"]
    expected = [*sk.precision_recall_fscore_support(y, said, average="macro")[:3]]
    expected.append(sk.roc_auc_score(y, p, multi_class="ovr"))
    for report in (
        certify(model, X, y, metrics=names),
        certify_predictions(y, probabilities=p, metrics=names),
    ):
        assert [one.estimate for one in report.metrics.values()] == pytest.approx(expected)
    assert "averaged over the 3 classes" in report.metrics["auc"].statement
    shuffled = pd.DataFrame(p, columns=model.classes_)[["c", "a", "b"]]
    assert alone("auc", y, probabilities=shuffled).estimate == pytest.approx(expected[-1])
    one = certify(model, X, y, metrics=["mcc", "auc"], positive="b").metrics
    assert one["mcc"].estimate == pytest.approx(sk.matthews_corrcoef(y == "b", said == "b"))
    by_class = certify(model, X, y, metrics=["accuracy", "precision"], stratified=np.tile(y, 5))
    assert by_class.metrics["precision"].estimate == pytest.approx(expected[0])
    assert 0 < np.ptp(ends(by_class.metrics["accuracy"])) < 0.25


def test_the_positive_class_and_the_threshold_are_named_and_obeyed():
    y = np.where(Y, "late", "paid")
    claim = alone("recall", y, probabilities=P, positive="late", threshold=0.3)
    assert (claim.metric, claim.positive, claim.threshold) == ("recall", "late", 0.3)
    assert "the recall for class 'late' at threshold 0.3 is" in claim.statement
    assert claim.estimate == sk.recall_score(Y, P >= 0.3)
    assert alone("auc", y, scores=P).estimate == pytest.approx(1 - sk.roc_auc_score(Y, P))
    assert alone("recall", [0, 1], scores=[2, 3], threshold=3).estimate == 1
    hinge = LinearSVC().fit(X, y)
    areas = [
        certify(hinge, X, y, metrics="auc", positive=one).metrics["auc"] for one in hinge.classes_
    ]
    assert areas[0].estimate == pytest.approx(areas[1].estimate)
    assert areas[0].estimate > 0.8


def test_native_boosters_and_statsmodels_results():
    import lightgbm
    import xgboost

    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    quiet = {"objective": "binary", "verbose": -1, "num_threads": 1}
    light = lightgbm.train(quiet, lightgbm.Dataset(frame, Y), 5)
    boosted = xgboost.train(
        {"objective": "binary:logistic", "nthread": 1}, xgboost.DMatrix(frame, Y), 5
    )
    for model, p in [(light, light.predict(frame)), (boosted, boosted.inplace_predict(frame))]:
        named = frame.assign(y=Y, region=GROUP)
        report = certify(
            model, named, "y", metrics=["auc", "recall"], positive=0, subgroups="region"
        )
        assert report.metrics["auc"].estimate == pytest.approx(sk.roc_auc_score(Y, p))
        assert report.metrics["recall"].estimate == sk.recall_score(Y, p > 0.5, pos_label=0)
    logit = pytest.importorskip("statsmodels.api").Logit(Y, frame).fit(disp=0)
    found = certify(logit, frame, Y, metrics="auc").metrics["auc"]
    assert found.estimate == pytest.approx(sk.roc_auc_score(Y, logit.predict(frame)))


def test_models_that_go_by_position_get_their_columns_by_name():
    import lightgbm

    frame = pd.DataFrame(X, columns=["the debt", "b", "c"])
    quiet = {"objective": "binary", "verbose": -1, "num_threads": 1}
    light = lightgbm.train(quiet, lightgbm.Dataset(frame, Y), 5)
    wrapped = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1).fit(frame, Y)
    logit = pytest.importorskip("statsmodels.api").Logit(Y, frame).fit(disp=0)
    moved = frame.assign(region=GROUP).iloc[:, ::-1]
    for model in (light, wrapped, logit):
        for asked in ({"metrics": "auc"}, {"loss": "brier"}):
            expected = certify(model, frame, Y, subgroups={"region": GROUP}, **asked)
            assert certify(model, moved, Y, subgroups="region", **asked) == expected


@pytest.mark.parametrize("labels", [[False, True], ["no", "yes"]])
def test_a_statsmodels_formula_scores_its_first_level(labels):
    api = pytest.importorskip("statsmodels.api")
    frame = pd.DataFrame({"a": X[:, 0], "late": np.array(labels)[Y]})
    model = api.formula.glm("late ~ a", frame, family=api.families.Binomial()).fit()
    p = 1 - model.predict(frame)
    found = certify(model, frame, "late", metrics=["auc", "recall", "brier"]).metrics
    expected = [sk.roc_auc_score(Y, p), sk.recall_score(Y, p >= 0.5), sk.brier_score_loss(Y, p)]
    assert [one.estimate for one in found.values()] == pytest.approx(expected)
    if labels == [False, True]:
        mean = certify(model, frame, "late", loss="brier").mean
        assert mean.estimate == pytest.approx(expected[2])


def test_a_threshold_on_the_class_that_a_model_does_not_score():
    model = SimpleNamespace(predict=lambda rows: MODEL.predict_proba(rows)[:, 1])
    asked = {"metrics": "recall", "positive": 0, "threshold": 0.7}
    found = certify(model, X, Y, **asked).metrics["recall"]
    assert found.estimate == sk.recall_score(1 - Y, 1 - P >= 0.7)
    with pytest.raises(InputError, match="threshold= has no meaning"):
        certify(LinearRegression().fit(X, Y), X, Y, **asked)


@pytest.mark.parametrize("kind", ["probabilities", "scores"])
def test_single_precision_meets_the_threshold_that_it_equals(kind):
    p = P.round(1).astype(np.float32)
    found = alone("recall", Y, threshold=0.7, **{kind: p})
    assert found.estimate == sk.recall_score(Y, P.round(1) >= 0.7)


def test_an_average_over_classes_is_undefined_if_one_of_them_is():
    found = alone("precision", [0, 1, 2] * 50, predictions=[0, 1, 1] * 50)
    assert np.isnan(found.estimate)
    assert 0 < found.lower < 0.5 < 2.5 / 3 < found.upper


@pytest.mark.parametrize(
    "design",
    [{"units": GROUP}, {"sample_weight": WEIGHT, "max_weight": 2}, {"stratified": Y}],
)
def test_a_new_metric_takes_only_a_plain_sample_until_it_says_otherwise(monkeypatch, design):
    monkeypatch.setitem(STATISTICS, "new", Statistic(name="new", prose="new", definition=""))
    with pytest.raises(InputError, match="No finite-sample bound on new is proved"):
        alone("new", Y, predictions=SAID, **design)


def test_a_quantity():
    y = np.clip(5 + X[:, 0] + RANDOM.normal(size=600), 0, 10)
    model = LinearRegression().fit(X, y)
    said = model.predict(X)
    names = ["rmse", "r2", "absolute_error", "predicted_over_actual"]
    found = certify(model, X, y, metrics=names, target_range=(0, 10)).metrics
    expected = [
        sk.root_mean_squared_error(y, said),
        sk.r2_score(y, said),
        np.abs(y - said).mean(),
        1,
    ]
    assert [one.estimate for one in found.values()] == pytest.approx(expected)
    assert all(one.lower < one.estimate < one.upper and not one.vacuous for one in found.values())
    capped = alone("rmse", y, predictions=said, cap=4)
    assert "(each squared error capped at 4)" in capped.statement
    squares = rb.mean_bound((y - said) ** 2, bounds=(0, np.inf), cap=4, side="both")
    assert np.square(ends(capped)) == pytest.approx(ends(squares))
    assert "leaving out the highest" in alone("rmse", y, predictions=said).statement


@pytest.mark.parametrize(
    "options", [{}, {"stratified": np.tile(Y, 3)}, {"units": np.arange(600) % 77}]
)
def test_blocks_give_what_the_whole_gives(options):
    names = ["recall", "brier"] + ["auc", "mcc", "calibration_error"] * ("units" not in options)
    order = Y.argsort()
    whole = certify(MODEL, X[order], Y[order], metrics=names, subgroups=GROUP[order], **options)
    rows, y, p = (da.from_array(one[order], chunks=170) for one in (X, Y, P))
    for found in (
        certify(MODEL, rows, y, metrics=names, subgroups=GROUP[order], **options),
        certify_predictions(y, probabilities=p, metrics=names, subgroups=GROUP[order], **options),
    ):
        limits = [list(map(ends, certificates_in(one))) for one in (found, whole)]
        np.testing.assert_allclose(*limits, atol=1e-7)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.booleans(), st.sampled_from([0, 0.3, 0.5, 1]), st.booleans()),
        min_size=1,
        max_size=7,
    ),
    st.sampled_from([None, {False: 0.8, True: 0.2}]),
)
def test_any_few_rows_give_honest_limits_in_any_order(rows, stratified):
    names = [name for name in FOR_CLASSES if name not in ("log_loss", "gini", "error")]

    def report(rows):
        y, p, group = map(list, zip(*rows, strict=True))
        return certify_predictions(
            y, probabilities=p, metrics=names, subgroups=group, stratified=stratified
        )

    found = report(rows)
    json.dumps(found.to_dict(), allow_nan=False)
    assert "nan" not in str(found).lower()
    assert all(
        one.bounds[0] <= one.lower <= one.upper <= one.bounds[1] for one in certificates_in(found)
    )
    np.testing.assert_allclose(
        *([*map(ends, certificates_in(one))] for one in (found, report(rows[::-1]))), atol=1e-8
    )


def test_another_coding_of_the_classes_is_refused():
    with pytest.raises(InputError, match="No row is of the model's class '0'"):
        certify(MODEL, X, Y + 1, metrics="auc")
    assert certify(MODEL, X, np.where(X[:, 2] > 1, 2, Y), metrics="auc").metrics["auc"].lower > 0.7


def test_a_rare_class_points_to_better_metrics():
    y = np.arange(600) < 30
    assert "Certify recall, precision and auc" in str(
        certify(DummyClassifier().fit(X, y), X, y)
    ).replace("\n", " ")
    assert not certify(MODEL, X, Y).advice


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metrics": ["roc_auc"]}, "must be one of .*'auc'"),
        ({"metrics": []}, "metrics is empty"),
        ({"metrics": ["auc", "rmse"]}, "one is for classes"),
        ({"metrics": "auc", "units": np.arange(600) // 2}, "auc is proved with units="),
        (
            {"metrics": "mcc", "sample_weight": WEIGHT, "max_weight": 2},
            "proved with sample_weight=",
        ),
        ({"sample_weight": WEIGHT}, "max_weight= together"),
        ({"sample_weight": WEIGHT, "max_weight": 1}, "The weight is .* at row"),
        ({"sample_weight": -WEIGHT, "max_weight": 2}, "The weight is -"),
        ({"stratified": {0: 0.5, 1: 0.6}}, "sum to 1"),
        ({"stratified": {"0": 0.5, "1": 0.5}}, "must be the same"),
        ({"stratified": Y[:100]}, "whole table that was split"),
        ({"stratified": Y, "units": np.arange(600)}, "both stratified= and units="),
        ({"stratified": Y, "loss": "log_loss"}, "has no limit"),
        ({"stratified": Y, "share": 0.1}, "share= bounds the tail"),
        ({"positive": "1"}, "the classes are 0, 1"),
        ({"threshold": 30}, "at most 1"),
        ({"gaps": True}, "needs subgroups="),
        ({"gaps": True, "subgroups": ["a"] * 600}, "two or more subgroups"),
        ({"metrics": "log_loss", "gaps": True, "subgroups": GROUP}, "has no limit"),
        ({"metrics": "r2"}, "needs target_range="),
        ({"metrics": "r2", "target_range": (0, 0.5)}, "The true value is 1 at row"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        certify(MODEL, X, Y, **options)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (Y, {"scores": np.where(Y, np.nan, 1)}, "scores contains NaN"),
        (Y, {"probabilities": 3 * P}, "between 0 and 1"),
        (Y, {"scores": P[1:]}, "599 values"),
        (Y, {"scores": P, "metrics": "recall"}, "Give threshold="),
        (Y, {"predictions": SAID, "metrics": "auc"}, "needs scores or probabilities"),
        (Y, {"predictions": P, "metrics": "recall"}, "look like scores"),
        (
            Y,
            {"predictions": SAID.astype(str), "metrics": "recall"},
            "every row would count as wrong",
        ),
        (Y + (X[:, 2] > 0), {"scores": P}, "one column of scores, and 3 classes"),
        (["ok"] * 600, {"scores": P}, "Name both classes"),
        (X[:, 0], {"scores": P}, "one column of scores"),
    ],
)
def test_bad_predictions(y, options, message):
    with pytest.raises(InputError, match=message):
        certify_predictions(y, **options)
