"""Ψ: how fast a matrix can carry a deviation away from a cone."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from riskbound.checks import Floats
from riskbound.results.formatting import format_between, format_number
from riskbound.results.record import Record
from riskbound.uncertain.arrays import probes
from riskbound.uncertain.conic import cp, minimise
from riskbound.uncertain.inputs import checked_copy

from .cone_ball import ConeBall, fewest_vertices
from .cones import as_cone
from .corners import box_corners
from .norms import check_norm
from .relaxation import relaxed_bound
from .targets import ConeLike

_BATCH_ENTRIES = 4_000_000
_LARGEST_COVER = 60


@dataclass(frozen=True, eq=False)
class Sensitivity(Record):
    """Bounds on Ψ, and a deviation that attains `lower`. It unpacks as those three."""

    lower: float
    upper: float
    direction: Floats

    def __iter__(self) -> Iterator[Any]:
        return iter((self.lower, self.upper, self.direction))

    def __getitem__(self, position: Any) -> Any:
        return tuple(self)[position]

    def _summary(self) -> str:
        if self.upper - self.lower <= 1e-8 * self.upper:
            return f"Ψ is {format_number(self.upper, 6)}."
        return f"Ψ is {format_between(self.lower, self.upper)}."


def psi(
    M: ArrayLike,
    *,
    cone: ConeLike = "free",
    norm: float = 1,
    target_cone: ConeLike = "nonpos",
    violation_norm: float = math.inf,
) -> Sensitivity:
    """Return Ψ(M), the largest distance from Me to `target_cone` over e in `cone` with ‖e‖ ≤ 1.

    The bounds are equal where one side has few vertices, and for small Euclidean problems. Other
    cases may need the `conic` extra.

    Parameters
    ----------
    M : array of shape (k, L)
    cone, target_cone : "free", "nonneg", "nonpos", "zero", a list of those, or a cone object
        For a constraint, `target_cone` is the recessive cone of its target.
    norm, violation_norm : 1, 2 or math.inf
        The norms of e and of the distance.

    Examples
    --------
    >>> lower, upper, direction = psi([[1, -2, 3], [-4, 1, 2]], cone="nonneg")
    >>> lower, upper, direction
    (3.0, 3.0, array([0., 0., 1.]))
    """
    M = checked_copy(M, "M", ndim=(2,))
    k, size = M.shape
    deviations = ConeBall(as_cone(cone, "cone").sized(size, "cone"), check_norm(norm, "norm"), size)
    recessive = as_cone(target_cone, "target_cone").sized(k, "target_cone")
    violations = ConeBall.of_violations(recessive, check_norm(violation_norm, "violation_norm"), k)
    return measure(M, deviations, violations)


def measure(M: Floats, deviations: ConeBall, violations: ConeBall) -> Sensitivity:
    """Bound the largest −fᵀMe over f in `violations` and e in `deviations`."""
    N, upper = -M, 0.0
    side = fewest_vertices(deviations, violations)
    if side == 0:
        starts = _best_vertex(deviations.vertices, N.T, violations)
    elif side == 1:
        starts = deviations.maximise(_best_vertex(violations.vertices, N, deviations) @ N)
    elif (faces := _search_faces(N, deviations, violations)) is not None:
        starts = faces
    else:
        upper, starts = _relax(N, deviations, violations)
        starts = _climb(N, deviations, violations, starts)
    values = _support(starts @ N.T, violations)
    lower = max(float(values.max()), 0.0)
    return Sensitivity(lower, max(lower, upper), starts[values.argmax()] + 0.0)


def _support(W: Floats, side: ConeBall) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", W, side.maximise(W)))


def _best_vertex(vertices: Any, N: Floats, other: ConeBall) -> Floats:
    if not vertices.shape[0]:
        return np.zeros((1, vertices.shape[1]))
    step = max(_BATCH_ENTRIES // other.size, 1)
    batches = (vertices[start : start + step] for start in range(0, vertices.shape[0], step))
    values = np.concatenate([_support(batch @ N, other) for batch in batches])
    return np.asarray(vertices[[int(values.argmax())]].toarray())


def _search_faces(N: Floats, deviations: ConeBall, violations: ConeBall) -> Floats | None:
    """In Euclidean norms the maximum is a singular pair of some face of the two sign cones."""
    e, f = deviations.signs, violations.signs
    if e is None or f is None or not deviations.norm == violations.norm == 2:
        return None
    up, down = np.append(e.up, f.up), np.append(e.down, f.down)
    masks = box_corners((up & down).astype(float), (up | down).astype(float))
    if masks is None or (len(masks) > 1 and len(masks) * N.size > _BATCH_ENTRIES):
        return None
    faces = masks[:, deviations.size :, None] * N * masks[:, None, : deviations.size]
    top = np.linalg.svd(faces, full_matrices=False)[2][:, 0]
    return deviations.maximise(np.concatenate([top, -top]))


def _relax(N: Floats, deviations: ConeBall, violations: ConeBall) -> tuple[float, Floats]:
    """Bound Ψ with the cones left out, and with the entries that can only lower it left out."""
    trimmed, e, f = N, deviations.signs, violations.signs
    if e is not None and f is not None:
        same = np.outer(f.up, e.up) | np.outer(f.down, e.down)
        opposite = np.outer(f.up, e.down) | np.outer(f.down, e.up)
        N, trimmed = N * (same | opposite), N * np.where(N > 0, same, opposite)
    # A norm-1 ball lies inside the Euclidean one.
    groups = [np.arange(side.size) * (side.norm == math.inf) for side in (violations, deviations)]
    options = [N] if np.array_equal(N, trimmed) else [N, trimmed]
    signs = violations.orthant, deviations.orthant
    small = deviations.norm == violations.norm == 2 and sum(N.shape) <= _LARGEST_COVER and N.any()
    if small and signs[0] is not None and signs[1] is not None:
        flips = np.outer(signs[0], signs[1])
        options = [flips * _least_cover(flips * N)]
    return min((relaxed_bound(option, *groups) for option in options), key=lambda found: found[0])


def _least_cover(N: Floats) -> Floats:
    """Return the W ≥ N of least spectral norm, which bounds fᵀNe for nonnegative f and e."""
    size, W = np.abs(N).max(), cp.Variable(N.shape)
    minimise(cp.sigma_max(W), [W - N / size >= 0], "bound the sensitivity")
    return np.asarray(np.maximum(size * W.value, N))


def _climb(N: Floats, deviations: ConeBall, violations: ConeBall, hints: Floats) -> Floats:
    by_formula = deviations.signs is not None and violations.signs is not None
    starts = np.concatenate([hints, probes(32, deviations.size)])[:: 1 if by_formula else 4]
    points, best = deviations.maximise(np.concatenate([starts, -starts])), -math.inf
    for _ in range(500 if by_formula else 40):
        gradients = violations.maximise(points @ N.T) @ N
        points = deviations.maximise(gradients)
        previous, best = best, float(np.vdot(points, gradients))
        if best - previous <= 1e-12 * best:
            break
    return points
