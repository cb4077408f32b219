"""Bounds on the least risk that any decision has, and on how far a chosen one is from it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from math import isfinite, isqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from riskbound.ambiguity import AmbiguitySet, ChiSquare, check_ambiguity
from riskbound.bounds import mean_bound, worst_case_bound
from riskbound.checks import (
    Floats,
    Indices,
    InputError,
    check_bounded,
    check_bounds,
    check_confidence_level,
    check_count,
    check_number,
    check_vector,
    refuse_dask,
)
from riskbound.results import Certificate, OptimalValueBound, RiskMinimum

_N_FOLDS = 5
_FEWEST_SCENARIOS = 10
# Each batch's decision is checked against those of so many batches before it.
_N_RIVALS = 2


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
        `minimize_risk`, whose `gap` is then allowed for. It must use no other scenarios.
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
    problem = _ScenarioProblem(solve, loss, scenarios, target, bounds, takes_set=radii is not None)
    level, n = check_confidence_level(confidence_level), problem.n_scenarios
    share = check_number(holdout, "holdout", low=0, high=1, open_low=True, open_high=True)
    count = 2 * isqrt(n) if n_batches is None else check_count(n_batches, "n_batches")
    if count > n:
        raise InputError(f"n_batches is {count:,}, but there are only {n:,} scenarios.")
    grid = None if radii is None else np.unique(check_vector(radii, "radii"))
    if grid is not None and grid[0] < 0:
        raise InputError(f"radii holds {grid[0]:g}; every value must be zero or more.")

    order = np.random.default_rng(random_state).permutation(n)
    n_held = min(max(round(share * n), 1), n - _N_FOLDS)
    held, training = order[:n_held], order[n_held:]
    chosen, risks = target, None
    if grid is not None:
        risks = np.array(
            [problem.cross_validate(training, target.resized(r)) for r in grid.tolist()]
        )
        chosen = target.resized(float(grid[risks.argmin()]))
    x = _decision(problem.solve(training, chosen))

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
    values = problem.optimal_values(order[: n - n % count].reshape(count, -1))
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


class _ScenarioProblem:
    """The user's two functions, on some of the scenarios at a time."""

    def __init__(
        self,
        solve: Callable[..., Any],
        loss: Callable[[Any, Any], ArrayLike],
        scenarios: Any,
        target: AmbiguitySet,
        bounds: Any,
        *,
        takes_set: bool,
    ) -> None:
        self._solve, self._loss, self._scenarios = solve, loss, scenarios
        self._target, self._takes_set = target, takes_set
        self.bounds, self.n_scenarios = check_bounds(bounds), _count(scenarios)
        if not all(map(isfinite, self.bounds)):
            raise InputError(
                f"bounds must be finite, as one rare scenario could otherwise decide the optimum; "
                f"got {self.bounds}. Clip the loss, or the scenarios, at limits fixed in advance."
            )
        if self.n_scenarios < _FEWEST_SCENARIOS:
            raise InputError(
                f"Give at least {_FEWEST_SCENARIOS} scenarios; got {self.n_scenarios}."
            )

    def solve(self, rows: Indices, ambiguity: AmbiguitySet) -> Any:
        some = _take(self._scenarios, rows)
        return self._solve(some, ambiguity) if self._takes_set else self._solve(some)

    def losses(self, x: Any, rows: Indices) -> Floats:
        name = "loss(x, scenarios)"
        values = check_vector(self._loss(x, _take(self._scenarios, rows)), name, n_rows=rows.size)
        low, high = self.bounds
        # A solver's rounding may leave a loss a hair outside its range.
        inside = values.clip(low, high)
        values = np.where(np.abs(values - inside) <= 1e-7 * (high - low), inside, values)
        return check_bounded(values, f"On some of the scenarios, {name}", self.bounds)[0]

    def risk(self, x: Any, rows: Indices) -> float:
        return self._target.worst_case(self.losses(x, rows)).value

    def cross_validate(self, rows: Indices, ambiguity: AmbiguitySet) -> float:
        """Return the risk of the pooled losses, each from a decision that did not see its row."""
        folds = np.arange(rows.size) % _N_FOLDS
        losses = [
            self.losses(_decision(self.solve(rows[folds != fold], ambiguity)), rows[folds == fold])
            for fold in range(_N_FOLDS)
        ]
        return self._target.worst_case(np.concatenate(losses)).value

    def optimal_values(self, batches: Indices) -> Floats:
        """Return each batch's least risk, or a little less. Refuse a `solve` that misses it."""
        (low, high), target = self.bounds, self._target
        values, rivals = np.empty(len(batches)), []
        for place, rows in enumerate(batches):
            solved = self.solve(rows, target)
            x = _decision(solved)
            values[place] = self.risk(x, rows)
            if isinstance(solved, RiskMinimum):
                radius = target.radius_at(rows.size)
                if solved.radius != radius or (
                    radius and solved.ambiguity != type(target).__name__
                ):
                    raise InputError(
                        f"solve minimised under {solved.ambiguity} with radius {solved.radius}, "
                        f"but the risk to bound is that of {target!r}. Give both the same "
                        "ambiguity; ChiSquare(0) is the mean loss."
                    )
                values[place] -= solved.gap
            for rival in rivals[-_N_RIVALS:]:
                if (other := self.risk(rival, rows)) < values[place] - 1e-5 * (high - low):
                    raise InputError(
                        f"solve does not minimise the risk under {target!r}, so no lower bound "
                        f"follows: on one batch its decision has risk {values[place]:.6g}, and "
                        f"another batch's has {other:.6g}. Give solve that set and the same loss."
                    )
            rivals.append(np.copy(x) if isinstance(x, np.ndarray) else x)
        return values.clip(low, high)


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


def _decision(solved: Any) -> Any:
    x = solved.x if isinstance(solved, RiskMinimum) else solved
    if x is None:
        raise InputError("solve returned None. It must return the decision.")
    return x.copy() if isinstance(x, np.ndarray) else x


def _count(scenarios: Any) -> int:
    refuse_dask(scenarios, "scenarios")
    if isinstance(scenarios, tuple | Mapping):
        parts = scenarios.values() if isinstance(scenarios, Mapping) else scenarios
        counts = {_count(part) for part in parts}
        if len(counts) != 1:
            raise InputError(f"The parts of scenarios must be equally long; got {sorted(counts)}.")
        return counts.pop()
    if isinstance(scenarios, list):
        return len(scenarios)
    if not getattr(scenarios, "shape", ()):
        raise TypeError(
            "scenarios must be an array, a data frame or a list with a row for each scenario, or "
            f"a tuple or dict of those; got {scenarios!r:.60}."
        )
    return int(scenarios.shape[0])


def _take(scenarios: Any, rows: Indices) -> Any:
    if isinstance(scenarios, Mapping):
        return {name: _take(part, rows) for name, part in scenarios.items()}
    if isinstance(scenarios, tuple):
        return tuple(_take(part, rows) for part in scenarios)
    if isinstance(scenarios, list):
        return [scenarios[row] for row in rows]
    return getattr(scenarios, "iloc", scenarios)[rows]
