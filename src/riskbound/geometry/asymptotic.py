"""Asymptotic radii: from influence vectors, or from replicates of the fit."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import chdtri, ndtri, stdtrit

from riskbound.checks import Floats, Indices, InputError

from .norms import in_safe_units, squared_norms, sum_of_squares
from .radius import NORMALITY, Radius, untrusted

FEWEST_OBSERVATIONS = 10
_FEWEST_DIFFERENT = 5
_EXACT_WIDTH = 12
_FLOAT64_WIDTH = 32
_MOST_REPLICATES = 100_000


def effective_size(weights: Floats) -> float:
    """Return how many equally weighted observations would give the same variance."""
    return round(1 / float(weights @ weights), 6)


def too_few(size: float) -> Radius | None:
    """Return the vacuous radius if a sample is too small for any asymptotic one."""
    if size >= FEWEST_OBSERVATIONS:
        return None
    return untrusted(
        f"an asymptotic radius needs the weight of {FEWEST_OBSERVATIONS} observations, and these "
        f"have that of {size:.3g}"
    )


def too_alike(rows: Floats) -> Radius | None:
    """Return the vacuous radius if all but a few of ten or more rows are the same.

    The spread then rests on a count of rare events, which is often far below its expectation.
    """
    # If there is such a common row, it is the median of any nine.
    common = np.sort(rows[: 2 * _FEWEST_DIFFERENT - 1], axis=0)[_FEWEST_DIFFERENT - 1]
    rounding = 1e-13 * np.abs(common)
    for head in rows[:16], rows[:1024], rows:
        different = np.count_nonzero((np.abs(head - common) > rounding).any(axis=1))
        if different >= _FEWEST_DIFFERENT:
            return None
    reason = (
        f"all but {different} of the observations are the same, and an asymptotic radius needs "
        f"{_FEWEST_DIFFERENT} that differ"
    )
    return untrusted(reason) if different else None


def influence_radius(
    influence: Floats, weights: Floats, level: float, rng: np.random.Generator
) -> Radius:
    """Return the radius of an estimate whose error is the weighted mean of centered rows."""
    if refusal := too_alike(influence):
        return refusal
    if weights.min() < weights.max():
        influence = influence * (weights * len(weights))[:, None]
    unit = 1.0
    with np.errstate(over="ignore", invalid="ignore"):
        moments = spectrum(influence, rng)
    if not 1e-200 < moments[0] < 1e200:
        influence, unit = in_safe_units(influence)
        moments = spectrum(influence, rng)
    return three_moment_radius(moments, unit / len(weights), effective_size(weights), level)


def is_cheap(n_rows: int, width: int) -> bool:
    """Say whether the exact Gram matrix costs about as little as reading the rows."""
    return width <= _EXACT_WIDTH or n_rows <= 2 * _sample_size(width)


def spectrum(rows: Floats, rng: np.random.Generator) -> tuple[float, float, float]:
    """Return the trace of S = rowsᵀ·rows, and those of the square and cube of S over its trace."""
    if not is_cheap(*rows.shape):
        return sampled_spectrum(squared_norms(rows), rows.__getitem__, rows.shape[1], rng)
    total = sum_of_squares(rows)
    if not 0 < total < math.inf:
        return total, 1, 1
    if min(rows.shape) <= _FLOAT64_WIDTH:
        return total, *_traces(smaller_gram(rows) / total)
    # The shape needs few digits, and float32 halves the cost of a large Gram matrix.
    scaled: Any = np.multiply(rows, total**-0.5, out=np.empty_like(rows, np.float32))
    return total, *_traces(smaller_gram(scaled))


def sampled_spectrum(
    squares: Floats, rows_at: Callable[[Indices], Floats], width: int, rng: np.random.Generator
) -> tuple[float, float, float]:
    """Return `spectrum` from the rows' squared norms and a sample of them.

    The trace, which sets the size of the radius, is exact. The other two set only its shape.
    Rows drawn in proportion to `squares` and normalised estimate them without bias, and no
    outlier can be missed.
    """
    total, m = float(squares.sum()), _sample_size(width)
    if not 0 < total < math.inf:
        return total, 1, 1
    chosen = np.searchsorted(squares.cumsum()[:-1], np.sort(rng.random(m)) * total, side="right")
    directions: Any = (rows_at(chosen) / np.sqrt(squares[chosen, None])).astype(np.float32)
    square, cube = _traces(smaller_gram(directions))
    # Leave out the terms in which a draw meets itself.
    second = max((square - m) / (m * (m - 1)), 1 / len(squares))
    third = (cube - 3 * square + 2 * m) / (m * (m - 1) * (m - 2))
    return total, second, min(max(third, second**2), second**1.5)


def smaller_gram(rows: Floats) -> Floats:
    """Return the Gram matrix of the rows or of the columns. Their non-zero eigenvalues agree."""
    return rows.T @ rows if len(rows) > rows.shape[1] else rows @ rows.T


def three_moment_radius(
    moments: tuple[float, float, float], scale: float, size: float, level: float
) -> Radius:
    """Match a shifted χ² to the squared error, whose covariance is `scale`² times S."""
    total, second, third = moments
    freedom = second**3 / third**2
    quantile = 1 + (chdtri(freedom, 1 - level) - freedom) * third / second
    value = scale * math.sqrt(total * quantile) * _small_sample_factor(size, level)
    return Radius(value, "asymptotic", "sandwich", (NORMALITY,))


def count_replicates(level: float, least: int = 399) -> int:
    """Return a number of replicates that leaves about ten or more beyond the quantile."""
    count = max(least, round(10 / (1 - level)) - 1)
    if count > _MOST_REPLICATES:
        raise InputError(
            f"This radius comes from resampling, so confidence_level may be at most "
            f"{1 - 10 / _MOST_REPLICATES}; got {level}."
        )
    return count


def bootstrap_weights(weights: Floats, rng: np.random.Generator) -> Floats:
    """Return the weights of a resample, in which each observation keeps its importance."""
    n = len(weights)
    drawn = np.bincount(rng.integers(n, size=n), minlength=n) * weights
    return np.asarray(drawn / drawn.sum())


def replicate_radius(distances: Floats, size: float, level: float, method: str) -> Radius:
    """Return the radius given by the distances of replicates from the fit."""
    rank = math.ceil(round((len(distances) + 1) * level, 6))
    value = np.sort(distances)[rank - 1] * _small_sample_factor(size, level)
    return Radius(float(value), "asymptotic", method, (NORMALITY,))


def _sample_size(width: int) -> int:
    return 2048 if width <= 256 else 512


def _traces(gram: Floats) -> tuple[float, float]:
    square = gram @ gram.T
    return float(np.trace(square)), float(np.vdot(square, gram))


def _small_sample_factor(size: float, level: float) -> float:
    """Correct a variance's divisor to n − 1, and a normal quantile to Student's."""
    tail = (1 - level) / 2
    return math.sqrt(size / (size - 1)) * float(stdtrit(size - 1, tail) / ndtri(tail))
