"""Constraints that keep Ψ at most α: part (b) of Proposition 11.3.3."""

import math
from typing import Any

import numpy as np

from riskbound.checks import InputError
from riskbound.uncertain.conic import Expression, cp

from .cone_ball import ConeBall, fewest_vertices
from .corners import MAX_CORNER_AXES
from .expressions import magnification, typical_size
from .inside import Counterpart
from .norms import DUAL
from .targets import SecondOrderCone


def limit_sensitivity(
    V: Expression, deviations: ConeBall, violations: ConeBall, alpha: Any
) -> Counterpart:
    """Keep −fᵀVe at most alpha for all f in `violations` and e in `deviations`."""
    sizes = [typical_size(term, read_parameters=False).max() for term in (V, alpha)]
    if (gain := float(magnification(np.max(sizes)))) != 1:
        V, alpha = gain * V, gain * alpha
    side = fewest_vertices(deviations, violations)
    if side is not None:
        few, other, N = (violations, deviations, V) if side else (deviations, violations, V.T)
        return Counterpart(other.limit(-few.vertices @ N, alpha) if few.vertices.shape[0] else [])
    euclidean = deviations.norm == violations.norm == 2
    if deviations.is_free and violations.is_free:
        factor = "1.79" if deviations.norm == violations.norm else "1.26"
        note = f"a semidefinite bound on Ψ, at most {factor} times too large"
        return Counterpart(
            [_matrix_inequality(V, deviations, violations, alpha)], (note,) * (not euclidean)
        )
    e, f = deviations.orthant, violations.orthant
    is_one_sided = f is not None or isinstance(violations.cone, SecondOrderCone)
    if euclidean and deviations.is_free and is_one_sided:
        note = "the largest singular value for Ψ, at most √2 times too large"
        return Counterpart([cp.sigma_max(V) <= alpha], (note,))
    if euclidean and e is not None and f is not None:
        cover = cp.Variable(V.shape)
        constraints = [cover >= cp.multiply(-np.outer(f, e), V), cp.sigma_max(cover) <= alpha]
        return Counterpart(constraints, ("a singular value for Ψ, with no factor claimed",))
    raise InputError(
        f"There is no tractable bound on the sensitivity with norm={deviations.norm:g}, "
        f"violation_norm={DUAL[violations.norm]:g} and these cones, at shape {V.shape}. "
        "Use norm=1 with a sign cone, which is always exact. With linear rows, "
        "violation_norm=math.inf is exact too; so are norm=math.inf and violation_norm=1 up to "
        f"{MAX_CORNER_AXES} coordinates."
    )


def _matrix_inequality(
    V: Expression, deviations: ConeBall, violations: ConeBall, alpha: Any
) -> Any:
    def diagonal(side: ConeBall) -> Expression:
        if side.norm != math.inf:
            return alpha * np.eye(side.size)
        free = cp.Variable(side.size - 1)  # The weights add up to alpha.
        return cp.diag(cp.hstack([free, alpha - cp.sum(free)]))

    return cp.bmat([[diagonal(violations), V], [V.T, diagonal(deviations)]]) >> 0
