"""`--report`: the findings as a page for a reviewer."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from riskbound.checks import Floats
from riskbound.cli.wording import notes_so_far
from riskbound.phrases import one_line, quoted
from riskbound.results import Tuning
from riskbound.table_model.linear import Predictions
from riskbound.tables.chunks import Chunked

from .claims_page import identify
from .comparison import gather_bins
from .findings import Findings
from .scoring import HeldOut

_LOSSES_DRAWN = 200_000


def render_page(
    held_out: HeldOut,
    predictions: Mapping[str, Chunked[Predictions]],
    findings: Findings,
    *,
    model_file: Path | None = None,
    remarks: Sequence[str] = (),
    tuning: Tuning | None = None,
) -> bytes:
    """Return the HTML, which repeats the command's notes because they qualify its claims."""
    from riskbound.report import Page, fingerprint_file

    facts = identify(held_out.table)
    if model_file is not None:
        facts |= {f"Model: {fact}": text for fact, text in fingerprint_file(model_file).items()}
    losses: dict[str, Chunked[Floats]] = findings.losses
    loss_name, remarks = None, [*remarks, *notes_so_far()]
    if next(iter(findings.reports.values())).loss == "error":
        # Errors have no tail to draw.
        loss_name = "brier"
        losses = {
            name: held_out.unchecked_losses(one, held_out.rows, loss_name)
            for name, one in predictions.items()
            if one[0].probabilities is not None
        }
    if losses and len(held_out.rows) > _LOSSES_DRAWN:
        remarks.append(f"The observed tail is drawn from {_LOSSES_DRAWN:,} evenly ranked losses.")
    page = Page(
        reports=findings.reports,
        comparison=findings.comparison,
        weak_spots=findings.weak_spots,
        risk_path=tuning,
        fingerprint=facts,
        notes=remarks,
        title=f"Predicting {quoted(one_line(held_out.target.name))}",
        losses={
            name: gather_bins(one).evenly_ranked(_LOSSES_DRAWN) for name, one in losses.items()
        },
        loss_name=loss_name,
    )
    return page.to_html().encode(errors="replace")
