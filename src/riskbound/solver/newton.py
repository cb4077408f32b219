"""Sources of Newton steps under a ridge penalty, each suited to a problem's size."""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np

from riskbound.checks import Floats

from .costs import estimate_costs
from .hessian import (
    RowSample,
    draw_rows,
    full_hessian,
    hessian_product,
    row_curvatures,
    shared_hessian,
    thin_rows,
)
from .metrics import Cholesky, Operator, QuasiNewton, conjugate_gradients
from .objective import Objective, Point
from .preconditioners import Diagonal, stiffest_rows

LARGEST_MATRIX = 2048
ROWS_PER_PARAMETER = 30


class Stepper(Protocol):
    """Gives steps from one Hessian."""

    def step(self, params: Floats, gradient: Floats) -> Floats:
        """Return the step to the minimum of a model of the objective."""

    def learn(self, step: Floats, gradient_change: Floats) -> None:
        """Record that `step` changed the gradient by so much."""


class Newton:
    """Forms Hessians, in the cheapest way that has not failed on this problem.

    Attributes
    ----------
    n_rows : int
        How many rows a Hessian is drawn from.
    has_matrix : bool
        Whether the last Hessian was formed. Otherwise it is known only by its products.
    """

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self.costs = estimate_costs(objective)
        self.n_rows = self.costs.rows_to_draw(ROWS_PER_PARAMETER * math.prod(objective.shape))
        self.has_matrix = True
        # With no ridge to set a floor, single precision could lose a column of tiny values.
        self._precise = objective.penalty.ridge < 1e-20
        self._may_draw, self._thinnings_left = True, 3
        self._drawn: RowSample | None = None
        self._n_products = 10  # in the last solve without a matrix
        self._n_stiff_rows = 0

    def use_most_rows(self) -> None:
        """From now on, leave out no rows but some that have little curvature."""
        self._may_draw, self.n_rows = False, self.costs.n_rows

    def use_all_rows(self) -> bool:
        """Draw no more samples. Return whether that is a change."""
        changed, self._thinnings_left = self._may_draw or self.is_sampled, 0
        self.use_most_rows()
        return changed

    @property
    def is_sampled(self) -> bool:
        """Whether the last Hessian left out rows."""
        return self._drawn is not None

    def be_careful(self) -> bool:
        """Use every row and every digit from now on. Return whether that is a change."""
        changed, self._precise = not self._precise or self.is_sampled, True
        changed |= self.n_rows < self.costs.n_rows
        self.use_all_rows()
        return changed

    def can_reuse(self, gradient: Floats) -> bool:
        """Say whether the last stepper can serve at a point with this gradient."""
        return self.has_matrix

    def renewal_cost(self, n_rows: int) -> float:
        """Return the time of a Hessian from so many rows, in steps."""
        return self.costs.hessian(n_rows) / self.costs.step

    def stepper(self, point: Point, gradient: Floats, accuracy: float) -> Stepper:
        """Take the Hessian at `point`. If it is not formed, solve to a relative `accuracy`."""
        objective = self._objective
        self.has_matrix = self._is_worth_forming()
        if not self.has_matrix:
            self._drawn = None
            return self._by_products(objective, point, self._preconditioner(point), accuracy)
        self._drawn = draw_rows(objective, point, self.n_rows)
        costly = self.costs.n_rows * self.costs.hessian_row > 3 * self.costs.step
        if (
            not self._drawn
            and costly
            and self._thinnings_left
            and not objective.is_near_kinks(point)
        ):
            self._drawn, self._thinnings_left = (
                thin_rows(objective, point),
                self._thinnings_left - 1,
            )
        return QuasiNewton(self._factorise(full_hessian, objective, point, self._drawn))

    def first_stepper(self, plain: Objective, zero: Point, gradient: Floats) -> Stepper:
        """Return a cheap stepper for the plain risk at zero."""
        self.has_matrix = self._is_worth_forming()
        if self.has_matrix:
            return QuasiNewton(self._shared(plain, zero), rescale=True)
        diagonal = Diagonal(plain, row_curvatures(plain, zero))
        return self._by_products(plain, zero, diagonal.inverse(), 0.2)

    def exact_step(
        self, point: Point, gradient: Floats, n_rows: int
    ) -> tuple[Floats, RowSample | None]:
        """Return a step that is exact for the Hessian of about `n_rows` rows, and those rows."""
        objective, drawn = self._objective, self._drawn
        if not self.has_matrix:
            return self.stepper(point, gradient, 1e-3).step(point.params, gradient), None
        if drawn is None or n_rows >= self.costs.n_rows or objective.is_near_kinks(point):
            drawn = draw_rows(objective, point, n_rows)
        return self._factorise(full_hessian, objective, point, drawn)(-gradient), drawn

    def _is_worth_forming(self) -> bool:
        n_scores, n_columns = self._objective.shape
        wide = n_scores == 1 and n_columns > 2 * self.costs.n_rows and self.costs.factor > 1e6
        affordable = self.renewal_cost(self.n_rows) < max(4 * self._n_products, 100)
        return n_scores * n_columns <= LARGEST_MATRIX and affordable and not wide

    def _factorise(
        self,
        form: Callable[[Objective, Point, RowSample | None, bool], Floats],
        objective: Objective,
        point: Point,
        drawn: RowSample | None,
    ) -> Cholesky:
        """Form and invert a matrix, in single precision for as long as that is enough."""
        if not self._precise:
            with np.errstate(over="ignore", invalid="ignore"):
                matrix = form(objective, point, drawn, False)
                finite = math.isfinite(matrix.trace())
            if finite:
                inverse = Cholesky(matrix, noise=1e-7)
                if inverse.least_eigenvalue() > 1e-6:
                    return inverse
            self._precise = True
        return Cholesky(form(objective, point, drawn, True))

    def _shared(self, objective: Objective, point: Point) -> Operator:
        n_rows = estimate_costs(objective, shared=True).rows_to_draw(20 * objective.shape[1])
        n_rows = n_rows if self._may_draw else self.costs.n_rows
        return self._factorise(
            shared_hessian, objective, point, draw_rows(objective, point, n_rows)
        )

    def _by_products(
        self, objective: Objective, point: Point, precondition: Operator, accuracy: float
    ) -> Stepper:
        times = hessian_product(objective, point)

        def inverse(pull: Floats) -> Floats:
            step, self._n_products = conjugate_gradients(times, precondition, pull, accuracy)
            return step

        return QuasiNewton(inverse)

    def _preconditioner(self, point: Point) -> Operator:
        """Choose the best one that costs less than the products do."""
        objective, data = self._objective, self._objective.data
        spent = self._n_products * self.costs.step
        shared = estimate_costs(objective, shared=True).hessian(20 * data.n_columns)
        if data.n_columns <= min(LARGEST_MATRIX, 2 * data.n_rows) and shared < spent / 2:
            return self._shared(objective, point)
        more = min(max(2 * self._n_stiff_rows, 256), data.n_rows, LARGEST_MATRIX)
        kernel = more**2 * (15 + more / 100 + 0.08 * data.row_times[0])
        if self._n_products > 30 and kernel < spent / 3 and data.parts.is_whole:
            self._n_stiff_rows = more
        if self._n_stiff_rows:
            return stiffest_rows(objective, point, self._n_stiff_rows)
        return Diagonal(objective, row_curvatures(objective, point)).inverse()
