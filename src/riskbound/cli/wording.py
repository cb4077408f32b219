"""Phrases that messages share, and notes for the user."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from riskbound.progress import ProgressBar

_CAUGHT: ContextVar[list[warnings.WarningMessage]] = ContextVar("caught")


@contextmanager
def collecting_notes() -> Iterator[None]:
    """Hold back the notes and the library's warnings, for `notes_so_far`."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        _CAUGHT.set(caught)
        yield


def notes_so_far() -> list[str]:
    """Return each note that has been held back, once."""
    return list(dict.fromkeys(str(one.message) for one in _CAUGHT.get()))


def note(text: str) -> None:
    """Queue a remark, which is shown with the library's warnings if the command succeeds."""
    warnings.warn(text, stacklevel=2)


class Progress(ProgressBar):
    def note(self, text: str) -> None:
        note(text)
