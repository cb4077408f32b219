"""The `riskbound` command. Nothing heavy is imported until a command needs it."""

import atexit
import gc
from collections.abc import Sequence

# A shell reports death by SIGINT with this.
_INTERRUPTED = 130
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, by default the process's own, and return the exit status."""
    if arguments is None:
        # Searching the imported modules for garbage, as they load and again at exit, would take a
        # fifth of a small command's time.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
    try:
        # Imported here, so that an interrupt is quiet from the start.
        from .process import run

        return run(arguments)
    except KeyboardInterrupt:
        return _INTERRUPTED
