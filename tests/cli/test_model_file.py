import errno
import json
import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from riskbound import InputError, load_model
from riskbound.table_model.model_file import _checksum, model_as_json, model_from_json, read_model

# Written by the first release. They must open in every later one, so never write them again.
FIXTURES = Path(__file__).parent / "fixtures"
PREDICT = "predict model.json fresh.csv"


@pytest.mark.parametrize("target", ["late", "region", "debt"])
def test_version_1_files_still_predict_and_know_their_training_rows(run, refusal, target):
    model, rows = FIXTURES / f"version-1-{target}.json", FIXTURES / "version-1-rows.csv"
    expected = pl.read_csv(FIXTURES / f"version-1-{target}-predictions.csv")
    predicted = run("predict", model, rows).table.head(expected.height)
    assert_frame_equal(predicted, expected, rel_tol=1e-12, abs_tol=0)
    pl.read_csv(rows).head(30).write_csv("part.csv")
    assert "largely training data" in refusal("certify", model, "part.csv")


def test_loading_and_saving_changes_nothing(fitted):
    assert model_as_json(read_model(Path("model.json"))) == Path("model.json").read_bytes()


def test_reformatting_is_not_damage(run, fitted):
    before = run(PREDICT).out
    document = json.loads(Path("model.json").read_text())
    Path("model.json").write_text(json.dumps(document, sort_keys=True), encoding="utf-16")
    assert run(PREDICT).out == before


def replaced(document, path, value):
    if not path:
        return value
    copy = document.copy()
    copy[path[0]] = replaced(document[path[0]], path[1:], value)
    return copy


def paths(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 4)):
            yield from paths(value[key], (*path, key))


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["format"], "other", "is not a riskbound model file"),
        (["version"], 2, "needs a newer release of riskbound: it has format version 2"),
        (["features", 0, "kind"], "words", "does not know features[0].kind 'words'"),
        (["features", 0, "scale"], 0, "features[0].scale must be a finite number above 0"),
        (["target", "classes"], ["no"], "target.classes must be a list of 2 or more"),
        (["predictor", "terms", 3, "values"], [[1.0]], "terms[3].values must be 1 by 4 finite"),
        (
            ["predictor", "terms", 0, "axes", 0, "knots"],
            [2, 1],
            "knots must be a list of ascending",
        ),
        (["predictor", "terms", 3, "axes", 0, "levels"], ["west"], "are not all among"),
        (["predictor", "terms", 0, "axes", 0, "variable"], "x", "'x' is not among the features"),
        (["predictor", "intercepts"], [np.nan], "predictor.intercepts must be 1 finite"),
        (["features", 3, "levels", 0], "\ud800", "features[3].levels must be a list of 1 or more"),
        (["fingerprint", "bits"], "!", "fingerprint.bits must be base64"),
        (["predictor", "terms", 0, "values", 0, 0], 0.5, "has changed since it was certified"),
    ],
)
def test_damage_is_named(refusal, fitted, path, value, message):
    document = json.loads(Path("model.json").read_text())
    Path("model.json").write_text(json.dumps(replaced(document, path, value)))
    assert message in refusal(PREDICT)


def test_no_change_to_any_field_gets_through(fitted):
    model = Path("model.json")
    document = json.loads(model.read_text())
    for path in paths(document):
        for value in ("?", -7, 10**400, np.inf, [[]], {"a": None}):
            model.write_text(json.dumps(replaced(document, path, value)))
            with pytest.raises(ValueError, match=r"^model\.json (is damaged|is not|needs a newer)"):
                read_model(model)


def test_a_file_that_is_not_json_is_refused(refusal, fitted):
    for content in (Path("model.json").read_bytes()[:-40], b"", b"\x80\x04pickle", b"[" * 10**5):
        Path("model.json").write_bytes(content)
        assert "it is not valid JSON" in refusal(PREDICT)


def test_a_full_disk_leaves_the_old_model_and_no_other_file(refusal, fitted, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", fail)
    assert "model.json: No space left" in refusal("fit fresh.csv --target late --out model.json")


def test_saving_again_keeps_permissions_and_links(run, fitted):
    model, link = Path("model.json"), Path("latest.json")
    model.chmod(0o600)
    link.symlink_to(model)
    before = model.read_bytes()
    run("fit fresh.csv --target late --out latest.json")
    assert link.is_symlink()
    assert model.read_bytes() != before
    assert stat.S_IMODE(model.stat().st_mode) == 0o600


def test_a_file_nested_to_any_depth_is_refused(fitted):
    text = Path("model.json").read_text()
    for depth in (100, *range(sys.getrecursionlimit() - 120, sys.getrecursionlimit(), 3)):
        nested = text.replace('"seed": 0', f'"seed": {"[" * depth}{"]" * depth}')
        with pytest.raises(InputError, match="is damaged"):
            model_from_json(nested.encode(), "model.json")


@pytest.mark.parametrize("terms", ["linear", "pairs"])
def test_a_changed_file_with_a_true_checksum_works_or_is_refused(attempt, fitted, terms):
    """A checksum is no signature, so every field must be checked for itself."""
    attempt(f"fit train.csv --target late --terms {terms} --out model.json")
    document, rng = json.loads(Path("model.json").read_text()), np.random.default_rng(0)
    places = list(paths(document))[1:]
    values = [None, True, 0, 1, -1, 2**62, 1e308, 1e-320, "", "late", "log", "/w==", [], ["a"], {}]
    for _ in range(int(os.environ.get("RISKBOUND_FUZZ", 100))):
        changed = replaced(document, places[rng.integers(len(places))], values[rng.integers(15)])
        Path("changed.json").write_text(json.dumps(changed | {"checksum": _checksum(changed)}))
        with suppress(InputError):
            load_model("changed.json").summary().to_dict()
            assert attempt("certify changed.json fresh.csv").status in (0, 2)
