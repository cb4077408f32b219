"""A proof of how low the objective can go, from a feasible dual point.

Take any allowed weights p, and for each row a tangent of its loss. The p-weighted sum of the
tangents is a plane that lies under the risk everywhere. If it is level along the intercept, its
least value with the penalty added is known in closed form, and is at most the optimum.

The tangents at the current point would nearly do. They are corrected a little: always to level the
intercept, and on request to follow a Newton step, as a weak penalty would magnify what is left
of the gradient.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from riskbound.checks import Floats, Indices
from riskbound.parts import Parts
from riskbound.solver.arrays import row_dots
from riskbound.solver.losses import Loss, Targets
from riskbound.solver.newton.inverse_hessian import Cholesky
from riskbound.solver.objective import Objective, Point


class DualCorrection(NamedTuple):
    """Whose slopes change (None is every row's), and the step that they follow, if any.

    A row's slopes follow it by its own curvature, or its weighted slope by the given `curvatures`.
    """

    rows: Indices | None = None
    step: Floats | None = None
    curvatures: Floats | None = None


def lower_bound(
    objective: Objective, point: Point, gradient: Floats, correction: DualCorrection
) -> float:
    """Return a number that is at most the optimum, up to rounding, whatever the `correction`."""
    parts, penalty, data, worst = objective.parts, objective.penalty, objective.data, point.worst
    loss, allowed = point.loss, objective.loss.allowed_slopes
    rows, step, curvatures = correction
    arrays: Any = point.scores, objective.targets, worst.weights, point.slopes
    if rows is not None:
        arrays = parts.several(4, lambda: tuple(array.take(rows, axis=-1) for array in arrays))
    scores, targets, weights, first_slopes = arrays
    slopes, before = first_slopes, parts.each(lambda: weights * first_slopes)

    if step is not None:
        change = parts.each(lambda: data.scores(step, rows))
        if worst.slack:
            losses = parts.each(lambda: loss.evaluate(scores, targets)[0])
            rises = parts.each(lambda: row_dots(slopes, change))
            weights = objective.ambiguity.nudge(
                worst, losses, rises, objective.sample, point.smoothing.of_set
            )

        def follow() -> Floats:
            if curvatures is None:
                return allowed(slopes + loss.curvature_product(scores, targets)(change), targets)
            return allowed(slopes + change * (curvatures / (weights + 1e-100)), targets)

        slopes = parts.each(follow)
    tilt = gradient - penalty.ridge_gradient(point.params)
    if data.center is not None:
        left = tilt[:, -1]
        if step is not None:
            left = left + parts.total(lambda: (weights * slopes - before).sum(axis=1))
        shift = _level(parts, loss, scores, targets, weights, left)
        slopes = parts.each(lambda: allowed(slopes + shift, targets))
    moved, sizes, total_weight = parts.total(
        lambda: (
            data.sum_rows(weights * slopes - before, rows),
            np.abs(before).sum(axis=1),
            float(weights.sum()),
        )
    )
    tilt += moved
    if data.center is not None and not np.abs(tilt[:, -1]).max() <= 1e-12 * float(sizes.max()):
        return -math.inf

    fall, scale = penalty.fall(point.params, tilt)

    def own_height() -> float:
        scaled = slopes if scale == 1 else scale * slopes
        height = objective.tangent_height(scores, targets, weights, scaled)
        if rows is not None:
            height -= objective.tangent_height(scores, targets, weights, first_slopes)
        return height

    height = parts.total(own_height)
    if rows is not None:
        height += worst.value - objective.slack(point)
    # Rounding may leave the weights' sum a little above one.
    return (height + penalty.value(point.params) - fall) / max(total_weight, 1.0)


def _level(
    parts: Parts, loss: Loss, scores: Floats, targets: Targets, weights: Floats, left: Floats
) -> Floats:
    """Return a change of slopes whose weighted sum is −`left`."""
    if loss.n_scores == 1:
        curvatures = parts.each(lambda: loss.curvature(scores, targets))
        factor = -left[0] / (float(parts.total(lambda: curvatures @ weights)) + 1e-150)
        return parts.each(lambda: np.asarray(curvatures[None] * factor))
    matrix = parts.total(lambda: loss.total_curvature(scores, targets, weights))
    shift = Cholesky(matrix, noise=1e-13)(-left)[:, None]
    return parts.each(
        lambda: loss.curvature_product(scores, targets)(np.broadcast_to(shift, scores.shape))
    )
