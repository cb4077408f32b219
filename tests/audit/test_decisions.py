"""Requirements, comparisons and thresholds."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

import riskbound as rb
from riskbound import InputError, check_requirements, choose_threshold, compare_models

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(1500, 2)), columns=["a", "b"])
Y = (X @ [2, -1] + RANDOM.logistic(size=1500) > 1).to_numpy()
FRAME = X.assign(y=Y, sex=RANDOM.choice(["f", "m"], 1500))
MODELS = {
    name: LogisticRegression().fit(X[:300] * scale, Y[:300])
    for name, scale in {"old": [0, 1], "new": 1, "twin": 1.001}.items()
}
HITS = {"model": None, "X": None, "y": [1] * 100 + [0] * 100, "predictions": [1] * 80 + [0] * 120}


def test_a_pass_is_at_the_full_level_and_a_failure_at_its_share():
    lower, upper = stats.beta.ppf(0.05, 80, 21), stats.beta.ppf(1 - 0.05 / 5, 81, 20)
    limits = [lower - 1e-9, lower + 1e-9, upper - 1e-9, upper + 1e-9, 0.8]
    report = check_requirements(**HITS, requirements=[f"recall >= {one}" for one in limits])
    verdicts = [check.verdict for check in report.checks]
    assert verdicts == ["passed", "undecided", "undecided", "failed", "undecided"]
    assert (report.verdict, report.checks[-1].rows_needed) == ("failed", None)
    assert report.checks[3].certificate.upper == pytest.approx(upper)
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["verdict"] == "failed"
    assert report.to_frame()["verdict"].to_list() == verdicts


@pytest.mark.parametrize("text", ["recall >= 0.77", "recall >= 0.83", "f1 < 0.9"])
def test_the_rows_estimated_do_decide(text):
    times = -(-check_requirements(**HITS, requirements=text).checks[0].rows_needed // 200)

    def verdict(times):
        y, said = HITS["y"] * times, HITS["predictions"] * times
        return check_requirements(None, None, y, text, predictions=said).verdict

    assert (verdict(times) != "undecided", verdict(times // 2)) == (True, "undecided")


def test_a_vacuous_bound_never_passes():
    y, said, group = [1] * 99 + [0], [1] * 99 + [0], {"g": ["a"] * 99 + ["b"]}
    texts = ["recall >= 0 by g", "gap(recall) <= 1 by g"]
    report = check_requirements(None, None, y, texts, predictions=said, subgroups=group)
    assert [check.verdict for check in report.checks] == ["passed", "undecided", "undecided"]
    assert "undefined" in str(report)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_requirements_from_a_file(tmp_path, encoding):
    path = tmp_path / "release.txt"
    text = "# Policy\r\nAUC≥0.8  # why\r\n\r\nrecall > 45 % by sex\r\ngap( recall )<=.3 by sex"
    path.write_bytes(text.encode(encoding))
    report = check_requirements(MODELS["new"], FRAME, "y", path)
    assert list(report.verdicts.values()) == ["passed"] * 3
    assert [check.subgroup for check in report.checks] == [None, "sex=f", "sex=m", None]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ([], "no requirements"),
        ("auc = 0.7", "not a requirement"),
        ("auc >= 0.5 + 0.2", "not a requirement"),
        ("auc >= nan", "not a requirement"),
        ("auc >= 0,75", "not a requirement"),
        ("roc >= 0.7", "names no metric"),
        ("auc >= 75", "outside the figure's range"),
        ("gap(auc) <= 0.1", "needs a column"),
        ("auc >= 0.7 by age", "^'auc >= 0.7 by age' names the column 'age', which is not in X"),
        ("log_loss <= 0.5", "has no limit"),
    ],
)
def test_bad_requirements(text, message):
    with pytest.raises(InputError, match=message):
        check_requirements(MODELS["new"], X, Y, text)


@pytest.mark.parametrize(
    ("metric", "score"),
    [
        (None, sk.zero_one_loss),
        ("f1", sk.f1_score),
        ("balanced_accuracy", sk.balanced_accuracy_score),
        ("auc", sk.roc_auc_score),
    ],
)
def test_a_metric_knows_its_direction(metric, score):
    two = {name: MODELS[name] for name in ("new", "old")}
    found = compare_models(two, FRAME, "y", metric=metric, subgroups="sex")
    new, old = (
        score(Y, m.predict_proba(X)[:, 1] if metric == "auc" else m.predict(X))
        for m in two.values()
    )
    assert (found.winner, found.no_worse) == ("new", ["new"])
    assert found.observed == pytest.approx({"new": new, "old": old})
    forward, backward = found.differences["new", "old"], found.differences["old", "new"]
    assert forward.lower < new - old < forward.upper == -backward.lower
    target = found.differences_by_subgroup["new", "old"]["sex=f"].target
    assert target.startswith("the difference 'new' minus 'old' in the")
    assert target.endswith("in subgroup sex=f")


def test_pairs_share_the_level_and_a_margin_finds_the_models_that_are_no_worse():
    found = compare_models(MODELS, X, Y, margin=0.02)
    assert (found.winner, found.no_worse) == (None, ["new", "twin"])
    errors = [MODELS[name].predict(X) != Y for name in ("new", "old")]
    paired = rb.compare(*errors, confidence_level=1 - 0.05 / 3).difference
    assert found.differences["new", "old"].upper == pytest.approx(paired.upper)
    assert "All 3 bounds hold together with 95%" in str(found)
    assert json.loads(json.dumps(found.to_dict()))["no_worse"] == ["new", "twin"]
    assert found.to_frame()["a_is"].to_list() == ["better", "better", "no worse"]
    for metric, message in {"ks": "No paired bound", "log_loss": "has no limit"}.items():
        with pytest.raises(InputError, match=message):
            compare_models(MODELS, X, Y, metric=metric)


def test_higher_scores_win_when_they_are_better():
    right = {"weak": RANDOM.random(500) < 0.6, "strong": RANDOM.random(500) < 0.8}
    assert rb.compare(*right.values(), higher_is_better=True).winner == "b"
    assert "mean score" in str(rb.compare(*right.values(), higher_is_better=True))
    best, wrong = (
        rb.select(right, higher_is_better=True),
        rb.select({k: ~v for k, v in right.items()}),
    )
    assert (best.column, best.certificate.side) == ("strong", "lower")
    assert best.certificate.lower == pytest.approx(1 - wrong.certificate.upper)


@pytest.mark.parametrize("stratified", [None, {0: 0.6, 1: 0.4}])
def test_a_chosen_threshold_meets_its_goal_as_often_as_stated(stratified):
    # Precision dips in the middle, and scores are tied.
    of_class = np.array([[0.4, 0.2, 0.1, 0.2, 0.05, 0.05], [0.05, 0.1, 0.25, 0.1, 0.2, 0.3]])
    above = np.pad(of_class[:, ::-1].cumsum(axis=1)[:, ::-1], [(0, 0), (0, 1)])
    random, misses, runs = np.random.default_rng(1), [], 60
    for _ in range(runs):
        y = random.random(150) < 0.4 if stratified is None else np.arange(150) < 100
        scores = (random.random((150, 1)) > of_class.cumsum(axis=1)[y * 1]).sum(axis=1)
        truths = {"recall": above[1], "false_positive_rate": -above[0]}
        truths["precision"] = 0.4 * above[1] / np.maximum([0.6, 0.4] @ above, 1e-9)
        for name, goal in {"recall": 0.86, "false_positive_rate": 0.29, "precision": 0.59}.items():
            found = choose_threshold(
                y, scores, **{name: goal}, stratified=stratified, confidence_level=0.75
            )
            if found.threshold is not None:
                misses.append(
                    truths[name][int(np.ceil(found.threshold))] < goal * np.sign(truths[name][0])
                )
    assert len(misses) > 2.3 * runs
    assert np.sum(misses) <= 0.25 * 3 * runs


def test_a_threshold_is_exact_in_the_scores_precision_and_may_not_exist():
    scores = np.repeat(np.float32([0.1, 0.7, 0.9]), [150, 50, 100])
    y = scores > 0.8
    found = choose_threshold(y, scores, false_positive_rate=0.1)
    assert ((scores >= found.threshold) == y).all()
    assert (found.certificate.upper, found.observed["recall"]) == (0.1, 1)
    steps = np.arange(300) / 299
    assert choose_threshold(y, steps, recall=0.9).threshold == 0.68
    assert choose_threshold(y[-120:], scores[-120:], false_positive_rate=0.1).threshold is None
    assert "No threshold is certified" in str(choose_threshold(y, -scores, precision=0.9))
    with pytest.raises(InputError, match="exactly one"):
        choose_threshold(y, scores, recall=0.9, precision=0.5)
