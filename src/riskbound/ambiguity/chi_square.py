"""The χ² ball of Duchi and Namkoong."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from riskbound.checks import Floats, InputError, check_number
from riskbound.parts.moments import Moments

from .base import AmbiguitySet
from .chi_square_search import ActiveRows, find_active_rows
from .collapse import CollapseTest
from .dual import Dual, MeanDual
from .maximiser import Curvature, Maximiser, measure_from_top, plain_mean
from .sample import Rows, Sample
from .subset import Subset

# Half the square of the normal 95% quantile: the worst case of a fixed model's losses is then
# an asymptotic one-sided 95% bound on their mean.
DEFAULT_RHO = 1.3527717
_SELDOM_CLIPPED = 0.25


class ChiSquare(AmbiguitySet):
    """Weights p on n rows with mean((np − 1)²) ≤ radius.

    While no weight reaches zero, the worst case is the mean loss plus √radius standard
    deviations. Give at most one argument; with none, `rho` is 1.3527717.

    Parameters
    ----------
    radius : float, optional
        The largest χ² divergence from the sample. Zero gives the plain mean.
    rho : float, optional
        Duchi and Namkoong's ρ, which makes the radius 2ρ/n.
    share : float, optional
        Cover every subpopulation of this share, which makes the radius 1/share − 1.

    Examples
    --------
    >>> round(ChiSquare(1.0).worst_case([0, 1, 2, 3]).value, 7)
    2.5773503
    """

    name = "chi-square"
    size_name = "radius"
    has_linear_weights = True
    is_concave = True
    divergence_order = 2

    def __init__(
        self, radius: float | None = None, *, rho: float | None = None, share: float | None = None
    ) -> None:
        self.radius = radius
        self.rho = rho
        self.share = share
        self.radius_at(1)

    def radius_at(self, size: float) -> float:
        """Return the radius for a sample of `size` rows."""
        if (self.radius is None) + (self.rho is None) + (self.share is None) < 2:
            raise InputError(f"Give only one of radius, rho and share; got {self!r}.")
        if self.radius is not None:
            return check_number(self.radius, "radius", low=0)
        if self.share is not None:
            return 1 / check_number(self.share, "share", low=0, high=1, open_low=True) - 1
        return (
            2 * (DEFAULT_RHO if self.rho is None else check_number(self.rho, "rho", low=0)) / size
        )

    @property
    def has_default_radius(self) -> bool:
        return self.radius is None and self.rho is None and self.share is None

    def collapse_test(self, size: float) -> CollapseTest:
        return CollapseTest(2, 1 / (1 + self.radius_at(size)), lambda level: 1 / level - 1)

    def set_params(self, **params: Any) -> Self:
        """Change the size of the ball. Setting one parameter clears the other two."""
        if any(value is not None for value in params.values()):
            params = dict.fromkeys(self.get_params()) | params
        return super().set_params(**params)

    def _maximise(self, losses: Floats, sample: Sample, smoothing: float) -> Maximiser:
        radius, parts, shares = self.radius_at(sample.size), sample.parts, sample.all_shares
        if radius == 0:
            return plain_mean(losses, sample)

        if radius <= _SELDOM_CLIPPED and (
            worst := _mean_plus_deviation(losses, sample, radius, self.largest_gain(smoothing))
        ):
            return worst

        below, top, lowest, unit = measure_from_top(losses, parts)
        # A cap on the gain is a penalty on the divergence, of at most radius/(2·cap).
        cap = unit * self.largest_gain(smoothing)
        active = find_active_rows(below, sample, lowest, radius, cap)
        threshold = top + unit * active.threshold

        if active.gain == math.inf:
            weights = parts.each(lambda: (below == 0) * (shares / active.share))
            return Maximiser(top, weights, 0.0, math.inf, top)
        excess = parts.each(lambda: losses - threshold) if active.slack else None
        weights = parts.each(lambda: _weigh(below, shares, active))
        if active.clipped:
            total = parts.total(lambda: weights.sum())
            weights = parts.each(lambda: np.multiply(weights, 1 / total, out=weights))
        value = top + unit * (min(active.weighted_mean, 0.0) + active.slack)
        return Maximiser(
            value, weights, unit * active.slack, active.gain / unit, threshold, None, excess
        )

    def stiffness(self, worst: Maximiser, sample: Sample, rows: Rows) -> Floats:
        full = worst.gain * sample.shares_of(rows)
        stiffness = np.asarray((worst.weights[rows] > 0) * full, dtype=np.float64)
        if worst.excess is not None:
            # On a kink, rows just under the threshold get a trace, or steps would not see them.
            stiffness += 0.01 * full / np.square(1 + worst.gain * np.abs(worst.excess[rows]))
        return stiffness

    def curvature(self, worst: Maximiser, sample: Sample, rows: Rows) -> Curvature:
        """Weights keep their sum and, on the sphere, their radius."""
        weights = worst.weights[rows]
        held = np.ones((1 if worst.slack else 2, weights.size))
        if not worst.slack:
            np.divide(weights, sample.shares_of(rows) + 1e-300, out=held[1])
            held[1] -= 1
        return Curvature(self.stiffness(worst, sample, rows), held)

    def _conic_form(self, cp: Any, losses: Any, shares: Floats, sample: Sample) -> Any:
        """The least mean plus √radius deviations, of values that are no lower than the losses.

        The threshold of `dual` would run off as 1/√radius, and take the solver's digits with it.
        """
        deviations = cp.Variable(shares.size)
        spread = cp.norm(cp.multiply(np.sqrt(shares), deviations), 2)
        reach = math.sqrt(self.radius_at(sample.size))
        return cp.max(losses - deviations) + shares @ deviations + reach * spread

    def dual(self, size: float) -> Dual:
        """Return η + √((1 + radius)·E(loss − η)₊²)."""
        radius = self.radius_at(size)
        return _ChiSquareDual(radius) if radius else MeanDual()


def _mean_plus_deviation(
    losses: Floats, sample: Sample, radius: float, cap: float
) -> Maximiser | None:
    """Return the usual worst case, where no weight reaches zero and no digits are at risk."""
    parts, shares = sample.parts, sample.all_shares

    def measure() -> tuple[Moments, float]:
        with np.errstate(over="ignore", invalid="ignore"):
            moments = Subset(losses, shares).moments()
        return moments, float(losses[losses.argmin()]) if losses.size else math.inf

    moments, lowest = parts.reduce(measure, lambda a, b: (a[0].merge(b[0]), min(a[1], b[1])))
    mean, variance = moments.mean, moments.squares
    if not 1e-120 + 1e-4 * mean * mean < variance < 1e200 * radius:
        return None
    gain = math.sqrt(radius / variance)
    value, threshold = mean + gain * variance, mean - 1 / gain
    if gain > cap or threshold > lowest:
        return None

    def weigh() -> Floats:
        weights: Floats = losses - threshold
        weights *= gain * shares
        return weights

    return Maximiser(value, parts.each(weigh), 0.0, gain, threshold)


def _weigh(below: Floats, shares: Floats | float, active: ActiveRows) -> Floats:
    """Turn losses into their weights, in place."""
    equal = shares if isinstance(shares, float) else 1.0
    below -= active.threshold if active.clipped else active.mean
    below *= active.gain * equal
    if active.clipped:
        below.clip(0, math.inf, out=below)
    else:
        below += equal
    if not isinstance(shares, float):
        below *= shares
    return below


@dataclass(frozen=True)
class _ChiSquareDual:
    radius: float

    def transform(self, losses: Floats, t: float, high: float) -> Floats:
        return np.square(np.maximum(losses - t, 0))

    def value(self, mean: float, t: float, high: float) -> float:
        return t + math.sqrt((1 + self.radius) * mean)

    def best(self, losses: Floats, weights: Floats, high: float) -> float:
        sample = Sample.from_weights(weights, losses.size)
        return ChiSquare(self.radius).maximise(losses, sample).threshold

    def grid(self, low: float, high: float) -> Floats:
        places = np.concatenate([-(2.0 ** np.arange(2, -6, -1)), 2.0 ** np.arange(-8, 0)])
        return low + (high - low) * places

    def of_rate(self, rate: float) -> float:
        return min(rate + math.sqrt(self.radius * rate * (1 - rate)), 1.0)
