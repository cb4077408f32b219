import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from cli.chunking import held_out

import riskbound as rb
from riskbound.audit import certify_losses

HELD = held_out(400)


@pytest.fixture
def table(loans):
    table = loans().with_columns(visits=(pl.col("income").fill_null(0) / 900).round())
    table.write_csv("t.csv")
    return table


def standardised(table, held=HELD):
    X = table.select("debt", "age").to_numpy()
    return (X - X[~held].mean(axis=0)) / X[~held].std(axis=0)


def fit(target):
    others = {"income", "region", "late", "visits"} - {target}
    return f"fit t.csv --target {target} --terms linear --out model.json --drop {' '.join(others)}"


@pytest.mark.parametrize(
    ("options", "model"),
    [
        ("--fit-loss hinge --radius 0.1", rb.RobustClassifier(rb.ChiSquare(0.1), loss="hinge")),
        ("--ambiguity kl --radius 0.05", rb.RobustClassifier(rb.KL(0.05))),
        ("--ambiguity cvar --cvar-share 0.8", rb.RobustClassifier(rb.CVaR(0.8))),
        ("--ambiguity worst-group --subgroups region", rb.RobustClassifier(rb.WorstGroup())),
        ("--alpha 0.05 --l1-ratio 0.5", rb.RobustClassifier(alpha=0.05, l1_ratio=0.5)),
        ("--max-norm 0.5", rb.RobustClassifier(max_norm=0.5)),
        ("--fit-loss squared_hinge", rb.RobustClassifier(loss="squared_hinge")),
        ("--fit-loss absolute", rb.RobustRegressor(loss="absolute")),
        ("--fit-loss poisson", rb.RobustRegressor(loss="poisson", balance=True)),
        ("--fit-loss poisson --no-balance", rb.RobustRegressor(loss="poisson")),
        (
            "--fit-loss tweedie --power 1.2",
            rb.RobustRegressor(loss="tweedie", power=1.2, balance=True),
        ),
        ("--fit-loss quantile --quantile 0.9", rb.RobustRegressor(loss="quantile", quantile=0.9)),
        ("--fit-loss huber --huber-delta 0.3", rb.RobustRegressor(loss="huber", huber_delta=0.3)),
    ],
)
def test_the_saved_model_predicts_as_the_librarys(run, table, options, model):
    target = "visits" if isinstance(model, rb.RobustRegressor) else "late"
    observed = run(f"{fit(target)} {options} --json").json["observed"]["mean"]["robust"]
    X, y = standardised(table), table[target].to_numpy()
    model.fit(X[~HELD], y[~HELD], subgroups=table["region"].to_numpy()[~HELD])
    doubled = 1 + (model.loss in ("poisson", "tweedie"))
    assert observed == pytest.approx(doubled * model.losses(X[HELD], y[HELD]).mean(), rel=1e-4)
    predicted = run("predict model.json t.csv").table
    if target == "visits":
        np.testing.assert_allclose(predicted["prediction"], model.predict(X), atol=1e-4)
    elif "hinge" in model.loss:
        assert predicted.to_dict(as_series=False) == {"prediction": list(model.predict(X))}
    else:
        np.testing.assert_allclose(predicted[:, 1:], model.predict_proba(X), atol=1e-5)


def test_tuning_sees_only_training_rows_and_keeps_units_whole(run, table):
    units = np.arange(400) // 4
    held = held_out(100)[units]
    table.with_columns(branch=units + 100).write_csv("t.csv")
    outcome = run(fit("late") + " --tune --units branch --mean-budget 0.2 --json")
    X, y = standardised(table, held), table["late"].to_numpy()
    search = rb.RobustClassifierCV(mean_budget=0.2)
    search.fit(X[~held], y[~held], groups=units[~held])
    assert outcome.json["radius"] == search.radius_ > 0
    assert outcome.json["training"]["penalty"]["alpha"] == search.alpha_
    saved = json.loads(Path("model.json").read_text())["training"]
    assert saved["tuning"] == search.tuning_.summary


@pytest.mark.parametrize("ambiguity", ["kl", "cvar"])
def test_tuning_says_why_and_keeps_a_given_penalty(run, table, ambiguity):
    printed = run(f"{fit('visits')} --tune --alpha 0.25 --ambiguity {ambiguity}").out
    assert "Tuned on 5 folds of the training rows. Chose alpha=0.25 and" in printed


@pytest.mark.parametrize("options", [{}, {"alpha": 0.002, "l1_ratio": 1.0}])
@pytest.mark.parametrize("target", ["late", "region"])
def test_coded_categories_give_the_model_of_their_indicators(loans, target, options):
    rng, table = np.random.default_rng(0), loans(2_000)
    codes = {f"code {size}": rng.integers(size, size=2_000) for size in (150, 3, 4)}
    frame = table.select("debt", target).with_columns(**codes)
    model = rb.TableClassifier(
        rb.ChiSquare(0.001), terms="linear", categories=list(codes), **options
    )
    debt = table["debt"].to_numpy()
    indicators = [
        np.eye(150)[some][:, np.bincount(some, minlength=150) >= 5] for some in codes.values()
    ]
    X = np.column_stack([(debt - debt.mean()) / debt.std(), *indicators])
    dense = rb.RobustClassifier(rb.ChiSquare(0.001), **options).fit(X, table[target].to_numpy())
    np.testing.assert_allclose(
        model.fit(frame, target).predict_proba(frame), dense.predict_proba(X), atol=5e-4
    )


def test_the_worst_share_takes_training_losses_as_its_reference(run, table):
    command = fit("visits") + " --share 0.3 --cap 2"
    report = run(command + " --json").json["robust"]
    losses = np.abs(run("predict model.json t.csv").table["prediction"] - table["visits"])
    losses = np.asarray(losses)
    expected = certify_losses(
        losses[HELD],
        loss="absolute_error",
        cap=2,
        share=0.3,
        reference=losses[~HELD],
        confidence_level=0.975,
    )
    for part in ("mean", "tail", "above_cap"):
        assert report[part]["upper"] == pytest.approx(getattr(expected, part).upper)
        assert (report[part]["confidence_level"], report[part]["n_claims"]) == (0.95, 6)
    assert re.search(r"worst 30% .*\nshare above the cap ", run(command).out)


def test_the_share_at_which_cvar_collapses_is_the_limit(run, refusal, table):
    command = fit("late") + " --ambiguity cvar --cvar-share"
    limit = float(re.search(r"useful --cvar-share is ([\d.]+);", refusal(command, 0.02))[1])
    assert "collapses" in refusal(command, 0.98 * limit)
    run(command, 1.02 * limit)


def test_a_poisson_prediction_that_overflows_is_refused(run, refusal, table):
    run(fit("visits") + " --fit-loss poisson")
    Path("far.csv").write_text("debt,age\n1,2\n1e30,40\n-1e30,40\n")
    assert "prediction overflows" in refusal("predict model.json far.csv")


def test_columns_that_give_the_target_away_are_named(run, loans):
    table = loans()
    table.with_columns(total=pl.col("debt") + pl.col("age") / 3).write_csv("t.csv")
    assert "chiefly age, debt." in run("fit t.csv --target total --alpha 0").err
    table.with_columns(letter=pl.col("late")).write_csv("t.csv")
    assert "chiefly letter." in run("fit t.csv --target late").err


def test_a_vacuous_bound_names_the_options_that_help(run, loans):
    loans(100).write_csv("t.csv")
    assert "--cap LIMIT" in run("fit t.csv --target debt").err
    assert "vacuous" not in run("fit t.csv --target debt --cap 15").out


def test_files_in_the_wrong_order_are_recognised(refusal, fitted):
    assert "Give the model file first" in refusal("predict fresh.csv model.json")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("region --fit-loss hinge", "takes two classes, and 'region' has 3"),
        ("late --fit-loss hinge --loss brier", "needs probabilities"),
        ("late --fit-loss poisson --task classify", "does not suit --task classify"),
        (
            "change --fit-loss poisson",
            "line 2, column 'change': '-1' (and 399 more) is not allowed",
        ),
        ("late --ambiguity worst-group", "needs --subgroups"),
        ("late --ambiguity worst-group --subgroups region --tune", "no size to --tune"),
        ("late --ambiguity worst-group --subgroups debt", "No model does better than chance"),
        ("late --alpha 50 --l1-ratio 1", "--alpha"),
        ("late --ambiguity kl", "needs --radius or --tune"),
        ("late --ambiguity cvar --radius 1", "--radius applies only with"),
        ("late --tune --radius 0.1", "not both"),
        ("late --quantile 0.9", "only with --fit-loss quantile"),
        ("late --l1-ratio 2", "--l1-ratio must be"),
        ("late --share 10", "--share must be"),
        ("late --cap 0", "--cap must be"),
    ],
)
def test_a_combination_with_no_meaning_is_refused(refusal, loans, options, message):
    loans().with_columns(change=-1 - np.arange(400) % 3).write_csv("t.csv")
    assert message in refusal(f"fit t.csv --target {options}")


def test_a_collapse_under_the_lasso_names_the_penalty(refusal, table):
    message = refusal(fit("late") + " --l1-ratio 1 --alpha 0.2 --radius 1")
    assert "A weaker L1 penalty also helps" in message
