"""Bounds on the Matthews correlation, which rises with right predictions and falls with wrong."""

import math
from functools import partial
from typing import Any

import numpy as np

from riskbound.checks import Floats

from .estimate import BINOMIAL, Estimate, from_lower, size_weight
from .ratios import BRACKET_PART, second_share
from .samples import corners
from .strata import Strata


def mcc(confusion: Floats) -> Estimate:
    """Bound the correlation from a plain sample's counts, by true class and then by prediction."""
    (tn, fp), (fn, tp) = confusion
    n = confusion.sum()
    jaccard, quiet = Estimate.of_rate(tp, n - tn), Estimate.of_rate(tn, n)

    def lower(sign: int, delta: float) -> float:
        # The correlation falls as the errors divide more evenly between their two kinds.
        ends = Estimate.of_rate(fp, fp + fn).between(2 * BRACKET_PART * delta)
        u = np.clip(0.5, *ends) if sign > 0 else max(ends, key=lambda end: abs(end - 0.5))
        x, y = corners(2.0, 1.0, delta * (1 - 2 * BRACKET_PART))
        j, d = (
            (jaccard.lower(x), quiet.lower(y)) if sign > 0 else (jaccard.upper(x), quiet.upper(y))
        )
        errors = (1 - j) * (1 - d)
        found = _correlation(d, errors * u, errors * (1 - u), j * (1 - d))
        return float(np.nan_to_num(sign * found, nan=-1).min())

    value = float(_correlation(tn, fp, fn, tp))
    return from_lower(value, int(n), partial(lower, 1), partial(lower, -1), BINOMIAL)


def mcc_by_class(confusion: Floats, strata: Strata, counts: Floats) -> Estimate:
    """Bound it from a sample drawn by class. `counts` are as in `second_share`."""
    specificity, recall = map(Estimate.of_rate, confusion.diagonal(), counts)
    observed_share, bracket = second_share(strata, counts)

    def at(share: Any, found: Any, passed: Any) -> Any:
        negatives = (1 - share) * passed, (1 - share) * (1 - passed)
        return _correlation(*negatives, share * (1 - found), share * found)

    def lower(sign: int, delta: float) -> float:
        low, high, delta = bracket(delta)
        x, y = corners(size_weight(recall.size), size_weight(specificity.size), delta)
        r, s = (
            (recall.lower(x), specificity.lower(y))
            if sign > 0
            else (recall.upper(x), specificity.upper(y))
        )
        # At fixed rates the correlation's size has one peak as the share varies.
        spreads = np.sqrt(s * (1 - s)), np.sqrt(r * (1 - r))
        peak = (spreads[0] / np.maximum(sum(spreads), math.ulp(0))).clip(low, high)
        found = np.array([at(share, r, s) for share in (low, high, peak)])
        return float(np.nan_to_num(sign * found, nan=-1).min())

    value = float(at(observed_share, recall.value, specificity.value))
    bounds = partial(lower, 1), partial(lower, -1)
    return from_lower(value, int(counts.sum()), *bounds, BINOMIAL, is_separate=False)


def _correlation(tn: Any, fp: Any, fn: Any, tp: Any) -> Any:
    with np.errstate(invalid="ignore", divide="ignore"):
        return (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
