"""Bounds on the least risk that any decision has, and on how far a chosen one is from it."""

from collections.abc import Callable
from dataclasses import replace
from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from riskbound.ambiguity import AmbiguitySet, ChiSquare, check_ambiguity
from riskbound.bounds import mean_bound, worst_case_bound
from riskbound.checks import (
    InputError,
    check_confidence_level,
    check_count,
    check_number,
    check_vector,
)
from riskbound.results import Certificate, OptimalValueBound

from .scenarios import N_FOLDS, ScenarioProblem


def optimal_value_bound(
    solve: Callable[..., Any],
    loss: Callable[[Any, Any], ArrayLike],
    scenarios: Any,
    ambiguity: AmbiguitySet | None = None,
    *,
    bounds: tuple[float, float],
    radii: ArrayLike | None = None,
    holdout: float = 0.5,
    n_batches: int | None = None,
    confidence_level: float = 0.95,
    random_state: int | np.random.Generator = 0,
) -> OptimalValueBound:
    """Choose a decision, bound its risk from above, and bound every decision's from below.

    The decision comes from some of the scenarios, and the upper bound from the rest. The lower
    bound comes from the optimal values of disjoint batches, which are on average too low (Mak,
    Morton and Wood). Both hold together at any sample size, for independent scenarios.

    Parameters
    ----------
    solve : callable
        ``solve(scenarios)`` returns a decision that minimises their risk, or the result of
        `minimize_risk`, whose `gap` is then allowed for. It must use no other scenarios. The
        decision is copied, so it may be a model that `solve` fits again each time.
    loss : callable
        ``loss(x, scenarios)`` returns one value for each scenario.
    scenarios : array, data frame, or a tuple or dict of them
        Independent draws, one in each row. The functions get some rows, in the same form.
    ambiguity : ChiSquare, CVaR or KL, optional
        The risk is the worst case over this set, whose radius must not depend on the number of
        scenarios. With None it is the mean loss, as with `ChiSquare(0)`.
    bounds : (low, high)
        The range of the loss, for any allowed decision and scenario. Both ends must be finite.
    radii : array-like, optional
        Radii at which to try choosing the decision, for a set of the same kind (`ChiSquare` if
        that is None). Five-fold cross-validation picks the one of least risk, without the
        held-out scenarios. `solve` is then always called as ``solve(scenarios, ambiguity)``.
        The radius of `CVaR` is 1/share − 1.
    holdout : float
        The share of the scenarios that is kept for the upper bound.
    n_batches : int, optional
        By default twice the square root of the number of scenarios. Fewer batches cost more
        sampling error, and smaller ones have lower optimal values. Choose before seeing results.
    confidence_level : float
    random_state : int or Generator
        Shuffles the scenarios.

    Returns
    -------
    OptimalValueBound

    Examples
    --------
    >>> draws = np.random.default_rng(0).random(10_000)
    >>> found = optimal_value_bound(np.median, lambda x, s: abs(s - x), draws, bounds=(0, 1))
    >>> print(f"{found.lower:.3f} < 0.25 < {found.upper:.3f}")
    0.240 < 0.25 < 0.254
    """
    target = _check_target(ambiguity)
    problem = ScenarioProblem(solve, loss, scenarios, target, bounds, takes_set=radii is not None)
    level, n = check_confidence_level(confidence_level), problem.n_scenarios
    share = check_number(holdout, "holdout", low=0, high=1, open_low=True, open_high=True)
    count = 2 * isqrt(n) if n_batches is None else check_count(n_batches, "n_batches")
    if count > n:
        raise InputError(f"n_batches is {count:,}, but there are only {n:,} scenarios.")
    grid = None if radii is None else np.unique(check_vector(radii, "radii"))
    if grid is not None and grid[0] < 0:
        raise InputError(f"radii holds {grid[0]:g}; every value must be zero or more.")

    order = np.random.default_rng(random_state).permutation(n)
    n_held = min(max(round(share * n), 1), n - N_FOLDS)
    held, training = order[:n_held], order[n_held:]
    chosen, risks = target, None
    if grid is not None:
        risks = np.array(
            [problem.cross_validate(training, target.resized(r)) for r in grid.tolist()]
        )
        chosen = target.resized(float(grid[risks.argmin()]))
    x = problem.decide(training, chosen)

    each_level = (1 + level) / 2
    options: dict[str, Any] = {"bounds": problem.bounds, "confidence_level": each_level}
    losses = problem.losses(x, held)
    if target.radius_at(n) == 0:
        above, risk = mean_bound(losses, **options), "mean loss"
    else:
        above = worst_case_bound(losses, target, reference=problem.losses(x, training), **options)
        share_text = (
            target.worst_share and f"mean loss over the worst {100 * target.worst_share:g}%"
        )
        risk = share_text or f"worst-case mean loss under {target!r}"
    values = problem.optimal_values(order[: n - n % count].reshape(count, -1), x)
    below = mean_bound(values, side="lower", **options)

    def worded(claim: Certificate, name: str, *assumptions: str) -> Certificate:
        low, high = problem.bounds
        shared = (
            "the scenarios are independent draws from one population",
            f"every allowed decision's loss lies between {low:g} and {high:g}",
        )
        named = replace(claim, target=name, measure=name, assumptions=shared + assumptions)
        return replace(named, confidence_level=level, n_claims=2)

    return OptimalValueBound(
        x=x,
        decision=worded(
            above, f"the decision's {risk}", "solve uses only the scenarios it is given"
        ),
        optimum=replace(
            worded(below, f"the least {risk} of any decision", "solve minimises each batch's risk"),
            sampled="unit",
            note=f"Each unit is a batch of {n // count:,} scenarios.",
        ),
        radius=chosen.radius_at(n),
        radii=grid,
        validated_risk=risks,
    )


def _check_target(ambiguity: AmbiguitySet | None) -> AmbiguitySet:
    target = ChiSquare(0) if ambiguity is None else check_ambiguity(ambiguity)
    if not target.is_concave:
        raise InputError(
            f"Under {target!r} a batch's optimal value is not on average below the population's, "
            "so it gives no lower bound. Use ChiSquare, KL or CVaR, or bound one decision's risk "
            "with worst_case_bound."
        )
    if target.radius_at(1) != target.radius_at(2):
        raise InputError(
            f"The radius of {target!r} depends on the number of scenarios, so it defines no risk "
            "of the population. Give a radius, as in ChiSquare(0.1), or None for the mean loss."
        )
    return target
