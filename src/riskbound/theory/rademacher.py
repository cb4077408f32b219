"""Rademacher complexity, and the uniform deviations that it bounds.

R̂ is the average, over independent signs εᵢ, of the largest |Σεᵢg(zᵢ)|/n among the functions g of
a class. R is its expectation over samples.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from riskbound.checks import Floats, check_array, check_number
from riskbound.results.record import Record

from .hypotheses import allowed_failure, count, nonnegative, positive
from .means import hoeffding_width

MAX_ENUMERATED_ROWS = 16
BLOCK_ROWS = 1024
BLOCK_ENTRIES = 2**20


@dataclass(frozen=True)
class RademacherComplexity(Record):
    """The Rademacher complexity R̂ of a class on one sample.

    Attributes
    ----------
    estimate : float
        The average over the sign vectors used.
    upper : float
        A bound on R̂ that allows for the random choice of signs. Use this one in other bounds.
    failure_chance : float
        The chance that `upper` is too low, to be added to that of any bound built on it.
    exact : bool
        Whether every sign vector was used. If so `upper` is `estimate`, and cannot fail.
    """

    estimate: float
    upper: float
    failure_chance: float
    exact: bool

    def _summary(self) -> str:
        if self.exact:
            return f"The Rademacher complexity of the sample is {self.estimate:.6g}."
        return (
            f"The Rademacher complexity of the sample is about {self.estimate:.4g}, and at most "
            f"{self.upper:.4g} except with chance {self.failure_chance:.4g}."
        )


def rademacher_complexity(
    loss_matrix: ArrayLike,
    *,
    absolute: bool = True,
    n_draws: int = 1000,
    random_state: int | np.random.Generator | None = 0,
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> RademacherComplexity:
    """Return R̂ for a finite class: exactly up to 16 rows, and by Monte Carlo above that.

    Parameters
    ----------
    loss_matrix : array-like of shape (n_rows, n_functions)
    absolute : bool, default=True
        Whether to take the largest |Σεᵢg(zᵢ)|, as `rademacher_width` needs, or the largest
        Σεᵢg(zᵢ), as Duchi and Namkoong do.
    n_draws : int, default=1000
        The number of random sign vectors.
    random_state : int, Generator or None, default=0
    confidence_level : float, default=0.95
        The level of the result's `upper`.
    failure_chance : float, optional
        One minus that level, in its place.

    Examples
    --------
    >>> print(rademacher_complexity(np.eye(4)))
    The Rademacher complexity of the sample is 0.25.
    """
    losses = check_array(loss_matrix, "loss_matrix")
    delta = allowed_failure(confidence_level, failure_chance)

    def largest(sums: Floats) -> Floats:
        return np.asarray((np.abs(sums) if absolute else sums).max(axis=1))

    influence = np.maximum(losses.max(axis=1), -losses.min(axis=1))
    return _average_over_signs(losses, largest, influence, n_draws, random_state, delta)


def linear_rademacher_complexity(
    X: ArrayLike,
    *,
    coefficient_bound: float = 1.0,
    order: float = 2,
    n_draws: int = 1000,
    random_state: int | np.random.Generator | None = 0,
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> RademacherComplexity:
    """Return R̂ for the scores x·w with ‖w‖ₚ ≤ b, where b is `coefficient_bound`.

    It is the average of b·‖εᵀX‖/n in the dual norm. p is `order`, from 1 to infinity. The other
    options are as in `rademacher_complexity`.

    Examples
    --------
    >>> round(linear_rademacher_complexity([[1, 0], [1, 0], [0, 1], [0, 1]]).estimate, 7)
    0.4267767
    """
    features, radius = check_array(X, "X"), nonnegative(coefficient_bound, "coefficient_bound")
    inverse = 0 if order == math.inf else 1 / check_number(order, "order", low=1)
    dual = 1 / (1 - inverse) if inverse < 1 else math.inf
    delta = allowed_failure(confidence_level, failure_chance)

    def largest(sums: Floats) -> Floats:
        return radius * _row_norms(sums, dual)

    return _average_over_signs(features, largest, largest(features), n_draws, random_state, delta)


def linear_rademacher_bound(X: ArrayLike, *, coefficient_bound: float = 1.0) -> float:
    """Bound R̂ for the scores x·w with ‖w‖₂ ≤ b by b·‖X‖_F/n, where b is `coefficient_bound`.

    Examples
    --------
    >>> linear_rademacher_bound([[1, 0], [1, 0], [0, 1], [0, 1]])
    0.5
    """
    features = check_array(X, "X")
    size = float(_row_norms(features.reshape(1, -1), 2)[0])
    return nonnegative(coefficient_bound, "coefficient_bound") * size / len(features)


def covering_rademacher_bound(
    n: int, *, log_covering_number: float, max_abs: float, resolution: float = 0.0
) -> float:
    """Bound R̂ by ε + B√(2·ln(2N)/n), for a class within ε of N of its members on the sample.

    ε is `resolution`, and B is `max_abs`, the largest |g|. At ε = 0 this is Massart's bound for
    N functions. For classifiers, ln N may be `vc_log_growth` at n.

    Examples
    --------
    >>> round(covering_rademacher_bound(1000, log_covering_number=math.log(50), max_abs=1), 7)
    0.0959705
    """
    log_term = math.log(2) + nonnegative(log_covering_number, "log_covering_number")
    finite = positive(max_abs, "max_abs") * math.sqrt(2 * log_term / count(n, "n"))
    return nonnegative(resolution, "resolution") + finite


def contraction_bound(complexity: float, *, lipschitz: float) -> float:
    """Bound by K·R̂ the complexity of K-Lipschitz losses of scores whose complexity is R̂.

    This is Duchi and Namkoong's Lemma D.5. Both complexities are those with ``absolute=False``.

    Examples
    --------
    >>> contraction_bound(0.1, lipschitz=2)
    0.2
    """
    return nonnegative(lipschitz, "lipschitz") * nonnegative(complexity, "complexity")


def symmetrization_bound(complexity: float) -> float:
    """Bound the expected largest gap between an average and its mean, over a class, by 2R.

    Examples
    --------
    >>> symmetrization_bound(0.1)
    0.2
    """
    return 2 * nonnegative(complexity, "complexity")


def rademacher_width(
    n: int,
    *,
    complexity: float,
    bounds: tuple[float, float],
    empirical: bool = True,
    confidence_level: float | None = None,
    failure_chance: float | None = None,
) -> float:
    """Bound the gap between average and mean, on either side, for all of a class at once.

    Parameters
    ----------
    n : int
    complexity : float
        The Rademacher complexity, with the absolute value.
    bounds : (low, high)
        The range of the functions. Its width W is 2B when |g| ≤ B.
    empirical : bool, default=True
        If true, `complexity` is the sample's R̂ and the width is 2R̂ + 3W√(ln(1/δ)/(2n)). If
        false, it is the expectation R and the width is 2R + W√(ln(1/δ)/(2n)).
    confidence_level : float, default=0.95
    failure_chance : float, optional
        δ, in place of `confidence_level`.

    Examples
    --------
    >>> round(rademacher_width(1000, complexity=0.1, bounds=(0, 1)), 7)
    0.3161068
    """
    deviation = hoeffding_width(
        n, bounds=bounds, confidence_level=confidence_level, failure_chance=failure_chance
    )
    return symmetrization_bound(complexity) + (3 if empirical else 1) * deviation


def _average_over_signs(
    table: Floats,
    largest: Callable[[Floats], Floats],
    influence: Floats,
    n_draws: int,
    random_state: int | np.random.Generator | None,
    delta: float,
) -> RademacherComplexity:
    """Average largest(εᵀ·table)/n. Turning sign i moves `largest` by at most 2·influence[i]."""
    n, rng = len(table), np.random.default_rng(random_state)
    n_draws = count(n_draws, "n_draws")
    exact = n <= MAX_ENUMERATED_ROWS
    total = 2**n if exact else n_draws
    block = max(BLOCK_ENTRIES // max(min(n, BLOCK_ROWS), table.shape[1]), 1)
    estimate = 0.0
    for start in range(0, total, block):
        draws = np.arange(start, min(start + block, total))
        half_sums = np.zeros((draws.size, table.shape[1]))
        for first in range(0, n, BLOCK_ROWS):
            rows = table[first : first + BLOCK_ROWS]
            if exact:
                bits = (draws[:, None] >> np.arange(n)) % 2 == 1
            else:
                bits = rng.integers(2, size=(draws.size, len(rows)), dtype=bool)
            half_sums += (bits - 0.5) @ rows
        estimate += float(largest(half_sums).sum()) * 2 / (n * total)
    if exact:
        return RademacherComplexity(estimate, estimate, 0.0, exact)
    # McDiarmid's inequality, over all the signs drawn.
    spread = float(_row_norms(influence[None], 2)[0]) / n
    margin = spread * math.sqrt(-2 * math.log(delta) / n_draws)
    return RademacherComplexity(estimate, estimate + margin, delta, exact)


def _row_norms(table: Floats, order: float) -> Floats:
    """Return each row's norm, safe from overflow and underflow at high powers."""
    sizes = np.abs(table)
    tops = sizes.max(axis=1, keepdims=True)
    np.divide(sizes, tops, out=sizes, where=tops > 0)
    return np.asarray(tops[:, 0] * np.linalg.norm(sizes, ord=order, axis=1))
