"""Sources of Newton steps under a ridge penalty, each suited to a problem's size."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from riskbound.checks import Floats, Indices

from .costs import estimate_costs
from .duality import Turn
from .hessian import full_hessian, hessian_product, row_curvatures, shared_hessian, split_hessian
from .metrics import Cholesky, Operator, QuasiNewton, conjugate_gradients
from .objective import Objective, Point
from .preconditioners import Diagonal, stiffest_rows
from .sampling import RowSample, draw_rows

LARGEST_MATRIX = 2048
ROWS_PER_PARAMETER = 30
# Up to this radius the set's constraints explain so little of the Hessian that they are left out.
_SMALL_RADIUS = 0.01


class Stepper(Protocol):
    """Gives steps from one Hessian."""

    def step(self, params: Floats, gradient: Floats) -> Floats:
        """Return the step to the minimum of a model of the objective."""

    def learn(self, step: Floats, gradient_change: Floats) -> None:
        """Record that `step` changed the gradient by so much."""


class Gram(NamedTuple):
    """The rows and curvatures of a `shared_hessian`, the rows that each stands for, its inverse."""

    rows: Indices | None
    curvatures: Floats
    copies: float
    inverse: Operator


class Newton:
    """Forms Hessians, in the cheapest way that has not failed on this problem.

    Attributes
    ----------
    n_rows : int
        How many rows a Hessian is drawn from.
    has_matrix : bool
        Whether the last Hessian was formed. Otherwise it is known only by its products.
    gram : Gram or None
        The last Hessian's sum over rows, if there is one score and no kink.
    """

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self.costs = estimate_costs(objective)
        self.n_rows = self.costs.rows_to_draw(ROWS_PER_PARAMETER * math.prod(objective.shape))
        self.has_matrix = True
        self.gram: Gram | None = None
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
        objective, self.gram, self._drawn = self._objective, None, None
        self.has_matrix = self._is_worth_forming()
        if not self.has_matrix:
            return self._by_products(objective, point, self._preconditioner(point), accuracy)
        if objective.is_near_kinks(point):
            self._drawn = self._draw(objective, point, self.n_rows)
        elif objective.loss.n_scores == 1 and objective.sample.groups is None:
            return QuasiNewton(self._of_one_score(point))
        else:
            self._drawn = self._draw(objective, point, self.n_rows, thin=self._thins())
        return QuasiNewton(self._factorise(partial(full_hessian, objective, point, self._drawn)))

    def first_stepper(self, plain: Objective, zero: Point, gradient: Floats) -> Stepper:
        """Return a cheap stepper for the plain risk at zero."""
        self.has_matrix = self._is_worth_forming()
        if self.has_matrix:
            return QuasiNewton(self._shared(plain, zero, self._shared_rows), rescale=True)
        diagonal = Diagonal(plain, row_curvatures(plain, zero))
        return self._by_products(plain, zero, diagonal.inverse(), 0.2)

    def exact_turn(self, point: Point, gradient: Floats, n_rows: int) -> Turn:
        """Return the turn that follows a step which is exact for about `n_rows` rows."""
        objective, drawn = self._objective, self._drawn
        if not self.has_matrix:
            return Turn(step=self.stepper(point, gradient, 1e-3).step(point.params, gradient))
        if drawn is None or n_rows >= self.costs.n_rows or objective.is_near_kinks(point):
            drawn = self._draw(objective, point, n_rows)
        step = self._factorise(partial(full_hessian, objective, point, drawn))(-gradient)
        return Turn(step=step) if drawn is None else Turn(drawn.rows, step, drawn.copies)

    def _draw(
        self,
        objective: Objective,
        point: Point,
        n_rows: int,
        curvatures: Floats | None = None,
        *,
        thin: bool = False,
    ) -> RowSample | None:
        """Draw about `n_rows` rows or, to `thin` them, all but some that have little curvature."""
        data = objective.data
        if n_rows >= data.n_rows and not thin:
            return None
        if curvatures is None:
            curvatures = row_curvatures(objective, point)
        if thin:
            return draw_rows(
                data, curvatures, 2 * data.n_rows, uneven=False, most=0.75 * data.n_rows
            )
        return draw_rows(data, curvatures, n_rows, uneven=objective.is_near_kinks(point))

    def _thins(self) -> bool:
        """Say whether this Hessian leaves out rows of little curvature, in place of a sample."""
        costs = self.costs
        costly = self.n_rows >= costs.n_rows and costs.n_rows * costs.hessian_row > 3 * costs.step
        self._thinnings_left -= costly
        return costly and self._thinnings_left >= 0

    def _of_one_score(self, point: Point) -> Cholesky:
        objective, thin = self._objective, self._thins()
        radius = objective.ambiguity.radius_at(objective.sample.size)
        if radius is not None and radius <= _SMALL_RADIUS:
            return self._shared(objective, point, self.n_rows, thin=thin)
        gram = self._weigh_rows(objective, point, self.n_rows, thin=thin)
        matrices: list[Floats] = []

        def form(precise: bool) -> Floats:
            of_rows, of_set = split_hessian(objective, point, self._drawn, precise)
            matrices[:] = [of_rows]
            return of_rows + (0 if of_set is None else of_set)

        inverse = self._factorise(form)
        self.gram = Gram(*gram, lambda gradient: Cholesky(matrices[0].copy())(gradient))
        return inverse

    def _weigh_rows(
        self, objective: Objective, point: Point, n_rows: int, *, thin: bool
    ) -> tuple[Indices | None, Floats, float]:
        """Draw rows, and return the first fields of their `Gram`."""
        curvatures = row_curvatures(objective, point)
        self._drawn = drawn = self._draw(objective, point, n_rows, curvatures, thin=thin)
        if drawn is None:
            return None, curvatures, 1.0
        weighted = objective.parts.each(lambda: curvatures[drawn.rows] * drawn.copies)
        return drawn.rows, weighted, self.costs.n_rows / drawn.size

    def _is_worth_forming(self) -> bool:
        n_scores, n_columns = self._objective.shape
        wide = n_scores == 1 and n_columns > 2 * self.costs.n_rows and self.costs.factor > 1e6
        affordable = self.renewal_cost(self.n_rows) < max(4 * self._n_products, 100)
        return n_scores * n_columns <= LARGEST_MATRIX and affordable and not wide

    def _factorise(self, form: Callable[[bool], Floats]) -> Cholesky:
        """Form and invert a matrix, in single precision for as long as that is enough."""
        if not self._precise:
            with np.errstate(over="ignore", invalid="ignore"):
                matrix = form(False)
                finite = math.isfinite(matrix.trace())
            if finite:
                inverse = Cholesky(matrix, noise=1e-7)
                if inverse.least_eigenvalue() > 1e-6:
                    return inverse
            self._precise = True
        return Cholesky(form(True))

    @property
    def _shared_rows(self) -> int:
        costs, wanted = estimate_costs(self._objective, shared=True), 20 * self._objective.shape[1]
        return costs.rows_to_draw(wanted) if self._may_draw else costs.n_rows

    def _shared(
        self, objective: Objective, point: Point, n_rows: int, *, thin: bool = False
    ) -> Cholesky:
        rows, curvatures, copies = self._weigh_rows(objective, point, n_rows, thin=thin)
        inverse = self._factorise(partial(shared_hessian, objective, rows, curvatures))
        if objective.loss.n_scores == 1:
            self.gram = Gram(rows, curvatures, copies, inverse)
        return inverse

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
            return self._shared(objective, point, self._shared_rows)
        more = min(max(2 * self._n_stiff_rows, 256), data.n_rows, LARGEST_MATRIX)
        kernel = more**2 * (15 + more / 100 + 0.08 * data.row_times[0])
        if self._n_products > 30 and kernel < spent / 3 and data.parts.is_whole:
            self._n_stiff_rows = more
        if self._n_stiff_rows:
            return stiffest_rows(objective, point, self._n_stiff_rows)
        return Diagonal(objective, row_curvatures(objective, point)).inverse()
