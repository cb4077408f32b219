"""Output files, which appear whole or not at all."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeAlias

# The bytes of a file, or a function that writes them.
Content: TypeAlias = bytes | Callable[[IO[bytes]], object]


def write_atomically(contents: Mapping[Path, Content]) -> None:
    """Replace files, once all are written. Any failure before that leaves the old ones intact."""
    with replacing(contents):
        pass


@contextmanager
def replacing(contents: Mapping[Path, Content]) -> Iterator[None]:
    """Write the files under temporary names, and put them in place if the block succeeds."""
    temporaries: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            with _blaming(path):
                if path.exists() and not path.is_file():
                    # A device or a named pipe takes the bytes; it must not be replaced.
                    with path.open("wb") as stream:
                        _write(content, stream)
                    continue
                name = f".riskbound-{os.urandom(8).hex()}.tmp"
                temporaries[path] = temporary = path.resolve().with_name(name)
                with temporary.open("xb") as stream:
                    if path.exists():
                        shutil.copymode(path, temporary)
                    _write(content, stream)
                    os.fsync(stream.fileno())
        yield
        for path, temporary in temporaries.items():
            with _blaming(path):
                temporary.replace(path.resolve())
    finally:
        for temporary in temporaries.values():
            temporary.unlink(missing_ok=True)


def _write(content: Content, stream: IO[bytes]) -> None:
    if isinstance(content, bytes):
        stream.write(content)
    else:
        content(stream)
    stream.flush()


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """Name the user's file in an error, and not the temporary one."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
