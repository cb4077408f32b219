"""Conditional value at risk: the mean loss of the worst share of the rows."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from riskbound.checks import Floats, check_number

from .base import AmbiguitySet
from .collapse import CollapseTest
from .dual import Dual, MeanDual
from .maximiser import Curvature, Maximiser, plain_mean
from .quantile import upper_quantile
from .roots import rising_root
from .sample import Rows, Sample


class CVaR(AmbiguitySet):
    """Weights p on n rows with p ≤ 1/(n·share).

    The worst case is the mean loss of the worst `share` of the sample. Rows tied on its edge
    take equal parts of what is left, so the weights do not depend on row order.

    Parameters
    ----------
    share : float
        Above 0 and at most 1. One gives the plain mean.

    Examples
    --------
    >>> round(CVaR(0.25).worst_case(range(10)).value, 7)
    8.2
    """

    name = "cvar"
    size_name = "share"
    is_concave = True

    def __init__(self, share: float) -> None:
        self.share = share
        self._checked_share()

    def _checked_share(self) -> float:
        return check_number(self.share, "share", low=0, high=1, open_low=True)

    def radius_at(self, size: float) -> float:
        """Return 1/share − 1: how far a weight may rise above its row's share, as a multiple."""
        return 1 / self._checked_share() - 1

    @property
    def worst_share(self) -> float:
        return float(self.share)

    @staticmethod
    def size_of(radius: float) -> float:
        return 1 / (1 + radius)

    def collapse_test(self, size: float) -> CollapseTest:
        return CollapseTest(1, self.share, lambda level: 1 / level - 1)

    def collapse_advice(self, limit: float | None, option: str) -> str:
        assert limit is not None
        return f"The smallest useful {option} is {self.size_of(limit):.4g}; choose one well above."

    def _maximise(self, losses: Floats, sample: Sample, smoothing: float) -> Maximiser:
        share = self._checked_share()
        if share == 1:
            return plain_mean(losses, sample)
        edge = upper_quantile(losses, sample, share)
        if smoothing:
            return _smoothed(losses, sample, share, edge, smoothing)
        return _exact(losses, sample, share, edge)

    def curvature(self, worst: Maximiser, sample: Sample, rows: Rows) -> Curvature:
        """Weights keep their sum."""
        stiffness = 0 * worst.weights[rows] if worst.stiffness is None else worst.stiffness[rows]
        return Curvature(stiffness, np.ones((1, stiffness.size)))

    def _conic_form(self, cp: Any, losses: Any, shares: Floats, sample: Sample) -> Any:
        edge = cp.Variable()
        return edge + (shares / self._checked_share()) @ cp.pos(losses - edge)

    def dual(self, size: float) -> Dual:
        """Return η + E(loss − η)₊/share."""
        share = self._checked_share()
        return _CVaRDual(share) if share < 1 else MeanDual()


def _exact(losses: Floats, sample: Sample, share: float, edge: float) -> Maximiser:
    parts, shares = sample.parts, sample.all_shares
    weights = parts.each(lambda: np.asarray((losses > edge) * (shares / share), dtype=np.float64))
    tied = parts.each(lambda: np.flatnonzero(losses == edge))
    tied_shares = parts.each(lambda: np.full(tied.size, sample.shares_of(tied)))
    used, tied_share = parts.total(lambda: (weights.sum(), tied_shares.sum()))

    def share_the_rest() -> Floats:
        weights[tied] = max(1 - used, 0) * (tied_shares / tied_share)
        return weights

    weights = parts.each(share_the_rest)
    mean = float(parts.total(lambda: weights @ losses))
    # Rounding must not carry the mean outside the losses that it averages.
    top = parts.reduce(lambda: float(losses.max(initial=edge)), max)
    return Maximiser(min(max(mean, edge), top), weights, 0.0, math.inf, edge)


def _smoothed(losses: Floats, sample: Sample, share: float, edge: float, width: float) -> Maximiser:
    """Solve the dual form with x₊ replaced by (x + √(x² + width²))/2."""
    parts, shares = sample.parts, sample.all_shares
    least = shares
    if not isinstance(least, float):
        least = parts.reduce(lambda: float(np.min(shares, initial=1)), min)
    # A smaller share than any row's allows no more weights, and would only blur the maximum.
    share = max(share, min(least, 0.5))
    scaled = parts.each(lambda: (losses - edge) / width)
    terms = scaled, scaled, scaled

    def shortfall(shift: float) -> tuple[float, float]:
        nonlocal terms
        signs, _, cubes = terms = parts.several(3, lambda: _round_off(scaled - shift))
        sign, cube = parts.total(lambda: (sample.mean(signs), sample.mean(cubes)))
        return 1 - (1 + sign) / (2 * share), cube / (2 * share)

    shift = rising_root(shortfall, 0.0, reach=1.0, tolerance=1e-13 + 1e-15 / share)

    def finish() -> tuple[Floats, Floats, Floats]:
        weights, stiffness, excess = terms[0], terms[2], scaled
        weights += 1
        weights *= shares / (2 * share)
        stiffness *= shares / (2 * share * width)
        excess -= shift
        excess *= width
        return weights, stiffness, excess

    (weights, stiffness, excess), inverse = parts.several(3, finish), terms[1]
    blur, lift = parts.total(lambda: (sample.mean(inverse), float(weights @ excess)))
    slack, threshold = width * blur / (2 * share), edge + width * shift
    value = threshold + lift + slack
    return Maximiser(value, weights, slack, 1 / width, threshold, stiffness, excess)


def _round_off(x: Floats) -> tuple[Floats, Floats, Floats]:
    """Return x/s in place of x, 1/s and 1/s³, for s = √(x² + 1)."""
    inverse = np.square(x)
    inverse += 1
    np.reciprocal(np.sqrt(inverse, out=inverse), out=inverse)
    x *= inverse
    cubes = np.square(inverse)
    cubes *= inverse
    return x, inverse, cubes


@dataclass(frozen=True)
class _CVaRDual:
    share: float

    def transform(self, losses: Floats, t: float, high: float) -> Floats:
        return np.maximum(losses - t, 0)

    def value(self, mean: float, t: float, high: float) -> float:
        return t + mean / self.share

    def best(self, losses: Floats, weights: Floats, high: float) -> float:
        return upper_quantile(losses, Sample.from_weights(weights, losses.size), self.share)

    def grid(self, low: float, high: float) -> Floats:
        return low + (high - low) * np.arange(16) / 16

    def of_rate(self, rate: float) -> float:
        return min(rate / self.share, 1.0)
