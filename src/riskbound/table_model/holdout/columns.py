"""Several models compared from their losses or scores in a table, wide or long."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from riskbound.audit.claims import Claim, hold_together
from riskbound.audit.comparing import compare_summaries
from riskbound.audit.measured import MetricSummary
from riskbound.audit.metrics import Metric
from riskbound.audit.metrics.means import MeanLoss
from riskbound.audit.metrics.setting import Outcomes, Setting
from riskbound.bounds.comparison import check_comparison
from riskbound.checks import InputError
from riskbound.phrases import counted, one_line, quoted
from riskbound.results import ModelComparison
from riskbound.table_model.classes import written_labels
from riskbound.table_model.groups import Groups, Subgroups
from riskbound.tables.chunks import Chunked, each
from riskbound.tables.table import Table
from riskbound.tables.units import Units

from .findings import ClaimSettings


def compare_wide(
    columns: Mapping[str, Chunked[Any]],
    groups: Groups,
    claims: ClaimSettings,
    *,
    higher_is_better: bool,
    margin: float,
) -> ModelComparison:
    """Compare the means of a column for each model."""
    check_comparison(len(columns), margin, "--margin")
    noun = "score" if higher_is_better else "loss"
    # The values are already scored, so the function is replaced.
    value = Metric(name=noun, prose=noun, target=f"the mean {noun}", function=np.add, bounds=None)
    statistic = MeanLoss.of_scored(value, higher_is_better=higher_is_better)
    by_unit = groups.units is not None
    setting = Setting(bounds=claims.bounds, cap=claims.cap, by_unit=by_unit, in_shell=True)
    paired = statistic.paired(setting)

    def summarise(a: Any, b: Any = None, *, subgroups: Any, units: Any) -> Any:
        rows = Outcomes(a, a, rival=None if b is None else Outcomes(b, b))
        one = statistic if b is None else paired
        return MetricSummary.of([one], setting, rows, subgroups, units).coarsened()

    def of_pair(a: str, b: str) -> Any:
        return groups.merged(summarise, columns[a], columns[b])

    alone = {
        name: groups.without_subgroups().merged(summarise, one) for name, one in columns.items()
    }
    claim = Claim(lambda level: compare_summaries(alone, of_pair, margin, level))
    comparison: ModelComparison = hold_together({"": claim}, claims.confidence_level)[""]
    return comparison


def widen(
    table: Table, values: Chunked[Any], by: str, groups: Groups, cap: float | None
) -> tuple[dict[str, Chunked[Any]], Groups]:
    """Turn a row for each model and unit into a column for each model, of its units' means."""
    assert groups.units is not None
    labels, n_units = written_labels(table, by), groups.units.count
    table.refuse(by, labels.missing, "names no model.")
    check_comparison(len(labels.keys), 0)
    names = list(map(one_line, labels.spellings))
    sums, counts = np.zeros((2, len(names), n_units))
    for some, *places in zip(
        values, labels.positions_in(labels.keys), groups.units.codes, strict=True
    ):
        np.add.at(sums, tuple(places), some * 1.0 if cap is None else np.minimum(some, cap))
        np.add.at(counts, tuple(places), 1.0)
    if (n_absent := (counts == 0).sum(axis=1)).any():
        # The units that a model skipped may be its hard ones.
        raise InputError(
            f"The model {quoted(names[n_absent.argmax()])} has no row for {n_absent.max():,} of "
            f"the {counted(n_units, 'unit')}. Every model needs every unit: give those their worst "
            "value, or leave them out for all the models."
        )

    def whole(column: Any) -> Chunked[Any]:
        return values.hold([column])

    subgroups = {}
    for name, one in groups.subgroups.items():
        of_unit = np.zeros(n_units, dtype=np.int32)
        for codes, at in zip(one.codes, groups.units.codes, strict=True):
            of_unit[at] = codes
        differs = each(lambda a, at, of=of_unit: a != of[at], one.codes, groups.units.codes)
        table.refuse(
            table.find(name, "--subgroups"), differs, "differs from its unit's other rows."
        )
        subgroups[name] = Subgroups(one.names, whole(of_unit))
    # Rounding must not carry a mean past the declared range.
    low, high = min(map(np.min, values)), max(map(np.max, values))
    means = (sums / counts).clip(float(low if cap is None else min(low, cap)), float(high))
    units = Units(whole(np.arange(n_units, dtype=np.int32)), n_units)
    columns = dict(zip(names, map(whole, means), strict=True))
    return columns, Groups(subgroups, units, groups.progress)
