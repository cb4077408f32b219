"""The Kullback–Leibler ball."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from riskbound.checks import Floats, check_number

from .base import AmbiguitySet, quarter_decades
from .collapse import CollapseTest
from .dual import Dual, MeanDual
from .maximiser import Curvature, Maximiser, measure_from_top, plain_mean
from .roots import rising_root
from .sample import Rows, Sample
from .subset import Subset


class KL(AmbiguitySet):
    """Weights p on n rows with Σ p·ln(np) ≤ radius.

    The worst case tilts the weights by exp(loss/τ). So one very large loss counts for more
    than under `ChiSquare`, and no row's weight reaches zero.

    Parameters
    ----------
    radius : float
        The largest divergence from the sample. Zero gives the plain mean. While it is small,
        `KL(r)` is close to `ChiSquare(2 * r)`.

    Examples
    --------
    >>> round(KL(0.1).worst_case([0, 1000]).value, 6)
    719.794626
    """

    name = "kl"
    size_name = "radius"
    is_concave = True
    divergence_order = 1

    def __init__(self, radius: float) -> None:
        self.radius = radius
        self.radius_at(1)

    def radius_at(self, size: float) -> float:
        """Return the radius, which does not depend on the sample's size."""
        return check_number(self.radius, "radius", low=0)

    def default_radii(self) -> list[float]:
        return quarter_decades(-4.0)

    def collapse_test(self, size: float) -> CollapseTest:
        return CollapseTest(math.inf, math.exp(-self.radius), lambda level: math.log(1 / level))

    def _maximise(self, losses: Floats, sample: Sample, smoothing: float) -> Maximiser:
        radius, parts, shares = self.radius_at(sample.size), sample.parts, sample.all_shares
        if radius == 0:
            return plain_mean(losses, sample)
        below, top, _, unit = measure_from_top(losses, parts)
        # A cap on the gain is a penalty on the divergence, of at most radius/cap.
        cap = unit * self.largest_gain(smoothing)
        if not smoothing:
            tied = parts.total(lambda: Subset(below, shares).share_of(below == 0))
            if -math.log(tied) <= radius * (1 + 1e-14):
                weights = parts.each(lambda: (below == 0) * (shares / tied))
                return Maximiser(top, weights, gain=math.inf)

        mean = sample.mean(below)
        spread = math.sqrt(parts.total(lambda: sample.mean(np.square(below - mean))))
        guess = math.sqrt(2 * radius) / spread if spread else min(cap, 1.0)
        tilt = _Tilt(0.0, below, 1.0, mean, 0.0, 0.0)

        def excess(log_gain: float) -> tuple[float, float]:
            nonlocal tilt
            tilt = _tilt(below, sample, mean, math.exp(log_gain))
            divergence = max(tilt.divergence, 1e-300)
            slope = tilt.gain * (tilt.gain * tilt.variance) / divergence
            return math.log(divergence / radius), slope

        highest = min(math.log(cap), 700.0)
        root = rising_root(excess, min(math.log(guess), highest), high=highest, reach=2.0)
        slack = max(radius - tilt.divergence, 0.0) / tilt.gain if root == highest else 0.0
        value = top + unit * (min(tilt.mean, 0.0) + slack)
        weights = parts.each(lambda: np.multiply(tilt.odds, shares / tilt.total, out=tilt.odds))
        return Maximiser(value, weights, unit * slack, tilt.gain / unit, unit / tilt.gain)

    def curvature(self, worst: Maximiser, sample: Sample, rows: Rows) -> Curvature:
        """Weights keep their sum and, on the edge of the ball, their divergence."""
        weights = worst.weights[rows]
        held = np.ones((1 if worst.slack else 2, weights.size))
        if not worst.slack:
            held[1] = np.log((weights + 1e-300) / (sample.shares_of(rows) + 1e-300))
        return Curvature(weights * worst.gain, held)

    def _conic_form(self, cp: Any, losses: Any, shares: Floats, sample: Sample) -> Any:
        """At the best `odds`, τ·exp((loss − η)/τ) for one η, every entry of the maximum is η."""
        temperature, odds = cp.Variable(nonneg=True), cp.Variable(shares.size)
        level = cp.max(losses + cp.rel_entr(temperature * np.ones(shares.size), odds))
        return level + shares @ odds + (self.radius_at(sample.size) - 1) * temperature

    def dual(self, size: float) -> Dual:
        """Return high + τ·(radius + ln E exp((loss − high)/τ))."""
        radius = self.radius_at(size)
        return _KLDual(radius) if radius else MeanDual()


class _Tilt(NamedTuple):
    """The weights are share·odds/total. The other fields describe the losses under them."""

    gain: float
    odds: Floats
    total: float
    mean: float
    variance: float
    divergence: float


def _tilt(below: Floats, sample: Sample, untilted_mean: float, gain: float) -> _Tilt:
    # A gentle tilt is taken about the mean, or its divergence would be lost in rounding.
    gentle = -gain * untilted_mean < 1
    origin = untilted_mean if gentle else 0.0

    def tilted() -> tuple[Floats, tuple[float, ...]]:
        deviations = below - origin if gentle else below
        with np.errstate(over="ignore"):
            odds = deviations * gain
        (np.expm1 if gentle else np.exp)(odds, out=odds)
        products = deviations * odds
        first, second, drift = sample.mean(odds), sample.mean(products), 0.0
        if gentle:
            drift = sample.mean(deviations)
            odds += 1
            products += deviations
        products *= deviations
        return odds, (first, second, sample.mean(products), drift)

    odds, sums = sample.parts.several(2, tilted)
    first, second, squares, drift = sample.parts.total(lambda: sums)
    total = first + gentle
    log_total = math.log1p(first) - gain * drift if gentle else math.log(first)
    shift = second / total
    # The variance only guides the search, so it may lose digits.
    variance = max(squares / total - shift**2, 0.0)
    return _Tilt(gain, odds, total, origin + shift, variance, gain * shift - log_total)


@dataclass(frozen=True)
class _KLDual:
    radius: float

    def transform(self, losses: Floats, t: float, high: float) -> Floats:
        return np.exp((losses - high) / t)

    def value(self, mean: float, t: float, high: float) -> float:
        return high + t * (self.radius + math.log(max(mean, 1e-300)))

    def best(self, losses: Floats, weights: Floats, high: float) -> float:
        worst = KL(self.radius).maximise(losses, Sample.from_weights(weights, losses.size))
        return max(worst.threshold, 1e-9 * (high - float(losses.min())), 1e-300)

    def grid(self, low: float, high: float) -> Floats:
        return (high - low) * 2 ** np.linspace(-5, 2.5, 16)

    def of_rate(self, rate: float) -> float:
        if rate in (0, 1):
            return rate
        sample = Sample.from_weights(np.array([1 - rate, rate]), 2)
        return KL(self.radius).maximise(np.array([0.0, 1.0]), sample).value
