"""A certificate for a standard deviation."""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from riskbound import theory
from riskbound.checks import Floats, InputError, check_aligned, check_bounded, check_choice
from riskbound.results import Certificate, Side

from .methods.gaffke import coarsen_for_mean, gaffke_upper
from .question import Question
from .summaries.bins import Bins
from .summaries.units import hold_draws, read_units

_LOCATING_SHARE = 0.1
_USUAL_LOCATING = 0.0025
_STRETCHES = 24
# Without it, equal values could be certified to have a spread of 1e-17.
_ROUNDING = 1e-15


def std_bound(
    values: ArrayLike,
    *,
    bounds: tuple[float, float] | None = None,
    units: object = None,
    confidence_level: float = 0.95,
    side: Side = "upper",
    method: str = "gaffke",
) -> Certificate:
    """Bound the standard deviation of a population, whatever its distribution.

    Parameters
    ----------
    values, confidence_level, side
        As in `mean_bound`.
    bounds : (low, high)
        The finite range that any value could take. Only boolean values may omit it.
    units : array-like of shape (n_rows,), optional
        Labels of rows that are not independent. The spread is then that of the units' means.
    method : {"gaffke", "maurer_pontil"}, default="gaffke"
        "gaffke" locates the mean, and bounds the mean squared distance from each place it could
        be. "maurer_pontil" is the sample's value ± (high − low)·√(2·ln(1/δ)/(n − 1)), which is
        several times wider on large samples but rests on no preprint.

    Returns
    -------
    Certificate

    Examples
    --------
    >>> from riskbound import std_bound
    >>> print(std_bound([0.4, 0.5, 0.6] * 100, bounds=(0, 1)).statement)
    With 95% confidence the standard deviation is at most 0.09863.
    """
    check_choice(method, "method", _METHODS)
    vector, (low, high) = check_bounded(values, "values", bounds)
    width = high - low
    if math.isinf(width):
        raise InputError(
            f"bounds must be finite for a standard deviation; got ({low}, {high}). Clip the values "
            "at limits chosen beforehand, or use quantile_bound, which needs none."
        )
    check_aligned(values=values, units=units)
    question = Question(
        bounds=(low, high),
        confidence_level=confidence_level,
        side=side,
        method=method,
        target=f"the standard deviation{'' if units is None else ' of the unit means'}",
        sampled="row" if units is None else "unit",
    )
    sample = hold_draws(vector, read_units(units, vector.size)).bins()
    scaled = coarsen_for_mean(sample).mapped(lambda values: (values - low) / width)
    lower, upper = _METHODS[method](scaled, side, question.delta())
    return question.certificate(
        sample.deviation(),
        sample.size,
        lower=lower * width,
        upper=upper * width,
        reach=(0.0, width / 2),
    )


def _maurer_pontil(sample: Bins, side: Side, delta: float) -> tuple[float, float]:
    if sample.size < 2:
        return 0.0, 0.5
    margin = theory.standard_deviation_width(sample.size, bounds=(0, 1), failure_chance=delta)
    deviation = sample.deviation()
    return min(deviation - margin, 0.5), deviation + margin


def _around_the_mean(sample: Bins, side: Side, delta: float) -> tuple[float, float]:
    """Bound E(x − μ)² as if the mean μ were known, for whichever μ is least favourable.

    The true μ lies in one stretch of its own interval. Gaffke's bound rises with every value, so
    the distances to that stretch's far or near edge bracket the bound at μ itself.
    """
    locating = delta * _LOCATING_SHARE * (1 if side == "both" else 0.5)
    delta *= 1 - _LOCATING_SHARE
    least, most = _locate_mean(sample, locating)
    # Edges that moved with the level could make a higher one give a tighter bound.
    first, last = _locate_mean(sample, _USUAL_LOCATING)
    step = (last - first) / _STRETCHES
    places = np.arange(math.floor((least - first) / step) + 1, math.ceil((most - first) / step))
    edges = [least, *(first + step * places).clip(least, most), most]
    lowers, uppers = [0.25], [0.0]
    for left, right in pairwise(edges):
        if side != "upper":
            lowers.append(_least_square(sample, left - _ROUNDING, right + _ROUNDING, delta))
        if side != "lower":
            # On [0, 1] the variance is at most μ(1 − μ), which 0/1 values attain.
            central = min(max(left, 0.5), right)
            uppers.append(min(_most_square(sample, left, right, delta), central * (1 - central)))
    return math.sqrt(max(min(lowers), 0)), math.sqrt(max(uppers))


def _locate_mean(sample: Bins, delta: float) -> tuple[float, float]:
    return -gaffke_upper(sample.mirrored(), 0.0, delta), gaffke_upper(sample, 1.0, delta)


def _least_square(sample: Bins, left: float, right: float, delta: float) -> float:
    """Bound the mean squared distance to a stretch from below. It lies above its tangents."""
    beyond = sample.means - sample.means.clip(left, right)
    ends = (-beyond * (beyond + 2 * (end - sample.means)) for end in (sample.lows, sample.highs))
    return -gaffke_upper(sample.along(*ends).by_means(), 0.0, delta)


def _most_square(sample: Bins, left: float, right: float, delta: float) -> float:
    """Bound the mean squared distance to a stretch's far edge. It lies below its chords."""
    farthest = max(right, 1 - left)

    def square(values: Floats) -> Floats:
        distances: Floats = np.maximum(values - left, right - values) + _ROUNDING
        return np.minimum(distances, farthest) ** 2

    return gaffke_upper(sample.mapped(square).by_means(), farthest**2, delta)


_METHODS = {"gaffke": _around_the_mean, "maurer_pontil": _maurer_pontil}
