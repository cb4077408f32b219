"""Checks that the formulas share. Each refusal names the hypothesis that fails."""

import math
from typing import Literal, TypeAlias

from riskbound.checks import (
    InputError,
    check_bounds,
    check_choice,
    check_confidence_level,
    check_number,
)

Tail: TypeAlias = Literal["upper", "lower"]


def require(holds: bool, hypothesis: str, **got: float) -> None:
    """Refuse the values in `got` unless they meet a result's hypothesis."""
    if not holds:
        values = ", ".join(f"{name}={value:.10g}" for name, value in got.items())
        raise InputError(f"This result needs {hypothesis}; got {values}.")


def positive(value: object, name: str) -> float:
    """Return a finite number above zero."""
    return check_number(value, name, low=0, open_low=True)


def nonnegative(value: object, name: str) -> float:
    """Return a finite number that is zero or more."""
    return check_number(value, name, low=0)


def probability(value: object, name: str) -> float:
    """Return a number from zero to one."""
    return check_number(value, name, low=0, high=1)


def count(value: object, name: str, *, least: int = 1) -> int:
    """Return a whole number that is `least` or more."""
    number = check_number(value, name, low=least)
    if not number.is_integer():
        raise InputError(f"{name} must be a whole number; got {value}.")
    return int(number)


def range_width(bounds: object) -> float:
    """Return high − low for a finite range."""
    low, high = check_bounds(bounds)
    require(math.isfinite(high - low), "a finite range, bounds=(low, high)", low=low, high=high)
    return high - low


def allowed_failure(confidence_level: float | None, failure_chance: float | None) -> float:
    """Return δ, the chance of failure: 0.05 unless one of the two says otherwise.

    A level near one cannot hold the digits of a small δ, which is why δ may be given directly.
    """
    if failure_chance is None:
        return 1 - check_confidence_level(0.95 if confidence_level is None else confidence_level)
    if confidence_level is not None:
        raise InputError("Give confidence_level or failure_chance (one minus it), not both.")
    return check_number(failure_chance, "failure_chance", low=0, high=0.5, open_low=True)


def log_inverse_chance(confidence_level: float | None, failure_chance: float | None) -> float:
    """Return ln(1/δ), for the δ of `allowed_failure`."""
    return -math.log(allowed_failure(confidence_level, failure_chance))


def variance_within(value: object, name: str, width: float, *, n: float = math.inf) -> float:
    """Return a variance that a range of this width allows; a sample's (divisor n − 1), given n."""
    variance = nonnegative(value, name)
    largest = width * width / 4 / (1 - 1 / n)
    # Values that sit on the two ends reach the limit, and rounding may carry them past it.
    if variance > largest * (1 + 1e-6):
        raise InputError(
            f"{name} is {variance:.7g}, but values within bounds allow at most {largest:.7g}."
        )
    return variance


def is_upper(side: object) -> bool:
    """Tell the upper side from the lower."""
    check_choice(side, "side", ("upper", "lower"))
    return side == "upper"


def at_least(value: float, limit: float) -> bool:
    """Compare with a positive limit that a user may have copied to ten digits."""
    return value >= limit * (1 - 1e-9)


def risk_within(value: object, name: str, bounds: object) -> float:
    """Return a mean that lies in the range."""
    low, high = check_bounds(bounds)
    risk = check_number(value, name)
    # A weighted mean of values at one end may round past it.
    slack = 1e-9 * (high - low)
    require(low - slack <= risk <= high + slack, f"{name} from {low:g} to {high:g}", **{name: risk})
    return risk
