"""Mean and tail loss along the radius."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from riskbound.ambiguity import CVaR, Sample
from riskbound.checks import Floats, InputError, check_aligned, check_weights
from riskbound.results import RiskPath
from riskbound.solver import Objective
from riskbound.solver.design import as_design

from .classifier import RobustClassifier
from .continuation import losses_on
from .fitting import LinearProblem
from .folds import continuation_of
from .inputs import read_features
from .radii import check_grid, check_has_radius, describe_radii, position
from .regressor import RobustRegressor
from .settings import check_targets, make_targets


def risk_path(
    estimator: RobustClassifier | RobustRegressor,
    X: ArrayLike,
    y: ArrayLike,
    radii: ArrayLike | None = None,
    *,
    share: float = 0.1,
    sample_weight: ArrayLike | None = None,
    exposure: ArrayLike | None = None,
    held_out: tuple[ArrayLike | None, ...] | None = None,
) -> RiskPath:
    """Fit at each radius, from the smallest up to collapse, and measure mean and tail loss.

    Each fit starts from the ones before it, and meets the estimator's `tol` as any fit does.

    Parameters
    ----------
    estimator : RobustClassifier or RobustRegressor
        Gives the loss, the penalty and the kind of set: any but `WorstGroup`. The set's own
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
    exposure : array-like, optional
        As in `RobustRegressor.fit`.
    held_out : (X, y), (X, y, sample_weight) or (X, y, sample_weight, exposure), optional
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
    tail, kind, model = CVaR(share), check_has_radius(estimator.ambiguity), clone(estimator)
    problem = model._whole_problem(X, y, sample_weight, None, exposure)
    training = problem.objective
    grid = [0.0, *kind.default_radii()] if radii is None else check_grid(radii, "radii")
    other = None if held_out is None else _read_held_out(model, problem, held_out)

    def measure(losses: Floats, sample: Sample) -> tuple[float, float]:
        return sample.mean(losses), tail.maximise(losses, sample).value

    fits = continuation_of(problem)
    rows, coefs, intercepts, collapse_radius = [], [], [], None
    for radius in grid:
        sized = problem.under(kind.resized(radius))
        fit = fits.solve(sized.objective, position(radius))
        result = sized.result(fit)
        if result.collapsed:
            collapse_radius = radius if result.collapse_radius is None else result.collapse_radius
            break
        model._store(sized, result)
        losses = training.loss.evaluate(fit.scores + result.intercept_shift, training.targets)[0]
        measured = np.nan, np.nan
        if other is not None:
            given = sized.in_given_columns(sized.balanced(fit))
            measured = measure(losses_on(other, given), other.sample)
        rows.append((radius, fit.risk, *measure(losses, training.sample), *measured))
        coefs.append(model.coef_)
        intercepts.append(model.intercept_)
    if not rows:
        raise InputError(
            f"The classifier is all zeros from radius {collapse_radius or grid[0]:.4g}, and the "
            f"smallest of radii is {grid[0]:g}. Give smaller radii, or leave them out."
        )
    columns = np.array(rows).T
    return RiskPath(
        **describe_radii(kind, columns[0]),
        share=float(share),
        robust_risk=columns[1],
        mean=columns[2],
        tail=columns[3],
        held_out_mean=None if other is None else columns[4],
        held_out_tail=None if other is None else columns[5],
        coef=np.array(coefs),
        intercept=np.array(intercepts),
        collapse_radius=collapse_radius,
    )


def _read_held_out(
    model: RobustClassifier | RobustRegressor, problem: LinearProblem, held_out: Any
) -> Objective:
    if not isinstance(held_out, tuple | list) or len(held_out) not in (2, 3, 4):
        raise TypeError(
            "held_out must be (X, y), (X, y, sample_weight) or (X, y, sample_weight, exposure); "
            f"got {held_out!r:.60}."
        )
    X, y = held_out[:2]
    sample_weight, exposure = (*held_out, None, None)[2:4]
    try:
        if exposure is None and problem.has_exposure:
            raise InputError("exposure is missing. Give (X, y, None, exposure).")
        check_aligned(X=X, y=y, sample_weight=sample_weight, exposure=exposure)
        features = read_features(model, X, reset=False)
        data = as_design(features, intercept=bool(model.fit_intercept), names=model._column_names())
        values = model._read_y(y, data.n_rows)
        loss = problem.objective.loss
        targets = make_targets(loss, values, check_targets(loss, values, exposure), problem.center)
        weights = check_weights(sample_weight, data.n_rows)
    except InputError as error:
        raise InputError(f"In held_out: {error}") from None
    if (factors := getattr(model, "_factors", None)) is not None:
        weights = factors[values] * (1 if weights is None else weights)
    sample = Sample.from_weights(weights, data.n_rows)
    return replace(problem.objective, data=data, targets=targets, sample=sample)
