"""The finite-sample radius of a plain fit to bounded rows."""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from riskbound.checks import EPSILON, Floats, InputError, check_number
from riskbound.geometry.finite import mean_norm_bound, shrink
from riskbound.geometry.inputs import items_of, require_within
from riskbound.geometry.norms import norm, squared_norms
from riskbound.geometry.radius import Radius, proved

from .models import FittedObjective


class LossBounds(NamedTuple):
    """Bounds on a row's norm and on the loss's derivatives.

    The slope is at most `slope` + `growth`·‖θ‖, and the curvature at most `curvature`.
    """

    row: float
    slope: float
    growth: float
    curvature: float
    statement: str


def read_limits(
    objective: FittedObjective, X: Floats, x_bound: object, y_bound: object
) -> LossBounds:
    """Check the stated bounds against the data, and that a proof covers the objective."""
    if objective.ambiguity is not None:
        raise InputError(
            "x_bound asks for a finite-sample radius, which is proved only for plain averages. "
            "Fit with ambiguity=ChiSquare(0), or leave out x_bound for the asymptotic radius."
        )
    loss = objective.loss
    # Where the slope has no bound, the proof also needs the curvature to be constant.
    curvature, is_lipschitz = loss.largest_curvature, loss.lipschitz < math.inf
    if curvature == math.inf:
        raise InputError(
            "x_bound asks for a finite-sample radius, which is proved only for the squared, Huber "
            "and two-class logistic losses. Leave out x_bound for the asymptotic radius."
        )
    if is_lipschitz != (y_bound is None):
        raise InputError("Give y_bound with x_bound for the squared loss, and for no other loss.")
    longest = check_number(x_bound, "x_bound", low=0, open_low=True)
    require_within(np.sqrt(squared_norms(X)), longest, items_of("X"), "norm", "x_bound")
    row = math.hypot(longest, objective.has_intercept)
    statement = f"every possible row has norm at most {longest:g}"
    if is_lipschitz:
        return LossBounds(row, loss.lipschitz, 0, curvature, statement)
    largest = check_number(y_bound, "y_bound", low=0, open_low=True)
    require_within(np.abs(objective.targets), largest, items_of("y"), "size", "y_bound")
    return LossBounds(
        row, largest, row, curvature, f"{statement} and a target of size at most {largest:g}"
    )


def bounded_radius(
    objective: FittedObjective, design: Floats, limits: LossBounds, delta: float
) -> Radius:
    """Return the largest error r at which r·curvature(r) can be matched by the gradient's noise."""
    n, fitted = len(design), objective.coefficients[0]
    scores = objective.coefficients @ design.T
    slopes = objective.loss.evaluate(scores, objective.targets)[1][0]
    lengths = np.sqrt(squared_norms(design))
    at_fit, typical = norm(slopes * lengths) / math.sqrt(n), norm(lengths) / math.sqrt(n)
    drift = math.sqrt(_eigenvalues(design, lengths**2)[-1]) * limits.curvature
    # At the truth the mean gradient is minus a subgradient of the penalty.
    penalty_slope = (
        math.inf if objective.ridge else objective.lasso * math.sqrt(objective.penalised.sum())
    )
    leftover, size = _least_subgradient(objective, slopes @ design / n), norm(fitted)
    ridge = objective.ridge * objective.penalised

    def noise(error: float) -> float:
        slope = limits.slope + limits.growth * (size + error)
        rms, longest = min(at_fit + drift * error, slope * typical), limits.row * slope
        return mean_norm_bound(rms, longest + min(penalty_slope, longest), n, delta) + leftover

    def least_gradient(error: float) -> float:
        reach = np.maximum(error * lengths, 1e-300)
        ends = [
            objective.loss.evaluate(scores + h, objective.targets)[1][0] for h in (reach, -reach)
        ]
        secants = np.minimum(ends[0] - slopes, slopes - ends[1]) / reach
        values = _eigenvalues(design, secants, ridge)
        return error * float(values[0] - 8 * EPSILON * values[-1])

    # This far out, either the noise has stopped growing or the gradient grows faster than it.
    # So an error that is ruled out here is ruled out beyond, and no bound on the truth is needed.
    start = 1e6 * (size + limits.slope / typical) if typical else 0.0
    if not least_gradient(start) > noise(start):
        return proved(math.inf, "empirical Bernstein", limits.statement)
    constant = least_gradient(start) / start

    def bound(error: float) -> float:
        needed = noise(error)
        if limits.growth:
            return needed / constant
        if least_gradient(error) <= needed:
            return error
        return float(brentq(lambda r: least_gradient(r) - needed, 0, error, rtol=1e-7)) * (1 + 1e-6)

    return proved(shrink(bound, start), "empirical Bernstein", limits.statement)


def _eigenvalues(design: Floats, weights: Floats, ridge: Floats | float = 0.0) -> Floats:
    gram = design.T @ (design * weights[:, None]) / len(design)
    return np.asarray(np.linalg.eigvalsh(gram + ridge * np.eye(len(gram))))


def _least_subgradient(objective: FittedObjective, gradient: Floats) -> float:
    """Return how far the fit is from meeting its optimality condition."""
    fitted, lasso = objective.coefficients[0], objective.lasso * objective.penalised
    total = gradient + objective.ridge * objective.penalised * fitted + lasso * np.sign(fitted)
    return norm(np.maximum(np.abs(total) - lasso * (fitted == 0), 0))
