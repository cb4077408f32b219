"""Checks on the names of files."""

from pathlib import Path

from riskbound.checks import InputError
from riskbound.tables.folders import is_named_like_a_table


def check_output(path: Path | None, option: str, *inputs: Path) -> None:
    """Refuse, before any long work, an output that cannot or must not be written."""
    if path is None:
        return
    if path.is_dir():
        raise InputError(f"{option} {path} is a folder; name a file.")
    if not path.resolve().parent.is_dir():
        raise InputError(f"{option} {path} is in a folder that does not exist.")
    folders = [source.resolve() for source in inputs if source.is_dir()]
    if is_named_like_a_table(path) and any(map(path.resolve().is_relative_to, folders)):
        raise InputError(f"{option} {path} would become part of the input; name another folder.")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{option} {path} would overwrite an input; name another file.")


def check_page(path: Path | None, *inputs: Path) -> None:
    """Refuse a --report that could not be written, or might replace a table or a model."""
    check_output(path, "--report", *inputs)
    if path is not None and path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report {path} must have a name that ends in .html.")
