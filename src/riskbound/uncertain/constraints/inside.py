"""Constraints that hold throughout the normal range: part (a) of Proposition 11.3.3."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from riskbound.checks import Floats, InputError, name_row
from riskbound.uncertain.conic import Constraints, Expression, cp, repeat_column

from .blocks import UncertainTerm, cover, unwrap
from .corners import MAX_CORNER_AXES, MAX_CORNERS
from .expressions import fixed_entries, magnification, typical_size
from .matrix_inequality import describe_loss, hold_semidefinite
from .target_set import TargetSet
from .targets import Ball, Between, NonNegative, SecondOrderCone, SemidefiniteCone


@dataclass(frozen=True)
class Counterpart:
    """Constraints, and a phrase for each way in which they are stricter than they need be."""

    constraints: Constraints
    approximations: tuple[str, ...] = ()

    def __add__(self, other: "Counterpart") -> "Counterpart":
        return Counterpart(
            self.constraints + other.constraints, self.approximations + other.approximations
        )


def hold_inside(nominal: Expression, blocks: list[UncertainTerm], target: TargetSet) -> Counterpart:
    """Keep nominal + Σ coef·ζ in the target for every ζ in the product of the normal ranges."""
    nominal, blocks, target = unwrap(nominal, blocks, target)
    ends = _ends(target, nominal.size)
    _check_room(blocks, ends)
    nominal, blocks, target = _magnify(nominal, blocks, target, ends)
    if isinstance(target, Between):
        return Counterpart(_rows(nominal, blocks, target))
    if not blocks:
        return Counterpart(target.constrain(repeat_column(nominal, 1).T))
    if isinstance(target, SecondOrderCone) and not any(map(_moves_both_sides, blocks)):
        return _second_order(nominal, blocks)
    found, coef = cover(blocks), cp.hstack([block.coef for block in blocks])
    if found and not found.factors:
        copies = repeat_column(nominal, len(found.points)) + coef @ found.points.T
        return Counterpart(target.constrain(copies.T))
    if isinstance(target, SecondOrderCone):
        return _second_order(nominal, blocks)
    if found and isinstance(target, SemidefiniteCone):
        loss = describe_loss(found, math.isqrt(nominal.size))
        return Counterpart(hold_semidefinite(nominal, coef, found), loss)
    if not (found and isinstance(target, Ball)):
        raise _intractable(blocks, target)
    return Counterpart(
        [
            _ball(nominal + coef @ point, coef, found.factors, target.radius)
            for point in found.points
        ],
        ("one multiplier for each factor of the normal range",) * (len(found.factors) > 1),
    )


def _ends(target: TargetSet, size: int) -> Between:
    """Return fixed limits on each row of the target, which are infinite if none are known."""
    if isinstance(target, Between):
        return target
    radius = getattr(target, "radius", None)
    reach = radius if isinstance(radius, float) else np.inf
    return Between(-reach, reach).sized(size, "target")


def _magnify(
    nominal: Expression, blocks: list[UncertainTerm], target: TargetSet, ends: Between
) -> tuple[Expression, list[UncertainTerm], TargetSet]:
    """Return the same constraint in larger units where its terms are all tiny."""
    finite = np.nan_to_num([ends.lo, ends.hi], posinf=0, neginf=0)
    terms = [*finite, nominal, *(block.coef for block in blocks)]
    sizes = np.column_stack([typical_size(term, read_parameters=False) for term in terms])
    # Only linear rows can each have units of their own.
    gains = magnification(sizes.max(axis=1 if isinstance(target, Between) else None))
    if (gains == 1).all():
        return nominal, blocks, target
    if isinstance(target, Between):
        target = Between(gains * target.lo, gains * target.hi)
    elif isinstance(target, Ball):
        target = Ball(float(gains) * target.radius)
    matrix = sparse.diags_array(np.broadcast_to(gains, nominal.size))
    return matrix @ nominal, [block.through(matrix) for block in blocks], target


def _intractable(blocks: list[UncertainTerm], target: TargetSet) -> InputError:
    ranges = " × ".join(type(block.normal).__name__ for block in blocks)
    return InputError(
        f"A {type(target).__name__} target has no tractable counterpart over {ranges}, which has "
        f"too many corners to list. All blocks together may have {MAX_CORNERS:,}, as has a Box of "
        f"{MAX_CORNER_AXES} coordinates. List a Polytope's corners with Vertices if they are "
        "fewer, or enclose the range in an Ellipsoid or a Box."
    )


def _rows(nominal: Expression, blocks: list[UncertainTerm], target: Between) -> Constraints:
    constraints = []
    for sign, rows, ends in ((1, ~target.up, target.hi), (-1, ~target.down, target.lo)):
        if not rows.any():
            continue
        worst = _pick(nominal, rows, sign)
        for block in blocks:
            support, needs = block.normal.support(_pick(block.coef, rows, sign))
            worst = worst + support
            constraints += needs
        constraints.append(worst <= sign * ends[rows])
    return constraints


def _pick(expression: Expression, rows: Any, sign: int) -> Expression:
    picked = expression if rows.all() else expression[np.flatnonzero(rows)]
    return picked if sign > 0 else -picked


def _check_room(blocks: list[UncertainTerm], target: Between) -> None:
    """Refuse a row that ζ moves further than the target is wide, whatever is decided."""
    rows = np.flatnonzero(~target.up & ~target.down)
    if not rows.size:
        return
    swing, scale = np.zeros(len(rows)), np.zeros(len(rows))
    for block in blocks:
        V = fixed_entries(block.coef)[rows]
        decided, V = np.isnan(V), np.nan_to_num(V)
        highest, lowest = block.normal.maximise(V), block.normal.maximise(-V)
        chords = highest - lowest
        # No decision can offset a move of ζ along the coordinates with fixed coefficients.
        for row in np.flatnonzero((decided & (chords != 0)).any(axis=1) & V.any(axis=1)):
            chords[row] = block.normal.chord(V[row], decided[row])
        swing += (V * chords).sum(axis=1)
        scale += (np.abs(V) * (np.abs(highest) + np.abs(lowest))).sum(axis=1)
    width = (target.hi - target.lo)[rows]
    if (tight := swing > width + 1e-9 * scale).any():
        i = int(tight.argmax())
        raise InputError(
            f"In nominal, {name_row(rows[i])} cannot hold: ζ moves it by {swing[i]:g} or more over "
            f"the normal range whatever is decided, and the target is {width[i]:g} wide. Use an "
            "inequality or a wider target, or let a decision respond to ζ by adding a variable "
            "to each constant entry of coef."
        )


def _ball(center: Expression, coef: Expression, factors: list[Floats], radius: Any) -> Any:
    """Return the S-lemma's inequality for ‖center + coef·Σ factorⱼ·uⱼ‖ ≤ radius."""
    widths = [factor.shape[1] for factor in factors]
    multipliers = cp.Variable(len(factors))
    diagonal = cp.hstack(
        [radius - cp.sum(multipliers), multipliers[np.repeat(np.arange(len(widths)), widths)]]
    )
    side = cp.hstack([repeat_column(center, 1), coef @ np.hstack(factors)])
    return cp.bmat([[cp.diag(diagonal), side.T], [side, radius * np.eye(center.size)]]) >> 0


def _moves_both_sides(block: UncertainTerm) -> bool:
    moved = fixed_entries(block.coef) != 0
    return bool(moved[0].any() and moved[1:].any())


def _second_order(nominal: Expression, blocks: list[UncertainTerm]) -> Counterpart:
    """Put a scalar between the two sides, which loses nothing unless a block moves both."""
    moves = [fixed_entries(block.coef) != 0 for block in blocks]
    heads, tails = (
        [
            UncertainTerm(block.coef[part], block.normal)
            for block, moved in zip(blocks, moves, strict=True)
            if moved[part].any()
        ]
        for part in (slice(1), slice(1, None))
    )
    if tails and cover(tails) is None:
        raise _intractable(tails, SecondOrderCone())
    between = cp.Variable()
    shared = any(map(_moves_both_sides, blocks))
    return (
        hold_inside(nominal[:1] - between, heads, NonNegative().sized(1, "target"))
        + hold_inside(nominal[1:], tails, Ball(between))
        + Counterpart([], ("the two sides of the cone are bounded separately",) * shared)
    )
