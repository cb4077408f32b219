"""The objective's second derivative at a point: as a matrix, or as a product with a vector.

With p the worst-case weights and g a row's gradient, it is Σ p·(the row's Hessian), plus
Σ stiffness·g gᵀ, less the part of that sum which the ambiguity set's constraints explain. For a
set of groups, g is a group's mean gradient.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from riskbound.ambiguity.sample import Rows
from riskbound.checks import Floats
from riskbound.parts import WHOLE
from riskbound.solver import constants
from riskbound.solver.arrays import diagonal_of, row_dots
from riskbound.solver.conjugate_gradients import Operator
from riskbound.solver.objective import Objective, Point
from riskbound.solver.pairs import pair_indices, pair_products

from .sampling import RowSample, draw_rows


def row_curvatures(objective: Objective, point: Point) -> Floats:
    """Return each row's weight in the Hessian, averaged over the scores."""

    def own_curvatures() -> Floats:
        curvatures = point.loss.curvature(point.scores, objective.targets)
        curvatures *= point.loss_weights
        if _rows_are_stiff(objective, point):
            squares = row_dots(point.slopes, point.slopes)
            squares *= objective.ambiguity.stiffness(point.worst, objective.sample, slice(None))
            curvatures += squares if len(point.slopes) == 1 else squares / len(point.slopes)
        return curvatures

    return objective.parts.each(own_curvatures)


def row_stiffness(objective: Objective, point: Point) -> Floats | None:
    """Return the weight of each row's g gᵀ in the Hessian, if there are such terms."""
    if not _rows_are_stiff(objective, point):
        return None
    stiffness = objective.ambiguity.stiffness
    return objective.parts.each(lambda: stiffness(point.worst, objective.sample, slice(None)))


def sample_rows(objective: Objective, point: Point, n_rows: int) -> RowSample:
    """Draw about so many rows for the Hessian at `point`."""
    curvatures = row_curvatures(objective, point)
    return draw_rows(objective.data, curvatures, n_rows, uneven=objective.is_near_kinks(point))


def hessian_terms(
    objective: Objective, point: Point, drawn: RowSample, *, precise: bool, shared: bool = False
) -> tuple[Floats, Floats | None]:
    """Return the Hessian's sum over rows, with the ridge, and what the set adds to that.

    A `shared` matrix stands in for the Hessian in every score. It is exact for the plain risk
    at zero.
    """
    n_scores, n_columns = 1 if shared else objective.loss.n_scores, objective.data.n_columns
    constrained = not shared and _constraints_matter(objective, point)
    grams, sums, held_gram = objective.parts.total(
        lambda: _sum_over_rows(objective, point, drawn, n_scores, constrained, precise)
    )
    hessian: Floats = grams[0]
    if n_scores > 1:
        first, second = pair_indices(n_scores)
        tiles = np.empty((n_scores, n_columns, n_scores, n_columns))
        tiles[first, :, second] = tiles[second, :, first] = grams
        hessian = tiles.reshape(n_scores * n_columns, -1)
    diagonal, of_set = diagonal_of(hessian), None
    if held_gram is not None:
        cross = sums[len(grams) :].reshape(-1, len(hessian))
        of_set = -cross.T @ (invert_constraints(held_gram) @ cross)
        # What is left of a difference cannot be trusted below the rounding of its terms.
        diagonal *= 1 + (1e-15 if precise else 1e-7)
    elif constrained and objective.sample.groups is not None:
        # A constant column's mean gradients are rounding errors, which must not pass for curvature.
        of_set = _between_groups(objective, point, diagonal > 0)
    objective.penalty.coef(diagonal.reshape(n_scores, n_columns))[...] += objective.penalty.ridge
    return hessian, of_set


def _sum_over_rows(
    objective: Objective,
    point: Point,
    drawn: RowSample,
    n_scores: int,
    constrained: bool,
    precise: bool,
) -> tuple[Floats, Floats, Floats | None]:
    """Return one part's Gram matrices and sums, and the Gram matrix of the set's constraints."""
    stiff_rows, held_grams = _rows_are_stiff(objective, point), dict[int, Floats]()

    def weigh(place: slice, block: Rows) -> tuple[Floats, Floats | None]:
        if n_scores == 1 and not (stiff_rows and constrained):
            return drawn.curvatures[None, place], None
        copies = 1 if drawn.copies is None else drawn.copies[place]
        pairs = drawn.curvatures[None, place]
        if n_scores > 1:
            scores, targets = point.scores[:, block], objective.targets[..., block]
            pairs = point.loss.curvature_pairs(scores, targets)
            pairs *= point.loss_weights[block] * copies
        if not stiff_rows:
            return pairs, None
        stiffness, held = objective.ambiguity.curvature(point.worst, objective.sample, block)
        stiffness, slopes = stiffness * copies, point.slopes[:, block]
        stiff = slopes * stiffness
        if n_scores > 1:
            pairs += pair_products(stiff, slopes)
        if not constrained:
            return pairs, None
        held_grams[place.start] = (held * stiffness) @ held.T
        return pairs, (held[:, None] * stiff).reshape(len(held) * n_scores, stiffness.size)

    grams, sums = objective.data.second_moments(
        weigh, drawn.rows, precise=precise, n_grams=n_scores * (n_scores + 1) // 2
    )
    # Threads finish their blocks in any order, which must not change the sum.
    held = [held_grams[start] for start in sorted(held_grams)]
    return grams, sums, sum(held[1:], held[0]) if held else None


def hessian_product(objective: Objective, point: Point, curvatures: Floats | None) -> Operator:
    """Return a function that multiplies by the Hessian, in two passes over the data.

    Only one score needs the `row_curvatures`, which hold a row's own curvature and its stiffness.
    """
    data, penalty, one_score = objective.data, objective.penalty, objective.loss.n_scores == 1
    needed = _constraints_matter(objective, point) if one_score else point.worst.gain
    of_set = _set_product(objective, point) if needed else None
    own: Any = None
    if not one_score:
        own = data.parts.each(lambda: point.loss.curvature_product(point.scores, objective.targets))

    def times(step: Floats) -> Floats:
        change = objective.scores(step)
        extra = None if of_set is None else of_set(change)

        def own_product() -> Floats:
            if one_score and curvatures is not None:
                slopes = curvatures * change
            else:
                slopes = own(change)
                slopes *= point.loss_weights
            if extra is not None:
                slopes += extra
            return data.sum_rows(slopes)

        product = data.parts.total(own_product)
        product += penalty.ridge_gradient(step)
        return product

    return times


def _set_product(objective: Objective, point: Point) -> Operator:
    """Return what the moving weights add to each row's weighted slopes, beyond its curvature."""
    sample, ambiguity, slopes = objective.sample, objective.ambiguity, point.slopes
    groups, rows = sample.groups, objective.parts
    # Groups' curvature is in their means, which are not held in parts.
    parts = rows if groups is None else WHOLE
    stiffness, held = parts.several(
        2, lambda: ambiguity.curvature(point.worst, sample, slice(None))
    )
    stiff_held = parts.each(lambda: held * stiffness)
    inverse = invert_constraints(parts.total(lambda: stiff_held @ held.T))
    counted = objective.loss.n_scores == 1 and groups is None

    def times(change: Floats) -> Floats:
        rises = rows.each(lambda: row_dots(slopes, change))
        rises = rises if groups is None else groups.means(rises)
        prices = -inverse @ parts.total(lambda: stiff_held @ rises)
        held_back = parts.each(lambda: prices @ stiff_held)
        shifts = held_back if counted else parts.each(lambda: stiffness * rises + held_back)
        shifts = shifts if groups is None else groups.spread(shifts)
        return rows.each(lambda: slopes * shifts)

    return times


def _constraints_matter(objective: Objective, point: Point) -> bool:
    """Say whether the set's constraints explain enough of the Hessian to be worth their cost."""
    radius = objective.ambiguity.radius_at(objective.sample.size)
    large = radius is None or radius > constants.SMALL_RADIUS
    return bool(point.worst.gain) and (large or objective.is_near_kinks(point))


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


def invert_constraints(held_gram: Floats) -> Floats:
    """Invert the constraints' Gram matrix, which is singular when they coincide."""
    diagonal_of(held_gram)[...] = held_gram.diagonal() * (1 + 1e-15) + 1e-300
    return np.asarray(np.linalg.inv(held_gram), dtype=np.float64)
