"""The radii of a path or a search."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from riskbound.ambiguity import AmbiguitySet, check_ambiguity
from riskbound.checks import Floats, InputError, check_vector


def check_has_radius(ambiguity: AmbiguitySet | None) -> AmbiguitySet:
    """Return the set, but refuse one that has no size to vary."""
    kind = check_ambiguity(ambiguity, may_move=True)
    if kind.size_name is None:
        raise InputError(
            f"ambiguity={ambiguity!r} has no radius to vary. Use ChiSquare(), KL(0.1) or "
            "CVaR(0.5), whose own size is then ignored."
        )
    return kind


def describe_radii(kind: AmbiguitySet, radii: Floats) -> dict[str, Any]:
    """Return the fields of a `RiskPath` or a `Tuning` that say which sets were tried."""
    return {
        "ambiguity": type(kind).__name__,
        "radii": radii,
        "size_name": kind.size_name,
        "sizes": np.array([kind.size_of(radius) for radius in radii]),
    }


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
