"""What a certificate is about: its level and range, as the user gave them."""

import math
import re
from collections.abc import Sequence
from typing import Any

from riskbound.checks import InputError, check_number
from riskbound.phrases import quoted
from riskbound.table_model.holdout.findings import ClaimSettings

from .options.shared import ClaimOptions

FRACTION: dict[str, Any] = {"low": 0, "high": 1, "open_low": True, "open_high": True}


def claim_settings(options: ClaimOptions) -> ClaimSettings:
    """Refuse a bad level or range before any file is read."""
    above_half: dict[str, Any] = FRACTION | {"low": 0.5}
    level = check_number(options.confidence_level, "--confidence-level", **above_half)
    low, high = options.bounds or (-math.inf, math.inf)
    if not low < high:
        raise InputError(f"--bounds must be LOW HIGH with LOW below HIGH; got {low:g} {high:g}.")
    if options.cap is not None:
        check_number(options.cap, "--cap", low=low if options.bounds else 0, open_low=True)
    if options.share is not None:
        check_number(options.share, "--share", **FRACTION)
    if getattr(options, "no_units", False) and options.units:
        raise InputError("Give --units or --no-units, not both.")
    return ClaimSettings(
        bounds=options.bounds,
        cap=options.cap,
        share=options.share,
        confidence_level=level,
        for_page=options.report is not None,
    )


def read_shares(pairs: Sequence[str], option: str) -> dict[str, float]:
    """Read pairs such as yes=0.05."""
    shares = {}
    for pair in pairs:
        if not (found := re.fullmatch(r"(.+)=\s*(\d*\.?\d+(e-\d+)?)", pair)) or found[1] in shares:
            problem = "takes pairs such as yes=0.05, with each label once"
            raise InputError(f"{option} {problem}; got {quoted(pair)}.")
        shares[found[1]] = float(found[2])
    return shares
