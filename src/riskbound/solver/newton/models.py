"""Quadratic models of the objective, from as few rows and digits as have not failed on it."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from riskbound.checks import Floats
from riskbound.solver import constants
from riskbound.solver.arrays import diagonal_of
from riskbound.solver.conjugate_gradients import Operator, conjugate_gradients
from riskbound.solver.objective import Objective, Point

from .class_blocks import ClassBlocks
from .costs import Costs, estimate_costs, factor_time
from .hessian import hessian_product, hessian_terms, row_curvatures, sample_rows
from .inverse_hessian import Cholesky, QuasiNewton
from .preconditioners import Diagonal, stiffest_rows
from .row_system import RowSystem
from .sampling import RowSample


class QuadraticModel(Protocol):
    """Gives steps from one Hessian."""

    def step(self, params: Floats, gradient: Floats) -> Floats:
        """Return the step to the minimum of the model plus the penalty."""

    def learn(self, step: Floats, gradient_change: Floats) -> None:
        """Record that `step` changed the gradient by so much."""


class Gram(NamedTuple):
    """A Hessian's rows, and the inverse of their weighted Gram matrix plus the ridge."""

    drawn: RowSample
    inverse: Operator


class NewtonModels:
    """Builds models whose Hessian is formed or, where that costs too much, known by its products.

    Attributes
    ----------
    has_matrix : bool
        Whether the last Hessian was formed.
    gram : Gram or None
        That of the last Hessian, if it was formed for one score.
    has_one_gram : bool
        Whether the Hessian hardly changes, so that the first is taken from all rows, and kept.
    is_accurate : bool
        Whether every row and every digit is in use, and no shortcut that can lose them.
    """

    def __init__(self, objective: Objective, gram: Gram | None = None) -> None:
        self._objective, self._costs = objective, estimate_costs(objective)
        self.has_matrix, self.gram = True, gram
        self.has_one_gram = _suits_one_gram(objective, self._costs)
        self.is_accurate, self._may_sample = False, True
        self._precise = objective.penalty.ridge < constants.LEAST_SINGLE_RIDGE
        self._n_products = 0  # in the last solve without a matrix
        self._blocks: ClassBlocks | None = None
        self._spent = 0.0  # on products, since those blocks were formed
        self._n_stiff_rows = 0
        self._row_system: RowSystem | None = None
        self._damping: Floats | float = 0.0

    @property
    def estimates_gap(self) -> bool:
        """Whether a fresh step is near enough to Newton's for its decrease to estimate the gap."""
        return self.has_matrix or (self.is_accurate and self._n_products < constants.MOST_PRODUCTS)

    def use_all_rows(self) -> None:
        """Draw no more samples."""
        self._may_sample = False

    def increase_accuracy(self) -> None:
        """Use every row and every digit from now on, and a formed matrix if it is not too large."""
        self.is_accurate, self._may_sample, self._precise = True, False, True

    def can_reuse(self, gradient: Floats) -> bool:
        """Say whether the last model can serve at a point with this gradient."""
        return self.has_matrix

    def renewal_cost(self, *, sampled: bool) -> float:
        """Return the time of a new Hessian, in steps."""
        costs = self._costs
        time = costs.sampled_hessian if sampled and self._may_sample else costs.full_hessian
        return time / costs.step

    def build(
        self, objective: Objective, point: Point, gradient: Floats, *, first: bool = False
    ) -> QuadraticModel:
        """Take the Hessian at `point`. The `first`, of the plain risk at zero, is a cheap one."""
        self.gram, self.has_matrix = None, self._is_worth_forming()
        if not self.has_matrix:
            return QuasiNewton(self._by_products(objective, point, self._step_accuracy()))
        if first and self.has_one_gram:
            drawn = RowSample(row_curvatures(objective, point))
            return QuasiNewton(self._factorise(objective, point, drawn, shared=True))
        return QuasiNewton(self._from_sample(objective, point, shared=first), rescale=first)

    def exact_step(self, point: Point, gradient: Floats) -> Floats:
        """Return Newton's step from all the rows."""
        objective = self._objective
        if not self.has_matrix:
            return self._by_products(objective, point, constants.PROOF_ACCURACY)(-gradient)
        drawn = RowSample(row_curvatures(objective, point))
        return self._factorise(objective, point, drawn, shared=False)(-gradient)

    def _step_accuracy(self) -> float:
        return constants.PROOF_ACCURACY if self.is_accurate else constants.STEP_ACCURACY

    def _sample_size(self, costs: Costs) -> int:
        return costs.sample_size if self._may_sample else self._objective.data.n_rows

    def _is_worth_forming(self) -> bool:
        (n_scores, n_columns), n_rows = self._objective.shape, self._objective.data.n_rows
        small = n_scores * n_columns <= constants.LARGEST_MATRIX
        if self.is_accurate:
            return small
        wide = n_scores == 1 and n_columns > 2 * n_rows
        if wide and self._costs.factor > constants.WIDE_FACTOR_TIME:
            return False
        budget = max(constants.DEAREST_MATRIX, 4 * self._n_products)
        return small and self.renewal_cost(sampled=True) < budget

    def _from_sample(self, objective: Objective, point: Point, *, shared: bool) -> Cholesky:
        costs = self._costs
        if shared and objective.loss.n_scores > 1:
            costs = estimate_costs(objective, shared=True)
        drawn = sample_rows(objective, point, self._sample_size(costs))
        return self._factorise(objective, point, drawn, shared=shared)

    def _factorise(
        self, objective: Objective, point: Point, drawn: RowSample, *, shared: bool
    ) -> Cholesky:
        """Form and invert a Hessian, in single precision for as long as that is enough."""
        precise = self._precise
        with np.errstate(over="ignore", invalid="ignore"):
            of_rows, of_set = hessian_terms(objective, point, drawn, precise=precise, shared=shared)
            matrix = of_rows if of_set is None else of_rows + of_set
            usable = precise or math.isfinite(sum(matrix.diagonal().tolist()))
        if objective.penalty.is_absent:
            # A direction whose rows have all lost their curvature would take a step without end.
            diagonal = diagonal_of(matrix).reshape(-1, objective.data.n_columns)
            self._damping = constants.DAMPING * diagonal if shared else self._damping
            diagonal += self._damping
        if usable:
            inverse = Cholesky(matrix, noise=1e-15 if precise else 1e-7)
            usable = precise or inverse.least_eigenvalue() > constants.LEAST_SINGLE_EIGENVALUE
        if not usable:
            self._precise = True
            return self._factorise(objective, point, drawn, shared=shared)
        if objective.loss.n_scores == 1:
            of_gram = inverse if of_set is None else lambda g: Cholesky(of_rows.copy())(g)
            self.gram = Gram(drawn, of_gram)
        return inverse

    def _by_products(self, objective: Objective, point: Point, accuracy: float) -> Operator:
        by_rows = self._suits_row_system(objective, point)
        precondition = None if by_rows else self._class_blocks(objective, point)
        curvatures = None
        if precondition is None or objective.loss.n_scores == 1:
            curvatures = row_curvatures(objective, point)
            if by_rows:
                precondition = self._row_system = RowSystem(objective, curvatures, self._row_system)
            precondition = precondition or self._preconditioner(objective, curvatures)
        times = hessian_product(objective, point, curvatures)
        most = constants.MOST_ROW_SOLVES if by_rows else constants.MOST_PRODUCTS
        if by_rows and point.worst.slack:
            # A common rise of the tied losses hardly shows in the residual, and would be missed.
            accuracy = min(accuracy, constants.PROOF_ACCURACY)

        def inverse(gradient: Floats) -> Floats:
            solved = conjugate_gradients(
                times, gradient, accuracy, precondition=precondition, max_products=most
            )
            self._n_products = solved.n_products
            return solved.x

        return inverse

    def _suits_row_system(self, objective: Objective, point: Point) -> bool:
        data = objective.data
        if self.is_accurate:
            return False  # It subtracts nearly equal terms, and one huge column leaves no digits.
        if self._row_system is not None:
            return not self._row_system.failed
        wide = data.n_features >= data.n_rows and objective.loss.n_scores == 1
        slow = self._n_products > constants.MANY_PRODUCTS and objective.is_near_kinks(point)
        return wide and slow and data.parts.is_whole and objective.penalty.ridge > 0

    def _class_blocks(self, objective: Objective, point: Point) -> Operator | None:
        """Return the blocks, if affordable. They are renewed once products have cost as much."""
        data, (n_scores, n_columns) = objective.data, objective.shape
        if n_columns > 2 * data.n_rows or n_scores * n_columns**2 > constants.MOST_BLOCK_CELLS:
            return None
        n_rows = max(constants.BLOCK_ROWS_PER_COLUMN * n_columns, constants.FEWEST_BLOCK_ROWS)
        drawn = max(min(n_rows, data.n_rows), data.n_rows / constants.MOST_COPIES)
        time = n_scores * (drawn * data.row_times[1] + factor_time(n_columns))
        self._spent += max(self._n_products - constants.FRESH_PRODUCTS, 0) * self._costs.step
        at_once = 0 if self._blocks else constants.CHEAP_BLOCKS * self._costs.step
        blocks = self._blocks
        if time < max(self._spent, at_once):
            blocks = ClassBlocks(objective, point, n_rows, precise=self._precise)
            # Those at zero are all alike, and would not serve elsewhere.
            self._blocks, self._spent = blocks if point.params.any() else None, 0.0
        return blocks.inverse(point) if blocks else None

    def _preconditioner(self, objective: Objective, curvatures: Floats) -> Operator:
        """Choose the best one that costs less than the products do."""
        data = objective.data
        budget = constants.PRECONDITIONER_BUDGET * self._n_products * self._costs.step
        more = max(2 * self._n_stiff_rows, constants.FEWEST_STIFF_ROWS)
        more = min(more, data.n_rows, constants.LARGEST_MATRIX)
        slow = self._n_products > constants.MANY_PRODUCTS and data.parts.is_whole
        if slow and factor_time(more) + more**2 * data.row_times[0] / 10 < budget:
            self._n_stiff_rows = more
        if self._n_stiff_rows:
            return stiffest_rows(objective, curvatures, self._n_stiff_rows)
        return Diagonal(objective, curvatures).inverse()


def _suits_one_gram(objective: Objective, costs: Costs) -> bool:
    if not (objective.loss.is_quadratic and objective.parts.is_whole):
        return False
    radius = objective.ambiguity.radius_at(objective.sample.size)
    nearly_plain = radius is not None and radius <= constants.SMALL_RADIUS
    return nearly_plain and costs.full_hessian < constants.ONE_GRAM_BUDGET * costs.step
