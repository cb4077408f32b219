"""Phrases that messages share, in which a user's text stays text."""

import re
from collections.abc import Sequence

# Control codes other than the line feed, and the marks that reverse the direction of text.
_CONTROL_CODES = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal or a browser would obey instead of showing."""
    return _CONTROL_CODES.sub(lambda match: ascii(match.group())[1:-1], text)


def printable_line(text: str) -> str:
    """Like `printable`, but spell out line feeds too."""
    return printable(text).replace("\n", r"\n")


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Return a phrase such as "1 row" or "2,000 rows"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def one_line(name: str) -> str:
    """Close up the line breaks and runs of spaces in a column's name."""
    return " ".join(name.split())


def shortened(text: str, width: int = 60) -> str:
    """Cut text that would flood a message."""
    return text if len(text) <= width else text[: width - 3] + "..."


def quoted(text: str) -> str:
    """Set a user's text apart from ours."""
    return f"'{shortened(text)}'"


def listed(items: Sequence[str], most: int = 12) -> str:
    """Join the first few items, and count the rest."""
    shown = ", ".join(shortened(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"
