"""What `bound` and `compare` share: opening the table, and showing the result."""

from collections.abc import Sequence
from pathlib import Path

from riskbound.cli.options.shared import ClaimOptions
from riskbound.cli.terminal import deliver
from riskbound.progress import Progress
from riskbound.results import ModelComparison
from riskbound.results.columns import ColumnBounds, ColumnComparison
from riskbound.tables.reading import open_table
from riskbound.tables.table import Table


def open_columns(
    file: Path, columns: Sequence[str], options: ClaimOptions, progress: Progress
) -> Table:
    """Open just these columns, the subgroups and the units."""
    wanted = [*columns, *options.subgroups]
    needed = [*wanted, *filter(None, [options.units])]
    return open_table(file, wanted, options.reading, progress, needed=needed)


def show(
    result: ColumnBounds | ColumnComparison | ModelComparison, table: Table, options: ClaimOptions
) -> None:
    """Write any page, and print the result."""
    pages = {}
    if options.report is not None:
        from riskbound.report.page import render_claims
        from riskbound.report.table_page import identify

        page = render_claims(result, len(table), identify(table), table.progress.notes)
        pages[options.report] = page.encode(errors="replace")
        table.progress.note(f"Wrote the report to {options.report}.")
    deliver(result, options.json, pages)
