"""A verdict on a model's requirements, from held-out rows."""

import os
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from riskbound.checks import InputError, check_confidence_level, named_columns
from riskbound.parts import is_out_of_core
from riskbound.phrases import listed, quoted
from riskbound.results import RequirementReport

from .frames import column_names, find_column
from .metrics.registry import find_statistics
from .outputs import Outputs
from .predictions import given_rows
from .reader import OutcomeReader
from .request import MetricRequest
from .requirements import Requirement, judge_requirements, read_requirements
from .scoring import HeldOutRows


def check_requirements(
    model: Any,
    X: Any,
    y: Any,
    requirements: str | Iterable[str] | os.PathLike[str],
    *,
    predictions: Any = None,
    probabilities: Any = None,
    scores: Any = None,
    threshold: float | None = None,
    positive: Hashable = None,
    subgroups: object = None,
    stratified: object = None,
    sample_weight: object = None,
    max_weight: float | None = None,
    units: object = None,
    exposure: object = None,
    bounds: tuple[float, float] | None = None,
    cap: float | None = None,
    target_range: tuple[float, float] | None = None,
    confidence_level: float = 0.95,
) -> RequirementReport:
    """Say whether a model is certified to meet its requirements, or to miss one.

    The chance of a wrong "passed" or a wrong "failed" is at most 1 − `confidence_level`, however
    many requirements there are. A vacuous bound never passes.

    Parameters
    ----------
    model, X, y
        As in `certify`. For saved predictions, `model` is None, and `X` is a frame or None.
    requirements : str, list of str, or pathlib.Path
        Such as ``"auc >= 0.75"``, ``"recall >= 60% by region"`` for every subgroup, and
        ``"gap(recall) <= 0.1 by sex"``. A file has one on each line, and comments after ``#``.
        They are parsed, never evaluated.
    predictions, probabilities, scores : array-like or str, optional
        With no model, as in `certify_predictions`, or the names of columns of `X`.
    subgroups : data frame or dict of columns, optional
        Columns that follow "by" and are not in `X`.
    threshold, positive, stratified, sample_weight, max_weight
        As in `certify`.
    units, exposure, bounds, cap, target_range, confidence_level
        As in `certify`. A loss needs a limit or a `cap`.

    Returns
    -------
    RequirementReport
        Its `verdict` is "passed", "failed" or "undecided".

    Examples
    --------
    >>> from riskbound import check_requirements
    >>> y, said = [1] * 100 + [0] * 900, [1] * 85 + [0] * 915
    >>> check_requirements(None, None, y, ["recall >= 0.75"], predictions=said).verdict
    'passed'
    >>> check_requirements(None, None, y, ["recall >= 0.8"], predictions=said).verdict
    'undecided'
    """
    check_confidence_level(confidence_level)
    parsed, outputs = read_requirements(requirements), Outputs(predictions, probabilities, scores)
    request = MetricRequest(threshold, positive, stratified, max_weight, bounds, cap, target_range)
    subgroups = subgroups_for(parsed, X, subgroups)
    rows = read_rows([model], X, y, outputs, subgroups, units, exposure, sample_weight)
    assumptions = rows.check_fresh(model)
    statistics = find_statistics(one.statistic.name for one in parsed)
    summary = OutcomeReader(model, rows, request, statistics).summarise()
    return judge_requirements(summary, parsed, confidence_level, assumptions)


def subgroups_for(requirements: Sequence[Requirement], X: Any, subgroups: Any) -> Any:
    """Add the columns that follow "by" to the subgroups, as names for `HeldOutRows` to look up."""
    wanted = {one.by: one for one in requirements if one.by is not None}
    if not wanted:
        return subgroups
    given = _by_name(subgroups, next(iter(wanted)))
    known = list(dict.fromkeys([*column_names(X), *given]))
    for column, requirement in wanted.items():
        if column not in known:
            raise InputError(
                f"{quoted(requirement.text)} names the column {quoted(column)}, which is not in X "
                f"or subgroups. Their named columns are: {listed(list(map(str, known))) or 'none'}."
            )
    return {column: column for column in wanted} | given


def _by_name(subgroups: Any, example: str) -> dict[str, Any]:
    """Return each column of the subgroups, or its name in X."""
    if subgroups is None:
        return {}
    if isinstance(subgroups, str):
        return {subgroups: subgroups}
    if isinstance(subgroups, list | tuple) and len(set(subgroups)) == len(subgroups):
        return {name: name for name in subgroups}
    if is_out_of_core(subgroups) and hasattr(subgroups, "columns"):
        return {name: subgroups[name] for name in subgroups.columns}
    if (columns := named_columns(subgroups, "subgroups")) is not None:
        return {str(name): column for name, column in columns.items()}
    if not (name := getattr(subgroups, "name", None)):
        raise InputError(
            "Requirements name their columns, so subgroups must be a data frame or a dict, as in "
            f"subgroups={{{example!r}: labels}}."
        )
    return {str(name): subgroups}


def read_rows(
    models: Sequence[Any], X: Any, y: Any, outputs: Outputs, *columns: Any
) -> HeldOutRows:
    """Look up the subgroups, units, exposure and weights, and with no model its outputs too."""
    rows = HeldOutRows.of(X, y, *columns, models=models)
    if models[0] is not None:
        if outputs.offered:
            raise InputError("Give a model, or None and its saved predictions, but not both.")
        return rows
    found = Outputs(*(find_column(X, one, name) for name, one in outputs._asdict().items()))
    return given_rows(rows.y, found, rows.subgroups, rows.units, rows.sample_weight)
