"""The division of the chance of failure, and the claims about one summary that share it."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

from numpy.typing import ArrayLike

from riskbound.ambiguity import CVaR
from riskbound.bounds import PairSummary, Summary
from riskbound.bounds.comparison import answer_comparison, ask_about_difference
from riskbound.bounds.question import MeanQuestion
from riskbound.bounds.ranges import Range
from riskbound.bounds.shift import Shift
from riskbound.bounds.subgroups import answer_only_subgroups
from riskbound.bounds.worst_case import answer_worst_case, worst_case_of_rate
from riskbound.phrases import one_line, quoted
from riskbound.results import Certificate, Report, Side
from riskbound.results.columns import ColumnBounds, ColumnComparison
from riskbound.results.formatting import show_limit
from riskbound.results.joint import state_jointly

from .metrics import Metric

HELD_OUT = "these rows played no part in fitting, tuning or choosing the model"
NOT_STRATIFIED = "the sample was not stratified or rebalanced"

_K = TypeVar("_K", bound=Hashable)


class Claim(NamedTuple):
    """Makes a result at the level it is given. It takes `parts` of the chance of failure."""

    make: Callable[[float], Any]
    parts: int = 1


def hold_together(
    claims: Mapping[_K, Claim], confidence_level: float, assumptions: Sequence[str] = ()
) -> dict[_K, Any]:
    """Divide the chance of failure into equal parts, and state every result at the whole level.

    A claim of no parts is not made. The parts must be fixed without looking at the values.
    """
    total = sum(claim.parts for claim in claims.values())
    results = {
        key: make(1 - (1 - confidence_level) * parts / total)
        for key, (make, parts) in claims.items()
        if parts
    }
    return state_jointly(results, confidence_level, assumptions)


def ask_about_loss(metric: Metric, declared: Range, confidence_level: float) -> MeanQuestion:
    """Return the question about a model's mean loss on held-out rows."""
    question = MeanQuestion.within(declared, confidence_level, target=metric.target)
    return replace(question, is_rate=metric.is_rate, assumptions=(HELD_OUT, NOT_STRATIFIED))


def report_on(
    metric: Metric,
    losses: Summary,
    share: float | None,
    reference: ArrayLike | Summary | None,
    confidence_level: float,
    shift: Shift | None = None,
) -> Report:
    """Give a part each to the mean, the tail, a shift, the share above a cap and each column."""
    declared = losses.declared
    question = ask_about_loss(metric, declared, confidence_level)
    is_rate = metric.is_rate and declared.limits == (0, 1)
    is_binary = not losses.by_unit and declared.cap is None and (is_rate or losses.is_binary)
    claims = _claims_about(question, losses, None if is_binary else share, reference)
    if shift is not None:
        claims["shifted"] = Claim(lambda level: shift.answer(_at(question, level), losses))
    if (above_cap := losses.above_cap) is not None:
        target = f"the share of losses above {show_limit(declared.limits[1])}"
        rate = replace(question, bounds=(0.0, 1.0), cap=None, target=target, is_rate=True)
        summary = replace(losses, overall=above_cap)
        claims["above_cap"] = _claims_about(rate, summary)["mean"]
    found = hold_together(claims, confidence_level)
    if above_cap is not None:
        found["above_cap"] = replace(found["above_cap"], assumptions=found["mean"].assumptions)
    if share is not None and is_binary:
        # The tail of a 0/1 loss follows from its mean, and takes no part.
        found["tail"] = worst_case_of_rate(found["mean"], losses.bins(), CVaR(share))
    return Report(**found, loss=metric.name, n_rows=losses.n_rows)


def bound_column(
    values: Summary, name: str, *, side: Side, share: float | None, confidence_level: float
) -> ColumnBounds:
    """Bound a column's mean, its worst share and its mean in each subgroup, all together."""
    target = f"the mean of {one_line(name)}"
    question = MeanQuestion.within(values.declared, confidence_level, side=side, target=target)
    return ColumnBounds(**hold_together(_claims_about(question, values, share), confidence_level))


def compare_columns(
    pair: PairSummary,
    names: tuple[str, str],
    *,
    share: float | None,
    higher_is_better: bool = False,
    confidence_level: float,
) -> ColumnComparison:
    """Bound two columns' difference, overall and in each subgroup, and each one's worst share."""
    declared, (a, b) = pair.a.declared, (quoted(one_line(name)) for name in names)
    question = ask_about_difference(
        declared, confidence_level, "gaffke", f"the mean of {a} minus that of {b}"
    )
    claims = {
        "overall": Claim(
            lambda level: replace(
                answer_comparison(_at(question, level), pair), higher_is_better=higher_is_better
            )
        ),
        "subgroups": _claims_about(question, pair.difference)["subgroups"],
    }
    for key, name, losses in [("tail_a", a, pair.a), ("tail_b", b, pair.b)]:
        alone = MeanQuestion.within(declared, confidence_level, target=f"the mean of {name}")
        claims[key] = _claims_about(alone, losses, share)["tail"]
    return ColumnComparison(names=names, **hold_together(claims, confidence_level))


def _claims_about(
    question: MeanQuestion,
    summary: Summary,
    share: float | None = None,
    reference: ArrayLike | Summary | None = None,
) -> dict[str, Claim]:
    at = partial(_at, question)

    def mean(level: float) -> Certificate:
        return at(level).over(summary.by_unit).answer(summary.bins())

    def tail(level: float) -> Certificate:
        assert share is not None
        return answer_worst_case(replace(at(level), side="upper"), summary, CVaR(share), reference)

    return {
        "mean": Claim(mean),
        "tail": Claim(tail, share is not None),
        "subgroups": Claim(
            lambda level: answer_only_subgroups(at(level), summary), len(summary.groups)
        ),
    }


def _at(question: MeanQuestion, level: float) -> MeanQuestion:
    return replace(question, confidence_level=level)
