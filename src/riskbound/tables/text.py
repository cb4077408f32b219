"""A file's bytes, unpacked and decoded, as lines or as blocks of lines."""

import bz2
import gzip
import io
import lzma
import re
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import chardet

from riskbound.checks import InputError
from riskbound.progress import Progress

from .options import ReadOptions

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

LONGEST_ROW = 2**26
_BYTES_AT_ONCE = 2**18
_BYTES_FOR_ENCODING = 2**22
# Offered every encoding that it knows, chardet takes short labels for EBCDIC or old Mac text.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS += ["cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "iso8859-2"]
_ENCODINGS += ["gb18030", "big5", "cp932", "euc-jp", "cp949"]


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
        yield copy


def pieces_of(stream: IO[bytes]) -> Iterator[bytes]:
    """Read a stream to its end."""
    return iter(lambda: stream.read(_BYTES_AT_ONCE), b"")


def start_of(stream: IO[bytes], size: int = 1_000) -> bytes:
    """Return the first bytes, which tell the kind of file, and go back to the start."""
    stream.seek(0)
    start = stream.read(size)
    stream.seek(0)
    return start


def _only_member(stream: IO[bytes]) -> IO[bytes]:
    """Open the one file in a zip archive. A workbook is an archive too, and stays whole."""
    archive = zipfile.ZipFile(stream)
    names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)\.", name)]
    if {"[Content_Types].xml", "mimetype"} & set(names):
        stream.seek(0)
        return io.BytesIO(stream.read())
    if len(names) != 1:
        raise InputError(f"it holds {len(names):,} files, and a table is one")
    return archive.open(names[0])


_COMPRESSIONS: dict[str, tuple[bytes, Callable[[IO[bytes]], Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh\d(1AY&SY|\x17r)", bz2.open),
    "xz": (rb"\xfd7zXZ", lzma.open),
    "Zstandard": (rb"\x28\xb5\x2f\xfd", zstd.open),
    "zip": (rb"PK(\x03\x04|\x05\x06)", _only_member),
}


@contextmanager
def unpacked(path: Path, stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """Return what a compressed file holds, or else the file itself."""
    start = start_of(stream)
    kind = next((kind for kind, (mark, _) in _COMPRESSIONS.items() if re.match(mark, start)), None)

    def pieces(kind: str) -> Iterator[bytes]:
        try:
            with _COMPRESSIONS[kind][1](stream) as inner:
                yield from pieces_of(inner)
        except Exception as error:  # Each library has errors of its own for damaged input.
            problem = f"{path} is an unusable or damaged {kind} file: {error}."
            raise InputError(f"{problem} Save the table as CSV.") from None

    if kind is None:
        yield stream
    else:
        with temporary_copy(pieces(kind)) as copy:
            yield copy


@contextmanager
def decoded(
    path: Path, stream: IO[bytes], options: ReadOptions, progress: Progress
) -> Iterator[io.TextIOWrapper]:
    """Return a file as text, and explain any failure to decode it while the block reads it."""
    encoding, option = options.encoding, options.option("encoding")
    if encoding is None:
        size = _BYTES_FOR_ENCODING
        found = chardet.detect(start_of(stream, size), max_bytes=size, include_encodings=_ENCODINGS)
        encoding = "UTF-8" if found["encoding"] in (None, "ascii") else str(found["encoding"])
        if not encoding.upper().startswith("UTF"):
            progress.note(f"Read {path} as {encoding}. If letters look wrong, give {option}.")
    try:
        text = io.TextIOWrapper(stream, encoding)
    except (LookupError, ValueError):
        raise InputError(f"{option} must name a text encoding, such as cp1252.") from None
    try:
        yield text
    except UnicodeError as error:
        at, data = getattr(error, "start", 0), getattr(error, "object", b"")
        raise InputError(
            f"{path} is neither Parquet, Excel nor text in {encoding}: it has "
            f"{ascii(data[max(at - 20, 0) : at + 20]).removeprefix('b')}. "
            f"If it is text, name its encoding, as in {options.option('encoding', 'cp1252')}."
        ) from None
    finally:
        text.detach()


def lines_of(path: Path, text: IO[str]) -> Iterator[str]:
    """Go back to the start, and return the lines, less any byte-order mark."""
    text.seek(0)
    if text.read(1) != "\ufeff":
        text.seek(0)
    return _next_lines(path, text)


def _next_lines(path: Path, text: IO[str]) -> Iterator[str]:
    while line := text.readline(LONGEST_ROW):
        if len(line) == LONGEST_ROW:
            raise InputError(f"{path} has a line of over {LONGEST_ROW:,} characters.")
        yield line


def next_block(path: Path, text: IO[str], size: int) -> bytes:
    """Return over `size` characters of whole lines as UTF-8. Blank lines at the end are dropped."""
    sizes = [_BYTES_AT_ONCE] * (size // _BYTES_AT_ONCE) + [size % _BYTES_AT_ONCE]
    pieces = [text.read(one).encode() for one in sizes]
    for line in _next_lines(path, text):
        pieces.append(line.encode())
        if line != "\n":
            return b"".join(pieces)
    return b"".join(pieces).rstrip(b"\n")
