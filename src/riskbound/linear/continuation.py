"""Solve a family of problems along one coordinate, each from what the others have shown."""

import numpy as np

from riskbound.checks import Floats
from riskbound.solver import Fit, Objective, Penalty, fit_linear
from riskbound.solver.fit import as_model, as_params
from riskbound.solver.steps import KeptHessian, StepSelector

_MOST_POINTS = 6
# A fit that takes more steps shows that its Hessian has gone stale.
_FEW_STEPS = 3


class Continuation:
    """Fits on the same rows that share their solutions and a Hessian.

    Both only shorten the route. Each fit stops by the solver's own test of its gap.
    """

    def __init__(self, *, classify: bool, tol: float, max_iter: int) -> None:
        self._classify, self._tol, self._max_iter = classify, tol, max_iter
        self._solutions: dict[float, Floats] = {}
        self._hessian: tuple[Penalty, KeptHessian] | None = None

    def solve(self, objective: Objective, position: float) -> Fit:
        """Fit the member of the family that lies at `position`."""
        last, self._hessian = self._hessian, None
        kept = last[1] if last and last[0] == objective.penalty else None
        selector = StepSelector(objective, kept)
        guess = _extrapolate(self._solutions, position, objective.penalty)
        fit = fit_linear(
            objective,
            classify=self._classify,
            tol=self._tol,
            max_iter=self._max_iter,
            start=None if guess is None else (guess[:, :-1], guess[:, -1]),
            selector=selector,
        )
        if fit.status == "collapsed":
            return fit
        solution = fit.coef, fit.intercept
        if fit.status == "converged" and selector.next_params is not None:
            # Extrapolation magnifies errors, and the step that was not needed cuts them.
            solution = as_model(objective, selector.next_params)
        if fit.n_iter <= _FEW_STEPS and (kept := selector.kept_hessian()):
            self._hessian = objective.penalty, kept
        self._solutions[position] = np.column_stack(solution)
        return fit

    def branch(self, at: float, position: float) -> None:
        """Turn to another coordinate, in which the solution `at` lies at `position`, if known."""
        self._solutions = {position: self._solutions[at]} if at in self._solutions else {}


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
