"""`--report`: where a page may go, and the page for claims that involve no model."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from riskbound.checks import InputError
from riskbound.cli.files import check_output
from riskbound.cli.options import ClaimOptions
from riskbound.cli.wording import note, notes_so_far
from riskbound.files import write_atomically
from riskbound.results import Certificate
from riskbound.tables.table import Table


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


def write_claims(
    path: Path,
    table: Table,
    claims: Sequence[Certificate],
    subgroups: Mapping[str, Certificate],
    *,
    title: str,
    verdict: str = "",
) -> None:
    """Write claims that hold together. The first is the overall mean, which `verdict` sums up."""
    from riskbound.report.rendering import render

    page = render(
        "claims.html",
        title=title,
        verdict=verdict,
        claims=claims,
        subgroups=subgroups,
        certificates=[*claims, *subgroups.values()],
        notes=notes_so_far(),
        n_rows=len(table),
        fingerprint=identify(table),
    )
    write_atomically({path: page.encode(errors="replace")})
    note(f"Wrote the report to {path}.")
