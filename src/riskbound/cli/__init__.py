"""The `riskbound` command. Nothing heavy is imported until a command needs it."""

from collections.abc import Sequence

# A shell reports death by SIGINT with this.
_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, by default the process's own, and return the exit status."""
    try:
        # Imported here, so that an interrupt is quiet from the start.
        from .process import run

        return run(arguments)
    except KeyboardInterrupt:
        return _INTERRUPTED
