"""The `ambiguity` option, as every estimator takes it."""

import pkgutil
from typing import Any

from riskbound.registry import SETS

from .base import AmbiguitySet
from .chi_square import ChiSquare


def set_class(name: str) -> type[AmbiguitySet]:
    """Return the class of a name in the registry."""
    kind: type[AmbiguitySet] = pkgutil.resolve_name(f"{__package__}.{SETS[name]}")
    return kind


def check_ambiguity(ambiguity: object, *, may_move: bool = False) -> AmbiguitySet:
    """Return the set that the option stands for: None is `ChiSquare()`.

    A set that moves the features is refused, unless the caller can let them move.
    """
    if not isinstance(ambiguity, AmbiguitySet | None):
        raise TypeError(
            "ambiguity must be an ambiguity set, such as ChiSquare(0.1) or CVaR(0.5); "
            f"got {ambiguity!r}."
        )
    if ambiguity is not None and ambiguity.moves_features and not may_move:
        raise ambiguity.cannot_reweight()
    return ChiSquare() if ambiguity is None else ambiguity


def with_default_set(params: dict[str, Any], current: AmbiguitySet | None) -> dict[str, Any]:
    """Return arguments for `set_params` with which `ambiguity__radius` also works on None."""
    nested = any(name.startswith("ambiguity__") for name in params)
    if nested and params.get("ambiguity", current) is None:
        return params | {"ambiguity": ChiSquare()}
    return params
