import html
import json

import numpy as np
import pytest
from matplotlib.figure import Figure

import riskbound as rb
from riskbound.report import Page, plot_reliability, plot_roc
from riskbound.results.joint import certificates_in

ODD = "<script>$x$</script>"


def test_models_and_their_comparison_hold_together_beside_the_verdict(trial):
    models, X, y, _ = trial
    page = rb.report_page(models, X, y, requirements=["auc >= 0.6"], metrics=["ks"], margin=0.1)
    alone = rb.certify(models["plain"], X, y, metrics=["ks", "auc"], confidence_level=1 - 0.05 / 3)
    assert page.reports["plain"].metrics["auc"].lower == pytest.approx(alone.metrics["auc"].lower)
    assert page.requirements == rb.check_requirements(models["robust"], X, y, "auc >= 0.6")
    assert "AUC" in page.comparison.measure
    count = len(certificates_in([page.reports, page.comparison]))
    assert f"All {count} bounds below the verdicts hold together with 95%" in page.to_html()
    json.dumps(page.to_dict(), allow_nan=False)


def test_any_result_makes_a_page_in_which_names_stay_text(trial):
    models, X, y, _ = trial
    scores, labels = models["plain"].predict_proba(X)[:, 1], np.where(y, ODD, "0")
    groups = {ODD: np.resize([ODD, "b"], len(y))}
    results = {
        "reports": {
            ODD: rb.certify_predictions(labels, scores=scores, subgroups=groups, gaps=True)
        },
        "requirements": rb.check_requirements(
            None, None, labels, f"auc > 0.5 by {ODD}", scores=scores, subgroups=groups
        ),
        "comparison": rb.compare_models(dict(zip([ODD, 2], models.values(), strict=True)), X, y),
        "threshold": rb.choose_threshold(labels, scores, recall=0.8),
    }
    for given in [*({name: one} for name, one in results.items()), results]:
        source = Page(**given).to_html()
        assert "<script" not in source
        assert ODD in html.unescape(source)
    assert "hold together with at least 85% confidence" in source


def test_the_band_is_drawn_no_narrower_than_it_is_certified(trial):
    models, X, y, _ = trial
    report = rb.certify(models["plain"], X, y, metrics=["roc", "calibration_bins"])
    (band,) = plot_roc(report, ax=Figure().add_subplot()).collections[0].get_paths()
    left, right = report.curves["roc"][0.2], report.curves["roc"][0.25]
    heights = [left.lower - 1e-6, left.lower + 1e-6, right.upper - 1e-6, right.upper + 1e-6]
    assert [band.contains_point((0.225, one)) for one in heights] == [False, True, True, False]
    bars = plot_reliability(report, ax=Figure().add_subplot()).collections[0].get_segments()
    assert len(bars) == len(report.curves["calibration_bins"])
