"""Cones: reading one from a user, and the recessive and the dual cone of a set."""

from riskbound.checks import InputError

from .target_set import TargetSet
from .targets import ConeLike, as_target


def as_cone(cone: ConeLike, name: str) -> TargetSet:
    """Return a set that is a cone."""
    result = as_target(cone, name)
    if not result.is_cone:
        raise InputError(f"{name} must be a cone; for a target, pass recessive_cone(target).")
    return result


def recessive_cone(target: ConeLike) -> TargetSet:
    """Return the directions in which a target goes on for ever.

    It is {0} for a bounded set, and the set itself for a cone.

    Examples
    --------
    >>> import numpy as np
    >>> from riskbound.uncertain import Between
    >>> recessive_cone(Between([0, -np.inf], [1, 5]))
    Between([  0. -inf], [0. 0.])
    """
    return as_target(target, "target").recessive_cone()


def dual_cone(cone: ConeLike) -> TargetSet:
    """Return the f with fᵀe ≥ 0 for every e in a cone.

    Examples
    --------
    >>> dual_cone("free")
    Between(0.0, 0.0)
    """
    return as_cone(cone, "cone").dual()
