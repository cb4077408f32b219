"""A damaged file gives a table or an InputError, and never any other exception."""

import bz2
import gzip
import io
import lzma
import os
import random
import sys
import warnings
import zipfile
from contextlib import suppress
from datetime import datetime
from importlib import import_module

import polars as pl
import pytest

from riskbound.checks import InputError
from riskbound.tables import read_table

zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
FRAME = pl.DataFrame(
    {
        "x": [1.5, None, -2e3, 4.25],
        "n": [1, 2, 3, 40],
        "word": ["côte", 'a "b",\nc', "NA", None],
        "day": [datetime(2024, 2, day, 8) for day in range(11, 15)],
    }
)
PIECES = [b'"', b",", b"\n", b"\r", b"\t", b" ", b"#", b"\0", b"\xff", b'"NA"', b"Total", b"1e999"]


def written(method, **options):
    getattr(FRAME, method)(data := io.BytesIO(), **options)
    return data.getvalue()


def zipped(content):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("t.csv"), content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


CSV = written("write_csv")
FILES = {
    "csv": CSV,
    "tabs": written("write_csv", separator="\t"),
    "spaces": written("write_csv", separator=" ", quote_style="always"),
    "one column": b"x\n1,5\n\n2\n",
    "totals": b"Title\nname;x\na;1\nb;2\nc;3\nTotal;6\n",
    "utf-16": CSV.decode().encode("utf-16"),
    "gzip": gzip.compress(CSV, mtime=0),
    "bzip2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "zstandard": zstd.compress(CSV),
    "zip": zipped(CSV),
    "json lines": written("write_ndjson"),
    "json": written("write_json"),
    "parquet": written("write_parquet", compression="uncompressed"),
    "feather": written("write_ipc"),
    "arrow stream": written("write_ipc_stream"),
    "workbook": written("write_excel"),
}


def damaged(content, rng):
    data = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        piece = rng.choice([rng.choice(PIECES), rng.randbytes(1), b""])
        data[at : at + rng.choice([len(piece), len(piece), 0, 1, 9])] = piece
    return bytes(data)


@pytest.mark.parametrize("kind", FILES)
def test_a_damaged_file_is_read_or_refused(tmp_path, kind):
    rng, path = random.Random(0), tmp_path / "t"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        path.write_bytes(FILES[kind])
        assert read_table(path).height >= 3
        for _ in range(int(os.environ.get("RISKBOUND_FUZZ", 15))):
            path.write_bytes(damaged(FILES[kind], rng))
            with suppress(InputError):
                assert read_table(path).height
