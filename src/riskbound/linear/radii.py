"""The radii of a path, and the ambiguity set that has each."""

import math

import numpy as np
from numpy.typing import ArrayLike

from riskbound.ambiguity import KL, AmbiguitySet, ChiSquare, CVaR
from riskbound.checks import InputError, check_vector


def check_has_radius(ambiguity: AmbiguitySet | None) -> None:
    """Refuse a set that has no size to vary."""
    if isinstance(ambiguity, AmbiguitySet) and not isinstance(ambiguity, ChiSquare | KL | CVaR):
        raise InputError(
            f"ambiguity={ambiguity!r} has no radius to vary. Use ChiSquare(), KL(0.1) or "
            "CVaR(0.5), whose own size is then ignored."
        )


def with_radius(ambiguity: AmbiguitySet, radius: float) -> AmbiguitySet:
    """Return a set of the same kind as `ambiguity`, with this radius."""
    if isinstance(ambiguity, CVaR):
        return CVaR(1 / (1 + radius))
    return KL(radius) if isinstance(ambiguity, KL) else ChiSquare(radius)


def default_radii(ambiguity: AmbiguitySet) -> list[float]:
    """Return 19 radii, four a decade, from one of little effect to one near the largest loss."""
    lowest = -4.0 if isinstance(ambiguity, KL) else -3.5
    return [round_off(10 ** (lowest + step / 4)) for step in range(19)]


def round_off(value: float) -> float:
    """Keep two digits, so that a point of a grid can be typed as it prints."""
    return float(f"{value:.2g}")


def position(radius: float) -> float:
    """Return a coordinate in which the optimum moves evenly: as √radius, then as its logarithm."""
    return math.log(math.sqrt(radius) + 0.1)


def check_grid(values: ArrayLike, name: str) -> list[float]:
    """Return the distinct values, ascending. None may be negative."""
    if np.ndim(values) != 1 or not np.size(values):
        raise InputError(f"{name} must be a list of one or more numbers; got {values!r:.60}.")
    grid = check_vector(values, name)
    if grid.min() < 0:
        raise InputError(
            f"{name} holds {grid.min():g} at place {int(grid.argmin())} (counting from 0); "
            "every value must be zero or more."
        )
    return list(np.unique(grid).tolist())
