"""Escande's bounds for the lasso, ½‖Aw − b‖² + λ‖w‖₁, through Hoffman's constant."""

import dataclasses
import itertools
import math

import numpy as np
from numpy.typing import ArrayLike

from riskbound.checks import Floats, check_array

from .estimators import ErrorBounds, quadratic_error
from .hypotheses import (
    allowed_failure,
    at_least,
    count,
    nonnegative,
    positive,
    require,
)
from .matrices import covariance_tail
from .tails import exponential_tail

# The constant is a maximum over subsets of 2^m rows and more.
MAX_FEATURES = 4
MAX_SUBSETS = 500_000
ROUNDING = 1e-13


def lasso_hoffman_constant(A: ArrayLike, *, penalty: float) -> float:
    """Return H, the largest 1/σ_min over the independent subsets of the lasso's constraint rows.

    The rows are [e, −1] for each vector e of signs, [0, 1], [A, 0] and [0, λ], where λ is
    `penalty`. A has at most 4 columns. H is not continuous in A: it is huge where rows are barely
    independent. Rows that are dependent to within rounding count as dependent.

    Examples
    --------
    >>> round(lasso_hoffman_constant([[1]], penalty=1), 5)
    1.61803
    """
    design, penalty = check_array(A, "A"), positive(penalty, "penalty")
    m = design.shape[1]
    require(m <= MAX_FEATURES, f"at most {MAX_FEATURES} features", features=m)
    rows = np.vstack(
        [
            [(*signs, -1) for signs in itertools.product((-1, 1), repeat=m)],
            np.outer([1, penalty], np.arange(m + 1) == m),
            np.pad(design[design.any(axis=1)], ((0, 0), (0, 1))),
        ]
    )
    hypothesis = f"at most {MAX_SUBSETS:,} subsets of rows (replace A by the root of AᵀA)"
    require(math.comb(len(rows), m + 1) <= MAX_SUBSETS, hypothesis, rows_of_A=len(design))
    # Adding a row never raises σ_min, so a basis attains the maximum.
    subsets = np.array(list(itertools.combinations(range(len(rows)), m + 1)))
    directions = rows / np.abs(rows).max(axis=1, keepdims=True)
    independent = np.linalg.svdvals(directions[subsets])[:, -1] > ROUNDING
    return float(np.linalg.svdvals(np.linalg.inv(rows[subsets[independent]])).max())


def lasso_growth(
    A: ArrayLike, *, penalty: float, target_norm: float, coefficient_bound: float
) -> float:
    """Return a τ for which the lasso's excess is at least τ·distance² on ‖w‖₁ ≤ R (Lemma 25).

    τ = 1/(4H²[1 + λR + (R‖A‖ + ‖b‖)(4R‖A‖ + ‖b‖)]), with H the `lasso_hoffman_constant` and ‖b‖
    the `target_norm`. R, the `coefficient_bound`, must pass ‖b‖²/(2λ), which holds every
    minimiser.

    Examples
    --------
    >>> round(lasso_growth([[1]], penalty=1, target_norm=1, coefficient_bound=2), 8)
    0.00318305
    """
    design, penalty = check_array(A, "A"), positive(penalty, "penalty")
    size = nonnegative(target_norm, "target_norm")
    radius = positive(coefficient_bound, "coefficient_bound")
    reach = size * size / (2 * penalty)
    hypothesis = f"coefficient_bound > target_norm²/(2·penalty), which is {reach:.7g}"
    require(radius > reach, hypothesis, coefficient_bound=radius)
    hoffman = lasso_hoffman_constant(design, penalty=penalty)
    return _growth(hoffman, float(np.linalg.norm(design, 2)), penalty, size, radius)


def lasso_error(
    n: int,
    *,
    feature_moments: ArrayLike,
    target_moment: float,
    feature_subgaussian_norm: float,
    target_subgaussian_norm: float,
    penalty: float,
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> ErrorBounds:
    """Evaluate Escande's Corollary 27, on the error of the lasso's coefficients.

    Its proof has a gap, so the result has ``proved=False``. It is here for reference.

    Parameters
    ----------
    n : int
    feature_moments : array-like of shape (m, m)
        E xxᵀ, for at most 4 features. It must be positive definite, which makes the true
        minimiser unique.
    target_moment : float
        E y².
    feature_subgaussian_norm, target_subgaussian_norm : float
        The ψ₂ norms of x and y, as in `covariance_tail`.
    penalty : float
        λ, in the objective E(y − x·w)²/2 + λ‖w‖₁.
    confidence_level : float, default=0.95
    failure_chance : float, optional
        δ, in place of `confidence_level`.

    Examples
    --------
    >>> norms = {"feature_subgaussian_norm": 1, "target_subgaussian_norm": 1}
    >>> error = lasso_error(10**6, feature_moments=[[1]], target_moment=1, penalty=1, **norms)
    >>> round(error.radius, 4), error.proved
    (35.9073, False)
    """
    n, penalty = count(n, "n"), positive(penalty, "penalty")
    delta = allowed_failure(confidence_level, failure_chance)
    moment = positive(target_moment, "target_moment")
    x_norm = positive(feature_subgaussian_norm, "feature_subgaussian_norm")
    y_norm = positive(target_subgaussian_norm, "target_subgaussian_norm")
    root = _positive_root(feature_moments)
    m, top, y_scale = len(root), float(np.linalg.norm(root, 2)), y_norm * y_norm
    hypothesis = "second moments of at most the squared sub-Gaussian norm"
    require(at_least(y_scale, moment), hypothesis, target_moment=moment, norm=y_norm)
    require(at_least(x_norm, top), hypothesis, largest_feature_moment=top * top, norm=x_norm)

    hoffman, radius = lasso_hoffman_constant(root, penalty=penalty), moment / penalty
    smoothness = 4 * x_norm * (radius * m * x_norm + math.sqrt(m) * y_norm)
    growth = _growth(hoffman, top, penalty, math.sqrt(moment), radius)
    require(growth > 0, "a growth τ above 10⁻³⁰⁸", penalty=penalty, target_moment=moment)
    margin = (math.sqrt(2) - 1) * min(1 / (math.sqrt(2) * hoffman * hoffman), top * top)
    bad = exponential_tail(moment / (math.e * y_scale), 2 / n, 2 / n, factor=4)
    bad = min(bad + covariance_tail(margin, n, dimension=m, subgaussian_norm=x_norm), 1)
    bad_square = 3 * math.sqrt(bad) * y_scale / penalty * y_scale / penalty
    error = quadratic_error(n, smoothness / growth, delta, bad_chance=bad, bad_square=bad_square)
    return dataclasses.replace(error, proved=False)


def _growth(hoffman: float, top: float, penalty: float, size: float, radius: float) -> float:
    spread = 1 + penalty * radius + (radius * top + size) * (4 * radius * top + size)
    return 1 / (4 * hoffman * hoffman * spread)


def _positive_root(feature_moments: ArrayLike) -> Floats:
    moments = check_array(feature_moments, "feature_moments")
    m, columns = moments.shape
    require(m == columns, "square feature_moments", rows=m, columns=columns)
    skew = float(np.abs(moments - moments.T).max())
    require(skew <= 1e-9 * np.abs(moments).max(), "symmetric feature_moments", asymmetry=skew)
    values, vectors = np.linalg.eigh(moments)
    hypothesis = "positive definite feature_moments, for a unique minimiser"
    require(values[0] > ROUNDING * values[-1], hypothesis, least_eigenvalue=values[0])
    return np.asarray((vectors * np.sqrt(values)) @ vectors.T, dtype=np.float64)
