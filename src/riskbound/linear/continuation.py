"""Solve a family of problems along one coordinate, each from what the others have shown."""

import math

import numpy as np

from riskbound.ambiguity import CVaR
from riskbound.checks import Floats
from riskbound.solver import Fit, Objective, Penalty, fit_linear
from riskbound.solver.fit import as_model, as_params
from riskbound.solver.minimise import Start
from riskbound.solver.smoothing import first_smoothing
from riskbound.solver.steering import Inheritance, Steering

_MOST_POINTS = 6
# A fit that takes more steps shows that its Hessian has gone stale.
_FEW_STEPS = 3


class Continuation:
    """Fits on the same rows that share their solutions, a Hessian and a width of smoothing.

    All three only shorten the route. Each fit stops by the solver's own test of its gap.
    """

    def __init__(self, *, classify: bool, tol: float, max_iter: int) -> None:
        self._classify, self._tol, self._max_iter = classify, tol, max_iter
        self._solutions: dict[float, Floats] = {}
        self._hessian: tuple[Penalty, Inheritance] | None = None
        self._miss = math.inf  # how far the last start was off, in units of loss

    def solve(self, objective: Objective, position: float) -> Fit:
        """Fit the member of the family that lies at `position`."""
        hessian, self._hessian = self._hessian, None
        begun: list[tuple[Steering, Floats, Floats]] = []

        def adjust(start: Start) -> None:
            if not self._solutions:
                return
            same = hessian is not None and hessian[0] == objective.penalty
            start.steering = Steering(objective, hessian[1] if hessian and same else None)
            begun.append((start.steering, start.point.scores, start.point.slopes))
            if self._miss < 0.1 * start.point.value:
                start.smoothing = first_smoothing(max(self._miss, 1e-6 * start.point.value))

        guess = _extrapolate(self._solutions, position, objective.penalty)
        fit = fit_linear(
            objective,
            classify=self._classify,
            tol=self._tol,
            max_iter=self._max_iter,
            start=None if guess is None else (guess[:, :-1], guess[:, -1]),
            adjust=adjust,
        )
        if fit.status == "collapsed":
            return fit
        solution = fit.coef, fit.intercept
        for steering, scores, slopes in begun:
            if _has_kinks(objective):
                self._miss = float(np.abs((fit.scores - scores) * slopes).sum()) / scores.shape[1]
            elif fit.status == "converged" and steering.next_params is not None:
                # Extrapolation magnifies errors, and the step that was not needed cuts them.
                solution = as_model(objective, steering.next_params)
            if fit.n_iter <= _FEW_STEPS and (inheritance := steering.reusable()):
                self._hessian = objective.penalty, inheritance
        self._solutions[position] = np.column_stack(solution)
        return fit

    def branch(self, at: float, position: float) -> None:
        """Turn to another coordinate, in which the solution `at` lies at `position`."""
        self._solutions, self._miss = {position: self._solutions[at]}, math.inf


def _has_kinks(objective: Objective) -> bool:
    return (
        isinstance(objective.ambiguity, CVaR) or objective.loss.smoothed(1.0) is not objective.loss
    )


def _extrapolate(
    solutions: dict[float, Floats], position: float, penalty: Penalty
) -> Floats | None:
    """Sum Newton's series through the nearest solutions, for as long as its terms shrink."""
    nearest = sorted(solutions, key=lambda known: abs(known - position))[:_MOST_POINTS]
    if not nearest:
        return None
    places = np.array(nearest)[:, None, None]
    differences = np.array([solutions[known] for known in nearest])
    guess, product, size = differences[0], 1.0, np.inf
    for order in range(1, len(nearest)):
        differences = (differences[1:] - differences[:-1]) / (places[order:] - places[:-order])
        product *= position - nearest[order - 1]
        term = product * differences[0]
        size, previous = np.vdot(term, term), size
        if not size < previous:
            break
        guess = guess + term
    if penalty.makes_zeros:
        # The path has a corner where a coefficient reaches zero.
        coef = penalty.coef(guess)
        coef[coef * penalty.coef(solutions[nearest[0]]) <= 0] = 0
    return np.asarray(guess)


def losses_on(objective: Objective, fit: Fit) -> Floats:
    """Return the losses of a model on an objective's rows, which need not be those it fitted."""
    scores = objective.data.scores(as_params(objective, fit.coef, fit.intercept))
    return objective.loss.evaluate(scores, objective.targets)[0]
