"""Solve a positive definite system that is known only by its products."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from riskbound.checks import Floats

from . import constants

Operator: TypeAlias = Callable[[Floats], Floats]


class IterativeSolution(NamedTuple):
    """The solution, the norm of its residual, and the number of products that it took."""

    x: Floats
    residual: float
    n_products: int


def conjugate_gradients(
    times: Operator,
    target: Floats,
    accuracy: float,
    *,
    precondition: Operator = np.copy,
    max_products: int = constants.MOST_PRODUCTS,
) -> IterativeSolution:
    """Solve ``times(x) = target``, until the residual is `accuracy` times the target.

    The arrays may have any shape. `precondition` applies an approximate inverse P and returns a
    new array; a residual r is then measured as √(r·Pr). The search also ends after
    `max_products`, or at a direction that has no positive curvature.
    """
    x, direction = np.zeros_like(target), precondition(target)
    squared_norm = float(np.vdot(target, direction))
    if not squared_norm > 0:
        return IterativeSolution(x, 0.0, 0)
    # A target of unit norm cannot underflow if the products are taken in single precision.
    norm = math.sqrt(squared_norm)
    residual, direction = target / norm, direction / norm
    squared_residual, n_products = 1.0, 0
    while n_products < max_products:
        product = times(direction)
        n_products += 1
        curvature = float(np.vdot(direction, product))
        if not curvature > 0:
            break
        x += squared_residual / curvature * direction
        residual -= squared_residual / curvature * product
        preconditioned = precondition(residual)
        squared_residual, previous = float(np.vdot(residual, preconditioned)), squared_residual
        if squared_residual <= accuracy**2:
            break
        direction *= squared_residual / previous
        direction += preconditioned
    return IterativeSolution(x * norm, math.sqrt(max(squared_residual, 0)) * norm, n_products)
