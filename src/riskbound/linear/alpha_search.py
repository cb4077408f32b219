"""Choose the penalty of the plain model by its mean held-out loss."""

import math

import numpy as np

from riskbound.ambiguity import ChiSquare
from riskbound.solver import Objective

from .folds import HeldOutLosses
from .radii import round_off

# Shares of the mean loss: a smaller change is a tie, and a larger rise ends the search.
_TIE = 1e-5
_RISE = 0.01
_MOST_DECADES_DOWN = 6
# A loss this far under that of the strongest penalty is an exact fit.
_EXACT = 1e-12


def search_alpha(
    objective: Objective, folds: HeldOutLosses, alphas: list[float] | None
) -> tuple[float, dict[float, float]]:
    """Return the best strength, and the mean loss of each one tried.

    Without `alphas`, go down by decades from a penalty so strong that every coefficient is near
    zero. The loss can level off or rise between columns of unlike scale, so the search may stop
    only once the penalty is too weak to hold back the smallest. Then halve the step around the
    best, twice.
    """
    means: dict[float, float] = {}

    def attempt(alpha: float) -> float:
        if alpha not in means:
            losses = folds.losses(alpha, ChiSquare(0), position(alpha))
            assert losses is not None
            means[alpha] = folds.sample.mean(losses)
        return means[alpha]

    def best() -> float:
        least = min(means.values())
        return max(alpha for alpha, mean in means.items() if mean <= least * (1 + _TIE))

    if alphas is not None:
        for alpha in reversed(alphas):
            attempt(alpha)
        return best(), means

    strong, weak = _decades(objective)
    n_ties, last = 0, math.inf
    for decade in range(strong, weak - _MOST_DECADES_DOWN - 1, -1):
        mean = attempt(round_off(10.0**decade))
        n_ties, last = (n_ties + 1 if abs(mean - last) <= 10 * _TIE * mean else 0), mean
        passed = n_ties >= 2 or mean > min(means.values()) * (1 + _RISE)
        if (passed and decade <= weak) or is_exact(means):
            break
    for step in (0.5, 0.25):
        center = round(4 * math.log10(best())) / 4
        for side in (center + step, center - step):
            if decade < side < strong:
                attempt(round_off(10**side))
    return best(), means


def is_exact(means: dict[float, float]) -> bool:
    """Say whether some penalty leaves no held-out loss to speak of."""
    return min(means.values()) <= _EXACT * means[max(means)]


def position(alpha: float) -> float:
    """Return the coordinate along which fits are continued."""
    return math.log(alpha + 1e-300)


def _decades(objective: Objective) -> tuple[int, int]:
    """Return the powers of ten at which the penalty holds back all columns, and none.

    A ridge competes with the loss's curvature times a column's variance, and a lasso with the
    covariance of the loss's slope and the column.
    """
    data, sample, ratio = objective.data, objective.sample, objective.penalty.l1_ratio
    moments = data.gram(sample.all_shares, diagonal=True)
    squares, means = (moment[: data.n_features] for moment in moments)
    variances = squares if data.center is None else squares - np.square(means)
    variances = variances[variances > 1e-12 * squares + 1e-30 * variances.max()]
    zero = objective.plain().at_zero()
    slope_square = sample.mean(np.square(zero.slopes).mean(axis=0))
    if not (variances.size and slope_square and zero.value):
        return 0, 0
    ends = []
    if ratio < 1:
        curvature = slope_square / (2 * zero.value) / (1 - ratio)
        ends.append((30 * curvature * variances.sum(), 0.1 * curvature * variances.min()))
    if ratio > 0:
        slope = math.sqrt(slope_square) / ratio
        noise = math.sqrt(variances.min() / sample.size)
        ends.append((slope * math.sqrt(variances.max()), 3 * slope * noise))
    strong, weak = np.log10(np.min(ends, axis=0))
    return math.ceil(strong), math.floor(min(weak, strong))
