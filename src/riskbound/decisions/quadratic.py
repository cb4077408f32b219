"""Minimise a positive definite quadratic under linear inequalities."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

from riskbound.checks import Floats, Indices

_MOST_GUESSES = 4


class QuadraticStep(NamedTuple):
    """The minimiser, and each inequality's multiplier."""

    step: Floats
    prices: Floats


def solve_quadratic(
    hessian: Floats, gradient: Floats, rows: Floats, room: Floats, prices: Floats | None = None
) -> QuadraticStep | None:
    """Minimise gradient·d + dᵀ·hessian·d/2 subject to rows·d ≤ room. None if no d is found.

    The `prices` of a nearby problem show which inequalities are likely to bind.
    """
    if not hessian.diagonal().min() > 0:  # Rounding has spoilt it.
        return None
    # In units where the diagonal and the rows' lengths are one, tolerances need no scale.
    unit = 1 / np.sqrt(hessian.diagonal())
    hessian, gradient, rows = hessian * unit * unit[:, None], gradient * unit, rows * unit
    lengths = np.linalg.norm(rows, axis=1)
    lengths[lengths == 0] = 1
    rows, room = rows / lengths[:, None], room / lengths
    found = None
    if prices is not None or not room.size:
        binding = np.flatnonzero(prices if prices is not None else room)
        found = _from_guess(hessian, gradient, rows, room, binding)
    if found is None:
        with suppress(np.linalg.LinAlgError, RuntimeError):  # Rounding, or no end to `nnls`.
            found = _least_distance(hessian, gradient, rows, room)
        if found is None:
            return None
        # That route subtracts large numbers if the quadratic is nearly flat, and this one does not.
        found = _from_guess(hessian, gradient, rows, room, np.flatnonzero(found.prices)) or found
    return QuadraticStep(found.step * unit, found.prices / lengths)


def _from_guess(
    hessian: Floats, gradient: Floats, rows: Floats, room: Floats, binding: Indices
) -> QuadraticStep | None:
    """Return the minimiser, if a few corrections to a guess find the inequalities that bind."""
    size = gradient.size
    for _ in range(_MOST_GUESSES):
        if binding.size > size:
            break
        held, system = rows[binding], np.zeros((size + binding.size,) * 2)
        system[:size, :size], system[size:, :size], system[:size, size:] = hessian, held, held.T
        try:
            solved = np.linalg.solve(system, np.concatenate([-gradient, room[binding]]))
        except np.linalg.LinAlgError:
            break
        step, prices = solved[:size], np.zeros(room.size)
        prices[binding] = solved[size:]
        broken = rows @ step > room + 1e-12 * np.abs(step).max() + 1e-15 * np.abs(gradient).max()
        if (prices >= 0).all() and not broken.any():
            return QuadraticStep(step, prices)
        binding = np.flatnonzero((prices > 0) | broken)
    return None


def _least_distance(
    hessian: Floats, gradient: Floats, rows: Floats, room: Floats
) -> QuadraticStep | None:
    """Whiten the quadratic, and find the nearest allowed point by Lawson and Hanson's reduction."""
    factor = cholesky(hessian + 1e-13 * np.eye(gradient.size), lower=True, check_finite=False)
    whitened = solve_triangular(factor, np.vstack([gradient, rows]).T, lower=True)
    center, normals = whitened[:, 0], whitened[:, 1:]
    lengths = np.linalg.norm(normals, axis=0)
    lengths[lengths == 0] = 1
    shortfalls = -(room + center @ normals) / lengths
    prices, reach = np.zeros(room.size), shortfalls.max(initial=0)
    if reach > 0:
        matrix = np.vstack([normals / lengths, shortfalls / reach])
        weights, residual = nnls(
            matrix, np.eye(1, len(matrix), gradient.size)[0], maxiter=50 * room.size
        )
        if residual < 1e-7:
            return None
        prices = weights * reach / (residual**2 * lengths)
    step = solve_triangular(factor, -center - normals @ prices, lower=True, trans="T")
    return QuadraticStep(step, prices)
