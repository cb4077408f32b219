"""A lower quantile of the average of some gaps under uniformly random weights, without simulation.

With independent Gamma(count) variables G, the average is below q when Σ (1 − gap/q)·G > 0. That
chance is the inverse Laplace transform ∫ Π (1 − a·s)^(−count) ds / 2πis, where a = 1 − gap/q.
"""

import math

import numpy as np
from scipy.special import betaincinv, ndtri

from riskbound.checks import Floats

from .contour import Complexes, integrate, trace_path

_MAX_STEPS = 200
# The quadrature is good to about eleven digits; aiming this much lower keeps its error harmless.
_LOG_MARGIN = 1e-9


def lower_quantile(gaps: Floats, counts: Floats, probability: float) -> float:
    """Return the q at which a Dirichlet(counts) average of `gaps` is below q with `probability`.

    `gaps` holds two or more values in descending order, the last of them zero. `counts` are at
    least one, and `probability` is below one half.
    """
    if gaps.size == 2:
        return float(gaps[0] * betaincinv(counts[0], counts[1], probability))
    goal = math.log(probability) - _LOG_MARGIN
    quantile = _guess_quantile(gaps, counts, probability)
    tail = _LowerTail(gaps, counts)
    for _ in range(_MAX_STEPS):
        log_chance, log_slope = tail(quantile)
        step = (goal - log_chance) / log_slope
        if abs(goal - log_chance) < 1e-5:
            # The average has a log-concave law, so a Newton step never ends above the quantile.
            return quantile * (1 + step)
        quantile *= 1 + step if step > 0 else math.exp(step)
    raise ArithmeticError("The quantile of the Dirichlet average did not converge.")


def is_below_quantile(gaps: Floats, counts: Floats, probability: float, q: float) -> bool:
    """Say whether q is surely below `lower_quantile`, for a third of the cost of finding that."""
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
    """ln P(average < q) and its slope in ln q. Each call starts from the last one's solution."""

    def __init__(self, gaps: Floats, counts: Floats) -> None:
        self._gaps, self._counts = gaps, counts
        self._total = float(counts.sum())
        self._multiplicities = np.append(counts, 1.0)
        self._odds = 1.0
        self._path: Complexes | None = None

    def __call__(self, quantile: float) -> tuple[float, float]:
        ratios = self._gaps / quantile
        self._odds, b = self._find_saddle(ratios)
        saddle = self._odds / (1 + self._odds)
        log_peak = -self._counts @ np.log1p((ratios - 1) * saddle)
        # With s = saddle·(1 + z), the factor 1/s is one more term, whose b is −1.
        b = np.append(b, -1.0)
        scale = math.sqrt(self._multiplicities @ b**2)
        self._path = trace_path(b / scale, self._multiplicities, self._path)
        z = self._path / scale
        chance = integrate(z)
        # Differentiating in ln q multiplies the integrand by (total − 1)·s.
        slope = (self._total - 1) * saddle * integrate(z + z * z / 2)
        return float(log_peak) + math.log(chance), slope / chance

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
