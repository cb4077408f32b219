"""All that is claimed about some models on held-out rows, at one joint level."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from riskbound.ambiguity import CVaR
from riskbound.bounds import PairSummary, Summary, compare
from riskbound.bounds.shift import Shift
from riskbound.checks import InputError, check_confidence_level
from riskbound.results import Comparison, Report, WeakSpots

from .baseline import Truth, advise_on_rare_class, find_baseline
from .claims import Claim, hold_together, report_on
from .metrics import Metric
from .spots import weak_spots_in_losses


class SearchedRows(NamedTuple):
    """The last model's uncapped losses on the rows, or on a random sample of rows or of units."""

    losses: ArrayLike
    features: Any
    units: object = None
    random_state: int = 0


class Certified(NamedTuple):
    """Results that all hold together, by the name of the model."""

    reports: dict[str, Report]
    comparison: Comparison | None
    weak_spots: dict[str, WeakSpots]


def certify_together(
    losses: Mapping[str, Summary],
    metric: Metric,
    *,
    truth: Truth | None = None,
    share: float | None = None,
    references: Mapping[str, ArrayLike | Summary | None] | None = None,
    shift: Shift | None = None,
    pair: PairSummary | None = None,
    searched: SearchedRows | None = None,
    assumptions: Sequence[str] = (),
    confidence_level: float = 0.95,
) -> Certified:
    """Give each model, their comparison and the last one's weak spots equal chances of failure.

    Parameters
    ----------
    losses : dict of name to Summary
        Each model's losses on the same rows, with their range, cap, subgroups and units.
    metric : Metric
        The loss that they are.
    truth : Truth, optional
        The true values of those rows, from which each report gets its baseline.
    share, references, shift, confidence_level
        As in `certify`, with a reference for any of the models, by name.
    pair : PairSummary, optional
        The first model's losses and the last's, to compare them. The range must be finite.
    searched : SearchedRows, optional
        Where to look for the last model's weak spots.
    assumptions : sequence of str
        Clauses that every claim adds to its own.
    """
    confidence_level, references = check_confidence_level(confidence_level), references or {}
    for reference in references.values():
        check_tail(share, reference)
    *_, last = losses

    def search(level: float) -> WeakSpots:
        assert searched is not None
        declared = losses[last].declared
        options = {"bounds": declared.declared, "cap": declared.cap, **searched._asdict()}
        return weak_spots_in_losses(loss=metric, confidence_level=level, **options)

    claims: dict[object, Claim] = {
        ("report", name): Claim(
            partial(report_on, metric, summary, share, references.get(name), shift=shift)
        )
        for name, summary in losses.items()
    }
    if pair is not None:
        claims["comparison"] = Claim(lambda level: compare(pair, confidence_level=level))
    if searched is not None:
        claims["spots"] = Claim(search)
    found = hold_together(claims, confidence_level, assumptions)
    reports = {
        name: replace(
            found["report", name],
            baseline=truth and find_baseline(metric, truth, one),
            advice=advise_on_rare_class(truth) if truth else "",
        )
        for name, one in losses.items()
    }
    return Certified(reports, found.get("comparison"), {last: found["spots"]} if searched else {})


def check_tail(share: float | None, reference: object) -> None:
    """Refuse a share that is not one, or a reference with no share."""
    if share is not None:
        CVaR(share)
    elif reference is not None:
        raise InputError("reference only serves the bound on the worst share; give share= too.")
