"""The declared range of the values, and the cap that may cut it short."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from riskbound.checks import (
    Floats,
    InputError,
    check_bounded,
    check_bounds,
    check_number,
    is_boolean,
)
from riskbound.results.formatting import show_limit


@dataclass(frozen=True)
class Range:
    """What the user declared. `declared` is None where the values must be boolean."""

    declared: tuple[float, float] | None
    cap: float | None

    @classmethod
    def of(cls, bounds: object, cap: object = None) -> Self:
        """Check a range and a cap. A cap that no value can pass is dropped."""
        declared = None if bounds is None else check_bounds(bounds)
        if cap is None:
            return cls(declared, None)
        limit = check_number(cap, "cap", low=declared[0] if declared else 0, open_low=True)
        return cls(declared, limit if limit < (declared[1] if declared else 1) else None)

    @classmethod
    def for_deciding(cls, bounds: object, cap: object = None) -> Self:
        """Also require both ends: what trimming leaves out can reverse a decision."""
        checked = cls.of(bounds, cap)
        low, high = checked.limits
        if math.isinf(low):
            raise InputError(
                f"bounds={checked.declared} has no lower limit, so one unseen value could reverse "
                "any decision. Declare one, or clip the values at a floor chosen beforehand, as "
                "cap= does at the top."
            )
        if math.isinf(high):
            raise InputError(
                f"bounds={checked.declared} has no upper limit, so one unseen value could reverse "
                "any decision. Declare one, or pass cap=, chosen beforehand, to decide on the "
                "values capped there."
            )
        if math.isinf(2 * (high - low)):
            raise InputError(f"bounds={checked.declared} is too wide to subtract; rescale it.")
        return checked

    @property
    def limits(self) -> tuple[float, float]:
        """The range of the capped values."""
        low, high = self.declared or (0.0, 1.0)
        return low, high if self.cap is None else self.cap

    @property
    def is_finite(self) -> bool:
        """Whether the capped values have a limit at both ends, as any decision needs."""
        return all(map(math.isfinite, self.limits))

    def read(self, values: ArrayLike, name: str) -> Floats:
        """Return the values, checked against the range and then capped."""
        vector, _ = check_bounded(values, name, self.declared)
        return vector if self.cap is None else np.minimum(vector, self.cap)

    def is_binary(self, values: ArrayLike) -> bool:
        """Tell whether 0 and 1 are the only values possible."""
        return self.limits == (0, 1) and is_boolean(values)

    def name(self, target: str) -> str:
        """Name the target of a certificate, which a cap changes."""
        return target if self.cap is None else f"{target} (capped at {show_limit(self.cap)})"


def cap_above(blocks: Iterable[Floats], low: float = 0.0) -> float | None:
    """Return the largest finite value, rounded up to two digits, or None if none is above `low`."""
    largest = max(some.max(initial=low, where=np.isfinite(some)) for some in blocks)
    rounded = Context(prec=2, rounding=ROUND_CEILING).create_decimal(str(largest))
    return float(rounded) if largest > low else None
