"""Mehrotra's interior-point method for the interval problem on tall, dense data.

It minimises ‖w‖²/2 subject to w ≥ ±(r + Pz) + margins + Qz, where z holds the changes to the
positive and negative parts of x. Each w enters only its own two constraints, so a step solves a
system of order 2n, where a general solver works with one of order 4m.
"""

import numpy as np
from scipy.linalg import lapack

from riskbound.checks import Floats

_MAX_STEPS = 60
_GAP = 1e-12


class InteriorPoint:
    """The iterates, from z near zero. `room` is how far each of the last entries of z may fall.

    `slacks` and `prices` list the upper rows' constraints, the lower rows', and then z's.
    """

    def __init__(self, P: Floats, Q: Floats, r: Floats, margins: Floats, room: Floats) -> None:
        self.P, self.Q, self.m = P, Q, len(r)
        self.bounded = slice(P.shape[1] - len(room), None)
        self.z = np.zeros(P.shape[1])
        self.z[self.bounded] = 1 / P.shape[1]
        r, margins = r + P @ self.z, margins + Q @ self.z
        spare = np.abs(r) + len(r) ** -0.5
        self.w = margins + spare
        self.slacks = np.concatenate([spare - r, spare + r, room + self.z[self.bounded]])
        self.prices = np.mean(self.w * spare) / 2 / self.slacks

    def solve(self) -> tuple[Floats, Floats, Floats]:
        """Return z, and the sum and the difference of each row's two prices."""
        for _ in range(_MAX_STEPS):
            if self.slacks @ self.prices <= _GAP * (self.w @ self.w) or not self._step():
                break
        upper, lower, _ = self._split(self.prices)
        return self.z, upper + lower, upper - lower

    def _step(self) -> bool:
        """Predict, correct and move. Say whether the Newton system could be factored."""
        P, Q, slacks, prices = self.P, self.Q, self.slacks, self.prices
        stiffness = prices / slacks
        upper, lower, walls = self._split(stiffness)
        total = 1 + upper + lower
        both, tilt = (upper + lower) / total, (upper - lower) / total
        along = both + 4 * upper * lower / total
        cross = (P.T * tilt) @ Q
        hessian = (P.T * along) @ P + cross + cross.T + (Q.T * both) @ Q
        diagonal = np.einsum("ii->i", hessian)
        diagonal[self.bounded] += walls
        diagonal *= 1 + 1e-14  # Exact columns may be dependent.
        diagonal += 1e-300
        factor, failed = lapack.dpotrf(hessian)
        if failed:
            return False

        def direction(products: Floats) -> tuple[Floats, Floats, Floats, Floats, float]:
            pushes = products / slacks
            up, down, wall = self._split(pushes)
            excess = up + down - self.w
            pull = (tilt * excess - up + down) @ P - (self.w + excess / total) @ Q
            pull[self.bounded] += wall
            dz = lapack.dpotrs(factor, pull)[0]
            p, q = P @ dz, Q @ dz
            dw = excess / total + tilt * p + both * q
            ds = np.concatenate([dw - q - p, dw - q + p, dz[self.bounded]])
            dprices = pushes - stiffness * ds - prices
            fastest_fall = -min((ds / slacks).min(), (dprices / prices).min())
            return dz, dw, ds, dprices, 0.995 / max(fastest_fall, 0.995)

        *_, ds, dprices, size = direction(np.zeros_like(slacks))
        gap = slacks @ prices
        centering = ((slacks + size * ds) @ (prices + size * dprices) / gap) ** 3
        dz, dw, ds, dprices, size = direction(centering * gap / len(slacks) - size * ds * dprices)
        self.z, self.w = self.z + size * dz, self.w + size * dw
        self.slacks, self.prices = slacks + size * ds, prices + size * dprices
        return True

    def _split(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        return values[: self.m], values[self.m : 2 * self.m], values[2 * self.m :]
