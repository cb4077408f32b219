"""A certificate for a quantile."""

import math

from numpy.typing import ArrayLike

from riskbound.checks import check_aligned, check_bounded, check_number
from riskbound.results import Certificate, Side

from .methods.ranks import bracket_quantile
from .question import Question
from .summaries.units import hold_draws, read_units


def quantile_bound(
    values: ArrayLike,
    quantile: float,
    *,
    bounds: tuple[float, float] = (-math.inf, math.inf),
    units: object = None,
    confidence_level: float = 0.95,
    side: Side = "upper",
) -> Certificate:
    """Bound a quantile of a population by order statistics. It needs no range and trims nothing.

    Parameters
    ----------
    values : array-like of shape (n_rows,)
        Independent draws, in any order. Ties are allowed.
    quantile : float
        Above 0 and below 1. The median is 0.5.
    bounds : (low, high), optional
        The range of a value. An end is reported where the sample is too small to do better.
    units : array-like of shape (n_rows,), optional
        Labels of rows that are not independent. The quantile is then that of the units' means.
    confidence_level, side
        As in `mean_bound`.

    Returns
    -------
    Certificate

    Examples
    --------
    >>> from riskbound import quantile_bound
    >>> print(quantile_bound(range(1, 101), 0.9).statement)
    With 95% confidence the 0.9 quantile is at most 96.
    """
    level = check_number(quantile, "quantile", low=0, high=1, open_low=True, open_high=True)
    vector, limits = check_bounded(values, "values", bounds)
    check_aligned(values=values, units=units)
    question = Question(
        bounds=limits,
        confidence_level=confidence_level,
        side=side,
        method="order statistics",
        target=f"the {level} quantile{'' if units is None else ' of the unit means'}",
        sampled="row" if units is None else "unit",
    )
    sample = hold_draws(vector, read_units(units, vector.size)).bins()
    lower, upper = bracket_quantile(sample, level, limits, question.delta())
    estimate, _ = sample.at_rank(math.ceil(level * sample.size) - 1)
    return question.certificate(estimate, sample.size, lower=lower, upper=upper)
