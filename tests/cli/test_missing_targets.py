"""Rows with no target are left out alike in Python and in the shell, and never in silence."""

import numpy as np
import polars as pl
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor

import riskbound as rb
from riskbound.audit import row_losses
from riskbound.report.fingerprint import fingerprint_data
from riskbound.results.joint import certificates_in

KEEPS = np.arange(400) % 4 != 1
NOTE = "Left out 100 rows with no target"
ASSUMED = "the cases have a target; those with none (100 rows, left out) may fare worse"
KINDS = pytest.mark.parametrize(
    "kind",
    [lambda f: f, pl.DataFrame.to_pandas, lambda f: f.to_dict(as_series=False)],
    ids=["polars", "pandas", "dict"],
)


def with_gaps(frame, target):
    return frame.with_columns(pl.when(pl.Series(KEEPS)).then(pl.col(target)))


def fit(loans, target):
    estimator = rb.TableRegressor if target == "debt" else rb.TableClassifier
    return estimator(terms="linear").fit(loans(), target)


CALLS = {
    "loss": ("debt", lambda m, X, y, at: rb.certify(m, X, y, subgroups="region", units=at // 2)),
    "weights": (
        "late",
        lambda m, X, y, at: rb.certify(
            m, X, y, metrics="recall", sample_weight=list(1 + at % 3), max_weight=3
        ),
    ),
    "check": ("late", lambda m, X, y, _: rb.check_requirements(m, X, y, "auc > 0.6 by region")),
    "compare": ("debt", lambda m, X, y, _: rb.compare_models({"a": m, "b": m}, X, y, cap=9)),
    "spots": ("debt", lambda m, X, y, at: rb.weak_spots(m, X, y, features={"at": at})),
    "page": ("debt", lambda m, X, y, _: rb.report_page(m, X, y).reports["model"]),
    "verdict": (
        "late",
        lambda m, X, y, _: rb.report_page(m, X, y, requirements="auc > 0.6").requirements,
    ),
    "intervals": (
        "debt",
        lambda m, X, y, at: rb.prediction_intervals(m, X, y, subgroups=at % 2).certificate,
    ),
    "sets": ("late", lambda m, X, y, _: rb.prediction_sets(m, X, y).certificate),
}


@KINDS
@pytest.mark.parametrize("name", CALLS)
def test_each_function_gives_what_the_other_rows_give(loans, kind, name):
    (target, call), fresh, at = CALLS[name], loans(seed=1), np.arange(400)
    model = fit(loans, target)
    with pytest.warns(UserWarning, match=NOTE):
        found = certificates_in(call(model, kind(with_gaps(fresh, target)), target, at))
    expected = certificates_in(call(model, kind(fresh.filter(KEEPS)), target, at[KEEPS]))
    assert found
    for one, other in zip(found, expected, strict=True):
        assert (one.lower, one.upper) == (other.lower, other.upper)
        assert set(one.assumptions) ^ set(other.assumptions) == {ASSUMED}


@pytest.mark.filterwarnings(f"ignore:{NOTE}")
def test_slices_and_fingerprints_are_of_the_rows_given(loans):
    fresh = loans(seed=1).with_columns(pl.col("debt") + 20 * (pl.col("region") == "north"))
    model, fresh = fit(loans, "debt"), with_gaps(fresh, "debt")
    page = rb.report_page(model, fresh, "debt", features=fresh[["region"]])
    alone = rb.weak_spots(model, fresh, "debt", features=fresh[["region"]])
    north = np.flatnonzero((fresh["region"] == "north").to_numpy() & KEEPS)
    for found in (alone, page.weak_spots["model"]):
        np.testing.assert_array_equal(found.spots[0].rows, north)
    assert page.fingerprint == fingerprint_data(fresh.drop("debt"), fresh["debt"])
    with pytest.raises(rb.InputError, match="units has 300 rows, but y has 400"):
        rb.certify(model, fresh, "debt", units=range(300))


def test_the_shell_says_the_same(run, loans):
    fresh = with_gaps(loans(seed=1), "late").with_columns(said=pl.lit("yes"))
    fresh.write_csv("fresh.csv")
    (whole := pl.concat([loans(), fresh.drop("said")])).write_csv("whole.csv")
    (model := fit(loans, "late")).save("m.json")
    with pytest.warns(UserWarning, match=NOTE):
        ours = rb.certify(model, fresh, "late", metrics="precision", stratified=whole["late"])
    shell = run("certify m.json fresh.csv --metrics precision --stratified whole.csv --json").json
    ours, shell = ours.to_dict()["metrics"]["precision"], shell["metrics"]["precision"]
    assert ours["lower"] == pytest.approx(shell["lower"])
    assert ours["assumptions"] == shell["assumptions"]
    for command in (
        "certify m.json fresh.csv",
        "check m.json fresh.csv --require auc>0.6",
        "certify fresh.csv --target late --predictions said",
        "fit fresh.csv --target late",
    ):
        assert ASSUMED in run(f"{command} --json").out


def test_a_monitor_counts_them_over_all_its_tables(run, loans):
    fit(loans, "late").save("m.json")
    for month, n_left_out in {1: 100, 2: 100, 3: 200}.items():
        fresh = loans(seed=month).with_columns(month=month)
        (fresh if month == 2 else with_gaps(fresh, "late")).write_csv("log.csv")
        found = run("watch m.json log.csv --time month --limit 0.5 --state s.json --json").json
        assert ASSUMED.replace("100", str(n_left_out)) in found["assumptions"]


@pytest.mark.parametrize("target", ["late", "debt"])
def test_score_leaves_them_out_and_losses_refuse_them(loans, target):
    model, fresh, weights = fit(loans, target), loans(seed=1), 1 + np.arange(400) % 3
    gaps = with_gaps(fresh, target)
    with pytest.warns(UserWarning, match=NOTE):
        found = model.score(gaps, target, weights)
    assert found == pytest.approx(model.score(fresh.filter(KEEPS), target, weights[KEEPS]))
    for call in (model.losses, lambda *rows: row_losses(model, *rows)):
        with pytest.raises(rb.InputError, match=f"column '{target}'.* remove the rows"):
            call(gaps, target)


@KINDS
def test_any_other_call_names_the_column_and_the_remedy(loans, kind):
    late, debt = (kind(with_gaps(loans(seed=1), name)) for name in ("late", "debt"))
    classifier = DummyClassifier().fit(loans(), loans()["late"])
    regressor = DummyRegressor().fit(loans(), loans()["debt"])
    calls = [
        lambda: rb.certify(classifier, late, "late"),
        lambda: rb.certify(regressor, debt, "debt"),
        lambda: rb.certify(regressor, debt, "debt", metrics="rmse", cap=9),
        lambda: rb.prediction_intervals(regressor, debt, "debt"),
        lambda: rb.prediction_sets(classifier, late, "late"),
        lambda: rb.check_requirements(None, late, "late", "auc > 0.6", scores="age"),
    ]
    if not isinstance(late, dict):
        calls.append(lambda: rb.choose_threshold(late["late"], late["age"], recall=0.9))
        calls.append(lambda: rb.certify(fit(loans, "debt"), debt, debt["debt"]))
    for call in calls:
        with pytest.raises(rb.InputError, match=r"row 1 .*column '(late|debt)'.* remove the rows"):
            call()
