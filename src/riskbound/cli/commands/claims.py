"""What a certificate is about: its level and range, as the user gave them."""

import math

from riskbound.checks import InputError, check_number
from riskbound.cli.options import ClaimOptions


def check_claim_options(options: ClaimOptions) -> None:
    """Refuse a bad level or range before any file is read."""
    level = options.confidence_level
    check_number(level, "--confidence-level", low=0.5, high=1, open_low=True, open_high=True)
    low, high = options.bounds or (-math.inf, math.inf)
    if not low < high:
        raise InputError(f"--bounds must be LOW HIGH with LOW below HIGH; got {low:g} {high:g}.")
    if options.cap is not None:
        check_number(options.cap, "--cap", low=low if options.bounds else 0, open_low=True)
    if options.share is not None:
        check_number(options.share, "--share", low=0, high=1, open_low=True, open_high=True)


def level_of_part(confidence_level: float, part: float) -> float:
    """Return the level for claims that get this part of the whole chance of failure."""
    return 1 - (1 - confidence_level) * part
