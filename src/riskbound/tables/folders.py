"""Which files make up a table."""

import re
from pathlib import Path
from urllib.parse import unquote

from riskbound.checks import InputError
from riskbound.phrases import listed
from riskbound.progress import Progress

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def is_named_like_a_table(path: Path) -> bool:
    """Say whether a name has one of the usual endings of a table."""
    return path.suffix.lower() in (".csv", ".tsv", ".gz", ".parquet", ".xlsx")


def list_files(path: Path, progress: Progress) -> list[Path]:
    """Return a file, or the tables in and below a folder, with part-2 before part-10."""
    if not path.is_dir():
        return [path]
    files, others = [], []
    for entry in sorted(path.rglob("*"), key=_natural_order):
        parts = entry.relative_to(path).parts
        # Such names are other programs' bookkeeping, as in _SUCCESS, and Excel's locks.
        if any(part.startswith((".", "_", "~$")) for part in parts):
            continue
        if is_named_like_a_table(entry) and not entry.is_dir():
            files.append(entry)
        elif entry.is_symlink() or not entry.is_dir():
            others.append(str(Path(*parts)))
    if not files:
        raise InputError(f"{path} is a folder with no .csv, .tsv, .gz, .parquet or .xlsx file.")
    if others:
        progress.note(f"Left out what is not named like a table in {path}: {listed(others, 5)}.")
    return files


def columns_in_path(folder: Path, file: Path) -> dict[str, str | None]:
    """Return the cells that subfolders such as year=2024 give to every row of a file."""
    pairs = (part.partition("=") for part in file.relative_to(folder).parts[:-1])
    return {
        unquote(name): None if value == _NO_VALUE else unquote(value)
        for name, equals, value in pairs
        if name and equals
    }


def _natural_order(path: Path) -> list[list[str | int]]:
    pieces = (re.split(r"([0-9]+)", part) for part in path.parts)
    return [[int(one) if at % 2 else one for at, one in enumerate(part)] for part in pieces]
