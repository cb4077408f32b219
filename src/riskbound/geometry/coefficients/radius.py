"""The public function: checks, and the choice of radius."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.utils.validation import validate_data

from riskbound.checks import Floats, InputError, check_aligned, check_confidence_level
from riskbound.geometry.asymptotic import too_alike
from riskbound.geometry.inputs import euclidean_distance, measure_arrays, read_rows
from riskbound.geometry.norms import norms
from riskbound.geometry.observations import refuse_units, weigh_rows_equally
from riskbound.geometry.radius import Radius, make_ball, proved, untrusted
from riskbound.geometry.sandwich import too_many_parameters
from riskbound.results import ConfidenceBall

from .balance import BalancedIntercept
from .bounded import bounded_radius, read_limits
from .local import LocalModel
from .models import FittedObjective, check_model, read_objective

_SETTINGS = "the model was fitted to these rows, unweighted, with settings chosen in advance"


def coefficient_radius(
    model: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    units: ArrayLike | None = None,
    exposure: ArrayLike | None = None,
    x_bound: float | None = None,
    y_bound: float | None = None,
    confidence_level: float = 0.95,
    random_state: int | np.random.Generator | None = 0,
) -> ConfidenceBall:
    """Say how far a linear model's coefficients may be from those of the population.

    The target minimises the same objective over the population, *penalty included* and at its
    present strength for each row. The ball says nothing about the bias that a penalty brings.
    With ``balance=True``, the target's intercept is balanced over the population.

    Parameters
    ----------
    model : fitted estimator
        `Lasso`, `ElasticNet`, `Ridge`, `LinearRegression`, `LogisticRegression`, or a
        `RobustClassifier` or `RobustRegressor` with a smooth loss and a `ChiSquare` or `KL` set.
    X : array-like or sparse matrix of shape (n_rows, n_columns)
    y : array-like of shape (n_rows,)
        The data that the model was fitted to, without weights.
    units : array-like of shape (n_rows,), optional
        A label for each row, where those with the same label are not independent, such as the
        trials of one subject. Every row still counts equally, as it did in the fit.
    exposure : array-like of shape (n_rows,), optional
        The exposure that the model was fitted with, if any.
    x_bound : float, optional
        A bound on the norm of every possible row of `X`, known before seeing the data. It makes
        the radius finite-sample.
    y_bound : float, optional
        The same for the size of `y`. The squared loss needs it beside `x_bound`.
    confidence_level : float, default=0.95
    random_state : int, Generator or None, default=0

    Returns
    -------
    ConfidenceBall
        Its center holds the coefficients, then any intercept. Above two classes it has a row for
        each class, and a shift common to all classes counts for nothing.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(1000, 2))
    >>> y = X @ [2, -1] + 3 + rng.normal(size=1000)
    >>> ball = coefficient_radius(Ridge().fit(X, y), X, y)
    >>> round(ball.radius, 2), ball.contains([2, -1, 3])
    (0.09, True)
    """
    level = check_confidence_level(confidence_level)
    if x_bound is None and y_bound is not None:
        raise InputError("y_bound serves the finite-sample radius, which also needs x_bound.")
    check_model(model)
    check_aligned(X=X, y=y, units=units, exposure=exposure)
    rows: Any = X if issparse(X) else read_rows(X, "X")
    try:
        validate_data(model, X, reset=False, skip_check_array=True)
    except ValueError as error:
        raise InputError(str(error)) from None
    n = rows.shape[0]
    objective, sample = read_objective(model, y, n, exposure), weigh_rows_equally(n, units)
    if x_bound is not None:
        refuse_units(units, "x_bound")
        radius, residual = _finite_radius(objective, rows, x_bound, y_bound, 1 - level)
    elif refusal := too_many_parameters(sample, objective.coefficients.size):
        radius, residual = refusal, math.inf  # Wide sparse rows are judged before they are copied.
    else:
        design, balance = _design(objective, read_rows(rows, "X")), None
        if getattr(model, "intercept_shift_", 0):
            balance = BalancedIntercept(model, objective, X, y, exposure)
        local, rng = LocalModel(objective, design, balance), np.random.default_rng(random_state)
        radius = too_alike(np.atleast_2d(objective.targets).T) or local.radius(sample, level, rng)
        residual = local.residual
    if getattr(model, "collapsed_", False):
        radius = untrusted("the fit collapsed to a constant, where its objective has a kink")
    loss = objective.loss
    center = loss.basis.T @ objective.coefficients
    return make_ball(
        center if loss.n_scores > 1 else center[0],
        radius._replace(assumptions=(*radius.assumptions, _SETTINGS)),
        level=level,
        residual=residual,
        sample=sample,
        metric="Euclidean",
        target="the population's minimiser of the same objective",
        measure=_class_distance if loss.n_scores > 1 else euclidean_distance,
    )


def _finite_radius(
    objective: FittedObjective, rows: Any, x_bound: float, y_bound: float | None, delta: float
) -> tuple[Radius, float]:
    features = read_rows(rows, "X")
    limits = read_limits(objective, features, x_bound, y_bound)
    if objective.coefficients.size > len(features):
        return proved(math.inf, "none", limits.statement), math.inf
    design = _design(objective, features)
    radius = bounded_radius(objective, design, limits, delta)
    return radius, LocalModel(objective, design).residual


def _design(objective: FittedObjective, features: Floats) -> Floats:
    if objective.has_intercept:
        return np.column_stack([features, np.ones(len(features))])
    return features


def _class_distance(center: Floats, point: Any) -> Any:
    return measure_arrays(
        lambda stack: norms(stack - stack.mean(axis=1, keepdims=True) - center), center, point
    )
