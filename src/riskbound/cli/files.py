"""Checks on the names of files."""

from pathlib import Path


def is_named_like_a_table(path: Path) -> bool:
    """Say whether a name has one of the usual endings of a table."""
    return path.suffix.lower() in (".csv", ".tsv", ".gz", ".parquet", ".xlsx")


def check_output(path: Path | None, option: str, *inputs: Path) -> None:
    """Refuse, before any long work, an output that cannot or must not be written."""
    if path is None:
        return
    if path.is_dir():
        raise ValueError(f"{option} {path} is a folder; name a file.")
    if not path.resolve().parent.is_dir():
        raise ValueError(f"{option} {path} is in a folder that does not exist.")
    folders = [source.resolve() for source in inputs if source.is_dir()]
    if is_named_like_a_table(path) and any(map(path.resolve().is_relative_to, folders)):
        raise ValueError(f"{option} {path} would become part of the input; name another folder.")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise ValueError(f"{option} {path} would overwrite an input; name another file.")
