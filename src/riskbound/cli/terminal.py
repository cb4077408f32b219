"""Results on standard output, progress on standard error, and users' text kept as text."""

import json
import shutil
import sys
import textwrap
from collections.abc import Sequence
from typing import Any

from rich.cells import cell_len

from riskbound.phrases import printable_line, shortened


def _wrapped(text: str, indent: str = "") -> str:
    width = min(shutil.get_terminal_size().columns, 100)
    return textwrap.fill(
        text, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def say(text: str = "") -> None:
    """Print a paragraph of results. It is wrapped for a person, and whole for a pipe."""
    line = printable_line(text)
    print(_wrapped(line, "    " if text.startswith(" ") else "") if sys.stdout.isatty() else line)


def say_table(rows: Sequence[Sequence[str]]) -> None:
    """Print aligned columns: the first to the left, and the others to the right."""
    cells = [[printable_line(shortened(cell)) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        rest = [gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True)]
        print("   ".join([row[0] + gaps[0], *rest]).rstrip())


def say_json(result: dict[str, Any]) -> None:
    """Print a result as strict JSON."""
    print(json.dumps(result, indent=2, allow_nan=False))


def tell(text: str) -> None:
    """Print one line that is not a result."""
    print(printable_line(text), file=sys.stderr)
