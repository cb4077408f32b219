"""Score every pair of columns at once, and build the component of a promising one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from riskbound.checks import Floats
from riskbound.grids import Places, interpolate

from .components import Component
from .residuals import Residuals
from .rows import NodeRows
from .shapes import CLIP_DEVIATIONS, ColumnShapes, indicators, standardise
from .term import Axis, Levels

MOST_PAIRED_LEVELS = 32
SCREENED_SHAPES = 6
MOST_PRODUCTS = 128
# A product is left out if the screen puts its ratio of signal to noise below this.
LEAST_PRODUCT_SIGNAL = 0.05
# The share of a column's prior variance in pairs that follows its own fitted effect. Effects that
# multiply, as in prices and counts, then take few rows to learn.
EFFECT_SHARE = 0.4
_SCREENED_SIGNALS = np.exp(np.arange(0, 14, 2), dtype=np.float32)[:, None, None]


class PairFactor(NamedTuple):
    """A column's orthogonal shapes for use in pairs, and their descending prior variances."""

    axis: Axis
    places: Places
    shapes: Floats
    variances: Floats


def pair_factor(column: ColumnShapes, effect: Floats) -> PairFactor:
    """Return a column's shapes for pairs, given its fitted effect at the nodes."""
    (axis,), (places,), shares = column.rows.axes, column.rows.grid, column.shares
    effect = standardise(effect, shares).clip(-CLIP_DEVIATIONS, CLIP_DEVIATIONS)
    if (shapes := column.walk) is None:
        kept = np.sort(np.argsort(-shares[:-1], kind="stable")[:MOST_PAIRED_LEVELS])
        axis = Levels(axis.variable, kept)
        places = axis.locate(places.codes)
        shares = np.append(shares[kept], np.delete(shares, kept).sum())
        shapes, effect = indicators(shares), np.vstack([effect[kept], 0 * effect[:1]])
    parts = (shapes, 1 - EFFECT_SHARE), (effect, EFFECT_SHARE)
    prior = np.hstack([standardise(part, shares) * share**0.5 for part, share in parts])
    variances, turn = np.linalg.eigh((prior.T * shares) @ prior)
    order = np.flatnonzero(variances > 1e-7)[::-1]
    return PairFactor(axis, places, prior @ turn[:, order], variances[order])


def pair_component(
    first: PairFactor, second: PairFactor, signal: float, state: Residuals
) -> Component:
    """Return the component that holds the products of most prior variance, given its r·Σh."""
    variances = np.outer(first.variances, second.variances)
    most = min(MOST_PRODUCTS, np.count_nonzero(signal * variances > LEAST_PRODUCT_SIGNAL) + 1)
    kept = np.argsort(-variances, axis=None, kind="stable")[:most]
    left, right = np.unravel_index(kept, variances.shape)
    products = first.shapes[:, None, left] * second.shapes[None, :, right]
    rows = NodeRows([first.axis, second.axis], [first.places, second.places])
    return Component(rows, products.reshape(-1, kept.size), state)


class PairScreen:
    """Approximate evidence for all pairs, as if products of leading shapes were orthogonal."""

    def __init__(self, factors: Sequence[PairFactor], state: Residuals) -> None:
        blocks = [_leading_shapes(factor) for factor in factors]
        self._state, self._shapes = state, np.vstack(blocks)
        owners = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
        self._owners = np.eye(len(blocks), dtype=np.float32)[owners]
        rows_per_unit = [state.rows_per_unit(block) for block in blocks]
        self._rows_per_unit = np.minimum.outer(rows_per_unit, rows_per_unit)

        squares, total = np.square(self._shapes), state.curvature.sum()
        sizes = _gram(squares, state.curvature / total)
        observed = np.square(state.slopes).mean(axis=0) / state.weights
        # Without this, a few outlying rows would pass for an interaction.
        noise = np.maximum(sizes, _gram(squares, observed / (total * state.dispersion)))
        variances = 1 + _SCREENED_SIGNALS * sizes
        self._gains = _SCREENED_SIGNALS / variances * (sizes / noise.clip(1e-30))
        self._penalties = len(state.slopes) * self._by_pair(np.log(variances))

    def scores(self) -> tuple[Floats, Floats]:
        """Return each pair's log evidence above the diagonal, or zero, and its best r·Σh."""
        state, shapes = self._state, self._shapes
        slopes = state.slopes / np.sqrt(state.dispersion * state.curvature.sum())
        squares = sum(np.square((shapes * line) @ shapes.T) for line in slopes.astype(np.float32))
        fits = self._by_pair(self._gains * squares) / state.design_effect(self._rows_per_unit)
        evidence = 0.5 * (fits - self._penalties)
        return np.triu(evidence.max(axis=0), 1), _SCREENED_SIGNALS.take(evidence.argmax(axis=0))

    def _by_pair(self, values: Floats) -> Floats:
        return np.asarray(self._owners.T @ values @ self._owners)


def _leading_shapes(factor: PairFactor) -> Floats:
    """Return a line for each shape, of its values at the rows in single precision."""
    shapes = factor.shapes[:, :SCREENED_SHAPES].T.astype(np.float32)
    return interpolate(shapes, [factor.places.stored_as(np.intp, np.float32)])


def _gram(lines: Floats, weights: Floats) -> Floats:
    scaled = lines * np.sqrt(weights, dtype=np.float32)
    return np.asarray(scaled @ scaled.T)
