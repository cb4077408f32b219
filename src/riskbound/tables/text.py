"""A file's bytes, unpacked and in UTF-8, as lines or as blocks of lines."""

import io
import re
import sys
import tempfile
from codecs import BOM_UTF8, utf_8_decode
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import IO

from riskbound.checks import InputError
from riskbound.progress import Progress

from .options import ReadOptions

LONGEST_ROW = 2**26
_BYTES_AT_ONCE = 2**20
_BYTES_FOR_ENCODING = 2**22
# On a table, chardet mistakes Western text for any Cyrillic or eastern Latin encoding that it is
# offered, and a price in £ is then no number. The opposite mistake only misspells labels.
_ENCODINGS = ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS += ["cp1252", "cp1253", "cp1254", "cp1255", "cp1256"]
_ENCODINGS += ["gb18030", "big5", "cp932", "euc-jp", "cp949"]
_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
# The module that opens each kind of compressed file, by the file's first bytes.
_MODULES = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "lzma", b"\x28\xb5\x2f\xfd": _ZSTD}
_MODULES[b"PK\x03\x04"] = "zipfile"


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


@contextmanager
def unpacked(path: Path, stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """Return what a compressed file holds, or else the file itself."""

    def pieces(name: str) -> Iterator[bytes]:
        module = import_module(name)
        try:
            if name != "zipfile":
                yield from pieces_of(module.open(stream))
                return
            archive = module.ZipFile(stream)
            members = [one for one in archive.namelist() if not re.search(r"/$|(^|/)\.", one)]
            # A workbook is an archive too, and stays whole.
            if {"[Content_Types].xml", "mimetype"} & set(members):
                yield start_of(stream, -1)
            elif len(members) == 1:
                yield from pieces_of(archive.open(members[0]))
            else:
                raise InputError(f"it holds {len(members):,} files, and a table is one")
        except Exception as error:  # Each library has errors of its own for damaged input.
            problem = f"{path} is an unusable or damaged {name.removesuffix('file')} file"
            raise InputError(f"{problem}: {error}. Save the table as CSV.") from None

    names = [name for mark, name in _MODULES.items() if start_of(stream).startswith(mark)]
    with temporary_copy(pieces(names[0])) if names else nullcontext(stream) as inner:
        yield inner


@contextmanager
def as_utf8(
    path: Path, stream: IO[bytes], options: ReadOptions, progress: Progress
) -> Iterator[IO[bytes]]:
    """Convert text where that is needed, and explain any failure to decode it within the block."""
    start, option = start_of(stream, _BYTES_FOR_ENCODING), options.option("encoding")
    encoding = options.encoding or "utf-8"
    as_read = utf_8_decode(start, "replace", len(start) < _BYTES_FOR_ENCODING)[0]
    # chardet would add a fifth to the time of a small command, so it is not shown UTF-8.
    if not options.encoding and ("\ufffd" in as_read or "\0" in as_read):
        import chardet

        found = chardet.detect(start, max_bytes=len(start), include_encodings=_ENCODINGS)
        if not (encoding := found["encoding"] or "utf-8").lower().startswith("utf"):
            progress.note(f"Read {path} as {encoding}. If letters look wrong, give {option}.")
    is_ready = encoding == "utf-8" and not re.search(b"\r[^\n]", start)
    del start, as_read

    def pieces() -> Iterator[bytes]:
        try:
            text = io.TextIOWrapper(stream, encoding)
        except (LookupError, ValueError):
            raise InputError(f"{option} must name a text encoding, such as cp1252.") from None
        try:
            yield from iter(lambda: text.read(_BYTES_AT_ONCE).encode(), b"")
        finally:
            text.detach()

    try:
        with nullcontext(stream) if is_ready else temporary_copy(pieces()) as converted:
            yield converted
    except UnicodeError as error:
        at, data = getattr(error, "start", 0), getattr(error, "object", b"")
        raise InputError(
            f"{path} is neither Parquet, Excel nor text in {encoding}: it has "
            f"{ascii(data[max(at - 20, 0) : at + 20]).removeprefix('b')}. "
            f"If it is text, name its encoding, as in {options.option('encoding', 'cp1252')}."
        ) from None


def lines_of(path: Path, stream: IO[bytes]) -> Iterator[str]:
    """Go back to the start, and return the lines, less any byte-order mark."""
    stream.seek(len(BOM_UTF8) * (start_of(stream, len(BOM_UTF8)) == BOM_UTF8))
    return (line.decode().replace("\r", "") for line in iter(lambda: _line(path, stream), b""))


def next_block(path: Path, stream: IO[bytes], size: int) -> bytes:
    """Return over `size` bytes of whole lines. Blank lines at the end of the file are dropped."""
    start = stream.tell()
    stream.seek(start + size)
    while (last := _line(path, stream)) and not last.strip(b"\r\n"):
        pass
    stop = stream.tell()
    stream.seek(start)
    block = stream.read(stop - start)
    block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block
    return block if last else block.rstrip(b"\n")


def _line(path: Path, stream: IO[bytes]) -> bytes:
    if len(line := stream.readline(LONGEST_ROW)) == LONGEST_ROW:
        raise InputError(f"{path} has a line of over {LONGEST_ROW:,} bytes.")
    return line
