"""One full block with ‖D‖ < 1, where the bound is exact and needs no semidefinite program.

The vector p = Δ(c + Dp) can be any with ‖p‖ ≤ ‖c + Dp‖, and those fill an ellipsoid. So the
residual r + Lp ranges over r + L·center·c + ‖whiten·c‖·L·axes·u, with ‖u‖ ≤ 1.
"""

import numpy as np

from riskbound.checks import Floats
from riskbound.uncertain.arrays import column_norms, length, ratio, unit
from riskbound.uncertain.conic import cp, minimise
from riskbound.uncertain.trust_region import Gain, farthest_point


class FullBlock:
    """The residual r + LΔ(I − DΔ)⁻¹c over every Δ of norm at most one."""

    def __init__(self, L: Floats, D: Floats) -> None:
        self.L, self.D = L, D
        U, s, Vt = np.linalg.svd(D)
        room = (1 - s) * (1 + s)
        self.center = Vt.T * (s / room) @ U.T
        self.whiten, self.axes = (U / np.sqrt(room)).T, Vt.T / np.sqrt(room)

    def worst(self, r: Floats, c: Floats) -> tuple[float, Floats]:
        """Return the worst residual norm, and its Δ."""
        center, axes = self.center @ c, length(self.whiten @ c) * self.axes
        value, point = farthest_point(Gain(self.L @ axes), r + self.L @ center)
        p = center + axes @ point
        return value, np.outer(unit(p), unit(c + self.D @ p))

    def best_step(self, r: Floats, c: Floats, A: Floats, RA: Floats) -> Floats:
        """Return the step in x, which moves r by A and c by RA, to the least worst residual.

        In the singular basis of L·axes the theorem's matrix is an arrow, which is positive when
        λ ≥ Σ rᵢ²/(λ − sσᵢ²) + ‖c‖²/s.
        """
        U, sigma, _ = np.linalg.svd(self.L @ self.axes)
        gains = np.pad(ratio(sigma, sigma[0]) ** 2, (0, len(r) - len(sigma)))
        first, second = np.column_stack([A, r]), np.column_stack([RA, c])
        both = np.vstack(
            [U.T @ (first + self.L @ self.center @ second), sigma[0] * self.whiten @ second]
        )
        sizes = column_norms(both)
        step, bound, s = cp.Variable(A.shape[1]), cp.Variable(), cp.Variable()
        v = ratio(both[:, :-1], sizes[:-1]) @ step + ratio(both[:, -1], sizes[-1])
        shares = cp.Variable(len(both))
        rooms = cp.hstack([bound - s * gains, s * np.ones(len(c))])
        cones = cp.SOC(shares + rooms, cp.vstack([2 * v, shares - rooms]))
        minimise(bound, [cones, cp.sum(shares) <= bound], "solve the full-block problem")
        return ratio(sizes[-1] * step.value, sizes[:-1])
