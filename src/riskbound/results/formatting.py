"""Numbers and labels as the results print them."""

import math
from collections.abc import Hashable, Iterable
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import Any

import numpy as np

OVER_UNITS = " averaged over units"


def name_labels(labels: Iterable[Hashable]) -> list[str]:
    """Give distinct labels distinct printable names. The missing label, None, is "(missing)"."""
    labels = list(labels)
    names = ["(missing)" if label is None else str(label) for label in labels]
    return names if len(set(names)) == len(names) else [repr(label) for label in labels]


def format_number(
    value: float, digits: int = 4, rounding: str = ROUND_HALF_EVEN, *, percent: bool = False
) -> str:
    """Round to `digits` significant digits, in a direction named as in `decimal`."""
    if math.isinf(value):
        return str(value)
    context = Context(prec=digits, rounding=rounding)
    number = context.scaleb(Decimal(str(value)), 2 * percent).normalize(context)
    style = ",f" if -7 < number.adjusted() < 15 else "e"
    return f"{number if number else Decimal(0):{style}}{'%' if percent else ''}"


def format_between(lower: float, upper: float) -> str:
    """Name an interval, with its ends rounded outward to six digits."""
    low, high = format_number(lower, 6, ROUND_FLOOR), format_number(upper, 6, ROUND_CEILING)
    return f"between {low} and {high}"


def format_level(level: float) -> str:
    """Return a confidence level as a percentage, never rounded up."""
    return format_number(level, 10, ROUND_FLOOR, percent=True)


def show_limit(limit: float) -> str:
    """Write a number that the user gave, with all its digits."""
    return str(limit).removesuffix(".0")


def finite_or_none(value: float) -> float | None:
    """Return a number that strict JSON can hold."""
    return value if math.isfinite(value) else None


def as_json(fields: dict[str, Any]) -> dict[str, Any]:
    """Return fields, which may be tuples or arrays of numbers, as strict JSON values."""
    return {name: _plain(value) for name, value in fields.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray) and np.isfinite(value).all():
        return value.tolist()
    if isinstance(value, tuple | np.ndarray):
        return [_plain(item) for item in value]
    return finite_or_none(float(value)) if isinstance(value, float) else value
