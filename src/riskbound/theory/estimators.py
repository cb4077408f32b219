"""Escande's bounds for barycenters and for the leading eigenvector."""

import math
from dataclasses import dataclass

from riskbound.results.record import Record

from .hypotheses import allowed_failure, at_least, count, nonnegative, positive, require
from .matrices import covariance_tail, covariance_width
from .minimizers import minimizer_moment, quadratic_minimizer_radius
from .tails import subgamma_width


@dataclass(frozen=True, kw_only=True)
class ErrorBounds(Record):
    """What theory says of the distance from an estimate to its population value.

    It comes from population quantities, so it describes a problem and certifies no fit.

    Attributes
    ----------
    radius : float
        The distance is at most this, except with chance `failure_chance`. It may be infinite.
    mean_square : float
        A bound on the expected square of the distance. It may be infinite.
    failure_chance : float
    bad_chance : float
        The part of `failure_chance` that goes to samples on which the hypotheses fail.
    condition : float or None
        L, where the bounds come from `quadratic_minimizer_radius` and `minimizer_moment`.
    proved : bool
        False where the published proof has a gap.
    """

    radius: float
    mean_square: float
    failure_chance: float
    bad_chance: float = 0.0
    condition: float | None = None
    proved: bool = True

    def _summary(self) -> str:
        if math.isinf(self.radius):
            claim = (
                f"No radius fails with chance only {self.failure_chance:.4g}: the hypotheses may "
                f"fail with chance {self.bad_chance:.4g}."
            )
        else:
            claim = (
                f"For this population the error is at most {self.radius:.6g}, "
                f"except with chance {self.failure_chance:.4g}."
            )
        if math.isfinite(self.mean_square):
            claim += f" Its mean square is at most {self.mean_square:.6g}."
        return claim if self.proved else f"{claim} The proof has a gap, so do not rely on this."


def quadratic_error(
    n: int,
    condition: float,
    delta: float,
    *,
    bad_chance: float = 0.0,
    diameter: float = 0.0,
    bad_square: float = 0.0,
) -> ErrorBounds:
    """Apply Corollaries 8 and 10. `bad_square` is the bad samples' part of the mean square."""
    setting = {"condition": condition, "bad_chance": bad_chance, "diameter": diameter}
    return ErrorBounds(
        radius=quadratic_minimizer_radius(n, failure_chance=delta, **setting),
        mean_square=minimizer_moment(n, **setting) + bad_square,
        failure_chance=delta,
        bad_chance=bad_chance,
        condition=condition,
    )


def hadamard_barycenter_error(
    n: int,
    *,
    distance_norm: float,
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> ErrorBounds:
    """Bound the error of a barycenter in a space of non-positive curvature (Corollary 17).

    `distance_norm` is the ψ₁ norm of the distance between two independent draws; the diameter of
    the support will do. The condition number is twice that.

    Examples
    --------
    >>> round(hadamard_barycenter_error(1000, distance_norm=1).radius, 5)
    2.30536
    """
    condition = 2 * nonnegative(distance_norm, "distance_norm")
    return quadratic_error(n, condition, allowed_failure(confidence_level, failure_chance))


def euclidean_mean_error(
    n: int,
    *,
    dimension: int,
    subexponential_norm: float,
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> ErrorBounds:
    """Bound the error of an average of vectors directly (Remark 19), to compare with Corollary 17.

    K, the `subexponential_norm`, is the largest ψ₁ `orlicz_norm` of ⟨X, v⟩ over unit vectors v.
    With ℓ = ln(2/δ), the radius is 2K√d·(ℓ/n + √(2ℓ/n)), and the mean square 16dK²/n.

    Examples
    --------
    >>> round(euclidean_mean_error(1000, dimension=4, subexponential_norm=1).radius, 6)
    0.358331
    """
    n, delta = count(n, "n"), allowed_failure(confidence_level, failure_chance)
    norm = nonnegative(subexponential_norm, "subexponential_norm")
    size = 2 * norm * math.sqrt(count(dimension, "dimension"))
    width = subgamma_width(variance=1 / n, scale=1 / n, failure_chance=delta / 2)
    return ErrorBounds(radius=size * width, mean_square=4 * size * size / n, failure_chance=delta)


def entropic_barycenter_error(
    n: int,
    *,
    diameter: float,
    entropy: float,
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> ErrorBounds:
    """Bound the total-variation error of an entropy-penalised barycenter (Corollary 29).

    The barycenter minimises the mean of W₂²/2 plus λ∫φ·ln φ on a set of diameter D, where λ is
    `entropy`. The condition number is 2D²/λ; the paper omits λ.

    Examples
    --------
    >>> round(entropic_barycenter_error(10_000, diameter=1, entropy=1).radius, 6)
    0.718655
    """
    diameter = positive(diameter, "diameter")
    condition = 2 * diameter * diameter / positive(entropy, "entropy")
    return quadratic_error(n, condition, allowed_failure(confidence_level, failure_chance))


def wasserstein_barycenter_error(
    n: int,
    *,
    variance: float,
    convexity: float,
    smoothness: float,
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> ErrorBounds:
    """Bound the W₂ error of an exact Wasserstein barycenter (Escande's section 6.4.3).

    Every transport potential from the true barycenter is α-strongly convex and β-smooth, with
    α ≤ 1 ≤ β and β − α < 1. Then E W₂² ≤ 4σ²/(n(1 − β + α)²), where σ², the `variance`, is the
    mean of W₂² from the true barycenter. The radius follows by Markov's inequality.

    Examples
    --------
    >>> error = wasserstein_barycenter_error(100, variance=1, convexity=0.8, smoothness=1.3)
    >>> round(error.mean_square, 7)
    0.16
    """
    alpha, beta = positive(convexity, "convexity"), positive(smoothness, "smoothness")
    growth = 1 - (beta - alpha)
    # The maps from a barycenter average to the identity.
    require(alpha <= 1 <= beta, "convexity ≤ 1 ≤ smoothness", convexity=alpha, smoothness=beta)
    require(growth > 0, "smoothness − convexity < 1", convexity=alpha, smoothness=beta)
    mean_square = 4 * nonnegative(variance, "variance") / (count(n, "n") * growth * growth)
    delta = allowed_failure(confidence_level, failure_chance)
    return ErrorBounds(
        radius=math.sqrt(mean_square / delta), mean_square=mean_square, failure_chance=delta
    )


def eigenvector_error(
    n: int,
    *,
    dimension: int,
    gap: float,
    subgaussian_norm: float,
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> ErrorBounds:
    """Bound the angle between the leading eigenvectors of E XXᵀ and its estimate (Corollary 21).

    `gap` is g, the difference between the two largest eigenvalues, and K is as in
    `covariance_tail`. The condition number is π²dK²/g, and a sample is bad with the chance that
    `covariance_tail` gives at g/4. A radius above π/2 says nothing. With the gap between the two
    smallest eigenvalues, it bounds the last eigenvector (Remark 23).

    Examples
    --------
    >>> round(eigenvector_error(10**6, dimension=2, gap=1, subgaussian_norm=1).radius, 6)
    0.705027
    """
    share = _relative_gap(dimension, gap, subgaussian_norm)
    bad = covariance_tail(share / 4, n, dimension=dimension, subgaussian_norm=1)
    return quadratic_error(
        n,
        math.pi**2 * int(dimension) / share,
        allowed_failure(confidence_level, failure_chance),
        bad_chance=bad,
        diameter=math.pi,
        bad_square=bad * math.pi**2 / 4,
    )


def davis_kahan_angle(
    n: int,
    *,
    dimension: int,
    gap: float,
    subgaussian_norm: float,
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> float:
    """Bound the angle of `eigenvector_error` by perturbation instead (Escande's Remark 22).

    Its sine is at most 2/g times the `covariance_width`.

    Examples
    --------
    >>> round(davis_kahan_angle(10**6, dimension=2, gap=1, subgaussian_norm=1), 4)
    0.0484
    """
    share = _relative_gap(dimension, gap, subgaussian_norm)
    delta = allowed_failure(confidence_level, failure_chance)
    width = covariance_width(n, dimension=dimension, subgaussian_norm=1, failure_chance=delta)
    return math.asin(min(2 * width / share, 1))


def _relative_gap(dimension: int, gap: float, subgaussian_norm: float) -> float:
    """Return g/K², the only way in which the two matter."""
    count(dimension, "dimension", least=2)
    gap, norm = positive(gap, "gap"), positive(subgaussian_norm, "subgaussian_norm")
    hypothesis = "gap ≤ subgaussian_norm², which bounds every eigenvalue"
    require(at_least(norm * norm, gap), hypothesis, gap=gap, subgaussian_norm=norm)
    share = gap / norm / norm
    require(share > 1e-280, "gap > 10⁻²⁸⁰·subgaussian_norm²", gap=gap, subgaussian_norm=norm)
    return share
