"""`--report`: where a page may go, and the facts that identify its table."""

from pathlib import Path

from riskbound.checks import InputError
from riskbound.tables.table import Table

from .files import check_output
from .options import ClaimOptions


def check_page(options: ClaimOptions, *inputs: Path) -> None:
    """Refuse a --report that could not be written, or might replace a table or a model."""
    check_output(options.report, "--report", *inputs)
    if options.report is not None and options.report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report {options.report} must have a name that ends in .html.")


def identify(table: Table) -> dict[str, str]:
    """Return the facts by which a reviewer can recognise the table's file or files."""
    from riskbound.report.fingerprint import fingerprint_file, fingerprint_folder

    if table.path.is_dir():
        return fingerprint_folder(table.path, table.files)
    # A pipe cannot be read again.
    return fingerprint_file(table.path) if table.path.is_file() else {"File": table.path.name}
