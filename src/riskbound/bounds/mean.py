"""A certificate for one mean."""

from numpy.typing import ArrayLike

from riskbound.results import Certificate, Side

from .question import MeanQuestion
from .summaries.summary import Summary, find_range, read_summary


def mean_bound(
    values: ArrayLike | Summary,
    *,
    bounds: tuple[float, float] | None = None,
    cap: float | None = None,
    units: object = None,
    confidence_level: float = 0.95,
    side: Side = "upper",
    method: str = "gaffke",
) -> Certificate:
    """Bound the mean of a population from independent draws, whatever its distribution.

    Parameters
    ----------
    values : array-like of shape (n_rows,), or Summary
        Independent draws, in any order. Their number must not depend on what they showed. A Dask
        collection or a large memory map is read once, block by block.
    bounds : (low, high)
        The range that any value could take, known without looking at `values`. Only boolean
        values may omit it. Where a certified end is infinite, the certificate leaves out the
        population's most extreme `excluded_share`, about 5.3 / n_rows, and is vacuous if that
        passes 10%.
    cap : float, optional
        Certify the values capped at this limit, chosen without looking at them. Nothing is then
        left out at the top.
    units : array-like of shape (n_rows,), optional
        Labels of rows that are not independent, such as a patient's visits. The target becomes
        the mean over units of each unit's mean.
    confidence_level : float, default=0.95
        Above 0.5 and below 1.
    side : {"upper", "lower", "both"}, default="upper"
        The ends to certify. With "both", each gets half of the chance of failure.
    method : str, default="gaffke"
        "gaffke" is the tightest. On values of 0 and 1 it is Clopper and Pearson's bound; for
        others its proof is in a preprint (Vlassis and Thomas, arXiv:2607.08415, not consulted).
        "mixture" (of bets), "empirical_bernstein" and "hoeffding" are wider, and classical. "clt"
        is asymptotic, and misses far too often on rare events and heavy tails.

    Returns
    -------
    Certificate

    Examples
    --------
    >>> from riskbound import mean_bound
    >>> print(mean_bound([0.1, 0.2, 0.3, 0.4, 0.5], bounds=(0, 1)).statement)
    With 95% confidence the mean is at most 0.6236.
    >>> round(mean_bound([False] * 12).upper, 6)
    0.220922
    """
    declared = find_range(values, bounds, cap)
    question = MeanQuestion.within(declared, confidence_level, side=side, method=method)
    summary = read_summary(values, declared, None, units)
    return question.over(summary.by_unit).answer(summary.bins())
