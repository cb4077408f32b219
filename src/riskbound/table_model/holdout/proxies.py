"""Means and rankings from a table whose true values are missing on most rows."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riskbound.bounds.comparison import MOST_MODELS
from riskbound.bounds.proxy import ProxyRows
from riskbound.bounds.proxy_comparison import rank_models
from riskbound.bounds.question import Question
from riskbound.bounds.ranges import Range
from riskbound.bounds.subgroups import CHOSEN_IN_ADVANCE, KNOWN_GROUPS
from riskbound.checks import Floats, InputError
from riskbound.phrases import counted, one_line, quoted
from riskbound.results import Certificate, Side
from riskbound.results.columns import ColumnBounds
from riskbound.results.joint import state_jointly
from riskbound.results.ranking import ModelRanking
from riskbound.table_model.classes import written_labels
from riskbound.table_model.groups import Groups
from riskbound.tables.chunks import Chunked
from riskbound.tables.table import Table

from .findings import ClaimSettings

_SEED = 0


def bound_by_proxy(
    name: str, columns: list[Chunked[Any]], groups: Groups, claims: ClaimSettings, side: Side
) -> ColumnBounds:
    """Bound a column's mean, overall and in each subgroup. `columns` are it and its proxy."""
    declared = _declare(claims)
    values, proxy = (_capped(one, declared) for one in columns)
    if np.isnan(values).all():
        raise InputError(f"Column {quoted(name)} is empty. Some rows need a true value.")
    units, level = _units(groups), claims.confidence_level
    question = Question.within(declared, level, side=side, target=f"the mean of {one_line(name)}")
    part, subgroups = 1 / (1 + len(groups.subgroups)), dict[Hashable, Certificate]()
    assumptions = (CHOSEN_IN_ADVANCE, *[KNOWN_GROUPS] * (units is not None))
    for column, one in groups.subgroups.items():
        codes = one.codes.whole()
        for code in (seen := np.unique(codes)):
            at = codes == code
            label = f"{column}={one.names[int(code)] if code >= 0 else '(missing)'}"
            asked = replace(question, where=f" in subgroup {label}", assumptions=assumptions)
            rows = ProxyRows.of(values[at], proxy[at], None if units is None else units[at], _SEED)
            subgroups[label] = rows.answer(asked, part / seen.size, _SEED)
    mean = ProxyRows.of(values, proxy, units, _SEED).answer(question, part, _SEED)
    return state_jointly(ColumnBounds(mean=mean, subgroups=subgroups), level)


def rank_by_proxy(
    table: Table,
    columns: Mapping[str, Chunked[Any]],
    proxies: list[Chunked[Any]],
    by: str | None,
    groups: Groups,
    claims: ClaimSettings,
    **options: Any,
) -> ModelRanking:
    """Rank the models that each have a column, or that the column `by` names."""
    declared, units = _declare(claims), _units(groups)
    if len(proxies) != len(columns):
        raise InputError("Give a --proxy column for --column, or for each of --columns in order.")
    if groups.subgroups:
        raise InputError("--proxy compares over all rows. For --subgroups, use riskbound bound.")
    pairs = {
        name: (_capped(values, declared), _capped(proxy, declared))
        for (name, values), proxy in zip(columns.items(), proxies, strict=True)
    }
    if by is None:
        rows = {name: ProxyRows.of(*pair, units, _SEED) for name, pair in pairs.items()}
    else:
        assert groups.units is not None
        assert units is not None
        ((values, proxy),), labels, rows = pairs.values(), written_labels(table, by), {}
        table.refuse(by, labels.missing, "names no model.")
        codes = labels.positions_in(labels.keys).whole()
        for code, name in enumerate(map(one_line, labels.spellings[: MOST_MODELS + 1])):
            at = codes == code
            rows[name] = ProxyRows.of(values[at], proxy[at], units[at], _SEED)
            if n_absent := groups.units.count - rows[name].values.size:
                # The units that a model skipped may be its hard ones.
                raise InputError(
                    f"The model {quoted(name)} has no row for {n_absent:,} of the "
                    f"{counted(groups.units.count, 'unit')}. Every model needs every unit."
                )
    return rank_models(rows, declared, claims.confidence_level, len(table), _SEED, **options)


def _declare(claims: ClaimSettings) -> Range:
    if not (declared := Range.of(claims.bounds, claims.cap)).is_finite:
        raise InputError("--proxy needs finite --bounds, or a lower limit and a --cap.")
    if claims.share is not None:
        raise InputError("--proxy bounds a mean, so it takes no --share.")
    return declared


def _units(groups: Groups) -> NDArray[Any] | None:
    return None if groups.units is None else groups.units.codes.whole()


def _capped(column: Chunked[NDArray[Any]], declared: Range) -> Floats:
    return column.whole().astype(np.float64).clip(max=declared.limits[1])
