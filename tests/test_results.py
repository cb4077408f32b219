import dataclasses
import json
import math
import pickle
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import riskbound
from riskbound import Certificate, WorstCase, mean_bound, robust_lstsq
from riskbound.audit import certify_losses, weak_spots_in_losses
from riskbound.results import Condition
from riskbound.results.formatting import as_json
from riskbound.theory.robust_expansion import variance_expansion


def certificate(**fields):
    defaults = {
        "estimate": 0.14,
        "lower": 0.0,
        "upper": 0.15601,
        "confidence_level": 0.95,
        "n": 1000,
        "kind": "finite-sample",
        "method": "gaffke",
        "target": "the error rate",
        "assumptions": ("the rows are independent",),
    }
    return Certificate(**defaults | fields)


def test_prints_the_claim_and_its_basis():
    assert str(certificate(is_rate=True)).splitlines() == [
        "With 95% confidence the error rate is at most 15.7%.",
        "Observed: 14% on 1,000 rows.",
        "Kind: finite-sample (gaffke). It assumes that:",
        "  - the rows are independent",
    ]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=3, max_size=3))
def test_printed_bounds_round_outward_and_stay_close(numbers):
    lower, estimate, upper = sorted(numbers)
    printed = certificate(lower=lower, estimate=estimate, upper=upper, side="both")
    low, high = (float(printed.format(end).replace(",", "")) for end in ("lower", "upper"))
    assert lower - abs(lower) / 500 <= low <= lower
    assert upper <= high <= upper + abs(upper) / 500


def test_a_large_offset_does_not_swallow_the_margin():
    printed = certificate(estimate=1e6 + 0.25, upper=1e6 + 0.28123)
    assert printed.format("upper") == "1,000,000.282"


@pytest.mark.parametrize(
    ("level", "text"), [(0.9, "90%"), (0.975, "97.5%"), (1 - 1e-13, "99.99999999%")]
)
def test_the_level_is_never_rounded_up(level, text):
    assert certificate(confidence_level=level).statement.startswith(f"With {text} confidence")


def test_an_interval_is_one_sentence():
    printed = certificate(lower=0.12399, side="both", is_rate=True)
    assert printed.statement.endswith("is between 12.3% and 15.7%.")


def test_results_are_frozen_and_pickle():
    report = certify_losses([0, 1], loss="error", subgroups=["a", "b"])
    assert pickle.loads(pickle.dumps(report)) == report
    with pytest.raises(dataclasses.FrozenInstanceError):
        report.mean.upper = 0


@pytest.mark.parametrize(
    "result",
    [
        mean_bound(np.float32([0.1, 0.7]), bounds=np.array([0, 1]), side="both"),
        mean_bound([1, 2], bounds=(-math.inf, math.inf), side="both"),
        certify_losses([0, 1, 2, 3], loss="log_loss", subgroups=[np.int8(1), "1", None, (1, 2)]),
        WorstCase(1.0, np.array([0.0, 1.0])),
    ],
)
def test_to_dict_survives_strict_json(result):
    plain = result.to_dict()
    assert json.loads(json.dumps(plain, allow_nan=False)) == plain


def test_to_dict_keeps_every_subgroup_and_marks_infinite_ends():
    plain = certify_losses([0, 1, 2], loss="log_loss", subgroups=[1, "1", None]).to_dict()
    assert list(plain["subgroups"]) == ["1", "'1'", "None"]
    assert (plain["mean"]["upper"], plain["mean"]["vacuous"]) == (None, True)


def test_report_table_names_what_each_row_leaves_out():
    report = certify_losses(np.ones(205), loss="absolute_error", subgroups=["a"] * 200 + [None] * 5)
    assert str(report).splitlines()[2:8] == [
        "subgroup   rows  observed, trimmed  at most  leaving out the highest  observed, whole",
        "(all)       205                  1        1                    2.89%                1",
        "a           200                  1        1                    3.29%                1",
        "(missing)     5                     vacuous                    73.8%                1",
        "",
        "All 3 bounds hold together with 95% confidence.",
    ]


LABEL = "<b>$x$ & 'y'</b>"
ERRORS, LABELS = [True, False] * 100, [LABEL, "other"] * 100


@pytest.mark.parametrize(
    ("make", "cell"),
    [
        (lambda: certificate(target=LABEL), LABEL),
        (lambda: certify_losses(ERRORS, loss="error", subgroups=LABELS), LABEL),
        (lambda: certify_losses(ERRORS, loss="error", share=0.5), "the error rate"),
        (lambda: riskbound.subgroup_bounds(ERRORS, LABELS), LABEL),
        (lambda: riskbound.select({LABEL: ERRORS, "b": ERRORS}), LABEL),
        (lambda: riskbound.compare(ERRORS, ERRORS), "200"),
        (lambda: weak_spots_in_losses(ERRORS, {LABEL: LABELS}, loss="error"), "yes"),
        (lambda: riskbound.VarianceBandit(2).play(bool, 9), "arm"),
        (lambda: riskbound.CVaR(0.5).worst_case([1, 3]), "3"),
        (lambda: riskbound.barycenter([-1, 1] * 50), "0.1995"),
        (lambda: riskbound.risk_path(riskbound.RobustRegressor(), np.eye(3), [0, 1, 5], [0]), "0"),
    ],
)
def test_results_display_as_tables_whose_text_stays_text(make, cell):
    result = make()
    shown = ElementTree.fromstring(result._repr_html_())
    assert cell in [element.text for element in shown.iterfind(".//tr/*")]
    assert shown.find(".//b") is None
    assert str(result).splitlines()[0] in "".join(shown.itertext())


def test_results_of_formulas_and_uncertain_data_display_as_tables():
    fit = robust_lstsq([[1.0], [2.0]], [1.0, 3.0], 0.1)
    for result, field in [(fit, "attained"), (variance_expansion([0, 1, 2], rho=1), "upper")]:
        assert "\n" not in str(result)
        assert f"<p>{result}</p><table>" in result._repr_html_()
        assert f">{field}</th>" in result._repr_html_()


def test_an_unknown_standard_error_is_put_in_words():
    X, y = np.arange(12.0)[:, None], np.random.default_rng(0).exponential(size=12)
    tuning = riskbound.RobustRegressorCV(cv=3).fit(X, y).tuning_
    radius = tuning.radii[1]
    assert math.isinf(tuning.tail_error[1])
    text = str(dataclasses.replace(tuning, lightest_radius=radius))
    assert "too few for a standard error" in " ".join(text.split())
    assert "inf" not in text


def test_nested_values_become_strict_json():
    fields = {
        "pair": (np.array([[1, math.inf]]), None),
        "low": -math.inf,
        "flags": np.ones(1, bool),
    }
    text = '{"pair": [[[1.0, null]], null], "low": null, "flags": [true]}'
    assert json.dumps(as_json(fields), allow_nan=False) == text


def test_control_codes_stay_text_and_wide_labels_line_up():
    labels = ["東京", "e\u0301", "a\x1b[2J\x07\u202e\nb"] * 20
    report = certify_losses([0] * 60, loss="error", subgroups=labels)
    for shown in (str(report), report._repr_html_()):
        assert r"a\x1b[2J\x07\u202e\nb" in shown
    rows = {row.split()[0]: len(row) for row in str(report).splitlines()[3:7]}
    assert (rows["東京"], rows["e\u0301"]) == (rows["(all)"] - 2, rows["(all)"] + 1)


def test_a_report_as_a_frame_has_every_claim_and_shows_trimming():
    trimmed = certificate(upper=3.0, excluded_share=0.02, trimmed_estimate=0.1)
    subgroups = riskbound.SubgroupBounds({1: certificate(n=400), None: certificate(n=600)})
    report = riskbound.Report(
        mean=certificate(), tail=trimmed, subgroups=subgroups, loss="error", n_rows=1000
    )
    columns = "claim", "subgroup", "n", "upper", "excluded_share", "trimmed_estimate"
    assert report.to_frame().select(columns).rows() == [
        ("mean", None, 1000, 0.15601, 0, None),
        ("tail", None, 1000, 3, 0.02, 0.1),
        ("subgroups", "1", 400, 0.15601, 0, None),
        ("subgroups", "(missing)", 600, 0.15601, 0, None),
    ]
    assert subgroups.to_frame().equals(report.to_frame().drop("claim")[2:])
    alone = dataclasses.replace(report, tail=None, subgroups={})
    assert alone.to_frame().schema == report.to_frame().schema


def test_weak_spots_as_a_frame_stand_under_all_the_rows():
    rule = (Condition("age", ">", 60.0),)
    spot = riskbound.WeakSpot(
        conditions=rule, certificate=certificate(n=90), confirmed=True, rows=np.arange(90)
    )
    found = riskbound.WeakSpots(spots=(spot,), overall=certificate(), loss="error", n_searched=5)
    rows = found.to_frame().select("rule", "confirmed", "n").rows()
    assert rows == [(None, False, 1000), ("age > 60", True, 90)]
    assert dataclasses.replace(found, spots=()).to_frame().equals(found.to_frame()[:1])


def test_a_path_and_a_search_as_frames_have_a_row_for_each_radius():
    X = np.random.default_rng(0).normal(size=(60, 2))
    y, radii = X[:, 0] + X[:, 1] ** 2, [0, 1, 3]
    path = riskbound.risk_path(riskbound.RobustRegressor(), X, y, radii)
    assert path.to_frame().columns == ["radius", "robust_risk", "mean", "tail"]
    model = riskbound.RobustRegressor(riskbound.CVaR(0.5))
    path = riskbound.risk_path(model, X[:40], y[:40], radii, held_out=(X[40:], y[40:]))
    assert path.to_frame()["share"].to_list() == [1, 0.5, 0.25]
    assert path.to_frame()["held_out_tail"].to_list() == path.held_out_tail.tolist()
    tuning = riskbound.RobustRegressorCV(alphas=[0.1], radii=radii).fit(X, y).tuning_
    assert tuning.to_frame()["tail_error"].to_list() == tuning.tail_error.tolist()
    assert tuning.to_frame().filter("chosen")["radius"].to_list() == [tuning.radius]
