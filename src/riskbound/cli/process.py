"""Running a command as a process should: its streams, signals and exit status."""

import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from cyclopts import CycloptsError, MissingArgumentError

from riskbound.progress import ProgressBar

from .app import app
from .terminal import tell

_MISTAKE = 2
# A shell reports death by SIGPIPE with this.
_PIPE_CLOSED = 141


def run(arguments: Sequence[str] | None) -> int:
    """Return the exit status. A user's mistake is one message, and a bug is a traceback."""
    if sys.stdout is None:
        tell("Error: Standard output is closed. To discard it, send it to the null device.")
        return _MISTAKE
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows would write a redirected stream in a local code page.
            encoding = None if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    progress = ProgressBar()
    try:
        with _terminating_cleanly(), warnings.catch_warnings():
            warnings.simplefilter("always", UserWarning)
            warnings.showwarning = lambda message, *place: progress.note(str(message))
            command, given, wanted = app.parse_args(arguments)
            status = command(*given.args, **given.kwargs, **dict.fromkeys(wanted, progress))
        sys.stdout.flush()
    except BrokenPipeError:
        _discard_output()
        return _PIPE_CLOSED
    except Exception as error:
        if (explanation := _explain(error)) is None:
            raise
        tell(f"Error: {explanation}")
        try:
            sys.stdout.flush()
        except OSError:
            _discard_output()
        return _MISTAKE
    for text in progress.notes:
        tell(f"Note: {text}")
    return int(status or 0)


def _discard_output() -> None:
    # Python flushes again at exit, and would complain.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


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


def _explain(error: Exception) -> str | None:
    """Word an error that the user can mend. Return None for a bug."""
    if isinstance(error, MissingArgumentError) and error.argument is not None:
        name = error.argument.name
        if name.startswith("-"):
            return f"This command needs {name}, with a value; see its --help."
        return f"This command needs a {name}. Put it before any option that takes several values."
    if isinstance(error, CycloptsError):
        return " ".join(str(error).split())
    if isinstance(error, MemoryError):
        return "There is not enough memory for this table. Use fewer rows or columns."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    from riskbound.checks import InputError

    return str(error) if isinstance(error, InputError | OSError | ModuleNotFoundError) else None
