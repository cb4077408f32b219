"""Several models ranked from a few true values and a cheap proxy for the rest."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from riskbound.checks import (
    Floats,
    InputError,
    check_aligned,
    check_columns,
    is_boolean,
    is_missing,
    refuse_unreadable,
)
from riskbound.phrases import quoted
from riskbound.results.joint import state_jointly
from riskbound.results.models import name_pair
from riskbound.results.ranking import ModelRanking

from .comparison import check_comparison
from .proxy import ProxyRows
from .question import Question
from .ranges import Range
from .summaries.units import read_units


def compare_with_proxy(
    values: Any,
    proxies: Any,
    *,
    bounds: tuple[float, float] | None = None,
    cap: float | None = None,
    units: object = None,
    higher_is_better: bool = False,
    margin: float = 0,
    confidence_level: float = 0.95,
    random_state: int = 0,
) -> ModelRanking:
    """Bound several models' means and differences, where most rows have only a proxy.

    All the bounds hold together. The differences are tightest if the same rows are labelled for
    every model.

    Parameters
    ----------
    values : data frame or dict of columns
        Each model's true losses or scores on the same rows. A row that was not chosen, at random,
        to be labelled has NaN or None.
    proxies : data frame or dict of columns
        Each model's proxy on all those rows, under the same names.
    bounds, cap, units, confidence_level, random_state
        As in `proxy_mean_bound`.
    higher_is_better : bool, default=False
        The values are scores, not losses.
    margin : float, default=0
        As in `compare_models`.

    Returns
    -------
    ModelRanking

    Examples
    --------
    >>> from riskbound import compare_with_proxy
    >>> judged = {"old": [1, 0] * 1000, "new": [1, 1, 1, 0] * 500}
    >>> checked = {name: scores[:200] + [None] * 1800 for name, scores in judged.items()}
    >>> compare_with_proxy(checked, judged, bounds=(0, 1), higher_is_better=True).ranks
    {'new': (1, 1), 'old': (2, 2)}
    """
    declared = Range.for_deciding(bounds, cap)
    check_aligned(values=values, proxies=proxies, units=units)
    known, judged = check_columns(values, "values"), check_columns(proxies, "proxies")
    if known.keys() != judged.keys():
        raise InputError(f"values has the models {list(known)}, and proxies has {list(judged)}.")
    columns = {
        name: (
            _read_partly(declared, known[name], f"values[{name!r}]"),
            declared.read(judged[name], f"proxies[{name!r}]"),
        )
        for name in known
    }
    if len(sizes := {one.size for pair in columns.values() for one in pair}) > 1:
        raise InputError(
            "Every column of values and proxies needs the same rows. Put NaN or None where a row "
            "has no label."
        )
    found = read_units(units, n_rows := sizes.pop(), any_order=False)
    codes = None if found is None else found.codes
    rows = {name: ProxyRows.of(*pair, codes, random_state) for name, pair in columns.items()}
    return rank_models(
        rows,
        declared,
        confidence_level,
        n_rows,
        random_state,
        higher_is_better=higher_is_better,
        margin=margin,
    )


def rank_models(
    rows: Mapping[Any, ProxyRows],
    declared: Range,
    confidence_level: float,
    n_rows: int,
    seed: int,
    *,
    higher_is_better: bool,
    margin: float,
) -> ModelRanking:
    """Rank models that have the same rows or units."""
    check_comparison(len(rows), margin)
    if bare := [name for name, one in rows.items() if not one.is_labelled.any()]:
        raise InputError(
            f"The model {quoted(str(bare[0]))} has no labelled row to correct its proxy."
        )
    noun = f"the mean {'score' if higher_is_better else 'loss'}"
    question = Question.within(declared, confidence_level, side="both", target=noun)
    (low, high), pairs = declared.limits, [(b, a) for a, b in combinations(rows, 2)]
    # Which rows have labels says nothing of the values, so it may decide the method.
    paired = [(a, b) for a, b in pairs if _share_labels(rows[a], rows[b])]
    part = 0.5 if paired else 1.0
    means = {
        name: one.answer(
            replace(question, where=f" of {quoted(str(name))}"), part / len(rows), seed
        )
        for name, one in rows.items()
    }
    apart = replace(question, bounds=(low - high, high - low))
    measure, differences = next(iter(means.values())).measure, {}
    for a, b in pairs:
        first, second = means[a], means[b]
        lower, upper = first.lower - second.upper, first.upper - second.lower
        claim = replace(first, estimate=first.estimate - second.estimate, target=measure, note="")
        if (a, b) in paired:
            own = rows[a].minus(rows[b]).answer(apart, part / len(paired), seed)
            lower, upper = max(lower, own.lower), min(upper, own.upper)
            claim = replace(claim, estimate=own.estimate, n=own.n)
        is_vacuous = (lower, upper) == apart.bounds
        claim = replace(claim, lower=lower, upper=upper, bounds=apart.bounds, vacuous=is_vacuous)
        differences[a, b] = name_pair(claim, measure, a, b)
    order: list[Hashable] = sorted(means, key=lambda k: means[k].estimate, reverse=higher_is_better)
    ranking = ModelRanking(
        measure=measure,
        higher_is_better=higher_is_better,
        margin=float(margin),
        observed={name: means[name].estimate for name in order},
        means={name: means[name] for name in order},
        pairs=differences,
        n_rows=n_rows,
    )
    return state_jointly(ranking, question.confidence_level)


def _share_labels(a: ProxyRows, b: ProxyRows) -> bool:
    fewest = min(a.is_labelled.sum(), b.is_labelled.sum())
    return bool(2 * (a.is_labelled & b.is_labelled).sum() >= fewest)


def _read_partly(declared: Range, values: Any, name: str) -> Floats:
    """Check the values that are there, and return NaN for the others."""
    refuse_unreadable(values, name)
    cells = np.asarray(values)
    if cells.dtype.kind == "f":
        is_absent = np.isnan(cells)
    else:
        is_absent = np.fromiter(map(is_missing, cells), dtype=bool, count=len(cells))
    present: ArrayLike = cells[~is_absent]
    # A placeholder keeps each row's number in any error.
    filler = False if is_boolean(present) else declared.limits[0]
    checked = declared.read(np.where(is_absent, filler, cells), name)
    return np.where(is_absent, np.nan, checked)
