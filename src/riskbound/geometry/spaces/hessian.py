"""The Hessian of a mean of matrices, applied without ever being formed."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from riskbound.checks import Floats
from riskbound.solver.conjugate_gradients import conjugate_gradients

from .matrices import chunks, pack, unpack

MOST_PRODUCTS = 100
_SOLVED_DIRECTIONS = 12
_PROBES = 4


class SpectralHessian:
    """V ↦ S∘Σ wᵢUᵢ(Cᵢ∘Uᵢᵀ(S∘V)Uᵢ)Uᵢᵀ, where ∘ multiplies entries.

    `rows` holds each Uᵢᵀ, and `multipliers` maps some lines of `spectra` to their Cᵢ. Newton's
    method needs few digits of its steps, so products are taken in float32 unless S is very uneven.
    """

    def __init__(
        self,
        rows: Floats,
        spectra: Floats,
        multipliers: Callable[[Floats], Floats],
        weights: Floats,
        scale: Floats | float = 1.0,
    ) -> None:
        self.dtype: Any = np.float32 if np.max(scale) < 300 * np.min(scale) else np.float64
        self.scale, self.d = scale, rows.shape[-1]
        self.parts = []
        for part in chunks(rows):
            factors = multipliers(spectra[part].astype(self.dtype))
            factors *= weights[part, None, None].astype(self.dtype)
            transposed = rows[part].astype(self.dtype)
            self.parts.append((transposed, transposed.mT.copy(), factors))

    def times(self, direction: Floats) -> Floats:
        """Return the product with a symmetric matrix."""
        d = self.d
        scaled = (direction * self.scale).astype(self.dtype)
        total = np.zeros((d, d))
        for transposed, vectors, factors in self.parts:
            flat = transposed.reshape(-1, d)
            turned = (flat @ scaled).reshape(-1, d, d) @ vectors
            turned *= factors
            total += flat.T @ (turned @ transposed).reshape(-1, d)
        return (total + total.T) / 2 * self.scale

    def influence(self, gradients: Floats, weights: Floats, rng: np.random.Generator) -> Floats:
        """Return the inverse Hessian times each matrix of a stack, centered, in coordinates.

        A solve for every matrix would cost n² products. So the leading principal directions are
        solved for, and the rest, in which no direction stands out, is scaled by its mean gain on
        random probes. Up to 4 × 4 there is no rest.
        """
        rows = pack(gradients)
        rows -= weights @ rows
        rows *= weights[:, None]
        sketch = rows @ rng.standard_normal((rows.shape[1], min(_SOLVED_DIRECTIONS, *rows.shape)))
        basis = np.linalg.qr(rows @ (rows.T @ np.linalg.qr(sketch)[0]))[0]
        leading = basis.T @ rows
        rows -= basis @ leading
        if len(leading) < min(rows.shape) and rows.any():
            probes = rng.standard_normal((_PROBES, len(rows))) @ rows
            rows *= np.linalg.norm(self._solve_rows(probes)) / np.linalg.norm(probes)
        rows += basis @ self._solve_rows(leading)
        rows /= weights[:, None]
        return rows

    def _solve_rows(self, rows: Floats) -> Floats:
        solve = partial(conjugate_gradients, self.times, accuracy=3e-3, max_products=MOST_PRODUCTS)
        solved = [solve(unpack(row, self.d)).x for row in rows]
        return pack(np.array(solved))
