"""From the name of a loss to its class."""

import pkgutil
from functools import cache

from riskbound.registry import LOSSES

from .base import Loss


@cache
def loss_class(name: str) -> type[Loss]:
    """Return the class of a name in the registry."""
    kind: type[Loss] = pkgutil.resolve_name(f"{__package__}.{LOSSES[name]}")
    return kind


@cache
def loss_names(task: str) -> tuple[str, ...]:
    """Return the names of the losses whose task is "classify", or "regress"."""
    return tuple(name for name in LOSSES if loss_class(name).task == task)
