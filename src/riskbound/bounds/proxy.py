"""A mean from a few true values and a cheap proxy for many."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

from riskbound.checks import Floats, Indices, InputError, check_aligned, check_labels, check_number
from riskbound.phrases import counted
from riskbound.results import Certificate, Side
from riskbound.results.formatting import format_number

from .methods.gaffke import coarsen_for_mean, gaffke_upper, gaffke_uppers
from .methods.samples import corners
from .question import Question
from .ranges import Range
from .summaries.bins import Bins

# From this many labels on, setting some aside to measure the proxy costs under 6% in width.
_FEWEST_TO_MEASURE = 400
# With fewer, the proxy is weighted as suits a judge that errs this often.
_USUAL_ERROR = 0.05
_MOST_PROXIES_ASIDE = 1_000
# Gaffke's bound is computed only below its median, and a higher level is safe.
_LOWEST_LEVEL = 0.01
_FIXED_PROXY = "the proxy was not fitted, tuned or chosen on these rows"


def proxy_mean_bound(
    values: ArrayLike,
    proxy: ArrayLike,
    other_proxy: ArrayLike,
    *,
    bounds: tuple[float, float] | None = None,
    cap: float | None = None,
    side: Side = "upper",
    units: object = None,
    other_units: object = None,
    beta: float | None = None,
    confidence_level: float = 0.95,
    random_state: int = 0,
) -> Certificate:
    """Bound the mean of values that are known on a few rows, helped by a proxy known on all.

    The labelled rows correct the proxy's bias, so the bound holds however poor the proxy is. A
    good one narrows it.

    Parameters
    ----------
    values, proxy : array-like of shape (n_labelled,)
        The true values and the proxy, on rows that were chosen at random to be labelled.
    other_proxy : array-like of shape (n_others,)
        The proxy on the other rows. It must not include the labelled ones.
    bounds : (low, high)
        The range that any value and any proxy could take. Only booleans may omit it. It must be
        finite, unless `cap` limits it.
    cap, side, confidence_level
        As in `mean_bound`.
    units, other_units : array-like of shapes (n_labelled,) and (n_others,), optional
        Labels of rows that are not independent, such as the answers to one question. The target
        becomes the mean over units of each unit's mean. It is best to label whole units.
    beta : float, optional
        The proxy's weight, from 0 to 1, chosen without looking at these rows. By default a few rows
        are set aside to choose it: labelled ones if there are 400, and otherwise unlabelled ones.
    random_state : int, default=0
        Seeds the choice of those rows.

    Returns
    -------
    Certificate
        Its `n` counts the labelled rows or units.

    Examples
    --------
    >>> from riskbound import proxy_mean_bound
    >>> checked = [True] * 60 + [False] * 40
    >>> judged = [True] * 57 + [False] * 41 + [True] * 2
    >>> others = [True] * 5900 + [False] * 4100
    >>> print(proxy_mean_bound(checked, judged, others, side="both").statement)
    With 95% confidence the mean is between 0.5417 and 0.6628.
    """
    declared = Range.for_deciding(bounds, cap)
    question = Question.within(declared, confidence_level, side=side)
    check_aligned(values=values, proxy=proxy, units=units)
    check_aligned(other_proxy=other_proxy, other_units=other_units)
    known, paired = declared.read(values, "values"), declared.read(proxy, "proxy")
    if known.size != paired.size:
        raise InputError(
            f"values has {counted(known.size, 'row')} and proxy has {paired.size:,}. Give both on "
            "the labelled rows, and the proxy on all the others as other_proxy."
        )
    is_empty = np.shape(other_proxy) == (0,)
    others = np.zeros(0) if is_empty else declared.read(other_proxy, "other_proxy")
    if (units is None) != (other_units is None) and not (is_empty and other_units is None):
        raise InputError("Give both units and other_units, or neither.")
    codes = None
    if units is not None:
        labels, codes = check_labels(units, "units", n_rows=known.size)
        if not is_empty:
            more, at = check_labels(other_units, "other_units", n_rows=others.size)
            places = {label: place for place, label in enumerate(dict.fromkeys(labels + more))}
            codes = np.append(codes, np.array([places[label] for label in more])[at])
    every = np.append(known, np.full(others.size, math.nan))
    rows = ProxyRows.of(every, np.append(paired, others), codes, random_state)
    return rows.answer(question, 1.0, random_state, beta)


@dataclass(frozen=True, eq=False)
class ProxyRows:
    """Each row's or unit's true value, which is NaN if it counts as unlabelled, and its proxy.

    A unit's value and `paired` proxy are means over its labelled rows, and `proxy` over all.
    """

    values: Floats
    paired: Floats
    proxy: Floats
    by_unit: bool = False
    assumptions: tuple[str, ...] = ()

    @classmethod
    def of(cls, values: Floats, proxy: Floats, units: Indices | None, seed: int) -> Self:
        """Average the rows of any units, which are then in the order of their numbers."""
        if units is None:
            return cls(values, proxy, proxy)
        units, is_labelled = np.unique(units, return_inverse=True)[1], ~np.isnan(values)
        sizes = np.bincount(units)
        n_labels = np.bincount(units[is_labelled], minlength=sizes.size)
        is_kept, assumptions = n_labels > 0, []
        if (is_kept & (n_labels < sizes)).any():
            # A large unit is likelier to hold a labelled row, so each gets equally many chances.
            fewest = int(sizes.min())
            rng = np.random.default_rng(seed)
            is_kept = rng.hypergeometric(n_labels, sizes - n_labels, fewest) > 0
            assumptions = [f"no unit has fewer than {fewest:,} rows"] * (fewest > 1)
        divisors = np.where(is_kept, n_labels, math.nan)
        known, paired = (
            np.bincount(units, np.where(is_labelled, one, 0)) / divisors for one in (values, proxy)
        )
        return cls(known, paired, np.bincount(units, proxy) / sizes, True, tuple(assumptions))

    @property
    def is_labelled(self) -> NDArray[np.bool_]:
        """Whether each row or unit has a true value."""
        return ~np.isnan(self.values)

    def minus(self, other: Self) -> Self:
        """Return the differences from another model, which are labelled where both are."""
        values, paired = self.values - other.values, self.paired - other.paired
        return replace(self, values=values, paired=paired, proxy=self.proxy - other.proxy)

    def answer(
        self, question: Question, budget: float, seed: int, beta: float | None = None
    ) -> Certificate:
        """Certify the values' mean, spending the share `budget` of the chance of failure."""
        (low, high), is_labelled = question.bounds, self.is_labelled
        samples = self.values[is_labelled], self.paired[is_labelled], self.proxy[~is_labelled]
        y, f, others = (((one - low) / (high - low)).clip(0, 1) for one in samples)
        n_labelled, n_others = y.size, others.size
        if beta is None:
            beta, y, f, others = _choose_beta(y, f, others, np.random.default_rng(seed))
        beta = check_number(beta, "beta", low=0, high=1) * bool(n_labelled and n_others)
        corrections, proxies = _hold(y - beta * f), _hold(others)
        delta, lower, upper = question.delta(budget), 0.0, 1.0
        if question.side != "upper":
            lower = -_upper(corrections.mirrored(), beta, proxies.mirrored(), 0.0, beta, delta)
        if question.side != "lower":
            upper = _upper(corrections, 1.0, proxies, 1.0, beta, delta)
        estimate = corrections.mean() if n_labelled else proxies.mean()
        estimate += beta and beta * proxies.mean()
        estimate, lower, upper = (
            min(max(low + (high - low) * one, low), high) for one in (estimate, lower, upper)
        )
        chosen = f"the labelled rows{', or whole units,' * self.by_unit} were chosen at random"
        assumptions = (*question.assumptions, chosen, _FIXED_PROXY, *self.assumptions)
        worded = replace(question.over(self.by_unit), assumptions=assumptions)
        note = (
            f"The proxy on {counted(n_others, f'other {worded.sampled}')} has a weight of "
            f"{format_number(beta, 2)}, and the labelled {worded.sampled}s correct its bias. The "
            "observed figure combines both."
        )
        found = worded.certificate(estimate, n_labelled, lower=lower, upper=upper)
        return replace(found, note=note if beta else "The proxy has a weight of 0 in this bound.")


def _choose_beta(
    y: Floats, f: Floats, others: Floats, rng: np.random.Generator
) -> tuple[float, Floats, Floats, Floats]:
    """Return nearly the weight of least variance, and the draws that played no part in it."""
    if not (y.size and others.size):
        return 0.0, y, f, others
    shrinkage = others.size / (others.size + y.size)
    if y.size >= _FEWEST_TO_MEASURE:
        aside = rng.choice(y.size, round(2 * math.sqrt(y.size)), replace=False)
        (_, covariance), (_, variance) = np.cov(y[aside], f[aside])
        slope = covariance / variance if variance > 0 else 0.0
        y, f = np.delete(y, aside), np.delete(f, aside)
    else:
        aside = rng.choice(others.size, min(others.size // 10, _MOST_PROXIES_ASIDE), replace=False)
        rate = (others[aside].sum() + 0.5) / (aside.size + 1)
        # Where one answer is rare, most of the rows on which a judge gives it are its mistakes.
        noise = _USUAL_ERROR * (1 - _USUAL_ERROR) / (rate * (1 - rate))
        slope, others = (1 - noise) / (1 - 2 * _USUAL_ERROR), np.delete(others, aside)
    return float(min(max(slope * shrinkage, 0), 1)), y, f, others


def _hold(values: Floats) -> Bins:
    return coarsen_for_mean(Bins.of(values)) if values.size else Bins.of(values)


def _upper(
    first: Bins, first_high: float, second: Bins, second_high: float, beta: float, delta: float
) -> float:
    """Bound the first sample's mean plus β times the second's."""
    if beta == 0:
        return gaffke_upper(first, first_high, delta) if first.size else first_high
    levels = corners(1 / math.sqrt(first.size), beta / math.sqrt(second.size), delta)
    a, b = (ndtr(-np.maximum(z, _LOWEST_LEVEL)).tolist() for z in levels)
    firsts, seconds = gaffke_uppers(first, first_high, a), gaffke_uppers(second, second_high, b)
    return float((np.array(firsts) + beta * np.array(seconds)).max())
