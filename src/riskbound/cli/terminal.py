"""Results on standard output, progress on standard error, and users' text kept as text."""

import json
import re
import shutil
import sys
import textwrap
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from rich.cells import cell_len

from .wording import shortened

# Control codes other than the line feed, and the marks that reverse the direction of text.
_CONTROL_CODES = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_QUIET_SECONDS, _SECONDS_BETWEEN_LINES = 2.0, 10.0
_step = SimpleNamespace(share=None, label="")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey instead of showing."""
    return _CONTROL_CODES.sub(lambda match: ascii(match.group())[1:-1], text)


def _one_line(text: str) -> str:
    return printable(text).replace("\n", r"\n")


def _wrapped(text: str, indent: str = "") -> str:
    width = min(shutil.get_terminal_size().columns, 100)
    return textwrap.fill(
        text, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def say(text: str = "") -> None:
    """Print a paragraph of results. It is wrapped for a person, and whole for a pipe."""
    line = _one_line(text)
    print(_wrapped(line, "    " if text.startswith(" ") else "") if sys.stdout.isatty() else line)


def say_table(rows: Sequence[Sequence[str]]) -> None:
    """Print aligned columns: the first to the left, and the others to the right."""
    cells = [[_one_line(shortened(cell)) for cell in row] for row in rows]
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
    print(_one_line(text), file=sys.stderr)


class Progress:
    """Names the step in hand: by a spinner on a terminal, and in a log once the work is long."""

    def __init__(self) -> None:
        self._quiet_until = time.monotonic() + _QUIET_SECONDS

    @contextmanager
    def step(self, label: str) -> Iterator[None]:
        """Show `label` while the block runs, with the share of it done if `advance` tells that."""

        advance(None, label)
        with _spinner() if sys.stderr.isatty() else self._log():
            yield

    @contextmanager
    def _log(self) -> Iterator[None]:
        def keep_telling() -> None:
            wait, told = self._quiet_until - time.monotonic(), ""
            while not done.wait(max(wait, _QUIET_SECONDS / 20)):
                if told != (told := _described()):
                    tell(f"{told}...")
                wait = _SECONDS_BETWEEN_LINES

        done, teller = threading.Event(), threading.Thread(target=keep_telling)
        teller.start()
        try:
            yield
        finally:
            done.set()
            teller.join()


def advance(share: float | None, label: str | None = None) -> None:
    """Say how much of the step in hand is done, if that is known, or give it a new label."""
    _step.share, _step.label = share, label or _step.label


def _described() -> str:
    share, label = _step.share, _step.label
    return f"{label}" if share is None else f"{label}: {share:.0%}"


@contextmanager
def _spinner() -> Iterator[None]:
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    def drawn() -> Spinner:
        spinner.text = Text(_one_line(_described()))
        return spinner

    spinner = Spinner("dots", style="green")
    with Live(
        console=Console(stderr=True), get_renderable=drawn, refresh_per_second=10, transient=True
    ):
        yield
