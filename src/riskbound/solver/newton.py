"""Sources of Newton steps under a ridge penalty, each suited to a problem's size."""

from typing import Protocol

from riskbound.checks import Floats

from .conjugate_gradients import Operator, conjugate_gradients
from .constants import LARGEST_MATRIX
from .costs import estimate_costs
from .duality import Turn
from .hessian import hessian_product, row_curvatures
from .matrices import Matrices
from .metrics import QuasiNewton
from .objective import Objective, Point
from .preconditioners import Diagonal, stiffest_rows


class Stepper(Protocol):
    """Gives steps from one Hessian."""

    def step(self, params: Floats, gradient: Floats) -> Floats:
        """Return the step to the minimum of a model of the objective."""

    def learn(self, step: Floats, gradient_change: Floats) -> None:
        """Record that `step` changed the gradient by so much."""


class Newton:
    """Gives steppers from a Hessian that is formed or, where that costs too much, is not.

    Attributes
    ----------
    costs : Costs
    matrices : Matrices
    has_matrix : bool
        Whether the last Hessian was formed. Otherwise it is known only by its products.
    """

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self.costs = estimate_costs(objective)
        self.matrices = Matrices(objective, self.costs)
        self.has_matrix = True
        self._n_products = 10  # in the last solve without a matrix
        self._n_stiff_rows = 0

    def can_reuse(self, gradient: Floats) -> bool:
        """Say whether the last stepper can serve at a point with this gradient."""
        return self.has_matrix

    def renewal_cost(self, n_rows: int) -> float:
        """Return the time of a Hessian from so many rows, in steps."""
        return self.costs.hessian(n_rows) / self.costs.step

    def stepper(self, point: Point, gradient: Floats, accuracy: float) -> Stepper:
        """Take the Hessian at `point`. If it is not formed, solve to a relative `accuracy`."""
        self.matrices.forget()
        self.has_matrix = self._is_worth_forming()
        if self.has_matrix:
            return QuasiNewton(self.matrices.inverse(point))
        return self._by_products(self._objective, point, self._preconditioner(point), accuracy)

    def first_stepper(self, plain: Objective, zero: Point, gradient: Floats) -> Stepper:
        """Return a cheap stepper for the plain risk at zero."""
        self.has_matrix = self._is_worth_forming()
        if self.has_matrix:
            return QuasiNewton(self.matrices.shared_inverse(plain, zero), rescale=True)
        diagonal = Diagonal(plain, row_curvatures(plain, zero))
        return self._by_products(plain, zero, diagonal.inverse(), 0.2)

    def exact_turn(self, point: Point, gradient: Floats, n_rows: int) -> Turn:
        """Return the turn that follows a step which is exact for about `n_rows` rows."""
        if self.has_matrix:
            return self.matrices.exact_turn(point, gradient, n_rows)
        return Turn(step=self.stepper(point, gradient, 1e-3).step(point.params, gradient))

    def _is_worth_forming(self) -> bool:
        n_scores, n_columns = self._objective.shape
        wide = n_scores == 1 and n_columns > 2 * self.costs.n_rows and self.costs.factor > 1e6
        affordable = self.renewal_cost(self.matrices.n_rows) < max(4 * self._n_products, 100)
        return n_scores * n_columns <= LARGEST_MATRIX and affordable and not wide

    def _by_products(
        self, objective: Objective, point: Point, precondition: Operator, accuracy: float
    ) -> Stepper:
        times = hessian_product(objective, point)

        def inverse(pull: Floats) -> Floats:
            step, _, self._n_products = conjugate_gradients(
                times, pull, accuracy, precondition=precondition
            )
            return step

        return QuasiNewton(inverse)

    def _preconditioner(self, point: Point) -> Operator:
        """Choose the best one that costs less than the products do."""
        objective, data = self._objective, self._objective.data
        spent = self._n_products * self.costs.step
        shared = estimate_costs(objective, shared=True).hessian(20 * data.n_columns)
        if data.n_columns <= min(LARGEST_MATRIX, 2 * data.n_rows) and shared < spent / 2:
            return self.matrices.shared_inverse(objective, point)
        more = min(max(2 * self._n_stiff_rows, 256), data.n_rows, LARGEST_MATRIX)
        kernel = more**2 * (15 + more / 100 + 0.08 * data.row_times[0])
        if self._n_products > 30 and kernel < spent / 3 and data.parts.is_whole:
            self._n_stiff_rows = more
        if self._n_stiff_rows:
            return stiffest_rows(objective, point, self._n_stiff_rows)
        return Diagonal(objective, row_curvatures(objective, point)).inverse()
