"""Several models' metrics and their comparison at one joint level, with the last one's verdict."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from riskbound.bounds.comparison import check_comparison
from riskbound.checks import InputError, refuse_dask
from riskbound.results import MetricReport, ModelComparison, RequirementReport

from .claims import Claim, hold_together
from .comparing import prepare_comparison
from .measured import MetricSummary, report_on_metrics
from .metrics.registry import find_statistics
from .metrics.statistic import Statistic
from .reader import OutcomeReader
from .request import MetricRequest
from .requirements import Requirement, gaps_in, judge_requirements
from .scoring import HeldOutRows


class Review(NamedTuple):
    """The reports and the comparison hold together. The verdict has a level of its own."""

    reports: dict[str, MetricReport]
    comparison: ModelComparison | None
    requirements: RequirementReport | None


def review_metrics(
    models: Mapping[str, Any],
    rows: HeldOutRows,
    request: MetricRequest,
    statistics: Sequence[Statistic],
    requirements: Sequence[Requirement],
    gaps: bool,
    margin: float,
    confidence_level: float,
) -> Review:
    """Give each model and their comparison equal chances of failure. Only the last gets curves."""
    refuse_dask(rows.X, "X")
    names = [one.name for one in [*statistics, *(one.statistic for one in requirements)]]
    chosen, (*others, last) = find_statistics(names) if names else None, models
    assumptions = rows.check_fresh(*models.values())
    summaries = {
        name: OutcomeReader(model, rows, request, chosen, draws_curves=name == last).summarise()
        for name, model in models.items()
    }
    claims: dict[object, Claim] = {
        ("report", name): Claim(partial(report_on_metrics, one, gaps=gaps or gaps_in(requirements)))
        for name, one in summaries.items()
    }
    if margin:
        check_comparison(len(models), margin)
    if others and (compared := _first_paired(list(summaries.values()))) is not None:
        claims["comparison"] = Claim(prepare_comparison(models, rows, request, compared, margin))
    found, verdict = hold_together(claims, confidence_level, assumptions), None
    if requirements:
        verdict = judge_requirements(summaries[last], requirements, confidence_level, assumptions)
    return Review(
        {name: found["report", name] for name in models}, found.get("comparison"), verdict
    )


def _first_paired(summaries: list[MetricSummary]) -> Statistic | None:
    shared = set.intersection(*({one.name for one in summary.statistics} for summary in summaries))
    for statistic in summaries[-1].statistics:
        try:
            statistic.paired(summaries[-1].setting)
        except InputError:
            continue
        if statistic.name in shared:
            return statistic
    return None
