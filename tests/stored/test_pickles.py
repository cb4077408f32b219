"""What a release pickled opens whole. `stored_objects.py` made each folder with that release."""

import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import InconsistentVersionWarning
from stored_objects import advance, outputs, rows, target_of


def stored(kind):
    paths = sorted(Path(__file__).parent.glob(f"*/{kind}-*.pickle"))
    return pytest.mark.parametrize("path", paths, ids=[f"{p.parent.name}/{p.stem}" for p in paths])


def load(path):
    with warnings.catch_warnings():
        # The other libraries remark on any change of their own version.
        warnings.simplefilter("ignore", InconsistentVersionWarning)
        warnings.filterwarnings("ignore", "(?s).*older version of XGBoost")
        content = pickle.loads(path.read_bytes())
    return path.stem.partition("-")[2], content["object"], content["expected"]


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for key, values in expected.items():
        if values.dtype.kind == "f":
            np.testing.assert_allclose(found[key], values, rtol=1e-6, atol=1e-12)
        else:
            np.testing.assert_array_equal(found[key], values)


@stored("model")
def test_a_model_predicts_as_it_did_and_can_be_fitted_again(path):
    name, model, expected = load(path)
    assert_same(outputs(name, model), expected)
    assert type(model).__name__ in repr(model)
    if hasattr(model, "tuning_"):
        assert model.tuning_.to_dict()["summary"] in str(model.tuning_).replace("\n", " ")
    groups = {"subgroups": np.arange(240) % 3} if "groups" in name else {}
    again = outputs(name, clone(model).fit(rows()[0], target_of(name), **groups))
    assert again.keys() == expected.keys()
    if not name.startswith(("lightgbm", "xgboost")):
        np.testing.assert_allclose(again.get("losses", 0), expected.get("losses", 0), atol=2e-3)


@stored("sequence")
def test_a_sequence_resumes_where_it_was(path):
    name, sequence, expected = load(path)
    assert_same(advance(name, sequence, seed=1), expected)
