"""The asymptotic radius of a linear model, and the rules on when to trust it."""

import math

import numpy as np

from riskbound.checks import EPSILON, Floats, name_row
from riskbound.geometry.asymptotic import (
    FEWEST_OBSERVATIONS,
    count_contributors,
    count_replicates,
    replicate_radius,
    sum_radius,
)
from riskbound.geometry.norms import in_safe_units, norm, norms, squared_norms
from riskbound.geometry.observations import Observations, effective_size
from riskbound.geometry.radius import Radius, untrusted
from riskbound.geometry.sandwich import DRAWS_PER_PARAMETER, SINGULAR_HESSIAN, invert_hessian

from .balance import BalancedIntercept
from .derivatives import Derivatives
from .lasso import LocalLasso
from .models import FittedObjective

_MOST_LEVERAGE = 0.9


class LocalModel:
    """The objective to second order about the fit. `residual` is the way to its minimum."""

    def __init__(
        self, objective: FittedObjective, design: Floats, balance: BalancedIntercept | None = None
    ) -> None:
        self.balance, objective = balance, balance.objective if balance else objective
        self.derivatives = derivatives = Derivatives(objective, design)
        self.inverse = invert_hessian(derivatives.hessian) if derivatives.is_smooth else None
        self.lasso, self.residual = None, math.inf
        if self.inverse is None:
            return
        step = self.inverse @ derivatives.gradient
        if objective.lasso:
            self.lasso = LocalLasso(objective, derivatives)
            if (minimiser := self.lasso.solve(derivatives.gradient[None])) is None:
                self.inverse = None
                return
            self.minimiser = minimiser[0]
            step = self.minimiser - objective.coefficients[0]
        if balance:
            step = balance.errors(step[None], np.zeros(1))
        self.residual = norm(step) + 64 * EPSILON * norm(objective.coefficients)

    def radius(self, sample: Observations, level: float, rng: np.random.Generator) -> Radius:
        """Return the radius, or the reason for none."""
        derivatives = self.derivatives
        if not derivatives.is_smooth:
            return untrusted("the worst case rests on tied losses, where it has a kink")
        size, needed = effective_size(derivatives.weights), len(derivatives.hessian)
        if size < FEWEST_OBSERVATIONS * needed:
            return untrusted(
                f"the worst case has the weight of {size:,.0f} rows, and {needed:,} coefficients "
                f"need {FEWEST_OBSERVATIONS * needed:,}"
            )
        if self.inverse is None:
            return SINGULAR_HESSIAN
        # A unit's total overstates its leverage in any one direction, which errs on the safe side.
        leverages = sample.totals(derivatives.leverages(self.inverse))
        if not self.lasso and (refusal := _too_concentrated(leverages, needed, sample)):
            return refusal
        # A fit leans towards its own rows, and hides their errors. The jackknife undoes that.
        factors = 1 / (1 - np.minimum(leverages, _MOST_LEVERAGE))
        influence = derivatives.influence
        if self.balance:
            influence = np.column_stack([influence, self.balance.noise])
        influence, n = sample.totals(influence), len(sample.weights)
        if not self.lasso:
            errors = self._balanced(influence[:, :needed] @ self.inverse, influence)
            errors *= factors[:, None]
            return sum_radius(errors, 1 / n, sample, level, rng)
        influence = influence * factors[:, None]
        # Shift the gradient by its own noise. A sandwich would give zero for an all-zero fit.
        factor = np.asarray(np.linalg.qr(influence, mode="r")) / n
        shifts = rng.standard_normal((count_replicates(level), len(factor))) @ factor
        solutions = self.lasso.solve(derivatives.gradient + shifts[:, :needed])
        if solutions is None:
            return SINGULAR_HESSIAN
        errors = self._balanced(self.minimiser - solutions, shifts)
        # A coefficient that stays at zero adds no error, however rare its column's values are.
        moving = np.flatnonzero(np.mean(solutions != 0, axis=0) > 1 - level)
        block, inverse = np.ix_(moving, moving), np.zeros_like(self.inverse)
        inverse[block] = np.linalg.inv(derivatives.hessian[block])
        leverages = sample.totals(derivatives.leverages(inverse))
        if refusal := _too_concentrated(leverages, moving.size, sample):
            return refusal
        squares = squared_norms(in_safe_units(influence[:, moving] @ inverse[block])[0])
        return replicate_radius(norms(errors), squares, sample, level)

    def _balanced(self, errors: Floats, noise: Floats) -> Floats:
        return self.balance.errors(errors, noise[:, -1]) if self.balance else errors


def _too_concentrated(leverages: Floats, n_free: int, sample: Observations) -> Radius | None:
    """Return the vacuous radius if a few draws decide some of the `n_free` coefficients."""
    if leverages.max() > _MOST_LEVERAGE:
        place = leverages.argmax()
        culprit = name_row(place)
        if sample.units is not None:
            culprit = f"the unit of {name_row((sample.units == place).argmax())}"
        return untrusted(
            f"{culprit} all but decides part of the fit by itself, so the data do not show "
            "that part's noise"
        )
    if (count := count_contributors(leverages)) < DRAWS_PER_PARAMETER * n_free:
        noun = "rows" if sample.units is None else "units"
        return untrusted(f"the Hessian rests on only about {count:.0f} {noun}")
    return None
