"""The path of steepest descent of Φ(z) = −Σ k·ln(1 − b·z), where Σ k·b = 0 and Σ k·b² = 1.

Near zero Φ is z²/2. The path leaves zero upwards and is traced by Φ(z) = −v²/2 for v > 0. Along it
exp(Φ) does not oscillate, so the trapezoid rule in v reaches twelve digits with a few dozen nodes.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from riskbound.checks import Floats

Complexes: TypeAlias = NDArray[np.complex128]

_SPACING = 0.25
_NODES = _SPACING * np.arange(1, 37, dtype=np.float64)
_DEPTHS = _NODES**2 / 2
_WEIGHTS = _SPACING * _NODES * np.exp(-_DEPTHS) / np.pi

ORDERS = np.arange(1, 29)
_SERIES_RADIUS = 0.5
_MAX_STEPS = 100


def integrate_powers(path: Complexes) -> tuple[Floats, float]:
    """Return ∫ exp(Φ)·uʲ du / 2πi for j from 0, where u = z/unit; and that unit.

    The unit keeps |u| at most v. So these sum the power series of exp(c·u) to rounding for |c| ≤ 1.
    """
    unit = float((np.abs(path) / _NODES).max())
    return _WEIGHTS @ _powers(path / unit).imag / ORDERS, unit


def _powers(z: Complexes) -> Complexes:
    return np.repeat(z[:, None], ORDERS.size, axis=1).cumprod(axis=1)


def trace_path(b: Floats, k: Floats, start: Complexes | None) -> Complexes:
    """Return the path at every node at once, starting from a nearby path if there is one."""
    z = np.asarray(1j * _NODES, dtype=np.complex128) if start is None else start
    exponent = None
    for _ in range(_MAX_STEPS):
        reach = float(np.abs(z).max())
        if exponent is None or reach > exponent.reach:
            exponent = _Exponent(b, k, 1.25 * reach)
        value, log_slope = exponent(z)
        # Φ grows like z², like z or like ln z, so Newton's method does best on ln(−Φ) against ln z.
        miss = np.log(-value / _DEPTHS)
        step = -miss * value / log_slope
        # The solution is unique in the upper half-plane: go at most part of the way to its edge.
        angle = np.angle(z)
        room = 0.7 * np.where(step.imag > 0, np.pi - angle, angle)
        excess = np.maximum(np.abs(step.imag) / room, np.abs(step.real) / 3)
        z = z * np.exp(step / np.maximum(excess, 1))
        if np.abs(miss).max() < 1e-7:
            return z
    raise ArithmeticError("The path of steepest descent did not converge.")


class _Exponent:
    """Φ(z) and z·Φ′(z) for |z| ≤ reach, at a cost that does not grow with the number of terms.

    Terms with small b·z are summed once into a power series. Each of the others takes a fixed bite
    out of exp(Φ), so only a few hundred can remain before the path ends.
    """

    def __init__(self, b: Floats, k: Floats, reach: float) -> None:
        self.reach = reach
        small = np.abs(b) * reach <= _SERIES_RADIUS
        self._b, self._k = b[~small], k[~small]
        ratio, power = b[small] * reach, k[small]
        sums = np.zeros(ORDERS.size)
        if ratio.size:
            for order in range(sums.size):
                sums[order] = power @ ratio
                power *= ratio
        self._series = np.column_stack([sums / ORDERS, sums])

    def __call__(self, z: Complexes) -> tuple[Complexes, Complexes]:
        value, log_slope = (_powers(z / self.reach) @ self._series).T
        # With 1 − bz = 1 + p + iq, real functions are faster and keep their precision near z = 0.
        p, q = np.outer(-z.real, self._b), np.outer(-z.imag, self._b)
        growth = p * (2 + p) + q * q
        value -= np.log1p(growth) @ self._k / 2 + 1j * (np.arctan2(q, 1 + p) @ self._k)
        inverse = 1 / (1 + growth)
        log_slope -= ((growth - p) * inverse) @ self._k + 1j * ((q * inverse) @ self._k)
        return value, log_slope
