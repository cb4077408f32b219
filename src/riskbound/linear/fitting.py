"""The one fit of a robust linear model, on arrays. It needs no scikit-learn.

>>> import numpy as np
>>> from riskbound import ChiSquare
>>> settings = FitSettings(loss="squared", ambiguity=ChiSquare(0.1), alpha=0)
>>> problem = build_problem(settings, np.array([[0.0], [1], [2]]), np.array([1.0, 3, 5]))
>>> problem.solve().coef.round(6), problem.under(ChiSquare(0)).solve().intercept.round(6)
(array([[2.]]), array([1.]))
"""

import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from riskbound.ambiguity import AmbiguitySet, Sample, check_ambiguity
from riskbound.checks import Floats, Indices, InputError
from riskbound.parts import WHOLE, Parts
from riskbound.solver import Fit, Objective, Penalty, fit_linear
from riskbound.solver.constants import FEWEST_ROWS_THREADED
from riskbound.solver.design import copied_if_small, wrap
from riskbound.solver.design.indicators import ColumnLayout, code_indicators
from riskbound.solver.losses import Loss
from riskbound.solver.repeats import merge_repeats
from riskbound.solver.threads import suitable_threads

from .memory import check_memory
from .result import LinearFit
from .settings import FitSettings, check_targets, make_targets

__all__ = ["FitSettings", "LinearFit", "LinearProblem", "build_problem"]

# Is given the number of steps so far, the objective and the gap.
ReportStep: TypeAlias = Callable[[int, float, float], None]

# Large enough to survive exp, so that classes and probabilities break the tie alike.
_TIE_BREAK = 1e-12
# A weak signal's coefficients shrink as 1 − √(radius/limit), so this share halves them.
_SHARE_OF_COLLAPSE_RADIUS = 0.25


@dataclass(frozen=True, eq=False)
class LinearProblem:
    """Checked rows and settings, ready to be solved many times.

    Attributes
    ----------
    y : ndarray
        Each row's value or class number.
    n_classes : int
        Zero for a regression.
    center : float
        The solver's scores are measured from this, which keeps the digits of small residuals.
    layout : ColumnLayout or None
        How the solver's columns were made from the given ones, if they are not those.
    """

    settings: FitSettings
    objective: Objective
    y: NDArray[Any]
    n_classes: int
    center: float
    alpha: float
    has_exposure: bool
    layout: ColumnLayout | None = None

    def under(self, ambiguity: AmbiguitySet) -> Self:
        """Return the same problem under another set, with no pass over the rows.

        Subgroups are kept only while the set needs them, so pose such a set first.
        """
        objective = self.objective if ambiguity.needs_subgroups else self.objective.plain()
        return replace(self, objective=replace(objective, ambiguity=ambiguity))

    def with_alpha(self, alpha: float) -> Self:
        """Return the same problem with a penalty of this strength."""
        penalty = self.objective.penalty.of_strength(alpha)
        return replace(self, objective=replace(self.objective, penalty=penalty), alpha=alpha)

    def on_rows(self, rows: Indices) -> Self:
        """Return the same problem on a copy of some rows, of a problem that is held whole."""
        return replace(self, objective=self.objective.on_rows(rows), y=self.y[rows])

    def merged(self) -> Self:
        """Return the same problem with its repeated rows as weights, if there are many."""
        found = merge_repeats(self.objective)
        return self if found is None else replace(self, objective=found[0], y=self.y[found[1]])

    def solve(
        self, *, start: tuple[Floats, Floats] | None = None, report: ReportStep | None = None
    ) -> LinearFit:
        """Fit the model, perhaps from the coefficients and intercepts of an earlier one.

        If a classifier collapses at a radius that the user did not choose, the radius is lowered.
        """
        problem, ambiguity = self.merged(), self.objective.ambiguity
        fit = problem._solve_once(start, report)
        limit = fit.collapse_radius
        if limit is None or not ambiguity.has_default_radius:
            return fit
        for radius in (_SHARE_OF_COLLAPSE_RADIUS * limit, 0.0):
            lower = problem.under(ambiguity.resized(radius))._solve_once(None, report)
            if not lower.collapsed:
                break
        if self.objective.penalty.lasso and not lower.coef.any():
            return replace(fit, collapse_radius=0.0)  # The user's penalty is the cause.
        return replace(lower, lowered_from=fit.radius)

    def _solve_once(
        self, start: tuple[Floats, Floats] | None, report: ReportStep | None
    ) -> LinearFit:
        basis = self.objective.loss.basis
        if start and self.layout:
            start = self.layout.to_coded(*start)
        fit = fit_linear(
            self.objective,
            classify=self.n_classes > 0,
            tol=self.settings.tol,
            max_iter=self.settings.max_iter,
            start=start and (basis @ start[0], basis @ (start[1] - self.center)),
            report=report,
        )
        return self.result(fit)

    def result(self, fit: Fit) -> LinearFit:
        """Return the solver's answer in the target's own coordinates, balanced if that is asked."""
        objective, balanced = self.objective, self.balanced(fit)
        given = self.in_given_columns(balanced)
        loss, ambiguity, size = objective.loss, objective.ambiguity, objective.sample.size
        intercept = loss.basis.T @ given.intercept + self.center
        if len(intercept) > 1:
            intercept -= intercept.mean()
        limit = None
        if fit.status == "collapsed":
            if not intercept.any():
                self._favour_commonest(intercept)
            # Without a test, all that is known is that the limit is at most this set's radius.
            known = ambiguity.moves_features or ambiguity.collapse_test(size) is not None
            limit = fit.collapse_radius if known else None
        return LinearFit(
            settings=self.settings,
            loss=loss,
            coef=loss.basis.T @ given.coef,
            intercept=intercept,
            intercept_shift=float(balanced.intercept[0] - fit.intercept[0]),
            ambiguity=ambiguity,
            radius=ambiguity.radius_at(size),
            alpha=self.alpha,
            objective=fit.objective,
            risk=fit.risk,
            gap=fit.gap,
            gap_is_proved=fit.gap_is_proved,
            n_iter=fit.n_iter,
            status=fit.status,
            collapse_radius=limit,
        )

    def balanced(self, fit: Fit) -> Fit:
        """Return the solver's fit with the intercept that `balance` asks for. Its scores stay."""
        settings, objective = self.settings, self.objective
        if not (settings.balance and settings.fit_intercept and objective.loss.predicts_mean):
            return fit
        shift = objective.loss.balancing_shift(fit.scores, objective.targets, objective.sample)
        return replace(fit, intercept=fit.intercept + shift)

    def in_given_columns(self, fit: Fit) -> Fit:
        """Return the solver's fit as a model of the columns that the problem was posed with."""
        if self.layout is None:
            return fit
        coef, intercept = self.layout.from_coded(fit.coef, fit.intercept)
        return replace(fit, coef=coef, intercept=intercept)

    def _favour_commonest(self, intercept: Floats) -> None:
        y, sample, n_classes = self.y, self.objective.sample, self.n_classes
        commonest = sample.parts.total(lambda: np.bincount(y, sample.shares, n_classes)).argmax()
        if len(intercept) == 1:
            intercept[0] = _TIE_BREAK if commonest else -_TIE_BREAK
        else:
            intercept[commonest] = _TIE_BREAK


def build_problem(
    settings: FitSettings,
    X: Any,
    y: NDArray[Any],
    *,
    n_classes: int = 0,
    weights: Floats | None = None,
    subgroups: object = None,
    exposure: Any = None,
    parts: Parts = WHOLE,
    column_names: Any = None,
) -> LinearProblem:
    """Check the rows and the memory that they need, and pose the problem.

    Parameters
    ----------
    X : array of floats, sparse matrix or CodedRows
    y : ndarray
        Finite floats or, for `n_classes` classes that all have some weight, class numbers.
    weights : ndarray, optional
        Checked repeats of each row.
    subgroups : labels, or a dict or frame of them, optional
    exposure : array-like, optional
        For a loss with a log link, the mean is exposure × exp(score).
    parts : Parts
        Inside `run_in_parts`, the job's parts. The rows' arguments are then its handles.
    column_names : sequence, optional
        For an error that names a cell of `X`.
    """
    loss = settings.make_loss(n_classes)
    ambiguity = check_ambiguity(settings.ambiguity, may_move=True)
    if ambiguity.moves_features:
        settings.check_transport(ambiguity, loss)
    intercept = bool(settings.fit_intercept)
    X, layout = (parts.is_whole and code_indicators(X, intercept=intercept)) or (X, None)
    data = wrap(X, parts)
    sample = ambiguity.read_sample(data.n_rows, weights, subgroups, parts)
    check_memory(data.n_features, loss.n_scores, sample)
    data.n_jobs = settings.n_jobs
    with suitable_threads(data) if data.n_rows >= FEWEST_ROWS_THREADED else nullcontext():
        data.scan(column_names, intercept=intercept)
    exposures = parts.each(lambda: check_targets(loss, y, exposure))
    center = _center(loss, y, exposures, sample) if intercept and not n_classes else 0.0
    targets = parts.each(lambda: make_targets(loss, y, exposures, center))
    alpha = 1 / sample.size if settings.alpha == "auto" else float(settings.alpha)
    penalty = Penalty.elastic(data.n_features, alpha, settings.l1_ratio, settings.max_norm)
    objective = Objective(copied_if_small(data), targets, sample, loss, ambiguity, penalty)
    has_exposure = exposure is not None
    return LinearProblem(settings, objective, y, n_classes, center, alpha, has_exposure, layout)


def _center(loss: Loss, y: Floats, exposure: Floats | None, sample: Sample) -> float:
    """Return the score of the constant model whose predictions sum to the targets."""
    mean, mean_exposure = sample.parts.total(
        lambda: (sample.mean(y), 0.0 if exposure is None else sample.mean(exposure))
    )
    center = loss.score_of(mean / (mean_exposure or 1))
    if math.isinf(center):
        raise InputError(f"y is zero in every row, so loss={loss.name!r} has no best intercept.")
    return center
