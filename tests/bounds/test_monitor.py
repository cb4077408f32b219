import json
import math
from datetime import date
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from riskbound import InputError, Monitor, summarise


def errors(count, n=1000):
    return np.arange(n) < count


def evidence_by_definition(periods, limit):
    """Mix, over the bets and the periods in which they start, the products over single rows."""
    bets = [b for k in range(1, 200) if (b := 2 ** (-k / 2)) >= limit / 256]
    total = 1 / math.log2(len(periods) + 2)
    for start in range(1, len(periods) + 1):
        rows = np.concatenate(periods[start - 1 :])
        weight = 1 / math.log2(start + 1) - 1 / math.log2(start + 2)
        total += weight * np.mean([np.exp(np.log(1 - b + b * rows / limit).sum()) for b in bets])
    return total


def test_known_values():
    monitor, seen = Monitor(0.06), []
    for count in (50, 50, 80, 90):
        assert not monitor.alarm
        monitor.update(errors(count))
        seen.append(monitor.evidence)
    assert seen == pytest.approx([0.749821, 0.634547, 0.949841, 115.022463], abs=1e-6)
    monitor.update(errors(0))
    assert monitor.alarm
    assert monitor.evidence < 1
    assert monitor.report().overall.alarm_period == "4"


@pytest.mark.parametrize("n", [7, 20_000])
def test_any_range_direction_and_order_agree_with_the_definition(n):
    rng = np.random.default_rng(0)
    periods = [rng.beta(0.5, 2, n) for _ in range(3)]
    plain, shuffled = Monitor(0.198), Monitor(0.198)
    score = Monitor(10 - 4 * 0.198, bounds=(6, 10), higher_is_better=True)
    for values in periods:
        plain.update(values)
        shuffled.update(rng.permutation(values))
        score.update(10 - 4 * values)
    exact = evidence_by_definition(periods, 0.198)
    assert exact * (1 - 1e-4) <= plain.evidence <= exact * (1 + 1e-12)
    assert score.evidence == pytest.approx(exact, rel=1e-4)
    assert shuffled.state() == plain.state()


def test_by_enumeration_the_evidence_averages_one_and_false_alarms_are_rare():
    mean = alarms = 0
    for counts in product(range(6), repeat=4):
        monitor, chance = Monitor(0.2, confidence_level=0.6), binom.pmf(counts, 5, 0.2).prod()
        for count in counts:
            monitor.update(errors(count, 5))
        mean, alarms = mean + chance * monitor.evidence, alarms + chance * monitor.alarm
    assert mean == pytest.approx(1)
    assert 0 < alarms <= 0.4


def test_a_subgroup_raises_its_own_alarm_and_all_share_the_chance_of_a_false_one():
    monitor = Monitor(0.1)
    monitor.update(errors(10), "May", subgroups={"site": ["a", "b"] * 500})
    monitor.update(errors(40), "June", subgroups={"site": ["new"] * 100 + ["a"] * 900})
    report = monitor.report()
    assert report.statement.endswith("above 0.1 in site=new (raised in period June).")
    chances = [one.failure_chance for one in (report.overall, *report.subgroups.values())]
    assert chances == pytest.approx([0.025, 0.025 / 4, 0.025 / 4, 0.025 / 6])
    assert report.to_frame().shape == (6, 6)
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["alarm"]


def test_copies_in_a_unit_count_once():
    by_unit, once = Monitor(0.1), Monitor(0.1)
    by_unit.update(np.repeat(errors(4, 30), 50), units=np.repeat(np.arange(30), 50))
    once.update(errors(4, 30))
    assert by_unit.evidence == once.evidence < 20


def test_a_saved_monitor_goes_on_as_if_it_had_not_stopped(tmp_path):
    rng, path = np.random.default_rng(1), tmp_path / "state.json"
    whole = Monitor(1, bounds=(0, math.inf), cap=5)
    whole.save(path)
    for period in range(4):
        losses, groups = rng.exponential(0.5 + period / 2, 200), rng.integers(2 + period, size=200)
        resumed = Monitor.load(path)
        for monitor in (whole, resumed):
            monitor.update(losses, period, subgroups=groups)
        resumed.save(path)
    assert Monitor.load(path).state() == whole.state()
    assert Monitor.load(path).alarm
    with pytest.raises(InputError, match="already seen period '2'"):
        Monitor.load(path).update(losses, 2.0, subgroups=groups)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"limit": 0.06', '"limit": 0.6', "has changed since"),
        ('"version": 1', '"version": 2', "Upgrade"),
        ("riskbound-monitor", "riskbound-model", "no monitor's state"),
        ("}", "", "not JSON"),
    ],
)
def test_a_changed_file_is_refused(tmp_path, old, new, message):
    (path := tmp_path / "state.json").write_text(Monitor(0.06).state().decode().replace(old, new))
    with pytest.raises(InputError, match=message):
        Monitor.load(path)


@pytest.mark.parametrize(
    ("losses", "options", "message"),
    [
        ([0, 1], {"period": "May"}, "already seen"),
        ([0, 2], {}, "outside bounds"),
        ([0, math.nan], {}, "NaN"),
        ([], {}, "empty"),
        ([0, 1], {"units": [1, 2]}, "had no units"),
        ([0, 1], {"subgroups": [1, 2]}, "same columns"),
        (summarise([0, 2], bounds=(0, 2)), {}, "monitor's bounds"),
    ],
)
def test_a_refused_period_changes_nothing(losses, options, message):
    monitor = Monitor(0.06)
    monitor.update([0, 1], "May")
    before = monitor.state()
    with pytest.raises(InputError, match=message):
        monitor.update(losses, **options)
    assert monitor.state() == before


def test_overwhelming_evidence_stays_finite():
    monitor = Monitor(0.001)
    monitor.update(np.ones(100_000))
    assert "over 1,000,000" in str(monitor)
    assert math.isfinite(monitor.to_dict()["overall"]["periods"][0]["evidence"])


def test_a_label_is_recognised_whatever_its_type():
    monitor = Monitor(0.5)
    monitor.update([0, 1], pd.Timestamp("2025-03-01"), subgroups=pd.Series([1, 2]))
    # One gap turns a pandas column of whole numbers into floats.
    monitor.update([0, 1, 1], "later", subgroups=pd.Series([1, 2, None]))
    assert list(monitor.report().subgroups) == ["1", "2", "(missing)"]
    for again in (
        "2025-03-01",
        date(2025, 3, 1),
        *map(np.datetime64, ["2025-03-01"] * 2, ["D", "ns"]),
    ):
        with pytest.raises(InputError, match="already seen period '2025-03-01'"):
            monitor.update([0, 1], again, subgroups=[1, 2])
