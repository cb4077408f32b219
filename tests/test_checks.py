import math
from importlib.metadata import version

import numpy as np
import pandas as pd
import polars as pl
import pytest

import riskbound
from riskbound import WorstGroup, control_risk, mean_bound, quantile_bound, select, std_bound
from riskbound.checks import (
    check_aligned,
    check_bounds,
    check_classes,
    check_labels,
    check_number,
    check_vector,
    check_weights,
    is_missing,
)


@pytest.mark.parametrize(
    ("labels", "distinct"),
    [
        (["b", None, "a", math.nan], ["a", "b"]),
        ([2, pd.NA, 1, pd.NaT], [1, 2]),
        (["1", None, 1, np.float32("nan")], [1, "1"]),
        (np.array([2.5, np.nan, 1.5, np.nan]), [1.5, 2.5]),
        (np.ma.array([2, 9, 1, 8], mask=[0, 1, 0, 1]), [1, 2]),
        (pd.Series([2, None, 1, None], dtype="Int64"), [1, 2]),
        (pd.Series(["b", None, "a", None], dtype="category"), ["a", "b"]),
        (pl.Series([2**60 + 1, None, 2**60, None]), [2**60, 2**60 + 1]),
        (pl.Series([2.0, None, 1.0, math.nan]), [1.0, 2.0]),
        (
            np.array(["2021", "NaT", "2020", "NaT"], dtype="M8[ns]"),
            [np.datetime64("2020"), np.datetime64("2021")],
        ),
    ],
)
def test_missing_labels_form_one_last_group(labels, distinct):
    found, codes = check_labels(labels, "labels", allow_missing=True)
    assert found == [*distinct, None]
    assert codes.tolist() == [1, 2, 0, 2]
    with pytest.raises(ValueError, match="labels is missing at row 1"):
        check_labels(labels, "labels")


def test_tuples_holding_nan_are_not_split_up():
    found, codes = check_labels([("a", float("nan")), ("a", float("nan"))], "labels")
    assert (found, codes.tolist()) == ([("a", None)], [0, 0])


@pytest.mark.parametrize("labels", ["ab", 3, {"a", "b"}, {"a": [1]}, [[1], [2]], iter("ab")])
def test_labels_must_be_one_for_each_row(labels):
    with pytest.raises(TypeError, match="one label for each row"):
        check_labels(labels, "units")


@pytest.mark.parametrize(
    ("bounds", "error"),
    [
        (1, TypeError),
        ((0, 1, 2), TypeError),
        ((0, None), TypeError),
        ("01", TypeError),
        ((1, 0), ValueError),
        ((1, 1), ValueError),
        ((0, math.nan), ValueError),
    ],
)
def test_bad_bounds(bounds, error):
    with pytest.raises(error, match="bounds must"):
        check_bounds(bounds)


def test_numbers_respect_open_and_closed_limits():
    assert check_number(0, "share", low=0) == 0
    with pytest.raises(ValueError, match="share must be a finite number above 0"):
        check_number(0, "share", low=0, open_low=True)
    with pytest.raises(TypeError, match="share must be a number"):
        check_number(True, "share")


@pytest.mark.parametrize("values", [[1, "x"], pd.Series([True, None], dtype="boolean")])
def test_a_value_that_is_no_number_is_located(values):
    with pytest.raises(TypeError, match=r"values must hold real numbers: got .* at row 1"):
        check_vector(values, "values")


def test_masked_rows_are_refused():
    with pytest.raises(ValueError, match="masked at row 1"):
        check_vector(np.ma.array([1, 2], mask=[0, 1]), "values")


@pytest.mark.parametrize(("weights", "message"), [([1, -1], "row 1"), ([0, 0], "zero for all")])
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        check_weights(weights, 2)


@pytest.mark.parametrize(
    "labels",
    [
        np.array([127, -128, 0] * 30, dtype=np.int8),
        np.array([2**63 - 1, -(2**63), 0]),
        np.array([2**64 - 1, 2**64 - 2], dtype=np.uint64),
        np.array([3, 1, 3], dtype=np.uint64),
        np.array([True, False, True]),
        np.array([True]),
        np.array([np.inf, np.nan, -0.5, np.nan], dtype=np.float32),
        np.array([np.nan]),
        np.array(["b", "a", "b"]),
        pd.Series([5, 3, 5]),
        pd.Series(["b", None, "a\0x", "a\0y"]),
        pd.Series([True, None, False], dtype="boolean"),
        pd.Series(pd.Categorical(["b", "a"], categories=["z", "b", "a"])),
        pd.Series(pd.to_datetime(["2020-01-02", None, "2020-01-01"])),
        pd.MultiIndex.from_tuples([(1, "b"), (1, "a")]),
        pl.Series([True, False]),
        pl.Series([7, 2, 7], dtype=pl.UInt8),
        pl.Series(["b", None, "a", "b"]),
        pl.Series([None, None], dtype=pl.String),
        pl.Series(["b", None, "a"], dtype=pl.Categorical),
    ],
)
def test_typed_labels_are_read_just_as_a_list_of_them_is(labels):
    cells = labels.to_list() if hasattr(labels, "to_list") else labels.tolist()
    distinct, codes = check_labels(labels, "y", allow_missing=True)
    expected, expected_codes = check_labels(cells, "y", allow_missing=True)
    assert [(v, type(v)) for v in distinct] == [(v, type(v)) for v in expected]
    assert (codes.dtype, codes.tolist()) == (np.intp, expected_codes.tolist())


@pytest.mark.parametrize("labels", [["b", 2, "a", "b"], ["b", None, "a", math.nan], [3, 1, 3, 2]])
def test_labels_in_any_order_still_name_each_row(labels):
    found = [
        check_labels(labels, "units", allow_missing=True, any_order=one) for one in (True, False)
    ]
    first, second = ([distinct[code] for code in codes] for distinct, codes in found)
    assert first == second


def test_every_spelling_of_a_missing_label_and_nothing_else():
    missing = [None, math.nan, np.float32("nan"), np.datetime64("NaT", "s"), pd.NaT, pd.NA]
    assert all(map(is_missing, missing))
    assert not any(map(is_missing, [0, False, "", "nan", np.int64(0), (math.nan,)]))


def test_classes_keep_the_models_order():
    assert check_classes(["a", "c", "a"], "y", ["c", "b", "a"], n_rows=3).tolist() == [2, 0, 2]
    with pytest.raises(ValueError, match=r"y holds '1' at row 0 .* classes are \[0, 1\]"):
        check_classes(["1"], "y", np.arange(2), n_rows=1)


@pytest.fixture(params=["plain", "gradients", "bfloat16"])
def tensor(request):
    torch = pytest.importorskip("torch")
    options = {"gradients": {"requires_grad": True}, "bfloat16": {"dtype": torch.bfloat16}}
    return lambda values: torch.tensor(np.float32(values), **options.get(request.param, {}))


@pytest.mark.parametrize(
    "form",
    [
        lambda t: t,
        list,
        lambda t: list(t[:, None]),
        lambda t: list(zip(t, t, strict=True)),
        lambda t: pd.Series(np.fromiter(t, dtype=object)),
    ],
    ids=["whole", "list", "list of rows", "pairs", "series"],
)
def test_tensors_are_labels_by_their_values(tensor, form):
    assert WorstGroup().worst_case([1, 2, 9], subgroups=form(tensor([0, 0, 1]))).value == 9
    assert mean_bound([0, 1, 1], bounds=(0, 1), units=form(tensor([0, 0, 1]))).n == 2


def test_arrays_of_one_value_are_labels_and_longer_ones_are_not(tensor):
    labels = [np.array("b"), np.ma.masked, "a", np.array(np.nan), tensor(math.nan), np.array(["a"])]
    distinct, codes = check_labels(labels, "y", allow_missing=True)
    assert (distinct, codes.tolist()) == (["a", "b", None], [1, 2, 0, 2, 2, 0])
    assert not is_missing(tensor(0))
    with pytest.raises(TypeError, match=r"one label for each row.*shape \(2,\)"):
        check_labels(list(tensor([[0, 1], [1, 0]])), "y")


@pytest.mark.parametrize("form", [lambda t: t, list], ids=["whole", "list"])
def test_tensors_are_values(tensor, form):
    values = np.arange(20) / 32
    assert mean_bound(form(tensor(values)), bounds=(0, 1)) == mean_bound(values, bounds=(0, 1))
    matrix = values.reshape(10, 2)
    assert select(form(tensor(matrix)), bounds=(0, 1)) == select(matrix, bounds=(0, 1))
    with pytest.raises(ValueError, match="bounds is required"):
        mean_bound(form(tensor(values)))


INDEXES = {
    "numbers": pd.RangeIndex(200),
    "text": pd.Index([f"row {k}" for k in range(200)]),
    "repeats": pd.Index(np.arange(200) // 2),
    "gaps": pd.Index([np.nan, *range(199)]),
    "dates": pd.date_range("2020-01-01", periods=200, tz="UTC"),
    "categories": pd.CategoricalIndex(list("ab") * 100),
    "intervals": pd.interval_range(0, 200),
    "two levels": pd.MultiIndex.from_product([range(100), ["a", None]]),
    "three levels": pd.MultiIndex.from_product([range(50), ["a", "b"], [0.5, 1.5]]),
}


@pytest.mark.parametrize("kind", INDEXES)
def test_only_the_same_labels_in_another_order_are_refused(kind):
    column = pd.Series(0, INDEXES[kind])
    remedy = "Take both from one table" if kind in ("repeats", "categories") else "Align them"
    for order in (np.arange(200)[::-1], np.r_[:197, 199, 197, 198]):
        with pytest.raises(ValueError, match=rf"X and groups\['a'\] hold the same .*{remedy}"):
            check_aligned(X=column.to_frame(), y=[0] * 200, groups={"a": column.iloc[order]})
    for index in INDEXES.values():
        check_aligned(X=column, y=pd.Series(0, index.copy(deep=True)), shorter=column[:0:-1])


@pytest.mark.parametrize("dtype", ["Int64", "float64", "category", "object", "int32[pyarrow]"])
def test_the_type_of_an_index_does_not_matter(dtype):
    column = pd.Series(0, [3, 1, 2])
    other = column.set_axis(column.index.astype(dtype))
    check_aligned(a=column, b=other)
    with pytest.raises(ValueError, match="different orders"):
        check_aligned(a=column, b=other.iloc[::-1])


@pytest.mark.parametrize(
    "call",
    [
        lambda a, b: quantile_bound(a, 0.5, units=b),
        lambda a, b: std_bound(a, units=b),
        lambda a, b: select({"a": a, "b": b}),
        lambda a, b: select(a.to_frame(), units=b),
        lambda a, b: control_risk({"a": a}, 0.5, units=b),
    ],
)
def test_bounds_refuse_columns_in_different_orders(call):
    column = pd.Series([True, False, False])
    call(column, column)
    with pytest.raises(ValueError, match="different orders"):
        call(column, column[::-1])


def test_the_package_states_its_version():
    assert riskbound.__version__ == version("riskbound")
