"""The leading principal components, with a confidence radius."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from riskbound.checks import Floats, InputError, check_aligned, check_count, check_number
from riskbound.results import ConfidenceBall

from .asymptotic import smaller_gram, too_alike, too_few
from .axes import find_axes
from .finite import mean_norm_bound, shrink
from .inputs import (
    count_axes,
    items_of,
    measure_arrays,
    read_level,
    read_rows,
    read_stack,
    require_within,
)
from .norms import in_safe_units, norms, squared_norms
from .observations import refuse_units, weigh_units_equally
from .radius import make_ball, proved
from .turns import subspace_radius


def principal_subspace(
    X: ArrayLike,
    k: int = 1,
    *,
    center: bool = True,
    units: ArrayLike | None = None,
    norm_bound: float | None = None,
    confidence_level: float | None = 0.95,
    random_state: int | np.random.Generator | None = 0,
) -> ConfidenceBall:
    """Find the top k principal axes, and say how far the population's subspace may be.

    The distance between subspaces is the root sum of squared sines of their principal angles.
    For k = 1 it is the sine of the angle between two axes.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_rows, d)
    k : int, default=1
        The subspace's dimension, below d.
    center : bool, default=True
        Whether to use the covariance, or else the second moment E[xxᵀ].
    units : array-like of shape (n_rows,), optional
        A label for each row, where those with the same label are not independent, such as the
        trials of one subject. Every unit then counts equally, whatever its number of rows.
    norm_bound : float, optional
        A bound on the norm of every possible row, known before seeing the data. It makes the
        radius finite-sample. With ``center=True`` the axes are then those of the differences
        between random pairs of rows, which need no estimate of the mean.
    confidence_level : float or None, default=0.95
        None skips the radius.
    random_state : int, Generator or None, default=0

    Returns
    -------
    ConfidenceBall
        Its center has shape (k, d), with orthonormal rows. `distance` and `contains` take any k
        independent rows.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(1000, 3)) * [3, 1, 1]
    >>> ball = principal_subspace(X)
    >>> round(ball.radius, 2), ball.contains([1, 0, 0]), ball.contains([1, 0.1, 0])
    (0.03, True, False)
    """
    level = read_level(confidence_level, None if norm_bound is None else "norm_bound")
    rows = read_rows(X, "X")
    n, d = rows.shape
    check_aligned(X=X, units=units)
    sample, _ = weigh_units_equally(n, units)
    if not isinstance(center, bool | np.bool_):
        raise TypeError(f"center must be True or False; got {center!r:.60}.")
    k = check_count(k, "k")
    usable = n // 2 if center and norm_bound is not None else n - center
    if k > min(d - 1, usable):
        raise InputError(
            f"k must be below the number of columns ({d}), and at most the number of "
            f"directions that the rows can span ({usable}); got {k}."
        )
    rng = np.random.default_rng(random_state)
    rows, unit = in_safe_units(rows)
    if norm_bound is not None:
        refuse_units(units, "norm_bound")
        norm_bound = check_number(norm_bound, "norm_bound", low=0, open_low=True)
        sizes = np.sqrt(squared_norms(rows)) * unit
        require_within(sizes, norm_bound, items_of("X"), "norm", "norm_bound")
    origin = np.zeros(d)
    if center and norm_bound is not None:
        order = rng.permutation(n)  # Neighbours in a sorted file are not independent.
        rows = (rows[order[:usable]] - rows[order[usable : 2 * usable]]) / math.sqrt(2)
    elif center:
        origin = _column_means(rows, sample.weights)
    unweighted = rows
    if units is not None:
        rows, origin = (rows - origin) * np.sqrt(n * sample.weights)[:, None], np.zeros(d)
    is_finite = norm_bound is not None
    needs_scores = level is not None and not is_finite
    axes = find_axes(rows, origin, k, needs_scores=needs_scores, needs_next=is_finite)
    top, gap = axes.vectors, float(axes.values[k - 1] - axes.values[k])
    largest = math.sqrt(min(k, d - k))
    residual = axes.rounding / gap if gap > axes.rounding else largest
    radius = None
    if level is not None and norm_bound is not None:
        bound = norm_bound / unit * math.sqrt(2 if center else 1)
        value = _finite_radius(rows, top, gap, bound, 1 - level) + residual
        claim = f"every possible row has norm at most {norm_bound:g}"
        radius = proved(value, "empirical Bernstein", claim)
    elif level is not None:
        radius = (
            too_few(sample) or too_alike(unweighted) or subspace_radius(axes, sample, level, rng)
        )
    signs = np.sign(top[np.arange(k), np.abs(top).argmax(axis=1)])
    return make_ball(
        top * signs[:, None],
        radius,
        level=level,
        residual=residual,
        sample=sample,
        metric="sin Θ",
        target=f"the population's {'leading axis' if k == 1 else f'top-{k} subspace'}",
        measure=_sine_distance,
        largest=largest,
    )


def _column_means(rows: Floats, weights: Floats) -> Floats:
    """Average the rows, so that rounding cannot make an axis of a constant column."""
    means = np.asarray(weights @ rows)
    flat = np.flatnonzero(np.abs(rows[0] - means) < 1e-8 * np.abs(means))
    means[flat] = rows[0, flat] + weights @ (rows[:, flat] - rows[0, flat])
    return means


def _finite_radius(rows: Floats, top: Floats, gap: float, bound: float, delta: float) -> float:
    """Bound the error of the whole second moment, then only of the part that turns the subspace."""
    if not gap > 0:
        return math.inf
    n = len(rows)
    squares, inside = squared_norms(rows), squared_norms(rows @ top.T)
    fourth = math.sqrt(squares @ squares / n)
    gram = smaller_gram(rows)
    scatter = math.sqrt(max(fourth**2 - np.vdot(gram, gram) / n**2, 0))
    longest = math.sqrt(2) * bound * bound
    moment_error = shrink(
        lambda t: mean_norm_bound(math.hypot(scatter, t), longest, n, delta / 2), longest
    )
    start = math.sqrt(2) * moment_error / gap
    if start >= 1:
        return start
    across = math.sqrt(inside @ np.maximum(squares - inside, 0) / n)

    def turn(sine: float) -> float:
        noise = mean_norm_bound(across + fourth * sine, bound * bound / 2, n, delta / 2)
        return noise / (gap * math.sqrt(1 - sine * sine))

    return shrink(turn, start)


def _sine_distance(center: Floats, point: Any) -> Any:
    def distances(stack: Floats) -> Floats:
        sizes = np.abs(stack).max(axis=2, keepdims=True)
        scaled = stack / np.where(sizes > 0, sizes, 1)
        _, singular, bases = np.linalg.svd(scaled, full_matrices=False)
        if (flat := ~(singular[:, -1] > 1e-12 * singular[:, 0])).any():
            name = "point" if len(stack) == 1 else f"point[{flat.argmax()}]"
            raise InputError(f"{name} must have independent, non-zero rows, which span a subspace.")
        return norms(bases - bases @ center.T @ center)

    # An axis may be a plain vector, so several rows are then several axes.
    if count_axes(point) == 1:
        point = [point]
    elif len(center) == 1 and count_axes(point) == 2 and len(point) > 1:
        point = read_stack(point, center[0])[:, None]
    return measure_arrays(distances, center, point)
