"""The risk's Hessian, in two parts.

That of the worst case in the losses is known, and the Jacobian carries it over to the decision.
That of the losses and the constraints themselves is learnt from their gradients, by BFGS.
"""

import math
from typing import Any

import numpy as np

from riskbound.checks import Floats
from riskbound.solver import constants
from riskbound.solver.newton.hessian import invert_constraints
from riskbound.solver.smoothing.kinks import Kink, move_estimates

from .feasible import as_dense
from .risk import Evaluation, Risk, column_sizes

# Damping keeps steps finite where the risk is flat: its first share of the metric, and its least.
_DAMPING = 0.01, 1e-9
# Scenarios whose stiffness is under this share of the mean are left out.
_LEAST_STIFFNESS = 0.05
# After a step that moves more weight than this, a sample of the scenarios gives a good enough
# Hessian. While less than the second has moved, an earlier one from all of them does.
_FAR, _NEAR = 0.05, 0.03


class Hessians:
    """Gives the Hessian at each point of a search.

    Attributes
    ----------
    rows : ndarray or sparse array
        The Jacobian at the last point: of the losses or, if the set has groups, of their means.
    """

    def __init__(self, risk: Risk) -> None:
        self._risk, self._damping = risk, _DAMPING[0]
        self._last: tuple[Evaluation, Any, Floats] | None = None  # with both Jacobians there
        self._kept: tuple[Floats, Floats] | None = None  # weights, and the set's Hessian there
        self._learnt: Floats | None = None
        self._kink: Kink | None = None

    @property
    def is_linear(self) -> bool:
        """Whether the losses and the constraints have shown no curvature so far."""
        return self._learnt is None

    def adapt(self, length: float) -> None:
        """Damp less after a full step, and more after a short one."""
        self._damping = max(self._damping * (0.03 if length == 1 else 1 / length), _DAMPING[1])

    def at(
        self, point: Evaluation, normals: Floats, prices: Floats | None, length: float
    ) -> Floats:
        """Return the Hessian at `point`, to which `length` of the last step led.

        `normals` are the constraints' gradients, and `prices` their multipliers in that step.
        """
        risk, weights, last = self._risk, point.worst.weights, self._last
        jacobian = risk.jacobian(point.x)
        if last is None or jacobian is not last[1]:
            self._read(jacobian)
        if last is not None and prices is not None:
            change = prices @ (normals - last[2])
            if jacobian is not last[1]:
                change += weights @ jacobian - weights @ last[1]
            self._learn(point.x - last[0].x, change)
        self._last = point, jacobian, normals

        is_smooth = not point.worst.slack
        if is_smooth and self._kept and np.abs(weights - self._kept[0]).sum() < _NEAR:
            hessian = self._kept[1].copy()
        else:
            is_far = last is None or np.abs(weights - last[0].worst.weights).sum() > _FAR
            hessian = self._of_set(point, length, sampled=is_smooth and is_far)
            self._kept = (weights, hessian.copy()) if is_smooth and not is_far else None
        if self._learnt is not None:
            hessian += self._learnt
        metric = np.square(self._sizes) / (np.linalg.norm(self._sizes) * risk.reach)
        np.einsum("ii->i", hessian)[...] = (1 + 1e-12) * hessian.diagonal() + self._damping * metric
        return hessian

    def _read(self, jacobian: Any) -> None:
        """Find `rows`, and the size of each column."""
        groups, n_rows = self._risk.sample.groups, jacobian.shape[0]
        self.rows = jacobian if groups is None else groups.scaled(np.ones(n_rows)) @ jacobian
        sizes = column_sizes(self.rows)
        self._sizes: Floats = np.where(sizes > 0, sizes, sizes.max() or 1.0)

    def _of_set(self, point: Evaluation, length: float, *, sampled: bool) -> Floats:
        risk, worst, size = self._risk, point.worst, point.x.size
        gram = np.zeros((size, size))
        if not 0 < worst.gain < math.inf:
            return gram
        if worst.excess is not None and worst.stiffness is not None:
            self._kink, factors = move_estimates(self._kink, worst.excess, point.width, length)
            worst = worst._replace(stiffness=factors * worst.stiffness)
        stiffness, held = risk.ambiguity.curvature(worst, risk.sample, slice(None))
        kept = np.flatnonzero(stiffness > _LEAST_STIFFNESS * stiffness.mean())
        stride = max(kept.size // (constants.ROWS_PER_PARAMETER * size), 1) if sampled else 1
        if stiffness.max() > constants.MOST_COPIES * stiffness.mean():
            stride = 1  # A sample could miss the few scenarios that matter.
        kept = kept[::stride]
        cross, held_gram = np.zeros((len(held), size)), np.zeros((len(held), len(held)))
        block = max(constants.CELLS_IN_CACHE // (4 * size), 2 * size)
        for start in range(0, kept.size, block):
            some = kept[start : start + block]
            roots = np.sqrt(stride * stiffness[some])
            rows, lines = self.rows[some] * roots[:, None], held[:, some] * roots
            gram += as_dense(rows.T @ rows)
            cross += lines @ rows
            held_gram += lines @ lines.T
        hessian = gram - cross.T @ invert_constraints(held_gram) @ cross
        # What is left of a difference cannot be trusted below the rounding of its terms.
        np.einsum("ii->i", hessian)[...] += 1e-12 * gram.diagonal()
        return np.asarray(hessian)

    def _learn(self, step: Floats, change: Floats) -> None:
        """Make a BFGS update, with Powell's damping where the curvature met is small."""
        met = float(step @ change)
        if self._learnt is None:
            if not met > 1e-8 * float(self._sizes @ np.abs(step)):
                return
            scale = np.square(self._sizes)
            self._learnt = np.diag(scale * met / float(step @ (scale * step)))
        expected = self._learnt @ step
        if not (modelled := float(step @ expected)) > 1e-290:
            return
        if met < 0.2 * modelled:
            change = expected + (change - expected) * 0.8 * modelled / (modelled - met)
            met = 0.2 * modelled
        self._learnt += np.outer(change, change / met) - np.outer(expected, expected / modelled)
