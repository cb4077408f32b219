"""A lower quantile of the average of some gaps under uniformly random weights, without simulation.

With independent Gamma(count) variables G, the average is below q when Σ (1 − gap/q)·G > 0. That
chance is the inverse Laplace transform ∫ Π (1 − a·s)^(−count) ds / 2πis, where a = 1 − gap/q.
"""

import math
from collections.abc import Iterable

import numpy as np
from scipy.special import betaincinv, ndtri

from riskbound.checks import Floats

from .contour import ORDERS, Complexes, integrate_powers, trace_path

_MAX_STEPS = 200
# The quadrature is good to about eleven digits; aiming this much lower keeps its error harmless.
_LOG_MARGIN = 1e-9


def lower_quantiles(gaps: Floats, counts: Floats, probabilities: Iterable[float]) -> list[float]:
    """Return each q at which a Dirichlet(counts) average of `gaps` is below q with a probability.

    `gaps` holds two or more values in descending order, the last of them zero. `counts` are whole
    numbers from one, and the probabilities are below one half. Near ones share most of the work.
    """
    if gaps.size == 2:
        return [float(gaps[0] * betaincinv(counts[0], counts[1], one)) for one in probabilities]
    tail, quantile, found = _LowerTail(gaps, counts), 0.0, []
    for probability in probabilities:
        quantile = tail.solve(probability, quantile or _guess_quantile(gaps, counts, probability))
        found.append(quantile)
    return found


def is_below_quantile(gaps: Floats, counts: Floats, probability: float, q: float) -> bool:
    """Say whether q is surely below that quantile, which is quicker than finding it."""
    if gaps.size == 2 or not 0 < q < counts @ gaps / counts.sum():
        return q <= 0
    return _LowerTail(gaps, counts)(q)[0] < math.log(probability) - _LOG_MARGIN


def _guess_quantile(gaps: Floats, counts: Floats, probability: float) -> float:
    """Apply the Cornish–Fisher correction for skew, on a log scale to stay above zero."""
    total = counts.sum()
    mean = counts @ gaps / total
    deviations = gaps / mean - 1
    squares = counts * deviations**2
    variance = squares.sum() / (total * (total + 1))
    if variance == 0:
        return float(mean)
    spread = math.sqrt(variance)
    skew = 2 * (squares @ deviations) / (squares.sum() * (total + 2) * spread)
    z = ndtri(probability)
    correction = (skew - 3 * spread) * (z * z - 1) / 6 - spread / 2
    return float(mean * math.exp(spread * (z + min(correction, -z / 2))))


class _LowerTail:
    """ln P(average < q) and its slope in ln q.

    Multiplying q by 1 + ε multiplies the integrand by (1 + ε·s)^(total − 1), after a change of
    variable. So the path of one q gives a power series for those within about a standard deviation.
    """

    def __init__(self, gaps: Floats, counts: Floats) -> None:
        self._gaps, self._counts = gaps, counts
        self._total = float(counts.sum())
        self._multiplicities = np.append(counts, 1.0)
        self._odds = 1.0
        self._path: Complexes | None = None

    def solve(self, probability: float, quantile: float) -> float:
        """Return the quantile, by Newton's method from a guess at it."""
        goal = math.log(probability) - _LOG_MARGIN
        for _ in range(_MAX_STEPS):
            log_chance, log_slope = self(quantile)
            step = (goal - log_chance) / log_slope
            if abs(goal - log_chance) < 1e-5:
                # The average has a log-concave law, so a Newton step never ends above the quantile.
                return quantile * (1 + step)
            quantile *= 1 + step if step > 0 else math.exp(step)
        raise ArithmeticError("The quantile of the Dirichlet average did not converge.")

    def __call__(self, quantile: float) -> tuple[float, float]:
        if self._path is None or abs(self._shift(quantile)) * self._stretch > 1:
            self._expand_at(quantile)
        shift, chance, slope = self._shift(quantile), 0.0, 0.0
        for coefficient in self._series:
            slope = slope * shift * self._stretch + chance
            chance = chance * shift * self._stretch + coefficient
        power, log_growth = self._total - 1, -math.log1p(-shift)
        log_chance = self._log_peak + power * log_growth + math.log(chance)
        log_slope = power + (1 - shift) * self._stretch * slope / chance
        return log_chance, log_slope * (shift + (1 - shift) * self._saddle)

    def _shift(self, quantile: float) -> float:
        """Return the η for which 1 + ε·s is (1 + η·z)/(1 − η)."""
        change = (quantile - self._centre) / self._centre * self._saddle
        return change / (1 + change)

    def _expand_at(self, quantile: float) -> None:
        ratios = self._gaps / quantile
        self._odds, b = self._find_saddle(ratios)
        self._centre, self._saddle = quantile, self._odds / (1 + self._odds)
        # With s = saddle·(1 + z), the factor 1/s is one more term, whose b is −1.
        b = np.append(b, -1.0)
        scale = math.sqrt(self._multiplicities @ b**2)
        self._path = trace_path(b / scale, self._multiplicities, self._path)
        integrals, unit = integrate_powers(self._path)
        log_peak = -self._counts @ np.log1p((ratios - 1) * self._saddle)
        self._log_peak = float(log_peak) + math.log(unit / scale)
        # The binomial series of (1 + η·z)^(total − 1), in powers of η·stretch.
        self._stretch = (self._total - 1) * unit / scale
        integrals[1:] *= np.cumprod((self._total / ORDERS[:-1] - 1) / (self._total - 1))
        self._series: list[float] = integrals[::-1].tolist()

    def _find_saddle(self, ratios: Floats) -> tuple[float, Floats]:
        """Solve Σ count·b = 1 for the odds s/(1 − s), where b = a·s/(1 − a·s)."""
        low, high = 0.5 / self._total, 2 * (self._total + 1)
        odds, a = self._odds, 1 - ratios
        for _ in range(_MAX_STEPS):
            damping = 1 / (1 + ratios * odds)
            b = a * odds * damping
            weighted = self._counts * b
            pull = float(weighted.sum())
            if abs(pull - 1) < 1e-9 * math.sqrt(1 + weighted @ b) or high - low < 1e-15 * high:
                return odds, b
            low, high = (odds, high) if pull < 1 else (low, odds)
            # Newton's method on (pull − 1)/odds, which rises steadily where pull itself does not.
            odds *= 1 - (pull - 1) / (float(weighted @ damping) - pull + 1 or math.nan)
            if not low < odds < high:
                odds = math.sqrt(low * high)
        raise ArithmeticError("The saddle point did not converge.")
