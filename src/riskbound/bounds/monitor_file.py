"""A monitor's state as versioned JSON. Every release must read every earlier version."""

import hashlib
import json
import math
from pathlib import Path
from typing import Any

from riskbound.checks import InputError
from riskbound.results.formatting import finite_or_none

_FORMAT, _VERSION = "riskbound-monitor", 1
_MOST_BYTES = 2**30


def write_state(settings: dict[str, Any], **state: Any) -> bytes:
    """Return the content of a state file."""
    settings = settings | {"bounds": list(map(finite_or_none, settings["bounds"]))}
    document = {"format": _FORMAT, "version": _VERSION, "settings": settings, **state}
    # The checksum is of what a reader will see, in which every key is text.
    document = json.loads(json.dumps(document, allow_nan=False))
    return (json.dumps(document | {"checksum": _checksum(document)}) + "\n").encode()


def read_state(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the settings and the state, once the checksum shows that they are as written."""
    with path.open("rb") as stream:
        content = stream.read(_MOST_BYTES)
    try:
        document = json.loads(content)
        is_ours = isinstance(document, dict) and document.get("format") == _FORMAT
        is_intact = is_ours and document.pop("checksum", None) == _checksum(document)
    except (ValueError, RecursionError):
        raise InputError(f"{path} is damaged or is no monitor's state: it is not JSON.") from None
    if not is_ours:
        raise InputError(f"{path} is no monitor's state.")
    if (version := document.get("version")) != _VERSION:
        raise InputError(
            f"{path} has format version {version}, and this release reads up to {_VERSION}. "
            "Upgrade riskbound."
        )
    if not is_intact:
        raise InputError(
            f"{path} has changed since it was saved, as its checksum shows. Restore it, or feed "
            "the same periods to a new monitor."
        )
    low, high = document["settings"]["bounds"]
    return document["settings"] | {"bounds": (low, math.inf if high is None else high)}, document


def _checksum(document: dict[str, Any]) -> str:
    return "sha256:" + hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()
