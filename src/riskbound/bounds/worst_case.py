"""A certificate for the worst case over an ambiguity set."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from riskbound.ambiguity import AmbiguitySet
from riskbound.checks import Floats, InputError
from riskbound.results import Certificate
from riskbound.results.formatting import OVER_UNITS, format_number

from .methods.duality import bound_by_grid, bound_by_lattice, bound_by_reference
from .methods.trimming import MAX_EXCLUDED_SHARE, upper_or_trimmed
from .question import MeanQuestion
from .ranges import Range
from .subgroups import answer_subgroups
from .summaries.bins import Bins
from .summaries.summary import Summary, find_range, read_summary

_INDEPENDENT_REFERENCE = "the reference losses do not depend on these rows"
# From this size on, giving up the smallest value costs less than a poor lower limit can.
_ANCHORING_SIZE = 200


def worst_case_bound(
    values: ArrayLike | Summary,
    ambiguity: AmbiguitySet,
    *,
    bounds: tuple[float, float] | None = None,
    cap: float | None = None,
    reference: ArrayLike | Summary | None = None,
    subgroups: object = None,
    units: object = None,
    confidence_level: float = 0.95,
) -> Certificate:
    """Bound the population's worst-case mean over an ambiguity set, from independent draws.

    Parameters
    ----------
    values : array-like of shape (n_rows,), or Summary
        As in `mean_bound`. For booleans the bound follows from that on their rate.
    ambiguity : AmbiguitySet
        `CVaR(share)` gives the mean of the worst share, `ChiSquare` and `KL` the mean after any
        shift of that size, and `WorstGroup()` the largest mean among the `subgroups` seen.
    bounds, cap, confidence_level
        As in `mean_bound`. With no upper limit, the certificate is also vacuous if it would
        leave out more than half of the set's `share`.
    reference : array-like or Summary, optional
        Other values like these, which do not depend on them: out-of-fold or training losses, say.
        They narrow the bound. A poor reference widens it, but it stays valid. With `units`, give
        the units' means.
    subgroups : array-like of shape (n_rows,), data frame or dict of columns, optional
        As in `subgroup_bounds`, for `WorstGroup`. Other sets do not use them.
    units : array-like of shape (n_rows,), optional
        Labels of rows that are not independent. The set then reweights the units' means.

    Returns
    -------
    Certificate

    Examples
    --------
    >>> from riskbound import CVaR, worst_case_bound
    >>> values = [step / 200 for step in range(100)]
    >>> print(worst_case_bound(values, CVaR(0.2), bounds=(0, 1)).statement)
    With 95% confidence the mean over the worst 20% of rows is at most 0.5808.
    """
    if not isinstance(ambiguity, AmbiguitySet):
        raise TypeError(f"ambiguity must be a set such as CVaR(0.1) or KL(0.1); got {ambiguity!r}.")
    declared = find_range(values, bounds, cap)
    question = MeanQuestion.within(declared, confidence_level)
    if ambiguity.needs_subgroups:
        return _worst_subgroup(question, read_summary(values, declared, subgroups, units))
    summary = read_summary(values, declared, None, units)
    return answer_worst_case(question, summary, ambiguity, reference)


def _read_reference(
    reference: ArrayLike | Summary | None, declared: Range, sample: Bins
) -> Bins | None:
    """Check the losses that tune a bound, which must not be the ones certified."""
    if reference is None:
        return None
    others = read_summary(reference, declared, None, None, "reference").bins().coarsened()
    # Samples of a few distinct values can coincide by chance.
    could_be_copy = others.size == sample.size and others.lows.size > 5
    if could_be_copy and _are_alike(others, sample.coarsened()):
        raise InputError(
            "reference holds the values being certified, which would void the bound. Give losses "
            "from other rows, or leave it out."
        )
    return others


def answer_worst_case(
    question: MeanQuestion,
    summary: Summary,
    ambiguity: AmbiguitySet,
    reference: ArrayLike | Summary | None,
) -> Certificate:
    """Certify the worst case of the mean that `question` asks about."""
    sample, target = summary.bins(), question.target
    others = _read_reference(reference, summary.declared, sample)
    if summary.is_binary and not summary.by_unit:
        return worst_case_of_rate(question.answer(sample), sample, ambiguity)
    question, coarse = question.over(summary.by_unit), sample.coarsened()
    low, high = question.bounds
    share = ambiguity.get_params().get("share") or 1.0
    upper, excluded_share = upper_or_trimmed(
        partial(_upper, ambiguity, sample.size, others, low),
        coarse,
        high,
        question.delta(),
        min(MAX_EXCLUDED_SHARE, share / 2),
    )
    worded = replace(
        question,
        target=_name_target(target, question.sampled, ambiguity),
        # The worst share of what remains reaches lower than the worst share less its top.
        excluded_from=f"{question.excluded_from} before the worst case is taken",
        assumptions=question.assumptions + (_INDEPENDENT_REFERENCE,) * (reference is not None),
    )
    trimmed = None
    if excluded_share and math.isfinite(upper):
        trimmed = ambiguity.worst_case(coarse.means, coarse.trimmed_counts(0, excluded_share)).value
    return worded.certificate(
        _observe(sample, ambiguity),
        sample.size,
        upper=upper,
        excluded_share=excluded_share,
        trimmed_estimate=trimmed,
    )


def worst_case_of_rate(rate: Certificate, sample: Bins, ambiguity: AmbiguitySet) -> Certificate:
    """Carry a bound on the mean of a 0/1 loss over to its worst case. The two hold together."""
    upper, note = min(ambiguity.dual(rate.n).of_rate(rate.upper), rate.bounds[1]), ""
    if share := ambiguity.worst_share:
        note = (
            f"For a 0/1 loss this is only {rate.target} divided by {share:g}, since that "
            "share can hold every error. To learn more, give units or look for weak spots."
        )
    target = _name_target(rate.target, rate.sampled, ambiguity)
    return replace(
        rate,
        estimate=_observe(sample, ambiguity),
        upper=upper,
        target=target,
        measure=target,
        vacuous=upper == rate.bounds[1],
        note=note,
    )


def _observe(sample: Bins, ambiguity: AmbiguitySet) -> float:
    """Return the sample's own worst case, with each value at its bin's mean."""
    repeats = None if sample.size == sample.means.size else sample.counts
    return ambiguity.worst_case(sample.means, repeats).value


def _are_alike(a: Bins, b: Bins) -> bool:
    return np.array_equal(a.lows, b.lows) and np.array_equal(a.counts, b.counts)


def _upper(
    ambiguity: AmbiguitySet,
    size: int,
    reference: Bins | None,
    low: float,
    sample: Bins,
    high: float,
    delta: float,
) -> float:
    if math.isinf(low) or (reference is None and sample.size >= _ANCHORING_SIZE):
        # Given the smallest value, the rest are independent draws from the population above it,
        # whose worst case is no lower. So it may serve as the lower limit, at no cost in δ.
        low, sample = float(sample.lows[0]), sample.without_lowest()
    half_span = high / 2 - low / 2
    if sample.size == 0 or half_span == 0:
        return high

    def scale(values: Floats) -> Floats:
        return np.asarray((values.clip(low, high) / 2 - low / 2) / half_span)

    dual, scaled = ambiguity.dual(size), sample.mapped(scale)
    if reference is not None:
        bound = bound_by_reference(dual, scaled, reference.mapped(scale), delta)
    elif (share := ambiguity.worst_share) and share < 1:
        bound = bound_by_lattice(dual, scaled, share, delta)
    else:
        bound = bound_by_grid(dual, scaled, delta)
    return high if bound >= 1 else math.nextafter(2 * (low / 2 + half_span * bound), math.inf)


def _worst_subgroup(question: MeanQuestion, summary: Summary) -> Certificate:
    """Return the largest of the groups' bounds, with the chance of failure divided by column only.

    Given one column's labels, the groups seen are fixed, and so is the worst of them, whose values
    are still independent draws. The largest bound fails only if that one group's does. Across
    columns this breaks down: that a group went unseen says something about those that overlap it.
    """
    if not summary.groups:
        raise InputError("WorstGroup() needs subgroups=, with a label for each row.")
    question, budget = question.over(summary.by_unit), 1 / len(summary.groups)
    found = answer_subgroups(question, summary, column_budget=budget, together=False).values()
    highest = max(found, key=lambda certificate: certificate.upper)
    target = f"{question.target} in the worst subgroup seen"
    trimmed = max(certificate.observed for certificate in found)
    return replace(
        highest,
        trimmed_estimate=None if highest.trimmed_estimate is None else trimmed,
        estimate=max(certificate.estimate for certificate in found),
        n=summary.bins().size,
        target=target,
        measure=target,
        excluded_share=max(certificate.excluded_share for certificate in found),
        excluded_from="each subgroup's units" if summary.by_unit else "each subgroup",
        note=f"The largest bound is that on {highest.target} (n = {highest.n:,}).",
    )


def _name_target(mean: str, sampled: str, ambiguity: AmbiguitySet) -> str:
    if ambiguity.worst_share is None:
        return f"the worst case of {mean}{OVER_UNITS * (sampled == 'unit')} under {ambiguity!r}"
    share = format_number(ambiguity.worst_share, 10, percent=True)
    return f"{mean} over the worst {share} of {sampled}s"
