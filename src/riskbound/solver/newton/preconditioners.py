"""Cheap stand-ins for the inverse of a Hessian that is too large to form."""

import numpy as np

from riskbound.checks import Floats
from riskbound.solver import constants
from riskbound.solver.arrays import diagonal_of
from riskbound.solver.conjugate_gradients import Operator
from riskbound.solver.objective import Objective

from .inverse_hessian import Cholesky, reciprocal


class Diagonal:
    """Scales each feature by its curvature about its own mean, so offsets do no harm."""

    def __init__(self, objective: Objective, curvatures: Floats) -> None:
        data, width = objective.data, objective.data.n_features
        squares, sums = data.parts.total(lambda: data.gram(curvatures, diagonal=True))
        self.spreads, self.means, self.total = squares[:width], None, 0.0
        if data.center is not None:
            self.total = max(float(sums[-1]), 1e-300)
            self.means = sums[:width] / self.total
            self.spreads = np.maximum(
                self.spreads - self.total * self.means**2, 1e-14 * self.spreads
            )
        self.ridge = objective.penalty.ridge

    def inverse(self, extra_ridge: float = 0.0, free: Floats | None = None) -> Operator:
        """Return the preconditioner, for the parameters where `free` is one."""
        scales = reciprocal(constants.DIAGONAL_SHARE * self.spreads + self.ridge + extra_ridge)
        if free is not None:
            scales = scales * free[:, : scales.size]
        means, total = self.means, self.total
        if means is None:
            return lambda gradient: gradient * scales

        def apply(gradient: Floats) -> Floats:
            step = np.empty_like(gradient)
            coef = step[:, :-1]
            np.multiply(gradient[:, -1:], means, out=coef)
            np.subtract(gradient[:, :-1], coef, out=coef)
            coef *= scales
            step[:, -1] = gradient[:, -1] / (constants.DIAGONAL_SHARE * total) - coef @ means
            return step

        return apply


def stiffest_rows(objective: Objective, curvatures: Floats, n_rows: int) -> Operator:
    """Invert exactly the ridge plus the stiffest rows, and the other rows by their diagonal.

    Woodbury's identity does that with a matrix of `n_rows` squared. If those are all the rows,
    as in a short and wide table, the result is the inverse Hessian but for two directions.
    The rows must be held whole.
    """
    cut = curvatures.size - min(n_rows, curvatures.size)
    rows = np.sort(np.argpartition(curvatures, cut)[cut:])
    roots = np.sqrt(curvatures[rows])
    whole = Diagonal(objective, curvatures)
    others = curvatures.copy()
    others[rows] = 0
    rest = Diagonal(objective, others)
    # The floor keeps the identity within what rounding allows.
    scales = reciprocal(
        constants.DIAGONAL_SHARE * rest.spreads + whole.ridge + 1e-10 * whole.spreads
    )
    data = objective.data if cut == 0 else objective.data.take(rows)
    kernel = data.row_products(scales)
    if data.center is not None:
        scales = np.append(scales, 1 / (rest.total + 1e-10 * whole.total + whole.ridge))
        kernel += scales[-1]
    kernel *= roots
    kernel *= roots[:, None]
    diagonal_of(kernel)[...] += 1
    solve = Cholesky(kernel)

    def apply(gradient: Floats) -> Floats:
        step = gradient * scales
        step -= scales * data.sum_rows(roots * solve(roots * data.scores(step)))
        return step

    return apply
