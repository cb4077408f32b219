"""Facts that let a reviewer check which data a page describes."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
from scipy import sparse

from riskbound.checks import named_columns


def fingerprint_file(path: str | os.PathLike[str]) -> dict[str, str]:
    """Return a file's name, size and SHA-256, as `sha256sum` prints it.

    Examples
    --------
    >>> import riskbound
    >>> list(fingerprint_file(riskbound.__file__))
    ['File', 'Size', 'SHA-256']
    """
    with Path(path).open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
        size = stream.tell()
    return {"File": Path(path).name, "Size": f"{size:,} bytes", "SHA-256": digest}


def fingerprint_folder(folder: Path, files: Sequence[Path]) -> dict[str, str]:
    """Return the SHA-256 of what `sha256sum` prints for these files, when run in their folder."""
    listing = "".join(
        f"{fingerprint_file(file)['SHA-256']}  {file.relative_to(folder).as_posix()}\n"
        for file in files
    )
    return {
        "Folder": folder.resolve().name,
        "Files": f"{len(files):,}",
        "Size": f"{sum(file.stat().st_size for file in files):,} bytes",
        "SHA-256 of the files' sums": hashlib.sha256(os.fsencode(listing)).hexdigest(),
    }


def fingerprint_data(X: Any, y: Any) -> dict[str, str]:
    """Return a SHA-256 of each of `X` and `y`.

    It changes with any value, column name or order. It ignores a frame's index, and whether the
    frame is pandas or polars.

    Examples
    --------
    >>> fingerprint_data([[1, 2]], ["a"]) == fingerprint_data(np.array([[1.0, 2.0]]), ["a"])
    True
    """
    facts = {}
    for name, data in (("X", X), ("y", y)):
        digest = hashlib.sha256()
        for piece in _pieces(data):
            digest.update(piece)
        facts[f"SHA-256 of {name}"] = digest.hexdigest()
    return facts


def _pieces(data: Any) -> Iterator[bytes]:
    if (columns := named_columns(data, "X")) is not None:
        for name, column in columns.items():
            yield json.dumps(str(name)).encode()
            yield from _pieces(column)
    elif sparse.issparse(data):
        rows: Any = sparse.csr_array(cast(Any, data), copy=True)
        rows.sum_duplicates()
        rows.eliminate_zeros()
        for part in (rows.shape, rows.indptr, rows.indices, rows.data):
            yield from _pieces(np.asarray(part))
    else:
        array = np.array(data, dtype=object) if isinstance(data, list) else np.asarray(data)
        yield str(array.shape).encode()
        # Slices keep the copies small.
        for start in range(0, array.size, 2**16):
            yield _as_bytes(array.flat[start : start + 2**16])


def _as_bytes(values: Any) -> bytes:
    if values.dtype == object and all(isinstance(v, int | float | None) for v in values):
        values = np.array([np.nan if value is None else value for value in values])
    # Larger whole numbers would lose digits as floats.
    if values.dtype.kind in "bf" or (values.dtype.kind in "iu" and abs(values).max() <= 2**53):
        return bytes(np.where(np.isnan(values), np.nan, values).astype("<f8"))
    cells = [str(value) for value in values]
    missing = ("nan", "None", "<NA>", "NaT")
    return json.dumps(
        [
            None if cell in missing and not isinstance(value, str) else cell
            for cell, value in zip(cells, values, strict=True)
        ]
    ).encode()
