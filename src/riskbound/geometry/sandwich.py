"""The radius of any estimate that minimises a smooth mean loss."""

import numpy as np
from numpy.typing import ArrayLike

from riskbound.checks import (
    EPSILON,
    Floats,
    InputError,
    check_aligned,
    check_confidence_level,
    check_vector,
)
from riskbound.results import ConfidenceBall

from .asymptotic import FEWEST_OBSERVATIONS, sum_radius, too_alike, too_few
from .inputs import euclidean_distance, read_like, read_rows
from .norms import norm
from .observations import Observations, weigh_rows_equally
from .radius import Radius, make_ball, untrusted
from .spaces.matrices import read_symmetric

DRAWS_PER_PARAMETER = 2.5
SINGULAR_HESSIAN = untrusted(
    "the Hessian is singular or not positive definite, so the data do not pin down a minimum"
)


def sandwich_radius(
    gradients: ArrayLike,
    hessian: ArrayLike,
    *,
    center: ArrayLike | None = None,
    penalty_gradient: ArrayLike | None = None,
    units: ArrayLike | None = None,
    confidence_level: float = 0.95,
    random_state: int | np.random.Generator | None = 0,
) -> ConfidenceBall:
    """Return the asymptotic radius of a minimiser of a smooth mean loss plus a penalty.

    Parameters
    ----------
    gradients : array-like of shape (n_rows, n_parameters)
        The gradient of each row's loss, at the estimate.
    hessian : array-like of shape (n_parameters, n_parameters)
        The Hessian of the whole objective: of the *mean* loss, plus the penalty's.
    center : array-like of shape (n_parameters,), optional
        The estimate. By default the ball is centered on zero, and so holds the error.
    penalty_gradient : array-like of shape (n_parameters,), optional
        The penalty's gradient, unless it is already added to every row of `gradients`. Whatever
        gradient is left counts as the solver's error, and widens the radius.
    units : array-like of shape (n_rows,), optional
        A label for each row, where those with the same label are not independent, such as the
        trials of one subject. The mean loss is still that over rows.
    confidence_level : float, default=0.95
    random_state : int, Generator or None, default=0
        Seeds a sample of the rows, used only when there are many rows and parameters.

    Returns
    -------
    ConfidenceBall

    Examples
    --------
    The mean minimises (θ − x)²/2, whose gradient is θ − x.

    >>> x = np.tile([[2, 0], [-2, 0], [0, 1], [0, -1]], (25, 1))
    >>> round(sandwich_radius(x.mean(axis=0) - x, np.eye(2)).radius, 5)
    0.29432
    """
    level = check_confidence_level(confidence_level)
    rows = read_rows(gradients, "gradients")
    n, p = rows.shape
    check_aligned(gradients=gradients, units=units)
    sample = weigh_rows_equally(n, units)
    curvature = read_symmetric([hessian], lambda _: "hessian")[0]
    if len(curvature) != p:
        raise InputError(f"hessian has shape {curvature.shape}, but gradients has {p} columns.")
    estimate = np.zeros(p)
    if center is not None:
        estimate = read_like(check_vector(center, "center"), estimate, "center").copy()
    slope = sample.weights @ rows
    centered = rows - slope
    if penalty_gradient is not None:
        slope += read_like(penalty_gradient, slope, "penalty_gradient")
    inverse = invert_hessian(curvature)
    radius, residual = SINGULAR_HESSIAN, np.inf
    if inverse is not None:
        rng = np.random.default_rng(random_state)
        # Leverages are not known here. That of a unit may be large, so allow for the average.
        draws = sample.n_draws
        scale = 1 / n if units is None else (draws - 1) / max(draws - p, 1) / n
        radius = (
            too_many_parameters(sample, p)
            or too_alike(sample.means(centered))
            or sum_radius(sample.totals(centered) @ inverse, scale, sample, level, rng)
        )
        residual = norm(inverse @ slope) + EPSILON * norm(estimate)
    return make_ball(
        estimate,
        radius,
        level=level,
        residual=residual,
        sample=sample,
        metric="Euclidean",
        target="the population's minimiser",
        measure=euclidean_distance,
    )


def too_many_parameters(sample: Observations, p: int) -> Radius | None:
    """Return the vacuous radius if there are too few rows or units for each parameter."""
    if len(sample.weights) < FEWEST_OBSERVATIONS * p:
        needed = f"{FEWEST_OBSERVATIONS * p:,} rows"
    elif sample.size < DRAWS_PER_PARAMETER * p:
        needed = f"the weight of {DRAWS_PER_PARAMETER * p:g} units"
    else:
        return too_few(sample)
    return too_few(sample) or untrusted(f"an asymptotic radius for {p:,} parameters needs {needed}")


def invert_hessian(hessian: Floats) -> Floats | None:
    """Return the inverse, or None if it is not positive definite in any units of the parameters."""
    diagonal = np.diag(hessian)
    if not diagonal.min() > 0:
        return None
    scales = np.sqrt(diagonal)
    values, vectors = np.linalg.eigh(hessian / scales / scales[:, None])
    if not values[0] > 1e-13 * values[-1]:
        return None
    half = vectors / np.sqrt(values) / scales[:, None]
    return np.asarray(half @ half.T)
