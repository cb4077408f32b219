"""A verdict on a model's requirements, from held-out rows."""

import os
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from riskbound.checks import InputError, check_confidence_level, named_columns
from riskbound.parts import is_out_of_core
from riskbound.results import RequirementReport

from .metrics.registry import find_statistics
from .outputs import Outputs
from .predictions import given_rows
from .request import MetricRequest, OutcomeReader
from .requirements import Requirement, judge_requirements, read_requirements
from .scoring import HeldOutRows, find_column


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
    request = MetricRequest(
        threshold=threshold,
        positive=positive,
        stratified=stratified,
        max_weight=max_weight,
        bounds=bounds,
        cap=cap,
        target_range=target_range,
    )
    subgroups = subgroups_for(parsed, subgroups)
    rows = read_rows(model, X, y, outputs, subgroups, units, exposure, sample_weight)
    assumptions = [] if is_out_of_core(rows.X) else rows.check_fresh(model)
    statistics = find_statistics(one.statistic.name for one in parsed)
    summary = OutcomeReader(model, rows, request, statistics).summarise()
    return judge_requirements(summary, parsed, confidence_level, assumptions)


def subgroups_for(requirements: Sequence[Requirement], subgroups: Any) -> Any:
    """Add the columns that follow "by" to the subgroups, as names for `HeldOutRows` to look up."""
    wanted = {one.by: one.by for one in requirements if one.by is not None}
    if subgroups is None or not wanted:
        return wanted or subgroups
    if isinstance(subgroups, str):
        return wanted | {subgroups: subgroups}
    if isinstance(subgroups, list | tuple) and len(set(subgroups)) == len(subgroups):
        return wanted | {name: name for name in subgroups}
    columns = getattr(subgroups, "columns", None)
    if is_out_of_core(subgroups) and columns is not None:
        return wanted | {name: subgroups[name] for name in columns}
    if (columns := named_columns(subgroups, "subgroups")) is None:
        if not (name := getattr(subgroups, "name", None)):
            raise InputError(
                "Requirements name their columns, so subgroups must be a data frame or a dict, as "
                f"in subgroups={{{next(iter(wanted))!r}: labels}}."
            )
        columns = {name: subgroups}
    return wanted | {str(name): column for name, column in columns.items()}


def read_rows(model: Any, X: Any, y: Any, outputs: Outputs, *columns: Any) -> HeldOutRows:
    """Look up the subgroups, units, exposure and weights, and with no model its outputs too."""
    rows = HeldOutRows.of(X, y, *columns)
    if model is not None:
        if outputs.offered:
            raise InputError("Give a model, or None and its saved predictions, but not both.")
        return rows
    found = Outputs(*(find_column(X, one, name) for name, one in outputs._asdict().items()))
    return given_rows(rows.y, found, rows.subgroups, rows.units, rows.sample_weight)
