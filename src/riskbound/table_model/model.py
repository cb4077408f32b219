"""Everything that a model file holds."""

from dataclasses import dataclass
from typing import Any

from .features import Feature
from .fingerprint import Fingerprint
from .linear import Linear
from .target import Target


@dataclass(frozen=True)
class Model:
    """A fitted model, with the columns that its certificate was about.

    `training` records how it was fitted. It is for people: no command depends on it.
    """

    target: Target
    features: list[Feature]
    predictor: Linear
    units: str | None
    subgroups: list[str]
    fingerprint: Fingerprint
    training: dict[str, Any]
