"""The standard safe form of a matrix inequality whose data move within boxes and ellipsoids."""

import math

import numpy as np

from riskbound.uncertain.conic import Constraints, Expression, cp

from .blocks import Cover


def hold_semidefinite(nominal: Expression, coef: Expression, cover: Cover) -> Constraints:
    """Keep nominal + coef·ζ, read as a square matrix, positive semidefinite throughout `cover`.

    Each factor adds Σ uₗAₗ with ‖u‖ ≤ 1, and gets a matrix Y that makes up for any such sum. For
    one term, Y ⪰ ±A. For several, Y = (G + ΣFₗ)/2 with every [[Fₗ, Aₗ], [Aₗ, G]] ⪰ 0.
    """
    order = math.isqrt(nominal.size)

    def matrix(entries: Expression) -> Expression:
        square = cp.reshape(entries, (order, order), order="C")
        return (square + square.T) / 2

    def unknown() -> Expression:
        return cp.Variable((order, order), symmetric=True)

    constraints, reserve = [], np.zeros((order, order))
    for factor in cover.factors:
        moves, shared = [matrix(coef @ axis) for axis in factor.T], unknown()
        if len(moves) == 1:
            constraints += [shared >> moves[0], shared >> -moves[0]]
            reserve = reserve + shared
            continue
        owns = [unknown() for _ in moves]
        constraints += [
            cp.bmat([[own, move], [move, shared]]) >> 0
            for own, move in zip(owns, moves, strict=True)
        ]
        reserve = reserve + sum(owns, shared) / 2
    return constraints + [matrix(nominal + coef @ point) >> reserve for point in cover.points]


def describe_loss(cover: Cover, order: int) -> tuple[str, ...]:
    """Say how much `hold_semidefinite` gives away, unless it is exact."""
    widths = [factor.shape[1] for factor in cover.factors]
    if sum(widths) == 1 and len(cover.points) == 1:
        return ()
    note = "one matrix makes up for each factor of the normal range"
    if len(cover.points) == 1 and (len(widths) == 1 or max(widths) == 1):
        factor = min(math.sqrt(sum(widths)), math.sqrt(order))
        shape = "ellipsoid"
        if len(widths) > 1:
            factor, shape = min(len(widths), math.pi * math.sqrt(order) / 2), "box"
        times = math.ceil(100 * factor) / 100
        note = f"it may demand as much as if the {shape} were {times:g} times as wide"
    return (note,)
