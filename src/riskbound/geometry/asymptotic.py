"""Asymptotic radii: from influence vectors, or from replicates of the fit."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import chdtri, ndtri, stdtrit

from riskbound.checks import Floats, Indices, InputError

from .norms import in_safe_units, squared_norms, sum_of_squares
from .observations import Observations
from .radius import NORMALITY, Radius, untrusted

FEWEST_OBSERVATIONS = 10
_FEWEST_DIFFERENT = 5
_FEWEST_CONTRIBUTORS = 12
_EXACT_WIDTH = 12
_FLOAT64_WIDTH = 32
_MOST_REPLICATES = 100_000


def too_few(sample: Observations) -> Radius | None:
    """Return the vacuous radius if a sample is too small for any asymptotic one."""
    if sample.size >= FEWEST_OBSERVATIONS:
        return None
    return untrusted(
        f"an asymptotic radius needs the weight of {FEWEST_OBSERVATIONS} {sample.noun}, and these "
        f"have that of {sample.size:.3g}"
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
    return untrusted(reason if different else "the observations do not vary")


def influence_radius(
    influence: Floats, sample: Observations, level: float, rng: np.random.Generator
) -> Radius:
    """Return the radius of an estimate whose error is the weighted mean of centered rows."""
    influence, weights = sample.means(influence), sample.draw_weights
    if refusal := too_alike(influence):
        return refusal
    if weights.min() < weights.max():
        influence = influence * (weights * len(weights))[:, None]
    return sum_radius(influence, 1 / len(weights), sample, level, rng)


def sum_radius(
    terms: Floats, scale: float, sample: Observations, level: float, rng: np.random.Generator
) -> Radius:
    """Return the radius of an error that is `scale` times a sum, with a term for each draw."""
    terms, unit = in_safe_units(terms)
    squares = squared_norms(terms)
    value = scale * unit * error_quantile(spectrum(terms, squares, rng), level)
    return widen(value, squares, sample, level, "sandwich")


def widen(value: float, squares: Floats, sample: Observations, level: float, method: str) -> Radius:
    """Allow for the noise in a variance, to which each draw contributes one of `squares`.

    Student's quantile replaces the normal one, on half of Satterthwaite's degrees of freedom,
    since a sample tends to understate its own kurtosis. Where a few draws make up the variance,
    the population likely holds larger ones, and no factor can allow for those.
    """
    size, count = sample.size, count_contributors(squares)
    if count < (needed := min(_FEWEST_CONTRIBUTORS, size / 10)):
        return untrusted(
            f"most of the error's variance comes from about {math.floor(count)} of the "
            f"{sample.noun}, and estimating it takes {math.ceil(needed)}; heavy tails or rare "
            "values cause this"
        )
    freedom, tail = 1 / max(1 / count - 1 / len(squares), 1 / (size - 1)), (1 - level) / 2
    factor = math.sqrt(size / (size - 1)) * float(stdtrit(freedom, tail) / ndtri(tail))
    return Radius(value * factor, "asymptotic", method, (NORMALITY,))


def count_contributors(contributions: Floats) -> float:
    """Return how many equal contributions would be as concentrated as these."""
    squares = sum_of_squares(contributions)
    return round(float(contributions.sum()) ** 2 / squares, 6) if squares else math.inf


def is_cheap(n_rows: int, width: int) -> bool:
    """Say whether the exact Gram matrix costs about as little as reading the rows."""
    return width <= _EXACT_WIDTH or n_rows <= 2 * _sample_size(width)


def spectrum(rows: Floats, squares: Floats, rng: np.random.Generator) -> tuple[float, float, float]:
    """Return the trace of S = rowsᵀ·rows, and those of the square and cube of S over its trace."""
    if not is_cheap(*rows.shape):
        return sampled_spectrum(
            squares, lambda at: gram_of_directions(rows[at], squares[at]), rows.shape[1], rng
        )
    total = float(squares.sum())
    if not total:
        return total, 1, 1
    if min(rows.shape) <= _FLOAT64_WIDTH:
        return total, *_traces(smaller_gram(rows) / total)
    # The shape needs few digits, and float32 halves the cost of a large Gram matrix.
    scaled: Any = np.multiply(rows, total**-0.5, out=np.empty_like(rows, np.float32))
    return total, *_traces(smaller_gram(scaled))


def sampled_spectrum(
    squares: Floats, cosines: Callable[[Indices], Floats], width: int, rng: np.random.Generator
) -> tuple[float, float, float]:
    """Return `spectrum` from the rows' squared norms and a sample of them.

    The trace, which sets the size of the radius, is exact. The other two set only its shape.
    Rows drawn in proportion to `squares` and normalised estimate them without bias, and no
    outlier can be missed. `cosines(chosen)` gives `gram_of_directions` of the chosen rows.
    """
    total, m = float(squares.sum()), _sample_size(width)
    if not 0 < total < math.inf:
        return total, 1, 1
    chosen = np.searchsorted(squares.cumsum()[:-1], np.sort(rng.random(m)) * total, side="right")
    square, cube = _traces(cosines(chosen))
    # Leave out the terms in which a draw meets itself.
    second = max((square - m) / (m * (m - 1)), 1 / len(squares))
    third = (cube - 3 * square + 2 * m) / (m * (m - 1) * (m - 2))
    return total, second, min(max(third, second**2), second**1.5)


def gram_of_directions(rows: Floats, squares: Floats) -> Floats:
    """Return `smaller_gram` of the rows at length one, in single precision."""
    directions: Any = (rows / np.sqrt(squares[:, None])).astype(np.float32)
    return smaller_gram(directions)


def smaller_gram(rows: Floats) -> Floats:
    """Return the Gram matrix of the rows or of the columns. Their non-zero eigenvalues agree."""
    return rows.T @ rows if len(rows) > rows.shape[1] else rows @ rows.T


def error_quantile(moments: tuple[float, float, float], level: float) -> float:
    """Match a shifted χ² to the squared norm of a Gaussian, given its covariance's `spectrum`."""
    total, second, third = moments
    freedom = second**3 / third**2
    quantile = 1 + (chdtri(freedom, 1 - level) - freedom) * third / second
    return math.sqrt(total * quantile)


def count_replicates(level: float, least: int = 399) -> int:
    """Return a number of replicates that leaves about ten or more beyond the quantile."""
    count = max(least, round(10 / (1 - level)) - 1)
    if count > _MOST_REPLICATES:
        raise InputError(
            f"This radius comes from resampling, so confidence_level may be at most "
            f"{1 - 10 / _MOST_REPLICATES}; got {level}."
        )
    return count


def replicate_radius(
    distances: Floats, squares: Floats, sample: Observations, level: float
) -> Radius:
    """Return the radius given by the distances of replicates from the fit."""
    rank = math.ceil(round((len(distances) + 1) * level, 6))
    return widen(float(np.sort(distances)[rank - 1]), squares, sample, level, "bootstrap")


def _sample_size(width: int) -> int:
    return 2048 if width <= 256 else 512


def _traces(gram: Floats) -> tuple[float, float]:
    square = gram @ gram.T
    return float(np.trace(square)), float(np.vdot(square, gram))
