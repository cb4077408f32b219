"""The logistic loss for three or more classes."""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np

from riskbound.checks import Floats
from riskbound.solver import constants
from riskbound.solver.arrays import row_dots
from riskbound.solver.pairs import pair_products

from .base import Loss, Targets

LARGEST_EXPONENT = 700.0


class Softmax(Loss):
    """Minus the log of the true class's softmax probability. Targets are class numbers.

    Adding a constant to every class's score changes nothing, so the scores here are coordinates
    in `basis`, an orthonormal basis of the class scores that sum to zero. That removes a flat
    direction and a column of unknowns, and leaves the ridge penalty as it was. An L1 penalty
    needs the class scores themselves, which `reduced=False` gives.
    """

    name = "logistic"
    task = "classify"
    link = "softmax"
    shown_as = "log_loss"
    lipschitz = 2**0.5
    takes_many_classes = True
    reaches_zero = False

    def __init__(self, n_classes: int, *, reduced: bool = True) -> None:
        self.basis = basis = _centered_basis(n_classes) if reduced else np.eye(n_classes)
        self.n_scores, self.reduced = len(basis), reduced
        self._skew = float(basis[0, -1] - basis[0, 1])

    @staticmethod
    def prepare(y: Targets, offset: Floats | float = 0.0) -> Targets:
        return y.astype(np.intp, copy=False)

    def for_classes(self, n_classes: int, *, reduced: bool = True) -> Loss:
        return Softmax(n_classes, reduced=reduced and self.reduced)

    @cached_property
    def _basis_pairs(self) -> Floats:
        return pair_products(self.basis, self.basis)

    def evaluate(self, scores: Floats, targets: Targets) -> tuple[Floats, Floats]:
        own = np.arange(targets.size)
        own += targets * targets.size
        # Measured from the true class, the other classes' odds keep the digits of a tiny loss.
        logits, excess = self._logits(scores), 0.0
        logits -= logits.take(own)
        if logits.max(initial=0) > LARGEST_EXPONENT:
            top = logits.max(axis=0)
            kept = np.minimum(top, LARGEST_EXPONENT)
            # In two steps, as a huge top would swallow what is kept of it.
            logits, excess = np.where(top > kept, logits - top + kept, logits), top - kept
        odds = np.exp(logits, out=logits)
        odds.reshape(-1)[own] = 0
        others = odds.sum(axis=0)
        odds.reshape(-1)[own] = -others
        slopes = self._in_basis(odds)
        slopes *= 1 / (others + 1)
        return np.log1p(others) + excess, slopes

    def curvature(self, scores: Floats, targets: Targets) -> Floats:
        return np.asarray(self.model_curvatures(scores, targets).sum(axis=0) / self.n_scores)

    def curvature_pairs(self, scores: Floats, targets: Targets) -> Floats:
        chances = self._probabilities(scores)
        means = self.basis @ chances
        pairs: Floats = self._basis_pairs @ chances
        pairs -= pair_products(means, means)
        return pairs

    def curvature_product(self, scores: Floats, targets: Targets) -> Callable[[Floats], Floats]:
        chances = self._probabilities(scores)

        def times(change: Floats) -> Floats:
            moves = self._logits(change)
            moves -= row_dots(chances, moves)
            moves *= chances
            return self._in_basis(moves)

        return times

    def total_curvature(self, scores: Floats, targets: Targets, weights: Floats) -> Floats:
        chances = self._probabilities(scores)
        chances *= np.sqrt(weights)
        # Each diagonal entry is minus the rest of its line, which keeps the digits of a small one.
        total = -(chances @ chances.T)
        np.fill_diagonal(total, 0)
        np.fill_diagonal(total, -total.sum(axis=1))
        return np.asarray(self.basis @ total @ self.basis.T)

    def model_scores(self, values: Floats) -> Floats:
        logits = self._logits(values)
        if self.reduced and self.n_scores >= constants.MANY_CLASSES:
            logits += self.basis[0, 1] * values.sum(axis=0)
        return logits

    def model_curvatures(self, scores: Floats, targets: Targets) -> Floats:
        chances = self._probabilities(scores)
        chances *= 1 - chances
        return chances

    def allowed_slopes(self, slopes: Floats, targets: Targets) -> Floats:
        others = self._other_chances(slopes, targets)
        others /= others.sum(axis=0).clip(1, np.inf)
        others[targets, np.arange(targets.size)] = -others.sum(axis=0)
        return self._in_basis(others)

    def minorant(self, scores: Floats, targets: Targets, slopes: Floats) -> Floats:
        others = self._other_chances(slopes, targets)
        wrong = others.sum(axis=0).clip(0, 1 - 1e-16)
        heights: Floats = row_dots(slopes, scores)
        heights -= row_dots(others, np.log(others + 1e-300))
        heights -= (1 - wrong) * np.log1p(-wrong)
        return heights

    def _other_chances(self, slopes: Floats, targets: Targets) -> Floats:
        """Return the probabilities that `slopes` stand for, with zero for the true class."""
        others = self.model_scores(slopes)
        others[targets, np.arange(targets.size)] = 0
        return others.clip(0, np.inf, out=others)

    def _probabilities(self, scores: Floats) -> Floats:
        logits = self._logits(scores)
        logits -= logits.max(axis=0)
        odds: Floats = np.exp(logits, out=logits)
        odds *= 1 / odds.sum(axis=0)
        return odds

    def _logits(self, scores: Floats) -> Floats:
        """Return the classes' scores, less a constant for each row, as a new array."""
        if self.n_scores < constants.MANY_CLASSES:
            return self.basis.T @ scores
        if not self.reduced:
            return scores.copy()
        return np.vstack([scores, self._skew * scores.sum(axis=0)])

    def _in_basis(self, values: Floats) -> Floats:
        """Return the coordinates of values that sum to zero over the classes, perhaps in place."""
        if self.n_scores < constants.MANY_CLASSES:
            return self.basis @ values
        if self.reduced:
            values[:-1] += self._skew * values[-1]
        return values[: self.n_scores]


@lru_cache(maxsize=8)
def _centered_basis(n_classes: int) -> Floats:
    """Return all but the last line of the reflection that swaps the last class with their mean.

    It is the identity but for two constants, so many classes need no product with it.
    """
    basis = np.eye(n_classes - 1, n_classes) - 1 / (n_classes + math.sqrt(n_classes))
    basis[:, -1] = -1 / math.sqrt(n_classes)
    basis.flags.writeable = False
    return basis
