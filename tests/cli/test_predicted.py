from pathlib import Path

import polars as pl
import pytest

CERTIFY = "certify t.csv --target y"


@pytest.mark.parametrize(
    ("target", "loss", "columns"),
    [
        ("late", "error", "--predictions prediction"),
        ("late", "error", "--probabilities probability_no"),
        ("late", "log_loss", "--probabilities probability_yes"),
        (
            "region",
            "brier",
            "--probabilities probability_south probability_côte probability_north",
        ),
        ("debt", "squared_error", "--predictions prediction"),
    ],
)
def test_a_table_of_predictions_gives_the_models_certificate(run, fitted, target, loss, columns):
    run(f"fit train.csv --target {target} --out model.json")
    run(f"predict model.json fresh.csv --keep {target} age --out t.csv")
    options = f"--loss {loss} --share 0.5 --units age --cap 30 --json"
    expected = run(f"certify model.json fresh.csv {options}").json
    result = run(f"certify t.csv --target {target} {columns} {options}").json
    for part in ("mean", "tail"):
        assert result[part]["upper"] == pytest.approx(expected[part]["upper"])


@pytest.mark.parametrize(
    ("truth", "name", "predicted", "options", "estimate"),
    [
        (["Yes", "no", "no"], "p", ["YES", "no.", "maybe"], "--predictions p", 1 / 3),
        ([1, 0, 0], "p", [1.0, 0.0, 1.0], "--predictions p", 1 / 3),
        ([0, 0, 0], "p", [1, 1, 1], "--predictions p", 1),
        ([1, 2, 3], "p", [1, 2, 1], "--predictions p", 2 / 3),
        ([1, 2, 3], "p", [1, 2, 1], "--predictions p --task classify", 1 / 3),
        ([1, 0, 0], "score", [0.9, 0.2, 0.1], "--probabilities score", 0),
        ([1, 0, 0], "p0", [0.9, 0.2, 0.1], "--probabilities p0", 1),
        ([1, -1, -1], "p_-1", [0.9, 0.2, 0.1], "--probabilities p_-1", 1),
        ([0, 0, 0], "score", [0.9, 0.2, 0.1], "--probabilities score", 1 / 3),
        (["a", "b", "b"], "P(b)", [0.9, 0.8, 0.7], "--probabilities P(b)", 1 / 3),
        (["a", "b", "b"], "p", [0.9, 0.8, 0.7], "--probabilities p --classes a", 2 / 3),
    ],
)
def test_predictions_are_read_as_they_were_meant(run, truth, name, predicted, options, estimate):
    pl.DataFrame({"y": truth, name: predicted}).write_csv("t.csv")
    assert run(f"{CERTIFY} {options} --json").json["mean"]["estimate"] == pytest.approx(estimate)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("1,1,0\n0,0,1", "", "Use `riskbound certify MODEL FILE`"),
        ("1,1,0\n0,0,1", "--predictions y", "is the target"),
        ("1,1,0\n0,,1", "--predictions p", "line 3, column 'p': an empty cell is missing"),
        ("1,0.7,0\n0,0.2,1", "--predictions p", "with --probabilities"),
        ("yes,1,0\nno,0,1", "--predictions p", "every row would count as wrong"),
        ("1,1,0\n0,0,1", "--predictions p --loss brier", "needs probabilities"),
        ("1,70,0\n0,20,1", "--probabilities p", "line 2, column 'p': '70' (and 1 more) is not a"),
        ("a,0.7,0\nb,0.2,1", "--probabilities p", "Which class is 'p'"),
        ("a,0.7,0\nb,0.2,1", "--probabilities p --classes c", "correct --classes"),
        ("a,0.7,0.3\nb,0.2,1", "--probabilities p q --classes a b", "do not sum to 1"),
        ("a,0.7,0.3\nc,0,1", "--probabilities p q --classes a b", "'c' is a class that has no"),
        (
            "1,0.7,0\n0,1,1",
            "--probabilities p --loss log_loss",
            "line 3, column 'y': '0' gives no finite log-loss",
        ),
    ],
)
def test_predictions_that_could_be_misread_are_refused(refusal, rows, options, message):
    Path("t.csv").write_text(f"y,p,q\n{rows}\n")
    assert message in refusal(f"{CERTIFY} {options}")


@pytest.mark.parametrize(
    ("name", "labels"),
    [("model_v0", "01"), ("score_fold_0", "01"), ("p_not_1", "01"), ("p_not_b", "ab")],
)
def test_a_name_that_only_happens_to_end_with_a_class_is_not_trusted(refusal, name, labels):
    Path("t.csv").write_text(f"y,{name}\n{labels[0]},0.1\n{labels[1]},0.9\n")
    assert "--classes" in refusal(f"certify t.csv --target y --probabilities {name}")


@pytest.mark.parametrize(
    ("name", "error"), [("p0", 1), ("P(y=0)", 1), ("xgb_prob_0", 1), ("model_1", 0), ("score", 0)]
)
def test_a_plain_name_gives_the_class(run, name, error):
    Path("t.csv").write_text(f"y,{name}\n0,0.1\n1,0.9\n")
    result = run(f"certify t.csv --target y --probabilities {name} --json").json
    assert result["mean"]["estimate"] == error


@pytest.mark.parametrize("columns", ["--target y --predictions p", "--target p --predictions y"])
def test_true_and_false_match_one_and_zero(run, columns):
    Path("t.csv").write_text("y,p\n1,True\n0,False\n1,True\n1,False\n")
    assert run(f"certify t.csv {columns} --json").json["mean"]["estimate"] == 0.25


def write_pairs(truth, predicted):
    rows = "".join(f"{one},{other}\n" for one, other in zip(truth, predicted, strict=True))
    Path("t.csv").write_text("y,p\n" + rows)


def error_rate(run, *options):
    command = f"{CERTIFY} --predictions p --task classify --json"
    return run(command, *options).json["mean"]["estimate"]


@pytest.mark.parametrize(
    "pair",
    [
        *[("c", "C"), ("Co", "CO"), ("3.1", "3.10"), ("0389", "389"), ("AaBb", "AABB")],
        *[("AAA", "Aaa"), ("III", "iii"), ("Class c", "Class C")],
    ],
)
@pytest.mark.parametrize("is_in_truth", [True, False])
def test_short_labels_and_codes_that_differ_are_ambiguous(run, refusal, pair, is_in_truth):
    first, second = pair
    write_pairs([first, second if is_in_truth else "7", "7"], [second, "7", "7"])
    message = refusal(f"{CERTIFY} --predictions p --task classify")
    assert all(text in message for text in (f"'{first}'", f"'{second}'", "--labels exact"))
    loose = error_rate(run, "--labels", "loose")
    assert loose == pytest.approx(is_in_truth / 3)
    assert error_rate(run, "--labels", "exact") == pytest.approx(loose + 1 / 3)


def test_words_that_differ_in_case_are_one_label_with_a_note(run):
    write_pairs(["Cat", "cat", "NO", "1"], ["CAT", "cat", "no", "1.0"])
    assert error_rate(run) == 0
    assert "differ only in case" in run(f"{CERTIFY} --predictions p").err


def test_probabilities_tell_exact_classes_apart(run):
    Path("t.csv").write_text("y,p_c,p_C\nc,0.1,0.9\nC,0.2,0.8\n")
    found = run(f"{CERTIFY} --probabilities p_c p_C --labels exact --json").json
    assert found["mean"]["estimate"] == 0.5


def test_na_is_a_label_where_it_is_typed_or_quoted(run, refusal):
    write_pairs(["NA"] * 3 + ["EU"] * 3, ["EU"] * 6)
    assert "line 2, column 'y': 'NA' (and 2 more) could be" in refusal(f"{CERTIFY} --predictions p")
    assert (error_rate(run, "--missing", "NA"), error_rate(run, "--missing", "")) == (0, 0.5)
    write_pairs(['"NA"'] * 3 + ['"EU"'] * 3 + ["NA"], ["EU"] * 7)
    assert error_rate(run) == 0.5
    pl.DataFrame({"y": ["NA"] * 3 + ["EU"] * 3 + [None], "p": "EU"}).write_parquet("t.csv")
    assert error_rate(run) == 0.5


def test_bare_na_among_words_and_a_stated_word_are_missing(run):
    write_pairs(["YES", "NO", "NA"], ["YES", "NO", "NO"])
    assert error_rate(run) == 0
    write_pairs(["yes", "no", "***"], ["yes", "no", "no"])
    assert error_rate(run, "--missing", "***") == 0


def test_subgroups_are_ambiguous_alike_and_units_are_exact(run, refusal):
    Path("t.csv").write_text("x,version,user\n0,3.1,aB3x\n1,3.10,Ab3x\n1,3.10,Ab3x\n")
    command = "bound t.csv --column x --bounds 0 1 --json"
    assert "--labels exact" in refusal(f"{command} --subgroups version")
    found = run(f"{command} --subgroups version --labels exact").json
    assert list(found["subgroups"]) == ["version=3.1", "version=3.10"]
    assert run(f"{command} --units user").json["n"] == 2


@pytest.mark.parametrize("classes", [("c", "C"), ("3.1", "3.10"), ("NA", "EU")])
def test_a_model_of_exact_classes_reads_a_fresh_file_with_no_option(run, loans, classes):
    recoded = pl.col("late").replace(["no", "yes"], classes)
    loans().with_columns(recoded).write_parquet("train.parquet")
    loans(seed=1).with_columns(recoded).write_csv("t.csv")
    run("fit train.parquet --target late --labels exact --task classify --out model.json")
    predicted = pl.read_csv(run("predict model.json t.csv").out.encode(), infer_schema=False)
    errors = predicted["prediction"] != pl.read_csv("t.csv", infer_schema=False)["late"]
    found = run("certify model.json t.csv --json").json["mean"]
    assert (found["n"], found["estimate"]) == (400, pytest.approx(errors.mean()))


def test_columns_of_probabilities_may_be_numbered(run):
    Path("t.csv").write_text("y,0,1\ncat,0.9,0.1\ndog,0.8,0.2\n")
    found = run(f"{CERTIFY} --probabilities 0 1 --classes cat dog --json").json
    assert found["mean"]["estimate"] == 0.5
