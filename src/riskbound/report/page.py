"""One self-contained HTML page, from results that are already computed."""

import html
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from riskbound.checks import InputError, check_vector
from riskbound.files import write_atomically
from riskbound.results import (
    Comparison,
    MetricReport,
    ModelComparison,
    Report,
    RequirementReport,
    RiskPath,
    ThresholdChoice,
    Tuning,
    WeakSpots,
)
from riskbound.results.columns import ColumnBounds, ColumnComparison
from riskbound.results.joint import certificates_in

from .rendering import render
from .terms import fitted_model

MAX_MODELS = 10
_BY_MODEL = {"reports": (Report, MetricReport), "weak_spots": (WeakSpots,), "losses": (object,)}
_MADE_BY: dict[str, tuple[Any, str]] = {
    "requirements": (RequirementReport, "check_requirements"),
    "comparison": (Comparison | ModelComparison, "compare or compare_models"),
    "threshold": (ThresholdChoice, "choose_threshold"),
    "risk_path": (RiskPath | Tuning, "risk_path, or a model's tuning_"),
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Page:
    """Results, set out for a reviewer who does not know the library.

    It computes no bound. It reads from the certificates which of them hold together, and says so.

    Parameters
    ----------
    reports : dict of str to Report or MetricReport, optional
        From `certify`, `certify_predictions` or `certify_losses`, by the name of the model. At most
        ten. A page needs a report, requirements, a comparison or a threshold.
    requirements : RequirementReport, optional
        From `check_requirements`. Its verdict comes first, and the page ends with a place to sign.
    comparison : ModelComparison or Comparison, optional
        From `compare_models`; or from `compare`, of the first report's model with the last's.
    threshold : ThresholdChoice, optional
    weak_spots : dict of str to WeakSpots, optional
        By the name of the model.
    losses : dict of str to array-like, optional
        Each model's loss on each row, for the observed tail. The page holds a curve, not the rows.
    loss_name : str, optional
        What `losses` are, if not the loss of the reports.
    table_models : dict of str to TableClassifier or TableRegressor, optional
        By the name of the model. The page draws each one's terms.
    risk_path : RiskPath or Tuning, optional
    fingerprint : dict of str to str, optional
        Facts that identify the data, as from `fingerprint_file` or `fingerprint_data`.
    notes : sequence of str, optional
        Shown near the top, as plain text.
    title : str

    Examples
    --------
    >>> from riskbound.audit import certify_losses
    >>> page = Page(reports={"triage": certify_losses([0] * 97 + [1] * 3, loss="error")})
    >>> "the error rate is at most 7.58%" in page.to_html()
    True
    """

    reports: Mapping[str, Report | MetricReport] = field(default_factory=dict)
    requirements: RequirementReport | None = None
    comparison: ModelComparison | Comparison | None = None
    threshold: ThresholdChoice | None = None
    weak_spots: Mapping[str, WeakSpots] = field(default_factory=dict)
    losses: Mapping[str, ArrayLike] = field(default_factory=dict)
    loss_name: str | None = None
    table_models: Mapping[str, Any] = field(default_factory=dict)
    risk_path: RiskPath | Tuning | None = None
    fingerprint: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    title: str = "Model report"

    def __post_init__(self) -> None:
        for name, kind in _BY_MODEL.items():
            given = getattr(self, name)
            if not (
                isinstance(given, Mapping) and all(isinstance(v, kind) for v in given.values())
            ):
                each = "row losses" if object in kind else kind[0].__name__
                raise TypeError(f"{name} must be a dict from a model's name to its {each}.")
            if unknown := [model for model in given if model not in self.reports]:
                raise InputError(f"{name} names {unknown[0]!r}, which is not among the reports.")
            object.__setattr__(self, name, dict(given))
        for name, (made, function) in _MADE_BY.items():
            if not isinstance(getattr(self, name), made | None):
                raise TypeError(f"{name} must be the result of {function}.")
        others = (self.requirements, self.model_comparison, self.threshold)
        if self.reports or all(one is None for one in others):
            check_model_count(len(self.reports), "reports")
        if isinstance(self.comparison, Comparison) and len(self.loss_reports) < 2:
            raise InputError("comparison needs the reports of both its models.")
        if self.losses and not (self.loss_name or self.loss_reports):
            raise InputError("losses needs loss_name, since no report is about a loss.")
        if not isinstance(self.fingerprint, Mapping):
            raise TypeError("fingerprint must be a dict of facts, as from fingerprint_file.")
        losses = {name: check_vector(v, f"losses[{name!r}]") for name, v in self.losses.items()}
        object.__setattr__(self, "losses", losses)
        models = {name: fitted_model(one) for name, one in self.table_models.items()}
        object.__setattr__(self, "table_models", models)
        notes = [self.notes] if isinstance(self.notes, str) else self.notes
        object.__setattr__(self, "notes", tuple(notes))

    @property
    def loss_reports(self) -> dict[str, Report]:
        """The reports on a loss."""
        return {name: one for name, one in self.reports.items() if isinstance(one, Report)}

    @property
    def metric_reports(self) -> dict[str, MetricReport]:
        """The reports on metrics."""
        return {name: one for name, one in self.reports.items() if isinstance(one, MetricReport)}

    @property
    def model_comparison(self) -> ModelComparison | None:
        """The comparison, if it names its own models."""
        return self.comparison if isinstance(self.comparison, ModelComparison) else None

    def to_html(self) -> str:
        """Return the page. It has no scripts, and loads nothing."""
        results = [
            self.reports,
            self.requirements,
            self.comparison,
            self.threshold,
            self.weak_spots,
        ]
        others = (self.requirements, self.model_comparison)
        sized = [*self.reports.values(), *(one for one in others if one is not None)]
        return render(
            "page.html",
            title=self.title,
            page=self,
            certificates=certificates_in(results),
            sizes=dict.fromkeys(one.n_rows for one in sized),
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page. On any failure, a file already at `path` is left as it was."""
        write_atomically({Path(path): self.to_html().encode(errors="replace")})

    def to_dict(self) -> dict[str, Any]:
        """Return the results, without the row losses, as JSON values."""
        return {
            "title": self.title,
            "reports": {name: report.to_dict() for name, report in self.reports.items()},
            "requirements": None if self.requirements is None else self.requirements.to_dict(),
            "threshold": self.threshold and self.threshold.to_dict(),
            "comparison": self.comparison and self.comparison.to_dict(),
            "weak_spots": {name: spots.to_dict() for name, spots in self.weak_spots.items()},
            "risk_path": self.risk_path and self.risk_path.to_dict(),
            "fingerprint": dict(self.fingerprint),
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        return f"<Page {self.title!r} on {', '.join(map(repr, self.reports))}; use .save(path)>"

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles out of the notebook.
        style = "width:100%;height:40em;border:0"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self.to_html())}"></iframe>'


def check_model_count(count: int, name: str) -> None:
    """Refuse more models than a page can show side by side."""
    if not 1 <= count <= MAX_MODELS:
        raise InputError(f"{name} has {count:,} models; a page shows from 1 to {MAX_MODELS}.")


def render_claims(
    result: ColumnBounds | ColumnComparison | ModelComparison,
    n_rows: int,
    fingerprint: Mapping[str, str],
    notes: Sequence[str],
) -> str:
    """Return the page for claims about a table's columns."""
    if isinstance(result, ModelComparison):
        title = f"Comparing {len(result.observed):,} models"
        return Page(comparison=result, fingerprint=fingerprint, notes=notes, title=title).to_html()
    return render(
        "claims.html",
        title=result.title,
        result=result,
        certificates=[*result.claims, *result.subgroups.values()],
        notes=notes,
        n_rows=n_rows,
        fingerprint=fingerprint,
    )
