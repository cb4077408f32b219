"""The registry of metrics, and what `certify` asks of a model."""

import subprocess
import sys
from types import SimpleNamespace

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge

import riskbound as rb
from riskbound.audit import certify_losses, row_losses, weak_spots_in_losses
from riskbound.audit.metrics import METRICS, suited_to
from riskbound.checks import InputError

RNG = np.random.default_rng(0)
MEANS, COUNTS = RNG.gamma(2, size=200), RNG.poisson(2, 200).astype(float)
X = RNG.normal(size=(200, 2))
Y = (X[:, 0] + RNG.logistic(size=200) > 0).astype(int)


def echo(**attributes):
    return SimpleNamespace(predict=lambda X, exposure=1: np.ravel(X) * exposure, **attributes)


@pytest.mark.parametrize("power", [-1, 0, 1, 1.2, 1.5, 2, 3])
def test_the_tweedie_deviance_is_scikit_learns_at_the_models_power(power):
    y = COUNTS + (0.5 if power >= 2 else -1 if power <= 0 else 0)
    mean = rb.certify(echo(power=power), MEANS, y, loss="tweedie_deviance").mean
    assert mean.estimate == pytest.approx(metrics.mean_tweedie_deviance(y, MEANS, power=power))
    assert f"Tweedie deviance (power {power})" in mean.statement


@pytest.mark.parametrize(
    ("loss", "power"), [("poisson_deviance", 1), ("gamma_deviance", 2), ("tweedie_deviance", 1.5)]
)
def test_deviances_take_an_exposure(loss, power):
    y, exposure = COUNTS + (power == 2), np.linspace(0.1, 2, 200)
    expected = metrics.mean_tweedie_deviance(y, MEANS * exposure, power=power)
    options = {"loss": loss, "exposure": exposure}
    page = rb.report_page(echo(), MEANS[:, None], y, **options)
    for report in (rb.certify(echo(), MEANS, y, **options), page.reports["model"]):
        assert report.mean.estimate == pytest.approx(expected)


@pytest.mark.parametrize(
    ("predictions", "y", "options", "message"),
    [
        ([1, -1], [1, 0], {"loss": "poisson_deviance"}, "undefined at row 1.*prediction above 0"),
        ([1, 1], [1, -1], {"loss": "tweedie_deviance"}, "row 1.*target of 0 or more"),
        ([1, 1], [0, 1], {"loss": "gamma_deviance"}, "infinite at row 0.*target above 0"),
        ([1, 1], [1, 1], {"loss": "squared_error", "exposure": [1, 0]}, "got 0 at row 1"),
        ([1, 1], [1, 1], {"loss": "error", "exposure": [1, 1]}, "exposure suits a quantity"),
        ([1, 1], "y", {"loss": "error"}, "y='y' is not a column of X"),
    ],
)
def test_bad_input(predictions, y, options, message):
    with pytest.raises(InputError, match=message):
        rb.certify(echo(), predictions, y, **options)


def test_a_class_new_to_the_model_is_scored_from_plain_arrays():
    arrays = np.array([0, -1]), np.array([0, 1]), np.array([[0.5, 0.5], [0.0, 1.0]])
    scores = {name: METRICS[name].score(*arrays).tolist() for name in suited_to("classify")}
    assert scores == {"error": [0, 1], "log_loss": [np.log(2), np.inf], "brier": [0.25, 1]}


def test_the_registry_needs_no_scikit_learn():
    code = "import sys, riskbound.audit.metrics; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, "dask"])
def test_columns_may_be_named(container):
    table = {"a": X[:, 0], "b": Y, "y": X[:, 1], "site": Y * 2, "who": np.arange(200) // 2}
    frame = pd.DataFrame(table)
    model = Ridge().fit(frame[["a", "b"]], frame.y)
    groups = frame[["site", "b"]]
    expected = rb.certify(model, frame[["a", "b"]], frame.y, subgroups=groups, units=frame.who)
    given = dd.from_pandas(frame, 3) if container == "dask" else container(table)
    assert str(rb.certify(model, given, "y", subgroups=["site", "b"], units="who")) == str(expected)


def test_no_weak_spot_is_described_by_a_named_target_or_unit():
    frame = pd.DataFrame({"a": np.zeros(200), "y": Y, "who": np.argsort(np.argsort(Y))})
    model = SimpleNamespace(predict=lambda rows: rows["a"])
    assert rb.weak_spots(model, frame, "y", loss="error", units="who").spots == ()


@pytest.mark.parametrize("function", [rb.certify, rb.weak_spots, rb.report_page])
def test_a_model_may_refuse_its_training_rows(function):
    def refuse(X, y, units):
        raise InputError(f"{len(X)} rows of {len(set(units))} units were trained on")

    model = SimpleNamespace(predict=pytest.fail, check_fresh_rows=refuse)
    with pytest.raises(InputError, match="200 rows of 2 units"):
        function(model, X, Y, loss="error", units=Y)


@pytest.mark.parametrize("loss", ["error", "brier"])
def test_a_model_may_match_labels_by_its_own_rules(loss):
    model = SimpleNamespace(
        classes_=["no", "yes"],
        predict=lambda X: ["yes"] * 4,
        predict_proba=lambda X: [[0, 1]] * 4,
        class_positions=lambda y: [{"no": 0, "yes": 1}.get(label.lower(), -1) for label in y],
    )
    assert row_losses(model, None, ["Yes", "YES", "No", "?"], loss=loss).tolist() == [0, 0, 1, 1]


def test_a_function_may_ask_for_probabilities():
    model = LogisticRegression().fit(X, Y)
    chance = model.predict_proba(X)[:, 1]
    alone = row_losses(model, X, Y, loss=lambda y, probabilities: probabilities[:, 1] - y)
    both = row_losses(model, X, Y, loss=lambda y, label, probabilities: label * probabilities[:, 1])
    assert np.array_equal([alone, both], [chance - Y, model.predict(X) * chance])


@pytest.mark.parametrize("library", ["statsmodels.api", "lightgbm", "lightgbm, three classes"])
def test_the_advice_for_a_model_that_predicts_probabilities_works(library):
    module, y = pytest.importorskip(library.split(",")[0]), Y
    settings = {"objective": "binary", "verbose": -1, "num_threads": 1}
    if library.endswith("classes"):
        y, settings = Y + (X[:, 1] > 0), settings | {"objective": "multiclass", "num_class": 3}
    if library == "statsmodels.api":
        model = module.Logit(y, X).fit(disp=False)
    else:
        model = module.train(settings, module.Dataset(X, y), 3)
    for loss, error in [(None, TypeError), ("error", InputError)]:
        with pytest.raises(error, match="'brier' or 'log_loss'"):
            rb.certify(model, X, y, loss=loss)
    found = rb.certify(model, X, y, loss="log_loss").mean.estimate
    assert found == pytest.approx(metrics.log_loss(y, model.predict(X)))


@pytest.mark.parametrize(
    "loss", ["error", "brier", "absolute_error", lambda y, p: (y - p) ** 2 > 0]
)
def test_tensors_may_need_gradients_or_be_bfloat16(loss):
    torch = pytest.importorskip("torch")
    output = torch.tensor([1.0, 0.0, 1.0], dtype=torch.bfloat16, requires_grad=True)
    model = SimpleNamespace(predict=lambda X: output)
    report = rb.certify(model, output, torch.tensor([1, 0, 0]), loss=loss)
    assert report.mean.estimate == pytest.approx(1 / 3)


FRAME, ROWS = pd.DataFrame(X), pd.Series(Y == 1)
MODEL = LogisticRegression().fit(X, ROWS)
MISALIGNED = [
    lambda other: rb.certify(MODEL, FRAME, other),
    lambda other: rb.certify(MODEL, FRAME, ROWS, subgroups={"a": other}),
    lambda other: rb.certify(echo(), FRAME[0], Y, loss="squared_error", exposure=other + 1),
    lambda other: row_losses(MODEL, FRAME, other),
    lambda other: rb.report_page(MODEL, FRAME, ROWS, units=other),
    lambda other: rb.weak_spots(MODEL, FRAME, ROWS, features=other.to_frame()),
    lambda other: weak_spots_in_losses(other, FRAME, loss="error"),
    lambda other: certify_losses(ROWS, loss="error", subgroups=other),
    lambda other: rb.mean_bound(ROWS, units=other),
    lambda other: rb.subgroup_bounds(ROWS, other),
    lambda other: rb.worst_case_bound(ROWS, rb.WorstGroup(), subgroups=other),
    lambda other: rb.summarise(ROWS, subgroups=other),
    lambda other: rb.summarise_pair(ROWS, other),
    lambda other: rb.compare(ROWS, other),
]


@pytest.mark.parametrize("call", MISALIGNED)
def test_indexes_in_different_orders_are_refused(call):
    with pytest.raises(InputError, match="same labels in different orders"):
        call(ROWS[::-1])
