"""Form and factorise Hessians, from as few rows and digits as have not failed on this problem."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from riskbound.checks import Floats, Indices

from .conjugate_gradients import Operator
from .costs import Costs, estimate_costs
from .duality import Turn
from .hessian import constraints_matter, full_hessian, row_curvatures, shared_hessian, split_hessian
from .metrics import Cholesky
from .objective import Objective, Point
from .sampling import RowSample, draw_rows

ROWS_PER_PARAMETER = 20
_MOST_THINNINGS = 3


class Gram(NamedTuple):
    """The rows and curvatures of a `shared_hessian`, the rows that each stands for, its inverse."""

    rows: Indices | None
    curvatures: Floats
    copies: float
    inverse: Operator


class Matrices:
    """Starts with a sample in single precision, and gives up each saving when told to.

    Attributes
    ----------
    n_rows : int
        How many rows a Hessian is drawn from.
    gram : Gram or None
        The last Hessian's sum over rows, if there is one score and no kink.
    """

    def __init__(self, objective: Objective, costs: Costs) -> None:
        self._objective, self._costs = objective, costs
        self.n_rows = costs.rows_to_draw(ROWS_PER_PARAMETER * math.prod(objective.shape))
        self.gram: Gram | None = None
        # With no ridge to set a floor, single precision could lose a column of tiny values.
        self._precise = objective.penalty.ridge < 1e-20
        self._may_draw, self._thinnings_left = True, _MOST_THINNINGS
        self._drawn: RowSample | None = None

    def use_most_rows(self) -> None:
        """From now on, leave out no rows but some that have little curvature."""
        self._may_draw, self.n_rows = False, self._costs.n_rows

    def use_all_rows(self) -> bool:
        """Draw no more samples. Return whether that is a change."""
        changed, self._thinnings_left = self._may_draw or self._drawn is not None, 0
        self.use_most_rows()
        return changed

    def be_careful(self) -> bool:
        """Use every row and every digit from now on. Return whether that is a change."""
        changed = not self._precise or self._drawn is not None or self.n_rows < self._costs.n_rows
        self.use_all_rows()
        self._precise, self._drawn = True, None
        return changed

    def forget(self) -> None:
        """Drop what is kept of the last Hessian."""
        self.gram = self._drawn = None

    def inverse(self, point: Point) -> Cholesky:
        """Invert the Hessian at `point`."""
        objective = self._objective
        smooth = not objective.is_near_kinks(point)
        thin = smooth and self._thins()
        if smooth and objective.loss.n_scores == 1 and objective.sample.groups is None:
            return self._of_one_score(point, thin)
        self._drawn = self.draw(objective, point, self.n_rows, thin=thin)
        return self._factorise(partial(full_hessian, objective, point, self._drawn))

    def shared_inverse(self, objective: Objective, point: Point) -> Cholesky:
        """Invert one matrix that stands in for the Hessian in every score."""
        costs = estimate_costs(objective, shared=True)
        n_rows = costs.rows_to_draw(20 * objective.shape[1]) if self._may_draw else costs.n_rows
        return self._shared(objective, point, n_rows, False)

    def exact_turn(self, point: Point, gradient: Floats, n_rows: int) -> Turn:
        """Return the turn that follows a step which is exact for about `n_rows` rows."""
        objective, drawn = self._objective, self._drawn
        if drawn is None or n_rows >= self._costs.n_rows or objective.is_near_kinks(point):
            drawn = self.draw(objective, point, n_rows)
        step = self._factorise(partial(full_hessian, objective, point, drawn))(-gradient)
        return Turn(step=step) if drawn is None else Turn(drawn.rows, step, drawn.copies)

    @staticmethod
    def draw(
        objective: Objective,
        point: Point,
        n_rows: int,
        curvatures: Floats | None = None,
        *,
        thin: bool = False,
    ) -> RowSample | None:
        """Draw about `n_rows` rows or, to `thin` them, all but some that have little curvature."""
        data, every = objective.data, objective.data.n_rows
        if n_rows >= every and not thin:
            return None
        if curvatures is None:
            curvatures = row_curvatures(objective, point)
        if thin:
            return draw_rows(data, curvatures, 2 * every, uneven=False, most=0.75 * every)
        return draw_rows(data, curvatures, n_rows, uneven=objective.is_near_kinks(point))

    def _thins(self) -> bool:
        costs = self._costs
        costly = self.n_rows >= costs.n_rows and costs.n_rows * costs.hessian_row > 3 * costs.step
        self._thinnings_left -= costly
        return costly and self._thinnings_left >= 0

    def _of_one_score(self, point: Point, thin: bool) -> Cholesky:
        objective = self._objective
        if not constraints_matter(objective, point):
            return self._shared(objective, point, self.n_rows, thin)
        weighed, of_rows = self._weigh_rows(objective, point, self.n_rows, thin), np.empty(0)

        def form(precise: bool) -> Floats:
            nonlocal of_rows
            of_rows, of_set = split_hessian(objective, point, self._drawn, precise, weighed[1])
            return of_rows + (0 if of_set is None else of_set)

        inverse = self._factorise(form)
        self.gram = Gram(*weighed, lambda gradient: Cholesky(of_rows.copy())(gradient))
        return inverse

    def _shared(self, objective: Objective, point: Point, n_rows: int, thin: bool) -> Cholesky:
        rows, curvatures, copies = self._weigh_rows(objective, point, n_rows, thin)
        inverse = self._factorise(partial(shared_hessian, objective, rows, curvatures))
        if objective.loss.n_scores == 1:
            self.gram = Gram(rows, curvatures, copies, inverse)
        return inverse

    def _weigh_rows(
        self, objective: Objective, point: Point, n_rows: int, thin: bool
    ) -> tuple[Indices | None, Floats, float]:
        """Draw rows, and return the first fields of their `Gram`."""
        curvatures = row_curvatures(objective, point)
        self._drawn = drawn = self.draw(objective, point, n_rows, curvatures, thin=thin)
        if drawn is None:
            return None, curvatures, 1.0
        weighted = objective.parts.each(lambda: curvatures[drawn.rows] * drawn.copies)
        return drawn.rows, weighted, self._costs.n_rows / drawn.size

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
