"""Euclidean norms that neither overflow nor underflow."""

import math

import numpy as np

from riskbound.checks import Floats

_NARROW, _BLOCK_ROWS = 8, 4096


def squared_norms(rows: Floats) -> Floats:
    """Return the sum of squares of each row."""
    if not (2 <= rows.shape[1] <= _NARROW and rows.flags.c_contiguous):
        return np.asarray(np.einsum("ij,ij->i", rows, rows))
    # einsum is slow on short rows. Blocks stay in the cache.
    squares, ones = np.empty(len(rows)), np.ones(rows.shape[1])
    with np.errstate(over="ignore"):
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            np.matmul(np.square(rows[block]), ones, out=squares[block])
    return squares


def unit_of(values: Floats) -> float:
    """Return 1, or for extreme values a power of two in whose units fourth powers stay finite."""
    if 1e-60 < sum_of_squares(values) < 1e60:
        return 1.0
    return float(np.ldexp(1.0, np.frexp(np.abs(values).max(initial=0))[1] - 1))


def in_safe_units(values: Floats) -> tuple[Floats, float]:
    """Return the values over their `unit_of`, which copies only extreme ones, and that unit."""
    unit = unit_of(values)
    return values if unit == 1 else values / unit, unit


def norm(values: Floats) -> float:
    """Return the Euclidean norm of all the entries."""
    values, unit = in_safe_units(values)
    return unit * math.sqrt(sum_of_squares(values))


def norms(stack: Floats) -> Floats:
    """Return the Euclidean norm of each array of a stack."""
    rows, unit = in_safe_units(stack.reshape(len(stack), -1))
    return np.sqrt(squared_norms(rows)) * unit


def sum_of_squares(values: Floats) -> float:
    """Take the quickest pass over an array. Unlike `@`, this does not warn of an overflow."""
    flat = values.ravel("K")
    return float(np.vdot(flat, flat))
