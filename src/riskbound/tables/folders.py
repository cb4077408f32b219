"""Which files make up a table."""

import re
from pathlib import Path
from urllib.parse import unquote

from riskbound.checks import InputError
from riskbound.phrases import listed
from riskbound.progress import Progress

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_ENDINGS = ".csv .tsv .parquet .feather .arrow .jsonl .ndjson .xlsx .gz .bz2 .xz .zst .zip".split()  # noqa: SIM905
# Such folders keep the files of replaced and deleted rows, which only their log tells apart.
_LOGS = {"Delta Lake": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json*"}


def is_named_like_a_table(path: Path) -> bool:
    """Say whether a name has one of the usual endings of a table."""
    return path.suffix.lower() in _ENDINGS


def list_files(path: Path, progress: Progress) -> list[Path]:
    """Return a file, or the tables in and below a folder, with part-2 before part-10."""
    if not path.is_dir():
        return [path]
    for kind, log in _LOGS.items():
        if any(path.rglob(log)) or any(any(one.glob(log)) for one in path.resolve().parents):
            problem = f"{path} holds files of a {kind} table, which may include old rows"
            raise InputError(f"{problem}. Export its rows as Parquet with a {kind} reader.")
    files, others = dict[Path, Path](), []
    for entry in sorted(path.rglob("*"), key=_natural_order):
        parts = entry.relative_to(path).parts
        # Such names are other programs' bookkeeping, as in _SUCCESS, and Excel's locks.
        if any(part.startswith((".", "_", "~$")) for part in parts):
            continue
        if is_named_like_a_table(entry) and entry.is_file():
            stem = entry.with_suffix("")
            stem = stem.with_suffix("") if is_named_like_a_table(stem) else stem
            if (first := files.setdefault(stem, entry)) != entry:
                raise InputError(f"{first} and {entry} may hold the same rows. Move or rename one.")
        elif entry.is_symlink() or not entry.is_dir():
            others.append(str(Path(*parts)))
    if not files:
        raise InputError(f"{path} is a folder with no file ending in {', '.join(_ENDINGS)}.")
    if others:
        progress.note(f"Left out what is not named like a table in {path}: {listed(others, 5)}.")
    return list(files.values())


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
