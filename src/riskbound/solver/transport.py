"""Fit under a set that moves the features, as the plain fit with one more penalty.

With M the mean loss and N = radius × the loss's `growth` × the coefficients' dual norm, the worst
case is M + N at order 1. At order 2 it is (√M + N)², which is the least value of M/θ + N²/(1 − θ)
over θ in (0, 1). That is convex in θ and the coefficients together, so θ is found by a search.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from riskbound.ambiguity.roots import rising_root
from riskbound.checks import Floats

from .fit import Fit, as_model, as_params
from .norm_term import NormTerm
from .objective import Objective

# Given a plain objective, a tolerance and a model to start from, returns its fit.
PlainFit = Callable[[Objective, float, tuple[Floats, Floats] | None], Fit]

# The odds θ/(1 − θ) are searched within this factor of one, past which rounding hides θ's effect.
_LOG_ODDS_LIMIT = 36.0


def fit_with_transport(
    objective: Objective,
    fit_plain: PlainFit,
    *,
    classify: bool,
    tol: float,
    start: tuple[Floats, Floats] | None,
) -> Fit:
    """Minimise an objective whose set has a `dual_norm`, and whose loss has a `growth`."""
    plain, ambiguity, growth = objective.plain(), objective.ambiguity, objective.loss.growth
    radius, norm = ambiguity.radius_at(objective.sample.size), ambiguity.dual_norm
    assert growth is not None
    assert norm is not None
    if not radius:
        return fit_plain(plain, tol, start)
    order, term = growth.order, NormTerm(radius * growth.rate, norm, 1)

    def measured(fit: Fit) -> Fit:
        """Turn a fit whose `risk` is the mean loss into one of the whole objective."""
        risk = (fit.risk ** (1 / order) + term.value(fit.coef)) ** order
        return replace(fit, risk=risk, objective=risk + plain.penalty.value(fit.coef))

    if order == 1:
        fit = measured(fit_plain(replace(plain, penalty=plain.penalty.plus(term)), tol, start))
    else:
        fit = _search_share(plain, term, fit_plain, measured, tol, start)

    # Where the optimum has no coefficients, a search may only have come close to that.
    params = as_params(plain, fit.coef, fit.intercept).copy()
    plain.penalty.coef(params)[...] = 0
    flat = plain.at(params)
    if flat.value > fit.objective * (1 + 1e-14):
        return fit
    coef, intercept = as_model(plain, params)
    fit = replace(fit, coef=coef, intercept=intercept, scores=flat.scores)
    fit = replace(fit, objective=flat.value, risk=flat.value)
    if not classify or fit.status != "converged":
        return fit
    if plain.loss.has_kink:
        return replace(fit, status="collapsed")  # A kink has many slopes, so no limit follows.
    sizes = np.abs(plain.penalty.coef(plain.gradient(flat))).ravel()
    pull = term.dual_length(np.maximum(sizes - plain.penalty.lasso, 0))
    limit = pull / (growth.rate * order * flat.value ** (1 - 1 / order))
    return replace(fit, status="collapsed", collapse_radius=min(limit, radius))


def _search_share(
    plain: Objective,
    term: NormTerm,
    fit_plain: PlainFit,
    measured: Callable[[Fit], Fit],
    tol: float,
    start: tuple[Floats, Floats] | None,
) -> Fit:
    """Find the odds θ/(1 − θ) that equal √M/N at their own fit. The gap is an estimate."""
    fits: list[Fit] = []
    last: tuple[float, float] | None = None

    def excess(log_odds: float) -> tuple[float, float]:
        nonlocal last
        odds = math.exp(log_odds)
        share, penalty = odds / (1 + odds), plain.penalty
        penalty = replace(penalty, ridge=share * penalty.ridge, lasso=share * penalty.lasso)
        penalty = penalty.plus(NormTerm(odds * term.weight**2, term.norm, 2))
        guess = (fits[-1].coef, fits[-1].intercept) if fits else start
        inner = fit_plain(replace(plain, penalty=penalty), tol / 100, guess)
        fit, root, moved = measured(inner), math.sqrt(inner.risk), term.value(inner.coef)
        value = log_odds + math.log(moved + 1e-300) - math.log(root + 1e-300)
        slope = 1.0 if last is None else (value - last[1]) / (log_odds - last[0])
        # The tangent in θ falls this far on the way to the secant's root, or to the end.
        ahead = -value / slope if slope > 0 else -math.copysign(math.inf, value)
        next_odds = math.exp(np.clip(log_odds + ahead, -200, 200))
        tangent = abs((root / odds) ** 2 - moved**2) * (1 + odds)
        fall = tangent * abs(next_odds - odds) / (1 + next_odds) if moved else 0.0
        lowest = inner.objective / share - fall if moved else fit.objective
        gap = inner.gap / share + max(fit.objective - lowest, 0.0)
        fits.append(replace(fit, gap=gap, gap_is_proved=False))
        allowed = tol * fit.objective * (0.01 if last is None else 0.3)
        # Once the fits' own rounding is most of the gap, no other θ will show a smaller one.
        done = gap <= max(allowed, 1.5 * inner.gap / share) or inner.status == "out of steps"
        last = log_odds, value
        if done or abs(log_odds) >= _LOG_ODDS_LIMIT:
            return 0.0, slope
        # Near an end the gap falls as fast as θ nears it, and going further only costs digits.
        return value, max(slope, abs(value) / (1 + math.log(gap / (allowed + 1e-300))))

    first = np.clip(_first_log_odds(plain, term), -_LOG_ODDS_LIMIT / 2, _LOG_ODDS_LIMIT / 2)
    rising_root(excess, float(first), reach=3.0, high=_LOG_ODDS_LIMIT, tolerance=0.0)
    fit = replace(min(fits, key=lambda fit: fit.gap), n_iter=sum(fit.n_iter for fit in fits))
    if fits[-1].status == "out of steps":
        return replace(fit, status="out of steps")
    # Near an exact fit θ is tiny, and dividing by it magnifies the fits' rounding.
    met = fit.gap <= tol * fit.objective + 1e-12 * plain.at_zero().value
    return replace(fit, status="converged" if met else "stalled")


def _first_log_odds(plain: Objective, term: NormTerm) -> float:
    """Guess that the features explain half of the loss, and that they spread as their sum does."""
    ones = np.zeros(plain.shape)
    plain.penalty.coef(ones)[...] = 1 / math.sqrt(plain.data.n_features)
    scores = plain.scores(ones)
    square = plain.parts.total(lambda: plain.sample.mean(np.square(scores[0])))
    return math.log(square + 1e-300) / 2 - math.log(term.value(plain.penalty.coef(ones)))
