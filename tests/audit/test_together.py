"""Claims made together, the figures beside a trimmed bound, and the best constant model."""

import html
import math
from functools import reduce
from types import SimpleNamespace

import dask.array as da
import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from sklearn import metrics
from sklearn.dummy import DummyClassifier, DummyRegressor

import riskbound as rb
from riskbound.audit.baseline import Truth
from riskbound.audit.metrics import METRICS
from riskbound.audit.together import SearchedRows, certify_together
from riskbound.results.joint import certificates_in

RNG = np.random.default_rng(0)
SKEWED = RNG.lognormal(sigma=1.5, size=1000)
X = RNG.normal(size=(1000, 1))
RARE = np.where(np.arange(1000) < 50, "fraud", "ok")
ECHO = SimpleNamespace(predict=lambda X, exposure=1: np.ravel(X) * exposure)


def test_every_claim_takes_the_callers_assumptions_and_one_level():
    old, new = RNG.random((2, 1000)) < [[0.3], [0.1]]
    found = certify_together(
        {name: rb.summarise(e, subgroups=RARE) for name, e in [("old", old), ("new", new)]},
        METRICS["error"],
        share=0.5,
        pair=rb.summarise_pair(old, new),
        searched=SearchedRows(new, {"wrong": new}),
        assumptions=["the claim covers 2024"],
    )
    claims = certificates_in(found)
    assert {(c.confidence_level, c.n_claims, c.assumptions[-1]) for c in claims} == {
        (0.95, 11, "the claim covers 2024")
    }
    alone = rb.mean_bound(new, confidence_level=1 - 0.05 / 8)
    assert found.reports["new"].mean.upper == pytest.approx(alone.upper)
    assert found.comparison.winner == "b"
    assert "not stratified" in str(found.reports["new"])


def without_top(values, share):
    """Repeat each value so often that the share is nearly a whole number of them."""
    repeated = np.sort(values).repeat(1000)
    return repeated[: round(repeated.size * (1 - share))]


def test_a_trimmed_bound_stands_beside_a_figure_trimmed_alike():
    options = {"loss": "squared_error", "subgroups": X[:, 0] > 0, "share": 0.2}
    report = rb.certify(ECHO, 0 * X, SKEWED, **options)
    for found, losses in [
        (report.mean, SKEWED**2),
        (report.subgroups[True], SKEWED[X[:, 0] > 0] ** 2),
    ]:
        expected = without_top(losses, found.excluded_share).mean()
        assert found.to_dict()["trimmed_estimate"] == pytest.approx(expected, rel=1e-3)
        assert found.estimate == pytest.approx(losses.mean())
        assert found.observed < found.upper
    rest = without_top(SKEWED**2, report.tail.excluded_share)
    assert report.tail.observed == pytest.approx(rest[-rest.size // 5 :].mean(), rel=1e-3)
    page = rb.report_page(ECHO, 0 * X, SKEWED, **options).to_html()
    assert "the mean squared error, trimmed of the highest values</h3>" in page
    groups = rb.subgroup_bounds(SKEWED, RARE == "ok", bounds=(0, math.inf))
    assert str(groups).startswith("In each subgroup, the mean, trimmed of the highest values:")
    for shown in (str(report), report._repr_html_(), page, str(groups)):
        for words in ("observed, trimmed", "observed, whole", "The whole mean may be higher"):
            assert words in shown


def test_the_lowest_values_are_trimmed_from_a_lower_bound():
    found = rb.mean_bound(-SKEWED, bounds=(-math.inf, 0), side="lower")
    expected = -without_top(SKEWED, found.excluded_share).mean()
    assert found.observed == pytest.approx(expected, rel=1e-3)
    assert "The whole mean may be lower" in str(found)


def test_a_capped_bound_is_not_called_trimmed():
    assert "trimmed" not in str(rb.certify(ECHO, 0 * X, SKEWED, loss="squared_error", cap=9))


@pytest.mark.parametrize(
    ("loss", "constant"),
    [
        ("error", 0.05),
        ("brier", 0.05 * 0.95),
        ("log_loss", -0.05 * math.log(0.05) - 0.95 * math.log(0.95)),
    ],
)
def test_a_classifier_that_flags_nothing_does_not_beat_a_constant(loss, constant):
    model = DummyClassifier().fit(X, RARE)
    report = rb.certify(model, X, RARE, loss=loss)
    assert report.to_dict()["baseline"]["loss"] == pytest.approx(constant)
    assert "The model does not beat a constant" in str(report)
    page = rb.report_page(model, X, RARE, loss=loss, weak_spots=False).to_html()
    assert "<strong>The model does not beat a constant" in html.unescape(page)


def test_a_function_is_given_each_class_as_a_constant():
    def cost(y, predictions):
        return (y != predictions) * np.where(y == "fraud", 100, 1)

    report = rb.certify(DummyClassifier().fit(X, RARE), X, RARE, loss=cost, bounds=(0, 100))
    found = report.baseline
    assert (found.prediction, found.is_beaten) == ("fraud", False)
    assert (found.loss, found.model_loss) == pytest.approx((0.95, 5))


@pytest.mark.parametrize("exposure", [None, RNG.uniform(0.01, 1, 1000)], ids=["plain", "exposure"])
@pytest.mark.parametrize(
    ("loss", "power"),
    [
        ("absolute_error", None),
        ("squared_error", 0),
        ("poisson_deviance", 1),
        ("gamma_deviance", 2),
    ],
)
def test_the_constant_is_the_best_one(loss, power, exposure):
    def mean_loss(rate):
        predictions = rate * (np.ones(1000) if exposure is None else exposure)
        if power is None:
            return metrics.mean_absolute_error(SKEWED, predictions)
        return metrics.mean_tweedie_deviance(SKEWED, predictions, power=power)

    best = minimize_scalar(mean_loss, bounds=(0.1, 100))
    found = rb.certify(ECHO, SKEWED, SKEWED, loss=loss, exposure=exposure).baseline
    assert found.loss == pytest.approx(best.fun, rel=1e-6 if exposure is None else 1e-3)
    assert found.is_beaten == (found.model_loss < best.fun)


def test_the_constant_is_capped_alike_and_units_count_by_their_rows():
    model, units = DummyRegressor().fit(X, SKEWED), np.sqrt(np.arange(1000)).astype(int)
    found = rb.certify(model, X, SKEWED, loss="squared_error", cap=4, units=units).baseline
    capped = np.minimum((SKEWED - np.append(SKEWED, SKEWED.mean())[:, None]) ** 2, 4).mean(axis=1)
    assert found.loss == pytest.approx(capped.min(), rel=1e-3)
    assert found.model_loss == pytest.approx(capped[-1])


def test_the_constant_does_not_depend_on_the_blocks():
    exposure = np.resize([0.5, 1, 3], 1000)
    blocks = [da.from_array(one, chunks=300) for one in (SKEWED, SKEWED, exposure)]
    whole = rb.certify(ECHO, SKEWED, SKEWED, loss="poisson_deviance", exposure=exposure)
    assert str(rb.certify(ECHO, *blocks[:2], loss="poisson_deviance", exposure=blocks[2])) == str(
        whole
    )
    chunks = np.array([0, 0, 0]), np.array([], dtype=int), np.array([1, 1, 1, 1, -1])
    truth = reduce(Truth.merge, (Truth.of_classes(chunk, ["a", "b"]) for chunk in chunks))
    report = certify_together({"m": rb.summarise([False] * 8)}, METRICS["error"], truth=truth)[0][
        "m"
    ]
    assert (report.baseline.prediction, report.baseline.loss) == ("b", 0.5)
