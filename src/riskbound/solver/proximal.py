"""Newton steps under an L1 penalty or a limit on the norm, on the features that may move."""

import math

import numpy as np

from riskbound.checks import Floats, Indices

from .constants import LARGEST_MATRIX
from .costs import estimate_costs
from .duality import Turn
from .hessian import full_hessian, hessian_product, row_curvatures
from .lasso_model import MatrixModel, Model, ProductModel, minimise_model
from .matrices import ROWS_PER_PARAMETER
from .newton import Newton, Stepper
from .norm_limit import step_within_limit
from .objective import Objective, Point
from .penalty import Penalty
from .preconditioners import Diagonal

_FEWEST_JOINING = 100


class ProximalNewton(Newton):
    """`Newton` for a penalty that is not smooth."""

    _last: "_ProximalStepper | None" = None
    _cost = 0.0
    _n_builds = 0

    def can_reuse(self, gradient: Floats) -> bool:
        return self.has_matrix and self._last is not None and self._last.covers(gradient)

    def renewal_cost(self, n_rows: int) -> float:
        return self._cost

    def stepper(self, point: Point, gradient: Floats, accuracy: float) -> Stepper:
        return self._build(self._objective, point, gradient, accuracy, self.matrices.n_rows)

    def first_stepper(self, plain: Objective, zero: Point, gradient: Floats) -> Stepper:
        return self._build(plain, zero, gradient, 0.2, self.matrices.n_rows)

    def exact_turn(self, point: Point, gradient: Floats, n_rows: int) -> Turn:
        stepper = self._build(self._objective, point, gradient, 1e-3, self.costs.n_rows)
        return Turn(step=stepper.step(point.params, gradient))

    def _build(
        self, objective: Objective, point: Point, gradient: Floats, accuracy: float, n_rows: int
    ) -> Stepper:
        price = self._last.price if self._last else 0.0
        columns: Indices | slice = slice(None)
        features = _working_features(objective.penalty, point.params, gradient, price)
        if features is not None:
            intercept = np.arange(objective.data.n_features, objective.data.n_columns)
            objective, columns = objective.on_features(features), np.append(features, intercept)
        size, costs = math.prod(objective.shape), estimate_costs(objective)
        if n_rows < costs.n_rows:
            n_rows = costs.rows_to_draw(ROWS_PER_PARAMETER * size)
        # Products serve well enough while steps may be rough, unless they keep being needed.
        self._n_builds += 1
        steps = 3 / accuracy * 1.5 ** min(max(self._n_builds - 8, 0), 20)
        affordable = (1000 if objective.is_near_kinks(point) else steps) * self.costs.step
        self.has_matrix = size <= LARGEST_MATRIX and costs.hessian(n_rows) < max(affordable, 5e5)
        self._cost = costs.hessian(n_rows) / (self.costs.step + 2 * costs.factor)
        model: Model
        if self.has_matrix:
            drawn = self.matrices.draw(objective, point, n_rows)
            model = MatrixModel(full_hessian(objective, point, drawn, True))
        else:
            times = hessian_product(objective, point)
            diagonal = Diagonal(objective, row_curvatures(objective, point))
            model = ProductModel(times, diagonal, accuracy)
        self._last = _ProximalStepper(model, objective.penalty, columns, price)
        return self._last


class _ProximalStepper:
    """Steps to the minimum of a model plus the penalty. `price` is that of the last step."""

    def __init__(
        self, model: Model, penalty: Penalty, columns: Indices | slice, price: float
    ) -> None:
        self._model, self._penalty, self._columns = model, penalty, columns
        self.price = price

    def covers(self, gradient: Floats) -> bool:
        """Say whether the columns that are held at zero are content to stay there."""
        pulls = np.abs(gradient).max(axis=0)
        pulls[self._columns] = 0
        return bool(pulls.max() <= self._penalty.lasso + self.price * self._penalty.l1_ratio)

    def learn(self, step: Floats, gradient_change: Floats) -> None:
        self._model.learn(step[:, self._columns], gradient_change[:, self._columns])

    def step(self, params: Floats, gradient: Floats) -> Floats:
        penalty, step = self._penalty, np.zeros_like(params)
        params, gradient = params[:, self._columns], gradient[:, self._columns]
        on_coef = np.zeros(params.shape)
        penalty.coef(on_coef)[...] = 1

        def solve(lasso: float, ridge: float, start: Floats) -> Floats:
            lassos, ridges = (penalty.lasso + lasso) * on_coef, ridge * on_coef
            return minimise_model(
                self._model, params, gradient + ridges * params, lassos, ridges, start
            )

        if penalty.max_norm == math.inf:
            step[:, self._columns] = solve(0.0, 0.0, np.zeros(params.shape))
        else:
            step[:, self._columns], self.price = step_within_limit(
                solve, penalty, params, gradient, self.price
            )
        return step


def _working_features(
    penalty: Penalty, params: Floats, gradient: Floats, price: float
) -> Indices | None:
    """Return the features in use and those that pull hardest to join them, or None for all."""
    if not penalty.makes_zeros or params.size <= 3 * _FEWEST_JOINING:
        return None
    in_use = np.asarray(penalty.coef(params).any(axis=0))
    pulls = np.abs(penalty.coef(gradient)).max(axis=0)
    joining = np.flatnonzero(~in_use & (pulls > penalty.lasso + price * penalty.l1_ratio))
    room = max(int(np.count_nonzero(in_use)), _FEWEST_JOINING, joining.size // 8)
    if joining.size > room:
        joining = joining[np.argpartition(-pulls[joining], room)[:room]]
    in_use[joining] = in_use[pulls.argmax()] = True
    return np.flatnonzero(in_use) if np.count_nonzero(in_use) < 0.7 * in_use.size else None
