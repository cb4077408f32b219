"""The objective's derivatives at the fit, and how each row moves its gradient."""

from typing import cast

import numpy as np

from riskbound.ambiguity import AmbiguitySet, Sample
from riskbound.checks import Floats
from riskbound.solver.pairs import pair_indices

from .models import FittedObjective


class Derivatives:
    """The `gradient` and `hessian` of all but the L1 penalty, and the gradient's `influence`.

    `weights` are the rows' in the objective. `is_smooth` is False if the worst case has a kink.
    """

    def __init__(self, objective: FittedObjective, design: Floats) -> None:
        n, width = design.shape
        loss, scores = objective.loss, objective.coefficients @ design.T
        losses, slopes = loss.evaluate(scores, objective.targets)
        rows = (slopes.T[:, :, None] * design[:, None, :]).reshape(n, -1)
        self.weights, self.influence, self.is_smooth = np.full(n, 1 / n), rows, True
        self._design, self._tilts = design, np.zeros((0, rows.shape[1]))
        if objective.ambiguity is not None:
            self._reweight(objective.ambiguity, losses, rows)
        ridge = objective.ridge * objective.penalised
        self.gradient = self.weights @ rows + ridge * objective.coefficients.ravel()
        self.influence -= np.full(n, 1 / n) @ self.influence
        self.hessian = np.diag(ridge) + self._tilts.T @ self._tilts
        self._shape = (loss.n_scores, width) * 2
        curvatures = loss.curvature_pairs(scores, objective.targets) * self.weights
        self._pairs = list(zip(*pair_indices(loss.n_scores), curvatures, strict=True))
        blocks = self.hessian.reshape(self._shape)
        for a, b, row_curvatures in self._pairs:
            block = design.T @ (design * row_curvatures[:, None])
            blocks[a, :, b] += block
            if a != b:
                blocks[b, :, a] += block

    def leverages(self, inverse: Floats) -> Floats:
        """Return how many coefficients' worth of the Hessian each row supplies."""
        blocks, design = inverse.reshape(self._shape), self._design
        total = np.zeros(len(design))
        for a, b, row_curvatures in self._pairs:
            total += (1 + (a != b)) * row_curvatures * np.vecdot(design @ blocks[a, :, b], design)
        if len(self._tilts):
            total += np.vecdot(self._tilts @ inverse, self._tilts)
        return total

    def _reweight(self, ambiguity: AmbiguitySet, losses: Floats, rows: Floats) -> None:
        """Find the worst weights, each row's influence, and a root of the weights' own curvature.

        A row's weight, over its share, is a function r of its loss, with two multipliers that
        keep the weights' sum and their divergence. When one row's share grows it adds r times its
        gradient. The multipliers then move to restore both constraints, which takes out the
        regression of the gradients on the losses.
        """
        n = len(losses)
        sample = Sample.from_weights(None, n)
        worst = ambiguity.maximise(losses, sample)
        self.weights = worst.weights
        self.is_smooth = 0 < worst.gain < np.inf and bool(np.ptp(losses[worst.weights > 0]))
        if not self.is_smooth:
            return
        stiffness = ambiguity.curvature(worst, sample, slice(None)).stiffness
        shares = stiffness / stiffness.sum()
        excess = losses - shares @ losses
        fitted = np.array([shares, shares * excess / (shares @ excess**2)]) @ rows
        trend = fitted[1] - fitted[0] * (shares @ excess) / (shares @ excess**2)
        unexplained = rows - np.column_stack([np.ones(n), excess]) @ np.array([fitted[0], trend])
        ratios = n * worst.weights
        # The integral of r over the loss: r is linear at order 2, and exponential at order 1.
        order = cast(int, ambiguity.divergence_order)
        integrals = ratios**order / order / worst.gain
        self.influence = ratios[:, None] * unexplained
        self.influence += integrals[:, None] @ trend[None]
        unexplained *= np.sqrt(stiffness)[:, None]
        self._tilts = unexplained
