import math
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskbound import mean_bound

INF = math.inf
SAMPLE = np.arange(100) / 200
samples = st.lists(st.floats(0, 1), min_size=1, max_size=40).map(np.array)
levels = st.floats(0.501, 1 - 1e-9)


def interval(values, bounds=(0, 1), **options):
    certificate = mean_bound(values, bounds=bounds, side="both", **options)
    return np.array([certificate.lower, certificate.upper])


@given(samples, st.randoms())
def test_row_order_changes_nothing(values, random):
    shuffled = random.sample(list(values), len(values))
    assert mean_bound(shuffled, bounds=(0, 1)) == mean_bound(values, bounds=(0, 1))


@given(samples, st.floats(-1e6, 1e6), st.floats(1e-3, 1e6))
def test_follows_shift_and_scale(values, shift, scale):
    moved = interval(shift + scale * values, (shift, shift + scale))
    tolerance = 1e-9 * scale + 1e-14 * abs(shift)
    assert moved == pytest.approx(shift + scale * interval(values), abs=tolerance)


@given(samples, st.floats(0, 1))
def test_raising_a_value_raises_both_ends(values, other):
    raised = np.append(values[:-1], max(values[-1], other))
    assert (interval(raised) >= interval(values) - 1e-10).all()


@given(samples, levels, levels)
def test_more_confidence_widens(values, first, second):
    narrow = interval(values, confidence_level=min(first, second))
    wide = interval(values, confidence_level=max(first, second))
    assert 0 <= wide[0] <= narrow[0] + 1e-10
    assert narrow[1] - 1e-10 <= wide[1] <= 1


@given(samples)
def test_holds_the_estimate_and_beats_hoeffding(values):
    lower, upper = interval(values)
    radius = math.sqrt(math.log(2 / 0.05) / (2 * values.size))
    assert values.mean() - radius <= lower <= values.mean() <= upper <= values.mean() + radius


@pytest.mark.parametrize("scale", [2.0**-996, 2.0**996, sys.float_info.max])
def test_extreme_scales(scale):
    values = np.linspace(-0.9, 0.95, 20_000)
    certificate = mean_bound(scale * values, bounds=(-scale, scale))
    assert certificate.upper / scale == pytest.approx(mean_bound(values, bounds=(-1, 1)).upper)
    assert certificate.estimate / scale == pytest.approx(values.mean())


def test_both_sides_spend_half_each():
    one_sided = {"bounds": (0, 1), "confidence_level": 0.975}
    lower = mean_bound(SAMPLE, side="lower", **one_sided).lower
    assert interval(SAMPLE) == pytest.approx([lower, mean_bound(SAMPLE, **one_sided).upper])


def test_values_at_the_limit_are_vacuous():
    certificate = mean_bound([2, 2, 2], bounds=(0, 2))
    assert (certificate.upper, certificate.vacuous) == (2, True)
    assert "vacuous" in certificate.statement
    assert not mean_bound([2, 2, 2], bounds=(0, 2), side="lower").vacuous


class TestInfiniteEnds:
    def test_reference_value(self):
        certificate = mean_bound(SAMPLE, bounds=(0, INF))
        assert certificate.upper == pytest.approx(0.2718499, abs=1e-7)
        assert certificate.excluded_share == pytest.approx(0.0516040, abs=1e-7)
        assert "leaving out the highest 5.17% of the population" in certificate.statement

    def test_lower_end_mirrors_the_upper(self):
        certificate = mean_bound(-SAMPLE, bounds=(-INF, 0), side="lower")
        assert certificate.lower == mean_bound(SAMPLE, bounds=(0, INF)).upper * -1
        assert "leaving out the lowest 5.17%" in certificate.statement

    def test_an_end_that_is_not_certified_trims_nothing(self):
        certificate = mean_bound(SAMPLE, bounds=(-INF, 1))
        assert certificate.upper == mean_bound(SAMPLE, bounds=(0, 1)).upper
        assert (certificate.excluded_share, certificate.vacuous) == (0, False)

    def test_each_end_names_its_own_target(self):
        two = mean_bound(SAMPLE, bounds=(-INF, INF), side="both").statement
        assert "lowest 5.82%" in two
        assert "highest 5.82%" in two
        one = mean_bound(SAMPLE, bounds=(0, INF), side="both").statement
        assert "the mean is at least 0.21" in one
        assert "the mean, leaving out the highest 5.82%" in one

    def test_vacuous_once_a_tenth_is_left_out(self):
        assert not mean_bound(SAMPLE[:51], bounds=(0, INF)).vacuous
        for n in (1, 50):
            certificate = mean_bound(SAMPLE[:n], bounds=(0, INF))
            assert (certificate.upper, certificate.vacuous) == (INF, True)
            assert certificate.excluded_share > 0.1
            assert "vacuous" in certificate.statement

    def test_a_vacuous_end_leaves_the_other_standing(self):
        certificate = mean_bound(SAMPLE[:20], bounds=(0, INF), side="both")
        assert certificate.vacuous
        assert certificate.lower == pytest.approx(interval(SAMPLE[:20])[0])
        assert "is at least" in certificate.statement

    def test_equal_values(self):
        assert mean_bound([3.0] * 100, bounds=(0, INF)).upper == 3


@pytest.mark.parametrize(
    "make",
    [list, np.array, pd.Series, pl.Series, pd.DataFrame, lambda v: pd.Series(v, dtype="boolean")],
)
def test_booleans_need_no_bounds(make):
    assert mean_bound(make([True, False, False])) == mean_bound([1, 0, 0], bounds=(0, 1))


def test_input_is_left_alone():
    values = np.random.default_rng(0).random(10_000)
    values.flags.writeable = False
    assert mean_bound(values, bounds=(0, INF), side="both").n == 10_000


@pytest.mark.parametrize(
    ("values", "options", "error", "message"),
    [
        ([0, 1, 0], {"bounds": None}, ValueError, "bounds is required"),
        ([0, np.nan], {}, ValueError, "values contains NaN at row 1"),
        ([0, INF], {"bounds": (0, INF)}, ValueError, "infinity at row 1"),
        ([0, 0.5, 1.5], {}, ValueError, "values is 1.5 at row 2"),
        ([], {}, ValueError, "empty"),
        (["a"], {}, TypeError, "real numbers"),
        (np.zeros((3, 2)), {}, ValueError, "shape"),
        ([0], {"confidence_level": 95}, ValueError, "confidence_level"),
        ([0], {"confidence_level": 0.05}, ValueError, "confidence_level"),
        ([0], {"side": "two-sided"}, ValueError, "side must be one of 'upper'"),
        ([0], {"method": "bootstrap"}, ValueError, "method must be one of 'gaffke'"),
    ],
)
def test_bad_input(values, options, error, message):
    with pytest.raises(error, match=message):
        mean_bound(values, **{"bounds": (0, 1)} | options)


def test_loads_no_heavy_library():
    script = (
        "import sys, riskbound; riskbound.mean_bound([True]); riskbound.certify;"
        "print([m for m in ('sklearn', 'scipy.stats', 'pandas', 'polars') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
