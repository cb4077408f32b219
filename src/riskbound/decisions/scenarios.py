"""A user's solver and loss, applied to some of the scenarios at a time."""

import copy
from collections.abc import Callable, Mapping
from math import inf, isfinite
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from riskbound.ambiguity import AmbiguitySet
from riskbound.checks import (
    Floats,
    Indices,
    InputError,
    check_bounds,
    check_vector,
    refuse_dask,
)
from riskbound.results import RiskMinimum

N_FOLDS = 5
_FEWEST_SCENARIOS = 10
# Each batch's decision is checked against the chosen one, and those of so many batches before it.
_N_RIVALS = 2


class ScenarioProblem:
    """Calls the two functions and checks what they return. `target` defines the risk."""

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

    def decide(self, rows: Indices, ambiguity: AmbiguitySet) -> Any:
        """Return the decision that some scenarios lead to."""
        return _decision(self._solved(rows, ambiguity))

    def _solved(self, rows: Indices, ambiguity: AmbiguitySet) -> Any:
        some = _take(self._scenarios, rows)
        return self._solve(some, ambiguity) if self._takes_set else self._solve(some)

    def losses(self, x: Any, rows: Indices) -> Floats:
        """Return a decision's losses, checked against their range."""
        name = "loss(x, scenarios)"
        given, (low, high) = self._loss(x, _take(self._scenarios, rows)), self.bounds
        # The rows are shuffled, so a place among them would tell the user nothing.
        if np.size(given) == rows.size:
            values = np.asarray(given, dtype=np.float64).ravel()
            # A solver's rounding may leave a loss a hair outside its range.
            if not (inside := np.abs(values - values.clip(low, high)) <= 1e-7 * (high - low)).all():
                place = inside.argmin()
                raise InputError(
                    f"{name} is {values[place]:g} for scenario {rows[place]:,} (counting from 0), "
                    f"outside bounds={self.bounds}. They must hold the loss of every allowed "
                    "decision in every possible scenario."
                )
        return check_vector(given, name, n_rows=rows.size).clip(low, high)

    def _risk(self, x: Any, rows: Indices) -> float:
        return self._target.worst_case(self.losses(x, rows)).value

    def cross_validate(self, rows: Indices, ambiguity: AmbiguitySet) -> float:
        """Return the risk of the pooled losses, each from a decision that did not see its row."""
        folds = np.arange(rows.size) % N_FOLDS
        losses = [
            self.losses(self.decide(rows[folds != fold], ambiguity), rows[folds == fold])
            for fold in range(N_FOLDS)
        ]
        return self._target.worst_case(np.concatenate(losses)).value

    def optimal_values(self, batches: Indices, chosen: Any) -> Floats:
        """Return each batch's least risk, or less. Refuse a `solve` that is seen to miss it."""
        (low, high), target = self.bounds, self._target
        values = np.empty(len(batches))
        rivals: list[Any] = []
        for place, rows in enumerate(batches):
            solved = self._solved(rows, target)
            x = _decision(solved)
            values[place] = self._risk(x, rows)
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
                # A search that stopped short knows only how far the decisions near it could gain.
                values[place] -= solved.gap if solved.converged or solved.gap_is_proved else inf
            for rival in [chosen, *rivals[-_N_RIVALS:]]:
                if (other := self._risk(rival, rows)) < values[place] - 1e-5 * (high - low):
                    raise InputError(
                        f"solve does not minimise the risk under {target!r}, so no lower bound "
                        f"follows: on one batch its decision has risk {values[place]:.6g}, and "
                        f"another of its own has {other:.6g}. Give solve that set and this loss."
                    )
            rivals.append(x)
        return values.clip(low, high)


def _decision(solved: Any) -> Any:
    x = solved.x if isinstance(solved, RiskMinimum) else solved
    if x is None:
        raise InputError("solve returned None. It must return the decision.")
    # A solver may return the same model or variable each time, and overwrite it at the next.
    return copy.deepcopy(x)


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
        return getattr(scenarios, "_make", tuple)(_take(part, rows) for part in scenarios)
    if isinstance(scenarios, list):
        return [scenarios[row] for row in rows]
    return getattr(scenarios, "iloc", scenarios)[rows]
