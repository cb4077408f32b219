"""Bad perturbations of the residual r + LΔ(I − DΔ)⁻¹c."""

import numpy as np
from scipy.linalg import orth

from riskbound.checks import Floats
from riskbound.uncertain.arrays import column_norms, least_squares, length, probes, ratio
from riskbound.uncertain.conic import cp, minimise

from .structure import Structure

_STARTS = 32


def local_maxima(L: Floats, D: Floats, r: Floats, c: Floats, structure: Structure) -> Floats:
    """Climb from many starts at once, and return where they end, the highest first."""
    identity = np.eye(structure.size)

    def evaluate(deltas: Floats) -> tuple[Floats, Floats]:
        """Return each residual norm, and the corner that its gradient points to."""
        loops = identity - D @ deltas
        # Near a singular loop nothing can be computed, so the search stays clear of it.
        valid = np.linalg.svd(loops, compute_uv=False)[:, -1] > 1e-7
        inverses = np.linalg.inv(np.where(valid[:, None, None], loops, identity))
        q = inverses @ c
        residuals = r + np.einsum("sij,sj->si", deltas, q) @ L.T
        z = residuals @ L
        z = z + np.einsum("si,sij->sj", z, deltas @ inverses) @ D
        return np.where(valid, np.linalg.norm(residuals, axis=1), -1), structure.align(z, q)

    starts = probes(3, 8 * _STARTS, structure.size)
    deltas = structure.align(starts[0], starts[1])
    deltas[::2] *= np.tanh(starts[2, ::2, :1, None])  # The maximum can be inside.
    deltas[0] = 0
    # Half the starts are the highest of a larger draw, and half keep the search wide.
    half = _STARTS // 2
    highest = half + np.argsort(-evaluate(deltas[half:])[0])[:half]
    deltas = np.concatenate([deltas[:half], deltas[highest]])
    (sizes, corners), steps = evaluate(deltas), np.ones(_STARTS)
    for _ in range(400):
        active = np.flatnonzero(steps > 1e-7)
        if not active.size:
            break
        trials = deltas[active] + steps[active, None, None] * (corners - deltas)[active]
        new_sizes, new_corners = evaluate(trials)
        up = new_sizes > sizes[active] * (1 + 1e-14)
        moved = active[up]
        deltas[moved], sizes[moved], corners[moved] = trials[up], new_sizes[up], new_corners[up]
        steps[active] = np.where(up, np.minimum(2 * steps[active], 1), steps[active] / 4)
    order = np.argsort(-sizes, kind="stable")
    return deltas[order[sizes[order] >= 0]]


def scenario_bound(As: Floats, bs: Floats) -> tuple[float, Floats]:
    """Bound from below the least, over x, of the largest residual among some scenarios.

    Any weights prove a bound, by weighted least squares. A cone program chooses them, and its x
    is returned too.
    """
    count, m, n = As.shape
    A, b = As.reshape(-1, n), bs.ravel()
    weights, best = np.ones(count), least_squares(A, b)
    residuals = A @ best - b
    if count > 1 and A.any() and (size := length(residuals)):
        # In an orthonormal basis, and in units of the residuals, the weights get all their digits.
        basis = orth(A * ratio(1.0, column_norms(A)))
        step, worst = cp.Variable(basis.shape[1]), cp.Variable()
        stacked = basis @ step + residuals / size
        each = cp.norm(cp.reshape(stacked, (count, m), order="C"), axis=1) <= worst
        minimise(worst, [each], "weigh the scenarios")
        weights = np.maximum(each.dual_value, 0)
        best = best + size * least_squares(A, basis @ step.value)
    roots = np.sqrt(weights / weights.sum()).repeat(m)
    A, b = roots[:, None] * A, roots * b
    return length(A @ least_squares(A, b) - b), best
