"""Choose the radius with the lightest held-out tail, within a budget on the mean."""

import math
from typing import NamedTuple

import numpy as np

from riskbound.ambiguity import CVaR
from riskbound.checks import Floats
from riskbound.solver import Objective

from .folds import HeldOutLosses
from .radii import position, round_off

# The folds' fits are inexact, and a radius that changes nothing must not win by their errors.
_LEAST_GAIN = 1e-3


class Trial(NamedTuple):
    """A radius, its held-out losses, and their paired standard errors against the plain model."""

    radius: float
    mean: float
    tail: float
    mean_error: float
    tail_error: float
    within_budget: bool


def search_radius(
    objective: Objective,
    folds: HeldOutLosses,
    alpha: float,
    radii: list[float] | None,
    *,
    mean_budget: float,
    tail: CVaR,
) -> list[Trial]:
    """Return the trials in order of radius, from 0 to the last before a fold collapses.

    Without `radii`, go up by half decades until the budget is passed, then bisect twice.
    """
    kind, data = objective.ambiguity, objective.data
    trials: list[Trial] = []
    plain: list[Floats] = []
    # A tail of one row shows no spread, so any gain in it would pass for certain.
    tail_has_spread = round(tail.share * folds.size, 6) >= 2

    def attempt(radius: float) -> Trial | None:
        losses = folds.losses(alpha, kind.resized(radius), position(radius))
        if losses is None:
            return None
        worst = tail.maximise(losses, folds.sample)
        # The tail is a constant plus the mean of these, and to first order errs as that mean does.
        terms = np.maximum(losses - worst.threshold, 0) / tail.share
        if not plain:
            plain.extend([losses, terms])
            trials.append(Trial(radius, folds.sample.mean(losses), worst.value, 0.0, 0.0, True))
            return trials[0]
        # Spending the whole budget on these rows would overspend it on new ones.
        excess = losses - (1 + mean_budget) * plain[0]
        errors = (
            folds.standard_error(excess),
            folds.standard_error(terms - plain[1]) if tail_has_spread else math.inf,
        )
        within = folds.sample.mean(excess) + errors[0] <= 0
        trials.append(Trial(radius, folds.sample.mean(losses), worst.value, *errors, within))
        return trials[-1]

    attempt(0.0)
    within, beyond = 0.0, None
    # With more columns than rows, the last radius ties the largest losses, which is slow to fit.
    coarse = kind.default_radii()[2 : -1 if data.n_features > data.n_rows else None : 2]
    for radius in coarse if radii is None else filter(None, radii):
        trial = attempt(radius)
        if trial is None:
            break
        if radii is None and not trial.within_budget:
            beyond = radius
            break
        within = radius
    for _ in range(2):
        if beyond is None:
            break
        middle = round_off(math.sqrt(within * beyond) or beyond / 10)
        trial = attempt(middle)
        fits = trial is not None and trial.within_budget
        within, beyond = (middle, beyond) if fits else (within, middle)
    return sorted(trials)


def choose_radius(trials: list[Trial]) -> tuple[Trial, Trial]:
    """Return the trial with the lightest tail within the budget, and the one to use."""
    plain = trials[0]
    lightest = min((trial for trial in trials if trial.within_budget), key=lambda trial: trial.tail)
    clear = plain.tail - lightest.tail > max(lightest.tail_error, _LEAST_GAIN * plain.tail)
    return lightest, lightest if clear else plain
