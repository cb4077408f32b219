"""Spaces in which to average, a module for each."""

from riskbound.checks import check_choice

from .affine import AffineInvariant
from .base import Mean, Space
from .bures import Bures
from .euclidean import Euclidean
from .hyperbolic import Hyperbolic
from .log_euclidean import LogEuclidean
from .tree import MetricTree, TreePoint
from .wasserstein import Distribution, Wasserstein1D

SPACES: dict[str, Space] = {
    "euclidean": Euclidean(),
    "spd": AffineInvariant(),
    "log-euclidean": LogEuclidean(),
    "bures": Bures(),
    "hyperbolic": Hyperbolic(),
    "wasserstein-1d": Wasserstein1D(),
}


def check_space(space: str | Space) -> Space:
    """Return a space from itself or from its name."""
    if isinstance(space, Space):
        return space
    check_choice(space, "space, unless it is a Space,", SPACES)
    return SPACES[space]


__all__ = [
    "SPACES",
    "Bures",
    "Distribution",
    "Mean",
    "MetricTree",
    "Space",
    "TreePoint",
    "check_space",
]
