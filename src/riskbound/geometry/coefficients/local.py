"""The asymptotic radius of a linear model, and the rules on when to trust it."""

import math

import numpy as np

from riskbound.ambiguity import KL
from riskbound.checks import Floats, name_row
from riskbound.geometry.asymptotic import FEWEST_OBSERVATIONS, effective_size
from riskbound.geometry.norms import EPSILON, norm, squared_norms
from riskbound.geometry.radius import Radius, untrusted
from riskbound.geometry.sandwich import SINGULAR_HESSIAN, invert_hessian, smooth_radius

from .derivatives import Derivatives
from .lasso import LocalLasso
from .models import Objective

_MOST_LEVERAGE = 0.9
_FEWEST_DRIVERS = 8


class LocalModel:
    """The objective to second order about the fit. `residual` is the way to its minimum."""

    def __init__(self, objective: Objective, design: Floats) -> None:
        self.ambiguity = objective.ambiguity
        self.derivatives = derivatives = Derivatives(objective, design)
        self.inverse = invert_hessian(derivatives.hessian) if derivatives.is_smooth else None
        self.lasso, self.residual = None, math.inf
        if self.inverse is None:
            return
        step = self.inverse @ derivatives.gradient
        if objective.lasso:
            self.lasso = LocalLasso(objective, derivatives)
            step = self.lasso.minimiser - objective.coefficients[0]
        self.residual = norm(step) + 64 * EPSILON * norm(objective.coefficients)

    def radius(self, level: float, rng: np.random.Generator) -> Radius:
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
        leverages = derivatives.leverages(self.inverse)
        if not self.lasso and leverages.max() > _MOST_LEVERAGE:
            return untrusted(
                f"{name_row(leverages.argmax())} all but decides part of the fit by itself, so the "
                "data do not show that part's noise"
            )
        if not self.lasso and _count(leverages) < 2.5 * needed:
            return untrusted(f"the Hessian rests on only about {_count(leverages):.0f} rows")
        # A fit leans towards its own rows, and hides their errors. In a plain fit the root of
        # this factor undoes that on average; a robust one needs the whole, as in the jackknife.
        influence = derivatives.influence
        factors = 1 / (1 - np.minimum(leverages, _MOST_LEVERAGE))
        influence = influence * factors[:, None] ** (0.5 if self.ambiguity is None else 1)
        # KL's weights grow exponentially, so the influence may have no finite variance.
        is_tilted = isinstance(self.ambiguity, KL)
        if is_tilted and _count(squared_norms(influence @ self.inverse)) < _FEWEST_DRIVERS:
            return untrusted(
                "a handful of rows with large losses make up most of the error's variance, which "
                "therefore cannot be estimated"
            )
        if self.lasso:
            return self.lasso.radius(influence, level, rng)
        return smooth_radius(influence, self.inverse, level, rng)


def _count(contributions: Floats) -> float:
    """Return how many equal contributions would be as concentrated as these."""
    total = contributions.sum()
    return effective_size(contributions / total) if total > 0 else math.inf
