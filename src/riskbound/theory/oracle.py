"""The sharp oracle inequality for a penalised minimiser, when the true risk is strongly convex."""

import math
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import ArrayLike

from riskbound.checks import check_aligned, check_array, check_number, check_vector
from riskbound.results.record import Record

from .hypotheses import (
    allowed_failure,
    at_least,
    count,
    nonnegative,
    positive,
    require,
)
from .means import hilbert_bernstein_width


@dataclass(frozen=True)
class OracleBound(Record):
    """How a penalised minimiser compares with another parameter, the comparator.

    Attributes
    ----------
    excess_risk : float
        The most by which its true risk exceeds the comparator's.
    distance : float
        The furthest that it lies from the comparator.
    absorbed : float
        ρ, the share of the excess risk that the proof absorbs.
    """

    excess_risk: float
    distance: float
    absorbed: float

    def _summary(self) -> str:
        return (
            f"The fit's risk exceeds the comparator's by at most {self.excess_risk:.6g}, "
            f"and it lies within {self.distance:.6g} of it."
        )


def oracle_inequality(
    *,
    deviation: float,
    curvature: float,
    gradient_norm: float = 0.0,
    comparator_penalty: float = 0.0,
    absorbed: float | None = None,
) -> OracleBound:
    """Compare the minimiser of Rₙ + penalty, over a convex set, with any comparator in that set.

    The excess risk is at most (P + (Z + ρG)²/(2ρκ))/(1 − ρ). At the best ρ that is P + Zt, where
    t = (Z + G + √((Z + G)² + 2κP))/κ also bounds the distance. The penalty is never negative.

    Parameters
    ----------
    deviation : float
        Z, a Lipschitz constant of Rₙ − R, the sample's risk less the true risk.
    curvature : float
        κ, for which R is κ-strongly convex.
    gradient_norm : float, default=0
        G, the dual norm of the gradient of R at the comparator. Zero serves for R's minimiser.
    comparator_penalty : float, default=0
        P, the penalty of the comparator.
    absorbed : float, optional
        ρ, the share of the excess risk that the proof absorbs, between 0 and 1. The default is the
        best, Z/(κt − G), which tends to 0 with Z.

    Examples
    --------
    >>> print(oracle_inequality(deviation=0.1, curvature=1))
    The fit's risk exceeds the comparator's by at most 0.02, and it lies within 0.2 of it.
    """
    noise, curvature = nonnegative(deviation, "deviation"), positive(curvature, "curvature")
    gradient = nonnegative(gradient_norm, "gradient_norm")
    penalty = nonnegative(comparator_penalty, "comparator_penalty")
    root = math.hypot(noise + gradient, math.sqrt(2 * curvature) * math.sqrt(penalty))
    distance = (noise + gradient + root) / curvature
    if absorbed is None:
        return OracleBound(penalty + noise * distance, distance, noise and noise / (noise + root))
    rho = check_number(absorbed, "absorbed", low=0, high=1, open_low=True, open_high=True)
    pull = noise + rho * gradient
    return OracleBound((penalty + pull / (2 * rho) * pull / curvature) / (1 - rho), distance, rho)


def fixed_design_oracle(
    n: int,
    *,
    rank: int,
    sigma: float,
    comparator_penalty: float,
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> OracleBound:
    """Apply `oracle_inequality` to penalised least squares with a fixed X and Gaussian noise.

    The comparator is the true θ₀, and the excess risk ‖X(θ̂ − θ₀)‖²/(2n). Distances are ‖Xv‖/√n.

    Parameters
    ----------
    n, rank : int
        The number of rows of X, and its rank.
    sigma : float
        The known standard deviation of the noise.
    comparator_penalty : float
        A bound on the penalty of θ₀, such as λ‖θ₀‖₁.
    confidence_level : float, default=0.95
    failure_chance : float, optional
        δ, in place of `confidence_level`.

    Examples
    --------
    >>> round(fixed_design_oracle(200, rank=8, sigma=1, comparator_penalty=0).excess_risk, 6)
    0.155073
    """
    n, rank = count(n, "n"), count(rank, "rank")
    require(rank <= n, "rank ≤ n", rank=rank, n=n)
    quantile = scipy.special.chdtri(rank, allowed_failure(confidence_level, failure_chance))
    deviation = nonnegative(sigma, "sigma") * math.sqrt(quantile / n)
    return oracle_inequality(
        deviation=deviation, curvature=1, comparator_penalty=comparator_penalty
    )


def random_design_oracle(
    X: ArrayLike,
    y: ArrayLike,
    *,
    x_bound: float,
    y_bound: float,
    coefficient_bound: float,
    comparator_penalty: float,
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> OracleBound:
    """Apply `oracle_inequality` to penalised least squares on independent rows.

    The risk is E(y − x·θ)²/2 on the ball ‖θ‖ ≤ `coefficient_bound`, and the comparator its
    minimiser there. `hilbert_bernstein_width` bounds the errors of the averages of xxᵀ and xy,
    which give Z and κ. A sample too small to show any curvature is refused.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features)
    y : array-like of shape (n_rows,)
    x_bound, y_bound : float
        The largest possible ‖x‖ and |y|, known without looking at the rows.
    coefficient_bound : float
        The radius of the ball to which the fit was constrained.
    comparator_penalty : float
        A bound on the penalty of the comparator.
    confidence_level : float, default=0.95
    failure_chance : float, optional
        δ, in place of `confidence_level`.

    Examples
    --------
    >>> X, y = np.tile([[1.0], [-1.0]], (5000, 1)), np.tile([0.5, -0.5], 5000)
    >>> limits = {"x_bound": 1, "y_bound": 1, "coefficient_bound": 1}
    >>> round(random_design_oracle(X, y, comparator_penalty=0, **limits).excess_risk, 4)
    0.0049
    """
    check_aligned(X=X, y=y)
    features = check_array(X, "X")
    n, x_bound, y_bound = len(features), positive(x_bound, "x_bound"), positive(y_bound, "y_bound")
    radius = positive(coefficient_bound, "coefficient_bound")
    delta = allowed_failure(confidence_level, failure_chance)
    # In units of the two bounds. A row that overflows is far outside them, and is refused.
    with np.errstate(over="ignore"):
        features = features / x_bound
        lengths = np.linalg.norm(features, axis=1)
        targets = np.abs(check_vector(y, "y", n_rows=n)) / y_bound
    for sizes, hypothesis in (lengths, "‖x‖ ≤ x_bound"), (targets, "|y| ≤ y_bound"):
        row = int(sizes.argmax())
        require(at_least(1, sizes[row]), hypothesis, row=row, ratio=sizes[row])
    moment_error, product_error = (
        hilbert_bernstein_width(
            n,
            root_mean_square=math.sqrt(sizes @ sizes / n),
            norm_bound=bound,
            failure_chance=delta / 2,
        )
        for sizes, bound in ((lengths * lengths, math.sqrt(2)), (lengths * targets, 2))
    )
    # With more features than rows, the least eigenvalue is zero.
    least = np.linalg.eigvalsh(features.T @ features / n)[0] if features.shape[1] <= n else 0.0
    require(
        least > moment_error,
        "curvature: the least eigenvalue of XᵀX/n must pass its error, which takes more rows",
        eigenvalue=least * x_bound * x_bound,
        error=moment_error * x_bound * x_bound,
    )
    return oracle_inequality(
        deviation=x_bound * (radius * x_bound * moment_error + y_bound * product_error),
        curvature=(least - moment_error) * x_bound * x_bound,
        comparator_penalty=comparator_penalty,
    )
