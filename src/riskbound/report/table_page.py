"""The page for findings about a table that may be larger than memory."""

from collections.abc import Sequence
from pathlib import Path

from riskbound.audit.metrics import TAIL_OF_RATE
from riskbound.phrases import one_line, quoted
from riskbound.results import Tuning
from riskbound.table_model.holdout.differences import gather_bins
from riskbound.table_model.holdout.findings import Findings
from riskbound.table_model.model import TableModel
from riskbound.tables.table import Table

from .fingerprint import fingerprint_file, fingerprint_folder
from .page import Page

_LOSSES_DRAWN = 200_000


def identify(table: Table) -> dict[str, str]:
    """Return the facts by which a reviewer can recognise the table's file or files."""
    if table.path.is_dir():
        return fingerprint_folder(table.path, table.files)
    # A pipe cannot be read again.
    return fingerprint_file(table.path) if table.path.is_file() else {"File": table.path.name}


def render_findings(
    findings: Findings,
    model: TableModel | None,
    *,
    model_file: Path | None = None,
    remarks: Sequence[str] = (),
    tuning: Tuning | None = None,
) -> bytes:
    """Return the HTML, which repeats the notes so far because they qualify its claims."""
    held_out, losses, is_rate = findings.held_out, findings.losses, findings.metric.is_rate
    facts, remarks = identify(held_out.table), [*remarks, *held_out.table.progress.notes]
    if model_file is not None:
        facts |= {f"Model: {fact}": text for fact, text in fingerprint_file(model_file).items()}
    if is_rate:
        losses = {
            name: held_out.unchecked_losses(one, held_out.rows, TAIL_OF_RATE)
            for name, one in findings.predictions.items()
            if one[0].probabilities is not None
        }
    if losses and len(held_out.rows) > _LOSSES_DRAWN:
        remarks.append(f"The observed tail is drawn from {_LOSSES_DRAWN:,} evenly ranked losses.")
    page = Page(
        **findings.certified._asdict(),
        table_models={list(findings.predictions)[-1]: model} if model else {},
        risk_path=tuning,
        fingerprint=facts,
        notes=remarks,
        title=f"Predicting {quoted(one_line(held_out.target.name))}",
        losses={
            name: gather_bins(one).evenly_ranked(_LOSSES_DRAWN) for name, one in losses.items()
        },
        loss_name=TAIL_OF_RATE.name if is_rate else None,
    )
    return page.to_html().encode(errors="replace")
