"""The objective's second derivative at a point: as a matrix, or as a product with a vector.

With p the worst-case weights and g a row's gradient, it is Σ p·(the row's Hessian), plus
Σ stiffness·g gᵀ, less the part of that sum which the ambiguity set's constraints explain. For a
set of groups, g is a group's mean gradient.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from riskbound.ambiguity.sample import Rows
from riskbound.checks import Floats, Indices
from riskbound.parts import WHOLE

from .objective import Objective, Point
from .pairs import pair_indices, pair_products
from .sampling import RowSample

_SMALL_RADIUS = 0.01


def row_curvatures(objective: Objective, point: Point) -> Floats:
    """Return each row's weight in the Hessian, averaged over the scores."""
    return objective.parts.each(lambda: _row_curvatures(objective, point))


def _row_curvatures(objective: Objective, point: Point) -> Floats:
    curvatures = point.loss.curvature(point.scores, objective.targets)
    curvatures *= point.loss_weights
    if _rows_are_stiff(objective, point):
        stiffness = objective.ambiguity.stiffness(point.worst, objective.sample, slice(None))
        squares = np.einsum("ki,ki->i", point.slopes, point.slopes)
        squares *= stiffness
        curvatures += squares if len(point.slopes) == 1 else squares / len(point.slopes)
    return curvatures


def full_hessian(
    objective: Objective, point: Point, drawn: RowSample | None, precise: bool
) -> Floats:
    """Return the Hessian in the flattened parameters."""
    hessian, of_set = split_hessian(objective, point, drawn, precise)
    return hessian if of_set is None else np.add(hessian, of_set, out=hessian)


def split_hessian(
    objective: Objective,
    point: Point,
    drawn: RowSample | None,
    precise: bool,
    curvatures: Floats | None = None,
) -> tuple[Floats, Floats | None]:
    """Return the Hessian's sum over rows, with the ridge, and what the set adds to that.

    With one score, the drawn rows' `curvatures`, times their copies, may be given if known.
    """
    n_scores, n_columns = objective.shape
    first, second = pair_indices(n_scores)
    grams, sums, held_gram = objective.parts.total(
        lambda: _hessian_terms(objective, point, drawn, precise, curvatures)
    )
    hessian: Floats
    if n_scores == 1:
        hessian = grams[0]
    else:
        tiles = np.empty((n_scores, n_columns, n_scores, n_columns))
        tiles[first, :, second] = tiles[second, :, first] = grams
        hessian = tiles.reshape(n_scores * n_columns, -1)
    diagonal, of_set = np.einsum("ii->i", hessian), None
    if held_gram is not None:
        cross = sums[len(grams) :].reshape(-1, len(hessian))
        of_set = -cross.T @ _explain(held_gram, cross)
        # What is left of a difference cannot be trusted below the rounding of its terms.
        diagonal *= 1 + (1e-15 if precise else 1e-7)
    elif point.worst.gain and objective.sample.groups is not None:
        # A constant column's mean gradients are rounding errors, which must not pass for curvature.
        of_set = _between_groups(objective, point, diagonal > 0)
    objective.penalty.coef(diagonal.reshape(n_scores, n_columns))[...] += objective.penalty.ridge
    return hessian, of_set


def _hessian_terms(
    objective: Objective,
    point: Point,
    drawn: RowSample | None,
    precise: bool,
    curvatures: Floats | None,
) -> tuple[Floats, Floats, Floats | None]:
    """Return one part's Gram matrices and sums, and the Gram matrix of the set's constraints."""
    n_scores, constrained = objective.loss.n_scores, constraints_matter(objective, point)
    held_grams = []

    def weigh(place: slice, block: Rows) -> tuple[Floats, Floats | None]:
        copies = None if drawn is None else drawn.copies[place]
        if curvatures is None:
            pairs = point.loss.curvature_pairs(
                point.scores[:, block], objective.targets[..., block]
            )
            weights = point.loss_weights[block]
            pairs *= weights if copies is None else weights * copies
        else:
            pairs = curvatures[None, place]
        if not _rows_are_stiff(objective, point):
            return pairs, None
        stiffness, held = objective.ambiguity.curvature(point.worst, objective.sample, block)
        stiffness = stiffness if copies is None else stiffness * copies
        slopes = point.slopes[:, block]
        stiff = slopes * stiffness
        if curvatures is None:
            pairs += pair_products(stiff, slopes)
        if not constrained:
            return pairs, None
        held_grams.append((held * stiffness) @ held.T)
        return pairs, (held[:, None] * stiff).reshape(len(held) * n_scores, stiffness.size)

    grams, sums = objective.data.second_moments(
        weigh, drawn and drawn.rows, precise=precise, n_grams=n_scores * (n_scores + 1) // 2
    )
    return grams, sums, sum(held_grams[1:], held_grams[0]) if held_grams else None


def shared_hessian(
    objective: Objective, rows: Indices | None, curvatures: Floats, precise: bool
) -> Floats:
    """Return the Gram matrix of some rows, weighted by their `curvatures`, plus the ridge.

    It stands in for the Hessian in every score, and is exact for the plain risk at zero.
    """
    data = objective.data
    gram: Floats = data.parts.total(
        lambda: data.second_moments(
            lambda place, _: (curvatures[None, place], None), rows, precise=precise
        )[0][0]
    )
    np.einsum("ii->i", gram)[: data.n_features] += objective.penalty.ridge
    return gram


def hessian_product(objective: Objective, point: Point) -> Callable[[Floats], Floats]:
    """Return a function that multiplies by the Hessian, in two passes over the data."""
    parts, data, penalty = objective.parts, objective.data, objective.penalty
    # With one score, a row's curvature and its stiffness make one number.
    own = row_curvatures(objective, point) if objective.loss.n_scores == 1 else None
    of_set = _set_product(objective, point) if point.worst.gain else None

    def times(step: Floats) -> Floats:
        change = objective.scores(step)
        extra = None if of_set is None else of_set(change)

        def own_product() -> Floats:
            if own is None:
                pull = point.loss.curvature_times(point.scores, objective.targets, change)
                pull *= point.loss_weights
            else:
                pull = own * change
            if extra is not None:
                pull += extra
            return data.sum_rows(pull)

        product = parts.total(own_product)
        penalty.coef(product)[...] += penalty.ridge * penalty.coef(step)
        return product

    return times


def _set_product(objective: Objective, point: Point) -> Callable[[Floats], Floats]:
    """Return what the moving weights add to each row's pull, beyond `row_curvatures`."""
    sample, ambiguity, slopes = objective.sample, objective.ambiguity, point.slopes
    groups, rows = sample.groups, objective.parts
    # Groups' curvature is in their means, which are not held in parts.
    parts = rows if groups is None else WHOLE
    stiffness, held = parts.several(
        2, lambda: ambiguity.curvature(point.worst, sample, slice(None))
    )
    stiff_held = parts.each(lambda: held * stiffness)
    held_gram = parts.total(lambda: stiff_held @ held.T)
    inverse = _explain(held_gram, np.eye(len(held_gram)))

    if objective.loss.n_scores == 1 and groups is None:
        crossed = parts.each(lambda: stiff_held * slopes)

        def of_rank_two(change: Floats) -> Floats:
            prices = inverse @ parts.total(lambda: crossed @ change[0])
            return parts.each(lambda: np.asarray(-prices @ crossed))

        return of_rank_two

    def of_any(change: Floats) -> Floats:
        rises = rows.each(lambda: np.einsum("ki,ki->i", slopes, change))
        rises = rises if groups is None else groups.means(rises)
        prices = inverse @ parts.total(lambda: stiff_held @ rises)
        shifts = parts.each(lambda: stiffness * (rises - prices @ held))
        shifts = shifts if groups is None else groups.spread(shifts)
        return rows.each(lambda: slopes * shifts)

    return of_any


def constraints_matter(objective: Objective, point: Point) -> bool:
    """Say whether the set's constraints explain enough of the Hessian to be worth their cost."""
    radius = objective.ambiguity.radius_at(objective.sample.size)
    return radius is None or radius > _SMALL_RADIUS or objective.is_near_kinks(point)


def _rows_are_stiff(objective: Objective, point: Point) -> bool:
    return bool(point.worst.gain) and objective.sample.groups is None


def _between_groups(objective: Objective, point: Point, varying: NDArray[np.bool_]) -> Floats:
    groups = objective.sample.groups
    assert groups is not None
    stiffness = objective.ambiguity.stiffness(point.worst, objective.sample, slice(None))
    gradients = objective.parts.total(
        lambda: np.hstack([objective.data.sum_rows(groups.scaled(s)) for s in point.slopes])
    )
    gradients -= stiffness @ gradients / (stiffness.sum() + 1e-300)
    gradients *= np.sqrt(stiffness)[:, None] * varying
    return gradients.T @ gradients


def _explain(held_gram: Floats, cross: Floats) -> Floats:
    """Solve with the constraints' Gram matrix, which is singular when they coincide."""
    np.einsum("ii->i", held_gram)[...] = held_gram.diagonal() * (1 + 1e-15) + 1e-300
    return np.asarray(np.linalg.inv(held_gram) @ cross, dtype=np.float64)
