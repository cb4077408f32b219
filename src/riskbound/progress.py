"""Where a long job sends its progress, and its notes for the user."""

import sys
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from .phrases import printable_line

_QUIET_SECONDS, _SECONDS_BETWEEN_LINES = 2.0, 10.0


def warn_caller(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line that called into this library."""
    level, ours = 2, ("riskbound.", "contextlib")
    while sys._getframe(level - 1).f_globals.get("__name__", "").startswith(ours):
        level += 1
    warnings.warn(message, category, stacklevel=level)


class Progress:
    """Keeps a job's notes, and shows nothing."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        self._label = ""
        self._share: float | None = None

    def note(self, text: str) -> None:
        """Keep a remark for the user, once."""
        if text not in self.notes:
            self.notes.append(text)

    @contextmanager
    def step(self, label: str) -> Iterator[None]:
        """Name the work that the block does."""
        self.advance(None, label)
        yield

    def advance(self, share: float | None, label: str | None = None) -> None:
        """Say how much of the step in hand is done, if that is known, or give it a new label."""
        self._share, self._label = share, label or self._label


class ProgressBar(Progress):
    """Once the work is long, shows the step in hand on standard error: as a bar, or in a log."""

    def __init__(self) -> None:
        super().__init__()
        self._started = time.monotonic()

    @contextmanager
    def step(self, label: str) -> Iterator[None]:
        self.advance(None, label)
        done = threading.Event()
        shower = threading.Thread(target=self._show, args=[done])
        shower.start()
        try:
            yield
        finally:
            done.set()
            shower.join()

    def _show(self, done: threading.Event) -> None:
        is_live = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        quiet = _QUIET_SECONDS / 4 if is_live else _QUIET_SECONDS
        if not done.wait(max(self._started + quiet - time.monotonic(), _QUIET_SECONDS / 20)):
            (self._draw if is_live else self._log)(done)

    def _log(self, done: threading.Event) -> None:
        told = ""
        while True:
            share = "" if self._share is None else f": {self._share:.0%}"
            if told != (told := f"{printable_line(self._label)}{share}..."):
                print(told, file=sys.stderr)
            if done.wait(_SECONDS_BETWEEN_LINES):
                return

    def _draw(self, done: threading.Event) -> None:
        width = 0
        for frame in range(sys.maxsize):
            if self._share is None:
                bar = ("=" * 4).rjust(4 + abs(frame % 32 - 16)).ljust(20)
            else:
                bar = ("=" * round(20 * self._share)).ljust(20)
            line = f"[{bar}] {printable_line(self._label)}"[:79]
            width = max(width, len(line))
            print(f"\r{line:{width}}", end="", file=sys.stderr, flush=True)
            if done.wait(0.1):
                break
        print(f"\r{'':{width}}\r", end="", file=sys.stderr, flush=True)
