"""The page for metrics of a table that may be larger than memory."""

from pathlib import Path

from riskbound.phrases import one_line, quoted
from riskbound.table_model.holdout.measuring import Measured
from riskbound.table_model.holdout.scoring import HeldOut
from riskbound.table_model.model import TableModel

from .fingerprint import fingerprint_file
from .page import Page
from .table_page import identify


def render_measured(
    measured: Measured, held_out: HeldOut, model: TableModel | None, others: dict[str, Path | None]
) -> bytes:
    """Return the HTML. It identifies the table, and the `others` files that the claims rest on."""
    facts = identify(held_out.table)
    for role, path in others.items():
        if path is not None and path.is_file():
            name, size, digest = fingerprint_file(path).values()
            facts[role] = f"{name}, {size}, SHA-256 {digest}"
    page = Page(
        reports={"model": measured.metrics} if measured.metrics else {},
        requirements=measured.requirements,
        table_models={"model": model} if model else {},
        fingerprint=facts,
        notes=held_out.table.progress.notes,
        title=f"Predicting {quoted(one_line(held_out.target.name))}",
    )
    return page.to_html().encode(errors="replace")
