"""Certificates for the means of several subgroups, true together."""

from dataclasses import replace

from numpy.typing import ArrayLike

from riskbound.results import Side, SubgroupBounds

from .question import MeanQuestion
from .summaries.grouping import check_group_names, name_groups
from .summaries.summary import Summary, find_range, read_summary

CHOSEN_IN_ADVANCE = "the subgroups were defined in advance (only those seen are covered)"
KNOWN_GROUPS = "if a unit can span subgroups, every possible subgroup was seen"


def subgroup_bounds(
    values: ArrayLike | Summary,
    subgroups: object = None,
    *,
    bounds: tuple[float, float] | None = None,
    cap: float | None = None,
    units: object = None,
    confidence_level: float = 0.95,
    side: Side = "upper",
    method: str = "gaffke",
) -> SubgroupBounds:
    """Bound the mean of each subgroup seen, so that all the bounds hold together.

    The chance of failure is divided equally among the columns of `subgroups`, and each column's
    part equally among its groups.

    Parameters
    ----------
    values : array-like of shape (n_rows,), or Summary
        As in `mean_bound`.
    subgroups : array-like of shape (n_rows,), data frame or dict of columns
        One label for each row, matched by position. Rows with a missing label form one group.
        With several columns, the groups of each are certified, and overlap. A summary has its own.
    bounds, cap, units, confidence_level, side, method
        As in `mean_bound`. A unit counts once in each subgroup, with the mean of its rows there.

    Returns
    -------
    dict of label to Certificate
        Keyed by the labels, sorted, with None for the missing one. For a frame or a dict the keys
        are strings such as ``"sex=female"``. It prints as a table.

    Examples
    --------
    >>> from riskbound import subgroup_bounds
    >>> late = [False] * 95 + [True] * 5
    >>> regions = ["north", "south"] * 50
    >>> print(subgroup_bounds(late, regions)["south"].statement)
    With 95% confidence the mean in subgroup south is at most 0.1655.
    """
    declared = find_range(values, bounds, cap)
    question = MeanQuestion.within(declared, confidence_level, side=side, method=method)
    return answer_only_subgroups(question, read_summary(values, declared, subgroups, units))


def answer_only_subgroups(question: MeanQuestion, summary: Summary) -> SubgroupBounds:
    """Spend the whole chance of failure on the subgroups."""
    if not summary.groups:
        raise TypeError("subgroups must be given, with one label for each row.")
    question = replace(question.over(summary.by_unit), n_claims=summary.n_groups)
    return answer_subgroups(question, summary, column_budget=1 / len(summary.groups))


def answer_subgroups(
    question: MeanQuestion, summary: Summary, *, column_budget: float, together: bool = True
) -> SubgroupBounds:
    """Answer the question in every subgroup, spending `column_budget` on each column.

    The number of groups seen is random. Given one column's labels it is fixed, and the values in
    each of its groups are still independent draws, so that column may divide its own budget by it.
    One division by the count over all columns would tie each level to labels that say something
    about the values.

    If the bounds need not hold `together`, each group gets its column's whole budget.
    """
    assumptions = (*question.assumptions, CHOSEN_IN_ADVANCE)
    if summary.by_unit:
        # If a unit spans groups, its other labels say something about its value in this one. The
        # argument above then needs the number of groups to be fixed outright.
        assumptions = (*assumptions, KNOWN_GROUPS)
    excluded_from = "that subgroup's units" if summary.by_unit else "that subgroup"
    in_group = replace(question, assumptions=assumptions, excluded_from=excluded_from)
    certificates = SubgroupBounds()
    for column, groups in summary.groups.items():
        budget = column_budget / (len(groups) if together else 1)
        for label, name in name_groups(column, groups).items():
            named = replace(in_group, where=f" in subgroup {name}")
            key = label if column is None else name
            certificates[key] = named.answer(groups[label].bins(), budget)
    check_group_names(len(certificates), summary.n_groups)
    return certificates
