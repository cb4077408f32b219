"""The `riskbound` command. Nothing heavy is imported until a command needs it."""

import io
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from cyclopts import CycloptsError

from .app import app
from .terminal import tell
from .wording import collecting_notes, notes_so_far

_MISTAKE = 2
# A shell reports death by SIGINT and SIGPIPE with these.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, by default the process's own, and return the exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _terminating_cleanly(), collecting_notes():
            app(arguments)
            notes = notes_so_far()
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes again at exit, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except (CycloptsError, ValueError, OSError, MemoryError, ModuleNotFoundError) as error:
        tell(f"Error: {_explain(error)}")
        return _MISTAKE
    for text in notes:
        tell(f"Note: {text}")
    return 0


@contextmanager
def _terminating_cleanly() -> Iterator[None]:
    """Turn a request to end into an exception, so that a half-written file is removed."""
    is_main = threading.current_thread() is threading.main_thread()
    requests = [
        request
        for request in signal.Signals
        if is_main
        and request.name in ("SIGTERM", "SIGHUP")
        and signal.getsignal(request) == signal.SIG_DFL
    ]
    for request in requests:
        signal.signal(request, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        for request in requests:
            signal.signal(request, signal.SIG_DFL)


def _explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory for this table. Use fewer rows or columns."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, CycloptsError):
        return " ".join(str(error).split())
    return str(error)
