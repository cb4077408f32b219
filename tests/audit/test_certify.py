import math
from types import SimpleNamespace

import numpy as np
import pytest
from coverage_checks import LAWS, LEVEL, assert_covers
from scipy import stats
from sklearn.datasets import make_classification, make_regression
from sklearn.linear_model import LogisticRegression, Ridge

from riskbound import CVaR, certify, mean_bound, worst_case_bound
from riskbound.audit import certify_losses

ECHO = SimpleNamespace(predict=lambda X: X)


def upper(values, delta):
    return pytest.approx(mean_bound(values, bounds=(0, 1), confidence_level=1 - delta).upper)


def test_classifier_gets_the_exact_binomial_bound():
    X, y = make_classification(600, random_state=0)
    model = LogisticRegression().fit(X[:300], y[:300])
    report = certify(model, X[300:], y[300:])
    wrong = (model.predict(X[300:]) != y[300:]).sum()
    assert stats.binom.cdf(wrong, 300, report.mean.upper) == pytest.approx(0.05)
    assert (report.loss, report.n_rows, report.subgroups) == ("error", 300, {})
    assert "played no part in fitting" in str(report)


def test_regressor_is_trimmed_unless_given_a_limit():
    X, y = make_regression(600, n_features=3, noise=1, random_state=0)
    model = Ridge().fit(X[:300], y[:300])
    trimmed = certify(model, X[300:], y[300:]).mean
    assert "mean absolute error, leaving out the highest 1.76%" in trimmed.statement
    limited = certify(model, X[300:], y[300:], bounds=(0, 20)).mean
    assert limited.excluded_share == 0
    assert limited.estimate < trimmed.upper < limited.upper


def test_declared_bounds_only_narrow_the_natural_ones():
    report = certify_losses([0, 1, 0], loss="error", bounds=(-5, math.inf))
    assert report == certify_losses([0, 1, 0], loss="error")


def test_a_function_needs_bounds_unless_it_returns_booleans():
    X, y = np.arange(10.0), np.zeros(10)
    assert certify(ECHO, X, y, loss=np.not_equal).mean.upper == upper(X != 0, 0.05)
    assert certify(ECHO, X, y, loss=np.subtract, bounds=(-9, 9)).mean.estimate == -4.5
    with pytest.raises(ValueError, match="bounds is required"):
        certify(ECHO, X, y, loss=np.subtract)


def test_the_mean_and_each_column_share_the_level():
    rows = np.arange(120)
    losses = rows % 7 == 0
    report = certify_losses(losses, loss="error", subgroups={"a": rows % 2, "b": rows % 3})
    assert report.mean.upper == upper(losses, 0.05 / 3)
    assert report.subgroups["a=1"].upper == upper(losses[1::2], 0.05 / 6)
    assert report.subgroups["b=2"].upper == upper(losses[2::3], 0.05 / 9)
    assert {c.n_claims for c in [report.mean, *report.subgroups.values()]} == {6}


def test_units_count_once_however_many_rows_they_have():
    report = certify_losses([1, 1, 1, 0, 0, 0], loss="error", units=list("aaaabc"))
    assert (report.mean.n, report.n_rows, report.mean.estimate) == (3, 6, 0.25)
    assert report.mean.upper == upper([0.75, 0, 0], 0.05)
    assert "averaged over units" in report.mean.statement


def test_a_unit_counts_once_in_each_subgroup_it_touches():
    report = certify_losses(
        [1, 0, 1, 0, 0], loss="error", units=list("aaabc"), subgroups=list("ddndn")
    )
    assert report.subgroups["d"].upper == upper([0.5, 0], 0.0125)
    assert report.subgroups["n"].upper == upper([1, 0], 0.0125)
    assert "every possible subgroup was seen" in str(report)


def test_unit_means_stay_inside_the_range():
    report = certify_losses([0.1] * 3, loss="absolute_error", bounds=(0, 0.1), units=[7] * 3)
    assert (report.mean.estimate, report.mean.upper) == (0.1, 0.1)


def test_clustered_rows_are_covered_with_units_and_not_without():
    rng = np.random.default_rng(0)
    units = np.repeat(np.arange(60), 30)
    misses = {"units": 0, "rows": 0}
    for _ in range(150):
        night = rng.random(units.size) < 0.3
        losses = rng.random(units.size) < rng.beta(0.2, 0.2, 60)[units] * np.where(night, 1, 0.6)
        for name, labels in [("units", units), ("rows", None)]:
            report = certify_losses(
                losses, loss="error", subgroups=night, units=labels, confidence_level=0.9
            )
            found = [report.mean, report.subgroups[False], report.subgroups[True]]
            misses[name] += any(np.less([c.upper for c in found], [0.36, 0.3, 0.5]))
    assert misses["units"] <= 15 < 30 < misses["rows"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"units": ["a", None, "b"]}, "units is missing at row 1"),
        ({"units": ["a"]}, "units has 1 label"),
        ({"subgroups": ["sex", "race"]}, "one label for each row"),
        ({"bounds": (0, 1.5)}, "2.0 at row 2"),
        ({"bounds": (-2, -1)}, "must overlap"),
        ({"confidence_level": 1}, "confidence_level"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        certify(ECHO, [0, 1, 2], [0, 0, 0], loss="absolute_error", **options)


def test_losses_must_lie_in_their_natural_range():
    with pytest.raises(ValueError, match="at row 1"):
        certify_losses([0, 2], loss="error")


def test_the_worst_share_of_errors_is_free_and_explained():
    errors = np.arange(1000) < 30
    plain, report = (certify_losses(errors, loss="error", share=share) for share in (None, 0.2))
    assert report.mean.upper == plain.mean.upper
    assert (report.tail.estimate, report.tail.upper) == pytest.approx(
        (0.15, plain.mean.upper / 0.2)
    )
    assert "only the error rate divided by 0.2" in str(report)
    assert report.to_dict()["tail"]["n_claims"] == 2


def test_the_worst_share_of_units_says_more_than_that_of_rows():
    errors = np.random.default_rng(0).random(50_000) < 0.1
    by_row = certify_losses(errors, loss="error", share=0.1).tail
    by_unit = certify_losses(errors, loss="error", share=0.1, units=np.arange(50_000) // 50).tail
    assert by_row.vacuous
    assert by_unit.upper < 0.25
    assert (by_unit.target, by_unit.note) == ("the error rate over the worst 10% of units", "")


def test_the_tail_and_the_cap_each_take_a_part_of_the_level():
    losses, other = np.random.default_rng(0).exponential(0.3, (2, 400))
    options = {"bounds": (0, math.inf), "cap": 1, "reference": other}
    report = certify_losses(losses, loss="log_loss", share=0.2, subgroups=other > 0.3, **options)
    assert report.mean.upper == upper(np.minimum(losses, 1), 0.0125)
    assert report.above_cap.upper == upper(losses > 1, 0.0125)
    tail = worst_case_bound(losses, CVaR(0.2), confidence_level=0.9875, **options)
    assert report.tail.upper == pytest.approx(tail.upper)
    assert report.tail.target == "the mean log-loss (capped at 1) over the worst 20% of rows"
    assert "All 5 bounds hold together" in str(report)


def test_every_claim_of_a_report_holds_together():
    rng = np.random.default_rng(0)
    groups = np.arange(2000) % 2
    population = 2 * LAWS["skewed"] * (1 + groups)
    capped = np.minimum(population, 1)
    truths = [capped.mean(), CVaR(0.3).worst_case(capped).value, np.mean(population > 1)]
    truths += [capped[::2].mean(), capped[1::2].mean()]
    misses = []
    for rows in rng.integers(2000, size=(80, 1000)):
        options = {"cap": 1, "share": 0.3, "subgroups": groups[rows], "confidence_level": LEVEL}
        report = certify_losses(population[rows], loss="log_loss", **options)
        found = [report.mean, report.tail, report.above_cap, *report.subgroups.values()]
        misses.append(any(np.less([c.upper for c in found], truths)))
    assert_covers(misses)
    assert any(misses)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"share": 20}, "share must be"),
        ({"reference": [0]}, "give share="),
        ({"cap": np.nan}, "cap"),
    ],
)
def test_bad_options_are_refused_before_predicting(options, message):
    with pytest.raises(ValueError, match=message):
        certify(SimpleNamespace(predict=pytest.fail), [0], [0], loss="error", **options)
