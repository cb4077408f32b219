import base64
import hashlib
import html
import json
import os
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.dummy import DummyRegressor

from riskbound import certify, compare, report_page
from riskbound.audit import certify_losses, row_losses, weak_spots_in_losses
from riskbound.phrases import printable
from riskbound.report import Page, fingerprint_data, fingerprint_file
from riskbound.results.joint import certificates_in, state_jointly

ERRORS = np.arange(200) % 10 == 0
REPORT = certify_losses(ERRORS, loss="error")
SPOTS = weak_spots_in_losses(ERRORS, {"a": ERRORS}, loss="error")


def test_models_comparison_and_spots_share_the_chance_of_failure(trial):
    models, X, y, _ = trial
    page = report_page(models, X, y)
    level = 1 - 0.05 / 4
    alone = certify(models["robust"], X, y, confidence_level=level)
    errors = [row_losses(model, X, y) for model in models.values()]
    paired = compare(*errors, bounds=(0, 1), confidence_level=level)
    spots = weak_spots_in_losses(errors[1], X, loss="error", confidence_level=level)
    assert page.reports["robust"].mean.upper == alone.mean.upper
    assert page.comparison.difference.upper == paired.difference.upper
    assert page.weak_spots["robust"].overall.upper == spots.overall.upper
    count = len(certificates_in([page.reports, page.comparison, page.weak_spots]))
    assert f"All {count} bounds on this page hold together with 95% confidence" in page.to_html()
    json.dumps(page.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"reports": {"a": REPORT}}, "The one bound on this page holds with 95%"),
        ({"reports": {"a": REPORT, "b": REPORT}}, "with at least 90% confidence"),
        (
            {"reports": state_jointly({"a": REPORT, "b": REPORT}, 0.9), "weak_spots": {"a": SPOTS}},
            "with at least 85% confidence",
        ),
    ],
)
def test_the_joint_level_is_read_from_the_certificates(fields, text):
    assert text in Page(**fields).to_html()


def test_an_unlimited_loss_decides_nothing_and_says_what_it_leaves_out(trial):
    models, X, y, _ = trial
    page = report_page(models, X, y, loss="log_loss", units=np.arange(len(y)) // 2)
    assert page.comparison is None
    for text in ("this page certifies none", "The most extreme losses", "of the units", "<dt>Unit"):
        assert text in page.to_html()


def test_one_row_gives_a_vacuous_page():
    page = report_page(DummyRegressor().fit([[0]], [0]), [[0]], [2], subgroups=[None], share=0.5)
    assert "<dt>Vacuous" in page.to_html()


def test_users_text_stays_text_and_nothing_is_loaded(odd_page, odd_labels):
    source = odd_page.to_html()
    assert "<script" not in source
    assert all(printable(label) in html.unescape(source) for label in odd_labels)
    addresses = re.findall(r'(?:src|href)="([^"]*)"', source)
    assert [address.partition(",")[0] for address in addresses] == ["data:image/svg+xml;base64"] * 3
    images = [ElementTree.fromstring(base64.b64decode(a.partition(",")[2])) for a in addresses]
    assert r"from $5 to $\frac{" in "".join(images[1].itertext())
    assert html.unescape(re.search('srcdoc="([^"]*)"', odd_page._repr_html_())[1]) == source


def test_a_failed_save_keeps_the_old_page(tmp_path, monkeypatch):
    path = tmp_path / "page.html"
    Page(reports={"a": REPORT}, title="première").save(str(path))

    def fail(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"page\.html"):
        Page(reports={"a": REPORT}).save(path)
    assert list(tmp_path.iterdir()) == [path]
    assert "<h1>première" in path.read_text("utf-8")
    assert fingerprint_file(path)["SHA-256"] == hashlib.sha256(path.read_bytes()).hexdigest()


def test_a_fingerprint_follows_the_values_and_not_the_container():
    columns = {"a": [1, 2], "b": ["x", None], "c": [0.5, None]}
    same = [columns, pd.DataFrame(columns, index=[7, 3]), pl.DataFrame(columns)]
    assert len({str(fingerprint_data(X, [0, 1])) for X in same}) == 1
    different = [
        columns,
        columns | {"a": [2, 1]},
        columns | {"b": ["x", "None"]},
        columns | {"a": [2**60, 2]},
        columns | {"a": [2**60 + 1, 2]},
        [[1, 2]],
        [[1], [2]],
        sparse.eye(2),
        2 * sparse.eye(2),
        ["some", "text"],
    ]
    assert len({str(fingerprint_data(X, [0, 1])) for X in different}) == len(different)


def test_sparse_rows_need_features_or_no_search(trial):
    models, X, y, _ = trial
    with pytest.raises(ValueError, match="or give features="):
        report_page(models, sparse.csr_array(X), y)
    assert not report_page(models, sparse.csr_array(X), y, weak_spots=False).weak_spots


@pytest.mark.parametrize(
    ("fields", "error", "message"),
    [
        ({"reports": REPORT}, TypeError, "reports must be a dict"),
        ({"reports": {}}, ValueError, "0 models"),
        ({"reports": dict.fromkeys(range(11), REPORT)}, ValueError, "from 1 to 10"),
        ({"weak_spots": {"b": SPOTS}}, ValueError, "'b', which is not among"),
        ({"losses": {"a": [np.nan]}}, ValueError, "NaN"),
        ({"comparison": compare(ERRORS, ERRORS)}, ValueError, "both its models"),
        ({"fingerprint": "abc"}, TypeError, "dict of facts"),
        ({"risk_path": [0, 1]}, TypeError, "risk_path must be"),
    ],
)
def test_bad_input(fields, error, message):
    with pytest.raises(error, match=message):
        Page(**{"reports": {"a": REPORT}} | fields)


def test_control_codes_are_spelled_out_on_the_page_and_in_its_figures():
    text = "a\x1b\x07\u202eb"
    report = certify_losses(ERRORS, loss="error", subgroups=[text] * 200)
    spots = weak_spots_in_losses(ERRORS, {text: ERRORS}, loss="error")
    given = {"title": text, "notes": [text], "fingerprint": {text: text}}
    page = Page(reports={text: report}, weak_spots={text: spots}, **given)
    image = base64.b64decode(re.search('base64,([^"]*)"', page.to_html())[1]).decode()
    for shown in (page.to_html(), page._repr_html_(), image):
        assert r"a\x1b\x07\u202eb" in shown
        assert not set(shown) & set("\x1b\x07\u202e")
