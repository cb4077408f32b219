"""A file's bytes as UTF-8 text with plain line feeds, a block of lines at a time."""

import gzip
import io
import math
import tempfile
import zlib
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from riskbound.checks import InputError

from .delimited import LONGEST_ROW

_GZIP = b"\x1f\x8b"
_ENCODINGS = ["utf_8", "cp1252"]
_BINARY_WITHIN = 1_000
_BYTES_AT_ONCE = 2**20


@contextmanager
def temporary_copy(pieces: Iterable[bytes]) -> Iterator[IO[bytes]]:
    """Hold bytes in a file with no name, so that nothing is left however the process ends."""
    with tempfile.TemporaryFile() as copy:
        for piece in pieces:
            try:
                copy.write(piece)
                copy.flush()
            except OSError as error:
                reason = f"{error.strerror}; set TMPDIR to a folder with room for the rows"
                raise OSError(error.errno, reason, tempfile.gettempdir()) from error
        copy.seek(0)
        yield copy


def pieces_of(stream: IO[bytes]) -> Iterator[bytes]:
    """Read a stream to its end."""
    return iter(lambda: stream.read(_BYTES_AT_ONCE), b"")


def start_of(stream: IO[bytes]) -> bytes:
    """Return the first bytes, which tell the kind of file, and go back to the start."""
    stream.seek(0)
    start = stream.read(_BINARY_WITHIN)
    stream.seek(0)
    return start


class Text:
    """UTF-8 lines, less a byte-order mark at the start and blank lines at the end."""

    def __init__(self, path: Path, stream: IO[bytes]) -> None:
        self._path, self._stream = path, stream
        self.start = len(BOM_UTF8) * start_of(stream).startswith(BOM_UTF8)
        self.end = stream.seek(0, io.SEEK_END)
        while self.end > self.start:
            at = stream.seek(max(self.end - _BINARY_WITHIN, self.start))
            tail = stream.read(self.end - at).rstrip(b"\r\n")
            self.end = at + len(tail)
            if tail:
                break

    @property
    def position(self) -> int:
        return self._stream.tell()

    def blocks(self, start: int, size: int) -> Iterator[bytes]:
        """Return blocks of whole lines, each of at least `size` bytes but for the last."""
        stream = self._stream
        while start < self.end:
            stream.seek(start + size)
            if len(stream.readline(LONGEST_ROW)) == LONGEST_ROW:
                raise InputError(f"{self._path} has a line of over {LONGEST_ROW:,} bytes.")
            stop = min(stream.tell(), self.end)
            stream.seek(start)
            block, start = stream.read(stop - start), stop
            yield block.replace(b"\r\n", b"\n") if b"\r" in block else block


@contextmanager
def as_text(path: Path, stream: IO[bytes]) -> Iterator[Text]:
    """Unzip and decode a file, into a temporary copy where that is needed."""
    with ExitStack() as copies:
        if start_of(stream).startswith(_GZIP):
            stream = copies.enter_context(temporary_copy(_unzipped(path, stream)))
        if encoding := _encoding_to_convert(path, stream):
            stream = copies.enter_context(temporary_copy(_converted(path, stream, encoding)))
        if b"\0" in start_of(stream).partition(b"\n")[0]:
            raise _not_text(path)
        yield Text(path, stream)


def _unzipped(path: Path, stream: IO[bytes]) -> Iterator[bytes]:
    try:
        with gzip.open(stream) as unzipped:
            yield from pieces_of(unzipped)  # type: ignore[arg-type]
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a damaged gzip file: {error}") from None


def _encoding_to_convert(path: Path, stream: IO[bytes]) -> str | None:
    """Return the encoding, or None for UTF-8 in which no line ends with a lone carriage return."""
    if start_of(stream).startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        return "utf_16"
    has_lone_returns = False
    for block in pieces_of(stream):
        # Stopping after an ASCII byte, other than a carriage return, cuts no character or line end.
        block += _through_ascii(stream)
        if not block.isascii() and (encoding := _encoding_of(path, block)) != "utf_8":
            return encoding
        has_lone_returns |= b"\r" in block and block.count(b"\r") > block.count(b"\r\n")
    return "utf_8" if has_lone_returns else None


def _through_ascii(stream: IO[bytes]) -> bytes:
    read = bytearray()
    while len(read) < LONGEST_ROW and (byte := stream.read(1)):
        read += byte
        if byte.isascii() and byte != b"\r":
            break
    return bytes(read)


def _encoding_of(path: Path, block: bytes) -> str:
    import charset_normalizer

    matches = charset_normalizer.from_bytes(
        block, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    if not matches:
        raise _not_text(path)
    # Ranking by likeness to prose would read UTF-8's "€" as Windows-1252's "â‚¬".
    return min((match.encoding for match in matches), key=_ENCODINGS.index)


def _converted(path: Path, stream: IO[bytes], encoding: str) -> Iterator[bytes]:
    stream.seek(0)
    text = io.TextIOWrapper(stream, encoding)
    try:
        while piece := text.read(_BYTES_AT_ONCE):
            yield piece.encode()
    except UnicodeError:
        raise _not_text(path) from None
    finally:
        text.detach()


def _not_text(path: Path) -> InputError:
    return InputError(
        f"{path} is neither Parquet, Excel nor text in UTF-8, UTF-16 or Windows-1252."
    )
