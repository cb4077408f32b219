"""Mean and tail loss along the radius."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from riskbound.ambiguity import CVaR, Sample
from riskbound.checks import Floats, InputError, check_weights
from riskbound.parts import WHOLE
from riskbound.results import RiskPath
from riskbound.solver import Fit, Objective
from riskbound.solver.design import as_design

from .classifier import RobustClassifier
from .continuation import Continuation, losses_on
from .inputs import read_features
from .problem import Problem
from .radii import check_grid, check_has_radius, default_radii, position, with_radius
from .regressor import RobustRegressor


def risk_path(
    estimator: RobustClassifier | RobustRegressor,
    X: ArrayLike,
    y: ArrayLike,
    radii: ArrayLike | None = None,
    *,
    share: float = 0.1,
    sample_weight: ArrayLike | None = None,
    held_out: tuple[ArrayLike, ...] | None = None,
) -> RiskPath:
    """Fit at each radius, from the smallest up to collapse, and measure mean and tail loss.

    Each fit starts from the ones before it, and meets the estimator's `tol` as any fit does.

    Parameters
    ----------
    estimator : RobustClassifier or RobustRegressor
        Gives the loss, the penalty and the kind of set: `ChiSquare`, `KL` or `CVaR`. The set's own
        size is ignored, and the estimator is left as it is.
    X, y : array-like
        The training rows.
    radii : array-like, optional
        By default 0, then four a decade from 0.00032 to 10, or for `KL` 0.0001 to 3.2. For `CVaR`
        the radius is 1/share − 1.
    share : float
        The tail loss is the mean loss of this worst share of the rows.
    sample_weight : array-like, optional
        Repeats of each training row. They, and any `class_weight`, also weigh the losses.
    held_out : (X, y) or (X, y, sample_weight), optional
        Other rows to measure on. Training losses flatter a large radius.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> path = risk_path(RobustRegressor(alpha=0), X, y, [0, 0.1, 1])
    >>> path.mean.round(), path.tail.round()
    (array([1430., 1437., 1458.]), array([5899., 5767., 5673.]))
    """
    if not isinstance(estimator, RobustClassifier | RobustRegressor):
        raise TypeError(
            f"estimator must be a RobustClassifier or a RobustRegressor; got {estimator!r:.60}. "
            "For a pipeline, transform X first; for a tuned model, pass its best_estimator_."
        )
    tail = CVaR(share)
    check_has_radius(estimator.ambiguity)
    model = clone(estimator)
    problem = model._build_problem(WHOLE, model._begin(X), y, sample_weight, None)
    training, kind = problem.objective, problem.objective.ambiguity
    grid = [0.0, *default_radii(kind)] if radii is None else check_grid(radii, "radii")
    other = None if held_out is None else _read_held_out(model, problem, held_out)

    def measure(losses: Floats, sample: Sample) -> tuple[float, float]:
        return sample.mean(losses), tail.maximise(losses, sample).value

    fits = Continuation(
        classify=problem.classes is not None, tol=model.tol, max_iter=model.max_iter
    )
    rows, coefs, intercepts, collapse_radius = [], [], [], None
    for radius in grid:
        sized = problem.under(with_radius(kind, radius))
        fit = fits.solve(sized.objective, position(radius))
        if fit.status == "collapsed":
            collapse_radius = fit.collapse_radius
            break
        coef, intercept = _read_model(model, sized, fit)
        losses = training.loss.evaluate(fit.scores, training.targets)[0]
        measured = (np.nan,) * 2 if other is None else measure(losses_on(other, fit), other.sample)
        rows.append((radius, fit.risk, *measure(losses, training.sample), *measured))
        coefs.append(coef)
        intercepts.append(intercept)
    if not rows:
        raise InputError(
            f"The classifier is all zeros from radius {collapse_radius:.4g}, and the smallest of "
            f"radii is {grid[0]:g}. Give smaller radii, or leave them out."
        )
    columns = np.array(rows).T
    return RiskPath(
        ambiguity=type(kind).__name__,
        share=float(share),
        radii=columns[0],
        robust_risk=columns[1],
        mean=columns[2],
        tail=columns[3],
        held_out_mean=None if other is None else columns[4],
        held_out_tail=None if other is None else columns[5],
        coef=np.array(coefs),
        intercept=np.array(intercepts),
        collapse_radius=collapse_radius,
    )


def _read_model(
    model: RobustClassifier | RobustRegressor, problem: Problem, fit: Fit
) -> tuple[Floats, Any]:
    # Called from as deep as in `fit`, so that a warning points at the user's line.
    model._store(problem, fit)
    return model.coef_, model.intercept_


def _read_held_out(
    model: RobustClassifier | RobustRegressor, problem: Problem, held_out: Any
) -> Objective:
    if not isinstance(held_out, tuple | list) or len(held_out) not in (2, 3):
        raise TypeError(f"held_out must be (X, y) or (X, y, sample_weight); got {held_out!r:.60}.")
    X, y = held_out[:2]
    sample_weight = held_out[2] if len(held_out) == 3 else None
    try:
        features = read_features(model, X, reset=False)
        data = as_design(features, intercept=bool(model.fit_intercept), names=model._column_names())
        targets, factors = model._read_new_rows(problem, y, data.n_rows)
        weights = check_weights(sample_weight, data.n_rows)
    except ValueError as error:
        raise InputError(f"In held_out: {error}") from None
    if factors is not None:
        weights = factors if weights is None else factors * weights
    sample = Sample.from_weights(weights, data.n_rows)
    return replace(problem.objective, data=data, targets=targets, sample=sample)
