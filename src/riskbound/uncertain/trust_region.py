"""The largest ‖r + Mδ‖ over the unit ball, for a dense or banded M.

With F = MᵀM and K = (λI − F)⁻¹, every λ above F's spectrum gives the upper bound
λ + ‖r‖² + gᵀKg on its square, where g = Mᵀr. The best λ has ‖Kg‖ = 1. The search needs only
Cholesky factors, whose success also proves that λ is above the spectrum.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy.linalg import lapack

from riskbound.checks import EPSILON, Floats, InputError

from .arrays import length, probes, unit

Resolvent: TypeAlias = Callable[[Floats], Floats]


class Gain:
    """A matrix M, ready to apply (λI − MᵀM)⁻¹.

    `bands` is the lower band storage of MMᵀ, for a sparse M.
    """

    def __init__(self, matrix: Any, bands: Floats | None = None) -> None:
        self.matrix, self.transpose = matrix, matrix.T
        self._banded = bands is not None
        self._wide = self._banded or matrix.shape[0] < matrix.shape[1]
        if bands is None:
            gram = matrix @ matrix.T if self._wide else matrix.T @ matrix
            self.floor = float(gram.diagonal().max())
            self.ceiling = float(np.abs(gram).sum(axis=0).max())
        else:
            gram = bands
            self.floor = float(bands[0].max())
            self.ceiling = 2 * float(np.abs(bands).max(axis=1).sum())
        if not self.ceiling < 1e120:
            raise InputError("The perturbations are too large to square safely; change the units.")
        self.is_zero = self.ceiling < 1e-130
        self._negated = np.asfortranarray(-gram)

    def resolvent(self, shift: float) -> Resolvent | None:
        """Return multiplication by (shift·I − MᵀM)⁻¹, or None if that is not positive definite."""
        shifted = self._negated.copy(order="F")
        solve: Any
        if self._banded:
            shifted[0] += shift
            (factor, failed), solve = lapack.dpbtrf(shifted, lower=1, overwrite_ab=1), lapack.dpbtrs
        else:
            shifted.flat[:: len(shifted) + 1] += shift
            factor, failed = lapack.dpotrf(shifted, lower=1, overwrite_a=1, clean=0)
            solve = lapack.dpotrs
        if failed:
            return None
        if self._wide:
            return lambda B: (B + self.transpose @ solve(factor, self.matrix @ B, 1)[0]) / shift
        return lambda B: solve(factor, B, 1)[0]


@dataclass(frozen=True)
class Multiplier:
    """A λ above the spectrum, with K there and Y = KG. ‖Y‖ is one unless `top` is given."""

    shift: float
    resolvent: Resolvent
    Y: Floats
    top: Floats | None = None


def find_multiplier(
    gain: Gain, G: Floats, *, guess: float = math.inf, reach: float = math.inf
) -> Multiplier:
    """Minimise λ + tr(GᵀKG) by Newton's method on 1/‖KG‖, inside a shrinking bracket.

    `reach` is how far above `guess` to look first if that is too low. M and G are not both zero.
    """
    low, high = gain.floor, (gain.ceiling + length(G)) * (1 + 1e-6)
    shift = guess if low < guess < high else high
    top = None
    for _ in range(10_000):
        resolvent = gain.resolvent(shift)
        if resolvent is None:
            low = shift
            high = max(high, low * (1 + 16 * EPSILON))
            shift = min(low + max(reach, 8 * EPSILON * low), (low + high) / 2)
            reach *= 8
            continue
        Y = resolvent(G)
        size = length(Y)
        if abs(size - 1) <= 1e-8:
            return Multiplier(shift, resolvent, Y)
        newton = shift + (size - 1) * size**2 / float(np.vdot(Y, resolvent(Y))) if size else low
        if size > 1:
            low, shift = shift, max(newton, shift * (1 + 4 * EPSILON))
            continue
        # Above the root, Newton may overshoot into the spectrum; inverse iteration finds its end.
        top = resolvent(unit(probes(len(G))) if top is None else top)
        growth = length(top)
        top = resolvent(top / growth)
        growth = length(top)
        top /= growth
        low, high = max(low, shift - 1 / growth), shift
        if high - max(low, newton) <= 32 * EPSILON * high:
            return Multiplier(shift, resolvent, Y, top)
        shift = newton if newton > low else low + max(0.02 * (high - low), 8 * EPSILON * high)
    raise RuntimeError("The search for the worst perturbation did not converge.")


def farthest_point(gain: Gain, r: Floats, *, guess: float = math.inf) -> tuple[float, Floats]:
    """Return a bound on ‖r + Mδ‖ over ‖δ‖ ≤ 1, and a δ that attains it to rounding."""
    g = gain.transpose @ r
    if gain.is_zero:
        return length(r) + math.sqrt(gain.ceiling), np.zeros(len(g))
    found = find_multiplier(gain, g, guess=guess)
    delta = found.Y
    bound = math.sqrt(found.shift + r @ r + g @ delta)
    if found.top is not None:
        # The hard case: Kg falls short of the sphere, and a top eigenvector makes up the rest.
        along, missing = float(delta @ found.top), 1 - float(delta @ delta)
        step = missing / (along + math.copysign(math.sqrt(along**2 + missing), along))
        delta = delta + step * found.top
    return bound, unit(delta)
