"""The worst ζ of the normal range for given numbers, found without the counterpart."""

import math
from dataclasses import dataclass

import numpy as np

from riskbound.checks import Floats
from riskbound.uncertain.arrays import probes, ratio
from riskbound.uncertain.conic import cp, minimise
from riskbound.uncertain.trust_region import Gain, farthest_point

from .blocks import Cover, UncertainTerm, cover, unwrap
from .matrix_inequality import hold_semidefinite
from .norms import row_norms
from .relaxation import relaxed_bound
from .target_set import TargetSet
from .targets import Between, Preimage, SecondOrderCone, SemidefiniteCone


@dataclass(frozen=True)
class WorstPoint:
    """A ζ and its slack; a `floor` under every ζ's slack; and the size of the terms in them."""

    zeta: Floats
    slack: float
    floor: float
    scale: float


def find_worst(
    nominal: Floats, blocks: list[UncertainTerm], target: TargetSet, units: Floats, tol: float
) -> WorstPoint:
    """Search the product of the normal ranges. ζ holds all the blocks side by side.

    `units` are the rows' usual sizes, which keep the scale from vanishing with the decisions.
    """
    inner = target
    while isinstance(inner, Preimage):
        units, inner = np.abs(inner.A) @ units + np.abs(inner.b), inner.target
    units = np.minimum(units, 1)
    nominal, blocks, target = unwrap(nominal, blocks, target)
    V = np.hstack([block.coef for block in blocks])
    if isinstance(target, Between):
        return _worst_row(nominal, V, blocks, target, units, tol)
    found, floor = cover(blocks), math.inf
    if found and not found.factors:
        points = found.points
    elif isinstance(target, SecondOrderCone):
        lowest = _maximise(blocks, -V[:1])
        reach, points = _farthest(
            nominal[1:], [UncertainTerm(b.coef[1:], b.normal) for b in blocks]
        )
        floor = float(nominal[0] + V[0] @ lowest[0]) - reach
        points = _climb(nominal, V, blocks, np.concatenate([points, lowest]), head=True)
    elif found and isinstance(target, SemidefiniteCone):
        points, floor = _descend(nominal, V, blocks), _least_eigenvalue(nominal, V, found)
    else:
        reach, points = _farthest(nominal, blocks)
        floor = float(target.slack(np.zeros((1, len(V))))[0]) - reach
    slacks = target.slack(nominal + points @ V.T)
    zeta, slack = points[slacks.argmin()], float(slacks.min())
    scale = float((units + np.abs(nominal) + np.abs(V) @ np.abs(zeta)).max())
    return WorstPoint(zeta, slack, min(floor, slack), scale)


def _maximise(blocks: list[UncertainTerm], W: Floats) -> Floats:
    parts = np.split(W, np.cumsum([block.size for block in blocks])[:-1], axis=1)
    return np.hstack([b.normal.maximise(part) for b, part in zip(blocks, parts, strict=True)])


def _worst_row(
    nominal: Floats,
    V: Floats,
    blocks: list[UncertainTerm],
    target: Between,
    units: Floats,
    tol: float,
) -> WorstPoint:
    upper, lower = ~target.up, ~target.down
    W = np.concatenate([V[upper], -V[lower]])
    if not len(W):
        return WorstPoint(_maximise(blocks, V[:1])[0], math.inf, math.inf, 0.0)
    offsets = np.append(nominal[upper], -nominal[lower])
    points = _maximise(blocks, W)
    slacks = np.append(target.hi[upper], -target.lo[lower]) - offsets - (W * points).sum(axis=1)
    scales = np.abs(offsets) + np.abs(W * points).sum(axis=1)
    scales += np.append(units[upper], units[lower])
    # Rounding in a large row must not hide a real violation in a small one.
    violated = slacks < -tol * scales
    i = np.where(violated | ~violated.any(), slacks, math.inf).argmin()
    return WorstPoint(points[i], float(slacks[i]), float(slacks[i]), float(scales[i]))


def _farthest(nominal: Floats, blocks: list[UncertainTerm]) -> tuple[float, Floats]:
    """Return a bound on the norm of nominal + Σ coef·ζ, and rows ζ that reach or approach it."""
    V = np.hstack([block.coef for block in blocks])
    hints = probes(16, len(V)) @ V
    moving = [block for block in blocks if block.coef.any()]
    columns = np.concatenate([np.full(block.size, block.coef.any()) for block in blocks])
    rest = _maximise(blocks, hints[:1])
    if not moving:
        return float(np.linalg.norm(nominal)), rest
    found = cover(moving)
    if found is None:
        return math.inf, _climb(nominal, V, blocks, _maximise(blocks, hints), head=False)
    centers = nominal + found.points @ V[:, columns].T
    points = np.tile(rest, (len(centers), 1))
    points[:, columns] = found.points
    if not found.factors:
        reaches = row_norms(centers, 2)
        return float(reaches.max()), points[[reaches.argmax()]]
    P = np.hstack(found.factors)
    M = V[:, columns] @ P
    if len(found.factors) == 1:
        gain = Gain(M)
        bounds, steps = zip(*(farthest_point(gain, center) for center in centers), strict=True)
        points[:, columns] += np.array(steps) @ P.T
        return max(bounds), points[[int(np.argmax(bounds))]]
    widths = [1] + [factor.shape[1] for factor in found.factors]
    groups = np.zeros(len(V), dtype=np.intp), np.repeat(np.arange(len(widths)), widths)
    relaxed = (relaxed_bound(np.column_stack([center, M]), *groups) for center in centers)
    (bound, directions), center = max(
        zip(relaxed, centers, strict=True), key=lambda pair: pair[0][0]
    )
    gradients = directions @ np.column_stack([center, M]).T @ V
    starts = _maximise(blocks, np.concatenate([gradients, -gradients, hints]))
    return bound, _climb(nominal, V, blocks, starts, head=False)


def _climb(
    nominal: Floats, V: Floats, blocks: list[UncertainTerm], points: Floats, head: bool
) -> Floats:
    """Raise the norm, less the first entry if there is a `head`, by linearising it again."""
    for _ in range(200):
        u = (nominal + points @ V.T)[:, head:]
        gradients = ratio(u, row_norms(u, 2)[:, None]) @ V[head:] - head * V[0]
        points, before = _maximise(blocks, gradients), points
        if np.allclose(points, before, rtol=1e-10, atol=0):
            break
    return points


def _descend(nominal: Floats, V: Floats, blocks: list[UncertainTerm]) -> Floats:
    """Lower a matrix's least eigenvalue, by turns over ζ and over the eigenvector."""
    order = math.isqrt(len(nominal))
    square = nominal.reshape(order, order)
    vectors = np.concatenate([np.linalg.eigh(square + square.T)[1].T, probes(64, order)])
    points = np.zeros((len(vectors), V.shape[1]))
    for _ in range(200):
        gradients = (vectors[:, :, None] * vectors[:, None, :]).reshape(len(vectors), -1) @ V
        points, before = _maximise(blocks, -gradients), points
        if np.allclose(points, before, rtol=1e-10, atol=0):
            break
        matrices = (nominal + points @ V.T).reshape(-1, order, order)
        vectors = np.linalg.eigh(matrices + matrices.mT)[1][:, :, 0]
    return points


def _least_eigenvalue(nominal: Floats, V: Floats, found: Cover) -> float:
    """Return the best floor under a matrix's eigenvalues that the safe form can prove."""
    terms = nominal + found.points @ V.T, V @ np.hstack(found.factors)
    scale, floor = max(np.abs(term).max() for term in terms) or 1.0, cp.Variable()
    shifted = nominal / scale - floor * np.eye(math.isqrt(len(nominal))).ravel()
    try:
        constraints = hold_semidefinite(shifted, V / scale, found)
        minimise(-floor, constraints, "bound an eigenvalue", trusted=True)
    except RuntimeError:
        return -math.inf
    return float(scale * floor.value)
