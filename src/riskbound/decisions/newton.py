"""Newton's method for the risk, with each step a quadratic programme under the constraints.

Each search improves `risk.best`. It pauses wherever the gap is likely to be closed, and gives the
constraints' multipliers there.
"""

import math
from collections.abc import Iterator

import numpy as np

from riskbound.checks import Floats
from riskbound.solver import constants

from .feasible import Inequalities, as_dense
from .hessian import Hessians
from .hinges import exact_steps
from .quadratic import QuadraticStep, solve_quadratic
from .risk import Evaluation, Risk

_MOST_TRIALS = 25
# The steps that may pass, at one width, without halving the decrease or lowering the risk.
_PATIENCE = 12
# A width has served once a step's predicted decrease is under this share of what it hides.
_CENTERED = 0.5
# The widths after which an exact finish is tried.
_EXACT_STAGES = 2, 3


def newton_steps(risk: Risk, max_iter: int) -> Iterator[Floats]:
    """Round off the worst case's kinks, less and less, as the linear models' solver does."""
    point = risk.smoothed(risk.best.x, risk.best.losses, risk.first_width())
    hessians, progress, length, prices = Hessians(risk), _Progress(risk), 0.0, None
    share, stage = risk.ambiguity.worst_share, 0
    while progress.goes_on(max_iter):
        gradient, limits = risk.gradient(point), risk.feasible.linearise(point.x, with_bounds=True)
        hessian = hessians.at(point, limits.rows, prices, length)
        if (found := solve_quadratic(hessian, gradient, *limits, prices)) is None:
            return
        prices, left = found.prices, hessian @ found.step
        decrease = float(left @ found.step + np.abs(prices * limits.room).sum())
        allowed, hidden = risk.allowed_gap, risk.hidden
        if hidden + decrease + float(np.abs(left).sum()) * risk.reach <= allowed:
            yield prices
        weight = progress.record(decrease, prices)
        if hidden > allowed / 2 and decrease < _CENTERED * hidden:
            if (stage := stage + 1) in _EXACT_STAGES and share and hessians.is_linear:
                yield from exact_steps(risk, point, prices, share)
            factor = max(constants.NARROWING, min(0.3 * allowed / hidden, 0.5))
            point, length = _narrow(risk, point, gradient, hessian, limits, found, weight, factor)
            progress.restart()
            continue
        point, length = _search(risk, point, found.step, -decrease, weight)
        if not length:
            return
        hessians.adapt(length)


def minimax_steps(risk: Risk, max_iter: int) -> Iterator[Floats]:
    """For the largest of a few groups' means, keep the kinks: each group limits the step."""
    groups, point = risk.sample.groups, risk.best
    assert groups is not None
    hessians, progress, prices, all_prices = Hessians(risk), _Progress(risk), None, None
    while progress.goes_on(max_iter):
        rows, room = risk.feasible.linearise(point.x, with_bounds=True)
        hessian = hessians.at(point, rows, prices, 0.0)
        slopes = as_dense(hessians.rows)
        risk.refuse_nonfinite(slopes, point.x)
        means = groups.means(point.losses)
        # The last variable is the change in the largest mean. A trace of curvature makes it finite.
        size, n_limits = point.x.size, len(rows)
        bordered = np.zeros((size + 1, size + 1))
        bordered[:size, :size] = hessian
        bordered[size, size] = 1e-6 / (float(np.abs(slopes).max()) * risk.reach or 1.0)
        limits = np.zeros((n_limits + len(slopes), size + 1))
        limits[:, :size], limits[n_limits:, size] = np.concatenate([rows, slopes]), -1
        found = solve_quadratic(
            bordered,
            np.eye(1, size + 1, size)[0],
            limits,
            np.append(room, means.max() - means),
            all_prices,
        )
        if found is None or not (total := found.prices[n_limits:].sum()) > 0:
            return
        all_prices, step = found.prices / total, found.step[:-1]
        prices, shares = all_prices[:n_limits], all_prices[n_limits:]
        weights, hidden = groups.spread(shares), float(shares @ (means.max() - means))
        risk.gradient(point._replace(worst=point.worst._replace(weights=weights, slack=hidden)))
        left = hessian @ step
        decrease = hidden + float(left @ step + np.abs(prices * room).sum())
        if decrease + float(np.abs(left).sum()) * risk.reach <= risk.allowed_gap:
            yield prices
        point, length = _search(risk, point, step, -decrease, progress.record(decrease, prices))
        if not length:
            return
        point = point._replace(worst=point.worst._replace(weights=weights))
        hessians.adapt(length)


class _Progress:
    """Says whether a search is getting anywhere, and what a broken constraint should cost in it."""

    def __init__(self, risk: Risk) -> None:
        self._risk, self._value = risk, math.inf
        self._weight: Floats | float = 0.0
        self.restart()

    def restart(self) -> None:
        self._least, self._n_idle = math.inf, 0

    def goes_on(self, max_iter: int) -> bool:
        return self._risk.n_gradients < max_iter and self._n_idle < _PATIENCE

    def record(self, decrease: float, prices: Floats) -> Floats:
        """Note a step, and return weights on the constraints under which it leads down."""
        value = self._risk.best.worst.value
        moved = decrease < self._least / 2 or value < self._value - 10 * self._risk.allowed_gap
        self._least, self._value = min(self._least, decrease), value
        self._n_idle = 0 if moved else self._n_idle + 1
        self._weight = np.maximum(2 * prices, self._weight / 2 + prices)
        return self._weight


def _narrow(
    risk: Risk,
    point: Evaluation,
    gradient: Floats,
    hessian: Floats,
    limits: Inequalities,
    last: QuadraticStep,
    weight: Floats,
    factor: float,
) -> tuple[Evaluation, float]:
    """Narrow the smoothing, and follow the tangent of the optimum's path."""
    nearby = risk.smoothed(point.x, point.losses, point.width * (1 - 1e-4 * (1 - factor)))
    drift = risk.weighted_gradient(point.x, 1e4 * (nearby.worst.weights - point.worst.weights))
    sharper = risk.smoothed(point.x, point.losses, factor * point.width)
    found = solve_quadratic(hessian, gradient + drift, *limits, last.prices) or last
    return _search(risk, sharper, found.step, 0.0, weight, n_trials=2)


def _search(
    risk: Risk,
    point: Evaluation,
    step: Floats,
    slope: float,
    weight: Floats,
    n_trials: int = _MOST_TRIALS,
) -> tuple[Evaluation, float]:
    """Shorten the step until the risk falls, counting each constraint's excess by its `weight`."""
    feasible = risk.feasible

    def merit(trial: Evaluation) -> float:
        if feasible.is_linear:
            return trial.worst.value
        room = feasible.room(trial.x)
        return trial.worst.value - float(weight[: room.size] @ np.minimum(room, 0))

    first, length = merit(point), 1.0
    rounding = 1e-14 * max(abs(first), risk.size())
    for _ in range(n_trials):
        trial = risk.at(feasible.clip(point.x + length * step), point.width)
        rise = math.inf if trial is None else merit(trial) - first
        if trial is not None and rise <= 0.05 * length * slope + rounding:
            return trial, length
        parabola = 0.5 * slope / (slope - rise / length) if slope and rise < math.inf else 0.0
        length *= min(max(parabola, 0.1), 0.5) if slope else 0.5
    return point, 0.0
