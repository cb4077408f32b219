"""One Gaussian part of the score, and its update given all the others.

A component is B·L·w: rows B, shapes L at the nodes, and weights w whose prior variance is the
dispersion φ times a ratio r. In directions that make its Gram matrix diagonal, with entries d, the
log evidence for r against r = 0 is ½ Σ [r·z²/(φ(1 + rd)) − ln(1 + rd)], where z holds the
directions' products with what all other components leave unexplained.
"""

from collections.abc import Sequence

import numpy as np

from riskbound.checks import Floats

from .residuals import Residuals
from .rows import DenseRows, NodeRows

# The values of ln(r·Σh) that are weighed, for a total curvature Σh. At zero, the whole component
# has the variance of the noise in one mean.
LOG_SIGNALS = np.arange(-4.0, 21.0)
# The standard deviation of ln r among components of one kind.
FAMILY_SPREAD = 1.5
# A direction with a smaller r·d, its ratio of signal to noise, is left out of the final fit.
LEAST_SIGNAL = 0.1
# The degrees of freedom of the Student prior on a column's linear weights.
LINEAR_FREEDOM = 2.0

_LOG_KERNEL = -0.5 * np.square(np.subtract.outer(LOG_SIGNALS, LOG_SIGNALS) / FAMILY_SPREAD)
_KERNEL, _SIGNALS = np.exp(_LOG_KERNEL), np.exp(LOG_SIGNALS)[:, None]


class Component:
    """Weights with a common prior variance. Without `shapes`, each node has a weight of its own.

    Attributes
    ----------
    evidence : ndarray
        The log evidence for each of `LOG_SIGNALS`, at the last `propose`.
    ratios : ndarray
        For each direction, the r that shrinks it as much as the posterior of r does on average.
    """

    def __init__(self, rows: NodeRows | DenseRows, shapes: Floats | None, state: Residuals) -> None:
        self.rows, self._shapes, self._state = rows, shapes, state
        size = rows.n_nodes if shapes is None else shapes.shape[1]
        self._weights, self.ratios = np.zeros((size, len(state.scores))), np.zeros(size)
        self._means, self._rows_per_unit, self.edf, self.log_signal = np.zeros(size), 1.0, 0.0, 0.0
        self._rotate()
        if state.units is not None:
            draws = self._at_rows(np.random.default_rng(0).normal(size=(size, 8)))
            draws -= (draws @ state.weights / state.size)[:, None]
            self._rows_per_unit = state.rows_per_unit(draws)

    def node_values(self) -> Floats:
        """Return the fitted values, of shape (n_nodes, n_scores)."""
        return self._weights if self._shapes is None else self._shapes @ self._weights

    def scaled(self) -> tuple[Floats, Floats]:
        """Return the shapes worth fitting, scaled for a ridge of one, and their present weights.

        Without shapes, return the nodes' scales in their place.
        """
        kept, scales = self.ratios * self._sizes > LEAST_SIGNAL, np.sqrt(self.ratios)
        if self._shapes is None:
            kept[:] = kept.any()
            return scales[kept], self._weights[kept] / scales[kept, None]
        return self._shapes[:, kept] * scales[kept], self._weights[kept] / scales[kept, None]

    def propose(self) -> float:
        """Measure the evidence, and return its largest value."""
        state = self._state
        if self._curvature is not state.curvature:
            self._rotate()
        self._sums, clipped = self._products(state.slopes), state.clipped_slopes()
        sums = self._sums if clipped is None else self._products(clipped)
        squares = np.einsum("ks,ks->k", sums, sums) / self._noise
        self.evidence: Floats = 0.5 * (self._gains @ squares) - self._penalties
        return float(self.evidence.max())

    def accept(self, log_prior: Floats | float = 0.0) -> None:
        """Move the weights to their posterior mean, given a prior on `LOG_SIGNALS`."""
        chances = self.evidence + log_prior
        chances = np.exp(chances - chances.max())
        chances /= chances.sum()
        gains = chances @ self._gains
        fitted = gains * self._sizes
        self.ratios = gains / np.maximum(1 - fitted, 1e-12)
        self.log_signal = float(chances @ LOG_SIGNALS)
        self.edf = float(fitted.sum()) * self._state.design_effect(self._rows_per_unit)
        change = gains[:, None] * self._sums - self._weights
        pull = change / self.ratios[:, None]
        slope, bend = float(np.vdot(pull, self._weights)), float(np.vdot(pull, change)) / 2
        self._weights += self._state.move(self._at_rows(change), slope, bend) * change

    def update(self, log_prior: Floats | float = 0.0) -> None:
        """Propose and accept."""
        self.propose()
        self.accept(log_prior)

    @property
    def _noise(self) -> float:
        return float(self._state.dispersion * self._state.design_effect(self._rows_per_unit))

    def _products(self, slopes: Floats) -> Floats:
        sums = self.rows.at_nodes(slopes.T)
        if self._shapes is not None:
            sums = self._shapes.T @ sums - self._means[:, None] * slopes.sum(axis=1)
        return self._sizes[:, None] * self._weights - sums

    def _at_rows(self, weights: Floats) -> Floats:
        values = self.rows.at_rows(weights if self._shapes is None else self._shapes @ weights)
        values -= self._means @ weights
        return values.T

    def _rotate(self) -> None:
        """Turn to the directions in which the centered Gram matrix is diagonal."""
        self._curvature = curvature = self._state.curvature
        total, sums = curvature.sum(), self.rows.at_nodes(curvature)
        if self._shapes is None:
            self._sizes = sums
        else:
            means = sums @ self._shapes / total
            gram = self.rows.gram(self._shapes, curvature) - total * means * means[:, None]
            sizes, turn = np.linalg.eigh(gram)
            self._sizes, self._means = np.maximum(sizes, 0), means @ turn
            self._shapes, self._weights = self._shapes @ turn, turn.T @ self._weights
        ratios = _SIGNALS / total
        variances = 1 + ratios * self._sizes
        self._gains = ratios / variances
        self._penalties = 0.5 * len(self._state.scores) * np.log(variances).sum(axis=1)


class LinearBlock(Component):
    """All columns' linear features, which are updated together as they are often correlated."""

    def __init__(self, features: Sequence[Floats], state: Residuals) -> None:
        widths = [block.shape[1] for block in features]
        self._owners, self._ends = np.repeat(np.arange(len(widths)), widths), np.cumsum(widths)[:-1]
        self._scales = np.ones(self._owners.size)
        # Its Gram matrix and its products are quicker with each column in one piece.
        matrix = np.empty((len(features[0]), sum(widths)), order="F")
        np.concatenate(features, axis=1, out=matrix)
        super().__init__(DenseRows(matrix), np.diag(self._scales), state)

    def by_column(self) -> list[tuple[Floats, Floats]]:
        """Return each column's coefficients, and its features' scales for a ridge of one."""
        assert self._shapes is not None
        scales = np.sqrt(np.square(self._shapes) @ self.ratios)
        return list(
            zip(*(np.split(x, self._ends) for x in (self.node_values(), scales)), strict=True)
        )

    def rescale(self) -> None:
        """Give each column its own prior variance, so that a strong one does not free the rest."""
        assert self._shapes is not None
        coef, signals = self.node_values(), self.ratios * self._sizes
        variance = np.exp(self.log_signal) / self._curvature.sum() * self._noise
        squares = np.bincount(self._owners, np.square(coef).sum(axis=1)) / variance
        freedom = np.square(self._shapes / self._scales[:, None]) @ (signals / (1 + signals))
        counts = coef.shape[1] * np.bincount(self._owners, freedom)
        self._scales = np.sqrt((LINEAR_FREEDOM + squares) / (LINEAR_FREEDOM + counts))[self._owners]
        self._shapes, self._weights = np.diag(self._scales), coef / self._scales[:, None]
        self._rotate()


def pooled_prior(family: Sequence[Component], lowest: float) -> Floats:
    """Return the log-normal prior on r that best explains a family, centered from `lowest` up."""
    evidence = np.array([component.evidence for component in family])
    fits = np.log(np.exp(evidence - evidence.max(axis=1, keepdims=True)) @ _KERNEL).sum(axis=0)
    return np.asarray(_LOG_KERNEL[np.where(lowest <= LOG_SIGNALS, fits, -np.inf).argmax()])
