"""A worst case as the solver needs it, and the steps that the sets share in finding one."""

import math
from typing import NamedTuple

import numpy as np

from riskbound.checks import Floats
from riskbound.parts import Parts

from .sample import Sample

_NO_RANGE = -math.inf, math.inf


class Maximiser(NamedTuple):
    """A worst case, as the solver needs it.

    `value` equals `weights @ losses + slack`, and is at least the exact worst case. `slack` is
    zero unless smoothing took effect. `gain` is how fast a weight grows with its loss, in
    units of the row's share, and `threshold` is the dual form's t (`KL`'s is a temperature).
    A set that rounds off a kink in every row keeps the `stiffness` of its `Curvature`, and each
    `excess` over the kink.
    """

    value: float
    weights: Floats
    slack: float = 0.0
    gain: float = 0.0
    threshold: float = 0.0
    stiffness: Floats | None = None
    excess: Floats | None = None


class Curvature(NamedTuple):
    """The Hessian of a worst case, in the losses or, if the set has groups, in their means.

    With S the diagonal matrix of `stiffness`, it is S − S·heldᵀ(held·S·heldᵀ)⁻¹held·S. Each line
    of `held` is the gradient of a constraint that the weights go on meeting.
    """

    stiffness: Floats
    held: Floats


def measure_from_top(losses: Floats, parts: Parts) -> tuple[Floats, float, float, float]:
    """Return (losses − top)/unit, the top, the least of the former, and the unit.

    Ties at the top become exact zeros, a common offset costs no digits, and the unit is a power
    of two in which squares neither overflow nor underflow.
    """
    top, bottom = parts.reduce(
        lambda: (float(losses.max()), float(losses.min())) if losses.size else _NO_RANGE, _widen
    )
    largest = max(top, -bottom)
    if largest == 0 or 1e-60 < largest < 1e100:
        return parts.each(lambda: losses - top), top, bottom - top, 1.0
    unit = math.ldexp(1.0, max(math.frexp(largest)[1] - 330, -1000))
    return parts.each(lambda: losses / unit - top / unit), top, bottom / unit - top / unit, unit


def plain_mean(losses: Floats, sample: Sample) -> Maximiser:
    """Return the worst case of a set that holds only the sample's own weights."""
    shares = sample.all_shares
    return Maximiser(sample.mean(losses), sample.parts.each(lambda: np.full(losses.size, shares)))


def _widen(first: tuple[float, float], second: tuple[float, float]) -> tuple[float, float]:
    return max(first[0], second[0]), min(first[1], second[1])
