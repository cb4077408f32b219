"""Quadratic models plus a penalty that is not smooth, on the features that may move."""

import math

import numpy as np

from riskbound.checks import Floats, Indices
from riskbound.solver import constants
from riskbound.solver.newton.costs import estimate_costs
from riskbound.solver.newton.hessian import (
    hessian_product,
    hessian_terms,
    row_curvatures,
    sample_rows,
)
from riskbound.solver.newton.models import NewtonModels, QuadraticModel
from riskbound.solver.newton.preconditioners import Diagonal
from riskbound.solver.objective import Objective, Point
from riskbound.solver.penalty import Penalty

from .active_set import FormedHessian, HessianProducts, SubspaceHessian, minimise_model
from .norm_limit import step_within_limit
from .norm_step import step_with_norm


class ProximalModels(NewtonModels):
    """`NewtonModels` for a penalty that is not smooth."""

    _last: "_ProximalModel | None" = None
    _cost = 0.0
    _n_proofs = 0

    def can_reuse(self, gradient: Floats) -> bool:
        return self.has_matrix and self._last is not None and self._last.covers(gradient)

    def renewal_cost(self, *, sampled: bool) -> float:
        return self._cost

    def build(
        self, objective: Objective, point: Point, gradient: Floats, *, first: bool = False
    ) -> QuadraticModel:
        sampled = self._may_sample and not self.has_one_gram
        return self._build(objective, point, gradient, self._step_accuracy(), sampled)

    def exact_step(self, point: Point, gradient: Floats) -> Floats:
        self._n_proofs += 1
        model = self._build(self._objective, point, gradient, constants.PROOF_ACCURACY, False)
        return model.step(point.params, gradient)

    def _build(
        self, objective: Objective, point: Point, gradient: Floats, accuracy: float, sampled: bool
    ) -> QuadraticModel:
        price = self._last.price if self._last else 0.0
        columns: Indices | slice = slice(None)
        # With no ridge, no more coefficients than this can be solved for at once.
        rank = math.inf if objective.penalty.ridge else objective.data.n_rows * len(gradient)
        features = _working_features(objective.penalty, point.params, gradient, price, rank)
        if features is not None:
            intercept = np.arange(objective.data.n_features, objective.data.n_columns)
            objective, columns = objective.on_features(features), np.append(features, intercept)
        costs, step_time = estimate_costs(objective), self._costs.step
        time = costs.sampled_hessian if sampled else costs.full_hessian
        budget = constants.MATRIX_BUDGET + self._spent / step_time
        singular = math.prod(objective.shape) > rank
        if singular or objective.is_near_kinks(point) or self._n_proofs > 1 or self.is_accurate:
            budget = constants.MATRIX_BUDGET_ON_KINKS
        # A step also factorises, about twice, in its search for the signs. A matrix serves two.
        small = math.prod(objective.shape) <= constants.LARGEST_MATRIX
        self.has_matrix = small and time + 4 * costs.factor < budget * step_time
        self._cost = time / (step_time + 2 * costs.factor)
        hessian: SubspaceHessian
        if self.has_matrix:
            n_rows = costs.sample_size if sampled else objective.data.n_rows
            drawn = sample_rows(objective, point, n_rows)
            of_rows, of_set = hessian_terms(objective, point, drawn, precise=True)
            hessian = FormedHessian(of_rows if of_set is None else of_rows + of_set, rank)
        else:
            curvatures = row_curvatures(objective, point)
            times = hessian_product(objective, point, curvatures)

            def counted(step: Floats) -> Floats:
                self._spent += costs.step
                return times(step)

            hessian = HessianProducts(counted, Diagonal(objective, curvatures), accuracy)
        self._last = _ProximalModel(hessian, objective.penalty, columns, price)
        return self._last


class _ProximalModel:
    """Steps to the minimum of a model plus the penalty. `price` is that of the last step."""

    def __init__(
        self, hessian: SubspaceHessian, penalty: Penalty, columns: Indices | slice, price: float
    ) -> None:
        self._hessian, self._penalty, self._columns = hessian, penalty, columns
        self.price, self._entry_slope = price, math.inf

    def covers(self, gradient: Floats) -> bool:
        """Say whether the columns that are held at zero are best left there."""
        sizes = np.abs(gradient).max(axis=0)
        sizes[self._columns] = 0
        return bool(sizes.max() <= self._entry_slope)

    def learn(self, step: Floats, gradient_change: Floats) -> None:
        self._hessian.learn(step[:, self._columns], gradient_change[:, self._columns])

    def step(self, params: Floats, gradient: Floats) -> Floats:
        penalty, step = self._penalty, np.zeros_like(params)
        params, gradient = params[:, self._columns], gradient[:, self._columns]
        on_coef = np.zeros(params.shape)
        penalty.coef(on_coef)[...] = 1

        def solve(lasso: float, ridge: float, start: Floats) -> Floats:
            lassos, ridges = (penalty.lasso + lasso) * on_coef, ridge * on_coef
            slope = gradient + ridges * params
            if self._hessian.is_exact and not penalty.lasso + lasso:
                return -self._hessian.solve(slope, np.ones(params.shape), ridges)
            return minimise_model(self._hessian, params, slope, lassos, ridges, start)

        if penalty.term is not None:
            step[:, self._columns] = step_with_norm(solve, self._hessian, penalty, params, gradient)
        elif penalty.max_norm == math.inf:
            step[:, self._columns] = solve(0.0, 0.0, np.zeros(params.shape))
        else:
            step[:, self._columns], self.price = step_within_limit(
                solve, penalty, params, gradient, self.price
            )
        self._entry_slope = penalty.entry_slope(params + step[:, self._columns], self.price)
        return step


def _working_features(
    penalty: Penalty, params: Floats, gradient: Floats, price: float, rank: float
) -> Indices | None:
    """Return the features in use and the others of steepest gradient, or None for all."""
    if not penalty.makes_zeros or params.size <= 3 * constants.FEWEST_JOINING:
        return None
    if penalty.term is not None and penalty.term.norm != 1:
        return None  # Whether its coefficients leave zero depends on all of them together.
    in_use = np.asarray(penalty.coef(params).any(axis=0))
    sizes = np.abs(penalty.coef(gradient)).max(axis=0)
    joining = np.flatnonzero(~in_use & (sizes > penalty.entry_slope(params, price)))
    many = min(constants.JOINING_SHARE * joining.size, rank)
    room = int(max(in_use.sum(), constants.FEWEST_JOINING, many))
    if joining.size > room:
        joining = joining[np.argpartition(-sizes[joining], room)[:room]]
    in_use[joining] = in_use[sizes.argmax()] = True
    return np.flatnonzero(in_use) if in_use.mean() < constants.MOST_WORKING else None
